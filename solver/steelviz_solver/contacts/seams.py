"""Mends the contacts at seams, so that flush shapes and triangles act as one surface.

Newton collides each shape and triangle alone. A box that slides towards the next floor tile
therefore gets a contact with that tile's edge, whose normal points back at the box like a wall's.

Each contact is seen from both sides, with one shape as the slider and the other as the floor. Its
other contacts give the planes that the slider rests on. A contact is suspect if its point on the
floor lies in or under such a plane, and its normal is not that plane's. The floor is then probed
just above the plane:

    the probe is in the floor           a wall or a step    the contact stays
    the floor is straight below it      a seam              it goes, or takes the plane's normal
    the floor slopes up beside it       a ramp's foot       it takes the ramp's normal

A contact only goes in favour of one that is nearer, so the slider never loses its support.
"""

import warp as wp
from newton import GeoType

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.anchors import ALIGNED, size_of
from steelviz_solver.contacts.surfaces import clearance, crest, is_triangles, probe, rolled
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ContactSide, Work
from steelviz_solver.spatial import is_within, velocity_at

FLUSH = 2.5e-4  # m: the highest step that counts as a seam
_FLUSH_OF_SIZE = 0.01  # and for a small body, this share of its size
_PARALLEL = 5e-4  # rad; normals that differ by less are one
_ROUNDING = 5e-7  # of a coordinate: four times the spacing of single precision
_SLOWEST = 0.005  # m/s; a pile at rest trembles with less
_NO_SHAPE, _SEVERAL = -1, -2
_ON_A, _ON_B, _IN_DOUBT = 1, 2, 4  # the bits of a contact's `suspects`
_STEEPEST = 0.2  # cos 78°: a steeper ramp is a wall


@inlined
def _rigid_group(plan: Plan, given: Given, body: int) -> int:
    """Return a number that welded bodies share; -1 for all that no contact moves."""
    if not responds(given, body):
        return -1
    return plan.body_slot[body]


@inlined
def _side_of(plan: Plan, given: Given, work: Work, contact: int, slides_a: bool) -> ContactSide:
    touch = work.touches[contact]
    side = ContactSide()
    side.slider = wp.where(slides_a, touch.shape_a, touch.shape_b)
    side.floor = wp.where(slides_a, touch.shape_b, touch.shape_a)
    side.group = _rigid_group(plan, given, wp.where(slides_a, touch.b, touch.a))
    side.owner = _rigid_group(plan, given, wp.where(slides_a, touch.a, touch.b))
    side.owner = wp.where(side.owner >= 0, side.owner, side.group)
    side.point = wp.where(slides_a, touch.point_b, touch.point_a)
    side.normal = wp.where(slides_a, touch.normal, -touch.normal)
    side.gap = touch.gap
    side.is_in_doubt = (touch.suspects & _IN_DOUBT) != 0
    return side


@inlined
def _list_plane(work: Work, side: ContactSide, index: int) -> None:
    """Add a contact to its owner's planes. The nearest point of a manifold stands for it all."""
    head = work.first_plane[side.owner]
    if head >= 0:
        last = work.planes[head]
        if last.slider == side.slider and last.floor == side.floor and last.normal == side.normal:
            work.planes[head].is_in_doubt = last.is_in_doubt and side.is_in_doubt
            if side.gap < last.gap:
                work.planes[head].point = side.point
                work.planes[head].gap = side.gap
            return
    work.planes[index] = side
    work.planes[index].next = head
    work.first_plane[side.owner] = index


@inlined
def _flush_of(given: Given, work: Work, contact: int) -> float:
    return wp.min(FLUSH, _FLUSH_OF_SIZE * size_of(given, work.touches[contact]))


@inlined
def _travel(given: Given, work: Work, contact: int) -> wp.vec3:
    """Return how far the centre of body a moves against body b in this step, in m."""
    touch = work.touches[contact]
    a = work.motions[touch.a]
    velocity = wp.spatial_top(a.twist)
    if touch.b >= 0:
        b = work.motions[touch.b]
        velocity -= velocity_at(b.twist, a.centre - b.centre)
    return velocity * given.h


