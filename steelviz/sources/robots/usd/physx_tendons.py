"""Makes tendons of PhysX's fixed ones.

    L = offset + Σ gearing·q    each joint gets forceCoefficient·force

q is in degrees or the stage's lengths. Steel's tendons push each joint by its share of the length,
so one whose two coefficients are not in proportion is left for the report.
"""

import math

import newton
import numpy as np
from pxr import Usd

from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import subtrees
from steelviz.sources.robots.usd.axes import units_of
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz_solver.tendons.building import JointTerm, add_tendon

_ROOT, _AXIS = "PhysxTendonAxisRootAPI", "PhysxTendonAxisAPI"
_IN_PROPORTION = 0.01


def add_physx_tendons(reading: Reading, builder: newton.ModelBuilder, places: Places) -> None:
    joints = [reading.stage.GetPrimAtPath(p) for p, dofs in places.dofs.items() if len(dofs) == 1]
    for root in joints:
        for kind, _, name in (schema.partition(":") for schema in schemas_of(root)):
            if kind != _ROOT:
                continue
            carried = subtrees(builder)[builder.joint_child[places.joint[root.GetPath()]]]
            members = [
                joint
                for joint in joints
                if builder.joint_child[places.joint[joint.GetPath()]] in carried
                and (joint == root or f"{_AXIS}:{name}" in schemas_of(joint))
            ]
            _add(reading, root, members, name, builder, places)


def _add(
    reading: Reading,
    root: Usd.Prim,
    members: list[Usd.Prim],
    name: str,
    builder: newton.ModelBuilder,
    places: Places,
) -> None:
    prefix, metres = f"physxTendon:{name}", reading.metres
    terms, pushes = [], []
    for joint in members:
        reading.accept(joint, f"{_ROOT}:{name}", f"{_AXIS}:{name}", f"{prefix}:jointAxis")
        (dof,) = places.dofs[joint.GetPath()].values()
        unit, natural, _ = units_of(reading, places.axes[dof].slides)
        gearing = reading.numbers(joint, f"{prefix}:gearing", (1.0,))[0]
        terms.append(JointTerm(dof, gearing * metres / unit))
        push = reading.numbers(joint, f"{prefix}:forceCoefficient", (1.0,))[0]
        pushes.append(push * metres / natural)
    shares = np.array([term.coefficient for term in terms])
    ratio = float(shares @ pushes / (shares @ shares or 1.0))
    offset, rest = (
        reading.number(root, f"{prefix}:{k}", unit=metres) for k in ("offset", "restLength")
    )
    lower = reading.number(root, f"{prefix}:lowerLimit", unit=metres, default=-math.inf)
    upper = reading.number(root, f"{prefix}:upperLimit", unit=metres, default=math.inf)
    stiffness, damping, at_limits = (
        reading.number(root, f"{prefix}:{gain}", unit=reading.kilograms * ratio)
        for gain in ("stiffness", "damping", "limitStiffness")
    )
    if not reading.get(root, f"{prefix}:tendonEnabled", default=True):
        return
    if ratio <= 0.0 or not np.allclose(ratio * shares, pushes, rtol=_IN_PROPORTION, atol=0.0):
        text = f"The tendon `{name}`, whose forceCoefficient is not in proportion to its gearing."
        reading.note(Kind.LOST, text, root)
        return
    if stiffness or damping:
        slack = {"rest_lower": rest - offset, "rest_upper": rest - offset}
        add_tendon(builder, terms, name, stiffness=stiffness, damping=damping, **slack)
    if at_limits and lower <= upper:
        slack = {"rest_lower": lower - offset, "rest_upper": upper - offset}
        add_tendon(builder, terms, f"{name}:limits", stiffness=at_limits, **slack)
