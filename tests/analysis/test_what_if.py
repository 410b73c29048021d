"""Partings, repairs, presets and snippets."""

import math

import newton
import numpy as np
import pytest

from steelviz.analysis.parting import first_parting
from steelviz.analysis.presetting import preset_changes, preset_of
from steelviz.analysis.repair import capacities_needed, repair_overflow
from steelviz.analysis.snippet import as_python
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, new_builder
from steelviz_solver import RowKind
from toys import G, add_cube, at, euler_drop, falling, resting, toy

H = 1 / 240
ENGINES = ["steelviz", "newton"]


def dropped(_values):
    """It falls 5 cm, and has contacts from 2 cm on."""
    builder = new_builder()
    builder.default_shape_cfg.gap = 0.01
    builder.add_ground_plane()
    add_cube(builder, "cube", at(0.0, 0.0, 0.1))
    return builder


def steps_to_fall(distance):
    return next(n for n in range(1000) if euler_drop(n, H) > distance)


def played(run, steps):
    run.advance(steps)
    return run


def test_a_fork_parts_at_the_first_row_that_its_change_can_reach():
    run = played(Run(toy(dropped)), 40)
    fork = played(run.fork(5, {"body:cube:mass": 2.0}), 35)
    parting = first_parting(run, fork)
    assert parting.step + 1 == steps_to_fall(0.05)  # mass makes no difference to a fall
    assert (run.step_count, fork.step_count) == (40, 40)
    assert first_parting(run, fork, 10, parting.step) is None
    assert first_parting(run, fork, parting.step, 100) == parting
    fork.seek(parting.step + 1)
    rows = fork.frame().report.rows
    assert rows.kind[row_keys(rows) == parting.row] == RowKind.CONTACT
    assert "contact row 'cube / world'" in parting.message


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fork_with_no_change_does_not_part(engine):
    run = played(Run(toy(dropped)), 40)
    assert first_parting(run, played(run.fork(0, engine=engine), 50)) is None


def test_pre_elimination_parts_at_once_on_the_closure():
    run = played(Run(SCENES["loop-closure"]), 30)
    fork = played(run.fork(20, {"enable_bilateral_preelimination": True}), 5)
    parting = first_parting(run, fork)
    assert parting.step == 20 and "closure row" in parting.message


def test_other_step_lengths_part_by_position():
    """Euler's fall runs ahead by g·h·t/2, so h and h/4 are 0.1 mm apart after 6.5 ms."""
    run = played(Run(toy(falling)), 10)
    parting = first_parting(run, played(run.fork(0, {"dt": H / 4}), 40))
    assert (parting.body, parting.row) == (0, None)
    assert parting.time == pytest.approx(1e-4 / (0.5 * G * 0.75 * H), abs=H / 2)


def test_a_comparison_that_is_cancelled_leaves_both_runs_in_place():
    def cancel(_what, done, _total):
        if done:
            raise KeyboardInterrupt

    run = played(Run(toy(falling)), 40)
    fork = played(run.fork(0), 30)
    with pytest.raises(KeyboardInterrupt):
        first_parting(run, fork, progress=cancel)
    assert (run.step_count, fork.step_count) == (40, 30)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_repair_takes_the_step_again_with_half_as_many_rows_again(engine):
    settings = {"free_body_constraint_max": 2, "friction_anchor_beta": 0.0}
    run = played(Run(toy(dropped), settings=settings, engine=engine), 40)
    assert repair_overflow(run) == {"free_body_constraint_max": 18}  # four corners, three rows each
    assert run.step_count == steps_to_fall(0.03) + 1
    assert not run.overflow and not capacities_needed(run.frame().report)
    assert played(run, 100).frame().poses[0, 2] == pytest.approx(0.05, abs=1e-4)
    assert len(run.timeline.branches) == 2


