"""The window as a whole: keys, messages, looks, and its start and end."""

import threading

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import QAbstractButton, QComboBox, QLabel, QLineEdit, QSlider, QWidget

from steelviz.sim.data.progress import report_progress
from steelviz.sim.stepping import simulation
from steelviz.ui.widgets.basic import Scroller, Text
from steelviz_solver import OPTIONS
from workbench.bench_toys import MARKUP

TABS = ("Convergence", "Row", "Capacity", "Plots", "Rows")


def test_transport_keys_work_wherever_the_focus_is(user):
    user.open("resting", paused=True)
    window = user.window
    for widget in (
        window.scenes.grid,
        window.rows.view,
        window.rows.kind,
        window.options.editors["nesterov_momentum"].input,
        window.viewport,
    ):
        widget.setFocus()
        for keys in ("Backspace", "Right", "Shift+Right"):
            user.press(keys)
        user.settle()
        assert window.transport.step.text() == "step 10"  # the eleventh, counted from 0
        user.press("Space")
        user.settle()
        assert user.bench.snapshot.playing
        user.press("Space")
    assert not user.bench.variant.edits


def test_the_transports_buttons_and_the_speed(user):
    user.open("resting")
    transport = user.window.transport
    user.until(lambda: transport.tempo.text().endswith("× real time"))
    user.click(transport.play)
    user.choose(transport.speed, 3)
    assert (transport.tempo.text(), user.bench.snapshot.speed) == ("paused", 0.1)
    user.press("-")
    user.settle()
    assert transport.speed.currentText() == "0.05×"


def test_each_overlay_and_the_ghosts_have_a_key(user):
    user.open("loop-closure", paused=True)
    viewer = user.window.viewer
    for overlay, action in user.window.commands.overlays.items():
        before = viewer.overlays
        user.press(action.shortcut().toString())
        assert viewer.overlays ^ before == {overlay}
        assert action.isChecked() == (overlay in viewer.overlays)
    user.press("G")
    assert len(viewer.tiles) == 1
    user.open("falling")
    assert (len(viewer.tiles), user.window.commands.ghosts.isChecked()) == (3, False)
    user.press("Shift+F1")
    user.until(user.window.keys.isVisible)
    assert "Backspace" in [label.text() for label in user.window.keys.findChildren(Text)]


def test_a_failing_scene_and_a_nan_are_told_and_block_nothing(user):
    banner = user.window.viewport.notices
    user.open("resting")
    user.open("broken")
    assert "no such mesh" in banner.text.text()
    assert user.window.scenes.items["resting"].isSelected()
    user.play_for(0.1)

    user.open("spoilt")
    user.until(lambda: "'other' is not finite" in banner.text.text())
    assert not user.bench.snapshot.playing
    for tab in TABS:  # pytest-qt fails the test if a panel raises
        user.show_tab(tab)
    user.press("Z")
    user.press("Home")
    assert user.picture().std() > 1.0


def test_the_window_answers_while_kernels_compile(user, monkeypatch):
    compiled = threading.Event()

    def compile_slowly(_modules, _device):
        report_progress("sweep", 1, 4)
        compiled.wait()

    monkeypatch.setattr(simulation, "compile_ahead", compile_slowly)
    try:
        user.bench.open_scene("resting")
        progress = user.window.viewport.progress
        user.until(lambda: progress.isVisible() and progress.bar.maximum() == 4)
        for keys in ("Space", "Z", "]", "Ctrl+E", "Ctrl+K"):
            user.press(keys)
        user.type("adhesion")
        assert user.window.scenes.items["loop-closure"].isHidden()
    finally:
        compiled.set()
    user.settle()
    user.until(progress.isHidden)


def test_markup_in_names_stays_text(user):
    user.open("markup", paused=True)
    user.bench.select_body(0)
    for tab in TABS:
        user.show_tab(tab)
    shown = 0
    for widget in user.window.findChildren(QWidget):
        if "bold" in widget.toolTip():
            assert MARKUP in QTextDocumentFragment.fromHtml(widget.toolTip()).toPlainText()
        if isinstance(widget, QLabel) and "bold" in widget.text():
            text, shown = widget.text(), shown + 1
            if widget.textFormat() != Qt.TextFormat.PlainText:
                text = QTextDocumentFragment.fromHtml(text).toPlainText()
            assert MARKUP in text
    assert shown >= 5  # caption, lesson title and summary, selection, plot key
    tooltip = user.window.rows.model.index(0, 2).data(Qt.ItemDataRole.ToolTipRole)
    assert MARKUP in QTextDocumentFragment.fromHtml(tooltip).toPlainText()


def test_all_fits_at_1280_by_720_and_every_control_has_a_tooltip(user):
    user.open("loop-closure", paused=True)
    for name, option in OPTIONS.items():  # makes a title far wider than the window
        if option.type is float:
            user.bench.editor.set_option(name, 0.123456)
    user.bench.select_body(3)
    # A panel or a dialog is laid out when it is shown.
    for tab in ("Sandbox", "Controller", "Options", "Tune", *TABS):
        user.show_tab(tab)
    window = user.window
    window.keys.show()
    user.settle()
    assert (window.width(), window.height()) == (1280, 720)
    assert window.viewport.width() >= 640
    assert window.viewport.height() >= 340
    for scroller in window.findChildren(Scroller):
        if page := scroller.widget():  # some have none until there is something to list
            assert page.width() <= scroller.viewport().width()
    for kind in (QAbstractButton, QComboBox, QLineEdit, QSlider):
        for control in window.findChildren(kind):
            assert control.toolTip() or not control.isVisible(), control