@inlined
def _turn(
    given: Given, work: Work, contact: int, slides_a: bool, normal: wp.vec3, base: wp.vec3
) -> None:
    """Make the contact one between the slider's point and the plane through `base`."""
    touch = work.touches[contact]
    radius = wp.where(
        slides_a != touch.is_turned,
        given.contacts.rigid_contact_margin0[touch.contact],
        given.contacts.rigid_contact_margin1[touch.contact],
    )
    old = wp.where(slides_a, touch.normal, -touch.normal)
    own = wp.where(slides_a, touch.point_a, touch.point_b) + radius * old
    slider = wp.where(slides_a, touch.shape_a, touch.shape_b)
    own = rolled(given, work, slider, own, -normal) - radius * normal
    gap = wp.dot(own - base, normal)
    work.touches[contact].gap = gap
    work.touches[contact].normal = wp.where(slides_a, normal, -normal)
    work.touches[contact].point_a = wp.where(slides_a, own, own - gap * normal)
    work.touches[contact].point_b = wp.where(slides_a, own - gap * normal, own)


@inlined
def _settle_normal(given: Given, work: Work, contact: int) -> None:
    """Give a contact between two meshes that touch the normal of the face on which it lies.

    Newton takes the direction between the two nearest points, which is noise once they coincide.
    The right one of the two faces is that along which each mesh falls away from the other.
    """
    touch = work.touches[contact]
    flush = _flush_of(given, work, contact)
    margins = given.model.shape_margin[touch.shape_a] + given.model.shape_margin[touch.shape_b]
    if wp.abs(touch.gap + margins) > 0.1 * flush:
        return
    point = touch.point_a + touch.normal * given.model.shape_margin[touch.shape_a]
    best = wp.vec3()
    most = flush
    for face in range(0, 2, 1):
        shape = wp.where(face == 0, touch.shape_b, touch.shape_a)
        normal = probe(given, work, shape, point, flush).face * float(1 - 2 * face)
        room = float(0.0)
        for side in range(0, 2, 1):
            shape = wp.where(side == 0, touch.shape_b, touch.shape_a)
            away = normal * float(1 - 2 * side)
            found = clearance(given, work, shape, point + flush * away, 2.0 * flush)
            room += wp.dot(found.offset, away)
        if room > most:
            best = normal
            most = room + 0.01 * flush
    if most > 1.5 * flush and wp.length(best - touch.normal) > _PARALLEL:
        base = touch.point_b - given.model.shape_margin[touch.shape_b] * (touch.normal - best)
        _turn(given, work, contact, True, best, base)


@inlined
def _onto_heightfield(
    given: Given, work: Work, side: ContactSide, flush: float, size: float
) -> wp.vec3:
    """Return the floor's point. Newton may put it in the air above the edge of a cell."""
    point = side.point - given.model.shape_margin[side.floor] * side.normal
    if wp.length_sq(probe(given, work, side.floor, point, 4.0 * flush).face) > 0.0:
        return side.point
    return side.point - clearance(given, work, side.floor, point, 2.0 * size).offset


@wp.func
def _lies_in(side: ContactSide, plane: ContactSide, flush: float) -> bool:
    """Whether the slider rests on this plane, and meets the floor askew in or under it."""
    if plane.gap > wp.max(side.gap, 0.0) + flush:
        return False
    if is_within(plane.normal - side.normal, _PARALLEL):
        return False
    height = wp.dot(side.point - plane.point, plane.normal)
    slider_height = height + side.gap * wp.dot(side.normal, plane.normal)
    return height <= flush and slider_height >= wp.min(plane.gap, 0.0) - 2.0 * flush


