"""The capture thread of a live source. It drops old frames, so that latency cannot build up."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from depthforest.sources.stream import Frame

# A read that is stuck in a driver or on a silent pipe cannot be interrupted, only abandoned.
_JOIN_S = 1.5


class Capture:
    """Keeps the newest `backlog` frames, and counts those that are pushed out; or, without
    `drop`, waits for room.

    `read` is given a function that waits some seconds and says whether to stop. The thread
    itself calls `release`, so that no device is closed in the middle of a read.
    """

    def __init__(
        self,
        read: Callable[[Callable[[float], bool]], Iterator[Frame]],
        release: Callable[[], None],
        backlog: int,
        drop: bool,
    ) -> None:
        self._drop = drop
        self.dropped = 0
        self._waiting: deque[Frame] = deque(maxlen=backlog)
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(
            target=self._run, args=(read(self._stopping.wait), release), name="capture", daemon=True
        )
        self._thread.start()

    def poll(self, timeout_s: float) -> Iterator[Frame | None]:
        while not self._stopping.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._ended, timeout_s)
                frame = self._waiting.popleft() if self._waiting else None
                ended = self._ended
                self._changed.notify()
            if frame is None and ended:
                if self._error:
                    raise self._error
                return
            yield frame

    def stop(self) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(_JOIN_S)

    def _run(self, frames: Iterator[Frame], release: Callable[[], None]) -> None:
        def full() -> bool:
            return len(self._waiting) == self._waiting.maxlen

        stopping = self._stopping.is_set
        try:
            for frame in frames:
                with self._changed:
                    self._changed.wait_for(lambda: self._drop or not full() or stopping())
                    self.dropped += self._drop and full()
                    self._waiting.append(frame)
                    self._changed.notify()
                if stopping():
                    break
        except Exception as error:
            self._error = error
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
            release()
