"""Rendering a config's frames into a folder of shards, on every core."""

import multiprocessing
import signal
import zlib
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from tqdm import tqdm

from depthforest.errors import DepthforestError
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.people.bvh import bvh_files
from depthforest.synthetic.shards import SUFFIX, read_shard, write_shard
from depthforest.synthetic.single import render_single

SHARD_FRAMES = 500


def recipe_of(config: DataConfig) -> dict[str, Any]:
    """The settings, with a checksum of the motion capture in place of where it lies."""
    recipe = config.model_dump(mode="json", exclude={"bvh_folder", "rooms"})
    if config.bvh_folder:
        recipe["bvh_crc32"] = 0
        for path in bvh_files(config.bvh_folder, config.split):
            recipe["bvh_crc32"] = zlib.crc32(path.read_bytes(), recipe["bvh_crc32"])
    return recipe


def _render_shard(config: DataConfig, recipe: dict[str, Any], path: Path, indexes: range) -> int:
    write_shard(path, (render_single(config, index) for index in indexes), recipe)
    return len(indexes)


def generate(config: DataConfig, folder: Path, workers: int, overwrite: bool = False) -> int:
    """Write the shards that `folder` lacks, and give the number of frames rendered."""
    recipe = recipe_of(config)
    existing = sorted(folder.glob(f"[0-9]*{SUFFIX}"))
    if not overwrite and any(read_shard(path).recipe != recipe for path in existing):
        raise DepthforestError(
            f"{folder} holds frames of other settings; choose another --out, or pass --overwrite"
        )
    # Faults in the motion capture show before anything is deleted, and kernels compile once.
    render_single(config, 0)
    folder.mkdir(parents=True, exist_ok=True)
    for path in existing if overwrite else ():
        path.unlink()

    jobs = []
    for number, first in enumerate(range(0, config.frames, SHARD_FRAMES)):
        path = folder / f"{number:06d}{SUFFIX}"
        if not path.exists():
            jobs.append((config, recipe, path, range(config.frames)[first : first + SHARD_FRAMES]))
    missing = sum(len(job[3]) for job in jobs)
    with tqdm(total=config.frames, initial=config.frames - missing, unit="frame") as progress:
        if min(workers, len(jobs)) <= 1:
            for job in jobs:
                progress.update(_render_shard(*job))
            return missing
        # Workers ignore Ctrl-C, and finish the shard in hand.
        spawn, deaf = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
        pool = ProcessPoolExecutor(min(workers, len(jobs)), spawn, signal.signal, deaf)
        try:
            for done in as_completed([pool.submit(_render_shard, *job) for job in jobs]):
                progress.update(done.result())
        finally:
            pool.shutdown(cancel_futures=True)
    return missing
