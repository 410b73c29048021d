"""The signals of a whole run or world: its metrics, `residual`, `penetration` and `energy`."""

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.errors import InputError
from steelviz.sim.signals.labels import check_world, split_world
from steelviz.sim.signals.last_step import last_step, require_residuals, require_rows
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Needs, Signal, signal_of
from steelviz_solver import RowKind

UNITS = {"residual": "m/s or rad/s", "penetration": "m", "energy": "J"}


def run_signal(simulation: Observed, name: str, world: int | None) -> Signal | None:
    """The signal of this name, or None if it is of another kind. A metric comes first."""
    known = {*simulation.metric_units, *UNITS}
    stem, own = (name, None) if name in known else split_world(name)
    if stem not in known:
        return None
    if own is not None:
        check_world(world := own, simulation.geometry.world_count)
    if stem in simulation.metric_units:
        return _metric(simulation, stem, world, own is not None)
    if simulation.geometry.world_count == 1:
        world = None
    parts = [
        (
            stem if world is None else f"{stem}@{world}",
            [UNITS[stem]],
            -1 if world is None else world,
        )
    ]
    if stem == "energy":
        if world is not None:
            raise InputError("the energy is measured of all worlds together")
        return signal_of(parts, Needs.SAMPLES, lambda live: np.array([live.energy()]))
    require_rows(simulation)
    if stem == "residual":
        require_residuals(simulation)
    return signal_of(parts, Needs.SOLVE, lambda live: _worst(live, stem, world))


def _metric(simulation: Observed, name: str, world: int | None, is_asked: bool) -> Signal:
    copies, units = copies_of(simulation.geometry), [simulation.metric_units[name]]
    if copies == 1:
        if is_asked and simulation.geometry.world_count > 1:
            raise InputError("this metric is measured of all worlds together")
        return signal_of([(name, units, -1)], Needs.SAMPLES, lambda live: live.metric(name))
    worlds = list(range(copies)) if world is None else [world]
    return signal_of(
        [(f"{name}@{each}", units, each) for each in worlds],
        Needs.SAMPLES,
        lambda live: np.broadcast_to(live.metric(name), copies)[worlds],
    )


def _worst(simulation: Observed, name: str, world: int | None) -> Numbers:
    if world is None:
        return np.array([getattr(simulation.engine.outcome, name)])
    rows = last_step(simulation).rows
    values = rows.residual if name == "residual" else -rows.error * (rows.kind == RowKind.CONTACT)
    return np.array([values[rows.world == world].max(initial=0.0)])
