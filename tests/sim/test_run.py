import math

import numpy as np
import pytest

from like_a_gpu import copy_as_on_a_gpu
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.stepping import samples as recorder
from steelviz_scenes import SCENES, Metric, Variant, new_builder
from steelviz_solver import RowKind
from toys import G, at, euler_drop, falling, floating, resting, toy


def test_a_body_falls_as_euler_says():
    run = Run(toy(falling))
    run.advance(60)
    frame = run.frame()
    assert (frame.step, frame.time) == (60, pytest.approx(0.25))
    assert frame.poses[0, 2] == pytest.approx(1.0 - euler_drop(60, run.dt), abs=1e-5)
    assert frame.velocities[0, 2] == pytest.approx(-G * 0.25, abs=1e-4)


def test_a_frame_comes_before_its_sample_and_both_before_the_step():
    calls = []
    scene = toy(
        falling,
        settings={"dt": 1 / 60},
        on_frame=lambda stage: calls.append(("frame", stage.frame, stage.step)),
        on_step=lambda stage: calls.append(("step", stage.frame, stage.step)),
        metrics=[
            Metric("m", "", lambda view: calls.append(("sample", view.frame, view.step)) or 0)
        ],
    )
    Run(scene).advance(2)
    assert calls == [
        *[("frame", 0, 0), ("sample", 0, 0), ("step", 0, 0), ("step", 0, 1)],
        *[("frame", 1, 2), ("sample", 1, 2)],
    ]


@pytest.mark.parametrize("dt", [1 / 240, 0.004167, 0.007, 1 / 45, 0.1])
def test_each_frame_is_sampled_at_its_nearest_step(dt):
    run = Run(toy(falling), settings={"dt": dt})
    run.advance(round(1.0 / dt))
    time = run.frame().samples.time
    assert len(time) >= 31 if dt > 1 / 30 else len(time) == 31
    assert np.abs(time - np.arange(len(time)) / 30).max() <= 0.50001 * dt


def test_time_stays_right_when_dt_changes():
    run = Run(toy(falling))
    run.advance(60)
    run.set("dt", 0.01)
    run.advance(75)
    frame = run.frame()
    assert frame.time == pytest.approx(1.0, abs=1e-12)
    assert frame.velocities[0, 2] == pytest.approx(-G, abs=1e-3)
    assert frame.samples.time == pytest.approx(np.arange(31) / 30, abs=0.005)


def test_extremes_include_an_end_between_two_frames():
    run = Run(toy(falling))
    run.advance(11)
    z = run.extremes()["z"]
    assert (z.first, z.max) == (1.0, 1.0)
    assert z.last == z.min == pytest.approx(1.0 - euler_drop(11, run.dt), abs=1e-6)


def test_a_frame_never_changes_and_shares_its_samples():
    run = Run(toy(falling))
    run.advance(16)
    early = run.frame()
    poses, heights = early.poses.copy(), early.samples.metrics["z"].copy()
    run.advance(16)
    assert np.array_equal(early.poses, poses)
    assert np.array_equal(early.samples.metrics["z"], heights)
    assert np.shares_memory(early.samples.poses, run.frame().samples.poses)
    assert not early.samples.poses.flags.writeable


def test_samples_keep_to_their_budget_and_lose_the_oldest(monkeypatch):
    monkeypatch.setattr(recorder, "BUDGET", 2000)
    run = Run(toy(falling), settings={"dt": 1 / 30})
    run.advance(5)
    early = run.frame().samples
    run.advance(95)
    samples = run.frame().samples
    assert 5 < len(samples.time) <= 2000 // (5 * 8 + 7 * 4)
    assert samples.time == pytest.approx(np.arange(101 - len(samples.time), 101) / 30)
    assert early.time == pytest.approx(np.arange(6) / 30)
    assert run.extremes()["z"].first == run.extremes()["z"].max == 1.0


def test_samples_hold_energy_and_penetration():
    def sunk(values):
        builder = resting(values)
        builder.joint_q[2] = 0.04
        return builder

    run = Run(toy(sunk), settings={"dt": 1 / 30})
    run.advance()
    samples = run.frame().samples
    assert samples.energy[0] == pytest.approx(G * 0.04)
    assert samples.penetration == pytest.approx([0.0, 0.01], abs=1e-6)
    assert samples.awake.all()


