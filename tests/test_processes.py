import os
import subprocess
import sys

import pytest

from depthforest import processes
from depthforest.errors import DepthforestError

BUSY_PARENT = """
import os, time
from depthforest.processes import process_pool
with process_pool(2) as pool:
    pool.submit(time.sleep, 60)
    print(pool.submit(os.getpid).result(), flush=True)
    time.sleep(60)
"""


def test_workers_exit_when_their_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], stdout=subprocess.PIPE) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The workers share the pipe, so it ends only when they all have.
        parent.communicate(timeout=30)


def test_a_killed_worker_gives_one_line():
    with (
        pytest.raises(DepthforestError, match="fewer --workers"),
        processes.process_pool(1) as pool,
    ):
        pool.submit(os._exit, 1).result()


def test_windows_gets_no_more_workers_than_it_allows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")  # The standard library then checks the number.
    with processes.process_pool(128) as pool:
        assert pool._max_workers == 61
