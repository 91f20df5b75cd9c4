"""Compiled kernels on disk: when they are stale, and what to say when there are none."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import event

_BUILT_ON = "*.py", "forest/**/*.py", "pose/*.py", "scene/*.py", "synthetic/*.py", "training/*.py"
"""The files that kernels in other files take code or constants from."""


def keep_on_disk(compiled: Any) -> None:
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the package's folder nor the user's can be written.
        _warn_of_no_cache()
    else:
        # Numba watches only a kernel's own file. After an upgrade it would run the old code of
        # the kernels and constants that come from other files.
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _digest_of_sources()


@cache
def _digest_of_sources() -> str:
    package, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(path for pattern in _BUILT_ON for path in package.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


@cache
def _warn_of_no_cache() -> None:
    logging.getLogger("depthforest").warning(
        "depthforest: compiled code cannot be saved, so every start is slow; "
        "set NUMBA_CACHE_DIR to a folder that can be written"
    )


class _FirstCompile(event.Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say, self._said = say, False

    def on_start(self, event: object) -> None:
        if not self._said:
            self._say("compiling for this computer; only the first run takes this long")
        self._said = True

    def on_end(self, event: object) -> None:
        pass


def compile_notice(say: Callable[[str], object]) -> AbstractContextManager:
    """Within this context, explain the wait if the cache on disk lacks a kernel."""
    return event.install_listener("numba:compile", _FirstCompile(say))
