"""The body model: a cascade of forests, and the few numbers fitted after them."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.archive import ASSETS, expect, read_archive, write_archive
from depthforest.forest.forest import Forest
from depthforest.skeleton import JOINT_COUNT, PART_COUNT

KIND, VERSION = "body model", 1
SHIPPED = ("body", "webcam")
READOUTS = ("votes", "parts")
EVIDENCE = 8
"""Inputs to a joint's confidence; see `pose.confidence`."""


def _zeros(*shape: int) -> Any:
    return field(default_factory=lambda: np.zeros(shape, np.float32))


@dataclass(frozen=True, eq=False)
class BodyModel:
    stages: tuple[Forest, ...]
    """The first reads depth alone; each later one also reads the skeleton from the one before."""
    lengths_cm: np.ndarray
    """(20,) float32 usual distance from each joint to its parent."""
    config: dict[str, Any]
    """The recipe that made the model."""
    part_offsets: np.ndarray = _zeros(JOINT_COUNT, 4)
    """From a part's mode to its joint, in cm: to the torso's left, up and front, and into depth."""
    confidence_weights: np.ndarray = _zeros(len(READOUTS), JOINT_COUNT, EVIDENCE)

    def save(self, path: Path) -> None:
        arrays = {
            "lengths_cm": self.lengths_cm,
            "part_offsets": self.part_offsets,
            "confidence_weights": self.confidence_weights,
        }
        for number, forest in enumerate(self.stages):
            arrays |= forest.to_arrays(f"stage{number}")
        header = {"stages": len(self.stages), "config": self.config}
        write_archive(path, KIND, VERSION, header, arrays)


def load_model(model: str | Path | None = None) -> BodyModel:
    """Read a shipped model by name, or a model file. Trackers of one model share it."""
    path = ASSETS / f"{model or 'body'}.dfm" if model in (None, *SHIPPED) else Path(str(model))
    stamp = (path.resolve(), path.stat().st_mtime_ns) if path.is_file() else None
    return _read(path, stamp)


@lru_cache(maxsize=2)
def _read(path: Path, stamp: object) -> BodyModel:
    with read_archive(path, KIND, VERSION) as (header, arrays):
        stages = tuple(
            Forest.from_arrays(arrays, f"stage{number}", PART_COUNT, JOINT_COUNT)
            for number in range(header["stages"])
        )
        lengths = expect(arrays["lengths_cm"], np.float32, JOINT_COUNT)
        offsets = expect(arrays["part_offsets"], np.float32, JOINT_COUNT, 4)
        weights = arrays["confidence_weights"]
        weights = expect(weights, np.float32, len(READOUTS), JOINT_COUNT, EVIDENCE)
        if not stages or not (0.1 < lengths[1:].min() <= lengths.max() < 200):
            raise ValueError("it has no forest, or impossible bones")
        if max(abs(offsets).max(), abs(weights).max()) > 1000:
            raise ValueError("its fitted numbers are out of range")
        return BodyModel(stages, lengths, dict(header["config"]), offsets, weights)
