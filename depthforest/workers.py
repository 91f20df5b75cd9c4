"""Share short jobs among threads, the caller's included."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Generic, TypeVar

Result = TypeVar("Result")


class Job(Generic[Result]):
    """Work that a spare thread may take up. If none has, whoever asks for the result does it."""

    def __init__(self, work: Callable[[], Result], pool: ThreadPoolExecutor | None) -> None:
        self._work, self._future = work, pool.submit(work) if pool else None

    def result(self) -> Result:
        """Ask only once."""
        return self._future.result() if self._future and not self._future.cancel() else self._work()

    def drop(self) -> None:
        """Return once no thread is at it."""
        if self._future and not self._future.cancel():
            wait([self._future])


class Crew:
    def __init__(self, threads: int) -> None:
        self._pool = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def start(self, work: Callable[[], Result]) -> Job[Result]:
        return Job(work, self._pool)

    def each(self, work: Callable[[int], Result], count: int) -> list[Result]:
        """`work` on each number under `count`: the pool counts down, and the caller up."""
        if not self._pool or count < 2:
            return [work(index) for index in range(count)]
        jobs = [self.start(partial(work, index)) for index in range(count - 1, 0, -1)]
        return [work(0), *(job.result() for job in reversed(jobs))]
