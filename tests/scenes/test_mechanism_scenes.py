"""The scenes on mechanisms and worlds. Tables by frame are from Newton 1.9's solver."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from steelviz_solver import RowKind


def free_fall(frames):
    """How far symplectic Euler has dropped a body in each of the first frames."""
    steps = 8 * np.arange(frames + 1)
    return 9.81 / 240**2 * steps * (steps + 1) / 2


class TestGyroscopic:
    def test_it_flips(self, play):
        played = play("gyroscopic")
        flips = played.crossings(played["handle_y"])
        assert flips[0] == approx(1.76, abs=0.02)
        assert len(flips) in (2, 3)
        assert np.diff(flips) == approx(3.0, abs=0.4)
        for between in np.split(played["handle_y"], np.ceil(30 * flips).astype(int))[1:-1]:
            assert np.abs(between).max() > 0.999
        assert played["omega"].max() == approx(9.41, abs=0.03)

    def test_it_keeps_energy_and_angular_momentum(self, play):
        played = play("gyroscopic")
        turned = Rotation.from_quat(played.path("handle")[:, 3:])
        omega = played.samples.joint_qd[:, 3:].astype(float)
        inertia = np.array([0.00263195, 0.00621488, 0.00864873])
        momentum = turned.apply(inertia * turned.inv().apply(omega))
        length = np.linalg.norm(momentum, axis=1)
        assert played.samples.energy == approx(0.198877, rel=1e-3)
        assert length == approx(0.049719, rel=1e-3)
        assert np.linalg.norm(momentum - momentum[0], axis=1).max() < 0.02 * length[0]

    @pytest.mark.parametrize("axis", ["least", "greatest"])
    def test_the_other_axes_are_steady(self, play, axis):
        assert play("gyroscopic", seconds=3.0, spin_axis=axis)["omega"] == approx(8.0, abs=0.01)

    def test_damping_in_mid_run(self, start):
        run = start("gyroscopic")
        run.set("angular_damping", 0.05)
        energy = run.until(2.0).samples.energy
        assert energy[-1] / energy[1] == approx(math.exp(-2 * 0.05 * (2.0 - 1 / 30)), rel=1e-3)


class TestMimicGear:
    def test_angles(self, play):
        played = play("mimic-gear")
        leader, follower = played["leader_deg"], played["follower_deg"]
        frames = [1, 30, 90, 91, 180]
        assert leader[frames] == approx([1.8762, 57.3145, 171.9829, 173.8943, 343.7550], abs=0.2)
        expected = [-3.7524, -114.6290, -343.9658, -344.9215, -429.8519]
        assert follower[frames] == approx(expected, abs=0.2)
        assert follower[91] - follower[90] == approx(-0.956, abs=0.02)
        assert played.samples.joint_qd[2:, 0] == approx(1.0, abs=0.005)

    def test_the_row_holds_through_the_change_of_gear(self, play):
        played = play("mimic-gear")
        leader = played["leader_deg"]
        geared = -2.0 * np.minimum(leader, leader[90]) - 0.5 * np.maximum(leader - leader[90], 0.0)
        assert played["follower_deg"] == approx(geared, abs=0.01)

    def test_ratios_and_speed_change_in_mid_run_without_a_jump(self, start):
        run = start("mimic-gear", second_ratio=1.0)
        run.until(1.0)
        run.set("first_ratio", 3.0)
        run.set("motor_speed", 2.0)
        played = run.until(3.5)
        assert played.samples.joint_qd[60] == approx([2.0, 6.0], abs=0.02)
        assert played.samples.joint_qd[-1] == approx([2.0, 2.0], abs=0.02)
        assert np.abs(np.diff(played.samples.joint_q[:, 1])).max() < 6.1 / 30

    def test_without_a_new_offset_the_follower_is_whipped_round(self, play):
        played = play("mimic-gear", seconds=3.5, keep_angle=False)
        assert played["follower_deg"][-1] == approx(-0.5 * played["leader_deg"][-1], abs=0.01)


class TestMimicGripper:
    @pytest.mark.parametrize("variant", [0, 1])
    def test_enough_friction_holds_the_box(self, play, variant):
        played = play("mimic-gripper", variant)
        slip = played["slip_mm"]
        assert slip[30:] == approx(-1.5, abs=1.5)
        assert abs(slip[210] - slip[75]) < 1.0
        assert played.path("box")[-1, 2] == approx(0.308, abs=0.002)

    def test_too_little_leaves_it_on_the_ground(self, play):
        played = play("mimic-gripper", 2)
        assert played.path("box")[:, 2] == approx(0.06, abs=1e-3)
        assert played["slip_mm"][-1] == approx(248.03, abs=0.3)
        assert played.samples.joint_q[-1, 1] == approx(0.11, abs=5e-4)

    @pytest.mark.parametrize("variant", range(3))
    def test_the_fingers_mirror_each_other(self, play, variant):
        played = play("mimic-gripper", variant)
        assert played.samples.joint_q[:, 1:3].sum(axis=1) == approx(0.0, abs=5e-4)
        assert not played.frame.overflow

    @pytest.mark.parametrize(("control", "value"), [("grip_force", 10.0), ("mu", 0.15)])
    def test_a_grasp_that_is_weakened_in_mid_run_lets_go(self, start, control, value):
        run = start("mimic-gripper", shake=0.0)
        assert run.until(2.2).path("box")[-1, 2] > 0.3
        run.set(control, value)
        assert run.until(3.2).path("box")[-1, 2] < 0.07

    @pytest.mark.parametrize(("shake", "slips"), [(0.0, False), (0.03, True)])
    def test_shaking_works_a_marginal_grasp_loose(self, play, shake, slips):
        slip = play("mimic-gripper", seconds=3.5, mu=0.2, shake=shake)["slip_mm"]
        assert (slip[-1] - slip[75] > 1.0) == slips


class TestWeldRelease:
    def test_the_weld_holds_the_loaded_plank(self, play):
        played = play("weld-release")
        assert played["plank_z"][:46] == approx(0.98, abs=1e-4)
        assert played.samples.poses[45, 1:, 2] == approx(1.05, abs=1e-3)

    def test_released_it_swings_and_the_cubes_fall(self, play):
        played = play("weld-release")
        swing = [0.94081, 0.66777, 0.48088, 0.74336, 0.98335, 0.48117]
        assert played["plank_z"][[48, 54, 59, 66, 74, 88]] == approx(swing, abs=3e-3)
        assert 0.65 < played["plank_z"][92:].max() < 0.85
        cubes = played.frame.poses[1:, 2]
        assert cubes.min() > 0.049 and cubes.max() < 0.5
        assert not played.rows_of(RowKind.CLOSURE).any()

    def test_it_can_be_engaged_again(self, start):
        run = start("weld-release", release_time=0.5)
        assert run.until(0.6)["plank_z"][-1] < 0.95
        run.set("release_time", None)
        played = run.until(1.0)
        assert played["plank_z"][-1] == approx(0.98, abs=1e-4)
        assert played.rows_of(RowKind.CLOSURE).sum() == 6


class TestFloatingBase:
    def test_it_falls_freely_and_lands_without_a_bounce(self, play):
        z = play("floating-base")["torso_z"]
        assert z[:7] == approx(0.5 - free_fall(6), abs=1e-5)
        assert z[7:31] == approx(0.235, abs=5e-4)

    def test_it_sways_upright_and_in_place(self, play):
        played = play("floating-base")
        z, torso = played["torso_z"], played.path("torso")
        expected = [0.23305, 0.23259, 0.19896, 0.19966, 0.23500]
        assert z[[45, 60, 78, 126, 150]] == approx(expected, abs=2e-3)
        assert 0.240 < z[96:109].max() < 0.255
        assert np.linalg.norm(torso[:, :2], axis=1).max() < 0.2
        assert Rotation.from_quat(torso[:, 3:]).apply([0.0, 0.0, 1.0])[:, 2].min() > 0.95
        assert not played.frame.overflow

    def test_standing_still_the_feet_carry_the_weight(self, play):
        played = play("floating-base", seconds=2.5, sway=0.0)
        assert played["torso_z"][7:] == approx(0.235, abs=5e-4)
        carried = played.rows.impulse[played.rows_of(RowKind.CONTACT)].sum() / played.dt
        assert carried == approx(9.81 * (4.8 + 4 * 0.335103), rel=1e-3)

    def test_soft_hips_do_not_slide_the_feet(self, start):
        run = start("floating-base")
        run.until(0.5)
        run.set("hip_stiffness", 5.0)
        assert np.abs(run.until(1.6).samples.joint_q[-1, 7:]).max() < 0.05


class TestWorldReset:
    DROPS = ((0, 0), (1, 0), (2, 0), (3, 0), (0, 45), (2, 75), (0, 105))  # (world, frame)

    @pytest.mark.parametrize(("world", "frame"), DROPS)
    def test_each_drop_falls_freely_and_repeats_the_first_exactly(self, play, world, frame):
        played = play("world-reset")
        top = played[f"world{world}_top"]
        assert top[frame : frame + 10] == approx(0.7 - free_fall(9), abs=1e-4)
        poses = played.samples.poses[:, 3 * world : 3 * world + 3]
        np.testing.assert_array_equal(poses[frame : frame + 45], poses[:45])

    def test_other_worlds_take_no_notice(self, play):
        reset, undisturbed = play("world-reset"), play("world-reset", resets=False)
        others = [3, 4, 5, 9, 10, 11]
        assert undisturbed["world0_top"][45] < 0.21
        np.testing.assert_array_equal(
            reset.samples.poses[:, others], undisturbed.samples.poses[:, others]
        )

    def test_the_boxes_are_at_rest_on_the_ground_after_a_drop(self, play):
        samples = play("world-reset", resets=False).samples
        assert samples.joint_qd[45] == approx(0.0, abs=0.01)
        assert samples.poses[:, :, 2].min() >= 0.039

    def test_a_warm_start_is_forgotten_too(self, play):
        poses = play("world-reset", seconds=2.5, contact_warmstart=True).samples.poses[:, :3]
        np.testing.assert_array_equal(poses[45:], poses[:31])
