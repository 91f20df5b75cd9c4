"""The plane that a person stands on: the room's floor, or else one learned from their own feet."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest.body.constraints import CLEARANCE_M
from depthforest.body.joints import LEFT_ANKLE, NECK, PELVIS, RIGHT_ANKLE, SPINE
from depthforest.body.vectors import Vector, dot, minus, norm, plus, put, row, times, unit
from depthforest.camera import Floor
from depthforest.skeleton import JOINT_COUNT

UP, POINT = np.arange(2)
"""The rows of a learned ground's state."""
WRONG_FLOOR_M = 0.25
"""A floor is ignored while a joint that is seen and sure lies this far under it, as on stairs."""
SURE = 0.85
"""Only ankles and feet with this confidence say where the ground is."""
STRAIGHT = 0.95
"""A body gives the vertical when its neck is this share of its full reach from its ankles."""
RISE_S = 2.0
"""The learned ground sinks with the feet at once, and rises too slowly to follow a jump."""
SLOPE = 0.1
"""The learned vertical is inexact: the ground may be lower by this share of the way walked."""


class Ground:
    def __init__(self) -> None:
        self._up_and_point = np.zeros((2, 3))

    def update(
        self,
        joints: np.ndarray,
        trust: np.ndarray,
        seen: np.ndarray,
        lengths: np.ndarray,
        floor: Floor | None,
        seconds: float,
    ) -> tuple[Vector, float]:
        """Up, and the camera's height above the ground. The height is infinite if unknown."""
        if floor is not None:
            up = float(floor.up[0]), float(floor.up[1]), float(floor.up[2])
            if not _is_under(joints, trust, seen, up, float(floor.height_m)):
                return up, float(floor.height_m)
        return _learn(self._up_and_point, joints, trust, seen, lengths, seconds)


@kernel
def _is_under(
    joints: np.ndarray, trust: np.ndarray, seen: np.ndarray, up: Vector, height_m: float
) -> bool:
    lowest = 0.0
    for joint in range(JOINT_COUNT):
        if seen[joint] and trust[joint] > SURE:
            lowest = min(lowest, dot(row(joints, joint), up) + height_m)
    return lowest < -WRONG_FLOOR_M


@kernel
def _learn(
    state: np.ndarray,
    joints: np.ndarray,
    trust: np.ndarray,
    seen: np.ndarray,
    lengths: np.ndarray,
    seconds: float,
) -> tuple[Vector, float]:
    """`state` holds up and a point on the ground, or zeros until the person has stood straight."""
    up, point = row(state, UP), row(state, POINT)
    pelvis = row(joints, PELVIS)
    ankles, sure = (0.0, 0.0, 0.0), True
    for ankle in (LEFT_ANKLE, RIGHT_ANKLE):
        ankles = plus(ankles, row(joints, ankle), 0.5)
        sure = sure and min(trust[ankle], trust[ankle + 1]) > SURE
    axis = minus(row(joints, NECK), ankles)
    reach = lengths[SPINE] + lengths[NECK] + lengths[LEFT_ANKLE - 1] + lengths[LEFT_ANKLE]
    gain = 1 - math.exp(-seconds / RISE_S) if norm(up) else 1.0
    if sure and norm(axis) > STRAIGHT * reach:
        up = unit(plus(times(up, 1 - gain), unit(axis), gain))
    if not norm(up):
        return (0.0, -1.0, 0.0), math.inf

    if sure:
        rise = math.inf
        for joint in range(JOINT_COUNT):
            if trust[joint] > SURE:
                rise = min(rise, dot(minus(row(joints, joint), point), up) - CLEARANCE_M[joint])
        below = dot(minus(point, pelvis), up) + min(rise, gain * rise)
        point = plus(pelvis, up, below)
    put(state, UP, up)
    put(state, POINT, point)
    walked = minus(pelvis, point)
    height_m = SLOPE * norm(plus(walked, up, -dot(walked, up))) - dot(point, up)
    return up, math.inf if _is_under(joints, trust, seen, up, height_m) else height_m
