"""The solver's own actuators, with no importer: their state, their worlds and their refusals."""

import numpy as np
import pytest
import warp as wp

from rigs import H, Rig, add_bob, edit, new_builder
from steelviz_solver.attributes import add_entry
from steelviz_solver.data.forces import ActuatorLaw, Dynamics, Transmission


def rotor(**columns):
    builder = new_builder(gravity=0.0)
    body = add_bob(builder, inertia=1e-3)
    joint = builder.add_joint_revolute(-1, body, axis=(0.0, 0.0, 1.0))
    builder.add_articulation([joint])
    add_entry(builder, "actuator", body=body, joint=joint, **columns)
    return builder


def ramp(rate):
    """A torque that grows from 1 mN·m."""
    start, control = (1e-3, 0.0, 0.0, 0.0, 0.0), (rate, 0.0, 0.0, 0.0)
    integrates = {"dynamics": int(Dynamics.INTEGRATOR), "gain": (1.0, 0.0, 0.0)}
    return rotor(**integrates, start_state=start, control=control)


def test_a_dc_motor_that_settles_within_a_step_reaches_its_free_speed_and_stays():
    motor = {"law": int(ActuatorLaw.DC_MOTOR), "first_input": 3, "gear": (-50.0, 0, 0, 0, 0, 0)}
    rig = Rig(rotor(**motor, motor=(2.0, 0.1, 0.0, 0.0, 0.0), control=(0.0, 0.0, 0.0, 12.0)))
    assert rig.run(10).qd == pytest.approx([12.0 / 0.1 / -50.0], rel=1e-5)


def test_a_reset_puts_back_the_state_of_its_own_world_alone():
    builder = new_builder(gravity=0.0)
    for rate in (0.01, 0.02):
        builder.add_world(ramp(rate))
    rig = Rig(builder).run(20)
    rig.solver.profile(rig.state, None, rig.contacts, H)
    rig.solver.reset(rig.state, wp.array([True, False, False], dtype=bool))
    before = rig.qd.copy()
    torques = 1e-3 * (rig.run(1).qd - before) / H
    assert torques == pytest.approx([1e-3, 1e-3 + 0.02 * 20 * H], rel=1e-4)


def test_a_captured_step_follows_the_control_and_keeps_its_tree_awake():
    rig = Rig(rotor(gain=(1.0, 0.0, 0.0)), enable_sleeping=True, sleep_quiet_time=0.01).run(20)
    with wp.ScopedCapture() as capture:
        rig.solver.step(rig.state, rig.state, None, None, H)
    edit(rig.model.steel.actuator_control, 0, (0.5, 0.0, 0.0, 0.0))
    wp.capture_launch(capture.graph)
    assert rig.qd == pytest.approx([0.5 * H / 1e-3], rel=1e-5)


def test_an_actuator_that_has_nothing_to_act_on_is_refused_and_cannot_be_made_so_later():
    with pytest.raises(ValueError, match="entry 0 of steel:actuator has no tendon"):
        Rig(rotor(transmission=int(Transmission.TENDON)))
    edited, plain = Rig(ramp(1.0)), Rig(ramp(1.0))
    edit(edited.model.steel.actuator_transmission, 0, Transmission.TENDON)
    assert np.array_equal(edited.run(3).qd, plain.run(3).qd)
