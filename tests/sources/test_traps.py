"""What has misled users of other tools: each gives the right result, or says why not."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from depthforest import Camera, DepthforestError
from tests.sources import formats
from tests.sources.formats import BagWriter, Clip, read, small_clip

CLIP = small_clip()


def saved(tmp_path, depth, **options):
    np.save(tmp_path / "a.npy", depth)
    return read(tmp_path / "a.npy", camera=CLIP.camera, **options)[1]


def test_assumptions_are_said_aloud(tmp_path, caplog):
    saved(tmp_path, CLIP.depth)
    assert "assuming --unit 1mm" in caplog.text
    assert "assuming --rate 30" in caplog.text
    caplog.clear()
    saved(tmp_path, CLIP.depth, unit="mm", rate=30)
    assert not caplog.text


def test_intrinsics_are_never_assumed(tmp_path):
    formats.write_folder(tmp_path, CLIP)
    with pytest.raises(DepthforestError, match=r"no intrinsics; pass --camera .* kinect-v2"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("stored", "unit"),
    [
        (CLIP.depth * 4, "0.25mm"),
        (CLIP.depth * 5, "0.2mm"),
        (CLIP.depth * 10, "0.1mm"),
        (CLIP.depth << 3 | CLIP.depth >> 13, "rotated-mm"),
        (CLIP.depth.astype(np.float32), "mm"),
    ],
)
def test_a_wrong_unit_is_refused_and_the_right_one_named(tmp_path, stored, unit):
    with pytest.raises(DepthforestError, match=f"m away; pass --unit .*{unit}"):
        saved(tmp_path, stored)
    assert np.array_equal(saved(tmp_path, stored, unit=unit), CLIP.depth)


def test_a_blank_first_frame_does_not_hide_a_wrong_unit(tmp_path):
    with pytest.raises(DepthforestError, match="pass --unit"):
        saved(tmp_path, np.array([CLIP.depth[0] * 0, CLIP.depth[1] * 10]))


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -1, 1e30])
def test_no_reading_in_floats(tmp_path, hole):
    assert np.array_equal(saved(tmp_path, CLIP.metres(hole).depth), CLIP.depth)


@pytest.mark.parametrize(("scale", "unit"), [(1, None), (4, "0.25mm")])
def test_65535_is_no_reading_in_any_unit(tmp_path, scale, unit):
    stored = np.where(CLIP.depth, CLIP.depth * scale, 65535).astype(np.uint16)
    assert np.array_equal(saved(tmp_path, stored, unit=unit), CLIP.depth)


def test_2047_is_no_reading_only_when_asked(tmp_path):
    disparity = np.full((1, 48, 64), 759, np.uint16)
    disparity[0, :5] = 2047
    with pytest.raises(DepthforestError, match=r"2047.*--unit kinect-raw"):
        saved(tmp_path, disparity)
    assert np.unique(saved(tmp_path, disparity, unit="kinect-raw")).tolist() == [0, 1000]
    assert np.unique(saved(tmp_path, disparity, no_reading=2047)).tolist() == [0, 759]
    disparity[0, -1] = 3000
    assert np.array_equal(saved(tmp_path, disparity), disparity)


GREY = np.tile(np.linspace(30, 250, 64).astype(np.uint8), (3, 48, 1))
JET = np.array([cv2.applyColorMap(picture, cv2.COLORMAP_JET) for picture in GREY])


@pytest.mark.parametrize(
    ("name", "pictures", "write"),
    [
        ("grey", GREY, formats.write_folder),
        ("jet", JET, formats.write_folder),
        ("jpeg", GREY, lambda path, clip: formats.write_folder(path, clip, "{}.jpg")),
        ("grey.npy", GREY, formats.write_npy),
        ("grey.mkv", GREY, lambda p, c: formats.write_video(p, c, "ffv1", "gray", "gray")),
        ("grey.mp4", GREY, lambda p, c: formats.write_video(p, c, "mpeg4", "yuv420p", "gray")),
        ("jet.mp4", JET, lambda p, c: formats.write_video(p, c, "mpeg4", "yuv420p", "bgr24")),
        ("lossy.mkv", CLIP.depth, lambda path, clip: formats.write_video(path, clip, "jpeg2000")),
        ("grey.bag", GREY, lambda path, clip: formats.write_bag(path, clip, encoding="mono8")),
    ],
)
def test_depth_that_lost_its_metres(tmp_path, name, pictures, write):
    write(tmp_path / name, replace(CLIP, depth=pictures))
    with pytest.raises(DepthforestError, match="lost its metres"):
        read(tmp_path / name, camera=CLIP.camera)


@pytest.mark.parametrize("name", ["a.bag", "a_mcap"])
@pytest.mark.parametrize("clip", [CLIP, CLIP.metres()])
def test_ros_row_step_and_byte_order(tmp_path, name, clip):
    formats.write_bag(tmp_path / name, clip, big_endian=True, padding=6)
    assert np.array_equal(read(tmp_path / name)[1], CLIP.depth)


def bag_with(path, camera, topic="/depth/image_raw", info="/depth/camera_info", **fields):
    with BagWriter(path) as bag:
        bag.info(info, camera, **fields)
        bag.image(topic, 0, CLIP.depth[0])
    return read(path)


DOUBLE = Camera(128, 96, 115, 114.5, 63.5, 47.5)


@pytest.mark.parametrize(
    ("camera", "fields"),
    [
        (DOUBLE, {}),
        (DOUBLE, {"binning": 2}),
        (Camera(100, 60, 57.5, 57.25, 41.5, 27.5), {"roi": (10, 4, 48, 64)}),
    ],
)
def test_camera_info_of_another_resolution(tmp_path, camera, fields):
    assert bag_with(tmp_path / "a.bag", camera, **fields)[0].camera == CLIP.camera


def test_camera_info_of_another_shape_or_camera_is_refused(tmp_path):
    with pytest.raises(DepthforestError, match="for 128x72 but the frames are 64x48"):
        bag_with(tmp_path / "a.bag", replace(DOUBLE, height=72))
    with pytest.raises(DepthforestError, match="no intrinsics"):
        bag_with(tmp_path / "b.bag", DOUBLE, info="/color/camera_info", frame_id="color")
    # Depth aligned to colour is in the colour camera's frame, and has its intrinsics.
    assert bag_with(tmp_path / "c.bag", DOUBLE, info="/color/camera_info")[0].camera == CLIP.camera


def test_rectified_topics_are_not_undistorted_again(tmp_path):
    lens = {"distortion": (0.3, 0, 0, 0, 0)}
    rectified = bag_with(tmp_path / "a.bag", CLIP.camera, "/depth/image_rect_raw", **lens)[1]
    assert np.array_equal(rectified[0], CLIP.depth[0])
    assert not np.array_equal(bag_with(tmp_path / "b.bag", CLIP.camera, **lens)[1], rectified)


def test_two_depth_topics_need_a_choice(tmp_path):
    with BagWriter(tmp_path / "a_mcap") as bag:
        for index, topic in enumerate(["/left/depth", "/right/depth", "/ir"]):
            bag.image(topic, 0, CLIP.depth[index])
        bag.compressed("/left/depth/compressedDepth", 0, CLIP.depth[0], "rvl")
    with pytest.raises(DepthforestError, match=r"--stream with one of: /left/depth, /right/depth$"):
        read(tmp_path / "a_mcap", camera=CLIP.camera)
    depth = read(tmp_path / "a_mcap", camera=CLIP.camera, stream="/right/depth")[1]
    assert np.array_equal(depth[0], CLIP.depth[1])
    with pytest.raises(DepthforestError, match="RVL"):
        read(tmp_path / "a_mcap", camera=CLIP.camera, stream="/left/depth/compressedDepth")


def test_openni_says_when_it_mirrors(tmp_path):
    formats.write_oni(tmp_path / "a.oni", CLIP, mirrored=True)
    assert np.array_equal(read(tmp_path / "a.oni")[1], CLIP.depth)


def test_kinect_distortion_missing_depth_and_skipped_times(tmp_path):
    camera = Camera(320, 288, 252.3, 252.4, 166.1, 174.2)
    lens = np.array([0.55, -0.02, 0.004, -0.008, -0.003, 0.89, 0.09, -0.014])
    point = np.array([[-1.7, -1.8, 3.0]])
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    column, row = (
        cv2.projectPoints(point, np.zeros(3), np.zeros(3), matrix, lens)[0].round().ravel()
    )
    depth = np.full((5, 288, 320), 4000, np.uint16)
    depth[:, int(row), int(column)] = 3000
    formats.write_kinect(tmp_path / "a.mkv", Clip(depth, camera), lens.tolist(), skipped=(1, 2))

    def error_m(**options):
        source, frames, times = read(tmp_path / "a.mkv", **options)
        assert times == [0, 0.12, 0.16]
        assert np.unique(frames[frames > 0]).tolist() == [3000, 4000]
        points = source.camera.unproject(frames[0] / 1000)[frames[0] == 3000]
        return np.linalg.norm(points.mean(axis=0) - point)

    assert error_m() < 0.012
    assert error_m(undistort=False) > 0.25


def test_folders_hold_other_pictures_and_numbers_of_any_width(tmp_path):
    clip = small_clip(frames=12)
    formats.write_folder(tmp_path, clip, "depth_{}.png")
    formats.write_folder(tmp_path, replace(clip, depth=clip.depth // 2), "ir_{}.png")
    formats.write_folder(tmp_path, replace(clip, depth=JET), "color_{}.png")
    formats.write_folder(tmp_path, replace(clip, depth=JET), "depth_{}.jpg")
    (tmp_path / "._depth_1.png").write_bytes(b"left by macOS")
    assert np.array_equal(read(tmp_path, camera=clip.camera)[1], clip.depth)
    assert np.array_equal(read(tmp_path, camera=clip.camera, stream="ir_*")[1], clip.depth // 2)


def test_tum_layout_has_times_in_its_names(tmp_path):
    (tmp_path / "depth").mkdir()
    for name, depth in zip(
        ["1305031102.16", "1305031102.2", "1305031103.0"], CLIP.depth, strict=False
    ):
        cv2.imwrite(str(tmp_path / "depth" / f"{name}.png"), depth * 5)
    _, depth, times = read(tmp_path, camera="tum")
    assert np.array_equal(depth, CLIP.depth[:3])
    assert times == pytest.approx([0, 0.04, 0.84], abs=1e-6)


def test_times_that_repeat_or_go_back_are_passed_on(tmp_path):
    times = [5.0, 5.5, 5.5, 4.0, 6.0, 7.0]
    np.savez(
        tmp_path / "a.npz", depth=CLIP.depth, intrinsics=CLIP.camera.intrinsics, timestamps=times
    )
    assert read(tmp_path / "a.npz")[2] == [0, 0.5, 0.5, -1, 1, 2]


@pytest.mark.parametrize(
    ("times", "fps", "rate", "step", "notice"),
    [
        (
            np.arange(6) * 40,
            None,
            None,
            0.04,
            "milliseconds; if they are seconds, pass --rate 0.025",
        ),
        (1.7e12 + np.arange(6) * 40, 25, None, 0.04, "milliseconds"),
        (np.arange(6, dtype=np.uint64) * 40_000, None, None, 0.04, "microseconds"),
        (17 * 10**17 + np.arange(6) * 40_000_000, None, None, 0.04, "nanoseconds"),
        (np.arange(6) * 2.0, 500, None, 0.002, "milliseconds"),
        (np.datetime64("2024-03-01", "ms") + np.arange(6) * 40, None, None, 0.04, None),
        (np.arange(6) * 40, None, 0.025, 40, None),
        (1.7e9 + np.arange(6) * 40, None, None, 40, None),
    ],
)
def test_times_in_other_units_than_seconds(tmp_path, caplog, times, fps, rate, step, notice):
    arrays = {"depth": CLIP.depth, "intrinsics": CLIP.camera.intrinsics, "timestamps": times}
    np.savez(tmp_path / "a.npz", **arrays | ({"fps": fps} if fps else {}))
    source, _, found = read(tmp_path / "a.npz", rate=rate)
    assert found == pytest.approx(np.arange(6) * step, abs=1e-6)
    assert source.fps == pytest.approx(1 / step, abs=0.006)
    assert notice in caplog.text if notice else not caplog.text
