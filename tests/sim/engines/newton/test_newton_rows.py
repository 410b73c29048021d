"""Newton's rows, against statics and against our solver's."""

import newton
import numpy as np
import pytest

import newton_models as models
from rigs import G, H, Rig, add_bob, add_box, add_slider, at, edit, new_builder, random_tree
from steelviz.sim.engines.newton import NewtonSteel
from steelviz_solver import RowKind, SolverSteel

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")

CASES = {
    "stack": (models.stack, {}),
    "point friction": (models.stack, {"friction_anchor_beta": 0.0}),
    "soft": (models.stack, {"contact_regularization": 0.5}),
    "refined": (models.stack, {"velocity_iterations": 2}),
    "gears": (models.gears, {}),
    "eliminated gears": (models.gears, {"enable_bilateral_preelimination": True}),
    "robot": (models.robot_and_box, {"enable_joint_limits": True, "drive_mode": "rows"}),
    "eliminated robot": (
        models.robot_and_box,
        {"enable_joint_limits": True, "enable_bilateral_preelimination": True},
    ),
    "contacts first": (models.robot_and_box, {"row_schedule": "contact_then_internal"}),
    "phased": (models.robot_and_box, {"row_schedule": "phased", "enable_joint_limits": True}),
    "weld": (
        lambda: random_tree(3, closure="fixed"),
        {"drive_mode": "rows", "velocity_iterations": 2},
    ),
    "worlds": (models.two_worlds, {"enable_joint_limits": True}),
}


def both(build, steps=20, **options):
    """The two engines, each after the same traced step from the same state."""
    ours, theirs = (Rig(build(), solver, **options) for solver in (SolverSteel, NewtonSteel))
    ours.run(steps)
    ours.solver.reset(ours.state)
    theirs.write(joint_q=ours.q, joint_qd=ours.qd)
    for rig in (ours, theirs):
        rig.solver.tracing = True
        rig.step()
    return ours.solver, theirs.solver


def assert_same_places(ours, theirs):
    for field in ("kind", "world", "bodies", "joint", "contact", "part", "angular"):
        np.testing.assert_array_equal(getattr(theirs, field), getattr(ours, field), field)


def as_vectors(rows, impulses):
    """The engines take different tangents, so a friction pair is compared as one vector."""
    vectors = impulses[..., None] * rows.direction[:, None]
    first = np.flatnonzero((rows.kind == RowKind.FRICTION) & (rows.part == 0))
    vectors[first] = vectors[first + 1] = vectors[first] + vectors[first + 1]
    return vectors


def assert_close(actual, expected, floor):
    """Within float32 rounding of the largest value, which the sweep hands on to the others."""
    np.testing.assert_allclose(
        actual, expected, atol=floor + 2e-3 * np.abs(expected).max(initial=0)
    )


@pytest.mark.parametrize("case", CASES)
def test_rows_match_ours_after_every_sweep(case):
    build, options = CASES[case]
    ours, theirs = (solver.report().rows for solver in both(build, iterations=3, **options))
    assert len(ours) and theirs.impulses.shape == ours.impulses.shape
    assert_same_places(ours, theirs)
    np.testing.assert_allclose(theirs.point, ours.point, atol=1e-4)
    np.testing.assert_allclose(theirs.error, ours.error, atol=1e-5)
    assert_close(as_vectors(theirs, theirs.impulses), as_vectors(ours, ours.impulses), 1e-6)
    alone = ours.kind != RowKind.FRICTION  # a pair's residual depends a little on its tangents
    assert_close(theirs.residuals[alone], ours.residuals[alone], 1e-5)
    np.testing.assert_allclose(theirs.residuals, ours.residuals, rtol=1.0, atol=1e-3)
    np.testing.assert_array_equal(theirs.impulse, theirs.impulses[:, -1])
    np.testing.assert_array_equal(theirs.residual, theirs.residuals[:, -1])


