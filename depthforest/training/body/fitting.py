"""Fit the leaves of a stage's trees together."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from depthforest.forest.image.trees import Trees
from depthforest.pose.stage import PART_ROW, VOTE_FIELDS
from depthforest.skeleton import PART_COUNT
from depthforest.training.body.descent import learn_parts, learn_votes, new_table
from depthforest.training.body.examples import Labelling, make_leaf_samples
from depthforest.training.store import Store

PART_BALANCE = 0.7
"""A part's cells count by its area to minus this power, so that small parts are not ignored."""


def fit_leaves(
    trees: Trees,
    shards: Sequence[tuple[Any, Any]],
    store: Store,
    pixels: int,
    seed: list[int],
    labelling: Labelling,
    with_parts: bool,
    passes: int = 1,
    progress: Callable[[], object] = lambda: None,
) -> tuple[np.ndarray, np.ndarray]:
    """The int8 tables of votes and parts, from handles to each shard's crops and estimates.

    Workers find the leaves. The steps are taken here, in order, so that the result repeats.
    """
    shared = store.share(trees)
    jobs = [
        (*shard, shared, pixels, [*seed, 1 + n], labelling)
        for n in range(passes)
        for shard in shards
    ]
    votes = new_table(trees.leaf_count, VOTE_FIELDS)
    parts, areas = new_table(with_parts * trees.leaf_count, PART_ROW), np.ones(PART_COUNT)
    with ThreadPoolExecutor(1) as beside:
        for done, samples in enumerate(store.map(make_leaf_samples, jobs)):
            pace = min(1.0, 2.05 - 2 * done / len(jobs))  # the second half slows to a stop
            areas += np.bincount(samples.classes, minlength=PART_COUNT)[:PART_COUNT]
            importance = ((areas / areas.mean()) ** -PART_BALANCE).astype(np.float32)
            beside_votes = with_parts and beside.submit(
                learn_parts, parts, samples, importance, pace
            )
            learn_votes(votes, samples, pace)
            if beside_votes:
                beside_votes.result()
            progress()
    return _quantise(votes[:, :VOTE_FIELDS]), _quantise(parts[:, :PART_COUNT])


def _quantise(table: np.ndarray) -> np.ndarray:
    return np.rint(table).clip(-127, 127).astype(np.int8)
