"""A new engine is one module and one entry in a table, and a new source of inputs one class."""

import sys
from dataclasses import fields
from types import SimpleNamespace

import numpy as np
import pytest

from steelviz.formats.saved import load_run, save_run
from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.engines.engine import Engine, EngineKind
from steelviz.sim.engines.phase_timer import PhaseTimer
from steelviz.sim.engines.registry import ENGINES, EngineEntry
from steelviz.sim.inputs.source import DrivenScene, InputSource, SceneError
from steelviz.sim.run import Run
from steelviz.sim.state.contact_table import NO_CONTACTS
from steelviz_solver import Option
from toys import falling, toy

DT, G = 1 / 240, 9.81


class FreeFall(Engine):
    """Drops one free body through everything."""

    def __init__(self, mirror, settings):
        self.mirror, self.timer = mirror, PhaseTimer(mirror.model.device)
        self.change(settings)

    def change(self, settings):
        self.pull = settings["pull"]

    def step(self, dt, trace, record, given=None):
        self.mirror.flush()
        state = self.mirror.state
        for q, qd in ((state.joint_q, state.joint_qd), (state.body_q, state.body_qd)):
            position, velocity = q.numpy().copy(), qd.numpy().copy()
            velocity.flat[2] -= self.pull * dt
            position.flat[2] += velocity.flat[2] * dt
            q.assign(position)
            qd.assign(velocity)
        self.mirror.stepped()
        return NO_CONTACTS


class FreeFallKind(EngineKind):
    def new_engine(self, mirror, geometry, settings, observables):
        return FreeFall(mirror, settings)


@pytest.fixture
def free_fall(monkeypatch):
    kind = FreeFallKind(name="fall", options={"pull": Option("pull", 2.0, "Down.", unit="m/s²")})
    monkeypatch.setitem(sys.modules, "fall", SimpleNamespace(engine_kind=lambda device: kind))
    monkeypatch.setitem(ENGINES, "fall", EngineEntry("Free fall", "fall"))


def speed(run):
    return -run.frame().velocities[0, 2]


def test_an_engine_with_its_own_options_steps_seeks_and_is_saved(free_fall, tmp_path):
    run = Run(toy(falling), engine="fall", device="cpu")
    assert "iterations" not in run.options
    run.advance(100)
    run.set("pull", 6.0)
    run.advance(10)
    save_run(tmp_path / "fall.steelviz", run)
    for each in (run, load_run(tmp_path / "fall.steelviz")):
        assert speed(each) == pytest.approx((2.0 * 100 + 6.0 * 10) * DT, rel=1e-5)
        each.seek(70)
        assert speed(each) == pytest.approx(2.0 * 70 * DT, rel=1e-5)


def test_a_fork_onto_another_engine_says_which_options_it_leaves_out(free_fall):
    run = Run(toy(falling), settings={"iterations": 3}, device="cpu")
    run.advance(10)
    there = run.fork(engine="fall", settings={"pull": 1.0})
    there.advance(10)
    assert there.notes == ("iterations=3 is left out: the engine 'fall' lacks it",)
    back = there.fork(engine="steelviz")
    back.advance(10)
    assert speed(back) == pytest.approx((2 * G + 1.0) * 10 * DT, rel=1e-5)


class Brake(InputSource):
    """Stops the body at 0.1 s, and fails at 0.2 s."""

    capabilities = Capabilities(replays_inputs=True)

    def before_step(self, simulation):
        if simulation.clock.step == round(0.1 / DT):
            simulation.mirror.write("joint_qd", np.arange(6), np.zeros(6))
        if simulation.clock.step == round(0.2 / DT):
            raise SceneError("the brake broke")


def test_a_source_of_inputs_drives_a_run_and_its_forks():
    plain = toy(falling)
    scene = DrivenScene(**{f.name: getattr(plain, f.name) for f in fields(plain)}, inputs=Brake())
    run = Run(scene, device="cpu")
    run.advance(1000)
    fork = run.fork(5, {"iterations": 2})
    fork.advance(1000)
    for each in (run, fork):
        assert each.capabilities.replays_inputs
        assert (each.time, each.stopped.reason) == (pytest.approx(0.2), "the brake broke")
        assert speed(each) == pytest.approx(G * 0.1, rel=1e-5)
