"""The scenes on joints and drives. Tables by frame are from Newton 1.9's solver, or published."""

import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from steelviz.sim.run import Run
from steelviz_scenes import SCENES, Metric


def assert_frames(values, figures, tolerance):
    assert {frame: values[frame] for frame in figures} == approx(figures, abs=tolerance)


class TestJointTypes:
    FRAMES = (0, 5, 30, 90, 150)

    @pytest.mark.parametrize(
        ("joint", "heights", "tolerance"),
        [
            ("revolute", (0.43791, 0.35456, 0.37048, 0.38532, 0.35223), 5e-4),
            ("ball", (0.41352, 0.34292, 0.36504, 0.34631, 0.38027), 5e-4),
            ("d6", (0.36346, 0.26604, 0.19750, 0.27525, 0.25611), 2e-3),
            ("fixed", (0.3,) * 5, 1e-6),
        ],
    )
    def test_tips(self, play, joint, heights, tolerance):
        assert play("joint-types")[joint][list(self.FRAMES)] == approx(heights, abs=tolerance)

    def test_the_d6_springs_lowest_point(self, play):
        assert play("joint-types")["d6"].min() == approx(0.18959, abs=2e-3)

    def test_the_hinges_period(self, play):
        played = play("joint-types")
        assert played.period(played.samples.joint_q[:, 0]) == approx(1.14978, rel=1e-3)

    def test_the_slider_lands_without_a_bounce(self, play):
        tip = play("joint-types")["prismatic"]
        steps = 8 * np.arange(8)
        flight = 0.3 - 9.81 * math.cos(0.5) ** 2 / 240**2 * steps * (steps + 1) / 2
        assert tip[:8] == approx(flight, abs=1e-4)
        assert tip[9:] == approx(0.05, abs=5e-4)


class TestPdDrives:
    @pytest.mark.parametrize(
        ("arm", "angles", "final"),
        [
            ("ke50_kd1", {15: -3.0659, 18: 50.7405, 19: 60.9842, 30: 44.5171}, 42.8091),
            ("ke50_kd10", {15: -2.7517, 18: 13.8919, 30: 38.9732}, 42.8091),
            ("ke400_kd20", {15: -0.3733, 18: 38.6904, 30: 44.7337}, 44.7348),
        ],
    )
    def test_position_drives(self, play, arm, angles, final):
        angle = play("pd-drives")[arm]
        assert_frames(angle, angles, 0.05)
        assert angle[120] == approx(final, abs=0.005)
        assert (angle.max() > final + 0.005) == (arm == "ke50_kd1")

    def test_the_velocity_drive(self, play):
        rate = play("pd-drives")["spin_rate"]
        assert_frames(rate, {6: -0.51943, 120: 1.71295}, 0.002)
        assert [rate[35:].min(), rate[35:].max()] == approx([1.47910, 2.52005], abs=0.002)

    def test_there_are_no_rows_for_iterations_to_matter_to(self, play):
        default, single = play("pd-drives"), play("pd-drives", iterations=1)
        assert len(default.rows) == 0
        np.testing.assert_array_equal(default.samples.joint_q, single.samples.joint_q)

    def test_targets_change_in_mid_run(self, start):
        run = start("pd-drives")
        run.until(1.0)
        run.set("target_angle", 90.0)
        run.set("target_speed", -10.0)
        played = run.until(3.0)
        assert played["ke400_kd20"][-1] == approx(90.0, abs=0.005)
        assert played["spin_rate"][45:] == approx(-10.0, abs=2.606 / 5)  # gravity's torque / kd


