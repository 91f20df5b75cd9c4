"""Grow one tree, level by level."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from depthforest.forest.bagging import bootstrap
from depthforest.forest.image import leaves as leaf
from depthforest.forest.image.candidates import POOL, Candidates, draw_candidates
from depthforest.forest.image.forest import Forest
from depthforest.forest.image.patches import Patches, Shards
from depthforest.forest.image.sampling import Drawn, Request, draw
from depthforest.forest.image.settings import ForestConfig, TreeConfig
from depthforest.forest.image.splitting import SPLIT, find_splits
from depthforest.forest.image.trees import LEAF, PIXEL_TEST, ROW_TEST, TEST, Trees

TOP_SAMPLES = 200_000
"""Near the root nodes are few and matter most, so they share at least this many samples."""
MAX_NODE_SAMPLES = 20_000
"""Well within the uint16 counts of the split search."""
SPLIT_SIZE = 1.7
"""Splitting all nodes larger than this many times the mean leaf size about meets the leaf cap."""
MIN_GAIN = 1e-3


class _Summary(NamedTuple):
    samples_by_image: np.ndarray
    classes: int
    row_width: int
    targets: int


class Grower:
    """Grows the trees of one forest. A tree depends on the shards, the config and its seed only.

    `memory_bytes` bounds the samples held at once; with less, a level takes more passes.
    """

    def __init__(
        self, shards: Shards, config: TreeConfig, threads: int = 1, memory_bytes: int = 2**31
    ) -> None:
        self._shards, self._config, self._threads = shards, config, threads
        self._memory_bytes = memory_bytes
        self._data = _summarise(shards)
        self.evaluations = 0
        """Candidate tests run on samples so far."""

    def grow(self, seed: Any, progress: Callable[[float], object] = lambda share: None) -> Forest:
        """A forest of one tree. `progress` is told each further share of the work that is done."""
        config, rng = self._config, np.random.default_rng(seed)
        bag = bootstrap(rng, len(self._data.samples_by_image))
        tests = np.zeros(1, TEST)
        # Samples that reach each node, counting an image as often as it is in the bag.
        sizes = np.array([bag @ self._data.samples_by_image], float)
        min_size = max(2 * config.min_leaf, SPLIT_SIZE * sizes[0] / config.leaves)
        level_start, reported = 0, 0.0
        for _ in range(config.depth):
            opened = level_start + np.flatnonzero(sizes[level_start:] >= min_size)
            room = config.leaves - (len(tests) + 1) // 2
            if not len(opened) or not room:
                break
            chosen, splits = self._search(tests, sizes, opened, bag, rng)
            worth = np.where(splits["gain"] > MIN_GAIN, splits["gain"] * sizes[opened], 0)
            best = np.sort(np.argsort(-worth, kind="stable")[: min(room, np.count_nonzero(worth))])
            tests[opened[best]] = chosen[best]
            share = splits["second_share"][best, None]
            children = sizes[opened[best], None] * np.hstack([1 - share, share])
            level_start = len(tests)
            tests = np.concatenate([tests, np.zeros(children.size, TEST)])
            sizes = np.concatenate([sizes, children.ravel()])
            progress(step := 0.6 * len(best) / config.leaves + 0.3 / config.depth)
            reported += step
        shares, votes = self._fill_leaves(tests, sizes, bag, rng)
        progress(1 - reported)
        return Forest(Trees([tests]), shares, votes, self._data.classes, bag[None] > 0)

    def _search(
        self,
        tests: np.ndarray,
        sizes: np.ndarray,
        opened: np.ndarray,
        bag: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best test of each open node, and how it splits."""
        config = self._config
        pool = draw_candidates(rng, config, self._data.row_width)
        windows = rng.integers(POOL, size=len(opened), dtype=np.int32)
        keys = rng.integers(2**62, size=len(opened))
        wanted = min(max(config.node_samples, TOP_SAMPLES / len(opened)), MAX_NODE_SAMPLES)
        splits = np.zeros(len(opened), SPLIT)
        for batch, drawn in self._draw(tests, sizes, opened, wanted, bag, rng, pool, windows):
            self.evaluations += drawn.responses.size
            min_shares = config.min_leaf / sizes[opened[batch]]
            rules = config.thresholds, config.vote_split_share, config.vote_reach
            self._share_out(find_splits, drawn, min_shares, keys[batch], *rules, splits[batch])

        is_row = splits["candidate"] >= pool.pixel_count
        at = windows + splits["candidate"] - is_row * pool.pixel_count
        chosen = np.zeros(len(opened), TEST)
        offsets = np.where(is_row, pool.row_tests[:, at], pool.pixel_tests[:, at])
        chosen["first"], chosen["second"] = offsets
        chosen["threshold"] = splits["threshold"]
        chosen["kind"] = np.where(is_row, ROW_TEST, PIXEL_TEST)
        return chosen, splits

    def _fill_leaves(
        self, tests: np.ndarray, sizes: np.ndarray, bag: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        config = self._config if isinstance(self._config, ForestConfig) else ForestConfig(votes=0)
        targets = self._data.targets if config.votes else 0
        nodes = np.flatnonzero(tests["kind"] == LEAF)
        shares = np.zeros((len(nodes), leaf.CLASSES_KEPT), leaf.SHARE)
        modes = np.zeros((len(nodes), targets, leaf.MODES), leaf.VOTE)
        no_tests = Candidates(np.zeros((2, 1), np.int16), np.zeros((2, 1), np.int16), 0, 0)
        windows = np.zeros(len(nodes), np.int32)
        wanted = config.leaf_samples
        for batch, drawn in self._draw(tests, sizes, nodes, wanted, bag, rng, no_tests, windows):
            leaf.fit_shares(drawn, shares[batch])
            self._share_out(leaf.fit_modes, drawn, config.vote_radius, modes[batch])
        return shares, leaf.best_votes(modes, config.votes)

    def _draw(
        self,
        tests: np.ndarray,
        sizes: np.ndarray,
        nodes: np.ndarray,
        wanted: float,
        bag: np.ndarray,
        rng: np.random.Generator,
        pool: Candidates,
        windows: np.ndarray,
    ) -> Iterator[tuple[slice, Drawn]]:
        """Draw about `wanted` samples from each of `nodes`, in batches that fit in memory.

        A node's size is first estimated from its parent's samples; this corrects it.
        """
        tree = Trees([tests])
        packed = tree.nodes, tree.roots
        leaf_numbers = np.cumsum(tests["kind"] == LEAF) - 1
        salt = int(rng.integers(2**62))
        chances = np.minimum(1, wanted / sizes[nodes])
        expected = np.cumsum(chances * sizes[nodes])
        sample_bytes = pool.pixel_count + pool.row_count + 3 * self._data.targets + 9
        # Two batches are alive while the next one is drawn.
        batch_numbers = expected * sample_bytes // (self._memory_bytes / 2)
        edges = [0, *np.flatnonzero(np.diff(batch_numbers)) + 1, len(nodes)]
        for start, stop in pairwise(edges):
            batch = slice(start, stop)
            slots = np.full(leaf_numbers[-1] + 1, -1, np.int32)
            slots[leaf_numbers[nodes[batch]]] = np.arange(stop - start)
            request = Request(*packed, slots, chances[batch], windows[batch], pool, bag, salt)
            drawn = draw(self._shards, request, int(chances[batch] @ sizes[nodes[batch]]))
            seen = np.maximum(np.diff(drawn.starts), 1) / chances[batch]
            # At higher chances, an image that is in the bag several times is drawn too seldom.
            sizes[nodes[batch]] = np.where(chances[batch] < 0.25, seen, sizes[nodes[batch]])
            yield batch, drawn

    def _share_out(self, work: Callable[..., None], drawn: Drawn, *arguments: Any) -> None:
        """Call `work(drawn, *arguments, first, last)` on all threads, to cover every slot."""
        edges = np.unique(np.linspace(0, len(drawn.starts) - 1, 8 * self._threads + 1).astype(int))
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(lambda span: work(drawn, *arguments, *span), pairwise(edges)))


def _summarise_shard(patches: Patches) -> tuple[np.ndarray, np.ndarray, tuple[int, int, int]]:
    shape = int(patches.labels.max(initial=0)) + 1, patches.rows.shape[1], patches.targets.shape[1]
    return patches.images.copy(), patches.counts.copy(), shape


def _summarise(shards: Shards) -> _Summary:
    images, counts, shapes = zip(*shards.map(_summarise_shard), strict=True)
    samples_by_image = np.bincount(np.concatenate(images), np.concatenate(counts))
    return _Summary(samples_by_image, *map(int, np.max(shapes, axis=0)))
