"""Weighted 3D points for each joint: from the leaves' offsets, or from the labelled cells."""

import numpy as np

from depthforest.jit import kernel
from depthforest.pose.crop import Crop
from depthforest.skeleton import JOINT_COUNT, JOINT_NAMES, MIRRORED_JOINTS, PART_NAMES

CAPACITY = 4096 + 16
"""Votes kept for a joint. Not a power of two, so that the lists do not share cache sets."""
MIN_PROBABILITY = 0.03

_PARTS_AT_JOINT = {
    "pelvis": ("lower_torso",),
    "spine": ("upper_torso", "lower_torso"),
    "head": ("upper_head", "lower_head"),
    "hip": ("lower_torso", "upper_leg"),
}


def _is_at(joint: str, part: str) -> bool:
    side, _, kind = joint.rpartition("_")
    names = _PARTS_AT_JOINT.get(kind, (kind,))
    return part.startswith(side) and part.removeprefix("left_").removeprefix("right_") in names


PARTS_OF_JOINTS = np.array(
    [[_is_at(joint, part) for joint in JOINT_NAMES] for part in PART_NAMES[1:]], np.float32
)
"""(31, 20): 1 where the part lies over the joint."""


class Ballots:
    """Reusable lists of votes, one for each joint."""

    def __init__(self) -> None:
        self.votes = np.zeros((JOINT_COUNT, 4, CAPACITY), np.float32)
        """x, y and z in crop coordinates, and weight."""
        self.counts = np.zeros(JOINT_COUNT, np.uint32)

    def clear(self) -> None:
        self.counts.fill(0)

    def add_leaves(
        self, table: np.ndarray, leaves: np.ndarray, crop: Crop, cells: np.ndarray, mirrored: bool
    ) -> None:
        """Let each cell cast the votes of its (trees, cells) leaves."""
        _add_leaves(table, leaves, crop.points, cells, mirrored, self.votes, self.counts)

    def add_parts(self, probabilities: np.ndarray, crop: Crop, cells: np.ndarray) -> None:
        """Let each cell vote for itself, by probability times area (Shotton et al. 2011)."""
        points = crop.points[:, cells]
        area = (1 + points[2] / crop.view[0]) ** 2 / len(cells)
        for joint, chance in enumerate((probabilities @ PARTS_OF_JOINTS).T):
            kept = np.flatnonzero(chance > MIN_PROBABILITY)[: CAPACITY - 1]
            self.votes[joint, :3, : len(kept)] = points[:, kept]
            self.votes[joint, 3, : len(kept)] = chance[kept] ** 2 * area[kept]
            self.counts[joint] = len(kept)


@kernel
def _add_leaves(
    table: np.ndarray,
    leaves: np.ndarray,
    points: np.ndarray,
    cells: np.ndarray,
    mirrored: bool,
    votes: np.ndarray,
    counts: np.ndarray,
) -> None:
    f = np.float32
    sign = f(-1 if mirrored else 1)
    scale = f(1 / (255**2 * max(leaves.size, 1)))
    fetched = np.empty((len(cells), table.shape[1]), table.dtype)
    for tree in range(len(leaves)):
        # Fetching first lets the cache misses overlap.
        for i in range(len(cells)):
            for k in range(table.shape[1]):
                fetched[i, k] = table[np.uint32(leaves[tree, i]), k]
        for i, cell in enumerate(cells):
            x, y, z = points[0, cell], points[1, cell], points[2, cell]
            for k in range(table.shape[1]):
                vote = fetched[i, k]
                joint = np.uint8(MIRRORED_JOINTS[vote.target]) if mirrored else vote.target
                n = counts[joint]
                votes[joint, 0, n] = x + sign * f(vote.x)
                votes[joint, 1, n] = y + f(vote.y)
                votes[joint, 2, n] = z + f(vote.z)
                votes[joint, 3, n] = f(vote.weight) * f(vote.weight) * scale
                counts[joint] = min(n + (vote.weight > 0), CAPACITY - 1)
