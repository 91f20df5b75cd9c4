"""Postures, and the events of the whole body: `sit_down`, `stand_up`, `jump` and `fall`.

Lengths are shares of the person's height, and speeds are heights a second.
"""

import math

from depthforest.events.body_frame import (
    ANKLE_HEIGHT,
    ANKLES,
    CONFIDENCE,
    GAP_S,
    HIPS,
    KNEES,
    NECK,
    PELVIS,
    PELVIS_HEIGHT,
    SPINE,
    SURE,
    Y,
    Z,
)
from depthforest.events.debounce import Debounced

Rows = list[list[float]]

UPRIGHT, LEVEL = math.cos(math.radians(45)), math.cos(math.radians(60))
"""Cosines of the trunk's tilt from vertical."""
STANDING_PELVIS, SEATED_PELVIS, FLOOR_PELVIS = 0.44, 0.40, 0.17
"""The pelvis is at 0.53 on straight legs, at about 0.32 on a chair and at 0.08 on the floor."""
SEATED_THIGH = math.cos(math.radians(55))
"""The cosine of a thigh's angle from straight down."""
SEATED_FEET = 0.06
"""Ankles that are this far ahead of the chest cannot carry it, as they do in a squat."""
LYING_DROP = 0.2
"""The ankles of someone who bends over are further below the pelvis."""
POSTURE_HOLD_S = 0.19
_CHANGES = {
    ("standing", "sitting"): "sit_down",
    ("sitting", "standing"): "stand_up",
    ("lying", "standing"): "stand_up",
}

FALL_FROM, FALL_TO, FALL_WITHIN_S, FALL_STAY_S = 0.55, 0.3, 0.7, 0.29
"""The neck drops between these heights and stays down.

It is at 0.83 when standing, 0.62 on a chair and 0.39 when sitting on the floor. A body that
topples takes about 0.2 s, and one that lies down takes over a second.
"""
FALL_SPEED = 0.5
"""The trunk must be seen to move down: a change of floor or an upturned skeleton is no fall."""
JUMP_LIFT, JUMP_SPEED, JUMP_WITHIN_S = 0.045, 0.5, 0.35
"""A jump of 8 cm leaves the floor at 1.25 m/s, which is 0.7 heights a second."""
GROUND_LAG_S = 0.5


def classify(rows: Rows, floor_is_known: bool) -> str:
    """The posture of one frame of `BodyFrame.rows`."""
    (_, pelvis_y, _, _), (neck_x, neck_y, neck_z, _) = rows[PELVIS], rows[NECK]
    trunk = (neck_y - pelvis_y) / (math.hypot(neck_x, neck_y - pelvis_y, neck_z) + 1e-9)
    left, right = rows[ANKLES[0]], rows[ANKLES[1]]
    drop = pelvis_y - min(left[Y], right[Y])
    if trunk < LEVEL:
        low = drop < LYING_DROP or (floor_is_known and pelvis_y < FLOOR_PELVIS)
        on_all_fours = drop > 0 and pelvis_y - max(rows[KNEES[0]][Y], rows[KNEES[1]][Y]) > 0.16
        return "lying" if low and trunk > -LEVEL and not on_all_fours else "other"

    legs_are_sure = max(left[CONFIDENCE], right[CONFIDENCE]) >= SURE
    # Hidden legs are only a guess, so then the floor says how high the pelvis is.
    pelvis = pelvis_y if floor_is_known and not legs_are_sure else drop + ANKLE_HEIGHT
    if floor_is_known:
        pelvis = min(pelvis, pelvis_y + 0.05)
    if pelvis > STANDING_PELVIS and trunk > UPRIGHT and not legs_are_sure:
        return "standing"
    thighs = max(_descent(rows[HIPS[0]], rows[KNEES[0]]), _descent(rows[HIPS[1]], rows[KNEES[1]]))
    if pelvis > STANDING_PELVIS and thighs > SEATED_THIGH:
        return "standing" if trunk > UPRIGHT else "other"
    if pelvis < FLOOR_PELVIS or (pelvis < SEATED_PELVIS and not legs_are_sure):
        return "sitting"
    feet = (left[Z] + right[Z]) / 2 - rows[SPINE][Z]
    return "sitting" if thighs < SEATED_THIGH and feet > SEATED_FEET else "other"


