"""The scenes on many worlds, and on how the solver is run. Published figures are Steel's."""

import math
from dataclasses import replace
from itertools import pairwise

import newton
import numpy as np
import pytest
import warp as wp
from pytest import approx

from steelviz.sim.run import Run
from steelviz_scenes import SCENES
from steelviz_scenes.gallery import mixed_worlds, training_loop
from steelviz_solver import SolverSteel

G, H = 9.81, 1 / 240
REPEATABLE = wp.DeterministicMode.RUN_TO_RUN


def test_an_edit_of_friction_acts_only_once_it_is_notified(play):
    told, untold = play("runtime-changes"), play("runtime-changes", 1)
    slope = math.radians(25.0)
    acceleration = G * (math.sin(slope) - 0.425 * math.cos(slope))
    assert told["edited_slide"][-1] == approx(acceleration * 2.0 * (2.0 + H) / 2, abs=2e-3)
    for still in (told["unchanged_slide"], untold["unchanged_slide"], untold["edited_slide"]):
        assert still.max() < 2e-3  # they start 1 mm above the ramp


class TestDeterminism:
    def test_equal_worlds_stay_equal_bit_for_bit(self, play):
        first, second = np.split(play("determinism").samples.poses, 2, axis=1)
        np.testing.assert_array_equal(first, second)
        assert not play("determinism")["divergence_mm"].any()

    def test_another_order_gives_another_pile_and_leaves_the_first_alone(self, play):
        reordered = play("determinism", 1)
        assert not reordered["divergence_mm"][:4].any()  # nothing has landed
        assert reordered["divergence_mm"][-1] > 10.0
        equal = play("determinism").samples.poses
        np.testing.assert_array_equal(reordered.samples.poses[:, :12], equal[:, :12])


@pytest.mark.parametrize("world", range(5))
def test_a_world_among_others_moves_as_it_does_alone(play, world):
    together = play("mixed-worlds")
    scene = replace(
        SCENES["mixed-worlds"], build=lambda _: mixed_worlds.build_some([world]), metrics=[]
    )
    alone = Run(scene)
    alone.advance(8 * 20)
    own = together.samples.poses[20, together.frame.geometry.bodies.world == world]
    np.testing.assert_array_equal(alone.frame().poses, own)


def test_the_graph_gives_the_bits_of_a_plain_loop(play):
    model = SCENES["captured-graph"].build({"side": 4}).finalize("cpu")
    solver, pipeline = SolverSteel(model), newton.CollisionPipeline(model, deterministic=REPEATABLE)
    contacts, control = pipeline.contacts(), model.control()
    now, then = model.state(), model.state()
    for _ in range(8 * 10):
        pipeline.collide(now, contacts)
        solver.step(now, then, control, contacts, H)
        now, then = then, now
    np.testing.assert_array_equal(play("captured-graph").samples.poses[10], now.body_q.numpy())


class TestTrainingLoop:
    def starts(self, played):
        """By frame and world, whether the cube is where an episode begins."""
        poses = played.samples.poses
        return (poses == poses[0]).all(axis=2)

    def test_an_episode_ends_when_its_cube_leaves_or_its_time_is_up(self, play):
        played = play("training-loop")
        assert played["farthest"].max() <= training_loop.REACH
        offsets = np.abs(played.samples.poses[:, :, :2] - training_loop.CENTRES).max(axis=2)
        speeds = np.linalg.norm(played.samples.joint_qd.reshape(-1, 16, 6)[:, :, :2], axis=2)
        lengths = []
        for world, starts in enumerate(self.starts(played).T):
            frames = np.flatnonzero(starts)
            for begin, end in pairwise(frames):
                reach = offsets[end - 1, world] + (speeds[end - 1, world] + G / 30) / 30
                assert end - begin == 90 or reach > training_loop.REACH
                lengths.append(end - begin)
        assert min(lengths) < max(lengths) == 90

    def test_each_toss_is_new_and_flies_freely(self, play):
        samples = play("training-loop").samples
        frames, worlds = np.nonzero(self.starts(play("training-loop"))[:-1])
        tosses = samples.joint_qd.reshape(-1, 16, 6)[frames, worlds, :3]
        assert len(np.unique(tosses, axis=0)) == len(tosses) > 16
        moved = samples.poses[frames + 1, worlds, :3] - samples.poses[frames, worlds, :3]
        assert moved == approx(tosses / 30 - [0.0, 0.0, G * H**2 * 36], abs=1e-5)


