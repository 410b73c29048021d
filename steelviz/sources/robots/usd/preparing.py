"""Rewrites a stage so that each body and collider is a prim of its own, with plain values."""

import re
from pathlib import Path

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade

from steelviz.sim.data import limits
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import check_count, fault
from steelviz.sources.robots.usd.reading import all_prims, schemas_of

_OF_AN_INSTANCER = (
    "positions",
    "orientations",
    "orientationsf",
    "scales",
    "protoIndices",
    "ids",
    "invisibleIds",
    "velocities",
    "angularVelocities",
    "prototypes",
)
_VELOCITIES = {"velocities": "physics:velocity", "angularVelocities": "physics:angularVelocity"}
_OF_A_COLLIDER = re.compile(
    r"physics:(collisionEnabled|approximation)|physx\w*Collision:|newton:(contact|maxHull|sdf)"
)
_MOST_DRAWN = 1000  # instances of one instancer that has no physics


def prepare(path: Path, stage: Usd.Stage, notes: Notes) -> None:
    _hold_animations(stage, notes)
    _expand_instancers(path, stage, notes)
    _hand_down_colliders(stage)


def editable(stage: Usd.Stage, path: Sdf.Path) -> Usd.Prim:
    """Return a prim, after making plain prims of the instances that it lies in."""
    if stage.GetPrimAtPath(path).IsInstanceProxy():
        for above in path.GetPrefixes()[:-1]:
            if (prim := stage.GetPrimAtPath(above)).IsInstance():
                prim.SetInstanceable(False)
    return stage.GetPrimAtPath(path)


def _is_simulated(prim: Usd.Prim) -> bool:
    schemas = UsdPhysics.RigidBodyAPI, UsdPhysics.CollisionAPI
    return bool(prim.IsA(UsdPhysics.Joint) or any(map(prim.HasAPI, schemas)))


def _hold_animations(stage: Usd.Stage, notes: Notes) -> None:
    """Give each attribute that has time samples its value at the stage's start."""
    layer, sampled = stage.GetRootLayer(), list[Sdf.Path]()
    if not layer.ListAllTimeSamples():
        return
    layer.Traverse(
        "/", lambda at: sampled.append(at) if layer.GetNumTimeSamplesForPath(at) else None
    )
    for at in sampled:
        if not (attribute := stage.GetAttributeAtPath(at)):
            continue
        first, prim = attribute.Get(stage.GetStartTimeCode()), attribute.GetPrim()
        varies = any(attribute.Get(time) != first for time in attribute.GetTimeSamples())
        if varies and any(map(_is_simulated, all_prims(prim))):
            text = f"The animation of `{at.name}`, which keeps its first value."
            notes.add(Kind.LOST, text, prim.GetName())
        attribute.Clear()
        if first is not None:
            attribute.Set(first)


def _expand_instancers(path: Path, stage: Usd.Stage, notes: Notes) -> None:
    count = sum(1 for _ in all_prims(stage.GetPseudoRoot()))
    for _ in range(limits.ROBOT_NESTING):
        if not (found := _outer_instancers(stage)):
            return
        for at in found:
            instancer = UsdGeom.PointInstancer(editable(stage, at))
            prototypes = instancer.GetPrototypesRel().GetTargets()
            chosen = np.array(instancer.GetProtoIndicesAttr().Get() or (), int)
            if not all(stage.GetPrimAtPath(p) and not at.HasPrefix(p) for p in prototypes):
                raise fault(path, f"a prototype of {at} is missing, or holds the instancer itself")
            if ((chosen < 0) | (chosen >= len(prototypes))).any():
                raise fault(path, f"protoIndices of {at} names a prototype that it does not have")
            every = Usd.TraverseInstanceProxies(Usd.PrimAllPrimsPredicate)
            parts = [list(Usd.PrimRange(stage.GetPrimAtPath(p), every)) for p in prototypes]
            if len(chosen) > _MOST_DRAWN and not any(_is_simulated(p) for ps in parts for p in ps):
                text = f"An instancer of over {_MOST_DRAWN:,} shapes with no physics is not drawn."
                notes.add(Kind.CHANGED, text, at.name)
                instancer.GetPrim().SetActive(False)
                continue
            sizes = np.array([len(prims) for prims in parts], int)
            bodies = np.array([sum(p.HasAPI(UsdPhysics.RigidBodyAPI) for p in ps) for ps in parts])
            count += int(sizes[chosen].sum())
            check_count(path, "bodies", int(bodies[chosen].sum()), limits.ROBOT_BODIES)
            check_count(path, "prims", count, limits.ROBOT_PRIMS)
            _expand(path, instancer, [prototypes[index] for index in chosen])
    raise fault(path, "its instancers hold each other without end")


