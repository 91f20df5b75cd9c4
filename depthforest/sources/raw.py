"""Bare little-endian 16-bit frames, from standard input, a named pipe or a `.raw` file."""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.sources.stream import Options, Stored, Stream


@contextmanager
def open_stream(name: str, options: Options) -> Iterator[Stream]:
    if not options.size:
        raise DepthforestError("raw frames do not state their size; pass --size like 640x480")
    width, height = options.size
    # Unbuffered: a buffer's lock, held by a waiting capture thread, would abort Python's exit.
    with io.FileIO(os.dup(sys.stdin.fileno()) if name == "-" else name) as file:
        if file.isatty():
            raise DepthforestError(
                "nothing is piped in; run it as: CAMERA_PROGRAM | depthforest ..."
            )
        status = os.fstat(file.fileno())
        live = not stat.S_ISREG(status.st_mode)
        count = None if live else status.st_size // (2 * width * height)
        yield Stream(
            "raw 16-bit frames", _frames(file, width, height), frame_count=count, live=live
        )


def _frames(file: io.FileIO, width: int, height: int) -> Iterator[Stored]:
    while True:
        values = np.empty((height, width), "<u2")
        room = values.data.cast("B")
        while room and (count := file.readinto(room)):
            room = room[count:]
        if len(room) == values.nbytes:
            return
        if room:
            raise EOFError(f"it ends inside a frame: is --size {width}x{height} right?")
        yield values, None
