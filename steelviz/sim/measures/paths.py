"""Where points of bodies go, as seen from shapes."""

import warp as wp

from steelviz.sim.measures.data import INFINITY, ONE, pose_of, to_local, to_world
from steelviz.sim.measures.launching import HostKernel
from steelviz_solver.compiling import inlined

_ROUNDING = wp.constant(wp.float64(1.001))


@wp.struct
class Shapes:
    body: wp.array[int]
    pose: wp.array[wp.transform]  # in its body's frame
    bounds: wp.array2d[wp.vec3d]  # (shapes, 2): its least and greatest corner, in its own frame


@wp.struct
class Pairs:
    """Each is a point of a body, and a shape that it may go into."""

    body: wp.array[int]
    point: wp.array[wp.vec3d]
    wall: wp.array[int]


@wp.struct
class Sweep:
    """The path of a shape's centre over the steps."""

    low: wp.vec3d
    high: wp.vec3d
    travel: wp.float64  # m, the most in a step
    turn: wp.float64  # the most by which a step's turn moves a point that is 1 m away


@inlined
def _seen_from(
    shapes: Shapes,
    poses: wp.array2d[wp.transform],
    step: int,
    wall: int,
    body: int,
    point: wp.vec3d,
) -> wp.vec3d:
    placed = to_world(pose_of(poses, step, body), point)
    return to_local(shapes.pose[wall], to_local(pose_of(poses, step, shapes.body[wall]), placed))


@HostKernel
def trace_points(
    shapes: Shapes,
    pairs: Pairs,
    poses: wp.array2d[wp.transform],
    paths: wp.array2d[wp.vec3d],  # (steps, pairs), in the wall's frame
) -> None:
    for step in range(paths.shape[0]):
        for pair in range(paths.shape[1]):
            wall, body, point = pairs.wall[pair], pairs.body[pair], pairs.point[pair]
            paths[step, pair] = _seen_from(shapes, poses, step, wall, body, point)


@HostKernel
def sweep_centres(
    shapes: Shapes,
    centres: wp.array[wp.vec3d],  # of each shape's box, in its body's frame
    chosen: wp.array[wp.int64],
    starts: wp.array2d[wp.transform],  # (steps, bodies), as is `ends`
    ends: wp.array2d[wp.transform],
    placed: wp.array2d[wp.vec3d],  # (shapes, steps), at the start of each
    sweeps: wp.array[Sweep],
) -> None:
    for index in range(chosen.shape[0]):
        shape = int(chosen[index])
        body, centre = shapes.body[shape], centres[shape]
        low, high = wp.vec3d(INFINITY), wp.vec3d(-INFINITY)
        travel, chord = wp.float64(0.0), float(0.0)
        for step in range(starts.shape[0]):
            before, after = pose_of(starts, step, body), pose_of(ends, step, body)
            start, end = to_world(before, centre), to_world(after, centre)
            placed[shape, step] = start
            low = wp.min(low, wp.min(start, end))
            high = wp.max(high, wp.max(start, end))
            travel = wp.max(travel, wp.length_sq(end - start))
            chord = wp.max(chord, wp.length_sq(after.q - before.q))
        sweeps[shape] = Sweep(low, high, wp.sqrt(travel), wp.float64(2.0 * wp.sqrt(chord)))


@wp.func
def _overlap(low: wp.vec3d, high: wp.vec3d, other_low: wp.vec3d, other_high: wp.vec3d) -> bool:
    return (
        (low[0] <= other_high[0] and high[0] >= other_low[0])
        and (low[1] <= other_high[1] and high[1] >= other_low[1])
        and (low[2] <= other_high[2] and high[2] >= other_low[2])
    )


@HostKernel
def find_entering(
    shapes: Shapes,
    centres: wp.array[wp.vec3d],
    reach: wp.array[wp.vec3d],  # of each shape from its centre, along the world's axes
    movers: wp.array[int],  # a shape for each pair, as is `walls`
    walls: wp.array[int],
    starts: wp.array2d[wp.transform],
    ends: wp.array2d[wp.transform],
    placed: wp.array2d[wp.vec3d],  # from `sweep_centres`, as is `sweeps`
    sweeps: wp.array[Sweep],
    enters: wp.array[bool],
) -> None:
    """Mark the pairs in which the box around a step of the mover's centre meets the wall's box."""
    for pair in range(movers.shape[0]):
        shape, wall = movers[pair], walls[pair]
        own, other = sweeps[shape], sweeps[wall]
        if not _overlap(own.low, own.high, other.low - reach[wall], other.high + reach[wall]):
            continue
        body, low, high = shapes.body[shape], shapes.bounds[wall, 0], shapes.bounds[wall, 1]
        # From a distance d, a step gets nearer by at most both travels and d times the wall's turn.
        near = _ROUNDING * (wp.length(high - low) / (ONE + ONE) + own.travel + other.travel)
        near = wp.where(other.turn < ONE, near / (ONE - other.turn), INFINITY)
        for step in range(starts.shape[0]):
            if wp.length_sq(placed[shape, step] - placed[wall, step]) <= near * near:
                start = _seen_from(shapes, starts, step, wall, body, centres[shape])
                end = _seen_from(shapes, ends, step, wall, body, centres[shape])
                if _overlap(wp.min(start, end), wp.max(start, end), low, high):
                    enters[pair] = True
                    break
