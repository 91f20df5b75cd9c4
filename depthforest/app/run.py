"""The loop of `depthforest track`: a source's frames, through a tracker, into sinks."""

import queue
import signal
import sys
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from tqdm import tqdm

from depthforest._numba.cache import compile_notice
from depthforest.app.interrupts import Interrupts
from depthforest.app.outputs import Output, Outputs
from depthforest.app.steadying import Governor, SteadyFloor
from depthforest.errors import DepthforestError
from depthforest.sinks.base import GUESSED_DEPTH, Quit, Sink, Take, TrackedFrame
from depthforest.sources import open_source
from depthforest.sources.source import ASSUMED_FPS, Source
from depthforest.sources.stream import Frame
from depthforest.tracker import Tracker

_READ_AHEAD = 4
_IDLE_S = 0.05


@dataclass
class Summary:
    frames: int = 0
    dropped: int = 0
    tracking_s: float = 0.0
    """Without the first frame, which loads the compiled code."""
    exit_code: int = 0
    """0, or 128 plus the signal that ended the run, as shells have it."""

    def __str__(self) -> str:
        text = f"{self.frames} frame{'s' * (self.frames != 1)}"
        if self.dropped:
            text += f", {self.dropped} dropped"
        if self.frames > 1:
            text += f", {1000 * self.tracking_s / (self.frames - 1):.1f} ms of tracking each"
        return text + (", stopped early" if self.exit_code else "")


def say(text: str) -> None:
    """A line on standard error, clear of the progress bar. Nobody need be listening."""
    with suppress(OSError):
        tqdm.write(f"depthforest: {text}", file=sys.stderr)


def _read_ahead(source: Source) -> Generator[tuple[Frame | None, Frame | None], None, None]:
    """A recording's frames, decoded on another thread, each with the next if that is ready.

    While a frame is slow to come, both are None.
    """
    ready: queue.Queue[Frame | Exception | None] = queue.Queue(_READ_AHEAD)
    stopping = threading.Event()

    def decode() -> None:
        try:
            for frame in source:
                ready.put(frame)
                if stopping.is_set():
                    return
            ready.put(None)
        except Exception as error:
            ready.put(error)

    threading.Thread(target=decode, name="decode", daemon=True).start()
    try:
        while True:
            try:
                item = ready.get(timeout=_IDLE_S)
            except queue.Empty:
                yield None, None
                continue
            if isinstance(item, Exception):
                raise item
            if item is None:
                return
            following = None if ready.empty() else ready.queue[0]
            yield item, following if isinstance(following, Frame) else None
    finally:
        stopping.set()
        with suppress(queue.Empty):
            while True:
                ready.get_nowait()


def _tracked(
    source: Source, tracker: Tracker, take: Take, roll: float | None
) -> Generator[TrackedFrame | None, None, None]:
    """Track each frame. The time until the next is asked for counts against the budget."""
    # The tracker's coordinates are unmirrored, where the same roll runs the other way.
    roll = -roll if roll and take.mirrored else roll
    governor, floors, index = Governor(take.budget_s), SteadyFloor(roll), 0
    with ExitStack() as stack:
        ahead = None if source.live else stack.enter_context(closing(_read_ahead(source)))
        for frame, following in ahead or zip(source.poll(_IDLE_S), repeat(None)):
            if frame is None:
                yield None
                continue
            began = time.perf_counter()
            if source.stills:
                tracker.reset()
                floors, following = SteadyFloor(roll), None
            upcoming = (following.depth, following.timestamp) if following else None
            people = tracker.update(frame.depth, frame.timestamp, upcoming=upcoming)
            tracking_s = time.perf_counter() - began
            floor = floors.update(tracker.floor, people)
            yield TrackedFrame(
                *(index, frame.timestamp, people, floor, frame.depth),
                classify=lambda: tracker.classify().labels,
                to_pixels=tracker.to_pixels,
                began=began,
                tracking_s=tracking_s,
                dropped=source.dropped,
                effort=tracker.effort,
            )
            if source.live:
                tracker.effort = governor.update(tracking_s, time.perf_counter() - began)
            index += 1


def track(
    spec: str,
    outputs: Sequence[Output],
    source_options: Mapping[str, Any],
    tracker_options: Mapping[str, Any],
    budget_fps: float | None = None,
    quiet: bool = False,
) -> Summary:
    """Open a source, make the tracker that suits it, and `run`."""
    if budget_fps is not None and not budget_fps > 0:
        raise DepthforestError(f"--fps is {budget_fps}; give a number of frames a second")
    with compile_notice(say), open_source(spec, **source_options) as source:
        options = dict(tracker_options)
        if source.guessed_depth and not options.get("model"):
            options["model"] = "webcam"
        tracker = Tracker(source.camera, **options)
        view = {
            name: options[name] for name in ("coordinates", "mirrored", "roll") if name in options
        }
        return run(source, tracker, outputs, budget_fps=budget_fps, quiet=quiet, **view)


def run(
    source: Source,
    tracker: Tracker,
    outputs: Sequence[Output],
    *,
    budget_fps: float | None = None,
    coordinates: str = "camera",
    mirrored: bool = False,
    roll: float | None = None,
    quiet: bool = False,
) -> Summary:
    """Track to the end of the source or until stopped. Call it from the main thread."""
    fps = source.fps or ASSUMED_FPS
    take = Take(
        *(source.camera, fps, 1 / (budget_fps or fps), coordinates, mirrored),
        live=source.live,
        guessed_depth=source.guessed_depth,
        description=source.description,
    )
    if not quiet:
        say(source.description)
    if source.guessed_depth:
        say(GUESSED_DEPTH)
    summary, interrupts = Summary(), Interrupts()
    with ExitStack() as stack:
        stack.enter_context(interrupts.installed())
        try:
            with interrupts.deferred():
                sinks = stack.enter_context(closing(Outputs(outputs, take)))
            frames = stack.enter_context(closing(_tracked(source, tracker, take, roll)))
            hidden = quiet or source.live or None
            bar = tqdm(total=source.frame_count, unit=" frames", leave=False, disable=hidden)
            stack.enter_context(bar)
            prompt = None
            for frame in frames:
                # Someone with no window must still hear when to step out and in.
                if source.guessed_depth and source.live and prompt != (prompt := source.prompt):
                    say(prompt or "tracking")
                if frame is not None:
                    with interrupts.deferred():
                        sinks.write(frame)
                        summary.frames += 1
                    summary.tracking_s += frame.tracking_s if frame.index else 0
                    bar.update()
                _wait_for_user(sinks, source, interrupts)
        except Quit:
            pass
        except KeyboardInterrupt:
            summary.exit_code = 128 + (interrupts.number or signal.SIGINT)
        except BrokenPipeError:
            summary.exit_code = 141
        finally:
            interrupts.ignore()
    summary.dropped = source.dropped
    if not quiet:
        say(str(summary))
    return summary


def _wait_for_user(sinks: Sink, source: Source, interrupts: Interrupts) -> None:
    interrupts.check()
    while sinks.poll(source.prompt):
        time.sleep(0.002)
