"""Checks of runs that were played and edited, and the trials behind a fix."""

from dataclasses import replace

import numpy as np
import pytest

import planted
from planted import PLANTED, case, lesson, slider
from steelviz.analysis.findings import Cancelled, check_run, try_fixes
from steelviz.formats.saved import load_run, save_run


def played():
    """Sound for 60 steps, and short of rows from then on."""
    run = planted.RESTING.open()
    run.advance(60)
    run.set("free_body_constraint_max", 1)
    run.advance(60)
    return run


def test_history_gives_what_a_live_check_gives():
    run = planted.FOUR_BAR.open()
    live = check_run(run, 150, fixes=False)
    assert live
    assert check_run(run, fixes=False) == live


def test_a_fault_dates_from_the_edit_that_made_it_and_the_fix_outlasts_that_edit():
    first = check_run(played())[0]
    assert (first.code, first.step) == ("rows-dropped", 60)
    assert first.fix.settings["free_body_constraint_max"] >= 8


def test_a_run_that_stands_in_its_past_is_checked_whole_and_left_there():
    run = played()
    run.seek(20)
    poses = run.frame().poses
    assert check_run(run)[0].step == 60
    assert (run.step_count, run.timeline.last, len(run.timeline.branches)) == (20, 120, 1)
    np.testing.assert_array_equal(run.frame().poses, poses)


def test_a_stop_is_found_from_the_past():
    run = PLANTED["scene-failed"].faulty.open()
    run.advance(10)
    run.seek(1)
    assert [finding.code for finding in check_run(run)] == ["scene-failed"]


def test_a_reset_leaves_the_old_faults_behind():
    run = played()
    run.set("free_body_constraint_max", 64)
    run.reset()
    assert check_run(run) == check_run(run, 60) == []


def test_a_saved_run_is_checked_and_cured(tmp_path):
    save_run(tmp_path / "run.steelviz", played())
    first = check_run(load_run(tmp_path / "run.steelviz"))[0]
    assert (first.code, first.step) == ("rows-dropped", 60)
    assert first.fix is not None


def test_the_users_hand_and_edits_are_no_faults():
    run = lesson("kinematic-bodies", 0.0).open()
    paddle, box = (run.geometry.bodies.label.index(label) for label in ("paddle", "box 3"))
    run.advance(10)
    run.hold(paddle, (0.05, 0.0, 0.3, 0.0, 0.0, 0.0, 1.0))
    run.pull(box, (0.0, 0.0, 0.0), (-0.5, 0.6, 0.3))
    run.advance(80)
    run.let_go()
    run.set("shape:*:friction", 0.3)
    run.update({"body:box 1:mass": 0.1, "dt": 0.002})
    run.advance(80)
    assert check_run(run) == []


@pytest.mark.parametrize("stage", ["Checking", "Trying"])
def test_cancelling_leaves_the_run_as_it_was(stage):
    def cancel(what, done, total):
        assert 0 <= done <= total
        if what.startswith(stage) and done > 30:
            raise Cancelled

    run = played()
    poses = run.frame().poses
    with pytest.raises(Cancelled):
        check_run(run, progress=cancel)
    assert run.step_count == 120
    np.testing.assert_array_equal(run.frame().poses, poses)


def test_each_step_is_observed_once():
    run, seen = planted.RESTING.open(), []
    run.advance(5)
    check_run(run, 9, observe=lambda probe: seen.append(probe.step))
    assert seen == list(range(9))


def test_a_remedy_that_only_puts_the_fault_off_is_not_offered():
    """With a limit of 9.7 N the load sinks more slowly, but it sinks."""
    weak = case(slider(effort_limit=6.0, **planted.SERVO), 0.5)
    run = weak.open()
    (finding,) = check_run(run, weak.steps(run), fixes=False)
    remedies = tuple({"joint:slide:effort_limit": limit} for limit in (9.7, 20.0))
    (fixed,) = try_fixes(run, [replace(finding, remedies=remedies)])
    assert fixed.fix.settings == remedies[1]


def test_a_remedy_that_brings_another_fault_is_not_offered():
    run = planted.RESTING.but(rigid_contact_max=1).open()
    findings = check_run(run, 5, fixes=False)
    remedy = {"rigid_contact_max": 8, "free_body_constraint_max": 2}
    assert try_fixes(run, [replace(findings[0], remedies=(remedy,))])[0].fix is None


def test_a_remedy_that_the_engine_refuses_is_passed_over():
    run = planted.RESTING.but(rigid_contact_max=1).open()
    findings = check_run(run, 5, fixes=False)
    remedies = ({"rigid_contact_max": -1}, {"rigid_contact_max": 8})
    assert try_fixes(run, [replace(findings[0], remedies=remedies)])[0].fix.settings == remedies[1]


def test_links_that_are_built_in_each_other_get_a_filter():
    overlap = check_run(case(planted.crossed_links, 0.0).open(), 20)[0]
    assert overlap.fix.settings == {"collide:left:right": False}


def test_two_faults_that_guard_each_other_are_fixed_together():
    run = case(slider(0.5, gravity=9.81, **planted.LIMITED), 0.0).open()
    fixes = {finding.code: finding.fix for finding in check_run(run, 120)}
    assert fixes["limits-ignored"].settings == {
        "joint:slide:start": 0.1,
        "enable_joint_limits": True,
    }