@inlined
def _may_be_seam(
    given: Given, side: ContactSide, plane: ContactSide, flush: float, travel: wp.vec3
) -> bool:
    if plane.floor == side.floor and not is_triangles(given, side.floor):
        return False
    depth = wp.dot(plane.point - side.point, plane.normal)
    # A step down can stop the slider too, if it is lower than the way that this goes in a step.
    step_down = wp.where(plane.group == side.group, wp.length(travel), 0.0)
    if depth > flush - wp.min(plane.gap, 0.0) + step_down:
        return False
    tumbles = wp.abs(wp.dot(travel, plane.normal)) > 0.1 * wp.length(travel)
    if plane.group != side.group and (tumbles or plane.gap < -4.0 * flush):
        return False  # it falls or sinks among loose bodies, and does not slide over them
    if is_triangles(given, side.slider) and wp.dot(plane.normal, side.normal) < ALIGNED:
        # A mesh meets one tile's top and its side at once, and each would hide the other.
        along_plane = wp.abs(wp.dot(travel, plane.normal))
        return along_plane <= wp.abs(wp.dot(travel, side.normal)) + 0.1 * flush
    return True


@inlined
def _out_of_corner(work: Work, side: ContactSide, plane: ContactSide, flush: float) -> wp.vec3:
    """Return a shift along the seam, away from a wall that the slider also touches there.

    A mesh can hold both the floor and that wall, which the probe would then take for a step.
    """
    along = wp.normalize(wp.cross(plane.normal, side.normal))
    index = work.first_plane[side.owner]
    while index >= 0:
        wall = work.planes[index]
        facing = wp.dot(wall.normal, along)
        is_touched = wall.slider == side.slider and wall.gap <= side.gap + flush
        is_there = wp.abs(wp.dot(side.point - wall.point, wall.normal)) <= flush
        if is_touched and is_there and wp.abs(facing) > 0.3:
            return along * (2.0 * flush / facing)
        index = wall.next
    return wp.vec3()


@inlined
def _floor_above(
    given: Given, work: Work, side: ContactSide, plane: ContactSide, flush: float
) -> ContactSide:
    """Return the contact with the floor as it is just above the plane; a wall has no normal."""
    found = ContactSide()
    margin = given.model.shape_margin[side.floor]
    point = side.point - margin * side.normal
    point -= probe(given, work, side.floor, point, 4.0 * flush).offset  # Newton's point is coarse
    point = crest(given, work, side.floor, point, plane.normal)
    # The tolerance shrinks with the angle, so that a ball still finds a fine groove.
    height = wp.dot(point + margin * side.normal - plane.point, plane.normal)
    rounding = _ROUNDING * (wp.max(wp.abs(point)) + 1.0)
    if height > flush * wp.length(plane.normal - side.normal) + rounding:
        return found

    lift = wp.max(wp.dot(plane.point - side.point, plane.normal), 0.0) + flush
    point += lift * plane.normal
    if is_triangles(given, side.floor):
        point += _out_of_corner(work, side, plane, flush)
    nearest = clearance(given, work, side.floor, point, 1.5 * lift + margin)
    offset = nearest.offset
    if wp.length(offset) > 0.1 * flush:
        found.normal = wp.normalize(offset)
        found.point = point - offset + margin * found.normal
        found.gap = wp.dot(side.point + side.gap * side.normal - found.point, found.normal)
        if wp.length_sq(nearest.face) == 0.0:
            found.gap = -wp.inf  # an edge has no plane that a contact could be turned into
    return found


@inlined
def _has_sure_plane(work: Work, side: ContactSide, flush: float) -> bool:
    index = work.first_plane[side.owner]
    while index >= 0:
        plane = work.planes[index]
        is_near = plane.slider == side.slider and plane.gap <= wp.max(side.gap, 0.0) + flush
        if is_near and not plane.is_in_doubt:
            return True
        index = plane.next
    return False


