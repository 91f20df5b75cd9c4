"""Procedural trunk and leg poses, which motion capture seldom has. Angles are in degrees."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.synthetic.config import between
from depthforest.synthetic.people import rig

Draw = Callable[[float, float], float]


def set_leg(
    pose: np.ndarray, right: bool, forward: float, knee: float, out: float = 0, toe: float = 0
) -> None:
    """Swing a thigh forward of the vertical and outwards, bend its knee, and point its toe.

    The foot stays level as far as an ankle can bend.
    """
    tipped = math.degrees(pose[rig.PELVIS, 0])
    ankle = min(max(forward - knee, -35), 25) + toe
    turned_out = 4 + out / 3 + out * forward / 90
    leg = np.radians([(-forward - tipped, turned_out, out), (knee, 0, 0), (ankle, 5, -out / 2)])
    first = rig.THIGH + right * rig.RIGHT
    pose[first : first + 3] = leg * rig.FLIP if right else leg


def lean(pose: np.ndarray, forward: float, sideways: float, twist: float) -> None:
    pose[rig.PELVIS, 0] = math.radians(0.5 * forward)
    pose[rig.WAIST : rig.NECK] = np.radians((forward / 6, twist / 3, sideways / 3))


def _plain(pose: np.ndarray, any_: Draw) -> None:
    lean(pose, any_(-6, 6), any_(-4, 4), any_(-15, 15))
    out, step = any_(-3.5, 3) + 8 * any_(0, 1) ** 3, any_(-1, 1) ** 3 * 18
    for right in (False, True):
        knee = any_(0, 10)
        set_leg(pose, right, (step if right else -step) + knee / 2 - 2, knee, out)


def _active(pose: np.ndarray, any_: Draw) -> None:
    kind = any_(0, 1)
    if kind < 0.25:  # A kick, or a raised knee.
        lean(pose, any_(-20, 10), any_(-10, 10), any_(-20, 20))
        set_leg(pose, False, any_(25, 100), any_(0, 100), any_(-5, 15), any_(0, 30))
        set_leg(pose, True, any_(0, 8), any_(0, 15), -3)
    elif kind < 0.4:  # A leg out to the side or back.
        lean(pose, any_(0, 30), any_(0, 25), any_(-20, 20))
        set_leg(pose, False, any_(-35, 20), any_(0, 50), any_(10, 70), any_(0, 30))
        set_leg(pose, True, any_(0, 8), any_(0, 15), any_(-6, 3))
    elif kind < 0.6:  # A lunge, with the back thigh at the angle that puts its foot down.
        lean(pose, any_(0, 25), any_(-5, 5), any_(-25, 25))
        front, knee = any_(25, 70), any_(5, 35)
        back = math.acos((1 + math.cos(math.radians(front))) / 2 / math.cos(math.radians(knee / 2)))
        set_leg(pose, False, front, front + any_(-10, 10), any_(-2, 8))
        set_leg(pose, True, knee / 2 - math.degrees(back), knee, any_(-2, 8), 15)
    else:  # Feet apart, leaning or twisting.
        lean(pose, any_(-15, 50), any_(-25, 25), any_(-45, 45))
        bend, out = any_(0, 1) ** 2 * 45, any_(0, 22)
        for right in (False, True):
            set_leg(pose, right, bend, 1.7 * bend, out)


def _crouching(pose: np.ndarray, any_: Draw) -> None:
    kind, out = any_(0, 1), any_(0, 18)
    if kind < 0.5:
        lean(pose, any_(15, 55), any_(-8, 8), any_(-20, 20))
        thigh = any_(60, 110)
        legs = [(thigh, thigh + any_(25, 35))] * 2
    elif kind < 0.75:
        lean(pose, any_(60, 120), any_(-8, 8), any_(-20, 20))
        legs = [(any_(8, 25), any_(5, 30))] * 2
    else:  # On one knee or both.
        lean(pose, any_(-5, 30), any_(-8, 8), any_(-20, 20))
        thigh = any_(0, 55)
        legs = [(thigh, thigh + 95), (thigh, thigh + 95) if kind < 0.88 else (90, any_(85, 115))]
    for right, (forward, knee) in enumerate(legs):
        set_leg(pose, bool(right), forward, knee, out)


def _sitting(pose: np.ndarray, any_: Draw) -> None:
    lean(pose, any_(-15, 35), any_(-8, 8), any_(-20, 20))
    pose[rig.PELVIS, 0] -= math.radians(any_(5, 20))
    on_floor, thigh, knee = any_(0, 1) < 0.15, any_(72, 92), any_(55, 105)
    for right in (False, True):
        if on_floor:
            rise = any_(0, 45)
            set_leg(pose, right, 88 + rise, 2 * rise, any_(-2, 18))
        else:
            set_leg(pose, right, thigh + any_(-4, 4), knee + any_(-15, 15), any_(-4, 12))
    if not on_floor and any_(0, 1) < 0.2:  # One knee over the other.
        set_leg(pose, False, thigh + 20, any_(65, 85), -11, 15)
        set_leg(pose, True, thigh, knee, -5)


def _lying(pose: np.ndarray, any_: Draw) -> None:
    roll = (0, 0, 90, 180)[int(any_(0, 4))]
    for right in (False, True):
        rise = {0: 55 * any_(0, 1) ** 4, 90: any_(5, 70), 180: 0}[roll]
        set_leg(pose, right, rise, 1.8 * rise + any_(0, 8), any_(-3, 3 if roll == 90 else 12), 20)
    angles = (roll + any_(-10, 10), -90 + any_(-2, 4))
    pose[rig.PELVIS] = Rotation.from_euler("yx", angles, degrees=True).as_rotvec()


def _inverted(pose: np.ndarray, any_: Draw) -> None:
    for right in (False, True):
        set_leg(pose, right, any_(-20, 50), any_(0, 60), any_(0, 30), 30)
    pose[rig.PELVIS, 0] = math.radians(any_(160, 180))


_STANCES = {
    "plain": _plain,
    "active": _active,
    "crouching": _crouching,
    "sitting": _sitting,
    "lying": _lying,
    "inverted": _inverted,
}


def stance(posture: str, rng: np.random.Generator) -> np.ndarray:
    """A random pose of a posture. The arms hang by the trunk, except in a handstand."""
    pose, any_ = np.zeros((rig.BONE_COUNT, 3)), partial(between, rng)
    _STANCES[posture](pose, any_)
    pose[rig.NECK : rig.HEAD + 1] = np.radians((any_(-8, 14), any_(-18, 18), any_(-4, 4)))
    for side, sign in (0, 1), (rig.RIGHT, -1):
        lift = any_(65, 85) if posture == "inverted" else any_(-86, -72)
        pose[rig.UPPER_ARM + side, 2] = sign * math.radians(lift)
        pose[rig.FOREARM + side, 1] = -sign * math.radians(any_(3, 25))
    return pose
