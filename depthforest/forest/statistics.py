"""Out-of-bag error, tree correlation and permutation importance (Breiman 2001).

These take the trees' predictions, so they serve forests over patches and over tables alike.
`truth` holds integer class numbers or float targets, and a prediction is (N, classes) shares or
(N, 1) targets.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np


def has_classes(truth: np.ndarray) -> bool:
    return truth.dtype.kind != "f"


def losses(truth: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """(N,) whether each class is wrong, or each squared error."""
    if has_classes(truth):
        return predictions.argmax(axis=1) != truth
    return (predictions[:, 0] - truth) ** 2


def mean_error(truth: np.ndarray, predictions: np.ndarray) -> float:
    return float(losses(truth, predictions).mean())


def explained_variance(truth: np.ndarray, squared_error: float) -> float:
    variance = float(truth.var()) if len(truth) else 0.0
    return 1 - squared_error / variance if variance else np.nan


class RunningMean:
    """The mean prediction, and its error, as trees are added. A tree may skip samples."""

    def __init__(self, truth: np.ndarray, width: int) -> None:
        self._truth = truth
        self._totals = np.zeros((len(truth), width))
        self._counts, self._losses = np.zeros((2, len(truth)))
        self.errors: list[float] = []
        """After each tree, over the samples that some tree has predicted."""

    def add(self, samples: np.ndarray | slice, predictions: np.ndarray) -> None:
        self._totals[samples] += predictions
        self._counts[samples] += 1
        means = self._totals[samples] / self._counts[samples, None]
        self._losses[samples] = losses(self._truth[samples], means)
        seen = np.count_nonzero(self._counts)
        self.errors.append(float(self._losses.sum() / seen) if seen else np.nan)

    @property
    def seen(self) -> np.ndarray:
        return self._counts > 0

    @property
    def predictions(self) -> np.ndarray:
        """NaN for the samples that no tree has predicted."""
        return self._totals / np.where(self.seen, self._counts, np.nan)[:, None]


def out_of_bag(
    predict: Callable[[int, np.ndarray], np.ndarray],
    bags: Iterable[np.ndarray],
    truth: np.ndarray,
    width: int,
) -> RunningMean:
    """Average `predict(tree, sample numbers)` over the samples outside each (N,) bool bag."""
    mean = RunningMean(truth, width)
    for tree, bag in enumerate(bags):
        samples = np.flatnonzero(~bag)
        mean.add(samples, predict(tree, samples))
    return mean


class TreeCorrelation(NamedTuple):
    """The variance of the trees' residuals on unseen samples, and their correlation.

    A residual is a prediction less the truth; for classes, the shares less the one-hot class,
    with variances summed over the classes.
    """

    variance: float
    """s2: of one tree's residuals, averaged over the trees."""
    correlation: float
    """r: the mean covariance of two trees' residuals, over s2."""
    measured: list[float]
    """The variance of the residuals of the first 1, 2, ... trees averaged."""
    predicted: list[float]
    """`r s2 + (1 - r) s2 / T` for the same numbers of trees T."""


def tree_correlation(members: Iterable[np.ndarray], truth: np.ndarray) -> TreeCorrelation:
    """Measure two or more trees from each one's predictions for the same samples."""
    total, variances, measured = np.zeros(()), [], []
    for count, predictions in enumerate(members, 1):
        width = predictions.shape[1]
        residuals = predictions - (np.eye(width)[truth] if has_classes(truth) else truth[:, None])
        total = total + residuals
        variances.append(residuals.var(axis=0).sum())
        measured.append(float(total.var(axis=0).sum()) / count**2)
    trees, s2 = len(variances), float(np.mean(variances))
    # The variance of a sum is that of its terms plus the covariances of all their pairs.
    r = (trees * measured[-1] - s2) / (trees - 1) / s2 if s2 else 1.0
    return TreeCorrelation(
        s2, r, measured, [r * s2 + (1 - r) * s2 / t for t in range(1, trees + 1)]
    )


def permutation_losses(
    predict: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    truth: np.ndarray,
    columns: Iterable[int],
    rng: np.random.Generator,
) -> np.ndarray:
    """(F, N) rise in one tree's loss when each of `columns` is shuffled.

    Each rise is shared equally by the row that got a value and the row that gave it.
    """
    rises, shuffled = np.zeros(rows.shape[::-1]), rows.copy()
    unshuffled = losses(truth, predict(rows)).astype(float)
    for column in columns:
        donors = rng.permutation(len(rows))
        shuffled[:, column] = rows[donors, column]
        rises[column] = (losses(truth, predict(shuffled)) - unshuffled) / 2
        rises[column, donors] += rises[column].copy()
        shuffled[:, column] = rows[:, column]
    return rises
