"""One person over time: whether they are one, which way they face, and their fitted body."""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.body.fit import BodyFit
from depthforest.body.rotations import joint_rotations
from depthforest.camera import Camera, Floor
from depthforest.skeleton import JOINT, JOINT_COUNT, MIRRORED_JOINTS, JointState
from depthforest.tracking.observation import Observation

UNBROKEN_S = 0.3
"""A track that was seen so lately has not been lost."""
FORGET_POSE_S = 0.4
"""After a longer gap, the last pose says nothing of this one."""
COAST_S, SPEED_LAG_S = 0.6, 0.15
"""For how long a hidden person is taken to keep walking, and the lag of their velocity."""
PROVEN = 1.5
"""A track whose belief has once reached this logit is surely a person."""
BELIEF_LAG_S, SIDES_LAG_S, MAX_LOGIT = 0.2, 0.6, 6.0
SWAP_LOGIT, SWAP_ERRORS = 0.4, 1.5
"""Left and right are exchanged when the belief in them is this far below 0, and also this many of
its standard errors. Otherwise a small or distant person would spin with the noise."""
WALKING_M_S, WALKING_LOGIT = (0.3, 0.7), 2.0
"""People walk forwards: from the first speed this counts for the sides, and fully at the second."""
ODDS = 0.35
"""Scales a middling joint's odds, so that most badly wrong joints fall under `TRACKED_ABOVE`."""
CALIBRATED_FROM = 0.9
"""A higher confidence is left as the verifier gives it."""
TRACKED_ABOVE, NOT_TRACKED_BELOW = 0.5, 0.1
_NOT_TRACKED, _INFERRED, _TRACKED = map(int, JointState)
_IS_SIDED = (np.arange(JOINT_COUNT) != MIRRORED_JOINTS).astype(np.float32)
_LEFT, _RIGHT = JOINT["left_shoulder"], JOINT["right_shoulder"]


class Pose(NamedTuple):
    """The fields of a `Person`, in the camera frame."""

    joints: np.ndarray
    confidence: np.ndarray
    states: np.ndarray
    rotations: np.ndarray


class Track:
    def __init__(self, observation: Observation, now: float) -> None:
        self.id = 0
        """0 until this is first taken for a person."""
        self.is_shown = False
        self.last = observation
        self.born_at = self.seen_at = self.shown_at = now
        self.belief = self.best_belief = _clipped(observation.score)
        """A running mean of the logits that this is a person, and the highest that it has been."""
        self.has_moved = observation.has_moved
        self.lengths_cm: np.ndarray | None = None
        self._velocity = np.zeros(3)
        self._sides_belief, self._observations = min(observation.sides_logit, MAX_LOGIT), 1
        self._sides_variance = self._sides_error = 0.0
        """Of one frame's logit, from the steps between frames; and the belief's standard error."""
        self._body, self._fitted_at = BodyFit(), -math.inf

    def shift(self, now: float) -> np.ndarray:
        """How far the person is expected to have moved since they were last seen."""
        return self._velocity * min(now - self.seen_at, COAST_S)

    def observe(self, observation: Observation, now: float, up: np.ndarray) -> None:
        seconds, self.seen_at = max(now - self.seen_at, 1e-3), now
        self._observations += 1

        def share(lag_s: float) -> float:
            """A young track takes plain means, or its first frame would count for far too much."""
            return max(-math.expm1(-seconds / lag_s), 1 / self._observations)

        step = self.last.joints, observation.joints, max(seconds, 0.03)
        _follow_pelvis(self._velocity, *step, share(SPEED_LAG_S))
        self.has_moved |= observation.has_moved
        self.belief += share(BELIEF_LAG_S) * (_clipped(observation.score) - self.belief)
        self.best_belief = max(self.best_belief, self.belief)

        weight = 1.0 if seconds > FORGET_POSE_S else share(SIDES_LAG_S)
        self.last = self._settle_sides(observation, weight, up)

    def _settle_sides(self, observation: Observation, weight: float, up: np.ndarray) -> Observation:
        logit = _clipped(observation.sides_logit)
        step = logit - _clipped(self.last.sides_logit) if weight < 1 else 0.0
        logit += _walking_logit(observation.joints, self._velocity, up)
        self._sides_belief += weight * (logit - self._sides_belief)
        self._sides_variance += weight * (step * step / 2 - self._sides_variance)
        self._sides_error = math.sqrt(self._sides_variance * weight / (2 - weight))
        if self._sides_belief > -max(SWAP_LOGIT, SWAP_ERRORS * self._sides_error):
            return observation
        self._sides_belief, self._fitted_at = -self._sides_belief, -math.inf
        return observation.swapped()

    def pose(self, camera: Camera, floor: Floor | None, smooth: bool) -> Pose:
        """The last observation, with the body fitted to it. Call it once a frame."""
        joints, seen = self.last.joints, self.last.seen
        seconds, self._fitted_at = self.seen_at - self._fitted_at, self.seen_at
        if smooth:
            if seconds > FORGET_POSE_S:
                self._body.restart()
            joints, confidence, rotations = self._body.update(
                joints, self.last.confidence, seen, floor, seconds, self.last.is_still
            )
            self.lengths_cm = _centimetres(self._body.lengths_m)
        else:
            confidence, rotations = self.last.confidence.copy(), joint_rotations(joints)
        doubt = 1 / (1 + math.exp(self._sides_belief - 2 * self._sides_error + 1))
        picture = camera.intrinsics, camera.width, camera.height
        states = _states(joints, confidence, doubt, seen, *picture)
        return Pose(joints, confidence, states, rotations)


