"""USD's joints and drives, and what PhysX's, MuJoCo's and Newton's schemas add to them."""

import math
from pathlib import Path

import newton
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_files import G, angle, named, place, played, pose
from steelviz.sources.robots.robot import Robot
from steelviz.sources.robots.skeleton import scalar_dofs, start_poses
from usd_files import ball, joint, lines, losses, prim, run_of

HERE, UP = (0, 0, 0), (0, 0, 1)
WEIGHTLESS = "float physics:gravityMagnitude = 0"
ASSETS = Path(newton.__file__).parent / "examples/assets"


def slide(name="lift", second="load", **more):
    return joint("Prismatic", name, "", second, (UP, HERE), physics_axis="Z", **more)


def wheel(name="wheel", inertia=0.01, at=UP, **more):
    return ball(name, at, 0.01, 1, lines(physics_diagonalInertia=(inertia,) * 3, **more))


def axle(name="axle", second="wheel", at=UP, **more):
    return joint("Revolute", name, "", second, (at, HERE), physics_axis="Z", **more)


def drive(axis, **values):
    named_values = {f"drive_{axis}_physics_{name}": value for name, value in values.items()}
    return {"schemas": f"PhysicsDriveAPI:{axis}", **named_values}


@pytest.mark.parametrize("mass", [0.5, 50])
def test_an_acceleration_drive_sags_the_same_under_any_load(tmp_path, mass):
    servo = drive("linear", type="acceleration", stiffness=400, damping=40)
    run = run_of(tmp_path, ball("load", UP, 0.1, mass), slide(**servo), seconds=1.0)
    assert angle(run, "lift") == pytest.approx(-G / 400, abs=1e-5)


def test_an_acceleration_drive_turns_an_arm_as_a_critically_damped_spring(tmp_path):
    """ω = 5 rad/s, with gains for each degree."""
    gains = {"stiffness": math.radians(25), "damping": math.radians(10), "targetPosition": 10}
    servo = drive("angular", type="acceleration", **gains)
    hinge = joint("Revolute", "j", "", "arm", (UP, (-0.7, 0, 0)), physics_axis="Z", **servo)
    run = run_of(tmp_path, ball("arm", (0.7, 0, 1), 0.1, 3), hinge, seconds=0.4)
    assert math.degrees(angle(run, "j")) == pytest.approx(10 * (1 - 3 * math.exp(-2)), rel=0.01)


@pytest.mark.parametrize(
    "name", ["mjc_frictionloss", "newton_friction", "physxJointAxis_linear_dynamicFrictionEffort"]
)
def test_dry_friction_in_centimetres_takes_its_share_of_the_weight(tmp_path, name):
    run = run_of(tmp_path, ball("load", UP, 1, 1), slide(**{name: 500}), seconds=0.2, metres=0.01)
    assert run.frame().velocities[0, 2] == pytest.approx(-(G - 5) * 0.2, rel=1e-3)


@pytest.mark.parametrize(
    "damper",
    [
        {"mjc_damping": 0.02},
        {"newton_damping": math.radians(0.02)},
        {"physxJointAxis_angular_viscousFrictionCoefficient": math.radians(0.02)},
    ],
)
def test_each_schemas_damper_slows_a_wheel_and_its_armature_alike(tmp_path, damper):
    hinge = axle(state_angular_physics_velocity=180, physxJoint_armature=0.01, **damper)
    run = run_of(tmp_path, wheel(), hinge, seconds=0.5)
    assert run.frame().velocities[0, 5] == pytest.approx(math.pi * math.exp(-0.5), rel=2e-3)


def test_speed_limits_are_in_degrees(tmp_path):
    spin = {"physics_angularVelocity": (0, 0, 180)}
    loose = wheel("loose", at=(1, 0, 1), physxRigidBody_maxAngularVelocity=90, **spin)
    run = run_of(tmp_path, wheel(**spin), loose, axle(physxJoint_maxJointVelocity=45), seconds=0.01)
    assert run.frame().velocities[:, 5] == pytest.approx([math.pi / 4, math.pi / 2], rel=1e-3)


def test_mujocos_ref_and_spring_count_from_its_own_zero(tmp_path):
    spring = {"mjc_ref": 30, "mjc_springref": 50, "mjc_stiffness": 4, "mjc_damping": 0.4}
    run = run_of(tmp_path, wheel(), axle(**spring))
    assert angle(run, "axle") == pytest.approx(math.radians(30))
    turn = Rotation.from_quat(pose(played(run, 1.0), "wheel")[3:])
    assert turn.as_rotvec(degrees=True) == pytest.approx([0, 0, 20], abs=0.01)


