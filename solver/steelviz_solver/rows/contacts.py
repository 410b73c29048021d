"""A contact's rows: its normal, and where it bears an anchor, friction, rolling and spin.

    normal      φ = gap     b = βφ/h overlapping, else φ/h       λ ≥ -A·h, for an adhesion A
    friction    φ = slip    b = β_anchor·φ/h - the belt's speed  |λ| ≤ μ·share·load, as a pair
    rolling                 b = 0                                |λ| ≤ μ_rolling·load, as a pair
    spin                    b = 0                                |λ| ≤ μ_spin·load

φ is a row's error, b its bias, λ its impulse, h the step, and μ a coefficient of friction. β is
`baumgarte`, and β_anchor `friction_anchor_beta`.
The load is the sum of λ + A·h over the patch's normal rows, and its anchors have equal shares.
An articulation's contact with a torsional patch radius r has |λ| ≤ r·(μ·load - its sliding
impulse) for its spin instead.
`soft` has the normal row of a soft contact, and `contacts.ellipse` friction that has a direction.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.belts import belt_twist, surface_velocity_of
from steelviz_solver.contacts.compliance import (
    is_spring_per_mass,
    softness_of_contact,
    spring_of_contact,
)
from steelviz_solver.contacts.ellipse import axis_scales
from steelviz_solver.contacts.gather import middle
from steelviz_solver.contacts.materials import adhesion_of
from steelviz_solver.data.batch import Projection, SweepRow
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import (
    ARTICULATION,
    FREE_BODY,
    Contact,
    ContactPart,
    EndType,
    RowSource,
    Work,
)
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    entry_of,
    is_active,
    new_row,
    new_source,
    reserve_rows,
    with_ends,
)
from steelviz_solver.rows.soft import as_spring, soften
from steelviz_solver.spatial import velocity_at

_PAIR = 0b11


@wp.func
def has_part(contact: Contact, part: int) -> int:
    """Return 1 if the contact wants this `ContactPart`, and else 0."""
    return (int(contact.parts) >> part) & 1


@wp.func
def _wanted_rows(contact: Contact) -> int:
    pairs = has_part(contact, ContactPart.FRICTION) + has_part(contact, ContactPart.ROLLING)
    return 1 + 2 * pairs + has_part(contact, ContactPart.SPIN)


@wp.func
def kept_rows(contact: Contact) -> int:
    """Return how many rows the contact has got."""
    return wp.where(contact.row >= 0, _wanted_rows(contact), 0)


@inlined
def _torsional_radius(inputs: Inputs, contact: Contact) -> float:
    radii = inputs.steel.min_torsional_patch_radius
    return wp.where(
        contact.is_articulated, wp.max(radii[contact.shape_a], radii[contact.shape_b]), 0.0
    )


@inlined
def _add_contact(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    world: int,
    contact_index: int,
    buffer: int,
) -> None:
    contact = work.contacts[contact_index]
    seed = work.memberships[contact_index].seed
    parts = int(1 << int(ContactPart.NORMAL))
    if work.memberships[contact_index].bears_anchor:
        parts |= _PAIR << int(ContactPart.FRICTION)
        if not work.memberships[seed].has_spun:  # a patch resists turning once
            work.memberships[seed].has_spun = True
            parts |= wp.where(contact.mu[2] > 0.0, _PAIR << int(ContactPart.ROLLING), 0)
            spins = wp.max(contact.mu[1], _torsional_radius(inputs, contact)) > 0.0
            parts |= int(spins) << int(ContactPart.SPIN)
    contact.parts = wp.uint8(parts)
    work.contacts[contact_index].parts = contact.parts

    count = _wanted_rows(contact)
    if not reserve_rows(carry, work, world, buffer, count, entry_of(plan, contact.a)):
        lost = work.row_counts[world].dropped_contact_rows[buffer] + count
        work.row_counts[world].dropped_contact_rows[buffer] = lost
        return
    row = work.row_counts[world].rows
    work.row_counts[world].rows = row + count
    work.contacts[contact_index].row = row


@inlined
def add_contacts(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """Reserve the contacts' rows: those on articulations first, then those of free bodies."""
    contacts = work.row_counts[world].contacts
    for buffer in range(len(work.capacity)):
        for contact_index in range(contacts[0], contacts[1]):
            own = wp.where(work.contacts[contact_index].is_articulated, ARTICULATION, FREE_BODY)
            if own == buffer and is_active(plan, inputs, carry, work.contacts[contact_index].a):
                _add_contact(plan, inputs, carry, work, world, contact_index, buffer)


