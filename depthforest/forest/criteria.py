"""Split criteria."""

import math

from depthforest.jit import kernel


@kernel
def entropy_term(count: float) -> float:
    """`n log n`. A node of n samples has entropy `(term(n) - sum of term(n_class)) / n`."""
    return count * math.log(count) if count > 0 else 0.0
