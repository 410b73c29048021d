"""Solids and joints that are built from Python, against mechanics."""

import math

import numpy as np
import pytest
import trimesh
from scipy.optimize import brentq
from scipy.spatial.transform import Rotation
from scipy.special import ellipk

from steelviz.analysis.parting import first_parting
from steelviz.sim.data.transforms import to_world
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from workbench.arm_files import write_arm

G, WATER, Y = 9.81, 1000.0, (0, 1, 0)


def empty(**keywords):
    return Sandbox(open_source("empty", **keywords)[0])


def about_y(position, angle):
    return np.array([*position, *Rotation.from_euler("y", angle).as_quat()])


def pose(run, label):
    return run.frame().poses[run.geometry.bodies.label.index(label)].astype(float)


def position(run, joint):
    joints = run.geometry.joints
    return float(run.frame().joint_q[joints.q_start[joints.label.index(joint)]])


def play(run, seconds):
    run.advance(round(seconds / run.dt))
    assert run.stopped is None


def bar(sandbox, start, end):
    """A bar between two points of the plane y = 0, along its own x. Returns it and its half."""
    (x, z), middle = np.subtract(end, start), np.add(start, end) / 2
    label = sandbox.add("box", (0, 0, 9), size=(math.hypot(x, z), 0.02, 0.02))
    sandbox.move(label, about_y((middle[0], 0, middle[1]), -math.atan2(z, x)))
    return label, np.array([math.hypot(x, z) / 2, 0, 0])


@pytest.mark.parametrize("engine", ["steelviz", "mujoco"])
def test_a_pendulum_has_its_period(engine):
    sandbox, length, swing = empty(engine=engine), 0.5, 0.4
    rod, half = bar(sandbox, (0, 1), (length * math.sin(swing), 1 - length * math.cos(swing)))
    sandbox.join("hinge", rod, at=-half, axis=Y)
    play(sandbox.run, 2.3)
    samples = sandbox.run.frame().samples
    x, time = samples.poses[:, -1, 0], samples.time
    at = np.flatnonzero(x[:-1] * x[1:] < 0)[-3:]
    crossings = time[at] - x[at] * (time[at + 1] - time[at]) / (x[at + 1] - x[at])
    gyration = (length**2 + 0.02**2) / 12 + length**2 / 4
    period = 4 * math.sqrt(gyration / (G * length / 2)) * ellipk(math.sin(swing / 2) ** 2)
    assert crossings[2] - crossings[0] == pytest.approx(period, rel=1e-3)


@pytest.mark.parametrize(("arm", "end"), [(0.4, 0.0), (0.44, 0.2), (0.36, -0.2)])
def test_a_seesaw_balances_by_the_law_of_the_lever(arm, end):
    """Its loads hang a little below the pivot, so that the balance is a stable one."""
    sandbox = empty()
    plank = sandbox.add("box", (0, 0, 0.5), size=(2.0, 0.2, 0.02))
    for x, height in ((-0.8, 0.1), (arm, 0.2)):
        sandbox.join("weld", sandbox.add("box", (x, 0, 0.49), size=(0.1, 0.1, height)), plank)
    hinge = sandbox.join("hinge", plank, axis=Y, limit_lower=-0.2, limit_upper=0.2)
    play(sandbox.run, 1.6)
    assert position(sandbox.run, hinge) == pytest.approx(end, abs=1e-3)


def test_a_spring_sags_by_the_weight_over_its_stiffness_on_either_end_of_a_slide():
    sandbox, spring = empty(), {"stiffness": 800.0, "damping": 160.0}
    first, hanging, top = (sandbox.add("box", (x, 0, 1)) for x in range(3))
    slides = [sandbox.join("slide", first, **spring), sandbox.join("slide", top, hanging, **spring)]
    sandbox.join("weld", top)  # now the second slide's `to` is the one that hangs
    play(sandbox.run, 1.2)
    sag = 8.0 * G / 800.0
    assert sandbox.run.frame().poses[:, 2] == pytest.approx([1 - sag, 1 - sag, 1], abs=1e-4)
    assert [position(sandbox.run, slide) for slide in slides] == pytest.approx(
        [-sag, sag], abs=1e-4
    )


def four_bar(sandbox):
    """A crank of 0.1 m, a coupler of 0.4 m and a rocker of 0.3 m, on a base of 0.4 m."""
    corners = [(0, 1), (0, 1.1), np.add((0.4, 1), 0.3 * unit(rocker_angle(math.pi / 2))), (0.4, 1)]
    bars = [bar(sandbox, *corners[i : i + 2]) for i in range(3)]
    holders = ["world", bars[0][0], bars[1][0]]
    hinges = [
        sandbox.join("hinge", label, to, at=-half, axis=Y)
        for (label, half), to in zip(bars, holders, strict=True)
    ]
    return bars, [*hinges, sandbox.join("hinge", bars[2][0], at=bars[2][1], axis=Y)]


