"""Follow someone who is alone in frames that have had their background removed.

Whatever is near where they were is them, so the trees need only check now and then.
"""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import f32, u64
from depthforest.camera import Camera
from depthforest.scene.grid import Box, occupied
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
    ) -> "Loner | None":
        """The person with this mask and chest, if they are alone."""
        x, y, z, *_ = _gather(cells, lens, *chest)
        x, y, z, area_m2, stray_m2, count = _gather(cells, lens, x, y, z)
        held = np.count_nonzero(mask) > HELD * count
        if held and 0 < area_m2 < MAX_AREA_M2 and stray_m2 < STRAY_M2:
            return cls((x, y, z), area_m2, chest, odds)
        return None

    def follow(self, cells: np.ndarray, lens: np.ndarray) -> "Loner | None":
        """The same person a frame later, unless it is time to look properly."""
        x, y, z, area_m2, stray_m2, _ = _gather(cells, lens, *self.middle)
        alike = 1 / AREA_CHANGE < area_m2 / self.area_m2 < AREA_CHANGE and stray_m2 < STRAY_M2
        if (
            not alike
            or self.frames >= min(CHECK_EVERY, 5 * self.odds**2)
            or math.dist((x, y, z), self.middle) > MAX_STEP_M
        ):
            return None
        (a, b, c), (u, v, w) = self.chest, self.middle
        chest = a + x - u, b + y - v, c + z - w
        return Loner((x, y, z), self.area_m2, chest, self.odds, self.frames + 1)

    def outline(self, depth_mm: np.ndarray, camera: Camera) -> tuple[np.ndarray, Box]:
        """(H, W) uint8 that is 1 on every pixel within reach, and the box around those."""
        return _within_reach(depth_mm, camera.intrinsics, *self.middle)


@kernel
def _gather(
    cells: np.ndarray, lens: np.ndarray, x0: float, y0: float, z0: float
) -> tuple[float, float, float, float, float, int]:
    """The middle and area of the cells within reach, the rest's area, and the first's count."""
    per_fx, per_fy, cx, cy = 1 / lens[0], 1 / lens[1], lens[2], lens[3]
    sx = sy = sz = near = far = 0.0
    count = 0
    for row in range(cells.shape[0]):
        first, last = occupied(cells[row])
        for column in range(u64(first), u64(last)):
            z = 0.001 * cells[row, column]
            x, y = (column - cx) * per_fx * z, (row - cy) * per_fy * z
            if z > 0 and (x - x0) ** 2 + (y - y0) ** 2 + (z - z0) ** 2 < REACH_M**2:
                sx, sy, sz, near = sx + x * z * z, sy + y * z * z, sz + z * z * z, near + z * z
                count += 1
            else:
                far += z * z
    share, cell = 1 / max(near, 1e-9), per_fx * per_fy
    return sx * share, sy * share, sz * share, near * cell, far * cell, count


@kernel
def _within_reach(
    depth_mm: np.ndarray, lens: tuple[float, float, float, float], x0: float, y0: float, z0: float
) -> tuple[np.ndarray, Box]:
    (fx, fy, cx, cy), (height, width) = lens, depth_mm.shape
    owners, per_fx = np.zeros((height, width), np.uint8), f32(1 / fx)
    top, left, bottom, right = height, width, 0, 0
    for row in range(height):
        first, last = occupied(depth_mm[row])
        if last <= first:
            continue
        depths, out = depth_mm[row, first:last], owners[row, first:last]
        start, slope = f32(first - cx), f32((row - cy) / fy)
        for i in range(len(out)):
            z = f32(0.001) * f32(depths[i])
            dx, dy = (start + f32(i)) * per_fx * z - f32(x0), slope * z - f32(y0)
            dz = z - f32(z0)
            out[i] = (z > 0) & (dx * dx + dy * dy + dz * dz < f32(REACH_M**2))
        first, last = occupied(owners[row])
        if first < last:
            top, left, bottom, right = min(top, row), min(left, first), row + 1, max(right, last)
    return owners, (top, left, bottom, right)
