"""The Compare panel, with the mouse and the keys."""

from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QTabBar

from arms import arm_file, opened
from steelviz.analysis.compare.comparing import compare
from steelviz.protocol.sources import Request
from steelviz.ui.files.model_dialog import ModelDialog

SLOPE = """<mujoco><option timestep="0.005" gravity="4 0 -9"/><worldbody>
<geom type="plane" size="1 1 1" friction="0.6"/><body name="box" pos="0 0 0.02"><freejoint/>
<geom type="box" size="0.1 0.1 0.02" friction="0.6"/></body></worldbody></mujoco>"""


def open_file(user, path, seconds, engine=None):
    user.bench.open(Request(str(path), engine=engine))
    user.until(lambda: user.bench.variant is not None and not user.bench.loading)
    user.bench.pause()
    user.bench.reset()
    user.settle()
    user.show_tab("Compare")
    panel = user.window.compare
    user.click(panel.seconds)
    user.type(seconds)
    return panel


def wait(user, panel):
    user.until(lambda: (panel.task.result and not panel.task.activity) or panel.task.failure)
    user.settle()
    assert not panel.task.failure
    return panel.task.result


def test_a_ghost_is_added_compared_and_cured(user, tmp_path):
    (tmp_path / "slope.xml").write_text(SLOPE)
    panel = open_file(user, tmp_path / "slope.xml", "0,3")
    assert panel.rival.currentText() == "MuJoCo, as a new ghost"
    user.click(panel.start)
    result = wait(user, panel)
    assert [variant.engine for variant in user.bench.snapshot.variants] == ["steelviz", "mujoco"]
    assert "MuJoCo's" in panel.causes.lines[0][0] and len(panel.chart.lines) == 3

    user.click(panel.go)
    user.until(lambda: user.frame.step == result.parting.step + 1)
    assert user.bench.selection.body == "box"

    settings = result.causes[0].settings[1]
    user.click(panel.copy)
    assert all(f"{name}=" in QApplication.clipboard().text() for name in settings)
    user.click(panel.apply)
    user.until(lambda: settings.items() <= user.bench.snapshot.variants[1].frame.settings.items())
    user.click(panel.start)
    again = wait(user, panel)
    assert again.distance.max() == result.causes[0].distance_without


def test_a_cause_goes_from_the_panel_into_a_copy_beside_the_file(user, tmp_path):
    (tmp_path / "slope.xml").write_text(SLOPE)
    panel = open_file(user, tmp_path / "slope.xml", "0.3")
    user.click(panel.start)
    result = wait(user, panel)
    user.click(panel.go)  # the focus is then on the side that the cause does not change
    user.click(panel.export)
    user.until(lambda: user.window.findChild(ModelDialog))
    dialog = user.window.findChild(ModelDialog)
    user.until(lambda: dialog.model.report or dialog.model.failure)
    user.settle()
    assert set(dialog.model.report.written) == set(result.causes[0].settings[1])
    dialog.save.click()
    chooser = dialog.findChild(QFileDialog)
    (proposed,) = chooser.selectedFiles()
    assert proposed == str(tmp_path / "slope_edited.xml")
    chooser.fileSelected.emit(proposed)
    user.until(Path(proposed).exists)
    user.activate()
    sides = (opened(tmp_path / "slope.xml", "steelviz"), opened(proposed, "mujoco"))
    cured = compare(*sides, 0.3, causes=False)
    assert cured.distance.max() == pytest.approx(result.causes[0].distance_without, rel=1e-3)


def test_the_engines_menu_gives_the_comparison_a_column_in_which_all_is_in_sight(
    returning_user, tmp_path
):
    (tmp_path / "slope.xml").write_text(SLOPE)
    user = returning_user()
    window, panel = user.window, user.window.compare
    user.bench.open(Request(str(tmp_path / "slope.xml")))
    user.until(lambda: user.bench.variant is not None and not user.bench.loading)
    user.bench.pause()
    user.settle()
    size = window.viewport.size()
    user.pick(window.status.engine, "Compare with another engine…")
    user.type("0.1")
    user.press("Return")
    result = wait(user, panel)
    assert window.viewport.size() == size and result.time[-1] == pytest.approx(0.1)
    assert panel.explanation.text().startswith(panel.causes.lines[0][0][:8])
    for part in (panel.summary, panel.view, panel.explanation, panel.chart, panel.copy):
        assert part.visibleRegion().boundingRect() == part.rect()
    assert min(panel.view.height(), panel.chart.height()) > 150


def test_no_tab_is_cut_short(user):
    bars = [bar for bar in user.window.findChildren(QTabBar) if bar.isVisible()]
    assert {bar.elideMode() for bar in bars} == {Qt.TextElideMode.ElideNone}
    assert max(bar.sizeHint().width() for bar in bars) < 0.55 * 1366  # its share of a small screen


def test_another_file_is_compared_and_its_value_applied(user, tmp_path):
    yesterday = arm_file(tmp_path, "yesterday", mass=0.8, forearm="lower", elbow_name="hinge")
    panel = open_file(user, arm_file(tmp_path, "today"), "0.2", "mujoco")
    panel.names.setText("lower=forearm")
    user.choose(panel.rival, panel.rival.count() - 1)
    user.click(panel.start)
    dialog = user.window.findChild(QFileDialog)
    dialog.fileSelected.emit(yesterday)
    dialog.close()
    user.activate()
    wait(user, panel)
    assert panel.differences.lines == [("forearm", "mass", "0.8 kg", "0.5 kg")]
    user.click(panel.apply)
    user.until(lambda: user.frame.settings.get("body:forearm:mass") == 0.8)
    user.press("Ctrl+Z")
    user.until(lambda: "body:forearm:mass" not in user.frame.settings)
