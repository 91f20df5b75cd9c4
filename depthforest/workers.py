"""Share short jobs among threads, the caller's included."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


class WorkerPool:
    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def __reduce__(self) -> tuple:
        return WorkerPool, (self._threads,)

    def each(self, work: Callable[[int], Result], count: int) -> list[Result]:
        """`work` on each number under `count`. The pool counts down, and the caller up."""
        if not self._pool or count < 2:
            return [work(index) for index in range(count)]
        futures = {index: self._pool.submit(work, index) for index in range(count - 1, 0, -1)}
        results = {0: work(0)}
        for index in range(1, count):
            if futures[index].cancel():
                results[index] = work(index)
        return [results[i] if i in results else futures[i].result() for i in range(count)]
