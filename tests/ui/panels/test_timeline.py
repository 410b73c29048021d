"""The timeline, the inside of a step, forks and engines, with real mouse and key events."""

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from steelviz.formats.saved import load_run
from steelviz.protocol.sources import Request
from steelviz.render.layout import TileLayout
from steelviz.render.palette import variant_color
from steelviz_solver import RowKind
from ui.user import count_red, pixels


def bar(user, step):
    return user.window.timeline.strip.bar_of(step).toTuple()


def selected_row(user):
    place = user.bench.selection.find_row(user.bench.variant)
    return place.rows, place.index


def count_tinted(rgb, color):
    """Pixels that lean from grey towards a colour, as a ghost's do."""
    lean, wanted = rgb - rgb.mean(axis=-1, keepdims=True), np.subtract(color, np.mean(color))
    along = lean @ wanted / np.linalg.norm(wanted)
    return int((along > np.maximum(0.8 * np.linalg.norm(lean, axis=-1), 12)).sum())


def from_the_start(user, scene, strides):
    user.open(scene, paused=True)
    user.press("Backspace")
    for _ in range(strides):
        user.press("Shift+Right")
    user.settle()


def test_the_four_bar_is_cured_from_its_worst_step_by_a_ghost(user):
    window, bench = user.window, user.bench
    from_the_start(user, "loop-closure", 16)
    user.press("[")
    user.click(window.timeline.worst)
    user.until(lambda: bench.selection.row is not None)
    user.settle()
    worst = int(user.frame.timeline.residual.argmax())
    rows, row = selected_row(user)
    assert window.transport.step.text() == f"step {worst}"
    assert (rows.kind[row], rows.residual[row] > 1.0) == (RowKind.CLOSURE, True)

    user.show_tab("Convergence")
    heat = window.convergence.heat
    assert (heat.map.rows[0], heat.map.selected) == (row, 0)
    assert count_red(pixels(heat.grab(heat.cell(0, 1).toRect()).toImage())) > 500

    user.click(window.timeline.fork)
    user.settle()
    assert (bench.variant.title, window.viewer.layout) == (
        f"fork at step {worst}",
        TileLayout.GHOSTS,
    )
    user.click(user.editor("enable_bilateral_preelimination").input)
    user.until(lambda: bench.variant.edits and bench.variant.fork.parting)
    # Pre-elimination is softened by a thousandth, and pulling the loop shut takes a large impulse.
    cured, row = selected_row(user)
    assert (user.frame.step, cured.residual[row] < rows.residual[row] / 10) == (worst + 1, True)
    assert not bench.snapshot.variants[0].edits

    user.show_tab("Plots")
    user.press("Space")
    user.play_for(0.7)
    user.press("Space")
    user.settle()
    gaps = [line.getOriginalDataset() for line in window.plots.views[0].lines]
    since = user.frame.timeline.time[worst] + 0.2
    parent, fork = (y[x > since].max() for x, y in gaps)
    assert fork < 3.0 < 100.0 < parent  # mm, as the lesson has them
    assert window.plots.views[0].cursor_line.value() == pytest.approx(user.frame.time)
    user.click(window.timeline.strip, bar(user, worst + 8))
    user.settle()
    assert count_tinted(user.picture(), variant_color(3)) > 200

    user.press("Esc")
    caption = window.viewport.captions.cards[3]
    assert caption.parting.text().startswith(f"Parts at step {worst}. The closure row")
    user.click(caption.parting)
    user.settle()
    rows, row = selected_row(user)
    assert (user.frame.step, rows.kind[row]) == (worst + 1, RowKind.CLOSURE)

    assert window.viewport.captions.cards[0].reading.isVisible()
    user.press("B")  # a third caption over the one picture
    user.settle()
    assert caption.height() < 3 * caption.label.fontMetrics().height()
    assert caption.label.text().startswith("fork at")

    user.click(caption.close_fork)
    user.settle()
    assert (len(bench.snapshot.variants), bench.focus) == (3, 0)
    assert window.viewer.layout is TileLayout.SIDE_BY_SIDE
    assert (window.width(), window.height()) == (1280, 720)


