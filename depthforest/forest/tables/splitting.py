"""Find a node's best split as CART does: sort its samples by each candidate, and try every cut."""

from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.forest.criteria import purity, term
from depthforest.forest.image.sampling import uniform
from depthforest.forest.tables.sorting import MAX_DIGIT_BITS, SMALL, sort_entries
from depthforest.forest.tables.trees import MISSING_LEFT, MISSING_RIGHT, TEST, respond

SAMPLE = np.dtype([("row", "u4"), ("slot", "u4"), ("weight", "f8"), ("amount", "f8")])
"""A row in a node, which adds `amount` to the node's `totals[slot]`. In classification, `slot` is
its class and `amount` its weight. In regression, `slot` is 0 and `amount` is its weighted
distance from the node's mean."""
MISSING = 2**31 - 1
"""The sort key of a missing value."""
INDEX_MASK = 2**32 - 1
"""The low bits of a sort entry: the sample's index in its node."""
LARGEST = float(np.finfo(np.float32).max)


class Columns(NamedTuple):
    values: np.ndarray
    """(N, F) float32, NaN where missing."""
    ranks: np.ndarray
    """(F, N) int32 place of each value among the distinct ones of its column, or `MISSING`.

    They sort as the values do, in half the bits."""
    scales: np.ndarray
    """(F,) float64 one over the standard deviation, so that oblique tests ignore units."""

    @classmethod
    def of(cls, values: np.ndarray) -> "Columns":
        ranks, scales = np.full(values.shape[::-1], MISSING, np.int32), np.zeros(values.shape[1])
        for index, column in enumerate(map(np.ascontiguousarray, values.T)):
            present = ~np.isnan(column)
            distinct, ranks[index, present] = np.unique(column[present], return_inverse=True)
            if len(distinct) > 1:
                scales[index] = 1 / max(column[present].std(dtype=np.float64), 1e-30)
        return cls(np.require(values, np.float32, ["C", "W"]), ranks, scales)


class SplitSettings(NamedTuple):
    criterion: int
    candidates: int
    oblique_share: float
    random_thresholds: bool
    max_depth: int
    min_split: int
    min_leaf: int
    min_leaf_share: float
    """Of the tree's weight."""


class Scratch(NamedTuple):
    """Working space for nodes of up to N samples."""

    entries: np.ndarray
    spare: np.ndarray
    counts: np.ndarray
    ordered: np.ndarray
    running: np.ndarray
    left_totals: np.ndarray
    order: np.ndarray
    """A permutation of the columns. Each node draws from it by a partial Fisher-Yates shuffle."""
    trial: np.ndarray

    @classmethod
    def of(cls, size: int, width: int, columns: int) -> "Scratch":
        return cls(
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.empty(2**MAX_DIGIT_BITS, np.uint32),
            np.empty(size, SAMPLE),
            np.empty((3, size)),
            np.empty(width),
            np.arange(columns),
            np.zeros(1, TEST),
        )


@kernel
def find_test(
    columns: Columns,
    samples: np.ndarray,
    totals: np.ndarray,
    weight: float,
    min_weight: float,
    tie: float,
    settings: SplitSettings,
    key: int,
    scratch: Scratch,
    best: np.record,
) -> float:
    """Write the best of the node's candidates into `best`, and give its gain; -1 if none splits.

    A gain must win by `tie`, so that rounding does not choose between equal tests.
    """
    entries, spare, counts, order = scratch.entries, scratch.spare, scratch.counts, scratch.order
    values, test, n, best_gain, tried = columns.values, scratch.trial[0], len(samples), -np.inf, 0
    # If missing values rule out every oblique candidate, a second round tries single columns.
    for attempt in range(len(order) * (2 if settings.oblique_share else 1)):
        if attempt == len(order) and tried:
            break
        i, key = attempt % len(order), key + 8
        j = i + int(uniform(key) * (len(order) - i))
        order[i], order[j] = order[j], order[i]
        test.first, test.second, test.a, test.b = order[i], order[i], 1, 0
        if len(order) > max(attempt, 1) and uniform(key + 1) < settings.oblique_share:
            test.second = (order[i] + 1 + int(uniform(key + 2) * (len(order) - 1))) % len(order)
            angle = np.pi * uniform(key + 3)
            test.a = np.cos(angle) * columns.scales[test.first]
            test.b = np.sin(angle) * columns.scales[test.second]
        if settings.random_thresholds:
            test.threshold = _random_threshold(values, samples, test, uniform(key + 4))
        present, low, high = _list_entries(
            columns, samples, test, settings.random_thresholds, entries
        )
        if present == 0 or (present == n and low == high):
            continue  # a column that is constant here does not use up a candidate
        sort_entries(entries, present, low, high, spare, counts)

        for missing in range(0, n - present + 1, max(n - present, 1)):
            if missing:  # try the cuts again with the missing values in front
                for k in range(n):
                    spare[k] = entries[k]
                for k in range(n):
                    entries[k] = spare[k - missing + n * (k < missing)]
            span = max(settings.min_leaf, missing + 1), n - settings.min_leaf
            cut, gain, left_weight = best_cut(
                samples, totals, weight, span, min_weight, settings.criterion, tie, scratch
            )
            if cut == 0 or gain <= best_gain + tie:
                continue
            best_gain = gain
            best.first, best.second, best.a, best.b = test.first, test.second, test.a, test.b
            # If the node has no missing values, later ones follow the majority.
            missing_left = missing > 0 or (present == n and 2 * left_weight > weight)
            best.kind = MISSING_LEFT if missing_left else MISSING_RIGHT
            below = respond(test, values, samples[entries[cut - 1] & INDEX_MASK].row)
            above = respond(test, values, samples[entries[cut] & INDEX_MASK].row)
            middle = np.float32(0.5 * below + 0.5 * above)
            if np.isnan(above):
                best.threshold = LARGEST
            elif settings.random_thresholds:
                best.threshold = test.threshold
            else:
                best.threshold = middle if middle < above else below
        tried += 1
        if tried == settings.candidates:
            break
    return max(best_gain, 0.0) if best_gain > -np.inf else -1.0


