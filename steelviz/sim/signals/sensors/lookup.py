"""Finds the sensors that a name stands for, and joins them into one signal."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import matching
from steelviz.sim.signals.drives import require_drives
from steelviz.sim.signals.labels import check_world, split_world
from steelviz.sim.signals.last_step import require_rows
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.sensors import contacts, frames, joints, rangefinder, subtrees, tendons
from steelviz.sim.signals.sensors.kind import MissingPartError, Mounting, Reader
from steelviz.sim.signals.signal import Needs, Signal, signal_of
from steelviz_scenes.sensor import Sensor
from steelviz_solver.option import suggest

KINDS = frames.KINDS | joints.KINDS | subtrees.KINDS | contacts.KINDS | rangefinder.KINDS
KINDS |= tendons.KINDS


def sensor_signal(simulation: Observed, name: str, world: int | None) -> Signal:
    geometry, names = simulation.geometry, [sensor.name for sensor in simulation.scene.sensors]
    stem, own = (name, None) if name in names else split_world(name)
    if own is not None:
        check_world(world := own, geometry.world_count)
    sensors = [simulation.scene.sensors[i] for i in np.flatnonzero(matching(names, stem)).tolist()]
    if not sensors:
        raise InputError(f"there is no sensor {stem!r}{suggest(stem, names)}")
    worlds = range(geometry.world_count) if world is None else [world]
    found = [mounted for each in worlds for mounted in _mounted(sensors, simulation, each)]
    if not found:
        raise InputError("the body or the joint that this sensor is on is not there")
    if any(reader.needs is Needs.SOLVE for *_, reader in found):
        require_rows(simulation)
    if any(sensor.kind.endswith("actuatorfrc") for sensor in sensors):
        require_drives(simulation)

    def measure(now: Any) -> Numbers:
        return np.concatenate([_cut(sensor, reader, now) for _, sensor, reader in found])

    suffix = "@{}" if geometry.world_count > 1 else ""
    parts = [(f"sensor:{s.name}{suffix.format(w)}", reader.units, w) for w, s, reader in found]
    return signal_of(parts, max(reader.needs for *_, reader in found), measure)


def _mounted(
    sensors: list[Sensor], simulation: Observed, world: int
) -> Iterator[tuple[int, Sensor, Reader]]:
    for sensor in sensors:
        with suppress(MissingPartError):
            yield world, sensor, KINDS[sensor.kind](Mounting(sensor, simulation, world))


def _cut(sensor: Sensor, reader: Reader, now: Any) -> Numbers:
    values, most = reader.measure(now), sensor.cutoff
    return values.clip(-most, most) if reader.is_cut and most > 0.0 else values
