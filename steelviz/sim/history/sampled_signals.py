"""The series of the signals that every run records: its metrics, and how well each step went."""

from collections.abc import Sequence

import numpy as np

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.signals import Numbers, SignalSeries
from steelviz.sim.data.timeline import forgotten
from steelviz.sim.history.branch import Branch
from steelviz.sim.signals.labels import split_world
from steelviz.sim.signals.signal import Needs, Signal
from steelviz.sim.stepping.metrics import table_in
from steelviz.sim.stepping.simulation import Simulation

_IN_THE_TIMELINE = ("residual", "penetration")


def is_sampled(signal: Signal) -> bool:
    return signal.needs is Needs.SAMPLES or signal.components[0] in _IN_THE_TIMELINE


def sampled_series(signal: Signal, branch: Branch, simulation: Simulation) -> SignalSeries:
    """Return a recorded signal's series.

    A metric and the energy have an entry for each frame. The residual and the penetration have one
    for each step.
    """
    ends = branch.series["time"]
    if signal.needs is Needs.SAMPLES:
        time = np.array(branch.recorder.samples().time)
        step = np.where(time > 0.0, ends.searchsorted(time - INSTANT) + 1, 0)
        values = _metrics(signal.components, branch, simulation)
    else:
        since = forgotten(ends)
        step, time = np.arange(since, len(ends)) + 1, np.array(ends[since:])
        values = branch.series[signal.components[0]][since:, None].astype(np.float64)
    values = values[:, 0] if signal.is_scalar else values
    return SignalSeries(
        signal.name, signal.components, signal.units, signal.worlds, step, time, values
    )


def _metrics(names: Sequence[str], branch: Branch, simulation: Simulation) -> Numbers:
    """Return the (samples, names) values of metrics, each of one world or of the whole run."""
    samples, table = branch.recorder.samples(), branch.recorder.by_world
    if table is None:  # a file's is in the memory that it came with
        worlds = simulation.geometry.world_count
        table = table_in(simulation.stage.memory, len(samples.metrics), worlds)
    _, ours, theirs = np.intersect1d(samples.time, table["time"], return_indices=True)
    values = np.full((len(samples.time), len(names)), np.nan)
    for column, name in zip(values.T, names, strict=True):
        stem, world = split_world(name)
        if name == "energy" or name in samples.metrics:
            column[:] = samples.metrics.get(name, samples.energy)
        elif stem in samples.metrics and world == 0:
            column[:] = samples.metrics[stem]
        elif stem in samples.metrics and world is not None and world < table["values"].shape[-1]:
            column[ours] = table["values"][theirs, 1 + list(samples.metrics).index(stem), world]
    return values
