"""Any number of threads gives the bits of one, which are those of Newton's own pipeline."""

import gc
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import newton
import numpy as np
import pytest
import warp as wp

from rigs import H, Rig, add_ball, add_box, add_parallelogram, at, new_builder, turned
from steelviz_solver import get_threads, set_threads, using_threads
from steelviz_solver.compiling import PLAIN_OPTIONS
from steelviz_solver.threads import collision, count, pool

wp.set_module_options(PLAIN_OPTIONS)

WORLDS = 53
CONTACT_FIELDS = ("shape0", "shape1", "point0", "point1", "offset0", "normal", "margin1")
CASES = {
    "plain": {},
    "warm, asleep and observed": {
        "pipeline": {"contact_matching": "latest"},
        "observe": {"contact_f", "body_parent_f", "solver_residual"},
        "contact_warmstart": True,
        "enable_sleeping": True,
        "sleep_quiet_time": 0.01,
        "enable_bilateral_preelimination": True,
    },
    "velocity iterations": {"velocity_iterations": 2, "nesterov_momentum": True},
    "too many rows": {"free_body_constraint_max": 20},
    "too many primitive contacts": {"pipeline": {"rigid_contact_max": 150}},
    "too many convex contacts": {"pipeline": {"rigid_contact_max": 600}},
}


@pytest.fixture(scope="module")
def model():
    """Worlds that all differ, with a kinematic table that they share."""
    builder, rng = new_builder(ground=True), np.random.default_rng(0)
    add_box(builder, at(x=3.0, z=0.05), half=(0.3, 0.3, 0.05), is_kinematic=True)
    for _ in range(WORLDS):
        world = new_builder()
        add_parallelogram(world, angle=rng.uniform(0.1, 1.0))
        add_ball(world, at(x=3.0, z=0.15))
        for level in range(rng.integers(1, 5)):
            add_box(world, at(z=0.05 + 0.1 * level, rotation=turned((0, 0, 1), rng.uniform(0, 1))))
            add_ball(world, at(x=0.1 * level + 0.1, z=rng.uniform(0.05, 0.06)))
        builder.add_world(world)
    return builder.finalize()


def new_rig(model, threads, pipeline=None, **options):
    with using_threads(threads):
        return Rig(model, pipeline={"verify_buffers": False, **(pipeline or {})}, **options).run(1)


def all_of(rig):
    """Return the state, the contacts, the rows, the flags and what the solver carries."""
    contacts, solver = rig.contacts, rig.solver
    found = int(contacts.rigid_contact_count.numpy()[0])
    seen = [getattr(rig.seen, name, None) for name in ("contact_f", "body_parent_f")]
    return [
        rig.q,
        rig.qd,
        found,
        [getattr(contacts, f"rigid_contact_{name}").numpy()[:found] for name in CONTACT_FIELDS],
        asdict(solver.report()),
        solver.constraint_overflow.numpy(),
        solver.checkpoint(),
        [array.numpy() for array in seen if array is not None],
    ]


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
@pytest.mark.parametrize("case", CASES)
def test_any_number_of_threads_gives_the_same_bits(model, case):
    results = {}
    for threads in (1, 2, 3, 7):
        with using_threads(threads):
            rig = new_rig(model, threads, **CASES[case]).run(12)
            assert (pool.parts_for(WORLDS, model.joint_dof_count) > 1) == (threads > 1)
        results[threads] = all_of(rig)
        np.testing.assert_equal(results[threads], results[1])
    assert rig.solver.constraint_overflow.numpy().any() == case.startswith("too many")


def test_each_heavy_launch_of_newtons_pipeline_is_shared(model, monkeypatch):
    kernels = set()

    def noting(tasks):
        kernels.update(launch.kernel.func.__name__ for launch, _ in tasks)
        return pool.side_by_side(tasks)

    monkeypatch.setattr(collision, "side_by_side", noting)
    new_rig(model, 2)
    replaced = {"_nxn_broadphase_precomputed_pairs": "find_candidates"}
    assert kernels == {replaced.get(name, name) for name in collision._STAGES}


