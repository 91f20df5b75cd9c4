"""A person's measures, as the JSON holds them. docs/analysis.md lists the keys."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from depthforest.analysis.angles import LIMB_ANGLES, Angle, joint_angles
from depthforest.analysis.gait import Gait, Step, find_gait
from depthforest.analysis.motion import Motion
from depthforest.analysis.repetitions import MIN_SWING_DEG, find_repetitions
from depthforest.analysis.sit_to_stand import Transfer, find_transfers
from depthforest.skeleton import SIDES

Measures = dict[str, Any]
MIN_MEASURED_S = 0.5
"""An angle that is trusted for less time is not reported."""
HIDDEN_DEG = 10.0
"""A range is a lower bound if doubtful frames reach this far beyond it."""


def measure(motion: Motion) -> Measures:
    angles = {name: _angle(motion, angle) for name, angle in joint_angles(motion).items()}
    gait = find_gait(motion)
    return {
        "id": motion.id,
        "start_s": motion.times[0],
        "end_s": motion.times[-1],
        "seen_s": motion.seen_s,
        "angles": angles,
        "symmetry": {
            name: _symmetry(
                angles[f"left_{name}"]["range"], angles[f"right_{name}"]["range"], MIN_SWING_DEG
            )
            for name in LIMB_ANGLES
        },
        "sit_to_stand": _sit_to_stand(find_transfers(motion)),
        "gait": _gait(motion, gait),
        "times_s": motion.times.round(4),
        "pelvis_height_m": _only(motion.trusted("pelvis"), motion["pelvis"][:, 1], 3),
        "ankle_separation_m": _only(gait.walking, gait.separation_m, 3),
    }


def _angle(motion: Motion, angle: Angle) -> Measures:
    degrees, trusted = angle
    if trusted.sum() * motion.period_s < MIN_MEASURED_S:
        trusted = np.zeros_like(trusted)
    measured = degrees[trusted]
    low, high = (measured.min(), measured.max()) if len(measured) else (np.nan, np.nan)
    beyond = (degrees < low - HIDDEN_DEG) | (degrees > high + HIDDEN_DEG)
    repetitions = find_repetitions(motion.times[trusted], measured)
    return {
        "min": round(low, 1),
        "max": round(high, 1),
        "range": round(round(high, 1) - round(low, 1), 1),
        "range_is_lower_bound": (beyond & motion.present).any(),
        "repetitions": len(repetitions) if len(measured) else None,
        "each_repetition": [
            {name: round(value, 2) for name, value in each._asdict().items()}
            for each in repetitions
        ],
        "measured_share": trusted.sum() / motion.present.sum(),
        "doubtful_s": motion.spans(~trusted),
        "degrees": _only(trusted, degrees, 1),
    }


def _symmetry(left: float, right: float, least: float = 0.0) -> Measures:
    """With the symmetry index: right less left, as a percentage of their mean.

    There is none unless a side is over `least`, since the ratio of two jitters means nothing.
    """
    index = (
        200 * (right - left) / (right + left)
        if max(left, right) > least and right + left
        else np.nan
    )
    return {"left": left, "right": right, "difference": right - left, "index_percent": index}


def _sit_to_stand(transfers: list[Transfer]) -> Measures:
    rises, descents = ([t for t in transfers if t.is_rise == is_rise] for is_rise in (True, False))

    def seconds(transfer: Transfer) -> float:
        return transfer.end_s - transfer.start_s if transfer.trusted else np.nan

    five = len(rises) >= 5 and rises[0].trusted and rises[4].trusted
    return {
        "count": len(rises),
        "rise_s": _mean(map(seconds, rises)),
        "descent_s": _mean(map(seconds, descents)),
        "five_times_s": rises[4].end_s - rises[0].start_s if five else None,
        "transfers": [
            {
                "type": "rise" if transfer.is_rise else "descent",
                "start_s": transfer.start_s,
                "end_s": transfer.end_s,
                "duration_s": seconds(transfer),
            }
            for transfer in transfers
        ],
    }


def _gait(motion: Motion, gait: Gait) -> Measures:
    def seconds(steps: list[Step]) -> float:
        return _mean(step.end_s - step.start_s for step in steps)

    def metres(steps: list[Step]) -> float:
        return _mean(step.length_m for step in steps)

    by_side = [[step for step in gait.steps if step.side == side] for side in SIDES]
    doubtful = gait.walking & ~motion.trusted("pelvis", "neck", "left_ankle", "right_ankle")
    return {
        "steps": len(gait.heel_strikes),
        "cadence_per_min": 60 / seconds(gait.steps),
        "speed_m_s": _mean(step.travel_m for step in gait.steps) / seconds(gait.steps),
        "step_length_m": metres(gait.steps),
        "step_length_by_side_m": _symmetry(*map(metres, by_side)),
        "step_time_by_side_s": _symmetry(*map(seconds, by_side)),
        "heel_strikes_s": gait.heel_strikes,
        "each_step": [step._asdict() for step in gait.steps],
        "walking_s": motion.spans(gait.walking),
        "doubtful_s": motion.spans(doubtful),
    }


def _mean(values: Iterable[float]) -> float:
    """Of those that are not NaN."""
    known = [value for value in values if not np.isnan(value)]
    return float(np.mean(known)) if known else np.nan


def _only(flags: np.ndarray, values: np.ndarray, decimals: int) -> np.ndarray:
    return np.where(flags, values.round(decimals), np.nan)