@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_non_finite_state_stops_on_its_step_and_names_the_body(bad):
    def poison(stage):
        if stage.step == 5:
            stage.write("body_f", (stage.body("other"), 0), bad)

    run = Run(toy(floating, on_step=poison))
    run.advance(100)
    assert (run.stopped.step, run.stopped.body, run.step_count) == (5, 1, 6)
    assert "'other'" in run.stopped.reason
    run.advance()
    assert run.frame().step == 6
    assert np.isfinite(run.frame().samples.poses).all()
    run.reset()
    run.advance(5)
    assert run.stopped is None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"on_step": lambda stage: 1 / (3 - stage.step)}, "on_step failed: ZeroDivisionError"),
        ({"on_frame": lambda stage: stage.step and stage.body("cub")}, "did you mean 'cube'"),
        ({"metrics": [Metric("m", "", lambda view: 1 / (3 - view.step))]}, "metric 'm' failed"),
    ],
)
def test_a_failing_scene_stops_the_run(fields, words):
    run = Run(toy(falling, settings={"dt": 1 / 90}, **fields))
    run.advance(10)
    assert run.stopped.step == run.step_count == 3
    assert words in run.stopped.reason


def test_a_scene_that_cannot_be_built_is_bad_input():
    with pytest.raises(InputError, match="'toy' failed to build: KeyError: 'size'"):
        Run(toy(lambda values: values["size"]))


def test_a_variant_brings_its_own_model_metrics_and_length():
    second = Variant("second", {"iterations": 3}, floating, [Metric("one", "", lambda _: 1)], 7.0)
    scene = toy(falling, variants=[Variant("first"), second], settings={"iterations": 5})
    run = Run(scene, 1)
    assert (run.label, run.seconds, run.settings["iterations"]) == ("second", 7.0, 3)
    assert run.geometry.bodies.label == ("cube", "other")
    assert list(run.extremes()) == ["one"]
    assert Run(scene, 0).settings["iterations"] == 5
    assert Run(scene, 1, {"iterations": 4}).settings["iterations"] == 4


def test_only_the_last_step_is_traced_and_tracing_changes_no_bit():
    traced, plain = Run(toy(resting)), Run(toy(resting))
    traced.advance(4, trace=True)
    rows = traced.frame().report.rows
    assert rows.residuals.shape == (len(rows), 12)
    assert rows.impulse[rows.kind == RowKind.CONTACT].sum() == pytest.approx(
        G * traced.dt, rel=0.01
    )
    traced.advance(4)
    plain.advance(8)
    assert traced.frame().report.rows.residuals.shape[1] == 0
    assert np.array_equal(traced.frame().poses, plain.frame().poses)


def test_reset_undoes_what_the_scene_edited_and_repeats_the_run():
    def weaken_gravity(stage):
        stage.memory["calls"] = stage.memory.get("calls", 0) + 1
        if stage.memory["calls"] == 4:
            stage.edit("gravity", (..., 2), -1.0)

    run = Run(toy(falling, on_step=weaken_gravity))
    run.advance(16)
    first = run.frame()
    assert first.velocities[0, 2] == pytest.approx(-(3 * G + 13) * run.dt, abs=1e-5)
    run.reset()
    assert (run.step_count, len(run.frame().samples.time)) == (0, 1)
    run.advance(16)
    assert np.array_equal(run.frame().poses, first.poses)
    assert run.geometry is first.geometry


def test_a_model_with_no_bodies_runs():
    run = Run(toy(lambda _: new_builder(), metrics=[]))
    run.advance(8)
    assert run.stopped is None
    assert run.frame().samples.poses.shape == (2, 0, 7)


def test_a_run_starts_with_its_bodies_where_its_joints_say():
    def moved(values):
        builder = falling(values)
        builder.body_q[0] = at(9.0, 9.0, 9.0)
        return builder

    assert Run(toy(moved)).frame().poses[0, :3] == pytest.approx([0.0, 0.0, 1.0])


@pytest.mark.parametrize("scene", SCENES.values(), ids=SCENES)
def test_scenes_run_alike_where_numpy_copies_as_on_a_gpu(scene, monkeypatch):
    def last_frame():
        run = Run(scene, len(scene.variants) - 1)
        run.advance(24)
        return run.frame()

    viewed = last_frame()
    copy_as_on_a_gpu(monkeypatch)
    copied = last_frame()
    assert copied.stopped == viewed.stopped
    np.testing.assert_array_equal(copied.samples.poses, viewed.samples.poses)
    np.testing.assert_array_equal(copied.report.rows.impulse, viewed.report.rows.impulse)
    np.testing.assert_equal(dict(copied.samples.metrics), dict(viewed.samples.metrics))
