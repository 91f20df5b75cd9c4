"""Train a body model: render the frames, train each stage on the last one's estimates."""

import hashlib
import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.config import Section
from depthforest.pose.model import BodyModel
from depthforest.skeleton import PARENTS
from depthforest.training.body.config import TrainConfig
from depthforest.training.body.crops import Crops, shard_frames, training_crops
from depthforest.training.body.examples import Estimates, advance
from depthforest.training.body.stages import StageTrainer
from depthforest.training.store import Store


def keep_crops(config: TrainConfig, store: Store) -> list[Any]:
    """Handles to the shards of training crops."""
    data = store.share(config.data)
    jobs = [(data, frames, config.room_share) for frames in shard_frames(config.data)]
    return store.keep(f"render-{_data_key(config)}", Crops, training_crops, jobs)


def portable(config: Section) -> dict[str, Any]:
    """A config as a model holds it, with nothing of the machine that it was trained on."""
    recipe = config.model_dump(mode="json")
    if folder := recipe["data"]["bvh_folder"]:
        recipe["data"]["bvh_folder"] = Path(folder).name
    return recipe


def train_body(
    config: TrainConfig, store: Store, crops: list[Any], work: Path, workers: int
) -> BodyModel:
    """What is finished is kept in `work`, so that a second run takes up where one ended.

    Each name holds a digest of all that it depends on: a changed config reuses only what fits.
    """
    recipe, cascade, key = portable(config), config.cascade, _data_key(config)
    # The first two thirds of the stages decide which way a person faces.
    sides_stage = max(2 * len(cascade) // 3 - 1, 0)
    model = BodyModel((), sides_stage, next(store.map(_usual_lengths, [(crops[0],)])), recipe)
    estimates: list[Any] = [None] * len(crops)
    for number, settings in enumerate(cascade):
        role = number > sides_stage, number == len(cascade) - 1
        key = _digest(key, config.seed, settings.model_dump(exclude={"repeat"}), role)
        shards = list(zip(crops, estimates, strict=True))
        if number:
            latest = store.share(replace(model, stages=model.stages[-1:]))
            steps = [(*shard, latest, number - 1) for shard in shards]
            estimates = store.keep(f"estimate-{key}", Estimates, advance, steps)
            shards = list(zip(crops, estimates, strict=True))
        stage = StageTrainer(config, number, shards, store, work, key, workers).train()
        model = replace(model, stages=(*model.stages, stage))
    return model


def _data_key(config: TrainConfig) -> str:
    return _digest(version("depthforest"), config.data.model_dump(mode="json"), config.room_share)


def _usual_lengths(crops: Crops) -> np.ndarray:
    """(20,) median centimetres from each joint to its parent."""
    bones = crops.joints - crops.joints[:, np.maximum(PARENTS, 0)]
    return np.median(np.linalg.norm(bones, axis=2), axis=0)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
