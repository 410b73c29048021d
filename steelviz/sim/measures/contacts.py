"""The contacts that carry a load, and how their bodies slip."""

import warp as wp

from steelviz.sim.measures.data import (
    ZERO,
    Bodies,
    StepRows,
    Steps,
    mover,
    pose_of,
    relative_velocity,
    to_local,
    to_world,
)
from steelviz.sim.measures.launching import HostKernel
from steelviz_solver import RowKind
from steelviz_solver.compiling import inlined


@wp.struct
class Touch:
    row: int
    at: int  # its step
    bodies: wp.vec2i
    point: wp.vec3
    normal: wp.vec3  # pushing the first body
    impulse: float
    slip: wp.vec3d  # m/s of the first body over the other, along the surface


@HostKernel
def find_touches(
    steps: Steps,
    log: StepRows,
    bodies: Bodies,
    touches: wp.array[Touch],
    counts: wp.array[int],  # (2,) of the touches, and of the rows whose surface moves
) -> None:
    count, on_belts = int(0), int(0)
    for step in range(log.edges.shape[0] - 1):
        for index in range(log.edges[step], log.edges[step + 1]):
            row = log.rows[index]
            on_belts += wp.where(row.surface_speed != 0.0, 1, 0)
            if row.kind == RowKind.CONTACT and row.impulse != 0.0:
                velocity, normal = relative_velocity(steps, bodies, step, row), row.direction
                slip = velocity - wp.dot(velocity, wp.vec3d(normal)) * wp.vec3d(normal)
                touches[count] = Touch(
                    index, step, row.bodies, row.point, normal, row.impulse, slip
                )
                count += 1
    counts[0] = count
    counts[1] = on_belts


@HostKernel
def measure_velocities(
    steps: Steps,
    log: StepRows,
    bodies: Bodies,
    chosen: wp.array[wp.int64],
    at: wp.array[wp.int64],  # the step of each
    velocities: wp.array[wp.vec3d],
) -> None:
    for index in range(chosen.shape[0]):
        row = log.rows[int(chosen[index])]
        velocities[index] = relative_velocity(steps, bodies, int(at[index]), row)


@HostKernel
def mark_touching(
    touches: wp.array[Touch],
    bodies: Bodies,
    touching: wp.array2d[bool],  # (steps, trees)
) -> None:
    for index in range(touches.shape[0]):
        touch = touches[index]
        touching[touch.at, bodies.tree[touch.bodies[0]]] = True
        touching[touch.at, bodies.tree[touch.bodies[1]]] = True


@wp.func
def _pair_code(pair: wp.vec2i) -> wp.int64:
    return (wp.int64(pair[0] + 1) << wp.int64(32)) + wp.int64(pair[1] + 1)


@HostKernel
def encode_pairs(touches: wp.array[Touch], codes: wp.array[wp.int64]) -> None:
    """Write one number for each touch's pair of bodies."""
    for index in range(touches.shape[0]):
        codes[index] = _pair_code(touches[index].bodies)


@HostKernel
def count_unbroken(
    touches: wp.array[Touch],
    earlier_steps: wp.int64,
    codes: wp.array[wp.int64],  # of some pairs, in order; a pair counts at its first entry
    unbroken: wp.array[int],  # the steps from the very first in which each has touched
) -> None:
    for index in range(wp.where(codes.shape[0] > 0, touches.shape[0], 0)):
        touch = touches[index]
        code = _pair_code(touch.bodies)
        pair = wp.lower_bound(codes, code)
        if codes[pair] == code and unbroken[pair] == int(earlier_steps) + touch.at:
            unbroken[pair] = unbroken[pair] + 1


@inlined
def _rolled(
    bodies: Bodies, touch: Touch, start: wp.array2d[wp.transform], end: wp.array2d[wp.transform]
) -> wp.float64:
    """Return how far two bodies have rolled on each other, at the surface of the larger."""
    turn = wp.vec3d()
    size = wp.float64(0.0)
    for side in range(2):
        body = touch.bodies[side]
        if body >= 0:
            own = end[0, body].q * wp.quat_inverse(start[0, body].q)
            half = wp.vec3d(wp.vec3(own[0], own[1], own[2]))  # of a small angle
            turn += wp.float64(1 - 2 * side) * wp.float64(wp.sign(own[3])) * half
            size = wp.max(size, wp.where(bodies.responds[body], bodies.size[body], ZERO))
    return size * wp.length(wp.cross(turn, wp.vec3d(touch.normal)))


