"""What a check and a sweep take from the variant that they study."""

import numpy as np

from steelviz.formats.replay import read_replay
from steelviz.formats.saved import load_run
from steelviz.protocol.commands.edits import Pull
from steelviz.protocol.commands.playback import SwitchBranch
from steelviz.protocol.commands.sandbox import AddSolid
from steelviz.session.sandbox_commands import rearranging
from steelviz.workbench.panels.findings import CheckTask
from steelviz.workbench.panels.sweep import SweepTask
from workbench.served import on_worker


def test_a_check_sees_the_blow_up_that_stopped_the_run(bench):
    bench.open_paused("spoilt")
    bench.toggle_play()
    bench.until(lambda: bench.settled and bench.snapshot.variants[1].frame.stopped)
    stop = bench.variant.frame.stopped
    bench.seek(5)
    checkup = CheckTask(bench)
    checkup.start()
    bench.until(lambda: checkup.activity is None)
    assert not checkup.failure
    (finding,) = (f for f in checkup.result.findings if f.severity == "error")
    checkup.go_to(finding)
    bench.settle()
    assert (bench.variant.frame.step, bench.selection.body) == (finding.worst_step + 1, "other")
    assert finding.step <= stop.step


def finish(bench, task):
    bench.until(lambda: bench.settled and task.activity is None)
    assert not task.failure


def test_a_check_is_out_of_date_once_a_body_is_added(bench):
    bench.open_paused("cramped")
    checkup = CheckTask(bench)
    checkup.start()
    finish(bench, checkup)
    assert not checkup.stale
    bench.editor.do("adding", AddSolid(bench.key, "box", 0.2, np.zeros(3)))
    bench.settle()
    assert checkup.stale


def test_a_sweep_repeats_an_edit_at_its_time(bench):
    bench.open_paused("cramped")
    bench.set_focus(1)
    bench.step(10)
    bench.editor.set_option("free_body_constraint_max", 64)
    sweeper = SweepTask(bench)
    sweeper.start("iterations=12", "penetration")
    finish(bench, sweeper)
    assert "rows-dropped" in sweeper.result.trials[0].warnings

    sweeper.apply(sweeper.result.trials[0])
    bench.step(10)
    bench.settle()
    assert bench.variant.frame.settings["iterations"] == 12
    assert bench.variant.frame.timeline.overflow.tolist() == [True] * 10 + [False] * 10


def test_apply_gives_the_run_that_was_tried_and_keeps_the_one_before(bench):
    bench.open_paused("cramped")
    bench.set_focus(1)
    for gravity in (-5.0, -20.0):
        bench.step(20)
        bench.editor.set_option("world:*:gravity_z", gravity)
    bench.send(Pull(bench.key, 0, np.zeros(3), np.array([0.3, 0.0, 0.3])))
    bench.step(20)
    checkup = CheckTask(bench)
    checkup.start()
    finish(bench, checkup)
    finding, before = checkup.result.findings[0], bench.variant.frame.timeline.branch

    def tried(run):
        trial = run.fork(run.start, finding.fix.settings)
        trial.advance(60)
        return trial.frame()

    trial = on_worker(bench, lambda player: tried(player.session.runs[1]))
    checkup.apply(finding)
    finish(bench, checkup)
    frame = bench.variant.frame
    assert np.array_equal(frame.samples.poses, trial.samples.poses)
    later = [(mark.step, mark.kind) for mark in frame.timeline.marks if mark.step]
    assert later == [(20, "setting"), (40, "setting"), (40, "drag")]
    assert before in {branch.id for branch in frame.timeline.branches} - {frame.timeline.branch}
    assert finding.code not in [each.code for each in checkup.result.findings]
    assert all(name in checkup.summary for name in finding.fix.settings)


def test_bodies_added_in_the_window_are_checked_exported_and_never_lost(bench, tmp_path):
    def add(kind, height):
        """At a height of its own, where the window would find it a free place."""
        adding = rearranging(lambda box: box.add(kind, (0.0, 0.0, height)))
        bench.settle()
        on_worker(bench, lambda player: player.build(0, adding))

    bench.open_paused("empty")
    add("box", 0.02)
    bench.step(50)
    add("sphere", 5.0)
    bench.step(10)
    bench.settle()
    checkup = CheckTask(bench)
    checkup.start()
    finish(bench, checkup)
    assert (checkup.result.findings[0].step, checkup.result.findings[0].body_label) == (
        0,
        "box 1",
    )

    bench.seek(20)
    bench.settle()
    bench.writer.export_replay(tmp_path / "whole.json")
    bench.until(lambda: not bench.writer.under_way)
    [recording] = read_replay(tmp_path / "whole.json")
    assert recording.body_labels == ("box 1", "sphere 1")
    assert np.isfinite(recording.poses[:, 1, 2]).tolist() == [False] * 7 + [True]

    bench.toggle_play()
    bench.until(lambda: bench.variant.frame.step > 60)
    bench.seek(60)
    bench.settle()
    assert bench.variant.frame.geometry.bodies.label == ("box 1",)
    assert bench.editor.unsaved
    assert bench.saved(tmp_path / "work.steelviz")
    saved = load_run(tmp_path / "work.steelviz")
    saved.switch(saved.timeline.branches[-1].id)
    assert saved.geometry.bodies.label == ("box 1", "sphere 1")


def test_a_switch_of_engines_keeps_the_past_as_a_branch(bench):
    bench.open_paused("floating")
    bench.step(10)
    bench.settle()
    before = bench.variant.frame.timeline.branch
    bench.switch_engine("newton")
    bench.settle()
    assert bench.variant.engine == "newton"
    bench.send(SwitchBranch(bench.key, before))
    bench.seek(3)
    bench.settle()
    assert (bench.variant.engine, bench.variant.frame.step) == ("steelviz", 3)
