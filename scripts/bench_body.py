"""Time the live fit of one body, and fail over 0.2 ms. With --hour, also refine an hour's take.

python scripts/bench_body.py [--hour]
"""

import argparse
import sys
import time
import tracemalloc

import numpy as np

from depthforest.body.fit import BodyFit
from depthforest.body.hindsight import Hindsight
from depthforest.camera import Floor
from depthforest.skeleton import Person
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.people.figure import random_body
from depthforest.synthetic.people.motion import walk, wave

TARGET_MS, TARGET_MB = 0.2, 200
FPS, FLOOR = 30, Floor((0.0, 1.0, 0.0), 0.0)


def noisy_walk(frames):
    """Joints and confidence of someone who walks and waves, with heavy-tailed errors."""
    rng = np.random.default_rng(0)
    body = random_body(DataConfig(), rng)
    joints = np.array([body.posed(wave(t, walk(t))).joints for t in np.arange(frames) / FPS])
    return joints + 0.01 * rng.standard_t(3, joints.shape), rng.beta(9, 1, (frames, 20))


def fit_ms(joints, confidence):
    """The median over 20 runs of the CPU time of a frame, after one run that compiles."""
    fit, seen, runs = BodyFit(), np.ones(20, bool), []
    for _ in range(21):
        start = time.thread_time()
        for frame in zip(joints, confidence, strict=True):
            fit.update(*frame, seen, FLOOR, 1 / FPS)
        runs.append(1000 * (time.thread_time() - start) / len(joints))
    return np.median(runs[1:])


def refine(joints, confidence, frames):
    take, states = Hindsight(), np.full(20, 2, np.uint8)
    people = [Person(1, *frame, states, None) for frame in zip(joints, confidence, strict=True)]
    for index in range(frames):
        take.add(index / FPS, [people[index % len(people)]], FLOOR)
    return sum(map(len, take.refined()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hour", action="store_true")
    hour, walker = parser.parse_args().hour, noisy_walk(300)
    cost_ms, peak_mb = fit_ms(*walker), 0.0
    print(f"live fit: {cost_ms:.3f} ms a person")
    refine(*walker, 10)
    start = time.thread_time()
    count = refine(*walker, 3000)
    print(f"hindsight: {1000 * (time.thread_time() - start) / count:.2f} ms a person", flush=True)
    if hour:
        tracemalloc.start()
        refine(*walker, 3600 * FPS)
        peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        print(f"an hour of one person: {peak_mb:.0f} MB at the peak")
    if cost_ms > TARGET_MS or peak_mb > TARGET_MB:
        sys.exit(f"over the target of {TARGET_MS:g} ms a person or {TARGET_MB} MB an hour")


if __name__ == "__main__":
    main()
