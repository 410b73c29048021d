"""A plot as it is drawn: against time, against another signal or as a spectrum."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from steelviz.sim.data.clock import INSTANT
from steelviz.workbench.files.plot_layout import PlotMode
from steelviz.workbench.panels.plots.chart import Chart, Curve, Points, Span, Stroke, within
from steelviz.workbench.panels.plots.overlay import overlaid, short_name
from steelviz.workbench.text.quantities import number

_FLATTEST = 1e-5  # of a value; float32 has little but noise below that
_NEAR = 4.0  # times the curves' own range, within which a limit is kept in sight
_FEWEST_SAMPLES = 8  # for a spectrum
_SPECTRUM_DEPTH = 1e-6  # of its peak


class Reading(NamedTuple):
    """One curve's entry in the key of a plot."""

    label: str
    value: str
    color: str
    stroke: Stroke
    variant: str


@dataclass(frozen=True, eq=False)
class PlotFigure:
    """What one plot draws: its curves, and their values at the cursor."""

    chart: Chart
    mode: PlotMode = PlotMode.TIME
    x_unit: str = "s"
    readings: Sequence[Reading] = ()
    marks: Sequence[tuple[float, float]] = ()  # stand for the cursor where no axis is time


def make_figure(charts: Sequence[Chart], mode: PlotMode, span: Span, time: float) -> PlotFigure:
    """Draw a span of time, with the values at one time."""
    if mode is PlotMode.AGAINST and any(chart.curves for chart in charts):
        return _against(charts, span, time)
    whole = overlaid(charts)
    chart = within(whole, span)
    if mode is PlotMode.SPECTRUM:
        return _spectra(chart)
    bounds = value_range(chart)
    flat = (bounds[1] - bounds[0]) / max(abs(bounds[0]), abs(bounds[1]))
    digits = 4 + max(int(-np.log10(flat)) - 1, 0)
    values = [_text(value_at(curve, time), digits) for curve in whole.curves]
    return PlotFigure(chart, readings=_readings(whole, values))


def value_at(curve: Curve, time: float) -> float:
    """Return the last sample up to this time, or NaN where the curve does not reach it."""
    x, index = curve.x, int(curve.x.searchsorted(time + INSTANT)) - 1
    has_ended = len(x) > 1 and time > x[-1] + 1.5 * (x[-1] - x[-2])
    return np.nan if index < 0 or has_ended else float(curve.y[index])


def value_range(chart: Chart) -> Span:
    """Return a range that holds the curves and the limits near them, and has room for labels."""
    lines = (line for curve in chart.curves for line in (curve.y, *(curve.band or ())))
    finite = [kept for line in lines if len(kept := line[np.isfinite(line)])]
    low = min((float(values.min()) for values in finite), default=0.0)
    high = max((float(values.max()) for values in finite), default=0.0)
    near = [
        b for b in chart.limits if low - _NEAR * (high - low) <= b <= high + _NEAR * (high - low)
    ]
    low, high = min([low, *near]), max([high, *near])
    size = max(abs(low), abs(high))
    least = _FLATTEST * size if high > low else 0.2 * size or 2.0
    margin = max(0.06 * (high - low), (least - (high - low)) / 2)
    return low - margin, high + margin


def describe_limits(limits: Sequence[float]) -> str:
    if len(limits) == 2 and np.isclose(limits[0], -limits[1]):
        return f"±{number(limits[1])}"
    return (" to " if len(limits) == 2 else ", ").join(map(number, limits))


