"""The coarse copy of a frame in which people are found, and the way back to full resolution."""

import math

import numpy as np

from depthforest.camera import Camera
from depthforest.jit import kernel

CELLS_PER_RADIAN = 140
"""A cell is about 2 cm wide at 3 m, so a forearm is still two cells wide at 5 m."""
MAX_CELLS_A_SIDE = 320
MIN_DEPTH_MM, MAX_DEPTH_MM = 200, 12000


class Grid:
    """Every `stride`-th pixel of a camera's frames."""

    def __init__(self, camera: Camera) -> None:
        by_angle = round(min(camera.fx, camera.fy, 1e5) / CELLS_PER_RADIAN)
        by_count = math.ceil(max(camera.width, camera.height) / MAX_CELLS_A_SIDE)
        self.stride = max(by_angle, by_count)
        self.lens = np.array(camera.intrinsics) / self.stride
        """`fx, fy, cx, cy` in cells."""
        self.shape = (-(-camera.height // self.stride), -(-camera.width // self.stride))

    def shrink(self, depth_mm: np.ndarray) -> np.ndarray:
        """(rows, columns) uint16 millimetres; 0 where there is no usable reading."""
        return _shrink(depth_mm, self.stride)

    def enlarge(
        self, labels: np.ndarray, count: int, cells: np.ndarray, depth_mm: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Carry labels 1..count from cells to pixels.

        Returns the (H, W) uint8 labels and a (count, 4) box for each: top, left, bottom, right.
        """
        owners = np.zeros(depth_mm.shape, np.uint8)
        boxes = np.zeros((count, 4), np.int64)
        if count:
            _enlarge(labels, cells, depth_mm, self.stride, owners, boxes)
        return owners, boxes


@kernel
def step_mm(depth_mm: int) -> int:
    """The largest step between neighbouring cells that still counts as one surface."""
    return 40 + (depth_mm * 5 >> 8)


@kernel
def _shrink(depth_mm: np.ndarray, stride: int) -> np.ndarray:
    height, width = depth_mm.shape
    cells = np.empty((-(-height // stride), -(-width // stride)), np.uint16)
    for row in range(cells.shape[0]):
        source, target = depth_mm[row * stride], cells[row]
        for column in range(len(target)):
            target[column] = source[np.uint64(column * stride)]
        for column in range(len(target)):
            target[column] *= (target[column] >= MIN_DEPTH_MM) & (target[column] <= MAX_DEPTH_MM)
    return cells


@kernel
def _enlarge(
    labels: np.ndarray,
    cells: np.ndarray,
    depth_mm: np.ndarray,
    stride: int,
    owners: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """A pixel takes the label of whichever of the four cells around it is closest in depth."""
    rows, columns = cells.shape
    height, width = depth_mm.shape
    for person in range(len(boxes)):
        boxes[person, 0], boxes[person, 1] = height, width
    for row in range(rows):
        below = min(row + 1, rows - 1)
        upper, lower = labels[row], labels[below]
        first, last = columns, -1
        for column in range(columns):
            used = (upper[column] | lower[column]) != 0
            first = min(first, column if used else columns)
            last = max(last, column if used else -1)
        top, bottom = row * stride, min(row * stride + stride, height)
        for column in range(max(first - 1, 0), last + 1):
            beside = min(column + 1, columns - 1)
            a, b, c, d = upper[column], upper[beside], lower[column], lower[beside]
            if a | b | c | d == 0:
                continue
            left, right = column * stride, min(column * stride + stride, width)
            za, zb = np.int64(cells[row, column]), np.int64(cells[row, beside])
            zc, zd = np.int64(cells[below, column]), np.int64(cells[below, beside])
            reach = 2 * step_mm(max(za * (a > 0), zb * (b > 0), zc * (c > 0), zd * (d > 0)))
            if a == b and a == c and a == d:
                near, far = max(min(za, zb, zc, zd) - reach, 1), max(za, zb, zc, zd) + reach
                for y in range(np.uint64(top), np.uint64(bottom)):
                    for x in range(np.uint64(left), np.uint64(right)):
                        owners[y, x] = a * ((depth_mm[y, x] >= near) & (depth_mm[y, x] <= far))
            else:
                for y in range(np.uint64(top), np.uint64(bottom)):
                    for x in range(np.uint64(left), np.uint64(right)):
                        z = np.int64(depth_mm[y, x])
                        # The gap sits above the label's byte, so one minimum finds both.
                        best = min(
                            abs(z - za) << 8 | a,
                            abs(z - zb) << 8 | b,
                            abs(z - zc) << 8 | c,
                            abs(z - zd) << 8 | d,
                        )
                        owners[y, x] = (best & 255) * ((best >> 8 <= reach) & (z > 0))
            for label in (a, b, c, d):
                if label:
                    at = label - 1
                    boxes[at, 0], boxes[at, 1] = min(boxes[at, 0], top), min(boxes[at, 1], left)
                    boxes[at, 2], boxes[at, 3] = bottom, max(boxes[at, 3], right)
