"""A check covers every step that it claims, and a fix counts only where a trial has the fault."""

import planted
from steelviz.analysis.findings import check_run, has_faults, try_fixes
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.run import Run
from steelviz_scenes import new_builder
from toys import add_cube, at, toy


def sunk(_values):
    builder = new_builder()
    builder.add_ground_plane()
    add_cube(builder, "cube", at(0.0, 0.0, 0.01))
    return builder


def played(budget):
    run = Run(toy(sunk), budget=budget)
    run.advance(400)
    return run


def test_steps_that_history_has_dropped_are_judged_by_taking_them_again():
    whole, short = played(2**30), played(300_000)
    assert short.timeline.first > 100
    findings = check_run(short, fixes=False)
    assert "start-overlap" in [finding.code for finding in findings]
    assert findings == check_run(whole, fixes=False)


def test_a_saved_run_says_which_steps_it_lacks(tmp_path):
    run = played(300_000)
    save_run(tmp_path / "short.steelviz", run)
    [note] = check_run(load_run(tmp_path / "short.steelviz"))
    assert (note.code, note.figure.value) == ("steps-not-judged", run.timeline.first)
    assert f"Steps 0 to {run.timeline.first - 1} " in note.message


def test_no_fix_counts_if_a_trial_with_no_change_lacks_the_fault():
    faulty = planted.RESTING.open()
    faulty.set("free_body_constraint_max", 1)
    findings = check_run(faulty, 60)
    assert has_faults(findings)
    assert findings[0].fix is not None

    sound = planted.RESTING.open()
    sound.advance(60)
    assert [finding.fix for finding in try_fixes(sound, findings)] == [None] * len(findings)
