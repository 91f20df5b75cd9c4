"""Draw docs/pictures/tradeoff.png: joint error against frame time, by profile and effort.

Both are measured on the same raw frames: pairs of people who walk through furnished rooms.
"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from depthforest.app.benchmark import time_tracker
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.scenes.crossings import FPS, render_crossing
from depthforest.synthetic.scenes.rooms import CAMERA, Visibility
from depthforest.tracker import Tracker

ROOT = Path(__file__).parents[1]
CLIPS, ROUNDS = 8, 5
SETTINGS = [
    ("accurate", 1),
    *((profile, effort) for profile in ("default", "fast") for effort in (1, 0.5, 0.25)),
]


def make_tracker(profile, effort):
    tracker = Tracker(CAMERA, profile=profile)
    tracker.effort = effort
    return tracker


def median_error_cm(clips, setting):
    errors = []
    for clip in clips:
        tracker = make_tracker(*setting)
        for index, frame in enumerate(clip):
            people = tracker.update(frame.depth_mm, index / FPS)
            for truth in frame.joints[Visibility.of(frame).clear]:
                gaps = [np.linalg.norm(person.joints - truth, axis=1) for person in people]
                errors.append(min(gaps, key=np.sum, default=np.ones(len(truth))))
    return 100 * np.median(errors)


def frame_times(clips):
    """The settings take turns, and each keeps its best time."""
    frames = [(frame.depth_mm, index / FPS) for index, frame in enumerate(clips[0])]
    times = [
        [time_tracker(make_tracker(*setting), frames).mean_ms() for setting in SETTINGS]
        for _ in range(ROUNDS)
    ]
    return np.min(times, axis=0)


def main():
    clips = [list(render_crossing(DataConfig(split="test"), index)) for index in range(CLIPS)]
    figure = Figure((6, 3.6), layout="constrained")
    axes, lines = figure.subplots(), {}
    for setting, ms in zip(SETTINGS, frame_times(clips), strict=True):
        point = ms, median_error_cm(clips, setting)
        lines.setdefault(setting[0], []).append(point)
        axes.annotate(setting[1], point, (4, 4), textcoords="offset points", size=8)
    for profile, points in lines.items():
        axes.plot(*zip(*points, strict=True), "o-", label=profile)
    axes.set(xlabel="Milliseconds a frame, two people in a room", ylabel="Median joint error (cm)")
    axes.margins(0.1)
    axes.set_xlim(left=0)
    axes.legend(title="Profile; the numbers are efforts")
    figure.savefig(ROOT / "docs" / "pictures" / "tradeoff.png", dpi=110)


if __name__ == "__main__":
    main()
