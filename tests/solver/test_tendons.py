"""Tendons in the solver alone, against analytic answers."""

import math

import newton
import numpy as np
import pytest

from rigs import G, H, Rig, add_ball, add_slider, at, new_builder, turned
from steelviz_solver import RowKind, SolverSteel, newton_differences
from steelviz_solver.tendons.building import (
    JointTerm,
    Pulley,
    Site,
    Wrap,
    add_coupling,
    add_tendon,
)

ACROSS = (0.0, 0.0, 1.0, *turned((1, 0, 0), math.pi / 2))  # a cylinder along y, 1 m up


def sliders(count=1, gravity=G):
    builder = new_builder(gravity)
    for _ in range(count):
        add_slider(builder)
    return builder


def hung(**values):
    """A ball 1 m under a hook."""
    builder = new_builder()
    ball = add_ball(builder, at(z=1.0))
    add_tendon(builder, [Site(-1, (0, 0, 2)), Site(ball)], "rope", **values)
    return builder


def test_a_limit_bears_the_weight_through_its_coefficient():
    builder = sliders()
    add_tendon(builder, [JointTerm(0, -2.0)], limit_upper=0.3, limit_margin=0.1)
    rig = Rig(builder).run(120)
    assert rig.read("joint_q") == pytest.approx([-0.1], abs=1e-5)
    assert rig.rows(RowKind.TENDON_LIMIT, "impulse") == pytest.approx([G * H / 2], rel=1e-4)


def test_a_movable_pulley_halves_the_travel_and_doubles_the_force():
    """Two equal masses: one on the rope's end, one on the pulley. The first falls at 2g/5."""
    builder = sliders(2)
    path = [Site(0), Site(-1, (0, 0, 5)), Pulley(0.5), Site(-1, (0, 0, 5)), Site(1)]
    add_tendon(builder, path, limit_upper=15.0)
    rig = Rig(builder, cfm=0.0).run(48)
    assert rig.read("joint_qd") == pytest.approx(np.array([-0.4, 0.2]) * G * 0.2, rel=2e-3)


def test_a_rope_over_a_cylinder_is_two_tangents_and_an_arc():
    builder = new_builder()
    left, right = add_ball(builder, at(-0.2), 0.05), add_ball(builder, at(0.2), 0.1)  # 1 to 8
    over = Wrap(-1, ACROSS, 0.2, True, side=Site(-1, (0, 0, 2)))
    add_tendon(builder, [Site(left), over, Site(right)], limit_upper=2.0 + 0.2 * math.pi)
    rig = Rig(builder).run(48)
    assert rig.read("body_qd")[:, 2] == pytest.approx(np.array([7, -7]) / 9 * G * 0.2, rel=1e-3)
    assert rig.positions[:, 0] == pytest.approx([-0.2, 0.2], abs=1e-5)


@pytest.mark.parametrize("stiffness", [1e2, 1e6])
def test_a_spring_keeps_its_amplitude_at_any_stiffness(stiffness):
    """Euler's first step shifts the phase, by an angle whose cosine is known."""
    builder = sliders(gravity=0.0)
    add_tendon(builder, [JointTerm(0)], stiffness=stiffness, rest_lower=0.01, rest_upper=0.01)
    rig = Rig(builder).run(2000)
    amplitude = np.ptp([rig.run(1).read("joint_q")[0] for _ in range(200)]) / 2.0
    cosine = math.sqrt(1.0 - 0.25 / (0.5 + 1.0 / (H * H * stiffness)))
    assert amplitude == pytest.approx(0.01 / cosine, rel=1e-3)


@pytest.mark.parametrize("stiffness", [1e3, 1e9])
def test_a_spring_with_slack_gives_back_the_speed_that_hit_it(stiffness):
    builder = sliders(gravity=0.0)
    builder.joint_qd[0] = 1.0
    add_tendon(builder, [JointTerm(0)], stiffness=stiffness, rest_lower=-9.0, rest_upper=0.0407)
    assert Rig(builder).run(120).read("joint_qd") == pytest.approx([-1.0], abs=0.005)