def unit(angle):
    return np.array([math.cos(angle), math.sin(angle)])


def rocker_angle(crank):
    def misfit(angle):
        return np.linalg.norm((0.4, 0) + 0.3 * unit(angle) - 0.1 * unit(crank)) - 0.4

    return brentq(misfit, 0.3, 2.8)


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_driven_four_bar_stays_closed_and_follows_its_geometry(engine):
    sandbox = empty(engine=engine)
    (_, _, (rocker, half)), hinges = four_bar(sandbox)
    run = sandbox.run
    run.update({f"joint:{hinges[0]}:target_kd": 5.0, f"joint:{hinges[0]}:target_velocity": 3.0})
    for _ in range(7):
        play(run, 0.3)
        knee = (0.4, 1) + 0.3 * unit(rocker_angle(math.pi / 2 - position(run, hinges[0])))
        assert to_world(pose(run, rocker), half) == pytest.approx((0.4, 0, 1), abs=2e-4)
        assert to_world(pose(run, rocker), -half)[::2] == pytest.approx(knee, abs=4e-4)
    assert position(run, hinges[0]) == pytest.approx(3.0 * run.time, rel=0.02)


def test_a_loop_is_closed_by_a_joint_that_needs_no_drive_and_moves_as_a_whole():
    sandbox = empty()
    bars, hinges = four_bar(sandbox)
    run, before = sandbox.run, sandbox.run.frame().poses

    def closing():
        return np.array(run.geometry.joints.label)[run.geometry.joints.closes_loop].tolist()

    assert closing() == [hinges[3]]
    sandbox.change_joint(hinges[3], target_ke=50.0, target_kd=1.0, target=0.1)
    assert closing() == [hinges[2]]
    assert run.frame().poses == pytest.approx(before, abs=1e-6)
    shift = np.array([1, 2, 0.5, 0, 0, 0, 0])
    sandbox.move(bars[1][0], before[1] + shift)
    play(run, 0.5)
    assert position(run, hinges[3]) == pytest.approx(0.1, abs=0.01)  # its weight bends the drive
    assert to_world(pose(run, bars[2][0]), bars[2][1]) == pytest.approx((1.4, 2, 1.5), abs=1e-4)
    run.reset()
    assert run.frame().poses == pytest.approx(before + shift, abs=1e-6)


@pytest.mark.parametrize("mu", [0.2, 0.5])
def test_a_box_on_a_ramp_obeys_coulomb(mu):
    sandbox, slope = empty(), math.radians(20.0)
    ramp, box = sandbox.add("box", (0, 0, 1)), sandbox.add("box", (0, 0, 2), size=(0.2, 0.2, 0.1))
    sandbox.resize(ramp, (3.0, 1.0, 0.1))
    sandbox.move(ramp, top := about_y((0, 0, 0.4), slope))  # its foot is in the ground
    sandbox.join("weld", ramp)
    sandbox.move(box, about_y(to_world(top, np.array([-1.0, 0, 0.1])), slope))
    sandbox.run.set("body:*:friction", mu)
    play(sandbox.run, 0.5)
    frame, wanted = sandbox.run.frame(), G * max(math.sin(slope) - mu * math.cos(slope), 0.0)
    assert np.linalg.norm(frame.velocities[1, :3]) == pytest.approx(wanted * 0.5, abs=1e-3)
    assert frame.timeline.penetration.max() < 1e-3


def test_a_ball_joint_stops_at_its_cone():
    sandbox = empty()
    rod, half = bar(sandbox, (0, 1), (0.5, 1))
    sandbox.join("ball", rod, at=-half, cone=0.3)
    play(sandbox.run, 0.6)
    assert pose(sandbox.run, rod)[:3] == pytest.approx(
        (0.25 * math.cos(0.3), 0, 1 - 0.25 * math.sin(0.3)), abs=1e-3
    )


def test_a_body_that_is_cut_loose_flies_on_and_starts_where_it_was_placed():
    sandbox = empty()
    rod, half = bar(sandbox, (0, 2), (0.5, 2))
    run, hinge = sandbox.run, sandbox.join("hinge", rod, at=-half, axis=Y)
    sandbox.move(rod, placed := about_y((1.0, 1.0, 3.0), 0.0))
    play(run, 0.2)
    before = run.frame()
    sandbox.remove_joint(hinge)
    assert run.frame().poses == pytest.approx(before.poses, abs=1e-6)
    assert run.frame().velocities == pytest.approx(before.velocities, abs=1e-5)
    play(run, 0.1)
    falling = before.velocities[0, :3] + np.array([0, 0, -0.1 * G])
    assert run.frame().velocities[0, :3] == pytest.approx(falling, abs=1e-3)
    run.reset()
    assert pose(run, rod) == pytest.approx(placed, abs=1e-6)


