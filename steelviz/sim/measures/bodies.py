"""Measures of how bodies move."""

import warp as wp

from steelviz.sim.measures.data import HALF, Bodies, Steps, centre_before
from steelviz.sim.measures.launching import HostKernel


@wp.struct
class Motion:
    """One body's velocities in m/s, of its centre and of its surface about that, over the steps."""

    path: wp.spatial_vectord  # their sum
    low: wp.spatial_vectord  # the least and the greatest of that sum as it grew
    high: wp.spatial_vectord
    speeds: wp.float64  # the sum of their lengths
    peak: wp.float64  # the greatest length
    jolt: wp.float64  # the greatest change in a step
    peak_at: int
    centre_peak: float  # the top speed of its centre


@wp.func
def _at_surface(twist: wp.spatial_vector, radius: wp.float64) -> wp.spatial_vectord:
    v = wp.spatial_vectord(twist)
    return wp.spatial_vectord(v[0], v[1], v[2], radius * v[3], radius * v[4], radius * v[5])


@HostKernel
def measure_motion(
    steps: Steps,
    bodies: Bodies,
    before: wp.array[wp.spatial_vector],  # the twists that the step before the first left
    motions: wp.array[Motion],
) -> None:
    for body in range(motions.shape[0]):
        radius = HALF * bodies.size[body]
        last = _at_surface(before[body], radius)
        path = wp.spatial_vectord()
        low = _at_surface(steps.solved.body_qd[0, body], radius)
        high = wp.spatial_vectord(low)
        motion = Motion()
        for step in range(steps.solved.body_qd.shape[0]):
            twist = steps.solved.body_qd[step, body]
            velocity = _at_surface(twist, radius)
            path += velocity
            for i in range(6):
                low[i] = wp.where(path[i] < low[i], path[i], low[i])
                high[i] = wp.where(path[i] > high[i], path[i], high[i])
            speed = wp.length(velocity)
            motion.speeds += speed
            if speed > motion.peak:
                motion.peak = speed
                motion.peak_at = step
            motion.jolt = wp.max(motion.jolt, wp.length_sq(velocity - last))
            motion.centre_peak = wp.max(motion.centre_peak, wp.length_sq(wp.spatial_top(twist)))
            last = velocity
        motion.path = path
        motion.low = low
        motion.high = high
        motion.jolt = wp.sqrt(motion.jolt)
        motion.centre_peak = wp.sqrt(motion.centre_peak)
        motions[body] = motion


@HostKernel
def place_centres(steps: Steps, bodies: Bodies, centres: wp.array2d[wp.vec3]) -> None:
    """Write the (steps, bodies) centres of mass before each step."""
    for step in range(centres.shape[0]):
        for body in range(centres.shape[1]):
            centres[step, body] = centre_before(steps, bodies, step, body)
