"""How fast trees grow, in candidate tests a second a core; and with --dask, 1 worker against 2."""

import argparse
import tempfile
import time
from pathlib import Path

from depthforest.forest.image.growing import Grower
from depthforest.forest.image.patches import LocalShards
from depthforest.synthetic.config import read_with_data
from depthforest.training.body.cascade import keep_crops, train_body
from depthforest.training.body.config import StageConfig, TrainConfig
from depthforest.training.body.examples import Labelling, make_patches
from depthforest.training.body.rendering import render_people, shard_frames
from depthforest.training.cluster import cluster_store

QUICK = Path(__file__).parents[1] / "configs" / "quick.toml"


def growth_rates(config: TrainConfig) -> None:
    frames = shard_frames(config.data.frames)[:8]
    shards = LocalShards(
        [
            make_patches(
                render_people(config.data, f, 0.0, True), None, 100, [0], Labelling.of(config, 0)
            )
            for f in frames
        ]
    )
    Grower(shards, StageConfig(depth=2)).grow(0)  # loads the compiled code
    for candidates in (96, 256, 1000):
        grower = Grower(shards, StageConfig(candidates=candidates))
        start = time.process_time()
        grower.grow(0)
        rate = grower.evaluations / (time.process_time() - start)
        print(f"{candidates} candidates a node: {rate / 1e6:.0f} million evaluations a CPU second")


def cluster_times(config: TrainConfig) -> None:
    from distributed import LocalCluster

    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with (
            LocalCluster(n_workers=workers, **options) as cluster,
            cluster_store(cluster.scheduler_address) as store,
            tempfile.TemporaryDirectory() as work,
        ):
            start = time.perf_counter()
            train_body(config, store, keep_crops(config, store), Path(work), workers)
            print(f"{workers} Dask workers: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", type=Path, default=QUICK)
    parser.add_argument("--dask", action="store_true")
    arguments = parser.parse_args()
    (cluster_times if arguments.dask else growth_rates)(
        read_with_data(TrainConfig, arguments.config)
    )
