"""The chance that a joint is within 10 cm: a logistic model, fitted after the forests."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.pose.assembly import gap
from depthforest.pose.estimator import Estimate
from depthforest.pose.model import EVIDENCE
from depthforest.skeleton import JOINT_COUNT, PARENTS

MIN_MASS = 1e-3


def evidence(estimate: Estimate, seen: np.ndarray) -> np.ndarray:
    """(20, EVIDENCE) inputs to each joint's confidence."""
    return _evidence(*estimate, seen)


@kernel
def confidence(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(20,) float32 chances, from (20, EVIDENCE) inputs and weights."""
    chances = np.empty(len(evidence), np.float32)
    for joint in range(len(evidence)):
        odds = 0.0
        for i in range(evidence.shape[1]):
            odds += evidence[joint, i] * weights[joint, i]
        chances[joint] = 1 / (1 + math.exp(-odds))
    return chances


@kernel
def _evidence(
    joints: np.ndarray, modes: np.ndarray, lengths: np.ndarray, sides: float, seen: np.ndarray
) -> np.ndarray:
    out = np.empty((JOINT_COUNT, EVIDENCE), np.float32)
    whole_body = 0.0
    for joint in range(JOINT_COUNT):
        mass = min(joints[joint, 3], 1.0)
        out[joint, 1] = math.log((mass + MIN_MASS) / (1.05 - mass))
        whole_body += out[joint, 1] / JOINT_COUNT
    for joint in range(JOINT_COUNT):
        child, rivals = max(joint, 1), MIN_MASS
        for mode in modes[joint]:
            rivals += mode[3]
        strain = abs(gap(joints[child], joints[PARENTS[child]]) - lengths[child])
        out[joint, 0] = 1
        out[joint, 2] = joints[joint, 3] / rivals
        out[joint, 3] = out[PARENTS[joint] if joint else 1, 1]
        out[joint, 4] = math.log1p(strain / 3)
        out[joint, 5] = whole_body
        out[joint, 6] = sides
        out[joint, 7] = seen[joint]
    return out
