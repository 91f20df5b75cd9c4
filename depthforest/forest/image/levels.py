"""Whole-tree arithmetic on nodes that are listed level by level."""

import numpy as np

from depthforest.forest.image.trees import LEAF, first_children, level_ends


class Levels:
    """The links of one tree."""

    def __init__(self, tests: np.ndarray) -> None:
        self.splits = np.flatnonzero(tests["kind"] != LEAF)
        self.leaves = np.flatnonzero(tests["kind"] == LEAF)
        self.children = first_children(tests)[self.splits]
        """The first child of each of `splits`."""
        self._parents = np.concatenate([[0], np.repeat(self.splits, 2)])
        self._ends = level_ends(tests)
        self.depth = len(self._ends) - 1

    def sum_up(self, leaf_values: np.ndarray) -> np.ndarray:
        """(nodes, K) sums of the (leaves, K) values below each node."""
        totals = np.zeros((len(self._parents), leaf_values.shape[1]))
        totals[self.leaves] = leaf_values
        for depth in range(self.depth, 0, -1):
            level = slice(self._ends[depth - 1], self._ends[depth])
            totals[self._parents[level][::2]] = totals[level][::2] + totals[level][1::2]
        return totals

    def cut_at(self, depth: int) -> np.ndarray:
        """(leaves,) the node that would stand for each leaf if the tree ended at `depth`."""
        nodes = self.leaves
        for _ in range(depth, self.depth):
            nodes = np.where(nodes >= self._ends[depth], self._parents[nodes], nodes)
        return nodes