@inlined
def _mend(
    plan: Plan, given: Given, work: Work, contact: int, slides_a: bool, is_retry: bool
) -> bool:
    """Turn the contact if it is at a seam or a ramp's foot. Return whether it stays.

    Right at a tile's edge, its top and its side each look like a seam from the other's plane. So a
    sharp turn waits for a retry, in which a plane that is in such doubt counts only if the slider
    has no other, and the turn frees its way.
    """
    side = _side_of(plan, given, work, contact, slides_a)
    flush = _flush_of(given, work, contact)
    if given.model.shape_type[side.floor] == GeoType.HFIELD:
        side.point = _onto_heightfield(
            given, work, side, flush, size_of(given, work.touches[contact])
        )
    travel = _travel(given, work, contact)
    has_sure_plane = is_retry and _has_sure_plane(work, side, flush)
    best = ContactSide()
    best_gap = float(wp.inf)  # of the plane that `best` was found above
    least_gap = float(wp.inf)
    index = work.first_plane[side.owner]
    while index >= 0:
        plane = work.planes[index]
        index = plane.next
        if plane.slider != side.slider or (plane.is_in_doubt and has_sure_plane):
            continue
        least_gap = wp.min(least_gap, plane.gap)
        if not _lies_in(side, plane, flush):
            continue
        if not _may_be_seam(given, side, plane, flush, travel):
            continue

        floor = _floor_above(given, work, side, plane, flush)
        upright = wp.dot(floor.normal, plane.normal)
        if upright > ALIGNED:
            # If the slider's point is beside the floor's, it may be over a hole.
            is_beside = side.gap * wp.length(wp.cross(side.normal, plane.normal)) > flush
            if is_beside and side.gap > plane.gap:
                return False
        elif upright < _STEEPEST or plane.group != side.group:
            continue
        elif wp.abs(wp.dot(floor.normal, side.normal)) > ALIGNED:
            continue  # it is the face's own contact, or the probe is inside a hull that overhangs
        frees = wp.abs(wp.dot(travel, floor.normal)) < 0.5 * wp.abs(wp.dot(travel, side.normal))
        if plane.is_in_doubt and not frees:
            continue
        if plane.gap < best_gap and floor.gap >= wp.min(plane.gap, 0.0) - 2.0 * flush:
            best = floor
            best_gap = plane.gap

    # The plane of a farther contact may be that of a seam itself.
    is_trusted = best_gap <= wp.max(least_gap, 0.0) + flush
    if is_trusted and wp.dot(best.normal, side.normal) < ALIGNED and not is_retry:
        work.touches[contact].suspects = work.touches[contact].suspects | _IN_DOUBT
    elif is_trusted and not is_within(best.normal - side.normal, _PARALLEL):
        _turn(given, work, contact, slides_a, best.normal, best.point)
    return True


@inlined
def _slides_a(given: Given, work: Work, contact: int, stage: int) -> bool:
    """Whether body a is the slider. The smaller body is in stage 0, and the larger in stage 1."""
    is_smaller = bool(True)
    if responds(given, work.touches[contact].b):
        reach = given.cache.body_reach
        is_smaller = reach[work.touches[contact].a] <= reach[work.touches[contact].b]
    return is_smaller == (stage == 0)


@inlined
def _mend_all(
    plan: Plan, given: Given, work: Work, touches: wp.vec2i, stage: int, is_retry: bool
) -> int:
    """Mend a world's contacts, pack those that stay in their order, and return their new end."""
    for contact in range(touches[0], touches[1]):
        work.first_plane[plan.body_slot[work.touches[contact].a]] = -1
        if responds(given, work.touches[contact].b):
            work.first_plane[plan.body_slot[work.touches[contact].b]] = -1
    for contact in range(touches[0], touches[1]):
        slides_a = _slides_a(given, work, contact, stage)
        _list_plane(work, _side_of(plan, given, work, contact, slides_a), contact)

    end = touches[0]
    for contact in range(touches[0], touches[1]):
        source = work.touches[contact].contact
        suspects = work.touches[contact].suspects
        work.touches[contact].suspects = suspects & (_ON_A | _ON_B)
        slides_a = _slides_a(given, work, contact, stage)
        is_due = (suspects & wp.where(is_retry, _IN_DOUBT, wp.where(slides_a, _ON_B, _ON_A))) != 0
        if is_due and not _mend(plan, given, work, contact, slides_a, is_retry):
            work.places[source] = -1
            continue
        if end < contact:
            work.touches[end] = work.touches[contact]
            work.places[source] = end
        end += 1
    return end


