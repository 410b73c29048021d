"""Copies the rows and capacities of the last step to the host."""

from dataclasses import fields, replace
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.carry import Carry
from steelviz_solver.data.joints import Indices, expand
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.records import Records, new_records, read_records
from steelviz_solver.data.work import (
    ARTICULATION,
    FOUND,
    FREE_BODY,
    PLACED,
    ROOM,
    EndType,
    RowOutcome,
    RowSource,
    Work,
)
from steelviz_solver.kinds import ALWAYS_ANGULAR, OF_CONTACTS, PAIRED, RowKind
from steelviz_solver.report import Rows, StepReport, Usage
from steelviz_solver.rows.listing import SourceReader

_BUFFER_OPTIONS = {
    ARTICULATION: "articulation_constraint_max",
    FREE_BODY: "free_body_constraint_max",
}
_CONTACT_ROWS = (  # the kind and part of each `ContactPart`
    (RowKind.CONTACT, 0),
    (RowKind.FRICTION, 0),
    (RowKind.FRICTION, 1),
    (RowKind.ROLLING, 0),
    (RowKind.ROLLING, 1),
    (RowKind.SPIN, 0),
)
_FRICTION = int(RowKind.FRICTION)
_ROW_FIELDS = tuple(field.name for field in fields(Rows))
_VIEWS: WeakKeyDictionary[wp.array, NDArray[Any]] = WeakKeyDictionary()


def host_view(array: wp.array, count: int | None = None) -> NDArray[Any]:
    """Return an array's first entries, to be read at once. A CPU's view is slow to make, and
    kept."""
    view = _VIEWS.get(array)
    if view is None:
        has_structs = hasattr(array.dtype, "numpy_dtype")
        if not array.device.is_cpu:
            return read_records(array, count) if has_structs else array.numpy()[:count]
        view = read_records(array) if has_structs else array.numpy()
        if view.size and view.ctypes.data == array.ptr:
            # Made anew from the address alone, or it would keep its own key alive.
            memory = SimpleNamespace(__array_interface__=view.__array_interface__)
            _VIEWS[array] = view if has_structs else np.asarray(memory)
    return view[:count]


def has_stepped(work: Work) -> bool:
    """Return whether a step has run on this scratch."""
    return bool(host_view(work.counts)[FOUND] >= 0)


def read_report(
    host_plan: HostPlan,
    carry: Carry,
    read_sources: SourceReader,
    work: Work,
    trace: wp.array | None,
) -> StepReport:
    """Read the last step's rows, dropped rows and usage."""
    row_counts = host_view(work.row_counts)
    world, index, sources, outcomes = in_sweep_order(work, row_counts, read_sources)
    sweeps = int(row_counts["traced_sweeps"][0]) if trace is not None else 0
    if trace is not None and sweeps and len(world):
        traced = read_records(trace[:, : int(index.max()) + 1])[world, index, :sweeps]
    else:
        traced = np.zeros((len(world), sweeps), outcomes.dtype)
    listed = _describe(host_plan, sources, world, outcomes, traced)
    without_rows, dropped = _dropped_contacts(work), sources["dropped"]
    if not len(without_rows) and not np.count_nonzero(dropped):  # the usual step
        return StepReport(listed, _take(listed, slice(0)), read_usage(carry, work))
    lost, lost_world = _wanted_rows(host_plan, without_rows)
    if np.count_nonzero(dropped):
        lost, lost_world = np.append(sources[dropped], lost), np.append(world[dropped], lost_world)
        listed = _take(listed, ~dropped)
    no_impulse = new_records(RowOutcome, len(lost))
    return StepReport(
        rows=listed,
        dropped=_describe(host_plan, lost, lost_world, no_impulse, no_impulse[:, None][:, :0]),
        usage=read_usage(carry, work),
    )


def _take(rows: Rows, chosen: slice | NDArray[np.bool_]) -> Rows:
    return Rows(*[getattr(rows, name)[chosen] for name in _ROW_FIELDS])


def read_usage(carry: Carry, work: Work) -> tuple[Usage, ...]:
    """Read how full each buffer is."""
    needed, peak = host_view(work.row_counts)["needed"], host_view(carry.watermarks)["needed"]
    counts = host_view(work.counts)
    rows = (
        Usage(option, work.capacity[buffer], needed[:, buffer].copy(), peak[:, buffer].copy())
        for buffer, option in _BUFFER_OPTIONS.items()
    )
    found = np.maximum(counts[[FOUND]], 0)
    most = host_view(carry.most_contacts).copy()
    return (*rows, Usage("rigid_contact_max", int(counts[ROOM]), found, most))


