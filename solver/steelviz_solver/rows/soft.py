"""Soft rows, whose error is that of a spring and no fault. There are two laws.

MuJoCo's law takes a `Softness`, and steers the row's acceleration towards that of a spring:

    (J·v - J·v₀)/h + γ·λ/h = -(c/d₁)·J·v₀ - (k·d/d₁²)·φ        γ = w·(1 - d)/d

A compliant contact is an implicit spring of stiffness K, in N/m, with a damper C:

    λ/h = -K·(φ + h·J·v) - C·J·v        so  b = K·φ/(h·K + C)  and  γ = 1/(h·(h·K + C))

J is the row's Jacobian, φ its error, λ its impulse, b its bias, γ its compliance, and w its inverse
mass. v₀ and v are the velocities before and after the step h. `softness` has k, c, d and d₁.
The whole bias is a force, so velocity iterations keep it.

A row that is no softer than MuJoCo's default follows the law only while its error exceeds
`rigid_within`. So one that starts far off closes gently, and is rigid from then on.
"""

import warp as wp

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.batch import Projection
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import ARTICULATION, RowSource, Work
from steelviz_solver.rows.row import add_bound, append, new_row, reserve_rows
from steelviz_solver.softness import (
    DAMPING_RATIO,
    INVERSE_MASS,
    RIGID_WITHIN,
    TIME_CONSTANT,
    SoftnessVector,
    impedance,
    is_set,
    is_softer_than_default,
    last_impedance,
    spring_of,
)


@wp.func
def _stable_spring(softness: SoftnessVector, h: float) -> wp.vec2:
    """Return k and c, slowed to what a step of h can follow, as by MuJoCo's `refsafe`."""
    slowed = SoftnessVector(softness)
    if softness[TIME_CONSTANT] > 0.0 and softness[DAMPING_RATIO] > 0.0:
        slowed[TIME_CONSTANT] = wp.max(softness[TIME_CONSTANT], 2.0 * h)
    return wp.min(spring_of(slowed), wp.vec2(1.0 / (h * h), 1.0 / h))


@wp.func
def is_soft(softness: SoftnessVector, distance: float) -> bool:
    """Return whether a row follows MuJoCo's law at an error of this size."""
    if not is_set(softness):
        return False
    return distance >= softness[RIGID_WITHIN] or is_softer_than_default(softness)


@not_inlined
def _softened(rigid: RowSource, softness: SoftnessVector, distance: float, h: float) -> RowSource:
    if not is_soft(softness, distance):
        return rigid
    source = wp.copy(rigid)
    spring = _stable_spring(softness, h)
    own, last = impedance(softness, distance), last_impedance(softness)
    source.is_soft = True
    source.target = h * spring[0] * own / (last * last) * source.error
    source.correction = 0.0
    source.kept_speed = 1.0 - h * spring[1] / last
    if softness[INVERSE_MASS] > 0.0:
        source.compliance = softness[INVERSE_MASS] * (1.0 - own) / own
    else:
        source.relative_compliance = (1.0 - own) / own
    return source


@inlined
def soften(
    inputs: Inputs, rigid: RowSource, softness: SoftnessVector, distance: float
) -> RowSource:
    """Return a row under its softness. `distance` is the size of its constraint's error."""
    if not is_set(softness):
        return rigid
    return _softened(rigid, softness, distance, inputs.h)


@wp.func
def as_spring(rigid: RowSource, spring: wp.vec2, is_per_mass: bool, h: float) -> RowSource:
    """Return a contact's normal row as a spring (K, C). The damper acts only on an overlap."""
    source = wp.copy(rigid)
    resistance = h * spring[0] + wp.where(source.error <= 0.0, spring[1], 0.0)
    source.is_soft = True
    source.target = spring[0] * source.error / resistance
    source.correction = 0.0
    source.cfm_weight = 0.0
    if is_per_mass:
        source.relative_compliance = 1.0 / (h * resistance)
    else:
        source.compliance = 1.0 / (h * resistance)
    return source


@not_inlined
def add_soft_bound(
    inputs: Inputs,
    carry: Carry,
    work: Work,
    world: int,
    bound: RowSource,
    softness: SoftnessVector,
    entry: int,
) -> None:
    """Do as `add_bound` under a softness. A soft bound gives no impulse until it is passed."""
    if not is_set(softness):
        add_bound(inputs, carry, work, world, bound, 0.0, entry)
        return
    source = wp.copy(bound)
    source.target = wp.max(source.error, 0.0) / inputs.h
    source.correction = inputs.tuning[0].baumgarte * wp.min(source.error, 0.0) / inputs.h
    source = _softened(source, softness, wp.max(-source.error, 0.0), inputs.h)
    upper = wp.where(source.is_soft and source.error > 0.0, 0.0, wp.inf)
    fits = reserve_rows(carry, work, world, ARTICULATION, 1, entry)
    append(work, world, source, new_row(Projection.BOX, 0.0, upper), fits)
