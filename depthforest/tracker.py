"""The pipeline: depth frame, people, crops, skeletons."""

from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from depthforest.camera import Camera, Floor
from depthforest.errors import DepthforestError
from depthforest.mounting import Clock, Mounting
from depthforest.pose.estimator import PROFILES, Estimator
from depthforest.pose.labelling import label_pixels, owned_pixels
from depthforest.pose.model import READOUTS, load_model
from depthforest.pose.rotations import joint_rotations
from depthforest.pose.track import Pose, Track
from depthforest.scene.finder import PeopleFinder, Scene
from depthforest.skeleton import PART_COUNT, Parts, Person
from depthforest.stopwatch import Stopwatch

FORGET_PERSON_S = 10.0
Result = TypeVar("Result")


class Tracker:
    """Turns one camera's depth frames into skeletons. Use each tracker from one thread at a time.

    model: a model file, or a shipped model's name: "body" (the default) or "webcam".
    profile: "default", or "fast" to sample fewer pixels.
    readout: mean shift over the leaves' joint "votes", or over the pixels labelled as "parts".
    threads: how many to share a frame's people among. The result is the same for any number.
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
        self._model, self._profile = load_model(model), PROFILES[profile]
        self._readout, self._smooth = readout, smooth
        self._mounting = mounting = Mounting(camera, mirrored, roll, coordinates == "floor")
        self._finder = PeopleFinder(mounting.camera, finder, mounting.roll, profile == "fast")
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None
        self._estimators: list[Estimator] = []
        self.reset()

    @property
    def floor(self) -> Floor | None:
        """The floor in the last frame, if there is one."""
        return self._mounting.floor

    def reset(self) -> None:
        """The next frame is unrelated to the last."""
        self._finder.reset()
        self._clock, self._mounting.floor = Clock(), None
        self._tracks: dict[int, Track] = {}

    def update(self, depth: np.ndarray, timestamp: float | None = None) -> list[Person]:
        """Track one frame of uint16 millimetres or float metres, taken at `timestamp` seconds."""
        watch = Stopwatch()
        depth_mm, now = self._mounting.frame(depth), self._clock.tick(timestamp)
        scene = self._finder.update(depth_mm, now)
        watch.lap("people")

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

    def classify(self, depth: np.ndarray) -> Parts:
        """Label every person pixel with a body part. This does not advance tracking."""
        depth_mm = self._mounting.frame(depth)
        scene, labels = self._finder.look(depth_mm), np.zeros(depth_mm.shape, np.uint8)

        def label(index: int, estimator: Estimator) -> tuple[np.ndarray, np.ndarray]:
            pixels = owned_pixels(depth_mm, scene.owners, index + 1, scene.bodies[index].box)
            return pixels, label_pixels(estimator, depth_mm, pixels, self._mounting.camera, labels)

        nobody = np.zeros((0, 2), np.int32), np.zeros((0, PART_COUNT), np.float32)
        people = self._each_person(depth_mm, scene, label) or [nobody]
        joined = people[0] if len(people) == 1 else map(np.concatenate, zip(*people, strict=True))
        return self._mounting.parts(labels, *joined)

    def to_pixels(self, person: Person) -> np.ndarray:
        """(20, 2) columns and rows of a person of the last `update`, in the frame as given."""
        return self._mounting.to_pixels(person.joints)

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

        others = (self._pool.map if self._pool else map)(run, range(1, count))
        results = [run(0), *others] if count else []
        return [result for result in results if result is not None]


def _check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise DepthforestError(f"{name} is {value!r}; choose {' or '.join(map(repr, choices))}")
