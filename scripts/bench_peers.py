"""Time both profiles beside MediaPipe Pose, taking turns on one core.

MediaPipe needs an older NumPy, so it runs in an environment of its own:

    python -m venv peer && peer/bin/pip install mediapipe==0.10.21 scikit-image
    python scripts/bench_peers.py peer/bin/python

depthforest gets raw 640x480 frames of a rendered room with one, two and six people, and its time
includes the first frame and every search for newcomers. MediaPipe follows one person only. It gets
scikit-image's astronaut as a video, in which it finds her once and then only tracks: its
quickest case.
"""

import argparse
import os
import subprocess

import numpy as np
from bench_scaling import PLACES_M
from waving_room import render_waving

from depthforest.app.benchmark import time_tracker
from depthforest.camera import Camera
from depthforest.synthetic.view import View, aim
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
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    view = View(Camera(640, 480, 385.0, 385.0, 319.5, 239.5), aim(5), (0, 1.3, 3.4))
    trackers = {}
    for people in (1, 2, 6):
        depths = render_waving(view, "time_of_flight", PLACES_M[:people], 60)
        frames = [(depth, index / 30) for index, depth in enumerate(depths + depths[::-1])]
        for profile in ("default", "fast"):
            trackers[f"{profile}, {people}"] = Tracker(view.camera, profile=profile), frames, people
    times: dict[str, list[float]] = {name: [] for name in ("MediaPipe Pose", *trackers)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([arguments.peer_python, "-c", PEER], **pipes) as peer:
        for _ in range(5):
            print(file=peer.stdin, flush=True)
            times["MediaPipe Pose"].append(float(peer.stdout.readline()))
            for name, (tracker, frames, people) in trackers.items():
                timed = time_tracker(tracker, frames)
                assert abs(timed.people - people) < 0.05, f"{name}: found {timed.people} people"
                times[name].append(timed.mean_ms())
    for name, ms in times.items():
        ratio = np.median(times["MediaPipe Pose"]) / np.median(ms)
        print(f"{name:16}{np.median(ms):8.2f} ms a frame {ratio:6.1f} times MediaPipe's rate")


if __name__ == "__main__":
    main()
