"""Each edit of the model, against mechanics."""

import math

import numpy as np
import pytest
from newton import ModelFlags

from steelviz.sim.errors import InputError
from steelviz.sim.settings.notations import Draw
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox import Sandbox

G, HALF, MASS = 9.81, 0.1, 8.0  # a box of 0.2 m, as dense as water
both = pytest.mark.parametrize("engine", ["steelviz", "newton"])


def world_with(*solids, engine="steelviz"):
    sandbox = Sandbox(open_source("empty", engine=engine)[0])
    for kind, height in solids:
        sandbox.add(kind, (0.0, 0.0, height))
    return sandbox


def after(run, seconds):
    run.advance(round(seconds / run.dt))
    return run.frame()


def notified(run):
    run.advance()
    return run.probe().notified


@both
def test_the_ground_carries_the_edited_mass(engine):
    run = world_with(("box", HALF), engine=engine).run
    run.set("body:box 1:mass", 3.0)
    assert notified(run) == ModelFlags.BODY_INERTIAL_PROPERTIES
    rows = after(run, 0.2).report.rows
    lift = (rows.impulse * rows.direction[:, 2]).sum() / run.dt
    assert abs(lift) == pytest.approx(3.0 * G, rel=0.01)


@both
def test_a_box_tips_once_its_centre_of_mass_is_past_its_edge(engine):
    run = world_with(("box", HALF), engine=engine).run
    run.set("body:box 1:com_x", 0.8 * HALF)
    assert notified(run) == ModelFlags.BODY_INERTIAL_PROPERTIES
    assert abs(after(run, 0.3).poses[0, 4]) < 0.005
    run.set("body:box 1:com_x", 1.5 * HALF)
    assert after(run, 0.3).poses[0, 4] > 0.05  # about +y, towards +x


@both
def test_edited_friction_and_gravity_make_a_slope_that_obeys_coulomb(engine):
    run = world_with(("box", HALF), engine=engine).run
    run.update({"body:box 1:friction": 0.2, "body:world:friction": 0.2})
    assert notified(run) == ModelFlags.SHAPE_PROPERTIES
    run.set("world:*:gravity_x", 4.0)
    assert notified(run) == ModelFlags.MODEL_PROPERTIES
    speed = after(run, 0.5 - run.dt).velocities[0, 0]
    assert speed == pytest.approx((4.0 - 0.2 * G) * 0.5, rel=0.01)


@both
def test_a_ball_rebounds_with_the_edited_restitution(engine):
    run = world_with(("sphere", HALF + 0.5), engine=engine).run
    run.update({"body:sphere 1:restitution": 0.6, "body:world:restitution": 0.6})
    speeds = [after(run, run.dt).velocities[0, 2] for _ in range(100)]
    # The hit falls somewhere within a step, which is 1.3% of the fall's time.
    assert max(speeds) == pytest.approx(0.6 * math.sqrt(2 * G * 0.5), rel=0.03)


@pytest.mark.parametrize(("share", "holds"), [(1.2, True), (0.8, False)])
def test_adhesion_holds_a_box_against_its_weight(share, holds):
    run = world_with(("box", HALF)).run
    run.update({"body:box 1:adhesion": share * MASS * G / 4, "world:*:gravity_z": G})
    assert (after(run, 0.3).poses[0, 2] < HALF + 0.002) == holds


@both
def test_contacts_begin_within_the_two_gaps(engine):
    run = world_with(("box", HALF + 0.3), engine=engine).run
    run.update({"world:*:gravity_z": 0.0, "body:world:gap": 0.1, "body:box 1:gap": 0.19})
    assert len(after(run, run.dt).report.rows) == 0
    run.set("body:box 1:gap", 0.21)
    rows = after(run, run.dt).report.rows
    assert rows.error.max() == pytest.approx(0.3, abs=1e-5)


@both
def test_a_filtered_pair_falls_freely_through_each_other(engine):
    run = world_with(("box", HALF), ("sphere", 3 * HALF), engine=engine).run
    run.set("collide:box 1:sphere 1", False)
    assert after(run, 0.1).velocities[1, 2] == pytest.approx(-G * 0.1, rel=1e-3)
    assert after(run, 0.5).poses[:, 2] == pytest.approx(HALF, abs=1e-3)


def test_a_body_without_gravity_floats():
    run = world_with(("box", 1.0), ("sphere", 2.0)).run
    run.set("body:box 1:gravity", False)
    assert after(run, 0.1).velocities[:, 2] == pytest.approx([0.0, -G * 0.1], abs=1e-4)
    assert run.value("body:box 1:gravity") is False


