"""The actuators of `steel:actuator`: a row for each, which `ends` makes from its force.

`transmissions` gives an actuator's length and Jacobian, and `laws` or `dc_motor` its force. Its
state is in the carry, so checkpoints hold it. An actuator on a tendon has a row of the tendon's
drive.
"""

import warp as wp

from steelviz_solver.compiling import STAGE_OPTIONS, inlined
from steelviz_solver.data.carry import ActuatorState, Carry
from steelviz_solver.data.forces import ActuatorArrays, ActuatorLaw, Force, Listing, Transmission
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.tendons import Tendons
from steelviz_solver.data.work import Work
from steelviz_solver.dynamics.kinematics import has_quaternion
from steelviz_solver.forces.adhesion import add_adhesion
from steelviz_solver.forces.dc_motor import motor_force
from steelviz_solver.forces.ends import joint_source, keep_awake, list_force, parent_anchor
from steelviz_solver.forces.laws import bounded, general_force, pid_force
from steelviz_solver.forces.orientation import add_orientation
from steelviz_solver.forces.transmissions import Line, along_joint, along_sites, source_along
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import is_active, new_source
from steelviz_solver.rows.tendon_ends import add_tendon_ends, moved_body, tendon_rates

wp.get_module(__name__).options.update(STAGE_OPTIONS)


@inlined
def _force(
    arrays: ActuatorArrays,
    own: int,
    state: wp.ref[ActuatorState],
    line: Line,
    gear: float,
    h: float,
) -> Force:
    """Return an actuator's force along a line, which is `gear` times that of its law."""
    length = gear * line.length
    velocity = gear * line.rate
    force = Force()
    if arrays.actuator_law[own] == ActuatorLaw.DC_MOTOR:
        force = motor_force(arrays, own, state, length, velocity, h)
    else:
        if arrays.actuator_law[own] == ActuatorLaw.PID:
            force = pid_force(arrays, own, state, length, velocity, h)
        else:
            force = general_force(arrays, own, state, length, velocity, h)
        force = bounded(force, arrays.actuator_force_range[own])
    if gear == 0.0:
        return Force()
    ends = wp.vec2(force.lower, force.upper) * gear
    squared = gear * gear
    return Force(
        gear * force.value,
        squared * force.stiffness,
        squared * force.damping,
        wp.min(ends),
        wp.max(ends),
        force.error / gear,
    )


@inlined
def _add_actuator(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    arrays: ActuatorArrays,
    tendons: Tendons,
    world: int,
    own: int,
    link_index: int,
    origin: wp.transform,
    state: wp.ref[ActuatorState],
) -> None:
    kind = arrays.actuator_transmission[own]
    on_joint = kind == Transmission.JOINT or kind == Transmission.JOINT_IN_PARENT
    tendon = arrays.actuator_tendon[own]
    gear = arrays.actuator_gear[own]
    size = wp.length(gear)
    unit = wp.normalize(gear)
    body = arrays.actuator_body[own]
    line = Line()
    if on_joint:
        link = plan.links[link_index]
        body = link.body
        size = wp.where(has_quaternion(link.kind), size, gear[0])
        line = along_joint(inputs, work, link, unit, kind == Transmission.JOINT_IN_PARENT)
    elif kind == Transmission.TENDON:
        body = moved_body(plan, inputs, carry, tendons, tendon)
        size = gear[0]
        line.length = tendons.paths.lengths[tendon]
        line.rate = tendon_rates(work, tendons, tendon)[0]
    elif kind == Transmission.CONTACTS:
        size = 1.0
    else:
        size = wp.where(kind == Transmission.SLIDER_CRANK, gear[0], size)
        line = along_sites(plan, work, arrays, own, origin, unit)
        body = wp.where(is_active(plan, inputs, carry, body), body, line.bodies[1])

    force = _force(arrays, own, state, line, size, inputs.h)
    if kind == Transmission.CONTACTS:
        pull = wp.clamp(force.value, force.lower, force.upper)
        if pull != 0.0:
            add_adhesion(plan, inputs, carry, work, world, body, pull)
        return
    if not is_active(plan, inputs, carry, body):
        return
    source = new_source(RowKind.TENDON_DRIVE, -1, 2 * tendon, 0.0)
    source.a = -1
    if on_joint:
        moved = plan.links[link_index]
        row_kind = int(RowKind.ACTUATOR)
        source = joint_source(work, world, moved, row_kind, 0, line.point, line.force, line.torque)
    elif kind == Transmission.TENDON:
        add_tendon_ends(plan, work, tendons, world, tendon, 1.0, source)
    else:
        source = source_along(work, world, 0, line)
    list_force(plan, carry, work, world, body, source, force, line.rate, inputs.h)


@wp.kernel
def list_actuators(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    actuators: Listing,
    arrays: ActuatorArrays,
    tendons: Tendons,
) -> None:
    """List the rows of a world's actuators, and take their states one step further."""
    world = wp.tid()
    for at in range(actuators.ranges[world][0], actuators.ranges[world][1]):
        own = actuators.entries[at]
        link = actuators.links[at]
        state = carry.actuators[own]
        if not state.has_started:
            state = ActuatorState(arrays.actuator_start_state[own], True)
        keep_awake(plan, carry, world, arrays.actuator_body[own], inputs.h)
        keep_awake(plan, carry, world, arrays.actuator_other_body[own], inputs.h)
        origin = wp.transform_identity()
        if link >= 0:
            origin = parent_anchor(inputs, work, plan.links[link])
        if arrays.actuator_law[own] == ActuatorLaw.ORIENTATION:
            add_orientation(plan, inputs, carry, work, arrays, world, own, link, origin, state)
        else:
            _add_actuator(
                plan, inputs, carry, work, arrays, tendons, world, own, link, origin, state
            )
        carry.actuators[own] = state
