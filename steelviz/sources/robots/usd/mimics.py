"""Couples joints, as Newton's and PhysX's mimics and MuJoCo's joint equalities do."""

from bisect import bisect_right

import newton
import numpy as np
from numpy.polynomial import Polynomial
from pxr import Sdf, Usd

from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.usd.axes import units_of
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.reading import Reading, schemas_of

_JOINT_EQUALITY = 2  # as Newton numbers them


def add_mimics(reading: Reading, builder: newton.ModelBuilder, places: Places) -> None:
    for path in places.dofs:
        prim = reading.stage.GetPrimAtPath(path)
        if reading.has(prim, "NewtonMimicAPI") | reading.has(prim, "MjcEqualityJointAPI"):
            _add_newtons(reading, prim, builder, places)
            continue
        for schema in schemas_of(prim):
            kind, _, name = schema.partition(":")
            if kind == "PhysxMimicJointAPI":
                reading.accept(prim, schema)
                _add_physx(reading, prim, name, builder, places)


def _add_newtons(
    reading: Reading, prim: Usd.Prim, builder: newton.ModelBuilder, places: Places
) -> None:
    """follower - its ref = a polynomial of (leader - its ref). Newton's offset is in degrees."""
    leaders = [*reading.targets(prim, "newton:mimicJoint"), *reading.targets(prim, "mjc:target")]
    follower, leader = places.dof_of(prim.GetPath()), places.dof_of((*leaders, Sdf.Path())[0])
    if follower is None or (leaders and leader is None):
        reading.note(Kind.LOST, "A mimic whose joints are not two slides or hinges.", prim)
        return
    unit, natural, _ = units_of(reading, places.axes[follower].slides)
    offset = reading.number(prim, "mjc:coef0")
    offset = reading.number(prim, "newton:mimicCoef0", unit=unit / natural, default=offset)
    ratio = reading.number(prim, "newton:mimicCoef1", "mjc:coef1", default=1.0)
    higher = [reading.number(prim, f"mjc:coef{power}") for power in (2, 3, 4)]
    travel = Polynomial([0.0])
    if leader is not None:
        axis = places.axes[leader]
        travel = Polynomial([-axis.reference, 1.0]) / units_of(reading, axis.slides)[1]
    relation = natural * Polynomial([offset, ratio, *higher])(travel)
    if reading.get(prim, "newton:mimicEnabled", default=True):
        relation += places.axes[follower].reference
        _couple(builder, follower, leader, relation.trim(), reading.name(prim))


def _add_physx(
    reading: Reading, prim: Usd.Prim, name: str, builder: newton.ModelBuilder, places: Places
) -> None:
    """follower + gearing·leader + offset = 0, in degrees and the stage's lengths."""
    prefix = f"physxMimicJoint:{name}"
    target = (*reading.targets(prim, f"{prefix}:referenceJoint"), Sdf.Path())[0]
    follower = places.dof_of(prim.GetPath(), name)
    leader = places.dof_of(
        target, reading.get(prim, f"{prefix}:referenceJointAxis", default="rotX")
    )
    if follower is None or leader is None:
        reading.note(Kind.LOST, "A mimic whose joints are not two slides or hinges.", prim)
        return
    own, other = (units_of(reading, places.axes[dof].slides)[0] for dof in (follower, leader))
    offset = reading.number(prim, f"{prefix}:offset", unit=-own)
    ratio = -reading.number(prim, f"{prefix}:gearing", default=1.0) * own / other
    _couple(builder, follower, leader, Polynomial([offset, ratio]), reading.name(prim))
    springs = [reading.number(prim, f"{prefix}:{k}") for k in ("naturalFrequency", "dampingRatio")]
    if min(springs) > 0.0:
        reading.note(Kind.CHANGED, "A mimic with a natural frequency is rigid.", prim)


def _couple(
    builder: newton.ModelBuilder,
    follower: int,
    leader: int | None,
    relation: Polynomial,
    label: str,
) -> None:
    """Add a mimic, or an equality where Newton's mimics cannot say it."""
    dofs = follower, -1 if leader is None else leader
    own, other = (bisect_right(builder.joint_qd_start, dof) - 1 for dof in dofs)
    coefficients = np.pad(relation.coef, (0, 5 - len(relation.coef))).tolist()
    if (
        leader is not None
        and own != other
        and relation.degree() <= 1
        and sum(builder.joint_dof_dim[own]) == sum(builder.joint_dof_dim[other]) == 1
        and builder.joint_articulation[own] == builder.joint_articulation[other]
        and builder.joint_mimic_joint[own] == builder.joint_mimic_joint[other] == -1
        and own not in builder.joint_mimic_joint
    ):
        builder.set_joint_mimic(own, other, coeffs=coefficients[:2])
        return
    columns = {
        "type": _JOINT_EQUALITY,
        "joint1": own,
        "joint2": other,
        "joint1_dof": dofs[0],
        "joint2_dof": dofs[1],
        "polycoef": coefficients,
        "label": label,
        "enabled": True,
        "world": builder.current_world,
    }
    builder.add_custom_values(
        **{f"mujoco:equality_constraint_{name}": value for name, value in columns.items()}
    )
