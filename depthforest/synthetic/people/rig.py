"""The kinematic tree of the body, and dual-quaternion skinning (Kavan et al. 2007).

A pose is a (20, 3) array: each bone's rotation vector relative to its parent. All zeros is a
T-pose with x to the person's left, y up, z forward and palms down. Upper arms are relative to
the chest, because collars shrug by themselves as the arm rises.
"""

import math

import numpy as np

from depthforest._numba import kernel, vector_kernel
from depthforest.skeleton import SIDES, other_side

_LIMB_BONES = ("collar", "upper_arm", "forearm", "hand", "thigh", "shin", "foot")
BONE_NAMES = (
    *("pelvis", "waist", "belly", "chest", "neck", "head"),
    *(f"{side}_{bone}" for side in SIDES for bone in _LIMB_BONES),
)
BONE = {name: index for index, name in enumerate(BONE_NAMES)}
BONE_COUNT = len(BONE_NAMES)
PELVIS, WAIST, BELLY, CHEST, NECK, HEAD, COLLAR, UPPER_ARM, FOREARM, HAND, THIGH, SHIN, FOOT = (
    range(13)
)
RIGHT = len(_LIMB_BONES)
"""Add this to a left bone to get the right one."""

PARENTS = np.array([0, 0, 1, 2, 3, 4, 3, 6, 7, 8, 0, 10, 11, 3, 13, 14, 15, 0, 17, 18])
ROTATION_PARENTS = np.where(np.isin(PARENTS, (COLLAR, COLLAR + RIGHT)), CHEST, PARENTS)
MIRRORED_BONES = np.array([BONE[other_side(name)] for name in BONE_NAMES])
FLIP = np.array([1.0, -1.0, -1.0])
"""Multiplies a rotation vector to give its mirror image."""

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]


def mirror(pose: np.ndarray) -> np.ndarray:
    return pose[..., MIRRORED_BONES, :] * FLIP


