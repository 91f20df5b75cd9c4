"""Find rises from a seat and descents onto it, and time them by the height of the pelvis."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from depthforest.analysis.angles import UP, between
from depthforest.analysis.motion import Motion, runs, unit
from depthforest.analysis.repetitions import progress_of, turning_points

MIN_RISE_THIGHS = 0.4
"""The least rise of the pelvis, in thigh lengths."""
SEATED_DEG, STANDING_DEG = 55.0, 30.0
"""The thighs' angle from the vertical is above the first when seated, and below the second when
standing."""
BEHIND_THIGHS = 0.35
"""On a seat the trunk can be this far behind the ankles. In a squat it must be over the feet."""
LYING_DEG = 60.0
EDGE_SHARE = 0.1
"""A transfer is timed from 10% to 90% of the change in height, as a rise time is."""


class Transfer(NamedTuple):
    is_rise: bool
    start_s: float
    end_s: float
    trusted: bool


def find_transfers(motion: Motion) -> list[Transfer]:
    thighs = [motion[f"{side}_knee"] - motion[f"{side}_hip"] for side in ("left", "right")]
    thigh_m = float(np.median(np.linalg.norm(thighs, axis=2)))
    slopes = [motion.filtered(np.degrees(between(thigh, -UP))) for thigh in thighs]
    trunk = motion["neck"] - motion["pelvis"]
    upright = np.degrees(between(trunk, UP)) < LYING_DEG
    feet = (motion["left_ankle"] + motion["right_ankle"]) / 2
    ahead = unit((thighs[0] + thighs[1]) * (1, 0, 1))
    behind = motion.filtered(np.vecdot(feet - motion["pelvis"] - trunk / 2, ahead))
    seated = upright & (np.minimum(*slopes) > SEATED_DEG) & (behind > BEHIND_THIGHS * thigh_m)
    standing = upright & (np.mean(slopes, axis=0) < STANDING_DEG)
    height, trusted = motion.filtered(motion["pelvis"][:, 1]), motion.trusted("pelvis", "neck")

    transfers = []
    for run in runs(motion.present):
        turns = [run.start + t for t in turning_points(height[run], MIN_RISE_THIGHS * thigh_m)]
        # The phases, low and high in turn, meet where the pelvis is half way.
        middles = [
            a + int(np.argmax(progress_of(height[a : b + 1]) >= 0.5)) for a, b in pairwise(turns)
        ]
        phases = [slice(*ends) for ends in pairwise([run.start, *middles, run.stop])]
        for before, after in pairwise(phases):
            is_rise = height[after].mean() > height[before].mean()
            low, high = (before, after) if is_rise else (after, before)
            if not (seated[low].any() and standing[high].any()):
                continue
            # Near the extremes, since the thresholds above take in part of the movement.
            bottom = np.quantile(height[low][seated[low]], 0.15)
            top = np.quantile(height[high][standing[high]], 0.85)
            old, new = (bottom, top) if is_rise else (top, bottom)
            progress = (height[before.start : after.stop] - old) / (new - old)
            middle = after.start - before.start
            started = np.flatnonzero(progress[:middle] <= EDGE_SHARE)
            ended = middle + np.flatnonzero(progress[middle:] >= 1 - EDGE_SHARE)
            if len(started) and len(ended):
                span = slice(before.start + started[-1], before.start + ended[0] + 1)
                own, times = progress[started[-1] : ended[0] + 1], motion.times[span]
                start = np.interp(EDGE_SHARE, own[:2], times[:2])
                end = np.interp(1 - EDGE_SHARE, own[-2:], times[-2:])
                transfers.append(Transfer(bool(is_rise), start, end, bool(trusted[span].all())))
    return transfers