class TestContactSensors:
    @pytest.mark.parametrize("variant", [0, 2])
    def test_the_ground_bears_the_tower(self, play, variant):
        assert play("contact-sensors", variant)["ground_force"][20:] == approx(4 * G, abs=0.1)

    def test_the_reading_is_lost_when_the_tower_sleeps(self, play):
        force = play("contact-sensors", 1)["ground_force"]
        assert force[15] == approx(4 * G, abs=0.1)
        assert not force[16:].any()  # from 0.53 s, as published

    def test_the_sensor_agrees_with_the_metric(self, start):
        run = start("contact-sensors")
        played = run.until(0.3)
        assert run.signal("sensor:ground").values[-1][2] == approx(played["ground_force"][-1])


class TestMassMatrixInterval:
    def test_a_new_matrix_in_each_step_gains_the_published_energy(self, play):
        assert play("mass-matrix-interval")["energy_change_pct"].max() == approx(46.0, abs=1.0)

    def test_a_quarter_of_the_step_gains_a_quarter_as_much(self, play):
        assert play("mass-matrix-interval", dt=H / 4)["energy_change_pct"].max() == approx(
            11, abs=1
        )

    @pytest.mark.parametrize(("variant", "published"), [(1, -18.0), (2, -20.0)])
    def test_an_old_matrix_loses_the_published_energy(self, play, variant, published):
        change = play("mass-matrix-interval", variant)["energy_change_pct"]
        assert change[-1] == approx(published, abs=1.0)


def test_the_arm_pushes_the_cubes_as_in_newtons_solver(play):
    """The figures are from Newton 1.9 on a CPU.

    They end at 2 s, since the pile is chaotic: a change of 1 µrad/s in the motor's speed moves
    Newton's own angle by 0.2° there, and by over 1° at 3 s.
    """
    played, frames = play("solve-modes"), [15, 30, 45, 60]
    assert played["motor_deg"][frames] == approx([-21.46, -40.90, -59.08, -76.17], abs=0.5)
    assert played["mean_push_mm"][frames] == approx([21.3, 86.8, 165.2, 275.5], rel=0.05)
    assert played.samples.poses[:, 4:, 2].min() > 0.039


class TestBranchedTree:
    def test_a_knuckle_lags_by_its_damping_and_the_held_target(self, play):
        played = play("branched-tree")
        # Each step leaves kd/(kd + h·ke) of the error, and a target is held for eight steps.
        lag = (1 / 30) / (1.0 - (1.0 / (1.0 + H * 40.0)) ** 8)
        expected = np.degrees(0.4 * np.sin(2.0 * (played.samples.time - lag)))
        assert played["knuckle_deg"][15:] == approx(expected[15:], abs=0.2)

    def test_newtons_options_for_speed_change_nothing(self, play):
        options = ("parallel_tree", "use_parallel_streams", "double_buffer", "reuse_kinematics")
        poses = play("branched-tree", seconds=0.5, **dict.fromkeys(options, True)).samples.poses
        np.testing.assert_array_equal(poses, play("branched-tree").samples.poses[:16])


class TestFoldingChain:
    def test_it_needs_the_published_rows_between_its_links(self, play):
        assert play("folding-chain")["self_rows"].max() == 96

    def test_propagation_makes_room_for_them(self, play):
        roomy, propagated = play("folding-chain"), play("folding-chain", 1)
        np.testing.assert_array_equal(propagated.samples.poses, roomy.samples.poses)
        assert play(
            "folding-chain", 1, 0.1, articulated_contact_response="immediate"
        ).frame.overflow
