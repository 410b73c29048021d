"""Many worlds: how they are laid out, what they take, and what is refused. And the stopwatch."""

from contextlib import nullcontext

import newton
import numpy as np
import pytest
import warp as wp

from like_a_gpu import lay_out_as_on_a_gpu
from rigs import Cfg, H, Rig, add_bob, add_box, add_parallelogram, at, new_builder, random_tree
from steelviz_solver import RowKind, SolverSteel
from steelviz_solver.data import allocation, inputs
from steelviz_solver.data.batch import ENOUGH_ROWS

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")
needs_cuda = pytest.mark.skipif(not wp.is_cuda_available(), reason="needs a CUDA device")
SORTED = {"deterministic": wp.DeterministicMode.RUN_TO_RUN}


def yard(boxes, seed=0):
    """A tree, a loop over two trees, and boxes in stacks of two."""
    builder = random_tree(seed, root="revolute")
    add_parallelogram(builder)
    for index in range(boxes):
        add_box(builder, at(2.0 + 0.5 * (index // 2), 0.01 * seed, 0.05 + 0.1 * (index % 2)))
    return builder


def yards(*boxes):
    builder = new_builder(ground=True)
    for seed, count in enumerate(boxes):
        builder.add_world(yard(count, seed))
    return builder


@pytest.mark.parametrize(
    "options",
    [
        {"row_schedule": "contact_then_internal", "enable_joint_limits": True},
        {"enable_bilateral_preelimination": True, "nesterov_momentum": True},
        {"velocity_iterations": 3, "enable_joint_velocity_limits": True, "drive_mode": "rows"},
    ],
    ids=str,
)
def test_worlds_swept_together_give_the_bits_of_a_thread_for_each(monkeypatch, options):
    """Batches that end for want of room, for their rows, and with the last world."""
    model = yards(1, 0, 3, 2, 2, 44, 4).finalize()
    together = Rig(model, pipeline=SORTED, **options)
    lay_out_as_on_a_gpu(monkeypatch)
    apart = Rig(model, pipeline=SORTED, **options)
    together.solver.tracing = apart.solver.tracing = True
    assert (together.run(20).qd == apart.run(20).qd).all()
    ours, theirs = together.solver.report().rows, apart.solver.report().rows
    assert np.bincount(ours.world).max() > ENOUGH_ROWS
    assert (ours.impulses == theirs.impulses).all()
    assert (ours.residuals == theirs.residuals).all()


def spread_out(owner, names):
    """Replace each array by a view of every other entry of a longer one."""
    for name in names:
        array = getattr(owner, name, None)
        if array is not None and array.ndim == 1:
            view = wp.zeros(2 * len(array), dtype=array.dtype, device=array.device)[::2]
            wp.copy(view, array)
            setattr(owner, name, view)


@pytest.mark.parametrize("captured", [False, True])
def test_strided_views_step_to_the_bits_of_plain_arrays(captured):
    seen = {"body_qdd", "contact_f"}
    plain, viewed = (Rig(yards(2, 1), observe=seen) for _ in range(2))
    spread_out(viewed.model, inputs.ModelArrays.vars)
    spread_out(viewed.control, inputs.Control.vars)
    spread_out(viewed.seen, seen)
    spread_out(viewed.state, inputs.State.vars)
    assert not viewed.state.joint_q.is_contiguous
    for rig in (plain, viewed):
        for push in (0.0, 0.3):
            wp.copy(rig.control.joint_f, wp.full(rig.model.joint_dof_count, push))
            rig.pipeline.collide(rig.state, rig.contacts)
            arguments = (rig.state, rig.state, rig.control, rig.contacts, H)
            with wp.ScopedCapture() if captured else nullcontext() as capture:
                for _ in range(3):
                    rig.solver.step(*arguments, observables=rig.seen)
            if captured:
                wp.capture_launch(capture.graph)
    for name in ("joint_q", "joint_qd", "body_q", "body_qd", *seen):
        assert (plain.read(name) == viewed.read(name)).all(), name


def test_on_a_gpu_neighbouring_threads_take_trees_of_one_size(monkeypatch):
    lay_out_as_on_a_gpu(monkeypatch)
    builder = new_builder()
    builder.replicate(yard(2), 64)
    solver = SolverSteel(builder.finalize())
    order = solver._buffers.work.tree_order.numpy()
    assert sorted(order) == list(range(5 * 64))
    dofs = np.diff(solver._host_plan.trees["slots"])[order].reshape(-1, 32)
    assert (dofs == dofs[:, :1]).all()


@pytest.mark.parametrize("interval", [1, 5])
def test_a_tree_of_many_blocks_responds_as_its_masses_say(interval):
    """Thirty masses of 1 kg on one rail, each on the last: a joint sees its two neighbours."""
    builder, joints = new_builder(gravity=0.0), []
    for index in range(30):
        rail = {"axis": (1, 0, 0), "limit_lower": -1.0, "limit_upper": 9.0}
        joints.append(builder.add_joint_prismatic(index - 1, add_bob(builder), **rail))
    builder.add_articulation(joints)
    builder.add_joint_ball(10, 27)
    limits = {"enable_joint_limits": True, "joint_limit_activation_gap": 2.0}
    rig = Rig(builder, update_mass_matrix_interval=interval, **limits).run(2)
    kinds = rig.solver.report().rows.kind
    masses = np.array([rig.solver.explain(row).effective_mass for row in range(len(kinds))])
    assert masses[kinds == RowKind.LIMIT] == pytest.approx([1.0] + [0.5] * 29, rel=1e-4)
    assert masses[kinds == RowKind.CLOSURE] == pytest.approx([0.5, 0.0, 0.0], rel=1e-4)


@pytest.mark.parametrize(
    ("worlds", "name", "value", "message"),
    [
        (1, "free_body_constraint_max", 10**9, "must be a whole number from 0 to 67108864"),
        (1, "iterations", 10**9, "must be a whole number from 0 to 10000"),
        (8192, "free_body_constraint_max", 2**23, "=8388608 in each of 8,192 worlds.* GiB"),
    ],
)
def test_what_cannot_be_held_is_refused_before_it_is_allocated(
    monkeypatch, worlds, name, value, message
):
    world, builder = new_builder(), new_builder()
    add_box(world, at())
    builder.replicate(world, worlds)
    solver = SolverSteel(builder.finalize(), free_body_constraint_max=8)
    key = solver.capture_key
    monkeypatch.setattr(allocation, "_filled", None)
    with pytest.raises(ValueError, match=message):
        setattr(solver, name, value)
    with pytest.raises(ValueError, match=message):
        SolverSteel(solver.model, **{name: value})
    assert (solver.capture_key, solver.free_body_constraint_max) == (key, 8)


def test_a_full_contact_buffer_has_room_for_every_row_that_its_contacts_can_have():
    """Each ball has one contact with all six rows, and one world has all the contacts."""
    builder, balls = new_builder(ground=True), new_builder()
    mode = newton.ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING
    rolls = Cfg(mu_torsional=0.01, mu_rolling=0.001, friction_mode=mode)
    for index in range(20):
        balls.add_shape_sphere(balls.add_body(xform=at(index, z=0.1)), radius=0.1, cfg=rolls)
    aloft = new_builder()
    add_box(aloft, at(z=9.0))
    for world in (aloft, balls, aloft):
        builder.add_world(world)
    rig = Rig(builder, pipeline={"rigid_contact_max": 20}).run(1)
    key = rig.solver.capture_key
    rig.solver.enable_angular_friction = True
    rows = rig.run(1).solver.report().rows
    assert rig.solver.capture_key == key
    buffers = rig.solver._buffers
    assert len(rows) == len(buffers.work.outcomes) - 3 * buffers.sizes.clamps == 6 * 20
    weight = 9.81 * rig.model.body_mass.numpy()[1]
    assert rows.impulse[rows.kind == RowKind.CONTACT] / H == pytest.approx(weight, rel=1e-3)


def test_a_warm_start_that_is_switched_on_later_has_the_last_impulses():
    """Only a solver with a warm start has room for one."""
    matching = {"contact_matching": "latest"}
    late, early = (Rig(yards(2, 3), pipeline=matching) for _ in range(2))
    early.solver.contact_warmstart, early.solver.contact_warmstart_decay = True, 0.0
    assert (late.run(5).qd == early.run(5).qd).all()
    assert not late.solver._buffers.work.last_impulses.size
    late.solver.contact_warmstart, early.solver.contact_warmstart_decay = True, 1.0
    assert (late.run(5).qd == early.run(5).qd).all()


def test_a_trace_that_cannot_be_indexed_is_refused_and_the_solver_goes_on():
    rig = Rig(yards(2), free_body_constraint_max=20_000)
    rig.solver.tracing = True
    with pytest.raises(ValueError, match=r"over 10,000 traced iterations, .* need"):
        rig.solver.iterations = 10_000
    assert rig.run(1).solver.report().rows.impulses.shape[1] == 12


def test_an_eager_step_follows_an_array_that_is_replaced_and_a_new_dt():
    builder = new_builder()
    add_box(builder, at())
    rig = Rig(builder)
    rig.step()
    rig.model.gravity = wp.array([(0.0, 0.0, 9.81)] * len(rig.model.gravity), dtype=wp.vec3)
    rig.step()
    assert rig.qd[2] == pytest.approx(0.0, abs=1e-6)
    for count in range(1, 21):  # more than are kept
        rig.step(count * H)
    assert rig.qd[2] == pytest.approx(9.81 * 210 * H, rel=1e-5)


def test_the_stopwatch_names_each_stage_and_changes_nothing():
    options = {"enable_sleeping": True, "update_mass_matrix_interval": 3}
    timed, plain = (Rig(yards(2, 3), **options) for _ in range(2))
    timed.solver.tracing = plain.solver.tracing = True
    for _ in range(3):
        timed.run(4), plain.run(4)
        seconds = timed.solver.profile(timed.state, timed.control, timed.contacts, H)
        assert (timed.qd == plain.qd).all()
        assert (timed.solver.report().rows.impulses == plain.solver.report().rows.impulses).all()
    assert list(seconds) == [
        *("kinematics", "contacts", "sleep", "free motion", "patches", "row list"),
        *("responses", "sweep", "spin", "reactions", "integration", "anchors"),
    ]
    assert min(seconds.values()) >= 0.0


@needs_cuda
def test_on_cuda_a_run_repeats_and_its_rows_come_in_the_order_of_the_cpu():
    rigs = []
    for device in ("cpu", "cuda", "cuda"):
        with wp.ScopedDevice(device):
            rigs.append(Rig(yards(*[4] * 40), pipeline=SORTED, enable_joint_limits=True).run(3))
    cpu, first, second = (rig.solver.report().rows for rig in rigs)
    assert (rigs[1].qd == rigs[2].qd).all()
    assert (first.impulse == second.impulse).all()
    for name in ("kind", "world", "bodies"):
        assert (getattr(first, name) == getattr(cpu, name)).all()


@needs_cuda
def test_on_cuda_a_checkpoint_and_the_stopwatch_leave_a_run_as_it_was():
    with wp.ScopedDevice("cuda"):
        rig, plain = (Rig(yards(2, 3), pipeline=SORTED).run(10) for _ in range(2))
        saved = rig.solver.checkpoint()
        rig.solver.profile(rig.state, rig.control, rig.contacts, H)
        rig.solver.reset(rig.state)
        rig.solver.restore(saved)
        assert (rig.run(10).qd == plain.run(10).qd).all()
