"""URDF files: what they say is kept, and what they leave open is settled and reported."""

import math

import numpy as np
import pytest
import trimesh

from robot_files import (
    TETRAHEDRON,
    G,
    angle,
    joint,
    link,
    named,
    opened,
    place,
    played,
    urdf,
    write,
)
from steelviz.render.inertia import inertia_boxes
from steelviz.sim.data.geometry import ShapeKind

BALL, BOX = '<sphere radius="0.05"/>', '<box size="0.2 0.2 0.1"/>'


def limit(lower, upper, effort=100):
    return f'<limit lower="{lower}" upper="{upper}" effort="{effort}" velocity="1"/>'


def pendulum(tmp_path, kind="continuous", more="", **bob):
    """It starts level, on a pivot at the origin."""
    arm = link("arm", **{"shape": BALL, "at": "0.5 0 0", **bob})
    text = urdf(link("base", None), arm, joint("pivot", kind, "base", "arm", more=more))
    return write(tmp_path, "pendulum.urdf", text)


def with_mesh(filename, more=""):
    return urdf(link("a", shape=f'<mesh filename="{filename}" {more}/>'))


def mesh_sides(run):
    shapes = run.geometry.shapes
    shape = np.flatnonzero(shapes.kind == ShapeKind.CONVEX_MESH)[0]
    return np.ptp(shapes.meshes[shapes.mesh[shape]].vertices * shapes.scale[shape], axis=0)


def test_a_pendulum_swings_clear_of_the_floor_with_no_drive(tmp_path):
    run = opened(pendulum(tmp_path), 1.0)
    assert run.frame().samples.joint_q.max() == pytest.approx(math.pi, abs=0.02)
    assert named(run, "guessed", "base is fixed") == {"base"}


def test_a_turned_inertial_frame_is_kept(tmp_path):
    path = pendulum(tmp_path, inertia=(0.3, 0.1, 0.35), rpy=f"0 0 {math.pi / 2}")
    run = opened(path, 0.02)
    assert run.frame().joint_qd[0] == pytest.approx(0.02 * 0.5 * G / (0.3 + 0.25), rel=1e-4)


def test_limits_are_on(tmp_path):
    run = opened(pendulum(tmp_path, "revolute", limit(-1, 0.4)), 0.5)
    assert angle(run, "pivot") == pytest.approx(0.4, abs=1e-4)


@pytest.mark.parametrize(
    ("kind", "more"),
    [
        ("continuous", limit(0, 0.1)),
        ("revolute", limit(0, -1)),
        ("revolute", '<limit effort="1"/>'),
    ],
)
def test_a_range_that_is_switched_off_stops_nothing(tmp_path, kind, more):
    assert angle(opened(pendulum(tmp_path, kind, more), 0.5), "pivot") > 1.5


def test_a_joint_starts_within_its_range(tmp_path):
    run = opened(pendulum(tmp_path, "revolute", limit(-2, -0.5)))
    assert angle(run, "pivot") == -0.5
    assert named(run, "changed", "starts away") == {"pivot"}


def test_a_heavy_mimic_pulls_its_leader(tmp_path):
    mimic = '<mimic joint="left" multiplier="-1" offset="0.1"/>'
    text = urdf(
        *(link("frame", None), link("light"), link("heavy", 3)),
        joint("left", "prismatic", "frame", "light", axis="0 0 1", more=limit(-1, 1)),
        joint("right", "prismatic", "frame", "heavy", axis="0 0 1", more=limit(-1, 1) + mimic),
    )
    run = opened(write(tmp_path, "a.urdf", text), 0.4)
    assert run.frame().joint_qd == pytest.approx([0.2 * G, -0.2 * G], rel=1e-4)
    assert angle(run, "left") + angle(run, "right") == pytest.approx(0.1, abs=1e-5)


def test_hold_pose_holds_and_a_slider_drives(tmp_path):
    run = opened(pendulum(tmp_path, "revolute", limit(-2, 2)), 0.5, hold_pose=True)
    assert angle(run, "pivot") == pytest.approx(0.0, abs=0.006)
    assert (run.options["pivot"].unit, run.options["pivot"].group) == ("rad", "Actuators")
    for target in (-1.0, -2.0):
        run.set("pivot", target)
        assert angle(played(run, 1.0), "pivot") == pytest.approx(target, abs=0.006)


