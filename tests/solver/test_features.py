"""What Newton's solver lacks on the CPU, against analytic answers."""

import math

import newton
import numpy as np
import pytest
from newton import ShapeFrictionMode as Mode
from newton.sensors import SensorIMU

from rigs import (
    Cfg,
    G,
    H,
    Rig,
    add_ball,
    add_bob,
    add_box,
    add_parallelogram,
    add_slider,
    at,
    edit,
    new_builder,
)
from steelviz_solver import RowKind

RADIUS = 0.05


def ball_on_the_ground(velocity, **cfg):
    builder = new_builder(ground=True)
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    add_ball(builder, at(z=RADIUS), RADIUS, Cfg(**cfg))
    builder.joint_qd[:] = velocity
    return builder


@pytest.mark.parametrize("beta", [None, 0.0])
def test_spin_friction_brakes_with_its_coefficient_times_the_weight(beta):
    cfg = {"friction_mode": Mode.SLIDING_TORSIONAL, "mu_torsional": 0.01}
    builder = ball_on_the_ground([0, 0, 0, 0, 0, 30], **cfg)
    rig = Rig(builder, enable_angular_friction=True, friction_anchor_beta=beta).run(48)
    assert rig.qd[5] == pytest.approx(30 - 0.01 * G / (0.4 * RADIUS**2) * 0.2, rel=1e-3)
    assert len(rig.rows(RowKind.SPIN, "impulse")) == 1
    assert rig.run(48).qd[5] == pytest.approx(0.0, abs=1e-4)


def test_rolling_friction_brakes_a_rolling_ball_and_is_live():
    cfg = {"friction_mode": Mode.SLIDING_ROLLING, "mu_rolling": 0.005}
    with pytest.warns(newton.NewtonWarning, match="enable_angular_friction=True"):
        rig = Rig(ball_on_the_ground([1, 0, 0, 0, 1 / RADIUS, 0], **cfg))
    assert rig.run(24).qd[0] == pytest.approx(1.0, abs=1e-3)
    rig.solver.enable_angular_friction = True
    assert rig.run(120).qd[0] == pytest.approx(1 - 0.005 * G / (1.4 * RADIUS) * 0.5, abs=2e-3)
    assert len(rig.rows(RowKind.ROLLING, "impulse")) == 2


def test_a_torsional_patch_brakes_an_articulated_contact():
    builder = new_builder(ground=True)
    carriage, ball = add_bob(builder), builder.add_link()
    cfg = Cfg(mu=1.0, friction_mode=Mode.SLIDING_TORSIONAL, mu_torsional=0.0)
    radius = {"steel:min_torsional_patch_radius": 0.002}
    builder.add_shape_sphere(ball, radius=RADIUS, cfg=cfg, custom_attributes=radius)
    rail = builder.add_joint_prismatic(-1, carriage, axis=(0, 0, 1), parent_xform=at(z=RADIUS))
    builder.add_articulation([rail, builder.add_joint_revolute(carriage, ball, axis=(0, 0, 1))])
    builder.joint_qd[1] = 30.0
    rig = Rig(builder, enable_angular_friction=False).run(48)
    mass = rig.model.body_mass.numpy()
    braking = 0.002 * mass.sum() * G / (0.4 * mass[1] * RADIUS**2)
    assert rig.qd[1] == pytest.approx(30 - braking * 0.2, rel=1e-3)


@pytest.mark.parametrize(("coefficient", "dry"), [(0.0, 2.0), (0.3, 0.0), (0.1, 1.0)])
def test_joint_friction_grows_with_the_load(coefficient, dry):
    builder = new_builder()
    attribute = {"steel:joint_friction_load_coefficient": coefficient}
    add_slider(builder, axis=(1, 0, 0), friction=dry, custom_attributes=attribute)
    builder.joint_qd[0] = 2.0
    rig = Rig(builder, enable_joint_friction=True).run(120)
    assert rig.qd[0] == pytest.approx(2.0 - (dry + coefficient * G) * 0.5, abs=1e-4)


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 60},
        {"iterations": 2, "enable_bilateral_preelimination": True},
        {"iterations": 2, "enable_bilateral_preelimination": True, "velocity_iterations": 2},
        {"iterations": 2, "enable_bilateral_preelimination": True, "enable_joint_friction": True},
    ],
    ids=str,
)
def test_a_loop_of_two_articulations_swings_as_one_pendulum(options):
    builder = new_builder()
    add_parallelogram(builder, angle=0.1)
    inertia = 2 * (1e-3 + 0.25**2) + 2.0 * 0.5**2
    period = 2 * math.pi * math.sqrt(inertia / (G * (2 * 0.25 + 2.0 * 0.5))) * (1 + 0.1**2 / 16)
    rig = Rig(builder, **options).run(400, period / 800)
    assert rig.q[:3] == pytest.approx([-0.1, 0.1, -0.1], abs=2e-4)
    assert np.abs(rig.rows(RowKind.CLOSURE, "error")).max() < 1e-5