@both
def test_a_kinematic_body_stops_carries_a_load_and_falls_again(engine):
    run = world_with(("box", 1.0), ("sphere", 1.0 + 2 * HALF), engine=engine).run
    height = after(run, 0.05).poses[0, 2]
    run.set("body:box 1:kinematic", True)
    assert notified(run) == ModelFlags.BODY_PROPERTIES
    frame = after(run, 0.3)
    assert frame.poses[:, 2] == pytest.approx([height, height + 2 * HALF], abs=1e-3)
    assert not frame.velocities[0].any()
    run.set("body:box 1:kinematic", None)
    assert after(run, 0.1).velocities[0, 2] == pytest.approx(-G * 0.1, rel=0.01)
    assert after(run, 0.8).poses[0, 2] == pytest.approx(HALF, abs=2e-3)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [("adhesion", 5.0, "has no adhesion"), ("gravity", False, "gravity off one body")],
)
def test_newtons_engine_refuses_what_it_lacks(name, value, reason):
    run = world_with(("box", HALF), engine="newton").run
    with pytest.raises(InputError, match=reason):
        run.set(f"body:box 1:{name}", value)
    assert after(run, 0.1).stopped is None


def test_a_bad_value_is_refused_and_changes_nothing():
    sandbox = world_with(("box", HALF))
    run, before = sandbox.run, dict(sandbox.run.settings)
    for reason, attempt in [
        ("from 1e-09", lambda: run.set("body:box 1:mass", -1.0)),
        ("from 0 to 1", lambda: run.set("body:box 1:restitution", 1.5)),
        ("not nan", lambda: run.set("world:*:gravity_z", math.nan)),
        ("true or false", lambda: run.set("body:box 1:kinematic", 0.5)),
        ("did you mean 'box 1'", lambda: run.set("body:bux 1:friction", 1.0)),
        ("LOW ≤ HIGH", lambda: sandbox.randomize("body:box 1:mass", 2.0, 1.0)),
        ("only a number", lambda: sandbox.randomize("body:box 1:kinematic", 0.0, 1.0)),
        ("quaternion", lambda: sandbox.move("box 1", (0, 0, 1, 0, 0, 0, 0))),
        ("3 numbers", lambda: sandbox.add("box", (0, 0, math.inf))),
        ("size must be", lambda: sandbox.add("box", (0, 0, 1), size=0.0)),
        ("did you mean 'sphere'", lambda: sandbox.add("spere", (0, 0, 1))),
        ("worlds must be", lambda: sandbox.copy(0)),
        ("no body 'world'", lambda: sandbox.delete("world")),
        ("missing.urdf", lambda: sandbox.add_robot("missing.urdf")),
        ("one world", lambda: sandbox.spread("residual")),
    ]:
        with pytest.raises(InputError, match=reason):
            attempt()
    assert sandbox.run is run
    assert run.settings == before


@both
def test_each_world_slides_by_its_own_friction(engine):
    sandbox = world_with(("box", HALF), engine=engine)
    sandbox.copy(8)
    sandbox.randomize("body:box 1:friction", 0.0, 0.6, seed=3)
    sandbox.run.update({"body:world:friction": 0.0, "world:*:gravity_x": 4.0})
    speeds = after(sandbox.run, 0.5).velocities[:, 0]
    spread = sandbox.spread("box 1:x")
    _, mu = spread.drawn["body:box 1:friction"]
    assert speeds == pytest.approx((4.0 - mu / 2 * G) * 0.5, rel=0.01)  # the pair's is the mean
    assert (spread.worst("highest"), spread.worst("lowest")) == (mu.argmin(), mu.argmax())
    assert sandbox.spread("residual").now.max() == pytest.approx(sandbox.run.timeline.residual[-1])


def test_draws_repeat_with_their_seed_and_differ_between_properties():
    masses = Draw(1.0, 2.0, 5).values("mass", 64)
    assert np.array_equal(masses[:8], Draw.of("1..2:5").values("mass", 8))
    for other in (Draw(1.0, 2.0, 6).values("mass", 64), Draw(1.0, 2.0, 5).values("gap", 64)):
        assert abs(np.corrcoef(masses, other)[0, 1]) < 0.5


def test_a_scenes_own_worlds_are_randomized_from_the_command_line():
    (run,) = open_source("center-of-mass", [0], {"random:body:block *:mass": "1..2:7"})
    masses = run.frame().mass
    assert len(set(masses)) == 5
    assert ((masses >= 1.0) & (masses <= 2.0)).all()
