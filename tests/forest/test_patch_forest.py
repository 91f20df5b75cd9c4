import numpy as np
import pytest
from scipy.stats import entropy

from depthforest.forest.bagging import bootstrap
from depthforest.forest.criteria import entropy_term
from depthforest.forest.image.canvas import CENTRE, FAR, IMAGE_AT, SIDE, Canvas
from depthforest.forest.image.forest import Forest
from depthforest.forest.image.growing import Grower
from depthforest.forest.image.patches import LocalShards, Patches
from depthforest.forest.image.settings import ForestConfig
from depthforest.forest.image.splitting import best_cut
from depthforest.forest.image.trees import LEAF, ROW_TEST, TEST, Trees, walk_one
from depthforest.training.scratch import map_arrays, save_arrays

CONFIG = ForestConfig(leaves=400, candidates=48, reach_px=10, node_samples=128, vote_radius=3)


def disc(rng, canvas):
    """A disc whose classes are its quadrants, or 4 where the context says so; its centre."""
    centre = rng.integers(100, 156, 2)
    y, x = np.mgrid[:SIDE, :SIDE] - centre[:, None, None]
    inside = x**2 + y**2 < 144
    canvas.image[:] = np.where(inside, rng.integers(90, 110), FAR)
    positions = rng.choice(np.flatnonzero(inside), len(canvas.rows)).astype(np.uint16)
    canvas.rows[:] = rng.integers(0, 256, canvas.rows.shape)
    canvas.rows[:, 0] = CENTRE
    labels = np.where(canvas.rows[:, 2] > 220, 4, (2 * (y > 0) + (x > 0)).ravel()[positions])
    points = np.stack([positions % SIDE, positions // SIDE, 0 * positions], axis=1)
    return positions, labels, points, np.array([[[centre[1], centre[0], 0]]])


@pytest.fixture(scope="module")
def shards():
    rng, canvas = np.random.default_rng(0), Canvas(40, 4)
    patches = []
    for number in range(300):
        positions, *truth = disc(rng, canvas)
        patches.append(Patches.one(canvas.image, number, positions, canvas.rows, *truth))
    return [Patches.join(patches[start : start + 100]) for start in (0, 100, 200)]


@pytest.fixture(scope="module")
def forest(shards):
    grower = Grower(LocalShards(shards), CONFIG)
    return Forest.join([grower.grow(seed) for seed in range(3)])


def plain_leaf(tests, canvas, position, sample):
    """The reference walk: one sample, one node at a time, with two-dimensional probes."""
    node = 0
    while tests[node]["kind"] != LEAF:
        first, second, threshold, kind = tests[node].item()
        if kind == ROW_TEST:
            a, b = (int(canvas.rows[sample, column]) for column in (first, second))
        else:
            probes = [divmod(int(position) + offset, SIDE) for offset in (first, second)]
            a, b = (int(canvas.image[y, x]) if 0 <= y < SIDE else FAR for y, x in probes)
        node = 1 + 2 * np.count_nonzero(tests["kind"][:node]) + (a - b > threshold)
    return np.count_nonzero(tests["kind"][:node] == LEAF)


def assert_walks_plainly(trees, canvas, positions):
    first_leaf = 0
    for tests, found in zip(trees.tests, trees.leaves(canvas, positions), strict=True):
        plain = [plain_leaf(tests, canvas, p, i) for i, p in enumerate(positions)]
        assert (found - first_leaf).tolist() == plain
        first_leaf += (len(tests) + 1) // 2
    alone = np.empty(len(trees), np.int32)
    walk_one(trees.nodes, trees.roots, canvas.data, int(positions[0]), alone)
    assert alone.tolist() == trees.leaves(canvas, positions)[:, 0].tolist()


def test_walk_matches_plain_reference(forest):
    canvas = Canvas(700, 4)
    positions, *_ = disc(np.random.default_rng(1), canvas)
    assert_walks_plainly(forest.trees, canvas, positions)


@pytest.mark.parametrize("seed", range(5))
def test_walk_matches_plain_reference_on_lopsided_trees_and_extreme_values(seed):
    rng, canvas, trees = np.random.default_rng(seed), Canvas(300, 4), []
    canvas.data[IMAGE_AT : IMAGE_AT + SIDE**2] = rng.choice([0, 1, 127, 128, 255], SIDE**2)
    canvas.rows[:] = rng.choice([0, 1, 127, 128, 255], canvas.rows.shape)
    for splits in (0, 1, 40, 0, 12):
        kinds = []
        while (spare := 2 * np.count_nonzero(kinds) - len(kinds)) >= 0:
            grows = np.count_nonzero(kinds) < splits and (spare == 0 or rng.random() < 0.5)
            kinds.append(rng.integers(1, 3) * grows)
        tests = np.zeros(len(kinds), TEST)
        tests["kind"], tests["threshold"] = kinds, rng.choice([-128, -1, 0, 127], len(kinds))
        tests["first"], tests["second"] = rng.integers(4, size=(2, len(kinds)))
        trees.append(tests)
    assert_walks_plainly(Trees(trees), canvas, rng.integers(SIDE**2, size=300).astype(np.uint16))


def test_learns_classes_and_votes(forest):
    canvas = Canvas(500, 4)
    positions, labels, points, targets = disc(np.random.default_rng(2), canvas)
    leaves = forest.trees.leaves(canvas, positions)
    probabilities = forest.probabilities(leaves)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    assert np.mean(probabilities.argmax(axis=1) == labels) > 0.95
    votes = forest.votes[leaves[0], 0]
    landed = points[:, :2] + np.stack([votes["x"], votes["y"]], axis=1)
    assert np.median(np.linalg.norm(landed - targets[0, 0, :2], axis=1)) < 2


@pytest.mark.parametrize("seed", range(5))
def test_best_cut_has_the_most_information_gain(seed):
    rng = np.random.default_rng(seed)
    responses = rng.integers(-128, 128, (90, 37)).astype(np.int8)
    samples = rng.permutation(90)[:70].astype(np.int32)
    labels = rng.integers(0, 5, 70).astype(np.uint8)
    cuts = rng.integers(-128, 128, (3, 37)).astype(np.int8)

    def spread(chosen):
        return chosen.sum() * entropy(np.bincount(labels[chosen]))

    above = (responses[samples][:, None] > cuts).reshape(70, -1).T
    everything = spread(np.ones(70, bool))
    gains = [everything - spread(a) - spread(~a) if 9 <= a.sum() <= 61 else 0 for a in above]
    terms = np.array([entropy_term(float(n)) for n in range(71)], np.float32)
    best, gain, count = best_cut(responses, samples, labels, cuts, 9.0, terms)
    assert (best, count) == (np.argmax(gains), above[best].sum())
    assert gain == pytest.approx(max(gains), abs=1e-3)


def test_same_tree_whatever_the_threads_memory_or_storage(shards, forest, tmp_path):
    paths = [tmp_path / f"{i}.npy" for i in range(len(shards))]
    for shard, path in zip(shards, paths, strict=True):
        save_arrays(path, shard)
    again = Grower(
        LocalShards([map_arrays(path, Patches) for path in paths], 3),
        CONFIG,
        threads=3,
        memory_bytes=200_000,
    ).grow(0)
    np.testing.assert_equal(again.to_arrays("f"), forest.first(1).to_arrays("f"))


def test_leaves_are_capped_and_bags_recorded(forest):
    assert all(100 < (len(tests) + 1) // 2 <= CONFIG.leaves for tests in forest.trees.tests)
    assert forest.bags.shape == (3, 300)
    assert (forest.bags[0] == (bootstrap(np.random.default_rng(0), 300) > 0)).all()


def test_stored_form_reads_back(forest):
    again = Forest.from_arrays(forest.to_arrays("f"), "f", classes=5, targets=1)
    assert (again.trees.nodes == forest.trees.nodes).all()
    assert (again.votes == forest.votes).all()
    assert (again.shares == forest.shares).all()


@pytest.mark.parametrize("name", ["shares/label", "votes/target", "tests/kind", "tree_sizes"])
def test_altered_arrays_are_refused(forest, name):
    arrays = forest.to_arrays("f")
    arrays[f"f/{name}"] = arrays[f"f/{name}"] + 5
    with pytest.raises(ValueError, match=r"leaf names|form a tree|an array is"):
        Forest.from_arrays(arrays, "f", classes=5, targets=1)


def test_a_node_cannot_be_its_own_child():
    tests = np.zeros(3, TEST)
    tests["kind"] = [0, 1, 0]
    with pytest.raises(ValueError, match="form a tree"):
        Trees([tests])
