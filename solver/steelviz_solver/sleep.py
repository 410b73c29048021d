"""Sleeping. Trees that touch, or that a closure or mimic ties, form an island.

An island sleeps once all its trees have been quiet for `sleep_quiet_time` and something that does
not respond supports it. It wakes as soon as one of its trees is disturbed.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.belts import surface_velocity_of
from steelviz_solver.contacts.gather import middle, responds
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan, Tree, body_of
from steelviz_solver.data.work import Island, Work
from steelviz_solver.dynamics.forces import drive_weight
from steelviz_solver.dynamics.kinematics import gravity_of, is_floating

_SUPPORTING_GAP = 1e-3  # m


@inlined
def _island_of(work: Work, tree: int) -> int:
    root = int(tree)
    while work.islands[root].parent != root:
        work.islands[root].parent = work.islands[work.islands[root].parent].parent
        root = work.islands[root].parent
    return root


@inlined
def _has_moved(carry: Carry, work: Work, body: int) -> bool:
    if body < 0:
        return False
    stayed = work.poses[body] == carry.poses[body]
    return not stayed or wp.length_sq(work.motions[body].twist) != 0.0


@inlined
def _tie(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, a: int, b: int, supports: bool
) -> None:
    """Put body a, which responds, in one island with body b, or note b as its support."""
    own = plan.body_tree[a]
    work.islands[own].ties = work.islands[own].ties + 1
    if responds(inputs, b):
        other = plan.body_tree[b]
        work.islands[other].ties = work.islands[other].ties + 1
        work.islands[_island_of(work, other)].parent = _island_of(work, own)
    else:
        work.islands[own].supported = work.islands[own].supported or supports
        work.islands[own].restless = work.islands[own].restless or _has_moved(carry, work, b)


@inlined
def _is_disturbed(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tree: Tree, slept: bool
) -> bool:
    tuning = inputs.tuning[0]
    for at in range(tree.slots[0], tree.slots[1]):
        slot = plan.slots[at]
        sprung = slot.coord >= 0 and inputs.cache.joint_stiffness[slot.dof] != 0.0
        if sprung or drive_weight(inputs, slot) > 0.0 or inputs.control.joint_f[slot.dof] != 0.0:
            return True
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        twist = work.motions[body].twist
        quiet = (
            wp.length(wp.spatial_top(twist)) < tuning.sleep_linear_threshold
            and wp.length(wp.spatial_bottom(twist)) < tuning.sleep_angular_threshold
        )
        if not quiet or wp.length_sq(inputs.state.body_f[body]) != 0.0:
            return True
        if (slept or not responds(inputs, body)) and _has_moved(carry, work, body):
            return True
    return False


@inlined
def _can_move(plan: Plan, inputs: Inputs, tree: Tree) -> bool:
    for index in range(tree.links[0], tree.links[1]):
        if responds(inputs, plan.links[index].body):
            return True
    return False


@inlined
def _join_islands(plan: Plan, inputs: Inputs, carry: Carry, work: Work, index: int) -> None:
    world = plan.worlds[index]
    for at in range(world.trees[0], world.trees[1]):
        tree = plan.trees[at]
        island = Island()
        island.parent = at
        island.supported = True
        for root in range(tree.links[0], tree.links[1]):
            link = plan.links[root]
            if link.parent < 0 and is_floating(link.kind) and responds(inputs, link.body):
                island.supported = False
        work.islands[at] = island

    contacts = work.row_counts[index].contacts
    for at in range(contacts[0], contacts[1]):
        contact = work.contacts[at]
        _tie(plan, inputs, carry, work, contact.a, contact.b, contact.gap <= _SUPPORTING_GAP)
        belt = surface_velocity_of(inputs, work, contact, middle(contact))
        if contact.has_belt or wp.length_sq(belt) > 0.0:
            work.islands[plan.body_tree[contact.a]].restless = True
    for at in range(world.closures[0], world.closures[1]):
        closure = plan.closures[at]
        a = wp.where(responds(inputs, closure.child), closure.child, closure.parent)
        if inputs.model.joint_enabled[closure.joint] and responds(inputs, a):
            _tie(plan, inputs, carry, work, a, closure.child + closure.parent - a, True)
    for at in range(world.mimics[0], world.mimics[1]):
        mimic = plan.mimics[at]
        follower = body_of(plan, mimic.follower)
        if mimic.leader >= 0 and responds(inputs, follower):
            _tie(plan, inputs, carry, work, follower, body_of(plan, mimic.leader), False)


@wp.kernel
def choose_sleepers(plan: Plan, inputs: Inputs, carry: Carry, work: Work) -> None:
    """Decide which of a world's trees sleep in this step."""
    world = wp.tid()
    overflowed = carry.watermarks[world].overflowing
    _join_islands(plan, inputs, carry, work, world)

    trees = plan.worlds[world].trees
    for at in range(trees[0], trees[1]):
        tree = plan.trees[at]
        counters = carry.counters[at]
        island = work.islands[at]
        gravity = gravity_of(inputs, tree)
        same = counters.ties == island.ties and counters.gravity == gravity
        counters.quiet_time = counters.quiet_time + inputs.h
        disturbed = _is_disturbed(plan, inputs, carry, work, tree, counters.asleep)
        if disturbed or (counters.asleep and not same) or overflowed or island.restless:
            counters.quiet_time = 0.0
        counters.ties = island.ties
        counters.gravity = gravity
        carry.counters[at] = counters

        root = _island_of(work, at)
        early = counters.quiet_time < wp.max(inputs.tuning[0].sleep_quiet_time, inputs.h)
        work.islands[root].restless = work.islands[root].restless or early
        work.islands[root].supported = work.islands[root].supported or island.supported

    for at in range(trees[0], trees[1]):
        island = work.islands[_island_of(work, at)]
        asleep = (
            island.supported and not island.restless and _can_move(plan, inputs, plan.trees[at])
        )
        if carry.counters[at].asleep and not asleep:
            carry.counters[at].quiet_time = 0.0
        carry.counters[at].asleep = asleep