def test_a_slider_switches_its_servo_on_and_off(tmp_path):
    run = opened(pendulum(tmp_path), 0.1)
    run.set("pivot", -0.5)
    assert angle(played(run, 0.6), "pivot") == pytest.approx(-0.5, abs=0.006)
    run.set("pivot", None)
    assert angle(played(run, 0.4), "pivot") > 0.5


def test_a_servo_keeps_to_the_effort_limit(tmp_path):
    run = opened(pendulum(tmp_path, more='<limit effort="2"/>'), 0.04, hold_pose=True)
    before, after = run.frame().joint_qd[0], played(run, 0.02).frame().joint_qd[0]
    assert (after - before) / 0.02 == pytest.approx((0.5 * G - 2) / 0.26, rel=1e-3)


def test_a_live_edit_of_a_gain_outlasts_the_sliders(tmp_path):
    run = opened(pendulum(tmp_path), hold_pose=True)
    run.update({"joint:pivot:target_ke": 20.0, "joint:pivot:target_kd": 4.0})
    run.set("pivot", 0.1)
    sag = angle(played(run, 2.5), "pivot")
    assert 20.0 * (sag - 0.1) == pytest.approx(0.5 * G * math.cos(sag), rel=1e-3)


def test_a_position_control_puts_the_joint_there_once(tmp_path):
    run = opened(pendulum(tmp_path), **{"pivot.position": -1.0})
    assert angle(run, "pivot") == -1.0
    assert angle(played(run, 0.3), "pivot") > -0.7
    run.set("pivot.position", math.pi / 2)
    assert place(played(run, 0.1), "arm") == pytest.approx([0, 0, 0], abs=1e-6)
    assert angle(run, "pivot") == pytest.approx(math.pi / 2, abs=1e-5)


def test_a_freed_base_starts_on_the_floor_or_falls_without_one(tmp_path):
    run = opened(write(tmp_path, "a.urdf", urdf(link("box", shape=BOX))), 0.2, free_base=True)
    assert place(run, "box") == pytest.approx([0, 0, 0.05], abs=1e-4)
    run.set("floor", False)
    assert played(run, 0.2).frame().velocities[0, 2] == pytest.approx(-0.2 * G, rel=1e-4)


def test_links_touch_only_with_self_collision(tmp_path):
    text = urdf(
        *(link("base", shape=BOX), link("post"), link("ram", shape=BALL)),
        joint("turn", "continuous", "base", "post", axis="0 0 1"),
        joint("drop", "prismatic", "post", "ram", "0 0 0.15", "0 0 1", limit(-0.12, 0)),
    )
    run = opened(write(tmp_path, "a.urdf", text), 0.3, floor=False)
    assert angle(run, "drop") == pytest.approx(-0.12, abs=1e-4)
    run.set("self_collision", True)
    assert angle(played(run, 0.3), "drop") == pytest.approx(-0.05, abs=1e-4)


def test_gazebos_friction_counts(tmp_path):
    text = urdf(link("box", shape=BOX), '<gazebo reference="box"><mu1>0.2</mu1></gazebo>')
    run = opened(write(tmp_path, "a.urdf", text), free_base=True)
    run.pull(0, (0, 0, 0), (5, 0, 0.05))
    played(run, 0.02).let_go()
    before = played(run, 0.01).frame().velocities[0, 0]
    after = played(run, 0.02).frame().velocities[0, 0]
    assert (before - after) / 0.02 == pytest.approx(0.2 * G, rel=0.01)


def test_missing_and_impossible_masses_are_mended_by_name(tmp_path):
    text = urdf(
        *(link("base", 2, inertia=(1, 1, 5)), link("frame", None, BOX), link("wheel", None, BOX)),
        link("ghost", 0),
        joint("a", "fixed", "base", "frame"),
        joint("b", "continuous", "base", "wheel"),
        joint("c", "continuous", "base", "ghost"),
    )
    run = opened(write(tmp_path, "a.urdf", text), 0.05)
    assert run.frame().mass.sum() == pytest.approx(2 + 4, rel=1e-4)
    assert named(run, "changed", "no rigid body can have") == {"base"}
    assert named(run, "guessed", "has no mass") == {"frame"}
    assert named(run, "guessed", "mass of its colliders") == {"wheel"}
    assert named(run, "changed", "moves no mass") == {"ghost"}


