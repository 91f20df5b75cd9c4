"""Grow one tree on weighted rows."""

from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.forest.image.trees import LEAF
from depthforest.forest.tables.splitting import SAMPLE, Columns, Scratch, SplitSettings, find_test
from depthforest.forest.tables.trees import TEST, goes_right, respond

ROUNDING = 1e-11
"""Differences below this share of a node's sums are taken for rounding."""


class Tree(NamedTuple):
    tests: np.ndarray
    values: np.ndarray
    """(leaves, width) class shares, or mean targets."""
    gains: np.ndarray
    """(F,) drop in impurity credited to each column. An oblique test's two columns share it."""


def grow_tree(
    columns: Columns,
    truth: np.ndarray,
    classes: int,
    weights: np.ndarray,
    settings: SplitSettings,
    key: int,
) -> Tree:
    """`truth` is (N,) float64: class numbers, or targets if `classes` is 0."""
    rows = np.flatnonzero(weights)
    samples = np.zeros(len(rows), SAMPLE)
    samples["row"], samples["weight"] = rows, weights[rows] / weights.max()
    samples["slot"] = truth[rows] if classes else 0
    size, width, column_count = len(rows), max(classes, 1), len(columns.ranks)
    scratch = Scratch.of(size, width, column_count)
    tests, depths = np.zeros(2 * size, TEST), np.empty(2 * size, np.int32)
    values, gains = np.empty((size, width)), np.zeros(column_count)
    count = _grow(
        columns, truth, classes > 0, samples, settings, key, scratch, tests, depths, values, gains
    )
    # Growing depth first keeps a subtree's rows in cache; sorted by depth, it is level order.
    tests, depths = tests[:count], depths[:count]
    leaf_order = np.argsort(depths[tests["kind"] == LEAF], kind="stable")
    return Tree(tests[np.argsort(depths, kind="stable")], values[leaf_order], gains)


@kernel
def _grow(
    columns: Columns,
    truth: np.ndarray,
    has_classes: bool,
    samples: np.ndarray,
    settings: SplitSettings,
    key: int,
    scratch: Scratch,
    tests: np.ndarray,
    depths: np.ndarray,
    values: np.ndarray,
    gains: np.ndarray,
) -> int:
    """Fill `tests`, `depths` and the leaves' `values` depth first, and give the number of nodes."""
    totals, spare = np.empty(values.shape[1]), scratch.ordered
    stack = [(0, len(samples), 0)]
    count = leaves = 0
    tree_weight = 0.0
    while stack:
        start, stop, depth = stack.pop()
        own, test = samples[start:stop], tests[count]
        depths[count] = depth
        count += 1
        weight, mean, scale = _node_totals(own, truth, has_classes, totals)
        tree_weight = max(tree_weight, weight)
        gain = -1.0
        if scale > 0 and depth < settings.max_depth and len(own) >= settings.min_split:
            min_weight = max(settings.min_leaf_share * tree_weight, ROUNDING * weight)
            tie = ROUNDING * scale
            key += 16 * len(gains)
            gain = find_test(
                columns, own, totals, weight, min_weight, tie, settings, key, scratch, test
            )
        if gain < 0:
            for slot in range(len(totals)):
                values[leaves, slot] = totals[slot] / weight if has_classes else mean
            leaves += 1
            continue
        gains[test.first] += gain / tree_weight / 2
        gains[test.second] += gain / tree_weight / 2
        middle = start + _partition(own, columns.values, test, scratch.entries, spare)
        stack.append((middle, stop, depth + 1))
        stack.append((start, middle, depth + 1))
    return count


@kernel
def _node_totals(
    samples: np.ndarray, truth: np.ndarray, has_classes: bool, totals: np.ndarray
) -> tuple[float, float, float]:
    """Set each sample's `amount` and the node's `totals`.

    Returns the node's weight, its mean target, and the scale of its gains (0 if it is pure).
    """
    origin = truth[samples[0].row]
    weight = shift = squares = 0.0
    for i in range(len(samples)):
        sample = samples[i]
        distance = truth[sample.row] - origin
        weight += sample.weight
        shift += sample.weight * distance
        squares += sample.weight * distance * distance
    mean = origin + shift / weight
    for slot in range(len(totals)):
        totals[slot] = 0
    for i in range(len(samples)):
        sample = samples[i]
        # Measured from the mean, targets far from zero lose no digits.
        sample.amount = sample.weight * (1.0 if has_classes else truth[sample.row] - mean)
        totals[sample.slot] += sample.amount
    return weight, mean, weight if has_classes and squares > 0 else squares


@kernel
def _partition(
    samples: np.ndarray, values: np.ndarray, test: np.void, sides: np.ndarray, spare: np.ndarray
) -> int:
    """Move the left child's samples to the front, in order, and give their number."""
    u = np.uint64
    # Testing apart from moving lets the cache misses of the tests overlap.
    for i in range(len(samples)):
        sides[i] = goes_right(test, respond(test, values, samples[i].row))
    left = right = 0
    for i in range(len(samples)):
        is_right = sides[i]
        spare[u(right)] = samples[i]
        samples[u(left)] = spare[u(right)]
        left, right = left + 1 - is_right, right + is_right
    for i in range(right):
        samples[u(left + i)] = spare[i]
    return left
