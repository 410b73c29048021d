"""A muscle, by MuJoCo's form of Hill's model. It only pulls, so its force is negative:

    f = -F·F_L(ℓ)·F_V(w)·a - F_passive·F_P(ℓ)        ȧ = (clamp(u, 0, 1) - a)/T

a is its activation, u its control, and ℓ its length in best lengths. w is its velocity over the top
speed at which it can shorten. The three curves are pieces of parabolas:

    F_L    rises from 0 at the least length to 1 at ℓ = 1, and falls to 0 at the greatest
    F_V    rises from 0 at w = -1 through 1 at rest, to its top as the muscle is stretched
    F_P    is 0 up to ℓ = 1 and ½ halfway to the greatest length, and goes on straight from there

T is T_rise·(½ + 3a/2) where a rises, and T_fall/(½ + 3a/2) where it falls.
"""

import warp as wp

_TINY = 1e-12


@wp.func
def _length_curve(length: float, least: float, most: float) -> float:
    x = wp.abs(length - 1.0) / wp.max(wp.where(length < 1.0, 1.0 - least, most - 1.0), _TINY)
    if x < 0.5:
        return 1.0 - 2.0 * x * x
    return wp.where(x < 1.0, 2.0 * (1.0 - x) * (1.0 - x), 0.0)


@wp.func
def _velocity_curve(w: float, top: float) -> wp.vec2:
    """Return F_V and its slope."""
    if w <= 0.0:
        left = wp.max(w + 1.0, 0.0)
        return wp.vec2(left * left, 2.0 * left)
    width = wp.max(top - 1.0, _TINY)
    short = wp.max(top - 1.0 - w, 0.0)
    return wp.vec2(top - short * short / width, 2.0 * short / width)


@wp.func
def active_force(size: wp.vec3, curve: wp.vec4, length: float, velocity: float) -> wp.vec2:
    """Return the force at full activation, and its slope in the velocity."""
    best = wp.max(size[2], _TINY)
    top_speed = wp.max(best * curve[2], _TINY)
    peak = -size[0] * _length_curve((length - size[1]) / best, curve[0], curve[1])
    share = _velocity_curve(velocity / top_speed, curve[3])
    return wp.vec2(peak * share[0], peak * share[1] / top_speed)


@wp.func
def passive_force(size: wp.vec4, length: float) -> wp.vec2:
    """Return the passive force, and its slope in the length."""
    best = wp.max(size[2], _TINY)
    width = wp.max(0.5 * (size[3] - 1.0), _TINY)
    x = wp.max((length - size[1]) / best - 1.0, 0.0) / width
    slope = wp.min(x, 1.0)
    return -size[0] * wp.vec2(slope * (x - 0.5 * slope), slope / (width * best))


@wp.func
def activation_time(constants: wp.vec3, excess: float, activation: float) -> float:
    """Return T, where the control exceeds the activation by `excess`."""
    slowing = 0.5 + 1.5 * wp.clamp(activation, 0.0, 1.0)
    rising = wp.where(excess > 0.0, 1.0, 0.0)
    if constants[2] > _TINY:
        x = wp.clamp(excess / constants[2] + 0.5, 0.0, 1.0)
        rising = x * x * x * (10.0 + x * (6.0 * x - 15.0))
    return wp.lerp(constants[1] / slowing, constants[0] * slowing, rising)
