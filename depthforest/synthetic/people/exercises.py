"""Procedural kicks, bends and stretches, which games and physiotherapy ask for and actors skip.

Angles are in degrees.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from depthforest.synthetic.config import between, choose
from depthforest.synthetic.people import rig
from depthforest.synthetic.people.stances import Draw, lean, set_leg, stance


def _tip(pose: np.ndarray, forward: float, sideways: float, twist: float, hips: float) -> float:
    """Lean, with the share `hips` of the sideways part coming from the pelvis. Gives that part."""
    lean(pose, forward, sideways * (1 - hips), twist)
    pose[rig.PELVIS, 2] = math.radians(sideways * hips)
    return sideways * hips


def _front_kick(pose: np.ndarray, any_: Draw) -> None:
    roll = _tip(pose, any_(-35, 15), any_(-8, 25), any_(-35, 35), 0.4)
    set_leg(pose, False, any_(45, 120), 110 * any_(0, 1) ** 2, any_(-15, 25) - roll, any_(-10, 35))
    set_leg(pose, True, any_(-5, 15), any_(0, 25), any_(-6, 5) + roll)


def _side_kick(pose: np.ndarray, any_: Draw) -> None:
    away = any_(5, 65)
    roll = _tip(pose, any_(-10, 35), away, any_(-30, 30), any_(0.5, 0.8))
    out = 0.6 * away + any_(25, 65)
    set_leg(pose, False, any_(-10, 45), 100 * any_(0, 1) ** 2, out - roll, any_(-10, 35))
    set_leg(pose, True, any_(0, 15), any_(0, 25), any_(-8, 5) + roll)


def _back_kick(pose: np.ndarray, any_: Draw) -> None:
    forward = any_(15, 95)
    _tip(pose, forward, any_(-10, 20), any_(-25, 25), 0)
    set_leg(pose, False, -0.6 * forward - any_(0, 25), any_(0, 100), any_(0, 20), any_(0, 30))
    set_leg(pose, True, any_(0, 20), any_(0, 30), any_(-6, 3))


def _side_bend(pose: np.ndarray, any_: Draw) -> None:
    roll = _tip(pose, any_(-12, 35), any_(15, 65), any_(-35, 35), any_(0.1, 0.45))
    out, bend = any_(0, 24), 30 * any_(0, 1) ** 3
    set_leg(pose, False, bend, 1.7 * bend, out - roll)
    set_leg(pose, True, bend, 1.7 * bend, out + roll)


def _side_lunge(pose: np.ndarray, any_: Draw) -> None:
    _tip(pose, any_(0, 55), any_(-15, 30), any_(-35, 35), 0)
    bend, near = any_(15, 60), any_(5, 20)
    height = math.cos(math.radians(0.85 * bend)) * math.cos(math.radians(near))
    set_leg(pose, False, any_(0, 10), any_(0, 12), math.degrees(math.acos(height)))
    set_leg(pose, True, bend, 1.7 * bend, near)


def _toe_touch(pose: np.ndarray, any_: Draw) -> None:
    _tip(pose, any_(50, 140), any_(-25, 25), any_(-55, 55), 0)
    out, bend, step = any_(0, 22), 8 + 50 * any_(0, 1) ** 2, any_(-1, 1) ** 3 * 25
    for right in (False, True):
        set_leg(pose, right, bend + (step if right else -step), 1.5 * (bend - 6), out)


def _squat(pose: np.ndarray, any_: Draw) -> None:
    _tip(pose, any_(5, 70), any_(-15, 15), any_(-40, 40), 0)
    thigh, out = any_(45, 115), any_(3, 28)
    for right in (False, True):
        set_leg(pose, right, thigh + any_(-6, 6), thigh + any_(20, 38), out)


EXERCISES: dict[str, dict[Callable[[np.ndarray, Draw], None], float]] = {
    "active": {_front_kick: 3, _side_kick: 2.5, _back_kick: 1, _side_bend: 2.5, _side_lunge: 1.5},
    "crouching": {_toe_touch: 2, _squat: 1},
}
"""The postures that have any, and each exercise's weight."""


def exercise(posture: str, rng: np.random.Generator) -> np.ndarray:
    """A pose whose arms hang by the trunk."""
    pose, (moves, weights) = stance("plain", rng), zip(*EXERCISES[posture].items(), strict=True)
    moves[choose(rng, weights)](pose, partial(between, rng))
    return pose
