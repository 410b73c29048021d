"""The default layouts, the user's changes to them, and those of earlier releases."""

import json
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QScrollArea

from steelviz.protocol.sources import Request
from steelviz.ui.shell.tab_bars import TabButtons, tab_bars
from steelviz.workbench.panels.rows.table import RowColumn
from steelviz.workbench.shell.layouts import JOBS
from steelviz.workbench.shell.panel_list import PANELS, Home
from workbench.arm_files import write_arm

SAMPLES = Path(__file__).parents[2] / "formats" / "samples"
TITLE_BAR = 24  # px, as a window manager takes


def in_sight(window):
    return {dock.objectName() for dock in window.docks.all if dock.panel.on_screen}


def bar_with(window, title):
    return next(bar for bar in tab_bars(window) if title in map(bar.tabText, range(bar.count())))


def test_every_default_layout_leaves_half_of_the_screen_to_the_viewport(returning_user, tmp_path):
    user = returning_user()
    window = user.window
    user.bench.open(Request(str(write_arm(tmp_path)), device="cpu"))
    user.until(lambda: user.bench.variant)
    user.bench.pause()
    user.settle()
    assert window.layouts.name == "debug"
    assert window.docks["Lesson"].windowTitle() == "Import report"
    for width, height in ((1366, 768), (1920, 1080)):
        window.resize(width, height - TITLE_BAR)
        user.until(lambda width=width: window.status.width() == width)
        for job in JOBS:
            window.layouts.use(job)
            user.settle()
            assert window.status.geometry().bottom() == height - TITLE_BAR - 1
            assert window.viewport.width() * window.viewport.height() >= width * height / 2, job
            for name in in_sight(window):
                frame = window.docks[name].findChild(QScrollArea)
                assert not frame.horizontalScrollBar().isVisible(), (job, name)
        window.layouts.use("debug")
        user.show_tab("Rows")
        assert window.rows.view.viewport().height() // 21 >= 12 and window.selection.on_screen
        view, residual = window.rows.view, RowColumn.RESIDUAL
        assert view.columnViewportPosition(residual) + view.columnWidth(residual) <= view.width()
        user.click_cell(view, 0)
        assert view.horizontalScrollBar().value() == 0  # the row's name stays in sight
        window.layouts.reset.trigger()


def test_a_tool_opens_beside_the_viewport_and_fits_there(returning_user):
    user = returning_user()
    window = user.window
    window.resize(1366, 768 - TITLE_BAR)
    user.until(lambda: window.status.width() == 1366)
    user.open("resting", paused=True)
    size = window.viewport.size()
    for name in (name for name, info in PANELS.items() if info.home is Home.TOOLS):
        user.show_tab(name)
        assert name in in_sight(window) and window.viewport.size() == size, name
        assert not window.docks[name].findChild(QScrollArea).horizontalScrollBar().isVisible(), name
    user.show_tab("Capacity")
    assert not window.capacity.view.horizontalScrollBar().isVisible()


def test_a_panel_folds_away_fills_the_window_and_floats(returning_user):
    user = returning_user()
    window, docks = user.window, user.window.docks
    assert in_sight(window) == {"Lesson", "Options"}
    docks["Selection"].close()
    user.click(bar_with(window, "Lesson").findChild(TabButtons).fold)
    user.until(docks["Scenes"].bar.isVisible)  # it is alone, so it has no tab
    assert in_sight(window) == {"Scenes", "Options"}
    user.click(window.rail.widgetForAction(window.rail.entries["Lesson"]))
    user.show_tab("Plots")
    size = window.viewport.size()

    user.press("F11")
    user.settle()
    assert in_sight(window) == {"Plots"} and window.timeline.isVisible()
    assert window.plots.width() > 1200 and window.plots.height() > 500
    user.click(docks["Plots"].bar.buttons.fill)
    user.settle()
    assert in_sight(window) == {"Lesson", "Plots"} and window.viewport.size() == size
    user.click(window.viewport)
    user.press("F11")
    user.settle()
    assert not in_sight(window) and window.viewport.width() > 1200
    user.press("Ctrl+1")
    user.settle()
    assert in_sight(window) == {"Lesson", "Rows"}

    user.click(bar_with(window, "Rows").findChild(TabButtons).float)
    user.until(docks["Rows"].bar.isVisible)
    assert docks["Rows"].isFloating()
    for job in ("tune", "learn"):
        window.layouts.use(job)
    assert docks["Rows"].isFloating() and window.rows.on_screen
    assert len(list(tab_bars(window))) == 2  # none is left over
    window.layouts.reset.trigger()
    user.settle()
    assert in_sight(window) == {"Lesson", "Options"} and not docks["Rows"].isFloating()


