import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from depthforest.camera import Camera
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.mesh import box
from depthforest.synthetic.people import motion
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Someone waving on a floor, 3 m from a camera that looks down a little."""
    rng, camera = np.random.default_rng(0), Camera(320, 240, 262.0, 262.0, 159.5, 119.5)
    body = random_body(DataConfig(child_share=0.0), rng)
    view, ground = View(camera, aim(12), (0, 1.5, 3)), box((0, -0.05, 0), (8, 0.1, 8))
    sensor = Sensor("structured_light", 0.5, 0)
    figures = [body.posed(motion.wave(index / 30)) for index in range(12)]
    frames = [render([ground, figure], view, sensor, rng) for figure in figures]
    depth = np.array([frame.depth_mm for frame in frames])
    path = tmp_path_factory.mktemp("clip") / "clip.npz"
    np.savez(path, depth=depth, intrinsics=camera.intrinsics, fps=30.0)
    return SimpleNamespace(
        path=path,
        depth=depth,
        camera=camera,
        flags=["--camera", ",".join(map(str, camera.intrinsics)), "--unit", "mm"],
        joints=np.array([frame.joints[0] for frame in frames]),
        on_floor=np.array([figure.joints - np.array([0, 0, 3]) for figure in figures]),
    )


@pytest.fixture
def start(tmp_path):
    """Start `depthforest track ARGUMENTS`, and end it with the test."""
    started = []

    def run(*arguments, **options):
        command = [sys.executable, "-m", "depthforest", "track", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        started.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return started[-1]

    yield run
    for process in started:
        with process:
            process.kill()
