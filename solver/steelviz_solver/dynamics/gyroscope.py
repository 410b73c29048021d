"""The gyroscopic term of a free rigid body, by the implicit midpoint rule.

    A·(ω⁺ - ω) = h·(I·m)×m        m = (ω + ω⁺)/2        A = I + armature

ω and ω⁺ are the angular velocity before and after the step h, and I is the inertia.
With I·m taken from the last guess, this is linear in m. Its right side is at right angles to m
whatever that guess, so the energy ωᵀ·A·ω/2 is kept exactly, converged or not.
"""

import warp as wp

_MOST_PIECES = 32.0
_PIECES_PER_RADIAN = 4.0
_PASSES = 6


@wp.func
def gyroscopic_step(inertia: wp.mat33, armature: wp.vec3, spin: wp.vec3, h: float) -> wp.vec3:
    """Return ω⁺ for the angular velocity `spin`. A long step is taken in pieces."""
    scale = wp.trace(inertia)
    if scale <= 0.0:
        return spin
    rigid = inertia * (1.0 / scale)  # near 1, so that determinants don't underflow
    if wp.length_sq(h * wp.cross(rigid * spin, spin)) <= 1e-16 * wp.length_sq(spin):
        return spin

    resisting = rigid + wp.diag(armature / scale)
    pieces = wp.clamp(wp.ceil(_PIECES_PER_RADIAN * h * wp.length(spin)), 1.0, _MOST_PIECES)
    half = 0.5 * h / pieces
    now = wp.vec3(spin)
    for _piece in range(int(pieces)):
        change = wp.vec3()  # m - ω: solving for the small part keeps rounding small too
        passes = int(0)
        while passes < _PASSES:
            turning = wp.skew(rigid * (now + change)) * half
            before = wp.vec3(change)
            change = wp.inverse(resisting - turning) * (turning * now)
            passes += 1
            if wp.length_sq(change - before) <= 1e-14 * wp.length_sq(now):
                break
        now += 2.0 * change
    return now
