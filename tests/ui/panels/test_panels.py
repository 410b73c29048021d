"""The panels under and beside the viewport."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint

from steelviz.ui.widgets.basic import Text
from steelviz.workbench.panels.rows.table import RowColumn, RowTable
from steelviz_solver import RowKind
from ui.inspecting import field, inspector
from workbench.bench_toys import with_many_rows


def texts(panel):
    labels = (label for label in panel.findChildren(Text) if label.isVisible())
    return " | ".join(label.text() for label in labels).replace("\N{ZERO WIDTH SPACE}", "")


def cell(view, line, column):
    return view.model().index(line, column).data()


def click_heading(user, column):
    header = user.window.rows.view.horizontalHeader()
    user.click(header.viewport(), QPoint(header.sectionViewportPosition(column) + 30, 10))
    user.settle()


def test_the_browser_groups_and_searches(user):
    browser = user.window.scenes
    assert browser.grid.count() - len(browser.items) > 3  # the headings
    user.press("Ctrl+K")
    user.type("no such lesson")
    assert "No scene matches" in texts(browser)
    user.press("Ctrl+A")
    user.type("four-bar closure")
    assert browser.items["adhesion"].isHidden()
    user.press("Return")
    user.settle()
    assert user.bench.snapshot.scene.id == "loop-closure"
    assert "Look at" in texts(user.window.lesson)
    assert "`" not in texts(user.window.lesson)


def test_a_picked_row_is_lit_and_stays_picked_during_play(user):
    user.open("loop-closure", paused=True)
    view, unlit = user.window.rows.view, user.picture()
    user.click_cell(view, 2)
    assert (user.picture() != unlit).any()
    user.until(lambda: user.window.selection.title.text() == "rocker pivot")
    user.press("Up")
    user.press("Down")
    assert user.window.viewer.view().selected_row == 2

    click_heading(user, RowColumn.RESIDUAL)
    user.press("Space")
    for _ in range(4):
        user.play_for(0.1)
        (line,) = view.selectionModel().selectedRows()
        assert cell(view, line.row(), RowColumn.ORDER) == "2"


def test_a_picked_body_shows_its_rows(user):
    user.open("kinematic-bodies", paused=True)
    user.press("Backspace")
    user.press("Right")
    user.settle()
    rows = user.window.rows
    total, box = rows.model.rowCount(), user.frame.geometry.bodies.label.index("box 7")
    user.window.viewer.camera = user.window.viewer.camera.look_at(user.frame.poses[box, :3], 0.5)
    user.click(user.window.viewport, user.pixel_of(user.frame.poses[box, :3] + (0, 0, 0.03)), True)
    user.settle()
    count = rows.model.rowCount()
    assert count == (user.frame.report.rows.bodies == box).any(axis=1).sum() > 0
    assert all("box 7" in cell(rows.view, line, RowColumn.LABEL) for line in range(count))
    mass = field(user, "body:box 7:mass")
    assert (mass.input.text(), mass.unit.text()) == ("0.0648", "kg")  # 6 cm cubed at 300 kg/m³
    user.click(rows.body)
    user.settle()
    assert rows.model.rowCount() == total


def test_ten_thousand_rows_cost_only_the_cells_in_sight(user, monkeypatch):
    user.open("floating", paused=True)
    bench, rows = user.bench, user.window.rows
    made, text = [], RowTable.text
    monkeypatch.setattr(RowTable, "text", lambda *cell: made.append(1) or text(*cell))
    monkeypatch.setattr(bench, "receive", lambda: None)
    monkeypatch.setattr(bench, "send", bench.link.dropped)
    bench._update(replace(bench.snapshot, variants=(with_many_rows(bench.variant, 10_000),)))
    user.settle()
    assert rows.count.text() == "10,000 rows"
    click_heading(user, RowColumn.RESIDUAL)
    assert cell(rows.view, 0, RowColumn.RESIDUAL) == "0.01 m/s"
    user.click_cell(rows.view, 1)
    user.scroll(rows.view.viewport(), -5)
    user.settle()
    assert rows.view.verticalScrollBar().value() > 0
    assert 0 < len(made) < 1_000  # of 70,000

    user.choose(rows.kind, 1 + RowKind.CONTACT)
    assert rows.model.rowCount() == 2_500
    user.click(rows.names)
    user.type("other")
    assert rows.model.rowCount() == 500
    user.choose(rows.measure, 0)
    user.click(rows.threshold)
    user.type("0.0055")
    assert rows.count.text() == "72 of 10,000 rows"  # every 20th row, and of those every 7th
    user.type("x")
    assert rows.threshold.property("role") == "invalid"


def test_convergence_traces_only_while_it_shows(user):
    user.open("loop-closure")
    user.until(user.window.rows.model.rowCount)  # the start has no rows yet
    user.click_cell(user.window.rows.view, 0)
    user.show_tab("Convergence")
    chart = user.window.convergence.chart
    user.until(lambda: len(chart.lines) == 2)
    assert list(chart.lines[0].xData) == list(range(1, 13))
    user.until(lambda: "selected row" in texts(user.window.convergence))
    user.show_tab("Rows")
    user.until(lambda: user.frame.report.rows.residuals.shape[1] == 0)


def test_an_overflow_in_another_variant_shows_at_once(user):
    user.open("cramped")
    alarm = user.window.status.alarm
    user.until(alarm.isVisible)
    assert user.bench.focus == 0
    assert "free_body_constraint_max" in alarm.text()
    user.until(user.window.viewport.captions.cards[1].trouble.isVisible)
    user.click(alarm)
    user.settle()
    view = user.window.capacity.view
    assert (user.bench.focus, user.window.capacity.on_screen) == (1, True)
    assert (cell(view, 0, 0), cell(view, 0, 4)) == ("free_body_constraint_max", "3 rows")
    user.show_tab("Rows")
    assert "dropped" in user.window.rows.count.text()
    user.click(user.editor("warn_constraint_overflow").input)
    user.until(alarm.isHidden)


def test_every_plot_can_be_shown_and_only_while_its_tab_is(user):
    user.open("loop-closure")
    user.play_for(0.3)
    plots = user.window.plots
    assert not plots.views
    user.press("Space")
    user.bench.select_body(user.frame.geometry.bodies.label.index("crank"))
    user.show_tab("Plots")
    user.show_tab("Signals")
    tree = user.window.signals.tree
    for item in [i for i in tree.signal_items() if i.node.name in plots.model.makers]:
        if item.node.name not in plots.model.names:
            tree.scrollToItem(item)
            user.click(tree.viewport(), tree.visualItemRect(item).center(), double=True)
    user.choose(plots.span, 2)
    views = {view.title.text(): view for view in plots.views}
    assert list(views)[2:] == [  # after the two of the selected joint
        "gap_mm (mm)",
        "Residual (m/s or rad/s)",
        "motor position (rad)",
        "motor speed (rad/s)",
        "Energy (J)",
        "Penetration (mm)",
        "Step time (ms)",
    ]
    assert all(len(view.lines) == 3 for view in plots.views[1:])
    assert views["motor speed (rad/s)"].lines[2].yData[-1] == pytest.approx(15.0, rel=0.05)


def test_the_selection_follows_play_and_a_closed_panel_comes_back(user):
    user.open("falling", paused=True)
    user.bench.select_body(0)
    for keys, speed in (("Backspace", "0.000"), ("Shift+Right", "−0.409")):  # 10 steps of g
        user.press(keys)
        user.settle()
        assert f"0.000, 0.000, {speed} m/s" in texts(inspector(user))
    dock = user.window.docks["Selection"]
    user.click(dock.bar.buttons.fold)
    assert not user.window.selection.on_screen
    user.press("Esc")
    user.press("Alt+6")
    user.settle()
    assert inspector(user).hint.isVisible()


def test_a_narrow_table_of_rows_keeps_the_names_in_sight_at_the_worst_row(user):
    user.open("loop-closure", paused=True)
    user.bench.step(20)
    user.show_tab("Rows")
    view = user.window.rows.view
    view.setFixedWidth(400)
    user.press("W")
    user.until(view.selectedIndexes)
    assert view.horizontalScrollBar().value() == 0 < view.horizontalScrollBar().maximum()
