"""The bytes that a tree reads: one image patch, and a row of context for each sample.

All lie in one buffer, so that a probe is a single load with no bounds check:

    | guard | 256 x 256 image | guard | row of sample 0 | row of sample 1 | ... | guard |

Any int16 offset from a pixel or a row stays inside it, whatever a model file holds.
"""

import numpy as np

from depthforest._numba import kernel

SIDE = 256
FAR = 255
"""What the image reads outside the patch."""
CENTRE = 128
"""The value of column 0 of every row: testing another column against it thresholds that column."""

GUARD = 2**15
IMAGE_AT = GUARD
ROWS_AT = IMAGE_AT + SIDE * SIDE + GUARD


class Canvas:
    """Scratch space for one patch at a time. A sample's position is `row * SIDE + column`."""

    def __init__(self, samples: int, row_width: int) -> None:
        self.data = np.full(ROWS_AT + samples * row_width + GUARD, FAR, np.uint8)
        self.image = self.data[IMAGE_AT : IMAGE_AT + SIDE * SIDE].reshape(SIDE, SIDE)
        self.rows = self.data[ROWS_AT:-GUARD].reshape(samples, row_width)


@kernel
def copy_bytes(target: np.ndarray, to: int, source: np.ndarray, start: int, count: int) -> None:
    """A plain loop, which vectorises; Numba's slice assignment does not."""
    for i in range(count):
        target[np.uint64(to + i)] = source[np.uint64(start + i)]


@kernel
def fill_box(data: np.ndarray, top: int, left: int, height: int, width: int) -> None:
    """Wipe a box of a canvas's image."""
    for row in range(top, top + height):
        for i in range(width):
            data[np.uint64(IMAGE_AT + row * SIDE + left + i)] = FAR
