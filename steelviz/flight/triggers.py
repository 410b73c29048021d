"""What makes the recorder write a file, as tests that the device makes after every step."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.analysis.breakpoint_forms import (
    BreakpointForm,
    body_pairs,
    read_form,
    spellings,
    split_call,
)
from steelviz.analysis.units import size_of
from steelviz.flight import kernels
from steelviz.sim.errors import InputError
from steelviz.sim.model.world_layout import WorldLayout
from steelviz_solver.option import suggest

_SPEEDS = {"speed": (kernels.SPEED, "m/s"), "angular_speed": (kernels.ANGULAR_SPEED, "rad/s")}
_LATER = "break on something else, and give this one to `steelviz run FILE --break`"
_STATIC = -1


class Trigger(NamedTuple):
    text: str
    kind: int  # one of those in `kernels`
    form: BreakpointForm = BreakpointForm("", ">", 0.0)
    size: float = 1.0  # of the form's unit, in SI units
    bodies: NDArray[np.int32] | None = None  # (worlds, 2), the lower first
    gauge: wp.array | None = None  # (worlds,)

    def describe(self, value: float) -> str:
        """Describe in one line the value that made it fire."""
        if self.kind == kernels.TOUCH:
            return f"{self.text}: they touch"
        if self.kind != kernels.OVERFLOW:
            return f"{self.text}: it is {value / self.size:.4g} {self.form.unit}".rstrip()
        if value > 1.0:
            return f"overflow: {value - 1:.0f} contacts did not fit the buffer of all worlds"
        return "overflow: the solver dropped rows or contacts"


NAN = Trigger("nan", kernels.NAN)
OVERFLOW = Trigger("overflow", kernels.OVERFLOW)


def read_trigger(text: str, layout: WorldLayout, gauges: Mapping[str, wp.array]) -> Trigger:
    """Parse a breakpoint into a trigger.

    `gauges` have a number for each world: the user's metrics, and the solver's residual.
    """
    text = text.strip()
    try:
        return _read(text, read_form(text), layout, gauges)
    except InputError as error:
        raise InputError(f"cannot break on {text!r}: {error}") from None


def _read(
    text: str, form: BreakpointForm, layout: WorldLayout, gauges: Mapping[str, wp.array]
) -> Trigger:
    def comparing(kind: int, *units: str) -> Trigger:
        unit = form.unit or units[0]
        return Trigger(text, kind, form._replace(unit=unit), size_of(unit, units, form.subject))

    if not form.sign:
        if form.subject == "overflow":
            return OVERFLOW
        return Trigger(text, kernels.TOUCH, bodies=_pairs(form.subject, layout))
    name, typed = split_call(form.subject)
    argument = _meant(typed, gauges if name == "metric" else layout.model.body_label)
    if form.subject == "residual" and "residual" in gauges:
        return comparing(kernels.GAUGE, "m/s", "rad/s")._replace(gauge=gauges["residual"])
    if name == "residual":
        lacks = "each kind of row" if argument else "Newton's solver"
        raise InputError(f"the device has no residual for {lacks}; {_LATER}")
    if form.subject == "penetration":
        return comparing(kernels.PENETRATION, "m")
    if name in _SPEEDS:
        bodies = _bodies(argument, layout)
        pairs = np.stack([np.full_like(bodies, kernels.NO_BODY), bodies], axis=1)
        return comparing(*_SPEEDS[name])._replace(bodies=pairs)
    metric = argument if name == "metric" else form.subject
    if metric in gauges:
        return comparing(kernels.GAUGE, "")._replace(gauge=gauges[metric])
    known = ("penetration", *(f"{speed}(BODY)" for speed in _SPEEDS), *gauges)
    hint = suggest(metric, known) or f"; there are {', '.join(known)}"
    raise InputError(f"there is no quantity {form.subject!r}{hint}")


def _meant(typed: str, known: Container[str]) -> str:
    return next((name for name in spellings(typed) if name in known), spellings(typed)[-1])


def _pairs(subject: str, layout: WorldLayout) -> NDArray[np.int32]:
    error = InputError("contact takes two bodies, with a comma between them")
    for typed in body_pairs(subject):
        names = [_meant(name, layout.model.body_label) for name in typed]
        if names[0] == names[1]:
            raise InputError("a body does not touch itself")
        try:
            return np.sort(np.stack([_bodies(n, layout, or_static=True) for n in names], axis=1))
        except InputError as unknown:
            error = unknown
    raise error


def _bodies(name: str, layout: WorldLayout, or_static: bool = False) -> NDArray[np.int32]:
    """Return each world's body with this label, or with a path that ends in it."""
    labels: Sequence[str] = layout.model.body_label
    named = [i for i, label in enumerate(labels) if label == name or label.endswith(f"/{name}")]
    if not named and or_static and name == "world":
        return np.full(layout.world_count, _STATIC, np.int32)
    if not named:
        hint = suggest(name, {label.rpartition("/")[2] for label in labels})
        raise InputError(f"there is no body {name!r}{hint}")
    worlds = layout.worlds["body"][named]
    if len(set(worlds.tolist())) < len(named) or (len(named) > 1 and worlds.min() < 0):
        raise InputError(f"several bodies of one world are called {name!r}; give more of its path")
    bodies = np.full(layout.world_count, kernels.NO_BODY, np.int32)
    bodies[worlds if worlds.min() >= 0 else slice(None)] = named
    return bodies