def test_the_timeline_is_scrubbed_tells_its_events_and_keeps_a_branch(user, tmp_path):
    window, strip = user.window, user.window.timeline.strip
    from_the_start(user, "resting", 3)
    user.set_option("iterations", "3")
    for _ in range(3):
        user.press("Shift+Right")
    user.settle()
    user.drag([bar(user, step) for step in (50, 40, 5, 20)], over=strip)
    user.press("Left")
    user.settle()
    assert (window.transport.step.text(), user.frame.settings["iterations"]) == ("step 19", 12)

    mark = (bar(user, 30)[0], 5)
    assert "Step 30: iterations = 3" in user.tooltip(strip, mark)
    assert "Step 45" in user.tooltip(strip, bar(user, 45))
    user.click(strip, mark)
    user.settle()
    assert (user.frame.step, user.frame.settings["iterations"]) == (31, 3)

    old = next(b for b in user.frame.timeline.branches if b.id == user.frame.timeline.branch)
    user.press("Shift+Left")
    user.press("Space")
    user.play_for(0.2)
    user.press("Space")
    user.settle()
    assert (strip.track.lanes[0].start, user.frame.settings["iterations"]) == (21, 12)
    user.pick(window.timeline.branches, old.label)
    assert (user.frame.step, user.frame.settings["iterations"]) == (60, 3)

    user.press("Ctrl+S")
    dialog = window.findChild(QFileDialog)
    user.activate(dialog)
    user.press("Ctrl+A")
    user.type(str(tmp_path / "bug"))
    user.press("Return")
    user.until(lambda: user.bench.notices)
    assert load_run(tmp_path / "bug.steelviz", "cpu").timeline.last == 60

    assert window.scenes.grid.selectedItems()
    user.bench.open(Request(str(tmp_path / "bug.steelviz"), device="cpu"))
    user.settle()
    assert window.windowTitle() == "bug.steelviz – steelviz"
    assert not window.scenes.grid.selectedItems()


def test_a_row_is_picked_in_the_heat_map_stepped_through_and_shown_in_full(user):
    window, heat = user.window, user.window.convergence.heat
    from_the_start(user, "resting", 3)
    user.show_tab("Convergence")
    user.choose(window.convergence.scope, 1)
    friction = int(np.flatnonzero(user.frame.report.rows.kind == RowKind.FRICTION)[0])
    cell = heat.cell(friction, 4).center().toTuple()
    assert "After iteration 5" in user.tooltip(heat, cell)
    user.click(heat, cell)
    assert selected_row(user)[1] == friction

    solved, slider = user.picture(), window.convergence.slider
    user.drag([(slider.width() - 5, 7), (slider.width() / 2, 7), (0, 7)], over=slider)
    user.settle()
    first = user.picture()
    assert window.convergence.reading.text() == "iteration 1 of 12"
    user.press(".")
    user.settle()
    assert window.viewport.captions.cards[0].iteration.text() == "rows after iteration 2"
    assert (user.picture() != first).any()
    user.press("Esc")
    user.settle()
    assert (user.picture() == solved).all()

    user.show_tab("Row")
    panel = window.row
    user.until(panel.disk.isVisible)
    assert panel.values["radius"].text().endswith(" N·s")
    assert "cube ωy" in panel.values or "cube ωx" in panel.values
    assert [len(line.xData) for line in panel.by_iteration[1].lines] == [12, 12]
    user.choose(panel.against, 1)
    user.until(lambda: panel.over_time[1].lines)
    assert [len(line.xData) for line in panel.over_time[1].lines] == [30, 30]
    assert (window.width(), window.height()) == (1280, 720)


def test_newton_comes_as_a_ghost_and_then_takes_over(user):
    switch, bench = user.window.status.engine, user.bench
    from_the_start(user, "floating", 1)
    user.pick(switch, "Fork onto Newton")
    assert [variant.engine for variant in bench.snapshot.variants] == ["steelviz", "newton"]
    assert user.window.viewport.captions.cards[1].label.text() == "fork at step 9, on Newton"
    user.press("Ctrl+W")
    user.settle()
    user.pick(switch, "Run on Newton")
    assert (switch.text(), user.frame.step, len(bench.snapshot.variants)) == ("Newton", 10, 1)
    assert "before 9" in user.tooltip(user.window.timeline.strip, bar(user, 2))
    user.open("resting")
    assert (bench.variant.engine, bench.notices) == ("newton", ())
