"""The limits of ball joints. Each bound is a row, as in `rows.limits`, with an error φ ≥ 0.

    angle    φ = `cone_angle` - θ        J = -a           the joint has turned by θ about a
    swing    φ = (1 - g)/‖∇g‖            J·ω = -ṡ·∇g/‖∇g‖    g = ‖(s₁/A₁, s₂/A₂)‖
    twist    φ = ±(τ - bound)            J = ±(x + c)/(1 + x·c)

x is the cone's axis on the parent, and c the same axis on the child. The swing s is the angle from
x to c, times the direction in which c lies from x, and (A₁, A₂) is `cone_swing`. So the cone is an
ellipse in s, and a row holds s behind that ellipse's tangent. A cone too narrow to have a steady
tangent has a row for each side of the box |sᵢ| ≤ Aᵢ instead. τ is the turn about c after the swing.
The margin and the softness of these limits are those of the joint's first DOF.
"""

import warp as wp

from steelviz_solver.compiling import STAGE_OPTIONS, inlined, not_inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.forces import JointArrays, Listing
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan
from steelviz_solver.data.work import Work
from steelviz_solver.forces.ends import joint_source, parent_anchor
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import entry_of, is_active
from steelviz_solver.rows.soft import add_soft_bound
from steelviz_solver.softness import softness_at
from steelviz_solver.spatial import read_quat, rotation_vector, world_axis

wp.get_module(__name__).options.update(STAGE_OPTIONS)

ROWS_PER_CONE = 7
_ANGLE, _TWIST, _SWING = 0, 1, 3  # the first `part` of each
_NARROW = 0.01  # rad


@not_inlined
def _add_bound(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    world: int,
    link: Link,
    part: int,
    room: float,
    axis: wp.vec3,
) -> None:
    """List the row of one bound, whose Jacobian is `axis` in the joint's frame."""
    error = room - inputs.steel.limit_margin[link.dof]
    if not error < wp.inf or error > inputs.tuning[0].joint_limit_activation_gap:
        return
    frame = parent_anchor(inputs, work, link)
    point = wp.transform_get_translation(frame)
    torque = wp.transform_vector(frame, axis)
    source = joint_source(work, world, link, RowKind.CONE_LIMIT, part, point, wp.vec3(), torque)
    source.error = error
    softness = softness_at(inputs.steel.limit_softness, link.dof)
    add_soft_bound(inputs, carry, work, world, source, softness, entry_of(plan, link.body))


@wp.func
def _swing_axis(child: wp.vec3, outward: wp.vec3, swing: wp.vec3) -> wp.vec3:
    """Return the Jacobian of s·`outward`. All are in the cone's axes, of which x is the first."""
    angle = wp.length(swing)
    if angle < 1e-4:
        return wp.cross(child, outward)
    towards = swing / angle
    along = wp.dot(outward, towards)
    sine = wp.sin(angle)
    widening = towards * wp.cos(angle) - world_axis(0) * sine
    return wp.cross(child, along * widening + (outward - along * towards) * (angle / sine))


@wp.func
def _shifted(vector: wp.vec3, by: int) -> wp.vec3:
    return wp.vec3(vector[by % 3], vector[(by + 1) % 3], vector[(by + 2) % 3])


@inlined
def _add_swing_and_twist(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    arrays: JointArrays,
    world: int,
    link: Link,
    turn: wp.quat,
) -> None:
    first = wp.clamp(arrays.cone_axis[link.joint], 0, 2)
    child = _shifted(wp.quat_rotate(turn, world_axis(first)), first)
    if child[0] < -0.9999:  # turned right round, it has neither a direction nor a twist
        return

    twist = 2.0 * wp.atan2(turn[first] * wp.sign(turn[3]), wp.abs(turn[3]))
    bounds = arrays.cone_twist[link.joint]
    if wp.abs(bounds[0] + bounds[1]) < wp.inf:  # of the twist's values, that nearest to its range
        twist -= wp.tau * wp.round((twist - 0.5 * (bounds[0] + bounds[1])) / wp.tau)
    about = _shifted((world_axis(0) + child) / (1.0 + child[0]), 3 - first)
    for end in range(2):
        sign = wp.where(end == 0, 1.0, -1.0)
        error = sign * (twist - bounds[end])
        _add_bound(plan, inputs, carry, work, world, link, _TWIST + end, error, sign * about)

    across = wp.vec3(0.0, child[1], child[2])
    swing = wp.normalize(across) * wp.atan2(wp.length(across), child[0])
    most = arrays.cone_swing[link.joint]
    is_narrow = wp.min(most) < _NARROW
    for side in range(wp.where(is_narrow, 4, 1)):
        outward = world_axis(1 + side // 2) * wp.where(side % 2 == 0, 1.0, -1.0)
        room = most[side // 2] - wp.dot(outward, swing)
        if not is_narrow:
            share = wp.vec3(0.0, swing[1] / most[0], swing[2] / most[1])
            slope = wp.vec3(0.0, share[1] / most[0], share[2] / most[1])
            if wp.length(slope) < 1e-6:
                continue
            outward = wp.normalize(slope)
            room = (1.0 - wp.length(share)) * wp.length(share) / wp.length(slope)
        inward = -_shifted(_swing_axis(child, outward, swing), 3 - first)
        _add_bound(plan, inputs, carry, work, world, link, _SWING + side, room, inward)


@wp.kernel
def list_cones(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, cones: Listing, arrays: JointArrays
) -> None:
    """List the rows of a world's ball joints that have limits."""
    world = wp.tid()
    if not inputs.tuning[0].enable_joint_limits:
        return
    for at in range(cones.ranges[world][0], cones.ranges[world][1]):
        link = plan.links[cones.links[at]]
        if not is_active(plan, inputs, carry, link.body):
            continue
        turn = wp.normalize(read_quat(inputs.state.joint_q, link.coord))
        vector = rotation_vector(turn)
        if wp.length(vector) > 1e-6:
            error = arrays.cone_angle[link.joint] - wp.length(vector)
            _add_bound(plan, inputs, carry, work, world, link, _ANGLE, error, -wp.normalize(vector))
        _add_swing_and_twist(plan, inputs, carry, work, arrays, world, link, turn)
