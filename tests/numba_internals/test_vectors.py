import numpy as np
import pytest

from depthforest._numba.vectors import sum_leaves, transpose


@pytest.mark.parametrize("dtype", [np.uint8, np.int16])
def test_transpose_matches_numpy_and_writes_nothing_else(dtype):
    source = np.random.default_rng(0).integers(1, 256, (48, 32)).astype(dtype)
    out, expected = np.zeros((2, 35, 53), dtype)
    expected[:32, :48] = source.T
    transpose(source, out)
    assert (out == expected).all()


@pytest.mark.parametrize(("source", "out"), [((16, 20), (32, 32)), ((32, 16), (32, 16))])
def test_a_transpose_that_would_overrun_is_refused(source, out):
    with pytest.raises(ValueError, match="does not fit"):
        transpose(np.zeros(source, np.uint8), np.zeros(out, np.uint8))


@pytest.mark.parametrize("width", [32, 128])
@pytest.mark.parametrize(("trees", "cells"), [(1, 0), (1, 1), (10, 16), (64, 103)])
def test_sum_leaves_matches_numpy(width, trees, cells):
    rng = np.random.default_rng(cells)
    table = rng.integers(-128, 128, (500, width), np.int8)
    leaves = rng.integers(500, size=(trees, cells), dtype=np.int32)
    sums = sum_leaves(table, leaves)
    assert (sums[:, :cells] == table[leaves].sum(axis=0).T).all()
    assert not sums[:, cells:].any()
