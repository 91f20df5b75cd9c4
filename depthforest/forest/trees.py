"""Decision trees over a canvas: their nodes, and the walk from root to leaf.

Every test is `data[base + first] - data[base + second] > threshold`, where `base` is the
sample's pixel or its context row. True goes to the second child.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from depthforest.archive import expect, join_fields, split_fields
from depthforest.forest.canvas import IMAGE_AT, ROWS_AT, Canvas
from depthforest.jit import kernel, lookup_table, prefetch

LEAF, PIXEL_TEST, ROW_TEST = 0, 1, 2
TEST = np.dtype([("first", "<i2"), ("second", "<i2"), ("threshold", "i1"), ("kind", "u1")])
"""A node as it is grown and stored. A tree lists its nodes level by level, so links are implied."""

NODE = np.dtype([("first", "<i2"), ("second", "<i2"), ("link", "<i4")])
"""A node as it is walked: `link = next << 9 | is_row_test << 8 | threshold & 255`.

`next` is the first of two adjacent children. A leaf holds a test that is always false and
`next = ~leaf_number`, so that the walk needs no branch.
"""
MAX_NODES = 2**22
BLOCK = 256
"""Samples walked in lock step: enough to overlap cache misses, few enough to stay in L1."""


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
        self.nodes = lookup_table((len(every),), NODE)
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

    No step depends on the one before it and none branches, and a sample's next node is fetched
    while the others take their turn. Vector gathers measure no faster than these plain loads.
    Unsigned indexes spare Numba's check for negative ones.
    """
    u = np.uint64
    bases, at = np.empty(2 * BLOCK, np.uint32), np.empty(BLOCK, np.int64)
    for start in range(0, len(positions), BLOCK):
        count = min(BLOCK, len(positions) - start)
        for i in range(count):
            bases[2 * i] = IMAGE_AT + positions[start + i]
            bases[2 * i + 1] = ROWS_AT + (start + i) * row_width
        for tree in range(len(roots)):
            for i in range(count):
                at[i] = roots[tree]
            all_arrived = 0
            while all_arrived >= 0:
                all_arrived = -1
                for i in range(count):
                    arrived = at[i] >> 63  # all ones once `at` is `~leaf`
                    node = nodes[u(at[i] & ~arrived)]
                    link = np.int64(node.link)
                    base = np.int64(bases[u(2 * i + (link >> 8 & 1))])
                    first = np.int64(data[u(base + node.first)])
                    second = np.int64(data[u(base + node.second)])
                    following = (link >> 9) + (first - second > np.int8(link))
                    following ^= (following ^ at[i]) & arrived
                    at[i] = following
                    all_arrived &= following
                    prefetch(nodes, 8 * following)
            for i in range(count):
                leaves[tree, start + i] = ~at[i]
