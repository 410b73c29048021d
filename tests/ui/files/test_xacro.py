"""A xacro in the window: its arguments, and the files that it includes."""

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QPushButton

from robot_files import link, urdf, write
from steelviz.protocol.sources import Request
from ui.user import LEFT
from workbench.arm_files import save_by_rename

PART = urdf('<xacro:property name="spare" value="{}"/>')
ROBOT = urdf(
    '<xacro:include filename="parts/spare.xacro"/><xacro:arg name="load" default="$(arg mass)"/>',
    link("a", "${$(arg mass) + $(arg load) + spare}"),
)


def answer(user, text):
    """Replace the dialog's text by this, and return what it was."""
    user.until(lambda: QApplication.activeModalWidget() is not None)
    dialog = QApplication.activeModalWidget()
    shown, editor = dialog.textValue(), dialog.findChild(QPlainTextEdit)
    editor.selectAll()
    editor.insertPlainText(text)
    (button,) = (b for b in dialog.findChildren(QPushButton) if b.text() == "Reload")
    QTest.mouseClick(button, LEFT)
    user.settle()
    return shown


def test_arguments_are_asked_for_and_outlast_the_save_of_an_include(user, tmp_path):
    window, part = user.window, write(tmp_path, "parts/spare.xacro", PART.format(0))
    window.bench.open(Request(str(write(tmp_path, "a.xacro", ROBOT))))
    user.settle()
    assert "mass:=VALUE" in window.bench.notices[-1].text
    user.until(window.files.arguments.isEnabled)
    window.files.arguments.trigger()
    assert answer(user, "mass:=1") == ""
    user.until(window.lesson.report.arguments.isVisible)
    assert user.frame.mass.sum() == 2

    user.click(window.lesson.report.arguments)
    assert answer(user, "load:=1\nmass:=3") == "load:=1\nmass:=1"
    user.until(lambda: user.frame.mass.sum() == 6)  # the load still follows its default

    save_by_rename(part, PART.format(10))
    user.until(lambda: user.frame.mass.sum() == 16)
