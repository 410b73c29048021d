"""Reduces a signal of many worlds to their median and spread, and the values of one of them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from steelviz.analysis.worlds.names import in_all_worlds
from steelviz.sim.data.signals import BAND, Numbers, SignalSeries
from steelviz.sim.errors import InputError
from steelviz.sim.history.few_worlds import has_many_worlds
from steelviz.sim.run import Run
from steelviz.sim.signals.signal import Needs
from steelviz.sim.signals.worlds import ALL_FIGURES

_MOST_BANDS = 3  # of one signal; more would hide one another


class Band:
    """Follows one plotted signal. Each step is reduced once, however often it is read."""

    def __init__(self, name: str, source: str, world: int | None) -> None:
        self._name, self._world = name, world
        # The table of worlds has measured these from the start.
        field = source.removeprefix("world:*") if source.startswith("world:*:") else ""
        self.source, self._ending = (
            (source, "") if "*" in field or not field else (ALL_FIGURES, field)
        )
        self._alone: str | None = (
            None  # the signal in the chosen world, if only that is solved again
        )
        self._known: SignalSeries | None = None
        self._of: tuple[object, ...] = ()

    @classmethod
    def of(cls, run: Run, name: str, world: int | None) -> "Band | None":
        """Return None if the signal has no twins in other worlds.

        With no `world`, the band shows that of the signal, if it is of one.
        """
        if run.geometry.world_count == 1 or (source := in_all_worlds(run, name)) is None:
            return None
        if world is None and source != name:
            worlds = set(run.simulation.signal(name).worlds) - {-1}
            world = worlds.pop() if worlds else None
        band = cls(name, source, world)
        if world is not None and "@*" in source and has_many_worlds(run.simulation, run.branch):
            with suppress(InputError):  # that world lacks the part
                if (
                    run.simulation.signal(own := source.replace("@*", f"@{world}")).needs
                    is Needs.SOLVE
                ):
                    band._alone = own
        return band

    @property
    def sources(self) -> tuple[str, ...]:
        """The signals that the run follows for it."""
        return (self.source,) if self._alone is None else (self.source, self._alone)

    def read(self, run: Run, most_steps: int, since: int) -> SignalSeries:
        """Return a series whose components have the chosen world, or a key of `BAND`."""
        if (of := (run.branch.id, run.geometry, since)) != self._of:
            self._of, self._known = of, None
        known, start = self._known, max(since, run.model_since)
        if known is not None and len(known.step):  # the last step may have logged more since
            start = int(known.step[-1])
        everywhere = run.signal_from(self.source, start, 0 if self._alone else most_steps)
        new = self._reduced(everywhere, run.geometry.world_count)
        if self._alone is not None:
            new = _with_own(new, run.signal_from(self._alone, start, most_steps))
        if known is not None and known.components == new.components:
            old = known.between(0, start - 1)
            joined: dict[str, Any] = {
                name: np.concatenate([getattr(old, name), getattr(new, name)])
                for name in ("step", "time", "values")
            }
            new = replace(new, **joined)
        if not new.steps_left:
            self._known = new
        return new

    def _reduced(self, series: SignalSeries, count: int) -> SignalSeries:
        of = np.array(series.worlds, np.intp)
        is_wanted = np.array([name.endswith(self._ending) for name in series.components], np.bool_)
        own = np.flatnonzero(is_wanted & (of >= 0) & (of < count))
        own = own[np.argsort(of[own], kind="stable")]
        if not len(own):
            return replace(series, name=self._name, values=series.columns)
        sizes = np.bincount(of[own], minlength=count)
        world = int(of[own[0]]) if self._world is None else self._world
        shown = own[of[own] == world]
        has_band = 0 < len(shown) <= _MOST_BANDS
        columns = [] if has_band and self._world is None else [shown]
        parts = [series.columns[:, each] for each in columns]
        worlds = [world] * len(shown) * len(columns)
        if has_band:
            alike = own[sizes[of[own]] == len(shown)].reshape(-1, len(shown))
            parts += _quantiles(series.columns[:, alike], list(BAND.values()))
            columns += [shown] * len(BAND)
            worlds += [key for key in BAND for _ in shown]
        places = np.concatenate(columns)
        return replace(
            series,
            name=self._name,
            components=tuple(series.components[i] for i in places),
            units=tuple(series.units[i] for i in places),
            worlds=tuple(worlds),
            values=np.concatenate(parts, axis=1),
            limits=None if series.limits is None else series.limits[places],
        )


def _with_own(band: SignalSeries, own: SignalSeries) -> SignalSeries:
    """Fill in the chosen world's columns, which come first, where only that world was solved."""
    values = band.values.copy()
    _, ours, theirs = np.intersect1d(band.step, own.step, return_indices=True)
    values[ours, : len(own.components)] = own.columns[theirs]
    return replace(band, values=values, steps_left=own.steps_left)


def _quantiles(values: Numbers, shares: list[float]) -> list[Numbers]:
    """Reduce (steps, worlds, components) over the finite worlds. `np.nanquantile` loops by step."""
    is_finite = np.isfinite(values)
    ordered = np.sort(np.where(is_finite, values, np.nan), axis=1)
    last = (is_finite.sum(axis=1, keepdims=True) - 1).clip(min=0)
    found = []
    for share in shares:
        below = np.floor(share * last).astype(np.intp)
        low = np.take_along_axis(ordered, below, axis=1)
        high = np.take_along_axis(ordered, np.minimum(below + 1, last), axis=1)
        found.append((low + (share * last - below) * (high - low))[:, 0])
    return found
