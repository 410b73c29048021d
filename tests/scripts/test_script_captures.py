"""Captured graphs in scripts and under the flight recorder, where they behave as on CUDA."""

import numpy as np
import pytest
import warp as wp

from like_a_gpu import capture_as_on_a_gpu
from script_files import fallen, write_script
from steelviz.flight import FlightRecorder
from steelviz.sources.scripts import Script
from training import DT, Training, put


@pytest.fixture(autouse=True)
def like_a_gpu(monkeypatch):
    capture_as_on_a_gpu(monkeypatch)


def played(path):
    def patience(seconds):
        if seconds > 120.0:
            raise TimeoutError("the script's thread never woke its host")

    script = Script(path, engine="steelviz")
    script.patience = patience
    return script.play()


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_the_flight_recorder_records_inside_a_graph(tmp_path, engine):
    training = Training(worlds=2, engine=engine)
    training.step(2)
    recorder = FlightRecorder(training.solver, tmp_path, dt=DT, seconds=0.05)
    training.launch(2)
    put(training.control.joint_f, 7, np.nan)
    training.launch()
    [incident] = recorder.drain()
    assert (incident.world, incident.step) == (1, 4)


def test_a_script_launches_its_graph(tmp_path):
    body = """
    sim = Sim(box())
    with wp.ScopedCapture() as capture:
        sim.step(2)
    for _ in range(3):
        wp.capture_launch(capture.graph)
    """
    [run] = played(write_script(tmp_path, body))
    assert run.frame().poses[0, 2] == pytest.approx(1.0 - fallen(6), abs=1e-6)


@pytest.mark.parametrize("begin", ["wp.capture_begin(); ", "with wp.ScopedCapture(): "])
def test_a_script_that_fails_inside_a_capture_ends_with_its_own_error(tmp_path, begin):
    body = f"sim = Sim(box())\nsim.step(2)\n{begin}sim.state.body_q.numpy()"
    [run] = played(write_script(tmp_path, body))
    assert run.stopped.step == 2
    assert "not permitted when stream is capturing" in run.stopped.reason
    assert not wp.get_device().is_capturing
