import math

import numpy as np
import pytest
import warp as wp

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz_scenes import SCENES, new_builder
from toys import G, add_cube, at, falling, floating, toy

PADDLE, CUBE = 0, 1
UPRIGHT = (0.0, 0.0, 0.0, 1.0)


def yawed(angle):
    return (0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2))


def paddle_and_cube(gap=0.1):
    def build(_values):
        builder = new_builder()
        builder.rigid_gap = gap
        builder.add_ground_plane()
        paddle = builder.add_body(xform=at(0.0, 0.0, 0.06), is_kinematic=True, label="paddle")
        builder.add_shape_box(paddle, hx=2.0, hy=0.005, hz=0.06)
        add_cube(builder, "cube", at(0.5, 0.2, 0.05))
        return builder

    return build


def poses_over(run, steps):
    poses = [run.frame().poses]
    for _ in range(steps):
        run.advance()
        poses.append(run.frame().poses)
    return np.array(poses)


@pytest.mark.parametrize("dt", [1 / 60, 1 / 240])
@pytest.mark.parametrize("gap", [0.1, 0.001])
def test_a_paddle_whose_target_jumps_pushes_the_cube_and_never_passes_it(dt, gap):
    run = Run(toy(paddle_and_cube(gap)), settings={"dt": dt})
    run.hold(PADDLE, (0.0, 1.0, 0.06, *UPRIGHT))
    poses = poses_over(run, 200)
    assert (poses[:, CUBE, 1] > poses[:, PADDLE, 1]).all()
    assert poses[-1, PADDLE] == pytest.approx([0.0, 1.0, 0.06, *UPRIGHT], abs=1e-5)
    assert run.frame().velocities[PADDLE] == pytest.approx(np.zeros(6), abs=1e-3)
    assert run.held == {PADDLE}


def test_a_turned_paddle_sweeps_the_cube_before_it():
    run = Run(toy(paddle_and_cube()))
    run.hold(PADDLE, (0.0, 0.0, 0.06, *yawed(1.5)))
    poses = poses_over(run, 400)
    yaw = 2 * np.arctan2(poses[:, PADDLE, 5], poses[:, PADDLE, 6])
    assert (np.arctan2(poses[:, CUBE, 1], poses[:, CUBE, 0]) > yaw).all()
    assert yaw[-1] == pytest.approx(1.5, abs=1e-4)


def test_the_gallerys_paddle_stays_in_the_hand_and_has_the_velocity_of_its_motion():
    run = Run(SCENES["kinematic-bodies"])
    run.hold(PADDLE, (0.0, 0.6, 0.05, *UPRIGHT))
    ahead = [i for i, pose in enumerate(run.frame().poses[:11]) if pose[1] > 0.05]
    before, after = poses_over(run, 10)[-2:, PADDLE]
    assert run.frame().velocities[PADDLE, :3] == pytest.approx(
        (after - before)[:3] / run.dt, abs=1e-4
    )
    run.advance(230)
    poses = run.frame().poses
    assert poses[PADDLE] == pytest.approx([0.0, 0.6, 0.05, *UPRIGHT], abs=1e-5)
    assert len(ahead) == 5
    assert (poses[ahead, 1] > 0.6).all()


@pytest.mark.parametrize("hook", ["on_step", "on_frame"])
def test_a_released_body_travels_back_to_its_controller(hook):
    def glide(stage):
        stage.place("paddle", (0.1 * stage.time, 0.0, 0.06, *UPRIGHT), (0.1, 0, 0, 0, 0, 0))

    run = Run(toy(paddle_and_cube(), **{hook: glide}))
    run.hold(PADDLE, (0.0, -1.0, 0.06, *UPRIGHT))
    run.advance(240)
    assert run.frame().samples.poses[:, PADDLE, 0] == pytest.approx(0.0, abs=1e-6)
    run.release(PADDLE)
    assert not run.held
    path = poses_over(run, 240)[:, PADDLE, :3]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.055 / 2
    assert path[-1] == pytest.approx([0.2, 0.0, 0.06], abs=1e-3)


