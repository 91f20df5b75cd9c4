"""Spread the part distributions of a crop's cells over the frame's own pixels."""

from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.camera import Camera
from depthforest.pose.estimator import PLAIN, PROFILES, Estimator, Memory
from depthforest.skeleton import PART_COUNT
from depthforest.workers import Crew


class Labelled(NamedTuple):
    """One person."""

    pixels: np.ndarray
    """(N, 2) int32 rows and columns."""
    cells: np.ndarray
    """(N,) the row of `by_cell` that each pixel takes after."""
    by_cell: np.ndarray
    """(cells, 31) float32 distributions."""


def label_person(
    estimator: Estimator,
    depth_mm: np.ndarray,
    owners: np.ndarray,
    owner: int,
    box: tuple[int, int, int, int],
    camera: Camera,
) -> Labelled:
    """The person must be in the estimator's crop."""
    crop, pixels = estimator.crop, _owned_pixels(depth_mm, owners, owner, box)
    context, _ = estimator.context(PROFILES["fast"], 1.0, Memory())
    cells = crop.sample(estimator.profile.labelled_cells, 0.0)
    by_cell = estimator.probabilities(cells, context, PLAIN)
    return Labelled(pixels, crop.cells_of(depth_mm, pixels, camera, cells), by_cell)


def spread_labels(
    people: list[Labelled], shape: tuple[int, ...], crew: Crew
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fields of `Parts`."""
    pixels = np.concatenate([np.zeros((0, 2), np.int32), *(person.pixels for person in people)])
    labels, by_pixel = np.zeros(shape, np.uint8), np.empty((len(pixels), PART_COUNT), np.float32)

    def spread(index: int) -> None:
        person, start = people[index], sum(len(other.pixels) for other in people[:index])
        _spread(*person, labels, by_pixel[start:])

    crew.each(spread, len(people))
    return labels, pixels, by_pixel


@kernel
def _owned_pixels(
    depth_mm: np.ndarray, owners: np.ndarray, owner: int, box: tuple[int, int, int, int]
) -> np.ndarray:
    top, left = max(box[0], 0), max(box[1], 0)
    bottom, right = min(box[2], owners.shape[0]), min(box[3], owners.shape[1])
    pixels, count = np.empty((max(bottom - top, 0) * max(right - left, 0) + 1, 2), np.int32), 0
    for row in range(top, bottom):
        for column in range(left, right):
            pixels[count, 0], pixels[count, 1] = row, column
            count += (owners[row, column] == owner) & (depth_mm[row, column] > 0)
    return pixels[:count]


@kernel
def _spread(
    pixels: np.ndarray,
    cells: np.ndarray,
    by_cell: np.ndarray,
    labels: np.ndarray,
    by_pixel: np.ndarray,
) -> None:
    best = np.empty(len(by_cell), np.uint8)
    for cell in range(len(by_cell)):
        # Positive floats sort as their bits do, so one maximum finds a share and its part.
        top = np.int64(0)
        for part in range(PART_COUNT):
            bits = np.int64(np.float32(by_cell[cell, part]).view(np.int32))
            top = max(top, bits << 8 | 255 - part)
        best[cell] = 256 - (top & 255)
    for i, cell in enumerate(cells):
        labels[pixels[i, 0], pixels[i, 1]] = best[cell]
        for part in range(PART_COUNT):
            by_pixel[i, part] = by_cell[np.uint32(cell), part]
