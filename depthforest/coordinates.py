"""Between what the user has and what the pipeline works in: mirror images, floors and clocks."""

import math
from dataclasses import replace

import numpy as np

from depthforest.camera import Camera, Floor, to_millimetres
from depthforest.errors import DepthforestError
from depthforest.skeleton import Parts

FOOT_HEIGHT_M = 0.03


class Mounting:
    """The pipeline sees unmirrored frames and works in the camera frame."""

    def __init__(self, camera: Camera, mirrored: bool, roll: float | None, on_floor: bool) -> None:
        if roll is not None and not math.isfinite(roll):
            raise DepthforestError(f"roll is {roll!r}; give degrees, or None to find it")
        self.camera = replace(camera, cx=camera.width - 1 - camera.cx) if mirrored else camera
        self.roll = -roll if mirrored and roll else roll
        self.floor: Floor | None = None
        self._mirrored, self._on_floor = mirrored, on_floor

    def frame(self, depth: np.ndarray) -> np.ndarray:
        depth_mm = to_millimetres(depth, self.camera)
        return depth_mm[:, ::-1].copy() if self._mirrored else depth_mm

    def settle_floor(
        self, floor: Floor | None, up: tuple[float, float, float], skeletons: list[np.ndarray]
    ) -> None:
        """Floor coordinates must not come and go: keep the last floor, or put one underfoot."""
        if floor or not self._on_floor:
            self.floor = floor
        elif skeletons and not self.floor:
            self.floor = Floor(up, FOOT_HEIGHT_M - float((np.array(skeletons) @ up).min()))

    def joints(self, joints: np.ndarray) -> np.ndarray:
        """Camera-frame joints in the coordinates that the user asked for."""
        moved = self.floor.transform(joints) if self._on_floor and self.floor else joints
        return moved.astype(np.float32)

    def to_pixels(self, joints: np.ndarray) -> np.ndarray:
        if self._on_floor and self.floor:
            joints = (joints - (0, self.floor.height_m, 0)) @ self.floor.rotation
        pixels = self.camera.project(np.maximum(joints, (-np.inf, -np.inf, 0.05)))
        return pixels * (-1, 1) + (self.camera.width - 1, 0) if self._mirrored else pixels

    def parts(self, labels: np.ndarray, pixels: np.ndarray, probabilities: np.ndarray) -> Parts:
        if self._mirrored:
            labels, pixels[:, 1] = labels[:, ::-1].copy(), self.camera.width - 1 - pixels[:, 1]
        return Parts(labels, pixels, probabilities)


class Clock:
    """A time that only goes forward, from timestamps that may be missing, repeat or go back."""

    def __init__(self) -> None:
        self._now, self._step, self._stamp = 0.0, 1 / 30, math.nan

    def tick(self, timestamp: float | None) -> float:
        stamp = math.nan if timestamp is None else float(timestamp)
        step, self._stamp = stamp - self._stamp, stamp
        self._now += min(step, 60.0) if 1e-6 < step < math.inf else self._step
        return self._now
