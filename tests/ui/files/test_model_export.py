"""The model's export shows its difference first, and replaces the original only on request."""

from functools import partial

from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from robot_files import TETRAHEDRON, link, urdf, write
from steelviz.protocol.sources import Request
from steelviz.ui.app import personal_window
from steelviz.ui.files.model_dialog import ModelDialog
from steelviz.workbench.host import Host
from workbench.served import ThreadChild

ROBOT = urdf(link("a", 2.0, '<mesh filename="part.obj"/>', inertia=(1, 1, 1)))


def dialog(user, kind):
    user.until(lambda: isinstance(QApplication.activeModalWidget(), kind))
    user.activate(found := QApplication.activeModalWidget())
    return found


def drafted(user, source):
    write(source.parent, "part.obj", TETRAHEDRON)
    user.window.bench.open(Request(str(source)))
    user.until(lambda: user.bench.variant is not None and user.bench.snapshot.scene.is_robot)
    for name, value in {"body:a:mass": 3.0, "iterations": 7}.items():
        user.bench.editor.set_option(name, value)
    user.settle()
    user.press("Ctrl+Shift+S")
    export = dialog(user, ModelDialog)
    user.until(export.save.isEnabled)
    return export


def save_as(user, export, path):
    user.click(export.save)
    dialog(user, QFileDialog)
    user.press("Ctrl+A")
    user.type(str(path))
    user.press("Return")
    user.until(lambda: any("Exported the model" in each.text for each in user.bench.notices))


def test_the_difference_is_shown_and_the_original_is_replaced_on_request(user, tmp_path):
    source = write(tmp_path, "a.urdf", ROBOT)
    export = drafted(user, source)
    assert '<mass value="3"/>' in export.difference.toPlainText()
    user.click(export.copy)
    assert QApplication.clipboard().text() == "solver = SolverSteel(model, iterations=7)\n"

    user.click(export.replace)
    user.click(dialog(user, QMessageBox).button(QMessageBox.StandardButton.Cancel))
    user.settle()
    assert source.read_text() == ROBOT
    user.click(dialog(user, ModelDialog).replace)
    user.click(next(b for b in dialog(user, QMessageBox).buttons() if b.text() == "Replace"))
    user.until(lambda: user.bench.snapshot.scene.summary.endswith(" 3 kg."))  # it was read again
    assert source.read_text() == ROBOT.replace('"2.0"', '"3"').replace('="1"', '="1.5"')


def test_a_copy_from_another_machine_keeps_the_paths_of_its_source(seat_user, tmp_path):
    user = seat_user(personal_window, partial(ThreadChild, Host("ada@box")))
    user.until(lambda: user.bench.link.is_connected)
    source = write(tmp_path, "far/a.urdf", ROBOT)
    save_as(user, drafted(user, source), tmp_path / "here.urdf")
    assert source.read_text() == ROBOT
    copy = (tmp_path / "here.urdf").read_text()
    assert '<mass value="3"/>' in copy and 'filename="part.obj"' in copy
