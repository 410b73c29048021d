"""Edits of the model, as settings: their names, and what each of them stands for.

    joint:knee:armature    joint:hip[1]:damping    shape:*:gap    collide:hand:table
    body:box:friction      world:*:gravity_z       random:body:box:mass
    tendon:rope:limit_upper                        pair:pad:can:friction

An edit is None while the model's own value holds.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data import world_labels
from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.errors import InputError
from steelviz.sim.settings.notations import (
    AxisOption,
    CondimOption,
    DrawOption,
    PoseOption,
    SolimpOption,
    SolrefOption,
    TensorOption,
)
from steelviz_solver import Effect, Option, Value
from steelviz_solver.option import suggest

COLLIDE = "collide"
RANDOM = "random:"
WORLD = "world"  # as a body's label, it stands for the static shapes

_HUGE = 1e10  # what Newton writes for "no limit"
_DOF = "JOINT_DOF_PROPERTIES"
_SHAPE = "SHAPE_PROPERTIES"
_INERTIAL = "BODY_INERTIAL_PROPERTIES"
_START = "NONE"


@dataclass(frozen=True)
class ModelField:
    array: str  # Newton's name
    notify: str  # the member of `newton.ModelFlags` that tells a solver of a change
    help: str
    unit: str
    linear_unit: str = ""  # where the DOF slides
    low: float = 0.0
    high: float = _HUGE
    axis: int | None = None  # where an entry of the array is a vector
    type: type = float


def _softness(owner: str, notify: str, what: str) -> dict[str, ModelField]:
    spring = f"The spring of {what}, as in an MJCF: a time constant in s, and a damping ratio."
    impedance = f"The impedance of {what}, as in an MJCF: up to five numbers."
    return {
        "solref": ModelField(f"{owner}_solref", notify, spring, "", type=str),
        "solimp": ModelField(f"{owner}_solimp", notify, impedance, "", type=str),
    }


SOFTNESS = {"solref": 2, "solimp": 5}  # with the count of their numbers

ANCHORS = {"parent_anchor": "joint_X_p", "child_anchor": "joint_X_c"}
BY_COORDINATE = ("start", "target", "rest")  # a joint's fields that are indexed as `joint_q` is
BY_JOINT = (*SOFTNESS, *ANCHORS, "cone_angle")  # those with one entry for all its DOFs
STRUCTURE = ("axis", *ANCHORS, "inertia_tensor")  # the fields that reshape a mechanism
_NOTATIONS: Mapping[str, type[Option]] = {
    "solref": SolrefOption,
    "solimp": SolimpOption,
    "axis": AxisOption,
    "inertia_tensor": TensorOption,
}

SURFACE: Mapping[str, ModelField] = {
    "gap": ModelField("shape_gap", _SHAPE, "How far ahead of touching its contacts begin.", "m"),
    "friction": ModelField("shape_material_mu", _SHAPE, "The coefficient of friction.", ""),
    "restitution": ModelField(
        "shape_material_restitution", _SHAPE, "The share of speed that rebounds.", "", high=1.0
    ),
    "condim": ModelField(
        "shape_material_friction_mode",
        _SHAPE,
        "The frictions that act: 1 for none, 3 sliding, 4 also spin, and 6 also rolling.",
        "",
        type=int,
    ),
    "adhesion": ModelField(
        "steel.adhesion",
        _SHAPE,
        "The pull of each contact point. The two shapes' values add.",
        "N",
    ),
    **_softness("shape", _SHAPE, "its contacts"),
}


def _vector(stem: str, field: ModelField) -> dict[str, ModelField]:
    return {
        f"{stem}_{name}": replace(field, help=field.help.format(name), low=-_HUGE, axis=axis)
        for axis, name in enumerate("xyz")
    }


FIELDS: Mapping[str, Mapping[str, ModelField]] = {
    "joint": {
        "target": ModelField(
            "joint_target_q", "NONE", "Where the drive's stiffness pulls it.", "rad", "m", -_HUGE
        ),
        "target_velocity": ModelField(
            "joint_target_qd",
            "NONE",
            "The speed that the drive's damping aims at.",
            "rad/s",
            "m/s",
            -_HUGE,
        ),
        "target_ke": ModelField(
            "joint_target_ke", _DOF, "The drive's stiffness.", "N·m/rad", "N/m"
        ),
        "target_kd": ModelField(
            "joint_target_kd", _DOF, "The drive's damping.", "N·m·s/rad", "N·s/m"
        ),
        "effort_limit": ModelField(
            "joint_effort_limit", _DOF, "The most that it drives with.", "N·m", "N", high=math.inf
        ),
        "armature": ModelField(
            "joint_armature", _DOF, "The rotor's reflected inertia.", "kg·m²", "kg"
        ),
        "stiffness": ModelField("joint_stiffness", _DOF, "The passive spring.", "N·m/rad", "N/m"),
        "rest": ModelField("joint_rest_q", _DOF, "Where the spring is slack.", "rad", "m", -_HUGE),
        "damping": ModelField("joint_damping", _DOF, "The passive damper.", "N·m·s/rad", "N·s/m"),
        "friction": ModelField("joint_friction", _DOF, "The joint's dry friction.", "N·m", "N"),
        "limit_lower": ModelField(
            "joint_limit_lower", _DOF, "The lower limit.", "rad", "m", -_HUGE
        ),
        "limit_upper": ModelField(
            "joint_limit_upper", _DOF, "The upper limit.", "rad", "m", -_HUGE
        ),
        "velocity_limit": ModelField(
            "joint_velocity_limit", _DOF, "The top speed.", "rad/s", "m/s", high=math.inf
        ),
        "cone_angle": ModelField(
            "steel.cone_angle",
            "JOINT_PROPERTIES",
            "The most that a ball joint turns.",
            "rad",
            high=math.inf,
        ),
        "start": ModelField("joint_q", _START, "The position at step 0.", "rad", "m", -_HUGE),
        "axis": ModelField(
            "joint_axis", "JOINT_PROPERTIES", "A slide's or a hinge's, in its anchor.", "", type=str
        ),
        **{
            key: ModelField(
                array,
                "JOINT_PROPERTIES",
                f"The joint's pose in the frame of its {key.removesuffix('_anchor')}.",
                "",
                type=str,
            )
            for key, array in ANCHORS.items()
        },
        **_softness("joint", _DOF, "its limits, its loop and its mimic"),
    },
    "tendon": {
        key: ModelField(f"steel.tendon_{key}", "NONE", text, unit, linear_unit, low, high)
        for key, text, unit, linear_unit, low, high in (
            ("target_ke", "The drive's stiffness.", "N·m/rad", "N/m", 0.0, _HUGE),
            ("target_kd", "The drive's damping.", "N·m·s/rad", "N·s/m", 0.0, _HUGE),
            ("effort_limit", "The most that it drives with.", "N·m", "N", 0.0, math.inf),
            ("armature", "The mass that moves with its length.", "kg·m²", "kg", 0.0, _HUGE),
            ("stiffness", "The passive spring.", "N·m/rad", "N/m", 0.0, _HUGE),
            ("rest_lower", "The spring is slack from this length.", "rad", "m", -_HUGE, _HUGE),
            ("rest_upper", "The spring is slack up to this length.", "rad", "m", -_HUGE, _HUGE),
            ("damping", "The passive damper.", "N·m·s/rad", "N·s/m", 0.0, _HUGE),
            ("friction", "The tendon's dry friction.", "N·m", "N", 0.0, _HUGE),
            ("limit_lower", "The least length.", "rad", "m", -_HUGE, _HUGE),
            ("limit_upper", "The greatest length.", "rad", "m", -_HUGE, _HUGE),
        )
    },
    "shape": SURFACE,
    "pair": {
        "friction": ModelField(
            "steel.pair_friction", _SHAPE, "The friction of these two shapes alone.", "", axis=0
        )
    },
    "body": {
        "mass": ModelField("body_mass", _INERTIAL, "The inertia scales with it.", "kg", low=1e-9),
        "inertia": ModelField(
            "body_inertia", _INERTIAL, "One moment for all three axes.", "kg·m²", low=1e-15
        ),
        "inertia_tensor": ModelField(
            "body_inertia", _INERTIAL, "About its centre of mass, in its axes.", "kg·m²", type=str
        ),
        **{
            f"start_{axis}": ModelField(
                "joint_q", _START, f"A free body's {axis} at step 0.", "m", low=-_HUGE
            )
            for axis in "xyz"
        },
        **_vector(
            "com", ModelField("body_com", _INERTIAL, "The centre of mass, along its {}.", "m")
        ),
        **SURFACE,  # for all its shapes
        "gravity": ModelField(
            "steel.disable_gravity",
            "BODY_PROPERTIES",
            "Whether gravity pulls this body.",
            "",
            type=bool,
        ),
        "kinematic": ModelField(
            "body_flags",
            "BODY_PROPERTIES",
            "Whether it stays where it is put, whatever pushes it.",
            "",
            type=bool,
        ),
        "pose": ModelField(
            "body_q",
            "JOINT_PROPERTIES",
            "Puts it here now, at rest, and whenever the run starts over.",
            "",
            type=str,
        ),
    },
    "world": _vector(
        "gravity", ModelField("gravity", "MODEL_PROPERTIES", "Gravity along {}.", "m/s²")
    ),
}

_EDIT = Option("", None, "", group="Model", none_means="as the model has it", value_type=float)


def is_edit(name: str) -> bool:
    """Whether a name has the form of an edit. A control's name may hold colons too."""
    kind, _, rest = name.removeprefix(RANDOM).partition(":")
    _, colon, key = rest.rpartition(":")
    return name.startswith(f"{COLLIDE}:") or (bool(colon) and key in FIELDS.get(kind, ()))


