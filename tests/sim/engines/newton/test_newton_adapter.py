"""The adapter solves as Newton does, and adds live options and checkpoints."""

import inspect

import newton
import numpy as np
import pytest
import warp as wp

import newton_models as models
from rigs import G, H, Rig, add_parallelogram, edit, new_builder
from steelviz.sim.engines.newton import NEWTON_OPTIONS, NewtonSteel, private, unavailable_options
from steelviz_solver import RowKind

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")

STATE = ("joint_q", "joint_qd", "body_q", "body_qd")
CASES = {
    "default": (models.stack, {}),
    "warm": (models.robot_and_box, {"contact_warmstart": True, "update_mass_matrix_interval": 7}),
    "joint rows": (models.robot_and_box, models.ALL_JOINT_ROWS | {"velocity_iterations": 2}),
    "split": (
        models.robot_and_box,
        {"row_schedule": "contact_then_internal", "contact_friction_position_iterations": 3},
    ),
    "eliminated": (models.robot_and_box, {"enable_bilateral_preelimination": True}),
    "asleep": (models.stack, {"enable_sleeping": True, "sleep_quiet_time": 0.05}),
}


def rig_for(case, solver=NewtonSteel):
    build, options = CASES[case]
    return Rig(build(), solver, models.MATCHED, **options)


@pytest.mark.parametrize("case", CASES)
def test_in_place_captured_and_traced_it_gives_the_bits_of_plain_newton(case):
    plain, rig = rig_for(case, newton.solvers.SolverSteel), rig_for(case)
    rig.next = rig.state
    for tracing in (False, True):
        rig.solver.tracing = tracing
        np.testing.assert_array_equal(rig.run(40).qd, plain.run(40).qd)


@pytest.mark.parametrize("case", CASES)
def test_steps_repeat_bit_for_bit_after_a_restore(case):
    rig = rig_for(case).run(70)
    saved = rig.solver.checkpoint()
    state = {name: getattr(rig.state, name).numpy().copy() for name in STATE}

    def steps_from_there(solver):
        for name, values in state.items():
            getattr(rig.state, name).assign(values)
        rig.state.body_f.assign(
            np.full((rig.model.body_count, 6), 0.01, np.float32) * (case != "asleep")
        )
        for _ in range(10):  # on the contacts of the step before, so that the pipeline has no part
            solver.step(rig.state, rig.state, rig.control, rig.contacts, H)
        return rig.qd, solver.report().rows.impulse

    expected = steps_from_there(rig.solver)
    for solver in (rig.solver, NewtonSteel(rig.model, **CASES[case][1])):
        solver.restore(saved)
        for values, wanted in zip(steps_from_there(solver), expected, strict=True):
            np.testing.assert_array_equal(values, wanted)


@pytest.mark.parametrize("case", CASES)
def test_tracing_changes_no_bit_of_the_report(case):
    plain, traced = rig_for(case), rig_for(case)
    traced.solver.tracing = True
    for _ in range(40):
        for field in ("impulse", "residual"):
            values = (getattr(rig.run(1).solver.report().rows, field) for rig in (plain, traced))
            np.testing.assert_array_equal(*values)


def test_a_checkpoint_of_another_model_is_refused():
    with pytest.raises(ValueError, match="another model"):
        rig_for("default").solver.restore(Rig(models.gears(), NewtonSteel).solver.checkpoint())


@pytest.mark.parametrize("case", ["default", "warm", "asleep"])
def test_a_new_solver_carries_on_where_the_old_one_was(case):
    """More room changes no result, unless the anchors, the warm start or sleep are lost."""
    build, options = CASES[case]
    options = options | {"update_mass_matrix_interval": 1}
    steady, rebuilt = (Rig(build(), NewtonSteel, models.MATCHED, **options).run(90) for _ in "ab")
    rebuilt.solver.free_body_constraint_max = 600
    rebuilt.solver.reserve_contacts(rebuilt.contacts.rigid_contact_max + 100)
    np.testing.assert_array_equal(rebuilt.run(5).qd, steady.run(5).qd)


@pytest.mark.parametrize(("name", "value"), [("iterations", 1), ("relaxation", 0.5)])
def test_an_option_changes_between_two_steps(name, value):
    changed, built = (
        Rig(models.stack(), NewtonSteel),
        Rig(models.stack(), NewtonSteel, **{name: value}),
    )
    changed.run(0)  # a graph of the old value
    setattr(changed.solver, name, value)
    assert getattr(changed.solver, name) == value
    np.testing.assert_array_equal(changed.run(5).qd, built.run(5).qd)


