"""A robust alpha-beta filter for each joint: steady at rest, with no lag in steady motion.

The gain follows the running mean of the residual and the speed, much as the One Euro filter's
(Casiez et al. 2012) follows the speed. Noise cancels in both and motion does not, so a still
joint is averaged over seconds and a moving one is followed at once.

A residual outside the gate is an outlier, and its pull fades with its size. The gate widens for
as long as the measurements stay outside it, so a jump that lasts is accepted. A doubtful joint
is expected to move with its parent, which carries a hidden limb along with the body.

The constants were chosen on rendered validation takes at 15 and 30 frames a second.
"""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.body.vectors import minus, norm, plus, put, row, times
from depthforest.skeleton import JOINT_COUNT, PARENTS

REST_HZ = 0.1
MOVING_HZ = 0.3
SPEED_S = 0.12
"""The cut-off is `REST_HZ + MOVING_HZ * ((mean residual + velocity * SPEED_S) / noise)^4`."""
NOISE_M = 0.008
DOUBT_M = 0.16
"""A sure joint's noise, and how much more a joint of no confidence has on a sure body.

A body that is doubtful all over, as from a colour webcam, must still be followed.
"""
STILL_NOISE_M = 0.024
"""In place of `NOISE_M` while the picture shows no movement: more is then put down to noise."""
DRIFT_S = 0.16
SPREAD_S = 0.11
"""Time constants of the mean residual, and of the mean size of the residuals inside the gate."""
VELOCITY_S = 0.05
COAST_S = 0.08
"""Time constants with which a velocity follows the measurements, and with which it fades."""
GATE_M = 0.06
GATE_M_S2 = 30.0
GATE_TRAVEL = 0.3
GATE_SPREAD = 1.5
"""The gate allows for noise, acceleration, a share of the predicted step, and recent residuals."""
STRAIN_M = 0.18
"""Real motion keeps a bone's length. A measurement that changes it this much halves the gate."""
GATE_OPENS_M_S = 0.6
CATCH_UP_M_S = 2.5
"""How fast the gate widens during a jump, and the fastest that the joint then closes it."""
RIDE = 0.7
"""A joint whose own measurement is rejected takes this share of its parent's correction."""


class JointFilter:
    """Filters one person's joints, starting from (20, 3) `joints`."""

    def __init__(self, joints: np.ndarray) -> None:
        self.positions = joints.copy()
        self.weights = np.ones(JOINT_COUNT)
        """How far each joint's last measurement was believed: 0 for an outlier, up to 1."""
        self._velocities, self._drifts = np.zeros((2, JOINT_COUNT, 3))
        self._spreads, self._rejected_s = np.zeros((2, JOINT_COUNT))
        self._frames = 1

    def update(
        self,
        joints: np.ndarray,
        confidence: np.ndarray,
        lengths: np.ndarray,
        seconds: float,
        is_still: bool = False,
    ) -> None:
        """Move `positions` on, to the joints that were measured `seconds` after the last."""
        self._frames += 1  # At first, a plain mean of the frames so far settles soonest.
        _update(
            self.positions,
            self.weights,
            self._velocities,
            self._drifts,
            self._spreads,
            self._rejected_s,
            joints,
            confidence,
            lengths,
            seconds,
            1 / self._frames,
            STILL_NOISE_M if is_still else NOISE_M,
        )


@kernel
def _update(
    positions: np.ndarray,
    weights: np.ndarray,
    velocities: np.ndarray,
    drifts: np.ndarray,
    spreads: np.ndarray,
    rejected_s: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    lengths: np.ndarray,
    seconds: float,
    least_gain: float,
    noise_m: float,
) -> None:
    drift_gain, spread_gain = 1 - math.exp(-seconds / DRIFT_S), 1 - math.exp(-seconds / SPREAD_S)
    velocity_gain, coast = 1 - math.exp(-seconds / VELOCITY_S), math.exp(-seconds / COAST_S)
    usual = 1e-3
    for joint in range(JOINT_COUNT):
        usual += confidence[joint] / JOINT_COUNT
    corrections, steps = np.zeros((JOINT_COUNT, 3)), np.zeros((JOINT_COUNT, 3))
    for joint in range(JOINT_COUNT):
        parent = max(PARENTS[joint], 0)
        velocity = times(row(velocities, joint), coast)
        sureness = min(confidence[joint] / usual + 1e-3, 1.0)
        step = plus(times(velocity, sureness * seconds), row(steps, parent), 1 - sureness)
        predicted = plus(row(positions, joint), step, 1.0)
        residual = minus(row(joints, joint), predicted)
        distance = norm(residual) + 1e-9

        gate = GATE_M + (GATE_M_S2 * seconds + GATE_TRAVEL * norm(velocity)) * seconds
        gate += GATE_SPREAD * spreads[joint] + norm(row(corrections, parent))
        strain = norm(minus(row(joints, joint), row(joints, parent))) - lengths[joint]
        gate /= 1 + (strain / STRAIN_M) ** 2
        gate *= math.sqrt(math.sqrt(sureness))
        inlier = 1 / (1 + (distance / gate) ** 4)
        weight = 1 / (1 + (distance / (gate + GATE_OPENS_M_S * rejected_s[joint])) ** 4)
        weights[joint] = weight = min(weight, inlier + CATCH_UP_M_S * seconds / distance)
        rejected_s[joint] = (rejected_s[joint] + seconds) * (1 - inlier)
        spreads[joint] += (distance * inlier - spreads[joint]) * spread_gain

        drift = plus(times(row(drifts, joint), 1 - drift_gain), residual, drift_gain * weight)
        put(drifts, joint, drift)
        variance = noise_m**2 + (DOUBT_M * usual * (1 - confidence[joint])) ** 2
        movement = (norm(drift) + SPEED_S * norm(velocity)) ** 2 / variance
        gain = 1 - math.exp(-2 * math.pi * (REST_HZ + MOVING_HZ * movement**2) * seconds)

        ride = times(row(corrections, parent), RIDE * (1 - weight) * sureness)
        correction = plus(ride, residual, weight * max(gain, least_gain))
        put(corrections, joint, correction)
        put(steps, joint, plus(step, correction, 1.0))
        put(positions, joint, plus(predicted, correction, 1.0))
        learning = velocity_gain * gain**2 * inlier * sureness / seconds
        put(velocities, joint, plus(velocity, residual, learning))
