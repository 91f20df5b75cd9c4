"""What `depthforest study` does: check everything, measure, write."""

import json
from pathlib import Path
from typing import Any

from depthforest.archive import written_whole
from depthforest.errors import DepthforestError, import_extra
from depthforest.study.figures import VERSION, Figures, plain
from depthforest.study.table import read_table

TABLE_TREES, DEPTH_TREES, DEPTH_FRAMES = 200, 10, 3000
MAX_DEPTH_TREES = 64


def study(
    source: Path,
    out: Path,
    overwrite: bool = False,
    trees: int | None = None,
    frames: int | None = None,
    seed: int = 0,
    threads: int = 1,
    **reading: Any,
) -> str:
    """Write the page to `out` and the JSON beside it, and give a summary.

    `reading` holds the arguments of `read_table`.
    """
    if out.suffix.lower() != ".html":
        raise DepthforestError(f"{out} is no name for a report; end it in .html")
    json_out = out.with_suffix(".json")
    for path in filter(Path.exists, (out, json_out)):
        if path.is_dir() or (source.exists() and path.samefile(source)):
            raise DepthforestError(f"{path} is a folder or the input; choose another --out")
        if not overwrite:
            raise DepthforestError(
                f"{path} already exists; choose another --out or add --overwrite"
            )
    import_extra("matplotlib", "plots")
    from depthforest.study.page import page, summary

    measure = _depth_figures if source.suffix.lower() == ".toml" else _table_figures
    # The scratch files come first, so that a folder that cannot be written wastes no study.
    with written_whole(out) as scratch:
        scratch.touch()
        figures = measure(source, trees, frames, seed, threads, reading)
        figures = plain({"version": VERSION, "source": source.name, "seed": seed, **figures})
        with written_whole(json_out) as json_scratch:
            json_scratch.write_text(json.dumps(figures, allow_nan=False), encoding="utf-8")
        scratch.write_text(page(figures), encoding="utf-8", errors="replace")
    lines = [f"{name:42}{value}" for name, value in summary(figures).items()]
    return "\n".join([*figures.get("notes", ()), *lines, f"Wrote {out} and {json_out}"])


def _table_figures(
    source: Path, trees: int | None, frames: int | None, seed: int, threads: int, reading: Figures
) -> Figures:
    if frames:
        raise DepthforestError("--frames is for a training config; leave it out for a table")
    if not reading.get("target"):
        raise DepthforestError(f"say which column of {source} to predict: add --target COLUMN")
    import_extra("sklearn", "tables")
    table = read_table(source, **reading)
    from depthforest.study.table_study import study_table

    return study_table(table, trees or TABLE_TREES, seed, threads)


def _depth_figures(
    source: Path, trees: int | None, frames: int | None, seed: int, threads: int, reading: Figures
) -> Figures:
    from depthforest.forest.image.trees import MAX_NODES
    from depthforest.study.depth_study import study_depth
    from depthforest.synthetic.config import read_with_data
    from depthforest.training.body.config import TrainConfig

    if any(reading.values()):
        raise DepthforestError(
            "--target, --task, --decimal, --ignore and --category are for a table; leave them out"
        )
    config = read_with_data(TrainConfig, source)
    most = min(MAX_DEPTH_TREES, MAX_NODES // (2 * config.stages[0].leaves))
    if (trees or 2) > most:
        raise DepthforestError(f"this config allows at most {most} trees; lower --trees or leaves")
    return study_depth(
        config, frames or DEPTH_FRAMES, trees or min(DEPTH_TREES, most), seed, threads
    )
