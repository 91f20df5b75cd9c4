"""The finder's four sets of trees, and their file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.archive import ASSETS, expect, read_archive, write_archive
from depthforest.forest.image.forest import Forest
from depthforest.forest.image.trees import Trees

KIND, VERSION = "finder", 1
SHIPPED = ASSETS / "finder.dfm"
REGIONS = ("head", "trunk", "arm", "leg")
HEAD, CHEST, PELVIS = range(3)
TARGETS, MODES = 3, 2
VOTE_M = 0.02
_ODDS_STEP = 1 / 256
_BOOSTED = ("pixels", "people", "masks")


@dataclass(frozen=True, eq=False)
class Boosted:
    """Trees whose leaves' values add up to log odds."""

    trees: Trees
    odds: np.ndarray
    """(leaves,) float32."""

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        odds = np.rint(self.odds / _ODDS_STEP).astype(np.int16)
        return {**self.trees.to_arrays(prefix), f"{prefix}/odds": odds}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "Boosted":
        trees = Trees.from_arrays(arrays, prefix)
        odds = expect(arrays[f"{prefix}/odds"], np.int16, trees.leaf_count)
        return cls(trees, (odds * _ODDS_STEP).astype(np.float32))


@dataclass(frozen=True, eq=False)
class FinderModel:
    pixels: Boosted
    """Is this sample on a person?"""
    voters: Forest
    """If so, on which of `REGIONS`, and where are that person's head, chest and pelvis?"""
    people: Boosted
    """Is this peak of chest votes a person, and not one who is already counted?"""
    masks: Boosted
    """Is this sample on that person?"""

    def save(self, path: Path, recipe: Mapping[str, Any]) -> None:
        arrays = self.voters.to_arrays("voters")
        for name in _BOOSTED:
            arrays |= getattr(self, name).to_arrays(name)
        write_archive(path, KIND, VERSION, {"recipe": recipe}, arrays, level=9)

    @classmethod
    def load(cls, path: Path) -> "FinderModel":
        with read_archive(path, KIND, VERSION) as (_, arrays):
            voters = Forest.from_arrays(arrays, "voters", len(REGIONS), TARGETS)
            if voters.votes.shape[1] != TARGETS * MODES:
                raise ValueError(f"its leaves do not hold {TARGETS * MODES} votes")
            pixels, people, masks = (Boosted.from_arrays(arrays, name) for name in _BOOSTED)
            return cls(pixels, voters, people, masks)


@cache
def shipped_model() -> FinderModel:
    return FinderModel.load(SHIPPED)
