"""A webcam without hardware: video paced through a named pipe into OpenCV's real capture."""

import itertools
import os
import threading
import time

import cv2
import numpy as np


class PacedWebcam:
    """Shows `frames` (uint16 depth or BGR colour) in a loop while it is plugged in.

    Open it as `webcam.spec`. A depth webcam has no intrinsics, so pass a camera too.
    """

    def __init__(self, folder, frames, fps=30):
        self.path = folder / "webcam.y4m"
        self.spec = f"webcam:{self.path}"
        self.sent = 0
        self._frames, self._fps = frames, fps

    def plug(self):
        os.mkfifo(self.path)
        self._unplugged = threading.Event()
        self._thread = threading.Thread(target=self._send, daemon=True)
        self._thread.start()

    def unplug(self):
        if self.path.exists():
            # A reader of our own frees the thread if nobody has opened the pipe yet.
            reader = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
            self.path.unlink()
            self._unplugged.set()
            self._thread.join(0.2)
            os.close(reader)
            self._thread.join(5)

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    def _send(self):
        height, width = self._frames[0].shape[:2]
        depth = self._frames[0].dtype == np.uint16
        header = f"YUV4MPEG2 W{width} H{height} F{self._fps}:1 Ip C{'mono16' if depth else '420'}\n"
        try:
            with os.fdopen(os.open(self.path, os.O_WRONLY), "wb") as pipe:
                pipe.write(header.encode())
                due = time.perf_counter()
                for frame in itertools.cycle(self._frames):
                    if self._unplugged.wait(due - time.perf_counter()):
                        return
                    due = max(due + 1 / self._fps, time.perf_counter())
                    data = frame if depth else cv2.cvtColor(frame, cv2.COLOR_BGR2YUV_I420)
                    pipe.write(b"FRAME\n" + data.tobytes())
                    pipe.flush()
                    self.sent += 1
        except (BrokenPipeError, FileNotFoundError):
            pass
