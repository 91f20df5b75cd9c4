"""The two ways that kernels are compiled: cached on disk, and releasing the GIL."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile with exact floating-point arithmetic."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """Compile with freedom to reorder sums, so that they vectorise. Not for NaN or infinity."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=True)
    return cast(Function, compile_(function))