@pytest.mark.parametrize("immovable_pairs", [False, True])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_broad_phase_lists_the_pairs_of_newtons(model, threads, immovable_pairs):
    state, listed = model.state(), []
    state.body_q.numpy()[5] = np.nan
    state.body_q.numpy()[9, 0] = np.inf
    for kind in (newton.CollisionPipeline, collision.CollisionPipeline):
        pipeline = kind(model, include_static_kinematic_pairs=immovable_pairs)
        contacts = pipeline.contacts()
        with using_threads(threads), wp.ScopedCapture("cpu") as capture:
            pipeline.collide(state, contacts)
        wp.capture_launch(capture.graph)
        [found] = pipeline.broad_phase_pair_count.numpy()
        listed.append(pipeline.broad_phase_shape_pairs.numpy()[:found])
    assert WORLDS < len(listed[0]) < len(model.shape_contact_pairs)
    np.testing.assert_array_equal(listed[1], listed[0])


def test_steps_outside_a_graph_give_the_same_bits(model):
    with using_threads(3):
        rig = new_rig(model, 3)
        rig.step(), rig.step()
    np.testing.assert_equal(all_of(rig), all_of(new_rig(model, 1).run(2)))


def test_a_graph_keeps_all_that_it_needs(model):
    rig, alone = new_rig(model, 3), new_rig(model, 1).run(3)
    [graph], state = rig._graphs.values(), rig.state
    rig.solver.free_body_constraint_max = 1024  # the solver lets go of its buffers
    del rig
    gc.collect()
    litter = [np.full(2**power, -1) for power in range(3, 17) for _ in range(20)]
    with using_threads(3):
        for _ in range(3):
            wp.capture_launch(graph)
    assert (state.joint_q.numpy() == alone.q).all() and all(each.max() == -1 for each in litter)


def test_a_graph_that_may_be_saved_holds_no_address(model, monkeypatch):
    rig = new_rig(model, 3)
    with using_threads(3), wp.ScopedCapture(apic=True) as capture:
        rig.step(H)
    modules = (
        each["module_name"] for each in capture.graph._apic_capture.collected_modules.values()
    )
    assert not [name for name in modules if "threads" in name]


def test_two_python_threads_can_step_at_once(model):
    rigs = [new_rig(model, threads) for threads in (3, 3, 1)]
    with using_threads(3), ThreadPoolExecutor(3) as threads:
        first, second, alone = threads.map(lambda rig: rig.run(20).q, rigs)
    assert (first == alone).all() and (second == alone).all()


@wp.kernel
def _meet(arrived: wp.array[int]):
    wp.atomic_add(arrived, 0, 1)
    while wp.atomic_add(arrived, 0, 0) < 3:
        pass


def meet():
    """Return only if three threads run at once."""
    arrived = wp.zeros(1, dtype=int, device="cpu")
    with using_threads(3):
        pool.shared(wp.launch(_meet, 3, [arrived], device="cpu", record_cmd=True), 3).launch()
    return arrived.numpy()[0]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_threads_run_at_once_here_and_after_a_fork_and_let_the_program_end():
    program = """if True:
        import os, test_threads
        assert test_threads.meet() == 3
        if os.fork() == 0:
            os._exit(test_threads.meet())
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
    """
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": paths}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True, timeout=600)


def test_few_worlds_stay_on_one_thread():
    with using_threads(64):
        assert pool.parts_for(1, 10_000) == pool.parts_for(8, 8 * 35) == 1
        assert pool.parts_for(256, 256 * 35) == 64


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="needs an affinity")
@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        (None, {}, 6),
        ("0::/", {"cpu.max": "max 100000"}, 6),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/jobs/one", {"jobs/cpu.max": "200000 100000", "jobs/one/cpu.max": "max 100000"}, 2),
        ("0::/", {"cpu.max": "900000 100000"}, 6),
        ("2:cpu,cpuacct:/box", {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"}, 1),
        ("2:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 6),
    ],
)
def test_the_default_respects_the_affinity_and_the_quota(
    tmp_path, monkeypatch, groups, files, cores
):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(4, 10)))
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert count.usable_cores(tmp_path) == cores


def test_the_variable_sets_the_default_and_a_bad_number_changes_nothing(monkeypatch):
    with using_threads(1):
        monkeypatch.setenv("STEELVIZ_THREADS", "5")
        set_threads(None)
        for bad in (0, -1, 257, 1.5, True, "2"):
            with pytest.raises(ValueError, match="threads must be a whole number from 1 to 256"):
                set_threads(bad)
        monkeypatch.setenv("STEELVIZ_THREADS", "many")
        with pytest.raises(ValueError, match=r"STEELVIZ_THREADS must be .* not 'many'"):
            set_threads(None)
        assert get_threads() == 5