@inlined
def contact_source(work: Work, contact_index: int, contact: Contact, offset: int) -> RowSource:
    """Return the source of the row that comes `offset` after the contact's normal."""
    blank = new_source(RowKind.CONTACT, contact.newton_index, 0, contact.gap)
    source = with_ends(
        blank, EndType.FORCE, contact.a, contact.b, contact.point_a, contact.point_b, contact.normal
    )
    if contact.acts_midway:
        source.point_a = middle(contact)
        source.point_b = source.point_a
    if offset == ContactPart.NORMAL:
        return source

    source.part = (offset - 1) % 2
    tangent = work.memberships[contact_index].tangent
    source.direction = wp.where(source.part == 0, tangent, wp.cross(contact.normal, tangent))
    is_spin = offset == ContactPart.SPIN or (
        offset == ContactPart.ROLLING and has_part(contact, ContactPart.ROLLING) == 0
    )
    if contact.is_elliptic and not is_spin:
        source.weight = axis_scales(contact.ellipses[(offset - 1) // 2])[source.part]
        source.direction = source.direction * source.weight
        source.cfm_weight = source.weight * source.weight
    if offset < ContactPart.ROLLING:
        source.kind = RowKind.FRICTION
        source.error = wp.dot(work.memberships[contact_index].slip, source.direction)
        if work.memberships[contact_index].has_point:
            source.point_a = work.memberships[contact_index].point
            source.point_b = source.point_a
        return source

    source.kind = RowKind.ROLLING
    source.form = EndType.TORQUE
    source.error = 0.0
    if is_spin:
        source.kind = RowKind.SPIN
        source.direction = contact.normal
    return source


@inlined
def _rebound(inputs: Inputs, work: Work, contact: Contact) -> float:
    """Return e times the closing speed at the start of the step, before any force adds to it."""
    tuning = inputs.tuning[0]
    restitution = contact.restitution
    if restitution == 0.0 or not tuning.enable_restitution:
        return 0.0
    a = work.motions[contact.a]
    velocity = velocity_at(a.twist, contact.point_a - a.centre)
    if contact.b >= 0:
        b = work.motions[contact.b]
        velocity -= velocity_at(b.twist, contact.point_b - b.centre)
    closing = -wp.dot(velocity, contact.normal)
    return wp.where(closing > tuning.restitution_velocity_threshold, restitution * closing, 0.0)


@inlined
def _depenetration_limit(inputs: Inputs, body: int) -> float:
    if body < 0:
        return wp.inf
    cap = inputs.steel.rigid_body_max_depenetration_velocity[body]
    return wp.where(cap > 0.0, cap, wp.inf)


@not_inlined
def _soft_normal(inputs: Inputs, contact: Contact, rigid: RowSource) -> RowSource:
    """Return a normal row under its spring or its softness. A soft one bounces by itself."""
    spring = spring_of_contact(inputs, contact)
    if spring[0] > 0.0:
        source = as_spring(rigid, spring, is_spring_per_mass(inputs, contact), inputs.h)
    else:
        overlap = wp.max(-contact.gap, 0.0)
        source = soften(inputs, rigid, softness_of_contact(inputs, contact), overlap)
    source.rebound = wp.where(source.is_soft, 0.0, source.rebound)
    return source


@inlined
def contact_row(
    inputs: Inputs, work: Work, contact_index: int, contact: Contact, source: wp.ref[RowSource]
) -> SweepRow:
    """Return the projection and bounds of a `contact_source`, and write its bias into it."""
    tuning = inputs.tuning[0]
    if source.kind == RowKind.CONTACT:
        source.rebound = _rebound(inputs, work, contact)
        source.correction = tuning.contact_speculative_scale * contact.gap / inputs.h
        if contact.gap <= 0.0:
            most = wp.min(
                _depenetration_limit(inputs, contact.a), _depenetration_limit(inputs, contact.b)
            )
            source.correction = wp.max(tuning.baumgarte * contact.gap / inputs.h, -most)
        normal = new_row(Projection.BOX, -adhesion_of(inputs, contact) * inputs.h, wp.inf)
        if contact.may_be_soft:
            source = _soft_normal(inputs, contact, source)
            if source.is_soft and contact.gap > 0.0:
                is_spring = spring_of_contact(inputs, contact)[0] > 0.0
                normal.upper = wp.where(is_spring, wp.inf, 0.0)  # MuJoCo's law waits for a touch
        if tuning.contact_warmstart:
            last = work.last_impulses[contact.newton_index].normal
            normal.impulse = wp.max(tuning.contact_warmstart_decay * last, normal.lower)
        return normal

    projection = wp.where(source.part == 0, Projection.DISK, Projection.DISK_PARTNER)
    if source.kind == RowKind.FRICTION:
        belt = surface_velocity_of(inputs, work, contact, source.point_a)
        source.target = -wp.dot(belt, source.direction)
        source.correction = tuning.friction_anchor_beta * source.error / inputs.h
        share = wp.where(work.memberships[contact_index].partner >= 0, 0.5, 1.0)
        friction = new_row(projection, 0.0, contact.mu[0] * share)
        if tuning.contact_warmstart:
            along = wp.dot(work.anchor_impulses[contact_index], source.direction)
            friction.impulse = tuning.contact_warmstart_decay * along
            if contact.is_elliptic:
                friction.impulse = friction.impulse / source.cfm_weight
        return friction
    if source.kind == RowKind.ROLLING:
        return new_row(projection, 0.0, contact.mu[2])
    if contact.has_belt:
        twist = belt_twist(inputs, work, wp.vec2i(contact.shape_a, contact.shape_b), source.point_a)
        source.target = -wp.dot(wp.spatial_bottom(twist), source.direction)
    radius = _torsional_radius(inputs, contact)
    if radius > 0.0:
        return new_row(Projection.TORSION, radius, radius * contact.mu[0])
    return new_row(Projection.SPIN, 0.0, contact.mu[1])