def test_a_mujoco_servo_has_its_gear_and_ranges(tmp_path):
    law = {"mjc_biasType": "affine", "mjc_gainPrm": [100], "mjc_biasPrm": [0, -100, -20]}
    bounds = {"mjc_ctrlRange_min": -1, "mjc_ctrlRange_max": 2}
    servo = prim("MjcActuator", "servo", mjc_target="</lift>", mjc_gear=[2], **law, **bounds)
    run = run_of(tmp_path, ball("load", UP, 0.1, 2), slide(), servo, settings={"servo": 0.5})
    assert (run.options["servo"].low, run.options["servo"].high) == (-1, 2)
    assert angle(played(run, 2.0), "lift") == pytest.approx(0.25 - 2 * G / 400, abs=1e-4)
    assert not losses(run)


def test_newtons_servo_is_held_to_its_effort(tmp_path):
    schemas = "NewtonPDControlAPI NewtonMaxEffortClampingAPI"
    values = {"newton_targets": "</lift>", "newton_kp": 1e6, "newton_maxEffort": 5}
    servo = prim("NewtonActuator", "servo", schemas, **values)
    run = run_of(tmp_path, ball("load", UP, 0.1, 1), slide(), servo, seconds=0.2)
    assert run.frame().velocities[0, 2] == pytest.approx(-(G - 5) * 0.2, rel=1e-3)


def test_a_physx_mimic_relates_degrees_and_lengths(tmp_path):
    mimic = {"referenceJoint": "</lift>", "gearing": -100, "offset": -5}
    values = {f"physxMimicJoint_rotX_{name}": value for name, value in mimic.items()}
    follower = axle(at=(1, 0, 1), schemas="PhysxMimicJointAPI:rotX", **values)
    parts = ball("load", UP, 0.1, 1), wheel(at=(1, 0, 1)), slide(physics_lowerLimit=-0.2), follower
    run = run_of(tmp_path, *parts, seconds=0.6)
    assert math.degrees(angle(run, "axle")) == pytest.approx(5 - 20, abs=0.05)


def test_joints_between_one_pair_add_their_freedoms_and_a_second_hinge_adds_none(tmp_path):
    turn = axle("turn", "load", **drive("angular", stiffness=1, damping=0.1, targetPosition=30))
    again = joint("Revolute", "again", "load", "", ((0, 0, 0.5), (0, 0, 1.5)), physics_axis="Z")
    run = run_of(tmp_path, wheel("load"), slide(physics_lowerLimit=-0.3), turn, seconds=1.0)
    assert [angle(run, "lift"), angle(run, "turn")] == pytest.approx([-0.3, math.pi / 6], abs=1e-3)
    door = run_of(tmp_path, wheel("load"), turn, again, seconds=1.0)
    assert named(door, "changed", "closes a loop") == {"again"}
    assert angle(door, "turn") == pytest.approx(math.pi / 6, abs=1e-3)


def test_a_generic_joint_means_the_same_from_either_end(tmp_path):
    """Its child is bolted down, so the tree walks it backwards."""
    states = {"transX": 0.3, "transZ": -0.2, "rotX": 20, "rotY": -35, "rotZ": 50}
    values = {f"state_{axis}_physics_position": value for axis, value in states.items()}
    values |= {"limit_transY_physics_low": 1, "limit_transY_physics_high": -1}
    generic = joint("", "j", "a", "b", limit_rotX_physics_low=-90, **values)
    bolt = joint("Fixed", "bolt", "", "b", (UP, HERE))
    run = run_of(tmp_path, wheel("a"), wheel("b"), generic, bolt, seconds=0.01, scene=WEIGHTLESS)
    back = Rotation.from_quat(pose(run, "a")[3:]).inv()
    assert back.as_euler("XYZ", degrees=True) == pytest.approx([20, -35, 50], abs=1e-3)
    assert back.apply(place(run, "b") - place(run, "a")) == pytest.approx([0.3, 0, -0.2], abs=1e-5)


def test_a_slide_with_a_drive_closes_a_loop(tmp_path):
    """The file excludes it from the tree, and its spring still bears the load."""
    second = slide(
        physics_excludeFromArticulation=True, **drive("linear", stiffness=400, damping=60)
    )
    run = run_of(tmp_path, ball("load", UP, 0.1, 2), slide("guide"), second, seconds=1.5)
    assert run.frame().mass.sum() == pytest.approx(2.0)
    assert place(run, "load") == pytest.approx([0, 0, 1 - 2 * G / 400], abs=1e-4)


def test_a_joint_with_no_state_starts_where_its_bodies_are(tmp_path):
    run = run_of(tmp_path, ball("load", (0, 0, 1.25), 0.1, 2), slide())
    assert angle(run, "lift") == pytest.approx(0.25)


