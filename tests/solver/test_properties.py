"""What must hold for any model."""

import newton
import numpy as np
import pytest
import warp as wp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from like_a_gpu import lay_out_as_on_a_gpu
from rigs import Rig, add_box, at, new_builder, random_tree, turned
from steelviz_solver import RowKind

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")

few = settings(max_examples=8)
seeds = st.integers(0, 10_000)
options = st.fixed_dictionaries(
    {
        "iterations": st.integers(1, 16),
        "velocity_iterations": st.integers(0, 2),
        "friction_anchor_beta": st.sampled_from([None, 0.0]),
        "drive_mode": st.sampled_from(["augmented", "rows"]),
        "update_mass_matrix_interval": st.integers(1, 3),
        "enable_joint_limits": st.booleans(),
        "enable_bilateral_preelimination": st.booleans(),
        "nesterov_momentum": st.booleans(),
        "contact_warmstart": st.booleans(),
    }
)
SORTED = {"contact_matching": "latest", "deterministic": wp.DeterministicMode.RUN_TO_RUN}


def busy_world(seed):
    builder = random_tree(seed, root="free", closure="ball", ground=True)
    for index in range(2):
        add_box(builder, at(0.02 * index, 0, 1.3 + 0.11 * index, turned((1, 1, 1), 0.1 * index)))
    return builder


def bits(rig):
    return rig.state.joint_q.numpy().tobytes(), rig.state.joint_qd.numpy().tobytes()


def momentum(rig):
    model, poses, twists = rig.model, rig.read("body_q"), rig.read("body_qd")
    rotation = Rotation.from_quat(poses[:, 3:])
    centres = poses[:, :3] + rotation.apply(model.body_com.numpy().copy())
    linear = model.body_mass.numpy()[:, None] * twists[:, :3]
    own_spin = rotation.apply(twists[:, 3:], inverse=True)
    spin = rotation.apply(np.einsum("bij,bj->bi", model.body_inertia.numpy(), own_spin))
    return np.concatenate([linear.sum(axis=0), (spin + np.cross(centres, linear)).sum(axis=0)])


@few
@given(seeds)
def test_a_floating_tree_keeps_its_momentum_as_the_step_shrinks(seed):
    """Symplectic Euler in joint coordinates keeps it to first order in the step."""
    builder = random_tree(seed, root="free", passive=True, gravity=0.0)
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    drifts = []
    for steps in (50, 400):
        rig = Rig(builder)
        start = momentum(rig)
        drifts.append(np.linalg.norm(momentum(rig.run(steps, 0.25 / steps)) - start))
    assert drifts[1] < 2e-3 * np.linalg.norm(start)
    assert drifts[1] < drifts[0] / 4


@few
@given(seeds)
def test_colliding_boxes_keep_their_momentum(seed):
    rng = np.random.default_rng(seed)
    builder = new_builder(gravity=0.0)
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    for side in (-1, 1):
        add_box(builder, at(0.1 * side, *rng.uniform(-0.03, 0.03, 2), turned(rng.random(3), 0.5)))
        builder.joint_qd[-6:] = [-side * rng.uniform(0.5, 2), 0, 0, *rng.normal(size=3)]
    rig = Rig(builder)
    start, speed = momentum(rig), rig.qd[0]
    assert momentum(rig.run(60)) == pytest.approx(start, abs=1e-5)
    assert rig.qd[0] < speed - 0.1


@few
@given(seeds, options)
def test_impulses_stay_within_their_bounds(seed, chosen):
    rig = Rig(busy_world(seed), pipeline=SORTED, **chosen | {"friction_anchor_beta": 0.0})
    rows = rig.run(60).solver.report().rows
    assert rows.impulse[rows.kind == RowKind.CONTACT].max() > 0.0
    assert (rows.impulse[np.isin(rows.kind, (RowKind.CONTACT, RowKind.LIMIT))] >= 0.0).all()
    mu = rig.model.shape_material_mu.numpy()
    shapes = rig.contacts.rigid_contact_shape0.numpy(), rig.contacts.rigid_contact_shape1.numpy()
    for row in np.flatnonzero((rows.kind == RowKind.FRICTION) & (rows.part == 0)):
        mean = sum(mu[shape[rows.contact[row]]] for shape in shapes) / 2
        assert np.hypot(*rows.impulse[row : row + 2]) <= mean * rows.impulse[row - 1] * (1 + 1e-5)
    efforts = rig.model.joint_effort_limit.numpy()
    for row in np.flatnonzero(rows.kind == RowKind.DRIVE):
        assert abs(rows.impulse[row]) <= efforts[rig.solver.explain(row).dofs[0]] / 240 * 1.00001