def _outer_instancers(stage: Usd.Stage) -> list[Sdf.Path]:
    found = []
    prims = iter(Usd.PrimRange(stage.GetPseudoRoot(), Usd.TraverseInstanceProxies()))
    for prim in prims:
        if prim.IsA(UsdGeom.PointInstancer):
            found.append(prim.GetPath())
            prims.PruneChildren()
    return found


def _expand(path: Path, instancer: UsdGeom.PointInstancer, prototypes: list[Sdf.Path]) -> None:
    """Make an instancer a plain group, with a reference to its prototype for each instance."""
    top, time = instancer.GetPrim(), Usd.TimeCode.Default()
    stage = top.GetStage()
    poses = instancer.ComputeInstanceTransformsAtTime(
        time, time, UsdGeom.PointInstancer.IncludeProtoXform, UsdGeom.PointInstancer.IgnoreMask
    )
    if len(poses) != len(prototypes):
        raise fault(path, f"the arrays of the instancer {top.GetPath()} differ in length")
    shown = instancer.ComputeMaskAtTime(time) or [True] * len(poses)
    speeds = {name: top.GetAttribute(plural).Get() for plural, name in _VELOCITIES.items()}
    for child in top.GetAllChildren():
        if not child.IsA(UsdShade.Material) and not _holds_only_materials(child):
            child.SetActive(False)
    for name in _OF_AN_INSTANCER:
        top.RemoveProperty(name)
    top.SetTypeName("Xform")
    for index in np.flatnonzero(shown).tolist():
        copy = stage.DefinePrim(top.GetPath().AppendChild(f"{top.GetName()}_{index}"))
        copy.GetReferences().AddInternalReference(prototypes[index])
        copy.SetActive(True)
        UsdGeom.Xformable(copy).MakeMatrixXform().Set(poses[index])
        back = poses[index].RemoveScaleShear().GetInverse()  # a body's are in its own axes
        for name, values in speeds.items():
            if values and index < len(values):
                speed = Gf.Vec3f(back.TransformDir(Gf.Vec3d(values[index])))
                copy.CreateAttribute(name, Sdf.ValueTypeNames.Vector3f).Set(speed)


def _holds_only_materials(prim: Usd.Prim) -> bool:
    return all(child.IsA(UsdShade.Material) for child in prim.GetAllChildren() or [prim])


def _hand_down_colliders(stage: Usd.Stage) -> None:
    """Make colliders of the shapes under a group that is marked as one, as PhysX does."""
    groups = [
        prim.GetPath()
        for prim in all_prims(stage.GetPseudoRoot())
        if prim.HasAPI(UsdPhysics.CollisionAPI) and prim.GetTypeName() in ("Xform", "Scope", "")
    ]
    for at in groups:
        inside = list(all_prims(stage.GetPrimAtPath(at)))[1:]
        shapes = [prim.GetPath() for prim in inside if prim.IsA(UsdGeom.Gprim)]
        if not shapes:
            continue
        if any(prim.HasAPI(UsdPhysics.CollisionAPI) for prim in inside):
            shapes = []  # the file has chosen among them
        group = editable(stage, at)
        schemas = [name for name in schemas_of(group) if "Collision" in name]
        values = [a for a in group.GetAuthoredAttributes() if _OF_A_COLLIDER.match(a.GetName())]
        for shape in (editable(stage, place) for place in shapes):
            for schema in schemas:
                shape.AddAppliedSchema(schema)
            for attribute in values:
                attribute.FlattenTo(shape)
        for schema in schemas:
            group.RemoveAppliedSchema(schema)
        for attribute in values:
            attribute.Block()
