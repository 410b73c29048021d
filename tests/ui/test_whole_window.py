"""What holds for every panel, control and menu entry. They are found by walking the window."""

import html
import sys
import threading
from collections import Counter
from itertools import count, takewhile

import pytest
from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QAction, Qt, QTextDocumentFragment
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QSlider,
    QWidget,
)

from steelviz.protocol.messages import Told
from steelviz.protocol.sources import Request
from steelviz.workbench.excepthook import report_faults
from ui.monkey import menu_entries
from workbench.served import server_of

NAME = "<b>R&D<i>"
ROBOT = """<mujoco model="{0}"><worldbody>
  <body name="{0} base" pos="0 0 0.3">
    <joint name="{0} hinge" axis="0 1 0" range="0 1"/>
    <geom name="{0} rod" type="box" size="0.2 0.05 0.05" pos="0.2 0 0"/>
  </body>
  <body name="{0} box" pos="1 0 0.04"><freejoint/><geom type="box" size="0.05 0.05 0.05"/></body>
</worldbody>
<actuator><position name="{0} motor" joint="{0} hinge" kp="1"/></actuator>
<sensor><jointpos name="{0} sensor" joint="{0} hinge"/><clock name="{0} clock"/></sensor>
<keyframe><key name="{0} key"/></keyframe></mujoco>
""".format(html.escape(NAME))
CONTROLS = QAbstractButton | QAbstractSpinBox | QComboBox | QLineEdit | QSlider


@pytest.fixture
def panels_in_turn(user, tmp_path):
    """Brings each panel to the front, with a robot whose every name is markup."""
    path = tmp_path / f"{NAME}.xml"
    path.write_text(ROBOT)
    user.bench.open(Request(str(path), device="cpu"))
    user.play_for(0.3)
    user.press("B")
    user.settle()
    user.bench.editor.set_option("iterations", 1)
    user.bench.step(3)
    user.settle()
    user.press("W")
    user.settle()
    user.bench.select_body(0)
    user.bench.tell(NAME)

    def turns():
        for dock in user.window.docks.all:
            user.window.docks.reveal(dock.panel)
            user.settle()
            yield dock

    return turns()


def as_read(text, text_format=Qt.TextFormat.AutoText):
    is_auto = text_format is Qt.TextFormat.AutoText
    if text_format is Qt.TextFormat.RichText or (is_auto and Qt.mightBeRichText(text)):
        return QTextDocumentFragment.fromHtml(text).toPlainText()
    return text


def without_mnemonics(text):
    return "&".join(part.replace("&", "") for part in text.split("&&"))


def cells(view, parent):
    model = view.model()
    for line in range(model.rowCount(parent)):
        first = model.index(line, 0, parent)
        yield from takewhile(QModelIndex.isValid, map(first.siblingAtColumn, count()))
        yield from cells(view, first) if view.inherits("QTreeView") else ()


def texts(window):
    """Each as it is stored, and as the user reads it."""
    for widget in window.findChildren(QWidget):
        yield widget.toolTip(), as_read(widget.toolTip())
        if isinstance(widget, QLabel):
            yield widget.text(), as_read(widget.text(), widget.textFormat())
        elif isinstance(widget, QAbstractButton):
            yield widget.text(), without_mnemonics(widget.text())
        elif isinstance(widget, QAbstractItemView) and widget.model():
            for index in cells(widget, widget.rootIndex()):
                tooltip = index.data(Qt.ItemDataRole.ToolTipRole) or ""
                yield tooltip, as_read(tooltip)
    for button in window.findChildren(QAbstractButton):
        if button.inherits("QToolButton") and button.menu():
            button.menu().aboutToShow.emit()
    list(menu_entries(window.menuBar()))
    for action in window.findChildren(QAction):
        yield action.text(), without_mnemonics(action.text())
        yield action.toolTip(), as_read(action.toolTip())


def test_a_robots_names_stay_text(user, panels_in_turn):
    seen = set()
    for _ in panels_in_turn:
        for stored, read in texts(user.window):
            if "R&" in stored:
                assert NAME in read, stored
                seen.add(read)
    for part in ("base", "box", "hinge", "motor"):
        assert any(f"{NAME} {part}" in text for text in seen), part
    assert user.window.windowTitle().startswith(NAME)


def test_every_control_has_a_tooltip_and_room_at_1280_by_720(user, panels_in_turn):
    window, bare = user.window, set()
    for dock in panels_in_turn:
        assert (window.width(), window.height()) == (1280, 720), dock.windowTitle()
        assert window.viewport.width() >= 640 and window.viewport.height() >= 340
        for control in window.findChildren(QWidget):
            if isinstance(control, CONTROLS) and control.isVisible():
                holder = control.parentWidget()
                is_a_part = isinstance(holder, CONTROLS) or holder.inherits("QTabBar")
                if not (control.toolTip() or is_a_part):
                    bare.add(f"{type(control).__name__} in {type(holder).__name__}")
    assert not bare


def test_every_menu_entry_has_a_tooltip_and_every_key_one_meaning_on_the_sheet(user):
    window = user.window
    entries = list(menu_entries(window.menuBar()))
    assert all(action.toolTip() for action in entries)
    assert all(action.menu().toolTipsVisible() for action in entries if action.menu())
    bound = [action for action in window.findChildren(QAction) if action.shortcuts()]
    assert not set(bound) - set(entries)
    keys = Counter(key.toString() for action in bound for key in action.shortcuts())
    keys.update(f"Alt+{a.text().split('&')[1][0].upper()}" for a in window.menuBar().actions())
    assert not [key for key, uses in keys.items() if uses > 1]
    user.press("Shift+F1")
    sheet = {label.text() for label in window.keys.findChildren(QLabel)}
    assert not {action.shortcut().toString() for action in bound} - sheet
    assert window.keys.width() <= 1280 and window.keys.height() <= 680


def test_a_fault_in_a_panel_is_told_once_and_the_rest_goes_on(user, monkeypatch, caplog):
    user.open("falling")
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)  # to be put back
    report_faults(lambda text: user.bench.link.post(Told(text)))
    with monkeypatch.context() as patch:
        patch.setattr(user.window.scenes, "refresh_actions", lambda: 1 / 0)
        patch.setattr("steelviz.workbench.excepthook._QUIET", 1e9)
        user.until(lambda: "ZeroDivisionError" in user.window.viewport.notices.text.text())
        user.press("Esc")
        end = user.frame.time + 0.1
        user.until(lambda: user.frame.time > end)
        user.press("Space")
        user.until(lambda: not user.bench.snapshot.playing)
        user.until(lambda: user.window.transport.time.text() == f"{user.frame.time:.3f} s")
        assert not user.bench.notices
    assert len(caplog.records) == 1

    server_of(user.bench).worker.submit("Looking", lambda: {}["worker"])
    threading.Thread(target=lambda: int("thread")).start()
    user.until(lambda: len(user.bench.notices) == 2)
    step = user.frame.step
    user.press("Right")
    user.settle()
    assert user.frame.step == step + 1
