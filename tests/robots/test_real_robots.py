"""Public robots open with their reference masses and do their jobs; users' cases get answers."""

import json

import mujoco
import numpy as np
import pytest

from robot_files import angle, mjcf, opened, place, played, pose, write

HYQ = "example-robot-data/robots/hyq_description/robots/hyq_no_sensors.urdf"
MASSES = {
    "agility_cassie/scene.xml": 33.312,
    "robotiq_2f85/2f85.xml": 1.0526,
    "robotiq_2f85/scene.xml": 1.0796,
    "wonik_allegro/scene_right.xml": 0.7450,
    "humanoid/humanoid.xml": 40.844,
    "car/car.xml": 0.5430,
    "newton_cradle/newton_cradle.xml": 1.8766,
    "cheetah/cheetah.xml": 14.0,
    "franka_panda/panda.urdf": 17.960,
    "racecar/racecar.urdf": 5.8922,
    HYQ: 86.774,
    "example-robot-data/robots/pr2_description/urdf/pr2.urdf": 257.164,
}


@pytest.mark.parametrize("file", MASSES)
def test_it_has_its_mass_and_runs_for_five_seconds(shared, file):
    frame = opened(shared / "robots" / file, 5.0).frame()
    assert frame.mass.sum() == pytest.approx(MASSES[file], rel=1e-3)
    # From the second sample on: Cassie's own keyframe leaves two loops 1.9 mm open.
    assert max(frame.samples.metrics.get("loop_gap_mm", [0, 0])[1:]) < 1.0


def test_the_users_cases_give_their_answers(shared):
    for case in json.loads((shared / "cases/expected.json").read_text()):
        run = opened(shared / "cases" / case["file"], case["seconds"])
        miss = place(run, case["body"]) - np.array(case["position"], dtype=float)
        assert np.sqrt(np.nansum(miss**2)) < case["tolerance"], case["file"]
        if "total_mass" in case:
            assert run.frame().mass.sum() == pytest.approx(case["total_mass"], rel=1e-6)


def test_the_robotiq_holds_a_cube_against_gravity(shared, tmp_path):
    folder = shared / "robots/robotiq_2f85"
    world = """<body name="cube" pos="0 0 .15"><freejoint/>
        <geom type="box" size=".015 .015 .015"/></body>
        <body name="shelf" mocap="true" pos="0 0 .133">
        <geom type="box" size=".005 .04 .002"/></body>"""
    rest = f'<include file="{folder}/2f85.xml"/><compiler meshdir="{folder}/assets"/>'
    run = opened(write(tmp_path, "grasp.xml", mjcf(world, rest)), 1.0, fingers_actuator=255)
    run.hold(run.geometry.bodies.label.index("shelf"), (0, 0.3, 0.125, 0, 0, 0, 1))
    gripped = place(played(run, 0.5), "cube")
    assert gripped == pytest.approx([0, 0, 0.15], abs=0.005)
    assert place(played(run, 2.0), "cube") == pytest.approx(gripped, abs=1e-4)
    run.set("fingers_actuator", 0)
    assert place(played(run, 1.0), "cube")[2] < gripped[2] - 0.02  # it drops onto the palm


def test_the_robotiq_catches_the_cube_on_its_string(shared):
    run = opened(shared / "robots/robotiq_2f85/scene.xml", 1.0)
    run.set("fingers_actuator", 255)
    frame = played(run, 2.0).frame()
    assert 0.3 < angle(run, "left_driver_joint") < 0.6  # an empty gripper closes to 0.77
    assert place(run, "object") == pytest.approx([0, 0, 0.155], abs=0.012)
    assert frame.samples.metrics["loop_gap_mm"].max() < 1.0


def test_the_robotiq_squeezes_that_cube_as_mujoco_does_with_stiff_rows(shared):
    path = shared / "robots/robotiq_2f85/scene.xml"
    model = mujoco.MjModel.from_xml_path(str(path))
    model.geom_solref[:] = model.tendon_solref_lim[:] = (2.0 * model.opt.timestep, 1.0)
    model.geom_solimp[:, :2] = model.tendon_solimp_lim[:, :2] = (0.99, 0.999)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 4000)  # the cube has to settle on its string
    data.ctrl[0] = 255
    mujoco.mj_step(model, data, 600)
    loads = data.efc_force[data.contact.efc_address]
    bodies = model.geom_bodyid[data.contact.geom]
    pads = ("right_pad", "left_pad")
    wanted = [loads[(bodies == model.body(pad).id).any(axis=1)].sum() for pad in pads]

    run = opened(path, 2.0)
    run.set("fingers_actuator", 255)
    live = played(run, 1.2).simulation
    forces = [live.signal(f"contact:{pad}:object:normal_force").read(live) for pad in pads]
    # The swing that is left when the fingers close changes a pad's force by up to 9%.
    assert forces == pytest.approx(wanted, rel=0.1)


def test_the_quadruped_stands(shared):
    run = opened(shared / "robots" / HYQ, free_base=True, hold_pose=True)
    start = pose(run, "trunk")
    assert start[2] > 0.7
    settled = pose(played(run, 1.0), "trunk")
    sag = run.frame().mass.sum() * 9.81 / (4 * 30_000)  # the file gives each foot that stiffness
    assert start[2] - settled[2] == pytest.approx(sag, rel=0.01)
    assert pose(played(run, 5.0), "trunk") == pytest.approx(settled, abs=0.002)


def test_the_car_drives(shared):
    run = opened(shared / "robots/car/car.xml", 1.0, forward=1)
    # Each wheel's 0.5 N·m meets a damping of 0.03 N·m·s, on a radius of 0.03 m.
    assert run.frame().velocities[0, :3] == pytest.approx([0.5, 0, 0], abs=0.005)


def test_the_panda_follows_its_sliders(shared):
    targets = {f"panda_joint{i + 1}": q for i, q in enumerate([1, 0.5, -0.4, -1.5, 0.3, 2, 0.8])}
    run = opened(shared / "robots/franka_panda/panda.urdf", hold_pose=True)
    for name, target in (targets | {"panda_finger_joint1": 0.03}).items():
        run.set(name, target)
    played(run, 3.0)
    assert {name: angle(run, name) for name in targets} == pytest.approx(targets, abs=0.006)
    assert angle(run, "panda_finger_joint2") == pytest.approx(0.03, abs=0.001)
