"""Steady joints with little lag: a low-pass filter whose cut-off rises when a joint moves.

Movement is the running mean of the gap between measurement and output. Noise cancels in that
mean and motion does not, so a still joint is averaged over seconds and a fast one is followed
within a frame. The constants were chosen on rendered validation takes.
"""

import math

import numpy as np

from depthforest._numba import kernel

REST_HZ, GAP_HZ, MOVING_HZ = 0.05, 1.0, 0.3
"""The cut-off is `REST_HZ + MOVING_HZ * (mean gap / noise)^4`; the mean's own is `GAP_HZ`."""
NOISE_M, DOUBT_M = 0.01, 0.16
"""A sure joint's noise, and how much more a joint of no confidence has on a sure body.

A body that is doubtful all over, as from a colour webcam, must still be followed.
"""


class Smoother:
    def __init__(self, joints: np.ndarray) -> None:
        self._joints, self._gaps, self._frames = joints.copy(), np.zeros_like(joints), 1

    def step(self, joints: np.ndarray, confidence: np.ndarray, seconds: float) -> np.ndarray:
        """Take the (N, 3) joints measured `seconds` after the last, and give the smoothed ones."""
        self._frames += 1  # at first, a plain mean of the frames so far settles soonest
        _step(self._joints, self._gaps, joints, confidence, seconds, 1 / self._frames)
        return self._joints.copy()


@kernel
def _step(
    smooth: np.ndarray,
    gaps: np.ndarray,
    joints: np.ndarray,
    confidence: np.ndarray,
    seconds: float,
    least_share: float,
) -> None:
    follow = 1 - math.exp(-2 * math.pi * GAP_HZ * seconds)
    doubt_m = 0.0
    for own in confidence:
        doubt_m += DOUBT_M * own / len(confidence)
    for joint in range(len(joints)):
        movement = 0.0
        for i in range(3):
            gaps[joint, i] += follow * (joints[joint, i] - smooth[joint, i] - gaps[joint, i])
            movement += gaps[joint, i] ** 2
        movement /= NOISE_M**2 + (doubt_m * (1 - confidence[joint])) ** 2
        cut_off = REST_HZ + MOVING_HZ * movement**2
        share = max(1 - math.exp(-2 * math.pi * cut_off * seconds), least_share)
        for i in range(3):
            smooth[joint, i] += share * (joints[joint, i] - smooth[joint, i])
