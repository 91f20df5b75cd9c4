"""Time both profiles beside MediaPipe Pose, taking turns on one core.

MediaPipe needs an older NumPy, so it runs in an environment of its own:

    python -m venv peer && peer/bin/pip install mediapipe==0.10.21 scikit-image
    python scripts/bench_peers.py peer/bin/python CLIP

CLIP is a depth recording of one person. MediaPipe gets scikit-image's astronaut as a video, in
which it finds her once and then only tracks: its quickest case.
"""

import argparse
import os
import subprocess

import numpy as np

from depthforest.app.benchmark import time_tracker
from depthforest.app.demo import load_frames
from depthforest.tracker import Tracker

PEER = """
import sys, time, mediapipe, skimage.data
pose, picture = mediapipe.solutions.pose.Pose(), skimage.data.astronaut()
for _ in sys.stdin:
    pose.process(picture)
    start = time.perf_counter()
    assert all([pose.process(picture).pose_landmarks for _ in range(30)])
    print(1000 * (time.perf_counter() - start) / 30, flush=True)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peer_python")
    parser.add_argument("clip")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    camera, frames = load_frames(arguments.clip, 300, {})
    trackers = {profile: Tracker(camera, profile=profile) for profile in ("default", "fast")}
    times: dict[str, list[float]] = {name: [] for name in ("MediaPipe Pose", *trackers)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([arguments.peer_python, "-c", PEER], **pipes) as peer:
        for _ in range(5):
            print(file=peer.stdin, flush=True)
            times["MediaPipe Pose"].append(float(peer.stdout.readline()))
            for profile, tracker in trackers.items():
                times[profile].append(time_tracker(tracker, frames).mean_ms())
    for name, ms in times.items():
        ratio = np.median(times["MediaPipe Pose"]) / np.median(ms)
        print(f"{name:16}{np.median(ms):8.2f} ms a frame {ratio:6.1f} times MediaPipe's rate")


if __name__ == "__main__":
    main()
