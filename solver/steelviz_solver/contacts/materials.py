"""A contact's friction, restitution, adhesion and margin, from its two shapes.

The first of these that applies decides:

    an entry in `steel:pair_*` for the two shapes
    the shape with the higher `steel:friction_priority`
    both: `friction_combine` and `restitution_combine`, and the larger spin and rolling friction

A shape's own combine mode replaces the option, and holds for spin and rolling too. Of two, the
later in `COMBINE_MODES` counts.
"""

import warp as wp
from newton import ShapeFrictionMode

from steelviz_solver.compiling import inlined
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.tuning import choice
from steelviz_solver.data.work import Contact

_SPINS = int(ShapeFrictionMode.SLIDING_TORSIONAL) & ~int(ShapeFrictionMode.SLIDING)
_ROLLS = int(ShapeFrictionMode.SLIDING_ROLLING) & ~int(ShapeFrictionMode.SLIDING)
_MIN, _MULTIPLY, _MAX, _GEOMETRIC = (
    choice("friction_combine", name) for name in ("min", "multiply", "max", "geometric")
)
_STILL_TOUCHING = 1e-4  # m: rounding must not take a resting contact out of adhesion's reach


@wp.struct
class Material:
    mode: int  # a ShapeFrictionMode
    friction: wp.vec3  # sliding, spin (m), rolling (m)
    restitution: float


@wp.func
def combine(mode: int, a: float, b: float) -> float:
    if mode == _MIN:
        return wp.min(a, b)
    if mode == _MULTIPLY:
        return a * b
    if mode == _MAX:
        return wp.max(a, b)
    if mode == _GEOMETRIC:
        return wp.sqrt(wp.max(a * b, 0.0))
    return 0.5 * (a + b)


@wp.func
def combine_mode(modes: wp.array[int], a: int, b: int, option: int) -> int:
    """Return the mode by which the values of two shapes combine."""
    own = wp.max(modes[a], modes[b])
    return wp.where(own >= 0, own, option)


@inlined
def find_pair(plan: Plan, a: int, b: int) -> int:
    """Return the index in `steel:pair_*` of these two shapes, or -1. It is a binary search."""
    first = wp.min(a, b)
    second = wp.max(a, b)
    low = int(0)
    high = plan.pairs.shape[0]
    while low < high:
        middle = (low + high) // 2
        pair = plan.pairs[middle]
        if pair.first == first and pair.second == second:
            return pair.index
        if pair.first < first or (pair.first == first and pair.second < second):
            low = middle + 1
        else:
            high = middle
    return -1


@inlined
def _of_shape(inputs: Inputs, shape: int) -> Material:
    cache = inputs.cache
    friction = wp.vec3(
        cache.shape_material_mu[shape],
        cache.shape_material_mu_torsional[shape],
        cache.shape_material_mu_rolling[shape],
    )
    restitution = wp.clamp(cache.shape_material_restitution[shape], 0.0, 1.0)
    return Material(cache.shape_material_friction_mode[shape], friction, restitution)


@inlined
def material_of(inputs: Inputs, a: int, b: int, pair: int) -> Material:
    steel = inputs.steel
    if pair >= 0:
        restitution = wp.clamp(steel.pair_restitution[pair], 0.0, 1.0)
        return Material(steel.pair_friction_mode[pair], steel.pair_friction[pair], restitution)
    if steel.friction_priority[a] != steel.friction_priority[b]:
        return _of_shape(
            inputs, wp.where(steel.friction_priority[a] > steel.friction_priority[b], a, b)
        )
    one = _of_shape(inputs, a)
    other = _of_shape(inputs, b)
    friction = wp.max(one.friction, other.friction)
    mode = combine_mode(steel.friction_combine_mode, a, b, -1)
    if mode >= 0:
        friction[1] = combine(mode, one.friction[1], other.friction[1])
        friction[2] = combine(mode, one.friction[2], other.friction[2])
    mode = wp.where(mode >= 0, mode, inputs.tuning[0].friction_combine)
    friction[0] = combine(mode, one.friction[0], other.friction[0])
    mode = combine_mode(steel.restitution_combine_mode, a, b, inputs.tuning[0].restitution_combine)
    restitution = combine(mode, one.restitution, other.restitution)
    return Material(one.mode | other.mode, friction, restitution)


