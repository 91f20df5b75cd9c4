"""What speaks for each candidate as a whole: a row of measurements, and a head patch."""

import math

import numpy as np

from depthforest._numba import kernel
from depthforest._numba.casts import f32, i64
from depthforest.forest.image.boosted import Boosted
from depthforest.forest.image.canvas import CENTRE, ROWS_AT, Canvas, copy_bytes, fill_box
from depthforest.forest.image.trees import walk
from depthforest.scene.candidates import Candidates, apart_m
from depthforest.scene.head_patch import (
    BLOCKS,
    HEAD_PATCH,
    MIDDLE,
    paint_head_patch,
    pool_head_patch,
)
from depthforest.scene.model import CHEST, HEAD, PELVIS
from depthforest.scene.pixels import Votes
from depthforest.scene.samples import CONTEXT, Samples
from depthforest.scene.upright import UprightView, byte, height_byte

_SHAPE_AT, _SLICES, _RINGS = 60, 10, 4
_SLICE_M, _RING_M = 0.1, 0.11
"""Surface is counted in rings about the trunk's axis, from 0.3 m over the head's centre down."""
_RIVALS_AT = _SHAPE_AT + 2 * _SLICES * _RINGS
MEASURES = _RIVALS_AT + 4
ROW = MEASURES + 8 * BLOCKS
DECIDED, TREES_A_ROUND = 6.0, 20
"""A candidate whose logits reach this, either way, skips the remaining rounds of trees."""


def measure(
    samples: Samples, votes: Votes, candidates: Candidates, view: UprightView, area_m2: float
) -> np.ndarray:
    """(C, ROW) uint8, with the head patch's blocks still to fill."""
    rows = np.zeros((len(candidates.trunks), ROW), np.uint8)
    _measure_trunks(rows, candidates.trunks, samples.points, votes.probabilities, view, area_m2)
    _measure_voters(
        *(rows, *candidates, samples.points, samples.segments, samples.rows),
        *(votes.logits, votes.probabilities, votes.segments, votes.voters, votes.regions, area_m2),
    )
    return rows


