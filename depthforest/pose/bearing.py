"""Which way up a person's crop is cut.

The forests mostly learn from people whose head is at the top. Someone who lies down is found far
better in a crop that is turned to stand them on their feet. Either end of their long axis may be
the head, so both are tried, and the skeleton that is surest of itself wins.
"""

import math
from collections.abc import Callable

import numpy as np

from depthforest.pose.crop import Crop

SURE = 0.75
"""A skeleton with this mean confidence is left as it is."""
MARGIN = 0.1
"""By how much another way up must beat the present one."""
LYING_DEG, RISEN_DEG = 55, 45
"""From the vertical: where a long axis is worth trying, and where it is given up again."""
LEAST_SPREAD_CM = 25.0
"""The standard deviation along the axis: less than a child's length, more than shoulders'."""
RETRY_S = 0.5


class Bearing:
    def __init__(self) -> None:
        self._head_end: np.ndarray | None = None
        """A unit vector in the camera frame; None for someone who is cut upright."""
        self._tried_at = -math.inf

    def apply(self, crop: Crop) -> np.ndarray | None:
        """Turn a fresh crop of this person as before, if they still lie; give the head's end."""
        if self._head_end is None or (axis := _level_axis(crop, RISEN_DEG)) is None:
            return None
        head_end = axis if axis @ self._head_end > 0 else -axis
        crop.turn(head_end)
        if crop.count:
            return head_end
        crop.turn(None)  # Mere specks, which fell between the turned cells.
        return None

    def follow(self, crop: Crop) -> None:
        """`apply`, and remember it."""
        self._head_end = self.apply(crop)

    def revise(self, crop: Crop, sureness: float, now: float, trial: Callable[[], float]) -> bool:
        """Whether the crop is now another way up. `trial` gives its skeleton's `sureness`."""
        if sureness >= SURE or now - self._tried_at < RETRY_S:
            return False
        self._tried_at, present = now, self._head_end
        if present is not None:
            rivals = [None, -present]
        elif (axis := _level_axis(crop, LYING_DEG)) is not None:
            rivals = [axis, -axis]
        else:
            return False
        best = sureness + MARGIN
        for rival in rivals:
            crop.turn(rival)
            if crop.count and (own := trial()) > best:
                best, self._head_end = own, rival
        crop.turn(self._head_end)
        return self._head_end is not present


def _level_axis(crop: Crop, least_deg: float) -> np.ndarray | None:
    """The long axis of an unturned crop, if it has one at least this far from the vertical."""
    variances, vectors = np.linalg.eigh(np.cov(crop.points[:, : crop.count], bias=True))
    axis = vectors[:, -1] @ crop.axes
    is_level = abs(axis @ crop.up) < math.cos(math.radians(least_deg))
    return axis if is_level and variances[-1] > LEAST_SPREAD_CM**2 else None
