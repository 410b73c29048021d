"""The base of the window's models. A widget binds to a model's `changed`, and never polls."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from psygnal import Signal


class Observable:
    """Emits `changed` whenever one of its public attributes is given another value."""

    changed = Signal()
    _batches = 0
    _is_due = False

    def notify(self) -> None:
        """Emit `changed`, for a change that is no assignment."""
        if self._batches:
            self._is_due = True
        else:
            self.changed.emit()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Emit `changed` at most once, at the end, so that nobody sees half of a change."""
        self._batches += 1
        try:
            yield
        finally:
            self._batches -= 1
            if self._is_due and not self._batches:
                self._is_due = False
                self.changed.emit()

    if not TYPE_CHECKING:  # or mypy would allow any attribute

        def __setattr__(self, name: str, value: object) -> None:
            before = vars(self).get(name, value)
            super().__setattr__(name, value)
            if not name.startswith("_") and not _is_same(before, value):
                self.notify()


def _is_same(before: object, now: object) -> bool:
    with suppress(ValueError):  # arrays have no single answer
        return before is now or bool(before == now)
    return False