def _clipped(logit: float) -> float:
    return min(max(logit, -MAX_LOGIT), MAX_LOGIT)


@kernel
def _centimetres(lengths_m: np.ndarray) -> np.ndarray:
    lengths_cm = np.empty(JOINT_COUNT, np.float32)
    for joint in range(JOINT_COUNT):
        lengths_cm[joint] = max(100 * lengths_m[joint], 1.0)
    return lengths_cm


@kernel
def _follow_pelvis(
    velocity: np.ndarray, before: np.ndarray, after: np.ndarray, seconds: float, share: float
) -> None:
    for i in range(3):
        velocity[i] += share * ((after[0, i] - before[0, i]) / seconds - velocity[i])


@kernel
def _walking_logit(joints: np.ndarray, velocity: np.ndarray, up: np.ndarray) -> float:
    """Above 0 for someone who moves over the floor the way that their chest points."""
    ahead = width = 0.0
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        front = (joints[_LEFT, j] - joints[_RIGHT, j]) * up[k]
        front -= (joints[_LEFT, k] - joints[_RIGHT, k]) * up[j]
        ahead, width = ahead + front * velocity[i], width + front * front
    speed = abs(ahead) / math.sqrt(width + 0.01)
    share = min(max((speed - WALKING_M_S[0]) / (WALKING_M_S[1] - WALKING_M_S[0]), 0.0), 1.0)
    return math.copysign(WALKING_LOGIT * share, ahead)


@kernel
def _cautious(probability: float) -> float:
    """Straight lines from 0, through a half at odds of `1 / ODDS`, to `CALIBRATED_FROM`."""
    even = 1 / (1 + ODDS)
    if probability < even:
        return 0.5 * probability / even
    share = (probability - even) / (CALIBRATED_FROM - even)
    return min(0.5 + share * (CALIBRATED_FROM - 0.5), probability)


@kernel
def _states(
    joints: np.ndarray,
    confidence: np.ndarray,
    sides_doubt: float,
    seen: np.ndarray,
    intrinsics: tuple[float, float, float, float],
    width: int,
    height: int,
) -> np.ndarray:
    """Lower the confidence by `ODDS` and the sides' doubt, and give each joint's state."""
    fx, fy, cx, cy = intrinsics
    states = np.full(JOINT_COUNT, _NOT_TRACKED, np.uint8)
    for joint in range(JOINT_COUNT):
        own = confidence[joint] * (1 - _IS_SIDED[joint] * sides_doubt)
        confidence[joint] = _cautious(own)
        x, y, z = joints[joint, 0], joints[joint, 1], joints[joint, 2]
        in_view = z > 0 and 0 <= fx * x / z + cx < width and 0 <= fy * y / z + cy < height
        if in_view and confidence[joint] >= NOT_TRACKED_BELOW:
            is_tracked = seen[joint] and confidence[joint] > TRACKED_ABOVE
            states[joint] = _TRACKED if is_tracked else _INFERRED
    return states
