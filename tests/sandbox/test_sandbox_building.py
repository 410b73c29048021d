"""Adding, deleting, moving and copying, from Python."""

import io

import numpy as np
import pytest

from steelviz.analysis.findings import check_run, has_faults
from steelviz.cli.main import execute
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz_scenes import SCENES, new_builder
from toys import toy
from workbench.arm_files import write_arm

G, FAR = 9.81, (30.0, 30.0, 5.0)
# Newton makes one joint of the two hinges of a body, so the equality has to name a DOF.
GEARED = """<mujoco><worldbody>
  <body name="a"><joint name="yaw"/><joint name="pitch" axis="0 1 0"/><geom size="0.1"/></body>
  <body name="b" pos="1 0 0"><joint name="arm" axis="0 1 0"/><geom size="0.1" pos="0.3 0 0"/></body>
</worldbody><equality><joint joint1="pitch" joint2="arm" polycoef="0 0.5 0 0 0"/></equality>
</mujoco>"""


def opened(source, **keywords):
    return Sandbox(open_source(str(source), [0], **keywords)[0])


def pose(run, label):
    return run.frame().poses[run.geometry.bodies.label.index(label)]


def angle(run, joint):
    joints = run.geometry.joints
    return run.frame().joint_q[joints.q_start[joints.label.index(joint)]]


def test_the_empty_world_is_a_source_and_no_lesson():
    run = opened("empty").run
    run.advance(3)
    assert (run.step_count, run.geometry.bodies.label, "empty" in SCENES) == (3, (), False)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_command_takes_a_world_with_no_body(engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        f"run empty --engine {engine} --seconds 0.1 --save a.steelviz --record a.json",
        "run a.json --csv",
        *(
            f"{command} {source}"
            for source in (f"empty --engine {engine}", "a.steelviz")
            for command in (
                *("run --seconds 0.2 --json", "rows --step 3", "rows --step 3 --csv"),
                *("check --seconds 0.6", "sweep --seconds 0.1 --vary iterations=2,4"),
            )
        ),
    ]
    assert [line for line in lines if execute(line.split(), io.StringIO())] == []


def test_copies_couple_their_own_dofs():
    def build(_values):
        builder = new_builder()
        builder.add_mjcf(GEARED)
        return builder

    sandbox = Sandbox(Run(toy(build, metrics=[])))
    sandbox.copy(3)
    sandbox.run.advance(48)
    angles = sandbox.run.frame().joint_q.reshape(3, 3)
    assert np.abs(angles[:, 2]).min() > 0.01
    assert angles[:, 1] == pytest.approx(0.5 * angles[:, 2], abs=1e-3)


def test_solids_have_their_volumes_and_rest_on_the_ground():
    sandbox = opened("empty")
    for x, kind in enumerate(("box", "sphere", "capsule")):
        sandbox.add(kind, (x, 0.0, 0.25), size=0.4)
    sandbox.run.advance(100)
    volumes = [0.4**3, 4 / 3 * np.pi * 0.2**3, np.pi * 0.1**2 * (0.2 + 0.4 / 3)]
    assert sandbox.run.frame().mass == pytest.approx(1000 * np.array(volumes), rel=1e-5)
    assert sandbox.run.frame().poses[:, 2] == pytest.approx(0.2, abs=1e-3)


def test_an_add_goes_on_from_the_present_and_time_leads_back_across_it():
    sandbox = opened("empty")
    sandbox.add("box", (0.0, 0.0, 5.0))
    sandbox.run.advance(24)
    sandbox.add("sphere", (1.0, 0.0, 5.0))
    sandbox.run.advance(24)
    assert sandbox.run.frame().velocities[:, 2] == pytest.approx([-0.2 * G, -0.1 * G], rel=1e-4)
    sandbox.delete("box 1")
    sandbox.run.advance(24)
    for step, labels in [(12, ("box 1",)), (70, ("sphere 1",)), (36, ("box 1", "sphere 1"))]:
        sandbox.seek(step)
        assert (sandbox.run.step_count, sandbox.run.geometry.bodies.label) == (step, labels)
    assert sandbox.run.frame().velocities[0, 2] == pytest.approx(-0.15 * G, rel=1e-4)


@pytest.mark.parametrize(
    "scene", ["kinematic-bodies", "adhesion", "center-of-mass", "contact-forces", "mimic-gear"]
)
def test_every_copy_does_what_the_scene_does_alone(scene):
    alone, sandbox = opened(scene).run, opened(scene)
    sandbox.add("sphere", FAR)
    sandbox.copy(3)
    for run in (alone, sandbox.run):
        run.advance(round(1.2 / run.dt))
    frame = alone.frame()
    for poses in sandbox.run.frame().poses.reshape(3, -1, 7):
        assert poses[:-1] == pytest.approx(frame.poses, abs=1e-5)
    for name, values in frame.samples.metrics.items():
        assert sandbox.spread(name).now == pytest.approx(values[-1], rel=1e-4, abs=1e-4)


def test_a_controller_keeps_its_memory_across_an_add():
    alone, sandbox = opened("kinematic-bodies").run, opened("kinematic-bodies")
    alone.advance(100)
    sandbox.run.advance(50)
    box = sandbox.add("box", FAR)
    sandbox.run.advance(50)
    driven = np.flatnonzero(alone.geometry.bodies.kinematic)
    assert sandbox.run.frame().poses[driven] == pytest.approx(alone.frame().poses[driven], abs=1e-6)
    assert len(sandbox.run.frame().samples.time) == len(alone.frame().samples.time)
    sandbox.run.reset()
    sandbox.delete(box)
    sandbox.run.advance(100)
    assert sandbox.run.scene is alone.scene
    assert sandbox.run.frame().poses == pytest.approx(alone.frame().poses, abs=1e-5)


