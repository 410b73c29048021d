"""Converts a scene's sensors to saved data, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from steelviz.formats.saved.parts import require
from steelviz.sim.signals.sensors.contacts import DATA, MOST_CONTACTS, REDUCTIONS, VOLUMES
from steelviz.sim.signals.sensors.lookup import KINDS
from steelviz_scenes.sensor import Parts, Sensor, Site


def sensors_as_data(sensors: Sequence[Sensor]) -> list[dict[str, Any]]:
    return [asdict(sensor) for sensor in sensors]


def sensors_from_data(entries: Sequence[Mapping[str, Any]]) -> list[Sensor]:
    """Read saved sensors, and skip any of a kind that only a later version knows."""
    return [_sensor(entry) for entry in entries if entry["kind"] in KINDS]


def _sensor(entry: Mapping[str, Any]) -> Sensor:
    sensor = Sensor(
        name=str(entry["name"]),
        kind=entry["kind"],
        site=_site(entry["site"]),
        reference=_site(entry["reference"]),
        joints=tuple((str(label), float(weight)) for label, weight in entry["joints"]),
        parts=_parts(entry["parts"]),
        others=_parts(entry["others"]),
        data=tuple(entry["data"]),
        count=int(entry["count"]),
        reduce=entry["reduce"],
        cutoff=float(entry["cutoff"]),
        tendon=_label(entry.get("tendon")),
        gear=float(entry.get("gear", 1.0)),
    )
    is_sound = 0 < len(sensor.data) == len(DATA.keys() & sensor.data)
    is_sound = is_sound and sensor.reduce in REDUCTIONS and 1 <= sensor.count <= MOST_CONTACTS
    is_sound = is_sound and sensor.gear != 0.0
    require(is_sound, f"the sensor {sensor.name!r} cannot be")
    return sensor


def _label(label: object) -> str | None:
    return None if label is None else str(label)


def _site(entry: Mapping[str, Any] | None) -> Site | None:
    if entry is None:
        return None
    pose, size = tuple(map(float, entry["pose"])), tuple(map(float, entry["size"]))
    is_sound = (len(pose), len(size)) == (7, 3) and any(pose[3:]) and entry["shape"] in VOLUMES
    require(is_sound, "a sensor's site cannot be")
    return Site(_label(entry["body"]), pose, entry["shape"], size)


def _parts(entry: Mapping[str, Any] | None) -> Parts | None:
    if entry is None:
        return None
    return Parts(tuple(map(_label, entry["bodies"])), tuple(map(str, entry["shapes"])))
