"""`inspect` on a rendered room whose truth is known."""

import re
from functools import cache

import numpy as np
import pytest

from depthforest import Camera, open_source
from depthforest.app.inspection.diagnosis import diagnose
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import box
from depthforest.synthetic.people import motion
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

CAMERA = Camera(320, 320, 285, 285, 159.5, 159.5)


@cache
def room(roll=0, person=True):
    """Someone 1.75 m tall, 2.6 m from a camera that is 1.2 m high and looks 8 degrees down."""
    rng = np.random.default_rng(0)
    body = random_body(DataConfig(bodies=1, child_share=0.0, stature_m=(1.75, 1.75)), rng)
    things = [box((0, -0.05, 0), (12, 0.1, 12)), box((0, 1.5, -1.2), (12, 3, 0.1))]
    things += [body.posed(motion.walk(0.1))] * person
    view = View(CAMERA, aim(8, 0, roll), (0, 1.2, 2.6))
    return render(things, view, Sensor("time_of_flight", 0.5), rng).depth_mm


def inspect(tmp_path, depth, times=(0, 1 / 30), **options):
    frames = np.array([depth] * len(times))
    np.savez(tmp_path / "a.npz", depth=frames, intrinsics=CAMERA.intrinsics, timestamps=times)
    with open_source(tmp_path / "a.npz", **options) as source:
        return diagnose(source, 90)


def numbers(text):
    return [float(number) for number in re.findall(r"\d+\.?\d*", text)]


def test_a_good_source_is_described(tmp_path, cli):
    found = inspect(tmp_path, room())
    assert not found.advice
    assert numbers(found.facts["Camera"]) == pytest.approx([1.2, 8, 0], abs=0.03)
    assert numbers(found.facts["People"]) == pytest.approx([1.75, 2.5], abs=0.11)
    assert "30.0 fps" in found.facts["Frame rate"]
    assert cli("inspect", "a.npz").stdout == f"{found}\n"


@pytest.mark.parametrize(("scale", "unit"), [(4, "0.25mm"), (10, "0.1mm"), (0.1, "10mm")])
def test_a_wrong_unit_is_named(tmp_path, scale, unit):
    stored = np.rint(room() * float(scale)).astype(np.uint16)
    (advice,) = [text for text in inspect(tmp_path, stored).advice if "unit" in text]
    assert f"pass --unit {unit}," in advice
    assert not inspect(tmp_path, stored, unit=unit).advice


@pytest.mark.parametrize("roll", [90, 180])
def test_a_turned_camera_is_named(tmp_path, roll):
    (advice,) = inspect(tmp_path, room(roll)).advice
    suggested = float(re.search(r"--roll (-?\d+)", advice)[1])
    truth = View(CAMERA, aim(8, 0, roll), (0, 1.2, 2.6)).floor.roll_deg
    assert abs((suggested - truth + 180) % 360 - 180) < 3


def test_an_empty_room_blames_neither_unit_nor_roll(tmp_path):
    (advice,) = inspect(tmp_path, room(person=False)).advice
    assert advice.startswith("Nobody was found")


def test_no_readings_and_poor_times(tmp_path):
    advice = " ".join(inspect(tmp_path, room() * 0, times=[0, 0.2, 0.4, 0.4, 1.4]).advice)
    for words in ("No pixel has a reading", "At 5.0 fps", "frames are missing", "1 timestamps"):
        assert words in advice
