"""A file that is complete after every addition, even one that fails for want of space."""

from pathlib import Path


class GrowingFile:
    """Unbuffered, so that a reader, or a kill, finds everything that was appended."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb", buffering=0)
        self._trailer = b""
        self.size = 0
        """Bytes so far, without the trailer."""

    def append(self, data: bytes, trailer: bytes = b"") -> None:
        """Add all of `data` or none. `trailer` ends the file until the next addition."""
        try:
            self.put(self.size, data + trailer)
        except OSError:
            self._file.truncate(self.size + len(self._trailer))
            self.put(self.size, self._trailer)
            raise
        self.size += len(data)
        self._trailer = trailer

    def put(self, offset: int, data: bytes) -> None:
        """Write in place: a header whose counts have changed."""
        self._file.seek(offset)
        while data:
            data = data[self._file.write(data) :]

    def close(self) -> None:
        self._file.close()
