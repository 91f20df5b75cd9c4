"""The two estimators. docs/forests.md describes their parameters and attributes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from depthforest.errors import DepthforestError
from depthforest.forest.tables.base import BaseForest
from depthforest.forest.tables.fitting import choice


class RandomForestClassifier(ClassifierMixin, BaseForest):
    """A random forest of classification trees, with scikit-learn's parameters and three more.

    `splitter="random"` draws one threshold a candidate instead of finding the best. `oblique` is
    the share of candidates that test `a*x + b*y > t` on two columns. `voting="hard"` counts the
    trees' votes instead of averaging their leaves' class shares.
    """

    _criteria = ("gini", "entropy", "log_loss")

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = "sqrt",
        splitter: str = "best",
        oblique: float = 0.0,
        voting: str = "soft",
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        class_weight: str | dict[Any, float] | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.splitter = splitter
        self.oblique = oblique
        self.voting = voting
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(N, classes) mean class shares of the rows' leaves, or shares of the trees' votes."""
        return self._average(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._average(X).argmax(axis=1)
        return self.classes_[best]

    def _learn_targets(
        self, y: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        check_classification_targets(y)
        choice(vars(self), "voting", ("soft", "hard"))
        self.classes_, truth = np.unique(y, return_inverse=True)
        class_weights = np.ones(len(self.classes_))
        if isinstance(self.class_weight, dict):
            class_weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
            if not (np.isfinite(class_weights) & (class_weights >= 0)).all():
                raise DepthforestError("class_weight must hold numbers, none of them negative")
        elif choice(vars(self), "class_weight", (None, "balanced", "balanced_subsample")):
            totals = np.bincount(truth, weights)
            class_weights = np.divide(1, totals, out=np.zeros(len(totals)), where=totals > 0)
        return truth, weights * (class_weights[truth] > 0), class_weights

    def _truth(self, y: np.ndarray) -> np.ndarray:
        return np.where(np.isin(y, self.classes_), np.searchsorted(self.classes_, y), -1)

    def _finish_leaves(self) -> None:
        if self.voting == "hard":
            shares = self.trees_.values
            shares[:] = np.arange(shares.shape[1]) == shares.argmax(axis=1, keepdims=True)


class RandomForestRegressor(RegressorMixin, BaseForest):
    """A random forest of regression trees. The parameters are as for `RandomForestClassifier`."""

    _criteria = ("squared_error",)

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: str | float | None = 1 / 3,
        splitter: str = "best",
        oblique: float = 0.0,
        bootstrap: bool = True,
        max_samples: float | None = None,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.splitter = splitter
        self.oblique = oblique
        self.bootstrap = bootstrap
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._average(X)[:, 0]

    def _truth(self, y: np.ndarray) -> np.ndarray:
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
