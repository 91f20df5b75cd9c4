"""A grown forest over patches: prediction, and its stored form."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from depthforest._numba import kernel
from depthforest.archive import expect, join_fields, split_fields
from depthforest.forest.image.leaves import CLASSES_KEPT, SHARE, VOTE
from depthforest.forest.image.trees import Trees


@dataclass(frozen=True, eq=False)
class Forest:
    trees: Trees
    shares: np.ndarray
    """(leaves, CLASSES_KEPT) of `SHARE`."""
    votes: np.ndarray
    """(leaves, votes) of `VOTE`."""
    classes: int
    bags: np.ndarray
    """(trees, images) bool: which training images each tree saw."""

    def probabilities(self, leaves: np.ndarray) -> np.ndarray:
        """(N, classes) float32: the mean class distribution of each sample's (T, N) leaves."""
        probabilities = np.zeros((leaves.shape[1], self.classes), np.float32)
        columns = np.arange(self.classes, dtype=np.uint8)
        add_shares(self.shares, leaves, columns, 1 / len(leaves), probabilities)
        return probabilities

    @classmethod
    def join(cls, forests: Sequence["Forest"]) -> "Forest":
        return cls(
            Trees([tests for forest in forests for tests in forest.trees.tests]),
            np.concatenate([forest.shares for forest in forests]),
            np.concatenate([forest.votes for forest in forests]),
            forests[0].classes,
            np.concatenate([forest.bags for forest in forests]),
        )

    def first(self, count: int) -> "Forest":
        """The forest of the first `count` trees."""
        trees = Trees(self.trees.tests[:count])
        kept = slice(trees.leaf_count)
        return Forest(trees, self.shares[kept], self.votes[kept], self.classes, self.bags[:count])

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {
            **self.trees.to_arrays(prefix),
            **split_fields(f"{prefix}/shares", self.shares),
            **split_fields(f"{prefix}/votes", self.votes),
            f"{prefix}/bags": self.bags,
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], prefix: str, classes: int, targets: int
    ) -> "Forest":
        """Raises `ValueError` or `KeyError` for anything that could take a kernel out of bounds."""
        trees = Trees.from_arrays(arrays, prefix)
        shares = join_fields(arrays, f"{prefix}/shares", SHARE, trees.leaf_count, CLASSES_KEPT)
        votes = join_fields(arrays, f"{prefix}/votes", VOTE, trees.leaf_count, None)
        if shares["label"].max() >= classes or (votes["target"] >= targets).any():
            raise ValueError("a leaf names a class or a target that does not exist")
        bags = expect(arrays[f"{prefix}/bags"], bool, len(trees), None)
        return cls(trees, shares, votes, classes, bags)


@kernel
def add_shares(
    shares: np.ndarray, leaves: np.ndarray, columns: np.ndarray, weight: float, out: np.ndarray
) -> None:
    """Add each sample's leaf distributions, times `weight`, to `out[sample, columns[class]]`."""
    scale = np.float32(weight / 255)
    for tree in range(len(leaves)):
        for i in range(leaves.shape[1]):
            leaf = np.uint32(leaves[tree, i])
            for k in range(CLASSES_KEPT):
                entry = shares[leaf, k]
                out[i, columns[entry.label]] += scale * np.float32(entry.share)