@inlined
def _is_due(given: Given, work: Work, touches: wp.vec2i, stage: int, is_retry: bool) -> bool:
    """Whether any contact is a suspect in this stage."""
    for contact in range(touches[0], touches[1]):
        suspects = work.touches[contact].suspects
        if suspects != 0:
            side = wp.where(_slides_a(given, work, contact, stage), _ON_B, _ON_A)
            if (suspects & wp.where(is_retry, _IN_DOUBT, side)) != 0:
                return True
    return False


@wp.func
def _with_shape(seen: int, shape: int) -> int:
    return wp.where(seen == _NO_SHAPE or seen == shape, shape, _SEVERAL)


@inlined
def _count_shapes(plan: Plan, given: Given, work: Work, touches: wp.vec2i) -> int:
    """Note which shape of each rigid group has contacts. Return that of the static ones."""
    for contact in range(touches[0], touches[1]):
        work.touched_shape[plan.body_slot[work.touches[contact].a]] = _NO_SHAPE
        if responds(given, work.touches[contact].b):
            work.touched_shape[plan.body_slot[work.touches[contact].b]] = _NO_SHAPE
    static = int(_NO_SHAPE)
    for contact in range(touches[0], touches[1]):
        touch = work.touches[contact]
        slot = plan.body_slot[touch.a]
        work.touched_shape[slot] = _with_shape(work.touched_shape[slot], touch.shape_a)
        if responds(given, touch.b):
            slot = plan.body_slot[touch.b]
            work.touched_shape[slot] = _with_shape(work.touched_shape[slot], touch.shape_b)
        else:
            static = _with_shape(static, touch.shape_b)
    return static


@inlined
def _suspects(plan: Plan, given: Given, work: Work, contact: int, static: int) -> int:
    """Return on which of its shapes a contact may be at a seam. Most are on neither.

    A seam between two bodies is looked for only where one would hit it within the step.
    """
    touch = work.touches[contact]
    seen_b = int(static)
    if responds(given, touch.b):
        seen_b = work.touched_shape[plan.body_slot[touch.b]]
    seen_a = work.touched_shape[plan.body_slot[touch.a]]
    closing = -wp.dot(_travel(given, work, contact), touch.normal)
    hits = closing > wp.max(touch.gap, _SLOWEST * given.h)
    on_a = hits or seen_a == _SEVERAL or is_triangles(given, touch.shape_a)
    on_b = hits or seen_b == _SEVERAL or is_triangles(given, touch.shape_b)
    return wp.where(on_a, _ON_A, 0) | wp.where(on_b, _ON_B, 0)


@wp.kernel
def mend_seams(plan: Plan, given: Given, work: Work) -> None:
    """Mend each world's contacts. One thread does a world, so the order always repeats."""
    world = wp.tid()
    touches = work.tallies[world].touches
    is_flat = bool(True)
    for contact in range(touches[0], touches[1]):
        touch = work.touches[contact]
        if is_triangles(given, touch.shape_a) and is_triangles(given, touch.shape_b):
            _settle_normal(given, work, contact)
        is_flat = is_flat and work.touches[contact].normal == work.touches[touches[0]].normal
    if is_flat:
        return

    static = _count_shapes(plan, given, work, touches)
    for contact in range(touches[0], touches[1]):
        work.touches[contact].suspects = _suspects(plan, given, work, contact, static)
    count = int(0)
    while count < 4:  # two stages, each with a retry; a `for` would be unrolled
        if _is_due(given, work, touches, count // 2, count % 2 == 1):
            touches[1] = _mend_all(plan, given, work, touches, count // 2, count % 2 == 1)
        count += 1
    work.tallies[world].touches = touches