def test_added_bodies_are_checked_and_a_kinematic_one_is_no_fault():
    sandbox = opened("empty")
    sandbox.run.advance(10)
    sandbox.add("box", (0.0, 0.0, 1.0))
    sandbox.add("sphere", (0.0, 0.0, 1.2))
    sandbox.run.set("body:box 1:kinematic", True)
    sandbox.run.advance(120)
    assert not has_faults(check_run(sandbox.run))


def test_a_scenes_own_body_is_deleted_and_the_others_keep_their_controller_and_metrics():
    alone, sandbox = opened("center-of-mass").run, opened("center-of-mass")
    sandbox.run.set("body:block 1:friction", 0.5)
    mark = sandbox.mark()
    sandbox.delete("block 1")
    for run in (alone, sandbox.run):
        run.advance(round(1.5 / run.dt))
    ours, theirs = (
        [m[-1] for m in r.frame().samples.metrics.values()] for r in (sandbox.run, alone)
    )
    assert np.isnan(ours.pop(1))
    assert ours == pytest.approx(np.delete(theirs, 1), abs=1e-3)
    assert max(ours) > 30.0
    sandbox.restore(mark)
    assert sandbox.run.geometry.world_count == 5
    assert sandbox.run.value("body:block 1:friction") == 0.5


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_added_robots_are_driven_and_moved_each_by_itself(tmp_path, engine):
    sandbox, arm = opened("empty", engine=engine), write_arm(tmp_path)
    assert sandbox.add_robot(arm) == "arm/upper"
    assert sandbox.add_robot(arm, (0.0, 2.0, 0.0)) == "arm 2/upper"
    sandbox.move("arm/upper", (1.0, -1.0, 2.0, 0.0, 0.0, 0.0, 1.0))
    sandbox.run.update({"world:*:gravity_z": 0.0, "arm/lift": -0.4, "arm 2/lift": 0.3})
    sandbox.run.advance(round(1.0 / sandbox.run.dt))
    run = sandbox.run
    assert (angle(run, "arm/shoulder"), angle(run, "arm 2/shoulder")) == pytest.approx(
        (-0.4, 0.3), abs=0.01
    )
    assert pose(run, "arm/upper")[:3] == pytest.approx((1.0, -1.0, 2.0), abs=1e-5)
    before = pose(run, "arm/upper")
    sandbox.delete("arm 2/upper")
    assert "arm 2/lift" not in sandbox.run.options
    assert pose(sandbox.run, "arm/upper") == pytest.approx(before)


def test_a_moved_body_starts_there_and_a_fork_repeats_the_move():
    sandbox, place = opened("empty"), (1.0, 2.0, 3.0, 0.0, 0.6, 0.0, 0.8)
    sandbox.add("box", (0.0, 0.0, 1.0))
    run = sandbox.run
    run.advance(10)
    sandbox.move("box 1", place)
    assert pose(run, "box 1") == pytest.approx(place)
    run.advance(10)
    assert run.frame().velocities[0, 2] == pytest.approx(-G * 10 * run.dt)
    fork = run.fork(5)
    fork.advance(15)
    assert np.array_equal(fork.frame().poses, run.frame().poses)
    run.reset()
    assert pose(run, "box 1") == pytest.approx(place)


def test_a_saved_sandbox_reopens_whole_and_can_be_built_on(tmp_path):
    sandbox = opened("kinematic-bodies")
    sandbox.run.advance(20)
    box = sandbox.add("box", FAR)
    sandbox.copy(3)
    sandbox.randomize(f"body:{box}:mass", 1.0, 2.0)
    sandbox.run.advance(60)
    save_run(tmp_path / "built.steelviz", sandbox.run)
    again, frame = Sandbox(load_run(tmp_path / "built.steelviz")), sandbox.run.frame()
    assert np.array_equal(again.run.frame().poses, frame.poses)
    for name in ("residual", f"{box}:z", *frame.samples.metrics):
        assert np.array_equal(again.spread(name).values, sandbox.spread(name).values)
    again.seek(10)
    assert again.run.geometry.world_count == 1

    again.seek(40)
    again.add("sphere", (-30.0, 0.0, 5.0))
    again.copy(4)
    again.run.advance(40)
    driven = np.flatnonzero(frame.geometry.bodies.kinematic[: len(frame.poses) // 3])
    for poses in again.run.frame().poses.reshape(4, -1, 7):
        assert poses[driven] == pytest.approx(frame.poses[driven], abs=1e-6)
    assert np.array_equal(again.run.frame().mass.reshape(4, -1)[:3, :-1].ravel(), frame.mass)


def test_a_thousand_worlds_fall_each_by_its_own_gravity():
    sandbox = opened("empty")
    sandbox.add("sphere", (0.0, 0.0, 1.0))
    sandbox.copy(1024)
    sandbox.randomize("world:*:gravity_z", -20.0, -1.0)
    sandbox.run.advance(8)
    _, gravity = sandbox.spread("sphere 1:z").drawn["world:*:gravity_z"]
    assert sandbox.run.frame().velocities[:, 2] == pytest.approx(
        gravity * sandbox.run.time, rel=1e-4
    )
