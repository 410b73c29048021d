"""Free motion: the velocity that the step would end with if there were no rows.

    v̂ = v + h·H̃⁻¹·(joint forces - C)

v is the DOFs' velocity, h the step, and H̃ the mass matrix with what `forces` adds. C is the force
on the DOFs that holds the bodies against gravity, `body_f`, and Coriolis and gyroscopic terms.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.cache import is_kinematic
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, Tree
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics.factor import add_velocity, factorize, whiten
from steelviz_solver.dynamics.forces import joint_force
from steelviz_solver.dynamics.gyroscope import gyroscopic_step
from steelviz_solver.dynamics.tree_mass import TreeMass, is_rigid, tree_mass
from steelviz_solver.spatial import read_vec3, rotation_matrix, wrench_from


@inlined
def is_skipped(inputs: Inputs, carry: Carry, tree: int) -> bool:
    """Return whether the tree sleeps, and gets neither dynamics nor rows for it."""
    return carry.counters[tree].asleep and inputs.tuning[0].sleep_skip_constraints


@inlined
def sum_subtrees(plan: Plan, work: Work, tree: Tree) -> None:
    """Add to each body's wrench in `body_sum` those of all the bodies beyond it."""
    for index in range(tree.links[1] - 1, tree.links[0] - 1, -1):
        link = plan.links[index]
        if link.parent >= 0:
            lever = work.motions[link.body].centre - work.motions[link.parent].centre
            passed = wrench_from(work.body_sum[link.body], lever)
            work.body_sum[link.parent] = work.body_sum[link.parent] + passed


@inlined
def _free_impulses(plan: Plan, inputs: Inputs, work: Work, tree: Tree) -> None:
    """Write h·(joint forces - C) to `work.u`."""
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        work.body_sum[body] = work.motions[body].bias
    sum_subtrees(plan, work, tree)
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        wrench = work.body_sum[link.body]
        for at in range(link.slots[0], link.slots[1]):
            force = joint_force(inputs, plan.slots[at], link.kind, work.speed[at])
            work.u[at] = inputs.h * (force - wp.dot(work.axes[at].motion, wrench))


@inlined
def _add_gyroscopic_term(plan: Plan, inputs: Inputs, work: Work, tree: Tree) -> None:
    """Add the gyroscopic term to v̂. It leaves the velocity of the centre of mass as it is."""
    root = plan.links[tree.links[0]]
    whole = TreeMass()
    whole.inertia = work.motions[root.body].inertia
    if tree.is_welded != 0:
        whole = tree_mass(plan, inputs, work, tree)
    base = rotation_matrix(wp.transform_get_rotation(inputs.model.joint_X_p[root.joint]))
    inertia = wp.transpose(base) * whole.inertia * base
    armature = read_vec3(inputs.cache.joint_armature, root.dof + 3)
    first = root.slots[0]
    before = read_vec3(work.predicted, first + 3)
    spin = gyroscopic_step(inertia, armature, before, inputs.h)
    for k in range(3):
        work.predicted[first + 3 + k] = spin[k]
    if tree.is_welded != 0:
        swing = wp.cross(spin - before, wp.transpose(base) * whole.offset)
        for k in range(3):
            work.predicted[first + k] = work.predicted[first + k] - swing[k]


@wp.kernel
def predict(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Factor a tree's H̃ where that is due, and write v̂ to `work.predicted`."""
    index = work.tree_order[wp.tid()]
    tree = plan.trees[index]
    counters = carry.counters[index]
    if is_skipped(inputs, carry, index):
        carry.counters[index].factor_h = 0.0
        return

    # This reads the tree from its root on, and so lets a CPU fetch ahead, which factoring does not.
    _free_impulses(plan, inputs, work, tree)
    interval = inputs.tuning[0].update_mass_matrix_interval
    if counters.factor_age >= interval or counters.factor_h != inputs.h:
        factorize(plan, inputs, carry, work, tree)
        counters.factor_age = 0
        counters.factor_h = inputs.h
    counters.factor_age = counters.factor_age + 1
    carry.counters[index] = counters

    whiten(plan, carry, work, tree, work.u)
    add_velocity(plan, carry, work, tree, work.speed, work.u, work.predicted)
    root = plan.links[tree.links[0]]
    if is_rigid(plan, inputs, tree) and not is_kinematic(inputs.cache.body_flags[root.body]):
        _add_gyroscopic_term(plan, inputs, work, tree)
