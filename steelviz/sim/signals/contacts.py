"""The signals `contact:BODY:BODY:FIELD`.

Each has one number for each first body, taken over its contacts with all the second ones.
"""

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import Array, length
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import WORLD
from steelviz.sim.signals.contact_points import contact_points
from steelviz.sim.signals.labels import Indices, LabelTable, labels_in, split_world
from steelviz.sim.signals.last_step import last_step, require_option, require_rows
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.signal import Needs, Signal, signal_of

FIELDS = {"normal_force": "N", "friction_force": "N", "slip_speed": "m/s", "mu": ""}


def contact_signal(simulation: Observed, pair: str, field: str, world: int | None) -> Signal:
    table = labels_in(simulation.geometry, "body")
    first, second = _split(table, pair, world)
    if split_world(first)[0] == WORLD:
        first, second = second, first
    if split_world(first)[0] == WORLD and first not in table:
        raise InputError("static shapes never touch each other")
    named = (split_world(label)[1] for label in (first, second) if label not in table)
    world = next((own for own in named if own is not None), world)
    require_rows(simulation)
    if field == "mu" and not simulation.engine.observes("contact_mu"):
        require_option(simulation, "friction_combine", "how it mixes friction")
    bodies = table.find(first, world)
    contacts = _Contacts(len(table.labels), bodies, _others(table, second, world), field)
    parts = [
        (f"contact:{table.names[b]}:{second}:{field}", [FIELDS[field]], table.worlds[b])
        for b in bodies
    ]
    return signal_of(parts, Needs.SOLVE, contacts.measure)


def _split(table: LabelTable, pair: str, world: int | None) -> tuple[str, str]:
    """Split BODY:BODY at the colon that leaves a body on each side. Labels may hold colons."""
    splits = [(pair[:i], pair[i + 1 :]) for i, letter in enumerate(pair) if letter == ":"]
    if not splits:
        raise InputError("a contact is between two bodies, as in contact:foot:world:normal_force")
    known = [[len(_others(table, label, world)) > 0 for label in split] for split in splits]
    best = max(range(len(splits)), key=lambda i: sum(known[i]))
    for label, is_known in zip(splits[best], known[best], strict=True):
        if not is_known:
            table.find(label, world)
    return splits[best]


def _others(table: LabelTable, label: str, world: int | None) -> Indices:
    """Return the bodies that a label names.

    `world` and a lone `*` include the static shapes, -1.
    """
    bodies = table.search(label, world)
    return np.append(bodies, -1) if split_world(label)[0] in (WORLD, "*") else bodies


class _Contacts:
    def __init__(self, count: int, bodies: Indices, others: Indices, field: str) -> None:
        self._bodies, self._field = bodies, field
        self._place = np.full(count + 1, -1)
        self._place[bodies] = np.arange(len(bodies))
        self._is_other = np.zeros(count + 1, np.bool_)
        self._is_other[others] = True

    def measure(self, simulation: Observed) -> Numbers:
        step = last_step(simulation)
        points = contact_points(step)
        places = self._place[points.bodies]
        chosen, side = np.nonzero((places >= 0) & self._is_other[points.bodies[:, ::-1]])

        def total(values: Array) -> Numbers:
            totals = np.zeros((len(self._bodies), *values.shape[1:]))
            np.add.at(totals, places[chosen, side], values)
            return totals

        load = points.load[chosen]
        if self._field == "normal_force":
            values = total(load)
        elif self._field == "friction_force":
            values = length(total(points.friction[chosen] * (1.0 - 2.0 * side)[:, None]))
        else:  # a mean by load, which is NaN where nothing touches
            own = points.mu if self._field == "mu" else points.slip_speed
            values = total(own[chosen] * np.abs(load)) / total(np.abs(load))
        return np.where(step.asleep[self._bodies], np.nan, values)
