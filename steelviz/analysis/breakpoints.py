"""Breakpoints on physics: what each form measures in a run, and when it fires."""

import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.breakpoint_forms import (
    FORMS,
    BreakpointForm,
    body_pairs,
    read_form,
    split_call,
)
from steelviz.analysis.outcomes import Hit
from steelviz.analysis.rows import KIND_NAMES, row_label
from steelviz.analysis.units import size_of
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import RowKind, Rows
from steelviz_solver.option import suggest

__all__ = ["FORMS", "Breakpoint", "Hit", "Watch", "parse_breakpoint"]

_SIGNS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_SPEEDS = {"speed": (slice(0, 3), "m/s"), "angular_speed": (slice(3, 6), "rad/s")}
_WORLD = -1


@dataclass(frozen=True)
class _Seen:
    """What a step showed, and where."""

    what: str = ""
    body: int | None = None
    row: int | None = None
    angular: bool = False


@dataclass(frozen=True)
class Breakpoint:
    text: str
    _test: Callable[[Probe], _Seen | None]

    def hit(self, probe: Probe) -> Hit | None:
        if (seen := self._test(probe)) is None:
            return None
        return Hit(self.text, probe.step, f"{self.text}: {seen.what}", seen.body, seen.row)


@dataclass(frozen=True)
class _Quantity:
    units: tuple[str, ...]  # a second is that of angular rows
    measure: Callable[[Probe], float]
    locate: Callable[[Probe], _Seen] = lambda _: _Seen()


class Watch:
    """Breakpoints on one run. Each fires as it becomes true, so a run can go on after a hit."""

    def __init__(self, breakpoints: Iterable[Breakpoint]) -> None:
        self.breakpoints = tuple(breakpoints)
        self._holding: set[str] = set()

    def rearm(self) -> None:
        """Forget which were true, as the run has been moved in time."""
        self._holding = set()

    def check(self, probe: Probe) -> Hit | None:
        """Call it after every step."""
        hits = [hit for each in self.breakpoints if (hit := each.hit(probe))]
        held, self._holding = self._holding, {hit.text for hit in hits}
        return next((hit for hit in hits if hit.text not in held), None)

    def advance(self, run: Run, steps: int = 1, trace: bool = False) -> Hit | None:
        """As `run.advance`, but it ends with the very step on which a breakpoint fires."""
        hit = None

        def until(probe: Probe) -> str | None:
            nonlocal hit
            hit = self.check(probe)
            return None if hit is None else hit.reason

        run.advance(steps, trace, until if self.breakpoints else None)
        return hit


def parse_breakpoint(text: str, run: Run) -> Breakpoint:
    """Read one of `FORMS`, with the names of this run's bodies and metrics."""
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

    def test(probe: Probe) -> _Seen | None:
        value = quantity.measure(probe) / size
        if not _SIGNS[form.sign](value, form.number):
            return None
        seen = quantity.locate(probe)
        shown = form.unit or quantity.units[-1 if seen.angular else 0]
        return replace(seen, what=" ".join(filter(None, (f"it is {value:.4g}", shown, seen.what))))

    return test


def _quantity(text: str, run: Run) -> _Quantity:
    if text == "residual":
        return _of_rows(("m/s", "rad/s"), lambda rows: rows.residual)
    if text == "penetration":
        return _of_rows(("m",), lambda rows: -rows.error * (rows.kind == RowKind.CONTACT))
    metrics = run.frame().samples.units
    name, argument = ("metric", text) if text in metrics else split_call(text)
    if name == "residual":
        kind = _index(argument, KIND_NAMES, "kind of row")
        return _of_rows(("m/s", "rad/s"), lambda rows: rows.residual * (rows.kind == kind))
    if name in _SPEEDS and argument:
        body, (part, unit) = _body(argument, run.geometry), _SPEEDS[name]
        return _Quantity(
            (unit,),
            lambda probe: math.hypot(*probe.read("body_qd")[body, part]),
            lambda _: _Seen(body=body),
        )
    if name == "metric" and argument in metrics:
        if not run.capabilities.has_code:
            raise InputError("a saved run holds no code to measure a metric with")
        return _Quantity((metrics[argument],), lambda probe: probe.metric(argument))
    known = ("residual", "penetration", *(f"{speed}(BODY)" for speed in _SPEEDS), *metrics)
    words = (*_SPEEDS, *known) if argument else known
    hint = suggest(argument if name == "metric" else name, words)
    hint = hint or f"; there are {', '.join(known)}"
    raise InputError(f"there is no quantity {text!r}{hint}")


def _of_rows(units: tuple[str, ...], values: Callable[[Rows], NDArray[Any]]) -> _Quantity:
    """The greatest over a step's rows."""

    def locate(probe: Probe) -> _Seen:
        rows = probe.report().rows
        if not values(rows).max(initial=0.0) > 0.0:
            return _Seen()
        return _at_row(probe.geometry, rows, int(values(rows).argmax()))

    return _Quantity(units, lambda probe: float(values(probe.report().rows).max(initial=0)), locate)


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


def _contact(pair: tuple[int, int], probe: Probe) -> _Seen | None:
    """Bodies have rows while they are still apart. They touch once they overlap, or push."""
    report = probe.report()
    for rows in (report.rows, report.dropped):
        between = (np.sort(rows.bodies, axis=1) == sorted(pair)).all(axis=1)
        touching = (
            between & (rows.kind == RowKind.CONTACT) & ((rows.error <= 0) | (rows.impulse > 0))
        )
        if touching.any():
            row = int(np.where(touching, rows.impulse, -np.inf).argmax())
            seen = _at_row(probe.geometry, rows, row)
            return replace(seen, what=f"they touch, with {rows.impulse[touching].sum():.4g} N·s")
    return None


def _at_row(geometry: Geometry, rows: Rows, i: int) -> _Seen:
    what = f"at the {KIND_NAMES[rows.kind[i]]} row {row_label(geometry, rows, i)!r}"
    return _Seen(what, int(rows.bodies[i, 0]), int(row_keys(rows)[i]), bool(rows.angular[i]))


def _two_bodies(subject: str, geometry: Geometry) -> tuple[int, int]:
    error = InputError("contact takes two bodies, with a comma between them")
    for names in body_pairs(subject):
        try:
            a, b = (_body(name, geometry, or_world=True) for name in names)
        except InputError as unknown:
            error = unknown
            continue
        if a == b:
            raise InputError("a body does not touch itself")
        return a, b
    raise error


def _body(name: str, geometry: Geometry, or_world: bool = False) -> int:
    """By its label, or by the last part of a label that is a path."""
    labels = geometry.bodies.label
    if name not in labels:
        if or_world and name == "world":
            return _WORLD
        ending = [body for body, label in enumerate(labels) if label.endswith(f"/{name}")]
        if len(ending) == 1:
            return ending[0]
    return _index(name, (*labels, *["world"] * or_world), "body")


def _index(name: str, known: tuple[str, ...], noun: str) -> int:
    if name not in known:
        some = ", ".join(map(repr, known[:10])) + (", ..." if len(known) > 10 else "")
        hint = suggest(name, known) or f"; there are {some}"
        raise InputError(f"there is no {noun} {name!r}{hint}")
    return known.index(name)
