"""The model's `steel:` attributes: Newton's seven, and ours for adhesion and gravity."""

import math
from typing import NamedTuple

import newton
import warp as wp

from steelviz_solver.data.given import Attributes
from steelviz_solver.data.records import field_types

_PER = newton.Model.AttributeFrequency


class Attribute(NamedTuple):
    name: str
    frequency: newton.Model.AttributeFrequency
    default: float | bool
    usd_name: str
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
        "joint_friction_load_coefficient",
        _PER.JOINT_DOF,
        0.0,
        "newton:steel:jointFrictionLoadCoefficient",
        "Adds this share of the force and torque through a joint to its dry friction.",
    ),
)


def _dtype(attribute: Attribute) -> type:
    dtype: type = field_types(Attributes)[attribute.name].dtype
    return dtype


def register(builder: newton.ModelBuilder) -> None:
    for attribute in ATTRIBUTES:
        builder.add_custom_attribute(
            newton.ModelBuilder.CustomAttribute(
                name=attribute.name,
                namespace="steel",
                frequency=attribute.frequency,
                assignment=newton.Model.AttributeAssignment.MODEL,
                dtype=_dtype(attribute),
                default=attribute.default,
                usd_attribute_name=attribute.usd_name,
            )
        )


def defaults(model: newton.Model) -> dict[str, wp.array]:
    """Stand-ins, for a model that was built without the attributes."""
    counts = {
        _PER.BODY: model.body_count,
        _PER.SHAPE: model.shape_count,
        _PER.JOINT_DOF: model.joint_dof_count,
    }
    return {
        attribute.name: wp.full(
            counts[attribute.frequency],
            attribute.default,
            dtype=_dtype(attribute),
            device=model.device,
        )
        for attribute in ATTRIBUTES
    }