class TestDriveSaturation:
    @pytest.mark.parametrize(
        ("variant", "angles", "settled"),
        [
            (0, {1: -59.5992, 10: -26.8595, 17: 9.2469, 30: -24.6405, 32: -25.3151}, 53),
            (1, {1: -59.3027, 10: -5.3397, 13: 7.5316, 22: -16.1706, 30: -0.1026}, 30),
        ],
    )
    def test_the_step_response(self, play, variant, angles, settled):
        angle = play("drive-saturation", variant)["angle_deg"]
        assert_frames(angle, angles, 0.1)
        assert angle.max() == approx(max(angles.values()), abs=0.1)
        assert np.flatnonzero(np.abs(angle) > 1.0)[-1] + 1 == approx(settled, abs=1)
        assert angle[90] == approx(-math.degrees(8.097156 / 3000), abs=0.002)

    def test_the_modes_agree_when_nothing_saturates(self, play):
        augmented, rows = (
            play("drive-saturation", variant, 1.0, effort_limit=5000.0, target_angle=10.0)
            for variant in range(2)
        )
        assert augmented["angle_deg"] == approx(rows["angle_deg"], abs=0.01)
        assert rows["angle_deg"][-1] == approx(10.0 - 0.152, abs=0.002)

    def test_a_weakened_motor_drops_the_arm(self, start):
        run = start("drive-saturation", 1)
        run.until(1.5)
        run.set("effort_limit", 7.0)
        assert run.until(2.5)["angle_deg"][-1] < -30.0  # 8.1·cos q = 7 there


class TestJointLimits:
    def test_off(self, play):
        played = play("joint-limits", 0)
        angle = played["angle_deg"]
        assert_frames(angle, {1: 79.1148, 30: -24.4747, 60: -66.7747, 120: 28.7576}, 0.05)
        assert played.period(angle) == approx(1.42622, rel=1e-3)

    def test_on(self, play):
        angle = play("joint-limits", 1)["angle_deg"]
        assert angle[1] == approx(-0.5119, abs=0.5)
        assert_frames(angle, {2: -29.8752, 30: 0.6679, 60: 29.4543, 120: -24.4662}, 0.2)
        assert np.abs(angle[2:]).max() <= 30.05

    def test_limits_do_nothing_inside_them_until_they_are_narrowed(self, play, start):
        run = start("joint-limits", 1, start_angle=25.0)
        free = play("joint-limits", 0, 1.0, start_angle=25.0)["angle_deg"]
        assert run.until(1.0)["angle_deg"] == approx(free, abs=1e-3)
        run.set("limit", 10.0)
        assert np.abs(run.until(3.0)["angle_deg"][35:]).max() == approx(10.0, abs=0.05)


class TestJointFriction:
    def test_off(self, play):
        played = play("joint-friction", 0)
        figures = {10: 3.3107, 30: -11.2531, 60: -66.6317, 150: -51.9116}
        assert_frames(played["f_0.0"], figures, 0.05)
        for other in ("f_0.3", "f_1.0"):
            np.testing.assert_array_equal(played[other], played["f_0.0"])

    @pytest.mark.parametrize(
        ("pendulum", "angles"),
        [
            ("f_0.0", {10: 3.3107, 30: -11.2532, 60: -66.6317, 150: -51.9118}),
            ("f_0.3", {10: 7.8660, 20: -60.2560, 40: 51.2225, 60: -42.7591, 150: 0.3877}),
            ("f_1.0", {10: 18.5842, 20: -39.7190, 40: 13.0832, 59: 12.65076, 150: 12.65076}),
        ],
    )
    def test_on(self, play, pendulum, angles):
        assert_frames(play("joint-friction", 1)[pendulum], angles, 0.1)

    def test_one_sticks_and_one_still_swings(self, play):
        played = play("joint-friction", 1)
        assert np.ptp(played["f_1.0"][62:]) < 0.001
        assert abs(played["f_0.3"][-1] - played["f_0.3"][-2]) > 0.01

    def test_inside_its_band_a_pendulum_never_starts(self, play):
        played = play("joint-friction", 1, 0.5, start_angle=12.0)
        assert played["f_1.0"] == approx(12.0, abs=0.001)
        assert played["f_0.3"].min() < 0.0


