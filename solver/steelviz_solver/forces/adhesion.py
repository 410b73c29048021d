"""An actuator that draws a body to all that it touches: a row for each of the body's contacts.

    J = minus that of the contact's normal row        λ = h·f/n

f is the actuator's force, n the number of contacts, λ a row's fixed impulse, and h the step. The
contacts bear the pull as a further load, so their friction grows with it. A contact counts while
its gap is within the sum of the two shapes' `steel:adhesion_gap`.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import Contact, EndType, Work
from steelviz_solver.forces.ends import keep_awake, list_force, new_force
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import is_active, new_source, with_ends

MOST_POINTS = 32  # of more contacts, so many are picked evenly
_TOUCHING = 2e-4  # m; a rigid contact rests at a gap of about zero, on either side


@inlined
def _adheres(inputs: Inputs, contact: Contact, body: int) -> bool:
    if contact.a != body and contact.b != body:
        return False
    reach = wp.max(inputs.steel.adhesion_gap[contact.shape_a], 0.0)
    reach += wp.max(inputs.steel.adhesion_gap[contact.shape_b], 0.0)
    return contact.gap <= reach + _TOUCHING


@inlined
def add_adhesion(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int, body: int, pull: float
) -> None:
    """List the rows that share a pull among a body's contacts."""
    contacts = work.row_counts[world].contacts
    count = int(0)
    for at in range(contacts[0], contacts[1]):
        count += int(_adheres(inputs, work.contacts[at], body))
    points = wp.min(count, MOST_POINTS)
    seen = int(0)
    for at in range(contacts[0], contacts[1]):
        contact = work.contacts[at]
        if not _adheres(inputs, contact, body):
            continue
        seen += 1
        keep_awake(plan, carry, world, contact.a, inputs.h)
        is_picked = seen * points // count > (seen - 1) * points // count
        if is_picked and is_active(plan, inputs, carry, contact.a):
            blank = new_source(RowKind.ADHESION, -1, 0, 0.0)
            source = with_ends(
                blank,
                EndType.FORCE,
                contact.a,
                contact.b,
                contact.point_a,
                contact.point_b,
                -contact.normal,
            )
            share = new_force(pull / float(points))
            list_force(plan, carry, work, world, contact.a, source, share, 0.0, inputs.h)
