"""Writes a layer that has the robot's stage as its sublayer, and holds only what was edited."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pxr import Gf, Sdf, Usd, UsdGeom, UsdPhysics, UsdShade
from scipy.spatial.transform import Rotation

from steelviz.export.edits import PLACES, Edit, EditedModel
from steelviz.export.usd.joints import write_joint, write_tendon
from steelviz.export.usd.overlay import Overlay, number_type, set_attribute
from steelviz.export.writer import CannotHoldError, Writer, path_from, unified
from steelviz.sim.model.mjspec.bodies import principal_axes
from steelviz.sim.model.mjspec.conversion import decimal
from steelviz.sim.model.mjspec.shapes import condim_of
from steelviz.sim.settings.overrides import SOFTNESS
from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.robot import Robot
from steelviz.sources.robots.usd.reading import schemas_of, value_of
from steelviz.sources.robots.usd.softness import read_softness
from steelviz.sources.robots.usd.stage import quietly

_TYPES = Sdf.ValueTypeNames
_RATES = ("newton:timeStepsPerSecond", "physxScene:timeStepsPerSecond")
_STEP = "mjc:option:timestep"


class UsdWriter(Writer):
    format, suffixes = "USD", (".usda", ".usd", ".usdc")
    why_not_replace = "a USD stage takes its edits as a layer over it"

    def __init__(self, robot: Robot, edited: EditedModel) -> None:
        super().__init__()
        with quietly():
            self._overlay = Overlay(robot, edited)
        self._path, self._edited, self._source = robot.path.absolute(), edited, self._overlay.source
        self._materials: dict[tuple[object, ...], UsdShade.Material] = {}
        is_y_up = UsdGeom.GetStageUpAxis(self._source.stage) == "Y"
        self._to_stage = Pose(np.zeros(3), Rotation.from_euler("x", -90.0 * is_y_up, degrees=True))

    def write(self, edit: Edit) -> None:
        writers: dict[str, Callable[[Edit], None]] = {
            "joint": partial(write_joint, self._overlay),
            "tendon": partial(write_tendon, self._overlay),
            "world": self._write_gravity,
            "collide": self._write_filter,
            "shape": self._write_surface,
            "body": self._write_body,
        }
        with quietly():
            (self._write_softness if edit.key in SOFTNESS else writers[edit.kind])(edit)

    def set_step(self, dt: float) -> None:
        source, rate = self._source, round(1.0 / dt)
        is_whole = abs(rate * dt - 1.0) < 1e-12
        rates = [name for name in _RATES if source.get(source.scene, name) is not None]
        if not is_whole and (rates or not source.is_for_mujoco):
            raise CannotHoldError("the stage counts a whole number of steps in a second")
        scene = self._overlay.scene()
        if source.is_for_mujoco or source.get(source.scene, _STEP) is not None:
            set_attribute(scene, _STEP, dt, number_type(_STEP))
        elif not rates:
            rates = [_RATES[source.is_for_physx]]
            scene.AddAppliedSchema("PhysxSceneAPI" if source.is_for_physx else "NewtonSceneAPI")
        for name in rates:
            set_attribute(scene, name, rate, _TYPES.UInt if "physx" in name else _TYPES.Int)

    def content(self, target: Path) -> bytes:
        layer = self._layer_at(target)
        if target.suffix.lower() != ".usdc":
            return str(layer.ExportToString()).encode()
        with TemporaryDirectory(prefix="steelviz-") as folder:
            layer.Export(str(binary := Path(folder, "layer.usdc")))
            return binary.read_bytes()

    def difference(self, target: Path) -> str:
        return unified("", self._layer_at(target).ExportToString().rstrip(), "(new)", target.name)

    def _layer_at(self, target: Path) -> Sdf.Layer:
        layer, way = Sdf.Layer.CreateAnonymous(".usda"), path_from(target.parent, self._path)
        layer.TransferContent(self._overlay.layer)
        is_anchored = Path(way).is_absolute() or way.startswith("../")
        layer.subLayerPaths = [way if is_anchored else f"./{way}"]
        return layer

    def _write_gravity(self, _: Edit) -> None:
        gravity = self._to_stage.direction(decimal(self._edited.now("gravity")[0])).round(12)
        scene, strength = UsdPhysics.Scene(self._overlay.scene()), float(np.linalg.norm(gravity))
        if strength:
            scene.CreateGravityDirectionAttr(Gf.Vec3f(*gravity / strength + 0.0))
        scene.CreateGravityMagnitudeAttr(strength / self._source.metres)
        for name in ("newton:gravityEnabled", "mjc:flag:gravity"):
            if value_of(scene.GetPrim(), name) is False:
                set_attribute(scene.GetPrim(), name, True)

    def _write_filter(self, edit: Edit) -> None:
        edited, overlay = self._edited, self._overlay
        pairs = edited.changed_pairs(edit)
        if any(pair in edited.pairs for pair in pairs):
            raise CannotHoldError("a layer can add a filter, but a joint or a group keeps its own")

        def owner(shape: int) -> Usd.Prim:
            body = int(edited.geometry.shapes.body[shape])
            return overlay.as_read("body", body) if body >= 0 else overlay.as_read("shape", shape)

        for first, second in dict.fromkeys((owner(a), owner(b)) for a, b in pairs):
            filters = UsdPhysics.FilteredPairsAPI.Apply(overlay.editable(first))
            filters.CreateFilteredPairsRel().AddTarget(second.GetPath())

    def _write_body(self, edit: Edit) -> None:
        edited, body = self._edited, edit.part
        if edit.key in PLACES:
            self._move_tree(body)
            return
        prim = self._overlay.prim("body", body)
        if edit.key == "gravity":
            if self._source.is_for_physx:
                prim.AddAppliedSchema("PhysxRigidBodyAPI")
            is_off = bool(edited.now(edit.array)[body])
            set_attribute(prim, "physxRigidBody:disableGravity", is_off, _TYPES.Bool)
        elif edit.key == "kinematic":
            is_on = bool(edited.run.value(edited.name(edit)))
            UsdPhysics.RigidBodyAPI(prim).CreateKinematicEnabledAttr(is_on)
        else:
            self._write_mass(prim, body)

    def _write_mass(self, prim: Usd.Prim, body: int) -> None:
        """Write all of it, since each reader works out in its own way what is left unsaid."""
        edited, metres, kilograms = self._edited, self._source.metres, self._source.kilograms
        mass = UsdPhysics.MassAPI.Apply(prim)
        moments, axes = principal_axes(decimal(edited.now("body_inertia")[body]))
        scale = Gf.Transform(UsdGeom.XformCache().GetLocalToWorldTransform(prim)).GetScale()
        centre = decimal(edited.now("body_com")[body]) / metres / np.array(scale)
        mass.CreateMassAttr(edited.number("body_mass", body) / kilograms)
        mass.CreateCenterOfMassAttr(Gf.Vec3f(*centre))
        mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*moments / (kilograms * metres**2)))
        mass.CreatePrincipalAxesAttr(Gf.Quatf(*axes.tolist()))
        if value_of(prim, "newton:inertia") is not None:
            prim.GetAttribute("newton:inertia").Block()

    def _move_tree(self, root: int) -> None:
        """Move each body of a tree, since USD places all of them in the world."""
        geometry, overlay = self._edited.geometry, self._overlay
        if geometry.joints.kind[geometry.bodies.joint[root]] not in ("free", "fixed"):
            raise CannotHoldError("that tree's joint to the world would stay behind")
        move = self._to_stage * self._edited.movement(root) * self._to_stage.inverse()
        turn = Gf.Rotation(Gf.Quatd(*move.rotation.as_quat(scalar_first=True).tolist()))
        change = Gf.Matrix4d().SetTransform(turn, Gf.Vec3d(*move.position / self._source.metres))
        labels = geometry.bodies.label
        bodies = [
            b for b in np.flatnonzero(geometry.trees == root).tolist() if ":" not in labels[b]
        ]
        prims = [overlay.as_read("body", body) for body in bodies]
        paths = [prim.GetPath() for prim in prims]
        for as_read in prims:
            if not any(as_read.GetParent().GetPath().HasPrefix(path) for path in paths):
                frames = UsdGeom.XformCache()
                world = frames.GetLocalToWorldTransform(as_read) * change
                local = world * frames.GetParentToWorldTransform(as_read).GetInverse()
                tidy = Gf.Matrix4d(np.array(local).round(10) + 0.0)
                UsdGeom.Xformable(overlay.editable(as_read)).MakeMatrixXform().Set(tidy)

    def _write_surface(self, edit: Edit) -> None:
        edited, source = self._edited, self._source
        if edit.key == "gap":
            raise CannotHoldError("steelviz sets each gap from `dt`, whatever the stage says")
        prim = self._overlay.prim("shape", edit.part)
        if edit.key == "condim":
            set_attribute(prim, "mjc:condim", condim_of(int(edited.value(edit))), _TYPES.Int)
        elif edit.key == "adhesion":
            pull = edited.value(edit) / (source.kilograms * source.metres)
            set_attribute(prim, "newton:steel:adhesion", pull)
        else:
            binding = UsdShade.MaterialBindingAPI.Apply(prim)
            binding.Bind(self._material(edit), materialPurpose="physics")

    def _material(self, edit: Edit) -> UsdShade.Material:
        """Return a copy of a shape's material with its edits. Other shapes keep the old one."""
        edited, shape = self._edited, edit.part
        users = (self._overlay.as_read("shape", shape), self._source.scene)
        bindings = (UsdShade.MaterialBindingAPI(user) for user in users if user)
        bound = (binding.ComputeBoundMaterial("physics")[0].GetPrim() for binding in bindings)
        old = next((prim for prim in bound if prim and prim.HasAPI(UsdPhysics.MaterialAPI)), None)
        friction, bounce = (
            edited.number(f"shape_material_{n}", shape) for n in ("mu", "restitution")
        )
        if (key := (old and old.GetPath(), friction, bounce)) not in self._materials:
            stage = self._overlay.stage
            top = stage.GetDefaultPrim()
            top = top if top and not top.IsInstance() else stage.GetPseudoRoot()
            number = 1
            while top.GetChild(name := f"EditedMaterial_{number}"):
                number += 1
            new = self._materials[key] = UsdShade.Material.Define(
                stage, top.GetPath().AppendChild(name)
            )
            for schema in schemas_of(old) if old else ():
                new.GetPrim().AddAppliedSchema(schema)
            for attribute in old.GetAuthoredAttributes() if old else ():
                if not attribute.GetName().startswith(("inputs:", "outputs:")):
                    attribute.FlattenTo(new.GetPrim())
            physics = UsdPhysics.MaterialAPI.Apply(new.GetPrim())
            if old is None or edited.is_edited("shape_material_mu", shape):
                physics.CreateStaticFrictionAttr(friction)
                physics.CreateDynamicFrictionAttr(friction)
            if edited.is_edited("shape_material_restitution", shape):
                physics.CreateRestitutionAttr(bounce)
        return self._materials[key]

    def _write_softness(self, edit: Edit) -> None:
        source, joints = self._source, self._edited.geometry.joints
        if not source.is_for_mujoco:
            raise CannotHoldError("only a stage that is made for MuJoCo has it")
        as_read = self._overlay.as_read(edit.kind, edit.part)
        is_limit = edit.kind == "joint" and not joints.closes_loop[edit.part]
        suffix, is_angle = "limit" * is_limit, is_limit and not joints.linear_dofs[edit.part]
        unit = 1.0 if is_angle else source.metres
        softness = read_softness(source, as_read, suffix, unit)
        wanted = decimal(self._edited.now(edit.array)[edit.entry])
        numbers = np.where(
            np.isnan(wanted), softness[:2] if edit.key == "solref" else softness[2:7], wanted
        )
        numbers[2:3] /= unit
        prim = self._overlay.editable(as_read)
        set_attribute(prim, f"mjc:{edit.key}{suffix}", numbers.tolist(), _TYPES.DoubleArray)
