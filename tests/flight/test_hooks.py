"""A program's solvers are recorded with no change to the program."""

import inspect

import newton
import numpy as np
import pytest
import warp as wp

from steelviz.flight import FlightRecorder
from steelviz.flight.hooks import HookedRecorder, hooked_solvers
from steelviz.formats.saved import load_run
from steelviz_solver import SolverSteel
from training import DT, ENGINES, Training, put


def hooked(folder, recorders):
    def drain():
        for recorder in recorders:
            recorder.drain()

    return hooked_solvers(
        lambda solver: recorders.append(HookedRecorder(solver, folder, dt=DT, seconds=0.1)), drain
    )


def trained(engine):
    training = Training(worlds=2, engine=engine)
    training.step(2)
    training.launch(2)
    put(training.control.joint_f, 7, np.nan)
    training.launch()
    return training


@pytest.mark.parametrize("engine", ENGINES)
def test_each_solver_keeps_its_type_and_bits_and_gets_a_recorder(engine, tmp_path):
    def process():
        kinds = (SolverSteel, newton.solvers.SolverSteel)
        return [wp.capture_launch, *((kind.__init__, kind.step, kind.reset) for kind in kinds)]

    before, recorders, bare = process(), [], trained(engine)
    with hooked(tmp_path, recorders):
        assert "iterations" in inspect.signature(type(bare.solver)).parameters
        training = trained(engine)
    assert process() == before
    assert type(training.solver) is type(bare.solver)
    np.testing.assert_array_equal(training.state.body_q.numpy(), bare.state.body_q.numpy())

    [recorder] = recorders  # the solver that solved the NaN again got none
    [incident] = recorder.incidents
    assert (incident.world, incident.step, recorder.steps) == (1, 6, 8)
    assert recorder.table().values("not finite").tolist() == [0, 2]
    assert "8 of 8 steps gave the same bits" in " ".join(load_run(recorder.save(0).path).notes)


def test_a_subclass_and_the_programs_own_recorder_are_left_alone(tmp_path):
    class Twice(SolverSteel):
        def step(self, state_in, state_out, control, contacts, dt):
            super().step(state_in, state_out, control, contacts, dt / 2)
            super().step(state_out, state_out, control, contacts, dt / 2)

    training, recorders = Training(worlds=1), []
    with hooked(tmp_path / "all", recorders):
        training.solver = Twice(training.model)
        with FlightRecorder(training.solver, tmp_path / "own", dt=DT, seconds=0.1) as own:
            training.step(3)
            own.save(0)
    [recorder] = recorders
    assert (recorder.steps, own.steps) == (6, 3)