def edit_option(name: str) -> Option:
    """Return an edit's `Option`, with its type and range. Its label is not checked here."""
    if name.startswith(f"{COLLIDE}:"):
        words = "Whether these two bodies collide."
        return replace(_EDIT, name=name, help=words, value_type=bool, effect=Effect.RECAPTURE)
    field = field_of(name)
    effect = Effect.RESTART if field.array == "joint_q" else Effect.LIVE
    option = replace(_EDIT, name=name, help=field.help, unit=field.unit, effect=effect)
    option = replace(option, low=field.low, high=field.high, value_type=field.type)
    if not name.startswith(RANDOM):
        kinds: dict[type, type[Option]] = {str: PoseOption, int: CondimOption}
        return _NOTATIONS.get(parts(name)[2], kinds.get(field.type, Option))(**vars(option))
    if field.type is not float:
        raise InputError(f"{name}: only a number can be drawn at random")
    words = f"{field.help} Each world draws its own value from this range."
    return replace(DrawOption(**vars(option)), help=words, value_type=str)


def field_of(name: str) -> ModelField:
    kind, _, key = parts(name)
    return FIELDS[kind][key]


def parts(name: str) -> tuple[str, str, str]:
    """Split an edit's name into its kind, label and field. The label may hold colons."""
    kind, _, rest = name.removeprefix(RANDOM).partition(":")
    label, colon, key = rest.rpartition(":")
    if kind not in FIELDS or not colon:
        forms = f"{', '.join(f'{known}:LABEL:FIELD' for known in FIELDS)} or collide:BODY:BODY"
        hint = "" if kind in FIELDS else suggest(kind, (*FIELDS, COLLIDE, RANDOM[:-1]))
        raise InputError(f"there is no setting {name!r}; an edit of the model is {forms}{hint}")
    if key not in FIELDS[kind]:
        hint = suggest(key, FIELDS[kind]) or f"; it has {', '.join(FIELDS[kind])}"
        raise InputError(f"{name}: a {kind} has no field {key!r}{hint}")
    return kind, label, key