class TestSpringsDamping:
    @pytest.mark.parametrize(
        ("arm", "angles"),
        [
            ("k0_d0", {30: 2.7042, 150: -226.4779}),
            ("k6_d0", {5: 8.4604, 30: -2.2933, 150: 21.5932}),
            ("k6_d0.3", {5: 16.6003, 12: -32.6253, 30: 4.3183, 150: 0.0339}),  # implicit damping
            ("k6_d2", {5: 38.5931, 12: 16.6082, 30: 1.7864, 150: 0.0}),
        ],
    )
    def test_angles(self, play, arm, angles):
        assert_frames(play("springs-damping")[arm], angles, 0.05)

    def test_the_spring_keeps_its_amplitude_and_the_overdamped_arm_its_sign(self, play):
        played = play("springs-damping")
        q, v = played.samples.joint_q[:, 1], played.samples.joint_qd[:, 1]
        # Symplectic Euler conserves this, with ω² = k/I, in place of the energy.
        amplitude = np.degrees(np.sqrt(q * q - played.dt * q * v + v * v * 0.099817 / 6.0))
        assert amplitude == approx(amplitude[0], abs=0.05)
        assert np.abs(played["k6_d0"]).max() == approx(60.5787, abs=0.05)
        assert played["k6_d2"].min() >= 0.0

    def test_scales(self, play):
        played = play("springs-damping", seconds=2.0, stiffness_scale=4.0, damping_scale=1000.0)
        assert played.period(played["k6_d0"]) == approx(0.81041 / 2, rel=1e-3)
        assert played["k6_d2"][-1] == approx(60.0 * math.exp(-2.0 * 24 / 2000), abs=0.05)

    def test_too_stiff_a_spring_stops_the_run_and_is_named(self, start):
        run = start("springs-damping", stiffness_scale=4000.0)
        run.advance(1200)
        assert "'k6_d0'" in run.stopped.reason


class TestArmature:
    @pytest.mark.parametrize(
        ("armature", "angles", "period"),
        [
            (0, {30: -2.0364, 150: -12.4767}, 1.34558),
            (0.02, {30: -16.6503, 150: -59.2691}, 1.41884),
            (0.1, {30: -49.7119, 150: 59.4091}, 1.68021),
        ],
    )
    def test_pendulums(self, play, armature, angles, period):
        played = play("armature")
        assert_frames(played[f"armature_{armature}"], angles, 0.05)
        assert played.period(played[f"armature_{armature}"]) == approx(period, rel=1e-3)

    @pytest.mark.parametrize(
        ("variant", "gains"),
        [(1, (8.02, 14.89, 62.32)), (2, (2.10, 1.44, 6.76)), (3, (0.91, -0.36, 2.06))],
    )
    def test_a_chains_early_gain_of_energy(self, play, variant, gains):
        change = play("armature", variant)["energy_change_pct"]
        assert change[0] == approx(0.0, abs=1e-3)
        assert change[[15, 30, 60]] == approx(gains, abs=0.3, rel=0.05)

    def test_armature_calms_the_chain(self, play):
        changes = [play("armature", variant)["energy_change_pct"] for variant in (1, 2, 3)]
        assert changes[0].max() > changes[1].max() > changes[2].max()
        assert np.abs(changes[2]).max() <= 8.0

    def test_the_control_adds_to_the_pendulums_too(self, play):
        added = play("armature", seconds=1.0, armature=0.1)["armature_0"]
        assert added[30] == approx(-49.7119, abs=0.05)


class TestJointReactionForces:
    WEIGHT = 6.41036

    def wrenches(self, **settings):
        """`body_parent_f` of all links in each frame of one second."""
        seen = []
        scene = SCENES["joint-reaction-forces"]
        spy = Metric("spy", "", lambda view: seen.append(view.observable("body_parent_f")) or 0.0)
        Run(replace(scene, metrics=[spy]), settings=settings).advance(240)
        return np.array(seen[1:])

    def test_the_root_force_of_the_swinging_chain(self, play):
        played = play("joint-reaction-forces")
        frames = [0, 1, 10, 20, 30, 90, 150]
        up = [0.0, 4.7937, 8.0398, 5.0211, 7.9168, 7.7080, 7.4039]
        along = [0.0, 2.6729, -0.2513, -2.2431, 0.2394, -0.4630, 0.7717]
        assert played["root_force_z"][frames] == approx(up, abs=0.05)
        assert played["root_force_x"][frames] == approx(along, abs=0.05)
        assert played["chain_weight"] == approx(self.WEIGHT, abs=1e-4)
        assert played["root_force_z"][1:].mean() == approx(self.WEIGHT, rel=0.01)
        assert self.wrenches()[:, :, 1] == approx(0.0, abs=1e-6)

    @pytest.mark.parametrize("load", [0.0, 2.0])
    def test_each_joint_of_a_hanging_chain_carries_what_is_below_it(self, load):
        expected = np.zeros((6, 6))
        expected[:, 2] = self.WEIGHT / 6 * np.arange(6, 0, -1) + load
        assert self.wrenches(start_angle=0.0, tip_load=load)[-1] == approx(expected, abs=1e-3)
