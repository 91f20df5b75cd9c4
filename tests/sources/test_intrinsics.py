import json

import cv2
import numpy as np
import pytest

from depthforest import Camera, DepthforestError
from depthforest.sources.intrinsics import fit, given_lens
from depthforest.sources.presets import PRESETS
from depthforest.sources.units import parse_unit
from tests.sources.formats import read, small_clip, write_folder

CAMERA = Camera(64, 48, 57.5, 57.25, 30.5, 24.5)
OPEN3D = {"width": 64, "height": 48, "intrinsic_matrix": [57.5, 0, 0, 0, 57.25, 0, 30.5, 24.5, 1]}
ROS = """image_width: 64
image_height: 48
camera_name: depth
camera_matrix:
  rows: 3
  cols: 3
  data: [57.5, 0, 30.5, 0, 5.725e1, 24.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  data: [0.1, 0, 0, 0, 0]
"""
FILES = {
    "open3d": json.dumps(OPEN3D, indent="\t"),
    "ros": ROS,
    "echo": "height: 48\nwidth: 64\nK: [57.5, 0, 30.5, 0, 57.25, 24.5, 0, 0, 1]\n---\n",
    "plain": "fx: 57.5\nfy: 57.25\ncx: 30.5\ncy: 24.5\n",
    "nested": '{"camera_matrix": [[57.5, 0, 30.5], [0, 57.25, 24.5], [0, 0, 1]]}',
    "realsense": '{"width": 64, "height": 48, "fx": 57.5, "fy": 57.25, "ppx": 30.5, "ppy": 24.5}',
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_files_as_people_save_them(tmp_path, kind, encoding, newline):
    (tmp_path / "lens").write_text(FILES[kind], encoding, newline=newline)
    lens = given_lens(tmp_path / "lens", 64, 48)
    assert lens.camera == CAMERA
    assert lens.distortion == ((0.1, 0, 0, 0, 0) if kind == "ros" else ())


def test_opencv_file(tmp_path):
    storage = cv2.FileStorage(str(tmp_path / "a.yml"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", np.reshape(OPEN3D["intrinsic_matrix"], (3, 3)).T)
    storage.release()
    assert given_lens(tmp_path / "a.yml", 64, 48).camera == CAMERA


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILES["plain"].replace("57.5", "57,5").encode(), "57,5"),
        (FILES["plain"].replace("cy", "cz").encode(), "no 'cy'"),
        (FILES["plain"].encode() + b"fx: 60\n", "twice"),
        (FILES["plain"].replace("57.5", "nan").encode(), "fx is nan"),
        (FILES["plain"].encode("utf-16"), "save it as UTF-8"),
        (ROS.replace("57.5", "57,5").encode(), "nine"),
        (b'{"fx": 1, "fx": 2}', "twice"),
        (b"", "cannot read intrinsics"),
        (b" " * (2**20 + 1), "over"),
    ],
    ids=range(9),
)
def test_bad_files(tmp_path, text, cause):
    (tmp_path / "lens").write_bytes(text)
    with pytest.raises(DepthforestError, match=cause):
        given_lens(tmp_path / "lens", 64, 48)


@pytest.mark.parametrize(
    "text", ["57.5,57.25,30.5,24.5", "(57.5, 57.25, 30.5, 24.5)", "57.5 57.25;30.5 24.5"]
)
def test_numbers(text):
    assert given_lens(text, 64, 48).camera == CAMERA


@pytest.mark.parametrize(
    "text",
    ["kinect", "1,2,3", "57,5;57,25;30,5;24,5", "57,5 30,5", "0.9,1.2,0.5,0.5", "57,57,3000,24"],
)
def test_bad_numbers(text):
    with pytest.raises(DepthforestError, match="pass --camera"):
        fit(given_lens(text, 64, 48), 64, 48)


def test_presets_follow_the_shape_and_size_of_the_picture():
    def preset(name, *size):
        return fit(given_lens(name, *size), *size).camera

    assert preset("xtion", 320, 240).intrinsics == (285.15, 285.15, 159.5, 119.5)
    assert preset("d435", 640, 480).fx == pytest.approx(preset("d435", 848, 480).fx * 0.9, rel=0.02)
    for name, (modes, _) in PRESETS.items():
        assert all(preset(name, mode.width, mode.height) == mode for mode in modes)


def test_a_folder_may_hold_its_intrinsics(tmp_path):
    write_folder(tmp_path, small_clip())
    (tmp_path / "intrinsics.json").write_text(FILES["open3d"])
    source = read(tmp_path)[0]
    assert source.camera == CAMERA
    assert "intrinsics.json" in source.description


def test_units():
    spellings = ["0.25mm", " 0.25 MM", "250um", 0.00025, "2.5e-4", ".025cm"]
    assert [parse_unit(text) for text in spellings] == pytest.approx([0.00025] * 6)
    for text in ["", "0", "5000", "0,25mm", "-1mm", "inch", "nan"]:
        with pytest.raises(DepthforestError, match="--unit"):
            parse_unit(text)
