"""Training data: image patches with labelled samples, and shards of them."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from depthforest.forest.image.canvas import FAR

Result = TypeVar("Result")


class Patches(NamedTuple):
    """P patches with N samples in all. Each sample has J target points to vote for (J may be 0)."""

    pixels: np.ndarray
    """uint8: each patch's box, row by row, one patch after another."""
    boxes: np.ndarray
    """(P, 4) int32 top, left, height and width on the canvas."""
    images: np.ndarray
    """(P,) int32 number of the image that the patch was cut from: the unit of bagging."""
    counts: np.ndarray
    """(P,) int32 samples in each patch."""
    positions: np.ndarray
    """(N,) uint16 positions on the canvas."""
    rows: np.ndarray
    """(N, W) uint8 context."""
    labels: np.ndarray
    """(N,) uint8 classes."""
    points: np.ndarray
    """(N, 3) int16 where each sample is, in the unit of votes."""
    groups: np.ndarray
    """(N,) int32 which of `targets` each sample votes for."""
    targets: np.ndarray
    """(G, J, 3) int16."""

    @classmethod
    def one(
        cls,
        image: np.ndarray,
        number: int,
        positions: np.ndarray,
        rows: np.ndarray,
        labels: np.ndarray,
        points: np.ndarray | None = None,
        targets: np.ndarray | None = None,
        groups: np.ndarray | None = None,
        box: tuple[int, ...] | None = None,
    ) -> "Patches":
        """Copy one patch from a canvas's image, which was cut from image `number`."""
        if box is None:
            ys, xs = (np.flatnonzero((image != FAR).any(axis=axis)) for axis in (1, 0))
            box = (ys[0], xs[0], ys[-1] - ys[0] + 1, xs[-1] - xs[0] + 1) if len(ys) else (0,) * 4
        top, left, height, width = box
        count = len(positions)
        return cls(
            image[top : top + height, left : left + width].flatten(),
            np.array([box], np.int32),
            np.array([number], np.int32),
            np.array([count], np.int32),
            positions.astype(np.uint16),
            rows.astype(np.uint8),
            labels.astype(np.uint8),
            np.rint(np.zeros((count, 3)) if points is None else points).astype(np.int16),
            np.zeros(count, np.int32) if groups is None else groups.astype(np.int32),
            np.rint(np.zeros((1, 0, 3)) if targets is None else targets).astype(np.int16),
        )

    @classmethod
    def join(cls, parts: Sequence["Patches"]) -> "Patches":
        joined = cls(*map(np.concatenate, zip(*parts, strict=True)))
        first_groups = np.cumsum([0, *(len(part.targets) for part in parts[:-1])])
        shift = np.repeat(first_groups, [len(part.groups) for part in parts])
        return joined._replace(groups=(joined.groups + shift).astype(np.int32))


class Shards(Protocol):
    """A training set in pieces, wherever they are kept."""

    def map(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        """Yield `function(patches, *arguments)` for each shard, in order."""


class LocalShards:
    """Shards in memory."""

    def __init__(self, shards: Sequence[Patches], threads: int = 1) -> None:
        self._shards = shards
        self._threads = threads

    def map(self, function: Callable[..., Result], *arguments: Any) -> Iterator[Result]:
        with ThreadPoolExecutor(self._threads) as pool:
            yield from pool.map(lambda shard: function(shard, *arguments), self._shards)