@pytest.mark.parametrize("case", ["stack", "soft", "gears", "robot", "weld", "worlds"])
def test_a_row_in_full_matches_ours(case):
    build, options = CASES[case]
    solvers = both(build, iterations=3, **options)
    for index, kind in enumerate(solvers[0].report().rows.kind):
        ours, theirs = (solver.explain(index) for solver in solvers)
        assert theirs.partner == ours.partner
        if kind == RowKind.FRICTION:
            assert_close(theirs.uppers, ours.uppers, 1e-5)
        elif ours.effective_mass:
            jacobians = np.zeros((2, solvers[0].model.joint_dof_count))
            jacobians[0, ours.dofs], jacobians[1, theirs.dofs] = ours.jacobian, theirs.jacobian
            assert_close(*jacobians, 1e-6)
            assert_close(theirs.unbiased_residuals, ours.unbiased_residuals, 1e-3)
            for field in (
                "bias",
                "position_bias",
                "compliance",
                "effective_mass",
                "lower",
                "upper",
            ):
                expected = pytest.approx(getattr(ours, field), rel=2e-3, abs=1e-3)
                assert getattr(theirs, field) == expected, (index, field)
    with pytest.raises(IndexError, match="no row 1000"):
        solvers[1].explain(1000)


def test_a_resting_box_is_carried_by_its_weight():
    rig = Rig(models.box_on_the_ground(), NewtonSteel, iterations=50).run(60)
    rows = rig.solver.report().rows
    np.testing.assert_allclose(rows.impulse @ rows.direction, [0, 0, G * H], atol=1e-5)
    assert rows.residual.max() < 1e-5
    assert rows.residuals.shape == (len(rows), 0)


def test_a_sliding_box_has_its_friction_on_the_rim_of_the_disk():
    rig = Rig(models.box_on_the_ground(mu=0.2), NewtonSteel, iterations=50)
    mu = rig.model.shape_material_mu.numpy().mean()
    rig.write(joint_qd=[3.0, 4.0, 0, 0, 0, 0])
    rig.run(10)
    drag = rig.rows(RowKind.FRICTION, "impulse") @ rig.rows(RowKind.FRICTION, "direction")
    load = rig.rows(RowKind.CONTACT, "impulse").sum()
    np.testing.assert_allclose(drag, mu * load * np.array([-0.6, -0.8, 0.0]), atol=1e-4)
    assert rig.rows(RowKind.FRICTION, "residual").max() < 1e-3


def test_with_no_sweep_the_residual_is_the_speed_of_free_fall():
    builder = new_builder()
    add_slider(builder, limit_lower=0.0, limit_upper=1.0)
    rig = Rig(builder, NewtonSteel, enable_joint_limits=True, iterations=0).run(1)
    assert rig.rows(RowKind.LIMIT, "residual") == pytest.approx([G * H, 0.0])


@pytest.mark.parametrize("eliminate", [False, True])
def test_a_mimic_carries_what_statics_says(eliminate):
    """q₂ = -2·q₁ with 1 kg and 3 kg: a₁ = 5g/13, so the row gives the follower 3·(g - 2a₁)."""
    rig = Rig(models.gears(), NewtonSteel, enable_bilateral_preelimination=eliminate).run(1)
    assert rig.rows(RowKind.MIMIC, "impulse") == pytest.approx([9 / 13 * G * H], rel=1e-4)


def test_a_closure_is_told_in_newton_seconds_whatever_its_lever():
    builder = new_builder()
    bob = add_bob(builder, com=(1.0, 0.0, 0.0))
    builder.add_articulation([builder.add_joint_revolute(-1, bob, axis=(0, 1, 0))])
    builder.add_joint_ball(-1, bob, parent_xform=at(4.0), child_xform=at(4.0))
    rig = Rig(builder, NewtonSteel).run(1)
    assert rig.rows(RowKind.CLOSURE, "impulse") == pytest.approx([0, 0, G * H / 4], rel=1e-4)


