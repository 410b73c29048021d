"""Mends the contacts at seams, so that flush shapes and triangles act as one surface.

Newton collides each shape and triangle alone. A box that slides towards the next floor tile
therefore gets a contact with that tile's edge, whose normal points back at the box like a wall's.
This stage picks the contacts that may be such, and has `seam_probe` judge each from both sides.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.seam_probe import mend_contact, settle_normal
from steelviz_solver.contacts.sides import (
    IN_DOUBT,
    ON_A,
    ON_B,
    side_of,
    travel_of,
)
from steelviz_solver.contacts.surfaces import is_triangles
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ContactSide, Work

_SLOWEST = 0.005  # m/s; a pile at rest trembles with less
_NO_SHAPE, _SEVERAL = -1, -2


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
        _list_plane(work, side_of(plan, given, work, contact, slides_a), contact)

    end = touches[0]
    for contact in range(touches[0], touches[1]):
        source = work.touches[contact].contact
        suspects = work.touches[contact].suspects
        work.touches[contact].suspects = suspects & (ON_A | ON_B)
        slides_a = _slides_a(given, work, contact, stage)
        is_due = (suspects & wp.where(is_retry, IN_DOUBT, wp.where(slides_a, ON_B, ON_A))) != 0
        if is_due and not mend_contact(plan, given, work, contact, slides_a, is_retry):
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
            side = wp.where(_slides_a(given, work, contact, stage), ON_B, ON_A)
            if (suspects & wp.where(is_retry, IN_DOUBT, side)) != 0:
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
    closing = -wp.dot(travel_of(given, work, contact), touch.normal)
    hits = closing > wp.max(touch.gap, _SLOWEST * given.h)
    on_a = hits or seen_a == _SEVERAL or is_triangles(given, touch.shape_a)
    on_b = hits or seen_b == _SEVERAL or is_triangles(given, touch.shape_b)
    return wp.where(on_a, ON_A, 0) | wp.where(on_b, ON_B, 0)


@wp.kernel
def mend_seams(plan: Plan, given: Given, work: Work) -> None:
    """Mend each world's contacts. One thread does a world, so the order always repeats."""
    world = wp.tid()
    touches = work.tallies[world].touches
    is_flat = bool(True)
    for contact in range(touches[0], touches[1]):
        touch = work.touches[contact]
        if is_triangles(given, touch.shape_a) and is_triangles(given, touch.shape_b):
            settle_normal(given, work, contact)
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
