"""Typical intrinsics of common depth cameras. Single units differ by a few percent."""

import math
from typing import NamedTuple

from depthforest.camera import Camera


class Preset(NamedTuple):
    modes: tuple[Camera, ...]
    """One for each shape of picture; other sizes of the same shape are scaled."""
    unit_m: float = 0.001
    """Of whole-number frames."""


def centred(width: int, height: int, focal: float) -> Camera:
    return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


def from_view(width: int, height: int, across_deg: float) -> Camera:
    return centred(width, height, width / 2 / math.tan(math.radians(across_deg) / 2))


def _realsense(across_deg: float, sensor_rows: int = 800) -> tuple[Camera, ...]:
    """The 4:3 modes of the D400 series use all the sensor's rows, counted at a width of 1280."""
    wide = from_view(1280, 720, across_deg)
    return wide, centred(640, 480, wide.fx * 480 / sensor_rows)


PRESETS = {
    "kinect-v1": Preset((centred(640, 480, 575.8),)),
    "kinect-v2": Preset((centred(512, 424, 365.5),)),
    "azure-kinect": Preset((centred(640, 576, 504.5), centred(1024, 1024, 504.5))),
    "xtion": Preset((centred(640, 480, 570.3),)),
    "astra": Preset((centred(640, 480, 570.3),)),
    "d405": Preset(_realsense(89), 0.0001),
    "d415": Preset(_realsense(70, sensor_rows=720)),
    "d435": Preset(_realsense(89)),
    "d455": Preset(_realsense(89)),
    "l515": Preset((from_view(640, 480, 70),), 0.00025),
    "tum": Preset((centred(640, 480, 525),), 0.0002),
}
