"""Bone rotations from joint positions, in the convention of `Person.rotations`."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.skeleton import JOINT, JOINT_COUNT, REST_POSE

Vector = tuple[float, float, float]

PELVIS, SPINE, NECK, HEAD = (JOINT[name] for name in ("pelvis", "spine", "neck", "head"))
SHOULDERS = JOINT["left_shoulder"], JOINT["right_shoulder"]
HIPS = JOINT["left_hip"], JOINT["right_hip"]
STRAIGHT, BENT = 0.2, 0.5
"""Sines of a limb's bend between which its twist passes from the torso's to the hinge's."""


@kernel
def joint_rotations(joints: np.ndarray) -> np.ndarray:
    """(20, 3) joints to (20, 4) float32 quaternions `x, y, z, w`, with `w >= 0`.

    Each rotation carries its bone's rest direction exactly onto the measured one. The twist
    about the bone comes from the hips and shoulders, or from the bend of the elbow or knee.
    """
    out = np.empty((JOINT_COUNT, 4), np.float32)
    left, up = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
    hips, shoulders = _between(joints, HIPS[1], HIPS[0]), _between(joints, *SHOULDERS[::-1])
    _align(up, left, _between(joints, PELVIS, SPINE), hips, out[PELVIS])
    _align(up, left, _between(joints, SPINE, NECK), shoulders, out[SPINE])
    _align(up, left, _between(joints, NECK, HEAD), shoulders, out[NECK])
    _align(up, left, _between(joints, NECK, HEAD), shoulders, out[HEAD])
    for side in range(2):
        _limb(joints, SHOULDERS[side], out[SPINE], (0.0, 2.0 * side - 1, 0.0), out)
        _limb(joints, HIPS[side], out[PELVIS], left, out)
    return out


@kernel
def _limb(
    joints: np.ndarray, root: int, torso: np.ndarray, rest_hinge: Vector, out: np.ndarray
) -> None:
    """Rotations of the four joints from a shoulder or hip."""
    upper, lower = _between(joints, root, root + 1), _between(joints, root + 1, root + 2)
    rest = _turn(torso, _between(REST_POSE, root, root + 1))
    hinge = _swing(rest, upper, _turn(torso, rest_hinge))
    bend = _cross(upper, lower)
    trust = min(max((math.sqrt(_dot(bend, bend)) - STRAIGHT) / (BENT - STRAIGHT), 0.0), 1.0)
    hinge = _mix(hinge, 1 - trust, _unit(bend), trust)
    for joint in range(root, root + 4):
        start = min(joint, root + 2)
        bone = _between(joints, start, start + 1)
        if joint == root + 2:
            hinge = _swing(_turn(out[root + 1], _between(REST_POSE, start, start + 1)), bone, hinge)
        _align(_between(REST_POSE, start, start + 1), rest_hinge, bone, hinge, out[joint])


@kernel
def _align(rest: Vector, rest_hint: Vector, bone: Vector, hint: Vector, out: np.ndarray) -> None:
    """The rotation that takes `rest` to `bone`, and `rest_hint` as near to `hint` as it can."""
    m = np.zeros((3, 3))
    source, target = _frame(rest, rest_hint), _frame(bone, hint)
    for axis in range(3):
        for i in range(3):
            for j in range(3):
                m[i, j] += target[axis][i] * source[axis][j]
    # The rows of 4 q q^T; the one with the largest diagonal is the best conditioned.
    xy, xz, yz = m[0, 1] + m[1, 0], m[0, 2] + m[2, 0], m[1, 2] + m[2, 1]
    xw, yw, zw = m[2, 1] - m[1, 2], m[0, 2] - m[2, 0], m[1, 0] - m[0, 1]
    rows = (
        (1 + m[0, 0] - m[1, 1] - m[2, 2], xy, xz, xw),
        (xy, 1 - m[0, 0] + m[1, 1] - m[2, 2], yz, yw),
        (xz, yz, 1 - m[0, 0] - m[1, 1] + m[2, 2], zw),
        (xw, yw, zw, 1 + m[0, 0] + m[1, 1] + m[2, 2]),
    )
    best = 0
    for i in range(4):
        best = i if rows[i][i] > rows[best][best] else best
    scale = math.copysign(0.5 / math.sqrt(rows[best][best]), rows[best][3])
    for i in range(4):
        out[i] = rows[best][i] * scale


@kernel
def _frame(axis: Vector, hint: Vector) -> tuple[Vector, Vector, Vector]:
    normal = _cross(axis, hint)
    if _dot(normal, normal) < 1e-10:
        normal = _cross(axis, (1.0, 0.0, 0.0) if abs(axis[0]) < 0.9 else (0.0, 1.0, 0.0))
    normal = _unit(normal)
    return axis, normal, _cross(axis, normal)


@kernel
def _swing(start: Vector, end: Vector, across: Vector) -> Vector:
    """Carry a vector at right angles to `start` along the shortest turn from `start` to `end`."""
    along = _dot(across, end) / max(1 + _dot(start, end), 1e-6)
    return _unit(_mix(across, 1.0, _mix(start, 1.0, end, 1.0), -along))


@kernel
def _turn(q: np.ndarray, v: Vector) -> Vector:
    axis = (np.float64(q[0]), np.float64(q[1]), np.float64(q[2]))
    return _mix(v, 1.0, _cross(axis, _mix(_cross(axis, v), 1.0, v, np.float64(q[3]))), 2.0)


@kernel
def _between(joints: np.ndarray, start: int, end: int) -> Vector:
    a, b = joints[start], joints[end]
    return _unit((np.float64(b[0] - a[0]), np.float64(b[1] - a[1]), np.float64(b[2] - a[2])))


@kernel
def _unit(v: Vector) -> Vector:
    length = math.sqrt(_dot(v, v))
    return (v[0] / length, v[1] / length, v[2] / length) if length > 1e-9 else (0.0, 1.0, 0.0)


@kernel
def _mix(a: Vector, p: float, b: Vector, q: float) -> Vector:
    return a[0] * p + b[0] * q, a[1] * p + b[1] * q, a[2] * p + b[2] * q


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
