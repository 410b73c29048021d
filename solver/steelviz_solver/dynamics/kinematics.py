"""Forward kinematics, and the wrench that each body needs if no DOF accelerates.

Each body is told at its own centre of mass, so that single precision holds for a fingertip far
from its base. With ρ from the parent's centre to the child's, and (v′, ω′, a′, α′) the child's
motion as the parent sees it:

    v = vₚ + ωₚ×ρ + v′                          ω = ωₚ + ω′
    a = aₚ + αₚ×ρ + ωₚ×(ωₚ×ρ) + 2·ωₚ×v′ + a′    α = αₚ + ωₚ×ω′ + α′
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.cache import is_kinematic
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import NO_JOINT, Link, Plan, Tree
from steelviz_solver.data.work import Axis, Motion, Work
from steelviz_solver.dynamics.tree_mass import is_rigid
from steelviz_solver.rows.speed_limits import slow_down
from steelviz_solver.spatial import read_quat, read_vec3, rotation_matrix, twist_at, world_axis


@wp.func
def is_floating(kind: int) -> bool:
    return kind == JointType.FREE or kind == JointType.DISTANCE


@wp.func
def has_quaternion(kind: int) -> bool:
    return is_floating(kind) or kind == JointType.BALL


@inlined
def joint_offset(link: Link, q: wp.array[float], axes: wp.array[wp.vec3]) -> wp.transform:
    """The child's anchor in the frame of the parent's."""
    if is_floating(link.kind):
        return wp.transform(read_vec3(q, link.coord), read_quat(q, link.coord + 3))
    if link.kind == JointType.BALL:
        return wp.transform(wp.vec3(), read_quat(q, link.coord))
    position = wp.vec3()
    rotation = wp.quat_identity()
    for k in range(link.slots[1] - link.slots[0]):
        if k < link.sliding:
            position += axes[link.dof + k] * q[link.coord + k]
        else:
            rotation = rotation * wp.quat_from_axis_angle(axes[link.dof + k], q[link.coord + k])
    return wp.transform(position, rotation)


@wp.func
def _is_identity(frame: wp.transform) -> bool:
    """Most joints' frames are, and asking takes less than composing with one."""
    return frame == wp.transform_identity()


@wp.struct
class Placement:
    """A link, and its motion as its parent sees it, in the world's axes."""

    pose: wp.transform
    centre: wp.vec3
    twist: wp.spatial_vector  # (v′, ω′)
    drift: wp.spatial_vector  # (a′, α′)


@inlined
def _place_floating(
    link: Link, frame: wp.quat, centre: wp.vec3, speed: wp.array[float], axes: wp.array[Axis]
) -> wp.spatial_vector:
    """Its DOFs move the centre of mass along the frame's axes, and turn the body about it."""
    turn = rotation_matrix(frame)
    first = link.slots[0]
    if axes.shape[0] > 0:
        directions = wp.transpose(turn)
        for k in range(3):
            axes[first + k] = Axis(wp.spatial_vector(directions[k], wp.vec3()), centre)
            axes[first + 3 + k] = Axis(wp.spatial_vector(wp.vec3(), directions[k]), centre)
    return wp.spatial_vector(turn * read_vec3(speed, first), turn * read_vec3(speed, first + 3))


