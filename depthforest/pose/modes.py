"""The densest places among each joint's votes, by mean shift."""

import numpy as np

from depthforest._numba import vector_kernel
from depthforest.forest.meanshift import shift

MODES = 4
MAX_STEPS = 6
SETTLED_CM = 0.4
MIN_SEED_SHARE = 0.04
"""A seed this much weaker than the best is not followed."""


@vector_kernel
def find_modes(votes: np.ndarray, count: int, radius: float, seeds: int) -> np.ndarray:
    """(J, MODES, 4) float32 positions and masses, heaviest first; spare entries have no mass.

    `votes` is (J, 4, capacity) x, y, z and weight. Seeds are spaced evenly by weight.
    """
    modes = np.zeros((len(votes), MODES, 4), np.float32)
    starts = np.empty((seeds, 4), np.float32)
    for joint in range(len(votes)):
        own_votes, weights, found = votes[joint], votes[joint, 3, :count], modes[joint]
        _seed(own_votes, count, starts)
        for start in starts:
            shift(own_votes, weights, radius, start, True)
        kept = 0
        for _ in range(seeds):
            mode = starts[0]
            for start in starts:
                mode = start if start[3] > mode[3] else mode
            if kept == MODES or mode[3] <= MIN_SEED_SHARE * found[0, 3]:
                break
            for _ in range(MAX_STEPS):
                if _is_known(found[:kept], mode, radius):
                    break
                if shift(own_votes, weights, radius, mode, True) < SETTLED_CM**2:
                    break
            if not _is_known(found[:kept], mode, radius):
                place = kept
                while place and found[place - 1, 3] < mode[3]:
                    for i in range(4):
                        found[place, i] = found[place - 1, i]
                    place -= 1
                for i in range(4):
                    found[place, i] = mode[i]
                kept += 1
            mode[3] = 0
    return modes


@vector_kernel
def _seed(own_votes: np.ndarray, count: int, starts: np.ndarray) -> None:
    weights, total = own_votes[3], np.float32(0)
    for i in range(count):
        total += weights[i]
    i, passed = 0, weights[0]
    for seed in range(len(starts)):
        goal = np.float32((seed + 0.5) * total / len(starts))
        while i + 1 < count and passed < goal:
            i += 1
            passed += weights[i]
        for axis in range(3):
            starts[seed, axis] = own_votes[axis, i]


@vector_kernel
def _is_known(found: np.ndarray, mode: np.ndarray, radius: float) -> bool:
    for other in found:
        gap = (other[0] - mode[0]) ** 2 + (other[1] - mode[1]) ** 2 + (other[2] - mode[2]) ** 2
        if gap < 0.4 * radius * radius:
            return True
    return False
