"""The pipeline: depth frame, people, crops, skeletons."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from depthforest._numba.decorators import wake_numba
from depthforest.body.rotations import joint_rotations
from depthforest.body.track import Pose, Track
from depthforest.camera import Camera, Floor
from depthforest.coordinates import Clock, Mounting
from depthforest.errors import DepthforestError
from depthforest.pose.estimator import PROFILES, Estimator
from depthforest.pose.labelling import Labelled, label_person, spread_labels
from depthforest.pose.model import READOUTS, load_model
from depthforest.scene.finder import PeopleFinder, Scene
from depthforest.skeleton import Parts, Person
from depthforest.stopwatch import Stopwatch
from depthforest.workers import Crew, Job

FORGET_PERSON_S = 10.0
Result = TypeVar("Result")


class _Found(NamedTuple):
    """A frame, and who is where in it."""

    depth_mm: np.ndarray
    scene: Scene
    now: float
    watch: Stopwatch


class Tracker:
    """Turns one camera's depth frames into skeletons. Use each tracker from one thread at a time.

    model: a model file, or a shipped model's name: "body" (the default) or "webcam".
    profile: "default", or "fast" to sample fewer pixels.
    readout: mean shift over the leaves' joint "votes", or over the pixels labelled as "parts".
    threads: how many to share the work among. The result is the same for any number.
    finder: a people finder's file, in place of the shipped one.
    smooth: whether to filter the joints over time.
    mirrored: whether the frames are mirror images. Joints are given unmirrored.
    roll: degrees clockwise from the top of the picture to up; None takes it from the floor.
    coordinates: "camera" (x right, y down, z forward) or "floor" (x right, y up, z back).
    """

    def __init__(
        self,
        camera: Camera,
        model: str | Path | None = None,
        profile: str = "default",
        readout: str = "votes",
        threads: int = 1,
        *,
        finder: str | Path | None = None,
        smooth: bool = True,
        mirrored: bool = False,
        roll: float | None = None,
        coordinates: str = "camera",
    ) -> None:
        _check_choice("profile", profile, PROFILES)
        _check_choice("readout", readout, READOUTS)
        _check_choice("coordinates", coordinates, ("camera", "floor"))
        if not isinstance(threads, int) or not 1 <= threads <= 256:
            raise DepthforestError(f"threads is {threads!r}; give a whole number from 1 to 256")
        self.camera = camera
        self.effort = 1.0
        """The share of the profile's pixels to sample, up to 1. Lower it to save time."""
        self.timings: dict[str, float] = {}
        """Seconds that each stage of the last `update` took, summed over the threads."""
        self._profile, self._readout, self._smooth = PROFILES[profile], readout, smooth
        self._mounting = mounting = Mounting(camera, mirrored, roll, coordinates == "floor")
        with ThreadPoolExecutor(1) as beside:  # Unpacking the models leaves the GIL free.
            beside.submit(wake_numba)
            self._model = load_model(model)
            self._finder = PeopleFinder(mounting.camera, finder, mounting.roll, profile == "fast")
        self._crew = Crew(threads)
        self._upcoming: tuple[np.ndarray, Job[_Found]] | None = None
        self._estimators: list[Estimator] = []
        self.reset()

    @property
    def floor(self) -> Floor | None:
        """The floor in the last frame, if there is one."""
        return self._mounting.floor

    def reset(self) -> None:
        """The next frame is unrelated to the last."""
        if self._upcoming:
            self._upcoming[1].drop()
        self._last: _Found | None = None
        self._upcoming = None
        self._finder.reset()
        self._clock, self._mounting.floor = Clock(), None
        self._tracks: dict[int, Track] = {}

    def update(
        self,
        depth: np.ndarray,
        timestamp: float | None = None,
        *,
        upcoming: tuple[np.ndarray, float | None] | None = None,
    ) -> list[Person]:
        """Track one frame of uint16 millimetres or float metres, taken at `timestamp` seconds.

        upcoming: the next call's depth and timestamp, if known, for a spare thread to start on.
        """
        if self._upcoming and self._upcoming[0] is not depth:
            raise DepthforestError("this is not the array given as upcoming; give that, or reset()")
        started, self._upcoming = self._upcoming, None
        self._last = started[1].result() if started else self._find(depth, timestamp)
        if upcoming:
            self._upcoming = upcoming[0], self._crew.start(partial(self._find, *upcoming))
        depth_mm, scene, now, watch = self._last

        tracks = {i: t for i, t in self._tracks.items() if now - t.last_seen < FORGET_PERSON_S}
        for body in scene.bodies:
            tracks[body.id] = tracks.get(body.id) or Track(self._readout, self._smooth)
        self._tracks, effort = tracks, min(max(self.effort, 0.05), 1.0)

        def follow(index: int, estimator: Estimator) -> tuple[int, Pose]:
            number = scene.bodies[index].id
            return number, tracks[number].update(estimator, self._mounting.camera, now, effort)

        poses = self._each_person(depth_mm, scene, follow)
        watch.merge([estimator.watch for estimator in self._estimators[: len(scene.bodies)]])

        self._mounting.settle_floor(scene.floor, scene.up, [pose.joints for _, pose in poses])
        people = []
        for number, pose in poses:
            joints = self._mounting.joints(pose.joints)
            rotations = joint_rotations(joints)
            people.append(Person(number, joints, pose.confidence, pose.states, rotations))
        watch.lap("output")
        self.timings = watch.seconds
        return people

    def classify(self, depth: np.ndarray | None = None) -> Parts:
        """Label every person pixel with a body part. This does not advance tracking.

        With no frame, it labels the people of the last `update`, which saves finding them again.
        """
        if depth is not None:
            if self._upcoming:
                raise DepthforestError("a frame is upcoming; give classify no frame until it is in")
            depth_mm = self._mounting.frame(depth)
            scene = self._finder.look(depth_mm)
        elif self._last:
            depth_mm, scene, *_ = self._last
        else:
            raise DepthforestError("there is no last frame to classify; give one, or update first")

        def label(index: int, estimator: Estimator) -> Labelled:
            if track := self._tracks.get(scene.bodies[index].id):
                track.bearing.apply(estimator.crop)
            mask = scene.owners, index + 1, scene.bodies[index].box
            return label_person(estimator, depth_mm, *mask, self._mounting.camera)

        people = self._each_person(depth_mm, scene, label)
        return self._mounting.parts(*spread_labels(people, depth_mm.shape, self._crew))

    def to_pixels(self, person: Person) -> np.ndarray:
        """(20, 2) columns and rows of a person of the last `update`, in the frame as given."""
        return self._mounting.to_pixels(person.joints)

    def _find(self, depth: np.ndarray, timestamp: float | None) -> _Found:
        watch = Stopwatch()
        depth_mm, now = self._mounting.frame(depth), self._clock.tick(timestamp)
        scene = self._finder.update(depth_mm, now)
        watch.lap("people")
        return _Found(depth_mm, scene, now, watch)

    def _each_person(
        self, depth_mm: np.ndarray, scene: Scene, work: Callable[[int, Estimator], Result]
    ) -> list[Result]:
        """Crop each of the scene's bodies and call `work` on it, on all the threads."""
        count, height_m = len(scene.bodies), scene.floor.height_m if scene.floor else None
        while len(self._estimators) < count:
            self._estimators.append(Estimator(self._model, self._profile))

        def run(index: int) -> Result | None:
            estimator = self._estimators[index]
            estimator.watch.start()
            mask = scene.owners, index + 1, scene.bodies[index].box
            estimator.crop.cut(depth_mm, *mask, self._mounting.camera, scene.up, height_m)
            estimator.watch.lap("crop")
            result = work(index, estimator) if estimator.crop.count else None
            estimator.watch.lap("skeleton")
            return result

        return [result for result in self._crew.each(run, count) if result is not None]


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise DepthforestError(f"{name} is {value!r}; choose {' or '.join(map(repr, choices))}")
