"""Imports the joints that close loops.

Where one joins two trees, the importer would add its bodies twice. So they are taken off the stage
before the import, and added to the model after it.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import newton
import numpy as np
from pxr import Gf, Usd, UsdGeom, UsdPhysics
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import WORLD, transform
from steelviz.sources.robots.usd.trees import body_of

_ADDERS = {
    "PhysicsRevoluteJoint": newton.ModelBuilder.add_joint_revolute,
    "PhysicsSphericalJoint": newton.ModelBuilder.add_joint_ball,
    "PhysicsFixedJoint": newton.ModelBuilder.add_joint_fixed,
}
_Y_TO_Z = Pose(np.zeros(3), Rotation.from_euler("x", 90.0, degrees=True))


@dataclass(frozen=True)
class LoopJoint:
    path: str
    kind: str
    axis: str | None
    ends: Sequence[tuple[str, Pose]]  # a body's path and the anchor on it; the world's comes first


def take_closures(stage: Usd.Stage, notes: Notes) -> list[LoopJoint]:
    closures = []
    for prim in list(stage.Traverse()):
        joint = UsdPhysics.Joint(prim)
        if not (joint and joint.GetExcludeFromArticulationAttr().Get()):
            continue
        if prim.GetTypeName() not in _ADDERS:
            text = "Joints that close a loop, and are not revolute, spherical or fixed."
            notes.add(Kind.LOST, text, prim.GetName())
        elif joint.GetJointEnabledAttr().Get():
            ends = sorted((_end(prim, side) for side in "01"), key=lambda end: bool(end[0]))
            is_hinge = prim.IsA(UsdPhysics.RevoluteJoint)
            axis = prim.GetAttribute("physics:axis").Get() if is_hinge else None
            closures.append(LoopJoint(str(prim.GetPath()), prim.GetTypeName(), axis, ends))
            text = "A joint closes a loop, and so has no drive or limit."
            notes.add(Kind.CHANGED, text, prim.GetName())
        prim.SetActive(False)
    return closures


def add_closures(
    builder: newton.ModelBuilder, closures: Sequence[LoopJoint], bodies: Mapping[str, int]
) -> None:
    for closure in closures:
        (parent, outer), (child, inner) = closure.ends
        if not child:
            continue  # both sides are static
        with warnings.catch_warnings(action="ignore"):  # at a second joint between two bodies
            _ADDERS[closure.kind](
                builder,
                bodies[parent] if parent else -1,
                bodies[child],
                parent_xform=transform(outer),
                child_xform=transform(inner),
                label=closure.path,
                **({"axis": closure.axis} if closure.axis else {}),
            )


def _end(joint: Usd.Prim, side: str) -> tuple[str, Pose]:
    stage, placing = joint.GetStage(), UsdGeom.XformCache().GetLocalToWorldTransform
    relationship = joint.GetRelationship(f"physics:body{side}")
    anchor = Gf.Matrix4d().SetTransform(
        Gf.Rotation(Gf.Quatd(joint.GetAttribute(f"physics:localRot{side}").Get())),
        Gf.Vec3d(joint.GetAttribute(f"physics:localPos{side}").Get()),
    )
    for target in relationship.GetTargets()[:1]:
        frame = placing(stage.GetPrimAtPath(target))
        place = frame.Transform(anchor.ExtractTranslation())  # the frame's scale moves the anchor
        anchor = (anchor * frame.RemoveScaleShear()).SetTranslateOnly(place)
    if body := body_of(stage, relationship):
        return body, _pose(placing(stage.GetPrimAtPath(body))).inverse() * _pose(anchor)
    return body, (_Y_TO_Z if UsdGeom.GetStageUpAxis(stage) == "Y" else WORLD) * _pose(anchor)


def _pose(matrix: Gf.Matrix4d) -> Pose:
    turn = matrix.RemoveScaleShear().ExtractRotationQuat()
    return Pose.of([*matrix.ExtractTranslation(), *turn.GetImaginary(), turn.GetReal()])
