"""A new layer over a stage, and the prims that the run's parts come from."""

import re
from collections import defaultdict
from typing import Any

from pxr import Sdf, Usd, UsdGeom, UsdPhysics

from steelviz.export.edits import EditedModel
from steelviz.export.writer import NOT_IN_THE_FILE, CannotHoldError
from steelviz.sources.robots.report import Notes
from steelviz.sources.robots.robot import Robot
from steelviz.sources.robots.usd.preparing import editable
from steelviz.sources.robots.usd.reading import Reading, value_of
from steelviz.sources.robots.usd.stage import open_stage

FLOAT = Sdf.ValueTypeNames.Float

_NO_PRIM = "that part has no prim of its own: steelviz or a PointInstancer makes it"
_OF_THE_STAGE = (  # USD reads these from the top layer alone
    *("upAxis", "metersPerUnit", "kilogramsPerUnit", "defaultPrim"),
    *("startTimeCode", "endTimeCode", "timeCodesPerSecond", "framesPerSecond"),
)


class Overlay:
    def __init__(self, robot: Robot, edited: EditedModel) -> None:
        self.edited = edited
        self.source = Reading(open_stage(robot.path, Notes())[0], Notes())  # with no edits
        below = self.source.stage.GetRootLayer()
        self.layer = Sdf.Layer.CreateAnonymous(".usda")
        for key in filter(below.pseudoRoot.HasInfo, _OF_THE_STAGE):
            self.layer.pseudoRoot.SetInfo(key, below.pseudoRoot.GetInfo(key))
        self.layer.subLayerPaths.append(below.identifier)
        self.stage = Usd.Stage.Open(self.layer)
        self._named: dict[str, list[Usd.Prim]] = defaultdict(list)
        for prim in self.source.prims:
            for label in (prim.GetName(), str(prim.GetPath())):
                self._named[label].append(prim)

    def as_read(self, kind: str, part: int) -> Usd.Prim:
        """Return a part's prim in the source."""
        label = self.edited.labels(kind)[part]
        label = re.sub(r"(#\d+)+$" if kind == "shape" else ":2$", "", label)
        found = [prim for prim in self._named.get(label, ()) if _is_a(prim, kind)]
        if kind == "shape" and len(found) > 1:  # one that is only drawn may have the same name
            found = [prim for prim in found if prim.HasAPI(UsdPhysics.CollisionAPI)]
        if not found and (kind, label) == ("shape", "floor"):
            raise CannotHoldError(NOT_IN_THE_FILE)
        if len(found) != 1:
            raise CannotHoldError(_NO_PRIM)
        return found[0]

    def prim(self, kind: str, part: int) -> Usd.Prim:
        return self.editable(self.as_read(kind, part))

    def editable(self, prim: Usd.Prim) -> Usd.Prim:
        return editable(self.stage, prim.GetPath())

    def scene(self) -> Usd.Prim:
        if self.source.scene is not None:
            return self.editable(self.source.scene)
        return UsdPhysics.Scene.Define(self.stage, "/PhysicsScene").GetPrim()

    def set_any(self, prim: Usd.Prim, values: dict[str, float], schema: str) -> None:
        """Set one quantity under each of its names that the prim has.

        With none, it takes the name of the simulator that the stage is for, or else the first.
        `schema` is applied with that, after the simulator's name.
        """
        names = [name for name in values if value_of(prim, name) is not None]
        if not names:
            source = self.source
            family = "mjc" if source.is_for_mujoco else "physx" if source.is_for_physx else "newton"
            names = [next((name for name in values if name.startswith(family)), next(iter(values)))]
            axis = re.match(r"physxJointAxis:(\w+)", names[0])
            if names[0].startswith(family):
                own = f"PhysxJointAxisAPI:{axis[1]}" if axis else f"{family.title()}{schema}"
                prim.AddAppliedSchema(own)
        for name in names:
            set_attribute(prim, name, values[name], number_type(name))


def number_type(name: str) -> Sdf.ValueTypeName:
    return Sdf.ValueTypeNames.Double if name.startswith("mjc:") else FLOAT


def set_attribute(prim: Usd.Prim, name: str, value: Any, kind: Sdf.ValueTypeName = FLOAT) -> None:
    (prim.GetAttribute(name) or prim.CreateAttribute(name, kind, custom=False)).Set(value)


def _is_a(prim: Usd.Prim, kind: str) -> bool:
    if kind == "body":
        return bool(prim.HasAPI(UsdPhysics.RigidBodyAPI))
    if kind == "tendon":
        return bool(prim.GetTypeName() == "MjcTendon")
    return bool(prim.IsA(UsdPhysics.Joint if kind == "joint" else UsdGeom.Gprim))
