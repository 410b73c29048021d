"""The rows of tendons. Each has the tendon's Jacobian J, so that its length L has the rate v = J·q̇.

    drive       λ/h = force + clamp(ke·(L* - L - h·v⁺) + kd·(v* - v⁺), ±effort limit)
    spring      λ/h = -S(x) - D(v) - (D′(v) + h·k/2)·(v⁺ - v)
    armature    λ = -m·(v⁺ - v + h·J̇·q̇)
    friction    v⁺ = 0, with |λ| ≤ h·friction
    equality    φ = L₁ - L₁⁰ - p(L₂ - L₂⁰)    its Jacobian is J₁ - p′·J₂    b = βφ/h
    limit       φ = s·(L - bound) - margin    its Jacobian is s·J, and the rest as in `limits`

λ is a row's impulse, φ its error, b its bias, β `baumgarte`, h the step, and v⁺ the rate after it.
The first three have the form λ = P - W·v⁺, which is a row with b = -P/W and the compliance 1/W.
An equality or a limit that has a softness is a `soft` row.

x is the stretch beyond the spring's slack range, and S = k₁·x + k₂·x² + k₃·x³. The damper is
D = c₁·v + c₂·v·|v| + c₃·v³, and is implicit. With k the spring's slope, the term h·k/2 makes the
step Newmark's with β = ½. That is stable at any stiffness and loses no energy, and only this β
gives back just the speed with which a very stiff spring was hit at the end of its slack.

A spatial tendon that is slack from zero up to some length is a cable, as in MuJoCo. It only pulls,
with S·(1 + n·D/√(n²·S² + D²)) in place of S + D, where n is 2 while it lengthens and else 1.

These rows have a kernel of their own, which only a model with tendons compiles. They come first in
their world's list.
"""

import numpy as np
import warp as wp

from steelviz_solver.compiling import STAGE_OPTIONS, inlined, not_inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.sizes import Contents, Options, Room
from steelviz_solver.data.tendons import Coupling, GuideType, Tendons
from steelviz_solver.data.work import RowSource, Work
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import (
    begin_rows,
    entry_of,
    list_row,
    new_row,
    new_source,
)
from steelviz_solver.rows.soft import add_soft_bound, soften
from steelviz_solver.rows.tendon_ends import add_tendon_ends, guide_body, moved_body, tendon_rates

wp.get_module(__name__).options.update(STAGE_OPTIONS)

ROWS_PER_TENDON = 6  # a drive, a spring, an armature, friction and two limits
_LEAST_WEIGHT = 1e-20  # kg; under this, 1/W would overflow


