"""Frame time as a ratio to a plain kernel that takes turns with it, so that any machine will do.

The limits are about two thirds of the ratios on a shared Skylake Xeon, to leave room for noise.
"""

import time

import numba
import numpy as np
import pytest

import depthforest as df
from depthforest.pose import estimator
from depthforest.synthetic.scenes.living_room import CAMERA, render_living_room

HALF = df.Camera(320, 240, CAMERA.fx / 2, CAMERA.fy / 2, CAMERA.cx / 2, CAMERA.cy / 2)
LEAST_RATIOS = {
    ("one person", "default"): 0.8,
    ("one person", "fast"): 1.25,
    ("classify", "default"): 0.52,
    ("classify", "fast"): 0.6,
    ("room", "default"): 0.27,
    ("room", "fast"): 0.4,
}


@numba.njit
def plain_forest(image, offsets, thresholds):
    """Three trees over 5,000 pixels, one node after another. They are small enough for any
    processor's cache, whose size would otherwise decide the ratios."""
    total = 0
    for y in range(100):
        for x in range(50):
            for tree in range(3):
                node = 0
                while node < len(thresholds[tree]):
                    a, b = (
                        offsets[tree, node, 0] / image[y, x],
                        offsets[tree, node, 1] / image[y, x],
                    )
                    probe = image[min(max(y + int(a), 0), 99), min(max(x + int(b), 0), 49)]
                    node = 2 * node + (2 if probe - image[y, x] > thresholds[tree, node] else 1)
                total += node
    return total


@pytest.fixture(scope="module")
def ratio():
    rng, rooms = np.random.default_rng(0), list(render_living_room(20))
    forest = rng.uniform(2, 3, (100, 50)), rng.normal(0, 40, (3, 2**11 - 1, 2))
    forest += (rng.normal(0, 0.1, (3, 2**11 - 1)),)
    alone = [(room.depth_mm * (room.owners == 1))[::2, ::2].copy() for room in rooms]

    def seconds(work, *arguments):
        start = time.thread_time()
        work(*arguments)
        return time.thread_time() - start

    def measure(case, profile):
        tracker = df.Tracker(CAMERA if case == "room" else HALF, profile=profile)
        frames = [room.depth_mm for room in rooms] if case == "room" else alone
        step = tracker.classify if case == "classify" else tracker.update
        assert len(tracker.update(frames[0])) == 1 + (case == "room")
        ratios = []
        for _ in range(7):
            plain = min(seconds(plain_forest, *forest) for _ in range(3))
            ratios.append(plain / np.median([seconds(step, frame) for frame in frames]))
        return np.median(ratios)

    return measure


@pytest.mark.parametrize(("case", "profile"), LEAST_RATIOS)
def test_frame_rate(ratio, case, profile):
    assert ratio(case, profile) > LEAST_RATIOS[case, profile]


@pytest.mark.parametrize(("stage", "times"), [("find_modes", 60), ("assemble", 700)])
def test_the_limit_catches_a_slowed_stage(ratio, monkeypatch, stage, times):
    quick = getattr(estimator, stage)
    monkeypatch.setattr(estimator, stage, lambda *given: [quick(*given) for _ in range(times)][-1])
    assert ratio("one person", "default") < LEAST_RATIOS["one person", "default"]
