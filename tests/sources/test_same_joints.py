"""Where depth, intrinsics and times are equal, the format makes no difference to the joints."""

from functools import cache

import numpy as np
import pytest

from depthforest import Camera, Tracker, open_source
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.people import motion
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim
from tests.sources import formats
from tests.sources.test_formats import every_format, options_for

# A mode of the Azure Kinect, so that its recording can hold the clip too.
CAMERA = Camera(320, 288, 256, 256, 159.5, 143.5)


def joints(frames, camera):
    tracker = Tracker(camera)
    return np.array([[person.joints for person in tracker.update(*frame)] for frame in frames])


@cache
def wave():
    rng, view = np.random.default_rng(0), View(CAMERA, aim(0), (0, 1, 2.8))
    body, sensor = random_body(DataConfig(bodies=1, child_share=0.0), rng), Sensor("time_of_flight")
    frames = [render([body.posed(motion.wave(n / 25))], view, sensor, rng) for n in range(4)]
    clip = formats.Clip(np.array([frame.depth_mm for frame in frames]), CAMERA)
    expected = joints([(depth, n / 25) for n, depth in enumerate(clip.depth)], CAMERA)
    assert expected.shape == (4, 1, 20, 3)
    assert np.median(np.linalg.norm(expected - [f.joints for f in frames], axis=-1)) < 0.1
    return clip, expected


def tracked(path, **options):
    with open_source(path, **options) as source:
        return joints([(frame.depth, frame.timestamp) for frame in source], source.camera)


@every_format
def test_joints_are_identical(tmp_path, name, write, lacks):
    clip, expected = wave()
    write(tmp_path / name, clip)
    # OpenNI2 keeps a rounded field of view in place of intrinsics.
    options = options_for(clip, "camera" if name.endswith(".oni") else lacks)
    assert np.array_equal(tracked(tmp_path / name, **options), expected)


@pytest.mark.parametrize("distortion", [(0,) * 8, (0.5, 0, 0, 0, 0, 0.9, 0, 0)])
def test_a_kinect_file_and_its_recording_track_alike(tmp_path, cli, distortion):
    clip, expected = wave()
    formats.write_kinect(tmp_path / "a.mkv", clip, distortion)
    assert cli("record", "a.mkv", "--out", "a.dfrec").returncode == 0
    direct = tracked(tmp_path / "a.mkv")
    assert np.array_equal(tracked(tmp_path / "a.dfrec"), direct)
    assert np.array_equal(direct, expected) == (not any(distortion))