@pytest.mark.parametrize("engine", ENGINES)
def test_a_repair_follows_an_overflow_from_one_buffer_to_the_next(engine):
    settings = {"rigid_contact_max": 1, "free_body_constraint_max": 3, "friction_anchor_beta": 0.0}
    run = played(Run(toy(resting), settings=settings, engine=engine), 3)
    assert repair_overflow(run) == {"rigid_contact_max": 6, "free_body_constraint_max": 18}
    assert run.step_count == 1 and not run.overflow


def test_one_repair_gives_room_for_the_whole_run():
    cramped, roomy = (played(Run(SCENES["row-capacity"], variant), 240) for variant in (2, 0))
    repair_overflow(cramped)
    cramped.advance(240 - cramped.step_count)
    assert not cramped.overflow
    assert (cramped.frame().poses == roomy.frame().poses).all()


@pytest.mark.parametrize(("step", "cause"), [(None, "no step"), (2, "had room"), (99, "step")])
def test_with_nothing_to_repair_the_run_stays(step, cause):
    run = played(Run(toy(resting)), 10)
    run.seek(7)
    with pytest.raises(InputError, match=cause):
        repair_overflow(run, step)
    assert (run.step_count, run.timeline.last) == (7, 10)


def test_a_preset_takes_options_to_another_scene():
    source = Run(toy(falling), settings={"dt": 0.002, "cfm": 0.1, "body:cube:mass": 3.0})
    preset = preset_of(source)
    assert preset == {"dt": 0.002, "cfm": 0.1}
    run = Run(toy(resting), settings={"iterations": 3, "cfm": 0.1})
    assert preset_changes(run, preset) == {"dt": 0.002, "iterations": 12}
    with pytest.raises(InputError, match="did you mean 'iterations'"):
        preset_changes(run, {"iteration": 2})


def run_snippet(code, build):
    model = build(None).finalize()
    names = {"model": model}
    exec(code, names)
    return model, names


@pytest.mark.parametrize("engine", ENGINES)
def test_a_snippet_gives_the_same_run_in_a_users_own_loop(engine):
    settings = {
        "dt": 1 / 120,
        "iterations": 2,
        "contact_warmstart": True,
        "deterministic": "RUN_TO_RUN",
        "velocity_limit_activation_fraction": math.inf,
        "body:cube:mass": 2.5,
        "body:cube:start_z": 0.07,
        "shape:*:friction": 0.1,
    }
    run = played(Run(toy(dropped), settings=settings, engine=engine), 20)
    snippet = as_python(run)
    assert snippet.warnings == () and "dt = 1 / 120" in snippet.code
    model, names = run_snippet(snippet.code, dropped)
    assert isinstance(names["solver"], newton.solvers.SolverSteel) == (engine == "newton")
    state, spare, contacts = model.state(), model.state(), names["pipeline"].contacts()
    newton.eval_fk(model, model.joint_q, model.joint_qd, state)
    for _ in range(20):
        names["pipeline"].collide(state, contacts)
        names["solver"].step(state, spare, None, contacts, names["dt"])
        state, spare = spare, state
    np.testing.assert_allclose(state.body_qd.numpy(), run.frame().velocities, atol=1e-6)
    assert model.body_mass.numpy()[0] == 2.5


def test_a_snippet_warns_of_what_would_not_carry_over():
    run = Run(toy(resting), settings={"friction_combine": "max", "collide:cube:world": False})
    snippet = as_python(run)
    assert [word in " ".join(snippet.warnings) for word in ("average", "keyword", "filter")] == [
        True
    ] * 3
    assert all(f"# {warning}" in snippet.code for warning in snippet.warnings)


def test_a_label_stays_text_in_a_snippet():
    label = "cube'\rraise SystemExit\n\"\\"

    def build(_values):
        builder = resting(None)
        builder.body_label[0] = label
        return builder

    settings = {f"body:{label}:mass": 2.0, f"collide:{label}:world": False}
    snippet = as_python(Run(toy(build, metrics=[]), settings=settings))
    model, _ = run_snippet(snippet.code, build)
    assert model.body_mass.numpy()[0] == 2.0
