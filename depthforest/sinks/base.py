"""What a sink is told: the `Take` once, then a `TrackedFrame` at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.skeleton import Event, Person

GUESSED_DEPTH = "depth is a guess from a colour picture, so distances are not measurements"


@dataclass(frozen=True)
class Take:
    """What holds for a whole run."""

    camera: Camera
    fps: float
    """The rate of formats that have a fixed one."""
    budget_s: float
    coordinates: str = "camera"
    mirrored: bool = False
    live: bool = False
    guessed_depth: bool = False
    description: str = ""


@dataclass(frozen=True, eq=False)
class TrackedFrame:
    """One frame's results. The costly ones are worked out only if a sink asks."""

    index: int
    time: float
    people: Sequence[Person]
    """In the take's coordinates."""
    floor: Floor
    """Seen or assumed."""
    depth_mm: np.ndarray
    classify: Callable[[], np.ndarray]
    to_pixels: Callable[[Person], np.ndarray]
    began: float = 0.0
    """`time.perf_counter()` when work on the frame began."""
    tracking_s: float = 0.0
    dropped: int = 0
    effort: float = 1.0
    events: Sequence[Event] = ()

    @cached_property
    def labels(self) -> np.ndarray:
        """(H, W) body parts."""
        return self.classify()


class Quit(Exception):
    """The user closed a window."""


class Sink:
    """An output. It is valid after `close`, whichever `write` failed before."""

    closing_bytes = 0
    """Disk space that `close` will need."""

    def write(self, frame: TrackedFrame) -> None:
        raise NotImplementedError

    def poll(self, prompt: str | None) -> bool:
        """Attend to the user between frames. True holds the next frame back."""
        return False

    def close(self) -> None:
        pass
