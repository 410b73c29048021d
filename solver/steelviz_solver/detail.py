"""Reads one row of the last step in full."""

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.planning import Outline
from steelviz_solver.data.records import Records, new_records, read_records
from steelviz_solver.data.work import Form, Law, Reading, Work
from steelviz_solver.readback import in_sweep_order
from steelviz_solver.report import RowDetail, RowKind

_PARTNER = {Law.DISK: 1, Law.RIM: -1}
_FOLLOWS_LOAD = (Law.DISK, Law.RIM, Law.SPIN, Law.TORSION)


def read_detail(outline: Outline, work: Work, trace: wp.array | None, shown: int) -> RowDetail:
    tallies, all_sources = read_records(work.tallies), read_records(work.sources)
    worlds, indices = in_sweep_order(tallies)
    kept = np.flatnonzero(~all_sources["dropped"][worlds, indices])
    if not 0 <= shown < len(kept):
        raise IndexError(f"the last step has {len(kept)} rows, so no row {shown}")
    world, index = worlds[kept[shown]], indices[kept[shown]]
    count = tallies["rows"][world]
    sources, rows = all_sources[world, :count], read_records(work.rows)[world, :count]
    source, row = sources[index], rows[index]
    law = Law(row["law"])

    readings = new_records(Reading, 0)
    if trace is not None:
        readings = read_records(trace)[world, index, : tallies["traced_sweeps"][world]].copy()
    lower, upper = float(row["lower"]), float(row["upper"])
    if law in _FOLLOWS_LOAD:
        upper = _load_bound(sources, rows, row)
        lower = -upper
    entries = _jacobian(outline, work, source)
    slots = np.flatnonzero(entries)
    is_open = source["kind"] == RowKind.CONTACT and source["error"] > 0.0
    idle = law == Law.IDLE
    return RowDetail(
        dofs=outline.slots["dof"][slots],
        jacobian=entries[slots].astype(np.float32),
        bias=0.0 if idle else float(source["target"] + source["correction"]),
        position_bias=0.0 if idle or is_open else float(source["correction"]),
        compliance=float(row["compliance"]),
        effective_mass=0.0 if idle else 1.0 / float(row["diagonal"]),
        lower=lower,
        upper=upper,
        partner=shown + _PARTNER[law] if law in _PARTNER else -1,
        impulses=readings["impulse"],
        residuals=readings["residual"],
        unbiased_residuals=readings["unbiased"],
        uppers=readings["bound"],
    )


def _load_bound(sources: Records, rows: Records, row: np.void) -> float:
    ring = [int(row["patch"])]
    while (member := int(rows["patch"][ring[-1]])) != ring[0]:
        ring.append(member)
    bound = row["upper"] * (rows["impulse"][ring] - rows["lower"][ring]).sum()
    if row["law"] == Law.TORSION:
        pairs = [i + 1 for i in ring if i + 1 < len(rows)]
        rubbing = [i for i in pairs if sources["kind"][i] == RowKind.FRICTION]
        bound -= row["lower"] * sum(np.hypot(*rows["impulse"][i : i + 2]) for i in rubbing)
    return max(float(bound), 0.0)


def _jacobian(outline: Outline, work: Work, source: np.void) -> NDArray[np.float64]:
    """By slot."""
    axes = read_records(work.axes)
    entries = np.zeros(len(axes))
    for side, (end, point) in enumerate((("a", "point_a"), ("b", "point_b"))):
        if source[end] < 0:
            continue
        if source["form"] == Form.DOF:
            entries[source[end]] += source["weights"][side]
            continue
        direction = source["direction"] * (1 - 2 * side)
        slot = outline.body_slot[source[end]]
        while slot >= 0:
            linear, angular = np.split(axes["motion"][slot], 2)
            moved = linear + np.cross(angular, source[point] - axes["centre"][slot])
            entries[slot] += direction @ (angular if source["form"] == Form.TORQUE else moved)
            slot = outline.slots["parent"][slot]
    return entries
