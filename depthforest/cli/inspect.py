"""`depthforest inspect`."""

from typing import Any

import click

from depthforest.cli._source_options import source_options


@click.command(
    epilog="""\b
Examples:
  depthforest inspect realsense
  depthforest inspect frames/ --camera kinect-v2"""
)
@click.argument("source")
@click.option("--frames", type=click.IntRange(min=1), default=90, help="How many to examine.")
@source_options
def command(source: str, frames: int, source_options: dict[str, Any]) -> None:
    """Describe SOURCE, and name the flag that would fix what looks wrong."""
    from depthforest.app.inspection import diagnose
    from depthforest.sources import open_source

    with open_source(source, **source_options) as opened:
        click.echo(diagnose(opened, frames))
