"""Measure the first forest of a training config as a per-pixel body part classifier."""

from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from depthforest.forest import statistics
from depthforest.forest.image.canvas import FAR, Canvas
from depthforest.forest.image.forest import Forest
from depthforest.forest.image.growing import Grower
from depthforest.forest.image.levels import Levels
from depthforest.forest.image.patches import LocalShards, Patches
from depthforest.forest.statistics import RunningMean, mean_error
from depthforest.skeleton import PART_COUNT
from depthforest.study.figures import Figures, by_trees, curve
from depthforest.study.probes import probe_figures
from depthforest.training.body.config import TrainConfig
from depthforest.training.body.examples import Labelling, make_patches
from depthforest.training.body.rendering import render_people

CLASSES = PART_COUNT + 1
"""The body parts, and clutter on the mask."""
SHARD_FRAMES = 100
MEASURED_PIXELS = 100_000
"""Errors are measured on about this many training pixels, and half as many unseen ones."""
CANDIDATE_FACTORS = (1 / 16, 1 / 4, 1, 2)
CANDIDATE_TREES = 3


class _Evaluation:
    """The leaves that the measured training pixels and the test pixels reach in a forest.

    Each tree's inner nodes get the class shares of the leaves below them, weighted by their
    training pixels, so that a tree can be truncated without growing it again.
    """

    def __init__(self, forest: Forest, training: Patches, test: Patches) -> None:
        self._training, self._test = training, test
        self._bags = forest.bags[:, np.repeat(training.images, training.counts)]
        self.levels = list(map(Levels, forest.trees.tests))
        firsts = np.cumsum([0, *(len(levels.leaves) for levels in self.levels)])
        self._leaves = _leaves(forest, training) - firsts[:-1, None]
        self._test_leaves = _leaves(forest, test) - firsts[:-1, None]
        self.totals = []
        """For each tree, (nodes, parts) training pixels."""
        for tree, levels in enumerate(self.levels):
            shares = forest.probabilities(np.arange(*firsts[tree : tree + 2], dtype=np.int32)[None])
            sizes = np.bincount(self._leaves[tree, self._bags[tree]], minlength=len(shares)) + 0.01
            padded = np.pad(shares, ((0, 0), (0, CLASSES - forest.classes)))
            self.totals.append(levels.sum_up(padded * sizes[:, None]).astype(np.float32))
        self.depth = max(levels.depth for levels in self.levels)

    def _shares(self, tree: int, depth: int) -> np.ndarray:
        totals = self.totals[tree][self.levels[tree].cut_at(depth)]
        return totals / totals.sum(axis=1, keepdims=True)

    def out_of_bag(self, trees: int, depth: int) -> RunningMean:
        """A pixel is out of a tree's bag when its whole image is."""

        def predict(tree: int, samples: np.ndarray) -> np.ndarray:
            return self._shares(tree, depth)[self._leaves[tree, samples]]

        return statistics.out_of_bag(predict, self._bags[:trees], self._training.labels, CLASSES)

    def members(self, trees: int, depth: int) -> Iterator[np.ndarray]:
        return (self._shares(tree, depth)[self._test_leaves[tree]] for tree in range(trees))

    def errors(self, trees: int, depth: int) -> tuple[float, float]:
        """Out of bag, and on the test pixels."""
        votes = sum(self.members(trees, depth), np.zeros(()))
        return self.out_of_bag(trees, depth).errors[-1], mean_error(self._test.labels, votes)


def study_depth(config: TrainConfig, frames: int, trees: int, seed: int, threads: int) -> Figures:
    """Grow the first stage on its first `frames`, and test it on the frames that follow them."""
    stage = config.stages[0]
    config_frames = min(config.data.frames, stage.grow_frames)
    frames = min(frames, config_frames)
    test_frames = min(frames, max(MEASURED_PIXELS // stage.pixels // 2, 1))
    shards = _render(config, range(frames))
    test = Patches.join(_render(config, range(frames, frames + test_frames)))
    measured = Patches.join(shards[: -(-MEASURED_PIXELS // (stage.pixels * SHARD_FRAMES))])
    few = min(CANDIDATE_TREES, trees)
    counts = sorted({int(np.clip(stage.candidates * f, 1, 4096)) for f in CANDIDATE_FACTORS})

    def grow(candidates: int, count: int) -> Forest:
        settings = stage.model_copy(update={"candidates": candidates})
        grower = Grower(
            LocalShards(shards, threads), settings, threads, int(config.memory_gb * 4e8)
        )
        numbers = tqdm(range(count), f"{candidates} candidates", leave=False, disable=None)
        return Forest.join([grower.grow([config.seed, seed, tree]) for tree in numbers])

    forest = grow(stage.candidates, trees)
    evaluation = _Evaluation(forest, measured, test)
    by_candidates = []
    for count in counts:
        other = (
            evaluation
            if count == stage.candidates
            else _Evaluation(grow(count, few), measured, test)
        )
        by_candidates.append(other.errors(few, other.depth))
    depths = range(1, max(evaluation.depth, 1) + 1)
    by_depth = [evaluation.errors(trees, depth) for depth in depths]
    out_of_bag = evaluation.out_of_bag(trees, evaluation.depth)
    return {
        "task": "depth",
        "training_frames": frames,
        "test_frames": test_frames,
        "config_frames": config_frames,
        "out_of_bag_error": by_depth[-1][0],
        "test_error": by_depth[-1][1],
        "candidates": {**curve(counts, *np.transpose(by_candidates).tolist()), "trees": few},
        "depth": curve(depths, *np.transpose(by_depth).tolist()),
        **by_trees(out_of_bag, evaluation.members(trees, evaluation.depth), test.labels),
        **probe_figures(forest.trees.tests, evaluation.levels, evaluation.totals),
    }


def _render(config: TrainConfig, frames: range) -> list[Patches]:
    starts = tqdm(range(0, len(frames), SHARD_FRAMES), "render", leave=False, disable=None)
    spans = (frames[at : at + SHARD_FRAMES] for at in starts)
    shards = (render_people(config.data, span, config.room_share, True) for span in spans)
    pixels, labelling = config.stages[0].pixels, Labelling.of(config, 0)
    return [make_patches(crops, None, pixels, [config.seed], labelling) for crops in shards]


def _leaves(forest: Forest, patches: Patches) -> np.ndarray:
    """(trees, N) leaves of all the samples."""
    canvas = Canvas(int(patches.counts.max()), patches.rows.shape[1])
    pixels = np.split(patches.pixels, np.cumsum(patches.boxes[:, 2] * patches.boxes[:, 3])[:-1])
    samples = np.split(np.arange(len(patches.labels)), np.cumsum(patches.counts)[:-1])
    leaves = []
    for (top, left, height, width), image, own in zip(patches.boxes, pixels, samples, strict=True):
        box = canvas.image[top : top + height, left : left + width]
        box[:], canvas.rows[: len(own)] = image.reshape(height, width), patches.rows[own]
        leaves.append(forest.trees.leaves(canvas, patches.positions[own]))
        box[:] = FAR
    return np.concatenate(leaves, axis=1)
