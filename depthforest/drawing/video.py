"""Video and GIF files, written a picture at a time so that memory stays flat."""

import struct
from pathlib import Path

import cv2
import numpy as np
from PIL import GifImagePlugin, Image

from depthforest.errors import DepthforestError
from depthforest.growing_file import GrowingFile

# OpenCV's wheels have no H.264 encoder.
_CODECS = {".mp4": "mp4v", ".mkv": "mp4v", ".avi": "MJPG"}
VIDEO_SUFFIXES = (*_CODECS, ".gif")
# Browsers slow a GIF's frames that are shorter than this to 100 ms.
_LEAST_CENTISECONDS = 2
_LOOP_FOR_EVER = b"!\xff\x0bNETSCAPE2.0\x03\x01\0\0\0"


class _Gif:
    def __init__(self, path: Path, fps: float) -> None:
        self._file = GrowingFile(path)
        self._fps = fps
        self._count = 0
        self._centiseconds = 0

    def write(self, picture: np.ndarray) -> None:
        self._count += 1
        duration = min(round(100 * self._count / self._fps) - self._centiseconds, 0xFFFF)
        if duration < _LEAST_CENTISECONDS and self._file.size:
            return
        duration = max(duration, _LEAST_CENTISECONDS)
        self._centiseconds += duration
        image = Image.fromarray(picture).quantize(method=Image.Quantize.FASTOCTREE)
        blocks = GifImagePlugin.getdata(image, duration=10 * duration, include_color_table=True)
        data = b"".join(blocks)
        blocks.clear()  # Pillow keeps the list alive until the next garbage collection.
        frame_bytes = len(data)
        if not self._file.size:
            screen = struct.pack("<HHBBB", *image.size, 0x70, 0, 0)
            data = b"GIF89a" + screen + _LOOP_FOR_EVER + data
        self._file.append(data, trailer=b";")
        self._duration = duration
        self._duration_at = self._file.size - frame_bytes + 4

    def hold(self, frames: int) -> None:
        """Show the last picture for this many more frames."""
        if frames and self._file.size:
            self._count += frames
            extra = max(0, round(100 * self._count / self._fps) - self._centiseconds)
            self._centiseconds += extra
            self._duration = min(self._duration + extra, 0xFFFF)
            self._file.put(self._duration_at, struct.pack("<H", self._duration))

    def close(self) -> None:
        self._file.close()


class _Movie:
    def __init__(self, path: Path, fps: float) -> None:
        self._path = path
        self._fps = fps
        self._writer: cv2.VideoWriter | None = None

    def write(self, picture: np.ndarray) -> None:
        # The encoders halve the resolution of colour, so both sides must be even.
        rows, columns = picture.shape[:2]
        picture = cv2.copyMakeBorder(picture, 0, rows % 2, 0, columns % 2, cv2.BORDER_REPLICATE)
        if self._writer is None:
            codec = cv2.VideoWriter.fourcc(*_CODECS[self._path.suffix.lower()])
            # An absolute path, or FFmpeg takes a name with a colon for a protocol.
            name, size = str(self._path.absolute()), picture.shape[1::-1]
            self._writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, codec, round(self._fps, 2), size)
        if not self._writer.isOpened():
            raise DepthforestError(f"cannot start the video {self._path}; check the path")
        self._last = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
        self.hold(1)

    def hold(self, frames: int) -> None:
        """Show the last picture for this many more frames."""
        for _ in range(frames):
            # OpenCV 4 reports nothing here.
            if self._writer is not None and self._writer.write(self._last) is False:
                raise DepthforestError(f"cannot add to {self._path}; check the free space")

    def close(self) -> None:
        if self._writer is not None:
            self._writer.release()


def open_video(path: Path, fps: float) -> _Gif | _Movie:
    """A writer with `write(picture)`, for RGB pictures of one size, `hold` and `close`.

    The suffix picks the format. An existing file is replaced.
    """
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise DepthforestError(f"{path} is not a video name; end it in {', '.join(VIDEO_SUFFIXES)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return _Gif(path, fps) if path.suffix.lower() == ".gif" else _Movie(path, fps)