def is_label(labels: Sequence[str], text: str) -> bool:
    """Whether this is the exact label of a part, or of its copies in several worlds."""
    return text in labels or f"{text}@0" in labels


def matching(labels: Sequence[str], pattern: str) -> NDArray[np.bool_]:
    """Return a mask of the labels that match a pattern.

    Only `*` is special, and not where the pattern is itself a label. A part's label matches its
    copy in every world.
    """
    if pattern in labels:
        return np.array([label == pattern for label in labels], dtype=np.bool_)
    pieces = [pattern] if is_label(labels, pattern) else re.split(r"\*+", pattern)
    stem = ".*".join(map(re.escape, pieces))
    expression = re.compile(f"{stem}({world_labels.SUFFIX})?", re.DOTALL)
    return np.array([expression.fullmatch(label) is not None for label in labels], dtype=np.bool_)


def exactness(name: str) -> tuple[int, int, bool, str]:
    """Return a sort key that puts the more specific edit later, so that it wins."""
    return -name.count("*"), len(name.removeprefix(RANDOM)), name.startswith(RANDOM), name


def kinematic_under(geometry: Geometry, settings: Mapping[str, Value]) -> Flags:
    """Return which bodies are kinematic under these settings, and not only as they were built."""
    names = (name for name in settings if name.startswith("body:") and name.endswith(":kinematic"))
    switches = tuple((parts(n)[1], bool(settings[n])) for n in sorted(names, key=exactness))
    return _switched(geometry, switches) if switches else geometry.bodies.kinematic


@lru_cache(maxsize=4)
def _switched(geometry: Geometry, switches: tuple[tuple[str, bool], ...]) -> Flags:
    kinematic = geometry.bodies.kinematic.copy()
    for label, on in switches:
        kinematic[matching(geometry.bodies.label, label) & geometry.roots] = on
    return kinematic
