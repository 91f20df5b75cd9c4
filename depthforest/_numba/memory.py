"""Help for tables that are read at random: aligned memory, and software prefetching."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from depthforest._numba.decorators import JIT_DISABLED, Kernel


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


prefetch: Kernel = (lambda array, byte: None) if JIT_DISABLED else intrinsic(_prefetch)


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
