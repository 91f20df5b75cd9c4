import numpy as np
import pytest

from depthforest.body.smoothing import Smoother
from depthforest.coordinates import Clock

SURE = np.full(1, 0.95, np.float32)


def smoothed(path, fps):
    smoother = Smoother(path[0])
    return np.array([smoother.step(joints, SURE, 1 / fps) for joints in path])


def test_noise_on_a_still_joint_is_cut_to_a_third():
    noise = np.random.default_rng(0).normal(0, 0.005, (600, 1, 3))
    assert smoothed(noise, 30)[60:].std() < noise.std() / 3


@pytest.mark.parametrize("fps", [15, 30, 90])
def test_a_fast_joint_trails_by_under_a_thirtieth_of_a_second(fps):
    path = (np.arange(fps) / fps)[:, None, None] * (1.5, 0, 0)
    assert 0 <= (path - smoothed(path, fps))[fps // 3 :, 0, 0].max() < 1.5 / 30


def test_a_doubtful_joint_is_held_on_a_sure_body_and_followed_on_a_doubtful_one():
    def moved(others):
        smoother, confidence = Smoother(np.zeros((20, 3))), np.float32([0.4, *[others] * 19])
        for position in [0.0] * 60 + [0.06] * 8:
            joints = smoother.step(np.full((20, 3), position), confidence, 1 / 30)
        return joints[0, 0] / 0.06

    assert moved(0.95) < 1 / 3 and moved(0.4) > 2 / 3


def test_the_clock_only_goes_forward():
    clock = Clock()
    stamps = [5.0, 5.1, 5.1, 2.0, None, float("nan"), 3.0, 3.5, float("inf")]
    steps = np.diff([clock.tick(stamp) for stamp in stamps])
    np.testing.assert_allclose(steps, [0.1, *[1 / 30] * 5, 0.5, 1 / 30])
