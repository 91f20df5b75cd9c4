"""Time the room generator on one core, and fail over 8 ms for each person in clear view.

python scripts/bench_rooms.py [--rooms N]
"""

import argparse
import sys
import time

import cv2

from depthforest.camera import Camera
from depthforest.synthetic.config import DataConfig, Rooms
from depthforest.synthetic.scenes.rooms import Visibility, render_views

TARGET_MS = 8.0
CAMERAS = 6 * [
    Camera(240, 180, 200.0, 200.0, 119.5, 89.5),
    Camera(256, 212, 182.5, 182.5, 127.5, 105.5),
]
CONFIG = DataConfig(bodies=40, rooms=Rooms(people=(4, 9)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rooms", type=int, default=50)
    rooms = parser.parse_args().rooms
    cv2.setNumThreads(1)
    for index in range(rooms, rooms + 20):  # Compiles the kernels and dresses the bodies.
        next(render_views(CONFIG, index, CAMERAS))
    start = time.process_time()
    frames = (frame for index in range(rooms) for frame in render_views(CONFIG, index, CAMERAS))
    people = [Visibility.of(frame).clear.sum() for frame in frames]
    total_ms = 1000 * (time.process_time() - start)
    print(f"{total_ms / len(people):.1f} ms a frame, {sum(people) / len(people):.2f} people in it")
    print(f"{total_ms / sum(people):.1f} ms a person")
    if total_ms / sum(people) > TARGET_MS:
        sys.exit(f"over the target of {TARGET_MS:g} ms a person")


if __name__ == "__main__":
    main()
