"""Copies the rows and capacities of the last step to the host."""

from dataclasses import fields
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.carry import Carry
from steelviz_solver.data.planning import Outline
from steelviz_solver.data.records import Records, new_records, read_records
from steelviz_solver.data.survey import Indices, expand
from steelviz_solver.data.work import (
    ARTICULATION,
    FOUND,
    FREE_BODY,
    ROOM,
    TOUCHES,
    Form,
    Reading,
    Source,
    Work,
)
from steelviz_solver.kinds import ALWAYS_ANGULAR, OF_CONTACTS, RowKind
from steelviz_solver.report import Rows, StepReport, Usage
from steelviz_solver.rows.listing import read_sources

_BUFFER_OPTIONS = {
    ARTICULATION: "articulation_constraint_max",
    FREE_BODY: "free_body_constraint_max",
}
_CONTACT_ROWS = (  # the kind and part of each `Part`
    (RowKind.CONTACT, 0),
    (RowKind.FRICTION, 0),
    (RowKind.FRICTION, 1),
    (RowKind.ROLLING, 0),
    (RowKind.ROLLING, 1),
    (RowKind.SPIN, 0),
)
_ROW_FIELDS = tuple(field.name for field in fields(Rows))
_VIEWS: WeakKeyDictionary[wp.array, NDArray[Any]] = WeakKeyDictionary()


def glance(array: wp.array, count: int | None = None) -> NDArray[Any]:
    """Its first entries, to be read at once. The CPU's view is kept, as it is slow to make."""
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
    return bool(glance(work.counts)[FOUND] >= 0)


def read_report(outline: Outline, carry: Carry, work: Work, trace: wp.array | None) -> StepReport:
    tallies = glance(work.tallies)
    world, index, sources, outcomes = in_sweep_order(work, tallies)
    sweeps = int(tallies["traced_sweeps"][0]) if trace is not None else 0
    if trace is not None and sweeps and len(world):
        traced = read_records(trace[:, : int(index.max()) + 1])[world, index, :sweeps]
    else:
        traced = np.zeros((len(world), sweeps), outcomes.dtype)
    listed = _describe(outline, sources, world, outcomes, traced)
    unserved, dropped = _unserved_touches(work), sources["dropped"]
    if not len(unserved) and not np.count_nonzero(dropped):  # the usual step
        return StepReport(listed, _take(listed, slice(0)), read_usage(carry, work))
    lost, lost_world = _wanted_rows(outline, unserved)
    if np.count_nonzero(dropped):
        lost, lost_world = np.append(sources[dropped], lost), np.append(world[dropped], lost_world)
        listed = _take(listed, ~dropped)
    no_impulse = new_records(Reading, len(lost))
    return StepReport(
        rows=listed,
        dropped=_describe(outline, lost, lost_world, no_impulse, no_impulse[:, None][:, :0]),
        usage=read_usage(carry, work),
    )


def _take(rows: Rows, chosen: slice | NDArray[np.bool_]) -> Rows:
    return Rows(*[getattr(rows, name)[chosen] for name in _ROW_FIELDS])


def read_usage(carry: Carry, work: Work) -> tuple[Usage, ...]:
    needed, peak = glance(work.tallies)["needed"], glance(carry.marks)["needed"]
    counts = glance(work.counts)
    rows = (
        Usage(option, work.capacity[buffer], needed[:, buffer].copy(), peak[:, buffer].copy())
        for buffer, option in _BUFFER_OPTIONS.items()
    )
    found = np.maximum(counts[[FOUND]], 0)
    most = glance(carry.contact_mark).copy()
    return (*rows, Usage("rigid_contact_max", int(counts[ROOM]), found, most))


def read_watermarks(carry: Carry) -> dict[str, int]:
    marks = read_records(carry.marks)
    columns = {
        "high_water": marks["kept"].max(axis=0),
        "raw_high_water": marks["needed"].max(axis=0),
        "dropped_contact_rows_high_water": marks["dropped_contact_rows"].max(axis=0),
        "overflow_excess_high_water": marks["excess"].max(axis=0),
        "overflow_world_steps": marks["overflowing_steps"].sum(axis=0),
    }
    watermarks = {"contact_high_water": int(glance(carry.contact_mark)[0])}
    for name, values in columns.items():
        watermarks[f"articulation_{name}"] = int(values[ARTICULATION])
        watermarks[f"free_body_{name}"] = int(values[FREE_BODY])
        watermarks[f"propagation_{name}"] = 0  # a buffer that only Newton has
    return watermarks


def in_sweep_order(work: Work, tallies: Records) -> tuple[Indices, Indices, Records, Records]:
    """Each row's world, index, source and outcome. Clamps are swept last, and stored earlier."""
    world, index = expand(tallies["rows"].astype(np.int64))
    clamps = tallies["clamps"][world]
    is_clamp = (clamps[:, 0] <= index) & (index < clamps[:, 1])
    if np.count_nonzero(is_clamp):
        order = np.lexsort((index, is_clamp, world))
        world, index = world[order], index[order]
    place, count = tallies["first_outcome"][world] + index, len(world)
    # `take` copies whole records, where an index goes field by field.
    sources, outcomes = read_sources(work, count), glance(work.outcomes, count)
    return world, index, sources.take(place), outcomes.take(place)


def _describe(
    outline: Outline, sources: Records, world: NDArray[Any], outcomes: Records, traced: Records
) -> Rows:
    bodies = np.empty((len(sources), 2), np.int32)
    bodies[:, 0], bodies[:, 1] = sources["a"], sources["b"]
    # NumPy compares with an enum several times slower than with its value.
    angular = sources["form"] == int(Form.TORQUE)
    (on_dof,) = (sources["form"] == int(Form.DOF)).nonzero()
    if len(on_dof):
        slot = sources["a"][on_dof]
        link = outline.links.take(outline.slots["link"][slot])
        bodies[on_dof, 0], bodies[on_dof, 1] = link["body"], link["parent"]
        angular[on_dof] = slot - link["slots"][:, 0] >= link["sliding"]
    of_contact = OF_CONTACTS.mask(sources["kind"])
    return Rows(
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
    )


def _unserved_touches(work: Work) -> Records:
    """Those that wanted rows, and got none."""
    touches = glance(work.touches, glance(work.counts)[TOUCHES])
    wants = (touches["parts"] != 0) | touches["crosses_worlds"]
    return touches.take(np.flatnonzero(wants & (touches["row"] < 0)))


def _wanted_rows(outline: Outline, touches: Records) -> tuple[Records, NDArray[Any]]:
    """The rows that these touches wanted, with their worlds."""
    touches = touches.take(np.argsort(touches["contact"]))
    wanted = touches["parts"] | touches["crosses_worlds"]
    kinds, parts = np.array(_CONTACT_ROWS).T
    contact, which = np.nonzero(wanted[:, None] & (1 << np.arange(len(kinds))))
    lost = touches.take(contact)
    sources = new_records(Source, len(lost))
    for name in ("a", "b", "point_a", "point_b"):
        sources[name] = lost[name]
    sources["kind"], sources["part"] = kinds[which], parts[which]
    sources["element"] = lost["contact"]
    sources["form"] = np.where(ALWAYS_ANGULAR.mask(kinds[which]), Form.TORQUE, Form.FORCE)
    sources["direction"] = lost["normal"]
    sources["error"] = np.where(kinds[which] == RowKind.CONTACT, lost["gap"], 0.0)
    return sources, outline.trees["world"][outline.body_tree[lost["a"]]]
