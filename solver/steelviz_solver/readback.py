"""Copies the rows and capacities of the last step to the host."""

from dataclasses import fields, replace
from typing import Any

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
from steelviz_solver.report import RowKind, Rows, StepReport, Usage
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


def has_stepped(work: Work) -> bool:
    return bool(work.counts.numpy()[FOUND] >= 0)


def read_report(outline: Outline, carry: Carry, work: Work, trace: wp.array | None) -> StepReport:
    tallies = read_records(work.tallies)
    world, index, sources, outcomes = in_sweep_order(work, tallies)
    sweeps = int(tallies["traced_sweeps"][0]) if trace is not None else 0
    traced = new_records(Reading, len(world) * sweeps).reshape(len(world), sweeps)
    if trace is not None and traced.size:
        traced = read_records(trace[:, : int(index.max()) + 1])[world, index, :sweeps]
    listed = replace(
        _describe(outline, sources, world),
        impulse=outcomes["impulse"],
        residual=outcomes["residual"],
        impulses=traced["impulse"],
        residuals=traced["residual"],
    )
    lost, lost_world = _dropped_contacts(outline, work)
    dropped = sources["dropped"]
    if not len(lost) and not dropped.any():  # the usual step
        return StepReport(listed, _take(listed, slice(0)), read_usage(carry, work))
    return StepReport(
        rows=_take(listed, ~dropped),
        dropped=_describe(
            outline, np.append(sources[dropped], lost), np.append(world[dropped], lost_world)
        ),
        usage=read_usage(carry, work),
    )


def _take(rows: Rows, chosen: slice | NDArray[np.bool_]) -> Rows:
    return Rows(*(getattr(rows, field.name)[chosen] for field in fields(Rows)))


def read_usage(carry: Carry, work: Work) -> tuple[Usage, ...]:
    needed, peak = read_records(work.tallies)["needed"], read_records(carry.marks)["needed"]
    counts = work.counts.numpy()
    rows = (
        Usage(option, work.capacity[buffer], needed[:, buffer].copy(), peak[:, buffer].copy())
        for buffer, option in _BUFFER_OPTIONS.items()
    )
    found = np.maximum(counts[[FOUND]], 0)
    most = carry.contact_mark.numpy().copy()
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
    watermarks = {"contact_high_water": int(carry.contact_mark.numpy()[0])}
    for name, values in columns.items():
        watermarks[f"articulation_{name}"] = int(values[ARTICULATION])
        watermarks[f"free_body_{name}"] = int(values[FREE_BODY])
        watermarks[f"propagation_{name}"] = 0  # a buffer that only Newton has
    return watermarks


def in_sweep_order(work: Work, tallies: Records) -> tuple[Indices, Indices, Records, Records]:
    """Each row's world, index, source and outcome. Clamps are swept last, and stored earlier."""
    world, index = expand(tallies["rows"].astype(np.int64))
    clamps = tallies["clamps"][world]
    order = np.lexsort((index, (clamps[:, 0] <= index) & (index < clamps[:, 1]), world))
    world, index = world[order], index[order]
    place, count = tallies["first_outcome"][world] + index, len(order)
    return world, index, read_sources(work, count)[place], read_records(work.outcomes, count)[place]


def _describe(outline: Outline, sources: Records, world: NDArray[Any]) -> Rows:
    """Rows that carry no impulse yet."""
    bodies = np.column_stack([sources["a"], sources["b"]])
    angular = sources["form"] == Form.TORQUE
    on_dof = sources["form"] == Form.DOF
    slot = sources["a"][on_dof]
    link = outline.links[outline.slots["link"][slot]]
    bodies[on_dof] = np.column_stack([link["body"], link["parent"]])
    angular[on_dof] = slot - link["slots"][:, 0] >= link["sliding"]
    of_contact = sources["kind"] >= RowKind.CONTACT
    count = len(sources)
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
        impulse=np.zeros(count, np.float32),
        residual=np.zeros(count, np.float32),
        impulses=np.zeros((count, 0), np.float32),
        residuals=np.zeros((count, 0), np.float32),
    )


def _dropped_contacts(outline: Outline, work: Work) -> tuple[Records, NDArray[Any]]:
    """The rows that contacts wanted and did not get, with their worlds."""
    touches = read_records(work.touches, work.counts.numpy()[TOUCHES])
    touches = touches[(touches["row"] < 0) & ((touches["parts"] != 0) | touches["crosses_worlds"])]
    touches = touches[np.argsort(touches["contact"])]
    wanted = touches["parts"] | touches["crosses_worlds"]
    kinds, parts = np.array(_CONTACT_ROWS).T
    contact, which = np.nonzero(wanted[:, None] & (1 << np.arange(len(kinds))))
    lost = touches[contact]
    sources = new_records(Source, len(lost))
    for name in ("a", "b", "point_a", "point_b"):
        sources[name] = lost[name]
    sources["kind"], sources["part"] = kinds[which], parts[which]
    sources["element"] = lost["contact"]
    sources["form"] = np.where(kinds[which] > RowKind.FRICTION, Form.TORQUE, Form.FORCE)
    sources["direction"] = lost["normal"]
    sources["error"] = np.where(kinds[which] == RowKind.CONTACT, lost["gap"], 0.0)
    return sources, outline.trees["world"][outline.body_tree[lost["a"]]]
