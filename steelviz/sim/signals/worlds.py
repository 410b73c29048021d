"""The signals `world:NUMBER:FIELD`, which tell how each world fared in the last step."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.transforms import length
from steelviz.sim.data.world_index import WorldIndex, world_index
from steelviz.sim.data.world_table import FIGURES
from steelviz.sim.errors import InputError
from steelviz.sim.signals.labels import check_world
from steelviz.sim.signals.last_step import last_step
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Needs, Signal, signal_of
from steelviz.sim.state import contact_table
from steelviz.sim.state.mutations import ResetWorlds, Write
from steelviz_solver import RowKind

UNITS = {name.replace(" ", "_"): unit for name, unit in FIGURES.items()}
FIELDS = (*UNITS, "*")
ALL_FIGURES = "world:*:*"  # world by world, each in the order of `FIGURES`


def world_signal(simulation: Observed, label: str, field: str, world: int | None) -> Signal:
    count = simulation.geometry.world_count
    if label != "*":
        if not (label.isascii() and label.isdigit() and len(label) < 10):
            raise InputError(f"a world is named by its number, or all by *, and not by {label!r}")
        check_world(world := int(label), count)
    worlds = np.arange(count) if world is None else np.array([world])
    fields = list(UNITS) if field == "*" else [field]

    def measure(live: Observed) -> NDArray[Any]:
        index = world_index(live.geometry)
        return np.column_stack([_MEASURES[each](live, index) for each in fields])[worlds].ravel()

    parts = [(f"world:{w}:{each}", [UNITS[each]], w) for w in worlds.tolist() for each in fields]
    return signal_of(parts, Needs.SOLVE, measure)


def _not_finite(live: Observed, index: WorldIndex) -> NDArray[Any]:
    return index.not_finite(live.solve.solved)


def _overflow(live: Observed, index: WorldIndex) -> NDArray[Any]:
    """A buffer that all worlds share does not tell whose entries it dropped, so all count."""
    if not live.engine.outcome.overflow:
        return index.mask([])
    report = live.engine.report()
    is_full = index.mask(report.dropped.world)
    for usage in report.usage:
        is_full |= usage.needed > usage.limit
    return is_full if is_full.any() else ~is_full


def _resets(live: Observed, index: WorldIndex) -> NDArray[Any]:
    """Many programs reset a world by writing its joints' positions, and don't tell the solver."""
    is_reset, joints = index.mask([]), live.geometry.joints
    for mutation in live.solve.mutations:
        if isinstance(mutation, ResetWorlds):
            is_reset |= mutation.worlds[: index.count]
        elif type(mutation) is Write and mutation.array == "joint_q":
            moved = joints.child[joints.q_start.searchsorted(mutation.where, "right") - 1]
            is_reset[index.body[moved[~live.geometry.bodies.kinematic[moved]]]] = True
    return is_reset


def _residual(live: Observed, index: WorldIndex) -> NDArray[Any]:
    if not live.has_residuals:
        return np.full(index.count, np.nan)
    try:
        worst = live.engine.observable("solver_residual")[: index.count]
    except LookupError:  # Newton's solver has no such observable
        rows = live.engine.report().rows
        worst = index.greatest(rows.world, rows.residual)
        worst[rows.world[np.isnan(rows.residual)]] = np.nan
    return np.where(_overflow(live, index), np.nan, worst)


def _penetration(live: Observed, index: WorldIndex) -> NDArray[Any]:
    step = last_step(live)
    if live.engine.observes("contact_mu"):  # its own contacts, whose table has no points
        rows = step.rows
        return index.greatest(rows.world, -rows.error * (rows.kind == RowKind.CONTACT))
    bodies = live.geometry.shapes.body[contact_table.shapes(step.contacts)]
    depths = contact_table.overlaps(step.contacts, bodies, step.given("body_q"))
    return index.greatest(np.append(index.body, 0)[bodies].max(axis=1), depths)


def _speed(live: Observed, index: WorldIndex) -> NDArray[Any]:
    speeds = length(live.solve.solved["body_qd"][:, :3])
    is_known = ~index.mask(index.body[~np.isfinite(speeds)])
    return np.where(is_known, index.greatest(index.body, speeds), np.nan)


_MEASURES: Mapping[str, Callable[[Observed, WorldIndex], NDArray[Any]]] = {
    "not_finite": _not_finite,
    "overflow": _overflow,
    "resets": _resets,
    "residual": _residual,
    "penetration": _penetration,
    "speed": _speed,
}
