"""What a check and a sweep take from the variant that they study."""

from steelviz.workbench.panels.findings import CheckTask
from steelviz.workbench.panels.sweep import SweepTask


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
    (finding,) = (f for f in checkup.outcome.findings if f.severity == "error")
    checkup.go_to(finding)
    bench.settle()
    assert (bench.variant.frame.step, bench.selection.body) == (finding.worst_step + 1, "other")
    assert finding.step <= stop.step


def test_a_sweep_starts_with_the_settings_as_they_are_now(bench):
    bench.open_paused("cramped")
    bench.set_focus(1)
    bench.step(10)
    bench.editor.set_option("free_body_constraint_max", 64)
    sweeper = SweepTask(bench)
    sweeper.start("iterations=12", "penetration")
    bench.until(lambda: sweeper.activity is None)
    assert sweeper.result.trials[0].clean
