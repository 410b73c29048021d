"""Projects impulses, forces and masses onto each of `ModelFacts.axes`."""

from typing import NamedTuple

import numpy as np

from steelviz.analysis.findings.mass_matrix import screws
from steelviz.analysis.findings.segment import Segment, once_for_a_model, once_for_a_segment
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    to_local,
    unrotate,
)
from steelviz.sim.measures.launching import Packed, pack
from steelviz.sim.measures.levers import Levers, project_forces, project_inertias, project_rows

_LEAST = 1e-12  # kg or kg·m², for an axis that moves no mass


class RowEfforts(NamedTuple):
    """Rows' impulses on joint axes, with an entry for each axis between a row's two bodies."""

    row: Array
    axis: Array
    impulse: Array  # N·s or N·m·s, on that axis


def row_efforts(segment: Segment, chosen: Array) -> RowEfforts:
    """The impulses that these rows of contacts put on the joints between their bodies."""
    rows = segment.rows
    room = int(np.diff(segment.facts.carries.indptr)[rows.bodies[chosen]].sum())
    found, impulses, count = np.empty((2, room), np.int64), np.empty(room), np.zeros(1, np.int32)
    given = segment.packed, rows.packed, _levers(segment), chosen, rows.steps_of(chosen)
    project_rows(*given, found, impulses, count)
    return RowEfforts(found[0, : count[0]], found[1, : count[0]], impulses[: count[0]])


def force_efforts(segment: Segment, at: int, bearers: Array, forces: Array) -> Array:
    """The force or torque on each axis, of forces at the bodies' centres that these bodies bear."""
    efforts, bodies = np.zeros(len(segment.facts.axes)), segment.packed_model.bodies
    project_forces(segment.packed, bodies, _levers(segment), at, bearers, forces, efforts)
    return efforts


def axis_inertias(segment: Segment, at: int = 0) -> Array:
    """The inertia of each axis while all others are locked: the diagonal of the mass matrix."""
    model = segment.model
    return inertias_with(segment, at, model["body_inertia"])


def inertias_with(segment: Segment, at: int, body_inertia: Array) -> Array:
    """Return what `axis_inertias` would, if the bodies had these inertias."""
    inertias: Array = (
        segment.model["joint_armature"][segment.facts.axes].astype(np.float64) + _LEAST
    )
    bodies, tensors = segment.packed_model.bodies, np.ascontiguousarray(body_inertia, np.float64)
    project_inertias(segment.packed, bodies, _levers(segment), at, tensors, inertias)
    return inertias


def _levers(segment: Segment) -> Packed:
    """Only in a D6 joint does an axis move within its link. A start may be off its joints."""
    moves = _has_d6(segment) or not segment.is_undisturbed
    return (_segment_levers if moves else _model_levers)(segment)


@once_for_a_model
def _has_d6(segment: Segment) -> bool:
    return "d6" in segment.facts.joints.kind


def _levers_at_start(segment: Segment) -> Packed:
    facts, start = segment.facts, np.vstack([segment.given["body_q"][0], IDENTITY])
    direction, pivot = screws(segment, facts.axes, start, segment.given["joint_q"][0])
    link = facts.dof_body[facts.axes]
    return pack(
        Levers,
        starts=facts.carries.indptr,
        axes=facts.carries.indices,
        link=link,
        turns=facts.dof_turns[facts.axes],
        direction=unrotate(start[link, 3:], direction),
        pivot=to_local(start[link], pivot),
    )


_segment_levers = once_for_a_segment(_levers_at_start)
_model_levers = once_for_a_model(_levers_at_start)
