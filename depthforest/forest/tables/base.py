"""The base class of the classifier and the regressor."""

import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from depthforest.errors import DepthforestError
from depthforest.forest import proximity, statistics
from depthforest.forest.image.trees import LEAF
from depthforest.forest.tables import storage
from depthforest.forest.tables.fitting import BootstrapSampler, choice, grow_forest, row_hashes

ERROR_GROUPS = 200
_AS_ROWS = {"dtype": np.float32, "order": "C", "ensure_all_finite": "allow-nan"}


class BaseForest(BaseEstimator):
    _criteria: ClassVar[tuple[str, ...]]

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the forest on (N, F) numbers, with NaN where a value is missing."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        parameters = self.get_params()
        choice(parameters, "criterion", self._criteria)
        choice(parameters, "oob_score", (True, False))
        rows, targets = validate_data(self, X, y, **_AS_ROWS)
        weights = _check_weights(sample_weight, len(rows))
        truth, weights, class_weights = self._learn_targets(targets, weights)
        if not weights.any():
            raise DepthforestError("every row's weight is zero; give some a positive weight")
        hashes = row_hashes(rows, truth)
        self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._fingerprint = zlib.crc32(hashes.data)
        sampler = BootstrapSampler(hashes, weights, parameters)
        self.trees_, self.in_bag_, self.feature_importances_, self._impurity_errors = grow_forest(
            rows, truth, class_weights, sampler, parameters, self._seed, self._threads()
        )
        self._finish_leaves()
        if self.oob_score:
            self._score_out_of_bag(rows, truth)
        return self

    def apply(self, X: ArrayLike) -> np.ndarray:
        """(N, trees) leaf that each row reaches. Leaves are numbered across all the trees."""
        rows = self._rows(X)
        return self.trees_.leaves(rows).T

    def oob_permutation_importances(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """(F,) mean rise in a tree's out-of-bag error when a column is shuffled.

        `X` and `y` are the training data, which the forest does not keep.
        """
        return self._permutation_importances(X, y)[0]

    def _permutation_importances(self, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The importances and their standard errors over the rows.

        An importance is a mean over pairs of rows (a U-statistic), so its standard error is twice
        that of the rows' own parts. An error over the trees would vanish as trees are added.
        """
        rows = self._rows(X)
        truth = self._truth(np.ravel(y))
        check_consistent_length(rows, truth)
        if zlib.crc32(row_hashes(rows, truth).data) != self._fingerprint:
            raise DepthforestError("X and y are not the training data; give what fit was given")
        trees = self.trees_
        with_rows_left = np.flatnonzero(~self.in_bag_.all(axis=1))
        if not len(with_rows_left):
            raise DepthforestError("no row is out of bag; fit with bootstrap=True")

        count = min(ERROR_GROUPS, len(rows))
        groups = np.arange(len(rows)) % count

        def rises(tree: int) -> np.ndarray:
            """(F, groups) parts of the rise in one tree's error."""
            tests = trees.tests[trees.edges[tree] : trees.edges[tree + 1]]
            tests = tests[tests["kind"] != LEAF]
            used, out = np.union1d(tests["first"], tests["second"]), ~self.in_bag_[tree]
            rng = np.random.default_rng([self._seed, tree, 1])
            predict = partial(trees.member, tree)
            own = statistics.permutation_losses(predict, rows[out], truth[out], used, rng)
            return np.array([np.bincount(groups[out], row, count) for row in own]) / out.sum()

        with ThreadPoolExecutor(self._threads()) as pool:
            parts = sum(pool.map(rises, with_rows_left), np.zeros(())) / len(with_rows_left)
        return parts.sum(axis=1), 2 * parts.std(axis=1) * count / np.sqrt(max(count - 1, 1))

    def proximities(self, X: ArrayLike) -> np.ndarray:
        """(N, N) float32 share of the trees in which two rows reach the same leaf."""
        return proximity.proximities(self.apply(X).T)

    def outlier_scores(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """(N,) how far each row is from its group (say, its class); 0 is typical."""
        leaves = self.apply(X)
        groups = np.zeros(len(leaves)) if groups is None else np.ravel(groups)
        check_consistent_length(leaves, groups)
        return proximity.outlier_scores(leaves.T, np.unique(groups, return_inverse=True)[1])

    def embedding(self, X: ArrayLike) -> np.ndarray:
        """(N, 2) points that lie close together where the rows' proximity is high."""
        return proximity.embedding(self.apply(X).T)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write the fitted forest as a zip of JSON and arrays."""
        check_is_fitted(self)
        storage.save(self, Path(path), overwrite)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote. Nothing is unpickled."""
        return storage.load(cls, Path(path))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "trees_")

    def _learn_targets(
        self, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The truth, the rows' weights, and the classes' weights if there are classes."""
        return self._truth(y), weights, None

    def _truth(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _finish_leaves(self) -> None:
        pass

    def _score_out_of_bag(self, rows: np.ndarray, truth: np.ndarray) -> None:
        def predict(tree: int, samples: np.ndarray) -> np.ndarray:
            return self.trees_.member(tree, rows[samples])

        mean = statistics.out_of_bag(predict, self.in_bag_, truth, self.trees_.values.shape[1])
        if never := np.count_nonzero(~mean.seen):
            message = f"{never} rows are in every bag and have no out-of-bag prediction; add trees"
            warnings.warn(message, stacklevel=3)
        self.oob_errors_, self.oob_error_ = np.array(mean.errors), mean.errors[-1]
        if statistics.has_classes(truth):
            self.oob_decision_function_ = mean.predictions
            self.oob_score_ = 1 - self.oob_error_
        else:
            self.oob_prediction_ = mean.predictions[:, 0]
            self.oob_score_ = statistics.explained_variance(truth[mean.seen], self.oob_error_)

    def _average(self, X: ArrayLike) -> np.ndarray:
        rows = self._rows(X)
        return self.trees_.average(rows, self._threads())

    def _rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **_AS_ROWS)

    def _threads(self) -> int:
        return effective_n_jobs(self.n_jobs)


def _check_weights(sample_weight: Any, count: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(count)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (count,) or (weights < 0).any():
        raise DepthforestError(f"sample_weight must be {count} numbers, none of them negative")
    return weights