@few
@given(seeds, options)
def test_a_world_does_not_depend_on_its_neighbours(seed, chosen):
    chosen = chosen | {"articulation_constraint_max": 256}
    alone, crowd = new_builder(), new_builder()
    alone.add_world(busy_world(seed))
    for other in (seed + 1, seed, seed + 2):
        crowd.add_world(busy_world(other))
    alone, crowd = (Rig(builder, pipeline=SORTED, **chosen).run(70) for builder in (alone, crowd))
    in_middle = crowd.model.body_world.numpy() == 1
    assert (crowd.read("body_q")[in_middle] == alone.read("body_q")).all()


@few
@given(seeds, options)
def test_a_run_repeats_and_tracing_changes_no_bit(seed, chosen):
    plain, again, traced = (Rig(busy_world(seed), pipeline=SORTED, **chosen) for _ in range(3))
    traced.solver.tracing = True
    for _ in range(60):
        again.step()  # with no graph
    assert bits(plain.run(60)) == bits(again) == bits(traced.run(60))
    rows = traced.solver.report().rows
    assert rows.residuals.shape[1] == chosen["iterations"] + chosen["velocity_iterations"]
    assert (rows.residuals[:, -1] == plain.solver.report().rows.residual).all()
    assert (rows.impulses[:, -1] == rows.impulse).all()


@few
@given(seeds, options)
def test_a_checkpoint_restores_a_fresh_solver_exactly(seed, chosen):
    rig = Rig(busy_world(seed), pipeline=SORTED, **chosen).run(55)
    fresh = type(rig.solver)(rig.model, **chosen)
    fresh.restore(rig.solver.checkpoint())
    out = rig.model.state()
    for _ in range(5):
        rig.pipeline.collide(rig.state, rig.contacts)
        fresh.step(rig.state, out, rig.control, rig.contacts, 1 / 240)
        rig.solver.step(rig.state, rig.state, rig.control, rig.contacts, 1 / 240)
        assert out.joint_qd.numpy().tobytes() == rig.state.joint_qd.numpy().tobytes()


def test_the_layout_and_threads_of_a_gpu_give_the_same_bits(monkeypatch):
    """A batch for each world, and contacts gathered out of order."""
    builder = new_builder()
    for seed in range(3):
        builder.add_world(busy_world(seed))
    chosen = {"enable_bilateral_preelimination": True, "nesterov_momentum": True}
    pipeline = {"rigid_contact_max": 160}
    plain = Rig(builder, pipeline=pipeline, **chosen)
    lay_out_as_on_a_gpu(monkeypatch)
    wide = Rig(builder, pipeline=pipeline, **chosen)
    assert bits(plain.run(70)) == bits(wide.run(70))
    assert wide.contacts.rigid_contact_count.numpy()[0] > 22  # three for some of its 11 threads
    assert (plain.solver.report().rows.impulse == wide.solver.report().rows.impulse).all()


@few
@given(seeds)
def test_bodies_are_where_newtons_kinematics_puts_them(seed):
    rig = Rig(random_tree(seed)).run(20)
    expected = rig.model.state()
    newton.eval_fk(rig.model, rig.state.joint_q, rig.state.joint_qd, expected)
    assert rig.read("body_q") == pytest.approx(expected.body_q.numpy(), abs=1e-5)
    assert rig.read("body_qd") == pytest.approx(expected.body_qd.numpy(), abs=1e-4)
