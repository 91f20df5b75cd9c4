"""Intrinsics from a preset, from numbers or from a file, fitted to the size of the picture."""

import json
import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from depthforest.camera import Camera
from depthforest.errors import DepthforestError
from depthforest.sources.presets import PRESETS
from depthforest.sources.stream import Lens, log

MAX_FILE_BYTES = 2**17
CURE = f"pass --camera with fx,fy,cx,cy, a JSON or YAML file, or one of: {', '.join(PRESETS)}"


def given_lens(camera: Camera | str | PathLike[str], width: int, height: int) -> Lens:
    """What `--camera` means for pictures of this size."""
    if isinstance(camera, Camera):
        return Lens(camera)
    text = fspath(camera)
    if text in PRESETS:
        modes = PRESETS[text].modes
        return Lens(min(modes, key=lambda mode: abs(mode.width / mode.height - width / height)))
    if Path(text).is_file():
        return read_lens(Path(text), width, height)
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,;\s]+", text.strip("[]() ")))
    except ValueError:
        raise DepthforestError(f"{text!r} is not a camera; {CURE}") from None
    return Lens(Camera(width, height, fx, fy, cx, cy))


def fit(lens: Lens, width: int, height: int) -> Lens:
    """Rescale intrinsics that belong to another resolution of the same view."""
    old = lens.camera
    if not 0.1 < old.fx / old.width < 50 or not 0.5 < old.fx / old.fy < 2:
        raise DepthforestError(
            f"focal lengths of {old.fx:g} and {old.fy:g} cannot be pixels of a picture "
            f"{old.width} wide; {CURE}"
        )
    if abs(old.cx / old.width - 0.5) > 1 or abs(old.cy / old.height - 0.5) > 1:
        raise DepthforestError(
            f"a centre of {old.cx:g}, {old.cy:g} is far outside a picture of "
            f"{old.width}x{old.height}; {CURE}"
        )
    if (old.width, old.height) == (width, height):
        return lens
    across, down = width / old.width, height / old.height
    if abs(across / down - 1) > 0.02:
        raise DepthforestError(
            f"the intrinsics are for {old.width}x{old.height} but the frames are {width}x{height}, "
            "which is another shape; pass --camera with the intrinsics of this mode"
        )
    log.warning("intrinsics for %dx%d were scaled to %dx%d", old.width, old.height, width, height)
    return Lens(resized(old, width, height), lens.distortion, lens.fisheye)


def resized(camera: Camera, width: int, height: int) -> Camera:
    across, down = width / camera.width, height / camera.height
    cx, cy = (camera.cx + 0.5) * across - 0.5, (camera.cy + 0.5) * down - 0.5
    return Camera(width, height, camera.fx * across, camera.fy * down, cx, cy)


def undistortion_map(lens: Lens) -> np.ndarray | None:
    """For each pinhole pixel, the nearest stored one: blending depths would invent surfaces."""
    if not lens.fisheye and not any(lens.distortion):
        return None
    camera = lens.camera
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    build: Any = (
        cv2.fisheye.initUndistortRectifyMap if lens.fisheye else cv2.initUndistortRectifyMap
    )
    size = camera.width, camera.height
    maps = build(matrix, np.array(lens.distortion), np.eye(3), matrix, size, cv2.CV_32FC1)
    nearest = np.rint(np.nan_to_num(np.dstack(maps), nan=-1))
    return nearest.clip(-1, max(size)).astype(np.int16)


def ros_lens(width: int, height: int, matrix: Any, model: str, distortion: Any) -> Lens:
    """From the fields that ROS calibration files and `CameraInfo` messages share."""
    fx, _, cx, _, fy, cy, *_ = map(float, matrix)
    camera = Camera(width, height, fx, fy, cx, cy)
    return Lens(camera, tuple(map(float, distortion)), fisheye=model == "equidistant")


def read_lens(path: Path, width: int, height: int) -> Lens:
    """Read Open3D's JSON, ROS's or OpenCV's YAML, or a table with fx, fy, cx and cy."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DepthforestError(f"{path} is over 128 KiB; give a file of intrinsics")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if not text.strip():
            raise ValueError("it is empty")
        if text.lstrip().startswith("{"):
            table = json.loads(text, object_pairs_hook=_without_repeats)
        else:
            table = next(yaml.load_all(text.removeprefix("%YAML:1.0"), _Loader))
        return _from_table(table, width, height)
    except UnicodeDecodeError as error:
        raise DepthforestError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (
        *(yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError),
        *(StopIteration, RecursionError, OverflowError),
    ) as error:
        cause = f"no {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise DepthforestError(
            f"cannot read intrinsics from {path} ({cause[:200]}); give Open3D's JSON, ROS's YAML, "
            "or a table of width, height, fx, fy, cx and cy"
        ) from error


class _Loader(yaml.BaseLoader):
    """Builds only text, lists and tables, and ignores OpenCV's tags."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        return _without_repeats(self.construct_pairs(node, deep))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        raise ValueError("a key is given twice")
    return table


def _from_table(table: Mapping[str, Any], width: int, height: int) -> Lens:
    table = {key.strip().lower(): value for key, value in table.items()}

    def first(*keys: str, default: Any = None) -> Any:
        value = next((table[key] for key in keys if key in table), default)
        if value is None:
            raise KeyError(keys[0])
        return value["data"] if isinstance(value, dict) else value

    stated = [key for key in ("width", "image_width", "height", "image_height") if key in table]
    if stated:
        sides = float(first("width", "image_width")), float(first("height", "image_height"))
        if not all(side.is_integer() for side in sides):
            raise ValueError(f"a size of {sides[0]:g}x{sides[1]:g}")
        width, height = map(int, sides)
    if {"intrinsic_matrix", "camera_matrix", "k"} & table.keys():
        values = first("intrinsic_matrix", "camera_matrix", "k")
        if isinstance(values[0], list) and len(values) == 3:
            values = [value for row in values for value in row]
        if len(values) != 9:
            raise ValueError(f"the matrix has {len(values)} numbers, not nine")
        matrix = np.reshape([float(value) for value in values], (3, 3))
        # Open3D stores columns and ROS rows; the centre shows which.
        matrix = matrix.T if matrix[2, :2].any() else matrix
        if matrix[2].tolist() != [0, 0, 1]:
            raise ValueError("the matrix does not end in 0, 0, 1")
        numbers = matrix.ravel().tolist()
    else:
        numbers = [first("fx"), 0, first("cx", "ppx"), 0, first("fy"), first("cy", "ppy")]
    distortion = first("distortion_coefficients", "d", default=[])
    return ros_lens(width, height, numbers, first("distortion_model", default=""), distortion)
