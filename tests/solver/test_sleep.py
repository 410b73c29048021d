import newton
import numpy as np
import pytest

from rigs import G, Rig, add_ball, add_box, add_slider, at, edit, new_builder

WATCHED = {"body_awake", "contact_f", "body_parent_f"}
LOW, HIGH, APART = 0, 1, 2


def asleep(extra=None, **options):
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.05))
    add_box(builder, at(z=0.15))
    add_box(builder, at(2.0, z=0.05))
    if extra:
        extra(builder)
    matching = {"contact_matching": "latest"}
    rig = Rig(builder, pipeline=matching, observe=WATCHED, enable_sleeping=True, **options)
    assert rig.run(115).read("body_awake").all()  # not yet quiet for half a second
    assert not rig.run(15).read("body_awake")[:3].any()
    return rig


@pytest.mark.parametrize("skip", [True, False])
def test_a_sleeping_stack_is_frozen_and_still_reports_its_weight(skip):
    rig = asleep(sleep_skip_constraints=skip)
    before = rig.read("body_q")
    assert (rig.run(50).read("body_q") == before).all()
    assert (len(rig.solver.report().rows) == 0) == skip
    assert np.abs(rig.read("contact_f")[:, 2]).sum() == pytest.approx((2 + 1 + 1) * G, rel=1e-2)


def shove(rig):
    edit(rig.state.body_f, HIGH, [1, 0, 0, 0, 0, 0])


def teleport(rig):
    edit(rig.state.joint_q, 7 * HIGH, 0.01)


def kick(rig):
    edit(rig.state.joint_qd, 6 * HIGH, 0.01)


def drive(rig):
    edit(rig.control.joint_f, 6 * HIGH, 1.0)


@pytest.mark.parametrize("disturb", [shove, teleport, kick, drive])
def test_a_disturbance_wakes_its_island_alone(disturb):
    rig = asleep()
    disturb(rig)
    assert rig.run(1).read("body_awake").tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    "disturb",
    [
        lambda rig: edit(rig.model.gravity, slice(None), [1.0, 0.0, -G]),
        lambda rig: rig.solver.reset(rig.state),
        lambda rig: rig.solver.notify_model_changed(newton.ModelFlags.SHAPE_PROPERTIES),
        lambda rig: setattr(rig.solver, "enable_sleeping", False),
    ],
)
def test_a_change_of_the_world_wakes_all(disturb):
    rig = asleep()
    disturb(rig)
    assert rig.run(1).read("body_awake").all()


def test_a_falling_ball_wakes_the_box_before_it_lands_on_it():
    rig = asleep(lambda builder: add_ball(builder, at(2.0, z=2.5)))
    assert rig.run(60).read("body_awake").tolist() == [0, 0, 1, 1]
    assert rig.positions[3, 2] == pytest.approx(0.15, abs=1e-3)


def test_a_box_falls_when_its_kinematic_shelf_is_taken_away():
    def shelf(builder):
        add_box(builder, at(4.0, z=1.0), is_kinematic=True)
        add_box(builder, at(4.0, z=1.1))

    rig = asleep(shelf)
    assert not rig.read("body_awake")[4]
    edit(rig.state.joint_q, 7 * 3, 9.0)
    rig.write()
    assert rig.run(24).qd[6 * 4 + 2] == pytest.approx(-G * 0.1, rel=1e-3)


def test_what_is_driven_or_unsupported_stays_awake():
    builder = new_builder(gravity=0.0)
    add_ball(builder, at(1.0))
    add_slider(builder, target_kd=1.0)
    add_slider(builder)
    rig = Rig(builder, observe={"body_awake"}, enable_sleeping=True).run(240)
    assert rig.read("body_awake").tolist() == [1, 1, 0]


def test_a_sleeper_restored_into_a_solver_without_sleeping_wakes():
    sleeping = asleep()
    rig = Rig(sleeping.model, observe={"body_awake"})
    rig.solver.restore(sleeping.solver.checkpoint())
    assert rig.run(1).read("body_awake").all()
