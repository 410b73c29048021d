"""Opening, playing, stepping and closing, with no window."""

import json
import subprocess
import sys
import threading
from contextlib import nullcontext

import pytest

from steelviz.protocol.sources import Request
from steelviz.protocol.state import NoticeLevel
from steelviz.sim.data.progress import report_progress
from steelviz.sim.engines import stepper
from toys import euler_drop


def test_the_workbench_needs_no_qt():
    code = "import sys, steelviz.workbench.viewport.controller; sys.exit('PySide6' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_scene_opens_playing_with_its_plain_variant_focused_and_plays_past_its_end(bench):
    bench.open_scene("falling")
    bench.settle()
    assert bench.snapshot.playing
    assert bench.variant.title == "plain"
    bench.until(lambda: bench.variant.frame.time > 2 * bench.snapshot.scene.seconds)


def test_steps_are_the_focused_variants_and_the_others_keep_its_time(bench):
    bench.open_paused("falling")
    bench.step(10)
    bench.settle()
    assert [variant.frame.step for variant in bench.snapshot.variants] == [10, 10, 40]
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1 - euler_drop(10, 1 / 240), abs=1e-5)

    bench.set_focus(2)
    bench.step(5)
    bench.settle()
    assert [variant.frame.step for variant in bench.snapshot.variants] == [11, 11, 45]


def test_a_pause_leaves_every_variant_at_a_traced_step(bench):
    bench.open_scene("cramped")
    bench.until(lambda: bench.variant and bench.variant.frame.step > 0)
    assert bench.variant.frame.report.rows.residuals.shape[1] == 0
    bench.toggle_play()
    bench.settle()
    assert not bench.snapshot.playing
    for variant in bench.snapshot.variants:
        assert variant.frame.report.rows.residuals.shape[1] == 12


def test_the_speed_stops_at_the_ends_of_its_list(bench):
    bench.shift_speed(-1)
    bench.settle()
    assert bench.snapshot.speed == 0.5
    bench.shift_speed(100)
    bench.settle()
    assert bench.snapshot.speed == 4.0


@pytest.mark.parametrize(("source", "cause"), [("broken", "no such mesh"), ("faling", "falling")])
def test_a_source_that_fails_leaves_the_open_run(bench, source, cause):
    bench.open_paused("falling")
    bench.step(3)
    bench.open_scene(source)
    bench.settle()
    assert cause in bench.notices[0].text
    assert (bench.snapshot.scene.id, bench.variant.frame.step) == ("falling", 3)


def test_a_non_finite_state_pauses_and_names_the_body(bench):
    bench.open_scene("spoilt")
    bench.until(lambda: bench.notices)
    assert "'other'" in bench.notices[0].text
    assert not bench.snapshot.playing
    assert (bench.focus, bench.selection.body) == (1, "other")

    bench.toggle_play()  # the sound variant goes on, and the notice is not repeated
    bench.until(lambda: bench.snapshot.variants[0].frame.step > 60)
    assert len(bench.notices) == 1


def test_commands_for_a_scene_that_has_been_replaced_are_dropped(bench):
    bench.open_paused("falling")
    bench.set_focus(2)
    bench.open_scene("resting")
    bench.editor.set_option("iterations", 3)
    bench.settle()
    assert not bench.notices
    assert not bench.variant.edits


def test_the_scene_and_progress_show_and_a_close_does_not_wait_for_a_compile(bench, monkeypatch):
    compiled = threading.Event()

    def compile_slowly(_modules, _device, own):
        report_progress("sweep", 1, 4)
        compiled.wait()
        return nullcontext()

    monkeypatch.setattr(stepper, "compiling", compile_slowly)
    bench.open(Request("falling"))
    bench.until(lambda: bench.variant and bench.activity and bench.activity.total)
    assert "sweep" in bench.activity.what
    assert bench.variant.frame.step == 0
    assert not bench.close(0.0)
    compiled.set()


def test_an_export_has_every_variant_under_a_true_label(bench, tmp_path):
    bench.open_paused("falling")
    bench.editor.set_option("iterations", 5)
    bench.step(16)
    bench.settle()
    bench.writer.export_replay(tmp_path / "out.json")
    bench.until(lambda: bench.notices)
    assert bench.notices[0].severity is NoticeLevel.INFO
    variants = json.loads((tmp_path / "out.json").read_text())["variants"]
    assert [v["label"] for v in variants] == ["few", "iterations=5 (edited from: plain)", "fine"]
    assert [v["frames"] for v in variants] == [3, 3, 3]


def test_an_export_that_fails_says_so(bench, tmp_path):
    bench.open_paused("falling")
    bench.writer.export_replay(tmp_path / "missing" / "out.json")
    bench.until(lambda: bench.notices)
    assert bench.notices[0].severity is NoticeLevel.ERROR
    assert "out.json" in bench.notices[0].text
