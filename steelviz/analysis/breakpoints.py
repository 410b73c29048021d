"""Breakpoints on physics: what each form measures in a run, and when it fires."""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.breakpoint_forms import (
    FORMS,
    BreakpointForm,
    body_pairs,
    read_form,
    spellings,
    split_call,
)
from steelviz.analysis.outcomes import Hit
from steelviz.analysis.rows import KIND_NAMES, row_label
from steelviz.analysis.signal_sizes import SignalSizes, is_signal_name
from steelviz.analysis.units import size_of
from steelviz.sim.data.checks import checked
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.transforms import length
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.signals.last_step import require_residuals
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import RowKind, Rows
from steelviz_solver.option import suggest

__all__ = ["FORMS", "Breakpoint", "Hit", "Watch", "parse_breakpoint"]

_SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_SPEEDS = {"speed": (slice(0, 3), "m/s"), "angular_speed": (slice(3, 6), "rad/s")}
_WORLD = -1

_Bodies = Callable[[Geometry], NDArray[np.intp]]


@dataclass(frozen=True)
class _Seen:
    """What a step showed, and where."""

    what: str = ""
    body: int | None = None
    row: int | None = None
    angular: bool = False
    world: int | None = None


@dataclass(frozen=True)
class Breakpoint:
    text: str
    _test: Callable[[Probe], _Seen | None]

    def hit(self, probe: Probe) -> Hit | None:
        if (seen := self._test(probe)) is None:
            return None
        world = seen.world if probe.geometry.world_count > 1 else None
        reason = f"{self.text}: {seen.what}{'' if world is None else f', in world {world}'}"
        return Hit(self.text, probe.step, reason, seen.body, seen.row, world)


@dataclass(frozen=True)
class _Quantity:
    units: tuple[str, ...]  # a second is that of angular rows
    measure: Callable[[Probe], float | NDArray[Any]]  # one value, or one for each world
    locate: Callable[[Probe, int], _Seen]  # given the index of a value


@checked
class Watch:
    """Checks breakpoints on one run.

    Each fires as it becomes true, so a run can go on after a hit.
    """

    def __init__(self, breakpoints: Iterable[Breakpoint]) -> None:
        self.breakpoints = tuple(breakpoints)
        self._holding: set[str] = set()

    def rearm(self) -> None:
        """Forget which breakpoints were true. Call it when the run has been moved in time."""
        self._holding = set()

    def check(self, probe: Probe) -> Hit | None:
        """Return a hit if a breakpoint has just become true. Call it after every step."""
        hits = [hit for each in self.breakpoints if (hit := each.hit(probe))]
        held, self._holding = self._holding, {hit.text for hit in hits}
        return next((hit for hit in hits if hit.text not in held), None)

    def advance(self, run: Run, steps: int = 1, trace: bool = False) -> Hit | None:
        """Advance as `run.advance` does, but stop after a step on which a breakpoint fires."""
        hit = None

        def until(probe: Probe) -> str | None:
            nonlocal hit
            hit = self.check(probe)
            return None if hit is None else hit.reason

        run.advance(steps, trace, until if self.breakpoints else None)
        return hit


@checked
def parse_breakpoint(text: str, run: Run) -> Breakpoint:
    """Read one of `FORMS`, with the names of this run's bodies and signals."""
    text = text.strip()
    try:
        return Breakpoint(text, _parse(text, run))
    except InputError as error:
        raise InputError(f"cannot break on {text!r}: {error}") from None


def _parse(text: str, run: Run) -> Callable[[Probe], _Seen | None]:
    form = read_form(text)
    if form.sign:
        return _comparison(form, _quantity(form.subject, run))
    if form.subject == "overflow":
        return _overflow
    return partial(_contact, _two_bodies(form.subject, run.geometry))


