"""The window of a simulation on another machine: its dialog, recent files, drops and lost link."""

import json
from functools import partial

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog

from steelviz.ui.app import personal_window
from steelviz.ui.files.remote_dialog import RemoteFileDialog
from steelviz.workbench.host import Host
from workbench.served import ThreadChild

BALL = '<mujoco><worldbody><body><freejoint/><geom size="0.1"/></body></worldbody></mujoco>'


@pytest.fixture
def user(seat_user, tmp_path, monkeypatch):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots" / "ball.xml").write_text(BALL)
    (tmp_path / "robots" / "notes.txt").touch()
    monkeypatch.chdir(tmp_path)
    user = seat_user(personal_window, partial(ThreadChild, Host("ada@box")))
    user.until(lambda: user.bench.link.is_connected)
    return user


def listed(dialog):
    return [dialog.entries.item(line).text() for line in range(dialog.entries.count())]


def test_open_looks_through_the_far_folders_and_each_machine_has_its_recent_files(
    user, tmp_path, home
):
    user.press("Ctrl+O")
    dialog = user.window.findChild(RemoteFileDialog)
    assert not user.window.findChild(QFileDialog) and "ada@box" in dialog.windowTitle()
    user.activate(dialog)
    user.until(lambda: listed(dialog) == ["robots"])
    user.type("nothing")
    user.press("Return")
    user.until(lambda: dialog.fault.text() == "nothing: No such file or directory")
    line = dialog.entries.visualItemRect(dialog.entries.item(0)).center()
    user.click(dialog.entries.viewport(), line)
    user.click(dialog.take)
    user.until(lambda: listed(dialog) == ["ball.xml"])
    user.click(dialog.entries.viewport(), line)
    user.click(dialog.take)
    user.until(lambda: user.window.windowTitle() == "ball.xml on ada@box – steelviz")
    assert user.window.folder == tmp_path  # where exports go has not followed

    saved = user.window.files.save(tmp_path / "ball.steelviz")
    user.until(lambda: saved.ended)
    for name, preferences, recent in (
        ("window.json", user.window.preferences, "ball.steelviz"),
        ("hosts/ada@box.json", user.window.of_sources, "robots/ball.xml"),
    ):
        preferences.finish()
        stored = json.loads((home / "config" / "steelviz" / name).read_text())
        assert stored["recent"] == [str(tmp_path / recent)]


def test_a_dropped_file_is_not_looked_for_there_and_a_lost_link_can_be_made_again(user, tmp_path):
    bench, bar, files = user.bench, user.window.link_bar, QMimeData()
    files.setUrls([QUrl.fromLocalFile(tmp_path / "robots" / "ball.xml")])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    drop = QDropEvent(QPointF(), Qt.DropAction.CopyAction, files, *keys)
    user.window.files.eventFilter(user.window, drop)
    assert bench.wanted is None and "ball.xml is on this machine" in bench.notices[-1].text

    assert not bar.isVisible()
    bench.link.child.channel.close()
    user.until(bar.isVisible)
    user.click(bar.again)
    user.until(lambda: not (bar.isVisible() or bench.link.is_starting))
    user.open("resting")
    assert bench.variant and not bench.notices