def test_a_disabled_body_is_static_and_does_not_touch_what_is_hinged_to_it(tmp_path):
    post = ball("post", UP, 0.3, 1, lines(physics_rigidBodyEnabled=False))
    stops = {"physics_axis": "Y", "physics_lowerLimit": -30, "physics_upperLimit": 30}
    hinge = joint("Revolute", "j", "post", "rod", (HERE, (-0.3, 0, 0)), **stops)
    run = run_of(tmp_path, post, ball("rod", (0.3, 0, 1), 0.1, 1), hinge, seconds=0.6)
    assert place(run, "rod") == pytest.approx([0.3 * 0.75**0.5, 0, 0.85], abs=1e-3)


@pytest.mark.parametrize("name", ["ant", "humanoid", "cartpole", "sensor_contact_scene"])
def test_newtons_assets_are_what_newton_makes_of_them_and_lose_nothing(name):
    theirs = newton.ModelBuilder()
    resolvers = [newton.usd.SchemaResolverNewton(), newton.usd.SchemaResolverPhysx()]
    theirs.add_usd(str(ASSETS / f"{name}.usda"), schema_resolvers=resolvers)
    for dof in scalar_dofs(theirs):
        limits = theirs.joint_limit_lower[dof.index], theirs.joint_limit_upper[dof.index]
        theirs.joint_q[dof.coord] = np.clip(theirs.joint_q[dof.coord], *limits)
    imported = Robot(ASSETS / f"{name}.usda").as_written
    ours = imported.builder
    order = [ours.body_label.index(path.rpartition("/")[2]) for path in theirs.body_label]
    assert np.array(ours.body_mass)[order] == pytest.approx(theirs.body_mass)
    for one, other in zip(np.array(start_poses(ours))[order], start_poses(theirs), strict=False):
        assert one.position == pytest.approx(other.position, abs=1e-4)
    assert sorted(ours.joint_armature) == pytest.approx(sorted(theirs.joint_armature))
    gains = [actuator.kp for actuator in imported.actuators if not actuator.is_ours]
    assert sum(gains) == pytest.approx(sum(theirs.joint_target_ke))
    assert not [note for note in imported.notes.report() if note.kind == "not carried over"]


@pytest.mark.parametrize("ends", [("", "rod"), ("rod", "")])
def test_a_rod_rests_on_its_cone(tmp_path, ends):
    """Its axis is y, so the first angle is towards z."""
    at = [(0, -0.2, 0) if end else UP for end in ends]
    cone = {"physics_axis": "Y", "physics_coneAngle0Limit": 20, "physics_coneAngle1Limit": 50}
    hip = joint("Spherical", "hip", *ends, at, mjc_damping=0.01, **cone)
    run = run_of(tmp_path, ball("rod", (0, 0.2, 1), 0.05, 1), hip, seconds=0.5)
    assert place(run, "rod")[2] == pytest.approx(1 - 0.2 * math.sin(math.radians(20)), abs=1e-3)
    assert not losses(run)


def test_a_motor_keeps_the_name_that_its_joint_has_too(tmp_path):
    motors = prim("Scope", "motors", inside=prim("MjcActuator", "lift", mjc_target="</lift>"))
    parts = ball("load", UP, 0.1, 1), slide(physics_lowerLimit=0.2), motors
    run = run_of(tmp_path, *parts, seconds=0.1, settings={"lift": G + 1})
    assert named(run, "changed", "another name") is None
    assert angle(run, "lift") == pytest.approx(0.2 + 0.005, abs=2e-4)  # from its nearer limit


@pytest.mark.parametrize(("turns", "spin"), [(0, [1, 0, 2]), (3, [0, 0, 2])])
def test_locked_axes_hold_a_loose_body(tmp_path, turns, spin):
    locks = {"physxRigidBody_lockedPosAxis": 5, "physxRigidBody_lockedRotAxis": turns}
    thrown = {"physics_velocity": (1, 2, 3), "physics_angularVelocity": (57.29578, 0, 114.59156)}
    run = run_of(tmp_path, wheel(**locks, **thrown), seconds=0.1)
    assert run.frame().velocities[-1] == pytest.approx([0, 2, 0, *spin], abs=1e-3)
    assert not losses(run)


@pytest.mark.parametrize("prefix", ["physxLimit_angular_", "newton_limit"])
def test_a_limit_with_a_stiffness_gives_way_by_its_load(tmp_path, prefix):
    gains = {"Stiffness": math.radians(50), "Damping": math.radians(4)}  # for each degree
    gains = {prefix + (k.lower() if "physx" in prefix else k): v for k, v in gains.items()}
    limits = {"physics_axis": "Y", "physics_lowerLimit": -90, "physics_upperLimit": 0}
    hinge = joint("Revolute", "j", "", "a", ((0, 0, 1), (-0.3, 0, 0)), **limits, **gains)
    run = run_of(tmp_path, ball("a", (0.3, 0, 1), 0.05, 1), hinge, seconds=0.6)
    sag = angle(run, "j")
    assert 50 * sag == pytest.approx(0.3 * G * math.cos(sag), rel=0.002)
    assert not losses(run)
