"""Proximity: the share of trees in which two samples reach the same leaf (Breiman 2001).

Each function takes the samples' (trees, N) leaf numbers, counted across all the trees.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from depthforest.errors import DepthforestError

MAX_SAMPLES = 20_000
"""For the full matrix, which then takes 1.6 GB."""
CELLS_AT_ONCE = 2**23


def proximities(leaves: np.ndarray) -> np.ndarray:
    """(N, N) float32."""
    count = leaves.shape[1]
    if count > MAX_SAMPLES:
        raise DepthforestError(f"{count} rows are too many for proximities; give {MAX_SAMPLES}")
    matrix = np.empty((count, count), np.float32)
    for span, shared in _shared_leaves(leaves):
        matrix[span] = shared.toarray() / len(leaves)
    return matrix


def outlier_scores(leaves: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(N,) one over a sample's squared proximities to its own group, standardised.

    The unit is the group's mean distance from its median. The median distance would be about 0
    in a group that always shares a leaf.
    """
    scores = np.empty(leaves.shape[1])
    for group in np.unique(groups):
        own = groups == group
        squares = [shared.power(2).sum(axis=1) for _, shared in _shared_leaves(leaves[:, own])]
        raw = 1 / np.concatenate(squares)
        raw -= np.median(raw)
        scores[own] = raw / (np.abs(raw).mean() or 1)
    return scores


def embedding(leaves: np.ndarray) -> np.ndarray:
    """(N, 2) classical scaling of `1 - proximity`, without forming the matrix."""
    count = leaves.shape[1]
    if count < 3:
        raise DepthforestError(f"cannot embed {count} rows in a plane; give at least 3")
    indicators = _leaf_indicators(leaves)

    def times(vector: np.ndarray) -> np.ndarray:
        product = indicators @ (indicators.T @ (vector - vector.mean())) / len(leaves)
        # Adding the identity keeps the solver going when all the samples are alike.
        return product - product.mean() + vector

    start = np.random.default_rng(0).normal(size=count)
    sizes, axes = eigsh(LinearOperator((count, count), times, dtype=float), 2, v0=start)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    return (axes * np.sqrt(np.maximum(sizes - 1, 0) / 2))[:, ::-1]


def _leaf_indicators(leaves: np.ndarray) -> sparse.csr_array:
    """(N, leaves) with a 1 for each leaf that a sample reaches."""
    starts = np.arange(0, leaves.size + 1, len(leaves))
    return sparse.csr_array((np.ones(leaves.size), leaves.T.ravel(), starts))


def _shared_leaves(leaves: np.ndarray) -> Iterator[tuple[slice, sparse.csr_array]]:
    """How many leaves each two samples share, some rows at a time."""
    indicators, count = _leaf_indicators(leaves), leaves.shape[1]
    transposed, step = indicators.T.tocsr(), max(CELLS_AT_ONCE // count, 1)
    for start in range(0, count, step):
        span = slice(start, start + step)
        yield span, indicators[span] @ transposed