def test_a_released_body_with_no_controller_rests_where_it_is():
    run = Run(toy(paddle_and_cube()))
    run.hold(PADDLE, (0.0, -1.0, 0.06, *UPRIGHT))
    run.advance(10)
    run.release(PADDLE)
    path = poses_over(run, 10)[:, PADDLE]
    assert path[0, 1] < -0.05
    assert (path == path[0]).all()
    assert not run.frame().velocities[PADDLE].any()


@pytest.mark.parametrize("dt", [1 / 30, 1 / 240])
@pytest.mark.parametrize("density", [1.0, 1e5])
def test_a_pull_brings_a_corner_to_its_target_whatever_the_mass_and_step(dt, density):
    def build(_values):
        builder = new_builder(gravity=0.0)
        builder.default_shape_cfg.density = density
        add_cube(builder, "cube", at(0.0, 0.0, 0.0))
        return builder

    run = Run(toy(build), settings={"dt": dt})
    corner, target = (0.05, 0.05, 0.05), (1.0, -2.0, 0.5)
    run.pull(0, corner, target)
    run.advance(round(4.0 / dt))
    frame = run.frame()
    reached = wp.transform_point(wp.transform(*frame.poses[0]), wp.vec3(corner))
    assert list(reached) == pytest.approx(target, abs=1e-3)
    assert frame.velocities[0] == pytest.approx(np.zeros(6), abs=1e-2)


def test_a_pull_adds_to_the_scenes_force_and_leaves_it_as_it_was():
    def carry_the_weight(stage):
        if stage.step == 0:
            stage.write("body_f", 0, (0.0, 0.0, G, 0.0, 0.0, 0.0))
        assert stage.read("body_f")[0] == pytest.approx([0.0, 0.0, G, 0.0, 0.0, 0.0])

    run = Run(toy(falling, on_step=carry_the_weight))
    run.pull(0, (0.0, 0.0, 0.0), (0.3, 0.0, 1.0))
    run.advance(240)
    run.let_go()
    run.advance(60)
    assert run.stopped is None
    assert run.frame().poses[0, :3] == pytest.approx([0.3, 0.0, 1.0], abs=1e-3)


def test_a_light_link_tows_a_heavy_one():
    def build(_values):
        builder = new_builder(gravity=0.0)
        inertia = np.eye(3, dtype=np.float32)
        heavy = builder.add_link(mass=50.0, inertia=wp.mat33(inertia), label="cube")
        light = builder.add_link(mass=0.1, inertia=wp.mat33(1e-4 * inertia))
        root = builder.add_joint_free(heavy)
        hinge = builder.add_joint_revolute(heavy, light, parent_xform=at(0.2, 0.0, 0.0))
        builder.add_articulation([root, hinge])
        return builder

    run = Run(toy(build))
    run.pull(1, (0.0, 0.0, 0.0), (0.5, 0.0, 0.0))
    run.advance(120)
    assert run.frame().poses[0, 0] > 0.1


def test_a_turn_reaches_its_target_and_moves_nothing_else():
    run = Run(toy(floating))
    run.turn(0, yawed(2.0))
    run.advance(240)
    assert run.frame().poses[0] == pytest.approx([0.0, 0.0, 0.0, *yawed(2.0)], abs=1e-3)


@pytest.mark.parametrize(
    ("gesture", "words"),
    [
        (lambda run: run.hold(CUBE, (0, 0, 0, *UPRIGHT)), "'cube' is not kinematic"),
        (lambda run: run.hold(9, (0, 0, 0, *UPRIGHT)), "no body 9"),
        (lambda run: run.hold(PADDLE, (math.nan, 0, 0, *UPRIGHT)), "7 finite numbers"),
        (lambda run: run.hold(PADDLE, np.zeros(7)), "zero norm"),
        (lambda run: run.pull(PADDLE, (0, 0, 0), (0, 0, 1)), "'paddle' does not answer"),
        (lambda run: run.turn(CUBE, np.zeros(4)), "zero norm"),
    ],
)
def test_a_gesture_that_cannot_be_made_is_refused(gesture, words):
    run = Run(toy(paddle_and_cube()))
    with pytest.raises(InputError, match=words):
        gesture(run)
    run.advance(2)
    assert not run.held
    assert run.stopped is None
