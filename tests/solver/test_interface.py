"""Options, graphs, notifications, resets and capacities."""

import inspect
import subprocess
import sys

import newton
import numpy as np
import pytest
import warp as wp
from newton import ModelFlags

from rigs import Cfg, G, Rig, add_box, add_parallelogram, add_slider, at, edit, new_builder
from steelviz_solver import OPTIONS, Effect, RowKind, SolverSteel, newton_differences
from steelviz_solver.data.records import field_types
from steelviz_solver.data.tuning import Tuning

MATCHED = {"contact_matching": "latest"}


def stacks(worlds=1, height=3):
    world = new_builder()
    for level in range(height):
        add_box(world, at(z=0.05 + 0.1 * level))
    builder = new_builder(ground=True)
    builder.replicate(world, worlds)
    return builder


def another_value(option):
    if option.type is bool:
        return not option.default
    if option.choices:
        return next(c for c in option.choices if c != option.default)
    return 100 if option.type is int else 0.125


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
def test_every_option_changes_between_two_steps_as_if_it_had_been_given():
    builder = stacks()
    add_parallelogram(builder)
    add_slider(builder, target_ke=50.0, friction=1.0, limit_lower=-0.001, velocity_limit=0.1)
    model = builder.finalize()
    for name, option in OPTIONS.items():
        value = another_value(option)
        if name == "warn_constraint_overflow":
            continue
        changed, given = Rig(model, pipeline=MATCHED), Rig(model, pipeline=MATCHED, **{name: value})
        changed.run(0)  # captures a graph under the old value
        key = changed.solver.capture_key
        setattr(changed.solver, name, value)
        held = getattr(changed.solver, name)
        assert getattr(held, "name", held) == value  # `deterministic` is Warp's enum
        assert option.effect is Effect.RECAPTURE or changed.solver.capture_key == key, name
        assert (changed.run(8).q == given.run(8).q).all(), name


def test_no_option_that_claims_an_effect_goes_unread():
    sizing = {name for name, option in OPTIONS.items() if option.effect is Effect.RECAPTURE}
    inert = {name for name, o in OPTIONS.items() if o.effect is Effect.IGNORED}
    assert set(OPTIONS) == set(field_types(Tuning)) | sizing | inert


def test_resizing_keeps_the_anchors_and_the_last_report():
    resized, steady = Rig(stacks()).run(20), Rig(stacks()).run(20)
    resized.solver.free_body_constraint_max = 900
    assert (resized.solver.report().rows.impulse == steady.solver.report().rows.impulse).all()
    assert (resized.run(20).q == steady.run(20).q).all()


@pytest.mark.parametrize(
    ("name", "value", "error", "message"),
    [
        ("iterations", -1, ValueError, "iterations must be a whole number from 0"),
        ("iterations", 2.5, ValueError, "iterations must be a whole number"),
        ("baumgarte", float("nan"), ValueError, "baumgarte must be a number"),
        ("drive_mode", "pd", ValueError, "'augmented' or 'rows'"),
        ("enable_sleeping", "yes", ValueError, "true or false"),
    ],
)
def test_a_bad_value_is_refused_by_name_and_changes_nothing(name, value, error, message):
    solver = Rig(stacks()).solver
    with pytest.raises(error, match=message):
        setattr(solver, name, value)
    assert getattr(solver, name) == OPTIONS[name].default
    with pytest.raises(error, match=message):
        SolverSteel(solver.model, **{name: value})


def test_the_constructor_names_every_option_with_its_default():
    """Isaac Lab passes only the options that it finds in this signature."""
    parameters = dict(inspect.signature(SolverSteel.__init__).parameters)
    del parameters["self"], parameters["model"]
    assert {p.kind for p in parameters.values()} == {inspect.Parameter.KEYWORD_ONLY}
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert defaults == {name: option.default for name, option in OPTIONS.items()}


def test_a_pair_of_options_that_newton_refuses_is_told():
    told = newton_differences(stacks().finalize(), {"solve_mode": "colored"})
    assert told == [
        "Newton refuses solve_mode='colored' together with "
        "articulated_contact_response='immediate'."
    ]


