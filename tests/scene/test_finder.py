from functools import cache
from pathlib import Path

import numpy as np
import pytest

from depthforest.archive import read_archive, write_archive
from depthforest.camera import Camera
from depthforest.errors import DepthforestError
from depthforest.scene.finder import PeopleFinder
from depthforest.scene.model import KIND, SHIPPED, VERSION
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import box
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.people.motion import wave
from depthforest.synthetic.render import render
from depthforest.synthetic.rooms import clutter, furniture
from depthforest.synthetic.rooms.shapes import merge
from depthforest.synthetic.scenes.crossings import FPS, render_crossing
from depthforest.synthetic.scenes.rooms import CAMERA, Visibility, render_room
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

DATA = DataConfig(split="test", bodies=8, child_share=0.0)


@cache
def picture(places=((-0.7, -3.0), (0.6, -3.3)), tilt=8, roll=0, height=1.3, pan=0, walls=True):
    rng = np.random.default_rng(0)
    people = [random_body(DATA, rng).posed(wave(0.0)).moved(None, (x, 0, z)) for x, z in places]
    room = [
        box((0, 1.6, -1.5), (6, 3.2, 7)),
        merge(furniture.chair(rng)).moved(None, (0, 0, -4.3)),
        merge(clutter.pillar(rng)).moved(None, (1.7, 0, -3.8)),
        merge(clutter.coat_stand(rng)).moved(None, (-1.8, 0, -4.0)),
    ]
    view = View(CAMERA, aim(tilt, pan, roll), (0, height, 0))
    return render(people + room * walls, view, Sensor("structured_light", 0.7), rng)


def overlaps(scene, frame):
    """Each true person's best intersection over union."""
    masks = [scene.owners == k + 1 for k in range(len(scene.bodies))]
    truths = [frame.owners == k + 1 for k in range(len(frame.joints))]
    return [max((m & t).sum() / (m | t).sum() for m in masks) for t in truths]


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("walls", [False, True])
def test_the_first_frame_gives_whole_people(fast, walls):
    frame = picture(walls=walls)
    scene = PeopleFinder(CAMERA, fast=fast).update(frame.depth_mm)
    assert [body.id for body in scene.bodies] == [1, 2]
    assert min(overlaps(scene, frame)) > 0.85
    assert (scene.floor is not None) == walls
    for label, body in enumerate(scene.bodies, 1):
        top, left, bottom, right = body.box
        inside = scene.owners[top:bottom, left:right]
        assert (inside == label).sum() == (scene.owners == label).sum()


def test_a_chair_a_pillar_and_coats_are_nobody():
    assert not PeopleFinder(CAMERA).update(picture(places=()).depth_mm).bodies


@pytest.mark.parametrize("roll", [45, 90, 180, 270])
@pytest.mark.parametrize("given", [False, True])
def test_any_roll(roll, given):
    frame = picture(roll=roll)
    scene = PeopleFinder(CAMERA, roll=roll if given else None).update(frame.depth_mm)
    assert np.dot(scene.up, frame.floor.up) > 0.999
    assert len(scene.bodies) == 2
    assert min(overlaps(scene, frame)) > 0.8


@pytest.mark.parametrize("empty_frames", [0, 15])
def test_straight_down(empty_frames):
    finder, frame = PeopleFinder(CAMERA), picture(((0.1, -0.2),), 88, height=2.9)
    for _ in range(empty_frames):
        finder.update(picture((), 88, height=2.9).depth_mm)
    for _ in range(1 + empty_frames):
        scene = finder.update(frame.depth_mm)
    assert scene.floor.height_m == pytest.approx(2.9, abs=0.03)
    assert len(scene.bodies) == 1
    assert overlaps(scene, frame)[0] > 0.8


def test_a_wall_ahead_is_no_floor():
    scene = PeopleFinder(CAMERA).update(picture(tilt=-12, height=1.2).depth_mm)
    assert (scene.floor, len(scene.bodies)) == (None, 2)


