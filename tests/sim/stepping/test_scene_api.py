import math

import numpy as np
import pytest
import warp as wp

from steelviz.sim.run import Run
from steelviz_scenes import Metric, new_builder
from toys import G, add_cube, at, euler_drop, falling, resting, toy

QUARTER_TURN = (0.0, 0.0, math.sqrt(0.5), math.sqrt(0.5))


def stage_of(build, steps=0, **fields):
    stages = []
    run = Run(toy(build, on_frame=stages.append, metrics=[], **fields))
    run.advance(steps)
    return stages[0]


def test_a_placed_body_is_seen_there_at_once():
    stage = stage_of(falling)
    stage.place("cube", (1.0, 2.0, 3.0, *QUARTER_TURN), (3.0, 4.0, 0.0, 0.0, 0.0, 2.0))
    assert stage.position("cube", (1.0, 0.0, 0.0)) == pytest.approx([1.0, 3.0, 3.0])
    assert stage.direction("cube", (0.0, 1.0, 0.0)) == pytest.approx([-1.0, 0.0, 0.0], abs=1e-6)
    assert stage.speed("cube") == pytest.approx(5.0)
    assert stage.angular_velocity("cube") == pytest.approx([0.0, 0.0, 2.0])
    assert stage.energy() == pytest.approx(0.5 * 25 + 0.5 * (0.01 / 6) * 4 + G * 3)


def test_place_speaks_in_the_worlds_frame_whatever_the_joints_anchors():
    def build(_values):
        builder = new_builder()
        body = builder.add_link(label="cube")
        builder.add_shape_box(body, xform=at(0.1, 0.0, 0.0))
        outer = wp.transform(wp.vec3(1.0, 0.0, 0.0), wp.quat_rpy(0.3, 0.2, 0.1))
        inner = wp.transform(wp.vec3(0.0, 0.5, 0.0), wp.quat_rpy(0.0, 1.0, 0.0))
        joint = builder.add_joint_free(body, parent_xform=outer, child_xform=inner)
        builder.add_articulation([joint])
        return builder

    stage = stage_of(build)
    pose, velocity = (1.0, 2.0, 3.0, *QUARTER_TURN), (1.0, 2.0, 3.0, 4.0, 5.0, 6.0)
    stage.place("cube", pose, velocity)
    assert stage.read("body_q")[0] == pytest.approx(pose, abs=1e-5)
    assert stage.read("body_qd")[0] == pytest.approx(velocity, abs=1e-5)


def test_a_joint_is_read_and_written_by_its_coordinate():
    def build(_values):
        builder = new_builder(gravity=0.0)
        arm = builder.add_link(mass=2.0, inertia=wp.mat33(np.eye(3)), label="arm")
        slide = builder.add_joint_prismatic(-1, arm, axis=(0, 1, 0), armature=0.5, label="slide")
        builder.add_articulation([slide])
        return builder

    stage = stage_of(build)
    stage.write("joint_q", 0, 0.25)
    stage.write("joint_qd", 0, 2.0)
    assert (stage.joint_position("slide"), stage.joint_velocity("slide")) == (0.25, 2.0)
    assert stage.position("arm") == pytest.approx([0.0, 0.25, 0.0])
    assert stage.energy() == pytest.approx(0.5 * 2.5 * 4)
    with pytest.raises(ValueError, match="'arm' is on a prismatic joint"):
        stage.place("arm", (0, 0, 0, *QUARTER_TURN), None)


def test_energy_leaves_out_kinematic_bodies_and_the_height_of_weightless_ones():
    def build(_values):
        builder = new_builder()
        add_cube(builder, "cube", at(0.0, 0.0, 1.0))
        add_cube(builder, "held", at(1.0, 0.0, 1.0), is_kinematic=True)
        add_cube(
            builder, "free", at(2.0, 0.0, 1.0), custom_attributes={"steel:disable_gravity": True}
        )
        return builder

    assert stage_of(build).energy() == pytest.approx(G)


def test_what_is_read_is_a_copy():
    stage = stage_of(falling)
    stage.read("joint_q")[2] = 7.0
    assert stage.read("joint_q")[2] == 1.0


def test_the_wrong_name_gets_a_hint():
    stage = stage_of(falling)
    with pytest.raises(LookupError, match="did you mean 'body_mass'"):
        stage.read("body_mas")
    with pytest.raises(LookupError, match="no array 'body_mass'"):
        stage.write("body_mass", 0, 2.0)
    with pytest.raises(ValueError, match="write it instead"):
        stage.edit("joint_q", 0, 2.0)


def test_contact_forces_carry_the_weight():
    assert not stage_of(resting, observables=["contact_f"]).observable("contact_f").any()
    forces = stage_of(resting, steps=20, observables=["contact_f"]).observable("contact_f")
    assert abs(forces[:, 2].sum()) == pytest.approx(G, rel=0.01)


def test_only_the_chosen_worlds_are_reset():
    def build(values):
        builder = new_builder()
        builder.replicate(falling(values), 3)
        return builder

    scene = toy(
        build,
        on_step=lambda stage: stage.step == 20 and stage.reset_worlds([1]),
        metrics=[Metric("z", "m", lambda view: view.position("cube#1")[2])],
    )
    run = Run(scene)
    run.advance(30)
    drops = [euler_drop(steps, run.dt) for steps in (30, 10, 30)]
    assert 1.0 - run.frame().poses[:, 2] == pytest.approx(drops, abs=1e-5)
