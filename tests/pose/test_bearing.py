"""People who lie down, through the tracker with the shipped models."""

import numpy as np
import pytest

import depthforest as df
from depthforest.pose import bearing
from depthforest.pose.crop import Crop
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import turn
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.people.motion import walk
from depthforest.synthetic.render import render
from depthforest.synthetic.scenes.rooms import CAMERA, render_still
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

ADULTS = DataConfig(split="validation", child_share=0.0, bodies=10)


def hits(people, frame):
    shares = [np.mean(np.linalg.norm(p.joints - frame.joints[0], axis=1) < 0.1) for p in people]
    return max(shares, default=0)


def test_turning_finds_more_joints_of_people_on_beds(monkeypatch):
    frames = [render_still(ADULTS, index, "lying") for index in range(30)]

    def score():
        return np.mean([hits(df.Tracker(CAMERA).update(f.depth_mm), f) for f in frames])

    turned = score()
    monkeypatch.setattr(bearing, "SURE", 0)
    assert turned > score() + 0.05


@pytest.mark.parametrize("way", [1, -1])
def test_someone_is_followed_head_over_heels_and_back(way):
    """A cut-out that turns about its middle until the head is lower than the feet."""
    rng, view = np.random.default_rng(0), View(CAMERA, aim(0), (0, 0, 3))
    figure = random_body(ADULTS, rng).posed(walk(0.3)).moved(None, (0, -0.9, 0))
    tracker, seconds = df.Tracker(CAMERA), 0.0
    for angles in (range(0, 121, 10), range(120, -1, -10)):
        for angle in [*angles, *[angles[-1]] * 8]:
            posed = figure.moved(turn("z", way * angle), (0, 0, 0))
            frame = render([posed], view, Sensor("time_of_flight", 0.5, 0), rng)
            people = tracker.update(frame.depth_mm, seconds := seconds + 0.1)
        assert hits(people, frame) >= 0.9
        on_body = frame.owners > 0
        assert np.mean(tracker.classify().labels[on_body] == frame.parts[on_body]) > 0.7


def test_specks_that_vanish_when_turned_are_cut_upright():
    rng, crop, vanished = np.random.default_rng(0), Crop(), 0
    for _ in range(300):
        depth = np.zeros((480, 640), np.uint16)
        columns = rng.integers(150, 490, 20)
        depth[80 + columns // 2, columns] = 3000
        mask = (depth > 0).view(np.uint8), 1, (0, 0, 480, 640)
        crop.cut(depth, *mask, CAMERA, (0.0, -1.0, 0.0), None)
        lying = bearing.Bearing()
        lying._head_end = np.array([1.0, 0, 0])
        if crop.count and bearing._level_axis(crop, bearing.RISEN_DEG) is not None:
            vanished += lying.apply(crop) is None
            assert crop.count
    assert vanished
