"""Shards that are rendered, kept and worked on by a Dask cluster.

Every task is a pure function, so Dask makes again whatever a lost worker held, and the model
is the one that a single machine would train.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from tqdm import tqdm

from depthforest.errors import DepthforestError, import_extra
from depthforest.forest.image.patches import Result
from depthforest.training.store import results_in_order

CONNECT_TIMEOUT_S = 10


class ClusterStore:
    """A handle is a future. Dask frees a shard when the last handle to it goes."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def keep(
        self, name: str, kind: type, function: Callable[..., Any], jobs: Sequence[tuple]
    ) -> list[Any]:
        shards = [self._client.submit(function, *job, pure=False) for job in jobs]
        for shard in tqdm(shards, name.partition("-")[0], unit=" shards", leave=False):
            if error := shard.exception():
                raise error
        return shards

    def drop(self, name: str) -> None:
        pass

    def share(self, value: Any) -> Any:
        """As a task's result, unlike scattered data, a value outlives the worker that holds it."""
        return self._client.submit(partial(_itself, value), pure=False)

    def map(self, function: Callable[..., Result], jobs: Iterable[tuple]) -> Iterator[Result]:
        futures = (self._client.submit(function, *job, pure=False) for job in jobs)
        return results_in_order(futures, 2 * sum(self._client.nthreads().values()) + 2)


def _itself(value: Any) -> Any:
    return value


@contextmanager
def cluster_store(address: str) -> Iterator[ClusterStore]:
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise DepthforestError(
            f"no Dask scheduler answers at {address}; give the address that `dask scheduler` prints"
        ) from error
    with client:
        yield ClusterStore(client)
