"""The model's `steel:` attributes: Newton's seven, and ours."""

import math
from typing import Any

import newton
import numpy as np
import warp as wp

from steelviz_solver.attribute import Attribute
from steelviz_solver.data.forces import ActuatorArrays, DragArrays, JointArrays
from steelviz_solver.data.inputs import Attributes
from steelviz_solver.data.joints import host
from steelviz_solver.data.records import field_types
from steelviz_solver.data.tendons import TendonArrays
from steelviz_solver.forces.attributes import FORCE_ATTRIBUTES
from steelviz_solver.inspection import names
from steelviz_solver.softness import RIGID
from steelviz_solver.tendons.attributes import PER_TENDON, TENDON_ATTRIBUTES

_PER = newton.Model.AttributeFrequency
PER_PAIR = "steel:pair"
# Kernels test whether these are there, since their defaults would fill much of the cache.
_MAY_BE_EMPTY = ("contact_softness", "limit_softness", "equality_softness", "surface_velocity")


ATTRIBUTES = (
    Attribute(
        "rigid_body_angular_damping",
        _PER.BODY,
        0.05,
        "physxRigidBody:angularDamping",
        "Slows the turning of a free body or a floating base, in 1/s.",
        in_newton=True,
    ),
    Attribute(
        "rigid_body_linear_damping",
        _PER.BODY,
        0.0,
        "physxRigidBody:linearDamping",
        "Slows its travel, in 1/s.",
        in_newton=True,
    ),
    Attribute(
        "rigid_body_max_linear_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxLinearVelocity",
        "Caps a free body's speed along each world axis, in m/s.",
        in_newton=True,
    ),
    Attribute(
        "rigid_body_max_angular_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxAngularVelocity",
        "Caps its speed about each world axis, in rad/s.",
        in_newton=True,
        usd_in_degrees=True,
    ),
    Attribute(
        "rigid_body_max_depenetration_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxDepenetrationVelocity",
        "Caps the speed at which an overlap is pushed apart, in m/s.",
        in_newton=True,
    ),
    Attribute(
        "disable_gravity",
        _PER.BODY,
        False,
        "physxRigidBody:disableGravity",
        "Takes gravity off this body. Not in Newton.",
    ),
    Attribute(
        "min_torsional_patch_radius",
        _PER.SHAPE,
        0.0,
        "physxCollision:minTorsionalPatchRadius",
        "Gives an articulation's contacts a spin row that shares the sliding budget, in m.",
        in_newton=True,
    ),
    Attribute(
        "adhesion",
        _PER.SHAPE,
        0.0,
        "newton:steel:adhesion",
        "The pull of each contact point, in N; the two shapes' values add. Not in Newton.",
    ),
    Attribute(
        "adhesion_gap",
        _PER.SHAPE,
        -1.0,
        None,
        "Where set, adhesion is MuJoCo's: it reaches across the sum of the two shapes' values, in "
        "m, and a shape of higher priority gives its own pull alone. Not in Newton.",
    ),
    Attribute(
        "friction_priority",
        _PER.SHAPE,
        0,
        "newton:steel:frictionPriority",
        "Of two shapes, the higher gives the contact its friction, restitution and softness. "
        "Not in Newton.",
    ),
    Attribute(
        "friction_combine_mode",
        _PER.SHAPE,
        -1,
        None,
        "Replaces `friction_combine`: 0 average, 1 min, 2 multiply, 3 max, 4 geometric. Of two "
        "shapes, the higher number counts. Not in Newton.",
    ),
    Attribute(
        "restitution_combine_mode",
        _PER.SHAPE,
        -1,
        None,
        "Likewise for `restitution_combine`. Not in Newton.",
    ),
    Attribute(
        "static_friction_ratio",
        _PER.SHAPE,
        1.0,
        None,
        "Multiplies its sliding friction while a contact does not slip. Not in Newton.",
    ),
    Attribute(
        "directed_friction",
        _PER.SHAPE,
        (1.0, 1.0),
        None,
        "The shares of its sliding friction that act along and across an axis. Not in Newton.",
    ),
    Attribute(
        "directed_friction_axis",
        _PER.SHAPE,
        (0.0, 0.0, 0.0),
        None,
        "That axis, in the shape's frame. Zero takes one that is fixed in the world.",
    ),
    Attribute(
        "surface_velocity",
        _PER.SHAPE,
        (0.0,) * 6,
        None,
        "Moves the surface, and not the shape: m/s, then rad/s about its origin, in its own "
        "axes. Not in Newton.",
    ),
    Attribute(
        "contact_stiffness",
        _PER.SHAPE,
        0.0,
        None,
        "Makes each contact point a spring, in N/m. Those of two such shapes combine as their "
        "restitution would. Not in Newton.",
    ),
    Attribute("contact_damping", _PER.SHAPE, 0.0, None, "That spring's damper, in N·s/m."),
    Attribute(
        "contact_acceleration_spring",
        _PER.SHAPE,
        False,
        None,
        "Counts that spring and damper for each kg of the contact's effective mass.",
    ),
    Attribute(
        "contact_softness",
        _PER.SHAPE,
        RIGID,
        None,
        "The `Softness` of its contacts. All zeros are rigid. Not in Newton.",
    ),
    Attribute(
        "limit_softness",
        _PER.JOINT_DOF,
        RIGID,
        None,
        "The `Softness` of its limits. Not in Newton.",
    ),
    Attribute(
        "limit_margin",
        _PER.JOINT_DOF,
        0.0,
        None,
        "Its limits act this far before their bounds, in m or rad. Not in Newton.",
    ),
    Attribute(
        "equality_softness",
        _PER.JOINT,
        RIGID,
        None,
        "The `Softness` of a joint that closes a loop, or follows another. Not in Newton.",
    ),
    Attribute(
        "joint_friction_load_coefficient",
        _PER.JOINT_DOF,
        0.0,
        "newton:steel:jointFrictionLoadCoefficient",
        "Adds this share of the force and torque through a joint to its dry friction.",
        in_newton=True,
    ),
    Attribute(
        "pair_shape1",
        PER_PAIR,
        -1,
        None,
        "One of two shapes whose contacts have values of their own. Not in Newton.",
        references="shape",
    ),
    Attribute(
        "pair_shape2",
        PER_PAIR,
        -1,
        None,
        "The other. The solver reads both only when it is made.",
        references="shape",
    ),
    Attribute(
        "pair_friction_mode",
        PER_PAIR,
        int(newton.ShapeFrictionMode.SLIDING),
        None,
        "A `newton.ShapeFrictionMode`.",
    ),
    Attribute(
        "pair_friction",
        PER_PAIR,
        (1.0, 0.0, 0.0),
        None,
        "Sliding friction, and spin and rolling friction in m.",
    ),
    Attribute("pair_restitution", PER_PAIR, 0.0, None, "The share of speed that rebounds."),
    Attribute(
        "pair_margin",
        PER_PAIR,
        0.0,
        None,
        "How far apart the two rest, in m, in place of the sum of their margins.",
    ),
    Attribute(
        "pair_friction_across",
        PER_PAIR,
        (-1.0, -1.0),
        None,
        "Sliding and rolling friction on the contact's second axis; -1 is as on the first.",
    ),
    Attribute(
        "pair_adhesion",
        PER_PAIR,
        (-1.0, 0.0),
        None,
        "The pull of each point in N, or -1 for that of the shapes, and its reach in m.",
    ),
    Attribute("pair_softness", PER_PAIR, RIGID, None, "The `Softness` of the pair's contacts."),
    *TENDON_ATTRIBUTES,
    *FORCE_ATTRIBUTES,
)
BY_NAME = {attribute.name: attribute for attribute in ATTRIBUTES}
NOT_IN_NEWTON = tuple(attribute for attribute in ATTRIBUTES if not attribute.in_newton)
# The columns of each table, by its frequency.
TABLES = {
    table.frequency: tuple(each for each in ATTRIBUTES if each.frequency == table.frequency)
    for table in ATTRIBUTES
    if table.is_column
}
_STRUCTS = (Attributes, TendonArrays, JointArrays, DragArrays, ActuatorArrays)
_FIELDS = {name: kind for struct in _STRUCTS for name, kind in field_types(struct).items()}
_LABELLED = ("body", "joint", "shape")


