import csv
import json
import shutil
import subprocess
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from replay_files import gliding, odd_ones, written
from steelviz.formats.replay import read_replay
from steelviz.protocol.sources import Request
from steelviz.render.view import Overlay
from steelviz.session import video_frames
from steelviz.sim.stepping import simulation
from steelviz.ui.files.export_dialog import ExportDialog

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the program ffmpeg")


def dialog_of(user, kind):
    user.until(lambda: isinstance(QApplication.activeModalWidget(), kind))
    dialog = QApplication.activeModalWidget()
    user.activate(dialog)
    return dialog


def name_file(user, path):
    dialog_of(user, QFileDialog)
    user.press("Ctrl+A")
    user.type(str(path))
    user.press("Return")
    user.until(lambda: QApplication.activeModalWidget() is None)
    user.activate()
    user.settle()


def enter(user, box, number):
    user.click(box)
    user.press("Ctrl+A")
    user.type(str(number))


def written_out(user):
    user.until(lambda: user.bench.notices and not user.bench.writer.under_way)
    return user.bench.notices[-1].text


def open_replay(user, path):
    """At its end, to which it plays by itself."""
    user.press("Ctrl+O")
    name_file(user, path)
    assert user.bench.snapshot.is_replay, user.bench.notices
    user.until(lambda: not user.bench.snapshot.playing)
    user.settle()


def orange(user):
    pixels = user.picture()
    return int((pixels[..., 0] > pixels[..., 2] + 25).sum())


@pytest.fixture
def glide(tmp_path):
    return written(tmp_path / "glide.json", gliding("slow"), gliding("fast", speed=2.0))


def test_a_replay_plays_scrubs_and_plots_with_no_kernel(user, glide, monkeypatch):
    monkeypatch.setattr(simulation, "compile_ahead", None)
    open_replay(user, glide)
    assert [v.frame.poses[0, 0] for v in user.bench.snapshot.variants] == [1.0, 2.0]

    strip = user.window.timeline.strip
    user.click(strip, strip.bar_of(3).toPoint())
    user.press("Left")
    user.settle()
    assert (user.frame.time, user.frame.poses[0, 0]) == pytest.approx((0.3, 0.3))
    plots = user.window.plots
    assert plots.on_screen and len(plots.model.makers) == 1
    assert [line.yData[-1] for line in plots.views[0].lines] == [1.0, 2.0]

    user.press("End")
    user.press("Right")
    user.settle()
    assert user.frame.step == 10
    user.bench.set_speed(0.01)
    user.press("Space")  # from the start again
    user.settle()
    assert user.bench.snapshot.playing and user.frame.step < 10 and not user.bench.notices


def test_what_a_replay_lacks_is_put_away_and_comes_back(user, tmp_path):
    window = user.window
    window.viewer.overlays = frozenset(Overlay)
    open_replay(user, written(tmp_path / "odd.json", *odd_ones()))
    user.show_tab("Rows")
    for panel, lack in ((window.rows, "no rows"), (window.options, "no options")):
        cover = window.replay_mode.covers[panel]
        assert cover.isVisible() and cover.size() == panel.size() and lack in cover.text.text()

    user.bench.select_body(0)
    for focus in range(len(user.bench.snapshot.variants)):
        user.bench.set_focus(focus)
        user.settle()
    user.bench.set_focus(0)
    for menu in window.menuBar().findChildren(QMenu):
        for action in menu.actions() if menu.title() in ("&Edit", "&Run", "&Time", "&View") else ():
            if action.isEnabled():
                action.trigger()
                user.until(lambda: user.bench.settled)
                assert user.bench.snapshot.is_replay and not user.bench.notices, action.text()
    user.settle()

    user.bench.open_scene("falling")
    user.settle()
    assert window.options.isEnabled() and window.commands.fork.isEnabled()
    assert not any(cover.isVisible() for cover in window.replay_mode.covers.values())
    assert not user.bench.ghosting.laid


def test_a_bad_replay_leaves_the_run_open(user, tmp_path):
    user.open("falling", paused=True)
    bad = written(tmp_path / "bad.json", gliding(bodies=2))
    for keys in ("Ctrl+O", "Ctrl+G"):
        user.press(keys)
        name_file(user, bad)
        assert "bad.json" in user.window.viewport.notices.text.text()
        assert user.bench.snapshot.scene.id == "falling" and not user.bench.ghosting.laid


def test_a_ghost_is_laid_over_another_replay_and_taken_off(user, tmp_path):
    open_replay(user, written(tmp_path / "one.json"))
    assert orange(user) == 0
    user.press("Ctrl+G")
    name_file(user, written(tmp_path / "<b>half.json", gliding(speed=0.5, frames=8)))
    [card] = user.window.replay_ghosts.cards
    assert card.label.text() == "<b>half.json (ended at 0.7 s)" and orange(user) > 200
    assert [line.yData[-1] for line in user.window.plots.views[0].lines] == [1.0, 0.35]
    user.click(card.take_off)
    user.settle()
    assert orange(user) == 0 and len(user.window.plots.views[0].lines) == 1


