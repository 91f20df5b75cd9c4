"""Steady joints with little lag: the 1-euro filter (Casiez, Roussel and Vogel 2012).

It is a low-pass filter whose cut-off rises with speed, so that a still joint is averaged over
many frames and a fast one is followed at once.
"""

import math

import numpy as np

from depthforest.jit import kernel

REST_HZ = 0.5
VELOCITY_HZ = 3.0
HZ_PER_SQUARED_SPEED = 40.0
"""Per (m/s)^2. Squaring the speed, unlike the paper, keeps noise from opening the filter."""


class Smoother:
    def __init__(self, joints: np.ndarray) -> None:
        self._joints = joints.copy()
        self._velocities = np.zeros_like(joints)

    def step(self, joints: np.ndarray, confidence: np.ndarray, seconds: float) -> np.ndarray:
        """Take the (N, 3) joints measured `seconds` after the last, and give the smoothed ones."""
        _step(self._joints, self._velocities, joints, seconds)
        return self._joints.copy()


@kernel
def _step(smooth: np.ndarray, velocities: np.ndarray, joints: np.ndarray, seconds: float) -> None:
    follow = 1 - math.exp(-2 * math.pi * VELOCITY_HZ * seconds)
    for joint in range(len(joints)):
        squared_speed = 0.0
        for i in range(3):
            velocity = (joints[joint, i] - smooth[joint, i]) / max(seconds, 1 / 30)
            velocities[joint, i] += follow * (velocity - velocities[joint, i])
            squared_speed += velocities[joint, i] ** 2
        cut_off = REST_HZ + HZ_PER_SQUARED_SPEED * squared_speed
        share = 1 - math.exp(-2 * math.pi * cut_off * seconds)
        for i in range(3):
            smooth[joint, i] += share * (joints[joint, i] - smooth[joint, i])
