"""Compliant contacts, shapes' own combine modes, and the friction modes, against analysis."""

import math

import numpy as np
import pytest

from rigs import Cfg, G, H, Rig, add_ball, add_box, at, new_builder
from steelviz_solver import RowKind
from steelviz_solver.options import COMBINE_MODES
from steelviz_solver.softness import Softness, SoftnessVector

COUPLED = ["bisection", "bisection_desaxce", "coulomb_newton"]
MASS = 1000.0 * 4 / 3 * math.pi * 0.05**3  # of `add_ball`


def steel(**values):
    return {f"steel:{name}": value for name, value in values.items()}


def on_a_plane(plane=None, ball=None):
    builder = new_builder()
    builder.add_shape_plane(width=0.0, length=0.0, custom_attributes=steel(**plane or {}))
    body = builder.add_body(xform=at(z=0.05))
    builder.add_shape_sphere(body, radius=0.05, custom_attributes=steel(**ball or {}))
    return builder


def backward_euler(stiffness, damping, steps):
    """The sag of a unit mass that is let go on a spring."""
    sag = speed = 0.0
    for _ in range(steps):
        speed = (speed + H * (G - stiffness * sag)) / (1 + H * damping + H * H * stiffness)
        sag += H * speed
    return sag


@pytest.mark.parametrize("steps", [12, 240])
@pytest.mark.parametrize("per_mass", [False, True])
def test_a_compliant_shape_is_an_implicit_spring(per_mass, steps):
    spring = {"contact_stiffness": 800.0, "contact_damping": 12.0}
    rig = Rig(on_a_plane(spring | {"contact_acceleration_spring": per_mass})).run(steps)
    mass = 1.0 if per_mass else MASS
    wanted = backward_euler(800.0 / mass, 12.0 / mass, steps)
    assert 0.05 - rig.positions[0, 2] == pytest.approx(wanted, rel=0.02)


@pytest.mark.parametrize("compliance", [False, True])
def test_contact_compliance_obeys_the_stiffness_in_newtons_contacts(compliance):
    rig = Rig(on_a_plane(), contact_compliance=compliance)
    rig.contacts = type(rig.contacts)(
        rig.contacts.rigid_contact_max, 0, per_contact_shape_properties=True
    )
    for _ in range(120):
        rig.pipeline.collide(rig.state, rig.contacts)
        rig.contacts.rigid_contact_stiffness.fill_(2000.0)
        rig.contacts.rigid_contact_damping.fill_(40.0)
        rig.solver.step(rig.state, rig.state, rig.control, rig.contacts, H)
    assert 0.05 - rig.positions[0, 2] == pytest.approx(compliance * MASS * G / 2000.0, abs=1e-5)
    assert rig.rows(RowKind.CONTACT, "soft").tolist() == [compliance]


def test_a_softness_with_no_masses_sags_by_mujocos_formula():
    soft = {"contact_softness": SoftnessVector(*Softness(0.1, 1.0, 0.8, 0.8))}
    rig = Rig(on_a_plane(soft, soft)).run(360)
    assert 0.05 - rig.positions[0, 2] == pytest.approx(G * (1 - 0.8) * 0.1**2, rel=1e-3)


@pytest.mark.parametrize(
    ("floor", "box", "mu"),
    [
        (None, "min", 0.2),
        ("average", "multiply", 0.16),
        ("max", "min", 0.8),
        ("geometric", None, 0.4),
    ],
)
def test_the_later_of_two_shapes_combine_modes_counts(floor, box, mu):
    def mode(name):
        return steel(friction_combine_mode=COMBINE_MODES.index(name)) if name else None

    builder = new_builder()
    builder.add_shape_plane(width=0.0, length=0.0, cfg=Cfg(mu=0.8), custom_attributes=mode(floor))
    body = builder.add_body(xform=at(z=0.01))
    builder.add_shape_box(
        body, hx=0.1, hy=0.1, hz=0.01, cfg=Cfg(mu=0.2), custom_attributes=mode(box)
    )
    builder.joint_qd[0] = 2.0
    assert Rig(builder).run(24).qd[0] == pytest.approx(2.0 - mu * G * 0.1, abs=2e-3)


@pytest.mark.parametrize("mode", COUPLED)
@pytest.mark.parametrize("mu", [0.2, 0.7])
def test_each_friction_mode_obeys_coulomb(mode, mu):
    builder = new_builder()
    builder.gravity = (4.0, 0.0, -10.0)
    builder.add_ground_plane(cfg=Cfg(mu=mu))
    add_box(builder, at(z=0.02), (0.1, 0.1, 0.02), Cfg(mu=mu))
    rig = Rig(builder, friction_mode=mode).run(120)
    wanted = max(4.0 - 10.0 * mu, 0.0) * 0.5
    # De Saxcé's lift takes a share μ² of the impulse, until the gap that it opens has settled.
    assert rig.qd[0] == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize("mode", ["fixed_normal", *COUPLED])
def test_a_coupled_mode_solves_one_contact_in_one_sweep(mode):
    """The ball's centre of mass is to one side, so friction changes the normal's speed."""
    builder = new_builder()
    builder.add_ground_plane(cfg=Cfg(mu=0.5))
    ball = builder.add_body(xform=at(z=0.05), mass=1.0, com=(0.03, 0, 0), inertia=np.eye(3) * 1e-3)
    builder.add_shape_sphere(ball, radius=0.05, cfg=Cfg(mu=0.5, density=0.0))
    builder.joint_qd[2] = -1.0
    rig = Rig(builder, friction_mode=mode, friction_anchor_beta=0.0, iterations=1).run(1)
    worst = rig.solver.report().rows.residual.max()
    assert (worst < 1e-4) == (mode != "fixed_normal")


def test_de_saxce_parts_a_sliding_ball_at_mu_times_its_slip():
    builder = new_builder()
    builder.add_ground_plane(cfg=Cfg(mu=0.3))
    add_ball(builder, at(z=0.05), cfg=Cfg(mu=0.3))
    builder.joint_qd[0] = 1.0
    qd = Rig(builder, friction_mode="bisection_desaxce", iterations=40).run(1).qd
    assert qd[2] == pytest.approx(0.3 * (qd[0] - 0.05 * qd[4]), rel=1e-3)
