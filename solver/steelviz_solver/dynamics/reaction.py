"""The wrench that each joint passes to its child, by inverse dynamics.

It is what the bodies beyond the joint needed for their accelerations, less what gravity,
`body_f` and the rows between bodies gave them. Rows in joint space act through the joint.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import NO_JOINT, Plan, Tree
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.dynamics.factor import add_velocity
from steelviz_solver.dynamics.predict import is_skipped, sum_subtrees
from steelviz_solver.dynamics.tree_mass import is_rigid, tree_mass
from steelviz_solver.rows.contacts import contact_source, kept_rows
from steelviz_solver.rows.row import listed_source, wrench_about
from steelviz_solver.spatial import twist_at

# Worlds that share a body add their wrenches as integers, whose sum is the same in any order.
_PER_NEWTON = float(2**26)


@inlined
def _needed_wrenches(
    plan: Plan, inputs: Inputs, work: Work, tree: Tree, v: wp.array[float]
) -> None:
    """Write to `body_sum` the wrenches that reach the DOF speeds `v` in one step."""
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        gained = wp.spatial_vector()
        if link.parent >= 0:
            lever = work.motions[link.body].centre - work.motions[link.parent].centre
            gained = twist_at(work.body_sum[link.parent], lever)
        for slot in range(link.slots[0], link.slots[1]):
            gained += work.axes[slot].motion * ((v[slot] - work.speed[slot]) / inputs.h)
        work.body_sum[link.body] = gained
    rigid = is_rigid(plan, inputs, tree)
    centre = work.motions[plan.links[tree.links[0]].body].centre
    if rigid and tree.is_welded != 0:
        centre += tree_mass(plan, inputs, work, tree).offset
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        motion = work.motions[body]
        force = inputs.model.body_mass[body] * wp.spatial_top(work.body_sum[body])
        torque = motion.inertia * wp.spatial_bottom(work.body_sum[body])
        if rigid:  # its bias leaves these out
            spin = wp.spatial_bottom(motion.twist)
            inward = wp.cross(spin, wp.cross(spin, motion.centre - centre))
            force += inputs.model.body_mass[body] * inward
            torque += wp.cross(spin, motion.inertia * spin)
        work.body_sum[body] = motion.bias + wp.spatial_vector(force, torque)


@wp.kernel
def find_free_loads(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Write to `body_sum` the joints' wrenches in free motion, which load their friction."""
    index = work.tree_order[wp.tid()]
    tree = plan.trees[index]
    is_needed = bool(False)
    for slot in range(tree.slots[0], tree.slots[1]):
        if inputs.steel.joint_friction_load_coefficient[plan.slots[slot].dof] > 0.0:
            is_needed = True
    if is_needed and not is_skipped(inputs, carry, index):
        _needed_wrenches(plan, inputs, work, tree, work.predicted)
        sum_subtrees(plan, work, tree)


@wp.kernel
def find_needed_wrenches(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Write to `body_sum` the wrench that gave each body its acceleration."""
    own = work.tree_order[wp.tid()]
    if not carry.counters[own].asleep:
        tree = plan.trees[own]
        add_velocity(plan, carry, work, tree, work.predicted, work.u, work.solved)
        _needed_wrenches(plan, inputs, work, tree, work.solved)
    if work.foreign_loads:
        for index in range(plan.trees[own].links[0], plan.trees[own].links[1]):
            for k in range(6):
                work.foreign_loads[plan.links[index].body, k] = wp.int64(0)


@inlined
def _subtract(plan: Plan, work: Work, world: int, source: RowSource, force: float) -> None:
    for side in range(wp.where(source.form == EndType.DOF, 0, 2)):
        body = wp.where(side == 0, source.a, source.b)
        if body >= 0:
            wrench = wrench_about(source, side, work.motions[body].centre) * force
            if plan.trees[plan.body_tree[body]].world == world:
                work.body_sum[body] = work.body_sum[body] - wrench
            elif wp.isfinite(wrench):  # a NaN stays in its own world
                for k in range(6):
                    wp.atomic_add(work.foreign_loads, body, k, wp.int64(wrench[k] * _PER_NEWTON))


@wp.kernel
def subtract_rows(plan: Plan, inputs: Inputs, work: Work) -> None:
    """Take the wrenches of a world's rows off those that its bodies needed."""
    world = wp.tid()
    counts = work.row_counts[world]
    for row in range(counts.clamps[1]):
        force = work.outcomes[counts.first_outcome + row].impulse / inputs.h
        source = listed_source(work, world, row)
        _subtract(plan, work, world, source, force)
        for end in range(source.more_ends[0], source.more_ends[1]):
            _subtract(plan, work, world, work.more_ends[world, end], force)
    for contact_index in range(counts.contacts[0], counts.contacts[1]):
        contact = work.contacts[contact_index]
        for offset in range(kept_rows(contact)):
            force = work.outcomes[counts.first_outcome + contact.row + offset].impulse / inputs.h
            _subtract(
                plan, work, world, contact_source(work, contact_index, contact, offset), force
            )


@inlined
def _subtract_foreign_loads(plan: Plan, work: Work, tree: Tree) -> None:
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        wrench = work.body_sum[body]
        for k in range(6):
            wrench[k] -= float(work.foreign_loads[body, k]) / _PER_NEWTON
        work.body_sum[body] = wrench


@wp.kernel
def sum_reactions(plan: Plan, carry: Carry, work: Work) -> None:
    """Sum the wrenches towards the root. A sleeping tree keeps those that it had."""
    own = work.tree_order[wp.tid()]
    if not carry.counters[own].asleep:
        tree = plan.trees[own]
        if work.foreign_loads:
            _subtract_foreign_loads(plan, work, tree)
        sum_subtrees(plan, work, tree)
        for index in range(tree.links[0], tree.links[1]):
            link = plan.links[index]
            wrench = work.body_sum[link.body]
            carry.reactions[link.body] = wrench * wp.where(link.kind == NO_JOINT, 0.0, 1.0)
