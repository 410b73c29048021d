"""Reads a signal's name, and finds what it stands for in a simulation."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from steelviz.sim.errors import InputError
from steelviz.sim.signals import bodies, contacts, joints, overall
from steelviz.sim.signals.labels import check_world
from steelviz.sim.signals.logs import log_signal
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.sensors.lookup import sensor_signal
from steelviz.sim.signals.signal import Signal
from steelviz_solver.option import suggest

Finder = Callable[[Observed, str, str, int | None], Signal]  # from a label, a field and a world

_WITH_FIELDS: Mapping[str, tuple[Collection[str], Finder]] = {
    "joint": (joints.FIELDS, joints.joint_signal),
    "body": (bodies.FIELDS, bodies.body_signal),
    "contact": (contacts.FIELDS, contacts.contact_signal),
}
KINDS = (*_WITH_FIELDS, "sensor", "log")

_COMPONENT = re.compile(r"(.*)\[([0-9]{1,6})\]", re.DOTALL)


class SignalCache:
    """The signals that one simulation has resolved."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int | None], Signal] = {}

    def find(self, simulation: Observed, name: str, world: int | None) -> Signal:
        if (signal := self._known.get((name, world))) is None:
            signal = resolve(simulation, name, world)
            if not is_log(name):  # what has been logged changes from step to step
                self._known[name, world] = signal
        return signal


def is_log(name: str) -> bool:
    return name.startswith("log:")


def resolve(simulation: Observed, name: str, world: int | None = None) -> Signal:
    """Find a signal, or raise `InputError`. `world` narrows the labels that name none with `@`."""
    try:
        if world is not None:
            check_world(world, simulation.geometry.world_count)
        return replace(_with_component(simulation, name, world), name=name)
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None


def _with_component(simulation: Observed, name: str, world: int | None) -> Signal:
    try:
        return _whole(simulation, name, world)
    except InputError:  # the name of a sensor, a log or a metric may itself end in brackets
        if (found := _COMPONENT.fullmatch(name)) is None:
            raise
    return _whole(simulation, found[1], world).component(int(found[2]))


def _whole(simulation: Observed, name: str, world: int | None) -> Signal:
    if name in simulation.metric_units:
        return overall.metric_signal(simulation, name)
    if name in overall.UNITS:
        return overall.overall_signal(simulation, name)
    kind, _, label = name.partition(":")
    if kind not in KINDS or not label:
        hint = suggest(name, [*simulation.metric_units, *overall.UNITS])
        starts = ", ".join(f"{kind}:" for kind in KINDS)
        raise InputError(f"there is no such metric{hint or f'; other signals begin with {starts}'}")
    if kind == "sensor":
        signal = sensor_signal(simulation, label, world)
    elif kind == "log":
        signal = log_signal(simulation.logged, label, world)
    else:
        fields, find = _WITH_FIELDS[kind]
        label, colon, field = label.rpartition(":")
        if not colon or field not in fields:
            raise InputError(f"the name of a {kind}'s signal ends in one of :{', :'.join(fields)}")
        signal = find(simulation, label, field, world)
    # How many parts a pattern finds must not decide whether a controller gets an array.
    is_pattern = "*" in label and signal.components[0] != name and kind != "contact"
    return replace(signal, is_scalar=False) if is_pattern else signal
