"""Springs, dampers and dry friction in ball and free joints, and higher terms in any joint.

    spring and damper    f = -(k₁ + k₂·r + k₃·r²)·x - (c₁ + c₂·|v| + c₃·v²)·v
    dry friction         v⁺ = 0, with |λ| ≤ h·friction

Each DOF has a row of each. x is its distance from `joint_rest_q`, v its speed, λ the row's impulse
and h the step. For a slide or a hinge, r is x. A ball or free joint turns about the child's axes,
its x is one entry of a rotation vector, and r is that vector's length. A free joint's slides move
the child's anchor along the parent's axes, and r is the whole distance.

Free motion has k₁ and c₁ of a slide or a hinge, and c₁ of a ball joint, so the rows leave those
out.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import STAGE_OPTIONS, inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.forces import Force, JointArrays, Listing
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Link, Plan
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics.kinematics import has_quaternion
from steelviz_solver.forces.ends import (
    child_anchor,
    joint_rate,
    joint_source,
    keep_awake,
    list_force,
    new_force,
)
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import is_active, list_row, new_row
from steelviz_solver.spatial import read_quat, read_vec3, rotation_vector, world_axis

wp.get_module(__name__).options.update(STAGE_OPTIONS)

ROWS_PER_DOF = 2


@wp.func
def _spring_and_damper(k: wp.vec3, c: wp.vec3, x: float, r: float, v: float) -> Force:
    secant = k[0] + r * (k[1] + r * k[2])
    force = new_force(-secant * x - (c[0] + c[1] * wp.abs(v) + c[2] * v * v) * v)
    force.stiffness = wp.max(secant, secant + r * (k[1] + 2.0 * r * k[2]))
    force.damping = c[0] + 2.0 * c[1] * wp.abs(v) + 3.0 * c[2] * v * v
    force.error = wp.where(secant != 0.0, x, 0.0)
    return force


@inlined
def _stretch(inputs: Inputs, link: Link, k: int) -> wp.vec2:
    """Return x and r of a joint's DOF."""
    q = inputs.state.joint_q
    rest = inputs.cache.joint_rest_q
    if not has_quaternion(link.kind):
        return wp.vec2(q[link.coord + k] - rest[link.coord + k])
    away = read_vec3(q, link.coord) - read_vec3(rest, link.coord)
    if k >= link.sliding:
        back = wp.quat_inverse(wp.normalize(read_quat(rest, link.coord + link.sliding)))
        away = rotation_vector(back * wp.normalize(read_quat(q, link.coord + link.sliding)))
    return wp.vec2(away[k % 3], wp.length(away))


@inlined
def _add_dof(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    arrays: JointArrays,
    world: int,
    link: Link,
    k: int,
) -> None:
    anchor = child_anchor(inputs, work, link)
    point = wp.transform_get_translation(anchor)
    dof = link.dof + k
    is_ours = has_quaternion(link.kind) and inputs.steel.passive_forces[link.joint]
    along = wp.vec3()
    about = wp.spatial_bottom(work.axes[link.slots[0] + k].motion)
    if k < link.sliding:
        along = wp.spatial_top(work.axes[link.slots[0] + k].motion)
    elif has_quaternion(link.kind):
        about = wp.transform_vector(anchor, world_axis(k % 3))
    rate = joint_rate(work, link, point, along, about)

    springs = arrays.joint_stiffness_higher[dof]
    dampers = arrays.joint_damping_higher[dof]
    stiffness = wp.where(is_ours, inputs.cache.joint_stiffness[dof], 0.0)
    damping = wp.where(
        is_ours and link.kind != JointType.BALL, inputs.cache.joint_damping[dof], 0.0
    )
    k_terms = wp.vec3(stiffness, springs[0], springs[1])
    c_terms = wp.vec3(damping, dampers[0], dampers[1])
    is_sprung = wp.max(wp.abs(k_terms)) > 0.0
    if is_sprung:
        keep_awake(plan, carry, world, link.body, inputs.h)
    if not is_active(plan, inputs, carry, link.body):
        return
    if is_sprung or wp.max(wp.abs(c_terms)) > 0.0:
        stretch = _stretch(inputs, link, k)
        force = _spring_and_damper(k_terms, c_terms, stretch[0], stretch[1], rate)
        spring = joint_source(work, world, link, RowKind.JOINT_SPRING, 2 * k, point, along, about)
        list_force(plan, carry, work, world, link.body, spring, force, rate, inputs.h)

    most = inputs.h * inputs.model.joint_friction[dof]
    if is_ours and most > 0.0 and inputs.tuning[0].enable_joint_friction:
        source = joint_source(work, world, link, RowKind.JOINT_FRICTION, 2 * k, point, along, about)
        list_row(plan, carry, work, world, link.body, source, new_row(Projection.BOX, -most, most))


@wp.kernel
def list_passive_forces(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, joints: Listing, arrays: JointArrays
) -> None:
    """List the rows of a world's joints that have passive forces beyond those of free motion."""
    world = wp.tid()
    for at in range(joints.ranges[world][0], joints.ranges[world][1]):
        link = plan.links[joints.links[at]]
        for k in range(link.slots[1] - link.slots[0]):
            _add_dof(plan, inputs, carry, work, arrays, world, link, k)
