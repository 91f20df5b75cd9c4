import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from depthforest.config import check, read_toml
from depthforest.pose.crop import Crop
from depthforest.pose.model import load_model
from depthforest.skeleton import JOINT, PART
from depthforest.synthetic.config import DataConfig
from depthforest.training.body.cascade import portable
from depthforest.training.body.config import TrainConfig
from depthforest.training.body.crops import render_crops, vary_crops
from depthforest.training.run import train

CONFIGS = Path(__file__).parents[2] / "configs"
TINY = """
validation_frames = 40
[data]
frames = 1100
bodies = 20
postures = { plain = 1 }
cameras = [{ turn_deg = 30 }]
[[stages]]
repeat = 2
trees = 2
depth = 7
candidates = 16
passes = 2
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder with `tiny.toml`, and the model that one worker makes of it."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "tiny.toml").write_text(TINY)
    train(folder / "tiny.toml", folder / "tiny.dfm", workers=1)
    return folder


def test_training_learns_and_reports(trained):
    scores = json.loads((trained / "tiny.report" / "scores.json").read_text())
    assert scores["within_10cm"] > 45
    assert set(scores["curves"]) == {"trees", "depth", "images", "stages"}
    assert scores["curves"]["stages"]["2"] > scores["curves"]["depth"]["4"]
    assert {"samples.png", "worst.png", "curves.png", "joints.png", "confusion.png"} <= {
        path.name for path in (trained / "tiny.report").iterdir()
    }
    assert not (trained / "tiny.work").exists()
    model = load_model(trained / "tiny.dfm")
    assert model.config["data"]["frames"] == 1100
    assert np.unpackbits(model.stages[0].bags).mean() == pytest.approx(0.632, abs=0.04)


def test_a_killed_run_with_more_workers_resumes_to_the_same_model(trained, cli, tmp_path):
    arguments = ["train", trained / "tiny.toml", "--out", tmp_path / "m.dfm", "--workers", "2"]
    command = [sys.executable, "-m", "depthforest", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:
        while not (trees := list(tmp_path.glob("m.work/tree-*"))) and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    assert trees
    assert not (tmp_path / "m.dfm").exists()
    written = trees[0].stat().st_mtime_ns
    assert cli(*arguments, "--keep-work").returncode == 0
    assert trees[0].stat().st_mtime_ns == written
    assert (tmp_path / "m.dfm").read_bytes() == (trained / "tiny.dfm").read_bytes()


def test_a_cluster_that_loses_a_worker_makes_the_same_model(trained, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        client, lost = distributed.Client(cluster), []

        def kill_the_holder_of_a_shard():
            while not list(tmp_path.glob("m.work/tree-*")) and cluster.status.name == "running":
                time.sleep(0.01)
            lost.extend(next(held for key, held in client.who_has().items() if "crops" in key))
            client.restart_workers(lost[:1])

        killer = threading.Thread(target=kill_the_holder_of_a_shard, daemon=True)
        killer.start()
        train(trained / "tiny.toml", tmp_path / "m.dfm", scheduler=cluster.scheduler_address)
        killer.join()
        client.close()
    assert lost
    assert (tmp_path / "m.dfm").read_bytes() == (trained / "tiny.dfm").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("trees = 2", "tress = 2", "'tress'; use trees"),
        ("depth = 7", "depth = 0", "stages.0.depth = 0"),
        ("frames = 1100", "frames = 3", "data.frames is 3"),
        ("[data]", "version = 2\n[data]", "version = 2"),
        ("bodies = 20", 'bvh_folder = "."', "no .bvh files"),
        ("[data]", "[data", "not valid TOML"),
    ],
)
def test_a_bad_config_is_named_before_any_work(cli, tmp_path, old, new, named):
    (tmp_path / "bad.toml").write_text(TINY.replace(old, new))
    result = cli("train", "bad.toml")
    assert result.returncode == 1
    assert named in result.stderr
    assert len(result.stderr.splitlines()) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["bad.toml"]


def test_a_model_is_not_overwritten_unasked(trained, cli):
    result = cli("train", trained / "tiny.toml", "--out", trained / "tiny.dfm")
    assert result.returncode == 1
    assert "--overwrite" in result.stderr


@pytest.mark.parametrize("name", ["body", "webcam"])
def test_a_shipped_model_holds_the_config_of_its_name(name):
    config = check(TrainConfig, read_toml(CONFIGS / f"{name}.toml"), name)
    assert portable(check(TrainConfig, load_model(name).config, name)) == portable(config)


@pytest.mark.parametrize("name", ["quick", "overhead", "seated", "children"])
def test_example_configs_render_with_no_outside_data(name):
    config = check(TrainConfig, read_toml(CONFIGS / f"{name}.toml"), name)
    assert len(render_crops(config.data, range(10)).numbers) >= 9


def test_people_from_rooms_take_their_share_of_frames_with_joints_under_their_parts():
    data, crop = DataConfig(bodies=5), Crop()
    alone, mixed = render_crops(data, range(40)), render_crops(data, range(40), room_share=0.5)
    alone_joints = dict(zip(alone.numbers, alone.joints, strict=True))
    gaps = []
    for i, classes in mixed.each(crop):
        from_room = mixed.numbers[i] % 2
        assert np.array_equal(mixed.joints[i], alone_joints.get(mixed.numbers[i])) != from_room
        neck = crop.points[:, : crop.count][:, classes == PART["neck"] - 1]
        if from_room and neck.size:
            gaps.append(np.linalg.norm(neck.mean(1) - mixed.joints[i, JOINT["neck"]]))
    assert len(gaps) > 12
    assert np.median(gaps) < 10


def test_stretching_keeps_joints_under_their_parts():
    plain = render_crops(DataConfig(bodies=5, edge_cut_share=0.0, occluder_share=0.0), range(60))
    stretched, crop = vary_crops(plain, 0), Crop()

    def gaps(crops):
        for i, classes in crops.each(crop):
            assert len(classes) == crop.count
            knee = crop.points[:2, : crop.count][:, classes == PART["left_knee"] - 1]
            yield (
                knee.mean(1) - crops.joints[i, JOINT["left_knee"], :2]
                if knee.size
                else (np.nan,) * 2
            )

    assert np.nanmedian(np.abs(np.subtract(list(gaps(plain)), list(gaps(stretched))))) < 0.5
    assert np.median(np.abs(plain.joints - stretched.joints)[..., 1]) > 1
