"""What an actuator acts on: its length L, and its Jacobian J, so that v = J·q̇.

With the gear (g, t), both in three dimensions:

    slide or hinge    L = g₀·q
    tendon            L = g₀·(the tendon's length)
    ball joint        L = g·θ          the torque is g, in the child's axes or the parent's
    free joint        L = 0            the force is g in the parent's axes, and t turns as above
    site              L = 0            the force is g and the torque t, in the site's axes
    two sites         L = g·p + t·θ    the force and the torque are in the other site's axes
    slider-crank      L = g₀·(a·p - √((a·p)² + rod² - p·p))

θ is the rotation vector of the child or the site, and p leads to the site from the other one. A
slider moves along a, the other site's z. As in MuJoCo, the body that carries both sites takes the
couple that their two forces make.

A row's Jacobian is J over the gear's size, so that its impulse is in N·s or N·m·s.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.forces import ActuatorArrays, Transmission
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan, body_of
from steelviz_solver.data.work import EndType, RowSource, Work
from steelviz_solver.dynamics.kinematics import has_quaternion
from steelviz_solver.forces.ends import child_anchor, joint_rate, parent_anchor
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import add_end, new_source, with_ends
from steelviz_solver.spatial import read_quat, rotation_vector, velocity_at, world_axis


@wp.struct
class Line:
    """The line of action of an actuator, for a gear of size one. All is in the world's axes."""

    length: float
    rate: float
    force: wp.vec3  # on the first body at `point`, and its opposite on the second at `other_point`
    torque: wp.vec3  # on the first body, and its opposite on the second
    couple: wp.vec3  # on the third
    bodies: wp.vec3i
    point: wp.vec3
    other_point: wp.vec3


@inlined
def along_joint(
    inputs: Inputs, work: Work, link: Link, gear: wp.spatial_vector, in_parent: bool
) -> Line:
    """Return the line of an actuator on a joint."""
    child = child_anchor(inputs, work, link)
    parent = parent_anchor(inputs, work, link)
    line = Line()
    line.point = wp.transform_get_translation(child)
    if not has_quaternion(link.kind):
        motion = work.axes[link.slots[0]].motion
        line.length = inputs.state.joint_q[link.coord]
        line.force = wp.where(link.sliding > 0, wp.spatial_top(motion), wp.vec3())
        line.torque = wp.spatial_bottom(motion)
    elif link.kind == JointType.BALL:
        turn = wp.normalize(read_quat(inputs.state.joint_q, link.coord))
        line.length = wp.dot(rotation_vector(turn), wp.spatial_top(gear))
        line.torque = wp.transform_vector(wp.where(in_parent, parent, child), wp.spatial_top(gear))
    else:
        line.force = wp.transform_vector(parent, wp.spatial_top(gear))
        frame = wp.where(in_parent, parent, child)
        line.torque = wp.transform_vector(frame, wp.spatial_bottom(gear))
    line.rate = joint_rate(work, link, line.point, line.force, line.torque)
    return line


@inlined
def site_frame(work: Work, origin: wp.transform, body: int, site: wp.transform) -> wp.transform:
    """Return a site in the world. One that is on no body stands in `origin`."""
    if body < 0:
        return origin * site
    return work.poses[body] * site


@wp.func
def relative_turn(site: wp.transform, other: wp.transform) -> wp.quat:
    """Return a site's rotation as the other sees it."""
    return wp.quat_inverse(wp.transform_get_rotation(other)) * wp.transform_get_rotation(site)


@inlined
def _common_ancestor(plan: Plan, a: int, b: int) -> int:
    """Return the last body whose joint moves both a and b, or -1."""
    if a < 0 or b < 0:
        return -1
    first = plan.body_slot[a]
    second = plan.body_slot[b]
    while first != second and wp.min(first, second) >= 0:
        if first > second:
            first = plan.slots[first].parent
        else:
            second = plan.slots[second].parent
    if first < 0 or second < 0:
        return -1
    return body_of(plan, first)


@inlined
def _power(work: Work, body: int, point: wp.vec3, force: wp.vec3, torque: wp.vec3) -> float:
    if body < 0:
        return 0.0
    twist = work.motions[body].twist
    velocity = velocity_at(twist, point - work.motions[body].centre)
    return wp.dot(velocity, force) + wp.dot(wp.spatial_bottom(twist), torque)


@inlined
def rate_along(work: Work, line: Line) -> float:
    """Return J·v of a line between sites."""
    rate = _power(work, line.bodies[0], line.point, line.force, line.torque)
    rate -= _power(work, line.bodies[1], line.other_point, line.force, line.torque)
    return rate + _power(work, line.bodies[2], line.point, wp.vec3(), line.couple)


@inlined
def along_sites(
    plan: Plan,
    work: Work,
    arrays: ActuatorArrays,
    own: int,
    origin: wp.transform,
    gear: wp.spatial_vector,
) -> Line:
    """Return the line of an actuator on a site, between two sites, or on a slider-crank."""
    kind = arrays.actuator_transmission[own]
    a = arrays.actuator_body[own]
    b = wp.where(kind == Transmission.SITE, -1, arrays.actuator_other_body[own])
    site = site_frame(work, origin, a, arrays.actuator_site[own])
    other = site_frame(work, origin, b, arrays.actuator_other_site[own])
    other = wp.where(kind == Transmission.SITE, site, other)
    line = Line()
    line.point = wp.transform_get_translation(site)
    line.other_point = wp.transform_get_translation(other)
    apart = line.point - line.other_point
    if kind == Transmission.SLIDER_CRANK:
        axis = wp.transform_vector(other, world_axis(2))
        across = apart - wp.dot(axis, apart) * axis
        rod = arrays.actuator_rod_length[own]
        reach = wp.sqrt(wp.max(rod * rod - wp.length_sq(across), 0.0))
        line.length = wp.dot(axis, apart) - reach
        line.force = axis + across * wp.where(reach > 0.0, 1.0 / reach, 0.0)
        line.bodies = wp.vec3i(a, b, b)
    else:
        line.force = wp.transform_vector(other, wp.spatial_top(gear))
        line.torque = wp.transform_vector(other, wp.spatial_bottom(gear))
        turned = rotation_vector(relative_turn(site, other))
        line.length = wp.dot(apart, line.force) + wp.dot(turned, wp.spatial_bottom(gear))
        line.bodies = wp.vec3i(a, b, _common_ancestor(plan, a, b))
    line.couple = wp.cross(line.force, apart)
    line.rate = rate_along(work, line)
    return line


@not_inlined
def source_along(work: Work, world: int, part: int, line: Line) -> RowSource:
    """Return the source of a line between sites, of which at least one is on a body."""
    pushes = wp.length_sq(line.force) > 0.0
    form = wp.where(pushes, int(EndType.FORCE), int(EndType.TORQUE))
    direction = wp.where(pushes, line.force, line.torque)
    blank = new_source(RowKind.ACTUATOR, -1, part, 0.0)
    a = line.bodies[0]
    b = line.bodies[1]
    source = with_ends(blank, form, a, b, line.point, line.other_point, direction)
    if a < 0:
        source = with_ends(blank, form, b, a, line.other_point, line.point, -direction)
    for side in range(wp.where(pushes, 3, 0)):
        torque = wp.where(side == 2, line.couple, line.torque * wp.where(side == 0, 1.0, -1.0))
        body = line.bodies[side]
        if body >= 0 and wp.length_sq(torque) > 0.0:
            end = with_ends(blank, EndType.TORQUE, body, -1, line.point, line.point, torque)
            add_end(work, world, source, end)
    return source
