"""The built-in gestures of the hands: raising, waving, swiping, pushing and clapping.

A hand's path is followed relative to its shoulder, in arm lengths, while the hand is above the
waist. The path is cut into strokes wherever it turns back sideways. A wave is several strokes in
a row, and a swipe is one long, level stroke.
"""

import math
from collections import deque
from typing import NamedTuple

from depthforest.events.body_frame import (
    ARM_LENGTH,
    CONFIDENCE,
    ELBOWS,
    GAP_S,
    HANDS,
    HEAD,
    SHOULDERS,
    SURE,
    WRISTS,
    Y,
)
from depthforest.events.debounce import Debounced
from depthforest.skeleton import SIDES

Rows = list[list[float]]

WAIST = -0.6
"""A hanging hand is at -1, and one on a level forearm at -0.5."""
RAISED, LOWERED, RAISE_HOLD_S = 0.4, 0.0, 0.09
"""The middle of the head is 0.42 above the shoulders."""
TURN = 0.12
"""A hand that has come back this far, about 7 cm, has begun a new stroke."""
WAVE_STROKES, WAVE_STROKE_S, WAVE_OVER_S = 3, 0.8, 1.0
FOREARM_UP = 0.15
"""A waving hand is this far above its elbow."""
SWIPE_LENGTH, SWIPE_S, SWIPE_SLOPE = 0.65, 0.8, 0.5
"""About 40 cm, at 0.5 m/s or more, within 27 degrees of level."""
SWIPE_WAIT_S = 0.3
"""After a stroke of a raised forearm, a hand that is waving has turned back by then."""
PUSH_LENGTH, PUSH_S, PUSH_SLOPE, PUSH_REACH = 0.35, 0.5, 0.6, 0.75
REST_S = 0.8
"""After a swipe or a push, the hand's way back is no gesture."""
CLAP_APART, CLAP_TOGETHER, CLAP_S = 0.45, 0.25, 0.5
"""Distances between the hands' middles, which are about 0.07 apart when the palms touch."""


class Sample(NamedTuple):
    """Where a hand was: arm lengths to the left of, above and ahead of its shoulder."""

    time: float
    x: float
    y: float
    z: float


