"""Odd models give a sound result or an error with a name, and never a silent NaN."""

import math
import warnings

import newton
import numpy as np
import pytest
import warp as wp

from rigs import G, H, Rig, add_bob, add_box, add_parallelogram, add_slider, at, edit, new_builder
from steelviz_solver import RowKind, SolverSteel

HINGE = {"axis": (0, 1, 0)}


def test_a_massless_tip_is_named_and_leaves_the_rest_as_it_was():
    def pendulum(tipped):
        builder = new_builder()
        bob = add_bob(builder, com=(0.3, 0, 0))
        joints = [builder.add_joint_revolute(-1, bob, **HINGE)]
        if tipped:
            joints.append(builder.add_joint_revolute(bob, builder.add_link(label="tip"), **HINGE))
        builder.add_articulation(joints)
        return builder

    with pytest.warns(newton.NewtonWarning, match="'tip'"):
        rig = Rig(pendulum(True))
    assert rig.run(60).q == pytest.approx([Rig(pendulum(False)).run(60).q[0], 0.0], abs=1e-6)


def test_a_massless_link_between_two_joints_is_sound():
    builder = new_builder()
    between, bob = builder.add_link(), add_bob(builder)
    slides = [
        builder.add_joint_prismatic(-1, between, axis=(0.6, 0, 0.8)),
        builder.add_joint_prismatic(between, bob, axis=(1, 0, 0)),
    ]
    builder.add_articulation(slides)
    assert Rig(builder).run(24).read("body_qd")[bob, :3] == pytest.approx([0, 0, -G / 10], abs=1e-5)


def test_two_joints_on_one_axis_move_their_body_as_one_would():
    builder = new_builder()
    between, bob = builder.add_link(), add_bob(builder)
    slides = [builder.add_joint_prismatic(p, c, axis=(0, 0, 1)) for p, c in ((-1, between), (0, 1))]
    builder.add_articulation(slides)
    assert Rig(builder).run(24).read("body_qd")[bob, 2] == pytest.approx(-G / 10, abs=1e-5)


@pytest.mark.filterwarnings("ignore::newton.NewtonWarning")
@pytest.mark.parametrize("eliminated", [False, True])
@pytest.mark.parametrize("cfm", [0.0, 1e-6])
def test_a_singular_loop_with_redundant_closures_stays_closed(eliminated, cfm):
    builder = new_builder()
    pin = add_parallelogram(builder, angle=math.pi / 2)  # all three bars in one line
    builder.add_joint_ball(
        builder.joint_parent[pin],
        builder.joint_child[pin],
        parent_xform=at(0.4),
        child_xform=at(z=-0.5),
    )
    rig = Rig(builder, enable_bilateral_preelimination=eliminated, cfm=cfm, iterations=30).run(240)
    assert np.isfinite(rig.qd).all()
    assert np.abs(rig.rows(RowKind.CLOSURE, "error")).max() < 1e-3


def test_rows_that_the_tree_already_holds_stay_in_the_table_with_no_impulse():
    builder = new_builder()
    add_parallelogram(builder)
    impulses = Rig(builder).run(5).rows(RowKind.CLOSURE, "impulse")
    assert (impulses != 0).tolist() == [True, False, True, False, False]


@pytest.mark.parametrize("ground", [False, True])
def test_a_model_with_no_bodies_steps(ground):
    rig = Rig(new_builder(ground=ground), observe={"solver_residual", "body_awake"})
    rig.solver.tracing = True
    rig.step()
    rig.solver.reset(rig.state)
    rig.solver.restore(rig.solver.checkpoint())
    rig.solver.check_constraint_capacity()
    assert len(rig.solver.report().rows) == 0


@pytest.mark.parametrize("dt", [0.0, -0.01, math.nan, math.inf])
def test_a_bad_step_is_refused(dt):
    builder = new_builder()
    add_slider(builder)
    with pytest.raises(ValueError, match="dt must be"):
        Rig(builder).step(dt)


@pytest.mark.parametrize(
    ("array", "named"),
    [
        ("body_mass", "body 'crate'"),
        ("joint_armature", "joint 'crate"),
        ("shape_material_mu", "shape"),
    ],
)
def test_a_value_that_is_not_finite_is_named(array, named):
    builder = new_builder()
    add_box(builder, at(), label="crate")
    rig = Rig(builder)
    edit(getattr(rig.model, array), 0, math.nan)
    with pytest.raises(ValueError, match=f"{array} .*(of|for) {named}"):
        rig.solver.notify_model_changed(newton.ModelFlags.ALL)
    with pytest.raises(ValueError, match=f"{array} .*(of|for) {named}"):
        SolverSteel(rig.model)


def test_a_joint_that_cannot_close_a_loop_is_named():
    builder = new_builder()
    add_slider(builder)
    with warnings.catch_warnings(action="ignore"):
        builder.add_joint_prismatic(-1, 0, label="strut")
    with pytest.raises(NotImplementedError, match="joint 'strut' is in no articulation"):
        Rig(builder)


