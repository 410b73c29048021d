"""Imports the file's sensors, turning its sites and ids into poses on bodies and labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from mujoco import mjtGeom, mjtObj, mjtRayDataField, mjtSensor

from steelviz.sim.signals.sensors.contacts import DATA, MOST_CONTACTS, REDUCTIONS, VOLUMES
from steelviz.sim.signals.sensors.lookup import KINDS
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, name_of, pose
from steelviz.sources.robots.mjcf.tendons import common_gear
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz_scenes.sensor import Parts, Sensor, Site

# Where MJCF's name is not that of the enum.
_ELEMENTS = {"jointactfrc": "jointactuatorfrc", "tendonactfrc": "tendonactuatorfrc"}
_OF_ITS_TENDON = {
    "actuatorpos": "tendonpos",
    "actuatorvel": "tendonvel",
    "actuatorfrc": "tendonactuatorfrc",
}
_ONLY_DISTANCE = 1 << int(mjtRayDataField.mjRAYDATA_DIST)


class _LeftOutError(Exception):
    """A sensor cannot be imported. The message is the line for the import report."""


def add_sensors(
    model: Compiled, imported: Imported, places: Places, actuators: Mapping[int, int]
) -> None:
    """Import the sensors. `actuators` has MuJoCo's id for each index in `imported.actuators`."""
    reader = _SensorReader(model, imported, places, actuators)
    for index in range(model.nsensor):
        name = name_of(model, "sensor", index)
        try:
            imported.sensors.append(reader.read(index, name))
        except _LeftOutError as reason:
            imported.notes.add(Kind.LOST, str(reason), name)
            continue
        if model.sensor_delay[index] or model.sensor_interval[index, 0]:
            imported.notes.add(Kind.LOST, "The delay and sampling interval of sensors.", name)


