"""Webcams through OpenCV's capture. The pixel format tells a depth camera from a colour one."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from depthforest.errors import DepthforestError
from depthforest.sources.stream import SILENCE_S, Options, Stored, Stream

# Video4Linux's names for 16-bit grey, then FFmpeg's.
_DEPTH_FORMATS = {b"Z16 ": "Z16", b"Y16 ": "Y16", b"Y1\0\x10": "Y16"}
_TIMEOUT_MS = round(SILENCE_S * 1000)


@contextmanager
def open_stream(name: str, options: Options) -> Iterator[Stream]:
    capture = _open(name.removeprefix("webcam:"))
    try:
        if not capture.isOpened():
            raise DepthforestError(
                "no webcam answers there; check its number and cable, that no other program is "
                "using it, and that you may (on Linux, the group 'video')"
            )
        if options.size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, options.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, options.size[1])
        if options.rate:
            capture.set(cv2.CAP_PROP_FPS, options.rate)
        codes = [
            (int(capture.get(key)) % 2**32).to_bytes(4, "little")
            for key in (cv2.CAP_PROP_CODEC_PIXEL_FORMAT, cv2.CAP_PROP_FOURCC)
        ]
        depth_format = next((_DEPTH_FORMATS[c] for c in codes if c in _DEPTH_FORMATS), None)
        if depth_format:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        words = [code.decode().strip() for code in codes if code.strip().isalnum()]
        pixel_format = depth_format or next(iter(words), "8-bit")
        fps = capture.get(cv2.CAP_PROP_FPS)
        yield Stream(
            f"{'depth' if depth_format else 'colour'} webcam (pixel format {pixel_format})",
            _frames(capture, bool(depth_format)),
            fps=fps if 0 < fps <= 1000 else None,
            live=True,
            replugs=True,
            colour=not depth_format,
        )
    finally:
        capture.release()


def _open(device: str) -> cv2.VideoCapture:
    # OpenCV would print several lines at each retry, and one at each 16-bit frame.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if not (device.isdecimal() or device.startswith("/dev/video") or Path(device).is_char_device()):
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, cv2.CAP_PROP_READ_TIMEOUT_MSEC]
        return cv2.VideoCapture(
            device, cv2.CAP_FFMPEG, [v for t in timeouts for v in (t, _TIMEOUT_MS)]
        )
    api = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    return cv2.VideoCapture(int(device) if device.isdecimal() else device, api)


def _frames(capture: cv2.VideoCapture, depth: bool) -> Iterator[Stored]:
    height = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
    while (picture := capture.read()[1]) is not None:
        # Some drivers hand unconverted frames over as a row of bytes.
        yield picture.reshape(height, -1).view(np.uint16) if depth else picture, None
