"""The part of `Run` that reads and logs signals."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from steelviz.sim.data.checks import checked
from steelviz.sim.data.signals import SignalNode, SignalSeries
from steelviz.sim.history.cursor import HistoryCursor
from steelviz.sim.history.signal_history import SignalHistory
from steelviz.sim.signals.catalogue import signal_tree


@checked
class RunSignals:
    _cursor: HistoryCursor

    def signal(self, name: str, most_steps: int | None = None) -> SignalSeries:
        """A signal over the whole branch. From now on it is also read at each new step.

        With `most_steps`, one call works out no more of the past than that.
        """
        return self.signals([name], most_steps)[0]

    def signals(
        self, names: Sequence[str], most_steps: int | None = None, *, since: int = 0
    ) -> list[SignalSeries]:
        """Return several signals, going through the past only once for all of them.

        Steps before `since` are not worked out.
        """
        return self._signals.series(names, most_steps, since)

    def signal_from(self, name: str, step: int, most_steps: int | None = None) -> SignalSeries:
        """Return a signal from a step on. Unlike `signal`, it costs nothing for earlier steps."""
        return self._signals.series_from(name, step, most_steps)

    def follow_signal(self, name: str) -> None:
        """Read a signal at each new step, so that it is known even once history has dropped it."""
        self._signals.follow(name)

    def drop_signal(self, name: str) -> None:
        """Stop reading a signal, and free its values."""
        self._signals.drop(name)

    def signal_tree(self, world: int = 0) -> SignalNode:
        """The names and units of one world's signals."""
        return signal_tree(self._cursor.simulation, world)

    def log(self, name: str, value: Any, world: int | None = None) -> None:
        """Give the signal `log:NAME` a number or an array, from this step on."""
        cursor = self._cursor
        cursor.simulation.log(name, value, world)
        branch = cursor.history.branch
        if cursor.simulation.clock.step == branch.last and cursor.part is branch:
            cursor.history.amend(cursor.simulation)

    @cached_property
    def _signals(self) -> SignalHistory:
        return SignalHistory(self._cursor)
