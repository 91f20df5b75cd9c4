"""From a crop's cells back to the frame's own pixels: silhouettes and part labels."""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import f32, i32, i64, u32
from depthforest.forest.image.canvas import SIDE
from depthforest.pose.crop import Cut, DepthFrame
from depthforest.pose.estimator import PLAIN, Estimator
from depthforest.pose.resampling import (
    CELL_CM,
    CENTRE_LEVEL,
    MIDDLE,
    Intrinsics,
    Window,
    floor_thickness_m,
)
from depthforest.skeleton import PART_COUNT

SAME_SURFACE_CM = 8
"""A point belongs to a cell beside it if their depths differ by less."""


class Labelled(NamedTuple):
    """One person."""

    pixels: np.ndarray
    """(N, 2) int32 rows and columns."""
    cells: np.ndarray
    """(N,) the row of `by_cell` that each pixel takes after."""
    by_cell: np.ndarray
    """(cells, 31) float32 distributions."""


def pixels_of(cut: Cut, frame: DepthFrame) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) pixels on a crop's mask, and the number of each one's cell in the mask."""
    sources, width = cut.sources[cut.mask], frame.depth_mm.shape[1]
    rows, columns = np.divmod(sources, width)
    margin = math.ceil(1.5 * CELL_CM * max(frame.intrinsics[:2]) / cut.view[0])
    top, left = max(int(rows.min()) - margin, 0), max(int(columns.min()) - margin, 0)
    box = top, left, int(rows.max()) + margin + 1, int(columns.max()) + margin + 1
    return _pixels_of(_numbered(cut), frame.depth_mm, frame.intrinsics, frame.floor, box)


def share_on_mask(cut: Cut, points_m: np.ndarray) -> float:
    """The share of (N, 3) points in the camera frame that lie on a crop's mask."""
    return _count_on_mask(_numbered(cut), points_m) / len(points_m)


def label_person(
    estimator: Estimator, cut: Cut, context: np.ndarray, frame: DepthFrame
) -> Labelled:
    """`context` is the skeleton that the last stage reads, which settles left and right."""
    crop, (pixels, cells) = estimator.crop, pixels_of(cut, frame)
    if crop.mask is not cut.mask or crop.levels is not cut.levels:
        crop.restore(cut.levels, cut.window, cut.view)
        crop.set_mask(cut.mask)
    chosen = crop.sample(estimator.profile.labelled_cells, 0.0)
    nearest = _nearest_chosen(crop.positions[: crop.count], crop.points[2], chosen)
    by_cell = estimator.probabilities(chosen, context, PLAIN)
    return Labelled(pixels, nearest.take(cells, mode="clip"), by_cell)


