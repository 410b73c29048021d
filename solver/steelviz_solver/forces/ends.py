"""What the rows of forces share: a Jacobian along a joint's DOFs, and a force as a row.

A force f with the slopes k = -∂f/∂x and d = -∂f/∂v gives the impulse

    λ = h·clamp(f - (d + h·k/4)·(v⁺ - v))

v and v⁺ are the rates of x before and after the step h. So damping is implicit, and a spring
follows the trapezoidal rule, which is stable at any stiffness and loses no energy. As λ = P - W·v⁺,
that is a row with the bias -P/W and the compliance 1/W. With no slope, its two bounds are both h·f.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.forces import Force
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.rows.row import (
    add_end,
    list_row,
    new_row,
    new_source,
    with_ends,
)

MOST_MORE_ENDS = 5  # of a row along a joint, or between two sites
# m/s or rad/s. Where P/W is more, the slope changes nothing, and rounding would fill the residual.
_FASTEST = 1e4


@wp.func
def new_force(value: float) -> Force:
    """Return a force with no slopes and no bounds."""
    return Force(value, 0.0, 0.0, -wp.inf, wp.inf, 0.0)


@inlined
def child_anchor(inputs: Inputs, work: Work, link: Link) -> wp.transform:
    """Return the frame of a joint on its child, in the world."""
    return work.poses[link.body] * inputs.model.joint_X_c[link.joint]


@inlined
def parent_anchor(inputs: Inputs, work: Work, link: Link) -> wp.transform:
    """Return the frame of a joint on its parent, in the world."""
    if link.parent < 0:
        return inputs.model.joint_X_p[link.joint]
    return work.poses[link.parent] * inputs.model.joint_X_p[link.joint]


@inlined
def _weight(work: Work, slot: int, point: wp.vec3, force: wp.vec3, torque: wp.vec3) -> float:
    axis = work.axes[slot]
    wrench = wp.spatial_vector(force, torque + wp.cross(point - axis.centre, force))
    return wp.dot(axis.motion, wrench)


@inlined
def joint_rate(work: Work, link: Link, point: wp.vec3, force: wp.vec3, torque: wp.vec3) -> float:
    """Return J·v of `joint_source` at the start of the step."""
    rate = float(0.0)
    for slot in range(link.slots[0], link.slots[1]):
        rate += _weight(work, slot, point, force, torque) * work.speed[slot]
    return rate


@not_inlined
def joint_source(
    work: Work,
    world: int,
    link: Link,
    kind: int,
    part: int,
    point: wp.vec3,
    force: wp.vec3,
    torque: wp.vec3,
) -> RowSource:
    """Return a source that puts a force at `point`, and a torque, on a joint's own DOFs."""
    shown = wp.normalize(wp.where(wp.length_sq(force) > 0.0, force, torque))
    blank = new_source(kind, link.joint, part, 0.0)
    source = with_ends(blank, EndType.DOF, link.slots[0], -1, point, point, shown)
    for slot in range(link.slots[0], link.slots[1]):
        weight = _weight(work, slot, point, force, torque)
        if source.weight == 0.0:  # the first end says whether the row is angular
            source.a = slot
            source.weight = weight
        elif weight != 0.0:
            end = with_ends(blank, EndType.DOF, slot, -1, point, point, shown)
            end.weight = weight
            add_end(work, world, source, end)
    return source


@not_inlined
def list_force(
    plan: Plan,
    carry: Carry,
    work: Work,
    world: int,
    body: int,
    ends: RowSource,
    force: Force,
    rate: float,
    h: float,
) -> None:
    """List a force along a source's Jacobian, whose J·v is `rate` at the start of the step."""
    source = wp.copy(ends)
    source.error = force.error
    weight = h * (wp.max(force.damping, 0.0) + 0.25 * h * wp.max(force.stiffness, 0.0))
    push = h * force.value + weight * rate
    fixed = h * wp.clamp(force.value, force.lower, force.upper)
    row = new_row(Projection.DRIVE, fixed, fixed)
    if weight > 1e-20 and wp.abs(push) < _FASTEST * weight:
        row = new_row(Projection.DRIVE, h * force.lower, h * force.upper)
        row.compliance = 1.0 / weight
        source.target = -push / weight
        source.cfm_weight = 0.0
    list_row(plan, carry, work, world, body, source, row)


@inlined
def keep_awake(plan: Plan, carry: Carry, world: int, body: int, h: float) -> None:
    """Keep a body's tree from sleeping, since islands know nothing of these forces."""
    if body >= 0 and plan.trees[plan.body_tree[body]].world == world:
        carry.counters[plan.body_tree[body]].quiet_time = -h
