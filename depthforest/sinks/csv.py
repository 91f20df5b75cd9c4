"""A table with a row for each person in each frame."""

from pathlib import Path

import numpy as np

from depthforest.growing_file import GrowingFile
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.skeleton import JOINT_COUNT, JOINT_NAMES

VERSION = 1
_FIELDS = ("x", "y", "z", "confidence", "state", "qx", "qy", "qz", "qw")
_ROW = "%d,%.6f,%d," + "%.4f,%.4f,%.4f,%.3f,%d,%.4f,%.4f,%.4f,%.4f," * JOINT_COUNT


class CsvSink(Sink):
    def __init__(self, path: Path, take: Take) -> None:
        joints = (f"{joint}_{field}" for joint in JOINT_NAMES for field in _FIELDS)
        columns = ("frame", "time", "id", *joints, "coordinates", "guessed_depth", "version")
        self._ending = f"{take.coordinates},{take.guessed_depth:d},{VERSION}\n"
        self._file = GrowingFile(path)
        self._file.append(f"{','.join(columns)}\n".encode())

    def write(self, frame: TrackedFrame) -> None:
        rows = ""
        for person in frame.people:
            table = np.c_[person.joints, person.confidence, person.states, person.rotations]
            rows += _ROW % (frame.index, frame.time, person.id, *table.ravel().tolist())
            rows += self._ending
        self._file.append(rows.encode())

    def close(self) -> None:
        self._file.close()
