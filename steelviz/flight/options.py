"""Follows a solver's options, which live on the host, and so are in no ring."""

import weakref
from collections import deque
from operator import attrgetter
from typing import Any, NamedTuple

from steelviz.sim.settings.options import Settings
from steelviz_solver import OPTIONS, Effect


class _Change(NamedTuple):
    earliest: int  # the first step that may have had these values
    latest: int  # and the first that surely had them
    values: tuple[Any, ...]


class OptionLog:
    def __init__(self, solver: Any, most: int) -> None:
        self._solver = weakref.ref(solver)  # a job's recorder outlasts its solver
        self._names = [
            name
            for name, option in OPTIONS.items()
            if option.effect is not Effect.IGNORED and hasattr(solver, name)
        ]
        self._read = attrgetter(*self._names)
        self.in_place = False  # the latest step had one state as its input and its output
        self._changes = deque([_Change(0, 0, self._read(solver))], maxlen=most)

    @property
    def has_changed(self) -> bool:
        solver = self._solver()
        return solver is not None and bool(self._read(solver) != self._changes[-1].values)

    def note(self, earliest: int, latest: int) -> None:
        """Record that the solver got its present options at some step between these two."""
        self._changes.append(_Change(earliest, latest, self._read(self._solver())))

    def at(self, step: int) -> Settings:
        since = (change for change in reversed(self._changes) if change.earliest <= step)
        values = next(since, self._changes[0]).values
        return {"step_in_place": self.in_place} | {
            name: getattr(value, "name", value)  # Newton keeps some as enums
            for name, value in zip(self._names, values, strict=True)
        }

    def are_sure(self, steps: range) -> bool:
        """Whether the exact step of every change among these steps is known."""
        return not any(
            max(change.earliest, steps.start) < min(change.latest, steps.stop)
            for change in self._changes
        )
