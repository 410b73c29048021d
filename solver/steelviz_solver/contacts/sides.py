"""Looks at a contact from one side, with one shape as the slider and the other as the floor."""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.anchors import size_of
from steelviz_solver.contacts.surfaces import rolled
from steelviz_solver.contacts.touches import responds
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ContactSide, Work
from steelviz_solver.spatial import velocity_at

FLUSH = 2.5e-4  # m: the highest step that counts as a seam
PARALLEL = 5e-4  # rad; normals that differ by less are one
ON_A, ON_B, IN_DOUBT = 1, 2, 4  # the bits of a contact's `suspects`

_FLUSH_OF_SIZE = 0.01  # what `FLUSH` is at most, as a share of a small body's size


@inlined
def _rigid_group(plan: Plan, given: Given, body: int) -> int:
    """Return a number that welded bodies share; -1 for all that no contact moves."""
    if not responds(given, body):
        return -1
    return plan.body_slot[body]


@inlined
def side_of(plan: Plan, given: Given, work: Work, contact: int, slides_a: bool) -> ContactSide:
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
    side.is_in_doubt = (touch.suspects & IN_DOUBT) != 0
    return side


@inlined
def flush_of(given: Given, work: Work, contact: int) -> float:
    return wp.min(FLUSH, _FLUSH_OF_SIZE * size_of(given, work.touches[contact]))


@inlined
def travel_of(given: Given, work: Work, contact: int) -> wp.vec3:
    """Return how far the centre of body a moves against body b in this step, in m."""
    touch = work.touches[contact]
    a = work.motions[touch.a]
    velocity = wp.spatial_top(a.twist)
    if touch.b >= 0:
        b = work.motions[touch.b]
        velocity -= velocity_at(b.twist, a.centre - b.centre)
    return velocity * given.h


@inlined
def turn(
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
