"""How frame time grows with pixels and people, and what a second thread gains."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import depthforest as df
from depthforest.synthetic import motion
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.figure import random_body
from depthforest.synthetic.mesh import box
from depthforest.synthetic.render import render
from depthforest.synthetic.sensors import Sensor
from depthforest.synthetic.view import View, aim

FRAMES, ROUNDS = 20, 9
PLACES_M = (0.4, -0.4, 1.2, -1.2, 2.0, -2.0)
Clip = tuple[df.Camera, list[np.ndarray]]


def waving(width: int, height: int, people: int) -> Clip:
    rng, sensor = np.random.default_rng(0), Sensor("time_of_flight", 1, 0)
    camera = df.Camera(width, height, 0.6 * width, 0.6 * width, width / 2, height / 2)
    room = [box((0, -0.05, 0), (9, 0.1, 8)), box((0, 1.5, -1.5), (9, 3, 0.1))]
    bodies = [random_body(DataConfig(child_share=0.0), rng) for _ in range(people)]
    frames = []
    for index in range(FRAMES):
        figures = [
            body.posed(motion.wave(index / 30)).moved(None, (x, 0, 0))
            for body, x in zip(bodies, PLACES_M, strict=False)
        ]
        view = View(camera, aim(5), (0, 1.3, 3.4))
        frames.append(render([*room, *figures], view, sensor, rng).depth_mm)
    assert len(df.Tracker(camera).update(frames[0])) == people, "not everyone was found"
    return camera, frames


def track(tracker: df.Tracker, frames: list[np.ndarray]) -> None:
    for depth, following in zip(frames, [*frames[1:], None], strict=True):
        tracker.update(depth, upcoming=None if following is None else (following, None))


def classify(tracker: df.Tracker, frames: list[np.ndarray]) -> None:
    for depth in frames:
        tracker.classify(depth)


def job(work: Callable, clip: Clip, threads: int = 1) -> Callable[[], None]:
    return partial(work, df.Tracker(clip[0], threads=threads), clip[1])


def frame_ms(jobs: list[Callable[[], object]]) -> np.ndarray:
    """The jobs take turns, so that a noisy machine slows them alike."""
    seconds = np.zeros((ROUNDS, len(jobs)))
    for place in np.ndindex(seconds.shape):
        start = time.perf_counter()
        jobs[place[1]]()
        seconds[place] = time.perf_counter() - start
    return 1000 * np.median(seconds, axis=0) / FRAMES


def main() -> None:
    cases = [(320, 180, 1), (640, 360, 1), *((1280, 720, people) for people in (1, 2, 4, 6))]
    times = frame_ms([job(track, waving(*case)) for case in cases])
    for (width, height, people), ms in zip(cases, times, strict=True):
        print(f"{width}x{height}, {people} in the room: {ms:.1f} ms")
    for people in (1, 2, 6):
        clip = waving(640, 480, people)
        for work in (track, classify):
            one, two = frame_ms([job(work, clip, threads) for threads in (1, 2)])
            print(
                f"{work.__name__}, {people} in the room: two threads are {one / two:.2f} times one"
            )
    cameras = job(track, clip), job(track, clip)
    with ThreadPoolExecutor(2) as pool:
        one, two = frame_ms([cameras[0], lambda: list(pool.map(lambda run: run(), cameras))])
    print(f"two cameras, with a thread each: {2 * one / two:.2f} times one")


if __name__ == "__main__":
    main()
