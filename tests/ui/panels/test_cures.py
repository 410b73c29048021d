"""Findings, sweeps, breakpoints and the repair of an overflow, with the mouse and the keys."""

import math

import numpy as np
import pytest
from PySide6.QtCore import QPointF

from toys import G

DT = 1 / 240


def at_the_start(user, scene, variant=0):
    user.open(scene, paused=True)
    user.press("Backspace")
    user.click(user.window.viewport.captions.cards[variant])
    user.settle()


def finish(user, study):
    user.until(lambda: study.activity is None)
    user.settle()


def check(user):
    user.press("F7")
    finish(user, user.window.findings.checkup)
    assert not user.window.findings.checkup.failure
    return user.window.findings.model.findings


def add_breakpoint(user, text):
    user.press("F9")
    user.press("Ctrl+A")
    user.type(text)
    user.press("Return")
    user.settle()
    user.settle()  # the watch is sent once the text has been understood


def play_until_stopped(user):
    user.press("Space")
    user.until(lambda: user.bench.settled and not user.bench.snapshot.playing)
    user.settle()


def test_a_finding_leads_to_its_step_and_its_fix_cures_it(user):
    at_the_start(user, "loop-closure")
    panel = user.window.findings
    line, finding = next((i, f) for i, f in enumerate(check(user)) if f.code == "loop-open")
    assert panel.view.isVisible()
    assert user.frame.step == 0  # the check ran ahead on a copy
    assert panel.view.sizeHintForColumn(1) <= panel.view.columnWidth(1)  # no time is cut short

    user.click_cell(panel.view, line, 0)
    assert user.frame.step == finding.worst_step + 1
    place = user.bench.selection.find_row(user.bench.variant)
    assert abs(place.rows.error[place.index]) > 0.1  # of the published 165 mm
    assert str(finding.fix.before) in panel.detail.fix.text()
    assert str(finding.fix.after) in panel.detail.fix.text()

    user.click(panel.detail.ghost)
    user.settle()
    assert (user.bench.variant.parent, panel.model.findings[line]) == (0, finding)
    assert user.frame.time == pytest.approx((finding.worst_step + 1) * DT)
    assert user.frame.samples.metrics["gap_mm"].max() < 10.0

    user.click(panel.detail.apply)
    finish(user, panel.checkup)
    assert (user.bench.focus, user.bench.variant.edits) == (0, finding.fix.settings)
    assert "loop-open" not in [finding.code for finding in panel.model.findings]
    assert not panel.checkup.stale
    user.set_option("baumgarte", "0.3")
    assert "has changed" in panel.bar.status.text()


def test_causes_come_first_and_a_healthy_run_says_so(user):
    at_the_start(user, "cramped", 1)
    panel = user.window.findings
    assert check(user)[0].code == "rows-dropped"
    assert "free_body_constraint_max" in panel.detail.message.text().replace("\u200b", "")
    user.press("[")
    assert not check(user)
    assert panel.hint.text() == "No fault was found."
    user.open("floating")
    assert panel.checkup.result is None


def test_a_sweep_can_be_cancelled_and_the_run_steps_meanwhile(user):
    at_the_start(user, "falling")
    user.show_tab("Sweep")
    panel = user.window.sweep
    user.until(panel.start.isEnabled)
    user.click(panel.values)
    user.type("dt=1e-6 iterations=1,2,3,4,5,6")  # 600,000 steps
    user.press("Return")
    user.until(lambda: panel.bar.progress.isVisible() and panel.bar.progress.maximum())
    user.press("Right")
    user.settle()
    assert (user.frame.step, panel.bar.status.text()[:6]) == (1, "Trying")
    user.click(panel.bar.cancel)
    user.settle()
    assert not panel.bar.isVisible()
    assert (panel.sweeper.result, user.bench.notices) == (None, ())


def test_iterations_or_steps_and_applying_a_point(user):
    at_the_start(user, "resting")
    user.set_option("iterations", "1")
    user.show_tab("Sweep")
    panel = user.window.sweep
    user.until(panel.start.isEnabled)
    user.click(panel.start)
    finish(user, panel.sweeper)
    trials = panel.sweeper.result.trials
    assert {trial.settings["iterations"] for trial in trials} == {1, 2, 4}
    assert panel.model.rowCount() == len(panel.plot.points.points()) == 9
    assert "at equal cost" in panel.verdict.text()

    spot = max(panel.plot.points.points(), key=lambda spot: spot.pos().x())
    place = panel.plot.mapFromScene(panel.plot.points.mapToScene(QPointF(spot.pos())))
    user.click(panel.plot.viewport(), place)
    assert panel.view.isVisible()
    picked = trials[panel.view.currentIndex().row()]
    assert picked.cost == pytest.approx(10 ** spot.pos().x(), rel=0.5)  # or a point that covers it
    user.click(panel.apply)
    user.settle()
    assert picked.settings.items() <= user.frame.settings.items()


