"""The answer to a command, before and after it has come."""

from collections.abc import Callable
from typing import Generic, TypeVar

from steelviz.protocol.state import Activity
from steelviz.workbench.excepthook import contained

T = TypeVar("T")


class Reply(Generic[T]):
    """It calls back on the window's thread. By then, the window's state shows what was done."""

    def __init__(self, number: int, activity: Activity, cancel: Callable[[], None]) -> None:
        self.number = number
        self.activity = activity  # it is kept up to date for a check, a sweep or an export
        self.ended = self.succeeded = self.cancelled = False
        self.answer: T | None = None
        self.failure = ""  # of a check, a sweep or an export; other failures become notices
        self._cancel = cancel
        self._on_answer: list[Callable[[T], object]] = []
        self._on_end: list[Callable[[], object]] = []

    def then(self, take: Callable[[T], object]) -> None:
        """Have `take` called with each answer. A command that is dropped or refused gives none."""
        self._on_answer.append(take)

    def when_ended(self, call: Callable[[], object]) -> None:
        """Have `call` called once the command is over, whichever way."""
        if self.ended:
            call()
        else:
            self._on_end.append(call)

    def cancel(self) -> None:
        if not (self.ended or self.cancelled):
            self.cancelled = True
            self._cancel()

    def give(self, answer: T) -> None:
        self.answer = answer
        for take in self._on_answer:
            with contained():
                take(answer)

    def end(self, succeeded: bool, answer: T, failure: str = "") -> None:
        self.ended, self.succeeded, self.failure = True, succeeded, failure
        if succeeded:
            self.give(answer)
        for call in self._on_end:
            with contained():
                call()
        self._on_answer, self._on_end = [], []
