"""Keeps a spinning tree of several links from gaining energy, or drifting away.

Free motion takes the Coriolis and gyroscopic terms C(q, v) at the velocity v that the step starts
with. That adds up to h·ω² of the energy in each second, for a step h and a spin ω. With v⁺ the
velocity that the step ends with, the implicit midpoint rule has no such drift:

    v⁺ ← v⁺ - h·H̃⁻¹·(C(q, m) - C(q, v))        m = (v + v⁺)/2

It is solved by repeating the line, after the sweep, so that m holds the rows' impulses too. It
costs several passes along the tree, so only a tree that spins as a whole gets it: ω = I⁻¹·L, as
`tree_mass` defines them. All others step as in Newton's solver.

The DOFs of a free joint move the root's centre of mass in a straight line, where it is the whole
tree's that should go so. For a spinning tree in flight, and for bodies that are welded into one,
this stage finds how that centre must move, and `integrate` then shifts the tree to follow it.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan, Tree
from steelviz_solver.data.work import BodyMotion, CentrePath, EndType, Work
from steelviz_solver.dynamics.factor import add_velocity, whiten
from steelviz_solver.dynamics.kinematics import Placement, add_to_parent, is_floating
from steelviz_solver.dynamics.predict import sum_subtrees
from steelviz_solver.dynamics.tree_mass import TreeMass, is_rigid, moving_mass, tree_mass
from steelviz_solver.rows.row import end_count, end_of, listed_source
from steelviz_solver.spatial import twist_at

# The least h·ω², in 1/s. What touches the ground or hangs on a joint has losses to set against it.
_LEAST_GAIN_IN_FLIGHT = 0.05
_LEAST_GAIN_IF_SUPPORTED = 0.5
_PLANAR = 1e-6  # the squared sine of an angle between a link's ω and L
_MOST_PASSES = 10  # cut short at 2, 6 or 10 passes, the rule loses energy and never gains any
_CONVERGED = 1e-13  # of the energy of the spin, in the last pass's change


@inlined
def _fastest_spin_squared(plan: Plan, work: Work, tree: Tree) -> float:
    fastest = float(0.0)
    for index in range(tree.links[0], tree.links[1]):
        spin = wp.spatial_bottom(work.motions[plan.links[index].body].twist)
        fastest = wp.max(fastest, wp.length_sq(spin))
    return fastest


@inlined
def _is_planar(plan: Plan, work: Work, tree: Tree, momentum: wp.vec3) -> bool:
    """Return whether every link turns about the axis of L, so that the tree cannot wobble."""
    across = float(0.0)
    whole = float(0.0)
    for index in range(tree.links[0], tree.links[1]):
        spin = wp.spatial_bottom(work.motions[plan.links[index].body].twist)
        across += wp.length_sq(wp.cross(spin, wp.normalize(momentum)))
        whole += wp.length_sq(spin)
    return across <= _PLANAR * whole


@inlined
def _is_in_tree(plan: Plan, own: int, body: int) -> bool:
    if body < 0:
        return False
    return plan.body_tree[body] == own


@inlined
def _is_in_flight(plan: Plan, inputs: Inputs, work: Work, own: int) -> bool:
    """Return whether the tree floats, with no contact or loaded row to anything else."""
    tree = plan.trees[own]
    root = plan.links[tree.links[0]]
    if root.kind != JointType.FREE or not inputs.cache.body_responds[root.body]:
        return False
    for index in range(tree.links[0] + 1, tree.links[1]):
        if plan.links[index].parent < 0:  # an articulation may have several roots
            return False
    counts = work.row_counts[tree.world]
    for row in range(counts.clamps[0]):
        source = listed_source(work, tree.world, row)
        inner = int(0)
        ends = int(0)  # at which it pushes a body: a force in a joint moves no centre of mass
        for index in range(end_count(source)):
            end = end_of(work, tree.world, source, index)
            if end.form != EndType.DOF:
                ends += 1
                inner += int(_is_in_tree(plan, own, end.a))
        if inner > 0 and inner < ends and work.outcomes[counts.first_outcome + row].impulse != 0.0:
            return False
    for contact_index in range(counts.contacts[0], counts.contacts[1]):
        contact = work.contacts[contact_index]
        if _is_in_tree(plan, own, contact.a) != _is_in_tree(plan, own, contact.b):
            return False
    return True


@inlined
def _relative_motion(work: Work, link: Link) -> Placement:
    """Return a link's motion as its parent sees it, at the DOF speeds m."""
    placed = Placement()
    placed.centre = work.motions[link.body].centre
    spin = wp.vec3()
    swing = wp.vec3()  # the velocity that `spin` gives to the centre of mass
    for slot in range(link.slots[0], link.slots[1]):
        twist = work.axes[slot].motion * (0.5 * (work.speed[slot] + work.solved[slot]))
        placed.twist = placed.twist + twist
        if slot - link.slots[0] >= link.sliding and not is_floating(link.kind):
            turn = wp.spatial_bottom(twist)
            if link.kind == JointType.D6:  # each turn carries the later axes round
                carried = wp.cross(spin, wp.spatial_top(twist)) - wp.cross(turn, swing)
                placed.drift = placed.drift + wp.spatial_vector(carried, wp.cross(spin, turn))
            spin += turn
            swing += wp.spatial_top(twist)
    placed.drift = placed.drift + wp.spatial_vector(wp.cross(spin, swing), wp.vec3())
    return placed


