"""Keeps the values of the signals that a run has been asked for, over its whole branch.

A signal is read as each new step is taken. What came before it was asked for is worked out from
the records of history, or where those do not suffice, by solving the past steps again.
"""

from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.signals import Numbers, SignalSeries
from steelviz.sim.data.timeline import forgotten
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.cursor import HistoryCursor
from steelviz.sim.history.recorded_arrays import RecordedInstant
from steelviz.sim.history.sampled_signals import is_sampled, sampled_series
from steelviz.sim.history.signal_table import SignalTable
from steelviz.sim.signals.logs import NotLoggedError
from steelviz.sim.signals.names import is_log, resolve_log
from steelviz.sim.signals.signal import Needs, Signal

_SHORT_GAP = 16  # known steps, which cost less to solve through than to skip


class SignalHistory:
    def __init__(self, cursor: HistoryCursor) -> None:
        self._cursor = cursor
        self._tables: dict[str, SignalTable] = {}
        self._branch = cursor.history.branch  # that the tables are of

    @property
    def follows_any(self) -> bool:
        return bool(self._tables)

    @property
    def needs_the_solver(self) -> bool:
        """Whether a signal that it follows reads more of a step than its record."""
        for name in self._tables:
            if not (is_log(name) or name.startswith("world:")):
                with suppress(InputError):
                    if self._cursor.simulation.signal(name).needs > Needs.ARRAYS:
                        return True
        return False

    def follow(self, name: str) -> None:
        """Keep this signal from now on. A log need not have been logged yet."""
        if not isinstance(name, str):
            raise InputError(f"a signal's name is a text, not {name!r}")
        self._keep_up()
        if name in self._tables:
            return
        table = SignalTable(self._branch.parts[0].first)
        with suppress(NotLoggedError):
            if is_sampled(signal := self._cursor.simulation.signal(name)):
                return
            table.admit(signal)
        self._tables[name] = table

    def drop(self, name: str) -> None:
        self._tables.pop(name, None)

    def note(self) -> None:
        """Read the signals at the step where the run stands."""
        self._keep_up()
        if self._cursor.simulation.engine.unsolved is None:  # else it would solve all worlds
            for name in self._tables:
                self._read(name)

    def series(
        self, names: Sequence[str], most_steps: int | None, since: int
    ) -> list[SignalSeries]:
        self._work_out(names, most_steps, since)
        return [self._series(name, since) for name in names]

    def series_from(self, name: str, step: int, most_steps: int | None) -> SignalSeries:
        self._work_out([name], most_steps, step)
        return self._series(name, step, earliest=step).between(step, self._branch.last)

    def _work_out(self, names: Sequence[str], most_steps: int | None, since: int) -> None:
        for name in names:
            self.follow(name)
        self.note()
        own = [name for name in names if name in self._tables]
        if self._branch.blocks:
            self._fill(own, self._portion(self._missing(own, since), most_steps))

    def _keep_up(self) -> None:
        """After a change of branch, keep only the values of the steps that both branches share."""
        old, new = self._branch, self._cursor.history.branch
        if new is old:
            return
        self._branch = new
        for name, table in self._tables.items():
            if new.parent == old.id and new.start > table.first:
                table.forget_from(new.start)
            else:
                self._tables[name] = SignalTable(new.parts[0].first)

    def _read(self, name: str) -> None:
        simulation, table = self._cursor.simulation, self._tables[name]
        step = simulation.clock.step
        try:
            signal = simulation.signal(name)
        except InputError:  # its body is not there at this step, or it has not been logged
            signal = None
        if signal is not None:
            table.admit(signal)
        if signal is not None and (simulation.has_solved or signal.needs is not Needs.SOLVE):
            table.put(step, signal.values(simulation))
        elif signal is None and not table.has(step):
            table.put(step, None)

    def _missing(self, names: Sequence[str], since: int = 0) -> NDArray[np.intp]:
        first, last = max(self._branch.parts[0].first, since), self._branch.last
        each = [self._tables[name].missing(first, last) for name in names]
        return np.unique(np.concatenate([np.zeros(0, np.intp), *each]))

    def _portion(self, missing: NDArray[np.intp], most_steps: int | None) -> NDArray[np.intp]:
        """Return the steps to work out next: those beside the run's step, on the nearer side."""
        if most_steps is None or len(missing) <= most_steps:
            return missing
        now = self._cursor.simulation.clock.step
        before, after = missing[missing <= now], missing[missing > now]
        if len(after) and (not len(before) or after[0] - now < now - before[-1]):
            return after[:most_steps]
        return before[max(len(before) - most_steps, 0) :]

    def _fill(self, names: Sequence[str], steps: NDArray[np.intp]) -> None:
        if not len(steps):
            return
        for part in self._branch.parts:
            self._fill_from_records(
                names, part, steps[(part.first <= steps) & (steps <= part.last)]
            )
        first = self._branch.parts[0].first
        for name in names if steps[0] == first else ():
            if not self._tables[name].has(first):  # no step that leads to it can be solved again
                self._tables[name].put(first, None)
        steps = np.intersect1d(steps, self._missing(names))
        for span in np.split(steps, 1 + np.flatnonzero(np.diff(steps) > _SHORT_GAP)):
            if len(span):
                self._fill_by_solving(names, int(span[0]) - 1, int(span[-1]))

    def _fill_from_records(
        self, names: Sequence[str], part: Branch, steps: NDArray[np.intp]
    ) -> None:
        simulation, signals = self._cursor.simulation, dict[str, Signal | None]()
        for name in names:
            if is_log(name):
                signals[name] = None  # it is looked up in each step's own logs
            elif part.built_from is simulation.built_from:
                with suppress(InputError):
                    if (signal := simulation.signal(name)).needs <= Needs.ARRAYS:
                        signals[name] = signal
        wanted = set(steps.tolist()) if signals else set()
        for index in sorted({part.block_index(step) for step in wanted}):
            instant = RecordedInstant(part.blocks[index], simulation.mirror)
            for step in instant.walk():
                for name, known in signals.items() if step in wanted else ():
                    if not self._tables[name].has(step):
                        _read_recorded(self._tables[name], name, known, instant)

    def _fill_by_solving(self, names: Sequence[str], start: int, stop: int) -> None:
        tables = {name: self._tables[name] for name in names}
        open_ = [table for table in tables.values() if len(table.missing(start + 1, stop))]
        worlds = {world for table in open_ for world in table.worlds or [-1]}
        with (
            self._cursor.only_worlds(None if -1 in worlds else sorted(worlds)),
            closing(self._cursor.replay(start, stop, trace=False)) as probes,
        ):
            for probe in probes:
                for name, table in tables.items():
                    if not table.has(probe.step + 1):
                        self._read(name)

    def _series(self, name: str, wanted_since: int, earliest: int = 0) -> SignalSeries:
        simulation, branch = self._cursor.simulation, self._branch
        if name not in self._tables:
            return sampled_series(simulation.signal(name), branch, simulation)
        table, first = self._tables[name], branch.parts[0].first
        left = len(table.missing(max(first, wanted_since), branch.last)) if branch.blocks else 0
        if not table.columns and not left:
            table.admit(simulation.signal(name))  # which refuses a log that was never logged
        start, values = table.rows(first, branch.last, earliest)
        times = np.append(0.0, branch.series["time"])
        since = forgotten(branch.series["time"])
        step = np.arange(max(start, since + 1 if since else 0), branch.last + 1)
        values = values[len(values) - len(step) :]
        return SignalSeries(
            name,
            tuple(table.columns),
            tuple(table.units),
            tuple(table.worlds),
            step,
            times[step],
            values[:, 0] if table.is_scalar and table.columns else values,
            self._limits(name),
            left,
        )

    def _limits(self, name: str) -> Numbers | None:
        """Return the signal's limits at the run's present step, if it has any."""
        simulation, columns = self._cursor.simulation, self._tables[name].columns
        with suppress(InputError):
            if (signal := simulation.signal(name)).limits is not None:
                limits = np.tile([-np.inf, np.inf], (len(columns), 1))
                limits[[columns[each] for each in signal.components]] = signal.limits(simulation)
                return limits
        return None


def _read_recorded(
    table: SignalTable, name: str, signal: Signal | None, instant: RecordedInstant
) -> None:
    step = instant.moment.clock.step
    try:
        signal = signal or resolve_log(instant.logged, name)
    except InputError:
        table.put(step, None)
        return
    if instant.has_all_arrays or signal.needs is Needs.RECORD:
        table.admit(signal)
        with np.errstate(all="ignore"):
            table.put(step, signal.measure(instant))
