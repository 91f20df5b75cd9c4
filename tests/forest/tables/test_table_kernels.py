"""The tuned kernels against plain references."""

import numpy as np
import pytest
from scipy.stats import entropy

from depthforest.forest import RandomForestClassifier, RandomForestRegressor
from depthforest.forest.image.trees import LEAF
from depthforest.forest.tables.sorting import MAX_DIGIT_BITS, sort_entries
from depthforest.forest.tables.trees import MISSING_RIGHT, TEST, TableTrees


def messy_table(rng, count, missing=0.15):
    """Ties, negative numbers, a constant column and missing values."""
    rows = rng.normal(size=(count, 5)).astype(np.float32)
    rows[:, 1], rows[:, 4] = np.round(rows[:, 1]), 3
    signal = rows[:, 0] + rows[:, 1] * rows[:, 2] + rng.normal(size=count)
    rows[rng.random(rows.shape) < missing] = np.nan
    return rows, signal


def plain_side(test, row):
    response = test["a"] * row[test["first"]] + test["b"] * row[test["second"]]
    return test["kind"] == MISSING_RIGHT if np.isnan(response) else response > test["threshold"]


def plain_leaf(tests, row):
    node = 0
    while tests[node]["kind"] != LEAF:
        node = 1 + 2 * np.count_nonzero(tests["kind"][:node]) + plain_side(tests[node], row)
    return np.count_nonzero(tests["kind"][:node] == LEAF)


@pytest.mark.parametrize("count", [1, 2, 48, 49, 700, 5000])
@pytest.mark.parametrize("reach", [1, 3, 1000, 2**31 - 1])
def test_sort_matches_numpy(count, reach):
    keys = np.random.default_rng(count).integers(-reach + 1, reach, count)
    entries = keys << 32 | np.arange(count)
    wanted = np.sort(entries)
    counts = np.empty(2**MAX_DIGIT_BITS, np.uint32)
    sort_entries(entries, count, keys.min(), keys.max(), entries.copy(), counts)
    assert (entries == wanted).all()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("seed", range(6))
def test_a_split_is_the_best_of_all(criterion, seed):
    rng = np.random.default_rng(seed)
    count = (30, 120)[seed % 2]
    rows, signal = messy_table(rng, count, missing=0.2 * (seed > 1))
    weights = rng.uniform(0.1, 3, count)
    regression = criterion == "squared_error"
    truth = signal + 1e6 if regression else np.digitize(signal, [-1, 0, 1])

    def impurity(side):
        y, w = truth[side], weights[side]
        if regression:
            return w @ (y - np.average(y, weights=w)) ** 2
        shares = np.bincount(y, w) / w.sum()
        return w.sum() * (entropy(shares) if criterion == "entropy" else 1 - shares @ shares)

    sides = [
        (column > threshold) | (np.isnan(column) & missing_second)
        for column in rows.T
        for threshold in np.unique(column[~np.isnan(column)])
        for missing_second in (False, True)
    ]
    best = min(impurity(s) + impurity(~s) for s in sides if 3 <= s.sum() <= count - 3)
    estimator = RandomForestRegressor if regression else RandomForestClassifier
    stump = estimator(1, criterion=criterion, max_depth=1, max_features=None, bootstrap=False)
    side = stump.set_params(min_samples_leaf=3).fit(rows, truth, weights).apply(rows)[:, 0] == 1
    assert impurity(side) + impurity(~side) == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize("options", [{}, {"oblique": 0.5}, {"splitter": "random"}])
def test_walk_matches_plain_reference(options, missing):
    rng = np.random.default_rng(0)
    forest = RandomForestRegressor(3, random_state=0, **options).fit(*messy_table(rng, 200))
    rows, _ = messy_table(rng, 61, missing)
    trees, first_leaf, expected = forest.trees_, 0, []
    for tests in np.split(trees.tests, trees.edges[1:-1]):
        expected.append([first_leaf + plain_leaf(tests, row) for row in rows])
        first_leaf += (len(tests) + 1) // 2
    assert forest.apply(rows).T.tolist() == expected
    np.testing.assert_allclose(forest.predict(rows), trees.values[expected, 0].mean(axis=0))


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("oblique", [0, 0.5])
def test_a_full_tree_gives_back_its_training_targets(splitter, oblique):
    rows, signal = messy_table(np.random.default_rng(1), 500)
    rows[:, 3] = np.nextafter(np.float32(1), 2) ** np.arange(500, dtype=np.float32)
    tree = RandomForestRegressor(1, bootstrap=False, splitter=splitter, random_state=0)
    tree.set_params(oblique=oblique, max_features=None).fit(rows, signal)
    np.testing.assert_allclose(tree.predict(rows), signal)


def test_leaves_average():
    leaves = np.array([[0.8, 0.1, 0.1], [0.2, 0.7, 0.1], [0.6, 0.3, 0.1]])
    trees = TableTrees(np.zeros(3, TEST), [1, 1, 1], leaves, 1)
    np.testing.assert_allclose(trees.average(np.zeros((1, 1))), [[0.533, 0.367, 0.1]], atol=5e-4)


def test_links_too_long_for_32_bits():
    """A tree of 2^13 leaves, whose level k tests column k, in a table of 2^19 columns."""
    tests = np.zeros(2**14 - 1, TEST)
    splits = tests[: 2**13 - 1]
    splits["first"] = splits["second"] = np.log2(np.arange(1, 2**13))
    splits["a"] = splits["kind"] = 1
    rows = np.zeros((1, 2**19), np.float32)
    rows[0, :12] = 1
    assert TableTrees(tests, [len(tests)], np.zeros((2**13, 1)), 2**19).leaves(rows) == 2**13 - 2
