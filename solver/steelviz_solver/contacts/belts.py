"""Surfaces that move while their shapes do not, as a conveyor belt's or a turntable's does.

    σ(x) = v + ω×(x - p)

v and ω are a shape's `steel:surface_velocity`, turned to the world's axes, p is its origin, and σ
the velocity of its surface at x. Newton's own velocity of a mesh's surface is added to it.
Friction and spin rows aim at the relative motion of the two surfaces; the normal row does not.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import Contact, Work
from steelviz_solver.spatial import velocity_at


@inlined
def has_belt(inputs: Inputs, shape: int) -> bool:
    if not inputs.steel.surface_velocity:
        return False
    return wp.length_sq(inputs.steel.surface_velocity[shape]) > 0.0


@inlined
def _twist(inputs: Inputs, work: Work, shape: int, point: wp.vec3) -> wp.spatial_vector:
    frame = inputs.model.shape_transform[shape]
    if inputs.model.shape_body[shape] >= 0:
        frame = work.poses[inputs.model.shape_body[shape]] * frame
    own = inputs.steel.surface_velocity[shape]
    spin = wp.transform_vector(frame, wp.spatial_bottom(own))
    twist = wp.spatial_vector(wp.transform_vector(frame, wp.spatial_top(own)), spin)
    return wp.spatial_vector(velocity_at(twist, point - wp.transform_get_translation(frame)), spin)


@not_inlined
def belt_twist(inputs: Inputs, work: Work, shapes: wp.vec2i, point: wp.vec3) -> wp.spatial_vector:
    """Return σ at a point, and ω, of the second shape's surface against the first's."""
    return _twist(inputs, work, shapes[1], point) - _twist(inputs, work, shapes[0], point)


@inlined
def mesh_velocity_of(inputs: Inputs, contact: Contact) -> wp.vec3:
    """Return the velocity of b's surface against a's that Newton's contact brings, in m/s."""
    if not inputs.contacts.rigid_contact_surface_velocity:
        return wp.vec3()
    velocity = inputs.contacts.rigid_contact_surface_velocity[contact.newton_index]
    return wp.where(contact.is_turned, -velocity, velocity)


@inlined
def surface_velocity_of(inputs: Inputs, work: Work, contact: Contact, point: wp.vec3) -> wp.vec3:
    """Return the velocity of b's surface against a's at a point, in m/s."""
    velocity = mesh_velocity_of(inputs, contact)
    if contact.has_belt:
        shapes = wp.vec2i(contact.shape_a, contact.shape_b)
        own = wp.spatial_top(belt_twist(inputs, work, shapes, point))
        velocity += own - contact.normal * wp.dot(own, contact.normal)
    return velocity
