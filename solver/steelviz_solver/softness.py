"""The softness of a contact, a limit or an equality, in the terms of MuJoCo's solref and solimp.

    k = 1/(τ·ζ)²    c = 2/τ        or, where both are given as negative numbers, k = -τ and c = -ζ
    d(r) rises from d₀ at r = 0 to d₁ at r = width, along two powers that meet at the midpoint

τ is the time constant, ζ the damping ratio, k a stiffness and c a damping for each unit of mass,
d the impedance, and r the size of the row's error. `rows.soft` makes a row of them.
"""

from typing import Any, NamedTuple

import warp as wp


class Softness(NamedTuple):
    """The value of a `steel:*_softness` attribute. Its defaults are MuJoCo's."""

    time_constant: float = 0.02  # s; this and the next are solref
    damping_ratio: float = 1.0
    first_impedance: float = 0.9  # this and the next four are solimp
    last_impedance: float = 0.95
    width: float = 0.001  # m or rad
    midpoint: float = 0.5
    power: float = 2.0
    # Unless it is softer than the default, a row is rigid while its error is below this.
    rigid_within: float = 0.0  # m or rad
    # What the impedance is a share of. Zero takes the row's own, or that of a shape's body.
    inverse_mass: float = 0.0  # 1/kg or 1/(kg·m²)
    inverse_inertia: float = 0.0  # likewise, for the rotation of a weld
    torque_scale: float = 1.0  # m, of a weld
    pyramid: float = 0.0  # 1/impratio, for a contact that is as soft as in a pyramidal cone
    in_series: float = 0.0  # 1 mixes two shapes as springs in series, and 0 takes their average

    def is_softer_than_default(self) -> bool:
        return bool(is_softer_than_default(SoftnessVector(*self)))


SoftnessVector: Any = wp.types.vector(len(Softness._fields), float)
RIGID = Softness(*[0.0] * len(Softness._fields))

TIME_CONSTANT, DAMPING_RATIO, FIRST_IMPEDANCE, LAST_IMPEDANCE, WIDTH, MIDPOINT, POWER = range(7)
RIGID_WITHIN, INVERSE_MASS, INVERSE_INERTIA, TORQUE_SCALE, PYRAMID, IN_SERIES = range(7, 13)

_DEFAULT = wp.constant(SoftnessVector(*Softness()))
_LEAST, _MOST = 1e-4, 0.9999  # of an impedance
_DEFAULT_SAG = 3.67e-4  # m, of a weight on one row at the default softness
_NOTICEABLY_LESS = 0.98
_TINY = 1e-12


@wp.func
def is_set(softness: SoftnessVector) -> bool:
    """Return whether it is other than `RIGID`."""
    return softness[TIME_CONSTANT] != 0.0 or softness[DAMPING_RATIO] != 0.0


@wp.func
def softness_at(values: wp.array[SoftnessVector], index: int) -> SoftnessVector:
    """Return an entry of a `steel:*_softness`, or `RIGID` if the model lacks that attribute."""
    if not values:
        return SoftnessVector()
    return values[index]


@wp.func
def spring_of(softness: SoftnessVector) -> wp.vec2:
    """Return k and c."""
    time, ratio = softness[TIME_CONSTANT], softness[DAMPING_RATIO]
    if time > 0.0:
        return wp.vec2(1.0 / max(time * time * ratio * ratio, _TINY), 2.0 / time)
    return wp.vec2(-time, abs(ratio))


@wp.func
def _within_bounds(share: float) -> float:
    return min(max(share, _LEAST), _MOST)


@wp.func
def last_impedance(softness: SoftnessVector) -> float:
    return _within_bounds(softness[LAST_IMPEDANCE])


@wp.func
def impedance(softness: SoftnessVector, distance: float) -> float:
    """Return d at an error of this size."""
    first, last = _within_bounds(softness[FIRST_IMPEDANCE]), last_impedance(softness)
    if softness[WIDTH] <= _TINY:
        return 0.5 * (first + last)
    x = min(distance / softness[WIDTH], 1.0)
    middle, power = _within_bounds(softness[MIDPOINT]), max(softness[POWER], 1.0)
    if x <= middle:
        return first + (last - first) * middle * (x / middle) ** power
    return last - (last - first) * (1.0 - middle) * ((1.0 - x) / (1.0 - middle)) ** power


@wp.func
def _stiffness_at_rest(softness: SoftnessVector) -> float:
    own = impedance(softness, _DEFAULT_SAG)
    share = own / last_impedance(softness)
    return spring_of(softness)[0] * share * share / (1.0 - own)


@wp.func
def _is_default(softness: SoftnessVector) -> bool:
    differences = 0
    for k in range(RIGID_WITHIN):
        differences += int(softness[k] != _DEFAULT[k])
    return differences == 0


@wp.func
def is_softer_than_default(softness: SoftnessVector) -> bool:
    """Return whether it closes an error more slowly than the default, or sags more."""
    if _is_default(softness):  # as most limits of an MJCF are, and the rest is slow
        return False
    if spring_of(softness)[0] < _NOTICEABLY_LESS * spring_of(_DEFAULT)[0]:
        return True
    return _stiffness_at_rest(softness) < _NOTICEABLY_LESS * _stiffness_at_rest(_DEFAULT)


@wp.func
def or_default(softness: SoftnessVector) -> SoftnessVector:
    """Return the softness with which a shape meets a soft one."""
    if is_set(softness):
        return softness
    default = SoftnessVector(_DEFAULT)
    default[RIGID_WITHIN] = wp.inf
    return default


@wp.func
def _harmonic_mean(a: float, b: float) -> float:
    return 2.0 * a * b / wp.max(a + b, _TINY)


@wp.func
def _in_series(a: wp.vec2, b: wp.vec2) -> wp.vec2:
    """Return k and c of two springs. Each damping ratio counts by its share of the strain."""
    if a[0] == 0.0 and b[0] == 0.0:
        return wp.vec2(0.0, _harmonic_mean(a[1], b[1]))
    if a[0] == 0.0 or b[0] == 0.0:
        return wp.where(a[0] == 0.0, a, b)
    stiffness = _harmonic_mean(a[0], b[0])
    twice_ratio = (b[0] * a[1] / wp.sqrt(a[0]) + a[0] * b[1] / wp.sqrt(b[0])) / (a[0] + b[0])
    return wp.vec2(stiffness, wp.sqrt(stiffness) * twice_ratio)


@wp.func
def mixed(a: SoftnessVector, b: SoftnessVector) -> SoftnessVector:
    """Return the solref and solimp of a contact between two shapes of equal priority."""
    both = 0.5 * (a + b)
    if both[IN_SERIES] > 0.0:
        spring = _in_series(spring_of(a), spring_of(b))
        both[TIME_CONSTANT] = -spring[0]
        both[DAMPING_RATIO] = -spring[1]
        both[FIRST_IMPEDANCE] = _harmonic_mean(a[FIRST_IMPEDANCE], b[FIRST_IMPEDANCE])
        both[LAST_IMPEDANCE] = _harmonic_mean(a[LAST_IMPEDANCE], b[LAST_IMPEDANCE])
    elif a[TIME_CONSTANT] <= 0.0 or b[TIME_CONSTANT] <= 0.0:
        both[TIME_CONSTANT] = wp.min(a[TIME_CONSTANT], b[TIME_CONSTANT])
        both[DAMPING_RATIO] = wp.min(a[DAMPING_RATIO], b[DAMPING_RATIO])
    return both
