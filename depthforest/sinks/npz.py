"""NumPy arrays with a row for each person in each frame.

A zip's members cannot grow side by side, so rows wait in nameless files until the end.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path

import numpy as np

from depthforest.archive import written_whole
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.skeleton import JOINT_COUNT, JOINT_NAMES

VERSION = 1


class _Column:
    def __init__(self, folder: Path, dtype: str, *shape: int) -> None:
        self._spool = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._dtype, self._shape = dtype, shape

    def extend(self, rows: list) -> int:
        data = rest = np.array(rows, self._dtype).tobytes()
        while rest:
            rest = rest[self._spool.write(rest) :]
        return len(data)

    def move_into(self, archive: zipfile.ZipFile, name: str, rows: int) -> None:
        """Only the first `rows` count: a failed write may have left more."""
        header = {"descr": self._dtype, "fortran_order": False, "shape": (rows, *self._shape)}
        with self._spool, archive.open(_entry(name), "w", force_zip64=True) as member:
            self._spool.truncate(rows * np.empty(self._shape, self._dtype).nbytes)
            self._spool.seek(0)
            np.lib.format.write_array_header_1_0(member, header)
            shutil.copyfileobj(self._spool, member)


def _entry(name: str) -> zipfile.ZipInfo:
    """Undated, so that equal contents give equal bytes."""
    return zipfile.ZipInfo(f"{name}.npy")


class NpzSink(Sink):
    def __init__(self, path: Path, take: Take) -> None:
        self._path, self._take = path, take
        folder = path.parent
        folder.mkdir(parents=True, exist_ok=True)
        self._times = _Column(folder, "<f8")
        self._columns = {
            "frame": _Column(folder, "<i8"),
            "id": _Column(folder, "<i8"),
            "joints": _Column(folder, "<f4", JOINT_COUNT, 3),
            "confidence": _Column(folder, "<f4", JOINT_COUNT),
            "states": _Column(folder, "|u1", JOINT_COUNT),
            "rotations": _Column(folder, "<f4", JOINT_COUNT, 4),
        }
        self._frames = self._rows = 0

    def write(self, frame: TrackedFrame) -> None:
        self.closing_bytes += self._times.extend([frame.time])
        for name, column in self._columns.items():
            rows = [frame.index if name == "frame" else getattr(p, name) for p in frame.people]
            self.closing_bytes += column.extend(rows)
        self._frames += 1
        self._rows += len(frame.people)

    def close(self) -> None:
        facts = {
            "version": VERSION,
            "joint_names": JOINT_NAMES,
            "coordinates": self._take.coordinates,
            "guessed_depth": self._take.guessed_depth,
        }
        with written_whole(self._path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, value in facts.items():
                with archive.open(_entry(name), "w") as member:
                    np.save(member, np.array(value))
            self._times.move_into(archive, "time", self._frames)
            for name, column in self._columns.items():
                column.move_into(archive, name, self._rows)
