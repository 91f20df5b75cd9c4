"""Two things that the loop carries from frame to frame: the floor, and the tracker's effort."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from depthforest.camera import Floor
from depthforest.coordinates import FOOT_HEIGHT_M
from depthforest.skeleton import Person

_FLOOR_MEMORY_FRAMES = 300

LEAST_EFFORT = 0.1
# The rest of the budget is for the capture thread and for slow frames.
_BUDGET_SHARE = 0.8


class SteadyFloor:
    """The last floor that the tracker saw; before that, a level one under the lowest joint."""

    def __init__(self, roll_deg: float | None) -> None:
        roll = math.radians(roll_deg or 0)
        self._floor = Floor((math.sin(roll), -math.cos(roll), 0.0), 1.0)
        self._seen = False
        self._frames = 0

    def update(self, seen: Floor | None, people: Sequence[Person]) -> Floor:
        if seen is not None:
            self._floor, self._seen = seen, True
        elif people and not self._seen:
            up, height_m = self._floor.up, self._floor.height_m
            lowest = min(float((person.joints @ up).min()) for person in people)
            # A long mean, so that a jump leaves the floor where it is.
            self._frames = min(self._frames + 1, _FLOOR_MEMORY_FRAMES)
            self._floor = Floor(up, height_m + (FOOT_HEIGHT_M - lowest - height_m) / self._frames)
        return self._floor


class Governor:
    """Lowers the share of pixels sampled while frames miss the budget, and raises it again."""

    def __init__(self, budget_s: float) -> None:
        self._budget_s = budget_s
        self._effort = 1.0
        self._loads: deque[float] = deque([0.0] * 5, maxlen=5)

    def update(self, tracking_s: float, frame_s: float) -> float:
        # Slow outputs take from the tracker's share, but only so far: it cannot make up for them.
        spare_s = _BUDGET_SHARE * self._budget_s - (frame_s - tracking_s)
        self._loads.append(tracking_s / max(spare_s, 0.25 * self._budget_s))
        # The median ignores a lone slow frame, such as the first or one after a pause.
        load = statistics.median(self._loads)
        if load > 1:
            self._effort = max(LEAST_EFFORT, self._effort * max(0.8, load**-0.3))
        elif load < 0.85:
            self._effort = min(1.0, self._effort * 1.03)
        return self._effort
