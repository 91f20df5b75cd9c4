"""Part distributions from the last stage's leaves."""

import numpy as np

from depthforest._numba import vector_kernel
from depthforest._numba.vectors import sum_leaves
from depthforest.pose.stage import LOG_STEP
from depthforest.pose.votes import falling_exp
from depthforest.skeleton import MIRRORED_PARTS, PART_COUNT

MIRRORED_CLASSES = MIRRORED_PARTS[1:] - 1


@vector_kernel
def add_logs(table: np.ndarray, leaves: np.ndarray, mirrored: bool, logs: np.ndarray) -> None:
    """Add the `Stage.parts` rows of (trees, N) leaves to (PART_ROW, N) int16 `logs`."""
    sums = sum_leaves(table, leaves)
    for k in range(PART_COUNT):
        out, own = logs[MIRRORED_CLASSES[k] if mirrored else k], sums[k]
        for i in range(len(out)):
            out[i] += own[i]


@vector_kernel
def distributions(logs: np.ndarray, views: int) -> np.ndarray:
    """(N, 31) float32 softmax of `logs`, which hold the sum over so many views."""
    f, n = np.float32, logs.shape[1]
    top, mass, step = logs[0].copy(), np.zeros(n, np.float32), f(LOG_STEP / views)
    shares, out = np.empty((PART_COUNT, n), np.float32), np.empty((n, PART_COUNT), np.float32)
    for k in range(PART_COUNT):
        for i in range(n):
            top[i] = max(top[i], logs[k, i])
    for k in range(PART_COUNT):
        for i in range(n):
            shares[k, i] = falling_exp(step * (f(logs[k, i]) - f(top[i])))
            mass[i] += shares[k, i]
    for i in range(n):
        scale = f(1) / mass[i]
        for k in range(PART_COUNT):
            out[i, k] = shares[k, i] * scale
    return out