@wp.func
def _velocity_wrench(mass: float, inertia: wp.mat33, motion: BodyMotion) -> wp.spatial_vector:
    """Return a body's share of C, without gravity."""
    spin = wp.spatial_bottom(motion.twist)
    torque = inertia * wp.spatial_bottom(motion.drift) + wp.cross(spin, inertia * spin)
    return wp.spatial_vector(mass * wp.spatial_top(motion.drift), torque)


@inlined
def _change_of_bias(plan: Plan, inputs: Inputs, work: Work, tree: Tree) -> None:
    """Write -h·(C(q, m) - the last pass's C) to `correction`, and update the biases."""
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        parent = BodyMotion()
        if link.parent >= 0:
            parent = work.midpoints[link.parent]
        motion = add_to_parent(parent, _relative_motion(work, link))
        mass = inputs.model.body_mass[link.body]
        inertia = work.motions[link.body].inertia
        before = _velocity_wrench(mass, inertia, work.midpoints[link.body])
        change = _velocity_wrench(mass, inertia, motion) - before
        work.midpoints[link.body] = motion
        work.body_sum[link.body] = change
        work.motions[link.body].bias = work.motions[link.body].bias + change
        work.motions[link.body].drift = motion.drift
    sum_subtrees(plan, work, tree)
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        for slot in range(link.slots[0], link.slots[1]):
            load = wp.dot(work.axes[slot].motion, work.body_sum[link.body])
            work.correction[slot] = -inputs.h * load


@inlined
def _apply_midpoint_rule(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tree: Tree, energy: float
) -> None:
    """Add the correction to v̂, so that every later stage sees it."""
    for index in range(tree.links[0], tree.links[1]):
        work.midpoints[plan.links[index].body] = work.motions[plan.links[index].body]
    last = float(wp.inf)
    passes = int(0)
    while passes < _MOST_PASSES and last > _CONVERGED * energy:
        add_velocity(plan, carry, work, tree, work.predicted, work.u, work.solved)
        _change_of_bias(plan, inputs, work, tree)
        whiten(plan, carry, work, tree, work.correction)
        size = float(0.0)
        for slot in range(tree.slots[0], tree.slots[1]):
            size += work.correction[slot] * work.correction[slot]
        if not size < wp.min(4.0 * last, energy):  # the step is too long for the passes to settle
            break
        add_velocity(plan, carry, work, tree, work.predicted, work.correction, work.predicted)
        last = size
        passes += 1


@inlined
def _centre_velocity(plan: Plan, inputs: Inputs, work: Work, tree: Tree, mass: float) -> wp.vec3:
    """Return the final velocity of the tree's centre of mass, less the root's."""
    total = wp.vec3()
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        motion = work.motions[link.body]
        twist = wp.spatial_vector()
        first = link.slots[0] + link.sliding
        if link.parent >= 0:
            lever = motion.centre - work.motions[link.parent].centre
            twist = twist_at(work.body_sum[link.parent], lever)
            first = link.slots[0]
        for slot in range(first, link.slots[1]):
            twist += work.axes[slot].motion * work.solved[slot]
        work.body_sum[link.body] = twist
        total += moving_mass(inputs, link.body) * wp.spatial_top(twist + inputs.h * motion.drift)
    return total / mass


@inlined
def _plan_path(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tree: Tree, whole: TreeMass
) -> CentrePath:
    path = CentrePath()
    path.is_followed = True
    is_refined = inputs.tuning[0].velocity_iterations > 0
    for phase in range(wp.where(is_refined, 2, 1)):
        u = wp.where(is_refined and phase == 0, work.u_position, work.u)
        add_velocity(plan, carry, work, tree, work.predicted, u, work.solved)
        path.velocity = _centre_velocity(plan, inputs, work, tree, whole.mass)
        if phase == 0:
            path.offset = whole.offset + inputs.h * path.velocity
    return path


@wp.kernel
def correct_spin(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Apply the midpoint rule to a tree that needs it, and plan the path of its centre."""
    own = work.tree_order[wp.tid()]
    tree = plan.trees[own]
    work.centre_paths[own].is_followed = False
    if tree.is_free_body != 0 or carry.counters[own].asleep:
        return
    follows = is_rigid(plan, inputs, tree)  # `predict` has its gyroscopic term
    can_fly = plan.links[tree.links[0]].kind == JointType.FREE
    least = wp.where(can_fly, _LEAST_GAIN_IN_FLIGHT, _LEAST_GAIN_IF_SUPPORTED)
    if not follows and not inputs.h * _fastest_spin_squared(plan, work, tree) > least:
        return
    whole = tree_mass(plan, inputs, work, tree)
    scale = wp.trace(whole.inertia)  # so that the determinant does not underflow
    if not whole.mass > 0.0 or not scale > 0.0:
        return

    if not follows:
        spin = wp.inverse(whole.inertia / scale) * (whole.momentum / scale)
        gain = inputs.h * wp.length_sq(spin)
        if not gain > least:
            return
        follows = _is_in_flight(plan, inputs, work, own)
        wobbles = not _is_planar(plan, work, tree, whole.momentum)
        if follows or (wobbles and gain > _LEAST_GAIN_IF_SUPPORTED):
            _apply_midpoint_rule(plan, inputs, carry, work, tree, wp.dot(spin, whole.momentum))
    if follows:
        work.centre_paths[own] = _plan_path(plan, inputs, carry, work, tree, whole)