def test_a_floating_panel_closes_with_the_window_and_floats_at_the_next_start(returning_user):
    user = returning_user()
    user.show_tab("Sandbox")
    user.window.docks["Sandbox"].toggle_floating()
    user.until(lambda: user.window.viewer.building)
    user.window.close()
    assert not (user.window.sandbox.isVisible() or user.window.viewer.building)
    dock = returning_user().window.docks["Sandbox"]
    assert dock.isFloating() and dock.isVisible()


def test_a_tab_is_dragged_out_of_its_bar_to_another_side(returning_user):
    user = returning_user()
    window, bar = user.window, bar_with(user.window, "Rows")
    index = list(map(bar.tabText, range(bar.count()))).index("Rows")
    start = bar.mapTo(window, bar.tabRect(index).center())
    user.drag([start, start + QPoint(0, 60), QPoint(300, 300), QPoint(9, 300)], over=window)
    user.settle()
    rows = window.docks["Rows"]
    assert window.dockWidgetArea(rows) is Qt.DockWidgetArea.LeftDockWidgetArea
    assert not rows.isFloating() and rows.bar.isVisible() and len(in_sight(window)) == 3


def test_each_job_keeps_its_changes_until_it_is_reset(returning_user):
    user = returning_user()
    window = user.window
    first_width, gap = window.viewport.width(), QPoint(window.viewport.width() + 2, 300)
    user.drag([gap, gap - QPoint(50, 0), gap - QPoint(100, 0)], over=window)
    user.until(lambda: window.viewport.width() == first_width - 100)
    window.layouts.choices["build"].trigger()
    user.settle()
    assert (in_sight(window), window.viewport.width()) == ({"Sandbox", "Selection"}, first_width)
    window.close()
    assert list(window.preferences.now.layouts) == ["learn-narrow"]

    user = returning_user()
    assert user.window.viewport.width() == first_width - 100
    user.window.layouts.reset.trigger()
    user.settle()
    assert user.window.viewport.width() == first_width
    assert not user.window.preferences.now.layouts


def start_with(returning_user, home, stored):
    path = home / "config" / "steelviz" / "window.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(stored))
    return returning_user()


@pytest.mark.parametrize("name", ["window-1-layout.json", "window-2-layout.json", "window-3.json"])
def test_the_layout_of_each_version_of_the_file_is_restored(returning_user, home, name):
    """In each, Findings was in front, Selection was closed, and Scenes was on the right."""
    user = start_with(returning_user, home, json.loads((SAMPLES / name).read_text()))
    window = user.window
    window.layouts.suit("build")
    assert window.layouts.name == "own"
    assert in_sight(window) >= {"Findings", "Scenes"} and not window.selection.isVisible()
    assert window.dockWidgetArea(window.docks["Scenes"]) is Qt.DockWidgetArea.RightDockWidgetArea
    user.show_tab("Tune")  # the first version had no such panel
    assert window.tune.on_screen and window.tune.height() > 150
    window.layouts.follow.trigger()
    assert window.layouts.name == "build" and window.layouts.choices["own"].isEnabled()


def test_a_damaged_layout_gives_the_default_one(returning_user, home):
    stored = json.loads((SAMPLES / "window-1-layout.json").read_text())
    stored |= {"layout": stored["layout"][:40] + stored["layout"][44:], "scheme": "pink"}
    window = start_with(returning_user, home, stored | {"geometry": ""}).window
    assert in_sight(window) == {"Lesson", "Options"}