@pytest.mark.parametrize("eliminated", [False, True])
def test_a_chain_of_free_bodies_carries_its_weight_in_each_closure(eliminated):
    """Eighteen bilateral rows and a world parent: Newton would not pre-eliminate these."""
    builder = new_builder()
    for index in range(6):
        add_box(builder, at(z=-0.2 * index), cfg=Cfg(has_shape_collision=False))
        anchor = at(z=0.1) if index == 0 else at(z=-0.1)
        with pytest.warns(newton.NewtonWarning) if index == 0 else np.errstate():
            builder.add_joint_ball(index - 1, index, parent_xform=anchor, child_xform=at(z=0.1))
    if eliminated:
        with pytest.warns(newton.NewtonWarning, match="Newton's solver would not use it"):
            rig = Rig(builder, iterations=1, enable_bilateral_preelimination=True)
    else:
        rig = Rig(builder, iterations=300)
    lifts = rig.run(60).rows(RowKind.CLOSURE, "impulse")[2::3] / H
    assert lifts == pytest.approx(G * np.arange(6, 0, -1), rel=1e-3)
    assert rig.positions[-1, 2] == pytest.approx(-1.0, abs=1e-4)


def test_a_joint_equality_follows_its_polynomial_and_its_switch():
    builder = new_builder(gravity=0.0)
    builder.add_mjcf(
        """<mujoco><worldbody>
        <body><joint name="a" type="slide"/><geom size=".1" contype="0" conaffinity="0"/></body>
        <body><joint name="b" type="slide"/><geom size=".1" contype="0" conaffinity="0"/></body>
        </worldbody><equality><joint joint1="a" joint2="b" polycoef="0 0.5 1 0 0"/></equality>
        </mujoco>"""
    )
    builder.joint_qd[:] = [0.25, 0.5]
    rig = Rig(builder).run(120)
    assert rig.q[1] > 0.2
    assert rig.q[0] == pytest.approx(0.5 * rig.q[1] + rig.q[1] ** 2, abs=1e-4)
    edit(rig.model.mujoco.equality_constraint_enabled, 0, False)
    assert len(rig.run(1).solver.report().rows) == 0


@pytest.mark.parametrize(("pull", "hangs"), [(0.26, True), (0.24, False)])
def test_four_adhesive_corners_hold_a_box_only_above_a_quarter_of_its_weight(pull, hangs):
    builder = new_builder()
    sticky = {"steel:adhesion": pull * G}
    builder.add_shape_box(-1, xform=at(z=0.1), hx=0.2, hy=0.2, hz=0.05, custom_attributes=sticky)
    add_box(builder, at())
    fall = (1 - 4 * pull) * G * 0.25
    assert Rig(builder).run(60).qd[2] == pytest.approx(0.0 if hangs else -fall, abs=1e-3)


def test_a_body_on_no_joint_stays_put_and_bears_a_load_with_no_velocity():
    builder = new_builder()
    table = builder.add_link(xform=at(z=0.5))
    builder.add_shape_box(table, hx=0.3, hy=0.3, hz=0.05)
    add_box(builder, at(z=0.6))
    rig = Rig(builder)
    edit(rig.state.body_qd, table, [1, 0, 0, 0, 0, 0])
    assert rig.run(60).positions == pytest.approx(np.array([[0, 0, 0.5], [0, 0, 0.6]]), abs=1e-4)
    assert rig.read("body_qd")[table, 0] == 1.0


def test_a_kinematic_body_of_no_world_carries_a_box_in_every_world():
    world = new_builder()
    add_box(world, at(z=0.1))
    builder = new_builder()
    builder.replicate(world, 3)
    add_box(builder, at(), (2.0, 2.0, 0.05), is_kinematic=True)
    builder.joint_qd[-6] = 0.2
    rig = Rig(builder, friction_anchor_beta=0.0).run(30)
    assert rig.qd[::6] == pytest.approx([0.2] * 4, abs=1e-3)
    assert (rig.positions[-1] == 0.0).all()
    rig.solver.check_constraint_capacity()


def test_an_imu_on_a_spinning_arm_reads_gravity_and_the_pull_to_the_centre():
    builder = new_builder()
    arm = add_bob(builder, com=(0.5, 0, 0))
    builder.add_site(arm, xform=at(0.5), label="imu")
    builder.add_articulation([builder.add_joint_revolute(-1, arm, axis=(0, 0, 1))])
    builder.joint_qd[0] = 2.0
    rig = Rig(builder, observe={"body_qdd"})
    imu = SensorIMU(rig.model, sites="imu")
    imu.update(rig.run(100, 1e-3).state, observables=rig.seen)
    assert imu.accelerometer.numpy()[0] == pytest.approx([-(2.0**2) * 0.5, 0, G], abs=5e-3)


def test_the_residual_observable_is_each_worlds_worst_row():
    builder = new_builder(ground=True)
    for height in (1, 5):
        world = new_builder()
        for level in range(height):
            add_box(world, at(z=0.05 + 0.1 * level))
        builder.add_world(world)
    rig = Rig(builder, observe={"solver_residual"}, iterations=4).run(3)
    rows = rig.solver.report().rows
    worst = [rows.residual[rows.world == world].max() for world in (0, 1)]
    assert rig.read("solver_residual").tolist() == [*worst, 0.0]
    assert worst[1] > worst[0]


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
@pytest.mark.parametrize("eliminated", [False, True])
def test_joint_reactions_count_a_closure_eliminated_or_not(eliminated):
    builder = new_builder()
    add_parallelogram(builder, angle=0.0)
    options = {"iterations": 100, "enable_bilateral_preelimination": eliminated}
    rig = Rig(builder, observe={"body_parent_f"}, **options).run(10)
    # Each pendulum bears itself and half of the 2 kg bar.
    assert rig.read("body_parent_f")[:, 2] == pytest.approx([2 * G, 2 * G, G], rel=1e-3)
