"""What kernels share. All are cached on disk, and release the GIL."""

import hashlib
import logging
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # no kernel is passed as a value, and this shortens compiling
}
_BUILT_ON = "*.py", "forest/**/*.py", "pose/*.py", "scene/*.py", "synthetic/*.py", "training/*.py"
"""The files that kernels in other files take code or constants from."""
Kernel = Callable[..., Any]
"""Numba takes Python's and NumPy's numbers alike, which annotations cannot say."""


def kernel(function: Callable) -> Kernel:
    """Compile with exact floating-point arithmetic."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Callable) -> Kernel:
    """Compile with freedom to reorder sums, so that they vectorise. Not for NaN or infinity.

    Each caller inlines it. Otherwise a run that compiles it and a run that finds it in its
    caller's cache would get copies that round differently.
    """
    return _compiled(function, fastmath=True, forceinline=True)


def _compiled(function: Callable, **options: Any) -> Kernel:
    compiled = numba.njit(**_OPTIONS, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the package's folder nor the user's can be written.
        _warn_of_no_cache()
    else:
        # Numba watches only a kernel's own file. After an upgrade it would run the old code of
        # the kernels and constants that come from other files.
        index = compiled._cache._cache_file
        index._source_stamp = index._source_stamp, _digest_of_sources()
    return compiled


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


def _prefetch(_context: Any, array: Any, byte: Any) -> Any:
    """`prefetch(array, byte)` starts to load the cache line at that byte, and does not wait."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        i32 = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, i32, i32, i32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, i32(0), i32(3), i32(1)])  # to read, and keep; data

    return numba.types.void(array, numba.types.int64), generate


prefetch: Kernel = intrinsic(_prefetch)


def lookup_table(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line and, if they are many, on a huge page.

    NumPy asks Linux for huge pages in any array of 4 MB or more, and random reads then seldom
    miss the address cache. The spare pages are never touched, so they cost no memory.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    page = 2**21 if size > 2**18 else 64
    memory = np.zeros(size + 2 * page, np.uint8)
    start = -memory.ctypes.data % page
    return memory[start : start + size].view(dtype).reshape(shape)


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
