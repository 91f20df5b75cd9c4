"""Choose each open node's test: the candidate and threshold with the most information gain."""

import numpy as np

from depthforest._numba import kernel, vector_kernel
from depthforest.forest.criteria import entropy_term
from depthforest.forest.image.sampling import Drawn, uniform

SPLIT = np.dtype([("candidate", "i4"), ("threshold", "i4"), ("gain", "f8"), ("second_share", "f8")])
CLUSTERS = 8
CLUSTER_ROUNDS = 3
NEARLY_PURE = 0.95


@kernel
def find_splits(
    drawn: Drawn,
    min_shares: np.ndarray,
    keys: np.ndarray,
    thresholds: int,
    vote_split_share: float,
    vote_reach: float,
    splits: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Fill `splits[first:last]`. Each child must get `min_shares` of its node; `keys` seed them.

    Some nodes, and all whose class is settled, separate clusters of target offsets instead of
    classes, which sharpens the leaves' votes (as in Dollar and Zitnick's structured forests).
    """
    most = np.diff(drawn.starts[first : last + 1]).max()
    terms = np.array([entropy_term(float(n)) for n in range(most + 1)], np.float32)
    for slot in range(first, last):
        samples = drawn.order[drawn.starts[slot] : drawn.starts[slot + 1]]
        if len(samples) < 2:
            continue
        labels, key = drawn.labels[samples], keys[slot]
        is_settled = np.bincount(labels).max() >= NEARLY_PURE * len(samples)
        if drawn.offsets.shape[1] and (is_settled or uniform(key) < vote_split_share):
            labels = _cluster(drawn.offsets, samples, vote_reach, key + 1)
        cuts = _random_cuts(drawn.responses, samples, thresholds, key + 1000)
        least = max(1.0, min_shares[slot] * len(samples))
        best, gain, second = best_cut(drawn.responses, samples, labels, cuts, least, terms)
        splits[slot].candidate = best % cuts.shape[1]
        splits[slot].threshold = cuts.ravel()[best]
        splits[slot].gain = gain / len(samples)
        splits[slot].second_share = second / len(samples)


@kernel
def _random_cuts(responses: np.ndarray, samples: np.ndarray, count: int, key: int) -> np.ndarray:
    """(count, candidates) thresholds, each midway between the responses of two samples."""
    cuts = np.empty((count, responses.shape[1]), np.int8)
    for t in range(count):
        a = responses[samples[int(uniform(key + 2 * t) * len(samples))]]
        b = responses[samples[int(uniform(key + 2 * t + 1) * len(samples))]]
        for f in range(len(a)):
            cuts[t, f] = (np.int16(a[f]) + np.int16(b[f])) >> 1
    return cuts


@kernel
def best_cut(
    responses: np.ndarray,
    samples: np.ndarray,
    labels: np.ndarray,
    cuts: np.ndarray,
    least: float,
    terms: np.ndarray,
) -> tuple[int, float, int]:
    """The best flat index into `cuts`, its gain times the samples, and how many go above it.

    Counts one class at a time, for all the cuts at once: a vector compare and add a sample.
    """
    n = len(samples)
    counts = np.empty(cuts.shape, np.uint16)
    flat_counts = counts.reshape(-1)
    above = np.zeros(cuts.size, np.int32)
    score = np.zeros(cuts.size, np.float32)
    both_sides = np.empty(n + 1, np.float32)
    unsplit = -terms[n]
    for label, size in enumerate(np.bincount(labels)):
        if size == 0:
            continue
        flat_counts.fill(0)
        for i in range(n):
            if labels[i] == label:
                response = responses[samples[i]]
                for t in range(len(cuts)):
                    cut, count = cuts[t], counts[t]
                    for f in range(len(cut)):
                        count[f] += response[f] > cut[f]
        for k in range(size + 1):
            both_sides[k] = terms[k] + terms[size - k]
        for i in range(cuts.size):
            above[i] += flat_counts[i]
            score[i] += both_sides[flat_counts[i]]
        unsplit += terms[size]

    best, best_gain = 0, 0.0
    for i in range(cuts.size):
        gain = score[i] - terms[above[i]] - terms[n - above[i]] - unsplit
        if gain > best_gain and least <= above[i] <= n - least:
            best, best_gain = i, gain
    return best, best_gain, above[best]


@vector_kernel
def _cluster(offsets: np.ndarray, samples: np.ndarray, reach: float, key: int) -> np.ndarray:
    """k-means labels of the samples' offsets, weighing near targets most."""
    n, width = len(samples), offsets.shape[1]
    points = np.empty((width, n), np.float32)
    for i in range(n):
        row = offsets[samples[i]]
        for d in range(width):
            points[d, i] = row[d]
    weights = np.zeros(width // 3, np.float32)
    for j in range(len(weights)):
        x, y, z = points[3 * j], points[3 * j + 1], points[3 * j + 2]
        total = np.float32(0)
        for i in range(n):
            total += np.sqrt(x[i] * x[i] + y[i] * y[i] + z[i] * z[i])
        weights[j] = np.exp(-2 * total / n / reach)
    # Far targets would change no label, and are most of the work.
    dimensions = np.flatnonzero(np.repeat(weights, 3) > 0.02 * weights.max())

    centres = np.empty((CLUSTERS, width), np.float32)
    for c in range(CLUSTERS):
        centres[c] = points[:, int(uniform(key + c) * n)]
    labels = np.zeros(n, np.uint8)
    nearest, distances = np.empty(n, np.float32), np.empty(n, np.float32)
    for round_ in range(CLUSTER_ROUNDS):
        if round_:
            sizes = np.bincount(labels, minlength=CLUSTERS)
            centres.fill(0)
            for i in range(n):
                centre, row = centres[labels[i]], offsets[samples[i]]
                share = np.float32(1 / sizes[labels[i]])
                for d in range(width):
                    centre[d] += share * np.float32(row[d])
        nearest.fill(1e30)
        for c in range(CLUSTERS):
            distances.fill(0)
            for used in dimensions:
                values, middle, weight = points[used], centres[c, used], weights[used // 3]
                for i in range(n):
                    distances[i] += weight * (values[i] - middle) * (values[i] - middle)
            for i in range(n):
                labels[i] = c if distances[i] < nearest[i] else labels[i]
                nearest[i] = min(nearest[i], distances[i])
    return labels