@HostKernel
def measure_parting(
    bodies: Bodies,
    touches: wp.array[Touch],  # of the first step
    codes: wp.array[wp.int64],  # of their pairs, in order
    is_held: wp.array[bool],  # for each code
    start: wp.array2d[wp.transform],  # (1, bodies), as is `end`
    end: wp.array2d[wp.transform],
    only_slips: wp.float64,  # times its parting: a pair that rolls farther is left out
    sums: wp.array[wp.vec4d],  # scratch for each code, all zero
    parted: wp.array[wp.vec3d],  # (bodies,) m
) -> None:
    """Write how far the points that touched have parted along the surface, on average in a pair.

    A body gets that of its worst pair.
    """
    for index in range(touches.shape[0]):
        touch = touches[index]
        pair = wp.lower_bound(codes, _pair_code(touch.bodies))
        gap = wp.vec3d()
        for side in range(2):
            body = touch.bodies[side]
            own = to_local(pose_of(start, 0, body), wp.vec3d(touch.point))
            gap += wp.float64(1 - 2 * side) * to_world(pose_of(end, 0, body), own)
        gap -= wp.dot(gap, wp.vec3d(touch.normal)) * wp.vec3d(touch.normal)
        sums[pair] = sums[pair] + wp.vec4d(gap[0], gap[1], gap[2], wp.float64(1.0))
    for index in range(touches.shape[0]):
        touch = touches[index]
        pair = wp.lower_bound(codes, _pair_code(touch.bodies))
        total, body = sums[pair], mover(bodies, touch.bodies)
        mean = wp.vec3d(total[0], total[1], total[2]) / total[3]
        slips = _rolled(bodies, touch, start, end) < only_slips * wp.length(mean)
        if is_held[pair] and slips and wp.length_sq(mean) > wp.length_sq(parted[body]):
            parted[body] = mean


@wp.struct
class Grip:
    """What fingers do to a loose body in one step. Each sum is over their contacts."""

    load: wp.float64  # Σ λ
    push: wp.vec3d  # Σ λ·n
    slip: wp.vec3d  # Σ λ·v, of the body over the finger
    twist: wp.vec3d  # Σ λ·ω, likewise and about the normal


@wp.struct
class Hold:
    """What a body carries from step to step while it is pinched."""

    slipped: wp.vec3d  # m
    turned: wp.vec3d  # rad
    age: int  # steps


@HostKernel
def measure_grasps(
    steps: Steps,
    touches: wp.array[Touch],
    is_loose: wp.array[bool],
    opposed: wp.float64,  # the pushes of a pinch cancel to less than this share of their sum
    settled: wp.float64,  # s of a pinch, after which its slip counts
    holds: wp.array[Hold],  # carried
    grips: wp.array[Grip],  # scratch for each body, all zero
    pinches: wp.array2d[wp.vec4d],  # (steps, bodies): load, speed of slip, slip and turn so far
) -> None:
    index = int(0)
    for step in range(pinches.shape[0]):
        while index < touches.shape[0]:
            touch = touches[index]
            if touch.at != step:
                break
            index += 1
            first, second = touch.bodies[0], touch.bodies[1]
            if (
                touch.impulse > 0.0
                and wp.min(first, second) >= 0
                and is_loose[first] != is_loose[second]
            ):
                body = wp.where(is_loose[first], first, second)
                load = wp.float64(touch.impulse)
                signed, normal = wp.where(is_loose[first], load, -load), wp.vec3d(touch.normal)
                spin = wp.spatial_bottom(
                    steps.solved.body_qd[step, first] - steps.solved.body_qd[step, second]
                )
                grip = grips[body]
                grip.load += load
                grip.push += signed * normal
                grip.slip += signed * touch.slip
                grip.twist += signed * wp.dot(wp.vec3d(spin), normal) * normal
                grips[body] = grip
        for body in range(pinches.shape[1]):
            grip = grips[body]
            hold = Hold()
            if wp.length(grip.push) < opposed * grip.load:
                hold.age = holds[body].age + 1
                if wp.float64(hold.age) * steps.dt > settled:
                    hold.slipped = holds[body].slipped + steps.dt * grip.slip / grip.load
                    hold.turned = holds[body].turned + steps.dt * grip.twist / grip.load
                speed, slipped = wp.length(grip.slip) / grip.load, wp.length(hold.slipped)
                pinches[step, body] = wp.vec4d(grip.load, speed, slipped, wp.length(hold.turned))
            holds[body] = hold
            grips[body] = Grip()
