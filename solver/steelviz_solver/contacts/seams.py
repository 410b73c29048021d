"""Mends the contacts at seams, so that flush shapes and triangles act as one surface.

Newton collides each shape and triangle alone. A box that slides towards the next floor tile
therefore gets a contact with that tile's edge, whose normal points back at the box like a wall's.
This stage picks the contacts that may be such, and has `seam_probe` judge each from both sides.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.gather import responds
from steelviz_solver.contacts.seam_probe import mend_contact, settle_normal
from steelviz_solver.contacts.sides import (
    IN_DOUBT,
    ON_A,
    ON_B,
    side_of,
    travel_of,
)
from steelviz_solver.contacts.surfaces import is_triangles
from steelviz_solver.data.inputs import Inputs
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
def _slides_a(inputs: Inputs, work: Work, contact_index: int, stage: int) -> bool:
    """Whether body a is the slider. The smaller body is in stage 0, and the larger in stage 1."""
    is_smaller = bool(True)
    if responds(inputs, work.contacts[contact_index].b):
        reach = inputs.cache.body_reach
        is_smaller = reach[work.contacts[contact_index].a] <= reach[work.contacts[contact_index].b]
    return is_smaller == (stage == 0)


@not_inlined
def _mend_all(
    plan: Plan, inputs: Inputs, work: Work, contacts: wp.vec2i, stage: int, is_retry: bool
) -> int:
    """Mend a world's contacts, pack those that stay in their order, and return their new end."""
    for contact_index in range(contacts[0], contacts[1]):
        work.first_plane[plan.body_slot[work.contacts[contact_index].a]] = -1
        if responds(inputs, work.contacts[contact_index].b):
            work.first_plane[plan.body_slot[work.contacts[contact_index].b]] = -1
    for contact_index in range(contacts[0], contacts[1]):
        slides_a = _slides_a(inputs, work, contact_index, stage)
        _list_plane(work, side_of(plan, inputs, work, contact_index, slides_a), contact_index)

    end = contacts[0]
    for contact_index in range(contacts[0], contacts[1]):
        source = work.contacts[contact_index].newton_index
        suspects = work.contacts[contact_index].suspects
        work.contacts[contact_index].suspects = suspects & (ON_A | ON_B)
        slides_a = _slides_a(inputs, work, contact_index, stage)
        is_due = (suspects & wp.where(is_retry, IN_DOUBT, wp.where(slides_a, ON_B, ON_A))) != 0
        if is_due and not mend_contact(plan, inputs, work, contact_index, slides_a, is_retry):
            work.places[source] = -1
            continue
        if end < contact_index:
            work.contacts[end] = work.contacts[contact_index]
            work.places[source] = end
        end += 1
    return end


@inlined
def _is_due(inputs: Inputs, work: Work, contacts: wp.vec2i, stage: int, is_retry: bool) -> bool:
    """Whether any contact is a suspect in this stage."""
    for contact_index in range(contacts[0], contacts[1]):
        suspects = work.contacts[contact_index].suspects
        if suspects != 0:
            side = wp.where(_slides_a(inputs, work, contact_index, stage), ON_B, ON_A)
            if (suspects & wp.where(is_retry, IN_DOUBT, side)) != 0:
                return True
    return False


@wp.func
def _with_shape(seen: int, shape: int) -> int:
    return wp.where(seen == _NO_SHAPE or seen == shape, shape, _SEVERAL)


@inlined
def _count_shapes(plan: Plan, inputs: Inputs, work: Work, contacts: wp.vec2i) -> int:
    """Note which shape of each rigid group has contacts. Return that of the static ones."""
    for contact_index in range(contacts[0], contacts[1]):
        work.touched_shape[plan.body_slot[work.contacts[contact_index].a]] = _NO_SHAPE
        if responds(inputs, work.contacts[contact_index].b):
            work.touched_shape[plan.body_slot[work.contacts[contact_index].b]] = _NO_SHAPE
    static = int(_NO_SHAPE)
    for contact_index in range(contacts[0], contacts[1]):
        contact = work.contacts[contact_index]
        slot = plan.body_slot[contact.a]
        work.touched_shape[slot] = _with_shape(work.touched_shape[slot], contact.shape_a)
        if responds(inputs, contact.b):
            slot = plan.body_slot[contact.b]
            work.touched_shape[slot] = _with_shape(work.touched_shape[slot], contact.shape_b)
        else:
            static = _with_shape(static, contact.shape_b)
    return static


@inlined
def _suspects(plan: Plan, inputs: Inputs, work: Work, contact_index: int, static: int) -> int:
    """Return on which of its shapes a contact may be at a seam. Most are on neither.

    A seam between two bodies is looked for only where one would hit it within the step.
    """
    contact = work.contacts[contact_index]
    seen_b = int(static)
    if responds(inputs, contact.b):
        seen_b = work.touched_shape[plan.body_slot[contact.b]]
    seen_a = work.touched_shape[plan.body_slot[contact.a]]
    closing = -wp.dot(travel_of(inputs, work, contact_index), contact.normal)
    hits = closing > wp.max(contact.gap, _SLOWEST * inputs.h)
    on_a = hits or seen_a == _SEVERAL or is_triangles(inputs, contact.shape_a)
    on_b = hits or seen_b == _SEVERAL or is_triangles(inputs, contact.shape_b)
    return wp.where(on_a, ON_A, 0) | wp.where(on_b, ON_B, 0)


@inlined
def _clear_level_ground(inputs: Inputs, work: Work, contacts: wp.vec2i) -> None:
    """Where all contacts with the static shapes have one normal, none is at a seam of body a."""
    normal = wp.vec3()
    for contact_index in range(contacts[0], contacts[1]):
        if not responds(inputs, work.contacts[contact_index].b):
            if not (normal == wp.vec3() or normal == work.contacts[contact_index].normal):
                return
            normal = work.contacts[contact_index].normal
    for contact_index in range(contacts[0], contacts[1]):
        if not responds(inputs, work.contacts[contact_index].b):
            work.contacts[contact_index].suspects = 0


@inlined
def mend_seams(plan: Plan, inputs: Inputs, work: Work, world: int) -> None:
    """Mend each world's contacts. One thread does a world, so the order always repeats."""
    contacts = work.row_counts[world].contacts
    is_flat = bool(True)
    for contact_index in range(contacts[0], contacts[1]):
        contact = work.contacts[contact_index]
        if is_triangles(inputs, contact.shape_a) and is_triangles(inputs, contact.shape_b):
            settle_normal(inputs, work, contact_index)
        is_flat = (
            is_flat and work.contacts[contact_index].normal == work.contacts[contacts[0]].normal
        )
    if is_flat:
        return

    static = _count_shapes(plan, inputs, work, contacts)
    for contact_index in range(contacts[0], contacts[1]):
        work.contacts[contact_index].suspects = _suspects(plan, inputs, work, contact_index, static)
    count = int(0)
    while count < 4:  # two stages, each with a retry; a `for` would be unrolled
        if count == 2:
            _clear_level_ground(inputs, work, contacts)
        if _is_due(inputs, work, contacts, count // 2, count % 2 == 1):
            contacts[1] = _mend_all(plan, inputs, work, contacts, count // 2, count % 2 == 1)
        count += 1
    work.row_counts[world].contacts = contacts
