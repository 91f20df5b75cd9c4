"""From the names that a user gives to open sinks, without harming any existing file."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from depthforest.errors import DepthforestError
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.sinks.pacing import ID_FIELD, PerPersonSink

WINDOW, VIEW_3D = "window:", "3d:"
# In the order of writing: those that someone waits for first, and the slow pictures last.
_KINDS = {
    "ws:": "sinks.websocket.WebSocketSink",
    "osc:": "sinks.osc.OscSink",
    "vmc:": "sinks.vmc.VmcSink",
    "-": "sinks.jsonl.StandardOutputSink",
    ".jsonl": "sinks.jsonl.JsonLinesSink",
    ".csv": "sinks.csv.CsvSink",
    ".npz": "sinks.npz.NpzSink",
    ".bvh": "sinks.bvh.BvhSink",
    ".trc": "sinks.markers.TrcSink",
    ".c3d": "sinks.markers.C3dSink",
    ".mcap": "sinks.ros.McapSink",
    ".rrd": "sinks.rerun.RerunSink",
    **dict.fromkeys((".mp4", ".mkv", ".avi", ".gif"), "sinks.video.VideoSink"),
    WINDOW: "app.window.WindowSink",
    VIEW_3D: "app.view3d.View3dSink",
}
_ONE_PERSON = (".bvh", ".trc", ".c3d")
_SPARE_BYTES = 2**21


@dataclass(frozen=True)
class Output:
    """A checked name, not yet opened."""

    name: str
    key: str
    kind: Callable[[Any, Take], Sink]
    path: Path | None

    def open(self, take: Take) -> Sink:
        if self.path and ID_FIELD in self.path.name:
            return PerPersonSink(self.kind, self.path, take)
        return self.kind(self.path or self.name, take)


def plan_outputs(
    names: Iterable[str], inputs: Sequence[Path] = (), overwrite: bool = False
) -> list[Output]:
    """Check every name and load its library, before any work starts or any file is touched."""
    outputs: dict[object, Output] = {}
    for name in names:
        key = _key(name)
        path = Path(name).expanduser() if key.startswith(".") else None
        if path:
            _check_path(path, key, inputs, overwrite)
        module, _, kind = _KINDS[key].rpartition(".")
        output = Output(name, key, getattr(import_module(f"depthforest.{module}"), kind), path)
        if outputs.setdefault(path.resolve() if path else name, output) is not output:
            raise DepthforestError(f"the output {name} is given twice; give it once")
    return sorted(outputs.values(), key=lambda output: list(_KINDS).index(output.key))


def _key(name: str) -> str:
    if name in ("-", WINDOW, VIEW_3D):
        return name
    scheme, slashes, _ = name.partition("://")
    key = f"{scheme.lower()}:" if slashes else Path(name).suffix.lower()
    if key not in _KINDS:
        suffixes = " ".join(key for key in _KINDS if key.startswith("."))
        raise DepthforestError(
            f"no output format goes by {name!r}; end a file name in one of {suffixes}, "
            "or give -, ws://HOST:PORT, osc://HOST:PORT or vmc://HOST:PORT"
        )
    return key


def _check_path(path: Path, suffix: str, inputs: Sequence[Path], overwrite: bool) -> None:
    taken = [path]
    if ID_FIELD in str(path):
        if suffix not in _ONE_PERSON or ID_FIELD in str(path.parent):
            raise DepthforestError(
                f"{path}: {ID_FIELD} goes only in the name of a {', '.join(_ONE_PERSON)} file"
            )
        pattern = re.escape(path.name).replace(re.escape(ID_FIELD), r"\d+(-\d+)?")
        taken = [old for old in path.parent.glob("*") if re.fullmatch(pattern, old.name)]
    for old in filter(Path.exists, taken):
        for given in filter(Path.exists, inputs):
            if old.samefile(given) or given.resolve() in old.resolve().parents:
                raise DepthforestError(f"{old} is an input, or inside one; choose another name")
        if not old.is_file():
            raise DepthforestError(f"{old} is not a plain file; give a file name, or - for a pipe")
        if not overwrite:
            raise DepthforestError(f"{old} exists; choose another name, or add --overwrite")


class _Reserve:
    """Disk space held in a nameless file, and given back just before a sink is closed.

    MP4, MCAP and npz are only valid once their end is written, which a full disk would prevent.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115

    def keep(self, size: int) -> None:
        """Hold more than `size`, and stop while a frame still fits, not halfway through one."""
        while self._file.tell() <= size + _SPARE_BYTES // 2:
            self._file.write(bytes(_SPARE_BYTES // 16))
        if shutil.disk_usage(self._folder).free < _SPARE_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def close(self) -> None:
        self._file.close()


@contextmanager
def _blaming(output: Output) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DepthforestError(
            f"cannot write {output.name}: {error.strerror or error}; check the folder and its "
            "free space. Frames already written are kept"
        ) from error


class Outputs(Sink):
    """Several sinks as one. Every one is closed, even if another fails."""

    def __init__(self, outputs: Sequence[Output], take: Take) -> None:
        self._open: list[tuple[Output, Sink, _Reserve | None]] = []
        with ExitStack() as stack:
            # Files come last: a bad address or a missing display should not cost an old file.
            reserves = {}
            for output in outputs:
                if output.path:
                    with _blaming(output):
                        reserves[output] = stack.enter_context(
                            closing(_Reserve(output.path.parent))
                        )
                        reserves[output].keep(0)
            for output in sorted(outputs, key=lambda output: output.path is not None):
                with _blaming(output):
                    sink = output.open(take)
                stack.callback(self._close, output, sink)
                self._open.append((output, sink, reserves.get(output)))
            self._stack = stack.pop_all()
        self._open.sort(key=lambda entry: outputs.index(entry[0]))

    def write(self, frame: TrackedFrame) -> None:
        for output, sink, _ in self._open:
            with _blaming(output):
                sink.write(frame)
        for output, sink, reserve in self._open:
            if reserve:
                with _blaming(output):
                    reserve.keep(sink.closing_bytes)

    def poll(self, prompt: str | None) -> bool:
        holding = [sink.poll(prompt) for _, sink, _ in self._open]
        return any(holding)

    def _close(self, output: Output, sink: Sink) -> None:
        for *_, reserve in self._open:
            if reserve:
                reserve.close()
        with _blaming(output):
            sink.close()

    def close(self) -> None:
        self._stack.close()
