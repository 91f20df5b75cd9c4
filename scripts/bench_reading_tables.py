"""Measure the time and peak memory of reading 97 MB tables for `study`, each in a new process.

Exits with 1 if a process, Python included, takes over five times the file's size. Not on Windows.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from depthforest.study.run import load_table

FILE_BYTES = 97_000_000
TARGET_RATIO = 5
KINDS = {
    "decimals": (",", lambda x: f"{x:.5f}"),
    "single digits": (",", lambda x: f"{x % 10:.0f}"[0]),
    "quoted text": (",", lambda x: f'"town {x % 40:.0f}"'),
    "commas and units": (";", lambda x: f"{x:.2f} kg".replace(".", ",")),
}


def write(path: Path, kind: str) -> None:
    separator, cell = KINDS[kind]
    numbers = np.random.default_rng(0).uniform(0, 1000, (30_000, 12)).tolist()
    block = "".join(separator.join(map(cell, row)) + "\n" for row in numbers).encode()
    with path.open("wb") as file:
        file.write(separator.join("abcdefghijky").encode() + b"\n")
        for _ in range(FILE_BYTES // len(block)):
            file.write(block)
        file.write(block[: block.rindex(b"\n", 0, FILE_BYTES % len(block)) + 1])


def measure(path: Path) -> bool:
    start = time.process_time()
    load_table(path, target="y")
    seconds = time.process_time() - start
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    ratio = peak / path.stat().st_size
    print(f"{path.stem:18}{seconds:5.1f} processor s {peak / 1e6:5.0f} MB, {ratio:.1f} x the file")
    return ratio <= TARGET_RATIO


def main() -> bool:
    passed = []
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder, f"{kind}.csv"), kind)
            passed.append(subprocess.call([sys.executable, __file__, path]) == 0)
    return all(passed)


if __name__ == "__main__":
    sys.exit(not (measure(Path(sys.argv[1])) if sys.argv[1:] else main()))
