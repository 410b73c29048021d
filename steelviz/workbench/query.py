"""A question that a panel keeps putting to the simulation."""

from typing import Generic, TypeVar

from steelviz.protocol.commands.base import Question
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply
from steelviz.workbench.workbench import Workbench

T = TypeVar("T")


class Query(Observable, Generic[T]):
    """It has one question on its way at most, so that play or a scrub cannot pile them up."""

    def __init__(self, bench: Workbench) -> None:
        self.answer: T | None = None
        self._bench = bench
        self._asked_of: tuple[object, ...] = ()
        self._reply: Reply[T] | None = None

    def follow(self, subject: object, state: object, question: Question[T] | None) -> None:
        """Ask again if either has changed. The answer about another subject is dropped at once."""
        if not self._asked_of or subject != self._asked_of[0]:
            self.answer, self._reply = None, None
        if (subject, state) != self._asked_of and self._reply is None:
            self._asked_of = subject, state
            if question:
                reply = self._reply = self._bench.send(question)
                reply.when_ended(lambda: self._take(reply))

    def _take(self, reply: Reply[T]) -> None:
        if reply is self._reply:
            self._reply = None
            if reply.succeeded:
                self.answer = reply.answer
                self.notify()  # also for the same answer, as the state may have moved on