@inlined
def place(
    given: Given,
    link: Link,
    parent_pose: wp.transform,
    q: wp.array[float],
    speed: wp.array[float],
    axes: wp.array[Axis],
) -> Placement:
    """Put a link on its parent. Its DOFs' axes go to `axes`, unless that is empty."""
    base = given.model.joint_X_p[link.joint]
    if link.parent >= 0:
        base = parent_pose * base
    anchor = joint_offset(link, q, given.model.joint_axis)
    if not _is_identity(base):
        anchor = base * anchor
    placed = Placement()
    placed.pose = anchor
    if not _is_identity(given.model.joint_X_c[link.joint]):
        placed.pose = anchor * wp.transform_inverse(given.model.joint_X_c[link.joint])
    placed.centre = wp.transform_point(placed.pose, given.cache.body_com[link.body])
    frame = wp.transform_get_rotation(base)
    if is_floating(link.kind):
        placed.twist = _place_floating(link, frame, placed.centre, speed, axes)
        return placed

    arm = placed.centre - wp.transform_get_translation(anchor)
    spin = wp.vec3()
    swirl = wp.vec3()  # α′: in a D6 joint, each turn carries the later axes round
    count = link.slots[1] - link.slots[0]
    for k in range(count):
        slot = link.slots[0] + k
        local = world_axis(k)
        if link.kind != JointType.BALL:
            local = given.model.joint_axis[link.dof + k]
        direction = wp.quat_rotate(frame, local)
        axis = Axis(wp.spatial_vector(direction, wp.vec3()), placed.centre)
        if k >= link.sliding:
            axis.motion = wp.spatial_vector(wp.cross(direction, arm), direction)
            if link.kind == JointType.D6:
                swirl += wp.cross(spin, direction * speed[slot])
                if k + 1 < count:
                    frame = frame * wp.quat_from_axis_angle(local, q[link.coord + k])
            spin += direction * speed[slot]
        placed.twist = placed.twist + axis.motion * speed[slot]
        if axes.shape[0] > 0:
            axes[slot] = axis
    whirl = wp.cross(swirl, arm) + wp.cross(spin, wp.cross(spin, arm))
    placed.drift = wp.spatial_vector(whirl, swirl)
    return placed


@wp.func
def add_to_parent(parent: Motion, placed: Placement) -> Motion:
    """A link's motion in the world, from its parent's and its own."""
    lever = placed.centre - parent.centre
    spin = wp.spatial_bottom(parent.twist)
    turning = wp.spatial_vector(
        wp.cross(spin, wp.cross(spin, lever) + 2.0 * wp.spatial_top(placed.twist)),
        wp.cross(spin, wp.spatial_bottom(placed.twist)),
    )
    motion = Motion()
    motion.centre = placed.centre
    motion.twist = twist_at(parent.twist, lever) + placed.twist
    motion.drift = twist_at(parent.drift, lever) + turning + placed.drift
    return motion


@inlined
def gravity_of(given: Given, tree: Tree) -> wp.vec3:
    return given.model.gravity[wp.min(tree.entry, given.model.gravity.shape[0] - 1)]


@inlined
def _bias(given: Given, tree: Tree, body: int, motion: Motion, rigid: bool) -> wp.spatial_vector:
    acceleration = wp.spatial_top(motion.drift)
    if not given.steel.disable_gravity[body]:
        acceleration -= gravity_of(given, tree)
    torque = motion.inertia * wp.spatial_bottom(motion.drift)
    if not rigid:
        spin = wp.spatial_bottom(motion.twist)
        torque += wp.cross(spin, motion.inertia * spin)
    bias = wp.spatial_vector(given.model.body_mass[body] * acceleration, torque)
    if not is_kinematic(given.cache.body_flags[body]):
        bias -= given.state.body_f[body]
    return bias


@wp.kernel
def move_links(plan: Plan, given: Given, work: Work) -> None:
    own = work.tree_order[wp.tid()]
    tree = plan.trees[own]
    work.is_touched[own] = False
    for slot in range(tree.slots[0], tree.slots[1]):
        work.speed[slot] = given.state.joint_qd[plan.slots[slot].dof]
    slow_down(plan, given, work, tree)
    rigid = is_rigid(plan, given, tree)

    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        body = link.body
        motion = Motion()
        if link.kind == NO_JOINT:
            work.poses[body] = given.state.body_q[body]
            motion.centre = wp.transform_point(work.poses[body], given.cache.body_com[body])
        else:
            parent = Motion()
            parent_pose = wp.transform_identity()
            if link.parent >= 0:
                parent = work.motions[link.parent]
                parent_pose = work.poses[link.parent]
            placed = place(given, link, parent_pose, given.state.joint_q, work.speed, work.axes)
            work.poses[body] = placed.pose
            turn = rotation_matrix(wp.transform_get_rotation(placed.pose))
            motion = add_to_parent(parent, placed)
            motion.inertia = turn * given.model.body_inertia[body] * wp.transpose(turn)
            if rigid:
                motion.drift = wp.spatial_vector()
            motion.bias = _bias(given, tree, body, motion, rigid)
        work.motions[body] = motion
