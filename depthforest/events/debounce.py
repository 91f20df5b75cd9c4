"""A value that changes only when a new one has lasted."""

from typing import Generic, TypeVar

Value = TypeVar("Value")


class Debounced(Generic[Value]):
    def __init__(self, value: Value, hold_s: float) -> None:
        self.value = self._candidate = value
        self._hold_s, self._since = hold_s, 0.0

    def update(self, value: Value, now: float) -> bool:
        """Take a reading, and say whether `self.value` has just changed to it."""
        if value != self._candidate:
            self._candidate, self._since = value, now
        elif value != self.value and now - self._since >= self._hold_s:
            self.value = value
            return True
        return False