def test_still_people_stay_whatever_the_clock_and_camera_do():
    finder = PeopleFinder(CAMERA)
    for timestamp in [*np.arange(100) / 10, None, 3.0, 3.0, float("nan"), -5.0]:
        scene = finder.update(picture().depth_mm, timestamp)
        assert [body.id for body in scene.bodies] == [1, 2]
    assert min(overlaps(scene, picture())) > 0.85
    for step in range(1, 8):
        frame = picture(tilt=8 + step, pan=step)
        scene = finder.update(frame.depth_mm)
        assert [body.id for body in scene.bodies] == [1, 2]
    assert scene.floor.tilt_deg == pytest.approx(15, abs=0.5)


def test_looking_changes_nothing_and_reset_forgets():
    finder, plain = PeopleFinder(CAMERA), PeopleFinder(CAMERA)
    finder.update(picture(roll=90).depth_mm)
    finder.reset()
    for frame in (picture(), picture(pan=2)):
        finder.look(picture(roll=180).depth_mm)
        seen, expected = finder.update(frame.depth_mm), plain.update(frame.depth_mm)
        assert (seen.bodies, seen.floor) == (expected.bodies, expected.floor)
        assert np.array_equal(seen.owners, expected.owners)


def test_identities_survive_a_crossing():
    finder, names = PeopleFinder(CAMERA), [set(), set()]
    for number, frame in enumerate(render_crossing(DATA, 1)):
        scene = finder.update(frame.depth_mm, number / FPS)
        for person in np.flatnonzero(Visibility.of(frame).clear):
            label = np.bincount(scene.owners[frame.owners == person + 1]).argmax()
            names[person] |= {scene.bodies[label - 1].id} if label else set()
    assert sorted(names, key=min) == [{1}, {2}]


def test_most_unseen_rooms_are_counted_right():
    right = 0
    for index in range(40):
        frame = render_room(DATA, index)
        count, truth = len(PeopleFinder(CAMERA).look(frame.depth_mm).bodies), Visibility.of(frame)
        right += truth.clear.sum() <= count <= truth.seen.sum()
    assert right >= 26


@pytest.mark.parametrize(
    "camera",
    [
        Camera(1, 1, 1.0, 1.0, 0.0, 0.0),
        Camera(3, 200, 500.0, 20.0, -900.0, 7.0),
        Camera(400, 2, 1e-6, 1e-6, 200.0, 1.0),
        Camera(90, 70, 1e9, 1e9, 1e9, 0.0),
        Camera(700, 700, 90.0, 90.0, 350.0, 350.0),
    ],
)
def test_odd_cameras_and_frames_give_a_sound_scene(camera):
    shape, rng = (camera.height, camera.width), np.random.default_rng(0)
    finder = PeopleFinder(camera)
    for low, high in ((0, 1), (65535, 65536), (0, 65536), (300, 6500), (2000, 2100)):
        scene = finder.update(rng.integers(low, high, shape, np.uint16))
        assert scene.owners.shape == shape
        assert scene.owners.max() == len(scene.bodies)


@pytest.mark.parametrize("name", ["pixels/logits", "people/tree_sizes", "voters/votes/x"])
def test_a_damaged_finder_is_refused(tmp_path, name):
    with read_archive(SHIPPED, KIND, VERSION) as (_, arrays):
        arrays[name] = arrays[name][:-1]
    write_archive(tmp_path / "bad.dfm", KIND, VERSION, {}, arrays, level=0)
    with pytest.raises(DepthforestError, match="damaged"):
        PeopleFinder(CAMERA, tmp_path / "bad.dfm")


def test_a_version_1_finder_still_works():
    frame = picture(places=((0.0, -3.0),), walls=False)
    finder = PeopleFinder(CAMERA, Path(__file__).parents[1] / "data/finder-v1.dfm")
    assert overlaps(finder.look(frame.depth_mm), frame)[0] > 0.8