def _comparison(form: BreakpointForm, quantity: _Quantity) -> Callable[[Probe], _Seen | None]:
    size = size_of(form.unit or quantity.units[0], quantity.units, form.subject)
    is_above = form.sign.startswith(">")

    def test(probe: Probe) -> _Seen | None:
        values = np.ravel(quantity.measure(probe)) / size
        holding = np.flatnonzero(_SIGNS[form.sign](values, form.number))
        if not len(holding):
            return None
        worst = int(holding[np.argmax(values[holding] if is_above else -values[holding])])
        seen = quantity.locate(probe, worst)
        shown = form.unit or quantity.units[-1 if seen.angular else 0]
        words = (f"it is {values[worst]:.4g}", shown, seen.what)
        if np.isposinf(values[worst]) and probe.overflow:
            words = ("it is not known,", "as", seen.what)
        return replace(seen, what=" ".join(filter(None, words)))

    return test


def _quantity(text: str, run: Run) -> _Quantity:
    if text == "residual":
        require_residuals(run.simulation)
        return _residual(None)
    if text == "penetration":
        return _Quantity(("m",), lambda probe: _deepest(probe)[0], lambda p, _: _deepest(p)[1])
    metrics = run.frame().samples.units
    name, typed = ("metric", text) if text in metrics else split_call(text)
    argument = next((each for each in spellings(typed) if each in metrics), spellings(typed)[-1])
    if name == "residual":
        require_residuals(run.simulation)
        return _residual(_index(argument, KIND_NAMES, "kind of row"))
    if name in _SPEEDS and typed:
        return _speed(_bodies(typed, run.geometry), *_SPEEDS[name])
    if name == "metric" and argument in metrics:
        if argument not in run.simulation.measurable:
            raise InputError("this saved run holds no code to measure that metric with")
        return _Quantity(
            (metrics[argument],),
            lambda probe: probe.metric_by_world(argument),
            lambda probe, world: _Seen(world=world if copies_of(probe.geometry) > 1 else None),
        )
    if name == "abs" and typed:
        inner = _quantity(spellings(typed)[-1], run)
        return replace(inner, measure=lambda probe: np.abs(inner.measure(probe)))
    if is_signal_name(text):
        return _signal(SignalSizes(text, run.probe()))
    known = ("residual", "penetration", *(f"{speed}(BODY)" for speed in _SPEEDS), *metrics)
    words = (*_SPEEDS, *known) if argument else known
    hint = suggest(argument if name == "metric" else name, words)
    hint = hint or f"; there are {', '.join(known)}, and what `steelviz signals` lists"
    raise InputError(f"there is no quantity {text!r}{hint}")


def _signal(signal: SignalSizes) -> _Quantity:
    units = signal.units

    def locate(_: Probe, index: int) -> _Seen:
        name, unit, world = signal.sizes[index]
        what = f"at {name}" if len(signal.sizes) > 1 else ""
        return _Seen(what, angular=unit != units[0], world=world)

    return _Quantity(units, signal.read, locate)


def _speed(bodies: _Bodies, part: slice, unit: str) -> _Quantity:
    def measure(probe: Probe) -> NDArray[Any]:
        velocities = probe.read("body_qd")[bodies(probe.geometry), part]
        return length(velocities.astype(np.float64))

    def locate(probe: Probe, index: int) -> _Seen:
        body = int(bodies(probe.geometry)[index])
        return _Seen(body=body, world=max(int(probe.geometry.bodies.world[body]), 0))

    return _Quantity((unit,), measure, locate)


def _residual(kind: int | None) -> _Quantity:
    """Return the greatest residual as a quantity. It is infinite where such a row was dropped."""

    def residuals(probe: Probe) -> NDArray[Any]:
        rows = probe.report().rows
        return rows.residual if kind is None else rows.residual * (rows.kind == kind)

    def is_unknown(probe: Probe) -> bool:
        return probe.overflow and (kind is None or kind in probe.report().dropped.kind)

    def measure(probe: Probe) -> float:
        return math.inf if is_unknown(probe) else float(residuals(probe).max(initial=0.0))

    def locate(probe: Probe, _: int) -> _Seen:
        if is_unknown(probe):
            return _overflow(probe) or _Seen()
        if not residuals(probe).max(initial=0.0) > 0.0:
            return _Seen()
        return _at_row(probe.geometry, probe.report().rows, int(residuals(probe).argmax()))

    return _Quantity(("m/s", "rad/s"), measure, locate)