def test_the_inertia_box_of_a_box_is_that_box(tmp_path):
    moments = [(0.2**2 + 0.1**2) / 3, (0.3**2 + 0.1**2) / 3, (0.3**2 + 0.2**2) / 3]
    run = opened(write(tmp_path, "a.urdf", urdf(link("a", inertia=moments, at="1 2 3"))))
    _, (corners,) = inertia_boxes(run.frame())
    assert np.ptp(corners, axis=0) / 2 == pytest.approx([0.3, 0.2, 0.1], rel=1e-5)
    assert corners.mean(axis=0) == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    ("file", "mesh", "filename"),
    [
        ("r.urdf", "meshes/t.obj", "meshes/t.obj"),
        ("r.urdf", "meshes/t.obj", "meshes\\t.obj"),
        ("r.urdf", "meshes/t.obj", "package://meshes/t.obj"),
        ("r.urdf", "my meshes/t.OBJ", "file://{}/my%20meshes/t.OBJ"),
        ("pkg/urdf/r.urdf", "pkg/meshes/t.obj", "../meshes/t.obj"),
        ("pkg/a/b/c/d/r.urdf", "pkg/meshes/t.obj", "package://pkg/meshes/t.obj"),
        ("pkg-main/urdf/r.urdf", "pkg-main/meshes/t.obj", "package://pkg/meshes/t.obj"),
        ("src/arm/urdf/r.urdf", "src/hand/t.obj", "package://hand/t.obj"),
        ("src/arm/urdf/r.urdf", "src/vendor/folder/t.obj", "package://named/t.obj"),
        ("elsewhere/r.urdf", "install/share/pkg/t.obj", "package://pkg/t.obj"),
    ],
)
def test_meshes_are_found_as_ros_users_lay_them_out(tmp_path, monkeypatch, file, mesh, filename):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    write(tmp_path, "src/vendor/folder/package.xml", "<package><name>named</name></package>")
    found = write(tmp_path, mesh, TETRAHEDRON)
    text = with_mesh(filename.format(tmp_path), 'scale="0.1 -0.2 0.3"')
    run = opened(write(tmp_path, file, text))
    assert mesh_sides(run) == pytest.approx([0.1, 0.2, 0.3])
    assert found in run.scene.robot.files


def test_a_collada_mesh_has_its_own_unit(tmp_path):
    text = trimesh.exchange.dae.export_collada(trimesh.creation.box((100, 200, 300))).decode()
    write(tmp_path, "b.dae", text.replace("<asset>", '<asset><unit name="mm" meter="0.001"/>', 1))
    run = opened(write(tmp_path, "a.urdf", with_mesh("b.dae")))
    assert mesh_sides(run) == pytest.approx([0.1, 0.2, 0.3])
    assert named(run, "questioned", "") is None


def test_a_mesh_in_millimetres_is_questioned(tmp_path):
    trimesh.creation.box((100, 200, 300)).export(tmp_path / "b.stl")
    run = opened(write(tmp_path, "a.urdf", with_mesh("b.stl")))
    assert named(run, "questioned", "size is 300 m") is not None


def test_a_hull_that_fills_a_hollow_is_named_and_the_mesh_can_be_kept(tmp_path):
    profile = [[0, 0], [0.12, 0], [0.12, 0.1], [0.1, 0.1], [0.1, 0.02], [0, 0.02]]
    trimesh.creation.revolve(profile, sections=8).export(tmp_path / "cup.stl")
    text = urdf(
        link("cup", shape='<mesh filename="cup.stl"/>'),
        link("ball", shape=BALL),
        joint("loose", "floating", "cup", "ball", "0 0 0.16"),
    )
    run = opened(write(tmp_path, "a.urdf", text), 0.3)
    assert place(run, "ball")[2] == pytest.approx(0.15, abs=1e-3)
    assert named(run, "questioned", "hollow") == {"cup"}
    run.set("keep_meshes", True)
    assert place(played(run, 0.3), "ball")[2] == pytest.approx(0.07, abs=1e-3)
    assert named(run, "questioned", "hollow") is None


def test_a_restart_does_not_read_the_file_again(tmp_path):
    path = pendulum(tmp_path)
    run = opened(path)
    path.unlink()
    for switch in ("hold_pose", "free_base", "floor"):
        run.set(switch, not run.settings[switch])
    assert played(run, 0.1).frame().mass.sum() == pytest.approx(1.0)
