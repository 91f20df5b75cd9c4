"""Recorded poses sorted by posture, and the prior that is fitted to them."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.archive import ASSETS, read_archive
from depthforest.skeleton import JOINT
from depthforest.synthetic.config import Postures
from depthforest.synthetic.people import rig
from depthforest.synthetic.people.body import JOINT_BONES, shape_model
from depthforest.synthetic.people.bvh import bvh_files, read_bvh

POSTURES = tuple(Postures.model_fields)
PRIOR = (ASSETS / "poses.prior", "pose prior", 1)
MAX_POSES_PER_SECOND = 10


def face_forward(poses: np.ndarray) -> np.ndarray:
    """(N, 20, 3) poses with the pelvis's turn about the vertical taken out."""
    root = Rotation.from_rotvec(poses[:, rig.PELVIS])
    heading = Rotation.from_quat(root.as_quat() * (0, 1, 0, 1) + (0, 0, 0, 1e-9))
    poses = poses.copy()
    poses[:, rig.PELVIS] = (heading.inv() * root).as_rotvec()
    return poses


def joints_of(poses: np.ndarray) -> np.ndarray:
    """(N, 20, 3) joints of an average adult in these poses, the lowest of each at y = 0."""
    _, pivots, joints = shape_model().typical()
    ties = rig.top_four_weights(np.eye(rig.BONE_COUNT)[JOINT_BONES])
    posed = np.array([rig.skin(joints, *ties, pivots, pose) for pose in poses.astype(np.float64)])
    posed[..., 1] -= posed[..., 1].min(1, keepdims=True)
    return posed


def postures_of(poses: np.ndarray) -> np.ndarray:
    """Each pose's index in `POSTURES`."""
    joints = joints_of(poses)
    pelvis, spine, neck = joints[:, 0], joints[:, 1], joints[:, 2]
    hips, knees, ankles = (
        joints[:, [JOINT[f"left_{name}"], JOINT[f"right_{name}"]]]
        for name in ("hip", "knee", "ankle")
    )

    def lean_deg(vectors: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan2(np.hypot(vectors[..., 0], vectors[..., 2]), vectors[..., 1]))

    lean, thighs, feet = lean_deg(neck - pelvis), lean_deg(hips - knees), ankles.mean(1)
    height = pelvis[:, 1]
    seated = (thighs.min(1) > 55) & (np.linalg.norm((feet - spine)[:, ::2], axis=1) > 0.25)
    tests = {
        "inverted": (lean > 120) & (ankles[..., 1].max(1) > height),
        "lying": (lean > 60) & (height - feet[:, 1] < 0.25),
        "sitting": (lean <= 60) & (seated | (height < 0.2)),
        "crouching": (height < 0.62) | (lean > 60),
        "plain": (lean < 14) & (thighs.max(1) < 25) & (ankles[..., 1].max(1) < 0.16),
    }
    indexes = [POSTURES.index(name) for name in tests]
    return np.select(list(tests.values()), indexes, POSTURES.index("active"))


@lru_cache(maxsize=3)
def recorded_poses(folder: Path, split: str) -> dict[str, np.ndarray]:
    """The (N, 20, 3) poses of each posture in a split of a BVH folder."""
    clips = (read_bvh(path) for path in bvh_files(folder, split))
    kept = [poses[:: max(round(fps / MAX_POSES_PER_SECOND), 1)] for poses, _, fps in clips]
    poses = face_forward(np.concatenate(kept))
    postures = postures_of(poses)
    return {name: poses[postures == index] for index, name in enumerate(POSTURES)}


@dataclass(frozen=True, eq=False)
class Prior:
    """One posture's mixture of low-rank Gaussians over poses."""

    cumulative: np.ndarray
    """(K,) running total of the clusters' shares."""
    means: np.ndarray
    """(K, 60)."""
    factors: np.ndarray
    """(K, rank, 60)."""

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        cluster = self.cumulative.searchsorted(rng.random() * self.cumulative[-1])
        spread = np.clip(rng.standard_normal(self.factors.shape[1]), -2, 2) @ self.factors[cluster]
        return (self.means[cluster] + spread).reshape(-1, 3)


@cache
def pose_prior() -> dict[str, Prior]:
    with read_archive(*PRIOR) as (_, arrays):
        return {
            name: Prior(
                arrays[f"{name}_counts"].cumsum(),
                arrays[f"{name}_means"].astype(np.float64),
                arrays[f"{name}_factors"].astype(np.float64),
            )
            for name in POSTURES
        }
