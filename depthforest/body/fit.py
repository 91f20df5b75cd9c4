"""Fit a kinematic body to one person's joints, frame by frame as they arrive."""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.body.constraints import constrain
from depthforest.body.feet import FootLock
from depthforest.body.filter import JointFilter
from depthforest.body.lengths import BoneLengths
from depthforest.body.rotations import BoneRotations
from depthforest.body.vectors import Vector, dot, minus, norm, row
from depthforest.camera import Floor
from depthforest.skeleton import JOINT_COUNT

NO_FLOOR = (0.0, -1.0, 0.0), math.inf
WRONG_FLOOR_M = 0.25
"""A floor is ignored while a joint that is seen and sure lies this far under it, as on stairs."""
MIN_SECONDS = 1e-3
DOUBT_MOBILITY = 10.0
"""How many times more the constraints move a joint of no confidence than a sure one."""
MOBILITY_S = 0.2
MISFIT_M = 0.15
UNREST_M = 0.15
UNREST_S = 0.2


class FittedBody(NamedTuple):
    joints: np.ndarray
    """(20, 3) float64 metres in the camera frame."""
    confidence: np.ndarray
    """(20,) float32."""
    rotations: np.ndarray
    """(20, 4) float32 quaternions into the camera frame, as `Person.rotations`."""


class BodyFit:
    """One person's body over time: filtered joints, rigid bones, joint limits, planted feet."""

    def __init__(self) -> None:
        self._lengths = BoneLengths()
        self.restart()

    @property
    def lengths_m(self) -> np.ndarray:
        """(20,) from each joint to its parent; an average adult's before the first update."""
        return self._lengths.metres

    def restart(self) -> None:
        """Forget the motion and keep the bone lengths: the next pose is unrelated to the last."""
        self._filter: JointFilter | None = None
        self._rotations = BoneRotations()
        self._doubt, self._unrest = np.zeros((2, JOINT_COUNT))

    def update(
        self,
        joints: np.ndarray,
        confidence: np.ndarray,
        seen: np.ndarray,
        floor: Floor | None,
        seconds: float,
    ) -> FittedBody:
        """Fit the body to a frame's own answer, taken `seconds` after the last one.

        joints: (20, 3) finite metres in the camera frame.
        confidence: (20,) from 0 to 1.
        seen: (20,) bool, whether each joint lies just under the visible surface.
        floor: None if it is only a guess.
        """
        measured = np.ascontiguousarray(joints, np.float64)
        confidence = np.ascontiguousarray(confidence, np.float64)
        if self._filter is None:
            self._filter, self._feet = JointFilter(measured), FootLock(measured)
            seconds, memory_s = MIN_SECONDS, math.inf
        else:
            seconds = memory_s = max(float(seconds), MIN_SECONDS)
            self._filter.update(measured, confidence, seconds)
        trust = confidence * self._filter.weights
        self._lengths.update(measured, trust, seconds)

        up, height_m = NO_FLOOR if floor is None else (floor.up, float(floor.height_m))
        if floor is not None and _is_under(measured, trust, seen, up, height_m):
            height_m = math.inf
        self._doubt += (1 - trust - self._doubt) * -math.expm1(-memory_s / MOBILITY_S)
        body, mobility = self._filter.positions.copy(), 1 + DOUBT_MOBILITY * self._doubt
        self._feet.update(body, mobility, up, height_m, seconds)
        constrain(body, mobility, self._lengths.metres, up, height_m)

        lowered = _lower_confidence(confidence, self._unrest, body, measured, seconds)
        return FittedBody(body, lowered, self._rotations.update(body, seconds))


@kernel
def _is_under(
    joints: np.ndarray, trust: np.ndarray, seen: np.ndarray, up: Vector, height_m: float
) -> bool:
    for joint in range(JOINT_COUNT):
        height = dot(row(joints, joint), up) + height_m
        if seen[joint] and trust[joint] > 0.5 and height < -WRONG_FLOOR_M:
            return True
    return False


@kernel
def _lower_confidence(
    confidence: np.ndarray,
    unrest: np.ndarray,
    body: np.ndarray,
    measured: np.ndarray,
    seconds: float,
) -> np.ndarray:
    lowered = np.empty(JOINT_COUNT, np.float32)
    for joint in range(JOINT_COUNT):
        misfit = norm(minus(row(body, joint), row(measured, joint)))
        unrest[joint] = max(unrest[joint] * math.exp(-seconds / UNREST_S), misfit)
        lowered[joint] = confidence[joint] / (1 + (unrest[joint] / UNREST_M) ** 2)
    return lowered
