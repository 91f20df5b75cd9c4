"""Follow someone who is alone in frames that have had their background removed.

Whatever is near where they were is them, so the trees need only check now and then.
"""

import math
from typing import NamedTuple

import numpy as np

from depthforest.jit import kernel
from depthforest.scene.casts import u64
from depthforest.scene.grid import occupied
from depthforest.scene.identities import Point

REACH_M = 1.45
"""From the middle of a body's visible surface."""
STRAY_M2 = 0.08
"""The most surface that may lie further off: specks, but no part of a newcomer."""
AREA_CHANGE = 1.35
"""By how many times the area may grow or shrink before the trees must look again."""
MAX_AREA_M2 = 1.25
HELD = 0.8
"""The share of what is within reach that the trees must have given to the person."""
MAX_STEP_M = 0.25
CHECK_EVERY = 45
"""Frames; fewer for someone whom the trees were unsure of."""


class Loner(NamedTuple):
    middle: Point
    area_m2: float
    """When the trees last looked."""
    chest: Point
    odds: float
    frames: int = 0
    """Since then."""

    @classmethod
    def of(
        cls, cells: np.ndarray, lens: np.ndarray, mask: np.ndarray, chest: Point, odds: float
    ) -> "tuple[Loner, np.ndarray] | None":
        """The person with this mask and chest, and all their cells, if they are alone."""
        x, y, z, *_ = _gather(cells, lens, *chest, np.zeros(cells.shape, np.uint8))
        labels = np.zeros(cells.shape, np.uint8)
        x, y, z, area_m2, stray_m2 = _gather(cells, lens, x, y, z, labels)
        held = np.count_nonzero(mask) > HELD * np.count_nonzero(labels)
        if held and 0 < area_m2 < MAX_AREA_M2 and stray_m2 < STRAY_M2:
            return cls((x, y, z), area_m2, chest, odds), labels
        return None

    def follow(self, cells: np.ndarray, lens: np.ndarray) -> "tuple[Loner, np.ndarray] | None":
        """The same person a frame later and their cells, unless it is time to look properly."""
        labels = np.zeros(cells.shape, np.uint8)
        x, y, z, area_m2, stray_m2 = _gather(cells, lens, *self.middle, labels)
        alike = 1 / AREA_CHANGE < area_m2 / self.area_m2 < AREA_CHANGE and stray_m2 < STRAY_M2
        if (
            not alike
            or self.frames >= min(CHECK_EVERY, 5 * self.odds**2)
            or math.dist((x, y, z), self.middle) > MAX_STEP_M
        ):
            return None
        (a, b, c), (u, v, w) = self.chest, self.middle
        chest = a + x - u, b + y - v, c + z - w
        return Loner((x, y, z), self.area_m2, chest, self.odds, self.frames + 1), labels


@kernel
def _gather(
    cells: np.ndarray, lens: np.ndarray, x0: float, y0: float, z0: float, labels: np.ndarray
) -> tuple[float, float, float, float, float]:
    """Label the cells within reach of a point. Gives their middle and area, and the rest's area."""
    per_fx, per_fy, cx, cy = 1 / lens[0], 1 / lens[1], lens[2], lens[3]
    sx = sy = sz = near = far = 0.0
    for row in range(cells.shape[0]):
        first, last = occupied(cells[row])
        for column in range(u64(first), u64(last)):
            z = 0.001 * cells[row, column]
            x, y = (column - cx) * per_fx * z, (row - cy) * per_fy * z
            if z > 0 and (x - x0) ** 2 + (y - y0) ** 2 + 2 * (z - z0) ** 2 < REACH_M**2:
                labels[row, column] = 1
                sx, sy, sz, near = sx + x * z * z, sy + y * z * z, sz + z * z * z, near + z * z
            else:
                far += z * z
    share = 1 / max(near, 1e-9)
    return sx * share, sy * share, sz * share, near * per_fx * per_fy, far * per_fx * per_fy
