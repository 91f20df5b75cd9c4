"""A z-buffer rasteriser.

It works on rays, not on projected corners, so a triangle that passes behind the camera needs no
clipping (Olano and Greer 1997). The ray `d = (x, y, 1)` meets the triangle `a, b, c` if
`d.(b x c)`, `d.(c x a)` and `d.(a x b)` all have the sign of `V = a.(b x c)`, at the depth `V`
over their sum.
"""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.camera import Camera

NEAR_M = 0.05


class Surface(NamedTuple):
    """The z-buffer, triangle index and incidence of each pixel in a region of the image."""

    top: int
    left: int
    depth_m: np.ndarray
    """(h, w) float32; infinite where nothing is."""
    triangle: np.ndarray
    """(h, w) int32; -1 where nothing is."""
    facing: np.ndarray
    """(h, w) float32 cosine between the ray and the surface's normal."""


def rasterise(points: np.ndarray, triangles: np.ndarray, camera: Camera, margin: int) -> Surface:
    """Rasterise camera-frame triangles within their bounding box, padded by `margin` pixels."""
    points = np.ascontiguousarray(points, np.float32)
    triangles = np.ascontiguousarray(triangles, np.int32)
    size = camera.height, camera.width
    return Surface(*_rasterise(points, triangles, *camera.intrinsics, *size, margin))


@kernel
def _span(low: float, high: float, start: int, stop: int) -> tuple[int, int]:
    """The start and stop of the integers from `low` to `high`, clipped to a range."""
    first = math.ceil(min(max(low, start), stop))
    return first, max(first, math.floor(min(max(high, start - 1), stop - 1)) + 1)


@kernel
def _edge(p: tuple, q: tuple, sign: float) -> tuple[float, float, float]:
    x, y, z = p[1] * q[2] - p[2] * q[1], p[2] * q[0] - p[0] * q[2], p[0] * q[1] - p[1] * q[0]
    return sign * x, sign * y, sign * z


@kernel
def _corner(points: np.ndarray, index: int) -> tuple:
    return np.float64(points[index, 0]), np.float64(points[index, 1]), np.float64(points[index, 2])


@kernel
def _rasterise(
    points: np.ndarray,
    triangles: np.ndarray,
    fx: float,
    fy: float,
    cx: float,
    cy: float,
    height: int,
    width: int,
    margin: int,
) -> tuple[int, int, np.ndarray, np.ndarray, np.ndarray]:
    # The first column and row that a triangle with this corner may cover, and one past the last.
    reach = np.empty((len(points), 4), np.int32)
    left, right, top, bottom = width, 0, height, 0
    for i in range(len(points)):
        x, y, z = _corner(points, i)
        if not math.isfinite(x + y + z):
            raise ValueError("a vertex is NaN or infinite")
        u, v, slack = 0.0, 0.0, math.inf
        if z > 1e-3:
            u, v, slack = fx * x / z + cx, fy * y / z + cy, 1e-6
        u0, u1 = _span(u - slack, u + slack, 0, width)
        v0, v1 = _span(v - slack, v + slack, 0, height)
        reach[i, 0], reach[i, 1], reach[i, 2], reach[i, 3] = u0, u1, v0, v1
        left, right, top, bottom = min(left, u0), max(right, u1), min(top, v0), max(bottom, v1)
    top, bottom = _span(float(top - margin), bottom + margin - 1.0, 0, height)
    left, right = _span(float(left - margin), right + margin - 1.0, 0, width)
    shape = (bottom - top, right - left)
    depth = np.full(shape, np.inf, np.float32)
    nearest = np.full(shape, -1, np.int32)
    facing = np.zeros(shape, np.float32)
    per_fx, per_fy = 1 / fx, 1 / fy

    for t in range(len(triangles)):
        i, j, k = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if min(i, j, k) < 0 or max(i, j, k) >= len(points):
            raise ValueError("a triangle names a vertex that the mesh lacks")
        u0 = min(reach[i, 0], reach[j, 0], reach[k, 0])
        u1 = max(reach[i, 1], reach[j, 1], reach[k, 1])
        v0 = min(reach[i, 2], reach[j, 2], reach[k, 2])
        v1 = max(reach[i, 3], reach[j, 3], reach[k, 3])
        if u0 >= u1 or v0 >= v1:
            continue
        a, b, c = _corner(points, i), _corner(points, j), _corner(points, k)
        e = _edge(b, c, 1.0)
        volume = a[0] * e[0] + a[1] * e[1] + a[2] * e[2]
        if volume == 0 or max(a[2], b[2], c[2]) < NEAR_M:
            continue
        sign = math.copysign(1.0, volume)
        e, f, g = _edge(b, c, sign), _edge(c, a, sign), _edge(a, b, sign)
        area = (e[0] + f[0] + g[0]) ** 2 + (e[1] + f[1] + g[1]) ** 2 + (e[2] + f[2] + g[2]) ** 2
        for row in range(v0, v1):
            y = (row - cy) * per_fy
            first, stop = int(u0), int(u1)
            if stop - first > 12:  # Walls and floors: solve for the row's ends.
                for edge in (e, f, g):
                    if edge[0] != 0:
                        end = cx - fx * (edge[1] * y + edge[2]) / edge[0]
                        low, high = (end - 1, math.inf) if edge[0] > 0 else (-math.inf, end + 1)
                        first, stop = _span(low, high, first, stop)
            for column in range(first, stop):
                x = (column - cx) * per_fx
                we, wf = e[0] * x + e[1] * y + e[2], f[0] * x + f[1] * y + f[2]
                wg = g[0] * x + g[1] * y + g[2]
                if min(we, wf, wg) < 0:
                    continue
                z = sign * volume / (we + wf + wg)
                at = (row - top, column - left)
                if NEAR_M <= z < depth[at]:
                    depth[at], nearest[at] = z, t
                    facing[at] = (we + wf + wg) / math.sqrt(area * (x * x + y * y + 1))
    return top, left, depth, nearest, facing
