"""Static friction: a contact that does not slip has a larger coefficient than one that does.

    μ = combine(r₁·μ₁, r₂·μ₂) where ‖s‖ < 1 mm/s        μ = combine(μ₁, μ₂) elsewhere

μᵢ is a shape's friction, rᵢ its `steel:static_friction_ratio`, and s the speed at which the two
surfaces slip at the start of the step. A load beyond the static bound makes a slip, and the
lesser coefficient then holds until friction has stopped it.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.contacts.belts import surface_velocity_of
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import Contact, Work
from steelviz_solver.spatial import velocity_at

SLOWEST_SLIP = 1e-3  # m/s


@inlined
def sticks(inputs: Inputs, work: Work, contact: Contact) -> bool:
    a = work.motions[contact.a]
    velocity = velocity_at(a.twist, contact.point_a - a.centre)
    if contact.b >= 0:
        b = work.motions[contact.b]
        velocity -= velocity_at(b.twist, contact.point_b - b.centre)
    velocity -= surface_velocity_of(inputs, work, contact, contact.point_a)
    return wp.length(wp.cross(velocity, contact.normal)) < SLOWEST_SLIP