def most_rows(contents: Contents, options: Options) -> Room:
    if (tendons := contents.tendons) is None:
        return Room(np.zeros_like(contents.dofs))
    follower, leader = tendons.couplings["follower"], tendons.couplings["leader"]
    worlds = np.append(tendons.worlds.repeat(ROWS_PER_TENDON), tendons.coupling_worlds)
    ends, trees = (
        np.append(each.repeat(ROWS_PER_TENDON), each[follower] + np.append(each, 0)[leader])
        for each in (tendons.ends, tendons.trees)
    )
    rows = contents.sum_by_world(worlds, np.ones(len(worlds)))
    mean_ends = -(-contents.sum_by_world(worlds, ends) // np.maximum(rows, 1))
    return Room(rows, more_ends=int(mean_ends.max()), trees=int(trees.max()))


@not_inlined
def _source(
    plan: Plan,
    inputs: Inputs,
    work: Work,
    tendons: Tendons,
    world: int,
    kind: int,
    tendon: int,
    sign: float,
    error: float,
) -> RowSource:
    """Return a source whose Jacobian is `sign` times the tendon's."""
    source = new_source(kind, -1, 2 * tendon + wp.where(sign < 0.0, 1, 0), error)
    source.a = -1
    add_tendon_ends(plan, work, tendons, world, tendon, sign, source)
    return source


@wp.struct
class Law:
    """The impulse clamp(P - W·v⁺, lower, upper), and the error to show with it."""

    push: float  # P, in N·s
    weight: float  # W, in kg
    lower: float
    upper: float
    error: float


@inlined
def _drive(tendons: Tendons, tendon: int, h: float) -> Law:
    ke = tendons.arrays.tendon_target_ke[tendon]
    kd = tendons.arrays.tendon_target_kd[tendon]
    force = tendons.arrays.tendon_force[tendon]
    limit = tendons.arrays.tendon_effort_limit[tendon]
    limit = wp.where(limit > 0.0, limit, wp.inf)
    error = tendons.paths.lengths[tendon] - tendons.arrays.tendon_target_length[tendon]
    error = wp.where(ke > 0.0, error, 0.0)
    push = force - ke * error + kd * tendons.arrays.tendon_target_velocity[tendon]
    return Law(h * push, h * (h * ke + kd), h * (force - limit), h * (force + limit), error)


@inlined
def _spring(tendons: Tendons, tendon: int, h: float, v: float) -> Law:
    length = tendons.paths.lengths[tendon]
    least = tendons.arrays.tendon_rest_lower[tendon]
    most = tendons.arrays.tendon_rest_upper[tendon]
    x = length - wp.clamp(length, least, wp.max(least, most))
    k = tendons.arrays.tendon_stiffness_higher[tendon]
    secant = tendons.arrays.tendon_stiffness[tendon] + x * (k[0] + x * k[1])
    slope = wp.max(wp.max(secant, secant + x * (k[0] + 2.0 * x * k[1])), 0.0)
    if x == 0.0 and least < most:
        slope = 0.0
    c = tendons.arrays.tendon_damping_higher[tendon]
    linear = tendons.arrays.tendon_damping[tendon]
    spring = secant * x
    damper = v * (linear + c[0] * wp.abs(v) + c[1] * v * v)
    damping = wp.max(linear + 2.0 * c[0] * wp.abs(v) + 3.0 * c[1] * v * v, 0.0)

    upper = float(wp.inf)
    first = tendons.paths.guides[tendons.paths.routes[tendon].guides[0]]
    if first.kind != GuideType.JOINT and least == 0.0 and most > 0.0:
        if spring <= 0.0:
            return Law()
        most_damper = wp.where(damper > 0.0, 2.0, 1.0) * spring
        share = most_damper / wp.length(wp.vec2(most_damper, damper))
        damper *= share
        damping *= share  # the secant: the tangent would let a heavy damper overshoot
        upper = 0.0
    weight = h * (damping + 0.5 * h * slope)
    error = wp.where(secant != 0.0, x, 0.0)
    return Law(weight * v - h * (spring + damper), weight, -wp.inf, upper, error)


@inlined
def _add_forces(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tendons: Tendons, world: int, tendon: int
) -> None:
    body = moved_body(plan, inputs, carry, tendons, tendon)
    if body < 0:
        return
    rates = tendon_rates(work, tendons, tendon)
    for kind in range(int(RowKind.TENDON_DRIVE), int(RowKind.TENDON_ARMATURE) + 1):
        mass = tendons.arrays.tendon_armature[tendon]
        law = Law(mass * (rates[0] - inputs.h * rates[1]), mass, -wp.inf, wp.inf, 0.0)
        if kind == RowKind.TENDON_DRIVE:
            law = _drive(tendons, tendon, inputs.h)
        elif kind == RowKind.TENDON_SPRING:
            law = _spring(tendons, tendon, inputs.h, rates[0])
        if law.push == 0.0 and law.weight <= _LEAST_WEIGHT:
            continue
        source = _source(plan, inputs, work, tendons, world, kind, tendon, 1.0, law.error)
        impulse = wp.clamp(law.push, law.lower, law.upper)
        row = new_row(Projection.DRIVE, impulse, impulse)
        if law.weight > _LEAST_WEIGHT:
            row = new_row(Projection.DRIVE, law.lower, law.upper)
            row.compliance = 1.0 / law.weight
            source.target = -law.push / law.weight
            source.cfm_weight = 0.0
        list_row(plan, carry, work, world, body, source, row)


@inlined
def _add_coupling(
    plan: Plan,
    inputs: Inputs,
    carry: Carry,
    work: Work,
    tendons: Tendons,
    world: int,
    coupling: Coupling,
) -> None:
    body = moved_body(plan, inputs, carry, tendons, coupling.follower)
    rest = tendons.arrays.coupling_lengths[coupling.index]
    travel = float(0.0)
    if coupling.leader >= 0:
        body = wp.max(body, moved_body(plan, inputs, carry, tendons, coupling.leader))
        travel = tendons.paths.lengths[coupling.leader] - rest[1]
    if body < 0 or not tendons.arrays.coupling_enabled[coupling.index]:
        return
    coefficients = tendons.arrays.coupling_polynomial[coupling.index]
    value = float(0.0)
    slope = float(0.0)
    for power in range(4, -1, -1):
        slope = slope * travel + value
        value = value * travel + coefficients[power]
    error = tendons.paths.lengths[coupling.follower] - rest[0] - value
    kind = int(RowKind.TENDON_EQUALITY)
    source = _source(plan, inputs, work, tendons, world, kind, coupling.follower, 1.0, error)
    if coupling.leader >= 0:
        add_tendon_ends(plan, work, tendons, world, coupling.leader, -slope, source)
    source.correction = inputs.tuning[0].baumgarte * error / inputs.h
    source = soften(inputs, source, tendons.arrays.coupling_softness[coupling.index], wp.abs(error))
    list_row(plan, carry, work, world, body, source, new_row(Projection.BOX, -wp.inf, wp.inf))


@inlined
def _add_bounds(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tendons: Tendons, world: int, tendon: int
) -> None:
    """List a tendon's limits and its friction."""
    body = moved_body(plan, inputs, carry, tendons, tendon)
    if body < 0:
        return
    lower = tendons.arrays.tendon_limit_lower[tendon]
    for side in range(2):
        sign = wp.where(side == 0, 1.0, -1.0)
        bound = wp.where(side == 0, lower, tendons.arrays.tendon_limit_upper[tendon])
        error = sign * (tendons.paths.lengths[tendon] - bound)
        error -= tendons.arrays.tendon_limit_margin[tendon]
        if wp.abs(bound) < wp.inf and error <= inputs.tuning[0].joint_limit_activation_gap:
            kind = int(RowKind.TENDON_LIMIT)
            limit = _source(plan, inputs, work, tendons, world, kind, tendon, sign, error)
            softness = tendons.arrays.tendon_limit_softness[tendon]
            add_soft_bound(inputs, carry, work, world, limit, softness, entry_of(plan, body))
    most = inputs.h * tendons.arrays.tendon_friction[tendon]
    if most > 0.0:
        kind = int(RowKind.TENDON_FRICTION)
        source = _source(plan, inputs, work, tendons, world, kind, tendon, 1.0, 0.0)
        list_row(plan, carry, work, world, body, source, new_row(Projection.BOX, -most, most))


@inlined
def _keep_awake(
    plan: Plan, inputs: Inputs, carry: Carry, tendons: Tendons, world: int, tendon: int
) -> None:
    """Keep a tendon's trees from sleeping, since islands know nothing of what pulls on them."""
    guides = tendons.paths.routes[tendon].guides
    for at in range(guides[0], guides[1]):
        body = guide_body(plan, tendons, at)
        if body >= 0 and plan.trees[plan.body_tree[body]].world == world:
            carry.counters[plan.body_tree[body]].quiet_time = -inputs.h


@wp.kernel
def list_tendon_rows(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, tendons: Tendons
) -> None:
    """Begin a world's list of rows with those of its tendons."""
    world = wp.tid()
    begin_rows(work, world)
    own = tendons.tendon_ranges[world]
    for at in range(own[0], own[1]):
        _add_forces(plan, inputs, carry, work, tendons, world, tendons.by_world[at])
    for at in range(tendons.coupling_ranges[world][0], tendons.coupling_ranges[world][1]):
        _add_coupling(plan, inputs, carry, work, tendons, world, tendons.couplings[at])
    for at in range(own[0], own[1]):
        _add_bounds(plan, inputs, carry, work, tendons, world, tendons.by_world[at])
        if work.islands:
            _keep_awake(plan, inputs, carry, tendons, world, tendons.by_world[at])
