"""A robust alpha-beta filter for each joint: steady at rest, with no lag in steady motion.

The gain follows the running mean of the residual, much as the One Euro filter's (Casiez et al.
2012) follows the speed. Noise cancels in that mean and motion does not, so a still joint is
averaged over seconds and a moving one is followed at once.

A residual that no real acceleration explains is an outlier, and its pull fades with its size.
The gate widens for as long as the measurements stay outside it, so a lasting jump is accepted.
"""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.body.vectors import minus, norm, plus, put, row, times
from depthforest.skeleton import JOINT_COUNT, PARENTS

REST_HZ = 0.05
MOVING_HZ = 0.3
"""The cut-off is `REST_HZ + MOVING_HZ * (mean residual / noise)^4`."""
DRIFT_S = 0.16
"""The time over which the residual is averaged."""
SPEED_S = 0.03
"""The step that a joint takes in this time counts as residual too, to keep the filter open."""
NOISE_M = 0.01
DOUBT_M = 0.16
"""A sure joint's noise, and how much more a joint of no confidence has on a sure body.

A body that is doubtful all over, as from a colour webcam, must still be followed.
"""
GATE_M = 0.05
GATE_M_S2 = 60.0
GATE_TRAVEL = 0.5
"""The gate allows for noise, for this acceleration, and for this share of the predicted step."""
GATE_DOUBT = 1.0
"""The gate is narrower by the joint's relative confidence to this power."""
GATE_OPENS_M_S = 1.0
CATCH_UP_M_S = 3.0
"""How fast the gate widens during a jump, and the fastest that the joint then closes it."""
COAST_S = 0.15
VELOCITY_S = 0.03
"""Time constants with which a velocity fades, and with which it follows the measurements."""
RIDE = 0.5
"""How much of its parent's correction a joint shares, where its own measurement is not used."""


class JointFilter:
    """Filters one person's joints, starting from (20, 3) `joints`."""

    def __init__(self, joints: np.ndarray) -> None:
        self.positions = joints.copy()
        self.weights = np.ones(JOINT_COUNT)
        """How far each joint's last measurement was believed: 0 for an outlier, up to 1."""
        self._velocities, self._drifts = np.zeros((2, JOINT_COUNT, 3))
        self._rejected_s = np.zeros(JOINT_COUNT)
        self._frames = 1

    def update(self, joints: np.ndarray, confidence: np.ndarray, seconds: float) -> None:
        """Move `positions` on, to the joints that were measured `seconds` after the last."""
        self._frames += 1  # At first, a plain mean of the frames so far settles soonest.
        state = self.positions, self._velocities, self._drifts, self._rejected_s, self.weights
        _update(*state, joints, confidence, seconds, 1 / self._frames)


@kernel
def _update(
    positions: np.ndarray,
    velocities: np.ndarray,
    drifts: np.ndarray,
    rejected_s: np.ndarray,
    weights: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    seconds: float,
    least_gain: float,
) -> None:
    drift_gain, coast = 1 - math.exp(-seconds / DRIFT_S), math.exp(-seconds / COAST_S)
    velocity_gain = 1 - math.exp(-seconds / VELOCITY_S)
    usual = 1e-3
    for joint in range(JOINT_COUNT):
        usual += confidence[joint] / JOINT_COUNT
    corrections = np.zeros((JOINT_COUNT, 3))
    for joint in range(JOINT_COUNT):
        velocity = times(row(velocities, joint), coast)
        predicted = plus(row(positions, joint), velocity, seconds)
        residual = minus(row(joints, joint), predicted)
        distance = norm(residual) + 1e-9

        gate = GATE_M + GATE_M_S2 * seconds**2 + GATE_TRAVEL * norm(velocity) * seconds
        gate *= min(confidence[joint] / usual + 1e-3, 1.0) ** GATE_DOUBT
        inlier = 1 / (1 + (distance / gate) ** 4)
        opened = gate + GATE_OPENS_M_S * rejected_s[joint]
        weight = 1 / (1 + (distance / opened) ** 4)
        weight = min(weight, inlier + CATCH_UP_M_S * seconds / distance)
        rejected_s[joint] = (rejected_s[joint] + seconds) * (1 - inlier)
        weights[joint] = weight

        drift = plus(times(row(drifts, joint), 1 - drift_gain), residual, drift_gain * weight)
        put(drifts, joint, drift)
        noise = NOISE_M**2 + (DOUBT_M * usual * (1 - confidence[joint])) ** 2
        cut_off = REST_HZ + MOVING_HZ * (norm(plus(drift, velocity, SPEED_S)) ** 2 / noise) ** 2
        gain = 1 - math.exp(-2 * math.pi * cut_off * seconds)

        ride = times(row(corrections, max(PARENTS[joint], 0)), RIDE * (1 - weight))
        correction = plus(ride, residual, weight * max(gain, least_gain))
        put(corrections, joint, correction)
        put(positions, joint, plus(predicted, correction, 1.0))
        put(velocities, joint, plus(velocity, residual, velocity_gain * gain**2 * inlier / seconds))
