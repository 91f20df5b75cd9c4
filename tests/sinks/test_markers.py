import c3d
import numpy as np
import pytest

from depthforest.skeleton import JOINT, JOINT_NAMES
from tests.sinks.takes import FOLLOWED, frame, person, script, standing, write


def read_with_ezc3d(path):
    motion = pytest.importorskip("ezc3d").c3d(str(path))
    point = motion["parameters"]["POINT"]
    assert tuple(point["LABELS"]["value"]) == JOINT_NAMES
    assert (point["RATE"]["value"][0], point["UNITS"]["value"][0]) == (30, "mm")
    return motion["data"]["points"][:3].T


def read_with_c3d(path):
    with path.open("rb") as file:
        rows = [points.copy() for _, points, _ in c3d.Reader(file).read_frames()]
    points = np.array(rows)
    return np.where(points[..., 3:4] < 0, np.nan, points[..., :3])


def read_trc(path):
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    facts = dict(zip(lines[1], lines[2], strict=True))
    table = np.loadtxt(path, skiprows=5, delimiter="\t", ndmin=2)
    assert (facts["Units"], facts["DataRate"], int(facts["NumFrames"])) == ("mm", "30", len(table))
    assert tuple(lines[3][2::3]) == JOINT_NAMES
    np.testing.assert_allclose(table[:, 1], (table[:, 0] - 1) / 30, atol=1e-6)
    return table[:, 2:].reshape(-1, 20, 3)


pytestmark = pytest.mark.filterwarnings("ignore:No analog data")
READERS = [("trc", read_trc), ("c3d", read_with_ezc3d), ("c3d", read_with_c3d)]


@pytest.mark.parametrize(("suffix", "read"), READERS)
@pytest.mark.parametrize("coordinates", ["camera", "floor"])
def test_markers_are_millimetres_forward_up_and_right(tmp_path, suffix, read, coordinates):
    markers = read(write(tmp_path / f"a.{suffix}", script(coordinates), coordinates=coordinates))
    for index, (found, who) in enumerate(zip(markers, FOLLOWED, strict=True)):
        x, y, z = 1000 * standing(who, index).T if who else np.full((3, 20), np.nan)
        expected = np.c_[z, y, -x]
        expected[JOINT["right_foot"]] = np.nan
        np.testing.assert_allclose(found, expected, atol=0.06)
    assert markers[1, JOINT["right_hip"], 2] > markers[1, JOINT["left_hip"], 2]


@pytest.mark.parametrize(("suffix", "read"), READERS)
def test_dropped_frames_are_gaps(tmp_path, suffix, read):
    markers = read(write(tmp_path / f"a.{suffix}", [frame(i, [person(1, i)]) for i in (0, 3)]))
    assert np.isnan(markers[:, 0, 0]).tolist() == [False, True, True, False]


@pytest.mark.parametrize("count", [40_001, 70_001])
def test_c3d_longer_than_its_16_bit_counts(tmp_path, count):
    frames = [frame(i, [person(1, 0, "floor")]) for i in range(0, count, 250)]
    path = write(tmp_path / "a.c3d", frames, coordinates="floor")
    with path.open("rb") as file:
        assert c3d.Reader(file).frame_count == count
    assert len(read_with_ezc3d(path)) == count


@pytest.mark.parametrize("suffix", ["trc", "c3d"])
def test_guessed_depth_is_stated(tmp_path, suffix):
    assert b"guess" in write(tmp_path / f"a.{suffix}", script(), guessed_depth=True).read_bytes()
    assert b"guess" not in write(tmp_path / f"b.{suffix}", script()).read_bytes()
