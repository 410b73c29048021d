"""Measures of joints. The tables are (steps, axes), unless they say otherwise."""

import warp as wp

from steelviz.sim.measures.data import INFINITY, ZERO, Axes, Dofs, Steps
from steelviz.sim.measures.launching import HostKernel


@wp.struct
class Swings:
    """An axis's last four turning points, the oldest first."""

    axis: int
    steps: wp.vec4i
    positions: wp.vec4d
    count: int  # of those since its target last changed


@HostKernel
def measure_drives(
    steps: Steps,
    axes: Axes,
    are_rows: wp.int64,
    wanted: wp.array2d[wp.float64],  # N or N·m
    applied: wp.array2d[wp.float64],
    saturated: wp.array2d[bool],
    errors: wp.array2d[float],  # of the position from its target
    speeds: wp.array2d[float],  # after the step, with no sign
) -> None:
    for axis in range(axes.dof.shape[0]):
        dof, coord = axes.dof[axis], axes.coord[axis]
        ke, kd = axes.ke[axis], axes.kd[axis]
        weight = wp.float64(wp.max(float(steps.dt) * ke + kd, 0.0))
        limit = wp.float64(axes.effort_limit[axis])
        for step in range(wanted.shape[0]):
            error = wp.float64(steps.joint_target_q[step, coord])
            error -= wp.float64(steps.given.joint_q[step, coord])
            pull = wp.float64(ke) * error + wp.float64(kd * steps.joint_target_qd[step, dof])
            before, after = steps.given.joint_qd[step, dof], steps.solved.joint_qd[step, dof]
            speed = wp.where(are_rows != wp.int64(0), after, before)
            force = wp.where(weight > ZERO, pull - weight * wp.float64(speed), ZERO)
            # Without rows, the rest of the force comes through the mass matrix.
            rest = weight * wp.float64(speed - after)
            wanted[step, axis] = force
            applied[step, axis] = wp.clamp(force, -limit, limit) + rest
            saturated[step, axis] = wp.abs(force) > limit
            errors[step, axis] = float(error)
            speeds[step, axis] = wp.abs(after)


@HostKernel
def measure_excess(joint_q: wp.array2d[float], axes: Axes, shares: wp.array2d[wp.float64]) -> None:
    """Write how far each axis is outside its limits, over its scale."""
    for axis in range(axes.dof.shape[0]):
        coord, lower, upper = axes.coord[axis], axes.lower[axis], axes.upper[axis]
        for step in range(shares.shape[0]):
            position = joint_q[step, coord]
            share = wp.float64(0.0)
            if position < lower or position > upper:
                nearest = wp.min(wp.max(position, lower), upper)
                share = wp.float64(wp.abs(position - nearest)) / axes.scale[axis]
            shares[step, axis] = share


@HostKernel
def measure_jolts(steps: Steps, dofs: Dofs, jolts: wp.array2d[wp.float64]) -> None:
    """Write how far each DOF's travel differs from that of the step before. NaN becomes inf."""
    for dof in range(jolts.shape[1]):
        per_speed = steps.dt / dofs.scale[dof]
        for step in range(jolts.shape[0]):
            change = wp.float64(steps.solved.joint_qd[step, dof])
            change -= wp.float64(steps.given.joint_qd[step, dof])
            jolts[step, dof] = wp.where(change == change, wp.abs(change) * per_speed, INFINITY)


@HostKernel
def find_swings(
    steps: Steps,
    axes: Axes,
    first_step: wp.int64,
    is_held: wp.array2d[bool],  # the target is that of the step before
    least: wp.float64,  # of the scale, from one turning point to the next
    carried: wp.array[Swings],  # (axes,)
    travel: wp.array[float],  # (axes,) from the least position to the greatest
    found: wp.array[Swings],
    found_count: wp.array[int],  # (1,)
) -> None:
    """List each turning point that ends three wide swings about one target, axis by axis."""
    for axis in range(axes.dof.shape[0]):
        dof, coord = axes.dof[axis], axes.coord[axis]
        last = carried[axis]
        last.axis = axis
        low, high = float(wp.inf), float(-wp.inf)
        for step in range(is_held.shape[0]):
            position = steps.given.joint_q[step, coord]
            low = wp.where(position < low, position, low)
            high = wp.where(position > high, position, high)
            if not is_held[step, axis]:
                last.count = 0
            before, after = steps.given.joint_qd[step, dof], steps.solved.joint_qd[step, dof]
            if (after > 0.0 and before <= 0.0) or (after < 0.0 and before >= 0.0):
                at, q = wp.vec4i(last.steps), wp.vec4d(last.positions)
                last.steps = wp.vec4i(at[1], at[2], at[3], int(first_step) + step)
                last.positions = wp.vec4d(q[1], q[2], q[3], wp.float64(position))
                last.count = wp.min(last.count + 1, 4)
                swings = wp.abs(last.positions - q)
                narrowest = wp.min(wp.vec3d(swings[1], swings[2], swings[3]))
                if last.count == 4 and narrowest / axes.scale[axis] > least:
                    found[found_count[0]] = last
                    found_count[0] = found_count[0] + 1
        carried[axis] = last
        travel[axis] = high - low
