"""What the plots show, as plain curves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.replay.ghost import Ghost
from steelviz.formats.replay.recording import ReplayFrame
from steelviz.protocol.state import VariantState, compared_with
from steelviz.render.palette import DARK, to_hex, variant_color
from steelviz.sim.data.frame import Frame
from steelviz.workbench.observable import Observable
from steelviz.workbench.panels.selection import position_units, speed_units
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench

Series = NDArray[np.floating]
Points = tuple[Series, Series]  # times, and the values at them

RESIDUAL = "Residual"
RESIDUAL_UNIT = "m/s or rad/s"
_RESIDUAL_FLOOR = 1e-9  # below what float32 resolves; a logarithmic axis has no place for zero
_MOST_OVERFLOWS = 16  # bands in one chart


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    color: str
    x: Series
    y: Series
    dashed: bool = False  # a ghost's, which would often hide the curve under it


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    unit: str
    curves: Sequence[Curve]
    logarithmic: bool = False
    compares_variants: bool = False  # then its colours are theirs, and charts can share a key
    hint: str = ""  # shown where there are no curves
    overflows: Sequence[tuple[float, float]] = ()  # s; in these spans a curve has no figures


ChartMaker = Callable[[Sequence[VariantState], int, Selection], Chart]


class PlotsModel(Observable):
    """Which charts there are to pick from, which are picked, and how much of the run they show."""

    def __init__(self, bench: Workbench) -> None:
        self.makers: dict[str, ChartMaker] = {}  # by title
        self.picked: frozenset[str] = frozenset()
        self.span = 5.0  # s
        self._bench = bench
        self._listed: tuple[int, tuple[Ghost, ...]] = 0, ()  # the opening, and its ghosts
        bench.changed.connect(self._list_charts)

    @property
    def cursor(self) -> float | None:
        """The time that is shown, unless that is the end of a run in play."""
        variant = self._bench.variant
        if variant is None or (
            self._bench.snapshot.playing and variant.frame.step >= variant.reach
        ):
            return None
        return variant.frame.time

    def charts(self) -> list[Chart]:
        bench, variants = self._bench, self._bench.snapshot.variants
        return [
            around(
                make(variants, bench.focus, bench.selection),
                variants[bench.focus].frame.time,
                self.span,
            )
            for title, make in self.makers.items()
            if title in self.picked
        ]

    def _list_charts(self) -> None:
        """A fork has its parent's metrics. If no picked chart is left, the first are picked."""
        snapshot = self._bench.snapshot
        if (snapshot.opening, snapshot.ghosts) != self._listed:
            kept = self.picked if snapshot.opening == self._listed[0] else frozenset()
            self._listed = snapshot.opening, snapshot.ghosts
            self.makers = chart_makers(snapshot.variants, snapshot.ghosts)
            first = list(self.makers)[: 2 if snapshot.is_replay else 1]
            self.picked = kept.intersection(self.makers) or frozenset({*first, RESIDUAL})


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


def around(chart: Chart, time: float, seconds: float) -> Chart:
    """So many seconds of the chart: its last, or those about a time that lies further back."""
    last = max((curve.x[-1] for curve in chart.curves if len(curve.x)), default=0.0)
    end = min(last, max(time + seconds / 2, seconds))
    parts = (slice(*np.searchsorted(c.x, [end - seconds, end], "right")) for c in chart.curves)
    curves = [replace(c, x=c.x[i], y=c.y[i]) for c, i in zip(chart.curves, parts, strict=True)]
    start = end - seconds
    spans = [(max(a, start), min(b, end)) for a, b in chart.overflows if a < end and b > start]
    return replace(chart, curves=curves, overflows=spans)


def convergence(variant: VariantState, selection: Selection) -> Chart:
    """Residuals after each sweep of the last step."""
    residuals = variant.frame.report.rows.residuals
    chart = partial(Chart, "Residual after each iteration", RESIDUAL_UNIT, logarithmic=True)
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


def floored(residuals: Series) -> Series:
    return np.maximum(residuals, _RESIDUAL_FLOOR)


def _group(frame: Frame) -> str | None:
    """A replay can sort its variants into groups, each with plots of its own."""
    return frame.recording.group if isinstance(frame, ReplayFrame) else None


def _metric(name: str, group: str | None, frame: Frame) -> Points | None:
    samples = frame.samples
    has_it = name in samples.metrics and group in (None, _group(frame))
    return (samples.time, samples.metrics[name]) if has_it else None


def _worst_residual(frame: Frame) -> Points:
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


def _curve(index: int, variant: VariantState, points: Points) -> Curve:
    """A fork's begins where it leaves its parent's, which it would otherwise hide."""
    x, y = points
    start, times = variant.fork.step if variant.fork else 0, variant.frame.timeline.time
    first = (
        max(np.searchsorted(x, times[start - 1], "right") - 1, 0) if 0 < start <= len(times) else 0
    )
    return Curve(variant.title, to_hex(variant_color(index)), x[first:], y[first:])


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
        _curve(index, variants[index], points)
        for index in shown
        if (points := read(variants[index].frame)) is not None
    ]
    curves += [
        Curve(
            ghost.replay_steps.recording.label, to_hex(variant_color(index)), *points, dashed=True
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
        return label in other.label and other.kind[other.label.index(label)] == joints.kind[joint]

    if len(units) == 1:
        shown = (i for i in compared_with(variants, focus) if has_joint(variants[i]))
        curves = [_curve(i, variants[i], read(variants[i], 0)) for i in shown]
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
    RESIDUAL: partial(
        _with_overflows,
        partial(_compare, RESIDUAL, RESIDUAL_UNIT, _worst_residual, logarithmic=True),
    ),
    "Joint position": partial(_joint_chart, False),
    "Joint speed": partial(_joint_chart, True),
    "Energy": partial(_compare, "Energy", "J", lambda f: (f.samples.time, f.samples.energy)),
    "Penetration": partial(_with_overflows, partial(_compare, "Penetration", "mm", _penetration)),
    "Step time": partial(
        _compare, "Step time", "ms", lambda f: (f.samples.time, 1000 * f.samples.step_time)
    ),
}
