"""The balance of each world's energy against the work that is put into it.

Work is taken at the mean of the velocities before and after a step, and that of a row at the
velocity after it.
"""

import warp as wp

from steelviz.sim.measures.data import (
    HALF,
    TENDONS,
    ZERO,
    Axes,
    Bodies,
    Dofs,
    States,
    StepRows,
    Steps,
    bits_of,
    is_among,
    mover,
    relative_velocity,
    rotated,
    to_world,
)
from steelviz.sim.measures.launching import HostKernel
from steelviz_solver import RowKind
from steelviz_solver.compiling import inlined
from steelviz_solver.kinds import OF_FORCES, Role, with_role
from steelviz_solver.row_log import LoggedRow

_PULLING = bits_of(with_role(Role.DRIVE))
# Friction can push a body on only where the surface itself moves, as a belt's does.
_PUSHING = bits_of({RowKind.FRICTION, *(OF_FORCES & with_role(Role.DRIVE, Role.FORCE))})


@HostKernel
def measure_energy(
    states: States,
    bodies: Bodies,
    dofs: Dofs,
    chosen: wp.array[wp.int64],  # the steps, each with a row in the tables, which start as zero
    of_bodies: wp.array2d[wp.float64],  # J, kinetic, with the armature of the body's joint
    kinetic: wp.array2d[wp.float64],  # J, of each world
    total: wp.array2d[wp.float64],  # likewise, with the potential energy
) -> None:
    for index in range(chosen.shape[0]):
        step = int(chosen[index])
        for dof in range(dofs.body.shape[0]):
            if dofs.is_free[dof]:
                body, speed = dofs.body[dof], wp.float64(states.joint_qd[step, dof])
                rotor = HALF * wp.float64(dofs.armature[dof]) * speed * speed
                of_bodies[index, body] = of_bodies[index, body] + rotor
        for body in range(bodies.mass.shape[0]):
            if bodies.responds[body]:
                pose = states.body_q[step, body]
                twist = wp.spatial_vectord(states.body_qd[step, body])
                spin = rotated(wp.quat_inverse(pose.q), wp.spatial_bottom(twist))
                twice = wp.float64(bodies.mass[body]) * wp.length_sq(wp.spatial_top(twist))
                twice += wp.dot(spin, wp.mat33d(bodies.inertia[body]) * spin)
                own, world = of_bodies[index, body] + HALF * twice, bodies.world[body]
                centre = to_world(pose, wp.vec3d(bodies.com[body]))
                potential = -wp.dot(bodies.weight[body], centre)
                of_bodies[index, body] = own
                kinetic[index, world] = kinetic[index, world] + own
                total[index, world] = total[index, world] + (own + potential)


@inlined
def _mean_speed(steps: Steps, step: int, dof: int) -> wp.float64:
    before, after = steps.given.joint_qd[step, dof], steps.solved.joint_qd[step, dof]
    return HALF * (wp.float64(before) + wp.float64(after))


@inlined
def _spin(steps: Steps, step: int, body: int) -> wp.vec3d:
    if body < 0:
        return wp.vec3d()
    return wp.vec3d(wp.spatial_bottom(steps.solved.body_qd[step, body]))


@inlined
def _work_of_row(
    steps: Steps, bodies: Bodies, tendon_speeds: wp.array2d[wp.float64], step: int, row: LoggedRow
) -> wp.float64:
    impulse = wp.float64(row.impulse)
    if is_among(TENDONS, row.kind):
        pulled = impulse * tendon_speeds[step, row.part // 2]
        if row.soft:  # its Jacobian may be reversed
            return wp.abs(pulled)
        return wp.where(is_among(_PULLING, row.kind), wp.max(pulled, ZERO), ZERO)
    pulls = row.kind == RowKind.CONTACT and row.impulse < 0.0
    if not (row.soft or pulls or is_among(_PUSHING, row.kind)):
        return ZERO
    velocity = wp.vec3d()
    if row.angular:
        velocity = _spin(steps, step, row.bodies[0]) - _spin(steps, step, row.bodies[1])
    else:
        velocity = relative_velocity(steps, bodies, step, row)
    return wp.max(impulse * wp.dot(wp.vec3d(row.direction), velocity), ZERO)


@HostKernel
def measure_work(
    steps: Steps,
    log: StepRows,
    bodies: Bodies,
    dofs: Dofs,
    axes: Axes,
    drive_forces: wp.array2d[wp.float64],  # (steps, axes)
    tendon_speeds: wp.array2d[wp.float64],  # (steps, tendons)
    drives: wp.array[bool],  # scratch for each body and the world, all false
    work: wp.array2d[wp.float64],  # (steps, worlds) J, all zero at first
    is_unknown: wp.array2d[bool],  # (steps, worlds)
) -> None:
    """Add up the work. It is unknown where a moving kinematic body does some, or an actuator whose
    row shows its force and not its torque.
    """
    h = steps.dt
    for step in range(work.shape[0]):
        for dof in range(dofs.body.shape[0]):
            if steps.joint_f[step, dof] != 0.0 and dofs.is_free[dof]:
                power = wp.float64(steps.joint_f[step, dof]) * _mean_speed(steps, step, dof)
                world = bodies.world[dofs.body[dof]]
                work[step, world] = work[step, world] + h * power
        for axis in range(axes.dof.shape[0]):
            speed = _mean_speed(steps, step, axes.dof[axis])
            strain = steps.given.joint_q[step, axes.coord[axis]] - axes.rest_q[axis]
            power = wp.max(drive_forces[step, axis] * speed, ZERO)
            power -= wp.float64(axes.stiffness[axis] * strain) * speed
            world = bodies.world[dofs.body[axes.dof[axis]]]
            work[step, world] = work[step, world] + h * power

        is_driven = bool(False)
        for body in range(bodies.mass.shape[0]):
            before = steps.given.body_qd[step, body]
            if not bodies.responds[body]:
                drives[body] = wp.length_sq(before) > 0.0
                is_driven = is_driven or drives[body]
            elif wp.length_sq(steps.body_f[step, body]) > 0.0:
                after = wp.spatial_vectord(steps.solved.body_qd[step, body])
                twist = HALF * (wp.spatial_vectord(before) + after)
                power = wp.dot(wp.spatial_vectord(steps.body_f[step, body]), twist)
                work[step, bodies.world[body]] = work[step, bodies.world[body]] + h * power
        for body in range(wp.where(is_driven, bodies.mass.shape[0], 0)):
            if bodies.responds[body] and drives[bodies.parent[body]]:
                is_unknown[step, bodies.world[body]] = True

        for index in range(log.edges[step], log.edges[step + 1]):
            row = log.rows[index]
            if row.impulse != 0.0:
                body = mover(bodies, row.bodies)
                world = bodies.world[body]
                is_actuator = row.kind == RowKind.ACTUATOR and not row.angular
                if is_actuator or drives[row.bodies[0]] or drives[row.bodies[1]]:
                    is_unknown[step, world] = True
                if bodies.responds[body]:
                    own = _work_of_row(steps, bodies, tendon_speeds, step, row)
                    work[step, world] = work[step, world] + own
