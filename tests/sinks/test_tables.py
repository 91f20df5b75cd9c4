"""JSON Lines, CSV and npz."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from depthforest.skeleton import JOINT_NAMES
from tests.sinks.takes import CAST, script, write

KEPT = Path(__file__).parents[1] / "data" / "outputs"
STATES = ["not_tracked", "inferred", "tracked"]


def read_jsonl(path):
    for line in map(json.loads, path.read_text().splitlines()):
        for person in line["people"]:
            joints = [person["joints"][name] for name in JOINT_NAMES]
            table = [
                [*j["position"], j["confidence"], STATES.index(j["state"]), *j["rotation"]]
                for j in joints
            ]
            facts = line["coordinates"], line["guessed_depth"], line["version"]
            yield (line["frame"], line["time"], person["id"]), table, facts


def read_csv(path):
    fields = ["x", "y", "z", "confidence", "state", "qx", "qy", "qz", "qw"]
    for row in csv.DictReader(path.read_text().splitlines()):
        table = [[float(row[f"{name}_{field}"]) for field in fields] for name in JOINT_NAMES]
        facts = row["coordinates"], int(row["guessed_depth"]), int(row["version"])
        yield (int(row["frame"]), float(row["time"]), int(row["id"])), table, facts


def read_npz(path):
    with np.load(path) as data:
        assert tuple(data["joint_names"]) == JOINT_NAMES
        facts = tuple(data[name].item() for name in ("coordinates", "guessed_depth", "version"))
        for row, index in enumerate(data["frame"]):
            columns = [data[name][row] for name in ("joints", "confidence", "states", "rotations")]
            yield (index, data["time"][index], data["id"][row]), np.column_stack(columns), facts


READERS = {"jsonl": read_jsonl, "csv": read_csv, "npz": read_npz}


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize(("coordinates", "guessed"), [("camera", False), ("floor", True)])
def test_every_field_of_everyone_reads_back(tmp_path, suffix, coordinates, guessed):
    frames = script(coordinates)
    path = write(tmp_path / f"a.{suffix}", frames, coordinates=coordinates, guessed_depth=guessed)
    expected = [(frame, person) for frame in frames for person in frame.people]
    for (key, table, facts), (frame, p) in zip(READERS[suffix](path), expected, strict=True):
        assert key == pytest.approx((frame.index, frame.time, p.id), abs=1e-6)
        truth = np.c_[p.joints, p.confidence, p.states, p.rotations]
        assert (np.abs(table - truth) <= [6e-5] * 3 + [6e-4, 0] + [6e-5] * 4).all()
        assert facts == (coordinates, guessed, 1)


def test_frames_with_nobody_keep_their_line_and_their_time(tmp_path):
    lines = write(tmp_path / "a.jsonl", script()).read_text().splitlines()
    assert [[p["id"] for p in json.loads(line)["people"]] for line in lines] == CAST
    with np.load(write(tmp_path / "a.npz", script()[:1])) as data:
        assert data["time"].shape == (1,)
        assert data["joints"].shape == (0, 20, 3)


@pytest.mark.parametrize("suffix", READERS)
def test_version_1_is_still_what_is_written(tmp_path, suffix):
    path = write(tmp_path / f"a.{suffix}", script("floor", 0)[:2], coordinates="floor")
    (old,), (new,) = READERS[suffix](KEPT / f"v1.{suffix}"), READERS[suffix](path)
    assert (old[0], old[2]) == (new[0], new[2])
    np.testing.assert_allclose(old[1], new[1], atol=1e-4)
