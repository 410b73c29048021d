"""Advances the coordinates by symplectic Euler, and finds the bodies' poses and twists from them.

    q⁺ = q + h·v⁺

q is the joints' coordinates, h the step, and v⁺ the velocity that the sweep has left.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.cache import is_kinematic
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs, State
from steelviz_solver.data.plan import NO_JOINT, Link, Plan, Tree
from steelviz_solver.data.work import CentrePath, DofAxis, Work
from steelviz_solver.dynamics.factor import add_velocity
from steelviz_solver.dynamics.kinematics import has_quaternion, is_floating, place
from steelviz_solver.dynamics.tree_mass import moving_mass
from steelviz_solver.rows.distance_limits import pull_within_bounds
from steelviz_solver.spatial import into_frame, read_quat, read_vec3, twist_at


@wp.func
def _turned(rotation: wp.quat, turn: wp.vec3) -> wp.quat:
    return wp.normalize(rotation + wp.quat(0.5 * turn, 0.0) * rotation)


@inlined
def _advance(inputs: Inputs, link: Link, v: wp.array[float], out: wp.array[float]) -> None:
    q = inputs.state.joint_q
    slot = link.slots[0]
    if not has_quaternion(link.kind):
        for k in range(link.slots[1] - slot):
            out[link.coord + k] = q[link.coord + k] + inputs.h * v[slot + k]
        return

    before = read_quat(q, link.coord + link.sliding)
    after = _turned(before, inputs.h * read_vec3(v, slot + link.sliding))
    for k in range(4):
        out[link.coord + link.sliding + k] = after[k]
    if is_floating(link.kind):
        # The centre of mass moves in a straight line, and the anchor swings about it.
        arm = into_frame(inputs.model.joint_X_c[link.joint], inputs.cache.body_com[link.body])
        swing = wp.quat_rotate(before, arm) - wp.quat_rotate(after, arm)
        position = read_vec3(q, link.coord) + (inputs.h * read_vec3(v, slot) + swing)
        for k in range(3):
            out[link.coord + k] = position[k]


@inlined
def _hold(inputs: Inputs, link: Link, out: wp.array[float]) -> None:
    coords = link.slots[1] - link.slots[0] + wp.where(has_quaternion(link.kind), 1, 0)
    for coord in range(link.coord, link.coord + coords):
        out[coord] = inputs.state.joint_q[coord]


@inlined
def _kept_share(inputs: Inputs, damping: float) -> float:
    return wp.max(1.0 - inputs.h * damping, 0.0)


@inlined
def _damp(inputs: Inputs, link: Link, v: wp.array[float]) -> None:
    linear = _kept_share(inputs, inputs.steel.rigid_body_linear_damping[link.body])
    angular = _kept_share(inputs, inputs.steel.rigid_body_angular_damping[link.body])
    for k in range(6):
        v[link.slots[0] + k] = v[link.slots[0] + k] * wp.where(k < 3, linear, angular)


@inlined
def _write_state(plan: Plan, inputs: Inputs, work: Work, tree: Tree, out: State) -> None:
    no_axes = wp.array(ptr=wp.uint64(0), shape=(0,), dtype=DofAxis)
    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        if link.kind == NO_JOINT:
            out.body_q[link.body] = inputs.state.body_q[link.body]
            out.body_qd[link.body] = inputs.state.body_qd[link.body]
            continue
        parent_pose = wp.transform_identity()
        parent_twist = wp.spatial_vector()
        parent_centre = wp.vec3()
        if link.parent >= 0:
            parent_pose = out.body_q[link.parent]
            parent_twist = out.body_qd[link.parent]
            parent_centre = wp.transform_point(parent_pose, inputs.cache.body_com[link.parent])
        placed = place(inputs, link, parent_pose, out.joint_q, work.solved, no_axes)
        out.body_q[link.body] = placed.pose
        carried = twist_at(parent_twist, placed.centre - parent_centre)
        out.body_qd[link.body] = carried + placed.twist
        for slot in range(link.slots[0], link.slots[1]):
            out.joint_qd[plan.slots[slot].dof] = work.solved[slot]


@inlined
def _follow_centre(
    plan: Plan, inputs: Inputs, work: Work, tree: Tree, path: CentrePath, out: State
) -> None:
    """Shift a tree whose state is written, so that its centre of mass is on its path."""
    root = plan.links[tree.links[0]]
    root_centre = wp.transform_point(out.body_q[root.body], inputs.cache.body_com[root.body])
    mass = float(0.0)
    moment = wp.vec3()
    momentum = wp.vec3()
    for index in range(tree.links[0], tree.links[1]):
        body = plan.links[index].body
        own = moving_mass(inputs, body)
        centre = wp.transform_point(out.body_q[body], inputs.cache.body_com[body])
        mass += own
        moment += own * (centre - root_centre)
        momentum += own * wp.spatial_top(out.body_qd[body] - out.body_qd[root.body])
    base = wp.transform_get_rotation(inputs.model.joint_X_p[root.joint])
    shift = wp.quat_rotate_inv(base, path.offset - moment / mass)
    kept = _kept_share(inputs, inputs.steel.rigid_body_linear_damping[root.body])
    boost = wp.quat_rotate_inv(base, kept * path.velocity - momentum / mass)
    for k in range(3):
        out.joint_q[root.coord + k] = out.joint_q[root.coord + k] + shift[k]
        work.solved[root.slots[0] + k] = work.solved[root.slots[0] + k] + boost[k]


@wp.kernel
def integrate(plan: Plan, inputs: Inputs, carry: Carry, work: Work, out: State) -> None:
    """Advance a tree's coordinates, damp its base, and write its state."""
    index = work.tree_order[wp.tid()]
    tree = plan.trees[index]
    asleep = carry.counters[index].asleep
    refined = inputs.tuning[0].velocity_iterations > 0

    if not asleep:
        u = wp.where(refined, work.u_position, work.u)
        add_velocity(plan, carry, work, tree, work.predicted, u, work.solved)
    for at in range(tree.links[0], tree.links[1]):
        link = plan.links[at]
        if asleep or is_kinematic(inputs.cache.body_flags[link.body]):
            _hold(inputs, link, out.joint_q)
        else:
            before = wp.vec3()
            if link.kind == JointType.DISTANCE:  # read first, as `out` may be the same state
                before = read_vec3(inputs.state.joint_q, link.coord)
            _advance(inputs, link, work.solved, out.joint_q)
            if link.kind == JointType.DISTANCE:
                pull_within_bounds(plan, inputs, tree, link, before, out.joint_q)

    if refined and not asleep:
        add_velocity(plan, carry, work, tree, work.predicted, work.u, work.solved)
    for at in range(tree.links[0], tree.links[1]):
        link = plan.links[at]
        if asleep:
            for slot in range(link.slots[0], link.slots[1]):
                work.solved[slot] = 0.0
        elif is_floating(link.kind) and link.parent < 0 and inputs.cache.body_responds[link.body]:
            _damp(inputs, link, work.solved)
    follows = False
    if work.centre_paths:
        follows = work.centre_paths[index].is_followed
    for again in range(wp.where(follows, 2, 1)):
        if again != 0:
            _follow_centre(plan, inputs, work, tree, work.centre_paths[index], out)
        _write_state(plan, inputs, work, tree, out)
