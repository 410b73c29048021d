"""What a first start compiles, and where."""

import os
import uuid
from pathlib import Path

import newton
import numpy as np
import pytest
import warp as wp

from steelviz.sim.engines import warmup
from steelviz.sim.engines.collider import Collider
from steelviz.sim.state import kinematics
from steelviz.sources.opening import open_source
from steelviz_solver import SolverSteel, using_threads
from steelviz_solver.step_modules import FIRST_MODULES, step_modules


def new_modules(count):
    """Modules that no cache has."""

    def fill(out: wp.array[int]):
        out[0] = 7

    names = [f"first_start_{uuid.uuid4().hex}" for _ in range(count)]
    return [wp.kernel(fill, module=name, enable_backward=False) for name in names]


@pytest.fixture
def cpu(tmp_path, monkeypatch):
    device = wp.get_device("cpu")
    with warmup.compiling([], device):  # ends what an earlier test has begun ahead
        pass
    monkeypatch.setattr(wp.config, "kernel_cache_dir", str(tmp_path))
    return device


@pytest.mark.parametrize("threads", [1, 3])
def test_missing_modules_are_compiled_once(cpu, threads):
    kernels, told = new_modules(3), []
    modules = [kernel.module for kernel in kernels]
    assert not any(warmup.is_compiled(module, cpu) for module in modules)
    with using_threads(threads):
        for _ in range(2):
            with warmup.compiling(modules, cpu) as is_cold:
                told.append(is_cold)
            assert all(warmup.is_compiled(module, cpu) for module in modules)
    assert told == [True, False]
    for kernel in kernels:
        wp.launch(kernel, 1, [out := wp.zeros(1, int, cpu)], device=cpu)
        assert out.numpy()[0] == 7


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_what_was_begun_ahead_is_not_compiled_again(cpu, threads, monkeypatch, tmp_path):
    own, *modules = (kernel.module for kernel in new_modules(6))
    load, log = wp.Module.load, tmp_path / "loads"

    def noting(module, *arguments, **keywords):
        with log.open("a") as file:
            file.write(f"{module.name} {os.getpid()}\n")
        return load(module, *arguments, **keywords)

    monkeypatch.setattr(wp.Module, "load", noting)
    with using_threads(threads):
        for _ in range(2):  # as for each variant of a scene
            warmup.compile_ahead(modules[:3], cpu)
        with warmup.compiling(modules, cpu, own=[own]):
            assert warmup.is_compiled(own, cpu)
    names, processes = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    assert sorted(names) == sorted(module.name for module in (own, *modules))
    assert all(warmup.is_compiled(module, cpu) for module in modules)
    assert not any(Path("/proc", each).exists() for each in {*processes} - {str(os.getpid())})


def test_what_a_dying_process_leaves_is_compiled_at_its_launch(cpu, monkeypatch):
    (kernel,), here, load = new_modules(1), os.getpid(), wp.Module.load
    reading, writing = os.pipe()

    def load_or_die(*arguments, **keywords):
        return load(*arguments, **keywords) if os.getpid() == here else os._exit(1)

    monkeypatch.setattr(wp.Module, "load", load_or_die)
    with using_threads(2), warmup.compiling([kernel.module], cpu):
        os.close(writing)
        os.read(reading, 1)  # until the process has ended
        os.close(reading)
    assert not warmup.is_compiled(kernel.module, cpu)
    wp.launch(kernel, 1, [out := wp.zeros(1, int, cpu)], device=cpu)
    assert out.numpy()[0] == 7


@pytest.mark.parametrize("scene", ["loop-closure", "tether", "sleeping"])
def test_the_listed_modules_are_those_that_a_step_launches(scene, monkeypatch):
    model = open_source(scene, [0], device="cpu")[0].simulation.mirror.model
    solver, state = SolverSteel(model, enable_sleeping=scene == "sleeping"), model.state()
    arguments = (state, state, None, newton.CollisionPipeline(model).contacts(), 0.01)
    listed, launched, launch = step_modules(solver, *arguments), set(), wp.launch

    def noting(kernel, *others, **keywords):
        launched.add(kernel.module.name)
        return launch(kernel, *others, **keywords)

    monkeypatch.setattr(wp, "launch", noting)
    solver.step(*arguments)
    assert {module.name for module in listed} == launched
    assert listed[0].name == "steelviz_solver.solve.sweep"
    before_any_step = {"observe", "listing", "cache"}
    assert {
        module.name.split(".")[-1] for module in {*FIRST_MODULES} - {*listed}
    } == before_any_step


def test_the_listed_collision_modules_are_those_that_are_launched(monkeypatch):
    mirror = open_source("loop-closure", [0], device="cpu")[0].simulation.mirror
    collider, launched, launch = Collider(mirror, None, "disabled", None), set(), wp.launch
    [convex], beside = collider.modules()
    listed = {module.get_module_identifier(1) for module in (convex, *beside)}

    def noting(kernel, *others, **keywords):
        launch(kernel, *others, **keywords)
        launched.add(kernel.module.get_module_identifier(1))

    monkeypatch.setattr(wp, "launch", noting)
    collider.ready()
    assert "gjk" in convex.name
    assert listed <= launched


def test_a_model_with_no_convex_pair_lists_no_module_for_them():
    mirror = open_source("restitution", [0], device="cpu")[0].simulation.mirror
    assert Collider(mirror, None, "disabled", None).modules() == ([], [])


@pytest.mark.parametrize("scene", ["joint-types", "floating-base"])
def test_kinematics_have_newtons_bits_and_leave_its_backward_passes(scene):
    model = open_source(scene, [0], device="cpu")[0].simulation.mirror.model
    random = np.random.default_rng(0)
    for _ in range(20):
        ours, theirs = model.state(), model.state()
        for name in ("joint_q", "joint_qd"):
            values = random.uniform(-1.0, 1.0, len(getattr(ours, name))).astype(np.float32)
            for state in (ours, theirs):
                getattr(state, name).assign(values)
        kinematics.eval_fk(model, ours)
        newton.eval_fk(model, theirs.joint_q, theirs.joint_qd, theirs)
        kinematics.eval_ik(model, ours, ours.joint_q, ours.joint_qd)
        newton.eval_ik(model, theirs, theirs.joint_q, theirs.joint_qd)
        for name in ("body_q", "body_qd", "joint_q", "joint_qd"):
            assert getattr(ours, name).numpy().tobytes() == getattr(theirs, name).numpy().tobytes()
    assert wp.get_module(newton.eval_fk.__module__).options["enable_backward"]
