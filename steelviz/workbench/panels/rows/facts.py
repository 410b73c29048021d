"""An explained row as text, curves and a disk."""

from dataclasses import dataclass

import numpy as np

from steelviz.analysis.rows import row_units
from steelviz.protocol.answers import Explanation
from steelviz.render.palette import DARK, to_hex, variant_color
from steelviz.sim.data.geometry import Joints
from steelviz.sim.data.row_keys import RowSeries
from steelviz.workbench.panels.plots.built_in import NO_RESIDUALS, floored
from steelviz.workbench.panels.plots.chart import Chart, Curve, Series
from steelviz.workbench.text.quantities import ABSENT, number, quantity
from steelviz_solver.kinds import SPEED_LIMITS

_SELECTED, _UNBIASED, _BOUND = map(to_hex, (DARK.selection, variant_color(0), DARK.grid))
_SLIDING = 0.999  # of the disk's radius
_AXES = {"free": ("vx", "vy", "vz", "ωx", "ωy", "ωz"), "ball": ("ωx", "ωy", "ωz")}


@dataclass(frozen=True)
class Fact:
    name: str
    value: str
    help: str


@dataclass(frozen=True, eq=False)
class Disk:
    """A pair's impulse and the bound on its length, after each iteration."""

    impulses: Series  # (iterations, 2); the selected row's comes first
    radii: Series
    unit: str

    def verdict(self, sweep: int) -> str:
        radius, length = float(self.radii[sweep]), float(np.hypot(*self.impulses[sweep]))
        if not radius > 0.0:
            return "no load"
        if length >= _SLIDING * radius:
            return "on its edge"
        return f"at {length / radius:.0%} of its edge"


def law_of(explanation: Explanation) -> list[Fact]:
    """The terms of J·v + bias + compliance·λ = 0, and the bounds on λ."""
    rows, i, detail = explanation.rows, explanation.index, explanation.detail
    _, impulse, speed = row_units(rows, i)
    mass, per_mass = ("kg·m²", "/kg·m²") if rows.angular[i] else ("kg", "/kg")
    if explanation.partner:
        bounds = Fact("radius", quantity(detail.upper, impulse), "The bound on the pair's length")
    else:
        on_speed = rows.kind[i] in SPEED_LIMITS
        ends = f"{number(detail.lower)} to {number(detail.upper)}".replace("inf", "∞")
        bounds = Fact(
            "bounds",
            f"{ends} {speed if on_speed else impulse}",
            f"What the row's {'speed' if on_speed else 'impulse'} is kept within",
        )

    def term(value: float, unit: str) -> str:
        return ABSENT if np.isnan(value) and np.isfinite(rows.impulse[i]) else quantity(value, unit)

    return [
        Fact("bias", term(detail.bias, speed), "The sweep drives J·v + bias to zero"),
        Fact("position bias", term(detail.position_bias, speed), "The bias that mends the error"),
        bounds,
        Fact(
            "effective mass", quantity(detail.effective_mass, mass), "Impulse for a unit of speed"
        ),
        Fact("compliance", term(detail.compliance, per_mass), "Speed yielded per impulse"),
    ]


def jacobian_of(explanation: Explanation) -> list[Fact]:
    detail = explanation.detail
    geometry, angular = explanation.geometry, bool(explanation.rows.angular[explanation.index])
    joints, facts = geometry.joints, []
    for dof, entry in zip(detail.dofs, detail.jacobian, strict=True):
        joint = int(np.searchsorted(joints.qd_start, dof, side="right")) - 1
        part = int(dof - joints.qd_start[joint])
        # A free joint's name is seldom the user's, as its body's is.
        free = joints.kind[joint] == "free"
        owner = geometry.bodies.label[joints.child[joint]] if free else joints.label[joint]
        slides = part < joints.linear_dofs[joint]
        unit = "" if slides != angular else ("rad/m" if slides else "m/rad")
        name = owner + _axis_name(joints, joint, part)
        facts.append(Fact(name, quantity(entry, unit), f"The row's speed for a unit of {name}'s"))
    return facts


def by_iteration(explanation: Explanation) -> tuple[Chart, Chart]:
    detail = explanation.detail
    if np.isnan(explanation.rows.residual[explanation.index]) and not len(detail.impulses):
        return Chart("Impulse", "", [], hint=NO_RESIDUALS), Chart(
            "Residual", "", [], hint=NO_RESIDUALS
        )
    x = np.arange(1.0, len(detail.impulses) + 1.0)
    bounded = len(detail.uppers) and np.isfinite(detail.uppers).all() and detail.uppers.any()
    kind = explanation.rows.kind[explanation.index]
    bound = [Curve("bound", _BOUND, x, np.copysign(detail.uppers, detail.impulses[-1:]))]
    return _charts(
        row_units(explanation.rows, explanation.index),
        (x, detail.impulses, detail.residuals, detail.unbiased_residuals),
        bound if bounded and kind not in SPEED_LIMITS else [],
    )


def over_time(series: RowSeries, units: tuple[str, str, str]) -> tuple[Chart, Chart]:
    data = series.time, series.impulse, series.residual, series.unbiased
    impulse, residual = _charts(units, data, [])
    is_absent = np.isnan(series.residual).all() and not np.isnan(series.impulse).all()
    return impulse, Chart("Residual", "", [], hint=NO_RESIDUALS) if is_absent else residual


def disk_of(explanation: Explanation) -> Disk | None:
    detail, partner = explanation.detail, explanation.partner
    if partner is None or not len(detail.impulses):
        return None
    unit = row_units(explanation.rows, explanation.index)[1]
    radii = np.maximum(detail.uppers, partner.uppers)
    return Disk(np.column_stack([detail.impulses, partner.impulses]), radii, unit)


def _charts(
    units: tuple[str, str, str], data: tuple[Series, Series, Series, Series], bounds: list[Curve]
) -> tuple[Chart, Chart]:
    x, impulse, residual, unbiased = data
    residuals = [
        Curve("no position bias", _UNBIASED, x, floored(unbiased)),
        Curve("as solved", _SELECTED, x, floored(residual)),
    ]
    return (
        Chart("Impulse", units[1], [*bounds, Curve("this row", _SELECTED, x, impulse)]),
        Chart("Residual", units[2], residuals, logarithmic=True),
    )


def _axis_name(joints: Joints, joint: int, part: int) -> str:
    if joints.kind[joint] in _AXES:
        return f" {_AXES[joints.kind[joint]][part]}"
    return f"[{part}]" if joints.qd_start[joint + 1] - joints.qd_start[joint] > 1 else ""
