"""Decides whether one contact is at a seam, and mends it.

The slider's other contacts give the planes that it rests on. A contact may be at a seam if its
point on the floor lies in or under such a plane, and its normal is not that plane's. The floor is
then probed just above the plane:

    the probe is in the floor           a wall or a step    the contact stays
    the floor is straight below it      a seam              it goes, or takes the floor's normal
    the floor slopes up beside it       a ramp's foot       it takes the ramp's normal

A contact only goes in favour of one that is nearer, so the slider never loses its support.
"""

import warp as wp
from newton import GeoType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.anchors import ALIGNED, size_of
from steelviz_solver.contacts.sides import (
    IN_DOUBT,
    PARALLEL,
    flush_of,
    side_of,
    travel_of,
    turn,
)
from steelviz_solver.contacts.surfaces import clearance, crest, is_triangles, probe
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ContactSide, Work
from steelviz_solver.spatial import is_within

_ROUNDING = 5e-7  # of a coordinate: four times the spacing of single precision
_STEEPEST = 0.2  # cos 78°: a steeper ramp is a wall


@not_inlined
def settle_normal(inputs: Inputs, work: Work, contact_index: int) -> None:
    """Give a contact between two meshes that touch the normal of the face on which it lies.

    Newton takes the direction between the two nearest points, which is noise once they coincide.
    The right one of the two faces is that along which each mesh falls away from the other.
    """
    contact = work.contacts[contact_index]
    flush = flush_of(inputs, work, contact_index)
    margins = (
        inputs.model.shape_margin[contact.shape_a] + inputs.model.shape_margin[contact.shape_b]
    )
    if wp.abs(contact.gap + margins) > 0.1 * flush:
        return
    point = contact.point_a + contact.normal * inputs.model.shape_margin[contact.shape_a]
    best = wp.vec3()
    most = flush
    for face in range(0, 2, 1):
        shape = wp.where(face == 0, contact.shape_b, contact.shape_a)
        normal = probe(inputs, work, shape, point, flush).face * float(1 - 2 * face)
        room = float(0.0)
        for side in range(0, 2, 1):
            shape = wp.where(side == 0, contact.shape_b, contact.shape_a)
            away = normal * float(1 - 2 * side)
            found = clearance(inputs, work, shape, point + flush * away, 2.0 * flush)
            room += wp.dot(found.offset, away)
        if room > most:
            best = normal
            most = room + 0.01 * flush
    if most > 1.5 * flush and wp.length(best - contact.normal) > PARALLEL:
        base = contact.point_b - inputs.model.shape_margin[contact.shape_b] * (
            contact.normal - best
        )
        turn(inputs, work, contact_index, True, best, base)


@inlined
def _onto_heightfield(
    inputs: Inputs, work: Work, side: ContactSide, flush: float, size: float
) -> wp.vec3:
    """Return the floor's point. Newton may put it in the air above the edge of a cell."""
    point = side.point - inputs.model.shape_margin[side.floor] * side.normal
    if wp.length_sq(probe(inputs, work, side.floor, point, 4.0 * flush).face) > 0.0:
        return side.point
    return side.point - clearance(inputs, work, side.floor, point, 2.0 * size).offset


@wp.func
def _lies_in(side: ContactSide, plane: ContactSide, flush: float) -> bool:
    """Whether the slider rests on this plane, and meets the floor askew in or under it."""
    if plane.gap > wp.max(side.gap, 0.0) + flush:
        return False
    if is_within(plane.normal - side.normal, PARALLEL):
        return False
    height = wp.dot(side.point - plane.point, plane.normal)
    slider_height = height + side.gap * wp.dot(side.normal, plane.normal)
    return height <= flush and slider_height >= wp.min(plane.gap, 0.0) - 2.0 * flush


@inlined
def _may_be_seam(
    inputs: Inputs, side: ContactSide, plane: ContactSide, flush: float, travel: wp.vec3
) -> bool:
    if plane.floor == side.floor and not is_triangles(inputs, side.floor):
        return False
    depth = wp.dot(plane.point - side.point, plane.normal)
    # A step down can stop the slider too, if it is lower than the way that this goes in a step.
    step_down = wp.where(plane.group == side.group, wp.length(travel), 0.0)
    if depth > flush - wp.min(plane.gap, 0.0) + step_down:
        return False
    tumbles = wp.abs(wp.dot(travel, plane.normal)) > 0.1 * wp.length(travel)
    if plane.group != side.group and (tumbles or plane.gap < -4.0 * flush):
        return False  # it falls or sinks among loose bodies, and does not slide over them
    if is_triangles(inputs, side.slider) and wp.dot(plane.normal, side.normal) < ALIGNED:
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
    inputs: Inputs, work: Work, side: ContactSide, plane: ContactSide, flush: float
) -> ContactSide:
    """Return the contact with the floor as it is just above the plane; a wall has no normal."""
    found = ContactSide()
    margin = inputs.model.shape_margin[side.floor]
    point = side.point - margin * side.normal
    point -= probe(inputs, work, side.floor, point, 4.0 * flush).offset  # Newton's point is coarse
    point = crest(inputs, work, side.floor, point, plane.normal)
    # The tolerance shrinks with the angle, so that a ball still finds a fine groove.
    height = wp.dot(point + margin * side.normal - plane.point, plane.normal)
    rounding = _ROUNDING * (wp.max(wp.abs(point)) + 1.0)
    if height > flush * wp.length(plane.normal - side.normal) + rounding:
        return found

    lift = wp.max(wp.dot(plane.point - side.point, plane.normal), 0.0) + flush
    point += lift * plane.normal
    if is_triangles(inputs, side.floor):
        point += _out_of_corner(work, side, plane, flush)
    nearest = clearance(inputs, work, side.floor, point, 1.5 * lift + margin)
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
def mend_contact(
    plan: Plan, inputs: Inputs, work: Work, contact_index: int, slides_a: bool, is_retry: bool
) -> bool:
    """Turn the contact if it is at a seam or a ramp's foot. Return whether it stays.

    Right at a tile's edge, its top and its side each look like a seam from the other's plane. So a
    sharp turn waits for a retry, in which a plane that is in such doubt counts only if the slider
    has no other, and the turn frees its way.
    """
    side = side_of(plan, inputs, work, contact_index, slides_a)
    flush = flush_of(inputs, work, contact_index)
    if inputs.model.shape_type[side.floor] == GeoType.HFIELD:
        side.point = _onto_heightfield(
            inputs, work, side, flush, size_of(inputs, work.contacts[contact_index])
        )
    travel = travel_of(inputs, work, contact_index)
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
        if not _may_be_seam(inputs, side, plane, flush, travel):
            continue

        floor = _floor_above(inputs, work, side, plane, flush)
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
        work.contacts[contact_index].suspects = work.contacts[contact_index].suspects | IN_DOUBT
    elif is_trusted and not is_within(best.normal - side.normal, PARALLEL):
        turn(inputs, work, contact_index, slides_a, best.normal, best.point)
    return True
