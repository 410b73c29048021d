"""Wraps: the shortest path between two sites that passes spheres or cylinders on given sides.

It is found in a plane: across the cylinders' axes, or through both sites and a sphere's centre.
There each is a circle with the centre c and the radius ρ, which is positive if the path goes round
it anticlockwise. A site has ρ = 0. From one circle to the next, with d = c₂ - c₁, the tangent has

    the heading ψ = arg d - asin((ρ₂ - ρ₁)/|d|),    and touches at c + ρ·(sin ψ, -cos ψ).

The polyline through the side sites winds round a circle by an angle θ, which gives ρ its sign. The
arc is θ less the angles that the two tangents span. A circle is touched if that leaves any arc.
Round a spool, θ follows its hinge, and so can be many turns. Along the axes the path is a helix.

A side site inside its circle asks the path to go through the circle, as through a ring.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.tendons import Circle, GuideType, Paths, TendonArrays

_TINY = 1e-12
_HALVINGS = 24  # as many as a float has bits


@wp.struct
class Plane:
    """The plane of a wrap: a point in it, two axes along it, and its normal."""

    origin: wp.vec3
    x: wp.vec3
    y: wp.vec3
    z: wp.vec3


@wp.func
def frame_of(poses: wp.array[wp.transform], origin: wp.transform, body: int) -> wp.transform:
    """Return a body's pose, or for the world the tendon's `origin`."""
    if body < 0:
        return origin
    return poses[body]


@wp.func
def _cross(a: wp.vec2, b: wp.vec2) -> float:
    return a[0] * b[1] - a[1] * b[0]


@wp.func
def _angle(a: wp.vec2, b: wp.vec2) -> float:
    return wp.atan2(_cross(a, b), wp.dot(a, b))


@wp.func
def _in_plane(plane: Plane, point: wp.vec3) -> wp.vec2:
    return wp.vec2(wp.dot(plane.x, point - plane.origin), wp.dot(plane.y, point - plane.origin))


@wp.func
def _in_space(plane: Plane, point: wp.vec2, height: float) -> wp.vec3:
    return plane.origin + plane.x * point[0] + plane.y * point[1] + plane.z * height


@wp.func
def _plane(kind: int, pose: wp.transform, start: wp.vec3, end: wp.vec3) -> Plane:
    centre = wp.transform_get_translation(pose)
    x = wp.transform_vector(pose, wp.vec3(1.0, 0.0, 0.0))
    z = wp.transform_vector(pose, wp.vec3(0.0, 0.0, 1.0))
    if kind == GuideType.SPHERE:
        towards = wp.normalize(start - centre)
        normal = wp.cross(towards, wp.normalize(end - centre))
        if wp.length_sq(normal) < _TINY:  # in a line with the centre: any plane will do
            normal = wp.cross(towards, wp.where(wp.abs(wp.dot(towards, z)) < 0.5, z, x))
        x = towards
        z = wp.normalize(normal - x * wp.dot(x, normal))
    return Plane(centre, x, wp.cross(z, x), z)


@wp.func
def _right_of_tangent(first: Circle, second: Circle) -> wp.vec2:
    """Return (sin ψ, -cos ψ). Where two circles overlap, it lies along d."""
    d = second.centre - first.centre
    sine = wp.clamp((second.radius - first.radius) / wp.max(wp.length(d), _TINY), -1.0, 1.0)
    along = wp.normalize(d)
    return wp.vec2(along[1], -along[0]) * wp.sqrt(1.0 - sine * sine) - along * sine


@inlined
def _neighbour(paths: Paths, at: int, direction: int) -> int:
    """Return the nearest circle that the path touches, ahead or behind. Sites end the search."""
    other = at + direction
    while not paths.circles[other].touches:
        other += direction
    return other


@inlined
def _winding(paths: Paths, at: int, first: int, last: int) -> float:
    """Return θ about one circle, from the side point of `first` to that of `last`."""
    centre = paths.circles[at].centre
    total = float(0.0)
    for k in range(first, last):
        total += _angle(paths.circles[k].side - centre, paths.circles[k + 1].side - centre)
    return total


@inlined
def _fit(paths: Paths, at: int, spooled: wp.vec2) -> float:
    """Give a circle's radius its sign, and return its arc between the neighbours that are touched.

    `spooled` is where a spool's anchor and reference lie, as angles from the plane's x.
    """
    behind = _neighbour(paths, at, -1)
    ahead = _neighbour(paths, at, 1)
    own = paths.circles[at]
    onward = paths.circles[ahead].side - own.centre
    winding = float(0.0)
    if paths.guides[at].kind == GuideType.SPOOL:
        reference = wp.vec2(wp.cos(spooled[1]), wp.sin(spooled[1]))
        winding = spooled[1] - spooled[0] + _angle(reference, onward)
    else:
        winding = _winding(paths, at, behind, ahead)
    sign = wp.where(winding < 0.0, -1.0, 1.0)
    own.radius = sign * wp.abs(own.radius)
    paths.circles[at].radius = own.radius
    enter = _right_of_tangent(paths.circles[behind], own) * sign
    leave = _right_of_tangent(own, paths.circles[ahead]) * sign
    inward = paths.circles[behind].side - own.centre
    if paths.guides[at].kind == GuideType.SPOOL:
        inward = paths.circles[behind].centre - own.centre
    return sign * (winding - _angle(inward, enter) - _angle(leave, onward))


@wp.func
def _holds(outer: Circle, inner: Circle) -> bool:
    return wp.length(outer.centre - inner.centre) + wp.abs(inner.radius) < wp.abs(outer.radius)


@inlined
def _is_skipped(paths: Paths, at: int, start: int, end: int) -> bool:
    """Return whether a circle has an end of the path in it, or lies in another circle."""
    own = paths.circles[at]
    if paths.guides[at].kind == GuideType.SPOOL:
        return _neighbour(paths, at, 1) == end and _holds(own, paths.circles[end])
    for other in range(start + 1, end):
        if _holds(paths.circles[other], own):
            return True
    is_wound = paths.guides[start + 1].kind == GuideType.SPOOL and paths.circles[start + 1].touches
    return _holds(own, paths.circles[end]) or (_holds(own, paths.circles[start]) and not is_wound)


@inlined
def _choose_touched(paths: Paths, start: int, end: int, spooled: wp.vec2) -> None:
    """Lay the path on each circle that it would cut, and lift it off the rest, until it stays."""
    for _round in range(2 * (end - start) - 3):
        changes = int(0)
        for at in range(start + 1, end):
            touches = _fit(paths, at, spooled) > 0.0 and not _is_skipped(paths, at, start, end)
            changes += int(touches != paths.circles[at].touches)
            paths.circles[at].touches = touches
        if changes == 0:
            break


@wp.func
def _on_ring(start: wp.vec2, end: wp.vec2, radius: float) -> wp.vec2:
    """Return the point of a circle about the origin that makes the way from start to end least."""
    first = wp.atan2(start[1], start[0])
    span = _angle(start, end)
    bounds = wp.vec2(0.0, 1.0)
    point = wp.vec2()
    for _halving in range(_HALVINGS):
        share = 0.5 * (bounds[0] + bounds[1])
        point = wp.vec2(wp.cos(first + share * span), wp.sin(first + share * span)) * radius
        pull = wp.normalize(start - point) + wp.normalize(end - point)
        bounds[wp.where(_cross(point, pull) * span > 0.0, 0, 1)] = share
    return point


@wp.func
def _misses(start: wp.vec2, end: wp.vec2, radius: float) -> bool:
    """Return whether a segment stays outside a circle about the origin."""
    d = end - start
    share = wp.clamp(-wp.dot(start, d) / wp.max(wp.length_sq(d), _TINY), 0.0, 1.0)
    return wp.length(start + d * share) > radius


@inlined
def _lift(paths: Paths, plane: Plane, start: int, end: int, spooled: wp.vec2) -> float:
    """Write the nodes of the touched circles, and return the length from site to site."""
    low = wp.dot(plane.z, paths.nodes[start].leave - plane.origin)
    rise = wp.dot(plane.z, paths.nodes[end].enter - plane.origin) - low
    flat = float(0.0)  # the length in the plane, which the first pass finds
    for _pass in range(2):
        slope = rise / wp.max(flat, _TINY)
        flat = float(0.0)
        last = int(start)
        point = paths.circles[start].centre
        while last < end:
            at = _neighbour(paths, last, 1)
            own = paths.circles[at]
            enter = own.centre + _right_of_tangent(paths.circles[last], own) * own.radius
            flat += wp.length(enter - point)
            paths.nodes[at].previous = last
            if at < end:
                paths.nodes[at].enter = _in_space(plane, enter, low + slope * flat)
                arc = float(0.0)
                if own.radius != 0.0:
                    arc = wp.max(_fit(paths, at, spooled), 0.0)
                flat += arc * wp.abs(own.radius)
                following = paths.circles[_neighbour(paths, at, 1)]
                point = own.centre + _right_of_tangent(own, following) * own.radius
                paths.nodes[at].leave = _in_space(plane, point, low + slope * flat)
                paths.nodes[at].turn = plane.z * (arc * wp.sign(own.radius))
            last = at
    return wp.sqrt(flat * flat + rise * rise)


@inlined
def wrap(
    paths: Paths,
    arrays: TendonArrays,
    poses: wp.array[wp.transform],
    q: wp.array[float],
    origin: wp.transform,
    start: int,
    end: int,
) -> float:
    """Lead a tendon past the guides between two sites, whose nodes are set. Return the length."""
    first = paths.guides[start + 1]
    pose = frame_of(poses, origin, first.body) * arrays.guide_pose[start + 1]
    plane = _plane(first.kind, pose, paths.nodes[start].leave, paths.nodes[end].enter)
    source = _in_plane(plane, paths.nodes[start].leave)
    target = _in_plane(plane, paths.nodes[end].enter)
    paths.circles[start] = Circle(source, 0.0, source, True)
    paths.circles[end] = Circle(target, 0.0, target, True)

    is_ring = bool(False)
    for at in range(start + 1, end):
        guide = paths.guides[at]
        local = wp.transform_get_translation(arrays.guide_pose[at])
        centre = wp.transform_point(frame_of(poses, origin, guide.body), local)
        paths.nodes[at].centre = centre
        circle = Circle(_in_plane(plane, centre), wp.abs(arrays.guide_value[at]), source, False)
        if guide.kind == GuideType.SPOOL:
            circle.side = circle.centre
        elif arrays.guide_has_side[at]:
            frame = frame_of(poses, origin, guide.side_body)
            side = wp.transform_point(frame, arrays.guide_side[at])
            outward = wp.normalize(_in_plane(plane, side) - circle.centre)
            circle.side = circle.centre + outward * circle.radius
            is_ring = end == start + 2 and wp.length(side - centre) < circle.radius
        paths.circles[at] = circle

    spooled = wp.vec2()
    if first.kind == GuideType.SPOOL:
        winding = arrays.guide_winding[start + 1]
        expected = winding[0] + winding[1] * q[first.coord]
        within_a_turn = _angle(source, paths.circles[start + 2].centre)
        turns = wp.round((expected - within_a_turn) / wp.tau)
        anchor = wp.atan2(source[1], source[0])
        spooled = wp.vec2(anchor, anchor + within_a_turn + wp.tau * turns)
    if not is_ring:
        _choose_touched(paths, start, end, spooled)
    elif _misses(source, target, paths.circles[start + 1].radius):
        point = _on_ring(source, target, paths.circles[start + 1].radius)
        paths.circles[start + 1] = Circle(point, 0.0, point, True)
    return _lift(paths, plane, start, end, spooled)
