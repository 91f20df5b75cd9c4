"""Random candidate tests."""

from typing import NamedTuple

import numpy as np

from depthforest.forest.image.canvas import SIDE
from depthforest.forest.image.settings import TreeConfig

POOL = 8192
"""Nodes take their candidates from a window of one pool a level, which stays in cache."""


class Candidates(NamedTuple):
    """A node that starts at `s` tries pixel tests `s : s + pixel_count`, then row tests alike."""

    pixel_tests: np.ndarray
    """(2, pool) int16 first and second offsets."""
    row_tests: np.ndarray
    pixel_count: int
    row_count: int


def draw_candidates(rng: np.random.Generator, config: TreeConfig, row_width: int) -> Candidates:
    size = POOL + config.candidates
    # Spreads from a tenth of the reach to all of it: edges of a hand, and the layout of a body.
    spread = config.reach_px * 10 ** rng.uniform(-1, 0, (size, 1))
    probes = rng.normal(size=(2, size, 2)) * spread
    style = rng.random(size)
    probes[1, style < 0.45] = 0  # against the sample's own depth
    beside = style > 0.8  # a slope or an edge, somewhere else
    probes[1, beside] = probes[0, beside] + 0.25 * probes[1, beside]
    pixel_tests = np.rint(probes).clip(-100, 100) @ (SIDE, 1)

    row_tests = rng.integers(min(1, row_width - 1), row_width, (2, size))
    row_tests[1, rng.random(size) < 0.6] = 0
    row_count = round(config.context_share * config.candidates) if row_width > 1 else 0
    return Candidates(
        pixel_tests.astype(np.int16),
        row_tests.astype(np.int16),
        config.candidates - row_count,
        row_count,
    )