class Hand:
    """One hand's gestures."""

    def __init__(self, side: int) -> None:
        self.name = SIDES[side]
        self.raised = Debounced(False, RAISE_HOLD_S)
        self.path: deque[Sample] = deque()
        """The last `SWIPE_S` seconds for which the hand was sure and above the waist."""
        self._joints = SHOULDERS[side], ELBOWS[side], WRISTS[side], HANDS[side]
        self._direction = 0.0
        """The present stroke's: 1 to the left, -1 to the right, or 0 before the first."""
        self._start = self._end = Sample(0.0, 0.0, 0.0, 0.0)
        """The present stroke's first and furthest samples."""
        self._wave_strokes, self._waved_at = 0, -math.inf
        self._swipe: str | None = None
        """A swipe that is held back while it could still become a wave."""
        self._rest_until = -math.inf

    def update(self, rows: Rows, now: float) -> list[str]:
        """Take a frame of `BodyFrame.rows`, and give the types of this hand's events."""
        shoulder_row, elbow_row, wrist_row, hand_row = self._joints
        shoulder, hand = rows[shoulder_row], rows[hand_row]
        if self.path and now - self.path[-1].time > GAP_S:
            self.path.clear()
            self._swipe = None
        if hand[CONFIDENCE] + rows[wrist_row][CONFIDENCE] < 2 * SURE:
            return []
        y, types = (hand[Y] - shoulder[Y]) / ARM_LENGTH, []
        raised = y > LOWERED if self.raised.value else y > RAISED and hand[Y] > rows[HEAD][Y]
        if self.raised.update(raised, now):
            types.append("hand_raised" if raised else "hand_lowered")
        if y > WAIST:
            x, z = (hand[0] - shoulder[0]) / ARM_LENGTH, (hand[2] - shoulder[2]) / ARM_LENGTH
            forearm_up = hand[Y] - rows[elbow_row][Y] > FOREARM_UP * ARM_LENGTH
            gesture = self._follow(Sample(now, x, y, z), forearm_up)
        else:
            self.path.clear()
            gesture = self._release_swipe(now)
        return [*types, gesture] if gesture else types

    def rest(self, now: float) -> None:
        """Forget the movement so far, and ignore what comes straight after it."""
        self._swipe, self._rest_until = None, now + REST_S

    def _follow(self, sample: Sample, forearm_up: bool) -> str | None:
        now, path = sample.time, self.path
        if not path:
            self._start = self._end = sample
            self._direction, self._wave_strokes = 0.0, 0
        path.append(sample)
        while now - path[0].time > SWIPE_S:
            path.popleft()

        moved = sample.x - self._end.x
        if moved * self._direction > 0:
            self._end = sample
        elif abs(moved) > TURN and self._turn(sample, forearm_up):
            return "wave"
        if now < self._rest_until or now - self._waved_at < WAVE_OVER_S:
            return None
        if self._swipe:
            is_over = not forearm_up or now - self._end.time > SWIPE_WAIT_S
            return self._release_swipe(now) if is_over else None
        if self._end is sample and self._is_swipe(sample):
            self._swipe = "swipe_left" if self._direction > 0 else "swipe_right"
            return None if forearm_up else self._release_swipe(now)
        if sample.z > PUSH_REACH and self._is_push(sample):
            self.rest(now)
            return "push"
        return None

    def _turn(self, sample: Sample, forearm_up: bool) -> bool:
        """Begin a new stroke, and say whether it is the one that makes a wave."""
        turn = self._end
        is_level = abs(sample.y - turn.y) < abs(sample.x - turn.x)
        is_prompt = sample.time - self._start.time < 1.5 * WAVE_STROKE_S
        if forearm_up and is_level:
            self._wave_strokes = self._wave_strokes + 1 if is_prompt else 1
            self._swipe = None
        else:
            self._wave_strokes = 0
        self._direction = math.copysign(1, sample.x - turn.x)
        self._start, self._end = turn, sample
        if self._wave_strokes < WAVE_STROKES:
            return False
        is_new, self._waved_at = sample.time - self._waved_at > WAVE_OVER_S, sample.time
        return is_new

    def _is_swipe(self, end: Sample) -> bool:
        if abs(end.x - self._start.x) < SWIPE_LENGTH or self._wave_strokes > 2:
            return False
        for start in reversed(self.path):
            length = (end.x - start.x) * self._direction
            if length >= SWIPE_LENGTH:
                return (
                    start.time >= self._rest_until and abs(end.y - start.y) < SWIPE_SLOPE * length
                )
        return False

    def _is_push(self, end: Sample) -> bool:
        for start in reversed(self.path):
            if end.time - start.time > PUSH_S or start.time < self._rest_until:
                break
            if (length := end.z - start.z) >= PUSH_LENGTH:
                return math.hypot(end.x - start.x, end.y - start.y) < PUSH_SLOPE * length
        return False

    def _release_swipe(self, now: float) -> str | None:
        if swipe := self._swipe:
            self.rest(now)
        return swipe


class Clap:
    """Two hands that were apart a moment ago have met."""

    def __init__(self) -> None:
        self._apart_at = -math.inf

    def update(self, rows: Rows, left: Hand, right: Hand, now: float) -> bool:
        if not (left.path and right.path and left.path[-1].time == right.path[-1].time == now):
            return False
        distance = math.dist(rows[HANDS[0]][:3], rows[HANDS[1]][:3]) / ARM_LENGTH
        if distance > CLAP_APART:
            self._apart_at = now
        elif distance < CLAP_TOGETHER and now - self._apart_at < CLAP_S:
            self._apart_at = -math.inf
            left.rest(now)
            right.rest(now)
            return True
        return False
