"""Works out which rule gives two shapes their sliding friction, and whose value counts.

The order is that of the solver's `contacts/materials.py`, which MuJoCo shares: a listed pair, then
the higher priority, then a mix of the two values.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from steelviz.sim.data.pair_rules import NO_FRICTION, Read, combined
from steelviz_solver import Value
from steelviz_solver.options import COMBINE_MODES

SCALE = "contact_friction_scale"
_STEEL_MIX, _MUJOCO_MIX = "friction_combine", "fricmix"


class Basis(StrEnum):
    PAIR = "pair"
    PRIORITY = "priority"
    MIX = "mix"


@dataclass(frozen=True)
class FrictionRule:
    shapes: tuple[int, int]
    values: tuple[float, float]  # the shapes' own
    basis: Basis
    mode: str  # of a mix, one of `COMBINE_MODES`
    option: str  # the setting that chose the mode; empty where a shape's own mode did
    winner: int | None  # 0 or 1, where the other shape's value does not count
    slides: bool  # False where the condim is 1
    scale: float
    mu: float
    sliding: tuple[float, float]  # μ on the contact's two axes, which few models set apart
    static: tuple[float, float]  # likewise, while it does not slip


def friction_rule(
    read: Read, settings: Mapping[str, Value], shapes: tuple[int, int], has_uneven: bool = True
) -> FrictionRule:
    """Without `has_uneven`, the engine reads no shape's static or directed friction."""
    both = list(shapes)
    values = read("shape_material_mu")[both].astype(np.float64)
    has_friction = read("shape_material_friction_mode")[both] != NO_FRICTION
    priority = read("steel.friction_priority")[both]
    option = _MUJOCO_MIX if _MUJOCO_MIX in settings else _STEEL_MIX
    mode = COMBINE_MODES.index(str(settings.get(option, "average")))
    if option == _STEEL_MIX and (own := int(read("steel.friction_combine_mode")[both].max())) >= 0:
        mode, option = own, ""

    # For each shape: its value, that on two axes, and that on two axes at rest.
    forms = np.repeat(values[:, None], 5, axis=1)
    if has_uneven:
        forms[:, 1:] *= np.tile(read("steel.directed_friction")[both], 2)
        forms[:, 3:] *= read("steel.static_friction_ratio")[both][:, None]

    winner: int | None = None
    if (entry := _listed(read, shapes)) is not None:
        along = float(read("steel.pair_friction")[entry, 0])
        across = float(read("steel.pair_friction_across")[entry, 0])
        basis, result = Basis.PAIR, np.array([along, *[along, along if across < 0 else across] * 2])
        slides = read("steel.pair_friction_mode")[entry] != NO_FRICTION
    elif priority[0] != priority[1]:
        basis, winner = Basis.PRIORITY, int(priority.argmax())
        result, slides = forms[winner], has_friction[winner]
    else:
        basis, result, slides = Basis.MIX, combined(forms.T, mode), has_friction.any()
        winner = _winner(COMBINE_MODES[mode], values.tolist())
    scale = float(settings.get(SCALE, 1.0) or 0.0)
    mu, *axes = (result * scale * slides).tolist()
    return FrictionRule(
        shapes=shapes,
        values=(float(values[0]), float(values[1])),
        basis=basis,
        mode=COMBINE_MODES[mode],
        option=option,
        winner=winner,
        slides=bool(slides),
        scale=scale,
        mu=mu,
        sliding=(axes[0], axes[1]),
        static=(axes[2], axes[3]),
    )


def _listed(read: Read, shapes: tuple[int, int]) -> int | None:
    first, second = read("steel.pair_shape1"), read("steel.pair_shape2")
    found = np.flatnonzero(np.isin(first, shapes) & np.isin(second, shapes) & (first != second))
    return int(found[-1]) if len(found) else None


def _winner(mode: str, values: list[float]) -> int | None:
    if values[0] == values[1] or mode == "average":
        return None
    if mode == "max":
        return values.index(max(values))
    # In a product, a zero leaves the other value no say.
    return values.index(min(values)) if mode == "min" or min(values) == 0.0 else None
