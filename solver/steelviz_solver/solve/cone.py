"""A contact's normal and friction rows solved together, for a `friction_mode` that asks for it.

    f(λₙ) = wₙ + dₙ·Δλₙ + g·Δλₜ(λₙ) = 0        or λₙ at a bound

λₙ is the normal impulse, wₙ its row's velocity error and dₙ its denominator. λₜ(λₙ) is the best
friction impulse on the disk that λₙ gives, and g couples the normal to the two friction rows.
The root is bracketed, and the bracket halved. "coulomb_newton" asks for the same root, and only
between free bodies. "bisection_desaxce" has those part at μ times the speed at which they slide.
A contact that shares its friction with others in a patch is solved row by row, as ever.
"""

import warp as wp

from steelviz_solver.compiling import inlined
from steelviz_solver.data.batch import Batch, Projection, SweepRow
from steelviz_solver.data.tuning import choice
from steelviz_solver.kinds import RowKind
from steelviz_solver.solve.disk import onto_disk, solve_disk
from steelviz_solver.solve.terms import (
    pair_velocity,
    product,
    row_velocity,
    set_impulse,
    set_pair_impulse,
)

_DE_SAXCE = choice("friction_mode", "bisection_desaxce")
_FREE_BODIES_ONLY = choice("friction_mode", "coulomb_newton")
_DOUBLINGS = 20
_HALVINGS = 24


@wp.struct
class Cone:
    """A contact's three rows at the present impulses."""

    normal: SweepRow
    normal_velocity: float
    coupling: wp.vec2  # g
    block: wp.vec3  # of the friction pair, as in `disk`
    impulse: wp.vec2
    velocity: wp.vec2
    mu: float


@wp.func
def _friction_under(cone: Cone, normal: float) -> wp.vec2:
    radius = cone.mu * (normal - cone.normal.lower)
    if radius <= 0.0:
        return wp.vec2()
    velocity = cone.velocity + cone.coupling * (normal - cone.normal.impulse)
    return onto_disk(solve_disk(cone.block, cone.impulse, velocity, radius), radius)


@wp.func(inline=False)
def _error_under(cone: Cone, normal: float) -> float:
    """Return f."""
    pushed = cone.normal_velocity + cone.normal.diagonal * (normal - cone.normal.impulse)
    return pushed + wp.dot(cone.coupling, _friction_under(cone, normal) - cone.impulse)


@wp.func
def _normal_impulse(cone: Cone) -> float:
    low = cone.normal.lower
    closing = -_error_under(cone, low)
    if not closing > 0.0:
        return low
    high = low + closing / cone.normal.diagonal
    doublings = int(0)
    while _error_under(cone, high) < 0.0:
        if doublings == _DOUBLINGS:  # friction jams it, and no impulse would stop it
            return cone.normal.impulse
        high += high - cone.normal.lower
        doublings += 1
    halvings = int(0)
    while halvings < _HALVINGS:
        middle = 0.5 * (low + high)
        if _error_under(cone, middle) < 0.0:
            low = middle
        else:
            high = middle
        halvings += 1
    return wp.min(high, cone.normal.upper)


@inlined
def is_coupled(batch: Batch, index: int, mode: int) -> bool:
    """Return whether a row is the first friction row of a contact that this mode solves whole."""
    if batch.bias_terms[index].kind != RowKind.FRICTION:
        return False
    normal = batch.rows[index - 1]
    if normal.projection != Projection.BOX or normal.patch != index - 1:
        return False
    return mode != _FREE_BODIES_ONLY or not batch.bias_terms[index - 1].is_articulated


@inlined
def visit_cone(batch: Batch, index: int, mode: int) -> None:
    """Solve the friction pair at `index` together with the normal row before it."""
    row, partner = batch.rows[index], batch.rows[index + 1]
    cone = Cone()
    cone.velocity = pair_velocity(batch, row, partner)
    cone.normal = batch.rows[index - 1]
    if mode == _DE_SAXCE and not batch.bias_terms[index - 1].is_articulated:
        parting = row.upper * wp.length(cone.velocity)  # kept in the bias, for the residual too
        cone.normal.bias += cone.normal.coupling - parting
        cone.normal.coupling = parting
        batch.rows[index - 1] = cone.normal
    cone.normal_velocity = row_velocity(batch, cone.normal)
    cone.coupling = wp.vec2(
        product(batch.jacobian, batch.response, cone.normal.span, row.span.term),
        product(batch.jacobian, batch.response, cone.normal.span, partner.span.term),
    )
    cone.block = wp.vec3(row.diagonal, partner.diagonal, row.coupling)
    cone.impulse = wp.vec2(row.impulse, partner.impulse)
    cone.mu = row.upper
    normal = _normal_impulse(cone)
    set_impulse(batch, index - 1, cone.normal, normal)
    set_pair_impulse(batch, index, row.span, cone.impulse, _friction_under(cone, normal))
