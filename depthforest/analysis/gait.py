"""Find steps while a person walks across the floor.

A heel strike is where the ankles are furthest apart along the direction of travel, a variant of
the coordinate method of Zeni, Richards and Higginson (2008) that needs no heel marker.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import find_peaks

from depthforest.analysis.angles import UP, between
from depthforest.analysis.motion import MIN_CONFIDENCE, Motion, runs, unit
from depthforest.skeleton import JOINT

MIN_SPEED_M_S, MIN_WALK_M = 0.15, 0.8
HEADING_S = 0.35
"""The sigma of the filter that takes a stride's sway out of the trunk's velocity."""
UPRIGHT_DEG = 45.0
STEP_S = (0.25, 2.0)
MIN_SWING_M = 0.08
"""The least prominence of a peak in the distance between the ankles."""


class Step(NamedTuple):
    """From one heel strike to the next."""

    side: str | None
    """The foot that lands at its end; None if the feet are in doubt."""
    start_s: float
    end_s: float
    length_m: float
    """From the other foot's place to this one's, along the direction of travel; NaN if in doubt."""
    travel_m: float
    """How far the trunk moved."""


class Gait(NamedTuple):
    steps: list[Step]
    heel_strikes: list[float]
    walking: np.ndarray
    """(N,) bool."""
    separation_m: np.ndarray
    """(N,) how far the left ankle is ahead of the right."""


def find_gait(motion: Motion) -> Gait:
    trunk = (motion["pelvis"] + motion["spine"] + motion["neck"]) / 3 * (1, 0, 1)
    velocity = np.zeros_like(trunk)
    for run in runs(motion.present):
        if run.stop - run.start > 1:
            velocity[run] = np.gradient(trunk[run], motion.times[run], axis=0)
    velocity = motion.smoothed(velocity, HEADING_S)
    speed, heading = np.linalg.norm(velocity, axis=1), unit(velocity)
    upright = np.degrees(between(motion["neck"] - motion["pelvis"], UP)) < UPRIGHT_DEG
    separation = motion.filtered(np.vecdot(motion["left_ankle"] - motion["right_ankle"], heading))
    trunk_trusted = motion.trusted("pelvis", "neck")
    gait = Gait([], [], np.zeros(len(speed), bool), separation)

    for run in runs((speed > MIN_SPEED_M_S) & upright & motion.present):
        apart = np.abs(separation[run])
        gap = max(STEP_S[0] / motion.period_s, 1)
        peaks, _ = find_peaks(apart, distance=gap, prominence=MIN_SWING_M)
        if speed[run].sum() * motion.period_s < MIN_WALK_M or len(peaks) < 2:
            continue
        gait.walking[run] = True
        strikes = [run.start + peak + _vertex(apart[peak - 1 : peak + 2]) for peak in peaks]
        gait.heel_strikes.extend(_at(motion.times, strike) for strike in strikes)
        for first, last in pairwise(strikes):
            start, end = _at(motion.times, first), _at(motion.times, last)
            if end - start > STEP_S[1] or not trunk_trusted[round(first) : round(last) + 1].all():
                continue
            direction = _at(heading, (first + last) / 2)
            travel = float((_at(trunk, last) - _at(trunk, first)) @ unit(direction))
            side, length = _foot_placement(motion, separation, first, last, unit(direction))
            gait.steps.append(Step(side, start, end, length, travel))
    return gait


def _foot_placement(
    motion: Motion, separation: np.ndarray, first: float, last: float, direction: np.ndarray
) -> tuple[str | None, float]:
    sides = ["left" if _at(separation, strike) > 0 else "right" for strike in (first, last)]
    ankles = [(f"{side}_ankle", at) for side, at in zip(sides, (first, last), strict=True)]
    if sides[0] == sides[1] or not all(
        motion.confidence[round(at), JOINT[name]] >= MIN_CONFIDENCE for name, at in ankles
    ):
        return None, np.nan
    old, new = (_at(motion[name], at) for name, at in ankles)
    return sides[1], float((new - old) @ direction)


def _vertex(values: np.ndarray) -> float:
    """Where the parabola through three samples peaks, from the middle one."""
    before, here, after = values
    return float((before - after) / (2 * min(before - 2 * here + after, -1e-9)))


def _at(values: np.ndarray, index: float) -> Any:
    """Linear interpolation between rows."""
    return (1 - index % 1) * values[int(index)] + index % 1 * values[int(np.ceil(index))]