@kernel
def _random_threshold(values: np.ndarray, samples: np.ndarray, test: np.void, draw: float) -> float:
    """Uniform between the node's least and greatest response (Geurts et al. 2006)."""
    low, high = LARGEST, -LARGEST
    for i in range(len(samples)):
        response = float(respond(test, values, samples[i].row))
        low, high = response if response < low else low, response if response > high else high
    threshold = float(np.float32(low + draw * (high - low)))
    return threshold if threshold < high else low


@kernel
def _list_entries(
    columns: Columns, samples: np.ndarray, test: np.void, by_threshold: bool, entries: np.ndarray
) -> tuple[int, int, int]:
    """Fill `entries`, missing values last. Gives the count and the key range of the others."""
    n, column, values, ranks = len(samples), test["first"], columns.values, columns.ranks
    # A small node's rows are in cache, while its ranks lie far apart.
    if n > SMALL and column == test["second"] and not by_threshold:
        for i in range(n):
            entries[i] = int(ranks[column, samples[i].row]) << 32 | i
    else:
        for i in range(n):
            response = respond(test, values, samples[i].row)
            # A float's bits sort as integers do, but for the sign.
            bits = int(np.float32(response).view(np.int32))
            key = int(response > test["threshold"]) if by_threshold else bits
            key = MISSING if np.isnan(response) else -(key & MISSING) if key < 0 else key
            entries[i] = key << 32 | i
    low = high = entries[0]
    for i in range(n):
        low, high = min(low, entries[i]), max(high, entries[i])
    present = n
    if high >> 32 == MISSING:
        present, high = 0, low
        for i in range(n):
            if entries[i] >> 32 != MISSING:
                entries[i], entries[present] = entries[present], entries[i]
                present, high = present + 1, max(high, entries[present])
    return present, low >> 32, high >> 32


@kernel
def best_cut(
    samples: np.ndarray,
    totals: np.ndarray,
    weight: float,
    span: tuple[int, int],
    min_weight: float,
    criterion: int,
    tie: float,
    scratch: Scratch,
) -> tuple[int, float, float]:
    """Scan the sorted entries for the cut with the most gain.

    Returns how many go left (within `span`; 0 if no cut is allowed), the gain, and their weight.
    Each sample that crosses the cut changes one total on each side. The loops are separate so
    that the first one's cache misses overlap and the third vectorises.
    """
    entries, ordered = scratch.entries, scratch.ordered
    running, left_totals = scratch.running, scratch.left_totals
    left_terms = right_terms = left_weight = 0.0
    for slot in range(len(totals)):
        left_totals[slot] = 0
        right_terms += term(criterion, totals[slot])
    unsplit = purity(criterion, right_terms, weight)
    for i in range(span[1]):
        ordered[i] = samples[np.uint64(entries[i] & INDEX_MASK)]
    for i in range(span[1]):
        sample = ordered[i]
        before, total = left_totals[sample.slot], totals[sample.slot]
        left_totals[sample.slot] = after = before + sample.amount
        left_terms += term(criterion, after) - term(criterion, before)
        right_terms += term(criterion, total - after) - term(criterion, total - before)
        left_weight += sample.weight
        running[0, i], running[1, i], running[2, i] = left_terms, right_terms, left_weight
    for i in range(span[1]):
        left_weight, right_weight = running[2, i], weight - running[2, i]
        split = purity(criterion, running[0, i], left_weight)
        split += purity(criterion, running[1, i], right_weight)
        is_allowed = entries[i] >> 32 != entries[i + 1] >> 32
        is_allowed &= (i + 1 >= span[0]) & (min(left_weight, right_weight) >= min_weight)
        running[0, i] = split if is_allowed else -np.inf
    best, to_beat = -1, -np.inf
    for i in range(span[1]):
        if running[0, i] > to_beat:
            best, to_beat = i, running[0, i] + tie
    return best + 1, running[0, best] - unsplit, running[2, best]
