"""A chart as plain curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from steelviz.protocol.state import VariantState
from steelviz.render.palette import to_hex, variant_color

Series = NDArray[np.floating]
Points = tuple[Series, Series]  # times, and the values at them
Span = tuple[float, float]


class Stroke(IntEnum):
    SOLID = 0
    DASHED = 1
    DOTTED = 2


@dataclass(frozen=True, eq=False)
class Curve:
    name: str
    color: str
    x: Series
    y: Series
    stroke: Stroke = Stroke.SOLID  # a ghost's is dashed, or it would hide the curve under it
    component: str = ""  # what it shows, where its name is that of a variant
    band: tuple[Series, Series] | None = None  # the spread around a median, at each x


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    unit: str
    curves: Sequence[Curve]
    logarithmic: bool = False
    compares_variants: bool = False  # then its colours are theirs, and charts can share a key
    hint: str = ""  # shown where there are no curves
    overflows: Sequence[Span] = ()  # s; in these spans a curve has no figures
    limits: Sequence[float] = ()  # the finite bounds of what it shows, in rising order


def variant_curve(index: int, variant: VariantState, points: Points, component: str = "") -> Curve:
    """Return a variant's curve. A fork's begins where it leaves its parent's, or would hide it."""
    x, y = points
    start, times = variant.fork.step if variant.fork else 0, variant.frame.timeline.time
    first = (
        max(np.searchsorted(x, times[start - 1], "right") - 1, 0) if 0 < start <= len(times) else 0
    )
    color = to_hex(variant_color(index))
    return Curve(variant.title, color, x[first:], y[first:], component=component)


def within(chart: Chart, span: Span) -> Chart:
    """Cut a chart to a span of time. One more point on each side lets a curve reach the edges."""
    start, end = span

    def cut(curve: Curve) -> Curve:
        first, last = curve.x.searchsorted(start, "right"), curve.x.searchsorted(end)
        part = slice(max(first - 1, 0), last + 1)
        band = curve.band and (curve.band[0][part], curve.band[1][part])
        return replace(curve, x=curve.x[part], y=curve.y[part], band=band)

    bands = [(max(a, start), min(b, end)) for a, b in chart.overflows if a < end and b > start]
    return replace(chart, curves=[cut(curve) for curve in chart.curves], overflows=bands)
