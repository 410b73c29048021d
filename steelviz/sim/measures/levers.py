"""Projects impulses, forces and masses onto the joint axes that carry their bodies.

With a hinge's axis a through the point p, a force f at x gives the torque a·((x - p) × f). On a
slide it gives the force a·f.
"""

import warp as wp

from steelviz.sim.measures.data import (
    Bodies,
    StepRows,
    Steps,
    centre_before,
    rotated,
    to_world,
)
from steelviz.sim.measures.launching import HostKernel
from steelviz_solver.compiling import inlined


@wp.struct
class Levers:
    starts: wp.array[int]  # (bodies + 2,) of each body's entries in `axes`; the world is the last
    axes: wp.array[int]  # those that move it
    link: wp.array[int]  # (axes,), as are the rest
    turns: wp.array[bool]
    direction: wp.array[wp.vec3d]  # in the link's frame
    pivot: wp.array[wp.vec3d]


@inlined
def _entries(levers: Levers, body: int) -> wp.vec2i:
    own = wp.where(body < 0, levers.starts.shape[0] - 2, body)
    return wp.vec2i(levers.starts[own], levers.starts[own + 1])


@inlined
def _motion(steps: Steps, levers: Levers, step: int, axis: int, point: wp.vec3) -> wp.mat33d:
    """Return as rows the velocity of a point and the spin, for a unit speed of the axis."""
    pose = steps.given.body_q[step, levers.link[axis]]
    direction = rotated(pose.q, levers.direction[axis])
    if not levers.turns[axis]:
        return wp.matrix_from_rows(direction, wp.vec3d(), wp.vec3d())
    arm = wp.vec3d(point) - to_world(pose, levers.pivot[axis])
    return wp.matrix_from_rows(wp.cross(direction, arm), direction, wp.vec3d())


@HostKernel
def project_rows(
    steps: Steps,
    log: StepRows,
    levers: Levers,
    chosen: wp.array[wp.int64],
    at: wp.array[wp.int64],  # the step of each
    found: wp.array2d[wp.int64],  # (2, room): a row, and an axis that is between its two bodies
    impulses: wp.array[wp.float64],
    found_count: wp.array[int],  # (1,)
) -> None:
    for index in range(chosen.shape[0]):
        row = log.rows[int(chosen[index])]
        for side in range(2):
            own, other = _entries(levers, row.bodies[side]), _entries(levers, row.bodies[1 - side])
            for entry in range(own[0], own[1]):
                axis = levers.axes[entry]
                is_shared = bool(False)
                for each in range(other[0], other[1]):
                    is_shared = is_shared or levers.axes[each] == axis
                if not is_shared:
                    motion = _motion(steps, levers, int(at[index]), axis, row.point)
                    along = wp.dot(motion[wp.where(row.angular, 1, 0)], wp.vec3d(row.direction))
                    place = int(found_count[0])
                    found[0, place] = chosen[index]
                    found[1, place] = wp.int64(axis)
                    impulses[place] = wp.float64(1 - 2 * side) * along * wp.float64(row.impulse)
                    found_count[0] = place + 1


@HostKernel
def project_forces(
    steps: Steps,
    bodies: Bodies,
    levers: Levers,
    step: wp.int64,
    bearers: wp.array[wp.int64],  # for each body, the one that its force is passed to
    forces: wp.array[wp.vec3d],  # at each body's centre of mass
    efforts: wp.array[wp.float64],  # (axes,), all zero at first
) -> None:
    for body in range(forces.shape[0]):
        centre = centre_before(steps, bodies, int(step), body)
        own = _entries(levers, int(bearers[body]))
        for entry in range(own[0], own[1]):
            axis = levers.axes[entry]
            motion = _motion(steps, levers, int(step), axis, centre)
            efforts[axis] = efforts[axis] + wp.dot(motion[0], forces[body])


@HostKernel
def project_inertias(
    steps: Steps,
    bodies: Bodies,
    levers: Levers,
    step: wp.int64,
    body_inertia: wp.array[wp.mat33d],
    inertias: wp.array[wp.float64],  # (axes,), which it adds to
) -> None:
    for body in range(body_inertia.shape[0]):
        centre = centre_before(steps, bodies, int(step), body)
        turn = wp.quat_inverse(steps.given.body_q[int(step), body].q)
        own = _entries(levers, body)
        for entry in range(own[0], own[1]):
            axis = levers.axes[entry]
            motion = _motion(steps, levers, int(step), axis, centre)
            spin = rotated(turn, motion[1])
            moving = wp.float64(bodies.mass[body]) * wp.length_sq(motion[0])
            inertias[axis] = inertias[axis] + moving + wp.dot(spin, body_inertia[body] * spin)
