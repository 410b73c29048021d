"""Newton's observables, from the step that has just been solved."""

import warp as wp

from steelviz_solver.contacts.touches import contacts_read
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.given import Given
from steelviz_solver.data.plan import NO_JOINT, Plan
from steelviz_solver.data.work import Work


@wp.kernel
def write_contact_forces(
    given: Given, carry: Carry, work: Work, out: wp.array[wp.spatial_vector]
) -> None:
    """On the body of shape 0. As in Newton, the torque is left at zero."""
    contact = wp.tid()
    force = wp.vec3()
    if contact < contacts_read(work) and work.places[contact] >= 0:
        touch = work.touches[work.places[contact]]
        push = carry.pushes[contact]
        if not touch.crosses_worlds:
            force = (touch.normal * push.normal + push.friction) / given.h
            force = wp.where(touch.is_turned, -force, force)
    out[contact] = wp.spatial_vector(force, wp.vec3())


@wp.kernel
def write_accelerations(
    plan: Plan,
    given: Given,
    work: Work,
    twists: wp.array[wp.spatial_vector],
    out: wp.array[wp.spatial_vector],
) -> None:
    link = plan.links[wp.tid()]
    change = twists[link.body] - work.motions[link.body].twist
    out[link.body] = change * wp.where(link.kind == NO_JOINT, 0.0, 1.0 / given.h)


@wp.kernel
def write_awake(plan: Plan, carry: Carry, out: wp.array[bool]) -> None:
    out[wp.tid()] = not carry.clocks[plan.body_tree[wp.tid()]].asleep


@wp.kernel
def write_residuals(plan: Plan, work: Work, out: wp.array[float]) -> None:
    """The last entry is for world -1, which is solved with world 0 if it has a body."""
    entry = wp.tid()
    if entry < work.tallies.shape[0]:
        out[entry] = work.tallies[entry].residual
        return
    out[entry] = 0.0
    trees = plan.worlds[0].trees
    for tree in range(trees[0], trees[1]):
        if plan.trees[tree].entry == entry:
            out[entry] = work.tallies[0].residual