def test_the_plain_data_loads_neither_warp_nor_newton():
    code = (
        "import sys; from steelviz_solver import OPTIONS, RowKind, Rows, StepReport, kinds, option;"
        "sys.exit('warp' in sys.modules or 'newton' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_misspelt_option_gets_the_nearest_name():
    with pytest.raises(TypeError, match="did you mean 'iterations'"):
        Rig(stacks(), iteration=3)


def test_a_solver_built_before_its_pipeline_can_be_captured_at_once():
    model = stacks().finalize()
    solver = SolverSteel(model)
    pipeline, state = newton.CollisionPipeline(model), model.state()
    contacts = pipeline.contacts()
    with wp.ScopedCapture() as capture:
        pipeline.collide(state, contacts)
        solver.step(state, state, None, contacts, 1 / 240)
    wp.capture_launch(capture.graph)
    assert solver.report().rows.impulse.max() > 0.0


def test_a_graph_from_before_a_resize_keeps_to_the_options_that_fit_it():
    builder = new_builder()
    for _ in range(50):
        add_slider(builder, limit_lower=0.0)
    rig = Rig(builder, articulation_constraint_max=1)
    with wp.ScopedCapture() as capture:
        rig.step()
    rig.solver.enable_joint_limits = True
    wp.capture_launch(capture.graph)
    assert rig.qd == pytest.approx([-G / 240] * 50)


def test_with_no_control_the_models_own_arrays_are_read_even_when_replaced():
    builder = new_builder(gravity=0.0)
    add_slider(builder)
    rig = Rig(builder)
    rig.model.joint_f = wp.array([3.0], dtype=float)
    rig.solver.step(rig.state, rig.state, None, None, 1.0)
    assert rig.qd == pytest.approx([3.0])


def test_newtons_propagation_buffer_gives_contacts_room():
    options = {"articulated_contact_response": "propagation", "propagation_constraint_max": 64}
    rig = Rig(stacks(), free_body_constraint_max=1, **options).run(1)
    assert len(rig.solver.report().dropped) == 0


def test_warm_starting_asks_for_contact_matching():
    with pytest.raises(ValueError, match="contact_matching"):
        Rig(stacks(), contact_warmstart=True).step()


def test_a_step_allocates_nothing_and_reads_nothing_back(monkeypatch):
    rig = Rig(stacks(), observe=SolverSteel.SUPPORTED_OBSERVABLES, enable_sleeping=True).run(1)
    calls = []
    for method in ("numpy", "_init_new"):
        monkeypatch.setattr(wp.array, method, lambda *_, method=method, **__: calls.append(method))
    rig.solver.step(rig.state, rig.next, None, rig.contacts, 0.01, observables=rig.seen)
    assert calls == []


@pytest.mark.parametrize(
    ("array", "value", "flag", "acceleration"),
    [
        ("joint_armature", 1.0, ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES, -G / 2),
        ("joint_damping", 240.0, ModelFlags.JOINT_DOF_FORCE_PROPERTIES, -G / 2),
        ("joint_stiffness", 10.0, ModelFlags.JOINT_DOF_PROPERTIES, -G - 1.0),
        ("body_flags", int(newton.BodyFlags.KINEMATIC), ModelFlags.BODY_PROPERTIES, 0.0),
    ],
)
def test_a_cached_value_waits_for_its_notification_which_can_be_captured(
    array, value, flag, acceleration
):
    builder = new_builder()
    add_slider(builder)
    rig = Rig(builder)
    with wp.ScopedCapture() as notification:
        rig.solver.notify_model_changed(flag, world_mask=None)

    def measure():
        rig.write(joint_q=[0.1], joint_qd=[0.0])
        return rig.run(1).qd[0] * 240

    edit(getattr(rig.model, array), 0, value)
    rig.solver.notify_model_changed(ModelFlags.SHAPE_PROPERTIES)
    assert measure() == pytest.approx(-G)
    wp.capture_launch(notification.graph)
    assert measure() == pytest.approx(acceleration)


def test_friction_waits_for_its_notification():
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.05), cfg=Cfg(mu=0.0))
    builder.joint_qd[0] = 2.0
    rig = Rig(builder)
    edit(rig.model.shape_material_mu, slice(None), 0.1)
    assert rig.run(24).qd[0] == pytest.approx(2.0 - 0.5 * G * 0.1, abs=2e-3)
    rig.solver.notify_model_changed(ModelFlags.SHAPE_PROPERTIES)
    assert rig.run(24).qd[0] == pytest.approx(2.0 - 0.6 * G * 0.1, abs=2e-3)


def test_old_factors_last_for_their_interval_or_until_the_step_changes():
    builder = new_builder(gravity=0.0)
    add_slider(builder)
    rig = Rig(builder, update_mass_matrix_interval=3)
    rig.write(joint_f=[1.0])
    rig.run(1, 1.0)
    edit(rig.model.body_mass, 0, 2.0)
    assert [rig.run(1, 1.0).qd[0] for _ in range(3)] == pytest.approx([2.0, 3.0, 3.5])
    edit(rig.model.body_mass, 0, 4.0)
    assert rig.run(1, 2.0).qd[0] == pytest.approx(4.0)


def test_a_captured_reset_clears_the_chosen_world_alone():
    options = {"contact_warmstart": True, "iterations": 3}
    rig, untouched, fresh = (Rig(stacks(2), pipeline=MATCHED, **options) for _ in range(3))
    mask = wp.array([True, False, False], dtype=wp.bool)
    with wp.ScopedCapture() as reset:
        rig.solver.reset(rig.state, mask)
    fresh.write(joint_q=rig.run(30).q, joint_qd=rig.qd)
    wp.capture_launch(reset.graph)
    assert (rig.run(5).positions[:3] == fresh.run(5).positions[:3]).all()
    assert (rig.positions[3:] == untouched.run(35).positions[3:]).all()
    assert (rig.positions[:3] != untouched.positions[:3]).any()


