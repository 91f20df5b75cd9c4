"""Choose the tracker's hand-set constants on rendered validation scenes, each by a stated rule.

python scripts/choose_constants.py CLIPS [NAME ...]

CLIPS is a folder of BVH files of unbroken motion. It prints the figures and the choices; copy a
choice into the source. Run it again after retraining the body model.
"""

import argparse
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np
from scipy.optimize import minimize_scalar

from depthforest.body import feet
from depthforest.evaluation.scores import HIT_M
from depthforest.pose import segmentation
from depthforest.pose.estimator import PROFILES
from depthforest.skeleton import JOINT
from depthforest.synthetic.config import read_data_config
from depthforest.synthetic.dataset import render_frames
from depthforest.synthetic.people.figure import stream
from depthforest.synthetic.scenes.activities import touching
from depthforest.synthetic.scenes.crossings import render_crossing
from depthforest.synthetic.scenes.rooms import Visibility
from depthforest.synthetic.scenes.takes import FPS, render_take
from depthforest.tracker import Tracker
from depthforest.tracking import observation, track

CONFIG = read_data_config(Path(__file__).parents[1] / "configs/rooms-validation.toml")
CROSSINGS, TAKE_FRAMES, PAIRS = 24, 200, 1000
SAME_PERSON_M = 0.4
ANKLES = [JOINT["left_ankle"], JOINT["right_ankle"]]
ENDS = [JOINT["pelvis"], JOINT["head"]]


@cache
def rooms():
    return [[frame] for frame in render_frames(CONFIG, range(CONFIG.frames))]


@cache
def takes(folder):
    paths = enumerate(sorted(folder.glob("*.bvh")))
    return [list(render_take(CONFIG, path, index, TAKE_FRAMES)) for index, path in paths]


@cache
def videos(folder):
    return takes(folder) + [list(render_crossing(CONFIG, index)) for index in range(CROSSINGS)]


def tracked(clips):
    for clip in clips:
        tracker = Tracker(clip[0].camera)
        for index, frame in enumerate(clip):
            yield frame, tracker.update(frame.depth_mm, index / FPS)


def errors_and_confidence(clips):
    """Two (people, 20) arrays, for everyone in clear view. Those who are missed have NaN."""
    errors, confidence, missed = [], [], np.full(20, np.nan)
    for frame, people in tracked(clips):
        for truth in frame.joints[Visibility.of(frame).clear]:
            gaps = [np.linalg.norm(person.joints - truth, axis=1) for person in people]
            nearest = min(range(len(people)), key=lambda i: gaps[i].sum(), default=None)
            is_found = people and gaps[nearest][ENDS].mean() < SAME_PERSON_M
            errors.append(gaps[nearest] if is_found else missed)
            confidence.append(people[nearest].confidence if is_found else missed)
    return np.array(errors), np.array(confidence, float)


def percent_right(clips):
    return 100 * np.mean(errors_and_confidence(clips)[0] < HIT_M)


@contextmanager
def recompiled(module, name, value, kernel):
    """A kernel holds its constants from when it was compiled. This copy is not cached."""
    copy = numba.njit(getattr(module, kernel).py_func, error_model="numpy")
    with patch.object(module, name, value), patch.object(module, kernel, copy):
        yield


def sweep(values, measure):
    figures = {}
    for value in values:
        figures[value] = measure(value)
        print(f"  {value}: {figures[value]:.2f}", flush=True)
    return figures


def verifier_bias(_):
    """The fewest miscounts in 100 single frames, with a ghost as bad as two missed people."""

    def miscounts(bias):
        costs = []
        with patch.object(observation, "VERIFIER_BIAS", bias):
            for frame, people in tracked(rooms()):
                visible = Visibility.of(frame)
                missed, ghosts = visible.clear.sum() - len(people), len(people) - visible.seen.sum()
                costs.append(max(missed, 0) + 2 * max(ghosts, 0))
        return 100 * np.mean(costs)

    figures = sweep((-0.9, -0.6, -0.3, 0.0, 0.3, 0.6), miscounts)
    return min(figures, key=figures.get)


def side_by_side_m(_):
    """The gap that the heads, and the pelvises, of 99% of pairs who touch exceed."""
    pairs = [touching(CONFIG, stream(CONFIG.seed, CONFIG.split, "pair", i)) for i in range(PAIRS)]
    ends = np.array([[person.joints[ENDS] for person in pair.people] for pair in pairs])
    gaps = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=2).min(axis=1)
    return round(np.percentile(gaps, 1), 2)


def decided(folder):
    """The lowest that loses under 0.3 points of joints in video, against running every tree."""

    def accuracy(logit):
        with recompiled(segmentation, "DECIDED", logit, "_classify"):
            return percent_right(videos(folder))

    figures = sweep((1.0, 2.0, 3.0, 4.0, 1000.0), accuracy)
    return min(logit for logit, figure in figures.items() if figure > figures[1000.0] - 0.3)


def default_cells(folder):
    """The fewest cells that lose under a point of joints in video, against 400."""

    def accuracy(cells):
        profile = PROFILES["default"]._replace(early_cells=cells[0], last_cells=cells[1])
        with patch.dict(PROFILES, default=profile):
            return percent_right(videos(folder))

    figures = sweep(((60, 65), (80, 90), (100, 110), (130, 145), (200, 220), (400, 400)), accuracy)
    return min(cells for cells, figure in figures.items() if figure > figures[400, 400] - 1)


def hold_m(folder):
    """The firmest hold that adds under 5% to the ankles' median error, in mm, against none."""

    def error_mm(metres):
        with recompiled(feet, "HOLD_M", metres, "_update"):
            return 1000 * np.nanmedian(errors_and_confidence(takes(folder))[0][:, ANKLES])

    figures = sweep((1e-6, 0.03, 0.04, 0.05, 0.06, 0.07, 0.08), error_mm)
    return max(metres for metres, figure in figures.items() if figure < 1.05 * figures[1e-6])


def odds(folder):
    """The least log loss of a joint's confidence, with single frames and video weighed alike."""
    with recompiled(track, "ODDS", 1.0, "_states"):
        results = [errors_and_confidence(clips) for clips in (rooms(), videos(folder))]

    def loss(factor):
        total = 0.0
        for errors, confidence in results:
            scaled = (factor * confidence / (factor * confidence + 1 - confidence)).clip(0.01, 0.99)
            total -= np.nanmean(np.log(np.where(errors < HIT_M, scaled, 1 - scaled)))
        return total

    return round(minimize_scalar(loss, bounds=(0.2, 5)).x, 2)


def main():
    rules = verifier_bias, side_by_side_m, decided, default_cells, hold_m, odds
    by_name = {rule.__name__: rule for rule in rules}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(by_name)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.names or by_name:
        print(f"{name}: {by_name[name].__doc__}", flush=True)
        print(f"  choose {by_name[name](arguments.clips)}", flush=True)


if __name__ == "__main__":
    main()
