"""The GPU's kernels, with 32 lanes for each world, against the CPU's serial sweep."""

import numpy as np
import pytest
import warp as wp

from like_a_gpu import solve_as_on_a_gpu
from rigs import Cfg, Rig, add_box, add_parallelogram, at, new_builder, random_tree
from steelviz_solver.data import allocation
from steelviz_solver.data.batch import ENOUGH_ROWS
from steelviz_solver.data.plan import BLOCK
from steelviz_solver.lanes import SHARED_WORDS

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")
SORTED = {"deterministic": wp.DeterministicMode.RUN_TO_RUN, "contact_matching": "latest"}


def yards(*boxes):
    """In each world: a tree, a loop over two trees, and so many boxes in stacks of two."""
    builder = new_builder(ground=True)
    for seed, count in enumerate(boxes):
        world = random_tree(seed, root="revolute")
        add_parallelogram(world)
        for index in range(count):
            place = at(2.0 + 0.5 * (index // 2), 0.01 * index, 0.05 + 0.1 * (index % 2))
            add_box(world, place, cfg=Cfg(mu_torsional=0.01, mu_rolling=0.001))
            world.joint_qd[-6:] = [0.3, 0.1 * index, 0.0, 0.0, 0.0, 2.0]
        builder.add_world(world)
    return builder.finalize(device="cpu")


def compare_steps(monkeypatch, model, steps, **options):
    """Each step starts both from the same bits. Only the fusing of products may differ."""
    serial = Rig(model, pipeline=SORTED, **options)
    solve_as_on_a_gpu(monkeypatch)
    together = Rig(model, pipeline=SORTED, **options)
    serial.solver.tracing = together.solver.tracing = True
    for _ in range(steps):
        together.state.assign(serial.state)
        together.solver.restore(serial.solver.checkpoint())
        one, other = (rig.run(1).solver.report().rows for rig in (serial, together))
        assert together.qd == pytest.approx(serial.qd, abs=1e-5)
        for name in ("impulse", "impulses", "residual", "residuals"):
            np.testing.assert_allclose(getattr(other, name), getattr(one, name), atol=1e-5)
    return one


@pytest.mark.parametrize(
    "options",
    [
        {"enable_angular_friction": True, "contact_warmstart": True},
        {"row_schedule": "contact_then_internal", "enable_joint_limits": True},
        {"enable_bilateral_preelimination": True, "nesterov_momentum": True},
        {"velocity_iterations": 3, "enable_joint_velocity_limits": True, "drive_mode": "rows"},
        {"friction_mode": "bisection", "friction_anchor_beta": 0.0},
        {"update_mass_matrix_interval": 3, "relaxation": 0.7},
    ],
    ids=str,
)
def test_lanes_give_the_result_of_the_serial_sweep(monkeypatch, options):
    compare_steps(monkeypatch, yards(1, 0, 3, 2, 2, 6, 4, 1, 2), 4, **options)


def test_so_they_do_in_a_world_too_large_for_shared_memory(monkeypatch):
    rows = compare_steps(monkeypatch, yards(1, SHARED_WORDS // BLOCK + 1, 2), 2)
    assert np.bincount(rows.world).max() > ENOUGH_ROWS


def test_so_they_do_where_the_worlds_take_turns_with_the_scratch(monkeypatch):
    monkeypatch.setattr(allocation, "gpu_batches", lambda worlds, device: 2)
    rows = compare_steps(monkeypatch, yards(1, 4, 0, 2, 3), 2)
    assert set(rows.world) == set(range(5))


def test_a_limit_is_found_in_a_long_run_of_open_ones(monkeypatch):
    """A whip of 24 links, whose tip is struck so that some of its 48 limits close in each step."""
    builder, parent, joints = new_builder(), -1, []
    for _ in range(24):
        link = builder.add_link()
        builder.add_shape_box(link, hx=0.05, hy=0.01, hz=0.01, cfg=Cfg(has_shape_collision=False))
        limits = {"limit_lower": -0.02, "limit_upper": 0.02}
        joints.append(builder.add_joint_revolute(parent, link, parent_xform=at(0.1), **limits))
        parent = link
    builder.add_articulation(joints)
    builder.joint_qd[17] = 20.0
    rows = compare_steps(monkeypatch, builder.finalize(device="cpu"), 3, enable_joint_limits=True)
    assert 0 < np.count_nonzero(rows.impulse) < len(rows) // 2
