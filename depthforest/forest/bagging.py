"""Bootstrap samples."""

import numpy as np


def bootstrap(rng: np.random.Generator, count: int) -> np.ndarray:
    """(count,) uint8: how often each item comes up in `count` draws with replacement."""
    return np.bincount(rng.integers(count, size=count), minlength=count).astype(np.uint8)
