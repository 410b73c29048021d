"""Seeking, branches, the budget, the timeline and stop conditions."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from like_a_gpu import copy_as_on_a_gpu
from playground import CUBE, HINGE, PADDLE, PLAYGROUND, assert_same_frame, assert_same_state
from steelviz.formats.replay.recording import span_of
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.engines.collider import Collider
from steelviz.sim.errors import InputError
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.run import Run
from steelviz_scenes import SCENES
from steelviz_solver import Effect, Option, RowKind
from toys import G, add_cube, at, euler_drop, falling, resting, toy

DT = 1 / 240


def advanced(scene, steps, **keywords):
    run = Run(scene, **keywords)
    run.advance(steps)
    return run


def events(run, kind):
    return [(event.step, event.text) for event in run.timeline.events if event.kind == kind]


def test_stepping_back_retraces_a_fall():
    run = advanced(toy(falling), 70)
    for step in reversed(range(60, 70)):
        run.seek(run.step_count - 1)
        assert run.frame().poses[0, 2] == pytest.approx(1.0 - euler_drop(step, DT), abs=1e-5)
    run.seek(0)
    assert (run.frame().poses[0, 2], run.time, len(run.frame().report.rows)) == (1.0, 0.0, 0)
    assert len(run.frame().samples.time) == 9  # the plots keep their curves


def test_a_seek_neither_collides_nor_calls_a_controller(monkeypatch):
    calls = []
    scene = replace(PLAYGROUND, on_step=calls.append, on_frame=calls.append)
    run = advanced(scene, 30, settings={"contact_warmstart": True})
    calls.clear()
    monkeypatch.setattr(Collider, "collide", calls.append)
    run.seek(20)
    assert run.frame().report.rows.residuals.shape[1] >= 4
    assert calls == []


def test_a_change_made_while_paused_outlasts_a_look_back():
    run = advanced(toy(resting), 10)
    run.set("iterations", 3)
    run.seek(5)
    assert run.settings["iterations"] == run.initial_settings["iterations"]
    run.seek(10)
    assert run.settings["iterations"] == 3


def test_playing_on_from_the_past_branches_and_loses_nothing():
    run = advanced(PLAYGROUND, 40)
    run.seek(40)
    old = run.frame()
    run.seek(15)
    run.set("beat", 0.0)
    run.advance(10)
    assert [b[:5] for b in run.timeline.branches] == [(0, None, 0, 0, 40), (1, 0, 15, 0, 25)]
    assert run.frame().samples.time == pytest.approx(np.arange(4) / 30)
    assert len(old.timeline.residual) == 40
    run.switch(0)
    assert_same_frame(run.frame(), old)
    assert np.array_equal(run.frame().samples.poses, old.samples.poses)
    assert events(run, "setting") == []


def test_a_refused_change_in_the_past_makes_no_branch():
    run = advanced(PLAYGROUND, 10)
    run.seek(5)
    with pytest.raises(InputError):
        run.pull(PADDLE, (0, 0, 0), (0, 0, 1))
    run.let_go()
    run.set("iterations", run.settings["iterations"])
    assert (len(run.timeline.branches), run.timeline.last) == (1, 10)


def test_a_branch_lets_go_of_a_pull_that_was_under_way():
    run = Run(toy(falling))
    run.pull(0, (0, 0, 0), (0, 0, 1))
    run.advance(20)
    run.seek(10)
    speed = run.frame().velocities[0, 2]
    run.advance(24)
    assert run.frame().velocities[0, 2] == pytest.approx(speed - G * 24 * DT, abs=1e-4)


def test_a_model_that_was_built_again_leaves_its_branch_behind():
    def build(values):
        builder = falling(values)
        for i in range(values["extra"]):
            add_cube(builder, f"extra {i}", at(1.0 + i, 0.0, 1.0))
        return builder

    extra = Option("extra", 0, "More cubes.", high=3, effect=Effect.RESTART)
    run = advanced(toy(build, controls=[extra]), 10)
    old = run.frame()
    run.set("extra", 1)
    run.set("extra", 2)  # the branch in between has no step, and goes
    run.advance(3)
    assert [branch.id for branch in run.timeline.branches] == [0, 2]
    run.switch(0)
    assert run.geometry is old.geometry
    assert_same_state(run.frame(), old)


def test_the_oldest_steps_go_at_the_budget():
    run = advanced(PLAYGROUND, 100, budget=1_500_000)
    run.reset()
    run.advance(450, trace=True)
    timeline, last = run.timeline, run.frame()
    assert timeline.budget / 2 < timeline.used <= timeline.budget
    assert 0 < timeline.first < 400
    assert (len(timeline.branches), len(timeline.residual)) == (1, 450)
    assert min(timeline.worst(100)) >= timeline.first
    with pytest.raises(InputError, match=f"from {timeline.first} to 450"):
        run.seek(timeline.first - 1)
    with pytest.raises(InputError, match="no branch 0"):
        run.switch(0)
    run.seek(timeline.first)
    run.advance(450 - timeline.first, trace=True)
    assert_same_frame(run.frame(), last)


def test_the_running_count_of_many_blocks_is_that_of_counting_them_all():
    run = Run(toy(falling), settings={"dt": 1e-4}, budget=5_000_000)
    run.advance(64 * 50 + 1)
    assert run.timeline.first > 0
    assert len(run.branch.blocks) > 32
    used = run.timeline.used
    run.switch(run.branch.id)  # which counts them all
    assert run.timeline.used == used


def test_all_that_a_long_run_keeps_stays_within_its_budget(tmp_path):
    def reset(stage):
        stage.reset_worlds([0])

    run = Run(toy(falling, on_frame=reset), settings={"dt": 1 / 60}, budget=400_000)
    run.set("rigid_contact_max", 8)
    early = run.timeline
    for _ in range(6):
        run.advance(500)
        frame, timeline = run.frame(), run.timeline
        assert timeline.used <= timeline.budget
        assert (timeline.last - timeline.since) * 24 < 1.5 * timeline.budget / 32
        assert len(frame.samples.time) * (5 * 8 + 20 * 4) <= timeline.budget / 4
    assert 0 == early.since < timeline.since <= timeline.first < timeline.last == 3000
    assert not timeline.time[: timeline.since].any()
    steps = np.arange(timeline.since, 3000)
    assert timeline.time[steps] == pytest.approx((steps + 1) / 60)
    assert min(event.step for event in timeline.events) >= timeline.since
    assert frame.samples.time[-1] == pytest.approx(50.0)
    with pytest.raises(InputError, match="no longer"):
        span_of(frame, range(100))
    save_run(tmp_path / "long.steelviz", run)
    assert load_run(tmp_path / "long.steelviz").timeline.since == timeline.since


@pytest.mark.parametrize("like_a_gpu", [False, True])
def test_the_budget_holds_five_minutes_of_the_paddle_and_counts_true_bytes(like_a_gpu, monkeypatch):
    if like_a_gpu:
        copy_as_on_a_gpu(monkeypatch)
    run = advanced(SCENES["kinematic-bodies"], 128)
    before = run.timeline.used
    tracemalloc.start()
    run.advance(256)
    gc.collect()
    allocated, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    counted = run.timeline.used - before
    assert counted == pytest.approx(allocated, rel=0.15)
    assert counted / 256 * 300.0 / run.dt < BUDGET


def test_a_run_with_no_budget_is_the_same_run_with_no_past():
    run, recorded = advanced(PLAYGROUND, 30, budget=0), advanced(PLAYGROUND, 30)
    assert_same_frame(run.frame(), recorded.frame())
    assert np.array_equal(run.timeline.residual, recorded.timeline.residual)
    assert run.timeline.used == 0
    with pytest.raises(InputError, match="keeps no history"):
        run.seek(10)


def test_the_series_are_those_of_the_rows():
    run = advanced(PLAYGROUND, 30, settings={"body:top:start_z": 0.14})
    timeline = run.timeline
    assert timeline.penetration[0] == pytest.approx(0.01, abs=1e-6)
    for probe in run.replay(0, 30):
        rows = probe.report().rows
        deepest = max(-rows.error[rows.kind == RowKind.CONTACT].min(), 0.0)
        assert timeline.residual[probe.step] == probe.residual == rows.residual.max()
        assert timeline.penetration[probe.step] == pytest.approx(deepest, abs=1e-6)
        assert timeline.time[probe.step] == probe.time
    assert run.step_count == 30


@pytest.mark.parametrize("room", [{"rigid_contact_max": 2}, {"free_body_constraint_max": 3}])
def test_overflow_is_marked_for_as_long_as_it_lasts(room):
    run = advanced(toy(resting), 5)
    run.update(room)
    run.advance(4)
    run.update({name: run.initial_settings[name] for name in room})
    run.advance(3)
    assert np.flatnonzero(run.timeline.overflow).tolist() == [5, 6, 7, 8]
    assert [step for step, _ in events(run, "overflow")] == [5]
    assert run.overflow
    run.seek(5)
    assert not run.overflow


def test_changes_drags_and_resets_are_events():
    run = advanced(PLAYGROUND, 3)
    run.set("iterations", 2)
    for height in (0.1, 0.2, 0.3):
        run.advance(5)
        run.pull(CUBE, (0, 0, 0), (0, 0, height))
    run.place(HINGE, 0, 0.1)
    run.place(HINGE, 0, 0.2)
    assert events(run, "setting") == [(3, "iterations = 2")]
    assert events(run, "drag") == [(8, "pulled 'cube'"), (18, "placed 'hinge'")]
    assert [step for step, _ in events(run, "reset")] == [15]


def test_spikes_and_worst_steps_are_peaks_and_not_their_slopes():
    residual = np.full(300, 1e-4)
    residual[50:54], residual[200], residual[280] = (0.2, 0.5, 0.5, 0.1), 0.9, np.nan
    timeline = replace(Run(toy(falling)).timeline, residual=residual)
    assert timeline.worst(3) == [280, 200, 51]
    assert [event.step for event in timeline.events] == [50, 200, 280]


def test_footfalls_are_no_spikes_but_a_harder_blow_among_them_is():
    residual = np.full(3000, 1e-4)
    residual[40::60] = np.random.default_rng(0).uniform(0.05, 0.07, 50)
    residual[2000] = 0.3
    timeline = replace(Run(toy(falling)).timeline, residual=residual)
    assert [event.step for event in timeline.events] == [40, 2000]


def test_until_stops_on_the_exact_step_and_the_run_goes_on():
    run = Run(toy(falling))
    hit = run.advance(100, until=lambda probe: "low" if probe.metric("z") < 0.9 else None)
    steps = next(n for n in range(100) if euler_drop(n, DT) > 0.1)
    assert (hit.step, hit.reason, run.step_count, run.stopped) == (steps - 1, "low", steps, None)
    assert events(run, "breakpoint") == [(steps - 1, "low")]
    assert run.advance(2, until=lambda _: None) is None
    assert run.step_count == steps + 2


def test_the_step_of_a_breakpoint_is_traced_if_asked():
    run = Run(toy(resting), settings={"iterations": 5, "velocity_iterations": 0})
    run.advance(100, trace=True, until=lambda probe: "now" if probe.step == 6 else None)
    assert (run.step_count, run.frame().report.rows.residuals.shape[1]) == (7, 5)


def test_a_run_that_blew_up_can_go_back_and_take_another_way():
    def wreck(stage):
        stage.write("body_f", (0, 2), np.inf if stage.step == 8 and stage.values["on"] else 0.0)

    run = advanced(toy(falling, on_step=wreck, controls=[Option("on", True, "Wreck it.")]), 20)
    assert [step for step, _ in events(run, "stop")] == [run.stopped.step] == [8]
    run.seek(8)
    assert run.stopped is None
    run.set("on", False)
    run.advance(12)
    assert run.frame().poses[0, 2] == pytest.approx(1.0 - euler_drop(20, DT), abs=1e-5)
    assert events(run, "stop") == []
    run.switch(0)
    assert run.stopped.step == 8


def test_a_probe_tells_the_same_of_a_past_step():
    def told(probe):
        arrays = (probe.given("joint_q"), probe.given("shape_material_mu"), probe.solved("body_q"))
        return (probe.step, probe.notified, probe.by_hand, [array.tobytes() for array in arrays])

    run, live = Run(PLAYGROUND), []
    run.advance(12, until=lambda probe: live.append(told(probe)))
    run.set("body:top:mass", 2.0)
    run.pull(CUBE, (0, 0, 0), (0, 0, 1))
    run.advance(12, until=lambda probe: live.append(told(probe)))
    assert [told(probe) for probe in run.replay(0, 24)] == live
    assert [step for step, notified, *_ in live if notified] == [8, 12]


def test_a_row_is_explained_as_it_was_before_a_later_edit():
    run = advanced(toy(resting), 20, settings={"body:cube:inertia": 1e6})
    run.set("body:cube:mass", 4.0)
    rows = run.frame().report.rows
    index = int(np.argmax(rows.kind == RowKind.CONTACT))
    detail = run.explain(index)
    assert detail.effective_mass == pytest.approx(1.0, rel=1e-3)  # it cannot turn, and had 1 kg
    assert detail.impulses[-1] == rows.impulse[index]
    assert run.value("body:cube:mass") == 4.0
    with pytest.raises(InputError, match="no row"):
        run.explain(len(rows))


def test_a_row_is_followed_through_time():
    run = advanced(toy(resting), 20, settings={"body:cube:start_z": 0.055})
    run.set("collide:cube:world", False)
    run.advance(5)
    run.seek(20)
    rows = run.frame().report.rows
    normals = row_keys(rows)[rows.kind == RowKind.CONTACT]
    series = [run.row_series(int(key)) for key in normals]
    load = sum(one.impulse for one in series)
    assert series[0].step.tolist() == list(range(25))
    assert load[0] == 0.0  # still in the air
    assert load[19] == pytest.approx(G * DT, rel=1e-2)
    assert np.isnan(load[20:]).all()
    assert run.step_count == 20


def test_a_placed_joint_shows_with_no_step():
    run = advanced(PLAYGROUND, 5)
    run.place(HINGE, 0, 0.25)
    assert run.frame().poses[3, 3:] == pytest.approx([0.0, np.sin(0.125), 0.0, np.cos(0.125)])
    with pytest.raises(InputError, match="no slide or hinge"):
        run.place(0, 0, 0.1)
