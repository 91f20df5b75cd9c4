"""Choose the tracker's hand-set constants on rendered validation scenes, each by a stated rule.

python scripts/choose_constants.py CLIPS [NAME ...]

CLIPS is a folder of BVH files of unbroken motion. It prints the figures and the choices; copy a
choice into the source. Run it again after retraining the body model.
"""

import argparse
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numba
import numpy as np

from depthforest.body import feet
from depthforest.evaluation.scores import HIT_M
from depthforest.evaluation.tally import visible_joints
from depthforest.pose import segmentation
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
SAME_PERSON_M, PLANTED_M, WILD_M = 0.4, 0.01, 0.25
NOISE = 0.6
"""In percentage points: about how far a figure moves after an unrelated change."""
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


def cut_out(take):
    """As by a camera that removes the background, and with the floor 2 to 8 cm of the feet."""
    rng = np.random.default_rng(0)
    for frame in take:
        points = frame.camera.unproject(frame.depth_mm / 1000)
        is_kept = points @ frame.floor.up + frame.floor.height_m > rng.uniform(0.02, 0.08)
        yield replace(frame, depth_mm=frame.depth_mm * (is_kept & (frame.owners > 0)))


def tracked(clips):
    for clip in clips:
        tracker = Tracker(clip[0].camera)
        for index, frame in enumerate(clip):
            yield frame, tracker.update(frame.depth_mm, index / FPS)


def errors_and_confidence(clips):
    """(people, 20) errors, confidence and visibility, for all in clear view. NaN if missed."""
    rows, missed = [], np.full(20, np.nan)
    for frame, people in tracked(clips):
        for index in np.flatnonzero(Visibility.of(frame).clear):
            gaps = [np.linalg.norm(p.joints - frame.joints[index], axis=1) for p in people]
            nearest = min(range(len(people)), key=lambda i: gaps[i].sum(), default=None)
            is_found = people and gaps[nearest][ENDS].mean() < SAME_PERSON_M
            found = (gaps[nearest], people[nearest].confidence) if is_found else (missed, missed)
            rows.append((*found, visible_joints(frame, index)))
    return map(np.array, zip(*rows, strict=True))


def percent_right(clips):
    errors, _, _ = errors_and_confidence(clips)
    return 100 * np.mean(errors < HIT_M)


def planted_wander(take):
    """An ankle's root mean square motion, for each second in which the true one keeps still."""
    missed, second = np.full((20, 3), np.nan), int(FPS)
    found = np.array([people[0].joints if people else missed for _, people in tracked([take])])
    truth = np.array([frame.joints[0] for frame in take])
    for start in range(second, len(take) - second + 1, second // 2):
        for ankle in ANKLES:
            if np.ptp(truth[start : start + second, ankle], axis=0).max() < PLANTED_M:
                yield np.sqrt(found[start : start + second, ankle].var(axis=0).sum())


@contextmanager
def recompiled(module, name, value, *kernels):
    """A kernel holds its constants from when it was compiled. These copies are not cached."""
    copies = {k: numba.njit(getattr(module, k).py_func, error_model="numpy") for k in kernels}
    with patch.multiple(module, **{name: value}, **copies):
        yield


def sweep(values, measure):
    figures = {}
    for value in values:
        figures[value] = measure(value)
        print(f"  {value}: {figures[value]:.2f}", flush=True)
    return figures


def middle_of_best(figures):
    """Figures within `NOISE` of the highest cannot be told apart, so this is their values' mean."""
    best = max(figures.values())
    return round(np.mean([v for v, figure in figures.items() if figure > best - NOISE]).item(), 2)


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
    return middle_of_best({bias: -cost for bias, cost in figures.items()})


def side_by_side_m(_):
    """The gap that the heads, and the pelvises, of 99% of pairs who touch exceed."""
    pairs = [touching(CONFIG, stream(CONFIG.seed, CONFIG.split, "pair", i)) for i in range(PAIRS)]
    ends = np.array([[person.joints[ENDS] for person in pair.people] for pair in pairs])
    gaps = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=2).min(axis=1)
    return round(float(np.percentile(gaps, 1)), 2)


def decided(folder):
    """The lowest that loses under 0.3 points of joints in video, against running every tree."""

    def accuracy(logit):
        with recompiled(segmentation, "DECIDED", logit, "_classify"):
            return percent_right(videos(folder))

    figures = sweep((1.0, 2.0, 3.0, 4.0, 1000.0), accuracy)
    return min(logit for logit, figure in figures.items() if figure > figures[1000.0] - 0.3)


def hold_m(folder):
    """The hold with which planted ankles wander least, in mm on average, in rooms and cut out."""
    clips = takes(folder) + [list(cut_out(take)) for take in takes(folder)]

    def wander_mm(metres):
        with recompiled(feet, "HOLD_M", metres, "_update"):
            return 1000 * np.nanmean([m for take in clips for m in planted_wander(take)])

    figures = sweep((0.02, 0.03, 0.04, 0.05, 0.06, 0.07), wander_mm)
    return min(figures, key=figures.get)


def odds(folder):
    """The widest margin over both aims for visible joints, in single frames and in video.

    Of those over 25 cm off 70% have a confidence under 0.5, and of the right ones 85% have more.
    """
    with recompiled(track, "ODDS", 1.0, "_cautious", "_states"):
        results = [list(errors_and_confidence(clips)) for clips in (rooms(), videos(folder))]

    def margin(factor):
        margins = []
        for errors, confidence, visible in results:
            is_sure = factor * confidence >= 1 - confidence
            margins.append(100 * np.mean(~is_sure[visible & (errors > WILD_M)]) - 70)
            margins.append(100 * np.mean(is_sure[visible & (errors < HIT_M)]) - 85)
        return min(margins)

    figures = sweep((0.25, 0.3, 0.4, 0.5, 0.7, 1.0, 1.5), margin)
    return middle_of_best(figures)


def main():
    rules = verifier_bias, side_by_side_m, decided, hold_m, odds
    by_name = {rule.__name__: rule for rule in rules}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clips", type=Path)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(by_name)}; all by default")
    arguments = parser.parse_args()
    for name in arguments.names or by_name:
        print(f"{name}: {by_name[name].__doc__.splitlines()[0]}", flush=True)
        print(f"  choose {by_name[name](arguments.clips)}", flush=True)


if __name__ == "__main__":
    main()