def _deepest(probe: Probe) -> tuple[float, _Seen]:
    """The depth of the deepest contact, be it solved or dropped, and where that is."""
    depth, seen, report = 0.0, _Seen(), probe.report()
    for rows in (report.rows, report.dropped):
        depths = -rows.error * (rows.kind == RowKind.CONTACT)
        if depths.max(initial=0.0) > depth:
            depth, seen = float(depths.max()), _at_row(probe.geometry, rows, int(depths.argmax()))
    return depth, seen


def _overflow(probe: Probe) -> _Seen | None:
    if not probe.overflow:
        return None
    report = probe.report()
    needs = [
        f"{usage.option} is {usage.limit}, and {usage.needed.max()} were needed"
        for usage in report.usage
        if usage.needed.max() > usage.limit
    ]
    first = _at_row(probe.geometry, report.dropped, 0) if len(report.dropped) else _Seen()
    return replace(first, what="; ".join(needs) or "rows or contacts were dropped")


def _contact(pair: tuple[_Bodies, _Bodies], probe: Probe) -> _Seen | None:
    """Report whether two bodies touch: they overlap or push, and do not merely have rows."""
    report = probe.report()
    for rows in (report.rows, report.dropped):
        first, second = (np.isin(rows.bodies, bodies(probe.geometry)) for bodies in pair)
        between = (first & second[:, ::-1]).any(axis=1)
        touching = (
            between & (rows.kind == RowKind.CONTACT) & ((rows.error <= 0) | (rows.impulse > 0))
        )
        if touching.any():
            row = int(np.where(touching, rows.impulse, -np.inf).argmax())
            impulse = rows.impulse[touching & (rows.world == rows.world[row])].sum()
            seen = _at_row(probe.geometry, rows, row)
            return replace(seen, what=f"they touch, with {impulse:.4g} N·s")
    return None


def _at_row(geometry: Geometry, rows: Rows, i: int) -> _Seen:
    what = f"at the {KIND_NAMES[rows.kind[i]]} row {row_label(geometry, rows, i)!r}"
    body, key = int(rows.bodies[i, 0]), int(row_keys(rows)[i])
    return _Seen(what, body, key, bool(rows.angular[i]), int(rows.world[i]))


def _two_bodies(subject: str, geometry: Geometry) -> tuple[_Bodies, _Bodies]:
    error = InputError("contact takes two bodies, with a comma between them")
    for names in body_pairs(subject):
        try:
            a, b = (_bodies(name, geometry, or_world=True) for name in names)
        except InputError as unknown:
            error = unknown
            continue
        if np.array_equal(a(geometry), b(geometry)):
            raise InputError("a body does not touch itself")
        return a, b
    raise error


def _bodies(typed: str, geometry: Geometry, or_world: bool = False) -> _Bodies:
    """Return a function that finds the bodies of this name, since a run's bodies can change."""
    for name in spellings(typed):
        find = lru_cache(maxsize=1)(partial(_named, name, or_world))
        if len(find(geometry)):
            return find
    known = (*geometry.bodies.label, "world") if or_world else geometry.bodies.label
    raise _unknown(spellings(typed)[-1], known, "body")


def _named(name: str, or_world: bool, geometry: Geometry) -> NDArray[np.intp]:
    """The body with this label, or with a path that ends in it, and its copies in other worlds."""
    labels, worlds = geometry.bodies.label, geometry.bodies.world
    label = re.escape(name) + (r"(?:[@#]\d+)?" if geometry.world_count > 1 else "")
    for is_path, pattern in enumerate((label, f".*/{label}")):
        matches = re.compile(pattern, re.DOTALL).fullmatch
        found = np.flatnonzero([matches(each) is not None for each in labels])
        _, firsts = np.unique(worlds[found], return_index=True)  # a world may repeat a label
        if len(found) and (not is_path or len(firsts) == len(found)):
            return found[firsts]
        if or_world and name == "world":
            return np.array([_WORLD])
    return np.zeros(0, np.intp)


def _index(name: str, known: tuple[str, ...], noun: str) -> int:
    if name not in known:
        raise _unknown(name, known, noun)
    return known.index(name)


def _unknown(name: str, known: tuple[str, ...], noun: str) -> InputError:
    some = ", ".join(map(repr, known[:10])) + (", ..." if len(known) > 10 else "")
    return InputError(f"there is no {noun} {name!r}{suggest(name, known) or f'; there are {some}'}")