def test_a_loop_that_is_closed_in_motion_starts_closed():
    sandbox = empty()
    rod, half = bar(sandbox, (0, 2), (0.5, 2))
    sandbox.join("hinge", rod, at=-half, axis=Y)
    play(sandbox.run, 0.2)
    swung = pose(sandbox.run, rod)
    sandbox.join("ball", rod, at=half)
    sandbox.run.reset()
    play(sandbox.run, 0.1)
    assert pose(sandbox.run, rod) == pytest.approx(swung, abs=1e-4)


def test_solids_of_any_size_have_their_mass_and_inertia_also_when_resized():
    sandbox = empty()
    box, wheel = sandbox.add("box", (0, 0, 1)), sandbox.add("cylinder", (3, 0, 1), (0.2, 0.2, 0.1))
    sandbox.run.set(f"body:{box}:com_x", 0.0)
    sandbox.run.set(f"body:{wheel}:mass", 2.0)
    sandbox.resize(box, (2.0, 1.0, 0.5))
    sandbox.resize(wheel, 0.3)
    assert sandbox.size(wheel) == pytest.approx((0.6, 0.6, 0.3))
    twin = sandbox.duplicate(wheel, (5, 0, 1))
    play(sandbox.run, 0.8)
    frame, across = sandbox.run.frame(), 2.0 * (3 * 0.3**2 + 0.3**2) / 12
    assert (twin, frame.mass.tolist()) == ("cylinder 2", pytest.approx([1000.0, 2.0, 2.0]))
    moments = [np.array([1.25, 4.25, 5.0]) * 1000 / 12, *[(across, across, 0.3**2)] * 2]
    assert frame.inertia.diagonal(axis1=1, axis2=2) == pytest.approx(np.array(moments), rel=1e-4)
    assert frame.poses[:, 2] == pytest.approx([0.25, 0.15, 0.15], abs=1e-3)


def test_a_hinge_keeps_its_place_on_a_door_that_is_widened():
    sandbox = empty()
    door = sandbox.add("box", (0, 0, 1.1), size=(0.8, 0.04, 2.0))
    hinge = sandbox.join("hinge", door, at=(-0.4, 0, 0), target_ke=400.0, target_kd=200.0)
    sandbox.resize(door, (1.0, 0.04, 2.0))
    sandbox.change_joint(hinge, target=math.pi / 2, target_ke=4000.0, target_kd=600.0)
    play(sandbox.run, 1.2)
    assert pose(sandbox.run, door)[:3] == pytest.approx((-0.5, 0.5, 1.1), abs=1e-3)


@pytest.mark.parametrize("sunk", [0.0, 1e-5])
def test_a_door_that_stood_on_the_floor_swings_freely(sunk):
    sandbox = empty()
    door = sandbox.add("box", (0, 0, 1.0 - sunk), size=(0.8, 0.04, 2.0))
    hinge = sandbox.join("hinge", door, at=(-0.4, 0, 0), stiffness=10.0, rest=1.0)
    play(sandbox.run, 0.5)
    rate = math.sqrt(10.0 / (64.0 * (4 * 0.8**2 + 0.04**2) / 12))
    assert position(sandbox.run, hinge) == pytest.approx(1.0 - math.cos(rate * 0.5), rel=0.01)
    assert not sandbox.run.value(f"collide:{door}:world")
    sandbox.move(door, about_y((0, 0, 1.5), 0.2))  # now it can swing down to the floor
    assert sandbox.run.value(f"collide:{door}:world")


def test_a_mesh_in_millimetres_is_weighed_resized_and_keeps_its_gap(tmp_path):
    posts = [trimesh.creation.box(bounds=[(x, 0, 0), (x + 100, 200, 300)]) for x in (0, 500)]
    trimesh.util.concatenate(posts).export(tmp_path / "posts.stl")
    sandbox = empty()
    mesh = sandbox.add_mesh(tmp_path / "posts.stl")
    assert sandbox.size(mesh) == pytest.approx((0.6, 0.2, 0.3))
    sandbox.resize(mesh, (1.2, 0.2, 0.3))
    sandbox.add("sphere", (0, 0, 0.45))
    play(sandbox.run, 0.5)
    frame, mass = sandbox.run.frame(), 2 * 0.2 * 0.2 * 0.3 * WATER
    assert frame.mass[0] == pytest.approx(mass)
    assert frame.inertia[0, 2, 2] == pytest.approx(mass * (0.08 / 12 + 0.5**2), rel=1e-4)
    assert frame.poses[:, 2] == pytest.approx([0.15, 0.1], abs=1e-3)


