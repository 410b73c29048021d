"""A job's solvers are recorded with no risk to it, and its folder tells how they are doing."""

import errno
import gc
import json
import os
import signal
import threading
import weakref
from zipfile import ZipFile

import numpy as np
import pytest
import warp as wp

from jobs import RecordedTraining
from steelviz.flight import FlightRecorder
from steelviz.flight.rings import Rings
from steelviz.formats.jobs.reading import read_job
from steelviz.formats.jobs.requests import ask_to_save
from steelviz.formats.jobs.status import Fault
from steelviz.formats.jobs.writing import bytes_in
from steelviz.formats.saved import load_run
from training import DT, ENGINES, Training, put


@pytest.fixture
def start(tmp_path):
    trainings = []

    def start(**settings):
        trainings.append(RecordedTraining(tmp_path, **settings))
        return trainings[-1]

    yield start
    for training in trainings:
        training.job.finish()


def bare_poses(steps, engine="steelviz"):
    bare = Training(engine=engine)
    bare.step(steps)
    return bare.state.body_q.numpy()


def test_200_nans_are_the_two_faults_that_they_are(start, tmp_path):
    training = start(worlds=100, files=1)
    training.step(2)
    for dof in (0, 3):  # the arm's hinge, and then the cube
        put(training.control.joint_f, slice(dof, None, 7), np.nan)
        training.step()
        training.control.joint_f.zero_()
        for name in ("joint_q", "joint_qd", "body_q", "body_qd"):
            getattr(training.state, name).assign(getattr(training.model, name))
        training.solver.reset(training.state)
        training.step()
    training.job.finish()
    news = read_job(tmp_path)
    assert news.summary == "200 incidents, 2 faults"
    assert [(g.fault, g.count, g.worlds, g.first_step, len(g.files)) for g in news.groups] == [
        (Fault("nan", "joint_f", "arm"), 100, 100, 2, 1),
        (Fault("nan", "joint_f", "cube"), 100, 100, 4, 1),
    ]
    assert news.chosen.progress == "ended after 6 steps"
    assert news.table.values("resets").tolist() == [2] * 100
    assert not [path for path in tmp_path.rglob("*") if path.stat().st_mode & 0o077]


def test_a_job_with_no_incident_leaves_its_worst_worlds(start, tmp_path):
    training = start(files=2)
    for world, speed in ((3, 90.0), (1, 60.0)):  # their cubes are thrown up
        put(training.state.joint_qd, 7 * world + 3, speed)
    training.step(3)
    training.solver = None  # as when the script's `main` has returned
    gc.collect()
    training.job.finish()
    [group] = (news := read_job(tmp_path)).groups
    assert (news.summary, group.title) == ("No incidents", "Saved at the job's end")
    assert [(file.world, file.step) for file in group.files] == [(1, 2), (3, 2)]
    poses = load_run(group.files[1].path).frame().poses
    np.testing.assert_array_equal(poses, training.state.body_q.numpy()[6:])


def test_a_blow_up_is_put_down_to_the_body_that_ran_away(start, tmp_path):
    training = start(worlds=2, breakpoints=["speed(cube) > 5"], files=0)
    put(training.state.joint_qd, 3, 10.0)  # world 0's cube is thrown up
    for _ in range(60):
        if not np.isfinite(speed := training.state.joint_qd.numpy()[7]):
            break
        put(training.control.joint_f, 7, -1e3 * speed)  # a damper far too strong for its step
        training.step()
    training.job.finish()
    nan, thrown = read_job(tmp_path).groups
    assert (nan.title, nan.files) == ("Blew up to NaN at arm", ())
    assert (thrown.fault, thrown.first_step) == (Fault("speed(cube) > 5", "", "cube"), 0)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_world_is_saved_on_request_and_the_bits_stay(engine, start, tmp_path, monkeypatch):
    training = start(engine=engine, files=0)
    training.step(3)
    folder = read_job(tmp_path).chosen.folder
    good, bad = ask_to_save(folder, 2), ask_to_save(folder, 4)
    # With another thread about, a capture would take in that thread's launches.
    monkeypatch.setattr(wp, "ScopedCapture", None)
    threading.Thread(target=(done := threading.Event()).wait, daemon=True).start()
    training.step_until(lambda: len(read_job(tmp_path).answers) == 2)
    done.set()
    monkeypatch.undo()
    training.job.finish()
    news = read_job(tmp_path)
    assert news.answers[bad].refusal == "world 4 is not among the recorded ones"
    run = load_run(folder / news.answers[good].file)
    assert run.geometry.world_count == 1 and "World 2 at step" in run.notes[0]
    assert news.summary == "No incidents" and news.groups[0].title == "Saved on request"
    expected = bare_poses(news.chosen.steps, engine)
    np.testing.assert_array_equal(training.state.body_q.numpy(), expected)


