"""Time the table forest beside scikit-learn's, with the same threads, on a synthetic table."""

import time
from collections.abc import Callable
from functools import partial

import click
import numpy as np
import sklearn
from sklearn import datasets, ensemble

from depthforest import forest

PREDICTION_ROUNDS = 3


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Wall-clock and processor seconds."""
    wall, processor = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - processor


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rows", default=100_000, help="To fit on; as many again are predicted.")
@click.option("--columns", default=50)
@click.option("--classes", default=2, help="0 for regression.")
@click.option("--trees", default=100)
@click.option("--threads", default=1)
def main(rows: int, columns: int, classes: int, trees: int, threads: int) -> None:
    shape = {"n_informative": max(2 * columns // 5, 2), "random_state": 0}
    if classes:
        x, y = datasets.make_classification(2 * rows, columns, n_classes=classes, **shape)
        name, candidates, score = "RandomForestClassifier", "sqrt", "accuracy"
    else:
        x, y = datasets.make_regression(2 * rows, columns, noise=10, **shape)
        name, candidates, score = "RandomForestRegressor", max(columns // 3, 1), "R2"
    options = {"max_features": candidates, "n_jobs": threads, "random_state": 0}
    ours, peer = (getattr(module, name)(trees, **options) for module in (forest, ensemble))
    warm_up, _ = timed(lambda: ours.fit(x[:50], y[:50]).predict(x[:50]))

    # Each array is (estimator, clock). Predictions alternate, so both meet the same load.
    fit = np.array([timed(partial(model.fit, x[:rows], y[:rows])) for model in (ours, peer)])
    rounds = [
        [timed(partial(model.predict, x[rows:])) for model in (ours, peer)]
        for _ in range(PREDICTION_ROUNDS)
    ]
    print(f"{name}: {rows} x {columns}, {trees} trees, {threads} threads")
    print(f"scikit-learn {sklearn.__version__}; compiling or loading kernels took {warm_up:.1f} s")
    print(f"{'':22}{'depthforest':>12}{'scikit-learn':>14}{'ratio':>8}")
    for step, seconds in (("fit", fit), ("predict", np.median(rounds, axis=0))):
        for clock, (own, other) in zip(("wall", "processor"), seconds.T, strict=True):
            print(f"{f'{step}, {clock} s':22}{own:12.2f}{other:14.2f}{other / own:8.1f}")
    own, other = (model.score(x[rows:], y[rows:]) for model in (ours, peer))
    print(f"{score:22}{own:12.4f}{other:14.4f}")


if __name__ == "__main__":
    main()
