"""The charts that come with each frame: the metrics, and the solver's own figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from steelviz.formats.replay.ghost import Ghost
from steelviz.formats.replay.recording import ReplayFrame
from steelviz.protocol.state import VariantState, compared_with
from steelviz.render.palette import DARK, to_hex, variant_color
from steelviz.sim.data.frame import Frame
from steelviz.workbench.panels.plots.chart import (
    Chart,
    Curve,
    Points,
    Series,
    Stroke,
    variant_curve,
)
from steelviz.workbench.panels.plots.joint_units import position_units, speed_units
from steelviz.workbench.selection import Selection

RESIDUAL = "Residual"
RESIDUAL_UNIT = "m/s or rad/s"
NO_RESIDUALS = "This engine gives no residuals, and does not show its iterations."
_RESIDUAL_FLOOR = 1e-9  # below what float32 resolves; a logarithmic axis has no place for zero
_MOST_OVERFLOWS = 16  # bands in one chart


ChartMaker = Callable[[Sequence[VariantState], int, Selection], Chart]


def chart_makers(
    variants: Sequence[VariantState], ghosts: Sequence[Ghost] = ()
) -> dict[str, ChartMaker]:
    """All that can be plotted against time, by title: the scene's metrics first."""
    frames = [
        *(variant.frame for variant in variants),
        *(ghost.replay_steps.first for ghost in ghosts),
    ]
    groups = {_group(frame) for frame in frames[: len(variants)]}
    makers: dict[str, ChartMaker] = {}
    for frame in frames:
        group = _group(frame) if len(groups) > 1 else None
        for name, unit in frame.samples.units.items():
            title = name if group is None else f"{group}: {name}"
            read = partial(_metric, name, group)
            makers.setdefault(title, partial(_compare, title, unit, read, ghosts=ghosts))
    is_replay = all(isinstance(frame, ReplayFrame) for frame in frames)
    return makers if is_replay else makers | _BUILT_IN


def convergence(variant: VariantState, selection: Selection) -> Chart:
    """Residuals after each sweep of the last step."""
    residuals = variant.frame.report.rows.residuals
    chart = partial(Chart, "Residual after each iteration", RESIDUAL_UNIT, logarithmic=True)
    if not variant.frame.timeline.has_residuals:
        return chart([], hint=NO_RESIDUALS)
    if not len(residuals):
        return chart([], hint="This step has no rows.")
    if not residuals.shape[1]:
        return chart([], hint="This step has no traced iterations. Play, or take a step.")
    sweeps = np.arange(1.0, residuals.shape[1] + 1.0)
    worst = floored(residuals.max(axis=0))
    curves = [Curve("worst row", to_hex(DARK.ink), sweeps, worst)]
    if (place := selection.find_row(variant)) and not place.dropped:
        selected = floored(residuals[place.index])
        curves.append(Curve("selected row", to_hex(DARK.selection), sweeps, selected))
    return chart(curves)


def over_the_worlds(whole: Chart, by_world: Chart, is_chosen: bool) -> Chart:
    """Give a built-in chart of many worlds the band of its signal, and the chosen world's curve.

    With no world chosen, the residual and the penetration keep the curve of the worst.
    """
    factor = 1000.0 if whole.unit == "mm" and by_world.unit == "m" else 1.0

    def scaled(values: Series) -> Series:
        return floored(values) if whole.logarithmic else factor * values

    curves = [
        replace(
            c, y=scaled(c.y), band=c.band and (scaled(c.band[0]), scaled(c.band[1])), component=""
        )
        for c in by_world.curves
    ]
    if not any(curve.band for curve in curves):
        return whole
    if not is_chosen:
        own = "worst world" if whole.title in (RESIDUAL, "Penetration") else "world 0"
        is_alone = len(whole.curves) == 1
        curves += [replace(c, name=own if is_alone else f"{own} of {c.name}") for c in whole.curves]
    return replace(whole, curves=curves)


def floored(residuals: Series) -> Series:
    return np.maximum(residuals, _RESIDUAL_FLOOR)


def _group(frame: Frame) -> str | None:
    """A replay can sort its variants into groups, each with plots of its own."""
    return frame.recording.group if isinstance(frame, ReplayFrame) else None


def _metric(name: str, group: str | None, frame: Frame) -> Points | None:
    samples = frame.samples
    has_it = name in samples.metrics and group in (None, _group(frame))
    return (samples.time, samples.metrics[name]) if has_it else None


def _residuals(variants: Sequence[VariantState], focus: int, selection: Selection) -> Chart:
    chart = _compare(
        RESIDUAL, RESIDUAL_UNIT, _worst_residual, variants, focus, selection, logarithmic=True
    )
    return chart if chart.curves else replace(chart, hint=NO_RESIDUALS)