def score(
    people: Boosted,
    canvas: Canvas,
    foreground: np.ndarray,
    view: UprightView,
    trunks: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """(C,) logits that each candidate is a person."""
    trees, blocks = people.trees, rows.view(np.uint64)
    return _score(
        trees.nodes, trees.roots, people.logits, canvas.data, foreground, view, trunks, rows, blocks
    )


@kernel
def area_byte(area_m2: float) -> int:
    return byte(280 * math.sqrt(max(area_m2, 0.0)))


@kernel
def _score(
    nodes: np.ndarray,
    roots: np.ndarray,
    leaf_logits: np.ndarray,
    data: np.ndarray,
    foreground: np.ndarray,
    view: UprightView,
    trunks: np.ndarray,
    rows: np.ndarray,
    blocks: np.ndarray,
) -> np.ndarray:
    logits, leaves = np.zeros(len(trunks)), np.empty((len(roots), 1), np.int32)
    position, width = np.empty(1, np.uint16), i64(ROW)
    position[0] = MIDDLE
    for c in range(len(trunks)):
        paint_head_patch(data, foreground, view, trunks[c])
        pool_head_patch(data, blocks[c, MEASURES // 8 :])
        copy_bytes(data, i64(ROWS_AT), rows[c], i64(0), width)
        for first in range(0, len(roots), TREES_A_ROUND):
            some = roots[first : first + TREES_A_ROUND]
            walk(nodes, some, data, width, position, leaves)
            for tree in range(len(some)):
                logits[c] += leaf_logits[leaves[tree, 0]]
            if abs(logits[c]) >= DECIDED:
                break
    fill_box(data, i64(0), i64(0), i64(HEAD_PATCH), i64(HEAD_PATCH))
    return logits


@kernel
def _measure_trunks(
    rows: np.ndarray,
    trunks: np.ndarray,
    points: np.ndarray,
    probabilities: np.ndarray,
    view: UprightView,
    area_m2: float,
) -> None:
    """The trunk's shape and place, its rivals, and the surface around it."""
    for c in range(len(trunks)):
        row, trunk = rows[c], trunks[c]
        row[0] = CENTRE
        for target in range(3):
            row[1 + target] = area_byte(2 * trunk[target, 3])
            row[4 + target] = height_byte(view, trunk[target, 1], trunk[target, 2])
            row[7 + target] = byte(300 * apart_m(trunk[target], trunk[target - 1]))
            row[10 + target] = byte(128 + 180 * (trunk[HEAD, target] - trunk[PELVIS, target]))
        row[13] = byte(250 * trunk[HEAD, 3] / trunk[CHEST, 3])
        row[14] = byte(250 * trunk[PELVIS, 3] / trunk[CHEST, 3])
        row[15], rival, nearest = 16 * min(c, 3), 0.0, 2.0
        for target in range(3):
            row[16 + target] = 255
        for other in range(c):
            gap = apart_m(trunk[CHEST], trunks[other, CHEST])
            if gap < nearest:
                nearest, rival = gap, trunks[other, CHEST, 3]
            for target in range(3):
                gap = apart_m(trunk[target], trunks[other, target])
                row[16 + target] = min(row[16 + target], byte(200 * gap))
        row[19], row[20] = area_byte(2 * rival), byte(250 * rival / (rival + trunk[CHEST, 3]))
        x, y, z = trunk[HEAD, 0], trunk[HEAD, 1], trunk[HEAD, 2]
        scale = f32(1 / (apart_m(trunk[HEAD], trunk[CHEST]) + 1e-6))
        ax, ay = scale * (trunk[CHEST, 0] - x), scale * (trunk[CHEST, 1] - y)
        az, sums = scale * (trunk[CHEST, 2] - z), np.zeros(2 * _SLICES * _RINGS, np.float32)
        for i in range(len(probabilities)):
            dx, dy, dz = points[0, i] - x, points[1, i] - y, points[2, i] - z
            along = dx * ax + dy * ay + dz * az
            across = dx * dx + dy * dy + dz * dz - along * along
            if across < (_RINGS * _RING_M) ** 2 and 0 < along / _SLICE_M + 3 < _SLICES:
                ring = min(int(math.sqrt(abs(across)) / _RING_M), _RINGS - 1)
                at = 2 * (int(along / _SLICE_M + 3) * _RINGS + ring)
                sums[at] += probabilities[i]
                sums[at + 1] += 1 - probabilities[i]
        for at in range(len(sums)):
            row[_SHAPE_AT + at] = area_byte(4 * sums[at] * area_m2)
        # How far inside the picture each target is, taking the picture as centred.
        for target in range(3):
            x, y, z = trunk[target, 0], trunk[target, 1], trunk[target, 2]
            across = z * view.cx / view.fx - abs(view.cos * x - view.sin * y)
            along = z * view.cy / view.fy - abs(view.sin * x + view.cos * y)
            row[21 + target] = byte(128 + 200 * min(across, along))


@kernel
def _measure_voters(
    rows: np.ndarray,
    trunks: np.ndarray,
    support: np.ndarray,
    points: np.ndarray,
    segments: np.ndarray,
    context: np.ndarray,
    logits: np.ndarray,
    probabilities: np.ndarray,
    sizes: np.ndarray,
    voters: np.ndarray,
    regions: np.ndarray,
    area_m2: float,
) -> None:
    """Columns from 24: the samples that back a candidate more than any stronger one."""
    taken = np.zeros(len(voters), np.float32)
    claims = np.zeros((2, sizes.shape[1]), np.float32)  # on each segment: votes, and candidates
    for c in range(len(trunks)):
        row, head = rows[c], trunks[c, HEAD]
        sums, backing = np.zeros(20, np.float32), np.zeros(sizes.shape[1], np.float32)
        strongest, main = 0, 0
        for v in range(len(voters)):
            weight, i = support[c, v], voters[v]
            sums[0] += weight
            if weight <= max(taken[v], 0.03):
                continue
            taken[v], probability = weight, probabilities[i]
            gap = (points[0, i] - head[0]) ** 2 + (points[1, i] - head[1]) ** 2
            at_head = gap + (points[2, i] - head[2]) ** 2 < 0.18**2
            sums[1], sums[2], sums[3] = sums[1] + weight, sums[2] + 1, sums[3] + probability
            sums[4], sums[5] = sums[4] + weight * logits[i], sums[5] + (logits[i] > 3)
            sums[6], sums[7] = (
                sums[6] + at_head * regions[v, 0] * probability,
                sums[7] + (weight > 0.5),
            )
            for region in range(4):
                sums[8 + region] += probability * regions[v, region]
                sums[12 + region] += regions[v, region] * logits[i]
                sums[16 + region] += regions[v, region]
            backing[segments[i]] += probability
            if backing[segments[i]] >= backing[main]:
                strongest, main = i, segments[i]
        for k in range(8):
            row[24 + k] = area_byte(abs(sums[k]) * area_m2)
        row[28] = byte(100 + 20 * sums[4] / (sums[1] + 0.1))
        for region in range(4):
            row[32 + region] = area_byte(2 * sums[8 + region] * area_m2)
            row[36 + region] = byte(100 + 20 * sums[12 + region] / (sums[16 + region] + 1))
        row[40], row[41] = (
            byte(255 * sums[1] / (sums[0] + 1e-6)),
            byte(255 * sums[1] / (sums[2] + 1)),
        )
        surface = max(sizes[0, main], 1.0)
        row[42], row[43] = byte(255 * sizes[1, main] / surface), byte(255 * backing[main] / surface)
        row[44], row[45] = (
            byte(255 * backing[main] / (sums[3] + 0.1)),
            area_byte(surface * area_m2 / 6),
        )
        row[46], row[47] = area_byte(8 * area_m2), area_byte(sizes[1, main] * area_m2 / 3)
        row[_RIVALS_AT] = area_byte(2 * claims[0, main])
        claims[0, main] += trunks[c, CHEST, 3]
        claims[1, main] += 1
        row[_RIVALS_AT + 1] = byte(255 * trunks[c, CHEST, 3] / claims[0, main])
        row[_RIVALS_AT + 2] = area_byte(surface * area_m2 / claims[1, main] / 2)
        row[_RIVALS_AT + 3] = area_byte(surface * area_m2 / 3) if claims[1, main] > 1 else 255
        for column in range(CONTEXT):
            row[48 + column] = context[strongest, column]
