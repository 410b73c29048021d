"""From a training loop to a file, and on to its rows, forks and findings."""

import errno
import io
import json
import logging
import os
import re

import newton
import numpy as np
import pytest
import warp as wp

from steelviz.analysis.findings import check_run
from steelviz.cli.main import execute
from steelviz.flight import FlightRecorder
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.errors import InputError
from steelviz_solver import RowKind
from toys import G, at
from training import DT, ENGINES, Training, one_world, put


@pytest.fixture(autouse=True)
def no_failure_is_only_logged(caplog):
    caplog.set_level(logging.DEBUG, "steelviz.flight")
    yield
    assert not any("cannot be saved" in r.getMessage() for r in caplog.get_records("call"))


def recorded(training, folder, **keywords):
    return FlightRecorder(training.solver, folder, **{"dt": DT, "seconds": 0.25} | keywords)


def load_on_the_cube(run):
    rows = run.frame().report.rows
    return rows.impulse[rows.kind == RowKind.CONTACT].sum() / run.dt


@pytest.mark.parametrize("engine", ENGINES)
def test_a_nan_in_a_graph_arrives_as_a_file_that_opens_where_it_began(engine, tmp_path):
    training = Training(engine=engine)
    recorder = recorded(training, tmp_path)
    training.launch(200)  # the ring goes round several times
    poses = training.state.body_q.numpy()[4:6].copy()
    put(training.control.joint_f, 14, np.inf)
    training.launch(3)
    put(training.control.joint_f, 14, 0.0)
    training.reset(2)
    training.launch(200)  # and would again, long before this late drain
    assert np.isfinite(training.state.body_qd.numpy()).all()

    [incident] = recorder.drain()
    assert (incident.cause, incident.world, incident.step) == ("nan", 2, 400)
    assert "'arm'" in incident.reason and "joint_f" in incident.reason
    assert list(tmp_path.iterdir()) == [incident.path]
    assert recorder.drain() == []

    run = load_run(incident.path)
    assert (run.engine, run.label, run.step_count, run.stopped.step) == (engine, "world 2", 60, 59)
    assert (run.geometry.bodies.label, len(run.geometry.shapes.kind)) == (("arm", "cube"), 3)
    assert (run.frame().report.rows.kind == RowKind.CONTACT).sum() == 4
    assert "The NaN came again" in " ".join(run.notes)
    run.seek(59)
    assert np.array_equal(run.frame().poses, poses)
    assert load_on_the_cube(run) == pytest.approx(G, rel=1e-2)
    for start in (0, 40):
        fork = run.fork(start)
        fork.advance(100)
        assert fork.stopped.step == 59

    save_run(tmp_path / "again.steelviz", run)
    assert load_run(tmp_path / "again.steelviz").notes == run.notes


@pytest.mark.parametrize("engine", ENGINES)
def test_edits_resets_and_options_replay_bit_for_bit_from_the_first_step(engine, tmp_path):
    training = Training(engine=engine, matching="latest", contact_warmstart=True, iterations=7)
    model, solver = training.model, training.solver
    put(model.shape_material_mu, 4, 0.3)  # world 1's cube
    solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES)
    recorder = recorded(training, tmp_path, worlds=[1, 3], seconds=1.0)
    put(training.state.joint_qd, 8, 0.5)
    newton.eval_fk(model, training.state.joint_q, training.state.joint_qd, training.state)
    training.step(20)
    put(model.body_mass, 3, 2.0)
    put(model.shape_material_mu, 0, 0.7)  # the ground
    solver.notify_model_changed(newton.ModelFlags.ALL)
    training.step(20)
    training.reset(0)
    training.step(5)
    training.reset(1)
    solver.baumgarte = 0.1
    training.step(15)
    model.set_gravity((0.0, 0.0, -3.0), world=1)
    training.step(20, DT / 2)

    run = load_run(recorder.save(1).path)
    assert "80 of 80 steps gave the same bits" in " ".join(run.notes)
    assert (run.settings["iterations"], run.settings["baumgarte"], run.dt) == (7, 0.1, DT / 2)
    assert load_on_the_cube(run) == pytest.approx(2.0 * 3.0, rel=2e-2)
    assert run.probe().read("shape_material_mu")[[0, 2]] == pytest.approx([0.7, 0.3])
    assert [e.step for e in run.timeline.events if e.kind == "reset"] == [45]
    fork = run.fork(0)
    assert fork.frame().mass[1] == pytest.approx(1.0)
    fork.advance(80)
    assert np.array_equal(fork.frame().poses, training.state.body_q.numpy()[2:4])