def test_the_last_step_and_the_overflow_outlast_a_change():
    rig = Rig(models.box_on_the_ground(), NewtonSteel, free_body_constraint_max=3).run(1)
    rig.solver.free_body_constraint_max = 64
    assert len(rig.solver.report().dropped) and rig.solver.constraint_overflow.numpy()[0]
    assert not len(rig.run(1).solver.report().dropped)
    rig.solver.reset(rig.state)
    assert not rig.solver.constraint_overflow.numpy().any()


def test_observables_outlast_a_change():
    kinds = {"contact_f", "body_awake"}
    rig = Rig(models.box_on_the_ground(), NewtonSteel, models.MATCHED, observe=kinds)
    rig.solver.configure(enable_sleeping=True, sleep_quiet_time=0.05)
    assert not rig.run(60).read("body_awake").any()
    rig.solver.enable_sleeping = False
    assert rig.run(30).read("body_awake").all()
    assert abs(rig.read("contact_f")[:, 2].sum()) == pytest.approx(G, rel=1e-3)
    with pytest.raises(NotImplementedError, match="body_qdd"):
        rig.solver.observables({"body_qdd"})


def test_a_notification_reaches_newton():
    rig = Rig(models.box_on_the_ground(), NewtonSteel).run(1)
    edit(rig.model.shape_material_mu, slice(None), 0.0)
    rig.solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES)
    rig.write(joint_qd=[1.0, 0, 0, 0, 0, 0])
    assert rig.run(10).qd[0] == pytest.approx(1.0, abs=1e-6)


def test_each_option_is_newtons_or_is_unavailable():
    keywords = inspect.signature(newton.solvers.SolverSteel.__init__).parameters
    unavailable = unavailable_options(wp.get_device("cpu"))
    assert set(NEWTON_OPTIONS) - set(keywords) <= set(unavailable) <= set(NEWTON_OPTIONS)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"friction_combine": "max"}, "always averages"),
        ({"nesterov_momentum": True}, "only on CUDA"),
        ({"articulated_contact_response": "propagation"}, "cannot read"),
        ({"enable_sleeping": True, "velocity_iterations": 1}, "(?i)sleeping"),
        ({"free_body_constraint_max": 0}, "free_body_constraint_max"),
        ({"iterations": -1}, "whole number"),
    ],
)
def test_what_newton_cannot_do_is_refused_and_changes_nothing(changes, reason):
    with wp.ScopedDevice("cpu"):
        rig = Rig(models.box_on_the_ground(), NewtonSteel)
    key = rig.solver.capture_key
    with pytest.raises((ValueError, NotImplementedError), match=reason):
        rig.solver.configure(baumgarte=0.5, **changes)
    assert (rig.solver.capture_key, rig.solver.baumgarte) == (key, 0.2)
    assert len(rig.run(1).rows(RowKind.CONTACT, "impulse")) == 4


def test_a_closure_between_two_articulations_is_refused():
    builder = new_builder()
    add_parallelogram(builder)
    with pytest.raises(NotImplementedError, match="joint 'pin' connects articulations"):
        Rig(builder, NewtonSteel)


def test_what_newton_ignores_is_told():
    options = {"enable_bilateral_preelimination": True}
    rig = Rig(models.gears(), NewtonSteel, **options)
    assert rig.solver.notes() == ()
    rig.solver.velocity_iterations = 1
    edit(rig.model.steel.disable_gravity, 1, True)
    rig.run(1).solver.report()
    edit(rig.model.steel.disable_gravity, 1, False)
    warning, ignored = rig.solver.notes()
    assert "pre-elimination is disabled" in warning
    assert f"disable_gravity: that of {rig.model.body_label[1]!r} does nothing" in ignored


@pytest.mark.parametrize("name", ["jacobian", "mimic_dof"])
def test_another_newton_is_told_which_version_is_needed(monkeypatch, name):
    table = private._ALWAYS if name == "jacobian" else private._WHERE_PRESENT["_mimic_slot"]
    monkeypatch.setitem(table, name, "_renamed")
    with pytest.raises(NotImplementedError, match=r"needs Newton 1\.9.*has no _renamed"):
        Rig(models.gears(), NewtonSteel)
