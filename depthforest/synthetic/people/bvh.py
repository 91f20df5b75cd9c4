"""Poses from BVH motion capture, retargeted to the rig."""

import logging
import multiprocessing
import re
import shutil
import warnings
import zlib
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from depthforest.errors import DepthforestError, import_extra
from depthforest.skeleton import SIDES
from depthforest.synthetic.people import rig

MAX_FILE_BYTES = 2**28

# Names in the MotionBuilder, Mixamo, Poser and Biovision styles. Where a style has both, the
# first wins: "LeftShoulder" is a collar bone beside "LeftArm", and an upper arm without it.
_LIMB_NAMES = {
    "upper_arm": ("arm", "upperarm", "uparm", "shldr", "shoulder"),
    "forearm": ("forearm", "lowerarm", "lowarm", "elbow"),
    "hand": ("hand", "wrist"),
    "thigh": ("upleg", "upperleg", "thigh", "hip"),
    "shin": ("leg", "lowerleg", "lowleg", "shin", "calf", "knee"),
    "foot": ("foot", "ankle"),
}
_LIMBS = np.array([rig.UPPER_ARM, rig.FOREARM, rig.THIGH, rig.SHIN])
_LIMBS = np.concatenate([_LIMBS, _LIMBS + rig.RIGHT])
_T_POSE = np.array([(x, y, 0.0) for side in (1, -1) for x, y in [(side, 0)] * 2 + [(0, -1)] * 2])


def split_of(path: Path) -> str:
    """The split of a file's subject, which is its name up to the first underscore."""
    subject = path.stem.partition("_")[0]
    return {0: "test", 1: "validation"}.get(zlib.crc32(subject.encode()) % 10, "train")


def bvh_files(folder: Path, split: str) -> list[Path]:
    """The files of a split in a folder and its subfolders, or all of them if the split has none."""
    files = [path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".bvh"]
    files.sort(key=lambda path: path.parts)  # Windows would otherwise ignore case.
    if not files:
        raise DepthforestError(
            f"there are no .bvh files in {folder}; put motion capture there, or take bvh_folder "
            "out of the config to use the shipped poses"
        )
    in_split = [path for path in files if split in ("all", split_of(path))]
    if not in_split and not multiprocessing.parent_process():
        _warn_of_shared_motion(folder, split)
    return in_split or files


@cache
def _warn_of_shared_motion(folder: Path, split: str) -> None:
    logging.getLogger("depthforest").warning(
        "depthforest: %s has no subject for the %s split, so that split uses all its files, and "
        "scores on it will be optimistic; add subjects, named SUBJECT_TRIAL.bvh, to hold some out",
        folder,
        split,
    )


def bvh_checksum(folder: Path, split: str) -> int:
    """The CRC-32 of the contents of a split's files, for use in a cache key."""
    checksum = 0
    for path in bvh_files(folder, split):
        checksum = zlib.crc32(path.read_bytes(), checksum)
    return checksum