@pytest.mark.parametrize("part", ["before_step", "after_step", "tally"])
def test_a_fault_in_recording_leaves_the_job_its_steps(part, start, tmp_path, monkeypatch, capfd):
    training = start()
    training.step(2)
    monkeypatch.setattr(Rings, part, lambda *_: 1 / 0)
    training.step(3)
    np.testing.assert_array_equal(training.state.body_q.numpy(), bare_poses(5))
    assert "the job went on: ZeroDivisionError" in read_job(tmp_path).chosen.ending
    assert capfd.readouterr().err.count("is no longer recorded") == 1


def test_the_solvers_own_error_and_a_signal_handlers_reach_the_script(start, monkeypatch):
    def stop(*_):
        raise TimeoutError

    training = start()
    with pytest.raises((ValueError, TypeError, AttributeError)):
        training.solver.reset(training.state, world_mask=wp.zeros(1, dtype=wp.bool))
    before = signal.signal(signal.SIGUSR1, stop)
    try:
        monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGUSR1))
        with pytest.raises(TimeoutError):
            training.spoil(1, 0)
    finally:
        signal.signal(signal.SIGUSR1, before)
        monkeypatch.undo()


def test_a_full_disk_only_delays_a_file(start, tmp_path, monkeypatch, capfd):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    training = start()
    training.step()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", refuse)
        patch.setattr("tempfile.mkstemp", refuse)
        training.spoil(1, 0)
        training.step(2)
    training.job.finish()
    news = read_job(tmp_path)
    assert "No space left on device" in news.chosen.notes[0]
    assert [file.world for file in news.groups[0].files] == [1]
    assert capfd.readouterr().err == ""


def test_the_folder_keeps_to_its_limit_and_nothing_is_deleted(start, tmp_path):
    (tmp_path / "mine").write_bytes(bytes(10_000))
    training = start(disk=60_000)
    for world in range(4):
        training.step(20)
        training.spoil(world, world % 2)
    training.job.finish()
    news = read_job(tmp_path)
    assert bytes_in(tmp_path) <= 60_000 and (tmp_path / "mine").exists()
    assert 1 <= sum(len(group.files) for group in news.groups) < 4
    assert news.summary == "4 incidents, 2 faults" and "--disk" in news.chosen.notes[0]


def test_a_solver_that_the_script_drops_is_freed_and_few_leave_a_folder(start, tmp_path):
    training = start(files=0)
    training.step(2)
    solver, training.solver = weakref.ref(training.solver), None
    gc.collect()
    assert solver() is None
    training.job.give_turns()
    assert read_job(tmp_path).chosen.progress == "ended after 2 steps"
    gc.freeze()  # so that each collection is quick
    for _ in range(10):
        training.new_solver()
        training.step()
        gc.collect()
    gc.unfreeze()
    training.job.give_turns()
    assert len(read_job(tmp_path).solvers) == len(list(tmp_path.iterdir())) == 9


def test_a_subclass_and_the_programs_own_recorder_are_left_alone(start, tmp_path_factory, tmp_path):
    training, own_folder = start(worlds=1), tmp_path_factory.mktemp("own")

    class Twice(type(training.solver)):
        def step(self, state_in, state_out, control, contacts, dt):
            super().step(state_in, state_out, control, contacts, dt / 2)
            super().step(state_out, state_out, control, contacts, dt / 2)

    training.solver.__class__ = Twice
    with FlightRecorder(training.solver, own_folder, dt=DT, seconds=0.1) as own:
        training.step(2)
        training.spoil(0, 0)
    training.job.finish()
    assert (read_job(tmp_path).chosen.steps, own.steps) == (6, 3)

    [group] = read_job(own_folder).groups
    assert (group.title, group.count) == ("NaN came in through joint_f at arm", 1)
    path = own.incidents[0].path  # as the release wrote it, it says that only in its summary
    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    head = json.loads(parts["0/run.json"])
    del head["incident"]
    with ZipFile(path, "w") as archive:
        for name, content in (parts | {"0/run.json": json.dumps(head)}).items():
            archive.writestr(name, content)
    assert read_job(own_folder).groups[0].fault == group.fault
