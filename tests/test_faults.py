"""A full disk or a kill in `generate` and `train` loses no finished work, and fakes none."""

import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

from depthforest.synthetic.shards import read_frames

TINY = (Path(__file__).parent / "data" / "train-v1.toml").read_text()


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))


@pytest.mark.parametrize(("command", "out"), [("generate", "set"), ("train", "m.dfm")])
def test_a_full_disk_gets_one_line_and_a_rerun_finishes(cli, tmp_path, command, out):
    (tmp_path / "c.toml").write_text(TINY)
    arguments = command, "c.toml", "--out", out, "--workers", 1
    assert cli(*arguments[:3], f"warm-{out}", "--workers", 1).returncode == 0  # fills Numba's cache
    before = set(tmp_path.rglob("*"))
    result = cli(*arguments, preexec_fn=small_disk)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert "free space" in result.stderr.splitlines()[-1]
    assert not [path for path in set(tmp_path.rglob("*")) - before if path.is_file()]
    assert cli(*arguments).returncode == 0


def test_a_killed_generate_keeps_whole_shards_and_resumes(cli, tmp_path):
    (tmp_path / "c.toml").write_text(TINY.replace("600", "2100"))
    arguments = ["generate", "c.toml", "--out", "set", "--workers", "1"]
    command = [sys.executable, "-m", "depthforest", *arguments]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as run:
        while not (shards := list(tmp_path.glob("set/*.shard"))) and run.poll() is None:
            time.sleep(0.01)
        run.kill()
    written = shards[0].stat().st_mtime_ns
    assert 0 < sum(1 for _ in read_frames(tmp_path / "set")) < 2100
    assert cli(*arguments).returncode == 0
    assert shards[0].stat().st_mtime_ns == written
    assert sum(1 for _ in read_frames(tmp_path / "set")) == 2100
