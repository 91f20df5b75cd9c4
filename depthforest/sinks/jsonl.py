"""JSON Lines: a line a frame, to a file or to standard output."""

import os
from contextlib import suppress
from pathlib import Path

from depthforest.growing_file import GrowingFile
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.skeleton import JOINT_NAMES, JointState, Person

VERSION = 1
_STANDARD_OUTPUT = 1
_STATES = {state.value: state.name.lower() for state in JointState}
# A template gives fixed decimals, and is several times quicker than rounding for json.dumps.
_JOINT = (
    '"%s": {"position": [%.4f, %.4f, %.4f], "confidence": %.3f, "state": "%s", '
    '"rotation": [%.4f, %.4f, %.4f, %.4f]}'
)


def _person(person: Person) -> str:
    columns = (person.joints, person.confidence, person.states, person.rotations)
    rows = zip(JOINT_NAMES, *(column.tolist() for column in columns), strict=True)
    joints = ", ".join(
        _JOINT % (name, *position, confidence, _STATES[state], *rotation)
        for name, position, confidence, state, rotation in rows
    )
    return f'{{"id": {person.id}, "joints": {{{joints}}}}}'


def _line(frame: TrackedFrame, take: Take) -> bytes:
    return (
        f'{{"frame": {frame.index}, "time": {round(frame.time, 6)}, '
        f'"people": [{", ".join(map(_person, frame.people))}], '
        f'"coordinates": "{take.coordinates}", '
        f'"guessed_depth": {str(take.guessed_depth).lower()}, "version": {VERSION}}}\n'
    ).encode()


class JsonLinesSink(Sink):
    def __init__(self, path: Path, take: Take) -> None:
        self._file = GrowingFile(path)
        self._take = take

    def write(self, frame: TrackedFrame) -> None:
        self._file.append(_line(frame, self._take))

    def close(self) -> None:
        self._file.close()


class StandardOutputSink(Sink):
    """Unbuffered, so that a program down the pipe has each frame at once."""

    def __init__(self, _name: str, take: Take) -> None:
        self._take = take

    def write(self, frame: TrackedFrame) -> None:
        line, sent = _line(frame, self._take), 0
        try:
            while sent < len(line):
                sent += os.write(_STANDARD_OUTPUT, line[sent:])
        except OSError:
            # Redirected to a file on a full disk, the half line can still be taken back.
            with suppress(OSError):
                if sent:
                    os.ftruncate(_STANDARD_OUTPUT, os.lseek(_STANDARD_OUTPUT, -sent, os.SEEK_CUR))
            raise
