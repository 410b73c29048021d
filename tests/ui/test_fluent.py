"""The window draws on another thread, gives way to input, and shows where the time goes."""

import threading
import time

import numpy as np
import shiboken6
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QTabBar

from steelviz.render.headless import Headless
from steelviz.render.renderer import Renderer
from steelviz.ui.viewport.render_thread import DrawArguments
from steelviz.ui.widgets.refresher import INTERVAL, SHARE, Refresher
from steelviz.workbench.observable import Observable
from ui.user import pixels
from workbench.served import on_worker


def test_the_window_goes_on_while_a_picture_is_drawn(user, monkeypatch):
    user.open("resting", paused=True)
    viewport, draw = user.window.viewport, Renderer.draw
    release, cameras = threading.Event(), []

    def held_up(renderer, frames, view, *size, **options):
        cameras.append(view.camera)
        release.wait()
        draw(renderer, frames, view, *size, **options)

    monkeypatch.setattr(Renderer, "draw", held_up)
    try:
        viewport.redraw()
        user.until(lambda: cameras)
        for _ in range(5):
            user.scroll(viewport, 1)
            user.refresh()
        assert not viewport.is_current
    finally:
        release.set()
    user.until(lambda: viewport.is_current)
    assert cameras[1:] == [user.window.viewer.camera]  # the views in between were skipped
    middle = np.s_[120:-60, 200:-200]  # clear of the cards
    shown, drawn = pixels(viewport.grab().toImage()), pixels(viewport.grabFramebuffer())
    np.testing.assert_array_equal(shown[middle], drawn[middle])


def test_a_picture_is_upright_true_in_colour_and_in_device_pixels(user):
    user.open("resting", paused=True)
    viewer = user.window.viewer
    subject = DrawArguments(viewer.frames, viewer.view(), (301, 200), 1.5, draft=False)
    drawn = pixels(user.window.viewport.render_thread.draw(subject).result())
    with Headless() as headless:
        expected = np.asarray(headless.draw(viewer.frames, viewer.view(), 301, 200, 1.5))
    assert drawn.shape == (300, 452, 3)
    assert np.abs(drawn - expected).mean() < 1.0  # of 255; the two may have different drivers


def test_a_panel_gives_way_in_a_long_series_of_refreshes_but_not_for_ever(user, monkeypatch):
    user.open("resting", paused=True)
    panel, refreshes = user.window.rows, []
    monkeypatch.setattr(panel, "refresh", lambda: refreshes.append(None))
    user.bench.select_body(0)
    start = time.monotonic()
    for now, is_refreshed in ((start, False), (start + 2 * INTERVAL, True)):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda now=now: now)
            patch.setattr(Refresher, "_series", (now - 2 * SHARE, now))
            panel.refresher._take_turn()
        assert bool(refreshes) == is_refreshed


def test_a_model_that_changes_after_its_widget_is_deleted_refreshes_nothing(themed_app):
    model, owner, refreshes = Observable(), QObject(), []
    refresher = Refresher(owner, lambda: refreshes.append(True), None, model.changed)
    refresher.now()
    shiboken6.delete(owner)
    model.notify()
    themed_app.processEvents()
    assert len(refreshes) == 1


def test_a_paused_window_runs_no_timer(user):
    user.open("resting", paused=True)
    user.until(lambda: not any(timer.isActive() for timer in user.window.findChildren(QTimer)))
    user.press("Right")
    user.until(
        lambda: (
            user.window.transport.time.text() == f"{user.frame.time:.3f} s" and user.bench.settled
        )
    )


def timed_variants(user):
    def watches(player):
        return [run.simulation.engine.timer.on for run in player.session.runs]

    return on_worker(user.bench, watches)


def test_the_profiler_times_the_focused_variant_only_while_it_is_in_sight(user):
    user.open("loop-closure", paused=True)
    panel, focus = user.window.profiler, user.bench.focus
    assert not any(timed_variants(user))
    user.press("Ctrl+0")
    user.until(lambda: any(timed_variants(user)))
    assert np.flatnonzero(timed_variants(user)).tolist() == [focus]
    assert panel.summary.text().startswith("Play or step")

    user.press("Right")
    user.until(lambda: panel.summary.text().startswith("One step."))
    step, solver, picture = ([line.name for line in bars.lines] for bars in panel.bars)
    assert step == ["controller", "collision", "solver", "metrics", "history"]
    assert picture == ["reading rows", "drawing"]
    user.settle()
    sweep = panel.bars[1].place(solver.index("sweep")).center()
    assert "iterations" in user.tooltip(panel.bars[1], (sweep.x(), sweep.y()))
    assert all(line.help != line.name for bars in panel.bars for line in bars.lines)
    tabs = next(
        bar
        for bar in user.window.findChildren(QTabBar)
        if bar.isVisible() and bar.tabText(0) == "Rows"
    )
    assert tabs.tabRect(tabs.count() - 1).right() <= tabs.width()

    user.show_tab("Rows")
    user.until(lambda: not any(timed_variants(user)))


def test_the_profiler_says_that_newton_s_solver_is_one_stage(user):
    user.open("resting")
    user.bench.switch_engine("newton")
    user.show_tab("Profiler")
    panel = user.window.profiler
    user.until(panel.one_stage.isVisible)
    assert panel.bars[0].lines
    assert not panel.bars[1].lines
