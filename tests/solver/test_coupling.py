"""The solver as an entry of Newton's coupled solvers."""

import newton
import numpy as np
import pytest
import warp as wp
from newton.solvers.experimental.coupled import CouplingInterface

from rigs import H, Rig, add_box, at, edit, new_builder
from steelviz_solver import SolverSteel

MASS, LENGTH, INERTIA, ARMATURE = 3.0, 0.4, 0.02, 0.05


def door():
    builder = new_builder()
    inertia = wp.mat33(np.eye(3) * INERTIA)
    leaf = builder.add_link(mass=MASS, com=wp.vec3(LENGTH, 0, 0), inertia=inertia)
    turned = wp.transform(wp.vec3(), wp.quat_rpy(0.3, 0.5, 0.7))
    hinge = builder.add_joint_revolute(
        -1, leaf, axis=(0, 0, 1), parent_xform=turned, armature=ARMATURE
    )
    builder.add_articulation([hinge])
    return builder.finalize()


def test_a_point_of_a_door_is_heavier_the_nearer_it_is_to_the_hinge():
    offsets = wp.array([(0, 0, 0), (0.2, 0, 0), (-LENGTH, 0, 0)], dtype=wp.vec3)
    kinds = wp.full(3, int(CouplingInterface.EndpointKind.BODY), dtype=int)
    masses, inertias = wp.zeros(3), wp.zeros(3, dtype=wp.mat33)
    SolverSteel(door()).coupling_eval_effective_mass_block(
        kinds, wp.zeros(3, dtype=int), offsets, masses, inertias
    )
    about_hinge = INERTIA + MASS * LENGTH**2 + ARMATURE
    # It moves along one axis of three. The point on the hinge does not move, and is left as it is.
    expected = [3 * about_hinge / LENGTH**2, 3 * about_hinge / (LENGTH + 0.2) ** 2, MASS]
    assert masses.numpy() == pytest.approx(expected, rel=1e-4)
    assert inertias.numpy()[0] == pytest.approx(3 * about_hinge * np.eye(3), abs=1e-4)


def test_a_coupler_is_told_of_a_body_with_no_gravity():
    model, accelerations = door(), wp.zeros(1, dtype=wp.vec3)
    for disabled, expected in ((False, model.gravity.numpy()[0]), (True, [0, 0, 0])):
        edit(model.steel.disable_gravity, 0, disabled)
        SolverSteel(model).coupling_eval_gravity_acceleration(accelerations, None)
        assert accelerations.numpy()[0] == pytest.approx(expected)


def test_a_step_that_is_solved_again_forgets_its_first_solve():
    def pushed_boxes():
        world, builder = new_builder(), new_builder(ground=True)
        add_box(world, at(z=0.05))
        builder.replicate(world, 2)
        rig = Rig(builder, iterations=2, update_mass_matrix_interval=3)
        rig.write(body_f=[[2.0, 1.0, 0, 0, 0, 0.02], [-1.0, 2.0, 0, 0, 0, 0]])
        return rig

    plain, repeated = pushed_boxes(), pushed_boxes()
    solver, state, written = repeated.solver, repeated.state, newton.StateFlags.JOINT_Q
    solver.coupling_notify_iteration_restarts(True)
    with wp.ScopedCapture(state.joint_q.device) as capture:
        solver.coupling_notify_input_state_update(state, written, dt=H)
        repeated.pipeline.collide(state, repeated.contacts)
        solver.step(state, repeated.next, None, repeated.contacts, 3 * H)
        solver.coupling_notify_input_state_update(state, written, iteration_restart=True, dt=H)
        repeated.step()
    for _ in range(20):
        wp.capture_launch(capture.graph)
    assert (repeated.q == plain.run(20).q).all()
