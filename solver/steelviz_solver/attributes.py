"""The model's `steel:` attributes: Newton's seven, and ours for adhesion, gravity and friction."""

import math
from typing import Any, NamedTuple

import newton
import warp as wp

from steelviz_solver.data.inputs import Attributes
from steelviz_solver.data.records import field_types

_PER = newton.Model.AttributeFrequency
PER_PAIR = "steel:pair"


class Attribute(NamedTuple):
    """Describes one `steel:` attribute of the model."""

    name: str
    frequency: newton.Model.AttributeFrequency | str
    default: float | bool | tuple[float, ...]
    usd_name: str | None
    help: str


ATTRIBUTES = (
    Attribute(
        "rigid_body_angular_damping",
        _PER.BODY,
        0.05,
        "physxRigidBody:angularDamping",
        "Slows the turning of a free body or a floating base, in 1/s.",
    ),
    Attribute(
        "rigid_body_linear_damping",
        _PER.BODY,
        0.0,
        "physxRigidBody:linearDamping",
        "Slows its travel, in 1/s.",
    ),
    Attribute(
        "rigid_body_max_linear_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxLinearVelocity",
        "Caps a free body's speed along each world axis, in m/s.",
    ),
    Attribute(
        "rigid_body_max_angular_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxAngularVelocity",
        "Caps its speed about each world axis, in rad/s.",
    ),
    Attribute(
        "rigid_body_max_depenetration_velocity",
        _PER.BODY,
        math.inf,
        "physxRigidBody:maxDepenetrationVelocity",
        "Caps the speed at which an overlap is pushed apart, in m/s.",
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
    ),
    Attribute(
        "pair_shape1",
        PER_PAIR,
        -1,
        None,
        "One of two shapes whose contacts have values of their own. Not in Newton.",
    ),
    Attribute(
        "pair_shape2", PER_PAIR, -1, None, "The other. The solver reads both only when it is made."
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
                references="shape" if attribute.name.startswith("pair_shape") else None,
                usd_attribute_name=attribute.usd_name,
            )
        )


def defaults(model: newton.Model) -> dict[str, wp.array]:
    """Return an array of defaults for each attribute, for a model built without them."""
    counts = {
        _PER.BODY: model.body_count,
        _PER.SHAPE: model.shape_count,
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
