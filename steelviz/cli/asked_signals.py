"""Implements `run --signal`, which shows signals among the metrics and exports them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steelviz.cli.output import warn
from steelviz.formats.signal_files import write_signals
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Samples
from steelviz.sim.data.signals import Numbers, Quantities, SignalSeries
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.signals.overall import UNITS as OF_EVERY_RUN
from steelviz.sim.stepping.samples import Extremes


def follow(names: Sequence[str], runs: Sequence[Run]) -> list[list[str]]:
    """Start following the signals, and return the names that fit each run. Variants can differ."""
    fitting: list[list[str]] = [[] for _ in runs]
    for name in dict.fromkeys(names):
        refusals = []
        for run, own in zip(runs, fitting, strict=True):
            try:
                run.follow_signal(name)
                own.append(name)
            except InputError as error:
                refusals.append((run, error))
        if len(refusals) == len(runs):
            raise refusals[0][1]
        for run, refusal in refusals:
            warn(f"{run.label!r} {refusal}")
    return fitting


def read(
    names: Sequence[Sequence[str]], runs: Sequence[Run], is_complete: bool
) -> list["AskedSignals"]:
    """Read each run's signals. A log that no completed run ever logged is refused as a typo."""
    asked = list(map(AskedSignals, runs, names))
    found = {series.name for each in asked for series in each.series}
    for each in asked:
        for name, refusal in each.refusals.items():
            if is_complete and name not in found:
                raise refusal
            warn(f"{each.run.label!r} {refusal}")
    return asked


def export(path: str, asked: Sequence["AskedSignals"], steps: range | None) -> None:
    """Write the runs' signals to a file. A range of steps includes the state that it began in."""
    runs = []
    for each in asked:
        run = each.run
        series = each.series or run.signals([*run.frame().samples.units, *OF_EVERY_RUN])
        first, last = (0, run.step_count) if steps is None else (steps.start, steps.stop)
        runs.append((run.label, [s.between(first, min(last, run.step_count)) for s in series]))
    write_signals(path, runs)


class AskedSignals:
    """The signals of one run, up to the step where it stands."""

    def __init__(self, run: Run, names: Sequence[str]) -> None:
        self.series: list[SignalSeries] = []
        self.run = run
        self.refusals: dict[str, InputError] = {}  # of the logs that never came
        if names:
            self._read(run, names)
        metrics = run.frame().samples.units
        self._own = [series for series in self.series if series.name not in metrics]

    @property
    def units(self) -> dict[str, str]:
        columns = {name: unit for s in self._own for name, (unit, _) in _columns(s).items()}
        return {series.name: series.unit for series in self._own} | columns

    def extremes(self) -> dict[str, Extremes]:
        """Return each signal's extremes over every step.

        Several numbers under one name are pooled.
        """
        found: dict[str, Extremes] = {}
        for series in map(self._to_the_end, self._own):
            columns = {name: _extremes(values) for name, (_, values) in _columns(series).items()}
            found |= columns if series.name in columns else {series.name: _of_all(series)} | columns
        return found

    def among(self, samples: Samples) -> Samples:
        """Return the samples, with each signal's values at their times added as a metric."""
        metrics, units = dict(samples.metrics), dict(samples.units)
        for series in self._own:
            rows = series.time.searchsorted(samples.time - INSTANT)
            is_held = np.append(series.time, np.inf)[rows] < samples.time + INSTANT
            for name, (unit, values) in _columns(series).items():
                metrics[name] = np.where(is_held, np.append(values, np.nan)[rows], np.nan)
                units[name] = unit
        return replace(samples, metrics=metrics, units=units)

    def _to_the_end(self, series: SignalSeries) -> SignalSeries:
        """Append the present value to a series that is sampled once a frame, as for a metric."""
        run, simulation = self.run, self.run.simulation
        if not len(series.step) or series.step[-1] == run.step_count or run.stopped is not None:
            return series
        try:
            now = simulation.signal(series.name).values(simulation)
        except InputError:  # a saved run has no code for it
            return series
        return replace(
            series,
            step=np.append(series.step, run.step_count),
            time=np.append(series.time, run.time),
            values=np.vstack([series.columns, now]),
        )

    def _read(self, run: Run, names: Sequence[str]) -> None:
        try:
            found = run.signals(names)  # together, so that a past is solved again only once
        except InputError:
            found = []
            for name in names:
                try:
                    found.append(run.signal(name))
                except InputError as error:
                    self.refusals[name] = error
        self.series = [series.between(0, run.step_count) for series in found]
        if start := max(
            (int(s.step[0]) for s in found if len(s.step) and s.step[0] > 1), default=0
        ):
            warn(f"{run.label!r} holds its signals only from step {start} on")


def _columns(series: SignalSeries) -> dict[str, tuple[str, Numbers]]:
    """Return a series' columns and units by name. A lone vector's own name gets its length."""
    if len(series.components) == 1:
        return {series.name: (series.units[0], series.columns[:, 0])}
    quantities = Quantities(series.components, series.units)
    columns = dict(
        zip(series.components, zip(series.units, series.columns.T, strict=True), strict=True)
    )
    if len(quantities.names) > 1:
        return columns
    return {series.name: (series.units[0], quantities.of(series.columns)[:, 0])} | columns


def _extremes(values: Numbers) -> Extremes:
    """Return the extremes from the first measured value on, as a force has none at step 0."""
    return Extremes.of(values[int(np.argmax(~np.isnan(values))) :] if len(values) else values)


def _of_all(series: SignalSeries) -> Extremes:
    """Return the extremes of all of a signal's numbers.

    `first` and `last` are the first number's.
    """
    quantities = Quantities(series.components, series.units)
    values = quantities.of(series.columns)
    extremes, worlds = (
        _extremes(values[:, 0]).across(values),
        np.take(series.worlds, quantities.starts),
    )
    if len(set(series.worlds)) == 1:
        return replace(extremes, min_world=None, max_world=None)
    low, high = worlds[[extremes.min_world or 0, extremes.max_world or 0]].tolist()
    return replace(extremes, min_world=low, max_world=high)
