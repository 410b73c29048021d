"""What Gazebo, Bullet, Drake and MuJoCo add to URDF is carried over, and all else is reported."""

import math
from xml.etree import ElementTree

import mujoco
import newton
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from robot_files import G, angle, joint, link, named, opened, place, played, pose, urdf, write
from steelviz.sources.robots.report import as_lines
from steelviz.sources.robots.robot import robot_scene
from steelviz.sources.robots.skeleton import colliders

BALL, BOX = '<sphere radius="0.05"/>', '<box size="0.2 0.2 0.1"/>'
WORLD = link("world", None)
RANGE = '<limit lower="-0.4" upper="0.4" effort="50"/>'


def file(folder, *parts):
    return write(folder, "a.urdf", urdf(*parts))


def imported(folder, *parts):
    return robot_scene(file(folder, *parts)).robot.as_written


def lost(model):
    return [line for line in as_lines(model.notes.report()) if line.startswith("not carried")]


def slide(name="j", child="a", more=""):
    return joint(name, "prismatic", "world", child, "0 0 1", "0 0 1", RANGE + more)


def inside_collision(text, more):
    return text.replace("</collision>", f"{more}</collision>")


def test_a_plain_urdf_gives_the_model_that_newton_makes_of_it(tmp_path):
    dynamics = '<dynamics damping="0.3" friction="0.2"/>'
    parts = (
        link("c", 3, '<cylinder radius="0.1" length="0.4"/>', rpy="0.3 0.2 0.1", inertia=(1, 2, 2)),
        *(link("base", 2, BOX), link("a", 1, BALL, "0 0.1 0"), link("b")),
        joint("ja", "revolute", "base", "a", "0 0 1", "0 3 4", RANGE + dynamics),
        joint("jb", "prismatic", "base", "b", more=RANGE + '<mimic joint="jc" multiplier="2"/>'),
        joint("jc", "revolute", "a", "c", '1 0 0" rpy="0.1 0.2 0.3', more=RANGE),
    )
    ours, theirs = imported(tmp_path, *parts).builder, newton.ModelBuilder()
    theirs.add_urdf(urdf(*parts).replace(' name="test"', ""))
    assert (ours.body_label, ours.joint_label) == (theirs.body_label, theirs.joint_label)
    names = "body_mass body_com body_inertia shape_type shape_scale shape_transform joint_X_p"
    names += " joint_axis joint_limit_lower joint_effort_limit joint_damping joint_friction"
    for name in (*names.split(), "joint_mimic_joint", "joint_mimic_coeffs"):
        wanted = np.array(getattr(theirs, name), float)
        assert np.array(getattr(ours, name), float) == pytest.approx(wanted, abs=1e-6), name


def test_a_planar_joint_slides_and_turns_as_in_mujoco(tmp_path):
    plane = joint("j", "planar", "world", "a", axis="0 0.6 0.8", more='<dynamics damping="0"/>')
    path = file(tmp_path, WORLD, link("a", at="0.3 0 0"), plane)
    run = opened(path, 0.2, floor=False)
    model = mujoco.MjModel.from_xml_path(str(path))
    mujoco.mj_step(model, data := mujoco.MjData(model), 100)
    mujoco.mj_forward(model, data)
    assert len(run.frame().joint_qd) == model.nv == 3
    assert place(run, "a") == pytest.approx(data.body("a").xpos, abs=1e-4)


def test_a_body_in_an_upright_plane_lands_on_a_floor_at_zero(tmp_path):
    parts = WORLD, link("a", shape=BALL), joint("j", "planar", "world", "a", "0 0 0.1")
    assert place(opened(file(tmp_path, *parts), 0.2), "a")[2] == pytest.approx(0.05, abs=1e-4)


@pytest.mark.parametrize("kind", ["spherical", "ball", "universal"])
def test_a_pendulum_on_a_ball_joint_has_its_period(tmp_path, kind):
    hip = joint("hip", kind, "world", "bob", '0 0 1" rpy="0.03 0.04 0')
    hip = hip if kind == "spherical" else hip.replace("<joint", "<drake:joint")
    hip = hip if kind == "spherical" else hip.replace("</joint", "</drake:joint")
    run = opened(file(tmp_path, WORLD, link("bob", at="0 0 -0.25"), hip))
    start = pose(run, "bob")[3:5]
    played(run, math.pi * math.sqrt((0.01 + 0.25**2) / (G * 0.25)))
    assert pose(run, "bob")[3:5] == pytest.approx(-start, abs=5e-4)


