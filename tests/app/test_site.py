"""A settings file at work, from the command line and from Python."""

import json
from itertools import islice

import numpy as np
import pytest

import depthforest as df

AROUND_THE_PERSON = "[[-1, -4], [1, -4], [1, -2], [-1, -2]]"


@pytest.fixture
def site(clip, tmp_path):
    def write(text="", source=""):
        path = tmp_path / "place" / "site.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"{text}\n[source]\nname = '{clip.path}'\n{source}")
        return df.Site.load(path)

    return write


def test_the_command_and_python_write_the_same_and_flags_override_the_file(site, cli):
    loaded = site(f"""
        tracker = {{coordinates = "floor", smooth = false}}
        output = {{to = ["log-{{time}}.jsonl"]}}
        zones = [{{name = "stage", polygon = {AROUND_THE_PERSON}}}]
    """)
    events = [event.to_dict() for frame in loaded.track() for event in frame.events]
    assert {"type": "zone_enter", "person": 1, "zone": "stage"} in events
    (log,) = loaded.path.parent.glob("log-2*.jsonl")
    assert cli("track", "--settings", loaded.path, "--out", "-").stdout == log.read_text()
    done = cli("track", "--settings", loaded.path, "--out", "-", "--coordinates", "camera")
    assert json.loads(done.stdout.splitlines()[0])["coordinates"] == "camera"
    assert list(loaded.path.parent.glob("*.jsonl")) == [log]


@pytest.mark.parametrize(
    "text",
    [
        f"ignore = [{{name = 'dummy', polygon = {AROUND_THE_PERSON}}}]",
        "people.play_area = [[1, -4], [3, -4], [3, -2]]",
    ],
)
def test_someone_left_out_has_no_skeleton_no_event_and_no_mask(site, text):
    loaded = site(text)
    with loaded.open_source() as source:
        tracker = loaded.make_tracker(source)
        for frame in source:
            assert not tracker.update(frame.depth, frame.timestamp)
            assert not tracker.events
        assert not tracker.masks.any()
        tracker.area = df.Area()
        assert tracker.update(frame.depth) and tracker.masks.any()


@pytest.mark.parametrize("coordinates", ["floor", "camera"])
def test_a_full_pose_puts_joints_and_zones_in_the_room(site, clip, coordinates):
    *earlier, last = site(f"""
        tracker.coordinates = "{coordinates}"
        mounting = {{height_m = 1.5, tilt_deg = 12, pan_deg = 90, x_m = 10, z_m = 5}}
        zones = [{{name = "there", polygon = [[6, 4], [8, 4], [8, 6], [6, 6]]}}]
    """).track()
    x, y, z = clip.on_floor[-1].T
    truth = np.stack([10 + z, y, 5 - x], axis=1) if coordinates == "floor" else clip.joints[-1]
    assert np.median(np.linalg.norm(last.people[0].joints - truth, axis=1)) < 0.08
    assert abs(last.to_pixels(last.people[0]) - clip.camera.project(clip.joints[-1])).mean() < 6
    assert "there" in [event.zone for frame in earlier for event in frame.events]


def test_a_looped_recording_keeps_its_person_and_its_clock(site):
    frames = list(islice(site(source="loop = true\nlive = false").track(), 30))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(30) / 30)
    assert {person.id for frame in frames for person in frame.people} == {1}


def test_a_background_reaches_the_tracker_and_one_of_another_size_is_refused(
    site, clip, tmp_path, monkeypatch
):
    class Spy(df.Tracker):
        def __init__(self, camera, background, **options):
            given.extend(background)
            super().__init__(camera)

    given, empty = [], np.full((3, 240, 320), 4000, np.uint16)
    monkeypatch.setattr("depthforest.tracker.Tracker", Spy)
    loaded = site("tracker.background = '../empty.npz'")
    np.savez(tmp_path / "empty.npz", depth=empty, intrinsics=clip.camera.intrinsics, fps=30.0)
    next(loaded.track())
    np.testing.assert_array_equal(given, empty)
    np.savez(tmp_path / "empty.npz", depth=empty[:, :200], intrinsics=clip.camera.intrinsics)
    with pytest.raises(df.DepthforestError, match="320x200 but the source is 320x240"):
        next(loaded.track())


def test_a_missing_source_is_one_line(cli, tmp_path):
    (tmp_path / "empty.toml").touch()
    for arguments, words in [([], "SOURCE"), (["--settings", "empty.toml"], "[source]")]:
        done = cli("track", *arguments)
        assert done.returncode and done.stderr.count("\n") == 1 and words in done.stderr
