"""A friction pair: the impulse in a disk that minimizes λᵀ·A·λ/2 - bᵀ·λ.

A is the pair's 2×2 block of J·H̃⁻¹·Jᵀ, and -b its velocity under no impulse λ.
Where the sticking impulse A⁻¹·b lies outside the disk, the answer is (A + αI)⁻¹·b with α > 0 such
that it lies on the edge. Scaling the sticking impulse instead would not oppose the sliding
unless A is isotropic. 1/‖λ(α)‖ is concave and rises, so Newton's method from below never
overshoots (Moré and Sorensen, Computing a Trust Region Step, 1983).
"""

import warp as wp

_NEWTON_STEPS = 10
_ON_THE_EDGE = 1.000001
_TINY = 1e-36


@wp.func
def _times(block: wp.vec3, vector: wp.vec2) -> wp.vec2:
    x, y = vector[0], vector[1]
    return wp.vec2(block[0] * x + block[2] * y, block[2] * x + block[1] * y)


@wp.func
def _solve(block: wp.vec3, shift: float, vector: wp.vec2) -> wp.vec2:
    """Return (A + shift·I)⁻¹·vector, where `block` is (A₁₁, A₂₂, A₁₂)."""
    a = block[0] + shift
    d = block[1] + shift
    # A link with one DOF has a singular block; rounding must not flip its sign.
    determinant = a * d - block[2] * block[2]
    determinant = wp.where(determinant > 1e-7 * a * d, determinant, 1e-7 * a * d)
    x = d * vector[0] - block[2] * vector[1]
    y = a * vector[1] - block[2] * vector[0]
    return wp.vec2(x, y) * (1.0 / determinant)  # this division need not wait for the vector


@wp.func
def onto_disk(impulse: wp.vec2, radius: float) -> wp.vec2:
    """Return the point of the disk that is nearest to `impulse`."""
    squared = wp.length_sq(impulse)
    if squared <= radius * radius:
        return impulse
    return impulse * (radius / wp.sqrt(squared))


@wp.func
def solve_disk(block: wp.vec3, impulse: wp.vec2, velocity: wp.vec2, radius: float) -> wp.vec2:
    """Return the pair's best impulse, given its velocity w = A·λ - b at the present one."""
    best = impulse - _solve(block, 0.0, velocity)
    if wp.length_sq(best) <= radius * radius:
        return best

    # By Jensen's inequality ‖λ(α)‖ ≥ ‖b‖/(α + bᵀ·A·b/‖b‖²), which is exact for an isotropic A.
    b = _times(block, impulse) - velocity
    stiffness = wp.dot(b, _times(block, b)) / wp.max(wp.length_sq(b), _TINY)
    shift = wp.max(wp.length(b) / radius - stiffness, 0.0)
    steps = int(0)
    while steps < _NEWTON_STEPS:
        best = impulse - _solve(block, shift, velocity + shift * impulse)
        length = wp.length(best)
        if length <= _ON_THE_EDGE * radius:
            break
        unit = best / length
        shift += (length / radius - 1.0) / wp.dot(unit, _solve(block, shift, unit))
        steps += 1
    return best
