"""Finds the same body, joint, shape or tendon in the arrays of two models."""

from collections.abc import Mapping

import newton
import numpy as np

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of, labels_of
from steelviz.sim.model.override_targets import Indices
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state import file_inputs
from steelviz_solver.tendons.attributes import PER_TENDON

Entries = Mapping[str, Indices]  # by owner: (copies, n), and -1 for what a model lacks

_PER = newton.Model.AttributeFrequency
_OWNERS = {
    _PER.BODY: "body",
    _PER.SHAPE: "shape",
    _PER.JOINT: "joint",
    _PER.JOINT_DOF: "dof",
    _PER.JOINT_COORD: "coordinate",
    PER_TENDON: "tendon",
    "steel:actuator": "actuator",
}
_UNKNOWN_TO_NEWTON = {
    "authored_body_mass": "body",
    "authored_body_inertia": "body",
    "shape_surface_velocity": "shape",
    **{f"{owner}_{key}": owner for owner in ("shape", "joint") for key in SOFTNESS},
    **file_inputs.OWNERS,
}


def owner_of(model: newton.Model, array: str) -> str | None:
    """Return what an array is indexed by, such as "body" or "dof", or None."""
    if array.endswith(("_start", "_end")):
        return None
    try:
        return _OWNERS.get(model.get_attribute_frequency(array.replace(".", ":")))
    except (AttributeError, KeyError):
        return _UNKNOWN_TO_NEWTON.get(array)


def locate(part: Geometry, whole: Geometry, prefix: str = "") -> Entries:
    """Return the indices of the parts of `part` in each copy of `whole`."""
    wanted, held, copies = labels_of(part), labels_of(whole), copies_of(whole)
    first, counts = {}, {owner: len(labels) for owner, labels in held.items()}
    for owner, labels in held.items():
        places = {label: index for index, label in enumerate(labels)}
        first[owner] = np.array([places.get(prefix + name, -1) for name in wanted[owner]], np.intp)
    kinds = np.array([*whole.joints.kind, ""])[first["joint"]]  # another kind has other DOFs
    first["joint"][kinds != np.array(part.joints.kind[: len(kinds)], str)] = -1
    for owner, own, other in (
        ("dof", part.joints.qd_start, whole.joints.qd_start),
        ("coordinate", part.joints.q_start, whole.joints.q_start),
    ):
        joint = np.repeat(np.arange(len(first["joint"])), np.diff(own)[: len(first["joint"])])
        there = first["joint"][joint]
        first[owner] = np.where(there < 0, -1, other[there] + np.arange(len(joint)) - own[joint])
        counts[owner] = other[-1] // copies
    first["actuator"] = _same_actuators(part, whole, first["body"])
    counts["actuator"] = len(whole.actuator_bodies) // copies
    shifts = np.arange(copies)[:, None]
    return {owner: np.where(at < 0, -1, at + counts[owner] * shifts) for owner, at in first.items()}


def _same_actuators(part: Geometry, whole: Geometry, bodies: Indices) -> Indices:
    """Find the entries of `steel:actuator`, which have no labels, by their order on each body."""
    own = part.actuator_bodies[: len(part.actuator_bodies) // copies_of(part)]
    wanted, places = np.append(bodies, -1)[own], np.full(len(own), -1, np.intp)
    for body in np.unique(wanted[wanted >= 0]):
        there = np.flatnonzero(whole.actuator_bodies == body)
        here = np.flatnonzero(wanted == body)[: len(there)]
        places[here] = there[: len(here)]
    return places
