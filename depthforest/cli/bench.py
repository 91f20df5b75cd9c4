from typing import Any

import click

from depthforest.cli._source_options import source_options
from depthforest.cli._tracker_options import tracker_options


@click.command(
    epilog="""\b
Examples:
  depthforest bench
  depthforest bench take.mkv --fps 90 --profile fast"""
)
@click.argument("source", required=False)
@click.option("--fps", type=click.FloatRange(0.01, 1e6), default=30.0, help="The budget.")
@click.option("--frames", type=click.IntRange(1, 3000), default=150, help="How many to read.")
@click.option("--passes", type=click.IntRange(1, 1000), default=3, help="How often to track them.")
@tracker_options
@source_options
def command(
    source: str | None,
    fps: float,
    frames: int,
    passes: int,
    tracker_options: dict[str, Any],
    source_options: dict[str, Any],
) -> None:
    """Time each stage of tracking on SOURCE, or on the demo's room.

    Exits with status 1 if the 99th percentile frame is over the budget.
    """
    from depthforest.app.benchmark import time_tracker
    from depthforest.app.demo import load_frames
    from depthforest.tracker import Tracker

    camera, loaded = load_frames(source, frames, source_options)
    times = time_tracker(Tracker(camera, **tracker_options), loaded, passes)
    click.echo(f"{times.table()}\n\n{times.summary(fps)}")
    if times.p99_ms() > 1000 / fps:
        raise SystemExit(1)
