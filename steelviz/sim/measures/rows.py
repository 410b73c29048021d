"""The worst row of each body in each step. The tables are (steps, bodies + 1)."""

import warp as wp

from steelviz.sim.measures.data import (
    ONE,
    TENDONS,
    ZERO,
    Bodies,
    StepRows,
    is_among,
    mover,
)
from steelviz.sim.measures.launching import HostKernel
from steelviz_solver import RowKind
from steelviz_solver.compiling import inlined
from steelviz_solver.row_log import LoggedRow

_MOST_TIES = 6  # rows of one joint


@inlined
def _pair_size(bodies: Bodies, pair: wp.vec2i) -> wp.float64:
    return wp.min(bodies.size[pair[0]], bodies.size[pair[1]])


@inlined
def _scale(bodies: Bodies, row: LoggedRow) -> wp.float64:
    if row.angular:
        return ONE
    if row.joint >= 0 or is_among(TENDONS, row.kind):
        return wp.max(bodies.length[row.bodies[0]], bodies.length[row.bodies[1]])
    return _pair_size(bodies, row.bodies)


@HostKernel
def measure_scales(
    log: StepRows, bodies: Bodies, chosen: wp.array[wp.int64], scales: wp.array[wp.float64]
) -> None:
    """Write what the error of each chosen row is measured against, in m or rad."""
    for index in range(chosen.shape[0]):
        scales[index] = _scale(bodies, log.rows[int(chosen[index])])


@HostKernel
def measure_rows(
    log: StepRows,
    bodies: Bodies,
    residuals: wp.array2d[wp.float64],  # over the row's scale
    residual_rows: wp.array2d[int],  # -1 at first, as are all tables of rows
    depths: wp.array2d[wp.float64],  # of rigid contacts, over the smaller body's size
    depth_rows: wp.array2d[int],
    friction_residuals: wp.array2d[float],  # of the friction rows that carry a load
    last_friction_rows: wp.array[int],  # (bodies + 1,)
    kinds: wp.array[bool],  # by kind, whether there is such a row
) -> None:
    for step in range(log.edges.shape[0] - 1):
        for index in range(log.edges[step], log.edges[step + 1]):
            row = log.rows[index]
            kinds[row.kind] = True
            body = row.bodies[0]
            if row.joint < 0:
                body = mover(bodies, row.bodies)
            if residual_rows[step, body] < 0:
                residual_rows[step, body] = index
            if row.residual != 0.0:
                residual = wp.float64(row.residual) / _scale(bodies, row)
                if residual > residuals[step, body]:
                    residuals[step, body] = residual
                    residual_rows[step, body] = index
            if row.kind == RowKind.CONTACT and row.error < 0.0 and not row.soft:
                depth = wp.float64(-row.error) / _pair_size(bodies, row.bodies)
                if depth > depths[step, body]:
                    depths[step, body] = depth
                    depth_rows[step, body] = index
            if row.kind == RowKind.FRICTION and row.impulse != 0.0:
                last_friction_rows[body] = index
                if row.residual > friction_residuals[step, body]:
                    friction_residuals[step, body] = row.residual


@wp.func
def _of_one_gap(a: LoggedRow, b: LoggedRow) -> bool:
    is_same_tendon = not is_among(TENDONS, a.kind) or a.part // 2 == b.part // 2
    return a.kind == b.kind and a.joint == b.joint and a.angular == b.angular and is_same_tendon


@HostKernel
def measure_gaps(log: StepRows, ties: wp.array[wp.int64], gaps: wp.array[wp.float64]) -> None:
    """Write, for each of these rows, the gap or the angle of which its error is a component.

    The others are among its neighbours in the same step, since a joint's rows stand together.
    """
    step = int(0)
    for index in range(ties.shape[0]):
        row = log.rows[int(ties[index])]
        while log.edges[step + 1] <= int(ties[index]):
            step += 1
        square = wp.float64(0.0)
        for near in range(wp.max(index - _MOST_TIES, 0), wp.min(index + _MOST_TIES, ties.shape[0])):
            place = int(ties[near])
            other = log.rows[place]
            if log.edges[step] <= place and place < log.edges[step + 1] and _of_one_gap(row, other):
                square += wp.float64(other.error) * wp.float64(other.error)
        gaps[index] = wp.sqrt(square)


@wp.func
def _bears_load(row: LoggedRow) -> bool:
    is_link = row.kind == RowKind.CONTACT or row.kind == RowKind.CLOSURE
    return is_link and row.impulse != 0.0 and not row.angular


@HostKernel
def measure_mass_ratios(
    log: StepRows,
    felt: wp.array[wp.float64],  # kg, with which each body bears on others
    is_loose: wp.array[bool],
    net: wp.array2d[wp.vec3d],  # scratch, all zero
    ratios: wp.array2d[wp.float64],  # of a load that a loose body passes on, to its own mass
    ratio_rows: wp.array2d[int],  # plus the count of all rows, where it is the row's second body
) -> None:
    for step in range(log.edges.shape[0] - 1):
        for index in range(log.edges[step], log.edges[step + 1]):
            row = log.rows[index]
            if _bears_load(row):
                push = wp.float64(row.impulse) * wp.vec3d(row.direction)
                net[step, row.bodies[0]] = net[step, row.bodies[0]] + push
                net[step, row.bodies[1]] = net[step, row.bodies[1]] - push
        for side in range(2):
            for index in range(log.edges[step], log.edges[step + 1]):
                row = log.rows[index]
                light = row.bodies[side]
                if _bears_load(row) and is_loose[light] and felt[light] > ZERO:
                    push = wp.float64(row.impulse) * wp.vec3d(row.direction)
                    ratio = felt[row.bodies[1 - side]] / felt[light]
                    # A body that is only pushed along takes up the whole push.
                    passes_on = wp.length_sq(net[step, light]) < wp.length_sq(push)
                    if passes_on and ratio > ratios[step, light]:
                        ratios[step, light] = ratio
                        ratio_rows[step, light] = index + side * log.rows.shape[0]