def test_a_fork_repeats_a_reset_but_not_the_rounding_of_eval_ik(tmp_path):
    training = Training(worlds=1)
    recorder = recorded(training, tmp_path)
    for i in range(40):
        if i in (0, 20):  # the cube is thrown up, spinning
            training.reset(0)
            put(training.state.joint_q, 3, 1.0)
            put(training.state.joint_qd, slice(1, 7), (0.3, 0.2, 1.1, 1.0, 2.0, 3.0))
        training.step()
        state = training.state
        newton.eval_ik(training.model, state, state.joint_q, state.joint_qd)

    run = load_run(recorder.save(0).path)
    assert "40 of 40 steps gave the same bits" in " ".join(run.notes)
    same, weightless = run.fork(0), run.fork(0, {"world:*:gravity_z": 0.0})
    same.advance(40)
    assert np.array_equal(same.frame().poses, run.frame().poses)
    for _ in range(2):
        weightless.advance(20)
        assert weightless.frame().poses[1, 2] == pytest.approx(1.0 + 1.1 * 20 * DT, abs=1e-5)
        assert weightless.frame().joint_q[0] == 0.0  # the arm


def test_recording_changes_no_bit_of_the_training_and_close_unwraps_the_solver(tmp_path):
    bare, watched = Training(), Training()
    with recorded(watched, tmp_path, breakpoints=["residual > 1e3"]) as recorder:
        for training in (bare, watched):
            training.launch(20)
        put(watched.control.joint_f, 0, np.nan)
        for training in (bare, watched):
            training.step(2)
    assert np.array_equal(bare.state.body_q.numpy()[2:], watched.state.body_q.numpy()[2:])
    assert [incident.step for incident in recorder.incidents] == [40]
    assert "step" not in vars(watched.solver)


def dropped(height=0.2):
    """World 1's cube falls from this height, which takes √(2h/g) = 48.5 steps from 0.2 m."""
    training = Training(worlds=3)
    put(training.state.joint_q, 8 + 3, 0.05 + height)
    newton.eval_fk(training.model, training.state.joint_q, training.state.joint_qd, training.state)
    return training


@pytest.mark.parametrize(
    ("text", "world", "step"),
    [
        ("speed(cube) > 100 cm/s", 1, int(1.0 / (G * DT))),
        ("angular_speed(cube) >= 90 deg/s", 2, 6),
        ("penetration > 2 mm", 2, 6),
        ("reward < -1", 2, 6),
        ("residual > 0.5", 2, 6),
    ],
)
def test_a_breakpoint_opens_at_its_step_with_what_followed(text, world, step, tmp_path):
    training, reward = dropped(), wp.zeros(3)
    recorder = recorded(training, tmp_path, breakpoints=[text], metrics={"reward": reward})
    training.launch(3)
    if world == 2:
        training.solver.iterations = 1
        put(reward, 2, -2.0)
        put(training.state.joint_q, 16 + 3, 0.04)
        put(training.state.joint_qd, [14 + 3, 14 + 4], [-10.0, 30.0])
        state = training.state
        newton.eval_fk(training.model, state.joint_q, state.joint_qd, state)
    training.launch(12)
    [incident] = recorder.drain()
    assert (incident.cause, incident.world, incident.step) == (text, world, step)
    run = load_run(incident.path)
    assert step + 1 == run.step_count < run.timeline.last
    assert [(e.step, e.text) for e in run.timeline.events if e.kind == "breakpoint"] == [
        (step, incident.reason)
    ]


def test_a_contact_fires_on_the_step_that_first_pushes(tmp_path):
    training = dropped()
    recorder = recorded(training, tmp_path, worlds=[1], breakpoints=["contact(world, cube)"])
    training.launch(30)
    [incident] = recorder.drain()
    run = load_run(incident.path)
    assert incident.step in (47, 48)
    assert load_on_the_cube(run) > G
    run.seek(run.step_count - 1)
    assert load_on_the_cube(run) == 0.0


@pytest.mark.parametrize("engine", ENGINES)
def test_an_overflow_comes_again_in_the_world_alone(engine, tmp_path):
    training = Training(engine=engine, free_body_constraint_max=4, warn_constraint_overflow=False)
    recorder = recorded(training, tmp_path, worlds=[3])
    training.launch(5)
    [incident] = recorder.drain()
    run = load_run(incident.path)
    assert (incident.cause, incident.step) == ("overflow", 0)
    assert len(run.frame().report.dropped) > 0
    assert "The overflow came again" in " ".join(run.notes)


