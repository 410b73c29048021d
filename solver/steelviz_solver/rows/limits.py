"""Joint limits: one row for each finite bound of a DOF.

    φ = s·(q - bound) - margin    s is +1 at a lower bound and -1 at an upper one; φ < 0 is past it
    J = s at that DOF    b = βφ/h where φ < 0, else φ/h    λ ≥ 0

With b = φ/h the DOF can arrive at its bound within the step, and go no farther. q is its
coordinate, φ the row's error, J its Jacobian, b its bias, λ its impulse, β `baumgarte`, and h the
step. The margin is `steel:limit_margin`, and `steel:limit_softness` makes the row a `soft` one.
`distance_limits` has the rows of distance joints.
"""

import warp as wp
from newton import JointType

from steelviz_solver.compiling import inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.work import RowSource, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.distance_limits import MOST_DISTANCE_ROWS, add_distance_limits
from steelviz_solver.rows.row import add_bound, dof_entry, dof_source, is_active_dof, opposite
from steelviz_solver.rows.soft import add_soft_bound, is_soft


def most_rows(contents: Contents, options: Options) -> Room:
    rows = 2 * contents.dofs + MOST_DISTANCE_ROWS * contents.joints(JointType.DISTANCE)
    return Room(rows * bool(options["enable_joint_limits"]))


@inlined
def _add_limit(
    inputs: Inputs, carry: Carry, work: Work, world: int, source: RowSource, dof: int, entry: int
) -> None:
    softness = inputs.steel.limit_softness
    if softness and is_soft(softness[dof], wp.max(-source.error, 0.0)):
        add_soft_bound(inputs, carry, work, world, source, softness[dof], entry)
    else:
        add_bound(inputs, carry, work, world, source, 0.0, entry)


@inlined
def add_rows(plan: Plan, inputs: Inputs, carry: Carry, work: Work, world: int) -> None:
    """List a row for each finite bound that is within the activation gap."""
    if not inputs.tuning[0].enable_joint_limits:
        return
    slots = plan.worlds[world].slots
    for at in range(slots[0], slots[1]):
        slot = plan.slots[at]
        if slot.coord < 0 or not is_active_dof(plan, inputs, carry, at):
            continue
        source = dof_source(plan, work, RowKind.LIMIT, at, 1.0, 0.0)
        entry = dof_entry(plan, at)
        for side in range(2):
            bound = inputs.model.joint_limit_lower[slot.dof]
            if side == 1:
                bound = inputs.model.joint_limit_upper[slot.dof]
                source = opposite(source)
            error = source.weight * (inputs.state.joint_q[slot.coord] - bound)
            source.error = error - inputs.steel.limit_margin[slot.dof]
            gap = inputs.tuning[0].joint_limit_activation_gap
            if wp.abs(bound) < wp.inf and source.error <= gap:
                _add_limit(inputs, carry, work, world, source, slot.dof, entry)
    add_distance_limits(plan, inputs, carry, work, world)
