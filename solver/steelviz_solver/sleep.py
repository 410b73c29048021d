"""Sleeping. Trees that touch, or that a closure or mimic ties, form an island.

An island sleeps once all its trees have been quiet for `sleep_quiet_time` and something that does
not respond supports it. It wakes as soon as one of its trees is disturbed.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.touches import belt_of, responds
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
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
    plan: Plan, given: Given, carry: Carry, work: Work, a: int, b: int, supports: bool
) -> None:
    """Body a responds; body b may."""
    own = plan.body_tree[a]
    work.islands[own].ties = work.islands[own].ties + 1
    if responds(given, b):
        other = plan.body_tree[b]
        work.islands[other].ties = work.islands[other].ties + 1
        work.islands[_island_of(work, other)].parent = _island_of(work, own)
    else:
        work.islands[own].supported = work.islands[own].supported or supports
        work.islands[own].restless = work.islands[own].restless or _has_moved(carry, work, b)


@inlined
def _is_disturbed(
    plan: Plan, given: Given, carry: Carry, work: Work, tree: Tree, slept: bool
) -> bool:
    tuning = given.tuning[0]
    for at in range(tree.slots[0], tree.slots[1]):
        slot = plan.slots[at]
        sprung = slot.coord >= 0 and given.cache.joint_stiffness[slot.dof] != 0.0
        if sprung or drive_weight(given, slot) > 0.0 or given.control.joint_f[slot.dof] != 0.0:
            return True
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        twist = work.motions[body].twist
        quiet = (
            wp.length(wp.spatial_top(twist)) < tuning.sleep_linear_threshold
            and wp.length(wp.spatial_bottom(twist)) < tuning.sleep_angular_threshold
        )
        if not quiet or wp.length_sq(given.state.body_f[body]) != 0.0:
            return True
        if (slept or not responds(given, body)) and _has_moved(carry, work, body):
            return True
    return False


@inlined
def _can_move(plan: Plan, given: Given, tree: Tree) -> bool:
    for index in range(tree.links[0], tree.links[1]):
        if responds(given, plan.links[index].body):
            return True
    return False


@inlined
def _join_islands(plan: Plan, given: Given, carry: Carry, work: Work, index: int) -> None:
    world = plan.worlds[index]
    for at in range(world.trees[0], world.trees[1]):
        tree = plan.trees[at]
        island = Island()
        island.parent = at
        island.supported = True
        for root in range(tree.links[0], tree.links[1]):
            link = plan.links[root]
            if link.parent < 0 and is_floating(link.kind) and responds(given, link.body):
                island.supported = False
        work.islands[at] = island

    touches = work.tallies[index].touches
    for at in range(touches[0], touches[1]):
        touch = work.touches[at]
        _tie(plan, given, carry, work, touch.a, touch.b, touch.gap <= _SUPPORTING_GAP)
        if wp.length_sq(belt_of(given, touch)) > 0.0:
            work.islands[plan.body_tree[touch.a]].restless = True
    for at in range(world.closures[0], world.closures[1]):
        closure = plan.closures[at]
        a = wp.where(responds(given, closure.child), closure.child, closure.parent)
        if given.model.joint_enabled[closure.joint] and responds(given, a):
            _tie(plan, given, carry, work, a, closure.child + closure.parent - a, True)
    for at in range(world.mimics[0], world.mimics[1]):
        mimic = plan.mimics[at]
        follower = body_of(plan, mimic.follower)
        if mimic.leader >= 0 and responds(given, follower):
            _tie(plan, given, carry, work, follower, body_of(plan, mimic.leader), False)


@wp.kernel
def choose_sleepers(plan: Plan, given: Given, carry: Carry, work: Work) -> None:
    world = wp.tid()
    overflowed = carry.marks[world].overflowing
    _join_islands(plan, given, carry, work, world)

    trees = plan.worlds[world].trees
    for at in range(trees[0], trees[1]):
        tree = plan.trees[at]
        clock = carry.clocks[at]
        island = work.islands[at]
        gravity = gravity_of(given, tree)
        same = clock.ties == island.ties and clock.gravity == gravity
        clock.quiet_time = clock.quiet_time + given.h
        disturbed = _is_disturbed(plan, given, carry, work, tree, clock.asleep)
        if disturbed or (clock.asleep and not same) or overflowed or island.restless:
            clock.quiet_time = 0.0
        clock.ties = island.ties
        clock.gravity = gravity
        carry.clocks[at] = clock

        root = _island_of(work, at)
        early = clock.quiet_time < wp.max(given.tuning[0].sleep_quiet_time, given.h)
        work.islands[root].restless = work.islands[root].restless or early
        work.islands[root].supported = work.islands[root].supported or island.supported

    for at in range(trees[0], trees[1]):
        island = work.islands[_island_of(work, at)]
        asleep = island.supported and not island.restless and _can_move(plan, given, plan.trees[at])
        if carry.clocks[at].asleep and not asleep:
            carry.clocks[at].quiet_time = 0.0
        carry.clocks[at].asleep = asleep
