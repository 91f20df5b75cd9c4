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
    X,
    Y,
    Z,
)
from depthforest.events.debounce import Debounced
from depthforest.skeleton import SIDES

Rows = list[list[float]]

WAIST, CHEST = -0.6, -0.45
"""A hanging hand is at -1, and one on a level forearm at -0.5."""
RAISED, LOWERED, RAISE_HOLD_S = 0.4, 0.0, 0.09
"""The middle of the head is 0.42 above the shoulders."""
MAX_SPEED, MAX_STEP, DOUBT_S = 14.0, 0.85, 0.3
"""A hand that moves faster (8 m/s), or further in one frame, is mistracked for a while."""
TURN, CREEP = 0.12, 0.04
"""A hand that has come back by 7 cm has begun a new stroke, and one within 2 cm has paused."""
WAVE_STROKES, WAVE_LENGTH, WAVE_STROKE_S, WAVE_OVER_S = 3, 0.16, 0.8, 1.0
"""A wave is reported as the stroke after these begins: winding up, swiping and coming back are
three strokes too."""
FOREARM_UP = 0.15
"""A waving hand is this far above its elbow."""
SWIPE_LENGTH, SWIPE_S, SWIPE_SLOPE = 0.65, 0.8, math.tan(math.radians(35))
"""About 40 cm, at 0.5 m/s or more. A hand that is lifted across the body climbs at 45 degrees."""
SWIPE_WAIT_S, LIFT_WAIT_S = 0.29, 0.49
"""The longest pauses between a wave's strokes, and between lifting the hand and swiping."""
LIFT = 0.4
"""A stroke that has climbed so far may only be bringing the hand to where a swipe starts."""
PUSH_LENGTH, PUSH_S, PUSH_SLOPE, PUSH_REACH = 0.35, 0.5, math.tan(math.radians(30)), 0.75
"""About 20 cm straight ahead, at 0.4 m/s or more, until the arm is nearly straight."""
REST_S = 0.8
"""After a swipe or a push, the hand's way back is no gesture."""
CLAP_GAP, CLAP_CLOSING, CLAP_S = 0.25, 0.2, 0.25
"""The hands' middles are 0.07 apart when the palms touch. They close at 0.5 m/s or more."""
CLAP_CROSSED, CLAP_STOPPED = -0.1, 0.3
"""Clapping hands stop closing, to this many arm lengths a second, before they pass each other."""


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
        self.followed_at = -math.inf
        """When the hand was last sure and above the waist."""
        self._joints = SHOULDERS[side], ELBOWS[side], WRISTS[side], HANDS[side]
        self._path: deque[Sample] = deque()
        """The last `SWIPE_S` seconds."""
        self._direction = 0.0
        """The present stroke's: 1 to the left, -1 to the right, or 0 before the first."""
        self._start = self._end = self._moved = Sample(0.0, 0.0, 0.0, 0.0)
        """The stroke's first and furthest samples, and the last that was no pause."""
        self._wave_strokes, self._waved_at = 0, -math.inf
        self._swipe: str | None = None
        """A swipe that is held back while it could still become a wave, or be a lift."""
        self._lifted_from: float | None = None
        """The x at which the held swipe began, if it may be a lift."""
        self._last = Sample(-math.inf, 0.0, 0.0, 0.0)
        self._rest_until = self._doubt_until = -math.inf

    def update(self, rows: Rows, is_upright: bool, now: float) -> list[str]:
        """Take a frame of `BodyFrame.rows`, and give the types of this hand's events."""
        shoulder_row, elbow_row, wrist_row, hand_row = self._joints
        shoulder, hand = rows[shoulder_row], rows[hand_row]
        if self._path and now - self.followed_at > GAP_S:
            self._path.clear()
            self._swipe = None
        if hand[CONFIDENCE] + rows[wrist_row][CONFIDENCE] < 2 * SURE or shoulder[CONFIDENCE] < SURE:
            return []
        x, y = (hand[X] - shoulder[X]) / ARM_LENGTH, (hand[Y] - shoulder[Y]) / ARM_LENGTH
        sample = Sample(now, x, y, (hand[Z] - shoulder[Z]) / ARM_LENGTH)
        last, self._last, types = self._last, sample, []
        elapsed_s, step = now - last.time, math.dist(last[1:], sample[1:])
        if elapsed_s < GAP_S and step > min(MAX_SPEED * elapsed_s, MAX_STEP):
            self._doubt_until = now + DOUBT_S
            self._path.clear()
        if now < self._doubt_until:
            return []
        raised = y > LOWERED if self.raised.value else y > RAISED and hand[Y] > rows[HEAD][Y]
        if self.raised.update(raised, now):
            types.append("hand_raised" if raised else "hand_lowered")
        if y > WAIST and is_upright:
            forearm_up = hand[Y] - rows[elbow_row][Y] > FOREARM_UP * ARM_LENGTH
            gesture = self._follow(sample, forearm_up)
        else:
            self._path.clear()
            gesture = self._release_swipe(now)
        return [*types, gesture] if gesture else types

    def rest(self, now: float) -> None:
        """Forget the movement so far, and ignore what comes straight after it."""
        self._swipe, self._wave_strokes, self._rest_until = None, 0, now + REST_S

    def _follow(self, sample: Sample, forearm_up: bool) -> str | None:
        now, path = sample.time, self._path
        if not path:
            self._start = self._end = self._moved = sample
            self._direction, self._wave_strokes = 0.0, 0
        self.followed_at = now
        path.append(sample)
        while now - path[0].time > SWIPE_S:
            path.popleft()

        if abs(sample.x - self._moved.x) > CREEP:
            self._moved = sample
        step = sample.x - self._end.x
        if step * self._direction > 0:
            self._end = sample
        elif abs(step) > TURN and self._turn(sample, forearm_up):
            return "wave"
        if now < self._rest_until or now - self._waved_at < WAVE_OVER_S:
            return None
        if self._end is sample and self._may_swipe(sample) and self._is_swipe(sample):
            self._swipe = "swipe_left" if self._direction > 0 else "swipe_right"
            self._lifted_from = self._start.x if sample.y - self._start.y > LIFT else None
        if self._swipe:
            wait_s = SWIPE_WAIT_S * forearm_up if self._lifted_from is None else LIFT_WAIT_S
            return self._release_swipe(now) if now - self._moved.time >= wait_s else None
        if sample.z > PUSH_REACH and self._is_push(sample):
            self.rest(now)
            return "push"
        return None

    def _turn(self, sample: Sample, forearm_up: bool) -> bool:
        """Begin a new stroke, and say whether the one that has ended makes a wave."""
        start, end = self._start, self._end
        is_sideways = abs(end.x - start.x) > max(math.dist(end[2:], start[2:]), WAVE_LENGTH)
        is_waving = forearm_up and is_sideways and end.time - start.time < WAVE_STROKE_S
        self._wave_strokes = self._wave_strokes + 1 if is_waving else 0
        self._direction = math.copysign(1, sample.x - end.x)
        # After a pause, the stroke begins when the hand moves again.
        self._start, self._end = end._replace(time=max(end.time, sample.time - GAP_S)), sample
        if self._wave_strokes < WAVE_STROKES:
            return False
        is_new = sample.time - self._waved_at > WAVE_OVER_S
        self._swipe, self._waved_at = None, sample.time
        return is_new

    def _may_swipe(self, end: Sample) -> bool:
        """Only a stroke that goes back beyond where a lift began shows it to have been one."""
        if not self._swipe:
            return True
        turned_back = (self._swipe == "swipe_left") == (self._direction < 0)
        start = self._lifted_from
        return turned_back and start is not None and (end.x - start) * self._direction > TURN

    def _is_swipe(self, end: Sample) -> bool:
        if abs(end.x - self._start.x) < SWIPE_LENGTH or end.y < CHEST:
            return False
        for start in reversed(self._path):
            if start.time < self._rest_until or start.y < CHEST:
                break
            if (length := (end.x - start.x) * self._direction) >= SWIPE_LENGTH:
                return abs(end.y - start.y) < SWIPE_SLOPE * length
        return False

    def _is_push(self, end: Sample) -> bool:
        for start in reversed(self._path):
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
    """The hands close from the sides, meet, and do not pass each other."""

    def __init__(self) -> None:
        self._widths: deque[tuple[float, float]] = deque()
        """Times in the last `CLAP_S`, and how far the left hand was to the left of the right."""
        self._met_at = -math.inf

    def update(self, rows: Rows, left: Hand, right: Hand, now: float) -> bool:
        if not left.followed_at == right.followed_at == now:
            return False
        a, b, widths = rows[HANDS[0]], rows[HANDS[1]], self._widths
        width = (a[X] - b[X]) / ARM_LENGTH
        last_time, last_width = widths[-1] if widths else (-math.inf, 0.0)
        widths.append((now, width))
        while now - widths[0][0] > CLAP_S:
            widths.popleft()
        has_met = now - self._met_at < GAP_S
        if math.dist(a[:3], b[:3]) < CLAP_GAP * ARM_LENGTH:
            left.rest(now)  # Hands that are together neither wave nor swipe.
            right.rest(now)
            if not has_met and max(earlier for _, earlier in widths) - width > CLAP_CLOSING:
                self._met_at = now
        if not has_met or (
            width > CLAP_CROSSED and last_width - width > CLAP_STOPPED * (now - last_time)
        ):
            return False
        self._met_at = -math.inf
        widths.clear()
        return width > CLAP_CROSSED
