"""Undo, presets and "copy as Python", and the options of engines, robots and model edits."""

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from robot_files import mjcf, write
from steelviz.protocol.sources import Request
from steelviz_scenes import SCENES
from ui.user import LEFT, PLAIN
from workbench.served import on_worker


@pytest.fixture(autouse=True)
def presets_file(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "steelviz" / "presets.json"


def after(user, keys):
    user.press(keys)
    return edits(user)


def edits(user):
    for _ in range(2):  # a question's answer may lead to a command
        user.settle()
    return user.bench.variant.edits


def notice(user):
    return user.window.viewport.notices.text.text().replace("\u200b", "")


def shown(user):
    return {name for name, editor in user.window.options.editors.items() if editor.isVisible()}


def test_undo_and_redo_pass_over_what_was_refused(user):
    user.open("rebuilt", paused=True)
    for name, text in [("iterations", "3"), ("height", "9"), ("cfm", "0"), ("iterations", "5")]:
        user.set_option(name, text)
    assert after(user, "Ctrl+Z") == {"iterations": 3, "cfm": 0.0}
    assert after(user, "Ctrl+Z") == {"iterations": 3}
    user.press("]")
    assert after(user, "Ctrl+Z") == {}
    assert (user.bench.focus, user.editor("iterations").input.text()) == (0, "12")
    assert not user.window.options.tools.undo.isEnabled()
    assert after(user, "Ctrl+Shift+Z") == {"iterations": 3}
    user.set_option("baumgarte", "0.5")
    assert after(user, "Ctrl+Shift+Z") == {"iterations": 3, "baumgarte": 0.5}
    user.open("resting")
    assert not user.window.options.tools.undo.isEnabled()


def test_a_drag_of_a_slider_is_one_edit(user):
    user.open("loop-closure", paused=True)
    slider, handle = user.editor("crank_speed").slider, user.window.windowHandle()
    share = slider.value() / slider.maximum()
    grip = slider.mapTo(user.window, QPoint(round(6 + share * (slider.width() - 12)), 7))
    QTest.mousePress(handle, LEFT, PLAIN, grip)
    for pixels in (20, 40, 60):
        QTest.mouseMove(handle, grip - QPoint(pixels, 0))
        user.settle()
    QTest.mouseRelease(handle, LEFT, PLAIN, grip - QPoint(60, 0))
    assert edits(user)["crank_speed"] < 15.0
    assert after(user, "Ctrl+Z") == {}


def test_a_preset_is_saved_applied_in_another_scene_and_deleted(user, presets_file):
    name = "<b>R&D</b>"
    tools = user.window.options.tools
    user.open("resting", paused=True)
    user.set_option("iterations", "40")
    user.pick_from_menu(tools.presets, "Save these options as…")
    user.type(name)
    user.press("Return")
    user.until(lambda: f"Saved the preset “{name}”: iterations=40" in notice(user))

    user.open("falling", paused=True)
    user.set_option("cfm", "0")
    user.pick_from_menu(tools.presets, name)
    assert edits(user) == {"iterations": 40}
    assert after(user, "Ctrl+Z") == {"cfm": 0.0}

    user.pick_from_menu(tools.presets, "Save these options as…")
    user.type(name)
    assert tools.namer.save.text() == "Replace"
    user.press("Esc")
    user.pick_from_menu(tools.presets, "Delete", name)
    assert name not in presets_file.read_text()


def test_a_spoilt_presets_file_is_named_and_kept(user, presets_file):
    write(presets_file.parent, presets_file.name, "{")
    user.open("resting", paused=True)
    user.pick_from_menu(user.window.options.tools.presets, "Save these options as…")
    user.type("new")
    user.press("Return")
    edits(user)
    assert "cannot read the presets" in notice(user)
    assert presets_file.read_text() == "{"


def test_the_options_of_a_fork_with_pre_elimination_run_as_python(user):
    user.open("loop-closure", paused=True)
    user.click(user.window.viewport.captions.cards[0])
    user.press("B")
    user.settle()
    assert user.bench.variant.parent == 0
    user.click(user.editor("enable_bilateral_preelimination").input)
    user.click(user.window.options.tools.copy)
    user.until(lambda: "Copied as Python" in notice(user))

    code = QApplication.clipboard().text()

    def paste(run):
        script = {"model": SCENES["loop-closure"].build(run.settings).finalize("cpu")}
        exec(code, script)
        solver, model, pipeline = (script[name] for name in ("solver", "model", "pipeline"))
        state, contacts = model.state(), pipeline.contacts()
        pipeline.collide(state, contacts)
        solver.step(state, state, model.control(), contacts, script["dt"])
        return solver.iterations, solver.enable_bilateral_preelimination, solver.report().rows

    *options, rows = on_worker(
        user.bench, lambda player: paste(player.session.runs[user.bench.focus])
    )  # Warp takes one caller at a time
    assert options == [2, True]
    user.press("Backspace")
    user.press("Right")
    user.settle()
    assert user.frame.report.rows.impulse.any()
    assert rows.impulse == pytest.approx(user.frame.report.rows.impulse)
    assert not user.window.options.warnings.isVisible()


def test_copying_warns_of_what_newton_lacks(user):
    user.open("resting", paused=True)
    box = user.editor("friction_combine").input
    user.choose(box, box.findText("max"))
    user.press("Ctrl+Shift+C")
    warnings = user.window.options.warnings
    user.until(warnings.isVisible)
    assert "friction_combine" in warnings.text.text()
    assert "friction_combine='max'" in QApplication.clipboard().text()
    user.click(warnings.dismiss)
    assert not warnings.isVisible()


def test_each_engine_greys_out_what_it_cannot_do(user):
    for engine in ("steelviz", "newton"):
        user.bench.open(Request("floating", device="cpu", engine=engine))
        user.settle()
        editors = user.window.options.editors
        ours, theirs = editors["friction_combine"], editors["row_watermark"]
        on_newton = engine == "newton"
        assert (ours.input.isEnabled(), theirs.input.isEnabled()) == (not on_newton, on_newton)
        assert ours.help.isVisible() == ("always averages" in ours.help.text()) == on_newton
    reason = editors["nesterov_momentum"].help
    assert reason.height() >= reason.heightForWidth(reason.width()) > 0


def test_model_edits_and_actuators_are_found_marked_and_reverted(user, tmp_path):
    arm = '<body name="arm"><joint name="knee" axis="0 1 0"/><geom size="0.1"/></body>'
    motor = '<actuator><motor name="lift" joint="knee" ctrlrange="-2 2"/></actuator>'
    path = write(tmp_path, "arm.xml", mjcf(arm, motor))
    user.bench.open(Request(str(path), settings={"joint:knee:armature": "0.5"}, device="cpu"))
    user.settle()
    panel = user.window.options
    assert list(panel.editors)[:2] == ["joint:knee:armature", "iterations"]
    assert "knee.position" not in panel.editors
    assert "lift" not in shown(user)

    user.press("Ctrl+F")
    user.type("actuators")
    user.settle()
    user.set_option("lift", "1.5")
    user.press("Ctrl+F")
    user.press("Esc")
    user.click(panel.only_changed)
    user.settle()
    assert shown(user) >= {"lift", "joint:knee:armature"}
    user.set_option("joint:knee:armature", "0.25")
    assert edits(user) == {"lift": 1.5, "joint:knee:armature": 0.25}

    user.click(user.editor("joint:knee:armature").revert)
    assert edits(user) == {"lift": 1.5}
    assert "joint:knee:armature" not in panel.editors
    assert after(user, "Ctrl+Z") == {"lift": 1.5, "joint:knee:armature": 0.25}
    user.click(panel.revert_all)
    assert edits(user) == {}


def test_no_two_actions_share_a_key(user):
    actions = user.window.findChildren(QAction)
    keys = [key.toString() for action in actions for key in action.shortcuts()]
    assert sorted(keys) == sorted(set(keys))
