"""Decorators, the compile cache and intrinsics: the only code that touches Numba's internals."""

from depthforest._numba.decorators import Kernel, kernel, vector_kernel

__all__ = ["Kernel", "kernel", "vector_kernel"]
