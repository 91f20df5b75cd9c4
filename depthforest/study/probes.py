"""The information that each probe offset gains about each body part."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from depthforest.camera import Camera
from depthforest.forest.image.canvas import SIDE
from depthforest.forest.image.levels import Levels
from depthforest.forest.image.trees import PIXEL_TEST
from depthforest.pose.resampling import CELL_CM
from depthforest.skeleton import PART_NAMES
from depthforest.study.figures import Figures
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.people.motion import walk
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

BIN_CELLS = 3
OFFSETS_KEPT = 80
DISTANCE_M = 4.0


def part_gains(levels: Levels, totals: np.ndarray) -> np.ndarray:
    """(splits, parts) information that each split gains on "this part or another"."""
    sizes = totals.sum(axis=1, keepdims=True, dtype=float)
    others = np.maximum(sizes - totals, 0)
    entropy = -xlogy(totals, totals / sizes) - xlogy(others, others / sizes)
    return entropy[levels.splits] - entropy[levels.children] - entropy[levels.children + 1]


def probe_figures(
    trees: Sequence[np.ndarray], levels: Sequence[Levels], totals: Sequence[np.ndarray]
) -> Figures:
    """A test's gain goes to those of its two probes that look away from the pixel itself."""
    tests = np.concatenate([tree[own.splits] for tree, own in zip(trees, levels, strict=True)])
    gains = np.concatenate(list(map(part_gains, levels, totals)))
    gains /= np.maximum(gains.sum(axis=0), 1e-12)
    is_pixel = tests["kind"] == PIXEL_TEST
    probes = np.stack([tests["first"], tests["second"]], axis=1).astype(int) * is_pixel[:, None]
    owners, offsets = np.nonzero(probes)[0], probes[probes != 0]
    rows = np.rint(offsets / SIDE)
    bins = np.rint(np.stack([offsets - rows * SIDE, rows], axis=1) / BIN_CELLS) + 0.0
    bins, numbers = np.unique(bins, axis=0, return_inverse=True)
    shares = np.zeros((len(bins), gains.shape[1]))
    np.add.at(shares, numbers, gains[owners] / np.count_nonzero(probes, axis=1)[owners, None])

    parts = {}
    for part, name in enumerate(PART_NAMES[1:]):
        best = np.argsort(-shares[:, part], kind="stable")[:OFFSETS_KEPT]
        best = best[shares[best, part] > 0]
        parts[name] = {
            "offsets_cm": bins[best] * BIN_CELLS * CELL_CM,
            "shares": shares[best, part],
            "context_share": gains[~is_pixel, part].sum(),
        }
    return {"probes": parts, "body": {"cell_cm": CELL_CM, "parts": _standing_body()}}


def _standing_body() -> np.ndarray:
    """The part labels of an adult who faces the camera, a crop cell to a pixel."""
    rng = np.random.default_rng(0)
    body = random_body(DataConfig(child_share=0.0, stature_m=(1.7, 1.8)), rng)
    focal = 100 * DISTANCE_M / CELL_CM
    view = View(Camera(64, 100, focal, focal, 31.5, 49.5), aim(), (0, 0.9, DISTANCE_M))
    return render([body.posed(walk(0, stride=0))], view, Sensor("perfect"), rng).parts
