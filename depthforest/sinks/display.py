"""What the windows share: the check for a display, and pausing, stepping and pacing."""

import os
import sys
import time

from depthforest.errors import DepthforestError
from depthforest.sinks.base import Take

_INSTEAD = "write a video with --out tracked.mp4, or the skeletons with --out -"


def no_display(cause: str) -> DepthforestError:
    return DepthforestError(f"cannot open a window ({cause}); {_INSTEAD}")


def require_display() -> None:
    named = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform not in ("darwin", "win32") and not named:
        raise no_display("there is no display")


class Playback:
    """A recording waits for its viewer and plays at its own rate.

    A live source never waits: pausing freezes the picture while the other outputs carry on.
    """

    def __init__(self, take: Take) -> None:
        self._take = take
        self._steps = 0
        self._due = 0.0
        self.paused = False

    def toggle(self) -> None:
        self.paused, self._steps = not self.paused, 0

    def step(self) -> None:
        self._steps += self.paused
        self.paused = True

    def admit(self) -> bool:
        """Whether to show the frame that has just come."""
        if self.paused and not self._steps and self._take.live:
            return False
        self._steps = max(0, self._steps - 1)
        self._due = max(self._due + 1 / self._take.fps, time.perf_counter())
        return True

    @property
    def holding(self) -> bool:
        if self._take.live:
            return False
        return not self._steps if self.paused else time.perf_counter() < self._due
