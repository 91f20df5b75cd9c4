"""Limits on the trunk's turning: how fast it spins, and how far the spine twists."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.body.joints import LEFT_HIP, LEFT_SHOULDER, RIGHT_HIP, RIGHT_SHOULDER
from depthforest.body.vectors import Vector, cross, dot, minus, norm, plus, put, row, times, unit

MAX_SPIN_RAD_S = math.radians(600)
MAX_SPINE_TWIST_RAD = math.radians(80)


class TrunkTurn:
    """Remembers the lines of the shoulders and of the hips from frame to frame."""

    def __init__(self) -> None:
        self._last: np.ndarray | None = None

    def limit(self, joints: np.ndarray, seconds: float) -> None:
        """Turn the shoulders and hips of (20, 3) `joints` to within the limits.

        The array is kept, so whatever is done to it afterwards counts as the last frame's pose.
        """
        _limit(joints, joints if self._last is None else self._last, MAX_SPIN_RAD_S * seconds)
        self._last = joints


@kernel
def _limit(joints: np.ndarray, last: np.ndarray, spin: float) -> None:
    before = minus(row(last, LEFT_SHOULDER), row(last, RIGHT_SHOULDER))
    _turn_towards(joints, LEFT_SHOULDER, RIGHT_SHOULDER, before, spin)
    shoulders = minus(row(joints, LEFT_SHOULDER), row(joints, RIGHT_SHOULDER))
    _turn_towards(joints, LEFT_HIP, RIGHT_HIP, shoulders, MAX_SPINE_TWIST_RAD)
    before = minus(row(last, LEFT_HIP), row(last, RIGHT_HIP))
    _turn_towards(joints, LEFT_HIP, RIGHT_HIP, before, spin)


@kernel
def _turn_towards(joints: np.ndarray, left: int, right: int, wanted: Vector, angle: float) -> None:
    """Turn a pair of joints about their middle, until their line is within `angle` of `wanted`."""
    half, ahead = times(minus(row(joints, left), row(joints, right)), 0.5), unit(wanted)
    if angle < math.pi and dot(unit(half), ahead) < math.cos(angle):
        aside = cross(unit(cross(ahead, half)), ahead)
        line = unit(plus(times(ahead, math.cos(angle)), aside, math.sin(angle)))
        middle, reach = plus(row(joints, right), half, 1.0), max(norm(half), norm(wanted) / 4)
        put(joints, left, plus(middle, line, reach))
        put(joints, right, plus(middle, line, -reach))
