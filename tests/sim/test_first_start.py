"""What a first start compiles, and where."""

import os
import uuid
from functools import partial
from pathlib import Path

import newton
import numpy as np
import pytest
import warp as wp

from steelviz.sim.engines import collider as colliding
from steelviz.sim.engines import warmup
from steelviz.sim.engines.collider import Collider
from steelviz.sim.engines.convex_kernel import is_cached, without_inlining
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


def heap(kinds, seed):
    """Shapes that touch, overlap deeply or nearly touch, half of them square to one another."""
    builder, random = newton.ModelBuilder(), np.random.default_rng(seed)
    builder.default_shape_cfg.gap = 0.01
    builder.add_ground_plane()
    hull = newton.Mesh.create_sphere(0.06, num_latitudes=4, num_longitudes=6)
    adders = {
        "box": partial(builder.add_shape_box, hx=0.05, hy=0.05, hz=0.05),
        "hull": partial(builder.add_shape_convex_hull, mesh=hull),
        "sphere": partial(builder.add_shape_sphere, radius=0.05),
        "capsule": partial(builder.add_shape_capsule, radius=0.04, half_height=0.03),
        "cylinder": partial(builder.add_shape_cylinder, radius=0.05, half_height=0.05),
        "cone": partial(builder.add_shape_cone, radius=0.05, half_height=0.05),
    }
    for number in range(120):
        place = 0.05 * random.integers(0, 9, 3) + random.normal(0.0, 0.002, 3) * (number % 2)
        turn = wp.quat_rpy(*map(float, random.uniform(-3.0, 3.0, 3) * (number % 2)))
        adders[random.choice(kinds)](builder.add_body(xform=wp.transform(place, turn)))
    return builder.finalize("cpu")


@pytest.mark.parametrize("kinds", ["box hull sphere", "box hull capsule cylinder cone"])
def test_the_kernel_that_compiles_sooner_gives_newtons_bits(kinds):
    for seed in range(5):
        model, found = heap(kinds.split(), seed), []
        for change in (lambda kernel: kernel, without_inlining):
            pipeline = newton.CollisionPipeline(model, rigid_contact_max=10_000)
            narrow, contacts = pipeline.narrow_phase, pipeline.contacts()
            narrow.narrow_phase_kernel = change(narrow.narrow_phase_kernel)
            pipeline.collide(model.state(), contacts)
            [count] = contacts.rigid_contact_count.numpy()
            names = ("shape0", "shape1", "point0", "point1", "normal")
            arrays = (getattr(contacts, f"rigid_contact_{name}") for name in names)
            found.append([array.numpy()[:count].tobytes() for array in arrays])
            assert is_cached(narrow.narrow_phase_kernel, model.device)
        assert 500 < count < 10_000
        assert found[0] == found[1]


@pytest.mark.parametrize(
    ("cached", "few_pairs", "is_put_off"), [(False, 99, True), (True, 99, False), (False, 0, False)]
)
def test_a_small_model_leaves_newtons_kernel_to_a_long_run(
    cached, few_pairs, is_put_off, monkeypatch
):
    mirror, later = open_source("loop-closure", [0], device="cpu")[0].simulation.mirror, []
    monkeypatch.setattr(colliding, "is_cached", lambda *_: cached)
    monkeypatch.setattr(colliding, "compile_for_later", later.append)
    monkeypatch.setattr(colliding, "_FEW_PAIRS", few_pairs)
    collider = Collider(mirror, None, "disabled", None)
    [convex], _ = collider.modules()
    collider.collide()
    assert (convex.name.endswith("_not_inlined"), later) == (is_put_off, [])
    for _ in range(5000):
        collider.ready()
    assert [f"{module.name}_not_inlined" for module in later] == [convex.name] * is_put_off


def test_a_module_for_later_is_compiled_by_another_process(cpu):
    [kernel] = new_modules(1)
    reading, writing = os.pipe()
    with using_threads(2):
        warmup.compile_for_later(kernel.module)
    os.close(writing)
    os.read(reading, 1)  # until the process has ended
    os.close(reading)
    assert warmup.is_compiled(kernel.module, cpu)
    assert not kernel.module.execs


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
