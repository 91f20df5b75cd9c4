"""Checks that keep a run from harming files: inputs, old outputs and other runs' outputs."""

import errno
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from depthforest.errors import DepthforestError
from depthforest.sinks.pacing import ID_FIELD

# A run stops while this much is free, so that the files can still be finished.
_SPARE_BYTES = 2**21


def _existing_files(path: Path) -> list[Path]:
    """The files that an output would replace. A name with `{id}` may match several."""
    if ID_FIELD not in path.name:
        return [path] if path.exists() else []
    pattern = re.escape(path.name).replace(re.escape(ID_FIELD), r"\d+(-\d+)?")
    return [old for old in path.parent.glob("*") if re.fullmatch(pattern, old.name)]


def check_replaceable(path: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    for old in filter(Path.exists, _existing_files(path)):
        for given in filter(Path.exists, inputs):
            if old.samefile(given) or given.resolve() in old.resolve().parents:
                raise DepthforestError(f"{old} is an input, or inside one; choose another name")
        if not old.is_file():
            raise DepthforestError(f"{old} is not a plain file; give a file name, or - for a pipe")
        if not overwrite:
            raise DepthforestError(f"{old} exists; choose another name, or add --overwrite")


def check_free_space(path: Path) -> None:
    if shutil.disk_usage(path.parent).free < _SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Check that an output can be written, without changing it, and lock out other runs.

    The lock is a hidden file beside it, because some formats replace their file as it grows.
    One that a killed run has left behind is no longer locked.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in _existing_files(path):
        old.open("r+b").close()
    check_free_space(path)
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    busy = DepthforestError(f"another run is writing {path}; stop it, or choose another name")
    if sys.platform == "win32":
        try:
            lock.unlink(missing_ok=True)  # Windows refuses while another process has it open.
        except PermissionError:
            raise busy from None
    with lock.open("ab") as file:
        if sys.platform != "win32":
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise busy from None
            except OSError:
                pass  # Some network file systems have no locks.
        try:
            yield
        finally:
            file.close()
            with suppress(OSError):
                lock.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[None]:
    """Move any existing file aside. Delete it if the block succeeds, or else put it back."""
    path = path.resolve()
    backup = path.with_name(f".{path.name}.{os.getpid()}.old") if path.exists() else None
    if backup:
        path.rename(backup)
    try:
        yield
    except BaseException:
        if backup:
            backup.replace(path)
        else:
            path.unlink(missing_ok=True)
        raise
    if backup:
        backup.unlink()
