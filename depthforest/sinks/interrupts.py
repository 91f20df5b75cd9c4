"""Stopping on a signal without leaving an output half written."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Interrupts:
    """Turns Ctrl-C, SIGTERM and SIGHUP into KeyboardInterrupt, but never in mid-write.

    A second signal does not wait, in case the write is stuck on a full pipe.
    """

    def __init__(self) -> None:
        self.number = 0
        self._deferring = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        with ExitStack() as stack:
            for number in _SIGNALS:
                # Under nohup, SIGHUP is to stay ignored.
                if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, self._handle))
            yield

    def _handle(self, number: int, _frame: object) -> None:
        repeated, self.number = self.number, number
        if repeated or not self._deferring:
            raise KeyboardInterrupt

    @contextmanager
    def deferred(self) -> Iterator[None]:
        self._deferring = True
        try:
            yield
        finally:
            self._deferring = False

    def check(self) -> None:
        if self.number:
            raise KeyboardInterrupt

    def ignore(self) -> None:
        """From here on the outputs are being closed, which an impatient user must not spoil."""
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_IGN)
