"""The tracker's time, from the user's timestamps."""

import math
import warnings
from datetime import datetime

from depthforest.errors import DepthforestError

FRAME_S, MAX_STEP_S = 1 / 30, 60.0
"""How far apart frames are taken to be when their timestamps do not say, and at most."""
SLOW_S, SLOW_FRAMES = 5.0, 3
"""So many steps in a row that are each longer than this are not in seconds."""


class Clock:
    """A time that only goes forward, from timestamps that may be missing, repeat or go back."""

    def __init__(self) -> None:
        self._now, self._stamp, self._slow_steps = 0.0, math.nan, 0

    def tick(self, timestamp: float | datetime | None) -> float:
        stamp = _seconds(timestamp)
        # Rounded, so that where the stamps start cannot change a result in its last bit.
        step, self._stamp = round(stamp - self._stamp, 9), stamp
        self._slow_steps = self._slow_steps + 1 if SLOW_S < step < math.inf else 0
        if self._slow_steps == SLOW_FRAMES:
            warnings.warn(
                f"frames are {step:g} s apart by their timestamps, so nobody keeps an id; "
                "give seconds, not milliseconds, or call reset() between unrelated frames",
                stacklevel=3,
            )
        self._now += min(step, MAX_STEP_S) if 1e-6 < step < math.inf else FRAME_S
        return self._now


def _seconds(timestamp: float | datetime | None) -> float:
    if isinstance(timestamp, datetime):
        return timestamp.timestamp()
    try:
        return math.nan if timestamp is None else float(timestamp)
    except (TypeError, ValueError, OverflowError):
        raise DepthforestError(f"timestamp is {timestamp!r}; give seconds as a number") from None
