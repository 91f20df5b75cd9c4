"""A pinhole camera, the depth frames that it takes, and the floor that it stands over.

The camera frame is x right, y down, z forward, in metres.
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from depthforest.errors import DepthforestError

MAX_SIDE = 4096
MAX_DEPTH_MM = 65534


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels: a point lands on column `fx*x/z + cx` and row `fy*y/z + cy`."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def __post_init__(self) -> None:
        for name in ("width", "height"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or not 1 <= int(value) <= MAX_SIDE:
                raise DepthforestError(
                    f"camera {name} is {value!r}; give a whole number from 1 to {MAX_SIDE}"
                )
            object.__setattr__(self, name, int(value))
        for name in ("fx", "fy", "cx", "cy"):
            value = getattr(self, name)
            if not isinstance(value, Real) or not math.isfinite(value):
                raise DepthforestError(f"camera {name} is {value!r}; give a number of pixels")
            object.__setattr__(self, name, float(value))
        if min(self.fx, self.fy) <= 0:
            raise DepthforestError(
                f"camera focal lengths are {self.fx:g} and {self.fy:g}; give pixels, above 0"
            )

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        """`fx, fy, cx, cy`."""
        return self.fx, self.fy, self.cx, self.cy

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points to (..., 2) columns and rows."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, depth_m: np.ndarray) -> np.ndarray:
        """(H, W) depths to (H, W, 3) points."""
        x = (np.arange(self.width) - self.cx) / self.fx
        y = (np.arange(self.height)[:, None] - self.cy) / self.fy
        return np.stack([x * depth_m, y * depth_m, depth_m], axis=-1)


def to_millimetres(depth: np.ndarray, camera: Camera) -> np.ndarray:
    """Check a frame, and give it as kernels read it: contiguous uint16, with 0 for no reading."""
    depth = np.asarray(depth)
    if depth.shape != (camera.height, camera.width):
        raise DepthforestError(
            f"the frame has shape {depth.shape} but the camera takes ({camera.height}, "
            f"{camera.width}); pass one channel of depth, and a Camera of the same size"
        )
    if depth.dtype == np.uint16:
        return np.require(depth, requirements=["C", "W", "A"])
    if depth.dtype.kind == "f":
        with np.errstate(over="ignore"):
            depth = np.rint(depth.astype(np.float32) * 1000)
    elif depth.dtype.kind not in "iu" or depth.dtype.itemsize == 1:
        raise DepthforestError(
            f"a frame of type {depth.dtype} cannot hold depth; "
            "pass uint16 millimetres or float metres"
        )
    valid = (depth > 0) & (depth <= MAX_DEPTH_MM)
    return np.where(valid, depth, 0).astype(np.uint16, order="C")


@dataclass(frozen=True)
class Floor:
    """The floor as the camera sees it: a point `p` is `up . p + height_m` above it."""

    up: tuple[float, float, float]
    """Unit vector against gravity, in the camera frame."""
    height_m: float
    """The camera's height."""

    @property
    def tilt_deg(self) -> float:
        """0 for a level camera, 90 for one that looks straight down."""
        return math.degrees(math.asin(max(-1.0, min(1.0, -self.up[2]))))

    @property
    def roll_deg(self) -> float:
        """How far clockwise from the top of the picture "up" points."""
        return math.degrees(math.atan2(self.up[0], -self.up[1]))

    @property
    def rotation(self) -> np.ndarray:
        """(3, 3) matrix from camera axes to floor axes: x right, y up, z back at the camera."""
        up = np.array(self.up)
        # Looking straight down, "ahead" is the top of the picture.
        ahead = np.array([0.0, 0.0, 1.0] if abs(up[2]) < 0.95 else [0.0, -1.0, 0.0])
        right = np.cross(ahead, up)
        right /= np.linalg.norm(right)
        return np.array([right, up, np.cross(right, up)])

    def transform(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) camera points to floor coordinates, whose origin is under the camera."""
        return points @ self.rotation.T + (0.0, self.height_m, 0.0)
