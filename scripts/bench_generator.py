"""Time the generator on one core, and fail under 200 frames a second.

python scripts/bench_generator.py [CONFIG] [--frames N]
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from depthforest.synthetic.config import DataConfig, read_data_config
from depthforest.synthetic.shards import write_shard
from depthforest.synthetic.single import render_single

TARGET_FPS = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("config", type=Path, nargs="?")
    parser.add_argument("--frames", type=int, default=2000)
    options = parser.parse_args()
    config = read_data_config(options.config) if options.config else DataConfig()

    def rate(work):
        start = time.process_time()
        work(render_single(config, index) for index in range(options.frames))
        return options.frames / (time.process_time() - start)

    start = time.process_time()
    for index in range(20):
        render_single(config, index - 20 + 2**31)
    print(f"start-up: {time.process_time() - start:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "frames.shard")
        first = rate(lambda frames: write_shard(path, frames, {}))
        size = path.stat().st_size / options.frames
    again = rate(lambda frames: sum(1 for _ in frames))
    print(f"into a shard, dressing new bodies: {first:.0f} frames/s, {size:.0f} bytes a frame")
    print(f"in memory, bodies already dressed: {again:.0f} frames/s")
    if first < TARGET_FPS:
        sys.exit(f"under the target of {TARGET_FPS} frames a second")


if __name__ == "__main__":
    main()
