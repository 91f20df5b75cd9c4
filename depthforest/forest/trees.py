"""Decision trees over a canvas: their nodes, and the walk from root to leaf.

Every test is `data[base + first] - data[base + second] > threshold`, where `base` is the
sample's pixel or its context row. True goes to the second child.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from depthforest.archive import expect, join_fields, split_fields
from depthforest.forest.canvas import IMAGE_AT, ROWS_AT, Canvas
from depthforest.forest.lanes import LANES, step
from depthforest.jit import kernel

LEAF, PIXEL_TEST, ROW_TEST = 0, 1, 2
TEST = np.dtype([("first", "<i2"), ("second", "<i2"), ("threshold", "i1"), ("kind", "u1")])
"""A node as it is grown and stored. A tree lists its nodes level by level, so links are implied."""

NODE = np.dtype([("first", "<i2"), ("second", "<i2"), ("link", "<i4")])
"""A node as it is walked: `link = next << 9 | is_row_test << 8 | threshold & 255`.

`next` is the first of two adjacent children. A leaf holds a test that is always false and
`next = ~leaf_number`, so that the walk needs no branch.
"""
MAX_NODES = 2**22
BLOCK = 8 * LANES
"""Samples walked in lock step: enough to overlap cache misses, few enough to finish together."""


class Trees:
    """Trees packed for walking. Leaves are numbered across all the trees, in node order."""

    def __init__(self, tests: Sequence[np.ndarray]) -> None:
        sizes = [len(tree) for tree in tests]
        if not 0 < sum(sizes) <= MAX_NODES:
            raise ValueError(f"a forest has {sum(sizes)} nodes, not 1 to {MAX_NODES}")
        self.tests = list(tests)
        self.roots = np.cumsum([0, *sizes[:-1]]).astype(np.int32)
        every = np.concatenate(self.tests)
        is_leaf = every["kind"] == LEAF
        self.leaf_count = int(is_leaf.sum())

        children = np.concatenate(list(map(first_children, tests))) + np.repeat(self.roots, sizes)
        test_bits = (every["kind"] == ROW_TEST) << 8 | every["threshold"].astype(np.uint8)
        self.nodes = np.zeros(len(every), NODE)
        self.nodes["first"] = np.where(is_leaf, 0, every["first"])
        self.nodes["second"] = np.where(is_leaf, 0, every["second"])
        self.nodes["link"] = np.where(is_leaf, -np.cumsum(is_leaf) << 9, children << 9 | test_bits)

    def __len__(self) -> int:
        return len(self.roots)

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {
            **split_fields(f"{prefix}/tests", np.concatenate(self.tests)),
            f"{prefix}/tree_sizes": np.array(list(map(len, self.tests)), np.int32),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "Trees":
        sizes = expect(arrays[f"{prefix}/tree_sizes"], np.int32, None)
        tests = join_fields(arrays, f"{prefix}/tests", TEST, int(sizes.sum()))
        return cls(np.split(tests, np.cumsum(sizes)[:-1]))

    def leaves(self, canvas: Canvas, positions: np.ndarray) -> np.ndarray:
        """(trees, N) int32 leaf numbers. Sample i is at uint16 `positions[i]` and has row i."""
        if len(positions) > len(canvas.rows):
            raise ValueError("the canvas has fewer rows than there are samples")
        leaves = np.empty((len(self.roots), len(positions)), np.int32)
        walk(self.nodes, self.roots, canvas.data, canvas.rows.shape[1], positions, leaves)
        return leaves


def first_children(tests: np.ndarray) -> np.ndarray:
    """The index of each node's first child (meaningless for leaves), if the nodes form a tree."""
    splits = tests["kind"] != LEAF
    children = 2 * np.cumsum(splits) - 1
    if len(tests) != 2 * splits.sum() + 1 or (children[splits] <= np.flatnonzero(splits)).any():
        raise ValueError("its nodes do not form a tree")
    return children


@kernel
def walk(
    nodes: np.ndarray,
    roots: np.ndarray,
    data: np.ndarray,
    row_width: int,
    positions: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Move a block of samples down one level at a time, until all have reached a leaf.

    No step depends on the one before it and none branches, so the processor keeps dozens of
    node loads in flight.
    """
    count = len(positions)
    padded = -(-count // LANES) * LANES
    bases, at = np.full((2, padded), IMAGE_AT, np.int32), np.empty(padded, np.int32)
    for i in range(count):
        bases[0, i], bases[1, i] = IMAGE_AT + positions[i], ROWS_AT + i * row_width
    for tree in range(len(roots)):
        for i in range(padded):
            at[i] = roots[tree] if i < count else -1
        for block in range(0, padded, BLOCK):
            walking = 1
            while walking:
                walking = 0
                for start in range(block, min(block + BLOCK, padded), LANES):
                    walking |= step(nodes, data, bases, at, start)
        for i in range(count):
            leaves[tree, i] = ~at[i]
