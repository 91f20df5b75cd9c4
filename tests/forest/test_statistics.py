import numpy as np
import pytest
from scipy.spatial.distance import pdist

from depthforest.forest import RandomForestClassifier, proximity, statistics


def test_spread_finds_a_planted_variance_and_correlation():
    rng = np.random.default_rng(0)
    truth, common = rng.normal(size=(2, 20_000))
    members = truth + 2 * (0.3**0.5 * common + 0.7**0.5 * rng.normal(size=(12, 20_000)))
    spread = statistics.tree_correlation(members[..., None], truth)
    assert (spread.variance, spread.correlation) == pytest.approx((4, 0.3), rel=0.03)
    np.testing.assert_allclose(spread.measured, spread.predicted, rtol=0.03)


def test_copies_are_fully_correlated():
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 50)
    spread = statistics.tree_correlation([shares] * 4, np.arange(50) % 3)
    assert spread.correlation == pytest.approx(1)
    np.testing.assert_allclose(spread.measured, spread.variance)


def test_out_of_bag_uses_only_the_trees_that_never_saw_a_sample():
    bags = np.array([[True, False, True], [False, False, True]])
    predictions = np.array([[9.0, 1, 9], [2, 3, 9]])[..., None]
    mean = statistics.out_of_bag(lambda t, rows: predictions[t, rows], bags, np.zeros(3), 1)
    np.testing.assert_equal(mean.predictions[:, 0], [2, 2, np.nan])
    assert mean.errors == [1, 4]


def test_proximities_and_embedding_match_plain_references(monkeypatch):
    monkeypatch.setattr(proximity, "CELLS_AT_ONCE", 200)
    leaves = np.random.default_rng(0).integers(4, size=(9, 30)) + 4 * np.arange(9)[:, None]
    plain = (leaves[:, :, None] == leaves[:, None]).mean(axis=0)
    np.testing.assert_allclose(proximity.proximities(leaves), plain, atol=1e-6)
    centre = np.eye(30) - 1 / 30
    sizes, axes = np.linalg.eigh(-0.5 * centre @ (1 - plain) @ centre)
    points = axes[:, -2:] * np.sqrt(sizes[-2:])
    np.testing.assert_allclose(pdist(proximity.embedding(leaves)), pdist(points), atol=1e-8)
    assert np.abs(proximity.embedding(np.zeros((3, 10), int))).max() < 1e-6


def test_a_mislabelled_row_is_the_outlier():
    labels = np.repeat([0, 1, 2], 40)
    rows = np.random.default_rng(0).normal(size=(120, 4)) + 5 * labels[:, None]
    labels[7] = 2
    forest = RandomForestClassifier(random_state=0).fit(rows, labels)
    scores = forest.outlier_scores(rows, labels)
    assert scores.argmax() == 7
    assert scores[7] > 10
    assert forest.embedding(rows).shape == (120, 2)
    assert forest.proximities(rows)[:40, 40:].mean() < 0.05
