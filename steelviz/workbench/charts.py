"""What the plots show, as plain curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steelviz.render.palette import DARK, to_hex, variant_color
from steelviz.sim.frame import Samples
from steelviz.workbench.details import position_units, speed_units
from steelviz.workbench.selection import Selection
from steelviz.workbench.snapshot import VariantState

Series = NDArray[np.floating]

RESIDUAL = "Residual"
RESIDUAL_UNIT = "m/s or rad/s"
_RESIDUAL_FLOOR = 1e-9  # below what float32 resolves; a logarithmic axis has no place for zero


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    color: str
    x: Series
    y: Series


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    unit: str
    curves: Sequence[Curve]
    logarithmic: bool = False
    compares_variants: bool = False  # then its colours are theirs, and charts can share a key
    hint: str = ""  # shown where there are no curves


ChartMaker = Callable[[Sequence[VariantState], int, Selection], Chart]


def chart_makers(variants: Sequence[VariantState]) -> dict[str, ChartMaker]:
    """All that can be plotted against time, by title: the scene's metrics first."""
    makers: dict[str, ChartMaker] = {}
    for variant in variants:
        for name, unit in variant.frame.samples.units.items():
            makers[name] = partial(_compare, name, unit, partial(_metric, name))
    return makers | _BUILT_IN


def recent(chart: Chart, seconds: float) -> Chart:
    """The chart's last so many seconds."""
    end = max((curve.x[-1] for curve in chart.curves if len(curve.x)), default=0.0)
    starts = (np.searchsorted(curve.x, end - seconds) for curve in chart.curves)
    curves = [replace(c, x=c.x[i:], y=c.y[i:]) for c, i in zip(chart.curves, starts, strict=True)]
    return replace(chart, curves=curves)


def convergence(variant: VariantState, selection: Selection) -> Chart:
    """Residuals after each sweep of the last step."""
    residuals = variant.frame.report.rows.residuals
    chart = partial(Chart, "Residual after each iteration", RESIDUAL_UNIT, logarithmic=True)
    if not len(residuals):
        return chart([], hint="This step has no rows.")
    if not residuals.shape[1]:
        return chart([], hint="This step has no traced iterations. Play, or take a step.")
    sweeps = np.arange(1.0, residuals.shape[1] + 1.0)
    worst = _floored(residuals.max(axis=0))
    curves = [Curve("worst row", to_hex(DARK.ink), sweeps, worst)]
    if (place := selection.find_row(variant)) and not place.dropped:
        selected = _floored(residuals[place.index])
        curves.append(Curve("selected row", to_hex(DARK.selection), sweeps, selected))
    return chart(curves)


def _metric(name: str, samples: Samples) -> Series | None:
    return samples.metrics.get(name)


def _worst_residual(samples: Samples) -> Series:
    return np.where(samples.time > 0.0, _floored(samples.residual), np.nan)  # none before a step


def _floored(residuals: Series) -> Series:
    return np.maximum(residuals, _RESIDUAL_FLOOR)


def _compare(
    title: str,
    unit: str,
    read: Callable[[Samples], Series | None],
    variants: Sequence[VariantState],
    *_: object,
    logarithmic: bool = False,
) -> Chart:
    """One curve for each variant that has the series."""
    curves = [
        Curve(variant.title, to_hex(variant_color(index)), variant.frame.samples.time, series)
        for index, variant in enumerate(variants)
        if (series := read(variant.frame.samples)) is not None
    ]
    return Chart(title, unit, curves, logarithmic, compares_variants=True)


def _joint_chart(
    speed: bool, variants: Sequence[VariantState], focus: int, selection: Selection
) -> Chart:
    """A joint with one coordinate is compared among the variants; a larger one shows its parts."""
    noun = "speed" if speed else "position"
    joint = selection.find_joint(variants[focus])
    if joint is None:
        return Chart(f"Joint {noun}", "", [], hint="Double-click a body to plot its joint.")
    joints = variants[focus].frame.geometry.joints
    label = joints.label[joint]
    units = (speed_units if speed else position_units)(joints, joint)
    title, unit = f"{label} {noun}", ", ".join(dict.fromkeys(u or "quaternion" for u in units))

    def read(variant: VariantState, part: int) -> Series:
        joints, samples = variant.frame.geometry.joints, variant.frame.samples
        values, start = (
            (samples.joint_qd, joints.qd_start) if speed else (samples.joint_q, joints.q_start)
        )
        return values[:, start[joints.label.index(label)] + part]

    def has_joint(variant: VariantState) -> bool:
        other = variant.frame.geometry.joints
        return label in other.label and other.kind[other.label.index(label)] == joints.kind[joint]

    if len(units) == 1:
        named = [(i, v.title, v, 0) for i, v in enumerate(variants) if has_joint(v)]
    else:
        symbol = "qd" if speed else "q"
        named = [(part, f"{symbol}[{part}]", variants[focus], part) for part in range(len(units))]
    curves = [
        Curve(name, to_hex(variant_color(color)), variant.frame.samples.time, read(variant, part))
        for color, name, variant, part in named
    ]
    return Chart(
        title, unit, curves, compares_variants=len(units) == 1, hint="This joint cannot move."
    )


_BUILT_IN: dict[str, ChartMaker] = {
    RESIDUAL: partial(_compare, RESIDUAL, RESIDUAL_UNIT, _worst_residual, logarithmic=True),
    "Joint position": partial(_joint_chart, False),
    "Joint speed": partial(_joint_chart, True),
    "Energy": partial(_compare, "Energy", "J", lambda s: s.energy),
    "Penetration": partial(_compare, "Penetration", "mm", lambda s: 1000 * s.penetration),
    "Step time": partial(_compare, "Step time", "ms", lambda s: 1000 * s.step_time),
}
