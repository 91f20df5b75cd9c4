"""Simple moving skeletons in floor coordinates, and the measures that the tests take of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.body.fit import BodyFit
from depthforest.camera import Floor
from depthforest.skeleton import JOINT, PARENTS, REST_POSE

FLOOR = Floor((0.0, 1.0, 0.0), 0.0)
SURE, SEEN = np.full(20, 0.97, np.float32), np.ones(20, bool)
ELBOW, WRIST, HAND = (JOINT[f"left_{name}"] for name in ("elbow", "wrist", "hand"))
HIP, KNEE, ANKLE, FOOT = (JOINT[f"left_{name}"] for name in ("hip", "knee", "ankle", "foot"))


def bent(joints, at, axis, degrees):
    """Turn the rest of the limb about the joint `at`."""
    joints, rest = joints.copy(), slice(at + 1, at // 4 * 4 + 4)
    turn = Rotation.from_euler(axis, degrees, degrees=True)
    joints[rest] = joints[at] + turn.apply(joints[rest] - joints[at])
    return joints


def turned(joints, degrees):
    return Rotation.from_euler("y", degrees, degrees=True).apply(joints)


def waving(seconds, fps):
    """The left forearm swings through 100 degrees 1.5 times a second, at up to 2 m/s."""
    phases = 2 * np.pi * 1.5 * np.arange(round(seconds * fps)) / fps
    return np.array([bent(REST_POSE, ELBOW, "y", 50 * np.cos(phase) - 60) for phase in phases])


def still(frames):
    return np.tile(REST_POSE, (frames, 1, 1))


def noisy(joints, sigma_m=0.01, seed=0):
    return joints + np.random.default_rng(seed).normal(0, sigma_m, joints.shape)


def fitted(joints, fps=30, confidence=SURE, floor=FLOOR):
    """Joints, confidence and rotations of every frame."""
    fit, confidence = BodyFit(), np.broadcast_to(confidence, joints.shape[:2])
    frames = [
        fit.update(j, c, SEEN, floor, 1 / fps) for j, c in zip(joints, confidence, strict=True)
    ]
    return [np.array(field) for field in zip(*frames, strict=True)]


def lengths_of(joints):
    return np.linalg.norm(joints - joints[..., np.maximum(PARENTS, 0), :], axis=-1)


def bend_deg(joints, at):
    upper, lower = (joints[..., j, :] - joints[..., j - 1, :] for j in (at, at + 1))
    sine = np.linalg.norm(np.cross(upper, lower), axis=-1)
    return np.degrees(np.arctan2(sine, np.sum(upper * lower, axis=-1)))