def read_watermarks(carry: Carry) -> dict[str, int]:
    """Read the most that any step has used, under Newton's names."""
    watermarks = read_records(carry.watermarks)
    columns = {
        "high_water": watermarks["kept"].max(axis=0),
        "raw_high_water": watermarks["needed"].max(axis=0),
        "dropped_contact_rows_high_water": watermarks["dropped_contact_rows"].max(axis=0),
        "overflow_excess_high_water": watermarks["excess"].max(axis=0),
        "overflow_world_steps": watermarks["overflowing_steps"].sum(axis=0),
    }
    by_name = {"contact_high_water": int(host_view(carry.most_contacts)[0])}
    for name, values in columns.items():
        by_name[f"articulation_{name}"] = int(values[ARTICULATION])
        by_name[f"free_body_{name}"] = int(values[FREE_BODY])
        by_name[f"propagation_{name}"] = 0  # a buffer that only Newton has
    return by_name


def in_sweep_order(
    work: Work, row_counts: Records, read_sources: SourceReader
) -> tuple[Indices, Indices, Records, Records]:
    """Return each row's world, index, source and outcome, with the speed limits last."""
    world, index = expand(row_counts["rows"].astype(np.int64))
    first, last = row_counts["clamps"].T
    if np.count_nonzero(first < last):
        is_clamp = (first[world] <= index) & (index < last[world])
        order = np.lexsort((index, is_clamp, world))
        world, index = world[order], index[order]
    place, count = row_counts["first_outcome"][world] + index, len(world)
    # `take` copies whole records, where an index goes field by field.
    sources, outcomes = read_sources(work, count), host_view(work.outcomes, count)
    return world, index, sources.take(place), outcomes.take(place)


def _describe(
    host_plan: HostPlan, sources: Records, world: NDArray[Any], outcomes: Records, traced: Records
) -> Rows:
    bodies = np.empty((len(sources), 2), np.int32)
    bodies[:, 0], bodies[:, 1] = sources["a"], sources["b"]
    # NumPy compares with an enum several times slower than with its value.
    angular = sources["form"] == int(EndType.TORQUE)
    (on_dof,) = (sources["form"] == int(EndType.DOF)).nonzero()
    if len(on_dof):
        slot = sources["a"][on_dof]
        link = host_plan.links.take(host_plan.slots["link"][slot])
        bodies[on_dof, 0], bodies[on_dof, 1] = link["body"], link["parent"]
        angular[on_dof] = slot - link["slots"][:, 0] >= link["sliding"]
    of_contact = OF_CONTACTS.mask(sources["kind"])
    rows = Rows(
        kind=sources["kind"],
        world=world.astype(np.int32),
        bodies=bodies,
        joint=np.where(of_contact, -1, sources["element"]),
        contact=np.where(of_contact, sources["element"], -1),
        part=sources["part"],
        angular=angular,
        point=0.5 * (sources["point_a"] + sources["point_b"]),
        direction=sources["direction"],
        error=sources["error"],
        impulse=outcomes["impulse"],
        residual=outcomes["residual"],
        impulses=traced["impulse"],
        residuals=traced["residual"],
        soft=outcomes["is_soft"],
        surface_speed=(outcomes["correction"] - outcomes["bias"]) * (sources["kind"] == _FRICTION),
    )
    if not np.count_nonzero(sources["weight"][of_contact]):
        return rows
    scale = ellipse_scales(sources)
    return replace(
        rows,
        direction=rows.direction / scale[:, None],
        error=rows.error / scale,
        impulse=rows.impulse * scale,
        impulses=rows.impulses * scale[:, None],
        axis_share=scale,
        surface_speed=rows.surface_speed / scale,
    )


def ellipse_scales(sources: Records) -> NDArray[np.float32]:
    """Return by how much each row was scaled to make a disk of its ellipse. Most have 1."""
    is_scaled = PAIRED.mask(sources["kind"]) & (sources["weight"] > 0.0)
    return np.where(is_scaled, sources["weight"], np.float32(1.0))


def _dropped_contacts(work: Work) -> Records:
    """Return the contacts that wanted rows, and got none."""
    contacts = host_view(work.contacts, host_view(work.counts)[PLACED])
    wants = (contacts["parts"] != 0) | contacts["crosses_worlds"]
    return contacts.take((wants & (contacts["row"] < 0)).nonzero()[0])


def _wanted_rows(host_plan: HostPlan, contacts: Records) -> tuple[Records, NDArray[Any]]:
    """Return the rows that these contacts wanted, with their worlds."""
    contacts = contacts.take(np.argsort(contacts["newton_index"]))
    wanted = contacts["parts"] | contacts["crosses_worlds"]
    kinds, parts = np.array(_CONTACT_ROWS).T
    contact, which = np.nonzero(wanted[:, None] & (1 << np.arange(len(kinds))))
    lost = contacts.take(contact)
    sources = new_records(RowSource, len(lost))
    for name in ("a", "b", "point_a", "point_b"):
        sources[name] = lost[name]
    sources["kind"], sources["part"] = kinds[which], parts[which]
    sources["element"] = lost["newton_index"]
    sources["form"] = np.where(ALWAYS_ANGULAR.mask(kinds[which]), EndType.TORQUE, EndType.FORCE)
    sources["direction"] = lost["normal"]
    sources["error"] = np.where(kinds[which] == RowKind.CONTACT, lost["gap"], 0.0)
    return sources, host_plan.trees["world"][host_plan.body_tree[lost["a"]]]
