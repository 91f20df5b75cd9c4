import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from depthforest.errors import DepthforestError
from depthforest.skeleton import JOINT, PART
from depthforest.synthetic.config import DataConfig, read_data_config
from depthforest.synthetic.single import render_single

CONFIGS = Path(__file__).parents[2] / "configs"
FAULTS = ("feet_cut", "floor_ring", "edge_cut", "occluder", "clutter", "held_object")
CLEAN = {f"{name}_share": 0 for name in FAULTS} | {"bodies": 10, "sensors": {"perfect": 1}}
STANDING = CLEAN | {"postures": {"plain": 1}, "cameras": [{}]}


def frames(count=30, **settings):
    config = DataConfig(**settings)
    return [render_single(config, index) for index in range(count)]


def points_of(frame, chosen):
    return frame.camera.unproject(frame.depth_mm / 1000)[chosen]


def in_view(frame):
    pixels = frame.camera.project(frame.joints[0])
    return ((pixels > -0.5) & (pixels < (frame.camera.width, frame.camera.height))).all()


def test_labels_and_depth_agree():
    for frame in frames(150, bodies=10):
        np.testing.assert_array_equal(frame.depth_mm > 0, frame.owners == 1)
        assert not frame.parts[frame.owners == 0].any() and np.count_nonzero(frame.parts) >= 30
        assert frame.joints.shape == (1, 20, 3) and np.isfinite(frame.joints).all()


def test_a_frame_depends_only_on_the_config_and_its_index():
    script = (
        "from depthforest.synthetic.single import DataConfig, render_single\n"
        "print(render_single(DataConfig(), 7).depth_mm.sum())"
    )
    alone = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert int(alone.stdout) == frames(8)[7].depth_mm.sum() != frames(8, seed=1)[7].depth_mm.sum()


def test_parts_lie_round_their_joints():
    for frame in frames(**CLEAN):
        for name in ("left_wrist", "right_elbow", "right_hand", "left_shoulder"):
            seen = points_of(frame, frame.parts == PART[name])
            assert (np.linalg.norm(seen - frame.joints[0, JOINT[name]], axis=1) < 0.19).all()


def test_someone_facing_the_camera_has_their_left_at_larger_x():
    for frame in frames(**STANDING | {"cameras": [{"turn_deg": 0}]}):
        assert frame.joints[0, JOINT["left_hip"], 0] > frame.joints[0, JOINT["right_hip"], 0]


@pytest.mark.parametrize(
    "camera",
    [
        {"distance_m": 0.3},
        {"roll_deg": 180},
        {"distance_m": 0, "height_m": [2.4, 3.2], "tilt_deg": 90},
        {"distance_m": 0, "height_m": 0.1, "field_of_view_deg": 20},
    ],
)
def test_the_whole_person_is_in_view_from_anywhere(camera):
    assert all(map(in_view, frames(**CLEAN, cameras=[camera])))


def test_the_camera_and_pixel_size_follow_the_config():
    camera = {"distance_m": 3, "height_m": 2.5, "tilt_deg": 28}
    for frame in frames(**STANDING | {"cameras": [camera], "pixel_cm": 2}):
        assert frame.floor.height_m == 2.5 and frame.floor.tilt_deg == pytest.approx(28, abs=6)
        assert frame.joints[0, 0, 2] / frame.camera.fx == pytest.approx(0.02, rel=0.15)


def test_feet_are_cut_off_at_the_floor():
    for frame in frames(**STANDING | {"feet_cut_share": 1}):
        assert frame.floor.transform(points_of(frame, frame.owners > 0))[:, 1].min() > 0.0199


@pytest.mark.parametrize("fault", ["floor_ring", "clutter", "held_object"])
def test_leftovers_are_in_the_mask_but_have_no_part(fault):
    def share(settings):
        return np.mean([(frame.owners > frame.parts).any() for frame in frames(**settings)])

    assert share(STANDING) == 0 and share(STANDING | {f"{fault}_share": 1}) > 0.6


def test_edges_and_occluders_hide_some_of_the_person():
    assert np.mean([in_view(frame) for frame in frames(**STANDING | {"edge_cut_share": 1})]) < 0.3
    whole, hidden = (
        np.array([frame.owners.sum() for frame in frames(**STANDING | {"occluder_share": share})])
        for share in (0, 1)
    )
    assert (hidden <= whole).all() and (hidden < 0.95 * whole).mean() > 0.4


def test_people_too_small_to_see_are_reported():
    with pytest.raises(DepthforestError, match="lower pixel_cm"):
        frames(1, **STANDING | {"cameras": [{"distance_m": 10}], "pixel_cm": 10, "stature_m": 0.9})


def test_the_test_set_is_as_hard_as_promised():
    config = read_data_config(CONFIGS / "test.toml")
    (camera,) = config.cameras
    assert config.frames >= 2000 and config.split == "test"
    assert camera.turn_deg == 120 and camera.distance_m == (1.5, 4.5)
    assert config.sensor_strength == DataConfig().sensor_strength
    assert config.sensors.structured_light == config.sensors.time_of_flight == config.sensors.stereo
    assert 'bvh_folder = "../data/mocap/poses"' in (CONFIGS / "test.toml").read_text()
    twin = read_data_config(CONFIGS / "validation.toml")
    assert twin.model_copy(update={"seed": config.seed, "split": "test"}) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[forest]", r"no \[data\] table"),
        ("[data]\nframs = 3", "use frames"),
        ("[data]\nframes = true", "frames = True"),
        ("[data]\nstature_m = [180, 150]", r"stature_m.*\[low, high\]"),
        ("[data]\nsensors = {stereo = 0}", "every weight is 0"),
        ("[data]\nsensors = {stero = 1}", "use stereo"),
        ("[data]\ncameras = []", "no camera"),
        ("[data]\nfeet_cut_share = 1", "over 1"),
        ("[[data.cameras]]\ntilt_deg = 120", "cameras.0.tilt_deg"),
    ],
)
def test_a_wrong_setting_is_named(text, message, tmp_path):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(DepthforestError, match=message):
        read_data_config(tmp_path / "c.toml")
