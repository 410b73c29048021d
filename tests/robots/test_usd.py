"""USD stages, in any units and with either up axis."""

from pathlib import Path

import newton
import numpy as np
import pytest

from robot_files import G, angle, named, opened, place, played, write
from steelviz.sim.errors import InputError
from usd_files import ROOT, ball, stage


def lift(length, mass, up, root=ROOT):
    """2 kg at a height of 1 m, on a slide whose drive of 400 N/m aims 0.1 m up. In stage units."""
    at = tuple(length * (axis == up) for axis in "XYZ")
    return f"""def Xform "robot" {root} {{
    {ball("load", at, 0.1 * length, 2 * mass)}
    def PhysicsPrismaticJoint "slide" (prepend apiSchemas = ["PhysicsDriveAPI:linear"]) {{
        rel physics:body1 = </robot/load>
        uniform token physics:axis = "{up}"
        point3f physics:localPos0 = {at}
        float physics:lowerLimit = {-0.2 * length}
        float physics:upperLimit = {0.3 * length}
        float drive:linear:physics:stiffness = {400 * mass}
        float drive:linear:physics:damping = {60 * mass}
        float drive:linear:physics:targetPosition = {0.1 * length}
    }}
}}"""


@pytest.mark.parametrize(
    ("metres", "kilograms", "up", "root"),
    [(1, 1, "Z", ROOT), (0.01, 1, "Y", ROOT), (0.001, 0.001, "Z", ROOT), (1, 1, "Z", "")],
)
def test_a_lift_sags_the_same_in_any_units(tmp_path, metres, kilograms, up, root):
    text = stage(lift(1 / metres, 1 / kilograms, up, root), metres, kilograms, up)
    run = opened(write(tmp_path, "lift.usda", text), 1.5)
    assert run.frame().mass.sum() == pytest.approx(2.0)
    assert place(run, "load") == pytest.approx([0, 0, 1.1 - 2 * G / 400], abs=1e-4)
    assert (run.options["slide"].low, run.options["slide"].high) == pytest.approx((-0.2, 0.3))
    run.set("slide", -0.19)
    assert angle(played(run, 1.0), "slide") == pytest.approx(-0.2, abs=1e-4)


@pytest.mark.parametrize("metres", [1.0, 0.01])
def test_gravity_and_the_default_density_are_converted(tmp_path, metres):
    scene = f"float physics:gravityMagnitude = {1.62 / metres}\nint newton:timeStepsPerSecond = 100"
    text = stage(ball("ball", (0, 0.3 / metres, 0), 0.1 / metres), metres, up="Y", scene=scene)
    run = opened(write(tmp_path, "a.USDA", text), 0.2)
    assert run.step_count == 20
    assert run.frame().mass.sum() == pytest.approx(4000 / 3 * np.pi * 0.1**3, rel=1e-4)
    assert run.frame().velocities[0, :3] == pytest.approx([0, 0, -0.2 * 1.62], abs=1e-5)
    assert place(played(run, 0.6), "ball") == pytest.approx([0, 0, 0.1], abs=1e-4)


def hinge(name, first, second, at, more=""):
    """`at` is where it is in the frame of each of its bodies."""
    ends = "".join(
        f"rel physics:body{k} = </{body}>\n" * bool(body) + f"point3f physics:localPos{k} = {p}\n"
        for k, (body, p) in enumerate(zip((first, second), at, strict=True))
    )
    head = f'def PhysicsRevoluteJoint "{name}" (prepend apiSchemas = ["PhysicsDriveAPI:angular"])'
    return f'{head} {{\n{ends}uniform token physics:axis = "Y"\n{more}\n}}'


def test_a_loop_of_loose_joints_becomes_a_linkage(tmp_path):
    """A parallelogram with no articulation root, whose driven joint points towards the world."""
    up, down, left, right = (0, 0, 0.25), (0, 0, -0.25), (-0.2, 0, 0), (0.2, 0, 0)
    drive = {"stiffness": 100, "damping": 5, "targetPosition": 30}
    drive = "\n".join(f"float drive:angular:physics:{k} = {v}" for k, v in drive.items())
    parts = [
        ball("crank", (0, 0, 0.75), 0.02, 0.1),
        ball("rocker", (0.4, 0, 0.75), 0.02, 0.1),
        ball("bar", (0.2, 0, 0.5), 0.02, 0.1),
        hinge("a", "", "crank", [(0, 0, 1), up]),
        hinge("b", "bar", "crank", [left, down], drive),
        hinge("c", "bar", "rocker", [right, down]),
        hinge("d", "", "rocker", [(0.4, 0, 1), up]),
    ]
    run = opened(write(tmp_path, "a.usda", stage("\n".join(parts))), 1.0)
    assert place(run, "bar") == pytest.approx([0.2 - 0.25, 0, 1 - 0.25 * 3**0.5], abs=1e-3)
    assert named(run, "changed", "closes a loop") == {"d"}


def test_a_fixed_base_can_be_freed(tmp_path):
    bolt = 'def PhysicsFixedJoint "bolt" {\nrel physics:body1 = </a>\n'
    bolt += "point3f physics:localPos0 = (0, 0, 1)\n}"
    parts = [ball("a", (0, 0, 1), 0.1), ball("b", (0, 0, 1.5), 0.1), bolt]
    parts.append(hinge("neck", "a", "b", [(0, 0, 0.5), (0, 0, 0)]))
    run = opened(write(tmp_path, "a.usda", stage("\n".join(parts))), 0.2)
    assert place(run, "b") == pytest.approx([0, 0, 1.5])
    run.set("free_base", True)
    assert place(played(run, 0.2), "b") == pytest.approx([0, 0, 1.5 - G * 0.02], abs=0.003)


def test_a_saved_change_is_read_while_the_old_run_lives(tmp_path):
    old = opened(write(tmp_path, "a.usda", stage(ball("ball", (0, 0, 1), 0.1, 2))))
    new = opened(write(tmp_path, "a.usda", stage(ball("ball", (0, 0, 1), 0.1, 3))))
    assert (old.frame().mass.sum(), new.frame().mass.sum()) == (2, 3)
    with pytest.raises(InputError, match=r"a\.usda, line 10: "):
        opened(write(tmp_path, "a.usda", stage("def Xform oops {")))
    old.set("free_base", True)
    assert old.frame().mass.sum() == 2


def test_a_remote_texture_is_left_out(tmp_path):
    shader = 'def Shader "paint" {\nasset inputs:file = @https://example.invalid/a.png@\n}'
    run = opened(write(tmp_path, "a.usda", stage(ball("ball", (0, 0, 1), 0.1) + "\n" + shader)))
    assert named(run, "not carried over", "") == {"https://example.invalid/a.png"}


def test_a_missing_reference_is_named(tmp_path):
    text = stage('def Xform "arm" (references = @parts/arm.usda@) {\n}')
    with pytest.raises(InputError, match=r"a\.usda: .*parts/arm\.usda"):
        opened(write(tmp_path, "a.usda", text))


def test_newtons_ant_stands_on_its_drives():
    run = opened(Path(newton.__file__).parent / "examples/assets/ant.usda", 5.0)
    assert run.frame().mass.sum() == pytest.approx(0.1822, rel=1e-3)
    assert len(run.scene.robot.parts(run.settings).actuators) == 8
    assert place(run, "torso")[2] > 0.3  # its trunk has a radius of 0.25 m
