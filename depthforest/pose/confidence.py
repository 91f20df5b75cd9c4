"""The probability that a joint is within 10 cm, by logistic regression on its votes.

This serves the "parts" read-out, and models that have no verifier.
"""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.pose.assembly import gap
from depthforest.pose.model import CONFIDENCE_INPUTS
from depthforest.skeleton import JOINT_COUNT, PARENTS

MIN_MASS = 1e-3


@kernel
def confidence(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(20,) float32 probabilities, from (20, CONFIDENCE_INPUTS) inputs and weights."""
    probabilities = np.empty(len(inputs), np.float32)
    for joint in range(len(inputs)):
        logit = 0.0
        for i in range(inputs.shape[1]):
            logit += inputs[joint, i] * weights[joint, i]
        probabilities[joint] = 1 / (1 + math.exp(-logit))
    return probabilities


@kernel
def confidence_inputs(
    joints: np.ndarray, modes: np.ndarray, lengths: np.ndarray, sides: float, seen: np.ndarray
) -> np.ndarray:
    out = np.empty((JOINT_COUNT, CONFIDENCE_INPUTS), np.float32)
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