class _SensorReader:
    def __init__(
        self, model: Compiled, imported: Imported, places: Places, actuators: Mapping[int, int]
    ) -> None:
        self._model, self._imported, self._places = model, imported, places
        self._builder = imported.builder
        self._actuators = {theirs: ours for ours, theirs in actuators.items()}

    def read(self, index: int, name: str) -> Sensor:
        model = self._model
        kind = mjtSensor(model.sensor_type[index]).name.removeprefix("mjSENS_").lower()
        kind = _ELEMENTS.get(kind, kind)
        if kind not in KINDS:
            raise _LeftOutError(f"Sensors of the kind `{kind}`.")
        own = mjtObj(model.sensor_objtype[index]), int(model.sensor_objid[index])
        other = mjtObj(model.sensor_reftype[index]), int(model.sensor_refid[index])
        settings = model.sensor_intprm[index].tolist()
        fields: dict[str, Any]
        if kind == "contact":
            fields = self._contact(own, other, *settings[:3])
        elif kind.startswith("subtree"):
            fields = {"parts": self._parts(mjtObj.mjOBJ_XBODY, own[1])}
        elif own[0] == mjtObj.mjOBJ_JOINT:
            fields = {"joints": ((self._builder.joint_label[self._places.joint[own[1]]], 1.0),)}
        elif own[0] == mjtObj.mjOBJ_TENDON:
            fields = {"tendon": name_of(model, "tendon", own[1])}
            if kind == "tendonactuatorfrc":
                fields["gear"] = common_gear(model, own[1])
                if fields["gear"] is None:
                    raise _LeftOutError("Force sensors of a tendon whose actuators differ in gear.")
        elif own[0] == mjtObj.mjOBJ_ACTUATOR:
            fields = self._actuator(own[1], kind == "actuatorfrc")
            kind = _OF_ITS_TENDON[kind] if "tendon" in fields else kind
        elif kind == "rangefinder" and (own[0], settings[0]) != (mjtObj.mjOBJ_SITE, _ONLY_DISTANCE):
            raise _LeftOutError("Rangefinders on a camera, or that give more than the distance.")
        else:
            reference = self._site(*other) if other[1] >= 0 else None
            fields = {"site": self._site(*own), "reference": reference}
        return Sensor(name, kind, cutoff=float(model.sensor_cutoff[index]), **fields)

    def _label(self, body: int) -> str | None:
        return self._builder.body_label[self._places.body[body]] if body else None

    def _site(self, kind: mjtObj, index: int) -> Site:
        model = self._model
        if kind == mjtObj.mjOBJ_XBODY:
            return Site(self._label(index))
        prefix = {
            mjtObj.mjOBJ_BODY: "body_i",  # its inertial frame
            mjtObj.mjOBJ_GEOM: "geom_",
            mjtObj.mjOBJ_SITE: "site_",
            mjtObj.mjOBJ_CAMERA: "cam_",
        }[kind]
        if kind == mjtObj.mjOBJ_CAMERA and model.cam_mode[index]:
            raise _LeftOutError("Sensors on a camera that tracks or aims at a body.")
        body = index if kind == mjtObj.mjOBJ_BODY else getattr(model, f"{prefix}bodyid")[index]
        place = pose(getattr(model, f"{prefix}pos")[index], getattr(model, f"{prefix}quat")[index])
        label, numbers = self._label(int(body)), tuple(place.numbers().tolist())
        if kind != mjtObj.mjOBJ_SITE:
            return Site(label, numbers)
        shape = mjtGeom(model.site_type[index]).name.removeprefix("mjGEOM_").lower()
        if shape not in VOLUMES:
            raise _LeftOutError(f"Sensors on a site that is a {shape}.")
        x, y, z = model.site_size[index].tolist()
        return Site(label, numbers, shape, (x, y, 0.0 if shape == "cylinder" else z))

    def _parts(self, kind: mjtObj, index: int) -> Parts | None:
        if kind == mjtObj.mjOBJ_GEOM:
            return Parts(shapes=(name_of(self._model, "geom", index),))
        if kind not in (mjtObj.mjOBJ_BODY, mjtObj.mjOBJ_XBODY):
            return None
        bodies = {index}
        if kind == mjtObj.mjOBJ_XBODY:  # a subtree; parents come ahead of their children
            for body in range(index + 1, self._model.nbody):
                bodies |= {body} if self._model.body_parentid[body] in bodies else set()
        return Parts(bodies=tuple(map(self._label, sorted(bodies))))

    def _contact(
        self, own: tuple[mjtObj, int], other: tuple[mjtObj, int], bits: int, reduce: int, count: int
    ) -> dict[str, Any]:
        if bits >> len(DATA) or count > MOST_CONTACTS:
            raise _LeftOutError(
                f"Contact sensors of velocities, or of over {MOST_CONTACTS:,} points."
            )
        return {
            "site": self._site(*own) if own[0] == mjtObj.mjOBJ_SITE else None,
            "parts": self._parts(*own),
            "others": self._parts(*other),
            "data": tuple(name for bit, name in enumerate(DATA) if bits >> bit & 1),
            "reduce": REDUCTIONS[reduce],
            "count": count,
        }

    def _actuator(self, theirs: int, is_force: bool) -> dict[str, Any]:
        """Return the fields of a sensor that reads an actuator off its joint or its tendon."""
        ours, actuators = self._actuators.get(theirs), self._imported.actuators
        if ours is None or not (actuators[ours].dofs or actuators[ours].tendon is not None):
            raise _LeftOutError("Sensors of an actuator that moves no slide, hinge or tendon.")
        own, (gear,) = actuators[ours], actuators[ours].gears
        if is_force and sum((a.dofs, a.tendon) == (own.dofs, own.tendon) for a in actuators) > 1:
            raise _LeftOutError(
                "Force sensors of an actuator that shares its joint or tendon with another. "
                "`joint:LABEL:force` or `tendon:LABEL:force` has their sum."
            )
        if own.tendon is not None:
            return {"tendon": name_of(self._model, "tendon", own.tendon), "gear": gear}
        joint = int(np.searchsorted(self._builder.joint_qd_start, own.dofs[0], "right")) - 1
        return {"joints": ((self._builder.joint_label[joint], 1.0 / gear if is_force else gear),)}