def _match_bones(names: list[str], parents: list[int], path: Path) -> np.ndarray:
    """For each of the rig's bones, the index of the file's joint that drives it."""
    plain = [re.sub(r"^.*:|[\W_]", "", name).lower() for name in names]
    # Exporters put one prefix on every joint, as in "Character1_Head" or "mixamorigHead".
    head = min((name for name in plain if name.endswith("head")), key=len, default="")
    plain = [name.removeprefix(head.removesuffix("head")) for name in plain]

    def find(bone: str, candidates: list[str]) -> int:
        for candidate in candidates:
            if candidate in plain:
                return plain.index(candidate)
        raise DepthforestError(
            f"{path} has no joint for the {bone.replace('_', ' ')}; "
            "name its joints as MotionBuilder does (Hips, LeftUpLeg, LeftForeArm, Head...)"
        )

    def ancestors(joint: int) -> list[int]:
        return [*ancestors(parents[joint]), joint] if joint >= 0 else []

    def common_ancestor(a: int, b: int) -> int:
        return max(set(ancestors(a)) & set(ancestors(b)))

    found = np.zeros(rig.BONE_COUNT, int)
    found[rig.HEAD] = find("head", ["head"])
    for side in SIDES:
        for bone, words in _LIMB_NAMES.items():
            styles = [(side + word, side[0] + word, word + side[0]) for word in words]
            name = f"{side}_{bone}"
            found[rig.BONE[name]] = find(name, [each for style in styles for each in style])
    pelvis = common_ancestor(found[rig.THIGH], found[rig.THIGH + rig.RIGHT])
    chest = common_ancestor(found[rig.UPPER_ARM], found[rig.UPPER_ARM + rig.RIGHT])
    back = [joint for joint in ancestors(chest) if joint > pelvis] or [chest]
    found[: rig.HEAD] = pelvis, back[0], back[(len(back) - 1) // 2], chest, parents[found[rig.HEAD]]
    found[[rig.COLLAR, rig.COLLAR + rig.RIGHT]] = chest
    return found


def _parse(path: Path) -> Any:
    pybvh = import_extra("pybvh", "mocap")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DepthforestError(f"{path} is over 256 MiB; cut it into shorter clips")
    try:
        with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
            readable = path
            if path.suffix != ".bvh":  # pybvh refuses ".BVH".
                readable = Path(stack.enter_context(TemporaryDirectory()), f"{path.stem}.bvh")
                shutil.copyfile(path, readable)
            clip = pybvh.read_bvh_file(readable)
        if not clip.frame_count or not np.isfinite(clip.joint_angles).all():
            raise ValueError("it has no frames, or an angle that is not a number")
    except (ValueError, LookupError, TypeError, MemoryError) as error:
        cause = str(error).partition("\n")[0][:160]
        raise DepthforestError(
            f"{path} is not a readable BVH file ({cause}); export it again as plain UTF-8"
        ) from error
    return clip


def _axes(places: np.ndarray) -> np.ndarray:
    """Columns for the left, up and front of an upright skeleton, in its file's own axes."""
    rise = places[rig.HEAD] - places[rig.FOOT] / 2 - places[rig.FOOT + rig.RIGHT] / 2
    up = np.sign(rise) * (np.arange(3) == abs(rise).argmax())
    front = np.cross(places[rig.THIGH] - places[rig.THIGH + rig.RIGHT], up)
    front /= np.linalg.norm(front)
    return np.stack([np.cross(up, front), up, front], axis=1)


def read_bvh(path: Path) -> tuple[np.ndarray, np.ndarray, float]:
    """A clip's (F, 20, 3) poses, its (F, 3) root positions in leg lengths, and its frame rate.

    Rotations are taken relative to a T-pose in frame 0, which is then left out, or else relative
    to the file's rest pose, whose limbs may point anywhere.
    """
    clip = _parse(path)
    nodes = [node for node in clip.nodes if not node.is_end_site()]
    number = {id(node): index for index, node in enumerate(nodes)}
    parents = [number.get(id(node.parent), -1) for node in nodes]
    found = _match_bones([node.name for node in nodes], parents, path)

    # Row 0 is the rest pose.
    world = np.concatenate([np.tile(np.eye(3), (1, len(nodes), 1, 1)), clip.to_rotmat()[1]])
    places = np.zeros((2, len(nodes), 3))
    for joint, parent in enumerate(parents[1:], 1):
        world[:, joint] = world[:, parent] @ world[:, joint]
        places[:, joint] = places[:, parent] + world[:2, parent] @ nodes[joint].offset
    world, places = world[:, found], places[:, found]
    limbs = places[:, _LIMBS + 1] - places[:, _LIMBS]
    lengths = np.linalg.norm(limbs[0], axis=1)
    with np.errstate(all="ignore"):
        axes = np.array([_axes(frame) for frame in places])
        limbs = limbs @ axes / lengths[:, None]
    reference = int((limbs[1] * _T_POSE).sum(1).min() > 0.95)
    if not np.isfinite(limbs[reference]).all():
        raise DepthforestError(f"{path} has limbs or hips of no size; export it with its offsets")

    # The quaternion of the shortest arc from a to b is (a x b, 1 + a . b).
    arcs = np.tile((0.0, 0.0, 0.0, 1.0), (rig.BONE_COUNT, 1))
    arcs[_LIMBS, :3] = np.cross(_T_POSE, limbs[reference]) + np.array((0, 0, 1e-9))
    arcs[_LIMBS, 3] = 1 + (_T_POSE * limbs[reference]).sum(1)
    arcs[[rig.HAND, rig.HAND + rig.RIGHT]] = arcs[[rig.FOREARM, rig.FOREARM + rig.RIGHT]]
    basis = axes[reference]
    to_t_pose = world[reference].swapaxes(1, 2) @ basis @ Rotation.from_quat(arcs).as_matrix()
    start = 2 if reference and clip.frame_count > 1 else 1
    turned = basis.T @ world[start:] @ to_t_pose
    turned[:, [rig.COLLAR, rig.COLLAR + rig.RIGHT]] = turned[:, [rig.CHEST]]
    local = turned[:, rig.ROTATION_PARENTS].swapaxes(2, 3) @ turned
    local[:, rig.PELVIS] = turned[:, rig.PELVIS]
    poses = Rotation.from_matrix(local.reshape(-1, 3, 3)).as_rotvec().reshape(len(local), -1, 3)
    return poses, clip.root_pos[start - 1 :] @ basis / lengths[2:4].sum(), clip.fps
