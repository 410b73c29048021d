"""Going back, branches and the timeline, with no window."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from steelviz.formats.saved import load_run
from steelviz.protocol.sources import Request
from steelviz.sim.data.timeline import Event
from steelviz.sim.run import Run
from steelviz.workbench.panels.plots.built_in import chart_makers
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.panels.timeline.ruler import ticks
from steelviz.workbench.panels.timeline.strip import Track, bar_heights
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.status import step_name
from toys import euler_drop
from workbench.served import server_of


def steps(bench):
    bench.settle()
    assert not bench.notices
    return [variant.frame.step for variant in bench.snapshot.variants]


def with_timeline(variant, **changes):
    timeline = replace(variant.frame.timeline, **changes)
    return replace(variant, frame=replace(variant.frame, timeline=timeline), reach=timeline.last)


def test_a_seek_takes_every_variant_to_that_time_and_stops_at_the_ends(bench):
    bench.open_paused("falling")
    bench.step(40)
    bench.seek(12)
    assert steps(bench) == [12, 12, 48]
    assert bench.variant.frame.poses[0, 2] == pytest.approx(1 - euler_drop(12, 1 / 240), abs=1e-5)
    assert step_name(bench.variant.frame) == "step 11"
    bench.step_back()
    bench.step_back(3)
    assert steps(bench) == [8, 8, 32]
    bench.step_back(100)
    assert steps(bench) == [0, 0, 0]
    bench.seek(1000)
    assert steps(bench) == [40, 40, 160]


def test_the_ruler_has_no_ticks_within_a_step(bench):
    bench.open_paused("resting")
    bench.reset()
    bench.settle()
    assert len(ticks(Track([bench.variant], 0, 600))) <= 2


def test_a_burst_of_seeks_costs_one(bench, monkeypatch):
    bench.open_paused("resting")
    bench.step(40)
    bench.settle()
    sought, seek, free = [], Run.seek, threading.Event()
    monkeypatch.setattr(Run, "seek", lambda run, step: (sought.append(step), seek(run, step)))
    server = server_of(bench)
    server.worker.submit("Held up", free.wait)
    bench.until(lambda: bench.activity and bench.activity.what == "Held up")
    for step in range(30):
        bench.seek(step)
    bench.step_back(2)
    bench.until(lambda: bench.link.sent in server.services.under_way)
    free.set()
    assert steps(bench) == [27]
    assert sought == [27]


def test_stepping_and_playing_back_repeat_the_past_and_playing_on_branches_off(bench):
    bench.open_paused("resting")
    bench.step(20)
    bench.editor.set_option("iterations", 3)
    bench.step(20)
    bench.seek(15)
    bench.step(10)
    assert steps(bench) == [25]
    recorded = bench.variant.frame.timeline
    assert (recorded.last, bench.variant.edits) == (40, {"iterations": 3})

    bench.seek(10)
    bench.toggle_playback()
    bench.until(lambda: bench.settled and bench.variant.frame.step > 40)
    assert bench.variant.frame.timeline.branch == recorded.branch
    assert bench.variant.edits == {"iterations": 3}

    bench.seek(10)
    bench.toggle_play()
    bench.until(lambda: bench.settled and bench.variant.frame.step > 30)
    assert bench.variant.frame.timeline.branch != recorded.branch
    assert not bench.variant.edits

    bench.seek(30)
    bench.settle()
    [lane] = Track(bench.snapshot.variants, 0, 400).lanes
    assert (lane.branch.id, lane.start) == (recorded.branch, 10)
    TimelineModel(bench).switch_branch(lane.branch.id)
    assert steps(bench) == [30]
    assert bench.variant.edits == {"iterations": 3}


def test_a_stop_is_told_once_and_the_run_can_be_stepped_back_from_it(bench):
    bench.open_scene("spoilt")
    bench.until(lambda: bench.notices)
    stop = bench.variant.frame.stopped
    bench.dismiss_notices()
    bench.step_back(5)
    bench.settle()
    assert np.isfinite(bench.variant.frame.velocities).all()
    TimelineModel(bench).to_end()
    bench.settle()
    assert (bench.variant.frame.stopped, bench.notices) == (stop, ())


def test_the_worst_steps_come_in_turn_each_with_its_worst_row(bench):
    bench.open_paused("loop-closure")
    bench.set_focus(0)
    bench.step(240)
    bench.settle()
    travel, residuals = TimelineModel(bench), bench.variant.frame.timeline.residual
    found = []
    for _ in range(2):
        travel.cycle_worst(1)
        bench.settle()
        place = bench.selection.find_row(bench.variant)
        found.append(place.rows.residual[place.index])
        assert found[-1] == pytest.approx(residuals[bench.variant.frame.step - 1])
    assert residuals.max() == pytest.approx(found[0])
    assert found[1] < found[0]


def test_the_track_keeps_a_lone_spike_and_knows_what_was_dropped(bench):
    bench.open_paused("resting")
    residual = np.full(10_000, 1e-6)
    residual[7_777] = 2.0
    series = {"time": np.arange(1, 10_001) / 240, "penetration": 0 * residual}
    marks = (Event(5_000, "drag", "pulled 'cube'"), Event(5_010, "breakpoint", "too fast"))
    variant = with_timeline(
        bench.variant,
        **series,
        first=2_500,
        last=10_000,
        residual=residual,
        overflow=residual < 0,
        marks=marks,
    )
    track = Track([variant], 0, 400)
    assert np.flatnonzero(track.residuals == 2.0).tolist() == [7_777 * 400 // 10_000]
    assert bar_heights(np.array([2.0, 0.2, 0.0])) == pytest.approx([1.0, 0.75, 0.05])
    assert bar_heights(np.array([np.inf, 1e9, 1.0])) == pytest.approx([1.0, 1.0, 0.75])
    assert [track.step_at(x) for x in (-5, 50, 200, 999)] == [2_499, 2_499, 5_000, 9_999]
    assert "before 2,500" in track.describe(50)[0]
    assert [mark.events[0].kind for mark in track.marks] == ["breakpoint", "spike"]
    assert track.mark_at(203).lines == ["Step 5,000: pulled 'cube'", "Step 5,010: too fast"]
    assert track.mark_at(250) is None


def test_a_saved_run_opens_paused_where_it_stood(bench, tmp_path):
    path = tmp_path / "run.steelviz"
    bench.open_paused("resting")
    bench.step(30)
    bench.seek(20)
    bench.writer.save(path)
    bench.until(lambda: bench.settled and bench.notices)
    assert "30 steps" in bench.notices[0].text
    rows = bench.variant.frame.report.rows
    assert load_run(path, "cpu").timeline.last == 30

    bench.open(Request(str(path), device="cpu"))
    assert steps(bench) == [20]
    assert not bench.snapshot.playing
    assert np.array_equal(bench.variant.frame.report.rows.impulses, rows.impulses)


def test_an_overflow_fills_the_bars_is_the_worst_step_and_is_not_plotted_as_a_figure(bench):
    bench.open_paused("resting")
    bench.step(30)
    bench.editor.set_option("free_body_constraint_max", 1)
    bench.step(10)
    assert steps(bench) == [40]
    variants, timeline = bench.snapshot.variants, bench.variant.frame.timeline
    assert np.flatnonzero(timeline.overflow).tolist() == list(range(30, 40))
    track = Track(variants, 0, 40)
    assert (bar_heights(track.residuals)[30:] == 1.0).all()
    assert "dropped" in track.describe(35)[1]
    worst = TimelineModel(bench).worst_steps()[0]
    assert (worst.step, worst.text.endswith("dropped")) == (30, True)
    for title in ("Residual", "Penetration"):
        chart = chart_makers(variants)[title](variants, 0, Selection())
        assert np.isnan(chart.curves[0].y).tolist() == timeline.overflow.tolist()
        assert chart.overflows == [pytest.approx((30 / 240, 40 / 240))]