def top_four_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(V, 20) weights as the four largest of each row: bones, and weights that sum to 1."""
    bones = np.argsort(-weights, axis=1, kind="stable")[:, :4]
    kept = np.take_along_axis(weights, bones, axis=1)
    kept[kept < 0.02] = 0
    return bones.astype(np.uint8), (kept / kept.sum(1, keepdims=True)).astype(np.float32)


@kernel
def _row(array: np.ndarray, index: int) -> Vector:
    return np.float64(array[index, 0]), np.float64(array[index, 1]), np.float64(array[index, 2])


@kernel
def _cross(a: tuple, b: tuple) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _add(a: tuple, scale: float, b: tuple) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@kernel
def _dot(a: tuple, b: tuple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def _unit(a: Vector) -> Vector:
    scale = 1 / max(math.sqrt(_dot(a, a)), 1e-12)
    return a[0] * scale, a[1] * scale, a[2] * scale


@kernel
def _quaternion(vector: Vector) -> Quaternion:
    angle = max(math.sqrt(_dot(vector, vector)), 1e-12)
    scale = math.sin(angle / 2) / angle
    return vector[0] * scale, vector[1] * scale, vector[2] * scale, math.cos(angle / 2)


@kernel
def _store(pose: np.ndarray, bone: int, q: Quaternion) -> None:
    length = max(math.sqrt(_dot(q, q)), 1e-12)
    scale = math.copysign(2 * math.atan2(length, abs(q[3])) / length, q[3])
    for axis in range(3):
        pose[bone, axis] = q[axis] * scale


@kernel
def _times(p: Quaternion, q: Quaternion) -> Quaternion:
    x, y, z = _add(_add(_cross(p, q), p[3], q), q[3], p)
    return x, y, z, p[3] * q[3] - _dot(p, q)


@kernel
def _rotate(q: Quaternion, v: Vector) -> Vector:
    return _add(v, 2.0, _cross(q, _add(_cross(q, v), q[3], v)))


@vector_kernel
def skin(
    points: np.ndarray, bones: np.ndarray, weights: np.ndarray, pivots: np.ndarray, pose: np.ndarray
) -> np.ndarray:
    """Pose (N, 3) points, each tied to (N, K) `bones` by `weights` in falling order."""
    dual = np.zeros((BONE_COUNT, 8))
    places = np.zeros((BONE_COUNT, 3))
    turns = [_quaternion(_row(pose, PELVIS))]
    for bone in range(BONE_COUNT):
        pivot = _row(pivots, bone)
        place = pivot
        if bone != PELVIS:
            local, parent = _row(pose, bone), PARENTS[bone]
            if bone == COLLAR or bone == COLLAR + RIGHT:
                side = 1.0 if bone == COLLAR else -1.0
                arm = _rotate(_quaternion(_row(pose, bone + 1)), (side, 0.0, 0.0))
                local = _add(local, side, (0.0, -0.2 * arm[2], 0.33 * max(arm[1] + 0.3, 0.0)))
            turns.append(_times(turns[ROTATION_PARENTS[bone]], _quaternion(local)))
            offset = _rotate(turns[parent], _add(pivot, -1.0, _row(pivots, parent)))
            place = _add(_row(places, parent), 1.0, offset)
        places[bone, 0], places[bone, 1], places[bone, 2] = place
        x, y, z = _add(place, -1.0, _rotate(turns[bone], pivot))
        shift = _times((x, y, z, 0.0), turns[bone])
        for k in range(4):
            dual[bone, k], dual[bone, 4 + k] = turns[bone][k], shift[k]

    posed = np.empty((len(points), 3), np.float32)
    for i in range(len(points)):
        x = y = z = w = dx = dy = dz = dw = 0.0
        for k in range(bones.shape[1]):
            b, weight = bones[i, k], weights[i, k]
            if weight == 0:
                break
            x, y = x + weight * dual[b, 0], y + weight * dual[b, 1]
            z, w = z + weight * dual[b, 2], w + weight * dual[b, 3]
            dx, dy = dx + weight * dual[b, 4], dy + weight * dual[b, 5]
            dz, dw = dz + weight * dual[b, 6], dw + weight * dual[b, 7]
        q, point = (x, y, z, w), _row(points, i)
        turned = _cross(q, _add(_cross(q, point), w, point))
        shifted = _times((dx, dy, dz, dw), (-x, -y, -z, w))
        per_norm = 1 / max(x * x + y * y + z * z + w * w, 1e-6)
        posed[i, 0], posed[i, 1], posed[i, 2] = _add(point, per_norm, _add(shifted, 2.0, turned))
    return posed


@kernel
def reach(target: Vector, pole: Vector, upper_m: float, lower_m: float) -> np.ndarray:
    """Two-bone inverse kinematics: (2, 3) rotations of the left upper arm and forearm.

    The wrist goes to `target`, measured from the shoulder. The elbow points towards `pole`.
    """
    distance = math.sqrt(_dot(target, target))
    distance = min(max(distance, 0.3 * (upper_m + lower_m)), 0.9999 * (upper_m + lower_m))
    ahead = _unit(target)
    out = _unit(_add(pole, -_dot(pole, ahead), ahead))
    cosine = min((upper_m**2 + distance**2 - lower_m**2) / (2 * upper_m * distance), 1.0)
    sine = math.sqrt(1 - cosine**2)
    along = _add(_add((0.0, 0.0, 0.0), cosine, ahead), sine, out)
    inward = _add(_add((0.0, 0.0, 0.0), sine, ahead), -cosine, out)
    yaw, rise = math.atan2(-along[2], along[0]), math.asin(min(max(along[1], -1.0), 1.0))
    swing = _times(_quaternion((0.0, yaw, 0.0)), _quaternion((0.0, 0.0, rise)))
    up, front = _rotate(swing, (0.0, 1.0, 0.0)), _rotate(swing, (0.0, 0.0, 1.0))
    twist = math.atan2(-_dot(inward, up), _dot(inward, front))
    arm = np.zeros((2, 3))
    _store(arm, 0, _times(swing, _quaternion((twist, 0.0, 0.0))))
    arm[1, 1] = -math.acos((distance**2 - upper_m**2 - lower_m**2) / (2 * upper_m * lower_m))
    return arm


@kernel
def keep_arms_out(pose: np.ndarray, pivots: np.ndarray, trunk: np.ndarray) -> None:
    """Rotate the arms out of the trunk where they penetrate it, as they do on a wide body.

    `trunk` has rows of rising height, half width, middle z and half depth: a stack of ellipses.
    """
    for arm in (UPPER_ARM, UPPER_ARM + RIGHT):
        shoulder = _row(pivots, arm)
        elbow = _add(_row(pivots, arm + 1), -1.0, shoulder)
        lower = _add(_row(pivots, arm + 2), -1.0, _row(pivots, arm + 1))
        lower = _rotate(_quaternion(_row(pose, arm + 1)), lower)
        q = _quaternion(_row(pose, arm))
        for _ in range(3):
            for share in (0.0, 0.5, 1.0, 1.3):
                lever = _rotate(q, _add(elbow, share, lower))
                x, y, z = _add(shoulder, 1.0, lever)
                for k in range(len(trunk) - 1):
                    if trunk[k, 0] <= y < trunk[k + 1, 0]:
                        t = (y - trunk[k, 0]) / (trunk[k + 1, 0] - trunk[k, 0])
                        wide = trunk[k, 1] * (1 - t) + trunk[k + 1, 1] * t + 0.02
                        middle = trunk[k, 2] * (1 - t) + trunk[k + 1, 2] * t
                        deep = trunk[k, 3] * (1 - t) + trunk[k + 1, 3] * t + 0.02
                        inside = 1 - math.hypot(x / wide, (z - middle) / deep)
                        if inside > 0:
                            axis = _cross(lever, _unit((x / wide**2, 0.0, (z - middle) / deep**2)))
                            angle = inside * deep / _dot(lever, lever)
                            q = _times(_quaternion(_add((0.0, 0.0, 0.0), angle, axis)), q)
        _store(pose, arm, q)