def parts_with(model: newton.Model, attribute: Attribute) -> str:
    """Quote the bodies, shapes or joints where an attribute is off its default. It may be none.

    For a column, quote those that the entries of its table are on.
    """
    array = getattr(getattr(model, "steel", None), attribute.name, None)
    if array is None or not array.size:
        return ""
    if attribute.is_column:
        return _parts_in(model, attribute.frequency)
    values = array.numpy().reshape(len(array), -1)
    entries = np.flatnonzero((values != np.asarray(attribute.default, values.dtype)).any(axis=1))
    if attribute.frequency == _PER.JOINT_DOF:
        entries = np.unique(np.searchsorted(model.joint_qd_start.numpy(), entries, "right") - 1)
    return names(getattr(model, f"{attribute.owner}_label"), entries)


def _parts_in(model: newton.Model, table: str) -> str:
    """Quote the parts of the first kind that a table refers to, or else count its entries."""
    columns = [each for each in TABLES[table] if each.references in _LABELLED]
    for owner in dict.fromkeys(each.references for each in columns):
        own = (getattr(model.steel, c.name, None) for c in columns if c.references == owner)
        indices = np.unique(np.concatenate([*map(host, own)]))
        if (indices >= 0).any():
            return names(getattr(model, f"{owner}_label"), indices[indices >= 0])
    return f"{len(getattr(model.steel, TABLES[table][0].name))} in the model"


