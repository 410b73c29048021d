"""A controller is dropped on the window, and steered with sliders and keys."""

import pytest
from PySide6.QtWidgets import QFileDialog

from robot_files import write
from ui.files.test_robots import drop, slide
from workbench.files.test_controller_files import CART, push


def test_a_dropped_controller_is_steered_and_comes_back_with_the_recent_file(user, tmp_path):
    window, panel = user.window, user.window.controller
    drop(user, write(tmp_path, "cart.xml", CART))
    user.press("Space")
    drop(user, write(tmp_path, "push.py", push()))
    assert panel.on_screen and window.viewer.tracking
    slide(user, panel.lines["vx"].bar, -1.5)  # the file gives it no range
    assert user.frame.settings["vx"] == pytest.approx(-1.5, abs=0.02)
    for keys in ("X", "Ctrl+Up", "Ctrl+Up", "Ctrl+Right"):
        user.press(keys)
    user.settle()
    assert (user.frame.settings["vx"], user.frame.settings["yaw_rate"]) == (0.2, -0.2)

    user.bench.open_scene("floating")
    user.settle()
    assert not (panel.lines or window.viewer.tracking)
    window.files.recent.aboutToShow.emit()
    entry = window.files.recent.actions()[0]
    assert entry.text().startswith("cart.xml with push.py")
    entry.trigger()
    user.settle()
    assert list(panel.lines) == ["vx", "yaw_rate"]
    user.click(panel.detach)
    user.settle()
    assert "vx" not in user.frame.settings
    assert window.preferences.now.controllers == {}


def test_a_controller_that_is_opened_goes_to_the_open_robot(user, tmp_path):
    drop(user, write(tmp_path, "cart.xml", CART))
    user.press("Space")
    user.window.files.open.trigger()
    dialog = user.window.findChild(QFileDialog)
    dialog.fileSelected.emit(str(write(tmp_path, "push.py", push())))
    dialog.close()
    user.settle()
    assert user.bench.request.source.endswith("cart.xml") and "vx" in user.frame.settings
