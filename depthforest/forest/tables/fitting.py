"""Check an estimator's parameters, draw each tree's bootstrap sample, and grow the forest."""

import math
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.forest.bagging import draw_counts
from depthforest.forest.criteria import CRITERIA
from depthforest.forest.tables.growing import Tree, grow_tree
from depthforest.forest.tables.splitting import Columns, SplitSettings
from depthforest.forest.tables.trees import TableTrees

MAX_MEAN_REPEATS = 5
"""A row that is repeated more often is in over 99% of the bags, so bagging would do nothing."""


class BootstrapSampler:
    """Draws each tree's rows.

    Small whole-number weights mean repeated rows, as scikit-learn defines them. Other weights
    scale the rows of a plain bootstrap sample. Rows are drawn in the order of their `hashes`, so
    neither the order of a table nor the way its repeats are written changes the forest.
    """

    def __init__(self, hashes: np.ndarray, weights: np.ndarray, parameters: Mapping[str, Any]):
        are_repeats = (weights % 1 == 0).all() and weights[weights > 0].mean() <= MAX_MEAN_REPEATS
        repeats = weights.astype(int) if are_repeats else (weights > 0).astype(int)
        order = np.argsort(hashes, kind="stable")
        self._items = np.repeat(order, repeats[order])
        self._weights = weights
        self._scales = weights / np.maximum(repeats, 1)
        self._bootstrap = choice(parameters, "bootstrap", (True, False))
        self._draws = len(self._items)
        if parameters["max_samples"] is not None:
            self._draws = _count_or_share(parameters, "max_samples", 1, self._draws)
        for name in ("max_samples", "oob_score"):
            if parameters[name] and not self._bootstrap:
                raise DepthforestError(f"{name} needs bootstrap samples; set bootstrap=True")

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """(N,) float64 weights, 0 for the rows that are out of the bag."""
        if not self._bootstrap:
            return self._weights
        counts = draw_counts(rng, len(self._items), self._draws)
        return np.bincount(self._items, counts, len(self._scales)) * self._scales


class GrownForest(NamedTuple):
    trees: TableTrees
    bags: np.ndarray
    """(trees, N) bool."""
    importances: np.ndarray
    """(F,) shares of the drop in impurity."""
    importance_errors: np.ndarray
    """(F,) their standard errors over the trees."""


def row_hashes(rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(N,) uint64 hash of each row and its target."""
    hashes = truth.astype(np.float64).view(np.uint64)
    for column in rows.view(np.uint32).T:
        hashes = (hashes ^ hashes >> 29 ^ column) * np.uint64(0x9E3779B97F4A7C15)
    return hashes


def grow_forest(
    rows: np.ndarray,
    truth: np.ndarray,
    class_weights: np.ndarray | None,
    sampler: BootstrapSampler,
    parameters: Mapping[str, Any],
    seed: int,
    threads: int,
) -> GrownForest:
    """`class_weights` is None for regression. Tree t depends on the data, `seed` and t only."""
    settings = _split_settings(parameters, *rows.shape)
    count = _count(parameters, "n_estimators", 1)
    columns, targets = Columns.of(rows), truth.astype(np.float64)
    classes = 0 if class_weights is None else len(class_weights)

    def grow(index: int) -> tuple[Tree, np.ndarray]:
        rng = np.random.default_rng([seed, index])
        key = int(rng.integers(2**62))
        drawn = weights = sampler.draw(rng)
        if class_weights is not None:
            weights = drawn * class_weights[truth]
            if parameters["class_weight"] == "balanced_subsample":
                weights /= np.maximum(np.bincount(truth, weights), 1e-300)[truth]
        return grow_tree(columns, targets, classes, weights, settings, key), drawn > 0

    with ThreadPoolExecutor(threads) as pool:
        trees, bags = zip(*pool.map(grow, range(count)), strict=True)
    tests, values, gains = zip(*trees, strict=True)
    sizes = list(map(len, tests))
    packed = TableTrees(np.concatenate(tests), sizes, np.concatenate(values), rows.shape[1])
    shares = np.array([gain / (gain.sum() or 1) for gain in gains])
    importances, errors = shares.sum(axis=0), shares.std(axis=0) / math.sqrt(max(count - 1, 1))
    return GrownForest(packed, np.array(bags), importances / (importances.sum() or 1), errors)


def _split_settings(parameters: Mapping[str, Any], rows: int, columns: int) -> SplitSettings:
    wanted = parameters["max_features"]
    if wanted is None or isinstance(wanted, str):
        named = {"sqrt": math.sqrt(columns), "log2": math.log2(columns), None: columns}
        candidates = int(named[choice(parameters, "max_features", named)])
    elif isinstance(wanted, Integral):
        candidates = _count(parameters, "max_features", 1)
    else:
        candidates = int(_share(parameters, "max_features", 1e-9, 1) * columns + 1e-9)
    min_leaf = min(_count_or_share(parameters, "min_samples_leaf", 1, rows), rows)
    min_split = min(_count_or_share(parameters, "min_samples_split", 2, rows), rows + 1)
    max_depth = rows if parameters["max_depth"] is None else _count(parameters, "max_depth", 1)
    return SplitSettings(
        criterion=CRITERIA[parameters["criterion"]],
        candidates=min(max(candidates, 1), columns),
        oblique_share=_share(parameters, "oblique", 0, 1),
        random_thresholds=choice(parameters, "splitter", ("best", "random")) == "random",
        max_depth=min(max_depth, rows),
        min_split=max(min_split, 2 * min_leaf),
        min_leaf=min_leaf,
        min_leaf_share=_share(parameters, "min_weight_fraction_leaf", 0, 0.5),
    )


def choice(parameters: Mapping[str, Any], name: str, allowed: Collection[Any]) -> Any:
    if parameters[name] not in tuple(allowed):
        listed = " or ".join(map(repr, allowed))
        raise DepthforestError(f"{name}={parameters[name]!r} is not known; use {listed}")
    return parameters[name]


def _count(parameters: Mapping[str, Any], name: str, least: int) -> int:
    value = parameters[name]
    if not isinstance(value, Integral) or int(value) < least:
        raise DepthforestError(f"{name}={value!r} is not allowed; give an integer from {least} up")
    return int(value)


def _share(parameters: Mapping[str, Any], name: str, least: float, most: float) -> float:
    value = parameters[name]
    if not isinstance(value, Real) or not least <= float(value) <= most:
        raise DepthforestError(
            f"{name}={value!r} is not allowed; give a share between {round(least)} and {most}"
        )
    return float(value)


def _count_or_share(parameters: Mapping[str, Any], name: str, least: int, whole: int) -> int:
    if isinstance(parameters[name], Integral):
        return _count(parameters, name, least)
    return max(math.ceil(_share(parameters, name, 1e-9, 1) * whole), least)
