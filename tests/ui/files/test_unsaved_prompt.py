"""Unsaved work is asked about, and lost only on the user's word."""

import pytest
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from steelviz.formats.saved import load_run

SAVE, DISCARD, CANCEL = (QMessageBox.StandardButton[name] for name in ("Save", "Discard", "Cancel"))


@pytest.fixture
def author(user):
    """Has made a body heavier."""
    user.open("resting", paused=True)
    user.bench.editor.set_option(f"body:{user.frame.geometry.bodies.label[0]}:mass", 7.0)
    user.settle()
    assert user.frame.mass[0] == 7.0
    return user


def dialog(user, kind):
    user.until(lambda: isinstance(QApplication.activeModalWidget(), kind))
    user.activate(found := QApplication.activeModalWidget())
    return found


def answer(user, button):
    user.click(dialog(user, QMessageBox).button(button))


def name_the_file(user, path):
    dialog(user, QFileDialog)
    user.press("Ctrl+A")
    user.type(str(path))
    user.press("Return")


def test_closing_waits_for_a_save_that_works(author, tmp_path):
    user, window = author, author.window
    user.press("Ctrl+Q")
    answer(user, CANCEL)
    assert not window.close()
    answer(user, SAVE)
    dialog(user, QFileDialog).reject()
    assert not window.close()
    answer(user, SAVE)
    name_the_file(user, tmp_path / "missing" / "work")
    user.until(lambda: user.bench.notices and not user.bench.writer.under_way)
    user.settle()
    assert window.isVisible() and "cannot write" in user.bench.notices[0].text

    assert not window.close()
    answer(user, SAVE)
    name_the_file(user, tmp_path / "work")
    user.until(window.isHidden)
    assert window.preferences.now.recent == (str(tmp_path / "work.steelviz"),)
    assert user.bench.close()
    assert load_run(tmp_path / "work.steelviz", device="cpu").frame().mass[0] == 7.0


def test_opening_another_scene_asks_too(author):
    user = author
    user.open("floating")
    answer(user, CANCEL)
    user.activate()
    user.settle()
    assert (user.bench.request.source, user.frame.mass[0]) == ("resting", 7.0)
    assert user.window.scenes.grid.selectedItems() == [user.window.scenes.items["resting"]]
    user.open("floating")
    answer(user, DISCARD)
    user.settle()
    assert user.bench.request.source == "floating"
    assert user.window.close()