def test_a_drive_that_steel_cannot_apply_is_named():
    builder = new_builder()
    builder.add_articulation([builder.add_joint_ball(-1, add_bob(builder), label="hip")])
    builder.joint_target_ke[0] = 10.0
    with pytest.warns(newton.NewtonWarning, match="ignores joint_target_ke of 'hip'"):
        Rig(builder)


def test_a_joint_that_touches_no_articulation_is_named_and_keeps_its_coordinates():
    builder = new_builder()
    builder.add_joint_revolute(-1, add_bob(builder), label="forgotten")
    with pytest.warns(newton.NewtonWarning, match="'forgotten', which touches no articulation"):
        rig = Rig(builder)
    edit(rig.state.joint_q, 0, 0.25)
    assert rig.run(2).q.tolist() == [0.25]


def test_a_contact_that_can_move_nothing_takes_no_impulse_without_cfm():
    builder = new_builder(ground=True)
    box = builder.add_link()
    builder.add_shape_box(box, hx=0.05, hy=0.05, hz=0.05)
    hinge = builder.add_joint_revolute(
        -1, box, axis=(0, 0, 1), parent_xform=at(z=0.049), collision_filter_parent=False
    )
    builder.add_articulation([hinge])
    builder.joint_qd[0] = 1.0
    rig = Rig(builder, cfm=0.0).run(24)
    assert rig.rows(RowKind.CONTACT, "impulse").tolist() == [0.0] * 4
    assert rig.q == pytest.approx([0.1])


def test_negative_joint_friction_is_named():
    builder = new_builder()
    add_slider(builder, friction=-1.0, label="rail")
    with pytest.raises(ValueError, match="joint_friction of joint 'rail' cannot be -1"):
        Rig(builder)


def test_a_disabled_tree_joint_is_named():
    builder = new_builder()
    add_slider(builder, label="rail")
    rig = Rig(builder)
    edit(rig.model.joint_enabled, 0, False)
    with pytest.raises(RuntimeError, match="'rail' is disabled"):
        rig.solver.check_constraint_capacity()
    with pytest.raises(NotImplementedError, match="'rail' is disabled"):
        SolverSteel(rig.model)


def test_a_contact_that_would_join_two_worlds_is_dropped_and_flagged():
    builder = new_builder(gravity=0.0)
    for x in (5.0, 0.09):
        world = new_builder()
        add_box(world, at(x))
        builder.add_world(world)
    add_box(builder, at())
    with pytest.warns(newton.NewtonWarning, match="cannot be solved") as caught:
        rig = Rig(builder).run(1)
    assert caught[0].filename.endswith("rigs.py")
    assert rig.solver.constraint_overflow.numpy().tolist() == [False, True, True]
    assert set(rig.solver.report().dropped.kind) == {RowKind.CONTACT}
    with pytest.raises(RuntimeError, match=r"worlds \[1\] and of global bodies"):
        rig.solver.check_constraint_capacity()


def test_reset_leaves_nothing_of_a_nan():
    builder = new_builder(ground=True)
    for level in range(2):
        add_box(builder, at(z=0.05 + 0.1 * level))
    options = {
        "contact_warmstart": True,
        "update_mass_matrix_interval": 7,
        "nesterov_momentum": True,
    }
    rig, clean = (
        Rig(
            builder, pipeline={"contact_matching": "latest"}, observe={"solver_residual"}, **options
        )
        for _ in range(2)
    )
    edit(rig.run(5).state.joint_qd, 0, math.nan)
    assert np.isnan(rig.run(1).read("solver_residual")[0])
    rig.run(8).write(joint_q=clean.q, joint_qd=clean.qd)
    rig.solver.reset(rig.state, wp.array([True, True], dtype=wp.bool))
    assert (rig.run(20, H).q == clean.run(20, H).q).all()


def test_a_gain_that_would_do_nothing_is_named_when_it_is_notified():
    builder = new_builder()
    builder.add_articulation([builder.add_joint_ball(-1, add_bob(builder), label="hip")])
    rig = Rig(builder)
    rig.model.joint_target_ke.fill_(5.0)
    with pytest.warns(newton.NewtonWarning, match="ignores joint_target_ke of 'hip'"):
        rig.solver.notify_model_changed(newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES)
    with warnings.catch_warnings(action="error"):  # only once
        rig.solver.notify_model_changed(newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES)


def test_the_automatic_capacity_counts_a_shape_in_the_world_of_its_body():
    builder = new_builder(ground=True)
    plate = builder.add_link()
    builder.add_articulation([builder.add_joint_prismatic(-1, plate, axis=(0, 0, 1))])
    for world in range(12):
        builder.begin_world()
        builder.add_shape_sphere(plate, xform=at(0.1 * world, z=0.019), radius=0.02)
        builder.end_world()
    rig = Rig(builder, friction_anchor_beta=0.0).run(1)
    assert len(rig.rows(RowKind.CONTACT, "impulse")) == 12
    rig.solver.check_constraint_capacity()
