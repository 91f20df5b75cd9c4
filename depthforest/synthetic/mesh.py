"""Triangle meshes. The world frame is in metres, with y up and the floor at y = 0."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from depthforest._numba import kernel

_STILL = np.eye(3)


def turn(axis: str, degrees: float) -> np.ndarray:
    """(3, 3) right-handed rotation about "x", "y" or "z"."""
    c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if axis == "x":
        return np.array(((1.0, 0.0, 0.0), (0.0, c, -s), (0.0, s, c)))
    if axis == "y":
        return np.array(((c, 0.0, s), (0.0, 1.0, 0.0), (-s, 0.0, c)))
    return np.array(((c, -s, 0.0), (s, c, 0.0), (0.0, 0.0, 1.0)))


def move(points: np.ndarray, rotation: ArrayLike | None, translation: ArrayLike) -> np.ndarray:
    """Rotate (N, 3) points about the origin, then shift them. Gives float32."""
    affine = np.empty((3, 4))
    affine[:, :3], affine[:, 3] = _STILL if rotation is None else rotation, translation
    return _move(np.ascontiguousarray(points, np.float32).reshape(len(points), 3), affine)


@kernel
def _move(points: np.ndarray, affine: np.ndarray) -> np.ndarray:
    moved = np.empty_like(points)
    for axis in range(3):
        a, b, c, shift = affine[axis, 0], affine[axis, 1], affine[axis, 2], affine[axis, 3]
        for i in range(len(points)):
            moved[i, axis] = a * points[i, 0] + b * points[i, 1] + c * points[i, 2] + shift
    return moved


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface. Both sides of every triangle are drawn, so winding does not matter."""

    vertices: np.ndarray
    """(V, 3) float32."""
    triangles: np.ndarray
    """(T, 3) int32 rows of `vertices`."""
    parts: np.ndarray | int = 0
    """(T,) uint8 indexes of `PART_NAMES`, or one for the whole mesh."""
    owner: int = 0
    """The person whose mask this surface falls in, from 1; 0 is nobody."""
    darkness: np.ndarray | float = 0.0
    """(T,) float32 or one value: roughly the share of the surface that gives no reading."""

    def moved(self, rotation: ArrayLike | None = None, translation: ArrayLike = 0.0) -> "Mesh":
        vertices = move(self.vertices, rotation, translation)
        return Mesh(vertices, self.triangles, self.parts, self.owner, self.darkness)

    @cached_property
    def bounding_sphere(self) -> np.ndarray:
        """(4,) a centre and a radius."""
        columns = np.ascontiguousarray(self.vertices.T)
        low, high = columns.min(axis=1), columns.max(axis=1)
        return np.append(low + high, math.dist(low, high)) / 2


@dataclass(frozen=True, eq=False)
class Figure:
    """A posed person: their mesh and their true joints."""

    mesh: Mesh
    joints: np.ndarray
    """(20, 3) float32."""

    def moved(self, rotation: ArrayLike | None = None, translation: ArrayLike = 0.0) -> "Figure":
        mesh = self.mesh.moved(rotation, translation)
        return Figure(mesh, move(self.joints, rotation, translation))


def grid_triangles(rings: int, around: int) -> np.ndarray:
    """Triangles of a tube whose vertices are listed ring by ring."""
    here = np.arange((rings - 1) * around)
    beside = here - here % around + (here + 1) % around
    corners = [(here, beside, here + around), (beside, beside + around, here + around)]
    return np.concatenate([np.stack(corner, axis=1) for corner in corners]).astype(np.int32)


_CUBE = np.array([(x, y, z) for y in (-1, 1) for x, z in ((-1, -1), (1, -1), (1, 1), (-1, 1))]) / 2
_CUBE_TRIANGLES = np.vstack(
    [grid_triangles(2, 4), [(0, 1, 2), (0, 2, 3), (4, 5, 6), (4, 6, 7)]], dtype=np.int32
)
_BALL = np.array(
    [
        (math.sin(down) * math.sin(round_), math.cos(down), math.sin(down) * math.cos(round_))
        for down in np.linspace(0, math.pi, 7)
        for round_ in np.linspace(0, math.tau, 10, endpoint=False)
    ]
)
_BALL_TRIANGLES = grid_triangles(7, 10)


def box(centre: ArrayLike, size: Sequence[float] | np.ndarray, owner: int = 0) -> Mesh:
    """A box along the axes."""
    return Mesh(move(_CUBE * size, None, centre), _CUBE_TRIANGLES, owner=owner)


def ellipsoid(centre: ArrayLike, size: Sequence[float] | np.ndarray, owner: int = 0) -> Mesh:
    """The ellipsoid that fits in `box(centre, size)`."""
    return Mesh(move(_BALL * size / 2, None, centre), _BALL_TRIANGLES, owner=owner)
