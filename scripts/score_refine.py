"""Compare each frame's own answer, the live fit and hindsight on labelled clips of one person.

python scripts/score_refine.py FOLDER

FOLDER holds .npz clips with `depth`, `intrinsics`, `fps`, `joints` and `joint_names`. A pop is a
frame in which an elbow, wrist, knee or ankle jumps 20 cm against its label while the label moves
under 10 cm. The script fails unless hindsight has at most half the pops of the live fit.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import depthforest as df
from depthforest.body.hindsight import Hindsight

SETTLING_FRAMES = 10
LIMBS = [name for name in df.JOINT_NAMES if name.endswith(("elbow", "wrist", "knee", "ankle"))]


def tracked(clip):
    """The people of every frame, by each of the three methods."""
    _, height, width = clip["depth"].shape
    camera, take = df.Camera(width, height, *clip["intrinsics"].tolist()), Hindsight()
    raw, live = df.Tracker(camera, smooth=False), df.Tracker(camera)
    frames = defaultdict(list)
    for index, depth in enumerate(clip["depth"]):
        time = index / float(clip["fps"])
        frames["own answer"].append(raw.update(depth, time))
        frames["live fit"].append(live.update(depth, time))
        take.add(time, frames["own answer"][-1], raw.floor)
    return {**frames, "hindsight": list(take.refined())}


def faults(clip, frames):
    """Whether each step between frames is a pop, and whether each joint is over 25 cm off."""
    names, own = clip["joint_names"].tolist(), [df.JOINT_NAMES.index(name) for name in LIMBS]
    kept = [i for i, people in enumerate(frames) if people and i >= SETTLING_FRAMES]
    labels = clip["joints"][kept][:, [names.index(name) for name in LIMBS]]
    offsets = np.reshape([frames[i][0].joints[own] for i in kept], labels.shape) - labels
    jumped = np.linalg.norm(np.diff(offsets, axis=0), axis=2) > 0.2
    steady = np.linalg.norm(np.diff(labels, axis=0), axis=2) < 0.1
    errors = np.linalg.norm(offsets, axis=2)
    return (jumped & steady).any(axis=1)[np.diff(kept) == 1], errors[np.isfinite(errors)] > 0.25


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    folder, found, pops = parser.parse_args().folder, defaultdict(list), {}
    for path in sorted(folder.glob("*.npz")):
        clip = dict(np.load(path))
        if clip["fps"] > 0:
            for method, frames in tracked(clip).items():
                found[method].append(faults(clip, frames))
    if not found:
        sys.exit(f"{folder} holds no .npz clip with a frame rate; give a folder of labelled clips")
    for method, clips in found.items():
        pops[method], wild = (100 * np.concatenate(f).mean() for f in zip(*clips, strict=True))
        print(f"{method}: pops in {pops[method]:.2f}% of frames, {wild:.2f}% of joints 25 cm off")
    if pops["hindsight"] > pops["live fit"] / 2:
        sys.exit("hindsight does not halve the pops")


if __name__ == "__main__":
    main()
