"""Forward kinematics, and the wrench that each body needs if no DOF accelerates.

Each body's motion is given at its own centre of mass, so that single precision holds for a
fingertip far from its base. v and ω are its velocities, a and α their rates, and p marks the
parent's. ρ leads from the parent's centre to the child's, and ′ marks what the parent sees:

    v = vₚ + ωₚ×ρ + v′                          ω = ωₚ + ω′
    a = aₚ + αₚ×ρ + ωₚ×(ωₚ×ρ) + 2·ωₚ×v′ + a′    α = αₚ + ωₚ×ω′ + α′
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.cache import is_kinematic
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import NO_JOINT, Link, Plan, Tree
from steelviz_solver.data.work import BodyMotion, DofAxis, Work
from steelviz_solver.dynamics.tree_mass import is_rigid
from steelviz_solver.rows.speed_limits import scale_to_speed_limits
from steelviz_solver.spatial import read_quat, read_vec3, rotation_matrix, twist_at, world_axis


@wp.func
def is_floating(kind: int) -> bool:
    return kind == JointType.FREE or kind == JointType.DISTANCE


@wp.func
def has_quaternion(kind: int) -> bool:
    return is_floating(kind) or kind == JointType.BALL


@inlined
def joint_offset(link: Link, q: wp.array[float], axes: wp.array[wp.vec3]) -> wp.transform:
    """Return the pose of the child's anchor in the frame of the parent's."""
    if is_floating(link.kind):
        return wp.transform(read_vec3(q, link.coord), read_quat(q, link.coord + 3))
    if link.kind == JointType.BALL:
        return wp.transform(wp.vec3(), read_quat(q, link.coord))
    position = wp.vec3()
    rotation = wp.quat_identity()
    for k in range(link.slots[1] - link.slots[0]):
        if k < link.sliding:
            position += axes[link.dof + k] * q[link.coord + k]
        elif k == link.sliding:
            rotation = wp.quat_from_axis_angle(axes[link.dof + k], q[link.coord + k])
        else:
            rotation = rotation * wp.quat_from_axis_angle(axes[link.dof + k], q[link.coord + k])
    return wp.transform(position, rotation)


@wp.func
def _is_identity(frame: wp.transform) -> bool:
    """Test for the identity, which most joints' frames are. That is quicker than composing."""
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
    link: Link,
    frame: wp.quat,
    centre: wp.vec3,
    anchor: wp.vec3,
    speed: wp.array[float],
    axes: wp.array[DofAxis],
) -> wp.spatial_vector:
    """Return the twist of a free joint, whose DOFs move and turn about the centre of mass."""
    turn = rotation_matrix(frame)
    first = link.slots[0]
    if axes.shape[0] > 0:
        directions = wp.transpose(turn)
        for k in range(3):
            axes[first + k] = DofAxis(wp.spatial_vector(directions[k], wp.vec3()), centre, anchor)
            turning = wp.spatial_vector(wp.vec3(), directions[k])
            axes[first + 3 + k] = DofAxis(turning, centre, anchor)
    return wp.spatial_vector(turn * read_vec3(speed, first), turn * read_vec3(speed, first + 3))


@inlined
def place(
    inputs: Inputs,
    link: Link,
    parent_pose: wp.transform,
    q: wp.array[float],
    speed: wp.array[float],
    axes: wp.array[DofAxis],
) -> Placement:
    """Put a link on its parent. Its DOFs' axes go to `axes`, unless that is empty."""
    base = inputs.model.joint_X_p[link.joint]
    if link.parent >= 0:
        base = parent_pose * base
    anchor = joint_offset(link, q, inputs.model.joint_axis)
    if link.sliding == 0:  # the two anchors are at one point
        turned = wp.transform_get_rotation(base) * wp.transform_get_rotation(anchor)
        anchor = wp.transform(wp.transform_get_translation(base), turned)
    elif not _is_identity(base):
        anchor = base * anchor
    placed = Placement()
    placed.pose = anchor
    if not _is_identity(inputs.model.joint_X_c[link.joint]):
        placed.pose = anchor * wp.transform_inverse(inputs.model.joint_X_c[link.joint])
    placed.centre = wp.transform_point(placed.pose, inputs.cache.body_com[link.body])
    frame = wp.transform_get_rotation(base)
    point = wp.transform_get_translation(anchor)
    if is_floating(link.kind):
        placed.twist = _place_floating(link, frame, placed.centre, point, speed, axes)
        return placed

    arm = placed.centre - point
    spin = wp.vec3()
    angular_drift = wp.vec3()  # α′: in a D6 joint, each turn carries the later axes round
    count = link.slots[1] - link.slots[0]
    for k in range(count):
        slot = link.slots[0] + k
        local = world_axis(k)
        if link.kind != JointType.BALL:
            local = inputs.model.joint_axis[link.dof + k]
        direction = wp.quat_rotate(frame, local)
        axis = DofAxis(wp.spatial_vector(direction, wp.vec3()), placed.centre, point)
        if k >= link.sliding:
            axis.motion = wp.spatial_vector(wp.cross(direction, arm), direction)
            if link.kind == JointType.D6:
                angular_drift += wp.cross(spin, direction * speed[slot])
                if k + 1 < count:
                    frame = frame * wp.quat_from_axis_angle(local, q[link.coord + k])
            spin += direction * speed[slot]
        placed.twist = placed.twist + axis.motion * speed[slot]
        if axes.shape[0] > 0:
            axes[slot] = axis
    linear_drift = wp.cross(angular_drift, arm) + wp.cross(spin, wp.cross(spin, arm))
    placed.drift = wp.spatial_vector(linear_drift, angular_drift)
    return placed


