"""How soft a contact is, from its pair, its two shapes or Newton's contact itself.

The first of these that applies decides:

    with `contact_compliance`, the contact's own stiffness and damping
    `steel:contact_stiffness` and `steel:contact_damping` of either shape
    `steel:pair_softness`, where the two shapes have an entry
    `steel:contact_softness` of the shape with the higher priority, or else of both, mixed

MuJoCo's pyramidal cone gives a contact 2·(condim - 1) rows, each with the inverse mass
2μ²·(1 + μ²)·w/impratio, where w is the sum of the two bodies'. One normal row stands for them here.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.materials import combine, combine_mode, edges_of, material_of
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import Contact
from steelviz_solver.softness import (
    INVERSE_MASS,
    PYRAMID,
    RIGID_WITHIN,
    SoftnessVector,
    is_set,
    mixed,
    or_default,
    softness_at,
)

_LEAST_FRICTION = 1e-5  # as in MuJoCo


@inlined
def has_own_spring(inputs: Inputs, contact: Contact) -> bool:
    """Return whether `contact_compliance` takes this contact's material from Newton's buffer."""
    if not inputs.tuning[0].contact_compliance or not inputs.contacts.rigid_contact_stiffness:
        return False
    return inputs.contacts.rigid_contact_stiffness[contact.newton_index] > 0.0


@inlined
def may_be_soft(inputs: Inputs, contact: Contact) -> bool:
    """Return whether anything gives the contact a spring or a softness."""
    steel = inputs.steel
    a, b = contact.shape_a, contact.shape_b
    if wp.max(steel.contact_stiffness[a], steel.contact_stiffness[b]) > 0.0:
        return True
    if contact.pair >= 0 and is_set(steel.pair_softness[contact.pair]):
        return True
    softness = steel.contact_softness
    if softness and (is_set(softness[a]) or is_set(softness[b])):
        return True
    return has_own_spring(inputs, contact)


@inlined
def spring_of_contact(inputs: Inputs, contact: Contact) -> wp.vec2:
    """Return a compliant contact's stiffness and damping. Any other has no stiffness."""
    if has_own_spring(inputs, contact):
        index = contact.newton_index
        damping = wp.max(inputs.contacts.rigid_contact_damping[index], 0.0)
        return wp.vec2(inputs.contacts.rigid_contact_stiffness[index], damping)
    steel = inputs.steel
    a, b = contact.shape_a, contact.shape_b
    one = wp.vec2(steel.contact_stiffness[a], wp.max(steel.contact_damping[a], 0.0))
    other = wp.vec2(steel.contact_stiffness[b], wp.max(steel.contact_damping[b], 0.0))
    if wp.min(one[0], other[0]) <= 0.0:
        return wp.where(one[0] > 0.0, one, other)
    mode = combine_mode(steel.restitution_combine_mode, a, b, inputs.tuning[0].restitution_combine)
    return wp.vec2(combine(mode, one[0], other[0]), combine(mode, one[1], other[1]))


@inlined
def is_spring_per_mass(inputs: Inputs, contact: Contact) -> bool:
    """Return whether the spring gives an acceleration, and not a force."""
    per_mass = inputs.steel.contact_acceleration_spring
    is_asked = per_mass[contact.shape_a] or per_mass[contact.shape_b]
    return is_asked and not has_own_spring(inputs, contact)


@inlined
def _inverse_mass(inputs: Inputs, body: int, softness: SoftnessVector) -> float:
    if body < 0 or not inputs.cache.body_responds[body]:
        return 0.0
    if softness[INVERSE_MASS] > 0.0 or inputs.model.body_mass[body] <= 0.0:
        return softness[INVERSE_MASS]
    return 1.0 / inputs.model.body_mass[body]


@not_inlined
def softness_of_contact(inputs: Inputs, contact: Contact) -> SoftnessVector:
    """Return the softness of a contact that has no spring."""
    steel = inputs.steel
    a = or_default(softness_at(steel.contact_softness, contact.shape_a))
    b = or_default(softness_at(steel.contact_softness, contact.shape_b))
    softness = mixed(a, b)
    rank = steel.friction_priority[contact.shape_a] - steel.friction_priority[contact.shape_b]
    rigid_within = wp.max(a[RIGID_WITHIN], b[RIGID_WITHIN])
    if contact.pair >= 0:
        softness = or_default(steel.pair_softness[contact.pair])
        rigid_within = wp.min(rigid_within, softness[RIGID_WITHIN])
    elif rank != 0:
        softness = wp.where(rank > 0, a, b)
    softness[RIGID_WITHIN] = rigid_within

    inverse_mass = _inverse_mass(inputs, contact.a, a) + _inverse_mass(inputs, contact.b, b)
    pyramid = wp.max(a[PYRAMID], b[PYRAMID])
    material = material_of(inputs, contact.shape_a, contact.shape_b, contact.pair)
    if pyramid > 0.0 and edges_of(material) > 0:
        mu = wp.max(material.friction[0], _LEAST_FRICTION)
        inverse_mass *= 2.0 * mu * mu * (1.0 + mu * mu) * pyramid / float(edges_of(material))
    softness[INVERSE_MASS] = inverse_mass
    return softness
