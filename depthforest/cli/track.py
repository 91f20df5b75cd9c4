"""`depthforest track`."""

import sys
from pathlib import Path
from typing import Any

import click

from depthforest.cli._source_options import source_options
from depthforest.cli._tracker_options import tracker_options


@click.command(
    short_help="Track people in a camera or recording.",
    epilog="""\b
Outputs, by the end of the name:
  .jsonl .csv .npz        everyone's joints; - is JSON Lines on standard output
  .bvh .trc .c3d          one person; put {id} in the name for a file each
  .mcap .rrd              ROS 2 and Rerun
  .mp4 .mkv .avi .gif     the annotated picture
  osc://HOST:PORT         live joints; vmc://HOST:PORT drives an avatar

\b
Examples:
  depthforest track realsense --show --out osc://127.0.0.1:9000
  depthforest track take.mkv --out take.jsonl --out take.mp4
  depthforest track frames/ --camera kinect-v2 --out 'person-{id}.bvh'""",
)
@click.argument("source")
@click.option("--out", "-o", multiple=True, metavar="NAME", help="An output. May be repeated.")
@click.option("--overwrite", is_flag=True, help="Replace output files that exist.")
@click.option("--show", is_flag=True, help="Open a window.")
@click.option("--show-3d", is_flag=True, help="Open a 3D view.")
@click.option(
    "--fps",
    type=click.FloatRange(0.01, 10_000),
    help="The budget. A live source samples fewer pixels to hold it.  [default: the source's rate]",
)
@tracker_options
@click.option("--smooth/--no-smooth", default=True, help="Steady the joints over time.")
@click.option("--mirrored", is_flag=True, help="The picture is a mirror image, as Kinects give.")
@click.option(
    "--roll",
    type=float,
    metavar="DEGREES",
    help="How far clockwise from the picture's top real up is.  [default: from the floor]",
)
@click.option(
    "--coordinates",
    type=click.Choice(["camera", "floor"]),
    default="camera",
    help="camera: x right, y down, z ahead. floor: x right, y up from the floor, z back.",
)
@click.option("--quiet", "-q", is_flag=True, help="Print only warnings and errors.")
@source_options
def command(
    source: str,
    out: tuple[str, ...],
    overwrite: bool,
    show: bool,
    show_3d: bool,
    fps: float | None,
    quiet: bool,
    source_options: dict[str, Any],
    tracker_options: dict[str, Any],
    **more_tracker_options: Any,
) -> None:
    """Track people in SOURCE: a recording, a webcam's number, realsense, openni, or - for raw
    frames on standard input.

    With no output named, it opens a window, or writes JSON Lines if its output is redirected.
    """
    from depthforest.app.outputs import VIEW_3D, WINDOW, plan_outputs

    tracker_options |= more_tracker_options
    names = [*out, *[WINDOW] * show, *[VIEW_3D] * show_3d]
    names = names or [WINDOW if sys.stdout.isatty() else "-"]
    read = ["/dev/stdin" if source == "-" else source, source_options["camera"]]
    read += [tracker_options["model"], tracker_options["finder"]]
    outputs = plan_outputs(names, [Path(name) for name in read if name], overwrite)
    # Only now, so that a bad name is refused without waiting for Numba.
    from depthforest.app.run import track

    sys.exit(track(source, outputs, source_options, tracker_options, fps, quiet).exit_code)