@inlined
def has_uneven_friction(inputs: Inputs, shape: int) -> bool:
    """Return whether a shape's friction depends on the direction, or on whether it slips."""
    shares = inputs.steel.directed_friction[shape]
    return shares[0] != 1.0 or shares[1] != 1.0 or inputs.steel.static_friction_ratio[shape] != 1.0


@inlined
def _along_and_across(inputs: Inputs, shape: int, is_stuck: bool) -> wp.vec2:
    ratio = wp.where(is_stuck, inputs.steel.static_friction_ratio[shape], 1.0)
    return inputs.steel.directed_friction[shape] * (ratio * inputs.cache.shape_material_mu[shape])


@inlined
def uneven_friction_of(inputs: Inputs, a: int, b: int, is_stuck: bool) -> wp.vec2:
    """Return the sliding friction on a contact's two axes, for shapes that are no pair."""
    one = _along_and_across(inputs, a, is_stuck)
    other = _along_and_across(inputs, b, is_stuck)
    rank = inputs.steel.friction_priority[a] - inputs.steel.friction_priority[b]
    if rank != 0:
        return wp.where(rank > 0, one, other)
    mode = combine_mode(inputs.steel.friction_combine_mode, a, b, inputs.tuning[0].friction_combine)
    return wp.vec2(combine(mode, one[0], other[0]), combine(mode, one[1], other[1]))


@wp.func
def edges_of(material: Material) -> int:
    """Return how many edges a pyramid of this friction has: two for each of its axes."""
    sliding = wp.where(material.mode != ShapeFrictionMode.NONE, 4, 0)
    spin = wp.where((material.mode & _SPINS) != 0, 2, 0)
    return sliding + spin + wp.where((material.mode & _ROLLS) != 0, 4, 0)


@inlined
def adhesion_of(inputs: Inputs, contact: Contact) -> float:
    """Return the force with which a contact can pull, in N."""
    steel = inputs.steel
    a, b = contact.shape_a, contact.shape_b
    pull = steel.adhesion[a] + steel.adhesion[b]
    reach = float(wp.inf)
    if contact.pair >= 0 and steel.pair_adhesion[contact.pair][0] >= 0.0:
        pull = steel.pair_adhesion[contact.pair][0]
        reach = steel.pair_adhesion[contact.pair][1]
    elif pull > 0.0 and wp.max(steel.adhesion_gap[a], steel.adhesion_gap[b]) >= 0.0:
        reach = wp.max(steel.adhesion_gap[a], 0.0) + wp.max(steel.adhesion_gap[b], 0.0)
        rank = steel.friction_priority[a] - steel.friction_priority[b]
        if rank != 0:
            pull = steel.adhesion[wp.where(rank > 0, a, b)]
    return wp.where(contact.gap > reach + _STILL_TOUCHING, 0.0, wp.max(pull, 0.0))


@inlined
def friction_of(inputs: Inputs, material: Material) -> wp.vec3:
    """Return the coefficients that the material's mode and the options leave."""
    turning = wp.where(inputs.tuning[0].enable_angular_friction, material.mode, 0)
    friction = wp.vec3(
        wp.where(material.mode != ShapeFrictionMode.NONE, material.friction[0], 0.0),
        wp.where((turning & _SPINS) != 0, material.friction[1], 0.0),
        wp.where((turning & _ROLLS) != 0, material.friction[2], 0.0),
    )
    return friction * inputs.tuning[0].contact_friction_scale


@inlined
def extra_margin(inputs: Inputs, a: int, b: int, pair: int) -> float:
    """Return by how much a pair's margin exceeds the two that Newton's contact allows for, in m."""
    return inputs.steel.pair_margin[pair] - (
        inputs.model.shape_margin[a] + inputs.model.shape_margin[b]
    )