def spread_labels(
    people: list[Labelled], shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Parts`. A pixel on two people's masks goes to the first."""
    total = sum(len(person.pixels) for person in people)
    labels, count = np.zeros(shape, np.uint8), 0
    pixels, by_pixel = np.empty((total, 2), np.int32), np.empty((total, PART_COUNT), np.float32)
    for person in people:
        count += _spread(*person, labels, pixels[count:], by_pixel[count:])
    return labels, pixels[:count], by_pixel[:count]


Numbered = tuple[np.ndarray, Window, np.ndarray, float]
"""A mask's cells as `(level + 256) << 16 | number`, with 0 off it and in a border of one cell;
then the crop's window, axes and distance."""


def _numbered(cut: Cut) -> Numbered:
    return _number_cells(cut.levels, cut.mask), cut.window, cut.axes, cut.view.item(0)


@kernel
def _number_cells(levels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    cells, count = np.zeros((levels.shape[0] + 2, levels.shape[1] + 2), np.int32), 0
    for row in range(levels.shape[0]):
        for column in range(levels.shape[1]):
            if mask[row, column]:
                cells[row + 1, column + 1] = (i32(levels[row, column]) + 256) << 16 | count
                count += 1
    return cells


@kernel
def _cell_at(numbered: Numbered, x: float, y: float, z: float) -> int:
    """Of the four cells around a point in metres, the number of the closest in depth, or -1."""
    cells, window, axes, distance_cm = numbered
    ahead = max(axes[2, 0] * x + axes[2, 1] * y + axes[2, 2] * z, 1e-3)
    scale = distance_cm / CELL_CM / ahead
    row = (axes[1, 0] * x + axes[1, 1] * y + axes[1, 2] * z) * scale + (MIDDLE + 1 - window[0])
    column = (axes[0, 0] * x + axes[0, 1] * y + axes[0, 2] * z) * scale + (MIDDLE + 1 - window[1])
    if not (0 <= row < cells.shape[0] - 1 and 0 <= column < cells.shape[1] - 1):
        return -1
    level = f32(100 * ahead - distance_cm + CENTRE_LEVEL + 256)
    own = cells[u32(row + 0.5), u32(column + 0.5)]
    if abs(f32(own >> 16) - level) < SAME_SURFACE_CM / 2:
        return own & 65535
    best, least = -1, f32(SAME_SURFACE_CM)
    for k in range(4):
        cell = cells[u32(u32(row) + k // 2), u32(u32(column) + k % 2)]
        if abs(f32(cell >> 16) - level) < least:
            best, least = cell & 65535, abs(f32(cell >> 16) - level)
    return best


@kernel
def _count_on_mask(numbered: Numbered, points: np.ndarray) -> int:
    count = 0
    for i in range(len(points)):
        count += _cell_at(numbered, points[i, 0], points[i, 1], points[i, 2]) >= 0
    return count


@kernel
def _pixels_of(
    numbered: Numbered, depth_mm: np.ndarray, intrinsics: Intrinsics, floor: np.ndarray, box: Window
) -> tuple[np.ndarray, np.ndarray]:
    fx, fy, cx, cy = intrinsics
    top, left, bottom, right = (
        box[0],
        box[1],
        min(box[2], len(depth_mm)),
        min(box[3], depth_mm.shape[1]),
    )
    size, count = (bottom - top) * (right - left), 0
    pixels, cells = np.empty((size, 2), np.int32), np.empty(size, np.int32)
    for row in range(top, bottom):
        for column in range(left, right):
            z = 0.001 * depth_mm[u32(row), u32(column)]
            x, y = (column - cx) * (1 / fx) * z, (row - cy) * (1 / fy) * z
            if z and floor[0] * x + floor[1] * y + floor[2] * z + floor[3] > floor_thickness_m(z):
                pixels[count, 0], pixels[count, 1] = row, column
                cells[count] = _cell_at(numbered, x, y, z)
                count += cells[count] >= 0
    return pixels[:count], cells[:count]


@kernel
def _nearest_chosen(positions: np.ndarray, depths: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """For each of a mask's cells, the place in `chosen` of one that is near it in space."""
    places, nearest = np.full(SIDE * SIDE, -1, np.int16), np.zeros(len(positions), np.int32)
    for place, cell in enumerate(chosen):
        places[positions[cell]] = place
    for cell in range(len(positions)):
        position = i64(positions[cell])
        best, least = i64(places[position]), math.inf
        if best < 0:
            best = i64(nearest[max(cell - 1, 0)])
            for k in range(25):
                down, right = k // 5 - 2, k % 5 - 2
                place = i64(places[position + down * SIDE + right])
                gap = (depths[chosen[max(place, 0)]] - depths[cell]) ** 2
                gap += CELL_CM**2 * (down**2 + right**2)
                if place >= 0 and gap < least:
                    best, least = place, gap
        nearest[cell] = best
    return nearest


@kernel
def _spread(
    pixels: np.ndarray,
    cells: np.ndarray,
    by_cell: np.ndarray,
    labels: np.ndarray,
    kept: np.ndarray,
    by_pixel: np.ndarray,
) -> int:
    best, count = np.empty(len(by_cell), np.uint8), 0
    for cell in range(len(by_cell)):
        # Positive floats sort as their bits do, so one maximum finds a share and its part.
        top = i64(0)
        for part in range(PART_COUNT):
            bits = i64(np.float32(by_cell[cell, part]).view(np.int32))
            top = max(top, bits << 8 | 255 - part)
        best[cell] = 256 - (top & 255)
    for i, cell in enumerate(cells):
        row, column = pixels[i, 0], pixels[i, 1]
        if not labels[row, column]:
            labels[row, column], kept[count, 0], kept[count, 1] = best[cell], row, column
            for part in range(PART_COUNT):
                by_pixel[count, part] = by_cell[np.uint32(cell), part]
            count += 1
    return count