@wp.func
def add_to_parent(parent: BodyMotion, placed: Placement) -> BodyMotion:
    """Return a link's motion in the world, from its parent's and its own."""
    lever = placed.centre - parent.centre
    spin = wp.spatial_bottom(parent.twist)
    turning = wp.spatial_vector(
        wp.cross(spin, wp.cross(spin, lever) + 2.0 * wp.spatial_top(placed.twist)),
        wp.cross(spin, wp.spatial_bottom(placed.twist)),
    )
    motion = BodyMotion()
    motion.centre = placed.centre
    motion.twist = twist_at(parent.twist, lever) + placed.twist
    motion.drift = twist_at(parent.drift, lever) + turning + placed.drift
    return motion


@inlined
def gravity_of(inputs: Inputs, tree: Tree) -> wp.vec3:
    """Return the gravity of a tree's world."""
    return inputs.model.gravity[wp.min(tree.entry, inputs.model.gravity.shape[0] - 1)]


@inlined
def _bias(
    inputs: Inputs, tree: Tree, body: int, motion: BodyMotion, rigid: bool
) -> wp.spatial_vector:
    acceleration = wp.spatial_top(motion.drift)
    if not inputs.steel.disable_gravity[body]:
        acceleration -= gravity_of(inputs, tree)
    torque = motion.inertia * wp.spatial_bottom(motion.drift)
    if not rigid:
        spin = wp.spatial_bottom(motion.twist)
        torque += wp.cross(spin, motion.inertia * spin)
    bias = wp.spatial_vector(inputs.model.body_mass[body] * acceleration, torque)
    if not is_kinematic(inputs.cache.body_flags[body]):
        bias -= inputs.state.body_f[body]
    return bias


@wp.kernel
def move_links(plan: Plan, inputs: Inputs, work: Work) -> None:
    """Find a tree's poses, axes, twists and bias wrenches, from its root outwards."""
    own = work.tree_order[wp.tid()]
    tree = plan.trees[own]
    work.is_touched[own] = False
    for slot in range(tree.slots[0], tree.slots[1]):
        work.speed[slot] = inputs.state.joint_qd[plan.slots[slot].dof]
    scale_to_speed_limits(plan, inputs, work, tree)
    rigid = is_rigid(plan, inputs, tree)

    for index in range(tree.links[0], tree.links[1]):
        link = plan.links[index]
        body = link.body
        motion = BodyMotion()
        if link.kind == NO_JOINT:
            work.poses[body] = inputs.state.body_q[body]
            motion.centre = wp.transform_point(work.poses[body], inputs.cache.body_com[body])
        else:
            parent = BodyMotion()
            parent_pose = wp.transform_identity()
            if link.parent >= 0:
                parent = work.motions[link.parent]
                parent_pose = work.poses[link.parent]
            placed = place(inputs, link, parent_pose, inputs.state.joint_q, work.speed, work.axes)
            work.poses[body] = placed.pose
            turn = rotation_matrix(wp.transform_get_rotation(placed.pose))
            motion = add_to_parent(parent, placed)
            motion.inertia = turn * inputs.model.body_inertia[body] * wp.transpose(turn)
            if rigid:
                motion.drift = wp.spatial_vector()
            motion.bias = _bias(inputs, tree, body, motion, rigid)
        work.motions[body] = motion
