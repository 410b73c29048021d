"""A NaN stays in its world, and `reset` leaves nothing of it."""

import numpy as np
import pytest
import warp as wp

from rigs import H, Rig, add_box, add_parallelogram, add_slider, at, new_builder, random_tree
from steelviz_solver import SolverSteel

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")

SORTED = {"contact_matching": "latest", "deterministic": wp.DeterministicMode.RUN_TO_RUN}
CARRYING = {
    "defaults": {},
    "warm anchors": {"contact_warmstart": True, "update_mass_matrix_interval": 7},
    "warm points": {"contact_warmstart": True, "friction_anchor_beta": 0.0},
    "sleeping": {"enable_sleeping": True, "sleep_quiet_time": 0.03, "contact_warmstart": True},
    "every stage": {
        "enable_bilateral_preelimination": True,
        "nesterov_momentum": True,
        "velocity_iterations": 2,
        "enable_joint_limits": True,
        "enable_joint_friction": True,
    },
}
WORLDS, SICK = 3, 1  # few enough to share a batch of the sweep


@pytest.fixture(scope="module")
def model():
    world = random_tree(0, root="free", closure="ball", ground=True)
    add_parallelogram(world)
    add_slider(world, target_ke=50.0, friction=1.0)
    add_box(world, at(3.0, z=1.95), half=(0.3, 0.3, 0.05), is_kinematic=True)
    for level in range(2):
        add_box(world, at(3.0, z=2.05 + 0.1 * level))
    builder = new_builder()
    builder.replicate(world, WORLDS)
    return builder.finalize()


def by_world(values):
    return values.reshape(WORLDS, -1)


def is_finite(array):
    names = array.dtype.names
    return all(is_finite(array[name]) for name in names) if names else np.isfinite(array).all()


@pytest.mark.parametrize("masked", [False, True], ids=["all worlds", "a captured mask"])
@pytest.mark.parametrize("options", CARRYING.values(), ids=CARRYING)
def test_a_world_that_is_reset_after_a_nan_steps_as_in_a_fresh_solver(model, options, masked):
    observe = SolverSteel.SUPPORTED_OBSERVABLES
    rig, healthy, fresh = (
        Rig(model, pipeline=SORTED, observe=observe, **options) for _ in range(3)
    )
    mask = wp.array(np.arange(WORLDS + 1) == SICK, dtype=wp.bool) if masked else None
    with wp.ScopedCapture() as reset:
        rig.solver.reset(rig.state, mask)
    q, qd = by_world(rig.run(50).q), by_world(rig.qd)
    rig.write(joint_qd=np.where(np.arange(WORLDS)[:, None] == SICK, np.nan, qd))
    healthy.run(50).write()
    assert np.isnan(by_world(rig.run(3).q)[SICK]).any()
    assert not all(map(is_finite, rig.solver.checkpoint().values()))
    others = np.arange(WORLDS) != SICK
    assert (by_world(rig.qd)[others] == by_world(healthy.run(3).qd)[others]).all()

    wp.capture_launch(reset.graph)
    assert all(map(is_finite, rig.solver.checkpoint().values()))
    q[others], qd[others] = by_world(rig.q)[others], by_world(rig.qd)[others]
    rig.write(joint_q=q, joint_qd=qd)
    fresh.write(joint_q=q, joint_qd=qd)
    healthy.write()
    chosen = SICK if masked else slice(None)
    for _ in range(25):
        rig.run(1), fresh.run(1)
        for name in ("joint_q", "joint_qd", "body_parent_f", "body_awake"):
            assert (by_world(rig.read(name))[chosen] == by_world(fresh.read(name))[chosen]).all()
    if masked:
        assert (by_world(rig.qd)[others] == by_world(healthy.run(25).qd)[others]).all()
    assert np.isfinite(rig.read("solver_residual")).all()


def test_a_nan_in_a_force_leaves_no_push_behind():
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.05))
    rig = Rig(builder, pipeline=SORTED, contact_warmstart=True).run(5)
    q = rig.q
    rig.write(joint_f=[np.inf, 0, -np.inf, 0, 0, 0])
    rig.run(2, H).solver.reset(rig.state)
    assert all(map(is_finite, rig.solver.checkpoint().values()))
    rig.write(joint_q=q, joint_qd=np.zeros(6), joint_f=np.zeros(6))
    assert rig.run(10).positions[0] == pytest.approx([0.0, 0.0, 0.05], abs=1e-4)
