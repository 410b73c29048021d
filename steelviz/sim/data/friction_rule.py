"""Works out which rule gives two shapes their sliding friction, and whose value counts.

The order is that of the solver's `contacts/materials.py`, which MuJoCo shares: a listed pair, then
the higher priority, then a mix of the two values.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.pair_rules import NO_FRICTION, Read, combined, listed_entries
from steelviz_solver import Value
from steelviz_solver.options import COMBINE_MODES

SLOWEST_SLIP = 1e-3  # m/s, below which static friction holds, as in the solver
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


def coefficients(
    read: Read, settings: Mapping[str, Value], pairs: NDArray[Any], has_uneven: bool = True
) -> NDArray[np.float64]:
    """Return (n, 5) for (n, 2) shapes: their μ, that on two axes, and that on two axes at rest.

    Without `has_uneven`, the engine reads no shape's static or directed friction.
    """
    own = np.repeat(read("shape_material_mu")[pairs][..., None].astype(np.float64), 5, axis=2)
    if has_uneven:
        own[..., 1:] *= np.tile(read("steel.directed_friction")[pairs], 2)
        own[..., 3:] *= read("steel.static_friction_ratio")[pairs][..., None]
    has_friction = read("shape_material_friction_mode")[pairs] != NO_FRICTION
    modes, _ = _mix_modes(read, settings, pairs)
    result = combined(own, modes[:, None]) * has_friction.any(axis=1)[:, None]

    priority = read("steel.friction_priority")[pairs]
    ranked = np.flatnonzero(priority[:, 0] != priority[:, 1])
    winners = ranked, priority[ranked].argmax(axis=1)
    result[ranked] = own[winners] * has_friction[winners][:, None]

    entries = listed_entries(read, pairs)
    if len(entry := entries[entries >= 0]):
        along = read("steel.pair_friction")[entry, 0]
        across = read("steel.pair_friction_across")[entry, 0]
        listed = np.column_stack([along, *[along, np.where(across < 0.0, along, across)] * 2])
        slides = read("steel.pair_friction_mode")[entry] != NO_FRICTION
        result[entries >= 0] = listed * slides[:, None]
    return np.asarray(result * _scale(settings))


def friction_rule(
    read: Read, settings: Mapping[str, Value], shapes: tuple[int, int], has_uneven: bool = True
) -> FrictionRule:
    """Explain the `coefficients` of two shapes."""
    both, pairs = list(shapes), np.array([shapes])
    values = read("shape_material_mu")[both].astype(np.float64)
    has_friction = read("shape_material_friction_mode")[both] != NO_FRICTION
    priority = read("steel.friction_priority")[both]
    (mode,), (option,) = _mix_modes(read, settings, pairs)

    winner: int | None = None
    if (entry := listed_entries(read, pairs)[0]) >= 0:
        basis, slides = Basis.PAIR, read("steel.pair_friction_mode")[entry] != NO_FRICTION
    elif priority[0] != priority[1]:
        basis, winner = Basis.PRIORITY, int(priority.argmax())
        slides = has_friction[winner]
    else:
        basis, slides = Basis.MIX, has_friction.any()
        winner = _winner(COMBINE_MODES[mode], values.tolist())
    mu, *axes = coefficients(read, settings, pairs, has_uneven)[0].tolist()
    return FrictionRule(
        shapes=shapes,
        values=(float(values[0]), float(values[1])),
        basis=basis,
        mode=COMBINE_MODES[mode],
        option=str(option),
        winner=winner,
        slides=bool(slides),
        scale=_scale(settings),
        mu=mu,
        sliding=(axes[0], axes[1]),
        static=(axes[2], axes[3]),
    )


def _mix_modes(
    read: Read, settings: Mapping[str, Value], pairs: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[np.str_]]:
    """Return each pair's index in `COMBINE_MODES`, and the option that chose it, if one did."""
    option = _MUJOCO_MIX if _MUJOCO_MIX in settings else _STEEL_MIX
    mode = COMBINE_MODES.index(str(settings.get(option, "average")))
    own = read("steel.friction_combine_mode")[pairs].max(axis=1)
    has_own = (own >= 0) & (option == _STEEL_MIX)
    return np.where(has_own, own, mode), np.where(has_own, "", option)


def _scale(settings: Mapping[str, Value]) -> float:
    return float(settings.get(SCALE, 1.0) or 0.0)


def _winner(mode: str, values: list[float]) -> int | None:
    if values[0] == values[1] or mode == "average":
        return None
    if mode == "max":
        return values.index(max(values))
    # In a product, a zero leaves the other value no say.
    return values.index(min(values)) if mode == "min" or min(values) == 0.0 else None
