"""What we use of Numba beyond its documented interface, and what must work without it."""

import importlib
import os
import subprocess
import sys
from functools import reduce

import numba
import pytest

import depthforest as df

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
    return subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("kept", [0.0, 0.5])
def test_a_cut_cache_entry_is_compiled_again_and_mended(tmp_path, kept):
    python(RUN, NUMBA_CACHE_DIR=str(tmp_path))
    (entry,) = tmp_path.rglob("*.kernel")
    entry.write_bytes(entry.read_bytes()[: int(kept * entry.stat().st_size)])
    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)).startswith("32 Counter({(int64,): 1")
    assert python(RUN, NUMBA_CACHE_DIR=str(tmp_path)) == "32 Counter()\n"


def test_tracking_with_the_compiler_off_gives_the_same_skeleton(tmp_path):
    code = """
import depthforest as df
from depthforest.synthetic.shards import read_frames
from pathlib import Path
frame = next(read_frames(Path(df.__file__).parents[1] / "data/synthetic/sample"))
(person,) = df.Tracker(frame.camera, profile="fast").update(frame.depth_mm)
print(*person.joints[: 1 + df.JOINT_NAMES.index("head")].ravel())
"""
    plain, compiled = (python(code, NUMBA_DISABLE_JIT=off).split() for off in "10")
    assert len(plain) == 3 * (1 + df.JOINT_NAMES.index("head"))
    assert list(map(float, plain)) == pytest.approx(list(map(float, compiled)), abs=0.04)
