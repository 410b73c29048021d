"""Friction that depends on the direction or on slipping, as URDF and USD state it."""

import math

import numpy as np
import pytest

from robot_files import G, link, named, opened, place, played, urdf, write
from steelviz.protocol.inspection import Subject, Touch
from steelviz.session.inspector.subject import inspect
from usd_files import losses, prim, run_of

BOX = '<box size="0.2 0.2 0.05"/>'
SHORT = "<mu1>{}</mu1><mu2>{}</mu2><fdir1>1 0 0</fdir1>"
AS_IN_SDF = (
    "<collision><surface><friction><ode><mu>{}</mu><mu2>{}</mu2><fdir1>1 0 0</fdir1></ode>"
    "</friction></surface></collision>"
)


def pushed(folder, body, push, *more):
    """A level floor under a tilted gravity is a slope."""
    tilt = f'<mujoco><option gravity="{push[0]} {push[1]} -10"/></mujoco>'
    return opened(write(folder, "a.urdf", urdf(body, tilt, *more)), 0.2, free_base=True)


def signal(run, field):
    return run.simulation.signal(f"contact:a:world:{field}").read(run.simulation)


def shown_mu(run):
    """The signal's μ, which the Inspector must show too."""
    lines = [line for section in inspect(run, Subject("a")).sections for line in section.lines]
    (touch,) = (line for line in lines if isinstance(line, Touch))
    assert touch.mu == pytest.approx(signal(run, "mu"))
    return touch.mu


def test_at_an_angle_the_mu_in_effect_is_friction_over_load(tmp_path):
    gazebo = f'<gazebo reference="a">{SHORT.format(0.1, 0.4)}</gazebo>'
    run = pushed(tmp_path, link("a", shape=BOX), (6, 3), gazebo)
    assert 0.15 < shown_mu(run) < 0.35
    ratio = signal(run, "friction_force") / signal(run, "normal_force")
    assert shown_mu(run) == pytest.approx(ratio, rel=0.01)


@pytest.mark.parametrize("form", [SHORT, AS_IN_SDF], ids=["short", "sdf"])
@pytest.mark.parametrize(("along", "across"), [(0.1, 0.4), (0.4, 0.0)])
@pytest.mark.parametrize("is_along", [True, False])
def test_gazebos_two_frictions_turn_with_the_collider(tmp_path, form, along, across, is_along):
    turn = 0.5 + (0 if is_along else math.pi / 2)
    direction = np.array([math.cos(turn), math.sin(turn)])
    body = link("a", shape=BOX).replace('xyz="0 0 0"/><geo', 'rpy="0 0 0.5"/><geo')
    gazebo = f'<gazebo reference="a">{form.format(along, across)}</gazebo>'
    run = pushed(tmp_path, body, 6 * direction, gazebo)
    speed = 0.2 * (6 - 10 * (along if is_along else across))
    assert run.frame().velocities[0, :2] == pytest.approx(speed * direction, abs=0.01)
    assert named(run, "not carried over", "") is None
    if mu := along if is_along else across:  # with no friction force, there is no direction
        assert shown_mu(run) == pytest.approx(mu, abs=0.005)


def test_a_direction_on_another_link_is_reported(tmp_path):
    tags = '<mu1>1</mu1><mu2>0</mu2><fdir1 gz:expressed_in="base">1 1 0</fdir1>'
    run = pushed(tmp_path, link("a", shape=BOX), (0, 0), f'<gazebo reference="a">{tags}</gazebo>')
    assert named(run, "not carried over", "<fdir1>") == named(run, "not carried over", "<mu2>")
    assert named(run, "not carried over", "<mu2>") == {"a"}


@pytest.mark.parametrize(("push", "speed"), [(5.0, 0.0), (7.0, 0.2 * (7 - 2))])
def test_drakes_static_friction_holds_up_to_its_bound(tmp_path, push, speed):
    friction = '<drake:mu_dynamic value="0.2"/><drake:mu_static value="0.6"/>'
    friction = f"<drake:proximity_properties>{friction}</drake:proximity_properties></collision>"
    run = pushed(tmp_path, link("a", shape=BOX).replace("</collision>", friction), (push, 0))
    assert run.frame().velocities[0, 0] == pytest.approx(speed, abs=0.02 * speed + 1e-4)
    assert shown_mu(run) == pytest.approx(0.2 if speed else 0.6)


def test_on_one_slope_a_body_at_rest_stays_and_one_that_slides_speeds_up(tmp_path):
    def block(name, schemas, at, size, **more):
        order = 'uniform token[] xformOpOrder = ["xformOp:translate", "xformOp:scale"]'
        schemas += " PhysicsCollisionAPI MaterialBindingAPI"
        more |= {"xformOp_translate": at, "xformOp_scale": size, "inside": order}
        return prim("Cube", name, schemas, material_binding_physics="</m>", **more)

    both = {"physics_staticFriction": 0.8, "physics_dynamicFriction": 0.2}
    run = run_of(
        tmp_path,
        prim("Material", "m", "PhysicsMaterialAPI", **both),
        block("table", "", (0, 0, -0.05), (2, 2, 0.05)),
        block("sled", "PhysicsRigidBodyAPI", (0, 0, 0.02), (0.1, 0.1, 0.02)),
        block(
            "puck",
            "PhysicsRigidBodyAPI",
            (0, 1, 0.02),
            (0.1, 0.1, 0.02),
            physics_velocity=(1, 0, 0),
        ),
        scene="vector3f physics:gravityDirection = (0.5, 0, -0.8660254)",
    )
    played(run, 0.2)
    assert place(run, "sled")[0] == pytest.approx(0, abs=1e-5)
    speed = 1 + 0.2 * G * (0.5 - 0.2 * 0.8660254)
    assert run.frame().velocities[:, 0].max() == pytest.approx(speed, abs=0.005)
    assert not losses(run)
