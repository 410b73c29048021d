"""Joints and sizes are in a run's history and in its file, and a reset puts bodies back."""

from pathlib import Path

import numpy as np
import pytest

from steelviz.formats.saved import load_run, save_run
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox
from steelviz.sources.sandbox.carrying import Additions, add_again
from steelviz.sources.sandbox.mechanism import Mechanism

SAMPLES, G = Path(__file__).parents[1] / "formats" / "samples", 9.81


def opened(source="empty"):
    return Sandbox(open_source(source, [0])[0])


def reopened(run, tmp_path):
    save_run(tmp_path / "run.steelviz", run)
    return load_run(tmp_path / "run.steelviz")


def kinds(run):
    return run.geometry.joints.kind


@pytest.fixture(scope="module")
def built():
    """A run with every change of a mechanism, which ends at step 60."""
    sandbox = opened()
    run = sandbox.run
    rod, bob = (
        sandbox.add("box", (0.25, 0, 2), (0.5, 0.05, 0.05)),
        sandbox.add("sphere", (0.5, 0, 2)),
    )
    hinge = sandbox.join("hinge", rod, at=(-0.25, 0, 0), axis=(0, 1, 0), damping=0.1)
    weld = sandbox.join("weld", bob, rod)
    run.advance(20)
    sandbox.resize(bob, 0.1)
    sandbox.change_joint(hinge, at=(-0.2, 0, 0))
    run.advance(20)
    mark = sandbox.mark()
    sandbox.remove_joint(sandbox.change_joint(weld, kind="ball"))
    run.advance(10)
    sandbox.restore(mark)
    run.advance(10)
    return run


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_fork_repeats_every_change_and_time_leads_back_across_them(built, is_saved, tmp_path):
    run = reopened(built, tmp_path) if is_saved else built
    fork = run.fork(10)
    fork.advance(50)
    assert np.array_equal(fork.frame().poses, run.frame().poses)
    assert kinds(fork) == ("revolute", "fixed")
    fork.seek(45)
    assert kinds(fork) == ("revolute", "free")


def test_a_file_is_built_on_and_its_joints_are_removed(built, tmp_path):
    sandbox = Sandbox(reopened(built, tmp_path))
    run = sandbox.run
    assert sandbox.joints == Sandbox(built).joints
    assert run.value("joint:hinge 1:damping") == pytest.approx(0.1)
    assert not run.value("collide:box 1:sphere 1")
    sandbox.remove_joint("weld 1")
    assert run.value("collide:box 1:sphere 1")
    assert run.frame().poses == pytest.approx(built.frame().poses, abs=1e-6)
    sandbox.delete("box 1")
    again = reopened(run, tmp_path)
    again.reset()
    assert (kinds(again), Sandbox(again).joints) == (("free",), ())
    assert again.frame().poses[0] == pytest.approx((0.5, 0, 2, 0, 0, 0, 1), abs=1e-6)


def test_a_reset_of_a_file_puts_bodies_back_and_repeats_no_drag(tmp_path):
    sandbox = opened()
    run = sandbox.run
    sandbox.add("box", (0, 0, 5))
    run.advance(20)
    sandbox.add("sphere", (1, 0, 5))
    run.advance(5)
    run.put(1, (2, 0, 6, 0, 0, 0, 1))  # as the gizmo does
    run.advance(5)
    run.let_go()
    sandbox.move("sphere 1", (2, 0, 6, 0, 0, 0, 1))
    run = reopened(run, tmp_path)
    for _ in range(2):
        run.reset()
        assert (run.step_count, run.frame().poses[:, :3].tolist()) == (0, [[0, 0, 5], [2, 0, 6]])
        run.advance(48)
        assert run.frame().velocities[:, 2] == pytest.approx(-0.2 * G, rel=1e-4)


def test_a_reset_of_a_driven_file_puts_the_added_bodies_back(tmp_path):
    sandbox = opened("kinematic-bodies")
    sandbox.add("box", (30, 0, 5))
    sandbox.run.advance(20)
    sandbox.add("sphere", (31, 0, 5))
    sandbox.run.advance(20)
    run, end = reopened(sandbox.run, tmp_path), sandbox.run.frame()
    run.reset()
    assert run.frame().poses[-2:, :3].tolist() == [[30, 0, 5], [31, 0, 5]]
    run.advance(20)
    driven = end.geometry.bodies.kinematic
    assert run.frame().poses[driven] == pytest.approx(end.poses[driven], abs=1e-6)


def test_a_reset_of_a_file_from_before_there_were_joints_puts_its_body_back():
    run = load_run(SAMPLES / "run-1-sandbox.steelviz")
    run.seek(6)
    added = run.frame().poses[1]
    run.reset()
    assert (run.step_count, run.frame().poses.tolist()) == (0, [added.tolist()])


def test_the_sample_with_joints_opens_whole():
    """A box of 8 kg hangs on a damped spring of 800 N/m, and a sphere of 1 kg is welded to it."""
    sandbox = Sandbox(load_run(SAMPLES / "run-1-joints.steelviz"))
    assert [joint.label for joint in sandbox.joints] == ["slide 1", "weld 1"]
    sandbox.run.reset()
    sandbox.run.advance(300)
    assert sandbox.run.frame().joint_q == pytest.approx([-9.0 * G / 800.0], abs=2e-4)


def test_a_source_that_is_read_again_keeps_its_joints(built):
    run = opened().run
    assert add_again(run, Additions.of(built)) == []
    assert (kinds(run), run.settings["enable_joint_limits"]) == (kinds(built), True)
    assert np.array_equal(run.frame().mass, built.frame().mass)


@pytest.mark.parametrize(
    "damage", [{"kind": "screw"}, {"to": "box 9"}, {"axis": [0, 0, 0]}, {"anchor": [0.0] * 7}]
)
def test_a_damaged_list_of_joints_is_refused(built, damage):
    data = built.scene.saved_data["sandbox"]
    with pytest.raises(InputError, match="list of joints is damaged"):
        Mechanism.from_data({**data, "joints": [data["joints"][0] | damage]})