def test_a_check_finds_an_overflow_that_the_world_alone_does_not_have(tmp_path):
    training = Training(warn_constraint_overflow=False)
    training.pipeline = newton.CollisionPipeline(
        training.model, rigid_contact_max=10, verify_buffers=False
    )
    training.contacts = training.pipeline.contacts()
    recorder = recorded(training, tmp_path, worlds=[0])
    training.step(3)
    [incident] = recorder.drain()
    run = load_run(incident.path)
    assert "The overflow did not come again" in " ".join(run.notes)
    [finding] = [each for each in check_run(run) if each.code == "contacts-dropped"]
    assert (finding.severity, finding.step, finding.fix) == ("warning", 0, None)
    assert "6 contacts did not fit" in finding.message


def test_a_nan_soon_after_a_breakpoint_shares_its_file(tmp_path):
    training = dropped()
    recorder = recorded(training, tmp_path, breakpoints=["speed(cube) > 1"])
    training.launch(14)
    put(training.state.body_f, 3, np.nan)
    training.launch(1)
    [incident] = recorder.drain()
    run = load_run(incident.path)
    assert (incident.cause, run.step_count) == ("nan", 29)
    marks = [(e.step, e.kind) for e in run.timeline.events if e.kind != "spike"]
    assert marks == [(24, "breakpoint"), (28, "stop")]


def test_a_value_that_only_a_graph_lets_through_is_named(tmp_path):
    training = Training()
    recorder = recorded(training, tmp_path)
    with wp.ScopedCapture() as capture:
        training.solver.notify_model_changed(newton.ModelFlags.BODY_INERTIAL_PROPERTIES)
    training.launch(2)
    put(training.model.body_mass, 2, np.nan)
    wp.capture_launch(capture.graph)
    training.launch(2)
    [incident] = recorder.drain()
    assert (incident.world, incident.step) == (1, 4)
    assert "body_mass of body 'arm' cannot be nan" in " ".join(load_run(incident.path).notes)


def test_a_flood_of_nans_gets_few_files_and_a_world_records_on_after_its_own(tmp_path):
    training = Training(worlds=64)
    recorder = recorded(training, tmp_path, files=2, memory=2**21, seconds=10.0)
    assert recorder.memory <= 2**21 and recorder.seconds < 1.0
    training.launch(100)
    for worlds in (slice(0, 1), slice(None)):
        put(training.control.joint_f, worlds, np.nan)
        training.launch(2)
        put(training.control.joint_f, worlds, 0.0)
        recorder.drain()
        training.reset(0)
        training.launch(5)
    assert [(each.world, each.step) for each in recorder.incidents] == [(0, 200), (0, 214)]
    assert recorder.counts == {"nan": 65, "overflow": 0}
    first, second = (load_run(incident.path) for incident in recorder.incidents)
    assert "With more memory" in " ".join(first.notes)
    assert first.time >= recorder.seconds
    assert second.step_count == 11


def test_too_little_memory_gets_a_warning_with_two_remedies_that_work(tmp_path, caplog):
    training, tight = Training(worlds=64), {"memory": 2**23, "seconds": 2.0}
    recorded(training, tmp_path, **tight).close()
    [warning] = caplog.messages
    mebibytes, worlds = map(int, re.search(r"memory=(\d+) \* .*range\((\d+)", warning).groups())
    for remedy in ({"memory": mebibytes * 2**20}, {"worlds": range(worlds)}):
        with recorded(training, tmp_path, **tight | remedy) as recorder:
            assert recorder.seconds == 2.0
    assert caplog.messages == [warning]


def test_chosen_worlds_keep_their_seconds_with_far_more_contacts_than_usual(tmp_path):
    crowd = newton.ModelBuilder()
    crowd.default_shape_cfg.gap = 1.0
    for i in range(32):
        crowd.add_shape_sphere(crowd.add_body(xform=at(0.03 * i, 0.0, 0.01)), radius=0.01)
    training = Training(worlds=2, world=crowd, free_body_constraint_max=2048)
    recorder = recorded(training, tmp_path, worlds=[1], seconds=0.1)
    training.launch(30)
    assert training.contacts.rigid_contact_count.numpy()[0] > 2 * 32 * 16
    assert load_run(recorder.save(1).path).time == pytest.approx(0.1)


def test_a_full_disk_costs_neither_the_training_nor_the_file(tmp_path, monkeypatch, caplog):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    training = Training()
    recorder = recorded(training, tmp_path)
    put(training.control.joint_f, 0, np.nan)
    training.step()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert recorder.drain() == []
    assert "No space left" in caplog.text
    assert list(tmp_path.iterdir()) == []
    recorder.close()
    assert load_run(recorder.incidents[0].path).stopped.step == 0


