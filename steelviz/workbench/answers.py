"""Answers that the worker still owes, each with what to do when it comes."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class Answers:
    def __init__(self) -> None:
        self._awaited: list[tuple[Future[Any], Callable[[Any], object]]] = []

    def expect(self, future: Future[T], then: Callable[[T], object]) -> None:
        """`then` is not called for a question that was dropped or refused."""
        self._awaited.append((future, then))

    def poll(self) -> None:
        """Hand over those that have come, on the caller's thread."""
        while self._awaited and self._awaited[0][0].done():
            future, then = self._awaited.pop(0)
            if not future.cancelled():
                then(future.result())
