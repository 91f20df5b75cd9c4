"""Sorting a node's samples, which is most of the work of growing a tree.

An entry is an int64: a 32-bit key above the sample's index in its node. Neither sort branches
on the keys, which is where a comparison sort loses its time.
"""

import numpy as np

from depthforest._numba import kernel

SMALL = 48
MAX_DIGIT_BITS = 11


@kernel
def sort_entries(
    entries: np.ndarray, n: int, low: int, high: int, spare: np.ndarray, counts: np.ndarray
) -> None:
    """Sort `entries[:n]`, whose indexes ascend and whose keys lie in `low..high`.

    `spare` is as long as `entries`, and `counts` is (2 ** MAX_DIGIT_BITS,) uint32.
    """
    u = np.uint64
    if n <= SMALL:
        # Rank sort: n x n comparisons, but they vectorise.
        for i in range(n):
            spare[i], smaller = entries[i], 0
            for j in range(n):
                smaller += entries[j] < entries[i]
            counts[i] = smaller
        for i in range(n):
            entries[counts[i]] = spare[i]
        return

    # LSD radix sort. Clearing buckets takes time, so there are about as many as entries.
    bits = _bit_length(high - low)
    passes = -(-bits // min(_bit_length(n), MAX_DIGIT_BITS))
    digit_bits = -(-bits // max(passes, 1))
    mask, base = (1 << digit_bits) - 1, low << 32
    for step in range(passes):
        shift = 32 + step * digit_bits
        if step % 2:
            _radix_pass(spare, entries, n, base, shift, mask, counts)
        else:
            _radix_pass(entries, spare, n, base, shift, mask, counts)
    for i in range(n if passes % 2 else 0):
        entries[u(i)] = spare[u(i)]


@kernel
def _radix_pass(
    source: np.ndarray,
    target: np.ndarray,
    n: int,
    base: int,
    shift: int,
    mask: int,
    counts: np.ndarray,
) -> None:
    u = np.uint64
    for digit in range(mask + 1):
        counts[digit] = 0
    for i in range(n):
        counts[u((source[i] - base) >> shift & mask)] += 1
    start = 0
    for digit in range(mask + 1):
        start, counts[digit] = start + counts[digit], start
    for i in range(n):
        entry = source[i]
        bucket = u((entry - base) >> shift & mask)
        place = counts[bucket]
        counts[bucket] = place + 1
        target[place] = entry


@kernel
def _bit_length(number: int) -> int:
    bits = 0
    while number >> bits:
        bits += 1
    return bits
