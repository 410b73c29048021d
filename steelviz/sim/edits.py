"""Edits of the model, as settings: their names, and what each of them stands for.

    joint:knee:armature    joint:hip[1]:damping    shape:*:gap    collide:hand:table

An edit is None while the model's own value holds.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from newton import ModelFlags
from numpy.typing import NDArray

from steelviz.sim.errors import InputError
from steelviz_solver import Effect, Option
from steelviz_solver.option import suggest

COLLIDE = "collide"

_HUGE = 1e10  # what Newton writes for "no limit"
_DOF = ModelFlags.JOINT_DOF_PROPERTIES
_SHAPE = ModelFlags.SHAPE_PROPERTIES
_INERTIAL = ModelFlags.BODY_INERTIAL_PROPERTIES
_START = ModelFlags.NONE


@dataclass(frozen=True)
class Field:
    array: str  # Newton's name
    notify: ModelFlags
    help: str
    unit: str
    linear_unit: str = ""  # where the DOF slides
    low: float = 0.0
    high: float = _HUGE


FIELDS: Mapping[str, Mapping[str, Field]] = {
    "joint": {
        "target_ke": Field("joint_target_ke", _DOF, "The drive's stiffness.", "N·m/rad", "N/m"),
        "target_kd": Field("joint_target_kd", _DOF, "The drive's damping.", "N·m·s/rad", "N·s/m"),
        "effort_limit": Field(
            "joint_effort_limit", _DOF, "The most that it drives with.", "N·m", "N", high=math.inf
        ),
        "armature": Field("joint_armature", _DOF, "The rotor's reflected inertia.", "kg·m²", "kg"),
        "stiffness": Field("joint_stiffness", _DOF, "The passive spring.", "N·m/rad", "N/m"),
        "damping": Field("joint_damping", _DOF, "The passive damper.", "N·m·s/rad", "N·s/m"),
        "friction": Field("joint_friction", _DOF, "The joint's dry friction.", "N·m", "N"),
        "limit_lower": Field("joint_limit_lower", _DOF, "The lower limit.", "rad", "m", -_HUGE),
        "limit_upper": Field("joint_limit_upper", _DOF, "The upper limit.", "rad", "m", -_HUGE),
        "velocity_limit": Field(
            "joint_velocity_limit", _DOF, "The top speed.", "rad/s", "m/s", high=math.inf
        ),
        "start": Field("joint_q", _START, "The position at step 0.", "rad", "m", -_HUGE),
    },
    "shape": {
        "gap": Field("shape_gap", _SHAPE, "How far ahead of touching its contacts begin.", "m"),
        "friction": Field("shape_material_mu", _SHAPE, "The coefficient of friction.", ""),
        "restitution": Field(
            "shape_material_restitution", _SHAPE, "The share of speed that rebounds.", "", high=1.0
        ),
    },
    "body": {
        "mass": Field("body_mass", _INERTIAL, "The inertia scales with it.", "kg", low=1e-9),
        "inertia": Field(
            "body_inertia", _INERTIAL, "One moment for all three axes.", "kg·m²", low=1e-15
        ),
        **{
            f"start_{axis}": Field(
                "joint_q", _START, f"A free body's {axis} at step 0.", "m", low=-_HUGE
            )
            for axis in "xyz"
        },
    },
}

_EDIT = Option("", None, "", group="Model", none_means="as the model has it", value_type=float)


def is_edit(name: str) -> bool:
    return ":" in name


def edit_option(name: str) -> Option:
    """The type and range of an edit. Only a run can tell whether its label names anything."""
    if name.startswith(f"{COLLIDE}:"):
        words = "Whether these two bodies collide."
        return replace(_EDIT, name=name, help=words, value_type=bool, effect=Effect.RECAPTURE)
    kind, _, key = parts(name)
    field = FIELDS[kind][key]
    effect = Effect.RESTART if field.array == "joint_q" else Effect.LIVE
    described = replace(_EDIT, name=name, help=field.help, unit=field.unit, effect=effect)
    return replace(described, low=field.low, high=field.high)


def parts(name: str) -> tuple[str, str, str]:
    """The kind, label and field in a name. The label may hold colons itself."""
    kind, _, rest = name.partition(":")
    label, colon, key = rest.rpartition(":")
    if kind not in FIELDS or not colon:
        forms = "joint:LABEL:FIELD, shape:LABEL:FIELD, body:LABEL:FIELD or collide:BODY:BODY"
        raise InputError(f"there is no setting {name!r}; an edit of the model is {forms}")
    if key not in FIELDS[kind]:
        hint = suggest(key, FIELDS[kind]) or f"; it has {', '.join(FIELDS[kind])}"
        raise InputError(f"{name}: a {kind} has no field {key!r}{hint}")
    return kind, label, key


def matching(labels: Sequence[str], pattern: str) -> NDArray[np.bool_]:
    """Which labels a pattern names. Only `*` is special, and not in a label that is there."""
    if pattern in labels:
        return np.array([label == pattern for label in labels], dtype=np.bool_)
    expression = re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))), re.DOTALL)
    return np.array([expression.fullmatch(label) is not None for label in labels], dtype=np.bool_)


def exactness(name: str) -> tuple[int, int, str]:
    """Sorts edits so that the more exact one comes later, and so wins."""
    return -name.count("*"), len(name), name