def test_a_run_lies_under_its_own_export_between_the_frames_too(user, tmp_path):
    user.open("falling", paused=True)
    user.bench.reset()
    user.bench.step(24)
    user.settle()
    user.press("Ctrl+E")
    name_file(user, tmp_path / "own")
    assert "Exported" in written_out(user)
    user.press("Ctrl+G")
    name_file(user, tmp_path / "own.json")
    user.bench.seek(12)
    user.settle()
    for picture in user.bench.pictures:  # a chord of a parabola strays by g·h²/8
        [ghost] = picture.ghosts
        assert ghost.poses == pytest.approx(picture.poses, abs=1.01 * 9.81 / 30**2 / 8)
    user.press("Backspace")
    user.press("B")
    user.settle()
    assert len(user.bench.ghosting.laid) == 3 and not user.bench.notices
    user.press("Ctrl+Shift+G")
    user.settle()
    assert not user.window.replay_ghosts.cards


def test_the_dialog_exports_some_steps_of_some_variants(user, glide, tmp_path):
    open_replay(user, glide)
    user.press("Ctrl+Shift+E")
    dialog = dialog_of(user, ExportDialog)
    tick = dialog.variants.visualItemRect(dialog.variants.item(0))
    user.click(dialog.variants.viewport(), QPoint(tick.left() + 11, tick.center().y()))
    enter(user, dialog.first, 7)
    enter(user, dialog.last, 4)
    assert not dialog.export.isEnabled() and "before the first" in dialog.summary.text()
    enter(user, dialog.first, 2)
    assert "0.200 s to 0.500 s" in dialog.summary.text()
    user.click(dialog.export)
    name_file(user, tmp_path / "part")
    assert "Exported" in written_out(user)
    [part] = read_replay(tmp_path / "part.json")
    assert part.label == "fast" and part.metrics["x"] == pytest.approx([0.4, 0.6, 0.8, 1.0])


def test_a_picture_is_what_the_viewport_shows(user, tmp_path):
    user.bench.open(Request("resting"))
    user.play_for(0.1)
    user.press("F")
    user.drag([(300, 200), (380, 230)])
    user.press("Ctrl+P")
    dialog = dialog_of(user, ExportDialog)
    for box, side in zip((dialog.across, dialog.down), user.window.viewer.size, strict=True):
        enter(user, box, side)
    user.click(dialog.export)
    name_file(user, tmp_path / "view")
    assert "Exported" in written_out(user)
    tile = user.window.viewer.focused_tile
    picture = np.asarray(Image.open(tmp_path / "view.png"))[: tile.height, : tile.width]
    assert np.abs(picture - user.picture())[70:-70].max() <= 1  # between the label and the legend


def test_rows_metrics_and_a_sweep_are_exported_as_csv(user, tmp_path):
    def exported(action, asks=False):
        user.bench.dismiss_notices()
        action.trigger()
        if asks:
            user.click(dialog_of(user, ExportDialog).export)
        name_file(user, path := tmp_path / f"{action.text()[:4]}.csv")
        assert "Exported" in written_out(user)
        return list(csv.DictReader(path.read_text().splitlines()))

    user.open("resting")
    user.play_for(0.2)
    exports = user.window.exports
    metrics = exported(exports.metrics, asks=True)
    assert float(metrics[-1]["z"]) == pytest.approx(0.05, abs=1e-3)
    pushes = [float(row["impulse"]) for row in exported(exports.rows) if row["kind"] == "contact"]
    assert sum(pushes) == pytest.approx(9.81 / 240, rel=0.01)  # the weight of 1 kg
    assert not exports.sweep.isEnabled()
    user.window.sweep.sweeper.start("iterations=2,3", "drift")
    user.until(exports.sweep.isEnabled)
    assert [trial["iterations"] for trial in exported(exports.sweep)] == ["2", "3"]


@needs_ffmpeg
def test_a_video_is_of_the_past_and_can_be_cancelled(user, tmp_path, monkeypatch):
    def film(name):
        user.press("Ctrl+M")
        dialog = dialog_of(user, ExportDialog)
        for box, number in ((dialog.first, 8), (dialog.across, 96), (dialog.down, 64)):
            enter(user, box, number)
        user.click(dialog.export)
        dialog_of(user, QFileDialog)
        user.press("Ctrl+A")
        user.type(str(tmp_path / name))
        user.press("Return")
        user.activate()

    user.open("falling", paused=True)
    user.bench.reset()
    user.bench.step(32)
    user.bench.seek(5)
    user.settle()
    film("fall")
    assert "Exported" in written_out(user)
    probe = "ffprobe", "-v", "error", "-show_streams", "-of", "json", tmp_path / "fall.mp4"
    [video] = json.loads(subprocess.run(probe, capture_output=True, check=True).stdout)["streams"]
    assert (video["nb_frames"], video["width"], user.frame.step) == ("4", 96, 5)

    go_on, with_ghosts = threading.Event(), video_frames.with_ghosts

    def held_up(frames, ghosts):
        return with_ghosts(frames, ghosts) if frames[0].time < 0.07 or go_on.wait() else None

    monkeypatch.setattr(video_frames, "with_ghosts", held_up)
    progress = user.window.exports.progress
    try:
        film("never")
        user.until(lambda: progress.isVisible() and progress.bar.value() == 2)
        user.click(progress.cancel)
    finally:
        go_on.set()
    assert "Cancelled" in written_out(user)
    assert [path.name for path in tmp_path.glob("*.*")] == ["fall.mp4"]
