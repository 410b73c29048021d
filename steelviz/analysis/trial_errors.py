"""What a sweep can take as a trial's error, and the worst of that over all steps and worlds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steelviz.analysis.signal_sizes import SignalSizes, is_signal_name
from steelviz.sim.data.transforms import Array
from steelviz.sim.errors import InputError
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import RowKind, Rows
from steelviz_solver.kinds import EQUALITIES, INEQUALITIES


class RowError(NamedTuple):
    unit: str
    of_rows: Callable[[Rows], Array]
    counts_dropped: bool  # whether a row that was not solved has this error too


def _drift(rows: Rows) -> Array:
    """Return how far each rigid, linear equality or inequality row is violated, in mm."""
    error = np.where(rows.angular | rows.soft, 0.0, 1e3 * rows.error.astype(np.float64))
    return np.where(EQUALITIES.mask(rows.kind), abs(error), -error * INEQUALITIES.mask(rows.kind))


def _depth(rows: Rows) -> Array:
    return np.where(rows.kind == RowKind.CONTACT, -1e3 * rows.error.astype(np.float64), 0.0)


ERRORS = {
    "drift": RowError("mm", _drift, counts_dropped=True),
    "penetration": RowError("mm", _depth, counts_dropped=True),
    "residual": RowError("m/s or rad/s", lambda rows: rows.residual, counts_dropped=False),
}


class WorstError:
    """The worst of an error over a trial, as a magnitude.

    `ERRORS` and signals count in every step, and a metric in every frame and at the end. It is
    infinite once a step lacks an error or a metric, as after an overflow. A signal may have gaps.
    """

    def __init__(self, name: str, start: Probe, last_step: int) -> None:
        self.value = 0.0
        self.world: int | None = None  # None where the model has one world
        self._name, self._frame, self._last_step = name, start.frame, last_step
        self._signal = SignalSizes(name) if is_signal_name(name) else None
        self.is_measured = self._signal is None

    def observe(self, probe: Probe) -> None:
        if self._signal is not None:
            self._observe_signal(probe, self._signal)
        elif self._name in ERRORS:
            self._observe_rows(probe, ERRORS[self._name])
        elif probe.frame != self._frame or probe.step == self._last_step:
            self._frame = probe.frame
            try:
                values = np.abs(probe.metric_by_world(self._name))
            except InputError:  # the metric has raised, which stops the trial
                values = np.array([math.inf])
            self._take(values, np.arange(len(values)), len(values) > 1)

    def _observe_signal(self, probe: Probe, signal: SignalSizes) -> None:
        values = np.abs(signal.read(probe))
        self.is_measured |= not np.isnan(values).all()
        if np.fmax.reduce(values, initial=0.0) > self.value:
            worst = int(np.nanargmax(values))
            self.value = float(values[worst])
            self.world = signal.sizes[worst].world if probe.geometry.world_count > 1 else None

    def _observe_rows(self, probe: Probe, error: RowError) -> None:
        report, has_worlds = probe.report(), probe.geometry.world_count > 1
        self._take(error.of_rows(report.rows), report.rows.world, has_worlds)
        if not probe.overflow:
            return
        dropped = report.dropped
        values = error.of_rows(dropped) if error.counts_dropped else np.full(len(dropped), np.inf)
        self._take(values, dropped.world, has_worlds)
        # Contacts that did not fit have no rows at all.
        if not report.usage or report.usage[-1].needed.max() > report.usage[-1].limit:
            self.value, self.world = math.inf, None

    def _take(self, values: Array, worlds: Array, has_worlds: bool) -> None:
        values = np.where(np.isnan(values), np.inf, values)
        if values.max(initial=0.0) > self.value:
            self.value = float(values.max())
            self.world = int(worlds[values.argmax()]) if has_worlds else None
