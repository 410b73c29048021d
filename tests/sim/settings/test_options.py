import dataclasses

import newton
import numpy as np
import pytest

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import RUN_OPTIONS
from steelviz_scenes import SCENES, Metric, new_builder
from steelviz_solver import OPTIONS, Effect, Option, RowKind
from toys import G, add_cube, at, falling, resting, toy

EVERY_OPTION = [*OPTIONS.values(), *RUN_OPTIONS]


def other_values(option):
    """Valid values that are not the default, and that should leave a resting cube at rest."""
    if option.choices:
        values = option.choices
    elif option.type is bool:
        values = [not option.default]
    elif option.type is int:
        values = [64 if option.default is None else option.default + 2]
    else:
        values = [min(0.5 * (option.default or 0.02), 1.0)]
    return [value for value in values if value != option.default]


@pytest.fixture(scope="module")
def long_run():
    """One cube rests on the ground while another, far above, falls for all of the test."""

    def build(values):
        builder = resting(values)
        add_cube(builder, "falling", at(0.0, 0.0, 1000.0))
        return builder

    run = Run(toy(build))
    run.advance(8)
    return run


@pytest.mark.parametrize(
    ("name", "value"),
    [(option.name, value) for option in EVERY_OPTION for value in other_values(option)],
)
def test_every_option_changes_in_mid_run_with_the_state_kept(long_run, name, value):
    run = long_run
    for setting in (value, run.options[name].default):
        before = run.frame()
        run.set(name, setting)
        after = run.frame()
        assert after.settings[name] == setting
        assert after.step == before.step
        assert np.array_equal(after.poses, before.poses)
        assert np.array_equal(after.report.rows.impulse, before.report.rows.impulse)
        run.advance(2)
    frame = run.frame()
    assert frame.stopped is None
    assert frame.poses[0, 2] == pytest.approx(0.05, abs=1e-3)
    assert frame.velocities[1, 2] == pytest.approx(-G * frame.time, rel=1e-4)


def test_a_change_reaches_the_captured_step():
    run = Run(SCENES["loop-closure"], 0)
    run.advance(8, trace=True)
    run.set("iterations", 7)
    run.advance(1, trace=True)
    assert run.frame().report.rows.residuals.shape[1] == 7


def test_a_warm_start_brings_its_own_contact_matching():
    """With no sweeps at all, only the last step's impulses can hold the cube up."""
    run = Run(toy(resting), settings={"iterations": 50})
    run.advance(20)
    run.set("contact_warmstart", True)
    run.advance(20)
    run.set("iterations", 0)
    run.advance(1)
    assert abs(run.frame().velocities[0, 2]) < 0.01 * G * run.dt


def test_sleeping_works_together_with_contact_forces():
    run = Run(toy(resting, observables=["contact_f"]))
    run.advance(8)
    run.set("enable_sleeping", True)
    run.advance(240)
    awake = run.frame().samples.awake[:, 0]
    assert awake[0]
    assert not awake[-1]


def test_too_small_a_contact_buffer_overflows_in_silence_and_recovers(capfd):
    run = Run(toy(resting))
    run.advance(2)
    assert not run.overflow
    run.set("rigid_contact_max", 1)
    run.advance(1)
    *_, contacts = run.frame().report.usage
    assert (contacts.limit, contacts.needed.tolist()) == (1, [4])
    assert (run.frame().report.rows.kind == RowKind.CONTACT).sum() <= 1
    run.set("rigid_contact_max", None)
    run.advance(1)
    assert (run.frame().report.rows.kind == RowKind.CONTACT).sum() == 4
    assert run.overflow
    assert capfd.readouterr() == ("", "")
    run.reset()
    assert not run.overflow


def test_dropped_rows_are_remembered_when_the_buffer_grows():
    run = Run(toy(resting), settings={"free_body_constraint_max": 2})
    run.advance(1)
    assert len(run.frame().report.dropped)
    run.set("free_body_constraint_max", 64)
    run.advance(1)
    assert not len(run.frame().report.dropped)
    assert run.overflow


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("iteratons", 2, "did you mean 'iterations'"),
        ("iterations", -1, "iterations must be a whole number"),
        ("dt", 0.0, "dt must be a number"),
        ("dt", float("nan"), "dt must be a number"),
        ("contact_matching", "on", "one of disabled, latest, sticky"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(name, value, words):
    run = Run(toy(falling))
    with pytest.raises(InputError, match=words):
        run.set(name, value)
    assert run.settings == run.initial_settings
    run.advance()
    assert run.frame().velocities[0, 2] == pytest.approx(-G / 240)


def tower(values):
    if values["cubes"] == 13:
        raise ValueError("unlucky")
    builder = new_builder()
    for k in range(values["cubes"]):
        add_cube(builder, f"cube {k}", at(0.0, 0.0, k))
    return builder


TOWER = toy(
    tower,
    controls=[Option("cubes", 1, "", effect=Effect.RESTART), Option("knob", 0.0, "")],
    metrics=[Metric("knob", "", lambda view: view.values["knob"])],
)


def test_a_live_control_reaches_the_scene_and_a_structural_one_restarts():
    run = Run(TOWER)
    run.set("knob", 2.0)
    run.advance(8)
    assert run.frame().samples.metrics["knob"].tolist() == [0.0, 2.0]
    run.set("cubes", 3)
    assert (run.step_count, len(run.geometry.bodies.label)) == (0, 3)
    assert run.frame().samples.metrics["knob"].tolist() == [2.0]


def test_a_restart_that_fails_keeps_the_run():
    run = Run(TOWER)
    run.advance(3)
    with pytest.raises(InputError, match="unlucky"):
        run.set("cubes", 13)
    assert (run.step_count, run.settings["cubes"]) == (3, 1)


def test_a_control_cannot_hide_an_option():
    scene = dataclasses.replace(TOWER, controls=[Option("dt", 1.0, "")])
    with pytest.raises(InputError, match="'dt'"):
        Run(scene)


def test_settings_that_outgrow_the_memory_are_bad_input(monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    run = Run(toy(resting))
    monkeypatch.setattr(newton.CollisionPipeline, "__init__", exhausted)
    with pytest.raises(InputError, match="out of memory"):
        run.set("contact_warmstart", True)
    run.advance(2)
    assert run.settings == run.initial_settings
    assert run.frame().poses[0, 2] == pytest.approx(0.05, abs=1e-4)
