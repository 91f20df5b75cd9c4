"""People in furnished rooms, with the masks and floors that the shipped finder gives them."""

from collections.abc import Iterator

import numpy as np

from depthforest.camera import Camera
from depthforest.pose.crop import Crop
from depthforest.scene.finder import PeopleFinder
from depthforest.synthetic.config import DataConfig
from depthforest.synthetic.scenes.rooms import CAMERA, Visibility, render_views

CAMERAS = CAMERA, Camera(256, 212, 182.5, 182.5, 127.5, 105.5), CAMERA
"""Each room is drawn from as many places, through a narrow lens or a wide one."""
KINDS = "room", "lounge", "room", "lounge", "lounge"
FIRST_ROOM = 10**9
"""Past any that a finder learns from, so that it errs as it does in new rooms."""


def found_people(
    crop: Crop, data: DataConfig, rooms: range
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Put each person in `crop`; yield its cells' parts (0 on anything else) and their joints."""
    finders = {camera: PeopleFinder(camera) for camera in CAMERAS}
    for number in rooms:
        for frame in render_views(data, FIRST_ROOM + number, CAMERAS, KINDS[number % len(KINDS)]):
            wanted = set(np.flatnonzero(Visibility.of(frame).clear) + 1)
            if not wanted:
                continue
            scene = finders[frame.camera].look(frame.depth_mm)
            height_m = scene.floor.height_m if scene.floor else None
            for index, body in enumerate(scene.bodies):
                mask = scene.owners, index + 1, body.box
                crop.cut(frame.depth_mm, *mask, frame.camera, scene.up, height_m)
                owners = frame.owners.take(crop.sources)
                person = np.bincount(owners, minlength=1).argmax()
                if person in wanted:
                    wanted.remove(person)
                    parts = frame.parts.take(crop.sources) * (owners == person)
                    yield parts, frame.joints[person - 1]
