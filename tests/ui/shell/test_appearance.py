"""Light and dark, and what the window remembers."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QListView

from steelviz.protocol.sources import Request
from steelviz.render.palette import DARK, DROPPED, to_hex, variant_color
from steelviz.ui.widgets.theme import COLORS, Scheme, choose_scheme, icon, legible
from ui.user import pixels
from workbench.arm_files import MJCF, write_arm


def contrast(first, second):
    """As WCAG 2 defines it."""
    srgb = np.array([list(bytes.fromhex(color[1:])) for color in (first, second)]) / 255
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    darker, lighter = np.sort(linear @ [0.2126, 0.7152, 0.0722]) + 0.05
    return lighter / darker


def pick(user, menu_title, *texts):
    """From the menu bar, with the mouse."""
    menu = user.window.menuBar()
    for text in (f"&{menu_title}", *texts):
        user.until(menu.isVisible)
        action = next(action for action in menu.actions() if action.text().startswith(text))
        user.click(menu, menu.actionGeometry(action).center())
        menu = action.menu()
    user.activate()
    user.settle()


def brightness(widget):
    return np.median(pixels(widget.grab().toImage()))


def system_turns(scheme):
    QApplication.styleHints().colorSchemeChanged.emit(scheme)


@pytest.mark.usefixtures("themed_app")
@pytest.mark.parametrize("scheme", [Scheme.LIGHT, Scheme.DARK])
def test_text_and_curves_stand_out_from_their_grounds(scheme):
    choose_scheme(scheme)
    for ink in ("ink", "muted", "accent_ink", "edited", "alert"):
        for ground in ("frame", "panel", "stripe", "raised", "field"):
            assert contrast(COLORS[ink], COLORS[ground]) >= 4.5, (ink, ground)
    for color in (*map(variant_color, range(7)), DARK.ink, DARK.selection, DARK.grid, DROPPED):
        assert contrast(legible(to_hex(color)), COLORS["panel"]) >= 3.0, color


@pytest.mark.usefixtures("themed_app")
def test_a_dark_legend_can_name_every_variant_in_its_colour():
    choose_scheme(Scheme.DARK)
    for color in map(variant_color, range(7)):
        assert contrast(to_hex(color), COLORS["panel"]) >= 4.0, color


def test_every_part_follows_the_system_until_the_user_chooses(user):
    user.open("falling")
    user.play_for(0.2)
    user.press("Space")
    user.show_tab("Plots")
    window, square = user.window, icon("square")
    parts = [window.viewport, window.timeline, window.status, *window.docks.all]

    def check(light):
        user.settle()
        for part in parts:
            assert (brightness(part) > 128) == light, part
        assert square.pixmap(16).toImage().pixelColor(8, 8).name() == COLORS["ink"]

    check(light=False)
    system_turns(Qt.ColorScheme.Light)
    check(light=True)
    pick(user, "View", "Colours", "Dark")
    system_turns(Qt.ColorScheme.Light)
    check(light=False)


def test_a_body_is_drawn_at_the_screens_resolution_and_picked_where_it_is_drawn(user):
    user.open("floating", paused=True)
    viewport, ratio = user.window.viewport, float(os.environ.get("QT_SCALE_FACTOR", "1"))
    picture = pixels(viewport.grabFramebuffer())
    expected = ratio * np.array([viewport.height(), viewport.width()])
    assert picture.shape[:2] == pytest.approx(expected, abs=0.5)
    user.bench.select_body(0)
    user.settle()
    changed = np.argwhere((pixels(viewport.grabFramebuffer()) != picture).any(axis=-1))
    user.press("Esc")
    y, x = np.median(changed, axis=0) / ratio
    user.click(viewport, (x, y), double=True)
    assert user.bench.selection.body == user.frame.geometry.bodies.label[0]


@pytest.mark.usefixtures("themed_app")
def test_so_it_is_on_a_dense_screen():
    """Qt reads the factor only as it starts."""
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "screens_resolution"]
    dense = os.environ | {"QT_SCALE_FACTOR": "1.5", "PYTEST_ADDOPTS": ""}
    wrapped = ["xvfb-run", "-a", "-s", "-screen 0 1920x1200x24", *command]  # or it takes the focus
    ended = subprocess.run(wrapped, env=dense, capture_output=True, text=True, check=False)
    assert "1 passed" in ended.stdout, ended.stdout


def test_the_next_start_has_the_layout_the_colours_and_the_recent_files(returning_user, tmp_path):
    path = write_arm(tmp_path).rename(tmp_path / "R&D <b>.XML")
    user = returning_user()
    for source in (str(path), "resting", str(tmp_path / "missing.urdf")):
        user.bench.open(Request(source, device="cpu"))
        user.settle()
    pick(user, "View", "Colours", "Light")
    user.window.resize(1400, 800)
    user.window.docks.fold(user.window.docks["Lesson"])
    user.show_tab("Findings")
    size = user.window.viewport.size()
    user.window.close()
    choose_scheme(Scheme.DARK)

    user = returning_user()
    window = user.window
    user.settle()
    assert (window.width(), window.height(), window.viewport.size()) == (1400, 800, size)
    assert window.findings.on_screen and not window.lesson.isVisible()
    assert brightness(window.findings) > 128
    assert window.preferences.now.recent == (str(path),)
    pick(user, "Panels", "Layout", "Reset the layout")
    assert window.lesson.on_screen
    pick(user, "File", "Open recent", "R&&D <b>.XML")
    assert user.bench.request.source == str(path)


def test_folders_that_cannot_be_written_break_nothing(returning_user, home, tmp_path):
    for name in ("config", "state"):
        (home / name).touch()  # this stops root too, which a folder's mode does not
    user = returning_user()
    user.bench.open(Request(str(write_arm(tmp_path)), device="cpu"))
    user.until(lambda: any("Autosave has failed" in notice.text for notice in user.bench.notices))
    user.play_for(0.05)
    assert user.window.preferences.now.recent
    assert user.window.close()


def test_the_dialog_lists_every_kind_of_source_in_any_case(user, tmp_path):
    names = {"a.URDF", "b.Xml", "c.usdz", "d.PY", "e.Json", "f.STEELVIZ"}
    for name in (*names, "notes.txt"):
        (tmp_path / name).write_text(MJCF)
    user.window.folder = tmp_path
    user.press("Ctrl+O")
    view = user.window.findChild(QFileDialog).findChild(QListView, "listView")

    def listed():
        model, root = view.model(), view.rootIndex()
        return {model.index(line, 0, root).data() for line in range(model.rowCount(root))}

    user.until(lambda: listed() >= names)
    assert listed() == names
    view.window().reject()
