"""Ask of each sample whether it is on a person and, if so, where that person is."""

import math
from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import f32, i64, u32, u64
from depthforest.forest.image.canvas import ROWS_AT, Canvas, copy_bytes, fill_box
from depthforest.forest.image.forest import Forest
from depthforest.forest.image.leaves import CLASSES_KEPT
from depthforest.forest.image.trees import walk
from depthforest.scene.model import MODES, REGIONS, TARGETS, VOTE_M, Boosted
from depthforest.scene.samples import CONTEXT, Samples
from depthforest.scene.sight import Sight, paint

DECIDED = 4.5
"""Log odds, either way, from which a sample skips the remaining trees."""
VOTING = -2.0
"""Log odds from which a sample votes."""
_REGION_COUNT = len(REGIONS)


class Ballot(NamedTuple):
    """The opinions of A samples, V of which cast K votes for each target."""

    odds: np.ndarray
    """(A,) float32 log odds of being on a person."""
    chances: np.ndarray
    """(A,) float32: the same as probabilities."""
    segments: np.ndarray
    """(2, segments) float64: each one's samples, and the sum of their chances."""
    voters: np.ndarray
    """(V,) int32 indexes of samples."""
    regions: np.ndarray
    """(V, 4) float32 distributions over `REGIONS`."""
    votes: np.ndarray
    """(TARGETS, 4, K * V) float32 x, y, z and weight; voter v's are at v, V + v, 2 V + v...

    A voter that is sure of itself and of the target has weights that add up to 1.
    """


def cast_votes(
    pixels: Boosted,
    voters: Forest,
    canvas: Canvas,
    solid: np.ndarray,
    sight: Sight,
    samples: Samples,
    known: np.ndarray | None = None,
) -> Ballot:
    """`known` holds (A,) float32 log odds to take on trust, and 0 for samples to classify."""
    odds = np.zeros(len(samples.positions), np.float32) if known is None else known
    first, second = pixels.trees, voters.trees
    chosen, leaves = _classify(
        *(first.nodes, first.roots, pixels.odds, second.nodes, second.roots, canvas.data),
        *(solid, sight, samples.positions, samples.rows, samples.slabs, samples.windows, odds),
    )
    chances, regions, votes = _read(
        voters.shares, voters.votes, samples.points, odds, chosen, leaves
    )
    return Ballot(odds, chances, _sum_segments(samples.segments, chances), chosen, regions, votes)


@kernel
def _classify(
    nodes: np.ndarray,
    roots: np.ndarray,
    leaf_odds: np.ndarray,
    voter_nodes: np.ndarray,
    voter_roots: np.ndarray,
    data: np.ndarray,
    solid: np.ndarray,
    sight: Sight,
    positions: np.ndarray,
    rows: np.ndarray,
    slabs: np.ndarray,
    windows: np.ndarray,
    odds: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in the log odds. Gives the samples that vote, and their (V, trees) leaves."""
    total, context, width = len(positions), rows.ravel(), i64(CONTEXT)
    alive, places = np.empty(total, np.int32), np.empty(total, np.uint16)
    leaves = np.empty((len(voter_roots), total), np.int32)
    voters, reached = np.empty(total, np.int32), np.empty((total, len(voter_roots)), np.int32)
    voting = 0
    for slab in range(len(slabs)):
        start, count = slabs[slab, 0], i64(0)
        for i in range(start, slabs[slab, 1]):
            if odds[i] == 0:
                alive[count], places[count] = i, positions[i]
                copy_bytes(data, ROWS_AT + count * width, context, i * width, width)
                count += 1
        if count:
            paint(data, solid, sight, windows[slab], slabs[slab, 2], slabs[slab, 3])
        for tree in range(len(roots)):
            if count == 0:
                break
            walk(nodes, roots[tree : tree + 1], data, width, places[:count], leaves)
            for i in range(count):
                odds[u32(alive[i])] += leaf_odds[u32(leaves[0, i])]
            # The last sample takes the place of one that drops out, so that few rows move.
            for i in range(count - 1, -1, -1):
                if abs(odds[u32(alive[i])]) >= DECIDED:
                    count -= 1
                    alive[i], places[i] = alive[count], places[count]
                    copy_bytes(data, ROWS_AT + i * width, context, alive[i] * width, width)
        count = 0
        for i in range(start, slabs[slab, 1]):
            if odds[i] >= VOTING:
                voters[voting + count], places[count] = i, positions[i]
                copy_bytes(data, ROWS_AT + count * width, context, i * width, width)
                count += 1
        walk(voter_nodes, voter_roots, data, width, places[:count], leaves)
        for tree in range(len(voter_roots)):
            for i in range(count):
                reached[voting + i, tree] = leaves[tree, i]
        voting += count
        fill_box(data, i64(0), i64(0), slabs[slab, 2], slabs[slab, 3])
    return voters[:voting], reached[:voting]


@kernel
def _read(
    shares: np.ndarray,
    offsets: np.ndarray,
    points: np.ndarray,
    odds: np.ndarray,
    voters: np.ndarray,
    leaves: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    chances = np.zeros(len(odds), np.float32)
    for i in range(len(odds)):
        if odds[i] > -DECIDED:
            chances[i] = 1 / (1 + math.exp(-odds[i]))
    count, trees = leaves.shape
    regions = np.zeros((count, _REGION_COUNT), np.float32)
    votes = np.empty((TARGETS, 4, trees * MODES * count), np.float32)
    unit, share = f32(VOTE_M), f32(1 / (255 * trees))
    for v in range(count):
        i = u32(voters[v])
        x, y, z, weight = points[0, i], points[1, i], points[2, i], chances[i] * share
        for tree in range(trees):
            leaf = u32(leaves[v, tree])
            for k in range(CLASSES_KEPT):
                regions[v, shares[leaf, k].label] += share * f32(shares[leaf, k].share)
            for mode in range(MODES):
                at = u64((tree * MODES + mode) * count + v)
                for target in range(TARGETS):
                    vote = offsets[leaf, target * MODES + mode]
                    votes[target, 0, at] = x + unit * f32(vote.x)
                    votes[target, 1, at] = y + unit * f32(vote.y)
                    votes[target, 2, at] = z + unit * f32(vote.z)
                    votes[target, 3, at] = weight * f32(vote.weight)
    return chances, regions, votes


@kernel
def _sum_segments(segments: np.ndarray, chances: np.ndarray) -> np.ndarray:
    count = 0
    for segment in segments:
        count = max(count, segment + 1)
    sums = np.zeros((2, count))
    for i, segment in enumerate(segments):
        sums[0, u32(segment)] += 1
        sums[1, u32(segment)] += chances[i] if i < len(chances) else 0
    return sums