def spectrum(curve: Curve) -> Points:
    """Return frequencies in Hz, and the amplitude of the sine at each, without the mean.

    The samples are spaced evenly first, which bridges gaps and changes of the step. A Hann window
    keeps a peak from leaking into its neighbours.
    """
    is_known = np.isfinite(curve.y)
    time, values = curve.x[is_known], curve.y[is_known].astype(np.float64)
    if len(time) < _FEWEST_SAMPLES or (interval := float(np.median(np.diff(time)))) <= 0.0:
        return time[:0], values[:0]
    count = min(round((time[-1] - time[0]) / interval) + 1, 16 * len(time))
    even, window = np.interp(np.linspace(time[0], time[-1], count), time, values), np.hanning(count)
    even -= np.average(even, weights=window)
    amplitudes = 2.0 * np.abs(np.fft.rfft(even * window)) / window.sum()
    return np.fft.rfftfreq(count, (time[-1] - time[0]) / (count - 1))[1:], amplitudes[1:]


def _spectra(chart: Chart) -> PlotFigure:
    curves, peaks = [], []
    for curve in chart.curves:
        hertz, amplitudes = spectrum(curve)
        peak = amplitudes.max(initial=0.0)
        floored = np.maximum(amplitudes, _SPECTRUM_DEPTH * peak or np.nan)
        curves.append(replace(curve, x=hertz, y=floored, band=None))
        peaks.append(f"{number(peak)} at {number(hertz[amplitudes.argmax()])} Hz" if peak else "–")
    title = f"Spectrum of {chart.title}"
    chart = replace(chart, title=title, curves=curves, logarithmic=True, overflows=(), limits=())
    return PlotFigure(chart, PlotMode.SPECTRUM, "Hz", _readings(chart, peaks))


def _against(charts: Sequence[Chart], span: Span, time: float) -> PlotFigure:
    """Draw all other components against the first, each with that of its own variant."""
    first, *others = [chart for chart in charts if chart.curves]
    component = first.curves[0].component
    across = {(c.name, c.color): c for c in first.curves if c.component == component}
    rest = replace(first, curves=[c for c in first.curves if c.component != component])
    paired = [
        replace(chart, curves=[c for c in chart.curves if (c.name, c.color) in across])
        for chart in (rest, *others)
    ]
    if not (partners := [across[c.name, c.color] for chart in paired for c in chart.curves]):
        hint = "Drop a second signal here, to see it against this one."
        return PlotFigure(replace(overlaid(charts), curves=[], hint=hint), PlotMode.AGAINST)
    whole = overlaid(paired)
    chart = within(replace(whole, curves=[replace(c, band=None) for c in whole.curves]), span)
    marks = [
        (value_at(x, time), value_at(y, time)) for x, y in zip(partners, whole.curves, strict=True)
    ]
    curves = [
        replace(y, x=np.interp(y.x, x.x, x.y, np.nan, np.nan) if len(x.x) else y.x * np.nan)
        for x, y in zip(partners, chart.curves, strict=True)
    ]
    up = f"{chart.title} ({chart.unit})" if chart.unit else chart.title
    name = short_name(component or first.title)
    stem = name[: name.rfind(":") + 1]
    title = f"{up} against {name.removeprefix(stem) if up.startswith(stem) else name}"
    chart = replace(chart, title=title, unit="", curves=curves, logarithmic=False, overflows=())
    values = [f"{_text(y, 4)} at {_text(x, 4)}" for x, y in marks]
    marks = [mark for mark in marks if np.isfinite(mark).all()]
    x_unit = first.unit.partition(",")[0]
    return PlotFigure(chart, PlotMode.AGAINST, x_unit, _readings(chart, values), marks)


def _readings(chart: Chart, values: Sequence[str]) -> list[Reading]:
    """A reading names its variant only where the colour does not."""
    counts = Counter(curve.component for curve in chart.curves)
    readings = []
    for curve, value in zip(chart.curves, values, strict=True):
        is_named = counts[curve.component] > 1 and not chart.compares_variants
        label = f"{curve.component} {curve.name}".strip() if is_named else curve.component
        readings.append(Reading(label, value, curve.color, curve.stroke, curve.name))
    labels = [reading.label for reading in readings]
    return sorted(readings, key=lambda reading: labels.index(reading.label))


def _text(value: float, digits: int) -> str:
    return "–" if np.isnan(value) else f"{value + 0.0:.{digits}g}".replace("-", "−")
