"""A pool of worker processes that behaves the same on every system."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import contextmanager

from depthforest.errors import DepthforestError

MAX_WINDOWS_WORKERS = 61
"""`ProcessPoolExecutor` refuses more there."""


@contextmanager
def process_pool(workers: int) -> Iterator[ProcessPoolExecutor]:
    """Workers leave Ctrl-C to their parent, and exit if it is killed.

    Leaving the block waits for the jobs that have started, and cancels the rest.
    """
    if sys.platform == "win32":
        workers = min(workers, MAX_WINDOWS_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)
    try:
        yield pool
    except BrokenProcessPool as error:
        raise DepthforestError(
            "a worker process was killed, perhaps for lack of memory; "
            "run this again with fewer --workers"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