def test_the_commands_read_an_explosion(tmp_path):
    """A stiff spring that the policy computes is explicit, and so unstable at this step."""
    training = Training()
    recorder = recorded(training, tmp_path, overflow=False, seconds=1.0)
    while not recorder.drain():
        put(training.control.joint_f, 7, -1e5 * training.state.joint_q.numpy()[8])
        training.step()
    [incident] = recorder.incidents

    def ask(*words):
        out = io.StringIO()
        status = execute([words[0], str(incident.path), *words[1:], "--json"], out)
        return status, json.loads(out.getvalue())

    status, document = ask("run")
    assert (status, document["variants"][0]["stopped"]["step"]) == (1, incident.step)
    assert ask("rows")[1]["step"] == incident.step
    status, document = ask("check", "--no-fixes")
    assert status == 1
    assert any(finding["severity"] == "error" for finding in document["findings"])


@pytest.mark.parametrize(("seconds", "is_start"), [(1.0, True), (8 * DT, False)])
def test_only_the_start_of_the_training_is_judged_as_a_start(tmp_path, seconds, is_start):
    world = one_world()
    world.joint_limit_lower[0], world.joint_limit_upper[0] = 2.0, 3.0
    training = Training(worlds=1, world=world, enable_joint_limits=True)
    recorder = recorded(training, tmp_path, seconds=seconds)
    training.step(12)
    run = load_run(recorder.save(0).path)
    codes = [finding.code for finding in check_run(run, run.step_count, fixes=False)]
    assert ("start-outside-limits" in codes) == is_start


def test_a_model_with_no_worlds_is_one_world(tmp_path):
    builder = one_world()
    builder.add_ground_plane()
    training = Training(worlds=1)
    training.start(builder.finalize())
    recorder = recorded(training, tmp_path)
    training.step(10)
    assert "10 of 10 steps" in " ".join(load_run(recorder.save(0).path).notes)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"worlds": [4]}, "0 to 3"),
        ({"dt": 0.0}, "dt must be"),
        ({"memory": 1000}, "record fewer"),
        ({"breakpoints": ["speed(cub) > 1"]}, "did you mean 'cube'"),
        ({"breakpoints": ["penetration > 1 kg"]}, "not 'kg'"),
        ({"breakpoints": ["residual(contact) > 1"]}, "steelviz run FILE --break"),
        ({"metrics": {"reward": np.zeros(4)}}, "Warp array of 4 floats"),
    ],
)
def test_a_bad_argument_gets_one_line(keywords, words, tmp_path):
    training = Training()
    with pytest.raises(InputError, match=words):
        recorded(training, tmp_path, **keywords)
    assert "step" not in vars(training.solver)


def test_a_world_that_was_frozen_catches_up_with_edits_among_many_that_have_them(tmp_path):
    training = Training(worlds=70)
    recorder, model = recorded(training, tmp_path), training.model
    put(training.control.joint_f, 7 * 66, np.nan)
    training.step()
    put(training.control.joint_f, 7 * 66, 0.0)
    put(model.shape_material_mu, [0, 2 * 66 + 2], [0.7, 0.3])  # the ground, and its cube
    put(model.joint_enabled, 2 * 66, False)
    training.step()
    recorder.drain()
    put(model.joint_enabled, 2 * 66, True)
    training.reset(66)
    training.step(2)
    probe = load_run(recorder.save(66).path).probe()
    assert probe.read("shape_material_mu")[[0, 2]] == pytest.approx([0.7, 0.3])


def test_the_table_has_each_worlds_trouble(tmp_path):
    training, reward = dropped(1.0), wp.array([1.0, 2.0, 3.0], dtype=float)
    recorder = recorded(training, tmp_path, worlds=[1, 2], files=0, metrics={"reward": reward})
    put(training.state.joint_q, 16 + 3, 0.046)
    newton.eval_fk(training.model, training.state.joint_q, training.state.joint_qd, training.state)
    training.launch(1)
    first = recorder.table()
    assert first.worlds.tolist() == [1, 2]
    assert first.values("penetration") == pytest.approx([0.0, 0.004], abs=1e-6)
    assert first.values("log:reward").tolist() == [2.0, 3.0]
    assert first.values("residual")[0] == 0.0  # it has no rows

    put(training.control.joint_f, 14, np.nan)
    training.launch(2)
    put(training.control.joint_f, 14, 0.0)
    training.reset(2)
    training.launch(47)
    later = recorder.table()
    assert later.values("speed")[0] == pytest.approx(G * 100 * DT, rel=1e-4)
    assert later.values("not finite").tolist() == [0, 4]
    assert later.values("resets").tolist() == [0, 1]
    assert later.values("trouble").argmax() == 1

    idle = recorder.table()
    assert idle.values("not finite").tolist() == [0, 4]
    assert not idle.values("speed").any() and np.isnan(idle.values("residual")).all()
