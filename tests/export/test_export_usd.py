"""An exported layer is judged by what USD composes from it."""

import math

import pytest
from pxr import Usd, UsdGeom, UsdShade

from exported import export, left_out
from robot_files import write
from usd_files import ball, joint, prim, stage


def test_a_layer_has_the_edits_in_the_units_of_its_stage(tmp_path):
    drive = {"drive_angular_physics_stiffness": 5e5, "drive_angular_physics_damping": 1e4}
    parts = [
        prim(
            "Material",
            "rubber",
            "PhysicsMaterialAPI",
            physics_dynamicFriction=0.9,
            physics_restitution=0.25,
        ),
        ball("arm", (50, 100, 0), 5, 2000, "rel material:binding:physics = </rubber>"),
        ball("loose", (200, 50, 0), 5, None, "rel material:binding:physics = </rubber>"),
        joint(
            "Revolute",
            "hinge",
            "",
            "arm",
            ((0, 100, 0), (-50, 0, 0)),
            "PhysicsDriveAPI:angular",
            physics_axis="Z",
            **drive,
        ),
    ]
    text = stage("\n".join(parts), metres=0.01, kilograms=0.001, up="Y")
    source, target = write(tmp_path, "in/a.usda", text), tmp_path / "layer.usda"
    settings = {
        "joint:hinge:target_ke": 180,
        "joint:hinge:limit_upper": math.pi / 4,
        "joint:hinge:armature": 0.01,
        "joint:hinge:start": 0.1,
        "body:arm:mass": 3,
        "body:loose:com_x": 0.01,
        "body:loose:friction": 0.3,
        "body:loose:start_z": 0.7,
        "collide:arm:loose": False,
        "world:*:gravity_z": -5,
        "dt": 0.004,
        "iterations": 30,
    }
    assert left_out(export(source, target, settings)) == {"iterations"}
    assert source.read_text() == text and "@./in/a.usda@" in target.read_text()
    layered = Usd.Stage.Open(str(target))

    def value(path):
        return layered.GetAttributeAtPath(path).Get()

    def material(path):
        binding = UsdShade.MaterialBindingAPI(layered.GetPrimAtPath(path))
        return binding.ComputeBoundMaterial("physics")[0].GetPath()

    assert (UsdGeom.GetStageMetersPerUnit(layered), UsdGeom.GetStageUpAxis(layered)) == (0.01, "Y")
    # 180 N·m/rad is π N·m a degree, and one N·m is 1e7 g·cm²/s².
    assert value("/hinge.drive:angular:physics:stiffness") == pytest.approx(math.pi * 1e7)
    assert value("/hinge.physics:upperLimit") == pytest.approx(45)
    assert value("/hinge.newton:armature") == pytest.approx(1e5)
    assert (value("/arm.physics:mass"), value("/scene.physics:gravityMagnitude")) == (3000, 500)
    assert tuple(value("/scene.physics:gravityDirection")) == (0, -1, 0)
    assert value("/loose.xformOp:transform").ExtractTranslation()[1] == pytest.approx(70)
    assert value(f"{material('/loose/shape')}.physics:dynamicFriction") == pytest.approx(0.3)
    assert value(f"{material('/loose/shape')}.physics:restitution") == 0.25
    assert value(f"{material('/arm/shape')}.physics:dynamicFriction") == pytest.approx(0.9)