@pytest.mark.parametrize(("arm", "turn"), [("0.2 0 0", [0, 0.5, 0]), ("0 0.2 0", [-0.2, 0, 0])])
def test_a_damped_spherical_joint_sinks_to_bullets_limit(tmp_path, arm, turn):
    more = '<limit lower="0.2" upper="0.5" twist="0.1"/><dynamics damping="2"/>'
    hip = joint("hip", "spherical", "world", "bob", "0 0 1", more=more)
    run = opened(file(tmp_path, WORLD, link("bob", at=arm), hip), 0.15)
    assert np.linalg.norm(run.frame().joint_qd) == pytest.approx(0.2 * G / 2, rel=0.02)
    turned = Rotation.from_quat(pose(played(run, 0.6), "bob")[3:]).as_rotvec()
    assert turned == pytest.approx(turn, abs=2e-3)


def test_a_quaternion_turns_an_origin(tmp_path):
    turned = joint("j", "continuous", "world", "a", '0 0 1" quat_xyzw="0 0 2 2')
    parts = WORLD, link("a"), link("tip"), turned, joint("t", "fixed", "a", "tip", "0.4 0 0")
    assert place(opened(file(tmp_path, *parts)), "tip") == pytest.approx([0, 0.4, 1], abs=1e-6)


@pytest.mark.parametrize("scale", ["1 -1 1", "-1 -1 1", "-1 -1 -1"])
def test_a_mirrored_mesh_faces_outwards(tmp_path, scale):
    trimesh.creation.box(bounds=[[0, 0, 0], [0.1, 0.2, 0.3]]).export(tmp_path / "b.stl")
    mesh = f'<mesh filename="b.stl" scale="{scale}"/>'
    part = link("a", None, mesh, more=f"<visual><geometry>{mesh}</geometry></visual>")
    builder = imported(tmp_path, WORLD, part, slide()).builder
    assert builder.body_mass[1] == pytest.approx(6.0, rel=1e-5)
    for source in builder.shape_source:
        surface = trimesh.Trimesh(source.vertices, source.indices.reshape(-1, 3))
        assert surface.volume == pytest.approx(0.006, rel=1e-5)
        centre = np.array(scale.split(), float) * [0.05, 0.1, 0.15]
        assert surface.center_mass == pytest.approx(centre, abs=1e-6)


@pytest.mark.parametrize(("suffix", "gap"), [("obj", 0.0), ("stl", 0.001)])
def test_a_mesh_of_several_solids_keeps_its_hollow(tmp_path, suffix, gap):
    spans = [(-0.1, 0.1, 0, 0.02), (-0.1, -0.08, 0.02 + gap, 0.1), (0.08, 0.1, 0.02 + gap, 0.1)]
    boxes = [trimesh.creation.box(bounds=[[a, -0.1, c], [b, 0.1, d]]) for a, b, c, d in spans]
    trimesh.Scene(boxes).export(tmp_path / f"trough.{suffix}")
    parts = link("trough", shape=f'<mesh filename="trough.{suffix}"/>'), link("ball", shape=BALL)
    run = opened(file(tmp_path, *parts, joint("j", "floating", "trough", "ball", "0 0 0.16")), 0.3)
    assert place(run, "ball")[2] == pytest.approx(0.07, abs=1e-3)


def test_a_concave_mesh_is_kept_if_it_is_static_and_else_split(tmp_path):
    trimesh.creation.box().export(tmp_path / "b.stl")
    links = (
        link(name, shape='<mesh filename="b.stl"/>').replace(
            "<collision", '<collision concave="yes"'
        )
        for name in ("world", "a")
    )
    model = imported(tmp_path, *links, slide())
    assert (model.exact_meshes, model.convex_parts, lost(model)) == ({0}, {1: 0}, [])


