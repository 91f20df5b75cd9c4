"""Joints, body parts, and what the tracker says about a person."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

SIDES = ("left", "right")
_LIMB_JOINTS = ("shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle", "foot")
_SIDE_PARTS = (
    *("upper_head", "lower_head", "upper_torso", "lower_torso"),
    *("shoulder", "upper_arm", "elbow", "lower_arm", "wrist", "hand"),
    *("upper_leg", "knee", "lower_leg", "ankle", "foot"),
)

JOINT_NAMES = (
    *("pelvis", "spine", "neck", "head"),
    *(f"{side}_{joint}" for side in SIDES for joint in _LIMB_JOINTS),
)
PART_NAMES = ("background", "neck", *(f"{side}_{part}" for side in SIDES for part in _SIDE_PARTS))
"""The background, then the 31 parts of Shotton et al. 2011."""

JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}
PART = {name: index for index, name in enumerate(PART_NAMES)}
JOINT_COUNT = len(JOINT_NAMES)
PART_COUNT = len(PART_NAMES) - 1

PARENTS = np.array([-1, 0, 1, 2, 2, 4, 5, 6, 0, 8, 9, 10, 2, 12, 13, 14, 0, 16, 17, 18])
BONES = tuple((int(parent), joint) for joint, parent in enumerate(PARENTS) if parent >= 0)

_LEFT_REST = np.array(
    [
        *([0.18, 1.40, 0.0], [0.46, 1.40, 0.0], [0.71, 1.40, 0.0], [0.79, 1.40, 0.0]),
        *([0.10, 0.92, 0.0], [0.10, 0.50, 0.0], [0.10, 0.08, 0.0], [0.10, 0.03, 0.12]),
    ]
)
REST_POSE = np.array(
    [
        *([0.0, 0.92, 0.0], [0.0, 1.18, 0.0], [0.0, 1.46, 0.0], [0.0, 1.62, 0.0]),
        *_LEFT_REST,
        *_LEFT_REST * (-1, 1, 1),
    ]
)
"""An adult's T-pose, in metres: x to the person's left, y up, z forward, palms down."""


def other_side(name: str) -> str:
    """The name of a joint or part's mirror image."""
    side, _, rest = name.partition("_")
    return {"left": f"right_{rest}", "right": f"left_{rest}"}.get(side, name)


MIRRORED_JOINTS = np.array([JOINT[other_side(name)] for name in JOINT_NAMES])
MIRRORED_PARTS = np.array([PART[other_side(name)] for name in PART_NAMES], np.uint8)


class JointState(IntEnum):
    """How a joint's position was come by."""

    NOT_TRACKED = 0
    """Outside the picture or without evidence: the position only completes the skeleton."""
    INFERRED = 1
    """Hidden or doubtful: estimated from the rest of the body."""
    TRACKED = 2
    """Seen."""


@dataclass(frozen=True, eq=False)
class Person:
    """One skeleton. Arrays have a row for each of `JOINT_NAMES`."""

    id: int
    """From 1, and stable while the person stays in view."""
    joints: np.ndarray
    """(20, 3) float32, metres; always finite."""
    confidence: np.ndarray
    """(20,) float32: the chance that the joint is within 10 cm of the truth."""
    states: np.ndarray
    """(20,) uint8 values of `JointState`."""
    rotations: np.ndarray
    """(20, 4) float32 unit quaternions `x, y, z, w`, not relative to the parent's.

    Each turns the bone that starts at the joint from the T-pose (x to the person's left, y up,
    z forward) into the coordinates of `joints`. Head, hands and feet repeat their parent's.
    """


@dataclass(frozen=True, eq=False)
class Parts:
    """The body part of every person pixel in a frame."""

    labels: np.ndarray
    """(H, W) uint8 indexes of `PART_NAMES`; 0 is background."""
    pixels: np.ndarray
    """(N, 2) int32 row and column of each person pixel."""
    probabilities: np.ndarray
    """(N, 31) float32 distributions over `PART_NAMES[1:]`."""
