"""Frame time as a ratio to a plain kernel that takes turns with it, so that any machine will do.

Each limit is just over half of the ratio on an AMD Zen 4, so that a doubling of the time fails.
A Zen 2 gives little more than half of those ratios, so other processors get lower limits.
"""

import time
from functools import cache

import numba
import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_name

import depthforest as df
from depthforest.synthetic.scenes.living_room import CAMERA, FPS, render_living_room

HALF = df.Camera(320, 240, CAMERA.fx / 2, CAMERA.fy / 2, CAMERA.cx / 2, CAMERA.cy / 2)
LEAST_RATIOS = {
    ("room", "default"): 0.8,
    ("room", "fast"): 1.05,
    ("empty room", "default"): 17.5,
    ("cut-out", "default"): 1.65,
    ("cut-out", "fast"): 2.25,
    ("classify", "default"): 0.62,
}
SHARE = 1.0 if get_host_cpu_name() in ("znver4", "znver5") else 0.55
FRAMES, ROUNDS = 36, 7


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


@cache
def clips():
    rooms = list(render_living_room(FRAMES))
    alone = [(room.depth_mm * (room.owners == 1))[::2, ::2].copy() for room in rooms]
    empty = [room.depth_mm * ((rooms[0].owners | room.owners) == 0) for room in rooms[:2]]
    return {
        "room": (CAMERA, [room.depth_mm for room in rooms], 2),
        "empty room": (CAMERA, empty * FRAMES, 0),
        "cut-out": (HALF, alone, 1),
        "classify": (HALF, alone[::4], 1),
    }


def seconds(work, *arguments):
    start = time.thread_time()
    work(*arguments)
    return time.thread_time() - start


def ratio(case, profile, trackers=1):
    """The plain kernel's time over the mean frame's, which includes the detector's searches."""
    rng, (camera, frames, people) = np.random.default_rng(0), clips()[case]
    forest = rng.uniform(2, 3, (100, 50)), rng.normal(0, 40, (3, 2**11 - 1, 2))
    forest += (rng.normal(0, 0.1, (3, 2**11 - 1)),)
    running = [df.Tracker(camera, profile=profile) for _ in range(trackers)]

    def step(index):
        for tracker in running:
            if case == "classify":
                assert tracker.classify(frames[index]).labels.any()
            else:
                assert len(tracker.update(frames[index], index / FPS)) == people

    plain, own = [], []
    for _ in range(ROUNDS):
        for tracker in running:
            tracker.reset()
        plain.append(min(seconds(plain_forest, *forest) for _ in range(3)))
        own.append([seconds(step, index) for index in range(len(frames))][1:])
    return min(plain) / np.min(own, axis=0).mean()


@pytest.mark.parametrize(("case", "profile"), LEAST_RATIOS)
def test_frame_rate(case, profile):
    assert ratio(case, profile) > SHARE * LEAST_RATIOS[case, profile]


@pytest.mark.parametrize("case", ["room", "cut-out"])
def test_twice_the_work_takes_the_ratio_under_two_thirds(case):
    assert ratio(case, "default", trackers=2) < 2 / 3 * ratio(case, "default")
