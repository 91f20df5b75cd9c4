"""One pass over the training set: draw samples from open nodes, and run their candidate tests.

A pass keeps no state. It walks the tree grown so far with the kernel that prediction uses, one
patch at a time so that the patch stays in cache, and takes its random numbers from a hash of
the sample. So a shard gives the same answer wherever and whenever it is worked on.
"""

from typing import NamedTuple

import numpy as np

from depthforest._numba import kernel
from depthforest.forest.image.candidates import Candidates
from depthforest.forest.image.canvas import IMAGE_AT, ROWS_AT, SIDE, Canvas, copy_bytes, fill_box
from depthforest.forest.image.patches import Patches, Shards
from depthforest.forest.image.trees import walk


class Request(NamedTuple):
    """Which samples to draw. Each of the S nodes asked about has a slot."""

    nodes: np.ndarray
    roots: np.ndarray
    """The packed tree so far."""
    slots: np.ndarray
    """(leaves,) int32 slot of each of its leaves, or -1."""
    chances: np.ndarray
    """(S,) float64 chance of drawing a sample, for each time that its image is in the bag."""
    windows: np.ndarray
    """(S,) int32 start in the pool of candidates."""
    candidates: Candidates
    bag: np.ndarray
    """(images,) uint8."""
    salt: int


class Drawn(NamedTuple):
    """Samples, grouped by slot: `order[starts[s] : starts[s + 1]]` are those of slot s."""

    order: np.ndarray
    starts: np.ndarray
    labels: np.ndarray
    """(N,) uint8."""
    offsets: np.ndarray
    """(N, J * 3) int8 from the sample to its targets, clipped."""
    responses: np.ndarray
    """(N, candidates) int8 differences, clipped."""


def draw(shards: Shards, request: Request, expected: int) -> Drawn:
    """Gather about `expected` samples from all the shards."""
    columns: list[np.ndarray] = []
    count = 0
    for piece in shards.map(_draw_from_shard, request):
        end = count + len(piece[0])
        if not columns or end > len(columns[0]):
            # Pages that are never written cost no memory, so be generous and seldom copy.
            larger = [np.empty((2 * max(end, expected), *a.shape[1:]), a.dtype) for a in piece]
            for new, old in zip(larger, columns, strict=False):
                new[:count] = old[:count]
            columns = larger
        for column, array in zip(columns, piece, strict=True):
            column[count:end] = array
        count = end
    slots, labels, offsets, responses = (column[:count] for column in columns)
    order, starts = _group(slots, len(request.chances))
    return Drawn(order, starts, labels, offsets, responses)


def _draw_from_shard(patches: Patches, request: Request) -> tuple[np.ndarray, ...]:
    total = len(patches.labels)
    canvas = Canvas(int(patches.counts.max(initial=0)), patches.rows.shape[1])
    slots, samples = np.empty(total, np.int32), np.empty(total, np.int32)
    width = request.candidates.pixel_count + request.candidates.row_count
    responses = np.empty((total, width), np.int8)
    count = _draw(patches, request, canvas.data, slots, samples, responses)
    samples = samples[:count]
    return slots[:count], patches.labels[samples], _offsets(patches, samples), responses[:count]


@kernel
def uniform(key: int) -> float:
    """A number in [0, 1) that depends only on the key (the SplitMix64 mixer)."""
    z = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64(z >> np.uint64(11)) * 2.0**-53  # type: ignore[return-value]


@kernel
def _draw(
    patches: Patches,
    request: Request,
    data: np.ndarray,
    slots: np.ndarray,
    samples: np.ndarray,
    responses: np.ndarray,
) -> int:
    row_width = patches.rows.shape[1]
    rows = patches.rows.reshape(-1)
    pool = request.candidates
    best_chance = request.chances.max()
    chosen = np.empty(len(data) // row_width, np.int32)
    draws = np.empty(len(chosen))
    positions = np.empty(len(chosen), np.uint16)
    leaves = np.empty((1, len(chosen)), np.int32)
    drawn = next_sample = next_pixel = 0
    for patch in range(len(patches.boxes)):
        top, left, height, width = patches.boxes[patch]
        first_sample, first_pixel = next_sample, next_pixel
        next_sample += patches.counts[patch]
        next_pixel += height * width
        times = request.bag[patches.images[patch]]
        if times == 0:
            continue

        # Most samples can be passed over before the walk, while all open nodes are large.
        count = 0
        key = request.salt + (np.int64(patches.images[patch]) << 32) + (np.int64(patch) << 16)
        for sample in range(first_sample, next_sample):
            draws[count] = uniform(key + sample - first_sample) / times
            if draws[count] < best_chance:
                chosen[count] = sample
                positions[count] = patches.positions[sample]
                copy_bytes(data, ROWS_AT + count * row_width, rows, sample * row_width, row_width)
                count += 1
        if count == 0:
            continue

        for y in range(height):
            at = IMAGE_AT + (top + y) * SIDE + left
            copy_bytes(data, at, patches.pixels, first_pixel + y * width, width)
        walk(request.nodes, request.roots, data, row_width, positions[:count], leaves)
        for i in range(count):
            slot = request.slots[leaves[0, i]]
            if slot >= 0 and draws[i] < request.chances[slot]:
                slots[drawn], samples[drawn] = slot, chosen[i]
                window, out = request.windows[slot], responses[drawn]
                pixel, row = IMAGE_AT + np.int64(positions[i]), ROWS_AT + i * row_width
                _respond(data, pixel, pool.pixel_tests, window, out[: pool.pixel_count])
                _respond(data, row, pool.row_tests, window, out[pool.pixel_count :])
                drawn += 1
        fill_box(data, top, left, height, width)
    return drawn


@kernel
def _respond(data: np.ndarray, base: int, tests: np.ndarray, start: int, out: np.ndarray) -> None:
    firsts, seconds = tests[0, start:], tests[1, start:]
    for i in range(len(out)):
        first = np.int64(data[np.uint64(base + firsts[i])])
        second = np.int64(data[np.uint64(base + seconds[i])])
        out[i] = min(max(first - second, -128), 127)


@kernel
def _offsets(patches: Patches, samples: np.ndarray) -> np.ndarray:
    offsets = np.empty((len(samples), 3 * patches.targets.shape[1]), np.int8)
    for i, sample in enumerate(samples):
        targets = patches.targets[patches.groups[sample]]
        for j in range(len(targets)):
            for axis in range(3):
                offset = targets[j, axis] - patches.points[sample, axis]
                offsets[i, 3 * j + axis] = min(max(offset, -127), 127)
    return offsets


@kernel
def _group(slots: np.ndarray, slot_count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort."""
    starts = np.zeros(slot_count + 1, np.int64)
    for slot in slots:
        starts[slot + 1] += 1
    starts = np.cumsum(starts)
    order, filled = np.empty(len(slots), np.int32), starts.copy()
    for i, slot in enumerate(slots):
        order[filled[slot]] = i
        filled[slot] += 1
    return order, starts
