"""Distance joints: limit rows on the distance |p| between the two anchors.

A row acts along the separation p + h·ṗ that the step would end with, so that an anchor which
swings on its bound stays on it. What that misses is taken back after the step, by moving the tree.
A greatest distance of zero has no direction, so it bounds each axis from both sides.
p leads from the parent's anchor to the child's, ṗ is its rate, and h is the step.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.gather import pose_of, responds
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan, Tree
from steelviz_solver.data.work import EndType, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import add_bound, entry_of, is_active, new_source, with_ends
from steelviz_solver.spatial import read_vec3, world_axis

MOST_DISTANCE_ROWS = 6  # of one joint


@inlined
def _bounds(inputs: Inputs, link: Link) -> wp.vec2:
    """Return the least and greatest distance: zero and infinity where there is none."""
    lower = inputs.model.joint_limit_lower[link.dof]
    upper = inputs.model.joint_limit_upper[link.dof]
    upper = wp.where(upper >= 0.0, upper, wp.inf)
    return wp.vec2(wp.where(wp.isfinite(lower) and upper > 0.0, wp.max(lower, 0.0), 0.0), upper)


@wp.func
def _direction(vector: wp.vec3, otherwise: wp.vec3) -> wp.vec3:
    return wp.where(wp.length(vector) > 1e-9, wp.normalize(vector), otherwise)


@not_inlined
def _add_joint(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int, link: Link
) -> None:
    base = pose_of(work.poses, link.parent) * inputs.model.joint_X_p[link.joint]
    separation = wp.transform_vector(base, read_vec3(inputs.state.joint_q, link.coord))
    anchor = wp.transform_get_translation(base) + separation
    travel = wp.transform_vector(base, read_vec3(work.predicted, link.slots[0])) * inputs.h
    turn = wp.transform_vector(base, read_vec3(work.predicted, link.slots[0] + 3)) * inputs.h
    ahead = separation + travel + wp.cross(turn, anchor - work.motions[link.body].centre)
    distance = wp.length(separation)
    now = _direction(separation, _direction(ahead, world_axis(0)))
    outward = _direction(ahead, now)
    bounds = _bounds(inputs, link)
    gap = inputs.tuning[0].joint_limit_activation_gap

    for part in range(wp.where(bounds[1] == 0.0, MOST_DISTANCE_ROWS, 2)):
        direction = world_axis(part // 2) * wp.where(part % 2 == 0, 1.0, -1.0)
        error = wp.dot(direction, separation)
        allowance = float(0.0)
        if bounds[1] > 0.0 and part == 0:
            if bounds[0] <= 0.0 or distance - bounds[0] > gap:
                continue
            # A step that would pass through the parent's anchor is stopped on the near side.
            direction = wp.where(wp.dot(ahead, separation) > 0.0, outward, now)
            error = distance - bounds[0]
            allowance = (wp.dot(direction, separation) - distance) / inputs.h
        elif bounds[1] > 0.0:
            if not wp.isfinite(bounds[1]) or bounds[1] - distance > gap:
                continue
            direction = -outward
            error = bounds[1] - wp.dot(outward, separation)
        blank = new_source(RowKind.LIMIT, link.joint, part, error)
        source = with_ends(blank, EndType.FORCE, link.body, link.parent, anchor, anchor, direction)
        add_bound(inputs, carry, work, world, source, allowance, entry_of(plan, link.body))


@inlined
def add_distance_limits(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List the limit rows of a world's distance joints."""
    links = plan.worlds[world].links
    for index in range(links[0], links[1]):
        link = plan.links[index]
        if link.kind == JointType.DISTANCE and is_active(plan, inputs, carry, link.body):
            _add_joint(plan, inputs, carry, work, world, link)


@inlined
def _is_tied_elsewhere(plan: Plan, inputs: Inputs, tree: Tree, body: int) -> bool:
    """Return whether moving the tree would open a closure."""
    closures = plan.worlds[tree.world].closures
    own = plan.body_tree[body]
    for index in range(closures[0], closures[1]):
        closure = plan.closures[index]
        has_parent = responds(inputs, closure.parent) and plan.body_tree[closure.parent] == own
        has_child = plan.body_tree[closure.child] == own
        if inputs.model.joint_enabled[closure.joint] and has_parent != has_child:
            return True
    return False


@inlined
def pull_within_bounds(
    plan: Plan, inputs: Inputs, tree: Tree, link: Link, before: wp.vec3, q: wp.array[float]
) -> None:
    """Move a distance joint's coordinates back within its bounds, after the step.

    Anchors that coincide part along `before`, their separation at the start of the step.
    """
    if not inputs.tuning[0].enable_joint_limits or _is_tied_elsewhere(
        plan, inputs, tree, link.body
    ):
        return
    bounds = _bounds(inputs, link)
    separation = read_vec3(q, link.coord)
    distance = wp.length(separation)
    if distance < bounds[0] or distance > bounds[1]:
        allowed = wp.clamp(distance, bounds[0], bounds[1])
        separation = _direction(separation, _direction(before, world_axis(0))) * allowed
        for k in range(3):
            q[link.coord + k] = separation[k]
