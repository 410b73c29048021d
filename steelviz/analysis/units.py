"""Units that a user may type after a number."""

import math

from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest

_DEGREE = math.radians(1.0)
_FAMILIES = (
    {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "µm": 1e-6},
    {"m/s": 1.0, "cm/s": 1e-2, "mm/s": 1e-3, "km/h": 1.0 / 3.6},
    {"rad": 1.0, "deg": _DEGREE, "°": _DEGREE},
    {"rad/s": 1.0, "deg/s": _DEGREE, "°/s": _DEGREE, "rpm": math.tau / 60.0},
    {"s": 1.0, "ms": 1e-3},
    {"N": 1.0, "mN": 1e-3, "kN": 1e3},
    {"N·m": 1.0, "Nm": 1.0, "mNm": 1e-3},
    {"W": 1.0, "mW": 1e-3, "kW": 1e3},
    {"m/s²": 1.0, "m/s^2": 1.0},
    {"rad/s²": 1.0, "rad/s^2": 1.0},
    {"J": 1.0, "mJ": 1e-3, "kJ": 1e3},
)


def size_of(unit: str, bases: tuple[str, ...], subject: str) -> float:
    """How many of its base `unit` is. `bases` are the units that `subject` is counted in."""
    sizes = dict.fromkeys(bases, 1.0)
    for base in bases:
        for family in _FAMILIES:
            if base in family:
                sizes |= {name: size / family[base] for name, size in family.items()}
    if unit not in sizes:
        known = ", ".join(filter(None, sizes))
        raise InputError(
            f"{subject} takes {known or 'no unit'}, not {unit!r}{suggest(unit, sizes)}"
        )
    return sizes[unit]
