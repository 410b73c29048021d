"""An exported URDF is judged by its text, by MuJoCo's reader and by Newton's."""

import io
import json
from xml.etree import ElementTree

import mujoco
import newton
import pytest

from exported import changed_lines, command, export, left_out
from robot_files import TETRAHEDRON, joint, link, opened, urdf, write
from steelviz.cli.main import execute

LIMIT = '<limit lower="-1" upper="1" effort="10" velocity="5"/>'
BALL = '<sphere radius="0.05"/>'
ARM = urdf(
    link("base"),
    link("upper", 2.0, BALL, at="0.3 0 0", inertia=(0.01, 0.02, 0.025), rpy="0.3 0 0"),
    link("lower", None, BALL, at="0.2 0 0"),
    joint("shoulder", "revolute", "base", "upper", at="0 0 1", more=LIMIT),
    joint("elbow", "continuous", "upper", "lower", at="0.5 0 0"),
)


def test_edits_go_into_the_urdf_and_the_rest_is_listed_as_python(tmp_path):
    source, target = write(tmp_path, "arm.urdf", ARM), tmp_path / "new.urdf"
    settings = {
        "joint:*:damping": 0.3,
        "joint:elbow:friction": 0.05,
        "joint:shoulder:effort_limit": 20,
        "joint:elbow:limit_upper": 0.5,
        "joint:elbow:stiffness": 1,
        "body:upper:mass": 3,
        "body:lower:com_x": 0.25,
        "body:lower:friction": 0.4,
        "world:*:gravity_z": -5,
        "dt": 0.004,
        "joint:*:armature": 0.01,
        "joint:elbow:target_ke": 2,
        "body:upper:gap": 0.02,
        "iterations": 30,
    }
    report = export(source, target, settings)
    assert left_out(report) == set(list(settings)[-4:])
    model = mujoco.MjModel.from_xml_path(str(target))
    assert (model.dof_damping.tolist(), model.dof_frictionloss.tolist()) == ([0.3, 0.3], [0, 0.05])
    assert (model.jnt_range[1, 1], model.jnt_actfrcrange[0, 1]) == (0.5, 20)
    assert sorted(model.body("upper").inertia) == pytest.approx([0.015, 0.03, 0.0375])
    assert model.body("lower").ipos[0] == 0.25
    assert (model.opt.timestep, model.opt.gravity[2]) == (0.004, -5)
    assert ElementTree.parse(target).findtext("gazebo[@reference='lower']/mu1") == "0.4"

    builder = newton.ModelBuilder()
    builder.add_urdf(str(target))
    exec(report["python"], {"builder": builder, "model": None, "SolverSteel": lambda _, **k: k})
    assert (builder.joint_armature, builder.joint_target_ke[1]) == ([0.01, 0.01], 2)
    assert builder.shape_gap[0] == 0.02 != builder.shape_gap[1]
    assert "SolverSteel(model, iterations=30)" in report["python"]


def test_a_copy_outside_its_package_finds_its_meshes(tmp_path):
    write(tmp_path, "ws/bot/package.xml", "<package><name>bot</name></package>")
    write(tmp_path, "ws/bot/meshes/part.obj", TETRAHEDRON)
    text = ARM.replace(BALL, '<mesh filename="package://bot/meshes/part.obj"/>', 1)
    source = write(tmp_path, "ws/bot/urdf/arm.urdf", text.replace("\n", "\r\n"))
    for target, count in ((source.with_name("new.urdf"), 1), (tmp_path / "new.urdf", 2)):
        export(source, target, {"joint:shoulder:limit_lower": -0.5}, "--engine", "mujoco")
        went, came = changed_lines(source.read_bytes(), target.read_bytes())
        assert len(went) == len(came) == count
    assert b'filename="ws/bot/meshes/part.obj"' in came[0]
    assert came[1] == went[1].replace(b'lower="-1"', b'lower="-0.5"')


def test_a_xacro_gets_the_urdf_that_it_expands_to(tmp_path, capfd):
    head = '<robot name="test" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    head += '<xacro:arg name="m" default="1"/>'
    text = ARM.replace('<robot name="test">', head).replace('value="2.0"', 'value="$(arg m)"')
    source, settings = write(tmp_path, "arm.urdf.xacro", text), {"joint:elbow:damping": 1}
    export(source, tmp_path / "arm.urdf", settings, "m:=4", "--engine", "mujoco")
    run = opened(tmp_path / "arm.urdf", engine="mujoco")
    assert (run.value("body:upper:mass"), run.value("joint:elbow:damping")) == (4, 1)
    assert command(source, "--replace", "--engine", "mujoco", **settings)[0] == 2
    assert "a xacro is a program" in capfd.readouterr().err
    assert source.read_text() == text


def test_the_fix_of_a_finding_cures_the_file(tmp_path):
    """A moment of inertia a million times too large for a ball of 5 cm."""
    text = urdf(link("ball", 1.0, BALL, at="0 0 0.05", inertia=(1000, 1000, 1000)))
    source, target = write(tmp_path, "ball.urdf", text), tmp_path / "new.urdf"

    def findings(path):
        out = io.StringIO()
        execute(["check", str(path), "--free-base", "--seconds", "0.1", "--json"], out)
        return json.loads(out.getvalue())["findings"]

    (finding,) = findings(source)
    export(source, target, finding["fix"], "--free-base")
    assert not findings(target)
