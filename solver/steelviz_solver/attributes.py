"""The model's `steel:` attributes: Newton's seven, and ours for adhesion, gravity and friction."""

import math
from typing import Any, NamedTuple

import newton
import numpy as np
import warp as wp

from steelviz_solver.data.inputs import Attributes
from steelviz_solver.data.records import field_types
from steelviz_solver.inspection import names

_PER = newton.Model.AttributeFrequency
PER_PAIR = "steel:pair"


class Attribute(NamedTuple):
    """Describes one `steel:` attribute of the model."""

    name: str
    frequency: newton.Model.AttributeFrequency | str
    default: float | bool | tuple[float, ...]
    usd_name: str | None
    help: str
    # What its values are indices of, such as "shape" or "joint_dof". Copies of a model shift them.
    references: str | None = None
    in_newton: bool = False  # Newton's solver has it too

    @property
    def owner(self) -> str:
        """The kind of part that names an entry: "body", "shape", "joint" or "pair"."""
        return getattr(self.frequency, "name", "pair").lower().removesuffix("_dof")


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
        "friction_priority",
        _PER.SHAPE,
        0,
        "newton:steel:frictionPriority",
        "Of two shapes, the higher gives the contact its friction and restitution. Not in Newton.",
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
)
BY_NAME = {attribute.name: attribute for attribute in ATTRIBUTES}
NOT_IN_NEWTON = tuple(attribute for attribute in ATTRIBUTES if not attribute.in_newton)


def parts_with(model: newton.Model, attribute: Attribute) -> str:
    """Quote the bodies, shapes or joints where an attribute is off its default. It may be none."""
    array = getattr(getattr(model, "steel", None), attribute.name, None)
    if array is None or not array.size:
        return ""
    values = array.numpy().reshape(len(array), -1)
    entries = np.flatnonzero((values != np.asarray(attribute.default, values.dtype)).any(axis=1))
    if attribute.frequency == _PER.JOINT_DOF:
        entries = np.unique(np.searchsorted(model.joint_qd_start.numpy(), entries, "right") - 1)
    return names(getattr(model, f"{attribute.owner}_label"), entries)


def _dtype(attribute: Attribute) -> type:
    dtype: type = field_types(Attributes)[attribute.name].dtype
    return dtype


def _default(attribute: Attribute) -> Any:
    value = attribute.default
    return wp.vec3(*value) if isinstance(value, tuple) else value


def register(builder: newton.ModelBuilder) -> None:
    """Add every `steel:` attribute to a builder."""
    builder.add_custom_frequency(newton.ModelBuilder.CustomFrequency("pair", namespace="steel"))
    for attribute in ATTRIBUTES:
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
            )
        )


def defaults(model: newton.Model) -> dict[str, wp.array]:
    """Return an array of defaults for each attribute, for a model built without them."""
    counts = {
        _PER.BODY: model.body_count,
        _PER.SHAPE: model.shape_count,
        _PER.JOINT: model.joint_count,
        _PER.JOINT_DOF: model.joint_dof_count,
        PER_PAIR: 0,
    }
    return {
        attribute.name: wp.full(
            counts[attribute.frequency],
            _default(attribute),
            dtype=_dtype(attribute),
            device=model.device,
        )
        for attribute in ATTRIBUTES
    }
