"""Makes charts of signals, and lays several over one another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os.path import commonprefix

import numpy as np

from steelviz.protocol.state import VariantState
from steelviz.render.palette import to_hex, variant_color
from steelviz.sim.data.signals import HIGH, LOW, MEDIAN, SignalSeries, unit_of
from steelviz.workbench.panels.plots.chart import Chart, Curve, Stroke, variant_curve

MOST_COMPONENTS = 32  # of one signal that are drawn
_MOST_LIMITS = 6  # more would not tell whose they are
_MEDIAN_COLOR = "#97a3b6"


def signal_chart(
    name: str,
    variants: Sequence[VariantState],
    found: Mapping[int, SignalSeries | str | None],
    focus: int,
) -> Chart:
    """Return a curve for each component in each variant. `found` is by the variant's index."""
    known = {index: each for index, each in found.items() if isinstance(each, SignalSeries)}
    if not known:
        refusal = found.get(focus)
        return Chart(name, "", [], hint=refusal if isinstance(refusal, str) else "Reading…")
    own = known.get(focus) or next(iter(known.values()))
    curves = _medians(own, variants[focus].frame.geometry.world_count)
    for index, series in known.items():
        curves += _own_curves(index, variants[index], series, len(known) == 1)
    bounds = np.unique(own.limits[:MOST_COMPONENTS]) if own.limits is not None else np.zeros(0)
    count = sum(world > LOW for world in own.worlds)
    return Chart(
        name if count <= MOST_COMPONENTS else f"{name}, first {MOST_COMPONENTS} of {count:,}",
        own.unit,
        curves,
        compares_variants=True,
        hint="Reading…",
        limits=bounds[np.isfinite(bounds)].tolist(),
    )


def _own_curves(
    index: int, variant: VariantState, series: SignalSeries, alone: bool
) -> list[Curve]:
    """Return a curve for each component. Those of one world among many are named for it."""
    shown = [i for i, world in enumerate(series.worlds) if world > LOW][:MOST_COMPONENTS]
    curves = [
        variant_curve(index, variant, (series.time, series.columns[:, i]), series.components[i])
        for i in shown
    ]
    worlds = {series.worlds[i] for i in shown}
    if variant.frame.geometry.world_count == 1 or len(worlds) != 1 or -1 in worlds:
        return curves
    name = f"world {worlds.pop()}" + ("" if alone else f" of {variant.title}")
    return [replace(curve, name=name) for curve in curves]


def _medians(series: SignalSeries, worlds: int) -> list[Curve]:
    low, middle, high = (np.flatnonzero(np.equal(series.worlds, k)) for k in (LOW, MEDIAN, HIGH))
    name, columns = f"median and 5–95% of {worlds:,} worlds", series.columns.T
    return [
        Curve(
            name,
            _MEDIAN_COLOR,
            series.time,
            columns[at],
            component=series.components[at],
            band=(columns[below], columns[above]),
        )
        for below, at, above in zip(low, middle, high, strict=True)
    ]


def overlaid(charts: Sequence[Chart]) -> Chart:
    """Return one chart with the curves of all, each of which can be told from the others.

    Variants keep their colours, and the stroke tells a few components apart. With one variant or
    many components, it is the other way round.
    """
    drawn = [chart for chart in charts if chart.curves] or charts
    curves = [replace(c, component=c.component or ch.title) for ch in drawn for c in ch.curves]
    components = list(dict.fromkeys(curve.component for curve in curves))
    runs = list(dict.fromkeys((curve.name, curve.color) for curve in curves))
    by_variant = len(components) == 1 or (len(runs) > 1 and len(components) <= len(Stroke))
    labels = dict(zip(components, split_names(components)[1], strict=True))

    def styled(curve: Curve) -> Curve:
        place, run = components.index(curve.component), runs.index((curve.name, curve.color))
        if by_variant:
            stroke = max(Stroke(place), curve.stroke)
            return replace(curve, stroke=stroke, component=labels[curve.component])
        color, stroke = to_hex(variant_color(place)), Stroke(run % len(Stroke))
        return replace(curve, color=color, stroke=stroke, component=labels[curve.component])

    stem, rests = split_names([chart.title for chart in drawn])
    limits = sorted({limit for chart in drawn for limit in chart.limits})
    return Chart(
        short_name(stem + ", ".join(rests)),
        unit_of(tuple(chart.unit for chart in drawn)),
        [styled(curve) for curve in curves],
        logarithmic=all(chart.logarithmic for chart in drawn),
        compares_variants=by_variant and all(chart.compares_variants for chart in drawn),
        hint=drawn[0].hint,
        overflows=next((chart.overflows for chart in drawn if chart.overflows), ()),
        limits=limits if len(limits) <= _MOST_LIMITS else (),
    )


def split_names(names: Sequence[str]) -> tuple[str, list[str]]:
    """Return the start that all names share, up to a colon or an index, and the rest of each."""
    if len(names) == 1:
        return names[0], [""]
    shared = commonprefix(list(names))  # noqa: RUF071, since these are no paths
    cut = max(shared.rfind(":") + 1, shared.rfind("["))
    return shared[:cut], [short_name(name[cut:]) for name in names]


def short_name(name: str) -> str:
    """Leave out the kind, where the rest of the name tells it."""
    kind, _, rest = name.partition(":")
    return rest if rest and kind in ("joint", "body", "contact") else name
