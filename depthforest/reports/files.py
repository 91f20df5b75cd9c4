"""Checking the names of a report's files, and writing its JSON."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from depthforest.errors import DepthforestError


def check_outputs(paths: Iterable[Path], inputs: Sequence[Path], overwrite: bool) -> None:
    """Refuse to replace an input at all, or another file without `overwrite`."""
    for path in filter(Path.exists, paths):
        if path.is_dir() or any(each.exists() and path.samefile(each) for each in inputs):
            raise DepthforestError(f"{path} is a folder or the input; choose another --out")
        if not overwrite:
            raise DepthforestError(
                f"{path} already exists; choose another --out or add --overwrite"
            )


def to_json_types(value: Any) -> Any:
    """Turn arrays into lists and NaN into None, and round to seven digits."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(to_json_types, value))
    if isinstance(value, float):
        return float(f"{value:.7g}") if np.isfinite(value) else None
    return value