def test_a_box_is_welded_to_a_robot_and_outlasts_it(tmp_path):
    sandbox = empty()
    box, link = sandbox.add("box", (1, 0, 1), size=0.02), sandbox.add_robot(write_arm(tmp_path))
    run = sandbox.run
    sandbox.add("sphere", (5, 0, 1))
    sandbox.join("weld", link, box)
    arm = np.linalg.norm(pose(run, box)[:3] - pose(run, link)[:3])
    run.update({"world:*:gravity_z": 0.0, "arm/lift": -0.4})
    play(run, 1.0)
    assert position(run, "arm/shoulder") == pytest.approx(-0.4, abs=0.02)
    turn = Rotation.from_quat(pose(run, box)[3:]).magnitude()
    assert turn == pytest.approx(abs(position(run, "arm/shoulder")), abs=1e-5)
    assert np.linalg.norm(pose(run, box)[:3] - pose(run, link)[:3]) == pytest.approx(arm)
    before = pose(run, box)
    sandbox.delete(link)
    assert (pose(run, box), sandbox.joints) == (pytest.approx(before, abs=1e-6), ())


def test_a_kinematic_body_carries_what_is_joined_to_it_in_every_world():
    sandbox = empty()
    post, (rod, half) = sandbox.add("box", (0, 0, 1)), bar(sandbox, (0, 1), (0.5, 1))
    sandbox.run.set(f"body:{post}:kinematic", True)
    sandbox.copy(2)
    sandbox.join("hinge", post, rod, axis=Y)
    play(sandbox.run, 0.2)
    for world in "01":
        assert pose(sandbox.run, f"{post}@{world}") == pytest.approx((0, 0, 1, 0, 0, 0, 1))
        swung = pose(sandbox.run, f"{rod}@{world}")
        assert (to_world(swung, -half), swung[2] < 0.9) == (
            pytest.approx((0, 0, 1), abs=1e-5),
            True,
        )


def test_what_cannot_be_built_is_refused_and_changes_nothing(tmp_path):
    sandbox = empty()
    box, ball, post = (sandbox.add(kind, (0, 0, 1)) for kind in ("box", "sphere", "capsule"))
    slide = sandbox.join("slide", box)
    sandbox.run.set(f"body:{post}:kinematic", True)
    (tmp_path / "flat.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    (tmp_path / "cut.stl").write_bytes(bytes(90))
    before = sandbox.run.geometry, sandbox.run.settings
    for reason, attempt in [
        ("did you mean 'hinge'", lambda: sandbox.join("hing", box)),
        ("to itself", lambda: sandbox.join("weld", box, box)),
        ("must not be zero", lambda: sandbox.join("hinge", ball, axis=(0, 0, 0))),
        ("3 numbers", lambda: sandbox.join("hinge", ball, at=(0, math.nan, 0))),
        ("close a loop", lambda: sandbox.join("slide", box, axis=Y)),
        ("is kinematic", lambda: sandbox.join("hinge", post)),
        ("takes no stiffness", lambda: sandbox.join("weld", ball, stiffness=1.0)),
        ("did you mean 'stiffness'", lambda: sandbox.join("hinge", ball, stifness=1.0)),
        ("only a ball", lambda: sandbox.change_joint(slide, cone=1.0)),
        ("above the upper", lambda: sandbox.change_joint(slide, limit_lower=1, limit_upper=0)),
        ("no joint 'box 1'", lambda: sandbox.remove_joint(box)),
        ("is round", lambda: sandbox.resize(ball, (1, 2, 3))),
        ("longer than", lambda: sandbox.resize(post, (1, 1, 0.5))),
        ("size must be", lambda: sandbox.resize(box, (1, 0, 1))),
        ("flat", lambda: sandbox.add_mesh(tmp_path / "flat.obj")),
        ("cut.stl", lambda: sandbox.add_mesh(tmp_path / "cut.stl")),
        ("missing.stl", lambda: sandbox.add_mesh(tmp_path / "missing.stl")),
    ]:
        with pytest.raises(InputError, match=reason):
            attempt()
    assert (sandbox.run.geometry, sandbox.run.settings) == before


def test_a_fork_that_lacks_a_joint_of_its_parent_parts_by_its_poses():
    sandbox = empty()
    plank = sandbox.add("box", (0, 0, 1), size=(1.0, 0.1, 0.1))
    sandbox.join("ball", plank, at=(-0.5, 0, 0))
    closing = sandbox.join("ball", plank, at=(0.5, 0, 0))
    sandbox.run.advance(4)
    fork = sandbox.run.fork(4)
    Sandbox(fork).remove_joint(closing)
    for run in (sandbox.run, fork):
        run.advance(20)
    parting = first_parting(sandbox.run, fork)
    assert parting.step == 4  # its centre falls ¾·g·dt², which is 0.13 mm
    assert parting.message.startswith(f"The pose of {plank!r}")
