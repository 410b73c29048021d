"""How robots stand, and how their feet slip. A foot is any link that touches something else."""

import warp as wp

from steelviz.sim.measures.contacts import Touch
from steelviz.sim.measures.data import (
    INFINITY,
    ONE,
    ZERO,
    Bodies,
    Steps,
    centre_before,
    rotated,
)
from steelviz.sim.measures.launching import HostKernel


@wp.struct
class Robots:
    of_body: wp.array[int]  # (bodies + 1,), or -1
    root: wp.array[int]
    up: wp.array[wp.vec3d]  # against gravity
    own_up: wp.array[wp.vec3d]  # that direction in the root's frame, at the start
    mass: wp.array[wp.float64]
    least_load: wp.array[wp.float64]  # N·s in a step, from which a foot bears it
    is_wheel: wp.array[bool]  # (bodies,); it has no stance


@wp.struct
class Stance:
    """What a body carries from step to step."""

    slipped: wp.vec3d  # m, since it landed
    unloaded: int  # steps in a row
    landed: int  # the last step at which it was lifted
    is_skidding: bool


@wp.func
def _robot_on_foot(of_body: wp.array[int], pair: wp.vec2i, side: int) -> int:
    robot = of_body[pair[side]]
    return wp.where(robot == of_body[pair[1 - side]], -1, robot)


@HostKernel
def measure_posture(
    steps: Steps,
    bodies: Bodies,
    robots: Robots,
    touches: wp.array[Touch],
    ground: wp.array[wp.float64],  # carried: the level of each robot's last lowest contact
    tallest: wp.array[wp.float64],  # carried: its greatest height on its feet
    tilts: wp.array2d[wp.float64],  # (steps, robots), as are the rest: of the root, in degrees
    heights: wp.array2d[wp.float64],  # of the centre of mass above the ground; zero at first
    standing: wp.array2d[wp.float64],  # `tallest` at each step; infinite at first
) -> None:
    for index in range(touches.shape[0]):  # `standing` holds the lowest contacts for now
        touch = touches[index]
        for side in range(2):
            robot = _robot_on_foot(robots.of_body, touch.bodies, side)
            if robot >= 0:
                level = wp.dot(wp.vec3d(touch.point), robots.up[robot])
                standing[touch.at, robot] = wp.min(standing[touch.at, robot], level)
    for step in range(tilts.shape[0]):
        for body in range(bodies.mass.shape[0]):
            robot = robots.of_body[body]
            if robot >= 0:
                centre = wp.vec3d(centre_before(steps, bodies, step, body))
                moment = wp.float64(bodies.mass[body]) * wp.dot(centre, robots.up[robot])
                heights[step, robot] = heights[step, robot] + moment
        for robot in range(tilts.shape[1]):
            turned = rotated(steps.given.body_q[step, robots.root[robot]].q, robots.own_up[robot])
            cosine = wp.clamp(wp.dot(turned, robots.up[robot]), -ONE, ONE)
            tilts[step, robot] = wp.degrees(wp.acos(cosine))
            level = standing[step, robot]
            if level < INFINITY:
                ground[robot] = level
            height = heights[step, robot] / robots.mass[robot] - ground[robot]
            if level < INFINITY:
                tallest[robot] = wp.max(tallest[robot], height)
            heights[step, robot] = height
            standing[step, robot] = tallest[robot]


@HostKernel
def measure_stances(
    robots: Robots,
    touches: wp.array[Touch],
    is_belt: wp.array[bool],  # (bodies + 1,); speeds tell nothing of slip on one
    is_up: wp.array2d[bool],  # (steps, robots)
    tallest: wp.array[wp.float64],
    first_step: wp.int64,
    dt: wp.float64,
    lifted_for: wp.float64,  # s with no load, after which a new stance begins
    skid: wp.float64,  # of the robot's height
    stances: wp.array[Stance],  # carried
    loads: wp.array[wp.vec4d],  # scratch for each body, all zero: Σ λ·slip and Σ λ
    shares: wp.array2d[wp.float64],  # (steps, bodies): a loaded foot's slip over that height
    landed: wp.array2d[int],  # (steps, bodies)
    skids: wp.array2d[wp.float64],  # (steps, robots): how many begin
) -> None:
    index = int(0)
    for step in range(shares.shape[0]):
        while index < touches.shape[0]:
            touch = touches[index]
            if touch.at != step:
                break
            index += 1
            on_belt = is_belt[touch.bodies[0]] or is_belt[touch.bodies[1]]
            for side in range(2):
                if _robot_on_foot(robots.of_body, touch.bodies, side) >= 0:
                    foot = touch.bodies[side]
                    slip = wp.float64(wp.where(on_belt, 0, 1 - 2 * side)) * touch.slip
                    load = wp.float64(touch.impulse) * wp.vec4d(slip[0], slip[1], slip[2], ONE)
                    loads[foot] = loads[foot] + load
        for body in range(shares.shape[1]):
            robot = robots.of_body[body]
            if robot < 0:
                continue
            stance = stances[body]
            total = wp.vec4d(loads[body])  # a copy
            loads[body] = wp.vec4d()
            bears = total[3] > robots.least_load[robot] and is_up[step, robot]
            stance.unloaded = wp.where(bears, 0, stance.unloaded + 1)
            if bears:
                stance.slipped += wp.vec3d(total[0], total[1], total[2]) * (dt / total[3])
            if wp.float64(stance.unloaded) * dt >= lifted_for or robots.is_wheel[body]:
                stance.slipped = wp.vec3d()
                stance.landed = int(first_step) + step
            share = wp.float64(0.0)
            if wp.length_sq(stance.slipped) > ZERO:
                share = wp.length(stance.slipped) / tallest[robot]
            if share > skid and not stance.is_skidding:
                skids[step, robot] = skids[step, robot] + ONE
            stance.is_skidding = share > skid
            stances[body] = stance
            shares[step, body] = wp.where(bears, share, ZERO)
            landed[step, body] = stance.landed
