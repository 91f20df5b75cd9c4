"""Train a body model: render the frames, train each stage on the last one's estimates."""

import hashlib
import json
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.archive import read_archive, write_archive
from depthforest.config import Section
from depthforest.forest.image.boosted import Boosted
from depthforest.pose.model import BodyModel
from depthforest.skeleton import PARENTS
from depthforest.synthetic.people.bvh import bvh_checksum
from depthforest.training.body.checks import SHARD_ROOMS, Checks, check_crops, check_rooms
from depthforest.training.body.config import TrainConfig
from depthforest.training.body.crops import Crops
from depthforest.training.body.examples import Estimates, advance
from depthforest.training.body.rendering import render_people, shard_frames
from depthforest.training.body.segmenter import correct_masks, train_segmenter
from depthforest.training.body.stages import CHECKPOINT, StageTrainer
from depthforest.training.body.verifier import train_verifier
from depthforest.training.store import Store


def keep_crops(config: TrainConfig, store: Store) -> list[Any]:
    """Handles to the shards of training crops."""
    data = store.share(config.data)
    jobs = [(data, frames, config.room_share, True) for frames in shard_frames(config.data.frames)]
    return store.keep(f"render-{_data_key(config)}", Crops, render_people, jobs)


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
    lengths = next(store.map(_usual_lengths, [(crops[0],)]))
    model = BodyModel((), config.sides_stage, lengths, recipe, config.mask_stage)
    estimates: list[Any] = [None] * len(crops)
    for number, settings in enumerate(cascade):
        if number:
            latest = store.share(replace(model, stages=model.stages[-1:], segmenter=None))
            steps = [(*shard, latest, number - 1) for shard in zip(crops, estimates, strict=True)]
            estimates = store.keep(f"estimate-{key}", Estimates, advance, steps)
        if config.segmenter and number == config.mask_stage + 1:
            key, shards = (
                _digest(key, config.segmenter.model_dump()),
                [*zip(crops, estimates, strict=True)],
            )
            path = work / f"stage-{key}.zip"
            if not path.exists():
                trees = train_segmenter(config.segmenter, shards, store, config.seed, workers)
                write_archive(path, *CHECKPOINT, {}, trees.to_arrays("segmenter"))
            with read_archive(path, *CHECKPOINT) as (_, arrays):
                model = replace(model, segmenter=Boosted.from_arrays(arrays, "segmenter"))
            alone = store.share(replace(model, stages=()))
            jobs = [(*shard, alone) for shard in shards]
            estimates = store.keep(f"estimate-{key}", Estimates, correct_masks, jobs)
        role = config.mask_stage, number - config.sides_stage, number == len(cascade) - 1
        key = _digest(key, config.seed, settings.model_dump(exclude={"repeat"}), role)
        shards = list(zip(crops, estimates, strict=True))
        stage = StageTrainer(config, number, shards, store, work, key, workers).train()
        model = replace(model, stages=(*model.stages, stage))
    return _with_verifier(model, config, store, crops, key)


def _with_verifier(
    model: BodyModel, config: TrainConfig, store: Store, crops: list[Any], key: str
) -> BodyModel:
    if not (settings := config.verifier):
        return model
    data, shared = store.share(config.data), store.share(model)
    jobs = [(shard, shared, config.seed) for shard in crops[-len(shard_frames(settings.frames)) :]]
    checks = store.keep(f"samples-{_digest(key, settings.frames)}", Checks, check_crops, jobs)
    rooms = range(settings.rooms)
    jobs = [(data, rooms[start : start + SHARD_ROOMS], shared) for start in rooms[::SHARD_ROOMS]]
    checks += store.keep(f"samples-{_digest(key, [settings.rooms])}", Checks, check_rooms, jobs)
    return replace(model, verifier=train_verifier(settings, checks, store, config.seed))


def _data_key(config: TrainConfig) -> str:
    data = config.data
    motion = bvh_checksum(data.bvh_folder, data.split) if data.bvh_folder else 0
    return _digest(version("depthforest"), data.model_dump(mode="json"), motion, config.room_share)


def _usual_lengths(crops: Crops) -> np.ndarray:
    """(20,) median centimetres from each joint to its parent."""
    bones = crops.joints - crops.joints[:, np.maximum(PARENTS, 0)]
    return np.median(np.linalg.norm(bones, axis=2), axis=0)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
