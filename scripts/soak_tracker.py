"""Track for a long time while people come and go. Fails if memory or frame time has grown."""

import argparse
import resource
import sys
import time
from itertools import cycle

import numpy as np

import depthforest as df
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.scenes.crossings import FPS, render_crossing
from depthforest.synthetic.scenes.rooms import CAMERA

SPELLS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1_000_000)
    parser.add_argument("--profile", default="default")
    arguments = parser.parse_args()
    # Two people cross; then nobody is in view for long enough to be forgotten.
    crossing = [frame.depth_mm for frame in render_crossing(DataConfig(split="test"), 1)]
    frames = cycle([*crossing, *[np.zeros_like(crossing[0])] * 6 * FPS])
    tracker, count = df.Tracker(CAMERA, profile=arguments.profile), arguments.frames // SPELLS
    for depth in crossing:
        tracker.update(depth)
    spells, last_id = [], 0
    for spell in range(SPELLS):
        start = time.process_time()
        for index in range(spell * count, (spell + 1) * count):
            last_id = max([last_id, *(p.id for p in tracker.update(next(frames), index / FPS))])
        ms = 1000 * (time.process_time() - start) / count
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        spells.append((ms, peak_mb))
        print(f"{index + 1} frames, {last_id} people: {ms:.3f} ms, {peak_mb:.0f} MB", flush=True)
    (early_ms, early_mb), (late_ms, late_mb) = np.median(spells[:3], 0), np.median(spells[-3:], 0)
    if late_ms > 1.5 * early_ms or late_mb > early_mb + 5:
        sys.exit("frame time or memory grew")


if __name__ == "__main__":
    main()
