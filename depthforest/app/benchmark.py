"""Frame times against a budget."""

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.tracker import Tracker

TOTAL = "whole frame"


class Times(NamedTuple):
    """Milliseconds for each frame, by stage and for the `TOTAL`."""

    stages: dict[str, np.ndarray]
    people: float
    """Found in a frame, on average."""

    def mean_ms(self) -> float:
        return float(self.stages[TOTAL].mean())

    def p99_ms(self) -> float:
        return float(np.percentile(self.stages[TOTAL], 99))

    def summary(self, fps: float) -> str:
        mean, budget = self.mean_ms(), 1000 / fps
        verdict = "within" if self.p99_ms() <= budget else "OVER"
        return (
            f"{1000 / mean:.0f} frames a second with {self.people:.1f} people; the 99th percentile "
            f"frame takes {self.p99_ms():.2f} ms, {verdict} "
            f"the budget of {budget:.2f} ms ({fps:g} frames a second)"
        )

    def table(self) -> str:
        rows = [
            f"{stage:14}{np.median(ms):10.3f}{np.percentile(ms, 99):10.3f}"
            for stage, ms in self.stages.items()
        ]
        return "\n".join([f"{'stage':14}{'median ms':>10}{'99% ms':>10}", *rows])


def time_tracker(
    tracker: Tracker, frames: Sequence[tuple[np.ndarray, float]], passes: int = 1
) -> Times:
    """Track (depth, timestamp) frames `passes` times, after one pass that compiles and warms up."""
    if not frames:
        raise DepthforestError("there are no frames to time; give a source that has some")
    laps, people = [], []
    for _ in range(1 + passes):
        tracker.reset()
        for depth, timestamp in frames:
            start = perf_counter()
            people.append(len(tracker.update(depth, timestamp)))
            laps.append({**tracker.timings, TOTAL: perf_counter() - start})
    timed = laps[len(frames) :]
    stages = {stage: 1000 * np.array([lap[stage] for lap in timed]) for stage in timed[0]}
    return Times(stages, float(np.mean(people)))
