"""Bootstrap samples."""

import numpy as np


def bootstrap(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count,) uint8: how often each item comes up in `count` draws with replacement."""
    return draw_counts(rng, count, count).astype(np.uint8)


def draw_counts(rng: np.random.Generator, count: int, draws: int) -> np.ndarray:
    """(count,) int64: how often each item comes up in `draws` draws with replacement."""
    return np.bincount(rng.integers(count, size=draws), minlength=count)
