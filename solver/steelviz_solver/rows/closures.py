"""Loop closures: three point rows, and two more for a hinge or three for a weld.

    point rows       φ = e·(child's anchor - parent's)     e along the world's x, y and z
    rotation rows    φ = e·(child's turn from the parent)  e across the hinge, or the world's axes
    b = βφ/h         λ is unbounded

φ is a row's error, b its bias, λ its impulse, J its Jacobian, β `baumgarte`, and h the step.
Steel scales each row to ‖J‖ = 1. Only `cfm` can tell, so here it is weighted by ‖J‖² instead,
and the row keeps its units. A row that the tree already holds (‖J‖² ≤ 1e-8) stays idle.

`steel:equality_softness` makes the rows `soft` ones. As in MuJoCo, they share one impedance, which
follows the length of (gap, s·turn), and a rotation row has the inverse inertia over s². s is half
of the torque scale.
"""

import numpy as np
import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.gather import pose_of
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.joints import CLOSURE_ROWS
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room, lengths
from steelviz_solver.data.work import ARTICULATION, EndType, RowSource, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    append,
    entry_of,
    is_active,
    new_row,
    new_source,
    reserve_rows,
    with_ends,
    wrench_about,
)
from steelviz_solver.rows.soft import is_soft, soften
from steelviz_solver.softness import (
    INVERSE_INERTIA,
    INVERSE_MASS,
    TORQUE_SCALE,
    SoftnessVector,
    softness_at,
)
from steelviz_solver.spatial import perpendicular, rotation_vector, world_axis

_HELD_BY_THE_TREE = 1e-8


@inlined
def _squared_norm(plan: Plan, work: Work, source: RowSource, last_slots: wp.vec2i) -> float:
    """Return ‖J‖², walking up from both sides so that shared DOFs cancel."""
    slots = wp.vec2i(last_slots)
    total = float(0.0)
    while wp.max(slots) >= 0:
        slot = wp.max(slots)
        axis = work.axes[slot]
        entry = float(0.0)
        for side in range(2):
            if slots[side] == slot:
                entry += wp.dot(axis.motion, wrench_about(source, side, axis.centre))
                slots[side] = plan.slots[slot].parent
        total += entry * entry
    return total


@wp.func
def _hinge_tilt(child_axis: wp.vec3, parent_axis: wp.vec3) -> wp.vec3:
    """Return the turn of the child's hinge from the nearer direction of the parent's."""
    return wp.cross(parent_axis, child_axis) * wp.sign(wp.dot(parent_axis, child_axis))


@wp.func
def _of_rotation(softness: SoftnessVector) -> SoftnessVector:
    own = SoftnessVector(softness)
    scale = wp.max(0.5 * softness[TORQUE_SCALE], 1e-6)
    own[INVERSE_MASS] = softness[INVERSE_INERTIA] / (scale * scale)
    return own


def most_rows(contents: Contents, options: Options) -> Room:
    worlds, kinds = contents.host_plan.worlds, contents.host_plan.closures["kind"].tolist()
    world = np.repeat(np.arange(len(worlds)), lengths(worlds["closures"]))
    return Room(contents.sum_by_world(world, np.array([CLOSURE_ROWS[kind] for kind in kinds])))


@not_inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List the rows of each enabled closure that has a side which can move."""
    closures = plan.worlds[world].closures
    for index in range(closures[0], closures[1]):
        closure = plan.closures[index]
        if not inputs.model.joint_enabled[closure.joint]:
            continue
        moving = wp.vec2i(-1, -1)
        if is_active(plan, inputs, carry, closure.child):
            moving[0] = plan.body_slot[closure.child]
        if is_active(plan, inputs, carry, closure.parent):
            moving[1] = plan.body_slot[closure.parent]
        if wp.max(moving) < 0:
            continue

        child = work.poses[closure.child] * inputs.model.joint_X_c[closure.joint]
        parent = pose_of(work.poses, closure.parent) * inputs.model.joint_X_p[closure.joint]
        point_a = wp.transform_get_translation(child)
        point_b = wp.transform_get_translation(parent)
        gap = point_a - point_b

        count = int(3)
        turn = wp.vec3()
        across = wp.identity(3, dtype=float)
        if closure.kind == JointType.FIXED:
            count = 6
            turn = rotation_vector(wp.transform_get_rotation(child * wp.transform_inverse(parent)))
        elif closure.kind == JointType.REVOLUTE:
            count = 5
            hinge = wp.normalize(inputs.model.joint_axis[closure.dof])
            turn = _hinge_tilt(
                wp.transform_vector(child, hinge), wp.transform_vector(parent, hinge)
            )
            across[0] = wp.transform_vector(parent, perpendicular(hinge))
            across[1] = wp.transform_vector(parent, wp.cross(hinge, perpendicular(hinge)))

        softness = softness_at(inputs.steel.equality_softness, closure.joint)
        distance = wp.length(wp.spatial_vector(gap, 0.5 * softness[TORQUE_SCALE] * turn))
        # At one point, the two impulses are no couple across an open gap. A spring has two ends.
        if wp.min(moving) >= 0 and not is_soft(softness, distance):
            point_a -= 0.5 * gap
            point_b = wp.vec3(point_a)

        fits = reserve_rows(carry, work, world, ARTICULATION, count, entry_of(plan, closure.child))
        for part in range(count):
            direction = wp.where(part < 3, world_axis(part % 3), across[part % 3])
            error = wp.dot(direction, wp.where(part < 3, gap, turn))
            source = with_ends(
                new_source(RowKind.CLOSURE, closure.joint, part, error),
                wp.where(part < 3, EndType.FORCE, EndType.TORQUE),
                closure.child,
                closure.parent,
                point_a,
                point_b,
                direction,
            )
            source.correction = inputs.tuning[0].baumgarte * error / inputs.h
            own = wp.where(part < 3, softness, _of_rotation(softness))
            source = soften(inputs, source, own, distance)
            source.cfm_weight = _squared_norm(plan, work, source, moving)
            projection = wp.where(
                source.cfm_weight > _HELD_BY_THE_TREE, Projection.BOX, Projection.IDLE
            )
            append(work, world, source, new_row(projection, -wp.inf, wp.inf), fits)
