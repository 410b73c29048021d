"""Makes the table of a run's worlds, and their map against time, from its signals."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from steelviz.analysis.worlds.bins import Bins, Floats
from steelviz.analysis.worlds.names import in_all_worlds
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.world_table import (
    COUNTS,
    FIGURES,
    TROUBLE,
    WorldColumn,
    WorldMap,
    WorldTable,
    trouble_of,
)
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.signals.signal import Needs
from steelviz.sim.signals.worlds import ALL_FIGURES

_MOST_LINES = 64  # of a map
_STEPS_PER_SUMMARY = 64  # while nobody reads the table
_FEW_STEPS = 16  # that may be solved again unasked


@dataclass(eq=False)
class _Summary:
    """What is known of one signal, on one branch and for one model."""

    source: str  # the signal's name in all worlds
    of: tuple[object, ...]
    bins: Bins
    unit: str = ""
    steps_left: int = 0


_SUMMARIES: WeakKeyDictionary[Run, dict[str, _Summary]] = WeakKeyDictionary()


def follow_worlds(run: Run) -> None:
    """Measure each world at every new step, so that no step has to be solved again for the table.

    Call it now and then, and the table also covers the steps that history has dropped.
    """
    if run.geometry.world_count > 1 and run.capabilities.has_model:
        run.follow_signal(ALL_FIGURES)
        summary = _summary(run, ALL_FIGURES)
        if not summary.steps_left and run.branch.last - summary.bins.last >= _STEPS_PER_SUMMARY:
            work_out(run, ALL_FIGURES, _FEW_STEPS)


def work_out(run: Run, name: str, most_steps: int | None = None) -> int:
    """Bring a signal's summary up to the end of the run. Return how many steps are left to do."""
    summary = _summary(run, name)
    if summary.bins.last < run.branch.last:
        series = run.signal_from(summary.source, summary.bins.last + 1, most_steps)
        summary.steps_left, summary.unit = series.steps_left, series.unit
        if not series.steps_left:
            summary.bins.add(series.step, _by_world(run, name, series.worlds, series.columns))
    return summary.steps_left


def keep_only(run: Run, names: Collection[str]) -> None:
    """Stop reading the signals of all other columns."""
    summaries = _SUMMARIES.get(run, {})
    for name in summaries.keys() - {ALL_FIGURES, *names}:
        run.drop_signal(summaries.pop(name).source)


def world_table(
    run: Run, signals: Sequence[str] = (), *, at_step: bool = False, most_steps: int | None = None
) -> WorldTable:
    """Return each world's figures, and its value of each of these signals.

    Over the whole run, a count is summed, a figure is at its greatest, and a signal is averaged.
    With `at_step`, all are of the step where the run stands.
    """
    count, columns = run.geometry.world_count, []
    for name in (ALL_FIGURES, *signals):
        work_out(run, name, most_steps)
        summary = _summary(run, name)
        now = _present(run, name, summary.source) if at_step else None
        for title, unit, how, part in _columns_of(name, summary):
            values = summary.bins.read(how, part, whole=True) if now is None else now[part]
            columns.append(WorldColumn(title, unit, values))
    return WorldTable(np.arange(count, dtype=np.int32), tuple(columns))


def world_map(
    run: Run, name: str = TROUBLE, *, lowest: bool = False, most_steps: int | None = None
) -> WorldMap:
    """Return the trouble, a figure or a signal of the worlds against time.

    Where worlds have to share a line, a cell has the highest of their values, or the `lowest`.
    """
    source = ALL_FIGURES if name == TROUBLE or name in FIGURES else name
    work_out(run, source, most_steps)
    summary, count = _summary(run, source), run.geometry.world_count
    columns = {
        title: (unit, summary.bins.read(how, part, whole=False))
        for title, unit, how, part in _columns_of(source, summary)
        if name in (title, TROUBLE)
    }
    if name == TROUBLE:
        figures = {title: values for title, (_, values) in columns.items()}
        is_measured = ~np.isnan(figures["not finite"])
        trouble = trouble_of(figures, is_measured.shape)[0]
        columns[name] = "", np.where(is_measured, trouble, np.float32(np.nan))
    unit, values = columns[name]

    each = math.ceil(count / _MOST_LINES)
    padded = np.pad(values, ((0, 0), (0, -count % each)), constant_values=np.nan)
    groups = padded.reshape(len(values), -1, each)
    worst = np.where(np.isnan(groups), -np.inf, -groups if lowest else groups).argmax(axis=2)
    cells = np.take_along_axis(groups, worst[..., None], axis=2)[..., 0]
    worlds = (worst + each * np.arange(groups.shape[1])).astype(np.int32)
    steps = summary.bins.edges
    times = np.append(0.0, run.branch.series["time"])[steps]
    used = slice(len(steps) - 1)
    return WorldMap(name, unit, count, each, steps, times, cells[used].T, worlds[used].T)


def _summary(run: Run, name: str) -> _Summary:
    summaries, of = _SUMMARIES.setdefault(run, {}), (run.branch.id, run.geometry)
    if name not in summaries or summaries[name].of != of:
        source = name if name == ALL_FIGURES else in_all_worlds(run, name)
        if source is None:
            run.simulation.signal(name)  # which says what is wrong with the name, if anything is
            raise InputError(f"{name}: this signal does not have a value in each world")
        columns = run.geometry.world_count * (len(FIGURES) if name == ALL_FIGURES else 1)
        summaries[name] = _Summary(source, of, Bins(run.model_since, columns))
    return summaries[name]


def _columns_of(name: str, summary: _Summary) -> list[tuple[str, str, str, slice]]:
    """Return each column's name and unit, how its steps are summed up, and its place in bins."""
    if name != ALL_FIGURES:
        return [(name, summary.unit, "mean", slice(None))]
    return [
        (title, unit, "sum" if title in COUNTS else "max", slice(place, None, len(FIGURES)))
        for place, (title, unit) in enumerate(FIGURES.items())
    ]


def _present(run: Run, name: str, source: str) -> Floats:
    try:
        signal = run.simulation.signal(source)
    except InputError:  # it has not been logged yet
        return np.full(run.geometry.world_count, np.nan, np.float32)
    if run.simulation.engine.unsolved is not None and signal.needs is Needs.SOLVE:
        series = run.signal_from(source, run.step_count, most_steps=0)  # as it was read then
        now = series.between(run.step_count, run.step_count).columns
    else:
        now = np.zeros((0, 0))
    if now.shape != (1, len(signal.worlds)) or np.isnan(now).all():
        now = signal.values(run.simulation)[None]
    values = _by_world(run, name, signal.worlds, now)
    with np.errstate(over="ignore"):
        return np.array(values[0], np.float32)


def _by_world(run: Run, name: str, worlds: Sequence[int], values: Numbers) -> Numbers:
    """Turn (steps, components) into (steps, worlds). Several numbers count by their length."""
    count, of = run.geometry.world_count, np.array(worlds, np.intp)
    if name == ALL_FIGURES:
        return values[:, : count * len(FIGURES)]
    own = np.flatnonzero((of >= 0) & (of < count))
    own = own[np.argsort(of[own], kind="stable")]
    present, starts = np.unique(of[own], return_index=True)
    found = np.full((len(values), count), np.nan)
    with np.errstate(over="ignore"):
        found[:, present] = (
            values[:, own]
            if len(present) == len(own)
            else np.sqrt(np.add.reduceat(values[:, own] ** 2, starts, axis=1))
        )
    return found