def test_a_sweep_of_chosen_values_and_of_bad_ones(user):
    at_the_start(user, "cramped", 1)
    user.show_tab("Sweep")
    panel = user.window.sweep
    user.until(panel.start.isEnabled)
    user.choose(panel.question, panel.question.findText("iterations"))
    assert panel.values.text() == "iterations=6,12,24,48"
    for text in ("iteration=1,2", "free_body_constraint_max=3, 64"):
        user.click(panel.values)
        user.press("Ctrl+A")
        user.type(text)
        user.press("Return")
        finish(user, panel.sweeper)
        assert panel.results.isVisible() != ("did you mean 'iterations'" in panel.hint.text())
    assert "rows-dropped" in panel.model.index(0, 3).data()
    assert "cheapest with no warning is free_body" in panel.verdict.text().replace("\u200b", "")
    user.click(panel.ghost)
    user.settle()
    assert (user.bench.variant.parent, user.frame.settings["free_body_constraint_max"]) == (1, 64)


def test_play_stops_on_the_exact_step_and_says_why(user):
    at_the_start(user, "falling", 1)
    panel = user.window.breakpoints
    for speed in (1, 2, 3):
        add_breakpoint(user, f"speed(cube) > {speed} m/s")
    user.click(panel.lines["speed(cube) > 2 m/s"].switch, (6, 8))

    play_until_stopped(user)
    assert user.frame.step == math.ceil(1 / (G * DT))  # Euler is exact in v
    assert "speed(cube) > 1 m/s" in user.window.viewport.notices.text.text()
    assert f"step {user.frame.step - 1}:" in panel.lines["speed(cube) > 1 m/s"].note.text()
    assert user.bench.selection.body == "cube"

    user.click(panel.lines["speed(cube) > 1 m/s"].remove)
    play_until_stopped(user)
    assert user.frame.step == math.ceil(3 / (G * DT))
    steps = [event.step for event in user.frame.timeline.events if event.kind == "breakpoint"]
    assert steps == [math.ceil(speed / (G * DT)) - 1 for speed in (1, 3)]
    assert len(panel.lines) == 2


def test_a_refused_breakpoint_stays_to_be_mended_and_every_example_is_taken(user):
    at_the_start(user, "markup")
    panel = user.window.breakpoints
    for text, cause in [("speed(cub) > 1", "no body 'cub'"), ("print(1)", "the forms are")]:
        add_breakpoint(user, text)
        assert cause in panel.refusal.text()
        assert (panel.field.text(), panel.lines) == (text, {})
    user.press("Esc")

    at_the_start(user, "floating")
    user.pick_from_menu(panel.examples, "overflow")
    for text in [action.text() for action in panel.menu.actions()]:
        add_breakpoint(user, text)
        assert text in panel.lines, panel.refusal.text()
    assert "contact(other, cube)" in panel.lines


def test_a_breakpoint_can_watch_all_variants(user):
    at_the_start(user, "cramped")
    add_breakpoint(user, "overflow")
    user.click(user.window.breakpoints.everywhere, (6, 8))
    play_until_stopped(user)
    assert (user.bench.focus, user.frame.step) == (1, 1)


@pytest.mark.parametrize("where", ["capacity", "status", "caption"])
def test_one_click_repairs_an_overflow(user, where):
    at_the_start(user, "cramped", 1)
    user.show_tab("Capacity")
    window = user.window
    owner = window.viewport.captions.cards[1] if where == "caption" else getattr(window, where)
    button = owner.repair
    assert not button.isVisible()
    user.press("Right")
    user.settle()
    needed = len(user.frame.report.rows) + len(user.frame.report.dropped)
    for _ in range(10):
        user.press("Right")
        user.settle()
        needed = max(needed, len(user.frame.report.rows) + len(user.frame.report.dropped))
    user.click(button)
    user.settle()
    assert user.bench.variant.edits == {"free_body_constraint_max": math.ceil(1.5 * needed)}
    assert (user.frame.step, user.frame.overflow, button.isVisible()) == (1, False, False)
    assert np.array_equal(user.frame.poses, user.bench.snapshot.variants[0].frame.poses)
