"""Where shards are kept and worked on: this machine's files and cores, or a cluster.

Training is written as pure functions of shards. A job is a tuple of a function's arguments, in
which a handle stands for the shard that it names.
"""

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from tqdm import tqdm

from depthforest.forest.image.patches import Result
from depthforest.processes import process_pool
from depthforest.training.scratch import map_arrays, save_arrays


class Store(Protocol):
    def keep(
        self, name: str, kind: type, function: Callable[..., Any], jobs: Sequence[tuple]
    ) -> list[Any]:
        """Handles to `function(*job)`, a named tuple of arrays, for each job."""

    def drop(self, name: str) -> None:
        """Free what was kept under a name."""

    def share(self, value: Any) -> Any:
        """What to put in many jobs in place of a large value."""

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple]) -> Iterator[Result]:
        """Yield `function(*job)` in order, working only a little ahead."""


class StoredShards(NamedTuple):
    """Kept patches, as a forest grows on them."""

    store: Store
    handles: list[Any]

    def map(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        shared = list(map(self.store.share, arguments))
        return self.store.map(function, ((handle, *shared) for handle in self.handles))


def results_in_order(futures: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Wait for each of a lazy series of futures, with at most `ahead` more of them started."""
    waiting: deque[Any] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


class _File(NamedTuple):
    path: Path
    kind: type


class LocalStore:
    """Shards are files, mapped only while they are worked on. A second run finds them there."""

    def __init__(self, folder: Path, workers: int) -> None:
        self._folder, self._workers = folder, workers

    def keep(
        self, name: str, kind: type, function: Callable[..., Any], jobs: Sequence[tuple]
    ) -> list[Any]:
        paths = [self._folder / name / f"{number:05}.npy" for number in range(len(jobs))]
        missing = [(path, job) for path, job in zip(paths, jobs, strict=True) if not path.exists()]
        title = name.partition("-")[0]
        with tqdm(
            desc=title,
            total=len(jobs),
            initial=len(jobs) - len(missing),
            unit=" shards",
            leave=False,
        ) as bar:
            # The first is made here, so that kernels compile once and errors show plainly.
            for path, job in missing[: 1 if self._workers > 1 else None]:
                _save(function, job, path)
                bar.update()
            if self._workers > 1 and len(missing) > 1:
                with process_pool(self._workers) as pool:
                    futures = (pool.submit(_save, function, job, path) for path, job in missing[1:])
                    for _ in results_in_order(futures, 2 * self._workers):
                        bar.update()
        return [_File(path, kind) for path in paths]

    def drop(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)

    def share(self, value: Any) -> Any:
        return value

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple]) -> Iterator[Result]:
        with ThreadPoolExecutor(self._workers) as pool:
            futures = (pool.submit(_run, function, job) for job in jobs)
            yield from results_in_order(futures, 2 * self._workers)


def _run(function: Callable[..., Result], job: tuple) -> Result:
    return function(*(map_arrays(*each) if isinstance(each, _File) else each for each in job))


def _save(function: Callable[..., Any], job: tuple, path: Path) -> None:
    save_arrays(path, _run(function, job))
