"""Train the network that checks a skeleton, on what the finished cascade makes of crops."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from depthforest.pose.context import NO_ESTIMATE
from depthforest.pose.estimator import (
    LAST_SEEDS,
    MIRRORED,
    PROFILES,
    Estimator,
    Memory,
    fits_better_swapped,
)
from depthforest.pose.model import BodyModel
from depthforest.pose.network import Network
from depthforest.pose.verification import (
    FRONT,
    FRONT_INPUTS,
    HITS,
    INPUTS,
    OUTPUTS,
    PATCHES_AT,
    PERSON,
    SIDES,
    describe_skeleton,
)
from depthforest.skeleton import MIRRORED_JOINTS
from depthforest.training.body.calibration import HIT_CM
from depthforest.training.body.config import VerifierConfig
from depthforest.training.body.crops import Crops
from depthforest.training.body.examples import ESTIMATE_CELLS
from depthforest.training.store import Store

BATCH, RATE, DECAY, DROPOUT = 256, 2e-3, 0.05, 0.1
CLUTTER_WEIGHT, HIT_WEIGHT = 2.0, 0.2


class Checks(NamedTuple):
    """N skeletons, and what the verifier should say of them."""

    inputs: np.ndarray
    """(N, INPUTS) float16."""
    is_person: np.ndarray
    right_sides: np.ndarray
    hits: np.ndarray
    """(N, 20) bool, once the sides are put right."""


def make_checks(crops: Crops, model: BodyModel, seed: int) -> Checks:
    """Run the cascade on the mirrored crops, which it never saw, with either sides by chance."""
    rng = np.random.default_rng([seed, crops.numbers[0], 4])
    estimator, rows = Estimator(model, PROFILES["default"]), []
    for i, _ in crops.each(estimator.crop):
        joints, truth = NO_ESTIMATE, crops.joints[i]
        for stage in range(len(model.stages) - 1):
            joints = estimator.vote(stage, joints, ESTIMATE_CELLS, MIRRORED)[:, 0].copy()
            if stage == model.mask_stage:
                estimator.segment(joints, crops.others[i])
            if stage == model.sides_stage and rng.random() < 0.5:
                joints = joints[MIRRORED_JOINTS]
        modes = estimator.vote(
            len(model.stages) - 1, joints, 2 * ESTIMATE_CELLS, MIRRORED, LAST_SEEDS
        )
        joints, _ = estimator.assemble(modes, Memory())
        swapped = fits_better_swapped(joints, truth)
        errors = joints[:, :3] - (truth[MIRRORED_JOINTS] if swapped else truth)
        inputs = describe_skeleton(estimator.crop, joints, modes, model.lengths_cm)
        hits = np.linalg.norm(errors, axis=1) < HIT_CM
        rows.append((inputs.astype(np.float16), truth.any(), not swapped, hits))
    return Checks(*map(np.array, zip(*rows, strict=True)))


def train_verifier(
    config: VerifierConfig, checks: Sequence[Any], store: Store, seed: int
) -> Network:
    shards = list(store.map(_loaded, [(handle,) for handle in checks]))
    return fit_network(config, Checks(*map(np.concatenate, zip(*shards, strict=True))), seed)


def _loaded(checks: Checks) -> Checks:
    return checks


def fit_network(config: VerifierConfig, checks: Checks, seed: int) -> Network:
    """Minimise the cross-entropy by AdamW, with dropout on the patches and a falling rate."""
    rng, count = np.random.default_rng([seed, 5]), len(checks.inputs)
    sizes = INPUTS, config.width, config.width // 2, OUTPUTS
    layers = [
        rng.standard_normal((inputs + 1, outputs), np.float32) * np.float32(inputs**-0.5)
        for inputs, outputs in pairwise(sizes)
    ]
    means, squares = ([np.zeros_like(weights) for weights in layers] for _ in range(2))
    batches = [
        batch
        for _ in range(config.epochs)
        for batch in np.array_split(rng.permutation(count), -(-count // BATCH))
    ]
    kept = (rng.random((8 * BATCH, INPUTS - PATCHES_AT)) > DROPOUT) / np.float32(1 - DROPOUT)
    for step, batch in enumerate(tqdm(batches, "fit verifier", mininterval=1), start=1):
        examples = Checks(*(field[batch] for field in checks))
        inputs = examples.inputs.astype(np.float32)
        inputs[:, PATCHES_AT:] *= kept[rng.integers(7 * BATCH) :][: len(batch)]
        rate = RATE * min(step / 100, 1 - step / len(batches))
        slopes = gradients(layers, examples._replace(inputs=inputs))
        for weights, mean, square, slope in zip(layers, means, squares, slopes, strict=True):
            mean += 0.1 * (slope - mean)
            square += max(0.01, 1 / step) * (slope * slope - square)
            weights -= rate * (mean / (np.sqrt(square) + 1e-7) + DECAY * weights)
    return Network(tuple(weights.astype(np.float16).astype(np.float32) for weights in layers))


def gradients(layers: list[np.ndarray], batch: Checks) -> list[np.ndarray]:
    """Of the batch's mean loss, by backpropagation. Clutter has no sides, and no joint hits."""
    activations = [batch.inputs]
    for weights in layers:
        outputs = activations[-1] @ weights[:-1] + weights[-1]
        activations.append(np.maximum(outputs, 0))
    front, person = batch.inputs[:, FRONT_INPUTS], batch.is_person
    sides = outputs[:, SIDES] + (outputs[:, FRONT] * front).sum(axis=1)
    errors = np.empty_like(outputs)
    errors[:, PERSON] = (expit(outputs[:, PERSON]) - person) * np.where(person, 1, CLUTTER_WEIGHT)
    errors[:, SIDES] = (expit(sides) - batch.right_sides) * person
    errors[:, FRONT] = errors[:, SIDES, None] * front
    errors[:, HITS] = HIT_WEIGHT * (expit(outputs[:, HITS]) - batch.hits) * person[:, None]
    errors /= len(errors)
    slopes = []
    for number in reversed(range(len(layers))):
        slopes.append(np.vstack([activations[number].T @ errors, errors.sum(axis=0)]))
        if number:
            errors = errors @ layers[number][:-1].T * (activations[number] > 0)
    return slopes[::-1]