def _dtype(attribute: Attribute) -> type:
    """Return the type of its field in the kernels' structs, or else that of its default."""
    dtype: type
    if attribute.name in _FIELDS:
        dtype = _FIELDS[attribute.name].dtype
    elif isinstance(attribute.default, tuple):
        dtype = wp.types.vector(len(attribute.default), wp.float32)
    else:
        dtype = {bool: wp.bool, int: wp.int32, float: wp.float32}[type(attribute.default)]
    return dtype


def _default(attribute: Attribute) -> Any:
    value = attribute.default
    return _dtype(attribute)(*value) if isinstance(value, tuple) else value


def add_entry(builder: newton.ModelBuilder, table: str, **values: Any) -> int:
    """Add an entry to a table such as "pair", and return its index.

    The keywords are its columns, less the table's name. Those that are left out get their defaults.
    """
    entry = {f"steel:{each.name}": _default(each) for each in TABLES[f"steel:{table}"]}
    entry |= {f"steel:{table}_{name}": value for name, value in values.items()}
    return int(next(iter(builder.add_custom_values(**entry).values())))


def _from_degrees(value: float | None, _context: object) -> float | None:
    return None if value is None else math.radians(value)


def register(builder: newton.ModelBuilder) -> None:
    """Add every `steel:` attribute to a builder."""
    for table in TABLES:
        namespace, name = table.split(":")
        label = f"{table}_label" if table == PER_TENDON else None
        builder.add_custom_frequency(
            newton.ModelBuilder.CustomFrequency(name, namespace=namespace, label_attribute=label)
        )
    builder.add_custom_attribute(
        newton.ModelBuilder.CustomAttribute(
            name="tendon_label", namespace="steel", frequency=PER_TENDON, dtype=str, default=""
        )
    )
    for attribute in ATTRIBUTES:
        is_always_read = attribute.in_newton and attribute.frequency == _PER.BODY  # by both solvers
        builder.add_custom_attribute(
            newton.ModelBuilder.CustomAttribute(
                name=attribute.name,
                namespace="steel",
                frequency=attribute.frequency,
                assignment=newton.Model.AttributeAssignment.MODEL,
                dtype=_dtype(attribute),
                default=_default(attribute),
                references=attribute.references,
                usd_attribute_name=attribute.usd_name,
                usd_value_transformer=_from_degrees if attribute.usd_in_degrees else None,
                notify_flags=newton.ModelFlags.NONE if is_always_read else None,
            )
        )


def defaults(model: newton.Model) -> dict[str, wp.array]:
    """Return an array of defaults for each field of `Attributes`, for a model that lacks it."""
    counts = {
        _PER.BODY: model.body_count,
        _PER.SHAPE: model.shape_count,
        _PER.JOINT: model.joint_count,
        _PER.JOINT_DOF: model.joint_dof_count,
    }
    return {
        attribute.name: wp.full(
            0 if attribute.name in _MAY_BE_EMPTY else counts.get(attribute.frequency, 0),
            _default(attribute),
            dtype=_dtype(attribute),
            device=model.device,
        )
        for attribute in ATTRIBUTES
        if attribute.name in field_types(Attributes)
    }
