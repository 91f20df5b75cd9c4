"""Folders with one file a frame: order, series, strays, damage and times."""

import json

import cv2
import numpy as np
import pytest
from scipy.io import savemat

from depthforest import DepthforestError
from tests.sources import formats
from tests.sources.formats import read, small_clip

CLIP = small_clip(frames=12)


def write(folder, names, first=0):
    """Frame `i` is flat at 1000 + `i` millimetres."""
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(names, first):
        cv2.imwrite(str(folder / f"{name}.png"), np.full((48, 64), 1000 + index, np.uint16))


def played(folder, **options):
    _, depth, times = read(folder, camera=CLIP.camera, unit="mm", **options)
    return (depth[:, 0, 0] - 1000).tolist(), times


STEPS = [0, 0.25, 0.5, 1, 1.125, 1.5]


@pytest.mark.parametrize(
    ("names", "times"),
    [
        (["0", "0.25", "0.5", "1", "1.125", "1.5"], STEPS),
        (["0", "0,25", "0,5", "1", "1,125", "1,5"], STEPS),
        ([f"depth_{1700000000.0 + step}" for step in STEPS], STEPS),
        ([f"{i}_depth_{1700000000.0 + step}" for i, step in enumerate(STEPS)], STEPS),
        ([f"_Depth_{1700000000000.5 + step * 1000:.8f}" for step in STEPS], STEPS),
        ([str(1700000000 * 10**9 + int(step * 1e9)) for step in STEPS], STEPS),
        (["take1.8", "take1.9", "take1.10", "take1.11"], None),
        (["shot1.0009", "shot1.0010", "shot1.0011"], None),
        (["1700000000_5", "1700000000_40", "1700000001_5", "1700000001_40"], None),
        ([f"2024-03-01_12-{m}-{s}" for m in (30, 31) for s in ("05", "10", "15")], None),
        ([f"d_20240301_1230{s}_{ms}" for s in (10, 11) for ms in ("033", "066", "099")], None),
        ([f"take{index // 3}_{index}" for index in range(9)], None),
        (["alice", "Bob", "carol2"], None),
    ],
    ids=lambda value: value and str(value[1]),
)
def test_order_and_times_come_from_the_names(tmp_path, names, times):
    write(tmp_path, names)
    order, found = played(tmp_path)
    assert order == list(range(len(names)))
    assert found == pytest.approx(times or np.arange(len(names)) / 30, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_names_from_the_system_clock_play_in_order(tmp_path, seed):
    times = 1.7e9 + np.cumsum(np.random.default_rng(seed).uniform(0.02, 0.05, 60)).round(3)
    write(tmp_path, [f"depth_{time}" for time in times.tolist()])
    assert played(tmp_path) == (list(range(60)), pytest.approx(times - times[0]))


@pytest.mark.parametrize(
    ("name", "second"),
    [
        ("cam{c}_{n}", "cam1_*.png"),
        ("{n}_cam{c}", "*_cam1.png"),
        ("{n}_{c}", "*_1.png"),
        ("depth_81761207054{c}_{n}", "depth_817612070541_*.png"),
        ("cam{c}_1700000000.{n}{c}", "cam1_*.png"),
    ],
)
def test_two_cameras_need_a_choice(tmp_path, name, second):
    for camera in (0, 1):
        write(tmp_path, [name.format(c=camera, n=n) for n in range(4)], 100 * camera)
    with pytest.raises(DepthforestError, match="pass --stream with one of") as refusal:
        played(tmp_path)
    assert str(refusal.value).endswith(second)
    assert played(tmp_path, stream=second)[0] == [100, 101, 102, 103]
    assert len(played(tmp_path, stream="*")[0]) == 8


@pytest.mark.parametrize("stream", [None, "*.png", "*"])
@pytest.mark.parametrize("name", ["{}", "depth_{}"])
@pytest.mark.parametrize("stray", ["background", "depth_background", "mask2"])
def test_a_stray_picture_is_no_frame(tmp_path, caplog, stream, name, stray):
    write(tmp_path, [*map(name.format, range(3)), stray])
    assert played(tmp_path, stream=stream)[0] == [0, 1, 2]
    assert f"leaving out {stray}.png" in caplog.text


def test_strays_of_other_formats_and_names_in_any_case(tmp_path):
    for folder in (tmp_path, tmp_path / "Depth"):
        write(folder, range(3), 0 if folder.name == "Depth" else 50)
        formats.write_pcd(folder / "scene.pcd", CLIP.depth[0], CLIP.camera)
        np.save(folder / "poses.npy", np.eye(4))
        (folder / "skeletons.mcap").touch()
    table = dict(zip(("fx", "fy", "cx", "cy"), CLIP.camera.intrinsics, strict=True))
    (tmp_path / "Intrinsics.JSON").write_text(json.dumps(table))
    source, depth, _ = read(tmp_path)
    assert source.camera == CLIP.camera
    assert depth[:, 0, 0].tolist() == [1000, 1001, 1002]


def write_arrays(folder, suffix, clip=CLIP):
    for index, depth in enumerate(clip.depth):
        path = folder / f"frame{index}.{suffix}"
        {
            "png": lambda path, depth: cv2.imwrite(str(path), depth),
            "npy": np.save,
            "raw": lambda path, depth: depth.tofile(path),
            "mat": lambda path, depth: savemat(path, {"depth": depth, "K": np.eye(3)}),
            "pcd": lambda path, depth: formats.write_pcd(path, depth, clip.camera),
        }[suffix](path, depth)


@pytest.mark.parametrize("suffix", ["png", "npy", "raw", "mat", "pcd"])
def test_damaged_files_are_skipped_and_named(tmp_path, caplog, suffix):
    write_arrays(tmp_path, suffix)
    (tmp_path / f"frame0.{suffix}").write_bytes(b"")
    (tmp_path / f"frame4.{suffix}").write_bytes(b"")
    cut = tmp_path / f"frame7.{suffix}"
    cut.write_bytes(cut.read_bytes()[:900])
    source, depth, times = read(tmp_path, camera=CLIP.camera, size=(64, 48), rate=10)
    kept = [1, 2, 3, 5, 6, 8, 9, 10, 11]
    assert np.array_equal(depth, CLIP.depth[kept])
    assert times == pytest.approx((np.array(kept) - 1) / 10)
    assert source.frame_count == 12
    assert all(f"skipping frame{index}.{suffix}" in caplog.text for index in (0, 4, 7))


def test_many_damaged_files_are_counted_and_only_damaged_ones_refused(tmp_path, caplog):
    for index in range(20):
        (tmp_path / f"{index}.png").touch()
    with pytest.raises(DepthforestError, match=r"damaged.*0\.png"):
        played(tmp_path)
    write(tmp_path, [20])
    assert played(tmp_path)[0] == [0]
    assert len(caplog.messages) == 6
    assert "20 damaged frames" in caplog.messages[-1]


def test_raw_files_of_another_size_are_not_read_askew(tmp_path):
    write_arrays(tmp_path, "raw")
    with pytest.raises(DepthforestError, match="is --size 60x48 right"):
        read(tmp_path, camera="57,57,30,24", size=(60, 48))


def test_pictures_win_over_arrays_of_the_same_frames(tmp_path):
    write_arrays(tmp_path, "npy")
    write(tmp_path, range(3))
    assert played(tmp_path)[0] == [0, 1, 2]
    assert np.array_equal(read(tmp_path, camera=CLIP.camera, stream="*.npy")[1], CLIP.depth)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("clip", [CLIP, CLIP.metres()])
def test_a_matlab_stack_has_its_frames_last(tmp_path, compressed, clip):
    arrays = {"d_depth": clip.depth.transpose(1, 2, 0), "ir": CLIP.depth[0], "note": "a take"}
    savemat(tmp_path / "a.mat", arrays | {"labels": {"a": 1}}, do_compression=compressed)
    assert np.array_equal(read(tmp_path / "a.mat", camera=CLIP.camera)[1], CLIP.depth)
    assert len(read(tmp_path / "a.mat", camera=CLIP.camera, stream="ir")[1]) == 1


def test_matlab_7_3_is_refused_with_the_cure(tmp_path):
    (tmp_path / "a.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400))
    with pytest.raises(DepthforestError, match="-v7"):
        read(tmp_path / "a.mat", camera=CLIP.camera)


def test_realsense_viewer_snapshots(tmp_path):
    for index in range(3):
        formats.write_snapshot(tmp_path / f"s{index}_Depth.raw", CLIP, index)
        cv2.imwrite(str(tmp_path / f"s{index}_Depth.png"), np.zeros((48, 64, 3), np.uint8))
        (tmp_path / f"s{index}_Color.raw").write_bytes(bytes(48 * 64 * 3))
    source, depth, times = read(tmp_path)
    assert source.camera == CLIP.camera
    assert np.array_equal(depth, CLIP.depth[:3])
    assert times == pytest.approx([0, 0.04, 0.08], abs=1e-6)
    assert np.array_equal(read(tmp_path / "s1_Depth.raw")[1][0], CLIP.depth[1])
    with pytest.raises(DepthforestError, match=r"preview.*give .*s1_Depth\.raw"):
        read(tmp_path / "s1_Depth.png")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",", ";", None),
        ("\n", ",\r\n", None),
        ("57.500000", "57,5", "fx does not have one value"),
        ("Z16", "Y8", r"holds Y8.*_Depth\.raw"),
        ("x,64", "x,32", "not the one 32x48 frame"),
    ],
)
def test_snapshot_metadata_that_was_edited(tmp_path, old, new, cause):
    formats.write_snapshot(tmp_path / "s_Depth.raw", CLIP)
    metadata = tmp_path / "s_Depth_metadata.csv"
    metadata.write_text(metadata.read_text().replace(old, new), "utf-8-sig", newline="")
    if cause:
        with pytest.raises(DepthforestError, match=cause):
            read(tmp_path / "s_Depth.raw")
    else:
        assert read(tmp_path / "s_Depth.raw")[0].camera == CLIP.camera
