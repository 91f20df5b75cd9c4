"""What we use of Numba beyond its documented interface, and what must work without it."""

import importlib
import os
import subprocess
import sys
from functools import reduce
from pathlib import Path

import numba
import numpy as np
import pytest

PRIVATE = [
    "numba.core.caching:NullCache",
    "numba.core.compiler:CompileResult._rebuild",
    "numba.core.compiler:CompileResult._reduce",
    "numba.core.serialize:dumps",
    "numba.core.cgutils:get_item_pointer",
    "numba.core.cgutils:get_or_insert_function",
    "numba.core.cgutils:for_range",
    "numba.core.codegen:CPUCodegen.magic_tuple",
    "numba.cpython.unsafe.numbers:trailing_zeros",
]
RUN = "from depthforest._numba.vectors import whole_tiles as f; print(f(17), f.stats.cache_misses)"


@pytest.mark.parametrize("name", PRIVATE)
def test_numba_still_has(name):
    module, path = name.split(":")
    try:
        reduce(getattr, path.split("."), importlib.import_module(module))
    except (ImportError, AttributeError):
        pytest.fail(f"Numba {numba.__version__} has moved {name}; update depthforest/_numba")


def python(code, **environment):
    command, variables = [sys.executable, "-c", code], os.environ | environment
    return subprocess.run(
        command,
        env=variables,
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=True,
    ).stdout


@pytest.mark.parametrize("kept", [0.0, 0.5])
def test_a_cut_cache_entry_is_compiled_again_and_mended(tmp_path, kept):
    python(RUN, NUMBA_CACHE_DIR=str(tmp_path))
    (entry,) = tmp_path.rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[: int(kept * entry.stat().st_size)])
    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)).startswith("32 Counter({(int64,): 1")
    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)) == "32 Counter()\n"


def test_a_small_model_gives_the_same_skeleton_with_the_compiler_off():
    code = "import tests.test_formats as t; print(*t.joints_by(t.DATA / 'body-v2.dfm').ravel())"
    plain, compiled = (np.array(python(code, NUMBA_DISABLE_JIT=off).split(), float) for off in "10")
    assert len(plain) == 60
    assert np.median(abs(plain - compiled)) < 0.5