def test_armature_ties_two_trees_together():
    """With L = q₀ + q₁ and a force F on the first, M = [[2, 1], [1, 2]] and q̈ = F·(2, -1)/3."""
    builder = sliders(2, gravity=0.0)
    add_tendon(builder, [JointTerm(0), JointTerm(1)], armature=1.0)
    rig = Rig(builder)
    rig.write(joint_f=[3.0, 0.0])
    assert rig.run(24).read("joint_qd") == pytest.approx([0.2, -0.1], rel=1e-4)


def test_a_spring_is_slack_within_its_dead_band():
    builder = sliders()
    add_tendon(builder, [JointTerm(0)], stiffness=200.0, rest_lower=-0.3, rest_upper=0.1)
    rig = Rig(builder).run(48)
    assert rig.read("joint_qd") == pytest.approx([-G * 0.2], rel=1e-5)
    rig.model.steel.tendon_damping.fill_(30.0)
    assert rig.run(480).read("joint_q") == pytest.approx([-0.3 - G / 200.0], abs=1e-5)


@pytest.mark.parametrize(
    ("values", "acceleration"),
    [
        ({"friction": 2.0}, 4.0 - G),
        ({"friction": 5.0}, 0.0),
        ({"armature": 0.5}, -G / 3.0),
        ({"force": 3.0}, 6.0 - G),
        ({"target_ke": 1e6, "target_length": 9.0, "effort_limit": 7.0}, 14.0 - G),
    ],
)
def test_a_force_along_a_tendon_acts_through_its_coefficient(values, acceleration):
    builder = sliders()
    add_tendon(builder, [JointTerm(0, 2.0)], **values)
    assert Rig(builder).run(24).read("joint_qd") == pytest.approx([0.1 * acceleration], abs=1e-4)


@pytest.mark.parametrize("eliminates", [False, True])
def test_a_coupling_follows_its_polynomial(eliminates):
    builder = sliders(2)
    leader = add_tendon(builder, [JointTerm(0)], limit_lower=-0.2)
    add_coupling(builder, add_tendon(builder, [JointTerm(1)]), leader, (0.0, 0.5, -1.0))
    rig = Rig(builder, enable_bilateral_preelimination=eliminates).run(240)
    assert rig.read("joint_q") == pytest.approx([-0.2, -0.1 - 0.04], abs=1e-4)


def test_each_copy_hangs_from_its_own_hook():
    builder = new_builder()
    for world in range(3):
        builder.add_world(hung(limit_upper=1.1), xform=at(3.0 * world))
    rig = Rig(builder, enable_sleeping=True).run(240)
    assert rig.positions == pytest.approx(np.array([[x, 0, 0.9] for x in (0, 3, 6)]), abs=1e-4)
    rows = rig.solver.report().rows
    assert rows.tendon.tolist() == rows.world.tolist() == [0, 1, 2]

    rig.model.steel.tendon_limit_upper.assign([1.1, 1.3, 1.1])  # no notification
    assert rig.run(240).positions[:, 2] == pytest.approx([0.9, 0.7, 0.9], abs=1e-4)


def test_a_model_with_no_tendon_has_no_stage_for_them():
    rig = Rig(sliders())
    assert "tendons" not in rig.solver.profile(rig.state, None, None, H)


def test_a_path_that_cannot_be_is_refused_by_name():
    builder = sliders()
    add_tendon(builder, [Site(0), JointTerm(0)], "mixed")
    with pytest.raises(ValueError, match="tendon 'mixed' must be"):
        SolverSteel(builder.finalize())


def test_a_tendon_between_two_worlds_is_refused_by_name():
    builder = newton.ModelBuilder()
    builder.replicate(sliders(), 2)
    add_tendon(builder, [Site(0), Site(1, (1, 0, 0))], "bridge")
    with pytest.raises(NotImplementedError, match="'bridge' joins bodies of different worlds"):
        SolverSteel(builder.finalize())


def test_newton_is_said_to_lack_tendons():
    assert newton_differences(hung().finalize(), {}) == [
        "Newton has no tendons, which this model has on 'rope'."
    ]