def test_a_velocity_limit_has_a_row_for_each_sense():
    builder = new_builder()
    add_slider(builder, velocity_limit=0.1)
    capped = add_box(builder, at(1.0))
    rig = Rig(builder, NewtonSteel, enable_joint_velocity_limits=True, iterations=1)
    edit(rig.model.steel.rigid_body_max_linear_velocity, capped, 0.1)
    rows = rig.run(10).solver.report().rows
    assert (rows.kind == RowKind.VELOCITY_LIMIT).all() and len(rows) == 2 + 6
    for body in range(2):
        own = rows.bodies[:, 0] == body
        assert (rows.joint[own] == body).all()
        assert rows.impulse[own] @ rows.direction[own] == pytest.approx([0, 0, G * H], rel=1e-4)
    assert rows.residual.max() < 1e-6


@pytest.mark.parametrize("deterministic", [None, "RUN_TO_RUN"])
@pytest.mark.parametrize("room", [1, 6, 12, 30])
def test_dropped_rows_and_capacities_match_ours(room, deterministic):
    options = CASES["robot"][1] | {"deterministic": deterministic}
    capacities = {"articulation_constraint_max": room, "free_body_constraint_max": 5}
    solvers = both(models.robot_and_box, **options, **capacities)
    ours, theirs = (solver.report() for solver in solvers)
    assert len(ours.dropped)
    assert_same_places(ours.rows, theirs.rows)

    def listed(rows):
        return sorted(zip(rows.kind, rows.joint, rows.contact, rows.part, strict=True))

    assert listed(theirs.dropped) == listed(ours.dropped)
    for expected, usage in zip(ours.usage, theirs.usage, strict=True):
        assert (usage.option, usage.limit) == (expected.option, expected.limit)
        assert usage.needed.tolist() == usage.peak.tolist() == expected.needed.tolist()
    assert solvers[1].constraint_overflow.numpy()[0]


def test_every_row_that_was_needed_is_either_kept_or_dropped():
    capacities = {"articulation_constraint_max": 20, "free_body_constraint_max": 10}
    rig = Rig(models.robot_and_box(), NewtonSteel, **models.ALL_JOINT_ROWS, **capacities)
    edit(rig.model.steel.rigid_body_max_angular_velocity, -1, 5.0)
    report = rig.run(1).solver.report()
    assert RowKind.VELOCITY_LIMIT in report.dropped.kind
    assert len(report.rows) + len(report.dropped) == sum(u.needed[0] for u in report.usage[:2])


def test_a_contact_between_two_worlds_is_told_as_dropped():
    builder = new_builder(gravity=0.0)
    add_box(builder, at(z=0.099))
    for x in (5.0, 0.0):
        world = new_builder(gravity=0.0)
        add_box(world, at(x))
        builder.add_world(world)
    report = Rig(builder, NewtonSteel).run(1).solver.report()
    assert len(report.rows) == 0 and report.dropped.bodies.tolist() == [[0, 2]] * 4


def test_a_step_that_blew_up_is_read_without_a_warning(recwarn):
    rig = Rig(models.gears(), NewtonSteel, enable_bilateral_preelimination=True)
    rig.write(joint_qd=[np.nan, 0.0])
    assert np.isnan(rig.run(2).rows(RowKind.MIMIC, "residual")).all()
    assert not [warning for warning in recwarn if warning.category is RuntimeWarning]


@pytest.mark.parametrize("kinematic", [False, True])
def test_a_model_with_nothing_to_solve_has_no_rows(kinematic):
    builder = newton.ModelBuilder()
    builder.add_ground_plane()
    if kinematic:
        add_box(builder, at(), is_kinematic=True)
    rig = Rig(builder, NewtonSteel)
    rig.solver.tracing = True
    assert len(rig.solver.report().rows) == len(rig.run(2).solver.report().rows) == 0
