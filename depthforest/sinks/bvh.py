"""BVH: one skeleton as joint angles, y up, in centimetres."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.growing_file import GrowingFile
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.sinks.pacing import Clock, Follower
from depthforest.sinks.upright import upright
from depthforest.skeleton import JOINT, JOINT_NAMES, PARENTS, REST_POSE, Person

# A BVH joint turns all its children alike. Where the skeleton forks, each side branch therefore
# gets a joint of its own at the fork, and every bone can point exactly where it was seen.
_FORKS = {"shoulder": "collar", "hip": "pelvis"}


def _nodes() -> list[tuple[str, int, int, int]]:
    """Depth first: name, parent node, the joint it lies at, and the joint it aims at (or -1)."""
    nodes: list[tuple[str, int, int, int]] = []

    def add(joint: int, parent: int) -> None:
        side, _, limb = JOINT_NAMES[joint].partition("_")
        if limb in _FORKS:
            nodes.append((f"{side}_{_FORKS[limb]}", parent, PARENTS[joint], joint))
            parent = len(nodes) - 1
        children = np.flatnonzero(joint == PARENTS).tolist()
        nodes.append((JOINT_NAMES[joint], parent, joint, children[0] if children else -1))
        node = len(nodes) - 1
        for child in children:
            add(child, node)

    add(JOINT["pelvis"], -1)
    return nodes


_NAMES = [node[0] for node in _nodes()]
_PARENT, _AT, _AIM = np.array([node[1:] for node in _nodes()]).T
_AIMED = _AIM >= 0


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def _offsets(joints: np.ndarray) -> np.ndarray:
    """From each node's parent to the node."""
    return joints[_AT] - joints[_AT[np.maximum(_PARENT, 0)]]


_REST_DIRECTIONS = _unit(_offsets(REST_POSE))
_REST_AIMS = _unit(REST_POSE[_AIM] - REST_POSE[_AT])


def _angles(person: Person) -> np.ndarray:
    """(nodes, 3) degrees about z, x and y, relative to the parent."""
    world = Rotation.from_quat(person.rotations[_AT])
    # Keep the tracker's twist, and swing each bone the shortest way onto its end joint.
    has, wants = world.apply(_REST_AIMS), _unit(person.joints[_AIM] - person.joints[_AT])
    swing = np.c_[np.cross(has, wants), 1 + 1e-9 + (has * wants).sum(axis=1)]
    quaternions = (Rotation.from_quat(swing) * world).as_quat()
    quaternions[~_AIMED] = quaternions[_PARENT[~_AIMED]]
    parents = np.vstack([quaternions, (0, 0, 0, 1)])[_PARENT]
    m = (Rotation.from_quat(parents).inv() * Rotation.from_quat(quaternions)).as_matrix()
    # Of Rz Rx Ry, with y taken from what z leaves over, which stays exact at gimbal lock.
    z = np.arctan2(-m[:, 0, 1], m[:, 1, 1])
    row = np.cos(z)[:, None] * m[:, 0] + np.sin(z)[:, None] * m[:, 1]
    x = np.arctan2(m[:, 2, 1], np.hypot(m[:, 0, 1], m[:, 1, 1]))
    return np.degrees(np.c_[z, x, np.arctan2(row[:, 2], row[:, 0])])


def _hierarchy(node: int = 0, indent: str = "") -> str:
    """A template for the offsets, of fixed width so that they can be corrected in place."""
    moves = "6 Xposition Yposition Zposition" if node == 0 else "3"
    text = (
        f"{indent}{'JOINT' if node else 'ROOT'} {_NAMES[node]}\n{indent}{{\n"
        f"{indent}\tOFFSET %9.3f %9.3f %9.3f\n"
        f"{indent}\tCHANNELS {moves} Zrotation Xrotation Yrotation\n"
    )
    for child in np.flatnonzero(node == _PARENT).tolist():
        text += _hierarchy(child, indent + "\t")
    if not _AIMED[node]:
        tip = "{:.3f} {:.3f} {:.3f}".format(*8 * _REST_DIRECTIONS[node])
        text += f"{indent}\tEnd Site\n{indent}\t{{\n{indent}\t\tOFFSET {tip}\n{indent}\t}}\n"
    return f"{text}{indent}}}\n"


_HEADER = f"HIERARCHY\n{_hierarchy()}MOTION\nFrames: %10d\nFrame Time: %.8f\n"
_ROW = " ".join(["%.3f"] * (3 + 3 * len(_NAMES))) + "\n"


class BvhSink(Sink):
    """Bone lengths are the take's means. While nobody is there, the last pose is held."""

    def __init__(self, path: Path, take: Take) -> None:
        self._take, self._clock, self._follower = take, Clock(take.fps), Follower()
        self._lengths_m = np.linalg.norm(_offsets(REST_POSE), axis=1)
        self._frames = self._poses = 0
        self._angles = np.zeros(3 * len(_NAMES))
        self._row = _ROW % (*100 * REST_POSE[0], *self._angles)
        self._file = GrowingFile(path)
        self._file.append(self._header())

    def _header(self) -> bytes:
        offsets = 100 * _REST_DIRECTIONS * np.minimum(self._lengths_m, 99)[:, None]
        return (_HEADER % (*offsets.ravel().tolist(), self._frames, 1 / self._take.fps)).encode()

    def write(self, frame: TrackedFrame) -> None:
        steps = self._clock.advance(frame.time)
        if not steps:
            return
        held = self._row * (steps - 1)
        if person := self._follower.pick(frame.people):
            person = upright(person, frame, self._take)
            self._poses += 1
            lengths_m = np.linalg.norm(_offsets(person.joints), axis=1)
            self._lengths_m += (lengths_m - self._lengths_m) / self._poses
            # A jump from 179 to -179 would spin the bone in a tool that interpolates.
            self._angles += (_angles(person).ravel() - self._angles + 180) % 360 - 180
            self._row = _ROW % (*(100 * person.joints[0]).tolist(), *self._angles.tolist())
        self._file.append((held + self._row).encode())
        self._frames += steps
        self._file.put(0, self._header())

    def close(self) -> None:
        self._file.close()
