"""Projects impulses, forces and masses onto each of `ModelFacts.axes`.

With a hinge's axis a through the point p, a force f at x gives the torque a·((x - p) × f). On a
slide it gives the force a·f.
"""

from typing import NamedTuple

import numpy as np

from steelviz.analysis.findings.mass_matrix import screws
from steelviz.analysis.findings.segment import Segment, once_for_a_segment
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    cross,
    dot,
    rotate,
    to_local,
    to_world,
    unrotate,
)

_LEAST = 1e-12  # kg or kg·m², for an axis that moves no mass


class RowEfforts(NamedTuple):
    """Rows' impulses on joint axes, with an entry for each axis between a row's two bodies."""

    row: Array
    axis: Array
    impulse: Array  # N·s or N·m·s, on that axis


def row_efforts(segment: Segment, chosen: Array) -> RowEfforts:
    """The impulses that these rows of contacts put on the joints between their bodies."""
    facts, rows = segment.facts, segment.rows
    first, second = rows.bodies[chosen].T
    between = (facts.carries[first] - facts.carries[second]).tocoo()
    row, axis = chosen[between.row], between.col
    direction, pivot = _axes_at(segment, axis, rows.steps_of(chosen)[between.row])
    turns, push = facts.dof_turns[facts.axes[axis]], rows.direction[row]
    of_force = np.where(turns[:, None], cross(direction, rows.point[row] - pivot), direction)
    motion = np.where(rows.angular[row, None], direction * turns[:, None], of_force)
    return RowEfforts(row, axis, between.data * dot(motion, push) * rows.impulse[row])


def force_efforts(segment: Segment, at: int, bodies: Array, points: Array, forces: Array) -> Array:
    """The force or torque on each axis, of forces that act on these bodies at these points."""
    facts = segment.facts
    sums = facts.carries[bodies].T @ np.hstack([forces, cross(points, forces)])
    direction, pivot = _axes_at(segment, np.arange(len(facts.axes)), at)
    torque = sums[:, 3:] - cross(pivot, sums[:, :3])
    return dot(direction, np.where(facts.dof_turns[facts.axes, None], torque, sums[:, :3]))


def axis_inertias(segment: Segment, at: int = 0) -> Array:
    """The inertia of each axis while all others are locked: the diagonal of the mass matrix."""
    model = segment.model
    return inertias_with(segment, at, model["body_inertia"])


def inertias_with(segment: Segment, at: int, body_inertia: Array) -> Array:
    """Return what `axis_inertias` would, if the bodies had these inertias."""
    facts, model, carried = segment.facts, segment.model, segment.facts.carries.tocoo()
    body, axis = carried.row, carried.col
    direction, pivot = _axes_at(segment, axis, at)
    arm = cross(direction, segment.centres[at, body] - pivot)
    local = unrotate(segment.given["body_q"][at, body, 3:], direction)
    mass = model["body_mass"][body]
    turning = mass * dot(arm, arm) + np.einsum("ni,nij,nj->n", local, body_inertia[body], local)
    shares = np.where(facts.dof_turns[facts.axes[axis]], turning, mass)
    own = model["joint_armature"][facts.axes] + _LEAST
    return np.asarray(np.bincount(axis, shares, len(facts.axes)) + own)


def _axes_at(segment: Segment, axis: Array, at: Array | int) -> tuple[Array, Array]:
    """Return the directions of these axes and a point on each, carried along with their links."""
    facts = segment.facts
    direction, pivot = _own_axes(segment)
    now = segment.given["body_q"][at, facts.dof_body[facts.axes[axis]]].astype(np.float64)
    return rotate(now[:, 3:], direction[axis]), to_world(now, pivot[axis])


@once_for_a_segment
def _own_axes(segment: Segment) -> tuple[Array, Array]:
    """Return each axis's direction and a point on it in its link's frame, at the first step."""
    facts, start = segment.facts, np.vstack([segment.given["body_q"][0], IDENTITY])
    direction, pivot = screws(segment, facts.axes, start, segment.given["joint_q"][0])
    links = start[facts.dof_body[facts.axes]]
    return unrotate(links[:, 3:], direction), to_local(links, pivot)
