"""Boosted trees over a canvas: their leaves' values add up to a logit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import i64, u32
from depthforest.archive import expect
from depthforest.forest.image.canvas import ROWS_AT, copy_bytes
from depthforest.forest.image.trees import Trees, walk

_LOGIT_STEP = 1 / 256

Packed = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Nodes, roots and the leaves' logits, as kernels take them."""


@dataclass(frozen=True, eq=False)
class Boosted:
    trees: Trees
    logits: np.ndarray
    """(leaves,) float32."""

    @property
    def packed(self) -> Packed:
        return self.trees.nodes, self.trees.roots, self.logits

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        steps = np.rint(self.logits / _LOGIT_STEP).astype(np.int16)
        return {**self.trees.to_arrays(prefix), f"{prefix}/odds": steps}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "Boosted":
        trees = Trees.from_arrays(arrays, prefix)
        steps = expect(arrays[f"{prefix}/odds"], np.int16, trees.leaf_count)
        return cls(trees, (steps * _LOGIT_STEP).astype(np.float32))


@kernel
def add_logits(
    boosted: Packed,
    data: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    samples: np.ndarray,
    decided: float,
    logits: np.ndarray,
) -> None:
    """Add the trees' values to `logits[samples]`, for samples at `positions` on a canvas's data.

    `rows` is (N, W) uint8. A sample skips the remaining trees once its logit reaches `decided`,
    either way (a soft cascade, Bourdev and Brandt 2005).
    """
    nodes, roots, values = boosted
    count, context, width = i64(len(samples)), rows.ravel(), i64(rows.shape[1])
    alive, places = samples.copy(), np.empty(count, np.uint16)
    leaves = np.empty((1, count), np.int32)
    for i in range(count):
        places[i] = positions[alive[i]]
        copy_bytes(data, ROWS_AT + i * width, context, alive[i] * width, width)
    for tree in range(len(roots)):
        if count == 0:
            break
        walk(nodes, roots[tree : tree + 1], data, width, places[:count], leaves)
        for i in range(count):
            logits[u32(alive[i])] += values[u32(leaves[0, i])]
        # The last sample takes the place of one that drops out, so that few rows move.
        for i in range(count - 1, -1, -1):
            if abs(logits[u32(alive[i])]) >= decided:
                count -= 1
                alive[i], places[i] = alive[count], places[count]
                copy_bytes(data, ROWS_AT + i * width, context, alive[i] * width, width)
