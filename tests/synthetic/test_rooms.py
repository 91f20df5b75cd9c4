import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.skeleton import JOINT
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.rooms.layout import BY_A_WALL, LOOSE
from depthforest.synthetic.rooms.shapes import merge
from depthforest.synthetic.scenes.crossings import render_crossing
from depthforest.synthetic.scenes.rooms import Visibility, render_room, render_still

DATA = DataConfig(split="test", bodies=8, child_share=0.0)
SMALL = Camera(160, 120, 140.0, 140.0, 79.5, 59.5)


@pytest.mark.parametrize("build", dict.fromkeys(LOOSE + BY_A_WALL), ids=lambda b: b.__name__)
def test_every_piece_is_a_sound_mesh_that_fits_a_room(build):
    rng = np.random.default_rng(0)
    for _ in range(10):
        mesh = merge(build(rng))
        assert 0 <= mesh.triangles.min() <= mesh.triangles.max() < len(mesh.vertices)
        assert 0.1 < np.ptp(mesh.vertices, axis=0).max() < 4.5


def test_rooms_repeat_and_hold_0_to_6_people():
    frames = [render_room(DATA, index, SMALL) for index in range(40)]
    assert np.array_equal(frames[3].depth_mm, render_room(DATA, 3, SMALL).depth_mm)
    assert {len(frame.joints) for frame in frames} == set(range(7))
    for frame in frames:
        truth = Visibility.of(frame)
        assert not (truth.clear & ~truth.seen).any()
        assert not frame.owners[frame.depth_mm == 0].any()


@pytest.mark.parametrize("posture", ["sitting", "lying"])
def test_stills_show_one_person_up_on_furniture(posture):
    for index in range(4):
        frame = render_still(DATA, index, posture, SMALL)
        (joints,) = frame.floor.transform(frame.joints)
        assert 0.25 < joints[JOINT["pelvis"], 1] < 1.0
        assert Visibility.of(frame).clear.all()


def test_a_crossing_passes_within_half_a_metre_and_hides_half_of_someone():
    frames = list(render_crossing(DATA, 1, SMALL))
    hips = np.array([frame.floor.transform(frame.joints)[:, 0, ::2] for frame in frames])
    assert np.linalg.norm(hips[:, 0] - hips[:, 1], axis=1).min() < 0.5
    shown = [np.count_nonzero(frame.owners == 2) for frame in frames]
    assert min(shown) < np.median(shown) / 2
