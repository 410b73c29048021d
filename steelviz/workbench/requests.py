"""A question that a panel keeps putting to the focused run."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from steelviz.sim.run import Run
from steelviz.workbench.workbench import Workbench

T = TypeVar("T")


class Query(Generic[T]):
    """Only the worker can read a model, so the answer arrives a moment later."""

    def __init__(self, bench: Workbench, what: str, changed: Callable[[], object]) -> None:
        self.answer: T | None = None
        self._bench, self._what, self._changed = bench, what, changed
        self._asked_of: tuple[object, ...] = ()
        self._future: Future[T] | None = None

    def follow(self, subject: object, state: object, question: Callable[[Run], T] | None) -> None:
        """Ask again if either has changed. The answer about another subject is dropped at once."""
        if not self._asked_of or subject != self._asked_of[0]:
            self.answer, self._future = None, None
        if (subject, state) != self._asked_of and self._future is None:
            self._asked_of = subject, state
            if question:
                self._future = self._bench.ask(question, self._what)

    def poll(self) -> None:
        if self._future and self._future.done():
            future, self._future = self._future, None
            if not future.cancelled():
                self.answer = future.result()
                self._changed()
