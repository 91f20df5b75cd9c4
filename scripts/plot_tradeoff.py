"""Draw docs/pictures/tradeoff.png: accuracy against frame time, by profile and effort."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from depthforest.app.benchmark import time_tracker
from depthforest.evaluation.tally import Tally
from depthforest.synthetic.config import read_data_config
from depthforest.synthetic.render import LabelledFrame
from depthforest.synthetic.scenes.living_room import CAMERA, FPS, render_living_room
from depthforest.synthetic.single import render_single
from depthforest.tracker import Tracker

ROOT = Path(__file__).parents[1]
STILLS = 600
SETTINGS = [(profile, effort) for profile in ("default", "fast") for effort in (1, 0.6, 0.35, 0.2)]


def accuracy(stills: list[LabelledFrame], profile: str, effort: float) -> float:
    tally = Tally()
    for frame in stills:
        tracker = Tracker(frame.camera, profile=profile)
        tracker.effort = effort
        tally.add(tracker, frame.depth_mm, tracker.update(frame.depth_mm), frame.joints[0])
    return tally.scores()["within_10cm"]


def frame_times() -> np.ndarray:
    rooms = enumerate(render_living_room(30))
    clip = [(room.depth_mm * (room.owners == 1), index / FPS) for index, room in rooms]

    def mean_ms(profile: str, effort: float) -> float:
        tracker = Tracker(CAMERA, profile=profile)
        tracker.effort = effort
        return time_tracker(tracker, clip).mean_ms()

    return np.min([[mean_ms(*setting) for setting in SETTINGS] for _ in range(15)], axis=0)


def main() -> None:
    data = read_data_config(ROOT / "configs" / "test.toml")
    stills = [render_single(data, index) for index in range(STILLS)]
    times, figure = frame_times(), Figure((6, 3.6), layout="constrained")
    axes, lines = figure.subplots(), {}
    for (profile, effort), ms in zip(SETTINGS, times, strict=True):
        point = ms, accuracy(stills, profile, effort)
        lines.setdefault(profile, []).append(point)
        axes.annotate(effort, point, (4, -11), textcoords="offset points", size=8)
    for profile, points in lines.items():
        axes.plot(*zip(*points, strict=True), "o-", label=profile)
    axes.set(xlabel="Milliseconds a frame, one person", ylabel="Joints within 10 cm (%)")
    axes.margins(0.1)
    axes.legend(title="Profile; the numbers are efforts", loc="lower right")
    figure.savefig(ROOT / "docs" / "pictures" / "tradeoff.png", dpi=110)


if __name__ == "__main__":
    main()
