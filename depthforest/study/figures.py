"""The parts of a study's JSON that tables and depth configs share."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from depthforest.forest.statistics import RunningMean, tree_correlation

Figures = dict[str, Any]
VERSION = 1
ENOUGH = 0.05
"""Trees are enough once the error stays within this share of its last value."""


def curve(
    counts: Iterable[int], out_of_bag: Sequence[float], test: Sequence[float], skip: int = 0
) -> Figures:
    """Errors against a setting. The best is chosen out of bag, so the test error stays fair."""
    counts = list(counts)
    best = counts[skip + int(np.nanargmin(out_of_bag[skip:]))]
    return {"counts": counts, "out_of_bag": out_of_bag, "test": test, "best": best}


def by_trees(out_of_bag: RunningMean, members: Iterable[np.ndarray], truth: np.ndarray) -> Figures:
    """The curves against the number of trees, from each tree's predictions for test samples."""
    test = RunningMean(truth, out_of_bag.predictions.shape[1])

    def recorded(predictions: np.ndarray) -> np.ndarray:
        test.add(slice(None), predictions)
        return predictions

    correlation = tree_correlation(map(recorded, members), truth)._asdict()
    # Ten trees leave out 99% of the samples. With fewer, a low error may be chance.
    count = len(test.errors)
    trees = curve(range(1, count + 1), out_of_bag.errors, test.errors, min(count, 10) - 1)
    is_above = ~(np.array(out_of_bag.errors) <= (1 + ENOUGH) * out_of_bag.errors[-1])
    enough = np.flatnonzero(is_above).max(initial=-1) + 2
    # A curve that is still falling is near its last value too.
    trees["enough"] = enough if count >= max(2 * enough, 20) else None
    return {"trees": trees, "correlation": correlation}