def _descent(start: list[float], end: list[float]) -> float:
    """The cosine of a bone's angle from straight down."""
    drop = start[1] - end[1]
    return drop / (math.hypot(start[0] - end[0], drop, start[2] - end[2]) + 1e-9)


class Posture:
    """One person's posture over time."""

    def __init__(self) -> None:
        self.name = ""
        self._shown, self._sure = Debounced("", POSTURE_HOLD_S), Debounced("", POSTURE_HOLD_S)
        """From every frame, and from those with a sure trunk."""
        self._last_rest = ""
        """The last sure posture that was not "other"."""
        self._ground: float | None = None
        """The y of the soles when the person last stood."""
        self._high_at = self._dropping_at = self._rising_at = -math.inf
        self._low_since, self._airborne = math.inf, False

    def update(
        self, rows: Rows, floor_is_known: bool, rise: float, now: float, elapsed_s: float
    ) -> list[str]:
        """Take a frame in which the trunk moves up at `rise`, and give the types of its events."""
        posture, types = classify(rows, floor_is_known), []
        self._shown.update(posture, now)
        self.name = self._shown.value or posture
        if rows[PELVIS][CONFIDENCE] + rows[SPINE][CONFIDENCE] + rows[NECK][CONFIDENCE] >= 3 * SURE:
            if self._sure.update(posture, now) and posture != "other":
                if change := _CHANGES.get((self._last_rest, posture)):
                    types.append(change)
                self._last_rest = posture
            if self._jumped(rows, posture, rise, now, elapsed_s):
                types.append("jump")
            self._follow_fall(rows, 0.0 if floor_is_known else self._ground, rise, now)
        return [*types, "fall"] if self.has_fallen(now) else types

    def has_fallen(self, now: float) -> bool:
        """True once, when someone who was seen to drop has not been seen to rise.

        Ask while they are out of sight too: a body on the floor is easily lost.
        """
        if now - self._low_since < FALL_STAY_S:
            return False
        self._high_at, self._low_since = -math.inf, math.inf
        return True

    def _jumped(self, rows: Rows, posture: str, rise: float, now: float, elapsed_s: float) -> bool:
        """Both feet and the pelvis are above where they stand, just after a fast rise."""
        left, right = rows[ANKLES[0]], rows[ANKLES[1]]
        if min(left[CONFIDENCE], right[CONFIDENCE]) < SURE or self.name == "lying":
            return False
        soles = min(left[Y], right[Y]) - ANKLE_HEIGHT
        if self._ground is None or elapsed_s > GAP_S:
            self._ground = soles
        if rise > JUMP_SPEED:
            self._rising_at = now
        lift = min(soles, rows[PELVIS][Y] - PELVIS_HEIGHT) - self._ground
        taking_off = now - self._rising_at < JUMP_WITHIN_S
        if posture == "standing" and not taking_off:
            self._ground += (soles - self._ground) * (1 - math.exp(-elapsed_s / GROUND_LAG_S))
        if self._airborne:
            self._airborne = lift > JUMP_LIFT / 2
            return False
        self._airborne = taking_off and lift > JUMP_LIFT
        return self._airborne

    def _follow_fall(self, rows: Rows, ground: float | None, rise: float, now: float) -> None:
        if ground is None:
            return
        if rise < -FALL_SPEED:
            self._dropping_at = now
        neck = rows[NECK][Y] - ground
        if neck > FALL_FROM:
            self._high_at = now
        if max(neck, rows[PELVIS][Y] - ground) > FALL_TO:
            self._low_since = math.inf
        elif now - min(self._high_at, self._dropping_at) < FALL_WITHIN_S:
            self._low_since = min(self._low_since, now)
