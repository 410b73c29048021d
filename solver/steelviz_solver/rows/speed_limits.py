"""Velocity limits of joints, and the caps on a free body's speed along each world axis.

Each is a clamp, -limit ≤ J·v ≤ limit: a visit removes the excess, and never takes back an earlier
impulse. It counts as two rows of the capacity, as in Newton, which has one for each side.
J is the row's Jacobian, and v the DOFs' velocity.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, Slot, Tree
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.work import ARTICULATION, FREE_BODY, EndType, Work
from steelviz_solver.dynamics.forces import drive_weight, drives_are_rows
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    append,
    dof_entry,
    dof_source,
    is_active,
    is_active_dof,
    new_row,
    new_source,
    reserve_rows,
    with_ends,
)
from steelviz_solver.spatial import world_axis


@wp.func
def _is_limit(limit: float) -> bool:
    return limit > 0.0 and limit < wp.inf


@inlined
def _is_fused(inputs: Inputs, slot: Slot) -> bool:
    """Return whether Newton keeps this limit in the drive's row, with no room, gate or `cfm`."""
    tuning = inputs.tuning[0]
    fuses = tuning.fuse_joint_velocity_limits and drives_are_rows(inputs)
    gated_out = not wp.isfinite(tuning.velocity_limit_activation_fraction)
    return fuses and not gated_out and drive_weight(inputs, slot) > 0.0


@inlined
def _is_scaled(plan: Plan, inputs: Inputs, slot: Slot) -> bool:
    responds = inputs.cache.body_responds[plan.links[slot.link].body]
    return slot.coord >= 0 and responds and not _is_fused(inputs, slot)


@inlined
def scale_to_speed_limits(plan: Plan, inputs: Inputs, work: Work, tree: Tree) -> None:
    """Scale all of a tree's joint speeds down if one starts above its limit."""
    if not inputs.tuning[0].enable_joint_velocity_limits:
        return
    ratio = float(1.0)
    for at in range(tree.slots[0], tree.slots[1]):
        limit = inputs.model.joint_velocity_limit[plan.slots[at].dof]
        speed = wp.abs(work.speed[at])
        if _is_limit(limit) and speed > limit and _is_scaled(plan, inputs, plan.slots[at]):
            ratio = wp.min(ratio, limit / speed)
    for at in range(tree.slots[0], tree.slots[1]):
        if _is_scaled(plan, inputs, plan.slots[at]):
            work.speed[at] = work.speed[at] * ratio


@inlined
def _add_joint_limits(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    if not inputs.tuning[0].enable_joint_velocity_limits:
        return
    slots = plan.worlds[world].slots
    for at in range(slots[0], slots[1]):
        slot = plan.slots[at]
        if slot.coord < 0 or not is_active_dof(plan, inputs, carry, at):
            continue
        limit = inputs.model.joint_velocity_limit[slot.dof]
        fused = _is_fused(inputs, slot)
        gate = inputs.tuning[0].velocity_limit_activation_fraction * limit
        if _is_limit(limit) and (fused or wp.abs(work.speed[at]) >= gate):
            source = dof_source(plan, work, RowKind.VELOCITY_LIMIT, at, 1.0, 0.0)
            source.cfm_weight = wp.where(fused, 0.0, 1.0)
            count = wp.where(fused, 0, 2)
            fits = reserve_rows(carry, work, world, ARTICULATION, count, dof_entry(plan, at))
            append(work, world, source, new_row(Projection.CLAMP, -limit, limit), fits)


@inlined
def _add_body_limits(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    trees = plan.worlds[world].trees
    for index in range(trees[0], trees[1]):
        tree = plan.trees[index]
        link = plan.links[tree.links[0]]
        linear = inputs.steel.rigid_body_max_linear_velocity[link.body]
        angular = inputs.steel.rigid_body_max_angular_velocity[link.body]
        capped = tree.is_free_body != 0 and (_is_limit(linear) or _is_limit(angular))
        if not capped or not is_active(plan, inputs, carry, link.body):
            continue
        motion = work.motions[link.body]
        for k in range(link.slots[1] - link.slots[0]):
            limit = wp.where(k < 3, linear, angular)
            gate = inputs.tuning[0].velocity_limit_activation_fraction * limit
            if _is_limit(limit) and wp.abs(motion.twist[k]) >= gate:
                source = with_ends(
                    new_source(RowKind.VELOCITY_LIMIT, link.joint, k, 0.0),
                    wp.where(k < 3, EndType.FORCE, EndType.TORQUE),
                    link.body,
                    -1,
                    motion.centre,
                    motion.centre,
                    world_axis(k % 3),
                )
                fits = reserve_rows(carry, work, world, FREE_BODY, 2, tree.entry)
                append(work, world, source, new_row(Projection.CLAMP, -limit, limit), fits)


def most_rows(contents: Contents, options: Options) -> Room:
    """Return the room for the joints' limits. `sizing` adds that for a free body's six."""
    return Room(2 * contents.dofs * bool(options["enable_joint_velocity_limits"]))


@inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List the velocity limits of joints, and then the caps of free bodies."""
    _add_joint_limits(plan, inputs, carry, work, world)
    _add_body_limits(plan, inputs, carry, work, world)
