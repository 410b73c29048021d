"""Looks at a contact from one side, with one shape as the slider and the other as the floor."""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.anchors import size_of
from steelviz_solver.contacts.gather import responds
from steelviz_solver.contacts.surfaces import rolled
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import ContactSide, Work
from steelviz_solver.spatial import velocity_at

FLUSH = 2.5e-4  # m: the highest step that counts as a seam
PARALLEL = 5e-4  # rad; normals that differ by less are one
ON_A, ON_B, IN_DOUBT = 1, 2, 4  # the bits of a contact's `suspects`

_FLUSH_OF_SIZE = 0.01  # what `FLUSH` is at most, as a share of a small body's size


@inlined
def _rigid_group(plan: Plan, inputs: Inputs, body: int) -> int:
    """Return a number that welded bodies share; -1 for all that no contact moves."""
    if not responds(inputs, body):
        return -1
    return plan.body_slot[body]


@inlined
def side_of(
    plan: Plan, inputs: Inputs, work: Work, contact_index: int, slides_a: bool
) -> ContactSide:
    contact = work.contacts[contact_index]
    side = ContactSide()
    side.slider = wp.where(slides_a, contact.shape_a, contact.shape_b)
    side.floor = wp.where(slides_a, contact.shape_b, contact.shape_a)
    side.group = _rigid_group(plan, inputs, wp.where(slides_a, contact.b, contact.a))
    side.owner = _rigid_group(plan, inputs, wp.where(slides_a, contact.a, contact.b))
    side.owner = wp.where(side.owner >= 0, side.owner, side.group)
    side.point = wp.where(slides_a, contact.point_b, contact.point_a)
    side.normal = wp.where(slides_a, contact.normal, -contact.normal)
    side.gap = contact.gap
    side.is_in_doubt = (contact.suspects & IN_DOUBT) != 0
    return side


@inlined
def flush_of(inputs: Inputs, work: Work, contact_index: int) -> float:
    return wp.min(FLUSH, _FLUSH_OF_SIZE * size_of(inputs, work.contacts[contact_index]))


@inlined
def travel_of(inputs: Inputs, work: Work, contact_index: int) -> wp.vec3:
    """Return how far the centre of body a moves against body b in this step, in m."""
    contact = work.contacts[contact_index]
    a = work.motions[contact.a]
    velocity = wp.spatial_top(a.twist)
    if contact.b >= 0:
        b = work.motions[contact.b]
        velocity -= velocity_at(b.twist, a.centre - b.centre)
    return velocity * inputs.h


@not_inlined
def turn(
    inputs: Inputs, work: Work, contact_index: int, slides_a: bool, normal: wp.vec3, base: wp.vec3
) -> None:
    """Make the contact one between the slider's point and the plane through `base`."""
    contact = work.contacts[contact_index]
    radius = wp.where(
        slides_a != contact.is_turned,
        inputs.contacts.rigid_contact_margin0[contact.newton_index],
        inputs.contacts.rigid_contact_margin1[contact.newton_index],
    )
    old = wp.where(slides_a, contact.normal, -contact.normal)
    own = wp.where(slides_a, contact.point_a, contact.point_b) + radius * old
    slider = wp.where(slides_a, contact.shape_a, contact.shape_b)
    own = rolled(inputs, work, slider, own, -normal) - radius * normal
    gap = wp.dot(own - base, normal)
    work.contacts[contact_index].gap = gap
    work.contacts[contact_index].normal = wp.where(slides_a, normal, -normal)
    work.contacts[contact_index].point_a = wp.where(slides_a, own, own - gap * normal)
    work.contacts[contact_index].point_b = wp.where(slides_a, own - gap * normal, own)
