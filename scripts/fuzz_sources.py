"""Feed damaged files to every reader that has parsing of ours in it.

Each must give frames or one line of `DepthforestError`, soon, under a cap on memory and with
Numba's bounds checks on. A format with checksums must never give a wrong frame.
Run it from the checkout: python -m scripts.fuzz_sources --rounds 2000
"""

import argparse
import json
import logging
import os
import re
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.sources import open_source
from tests.sources import formats

MEMORY_BYTES = 4 * 2**30
SLOW_S = 10.0
CLIP = formats.small_clip(frames=4, width=16, height=12)
CHECKSUMMED = ("a.dfrec",)


def write_samples(folder: Path) -> list[Path]:
    formats.write_dfrec(folder / "a.dfrec", CLIP)
    formats.write_npy(folder / "a.npy", CLIP)
    formats.write_folder(folder, formats.Clip(CLIP.depth[:1], CLIP.camera), "a.png")
    for data in ("ascii", "binary", "binary_compressed"):
        formats.write_pcd(folder / f"{data}.pcd", CLIP.depth[0], CLIP.camera, data)
    formats.write_bag(folder / "a.bag", CLIP)
    formats.write_bag(folder / "lz4.bag", CLIP.metres(), "LZ4", compressed=True)
    for kind in ("mcap", "sqlite3"):
        formats.write_bag(folder / kind, CLIP)
    matrix = [57.5, 0, 7.5, 0, 57.25, 5.5, 0, 0, 1]
    (folder / "lens.json").write_text(json.dumps({"width": 16, "height": 12, "k": matrix}))
    (folder / "lens.yaml").write_text(f"camera_matrix:\n  data: {matrix}\nd: [0.1, 0, 0, 0, 0]\n")
    return sorted(f for f in folder.rglob("*") if f.is_file() and f.name != "metadata.yaml")


def mutate(original: bytes, rng: np.random.Generator) -> bytes:
    data = bytearray(original)
    for _ in range(rng.integers(1, 4)):
        # Headers are at the start, so it is hit more often.
        at, span = int(len(data) * rng.random() ** rng.choice([1, 3])), rng.integers(1, 40)
        match rng.integers(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + span]
            case 2:
                data[at : at + 1] = rng.bytes(1)
            case 3:
                data[at : at + 4] = [b"\0" * 4, b"\xff" * 4, b"\xff\xff\xff\x7f"][rng.integers(3)]
            case 4:
                data[at:at] = data[at : at + span]
            case 5:
                number = [b"0", b"-1", b"99999999999", b"nan", b"1e999"][rng.integers(5)]
                data[at:] = re.sub(rb"\d+", number, data[at:], count=1)
    return bytes(data)


def attempt(path: Path) -> str:
    """Read a file, and say how that went. Anything but a clean outcome raises."""
    options = {}
    if path.suffix in (".npy", ".png"):
        options["camera"] = "57.5,57.25,7.5,5.5"
    elif path.stem == "lens":
        path, options["camera"] = path.with_name("a.npy"), path
    try:
        with open_source(path, **options) as source:
            frames = list(source)
    except DepthforestError as error:
        assert str(error).isprintable(), "the message is not one line"
        return "refused"
    for frame in frames:
        assert frame.depth.shape == (source.camera.height, source.camera.width)
        assert frame.depth.dtype == np.uint16 and np.isfinite(frame.timestamp)
        assert path.name not in CHECKSUMMED or (frame.depth == CLIP.depth).all(axis=(1, 2)).any()
    return "read"


def fuzz(folder: Path, rounds: int, seed: int) -> dict[str, Counter[str]]:
    outcomes = {}
    for path in write_samples(folder):
        assert attempt(path) == "read", f"{path.name} is refused undamaged"
        original, counts = path.read_bytes(), Counter[str]()
        for index in range(rounds):
            path.write_bytes(mutate(original, np.random.default_rng([seed, index])))
            began = time.process_time()
            try:
                counts[attempt(path)] += 1
                assert time.process_time() - began < SLOW_S, "it took too long"
            except BaseException as error:
                error.add_note(f"{path.name}, seed {seed}, round {index}")
                raise
        path.write_bytes(original)
        outcomes[path.name] = counts
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2000, help="damaged copies of each sample")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("depthforest").setLevel(logging.ERROR)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        # Numba is not imported yet. Its usual cache holds kernels compiled without the checks.
        os.environ.update(NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=cache)
        for name, counts in fuzz(Path(folder), arguments.rounds, arguments.seed).items():
            print(f"{name:24} {counts['read']:6} read {counts['refused']:6} refused")


if __name__ == "__main__":
    main()
