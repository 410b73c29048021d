"""Reads one row of the last step in full."""

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.records import new_records, read_records
from steelviz_solver.data.work import EndType, TraceEntry, Work
from steelviz_solver.kinds import PAIRED
from steelviz_solver.readback import ellipse_scales, in_sweep_order
from steelviz_solver.report import RowDetail
from steelviz_solver.rows.listing import SourceReader


def read_detail(host_plan: HostPlan, work: Work, trace: wp.array | None, shown: int) -> RowDetail:
    """Read the row that has the index `shown` in the last step's report."""
    row_counts = read_records(work.row_counts)
    worlds, indices, sources, outcomes = in_sweep_order(work, row_counts, SourceReader())
    kept = np.flatnonzero(~sources["dropped"])
    if not 0 <= shown < len(kept):
        raise IndexError(f"the last step has {len(kept)} rows, so no row {shown}")
    world, index = int(worlds[kept[shown]]), int(indices[kept[shown]])
    source, outcome = sources[kept[shown]], outcomes[kept[shown]]

    readings = new_records(TraceEntry, 0)
    if trace is not None:
        readings = read_records(trace[world, index], row_counts["traced_sweeps"][world]).copy()
    ends = [source, *read_records(work.more_ends)[world, slice(*source["more_ends"])]]
    entries = np.sum([_jacobian(host_plan, work, end) for end in ends], axis=0)
    slots = np.flatnonzero(entries)
    scale = float(ellipse_scales(sources)[kept[shown]])
    diagonal, compliance = float(outcome["diagonal"]), float(outcome["compliance"])
    return RowDetail(
        dofs=host_plan.slots["dof"][slots],
        jacobian=(entries[slots] / scale).astype(np.float32),
        bias=float(outcome["bias"]) / scale,
        position_bias=float(outcome["correction"]) / scale,
        compliance=compliance,
        effective_mass=scale**2 / diagonal if diagonal else 0.0,
        lower=float(outcome["lower"]) * scale,
        upper=float(outcome["upper"]) * scale,
        partner=shown + 1 - 2 * int(source["part"]) if source["kind"] in PAIRED else -1,
        impulses=readings["impulse"] * scale,
        residuals=readings["residual"],
        unbiased_residuals=readings["unbiased"],
        uppers=readings["bound"] * scale,
    )


def _jacobian(host_plan: HostPlan, work: Work, source: np.void) -> NDArray[np.float64]:
    """Return the part of J, by slot, that the ends a and b give."""
    axes = read_records(work.axes)
    entries = np.zeros(len(axes))
    for side, (end, point) in enumerate((("a", "point_a"), ("b", "point_b"))):
        if source[end] < 0:
            continue
        if source["form"] == EndType.DOF:
            entries[source[end]] += source["weight"]
            continue
        direction = source["direction"] * (1 - 2 * side)
        slot = host_plan.body_slot[source[end]]
        while slot >= 0:
            linear, angular = np.split(axes["motion"][slot], 2)
            moved = linear + np.cross(angular, source[point] - axes["centre"][slot])
            entries[slot] += direction @ (angular if source["form"] == EndType.TORQUE else moved)
            slot = host_plan.slots["parent"][slot]
    return entries
