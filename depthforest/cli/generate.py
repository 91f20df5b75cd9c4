import os
from pathlib import Path

import click


@click.command()
@click.argument("config", type=click.Path(path_type=Path))
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    show_default="data/synthetic/NAME, for NAME.toml",
    help="Folder for the shards and the contact sheet.",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    show_default="every core",
    help="Processes to render in. The frames do not depend on it.",
)
@click.option("--overwrite", is_flag=True, help="Replace the shards already in the folder.")
def command(config: Path, out: Path | None, workers: int | None, overwrite: bool) -> None:
    """Render the labelled depth frames of CONFIG's [data] table.

    Run it again to finish a set that was interrupted.
    """
    from depthforest.drawing.contact_sheet import write_contact_sheet
    from depthforest.synthetic.config import read_data_config
    from depthforest.synthetic.dataset import generate
    from depthforest.synthetic.shards import read_frames

    data = read_data_config(config)
    folder = out or Path("data", "synthetic", config.stem)
    rendered = generate(data, folder, workers or os.cpu_count() or 1, overwrite)
    sheet = folder / "contact-sheet.png"
    if overwrite or not sheet.exists():
        write_contact_sheet(sheet, read_frames(folder))
    click.echo(f"{data.frames} frames in {folder} ({rendered} new); look at {sheet}")
