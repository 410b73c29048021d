"""A robot in the window, with the mouse and the keys."""

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from steelviz.formats.saved import save_run
from steelviz.sources.opening import open_source
from steelviz.ui.panels.import_report import NoteCard
from steelviz.workbench.selection import Selection
from ui.user import LEFT, PLAIN
from workbench.arm_files import HAND, MJCF, URDF, save_by_rename, write_arm


def drop(user, url):
    """On the viewport. Whether the window took it."""
    data = QMimeData()
    data.setUrls([url if isinstance(url, QUrl) else QUrl.fromLocalFile(str(url))])
    place = QPointF(user.window.viewport.mapTo(user.window, QPoint(50, 50)))
    rest = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction, data, LEFT, PLAIN
    enter = QDragEnterEvent(place, *rest)
    QApplication.sendEvent(user.window.windowHandle(), enter)
    if enter.isAccepted():
        QApplication.sendEvent(user.window.windowHandle(), QDropEvent(place, *rest))
    user.settle()
    return enter.isAccepted()


def slide(user, bar, value):
    handle = user.window.windowHandle()
    start, end = (bar.mapTo(user.window, QPoint(x, 10)) for x in (20, round(bar.pixel_of(value))))
    QTest.mousePress(handle, LEFT, PLAIN, start)
    QTest.mouseMove(handle, end)
    QTest.mouseRelease(handle, LEFT, PLAIN, end)
    user.settle()


def enter(user, field, text):
    user.click(field)
    user.press("Ctrl+A")
    user.type(text)
    user.press("Return")
    user.settle()


@pytest.fixture
def path(user, tmp_path):
    """Of an arm that is open and paused."""
    path = write_arm(tmp_path)
    assert drop(user, path)
    user.press("Space")
    user.settle()
    return path


def test_the_tree_shares_the_selection_and_a_joint_is_edited_live(user, path):
    tree, panel = user.window.model.tree, user.window.selection
    assert user.window.model.on_screen
    user.click(user.window.viewport, user.pixel_of((0.5, 0.0, 1.03)), double=True)
    user.settle()
    assert tree.currentItem().text(0) == HAND

    shoulder = tree.items[Selection("upper", joint="shoulder")]
    user.click(tree.viewport(), tree.visualItemRect(shoulder).center())
    name, step = "joint:shoulder:armature", user.frame.step
    user.until(lambda: name in panel.editors)
    user.settle()
    editor = panel.editors[name]
    assert (editor.input.text(), editor.unit.text()) == ("0.01", "kg·m²")
    assert panel.editors["joint:shoulder:target_ke"].input.text() == "200"
    panel.scroller.ensureWidgetVisible(editor)
    enter(user, editor.input, "0.5")
    assert (user.frame.settings[name], user.frame.step) == (0.5, step)
    user.until(editor.revert.isVisible)
    user.settle()
    user.click(editor.revert)
    user.until(lambda: editor.input.text() == "0.01")
    assert name not in user.frame.settings


def test_sliders_pose_and_drive_and_keyframes_start_over(user, path):
    model, step = user.window.model, user.frame.step
    user.click(model.tabs["Joints"])
    user.settle()
    slide(user, model.joints.lines["shoulder"].bar, 1.0)
    enter(user, model.joints.lines["reach"].field, "0.125")
    assert user.frame.joint_q[:2] == pytest.approx([1.0, 0.125], abs=0.02)  # one pixel
    assert user.frame.step == step

    user.choose(model.keyframes, 1)
    assert user.frame.joint_q == pytest.approx([-0.5, 0.1, 0.0])
    user.click(model.tabs["Actuators"])
    user.settle()
    lift = model.actuators.lines["lift"]
    assert lift.field.text() == "-0.5"
    slide(user, lift.bar, 0.5)
    user.press("Space")
    user.play_for(1.0)
    assert user.frame.joint_q[0] == pytest.approx(0.5, abs=0.03)


def test_the_report_questions_first_and_its_switches_work(user, tmp_path):
    path = tmp_path / "post.urdf"
    path.write_text(URDF.format('<box size="400 400 400"/>'))  # millimetres, taken for metres
    drop(user, path)
    report = user.window.lesson.report
    first = report.findChildren(NoteCard)[0]
    assert first.note.kind == "questioned"
    assert not first.visibleRegion().isEmpty()
    assert user.frame.geometry.joints.kind == ("fixed",)
    user.click(report.switches["free_base"], (8, 8))
    user.settle()
    assert user.frame.geometry.joints.kind == ("free",)
    user.show_tab("Scenes")
    user.open("floating")
    assert not report.isVisible()


def test_a_name_in_the_report_stays_text_and_selects_its_body(user, path):
    cards = user.window.lesson.report.findChildren(NoteCard)
    names = next(card.names for card in cards if card.note.names == (HAND,))
    assert "&lt;b&gt;bold" in names.text()
    names.linkActivated.emit("0")
    assert user.bench.selection.body == HAND


def test_a_save_reloads_and_a_broken_one_says_so(user, path):
    user.drag([(100, 100), (160, 120)])
    camera, report = user.window.viewer.camera, user.window.lesson.report
    save_by_rename(path, MJCF.replace("</actuator>", ""))
    user.until(report.stale.isVisible)
    assert "arm.xml, line" in user.window.viewport.notices.text.text().replace("\u200b", "")
    save_by_rename(path, MJCF.replace('mass="1"', 'mass="2"'))
    user.until(lambda: user.frame.mass[0] == 2.0)
    user.settle()
    assert user.window.viewer.camera is camera
    assert not report.stale.isVisible()


def test_the_menu_opens_a_saved_run_and_a_link_is_never_fetched(user, tmp_path):
    (run,) = open_source(str(write_arm(tmp_path)), device="cpu")
    run.advance(5)
    save_run(tmp_path / "arm.steelviz", run)
    assert not drop(user, QUrl("https://example.invalid/robot.urdf"))
    user.press("Ctrl+O")
    dialog = user.window.findChild(QFileDialog)
    user.activate(dialog)
    user.type(str(tmp_path / "arm.steelviz"))
    user.press("Return")
    user.until(lambda: user.bench.variant)
    assert HAND in user.frame.geometry.bodies.label
