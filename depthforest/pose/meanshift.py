"""The densest places among each joint's votes."""

import numpy as np

from depthforest._numba import vector_kernel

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
        own_votes, found = votes[joint], modes[joint]
        _seed(own_votes, count, starts)
        for start in starts:
            shift(own_votes, count, radius, start)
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
                if shift(own_votes, count, radius, mode) < SETTLED_CM**2:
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
def shift(own_votes: np.ndarray, count: int, radius: float, mode: np.ndarray) -> float:
    """Move `mode` (x, y, z, mass) one step, and give the step's squared length.

    The kernel is `(1 - (d / radius)^2)^2`: nearly a Gaussian, with no exponential to work out.
    """
    f = np.float32
    xs, ys, zs, weights = own_votes[0], own_votes[1], own_votes[2], own_votes[3]
    x, y, z, scale = mode[0], mode[1], mode[2], f(1 / (radius * radius))
    sx = sy = sz = mass = f(0)
    for i in range(count):
        dx, dy, dz = xs[i] - x, ys[i] - y, zs[i] - z
        near = max(f(1) - (dx * dx + dy * dy + dz * dz) * scale, f(0))
        weight = near * near * weights[i]
        sx, sy, sz, mass = sx + weight * dx, sy + weight * dy, sz + weight * dz, mass + weight
    share = f(1) / max(mass, f(1e-12))
    mode[0], mode[1], mode[2], mode[3] = x + sx * share, y + sy * share, z + sz * share, mass
    return (sx * sx + sy * sy + sz * sz) * share * share  # type: ignore[return-value]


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