def test_mujocos_compiler_finds_meshes_and_bounds_masses(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # plain MuJoCo logs a warning about `settotalmass` there
    (tmp_path / "assets").mkdir()
    trimesh.creation.box().export(tmp_path / "assets" / "b.stl")
    tags = '<mujoco><compiler meshdir="assets" strippath="true" boundmass="0.5" settotalmass="7"/>'
    tags += '<option timestep="0.005" gravity="0 0 -2"/></mujoco>'
    parts = link("a", 3, '<mesh filename="package://gone/meshes/b.stl"/>'), link("b", 0.1)
    path = file(tmp_path, tags, WORLD, *parts, slide(), slide("k", "b"))
    run, model = opened(path, 0.1, floor=False), mujoco.MjModel.from_xml_path(str(path))
    assert run.frame().mass == pytest.approx(model.body_mass)
    assert (run.dt, run.frame().joint_qd[0]) == pytest.approx((0.005, -0.2), rel=1e-4)


def test_gazebos_spring_bears_the_weight(tmp_path):
    spring = '<gazebo reference="j"><springStiffness>400</springStiffness>'
    spring += (
        '<springReference value="0.05"/><implicitSpringDamper>1</implicitSpringDamper></gazebo>'
    )
    run = opened(
        file(tmp_path, WORLD, link("a"), slide(more='<dynamics damping="40"/>'), spring), 0.8
    )
    assert angle(run, "j") == pytest.approx(0.05 - G / 400, abs=1e-4)
    assert named(run, "not carried over", "") is None


def test_gazebo_turns_a_links_gravity_off(tmp_path):
    off = '<gazebo reference="a"><turnGravityOff>true</turnGravityOff></gazebo>'
    run = opened(file(tmp_path, WORLD, link("a"), link("b"), slide(), slide("k", "b"), off), 0.1)
    assert run.frame().joint_qd == pytest.approx([0, -0.1 * G], abs=1e-4)


@pytest.mark.parametrize(
    "pin",
    [
        '<joint name="pin" type="revolute"><parent>bar</parent><child>right</child>'
        "<pose>0.3 0 0 0 0 0</pose><axis><xyz>0 1 0</xyz></axis></joint>",
        '<joint:hinge name="pin"><body1>bar</body1><body2>right</body2><anchor>bar</anchor>'
        "<anchorOffset>0 0 0.2</anchorOffset><axis>0 1 0</axis></joint:hinge>",
    ],
    ids=["sdf", "old"],
)
def test_gazebos_joint_closes_a_parallelogram(tmp_path, pin):
    closure = f"<gazebo>{pin}</gazebo>"
    parts = (
        *(WORLD, link("left", at="0.15 0 0"), link("right", at="0.15 0 0"), link("bar"), closure),
        joint("a", "continuous", "world", "left", "0 0 1"),
        joint("b", "continuous", "world", "right", "0 0 1.2"),
        joint("c", "continuous", "left", "bar", "0.3 0 0"),
    )
    run = opened(file(tmp_path, *parts), 0.2)
    assert angle(run, "a") > 0.5
    assert [angle(run, "b"), -angle(run, "c")] == pytest.approx([angle(run, "a")] * 2, abs=5e-3)


def test_a_link_that_asks_to_collides_with_its_own_robot(tmp_path):
    parts = (
        *(link("base", shape=BOX), link("post"), link("ram", shape=BALL)),
        joint("turn", "continuous", "base", "post", axis="0 0 1"),
        joint("drop", "prismatic", "post", "ram", "0 0 0.15", "0 0 1", RANGE),
        '<gazebo reference="ram"><selfCollide>true</selfCollide></gazebo>',
    )
    run = opened(file(tmp_path, *parts), 0.3, floor=False)
    assert angle(run, "drop") == pytest.approx(-0.05, abs=1e-4)


@pytest.mark.parametrize("declared", ["", ' xmlns:drake="http://drake.mit.edu"'])
def test_drakes_tags_are_read_with_or_without_their_namespace(tmp_path, declared):
    friction = '<drake:mu_dynamic value="0.3"/><drake:mu_static value="0.4"/>'
    friction = f"<drake:proximity_properties>{friction}</drake:proximity_properties>"
    rotor = '<drake:gear_ratio value="10"/><drake:rotor_inertia value="0.02"/>'
    rotor = f'<transmission name="t"><joint name="j"/><actuator>{rotor}</actuator></transmission>'
    body = inside_collision(link("a", shape='<drake:ellipsoid a="1" b="2" c="3"/>'), friction)
    text = urdf(WORLD, body, slide(), rotor).replace("<robot", f"<robot{declared}")
    model = robot_scene(write(tmp_path, "a.urdf", text)).robot.as_written
    assert [*model.builder.shape_material_mu, *model.builder.joint_armature] == [0.3, 2.0]
    assert list(model.builder.shape_scale[0]) == [1, 2, 3]
    assert lost(model) == []


def test_bullets_rolling_friction_brakes_a_ball(tmp_path):
    contact = '<contact><rolling_friction value="0.002"/></contact>'
    tilted = '<mujoco><option gravity="1 0 -10"/></mujoco>'
    ball = link("a", shape=BALL, inertia=(0.001,) * 3, more=contact)
    run = opened(file(tmp_path, ball, tilted), 0.5, free_base=True)
    acceleration = (1 - 10 * 0.002 / 0.05) / 1.4
    assert run.frame().velocities[0, 0] == pytest.approx(0.5 * acceleration, rel=0.02)


@pytest.mark.parametrize(
    ("inner", "outer"),
    [
        ('<contact><stiffness value="2000"/><damping value="90"/></contact>', ""),
        ("", '<gazebo reference="a"><kp>2000</kp><kd>90</kd></gazebo>'),
    ],
)
def test_a_soft_contact_sinks_by_its_weight(tmp_path, inner, outer):
    run = opened(file(tmp_path, link("a", shape=BALL, more=inner), outer), 0.4, free_base=True)
    assert place(run, "a")[2] == pytest.approx(0.05 - G / 2000, abs=5e-5)


@pytest.mark.parametrize("moment", [0, 1e-35])
def test_a_link_with_no_inertia_has_that_of_its_colliders(tmp_path, moment):
    builder = imported(tmp_path, link("a", 2, BALL, inertia=(moment,) * 3)).builder
    assert np.reshape(builder.body_inertia[0], (3, 3)) == pytest.approx(np.eye(3) * 0.8 * 0.05**2)


def test_a_mimic_of_a_fixed_joint_is_held_and_one_of_nothing_is_free(tmp_path):
    parts = (
        *(WORLD, link("a"), link("b"), link("c"), joint("weld", "fixed", "world", "a")),
        slide("held", "b", '<mimic joint="weld" offset="0.1"/>'),
        slide("free", "c", '<mimic joint="weldd"/>'),
    )
    run = opened(file(tmp_path, *parts), 0.1)
    assert angle(run, "held") == pytest.approx(0.1, abs=1e-5)
    assert run.frame().joint_qd[1] == pytest.approx(-0.1 * G, rel=1e-4)
    assert named(run, "changed", "mimics a fixed") == {"held"}
    assert named(run, "questioned", "did you mean 'weld'") == {"free"}


def test_a_leader_starts_where_its_follower_is_within_its_range(tmp_path):
    follower = slide("k", "b", '<mimic joint="j" multiplier="-2" offset="0.6"/>')
    run = opened(file(tmp_path, WORLD, link("a"), link("b"), slide(), follower))
    assert run.frame().joint_q == pytest.approx([0.1, 0.4])


def test_a_follower_whose_range_locks_its_leader_is_questioned(tmp_path):
    parts = (
        WORLD,
        link("a"),
        link("b"),
        slide(),
        slide("k", "b", '<mimic joint="j" multiplier="-1"/>'),
    )
    run = opened(write(tmp_path, "a.urdf", urdf(*parts).replace('"-0.4"', '"0"')))
    assert named(run, "questioned", "locks the one that it mimics") == {"k"}


@pytest.mark.parametrize("name", ["gone.dae", "junk.stl", "https://example.invalid/m.stl"])
def test_a_visual_that_cannot_be_drawn_is_a_note(tmp_path, name):
    write(tmp_path, "junk.stl", "solid nothing")
    visual = f'<visual><geometry><mesh filename="{name}"/></geometry></visual>'
    model = imported(tmp_path, link("camera", shape=BOX, more=visual))
    (line,) = lost(model)
    assert "camera" in line and name in line
    assert model.builder.shape_flags[colliders(model.builder)[0]] & newton.ShapeFlags.VISIBLE


def test_what_the_parsers_of_ros_and_bullet_pass_over_is_passed_over(tmp_path):
    text = (
        '<!-- a -- b -->\n<?xml version="1.0"?>\n' + urdf(link("a", at="1, 2.0f 3.0. 4")) + "\r\n\0"
    )
    run = opened(write(tmp_path, "a.urdf", text))
    assert list(run.scene.robot.as_written.builder.body_com[0]) == [1, 2, 3]
    assert named(run, "questioned", "more than 3 numbers") == {"a"}


def test_every_made_up_tag_and_attribute_is_listed_with_its_owner(tmp_path):
    visual = f'<visual><geometry>{BALL}</geometry><material name="m"><color rgba="1 0 0 1"/>'
    more = f'{visual}</material></visual><contact><lateral_friction value="1"/></contact>'
    parts = (
        *(WORLD, link("arm", shape=BOX, more=more), link("hand"), slide("lift", "arm")),
        slide("grip", "hand", '<dynamics damping="1"/><mimic joint="lift"/>'),
        '<gazebo reference="arm"><mu1>1</mu1></gazebo>',
        '<gazebo reference="lift"><springStiffness>1</springStiffness></gazebo>',
        "<mujoco><compiler/><option/></mujoco>",
    )
    assert lost(imported(tmp_path, *parts)) == []
    root, wanted = ElementTree.fromstring(urdf(*parts)), {}
    for top in list(root):
        for element in list(top.iter()):
            count = len(wanted)
            ElementTree.SubElement(element, f"acme:tag{count}x")
            element.set(f"key{count}x", "1")
            owner = top.get("name") or top.get("reference") or top.tag
            wanted |= {f"<acme:tag{count}x>": owner, f"`key{count}x`": owner}
    text = ElementTree.tostring(root).decode().replace("</robot>", '<magnet name="north"/></robot>')
    lines = lost(robot_scene(write(tmp_path, "a.urdf", text)).robot.as_written)
    for word, owner in (wanted | {"<magnet>": "north"}).items():
        assert any(word in line and line.endswith(f"[{owner}]") for line in lines), word


def test_a_misspelt_or_repeated_tag_is_listed(tmp_path):
    more = '<dynamic damping="1"/><origin xyz="1 1 1"/>'
    misspelt, repeated = lost(imported(tmp_path, WORLD, link("a"), slide(more=more)))
    assert "did you mean 'dynamics'" in misspelt
    assert "<origin> in <joint>" in repeated


def test_bullet_scales_an_inertia(tmp_path):
    more = '<contact><friction_anchor/><inertia_scaling value="3"/></contact>'
    model = imported(tmp_path, link("a", more=more).replace("ixy=", 'iyx="0" ixy='))
    assert np.reshape(model.builder.body_inertia[0], (3, 3)) == pytest.approx(np.eye(3) * 0.03)
    assert lost(model) == []


def test_gazebo_caps_the_speed_at_which_an_overlap_parts(tmp_path):
    parts = link("world", None, BOX), link("a", shape=BALL)
    loose = joint("j", "floating", "world", "a", "0 0 0.07")
    tags = "<maxVel>0.1</maxVel><minDepth>0.001</minDepth><kd>1</kd><kinematic>0</kinematic>"
    run = opened(file(tmp_path, *parts, loose, f'<gazebo reference="a">{tags}</gazebo>'), 0.1)
    assert place(run, "a")[2] == pytest.approx(0.08, abs=5e-4)
    assert named(run, "not carried over", "") is None
    assert named(run, "changed", "<minDepth>") == {"a"}


def test_gazebos_tags_that_cannot_act_are_named(tmp_path):
    astray = '<gazebo reference="wheal"><kp>10</kp></gazebo>'
    frozen = '<gazebo reference="wheel"><kinematic>true</kinematic></gazebo>'
    run = opened(file(tmp_path, link("wheel", shape=BALL), astray, frozen))
    assert named(run, "questioned", "did you mean 'wheel'") == {"wheal"}
    assert named(run, "not carried over", "") == {"wheel"}


def test_hold_pose_holds_a_ball_joint(tmp_path):
    parts = WORLD, link("a", at="0.3 0 0"), joint("j", "spherical", "world", "a", "0 0 1")
    run = opened(file(tmp_path, *parts), 0.5, hold_pose=True)
    assert 0.0 < Rotation.from_quat(pose(run, "a")[3:]).magnitude() < 0.005
    assert np.abs(run.frame().joint_qd).max() < 1e-4


def test_a_damaged_material_does_not_take_a_collada_mesh_with_it(tmp_path):
    text = trimesh.creation.box((0.2, 0.4, 0.6)).export(file_type="dae").decode()
    assert "<instance_effect" in text
    write(tmp_path, "m.dae", text.replace('<instance_effect url="#', '<instance_effect url="#no'))
    mesh = '<mesh filename="m.dae"/>'
    more = f"<visual><geometry>{mesh}</geometry></visual>"
    model = imported(tmp_path, link("a", shape=mesh, more=more))
    sizes = [np.ptp(source.vertices, axis=0) for source in model.builder.shape_source]
    assert np.array(sizes) == pytest.approx(np.array([[0.2, 0.4, 0.6]] * 2))


def test_links_that_share_a_bad_visual_share_a_note(tmp_path):
    write(tmp_path, "junk.stl", "solid nothing")
    visual = '<visual><geometry><mesh filename="junk.stl"/></geometry></visual>'
    parts = link("world", more=visual), link("a", more=visual), slide()
    (line,) = lost(imported(tmp_path, *parts))
    assert line.endswith("[world, a]")
