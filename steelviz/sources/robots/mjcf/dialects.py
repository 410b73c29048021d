"""Reads MJCF that was written for an older MuJoCo or for PyBullet, which today's MuJoCo refuses.

The attributes that MuJoCo's parser no longer knows are taken out of the text, with every line kept
in its place. What they meant is then done to the parsed model, as MuJoCo's upgrade notes say.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from steelviz.sources.robots.report import Kind, Notes

Obsolete = Mapping[tuple[str, str], str]  # the value of each (tag, attribute) that was taken out

_TAG = re.compile(r"<!--.*?-->|<(\w+)(?:[^<>\"']|\"[^\"]*\"|'[^']*')*>", re.DOTALL)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*(["'])(.*?)\2""", re.DOTALL)
_REPLACED = {  # {} stands for the value
    ("compiler", "convexhull"): "",
    ("compiler", "exactmeshinertia"): "",
    ("option", "apirate"): "",
    ("option", "collision"): "",
    ("option", "mpr_iterations"): 'ccd_iterations="{}"',
    ("option", "mpr_tolerance"): 'ccd_tolerance="{}"',
    ("flag", "passive"): 'spring="{0}" damper="{0}"',
    ("flag", "sensornoise"): "",
    ("camera", "orthographic"): "",
    ("joint", "actuatorforcelimited"): 'actuatorfrclimited="{}"',
    ("joint", "actuatorforcerange"): 'actuatorfrcrange="{}"',
}
_GLOBAL = ("compiler", "coordinate")


def current_text(text: str) -> tuple[str, Obsolete]:
    """Return a file's text as today's MuJoCo reads it, and what had to be changed."""
    found: dict[tuple[str, str], str] = {}

    def attribute(tag: str, match: re.Match[str]) -> str:
        key, value = (tag, match[1]), match[3]
        if key not in _REPLACED and (key, value) != (_GLOBAL, "global"):
            return match[0]
        found[key] = value
        return _REPLACED.get(key, "").format(value)

    def element(match: re.Match[str]) -> str:
        tag, values = match[1], {each[1]: each[3] for each in _ATTRIBUTE.finditer(match[0])}
        if tag == "joint" and values.get("type") == "fixed" and match[0].endswith("/>"):
            found[tag, "type"] = "fixed"
            return "\n" * match[0].count("\n")
        if tag == "inertial" and values.keys() == {"mass"}:
            found[tag, "pos"] = ""
            return match[0].replace(tag, f'{tag} pos="0 0 0"', 1)
        return _ATTRIBUTE.sub(lambda each: attribute(tag, each), match[0])

    return _TAG.sub(element, text), found


def bring_up_to_date(spec: mujoco.MjSpec, obsolete: Obsolete, notes: Notes) -> None:
    notes.add_if_any(
        Kind.CHANGED,
        "Today's MuJoCo refuses these attributes of an older one, or of PyBullet. They were "
        "read with the meaning that they had there.",
        (f"<{tag} {attribute}>" for tag, attribute in obsolete),
    )
    if obsolete.get(("compiler", "exactmeshinertia")) == "true":
        for mesh in spec.meshes:
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_EXACT
    if obsolete.get(("option", "collision")) == "predefined":
        for geom in spec.geoms:
            geom.contype = geom.conaffinity = 0
    if obsolete.get(("option", "collision")) == "dynamic":
        for pair in spec.pairs:
            spec.delete(pair)
    if _GLOBAL in obsolete:
        _make_local(spec)
    _drop_loose_sensors(spec, notes)
    _mend_looks(spec, notes)


def _mend_looks(spec: mujoco.MjSpec, notes: Notes) -> None:
    """Mend what MuJoCo refuses though it is only drawn. PyBullet passes over it."""
    for geom in spec.geoms:
        if geom.material and spec.material(geom.material) is None:
            text = "MuJoCo refuses a geom whose material is missing. Here it is drawn plain."
            notes.add(Kind.QUESTIONED, text, geom.material)
            geom.material = ""
        if geom.type == mujoco.mjtGeom.mjGEOM_PLANE and geom.size[2] <= 0.0:
            geom.size[2] = 1.0  # the spacing of its grid


def _drop_loose_sensors(spec: mujoco.MjSpec, notes: Notes) -> None:
    """Leave out the sensors of sites that the file lacks. Newton passes over them too."""
    for sensor in spec.sensors:
        if sensor.objtype == mujoco.mjtObj.mjOBJ_SITE and spec.site(sensor.objname) is None:
            text = "MuJoCo refuses a sensor whose site is missing. Here it is left out."
            notes.add(Kind.QUESTIONED, text, sensor.name or sensor.objname)
            spec.delete(sensor)


def _make_local(spec: mujoco.MjSpec) -> None:
    """Turn the places of `coordinate="global"` into places in each part's own body."""

    def turn_of(quat: Any, other_form: Any) -> Rotation:
        if other_form.type != mujoco.mjtOrientation.mjORIENTATION_QUAT:
            angles = spec.compiler
            quat = spec.resolve_orientation(angles.degree, angles.eulerseq, other_form)
            other_form.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        return Rotation.from_quat(np.nan_to_num(quat), scalar_first=True)

    for body in reversed(spec.bodies[1:]):  # children first, while their parents are still global
        back, origin = turn_of(body.quat, body.alt), body.pos.copy()
        body.quat = back.as_quat(scalar_first=True)
        local = _into_frame(origin, back := back.inv())
        for part in (*body.geoms, *body.sites, *body.bodies):
            part.pos = local(part.pos)
            part.quat = (back * turn_of(part.quat, part.alt)).as_quat(scalar_first=True)
            if hasattr(part, "fromto") and not np.isnan(part.fromto[0]):
                part.fromto, part.pos = local(part.fromto.reshape(2, 3)).ravel(), np.zeros(3)
        for joint in body.joints:
            joint.pos, joint.axis = local(joint.pos), back.apply(joint.axis.copy())
        if body.explicitinertial:
            body.ipos = local(body.ipos)
            if np.isnan(body.fullinertia[0]):
                body.iquat = (back * turn_of(body.iquat, body.ialt)).as_quat(scalar_first=True)
            else:
                rows, columns = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)
                inertia, axes = np.zeros((3, 3)), back.as_matrix()
                inertia[rows, columns] = inertia[columns, rows] = body.fullinertia
                body.fullinertia = (axes @ inertia @ axes.T)[rows, columns]


def _into_frame(origin: Any, back: Rotation) -> Callable[[Any], Any]:
    return lambda points: back.apply(points - origin)
