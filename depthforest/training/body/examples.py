"""What each step of training takes from a shard of crops, through the code that tracking uses.

Forests learn from the plain crops only, and the estimates that the next stage learns from are
made on the mirrored ones. So a stage sees its forerunners err as they do on new frames.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from depthforest.forest.image.patches import Patches
from depthforest.forest.image.trees import Trees
from depthforest.pose.context import NO_ESTIMATE, PLACE_COLUMNS, describe, torso_axes
from depthforest.pose.crop import ROW_WIDTH, Crop
from depthforest.pose.estimator import MIRRORED, PROFILES, Estimator
from depthforest.pose.model import BodyModel
from depthforest.skeleton import JOINT_COUNT, MIRRORED_JOINTS
from depthforest.training.body.crops import Crops
from depthforest.training.body.descent import Lessons

ESTIMATE_CELLS = 120


class Estimates(NamedTuple):
    joints: np.ndarray
    """(P, 20, 4) float32: a shard's skeletons by the stages so far."""


def advance(crops: Crops, earlier: Estimates | None, model: BodyModel, number: int) -> Estimates:
    """Run stage `number`, which is all that `model` needs to hold, on a shard."""
    estimator = Estimator(model, PROFILES["default"])
    joints = np.empty((len(crops.numbers), JOINT_COUNT, 4), np.float32)
    for i, _ in crops.each(estimator.crop):
        context = earlier.joints[i] if earlier else NO_ESTIMATE
        joints[i] = estimator.vote(0, context, ESTIMATE_CELLS, MIRRORED)[:, 0]
        # Later stages learn to keep the left and right that they are given, so that tracking
        # can hold a person's sides steady.
        if (
            number == model.sides_stage
            and torso_axes(joints[i])[0] @ torso_axes(crops.joints[i])[0] < 0
        ):
            joints[i] = joints[i, MIRRORED_JOINTS]
    return Estimates(joints)


def make_patches(crops: Crops, earlier: Estimates | None, pixels: int, seed: list[int]) -> Patches:
    """The samples that trees are grown on."""
    crop, patches = Crop(), []
    canvas, width = crop.canvases[0], ROW_WIDTH if earlier else PLACE_COLUMNS
    for i, cells, positions, classes in _samples(crop, crops, earlier, pixels, seed):
        truth = classes, crop.points[:, cells].T, crops.joints[i, None]
        rows, box = canvas.rows[: len(cells), :width], tuple(crops.boxes[i])
        patches.append(
            Patches.one(canvas.image, crops.numbers[i], positions, rows, *truth, box=box)
        )
    return Patches.join(patches)


def make_lessons(
    crops: Crops, earlier: Estimates | None, trees: Trees, pixels: int, seed: list[int]
) -> Lessons:
    """The samples that leaves are fitted on."""
    crop, rows = Crop(), []
    for _, cells, positions, classes in _samples(crop, crops, earlier, pixels, seed):
        leaves = trees.leaves(crop.canvases[0], positions)
        rows.append((leaves.T, crop.points.take(cells, axis=1).T, classes))
    estimates = earlier.joints[:, :, :3] if earlier else np.zeros_like(crops.joints)
    return Lessons(
        np.array([len(row[2]) for row in rows], np.int32),
        *(np.ascontiguousarray(np.concatenate(column)) for column in zip(*rows, strict=True)),
        *(joints.transpose(0, 2, 1).copy() for joints in (estimates, crops.joints)),
    )


def _samples(
    crop: Crop, crops: Crops, earlier: Estimates | None, pixels: int, seed: list[int]
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Describe some cells of each crop; yield its index, the cells, their places and classes."""
    phases = np.random.default_rng([*seed, crops.numbers[0]]).random(len(crops.numbers)).tolist()
    for i, classes in crops.each(crop):
        cells = crop.sample(pixels, phases[i])
        context = earlier.joints[i] if earlier else NO_ESTIMATE
        yield i, cells, describe(crop, cells, False, context), classes[cells]
