"""One person over time: their bone lengths, which way they face, and their smoothed joints."""

from functools import partial
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.body.smoothing import Smoother
from depthforest.camera import Camera
from depthforest.pose.assembly import gap, relax
from depthforest.pose.bearing import Bearing
from depthforest.pose.confidence import confidence, evidence
from depthforest.pose.context import NO_ESTIMATE, torso_axes
from depthforest.pose.crop import Crop
from depthforest.pose.estimator import Estimate, Estimator, Memory
from depthforest.pose.model import READOUTS
from depthforest.skeleton import JOINT_COUNT, MIRRORED_JOINTS, PARENTS, JointState

FORGET_POSE_S = 0.4
"""After a longer gap, the last pose says nothing of this one."""
MAX_SIDE_BELIEF_S = 0.5
"""It takes this long, at full evidence against, to turn a person front to back."""
LENGTH_PRIOR, LENGTH_MEMORY = 2.0, 200.0
"""Frames' worth of weight: of the usual proportions at first, and of a learned length at most."""
BONE_SLACK = 0.03
TRACKED_ABOVE, NOT_TRACKED_BELOW = 0.5, 0.1
_NOT_TRACKED, _INFERRED, _TRACKED = map(int, JointState)


class Pose(NamedTuple):
    joints: np.ndarray
    """(20, 3) metres in the camera frame."""
    confidence: np.ndarray
    states: np.ndarray


class Track:
    def __init__(self, readout: str, smooth: bool) -> None:
        self.last_seen, self.bearing = -np.inf, Bearing()
        self._readout, self._smooth = readout, smooth
        self._lengths: np.ndarray | None = None
        self._length_weights = np.full(JOINT_COUNT, LENGTH_PRIOR, np.float32)
        self._last: Pose | None = None
        self._smoother: Smoother | None = None
        self._side_belief_s = 0.0

    def update(self, estimator: Estimator, camera: Camera, now: float, effort: float) -> Pose:
        """Find this person's pose in the estimator's crop, at `now` seconds."""
        crop, seconds, self.last_seen = estimator.crop, now - self.last_seen, now
        self.bearing.follow(crop)
        read = partial(self._read, estimator, effort)
        estimate, seen, chances = read(self._recall(crop, seconds))
        afresh = Memory(self._lengths)
        if self.bearing.revise(crop, _mean(chances), now, lambda: _mean(read(afresh)[2])):
            self._smoother, self._side_belief_s = None, 0.0
            estimate, seen, chances = read(afresh)
        if self._lengths is None:
            self._lengths = estimate.lengths.copy()
        _learn_lengths(estimate.joints, chances, self._lengths, self._length_weights)
        relax(estimate.joints, self._lengths, chances, BONE_SLACK)

        joints = crop.to_camera(estimate.joints)
        states = _states(joints, chances, seen, camera.intrinsics, camera.width, camera.height)
        self._last = Pose(joints, chances, states)
        if self._smoother:
            joints = self._smoother.step(joints, chances, seconds)
        elif self._smooth:
            self._smoother = Smoother(joints)
        return Pose(joints, chances.copy(), states)

    def _recall(self, crop: Crop, seconds: float) -> Memory:
        """What is left of the last frame after so long, in this crop's coordinates."""
        previous = NO_ESTIMATE
        if self._last and seconds < FORGET_POSE_S:
            previous = np.empty((JOINT_COUNT, 4), np.float32)
            previous[:, :3] = crop.from_camera(self._last.joints)
            previous[:, 3] = self._last.confidence
        else:
            self._smoother, self._side_belief_s = None, 0.0
        return Memory(self._lengths, previous, partial(self._keeps_last_sides, previous, seconds))

    def _read(
        self, estimator: Estimator, effort: float, memory: Memory
    ) -> tuple[Estimate, np.ndarray, np.ndarray]:
        """The crop's skeleton, which of its joints are in view, and their confidence."""
        estimate = estimator.estimate(self._readout, effort, memory)
        seen = estimator.crop.sees(estimate.joints)
        weights = estimator.model.confidence_weights[READOUTS.index(self._readout)]
        return estimate, seen, confidence(evidence(estimate, seen), weights)

    def _keeps_last_sides(
        self, previous: np.ndarray, seconds: float, joints: np.ndarray, sides: float
    ) -> bool:
        """Whether `joints` have turned round since the last frame, on too little evidence."""
        if not len(previous):
            return False
        turned = _face_apart(joints, previous)
        belief = self._side_belief_s + (-sides if turned else sides) * seconds
        if belief < 0 and turned:
            self._smoother, self._side_belief_s = None, -belief
            previous[:] = previous[MIRRORED_JOINTS]
            return False
        self._side_belief_s = min(belief, MAX_SIDE_BELIEF_S)
        return turned


def _mean(chances: np.ndarray) -> float:
    return sum(chances.tolist()) / JOINT_COUNT  # NumPy's own takes 2% of a frame.


@kernel
def _face_apart(joints: np.ndarray, others: np.ndarray) -> bool:
    a, b = torso_axes(joints)[0], torso_axes(others)[0]
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] < 0


@kernel
def _learn_lengths(
    joints: np.ndarray, chances: np.ndarray, lengths: np.ndarray, weights: np.ndarray
) -> None:
    """A running mean of each bone and its twin on the other side, from joints that are trusted."""
    for joint in range(1, JOINT_COUNT):
        parent, twin = PARENTS[joint], MIRRORED_JOINTS[joint]
        weight = (chances[joint] * chances[parent]) ** 2
        change = gap(joints[joint], joints[parent]) - lengths[joint]
        change = min(max(change, -0.2 * lengths[joint]), 0.2 * lengths[joint])
        weights[joint] = weights[twin] = min(weights[joint] + weight, LENGTH_MEMORY)
        lengths[joint] = lengths[twin] = max(lengths[joint] + change * weight / weights[joint], 1)


@kernel
def _states(
    joints: np.ndarray,
    chances: np.ndarray,
    seen: np.ndarray,
    lens: tuple[float, float, float, float],
    width: int,
    height: int,
) -> np.ndarray:
    fx, fy, cx, cy = lens
    states = np.full(JOINT_COUNT, _NOT_TRACKED, np.uint8)
    for joint in range(JOINT_COUNT):
        x, y, z = joints[joint]
        in_view = z > 0 and 0 <= fx * x / z + cx < width and 0 <= fy * y / z + cy < height
        if in_view and chances[joint] >= NOT_TRACKED_BELOW:
            states[joint] = (
                _TRACKED if seen[joint] and chances[joint] > TRACKED_ABOVE else _INFERRED
            )
    return states
