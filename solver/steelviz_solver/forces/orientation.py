"""A servo of a whole orientation, on a ball joint or between two sites: a row for each axis.

    τ = kp·log(R⁻¹·R*) + bias - kd·ω        ‖τ‖ ≤ its most force

R is the rotation of the child or the site, R* its target, and ω its angular velocity. τ and ω are
in the child's axes. The controls give R*, or the rate of its rotation vector for an integrator.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import ActuatorState, Carry
from steelviz_solver.data.forces import ActuatorArrays, Dynamics, Force, Transmission
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import RowSource, Work
from steelviz_solver.forces.ends import child_anchor, joint_source, list_force, parent_anchor
from steelviz_solver.forces.transmissions import (
    Line,
    rate_along,
    relative_turn,
    site_frame,
    source_along,
)
from steelviz_solver.kinds import RowKind
from steelviz_solver.spatial import rotation_vector, world_axis


@inlined
def _target(arrays: ActuatorArrays, own: int, state: wp.ref[ActuatorState], h: float) -> wp.quat:
    u = arrays.actuator_control[own]
    if arrays.actuator_first_input[own] == 1:
        is_given = wp.length_sq(u) > 0.0
        return wp.where(is_given, wp.normalize(wp.quat(u[1], u[2], u[3], u[0])), wp.quat_identity())
    vector = wp.vec3(u[0], u[1], u[2])
    if arrays.actuator_dynamics[own] == Dynamics.INTEGRATOR:
        values = wp.copy(state.values)
        bounds = arrays.actuator_state_range[own]
        before = wp.vec3(values[0], values[1], values[2])
        after = wp.min(wp.max(before + h * vector, wp.vec3(bounds[0])), wp.vec3(bounds[1]))
        if wp.length(after) > wp.pi and bounds[1] == wp.inf:  # the same rotation, the short way
            after -= wp.tau * wp.normalize(after)
        for k in range(3):
            values[k] = after[k]
        state.values = values
        vector = wp.where(arrays.actuator_acts_early[own], after, before)
    return wp.quat_from_axis_angle(wp.normalize(vector), wp.length(vector))


@inlined
def add_orientation(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    arrays: ActuatorArrays,
    world: int,
    own: int,
    link_index: int,
    origin: wp.transform,
    state: wp.ref[ActuatorState],
) -> None:
    """List the three rows of an orientation servo."""
    a = arrays.actuator_body[own]
    b = arrays.actuator_other_body[own]
    site = site_frame(work, origin, a, arrays.actuator_site[own])
    other = site_frame(work, origin, b, arrays.actuator_other_site[own])
    on_joint = arrays.actuator_transmission[own] == Transmission.JOINT
    if on_joint:
        a = plan.links[link_index].body
        b = plan.links[link_index].parent
        site = child_anchor(inputs, work, plan.links[link_index])
        other = parent_anchor(inputs, work, plan.links[link_index])
    line = Line()
    line.bodies = wp.vec3i(a, b, -1)
    line.point = wp.transform_get_translation(site)
    line.other_point = line.point
    spin = wp.vec3()
    for k in range(3):
        line.torque = wp.transform_vector(site, world_axis(k))
        spin[k] = rate_along(work, line)

    pid = arrays.actuator_pid[own]
    back = wp.quat_inverse(relative_turn(site, other))
    lag = rotation_vector(back * _target(arrays, own, state, inputs.h))
    torque = pid[0] * lag + wp.vec3(arrays.actuator_bias[own][0]) - pid[2] * spin
    most = arrays.actuator_force_range[own][1]
    for part in range(3):
        force = Force(torque[part], pid[0], pid[2], -most, most, -lag[part])
        if wp.length(torque) > most:
            force.upper = most * wp.abs(torque[part]) / wp.length(torque)
            force.lower = -force.upper
        line.torque = wp.transform_vector(site, world_axis(part))
        source = RowSource()
        if on_joint:
            link = plan.links[link_index]
            kind = int(RowKind.ACTUATOR)
            source = joint_source(
                work, world, link, kind, part, line.point, line.force, line.torque
            )
        else:
            source = source_along(work, world, part, line)
        list_force(plan, carry, work, world, wp.max(a, b), source, force, spin[part], inputs.h)
