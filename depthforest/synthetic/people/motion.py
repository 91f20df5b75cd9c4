"""One body moving through time. Every motion keeps the body's lowest point on y = 0."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from depthforest.synthetic.mesh import Figure
from depthforest.synthetic.people import rig
from depthforest.synthetic.people.body import Body
from depthforest.synthetic.people.bvh import read_bvh
from depthforest.synthetic.people.gestures import set_arm
from depthforest.synthetic.people.stances import set_leg

STRIDES_A_SECOND = 0.85


def _leg_m(body: Body) -> float:
    return float(body.pivots[rig.THIGH, 1] - body.pivots[rig.FOOT, 1])


def walking_speed(body: Body) -> float:
    """Metres a second at which to move `walk` forward, so that its feet slide little."""
    return 1.4 * _leg_m(body) * STRIDES_A_SECOND


def walk(time_s: float, stride: float = 1.0) -> np.ndarray:
    """The pose of someone walking on the spot towards +z. A `stride` of 0 stands still."""
    pose = np.zeros((rig.BONE_COUNT, 3))
    phase = math.tau * STRIDES_A_SECOND * time_s
    for right in (False, True):
        swing, passing = math.sin(phase + right * math.pi), math.cos(phase + right * math.pi + 0.5)
        knee = 6 + 52 * stride * max(passing, 0) ** 2
        set_leg(pose, right, 20 * stride * swing + 0.4 * knee - 2, knee, -1)
        hang = np.array((0.14, -1.0, 0.08 - 0.35 * stride * swing))
        x, y, z = (hang * 0.985 / np.linalg.norm(hang)).tolist()
        set_arm(pose, right, rig.reach((x, y, z), (0.3, 0.0, -1.0), 0.52, 0.48))
    pose[rig.BELLY, 1] = 0.08 * stride * math.sin(phase)
    return pose


def wave(time_s: float, pose: np.ndarray | None = None, raised: float = 1.0) -> np.ndarray:
    """`pose`, or a still one, with its right arm waving. `raised` fades the wave in from 0 to 1."""
    pose = walk(0.0, 0.0) if pose is None else pose
    waving, sway = pose.copy(), math.sin(math.tau * 1.3 * time_s)
    wrist = (0.48 + 0.24 * sway, 0.45 - 0.06 * sway, 0.22)
    set_arm(waving, True, rig.reach(wrist, (1.0, -0.8, 0.1), 0.52, 0.48))
    return pose + raised * (waving - pose)


def play_bvh(body: Body, path: Path) -> Iterator[tuple[float, Figure]]:
    """The time in seconds and the figure of each frame of a clip, starting over the origin."""
    poses, roots, fps = read_bvh(path)
    travel = (roots - roots[0]) * (1, 0, 1) * _leg_m(body)
    for index, (pose, place) in enumerate(zip(poses, travel, strict=True)):
        yield index / fps, body.posed(pose).moved(None, place)
