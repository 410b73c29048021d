"""Newton's observables, from the step that has just been solved."""

import warp as wp

from steelviz_solver.contacts.gather import contacts_read
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import NO_JOINT, Plan
from steelviz_solver.data.work import Work


@wp.kernel
def write_contact_forces(
    inputs: Inputs, carry: Carry, work: Work, out: wp.array[wp.spatial_vector]
) -> None:
    """Write each contact's force on the body of shape 0. As in Newton, with no torque."""
    contact_index = wp.tid()
    force = wp.vec3()
    if contact_index < contacts_read(work) and work.places[contact_index] >= 0:
        contact = work.contacts[work.places[contact_index]]
        stored = carry.impulses[contact_index]
        if not contact.crosses_worlds:
            force = (contact.normal * stored.normal + stored.friction) / inputs.h
            force = wp.where(contact.is_turned, -force, force)
    out[contact_index] = wp.spatial_vector(force, wp.vec3())


@wp.kernel
def write_accelerations(
    plan: Plan,
    inputs: Inputs,
    work: Work,
    twists: wp.array[wp.spatial_vector],
    out: wp.array[wp.spatial_vector],
) -> None:
    """Write each body's mean acceleration over the step."""
    link = plan.links[wp.tid()]
    change = twists[link.body] - work.motions[link.body].twist
    out[link.body] = change * wp.where(link.kind == NO_JOINT, 0.0, 1.0 / inputs.h)


@wp.kernel
def write_awake(plan: Plan, carry: Carry, out: wp.array[bool]) -> None:
    """Write whether each body is awake."""
    out[wp.tid()] = not carry.counters[plan.body_tree[wp.tid()]].asleep


@wp.kernel
def write_residuals(plan: Plan, work: Work, out: wp.array[float]) -> None:
    """Write each world's worst residual. World -1, the last, has world 0's if it has a body."""
    entry = wp.tid()
    if entry < work.row_counts.shape[0]:
        out[entry] = work.row_counts[entry].residual
        return
    out[entry] = 0.0
    trees = plan.worlds[0].trees
    for tree in range(trees[0], trees[1]):
        if plan.trees[tree].entry == entry:
            out[entry] = work.row_counts[0].residual
