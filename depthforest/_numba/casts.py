"""NumPy's scalar types, for casts in kernels: Numba mixes them freely, and type checkers do not."""

from typing import Any

import numpy as np

f32: Any = np.float32
i16: Any = np.int16
i32: Any = np.int32
i64: Any = np.int64
u32: Any = np.uint32
u64: Any = np.uint64
