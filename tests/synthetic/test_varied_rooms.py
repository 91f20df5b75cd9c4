from dataclasses import replace

import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.skeleton import JOINT, PART_NAMES
from depthforest.synthetic.config import Activities, DataConfig, Rooms
from depthforest.synthetic.render import render
from depthforest.synthetic.scenes.activities import ACTIVITIES
from depthforest.synthetic.scenes.rooms import Visibility, render_views
from depthforest.synthetic.scenes.varied import varied_shots
from depthforest.synthetic.sensors import Sensor

CAMERA = Camera(120, 90, 100.0, 100.0, 59.5, 44.5)
CLEAN = {"holes_share": 0.0, "short_range_share": 0.0, "dark_clothes_share": 0.0}


def config(sensor="perfect", **rooms):
    return DataConfig(bodies=8, sensors={sensor: 1.0}, rooms=Rooms(**(CLEAN | rooms)))


def shots(settings, rooms, views):
    return [s for index in range(rooms) for s in varied_shots(settings, index, [CAMERA] * views)]


@pytest.mark.parametrize("name", Activities.model_fields)
def test_every_activity_puts_whole_people_above_the_floor(name):
    rng = np.random.default_rng(0)
    for _ in range(8):
        people = ACTIVITIES[name](config(), rng).people
        assert people
        for person in people:
            assert len(person.mesh.parts) == len(person.mesh.triangles)
            assert -0.12 < person.joints[:, 1].min() < 1.0


def test_a_room_depends_only_on_its_config_and_index():
    settings = config("stereo", holes_share=0.5, dark_clothes_share=0.5)
    lazy = list(varied_shots(settings, 3, [CAMERA] * 3))
    backwards = [shot.frame() for shot in reversed(lazy)]
    for one, other in zip(render_views(settings, 3, [CAMERA] * 3), backwards[::-1], strict=True):
        assert np.array_equal(one.depth_mm, other.depth_mm)
    assert not np.array_equal(backwards[0].depth_mm, backwards[1].depth_mm)


def test_the_background_differs_only_where_people_are():
    for shot in shots(config(), 3, 3):
        frame, background = shot.frame(), shot.background()
        assert len(background.joints) == 0
        elsewhere = (frame.owners == 0) & (frame.depth_mm > 0)
        assert np.array_equal(frame.depth_mm[elsewhere], background.depth_mm[elsewhere])
        behind = (frame.owners > 0) & (background.depth_mm > 0)
        assert (background.depth_mm[behind] >= frame.depth_mm[behind]).all()


def test_frustum_culling_removes_nothing_that_shows():
    culled = 0
    for shot in shots(config(), 4, 4):
        meshes = [*shot.plan.things, *(person.mesh for person in shot.plan.people)]
        unseen = [m for m, seen in zip(meshes, shot.view.may_see(meshes), strict=True) if not seen]
        culled += len(unseen)
        assert not render(unseen, shot.view, Sensor(), np.random.default_rng(0)).depth_mm.any()
    assert culled > 50


@pytest.mark.parametrize("activity", ["standing", "at_desk"])
def test_fronts_and_backs_are_about_as_common(activity):
    fronts = []
    for shot in shots(config(people=1, activities={activity: 1.0}, classroom_share=0.0), 30, 6):
        joints = shot.plan.people[0].joints
        forward = np.cross(joints[JOINT["left_hip"]] - joints[JOINT["right_hip"]], (0, 1, 0))
        fronts.append(forward @ (shot.view.position - joints[0]) > 0)
    assert 0.33 < np.mean(fronts) < 0.67


def test_ceiling_cameras_look_down_on_someone():
    frames = [shot.frame() for shot in shots(config(mounts={"ceiling": 1.0}), 4, 4)]
    assert np.median([frame.floor.tilt_deg for frame in frames]) > 70
    assert np.mean([Visibility.of(frame).seen.any() for frame in frames]) > 0.8


def test_dark_clothes_and_holes_take_readings_away():
    clothed = np.array([name.endswith(("torso", "leg")) for name in PART_NAMES])
    plain = shots(config("time_of_flight"), 4, 4)

    def counts(**changes):
        frames = [replace(s, rooms=s.rooms.model_copy(update=changes)).frame() for s in plain]
        return np.sum([(clothed[f.parts].sum(), (f.depth_mm > 0).sum()) for f in frames], axis=0)

    assert counts(dark_clothes_share=1.0)[0] < 0.8 * counts()[0]
    assert 0.8 < counts(holes_share=1.0)[1] / counts()[1] < 0.95


def test_empty_rooms_hold_furniture_and_nobody():
    for shot in varied_shots(config(), 0, [CAMERA] * 2, "empty"):
        assert shot.plan.things
        assert shot.frame().joints.shape == (0, 20, 3)
