"""Spread the part distributions of a crop's cells over the frame's own pixels."""

import numpy as np

from depthforest.camera import Camera
from depthforest.jit import kernel
from depthforest.pose.estimator import PLAIN, PROFILES, Estimator, Memory
from depthforest.skeleton import PART_COUNT


@kernel
def owned_pixels(
    depth_mm: np.ndarray, owners: np.ndarray, owner: int, box: tuple[int, int, int, int]
) -> np.ndarray:
    """(N, 2) int32 rows and columns of one person."""
    top, left = max(box[0], 0), max(box[1], 0)
    bottom, right = min(box[2], owners.shape[0]), min(box[3], owners.shape[1])
    pixels, count = np.empty((max(bottom - top, 0) * max(right - left, 0) + 1, 2), np.int32), 0
    for row in range(top, bottom):
        for column in range(left, right):
            pixels[count, 0], pixels[count, 1] = row, column
            count += (owners[row, column] == owner) & (depth_mm[row, column] > 0)
    return pixels[:count]


def label_pixels(
    estimator: Estimator,
    depth_mm: np.ndarray,
    pixels: np.ndarray,
    camera: Camera,
    labels: np.ndarray,
) -> np.ndarray:
    """Write the estimator's person's `pixels` into `labels`, and give their distributions."""
    crop = estimator.crop
    context, _ = estimator.context(PROFILES["fast"], 1.0, Memory())
    cells = crop.sample(estimator.profile.labelled_cells, 0.0)
    by_cell = estimator.probabilities(cells, context, PLAIN)
    nearest = crop.cells_of(depth_mm, pixels, camera, cells)
    return _spread(by_cell, by_cell.argmax(axis=1), nearest, pixels, labels)


@kernel
def _spread(
    by_cell: np.ndarray, best: np.ndarray, cells: np.ndarray, pixels: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    by_pixel = np.empty((len(cells), PART_COUNT), np.float32)
    for i, cell in enumerate(cells):
        labels[pixels[i, 0], pixels[i, 1]] = 1 + best[cell]
        for part in range(PART_COUNT):
            by_pixel[i, part] = by_cell[np.uint32(cell), part]
    return by_pixel
