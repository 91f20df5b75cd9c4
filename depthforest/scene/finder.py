"""Find the people in a frame."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.scene.floor import find_planes
from depthforest.scene.grid import Grid
from depthforest.scene.segments import NO_PLANE, find_segments, remove_floor


@dataclass(frozen=True)
class Body:
    id: int
    box: tuple[int, int, int, int]
    """Top, left, bottom, right in pixels; the last two are exclusive."""
    score: float


@dataclass(frozen=True, eq=False)
class Scene:
    owners: np.ndarray
    """(H, W) uint8: 0 is nobody, and k is `bodies[k - 1]`."""
    bodies: list[Body]
    floor: Floor | None
    up: tuple[float, float, float]


class PeopleFinder:
    """Takes each surface of a person's size, and the scraps near it, for a person."""

    def __init__(
        self,
        camera: Camera,
        model: str | Path | None = None,
        roll: float | None = None,
        fast: bool = False,
    ) -> None:
        self._grid = Grid(camera)
        self._roll = math.radians(roll or 0.0)

    def reset(self) -> None:
        """Forget the frames so far."""

    def update(self, depth_mm: np.ndarray, timestamp: float | None = None) -> Scene:
        return self.look(depth_mm)

    def look(self, depth_mm: np.ndarray) -> Scene:
        cells, lens = self._grid.shrink(depth_mm), self._grid.lens
        up = (math.sin(self._roll), -math.cos(self._roll), 0.0)
        floor = next((p for p in find_planes(cells, lens) if np.dot(p.up, up) > 0.6), None)
        plane = np.array([*floor.up, floor.height_m]) if floor else NO_PLANE
        segments, count = find_segments(remove_floor(cells, lens, plane))
        rows, columns = np.nonzero(segments)
        which, z = segments[rows, columns], cells[rows, columns] / 1000
        points = [(columns - lens[2]) / lens[0] * z, (rows - lens[3]) / lens[1] * z, z]
        sizes = np.maximum(np.bincount(which, minlength=count + 1), 1)
        areas = np.bincount(which, z * z, count + 1) / (lens[0] * lens[1])
        centres = np.stack([np.bincount(which, p, count + 1) / sizes for p in points], axis=1)
        labels, found = np.zeros(count + 1, np.uint8), 0
        for segment in np.argsort(-areas)[:20]:
            if 0.15 < areas[segment] < 1.3 and not labels[segment] and found < 6:
                found += 1
                near = np.linalg.norm(centres - centres[segment], axis=1) < 0.95
                labels[near & (labels == 0) & (areas > 0) & (areas <= areas[segment])] = found
        owners, boxes = self._grid.enlarge(labels[segments], found, cells, depth_mm)
        bodies = [Body(k + 1, tuple(box), 1.0) for k, box in enumerate(boxes.tolist())]
        return Scene(owners, bodies, floor, floor.up if floor else up)
