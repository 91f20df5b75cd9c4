"""Count repetitions of a movement from the turning points of a joint angle."""

from typing import NamedTuple

import numpy as np

MIN_SWING_DEG = 20.0
SWING_SHARE = 0.5
"""A movement counts if it covers this share of the angle's range, and `MIN_SWING_DEG`."""
REST_SHARE = 0.1
"""A repetition starts and ends where the angle is within this share of its swing from rest."""


class Repetition(NamedTuple):
    start_s: float
    end_s: float
    min: float
    max: float


def find_repetitions(times: np.ndarray, degrees: np.ndarray) -> list[Repetition]:
    """Each movement away from the first position and back again."""
    if not len(degrees):
        return []
    turns = turning_points(degrees, max(MIN_SWING_DEG, SWING_SHARE * float(np.ptp(degrees))))
    repetitions = []
    for start, peak, end in zip(turns[::2], turns[1::2], turns[2::2], strict=False):
        leaving, returning = degrees[start : peak + 1], degrees[peak : end + 1]
        first = start + np.flatnonzero(progress_of(leaving) <= REST_SHARE)[-1]
        last = peak + np.flatnonzero(progress_of(returning) >= 1 - REST_SHARE)[0]
        own = degrees[start : end + 1]
        repetitions.append(Repetition(times[first], times[last], own.min(), own.max()))
    return repetitions


def turning_points(values: np.ndarray, swing: float) -> list[int]:
    """Indexes of alternate minima and maxima, each at least `swing` from the one before.

    This is peak detection with hysteresis. The first and last may be the ends of `values`.
    """
    samples, turns = values.tolist(), []
    low = high = direction = 0
    for index, value in enumerate(samples):
        low = index if value < samples[low] else low
        high = index if value > samples[high] else high
        if direction <= 0 and value - samples[low] >= swing:
            turns.append(low)
            direction, high = 1, index
        elif direction >= 0 and samples[high] - value >= swing:
            turns.append(high)
            direction, low = -1, index
    return [*turns, high if direction > 0 else low] if turns else []


def progress_of(values: np.ndarray) -> np.ndarray:
    """`values` scaled to start at 0 and end at 1."""
    return (values - values[0]) / (values[-1] - values[0])
