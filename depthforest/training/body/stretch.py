"""Stretch a training crop, so that the forests measure a person instead of assuming the average.

Real people's proportions vary more than the shape model's, and a focal length that is a few
percent off makes them taller or wider still.
"""

import math

import numpy as np

from depthforest.forest.image.canvas import FAR
from depthforest.pose.crop import CELL_CM, CENTRE_DEPTH, MAX_CELLS, MAX_DEPTH, MIDDLE, REACH, Crop

SCALES = (0.95, 1.13)
ASPECT = 0.04
WAVE_CELLS, WAVE_LENGTHS = 1.3, (70, 110)
"""Rows also slide up or down in a slow wave, which trades leg for trunk and thigh for shin."""


def stretch(
    crop: Crop, classes: np.ndarray, joints: np.ndarray, rng: np.random.Generator
) -> tuple[tuple[int, ...], np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The new box, view, joints, patch and cell classes."""
    scale, (height, width) = rng.uniform(*SCALES), crop.patch.shape
    across = scale * math.exp(rng.normal(0, ASPECT))
    wave, phase = rng.normal(0, WAVE_CELLS), rng.uniform(0, math.tau)
    pace = math.tau / rng.uniform(*WAVE_LENGTHS)

    cells = np.arange(-REACH, REACH + 1)
    old_rows = (cells + wave * (np.sin(pace * cells + phase) - math.sin(phase))) / scale
    rows = np.rint(old_rows).astype(int) + MIDDLE - crop.corner[0]
    columns = np.rint(cells / across).astype(int) + MIDDLE - crop.corner[1]
    kept_rows, kept_columns = (rows >= 0) & (rows < height), (columns >= 0) & (columns < width)
    levels = np.rint((np.arange(256) - CENTRE_DEPTH) * scale + CENTRE_DEPTH).clip(0, MAX_DEPTH)
    levels[FAR] = FAR
    pictures = np.stack([levels.astype(np.uint8).take(crop.patch), crop.patch])
    pictures[1][crop.patch != FAR] = classes
    patch, labels = pictures.take(rows[kept_rows], 1).take(columns[kept_columns], 2)
    if not 0 < np.count_nonzero(patch != FAR) <= MAX_CELLS:
        return (*crop.corner, height, width), crop.view.copy(), joints, crop.patch, classes

    cell_cm = CELL_CM * (1 + joints[:, 2] / crop.view[0])
    joint_rows = joints[:, 1] / cell_cm
    slide = np.interp(joint_rows, old_rows, cells - scale * old_rows)
    moved = joints * (across, scale, scale)
    moved[:, 1] += slide * cell_cm
    corner = MIDDLE + cells[kept_rows][0], MIDDLE + cells[kept_columns][0]
    view = crop.view * (scale, scale, 1, 1)
    return (*corner, *patch.shape), view, moved, patch, labels[patch != FAR]
