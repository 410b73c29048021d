"""The Tune panel, with the mouse and the keys."""

import pytest


def tune(user, **typed):
    panel = user.window.tune
    for name, text in typed.items():
        user.click(getattr(panel, name))
        user.press("Ctrl+A")
        user.type(text)
    user.click(panel.start)
    user.until(lambda: panel.tuner.activity is None)
    user.settle()
    return panel


def test_gains_are_tried_shown_applied_and_undone(user):
    user.open("pd-drives", paused=True)
    user.press("Backspace")  # to the level pose of step 0
    user.settle()
    user.show_tab("Tune")
    step = user.frame.step
    panel = tune(user, joint="ke50*", bandwidth="3", damping="0,7")
    names = [line.cells[0].strip() for line in panel.model.lines]
    assert names == ["ke50_kd1", "with the fix", "ke50_kd10", "with the fix"]
    assert panel.model.lines[1].response.sweep.bandwidth == pytest.approx(3.0, rel=0.05)
    assert user.frame.step == step and panel.step.isVisible()
    assert panel.height() <= panel.parentWidget().height()  # the whole chart is in sight

    user.click_cell(panel.view, 2, 0)
    before, after, _target = (line.getData()[1] for line in panel.step.lines)
    assert before.max() < 1.01 and after.max() == pytest.approx(1.046, abs=0.02)  # ζ = 0.7
    user.click(panel.switches["Gain"])
    assert panel.gain.isVisible() and len(panel.gain.lines) == 2

    assert f"kd={panel.model.lines[3].response.kd:.5g} for 10" in panel.notes.text()

    fix = panel.tuner.result.fix
    user.click(panel.apply)
    user.until(lambda: fix.items() <= user.frame.settings.items())
    user.press("Ctrl+Z")
    user.until(lambda: not fix.keys() & user.frame.settings.keys())


def test_what_cannot_be_tuned_is_said_in_the_panel(user):
    user.open("resting", paused=True)
    user.show_tab("Tune")
    panel = tune(user)
    assert "no joint has a position servo" in panel.hint.text() and not panel.apply.isEnabled()
    assert "must be a number" in tune(user, bandwidth="fast").hint.text()
