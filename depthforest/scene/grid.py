"""The coarse copy of a frame in which people are found, and the way back to full resolution."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import i32, i64, u64
from depthforest.camera import Camera

CELLS_PER_RADIAN = 140
"""A cell is about 2 cm wide at 3 m, so a forearm is still two cells wide at 5 m."""
FEWEST_CELLS_PER_RADIAN = 90
"""The fast profile takes the longest stride that keeps this many."""
MAX_CELLS_A_SIDE = 320
MIN_DEPTH_MM, MAX_DEPTH_MM = 200, 12000

Box = tuple[int, int, int, int]
"""Top, left, bottom, right in pixels; the last two are exclusive."""


class Grid:
    """Every `stride`-th pixel of a camera's frames."""

    def __init__(self, camera: Camera, fast: bool = False) -> None:
        focal = min(camera.fx, camera.fy, 1e5)
        by_angle = int(focal / FEWEST_CELLS_PER_RADIAN) if fast else round(focal / CELLS_PER_RADIAN)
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
    ) -> tuple[np.ndarray, list[Box]]:
        """Carry labels 1..count from cells to pixels.

        Returns the (H, W) uint8 labels and a box around each, whose bottom is 0 if it is empty.
        """
        owners = np.zeros(depth_mm.shape, np.uint8)
        height, width = depth_mm.shape
        edges = np.array([(height, width, 0, 0)] * (count + 1))
        if count:
            _enlarge(labels, cells, depth_mm, self.stride, owners, edges)
        # A label reaches up and left as far as the cell before.
        back = self.stride
        return owners, [
            (max(top - back, 0), max(left - back, 0), bottom, min(right, width))
            for top, left, bottom, right in edges[1:].tolist()
        ]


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
            target[column] = source[u64(column * stride)]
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
    # The cells above and below, stretched to pixels, as `depth << 8 | label`.
    upper = np.empty(width + 2 * stride, np.int32)
    lower = np.empty(width + 2 * stride, np.int32)
    for row in range(rows):
        below = min(row + 1, rows - 1)
        top, bottom = row * stride, min(row * stride + stride, height)
        first, last = occupied(labels[row])
        lower_first, lower_last = occupied(labels[below])
        first, last = max(min(first, lower_first) - 1, 0), max(last, lower_last)
        if last <= first:
            continue
        previous = 0
        for column in range(first, last + 1):
            at = u64(min(column, columns - 1))
            one = i32(cells[row, at]) << 8 | labels[row, at]
            two = i32(cells[below, at]) << 8 | labels[below, at]
            x = u64((column - first) * stride)
            end = x + u64(stride)
            while x < end:
                upper[x], lower[x] = one, two
                x += u64(1)
            label = one & 255 if column < last else 0
            if label != previous:
                for edge in (label, previous):
                    box = boxes[edge]
                    box[0], box[1] = min(box[0], top), min(box[1], column * stride)
                    box[2], box[3] = bottom, max(box[3], column * stride)
                previous = label
        left, right = first * stride, min(last * stride, width)
        upper_right, lower_right = upper[stride:], lower[stride:]
        for y in range(top, bottom):
            depths, out = depth_mm[y, left:right], owners[y, left:right]
            for i in range(len(out)):
                z = i32(depths[i])
                best = min(_gap(z, upper[i]), _gap(z, upper_right[i]))
                best = min(best, min(_gap(z, lower[i]), _gap(z, lower_right[i])))
                out[i] = best & 255 if best >> 9 <= step_mm(z) and z > 0 else 0


@kernel
def _gap(depth_mm: int, cell: int) -> int:
    """The gap in depth above the cell's label, so that one minimum finds both."""
    return i32(abs(i32(depth_mm - (cell >> 8))) << 8 | cell & 255)


@kernel
def occupied(row: np.ndarray) -> tuple[int, int]:
    """The range that holds all of a row but its zeros; `len(row), 0` if there is nothing else."""
    from_end = last = i32(0)
    for column in range(len(row)):
        mask = i32(-i32(row[column] != 0))  # in place of a branch, so that this vectorises
        from_end = max(from_end, i32(i32(len(row) - column) & mask))
        last = max(last, i32(i32(column + 1) & mask))
    return len(row) - i64(from_end), i64(last)
