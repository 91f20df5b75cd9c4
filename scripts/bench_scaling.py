"""How frame time grows with pixels and people, and what a second thread gains."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from waving_room import render_waving

import depthforest as df
from depthforest.synthetic.view import View, aim

FRAMES, ROUNDS = 20, 9
PLACES_M = (0.4, -0.4, 1.2, -1.2, 2.0, -2.0)
Clip = tuple[df.Camera, list[np.ndarray]]


def waving(width: int, height: int, people: int) -> Clip:
    camera = df.Camera(width, height, 0.6 * width, 0.6 * width, width / 2, height / 2)
    view = View(camera, aim(5), (0, 1.3, 3.4))
    frames = render_waving(view, "time_of_flight", PLACES_M[:people], FRAMES)
    assert len(df.Tracker(camera).update(frames[0])) == people, "not everyone was found"
    return camera, frames


def track(tracker: df.Tracker, frames: list[np.ndarray]) -> None:
    for depth in frames:
        tracker.update(depth)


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
    for people in (2, 6):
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
