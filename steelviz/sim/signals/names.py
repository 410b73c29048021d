"""Reads a signal's name, and finds what it stands for in a simulation."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial

from steelviz.sim.errors import InputError
from steelviz.sim.signals import bodies, contacts, joints, overall, tendons, worlds
from steelviz.sim.signals.labels import check_world
from steelviz.sim.signals.logbook import Logged
from steelviz.sim.signals.logs import log_signal
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.sensors.lookup import sensor_signal
from steelviz.sim.signals.signal import Signal
from steelviz_solver.option import suggest

Finder = Callable[[Observed, str, str, int | None], Signal]  # from a label, a field and a world

_WITH_FIELDS: Mapping[str, tuple[Collection[str], Finder]] = {
    "joint": (joints.FIELDS, joints.joint_signal),
    "tendon": (tendons.FIELDS, tendons.tendon_signal),
    "body": (bodies.FIELDS, bodies.body_signal),
    "contact": (contacts.FIELDS, contacts.contact_signal),
    "world": (worlds.FIELDS, worlds.world_signal),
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
    if world is not None:
        check_world(world, simulation.geometry.world_count)
    return _named(name, partial(_whole, simulation, world))


def resolve_log(logged: Logged, name: str) -> Signal:
    """Find a `log:` signal among the values that were logged at any one time."""
    return _named(name, partial(_log, logged, None))


def _named(name: str, find: Callable[[str], Signal]) -> Signal:
    try:
        try:
            signal = find(name)
        except InputError:  # the name of a sensor, a log or a metric may itself end in brackets
            if (found := _COMPONENT.fullmatch(name)) is None:
                raise
            signal = find(found[1]).component(int(found[2]))
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    # How many parts a pattern finds must not decide whether a controller gets an array.
    is_pattern = "*" in name and signal.components[0] != name
    return replace(signal, name=name, is_scalar=signal.is_scalar and not is_pattern)


def _log(logged: Logged, world: int | None, name: str) -> Signal:
    return log_signal(logged, name.removeprefix("log:"), world)


def _whole(simulation: Observed, world: int | None, name: str) -> Signal:
    if (signal := overall.run_signal(simulation, name, world)) is not None:
        return signal
    kind, _, label = name.partition(":")
    if kind not in KINDS or not label:
        hint = suggest(name, [*simulation.metric_units, *overall.UNITS])
        starts = ", ".join(f"{kind}:" for kind in KINDS)
        raise InputError(f"there is no such metric{hint or f'; other signals begin with {starts}'}")
    if kind == "sensor":
        return sensor_signal(simulation, label, world)
    if kind == "log":
        return _log(simulation.logged, world, name)
    fields, find = _WITH_FIELDS[kind]
    label, colon, field = label.rpartition(":")
    if not colon or field not in fields:
        raise InputError(f"the name of a {kind}'s signal ends in one of :{', :'.join(fields)}")
    return find(simulation, label, field, world)