def _worst_residual(frame: Frame) -> Points | None:
    if not frame.timeline.has_residuals:
        return None
    kept = slice(frame.timeline.since, None)
    return frame.timeline.time[kept], floored(frame.timeline.measured("residual")[kept])


def _penetration(frame: Frame) -> Points:
    kept = slice(frame.timeline.since, None)
    return frame.timeline.time[kept], 1000 * frame.timeline.measured("penetration")[kept]


def _with_overflows(
    make: ChartMaker, variants: Sequence[VariantState], focus: int, selection: Selection
) -> Chart:
    """The chart, with the spans in which any of its variants dropped rows or contacts."""
    spans = np.concatenate([_overflows(variants[i].frame) for i in compared_with(variants, focus)])
    starts, ends = np.sort(spans, axis=0).T
    gaps = starts[1:] - ends[:-1]  # only the widest keep their spans apart
    kept = np.sort(np.argsort(-gaps)[: min(np.count_nonzero(gaps > 0.0), _MOST_OVERFLOWS - 1)])
    joined = zip([*starts[:1], *starts[kept + 1]], [*ends[kept], *ends[-1:]], strict=True)
    return replace(make(variants, focus, selection), overflows=list(joined))


def _overflows(frame: Frame) -> Series:
    """The start and the end of each spell of overflow, in seconds."""
    timeline = frame.timeline
    edges = np.flatnonzero(np.diff(timeline.overflow, prepend=False, append=False))
    return np.where(edges > 0, timeline.time[edges - 1], 0.0).reshape(-1, 2)


def _compare(
    title: str,
    unit: str,
    read: Callable[[Frame], Points | None],
    variants: Sequence[VariantState],
    focus: int,
    _selection: Selection,
    *,
    logarithmic: bool = False,
    ghosts: Sequence[Ghost] = (),
) -> Chart:
    """One curve for each variant that has the series, and for each such ghost over them."""
    shown = compared_with(variants, focus)
    curves = [
        variant_curve(index, variants[index], points)
        for index in shown
        if (points := read(variants[index].frame)) is not None
    ]
    curves += [
        Curve(
            ghost.replay_steps.recording.label, to_hex(variant_color(index)), *points, Stroke.DASHED
        )
        for index, ghost in enumerate(ghosts, start=len(variants))
        if ghost.over in shown and (points := read(ghost.replay_steps.first)) is not None
    ]
    return Chart(title, unit, curves, logarithmic, compares_variants=True)


def _joint_chart(
    speed: bool, variants: Sequence[VariantState], focus: int, selection: Selection
) -> Chart:
    """A joint with one coordinate is compared among the variants; a larger one shows its parts."""
    noun = "speed" if speed else "position"
    joint = selection.find_joint(variants[focus], in_tree=True)
    if joint is None:
        return Chart(f"Joint {noun}", "", [], hint="Double-click a body to plot its joint.")
    joints = variants[focus].frame.geometry.joints
    label = joints.label[joint]
    units = (speed_units if speed else position_units)(joints, joint)
    title, unit = f"{label} {noun}", ", ".join(dict.fromkeys(u or "quaternion" for u in units))

    def read(variant: VariantState, part: int) -> Points:
        joints, samples = variant.frame.geometry.joints, variant.frame.samples
        values, start = (
            (samples.joint_qd, joints.qd_start) if speed else (samples.joint_q, joints.q_start)
        )
        return samples.time, values[:, start[joints.label.index(label)] + part]

    def has_joint(variant: VariantState) -> bool:
        other = variant.frame.geometry.joints
        if variant.frame.worlds is not None:  # a narrowed frame has no samples of its joints
            return False
        return label in other.label and other.kind[other.label.index(label)] == joints.kind[joint]

    if len(units) == 1:
        shown = (i for i in compared_with(variants, focus) if has_joint(variants[i]))
        curves = [variant_curve(i, variants[i], read(variants[i], 0)) for i in shown]
    else:
        symbol = "qd" if speed else "q"
        curves = [
            Curve(f"{symbol}[{part}]", to_hex(variant_color(part)), *read(variants[focus], part))
            for part in range(len(units))
        ]
    return Chart(
        title, unit, curves, compares_variants=len(units) == 1, hint="This joint cannot move."
    )


_BUILT_IN: dict[str, ChartMaker] = {
    RESIDUAL: partial(_with_overflows, _residuals),
    "Joint position": partial(_joint_chart, False),
    "Joint speed": partial(_joint_chart, True),
    "Energy": partial(_compare, "Energy", "J", lambda f: (f.samples.time, f.samples.energy)),
    "Penetration": partial(_with_overflows, partial(_compare, "Penetration", "mm", _penetration)),
    "Step time": partial(
        _compare, "Step time", "ms", lambda f: (f.samples.time, 1000 * f.samples.step_time)
    ),
}
