import os
import signal

import pytest

from depthforest.app import interrupts


@pytest.fixture
def guard():
    guard = interrupts.Interrupts()
    with guard.installed():
        yield guard
        guard.ignore()


def test_a_signal_waits_for_the_write(guard):
    with guard.deferred():
        signal.raise_signal(signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt):
        guard.check()
    assert guard.number == signal.SIGTERM


def test_a_write_that_is_stuck_is_given_up(guard, monkeypatch):
    monkeypatch.setattr(interrupts, "_PATIENCE_S", 1)
    reader, writer = os.pipe()
    with pytest.raises(KeyboardInterrupt), guard.deferred():
        signal.raise_signal(signal.SIGTERM)
        os.write(writer, bytes(2**21))
    os.close(reader)
    os.close(writer)
    assert guard.number == signal.SIGTERM
