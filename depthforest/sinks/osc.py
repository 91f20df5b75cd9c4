"""Open Sound Control over UDP: every person's joints, as flat numbered channels."""

import socket
import struct
import sys
from collections.abc import Iterable
from urllib.parse import urlsplit

import numpy as np

from depthforest.errors import DepthforestError
from depthforest.sinks.base import Sink, Take, TrackedFrame
from depthforest.skeleton import JOINT_NAMES, Person


def _padded(text: str) -> bytes:
    data = text.encode()
    return data + bytes(4 - len(data) % 4)


def message(address: str, types: str, *values: float | str) -> bytes:
    """An OSC 1.0 message. `types` is `i` and `f` for the numbers, after at most one `s`."""
    head = _padded(address) + _padded(f",{types}")
    if types.startswith("s"):
        return head + _padded(str(values[0])) + struct.pack(f">{types[1:]}", *values[1:])
    return head + struct.pack(f">{types}", *values)


class Sender:
    """Sends bundles to the host and port of a URL; the host is this computer unless named."""

    def __init__(self, url: str, default_port: int) -> None:
        try:
            parts = urlsplit(url)
            if parts.path.strip("/") or parts.port == 0 or (parts.hostname or "").isdigit():
                raise ValueError("not a host and a port")
            host, port = parts.hostname or "127.0.0.1", parts.port or default_port
            # IPv4 first: "localhost" is also ::1, where few OSC programs listen.
            found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)
            family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        except (ValueError, OSError) as error:
            raise DepthforestError(
                f"cannot send to {url} ({error}); write it like {url[:3]}://127.0.0.1:{default_port}"
            ) from error
        self._url = url
        self._address: tuple = address
        self._failed = False
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        self._socket.setblocking(False)

    def send(self, messages: Iterable[bytes]) -> None:
        """One datagram, timed "at once". A network that is down for a while stops nothing."""
        elements = b"".join(struct.pack(">i", len(data)) + data for data in messages)
        try:
            self._socket.sendto(b"#bundle\0" + struct.pack(">Q", 1) + elements, self._address)
        except OSError as error:
            if not self._failed:
                print(f"depthforest: cannot send to {self._url}: {error}", file=sys.stderr)
            self._failed = True

    def close(self) -> None:
        self._socket.close()


class OscSink(Sink):
    """People take the lowest free slot, so that a patch's channels outlive any one visitor."""

    def __init__(self, url: str, take: Take) -> None:
        self._sender = Sender(url, 9000)
        self._take = take
        self._slots: list[int] = []
        self._start: float | None = None

    def write(self, frame: TrackedFrame) -> None:
        present = {person.id for person in frame.people}
        self._slots = [identity if identity in present else 0 for identity in self._slots]
        for person in frame.people:
            self._sender.send(_joints(self._slot(person.id), person))
        self._start = frame.time if self._start is None else self._start
        self._sender.send(
            [
                *self._ids(),
                message("/depthforest/guessed_depth", "i", self._take.guessed_depth),
                message("/depthforest/frame", "if", frame.index % 2**31, frame.time - self._start),
            ]
        )

    def _slot(self, identity: int) -> int:
        if identity not in self._slots:
            if 0 not in self._slots:
                self._slots.append(0)
            self._slots[self._slots.index(0)] = identity
        return self._slots.index(identity) + 1

    def _ids(self) -> list[bytes]:
        """Sent with every frame, since UDP may lose the packet that says someone left."""
        ids = [message(f"/depthforest/{n}/id", "i", i) for n, i in enumerate(self._slots, 1)]
        return [*ids, message("/depthforest/count", "i", sum(map(bool, self._slots)))]

    def close(self) -> None:
        self._slots = [0] * len(self._slots)
        self._sender.send(self._ids())
        self._sender.close()


def _joints(slot: int, person: Person) -> list[bytes]:
    rows = np.column_stack([person.joints, person.confidence, person.rotations]).tolist()
    return [
        message(f"/depthforest/{slot}/id", "i", person.id),
        *(
            message(f"/depthforest/{slot}/{name}", "ffffffff", *row)
            for name, row in zip(JOINT_NAMES, rows, strict=True)
        ),
    ]
