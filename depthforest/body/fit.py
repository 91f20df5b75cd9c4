"""Fit a kinematic body to one person's joints, frame by frame as they arrive."""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.body.confidence import RunningConfidence
from depthforest.body.constraints import constrain
from depthforest.body.feet import FootLock
from depthforest.body.filter import JointFilter
from depthforest.body.ground import Ground
from depthforest.body.lengths import BoneLengths
from depthforest.body.rotations import BoneRotations
from depthforest.body.trunk import TrunkTurn
from depthforest.camera import Floor
from depthforest.skeleton import JOINT_COUNT

MIN_SECONDS = 1e-3
DOUBT_MOBILITY = 10.0
"""How many times farther the constraints move a joint of no confidence than a sure one."""
MOBILITY_S = 0.1
"""Mobility is averaged over this time, or a flickering confidence would shake the body."""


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
        """(20,) from each joint to its parent; an average body's before the first update."""
        return self._lengths.metres

    def restart(self) -> None:
        """Forget the motion and keep the bone lengths: the next pose is unrelated to the last."""
        self._filter: JointFilter | None = None
        self._ground, self._feet, self._trunk = Ground(), FootLock(), TrunkTurn()
        self._rotations, self._confidence = BoneRotations(), RunningConfidence()
        self._mobility = np.ones(JOINT_COUNT)

    def update(
        self,
        joints: np.ndarray,
        confidence: np.ndarray,
        seen: np.ndarray,
        floor: Floor | None,
        seconds: float,
        is_still: bool = False,
    ) -> FittedBody:
        """Fit the body to a frame's own answer, taken `seconds` after the last one.

        joints: (20, 3) finite metres in the camera frame.
        confidence: (20,) from 0 to 1.
        seen: (20,) bool, whether each joint lies just under the visible surface.
        floor: None if it is only a guess.
        is_still: whether the picture of the person has hardly changed.
        """
        measured, confidence = np.array(joints, float, order="C"), np.array(confidence, float)
        if self._filter is None:
            self._filter, seconds = JointFilter(measured), math.inf
        else:
            seconds = max(float(seconds), MIN_SECONDS)
            self._filter.update(measured, confidence, self.lengths_m, seconds, is_still)
        trust = confidence * self._filter.weights
        self._lengths.update(measured, trust, seconds)
        up, height_m = self._ground.update(measured, trust, seen, self.lengths_m, floor, seconds)

        _follow_mobility(self._mobility, trust, seconds)
        body, mobility = self._filter.positions.copy(), self._mobility.copy()
        self._feet.update(body, mobility, up, height_m, seconds)
        self._trunk.limit(body, seconds)
        constrain(body, mobility, self.lengths_m, up, height_m)

        confidence = self._confidence.update(confidence, measured, body, seconds)
        return FittedBody(body.copy(), confidence, self._rotations.update(body, seconds))


@kernel
def _follow_mobility(mobility: np.ndarray, trust: np.ndarray, seconds: float) -> None:
    gain = 1 - math.exp(-seconds / MOBILITY_S)
    for joint in range(JOINT_COUNT):
        mobility[joint] += gain * (mobility_of(trust[joint]) - mobility[joint])


@kernel
def mobility_of(confidence: np.ndarray | float) -> np.ndarray | float:
    """A joint's inverse weight in `constrain`."""
    return 1 + DOUBT_MOBILITY * (1 - confidence)