def test_overflow_is_flagged_by_world_listed_and_kept_until_reset():
    builder = stacks(1, height=1)
    builder.add_world(stacks(1, height=0))
    for_two = new_builder()
    add_box(for_two, at(z=0.05))
    add_box(for_two, at(1.0, z=0.05))
    builder.add_world(for_two)
    rig = Rig(builder, free_body_constraint_max=10).run(1)
    report = rig.solver.report()
    assert rig.solver.constraint_overflow.numpy().tolist() == [False, False, True, False]
    assert report.usage[1].needed.tolist() == [8, 0, 16]  # four normals and two pairs for a box
    assert (report.rows.world == 2).sum() + len(report.dropped) == 16
    assert set(report.dropped.world) == {2}
    with pytest.raises(RuntimeError, match=r"\[2\]: free_body_constraint_max is 10, and 16"):
        rig.solver.check_constraint_capacity()

    rig.solver.free_body_constraint_max = 16
    assert len(rig.run(1).solver.report().dropped) == 0
    rig.solver.snapshot_constraint_status()
    rig.solver.reset(rig.state, wp.array([False, False, True, False], dtype=wp.bool))
    rig.solver.check_constraint_capacity()
    with pytest.raises(RuntimeError, match=r"worlds \[2\]"):
        rig.solver.check_constraint_capacity(snapshot=True)
    rig.solver.reset(rig.state)
    rig.solver.check_constraint_capacity(snapshot=True)


def test_a_closure_that_does_not_fit_is_dropped_whole():
    builder = new_builder()
    add_parallelogram(builder)
    report = Rig(builder, articulation_constraint_max=4).run(1).solver.report()
    assert len(report.rows) == 0
    assert report.dropped.kind.tolist() == [RowKind.CLOSURE] * 5


def test_a_full_contact_buffer_is_flagged():
    rig = Rig(stacks(), pipeline={"rigid_contact_max": 5, "verify_buffers": False}).run(1)
    with pytest.raises(RuntimeError, match="rigid_contact_max is 5"):
        rig.solver.check_constraint_capacity()


@pytest.mark.parametrize(
    ("name", "field"), [("first_anchor", None), ("anchors", "next"), ("anchors", "partner")]
)
def test_a_damaged_checkpoint_is_refused(name, field):
    solver = Rig(stacks()).run(5).solver
    saved = solver.checkpoint()
    (saved[name][field] if field else saved[name]).flat[0] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        solver.restore(saved)
    with pytest.raises(ValueError, match="of another model"):
        solver.restore(Rig(stacks(height=2)).solver.checkpoint())


def test_a_friction_row_is_explained_with_its_disk():
    rig = Rig(stacks(height=1), iterations=30)
    rig.solver.tracing = True
    first = np.flatnonzero(rig.run(5).solver.report().rows.kind == RowKind.FRICTION)[0]
    detail = rig.solver.explain(first)
    assert rig.solver.explain(detail.partner).partner == first
    assert detail.upper == pytest.approx(G / 240 / 2, rel=1e-3)  # μ = 1, and half of the load
    assert detail.uppers[-1] == pytest.approx(detail.upper)


def test_the_unbiased_residual_leaves_the_correction_out():
    builder = new_builder(gravity=0.0)
    add_slider(builder, limit_lower=0.01, limit_upper=np.inf)
    rig = Rig(builder, enable_joint_limits=True, iterations=1)
    rig.solver.tracing = True
    detail = rig.run(1).solver.explain(0)
    assert detail.position_bias == detail.bias == pytest.approx(-0.2 * 0.01 * 240)
    assert detail.residuals == pytest.approx([0.0], abs=1e-5)
    assert detail.unbiased_residuals == pytest.approx([0.2 * 0.01 * 240], rel=1e-4)


def test_what_would_not_carry_over_to_newton_is_told():
    builder = new_builder()
    add_parallelogram(builder)
    add_box(builder, at(), label="balloon", custom_attributes={"steel:disable_gravity": True})
    options = {"friction_combine": "max", "enable_bilateral_preelimination": True}
    told = " ".join(newton_differences(builder.finalize(), options))
    for part in ("friction_combine", "would not pre-eliminate", "'balloon'", "'pin'"):
        assert part in told
    assert newton_differences(stacks().finalize(), {"iterations": 3}) == []


@pytest.mark.skipif(not wp.is_cuda_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu():
    builder = stacks(8)
    add_parallelogram(builder)
    ends = []
    for device in ("cpu", "cuda"):
        with wp.ScopedDevice(device):
            pipeline = {"deterministic": wp.DeterministicMode.RUN_TO_RUN}
            ends.append(Rig(builder, pipeline=pipeline).run(60).positions)
    assert ends[1] == pytest.approx(ends[0], abs=1e-3)
