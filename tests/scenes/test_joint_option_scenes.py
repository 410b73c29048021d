"""The scenes on joints' limits, friction and drives, against analysis and Steel's figures."""

import math

import numpy as np
import pytest
from pytest import approx

from steelviz.sim.run import Run
from steelviz_scenes import SCENES
from steelviz_solver import RowKind

G = 9.81


class TestJointSpeedLimits:
    def test_with_limits_off_the_torque_speeds_the_wheel_up_and_down(self, start):
        inertia = 500 * math.pi * 0.2**2 * 0.04 * 0.2**2 / 2
        omega = start("joint-speed-limits").until(6.0)["omega"]
        assert omega[[90, 180]] == approx([3.0 * 3.0 / inertia, 0.0], abs=0.01)

    @pytest.mark.parametrize(("variant", "torque"), [(1, 3.0), (2, 8.0), (3, 8.0)])
    def test_the_limit_holds_and_cancels_the_torque(self, play, variant, torque):
        played = play("joint-speed-limits", variant)
        assert played["omega"][4:] == approx(6.0, abs=1e-4)
        impulse = played.rows.impulse[played.rows_of(RowKind.VELOCITY_LIMIT)]
        assert impulse == approx([-torque * played.dt], rel=1e-3)

    def test_a_fused_limit_takes_no_room(self, play):
        usages = (play("joint-speed-limits", v).frame.report.usage[0] for v in (2, 3))
        assert [usage.needed[0] for usage in usages] == [1, 3]

    def test_the_limit_changes_in_mid_run(self, start):
        run = start("joint-speed-limits", 1)
        run.until(0.5)
        run.set("top_speed", 2.0)
        assert run.until(0.6)["omega"][-1] == approx(2.0, abs=1e-4)


class TestLoadFriction:
    BOBS = (("light", 500.0), ("medium", 2000.0), ("heavy", 8000.0))
    ROD = 400 * math.pi * 0.02**2 * (0.36 + 4 / 3 * 0.02)  # kg

    @staticmethod
    def bob(density):
        return density * 4 / 3 * math.pi * 0.05**3

    @pytest.mark.parametrize(("label", "density"), BOBS)
    def test_a_swing_loses_the_work_of_a_constant_torque(self, play, label, density):
        first, second = math.radians(50), math.radians(play("load-friction")[f"{label}_deg"].max())
        moment = G * (0.2 * self.ROD + 0.4 * self.bob(density))
        loss = moment * (math.cos(second) - math.cos(first))
        # A frame can miss the turning point by 1/60 s, which is up to 0.15°.
        assert loss == approx(0.05 * (first + second), abs=moment * math.radians(0.15))

    @pytest.mark.parametrize(("index", "bob"), list(enumerate(BOBS)))
    def test_the_bound_grows_by_a_share_of_the_weight(self, start, index, bob):
        run = start("load-friction", 1, **{"joint:*:start": 0.0})
        run.advance(1)
        bound = 0.05 + 0.02 * G * (self.ROD + self.bob(bob[1]))
        assert run.explain(index).upper == approx(bound * run.dt, rel=1e-3)

    def test_only_with_the_coefficient_do_all_settle(self, play):
        assert np.abs(play("load-friction", 0)["heavy_deg"][-30:]).max() > 45
        played = play("load-friction", 1)
        for label, _ in self.BOBS:
            assert np.abs(played[f"{label}_deg"][-5:]).max() < 3


class TestLimitActivationGap:
    @pytest.mark.parametrize(("variant", "published"), [(0, 3.32), (1, 3.33), (2, 5.21)])
    def test_overshoot(self, play, variant, published):
        overshoot = play("limit-activation-gap", variant)["overshoot_deg"].max()
        assert overshoot == approx(published, abs=0.02)

    def test_a_gap_halves_the_rows(self, play):
        every, near, late = (play("limit-activation-gap", v)["rows"].max() for v in range(3))
        assert (every, near) == (24, 12) and late <= 11


class TestDriveRows:
    @pytest.mark.parametrize(("variant", "published"), [(0, 0.857), (1, 0.866)])
    def test_speed(self, play, variant, published):
        assert play("drive-rows", variant)["speed"][20:30] == approx(published, abs=0.002)

    def test_without_velocity_iterations_the_modes_agree(self, play):
        frozen, active = (play("drive-rows", v, 0.5, velocity_iterations=0) for v in (0, 1))
        np.testing.assert_array_equal(frozen["speed"], active["speed"])


class TestTether:
    def test_with_limits_off_the_weight_falls_to_the_floor(self, play):
        assert play("tether", 0)["distance"][-1] == approx(math.hypot(0.3, 0.95), abs=1e-3)

    @pytest.mark.parametrize("variant", [1, 2])
    def test_the_weight_falls_freely_and_then_keeps_its_distance(self, play, variant):
        played = play("tether", variant)
        time, path = played.samples.time, played.path("weight")
        assert path[:6, 2] == approx(0.9 - G * time[:6] * (time[:6] + played.dt) / 2, abs=2e-3)
        assert played["distance"][7:] == approx(0.4, abs=1e-4)

    @pytest.mark.parametrize(("variant", "dt"), [(1, 1 / 2400), (2, 1 / 240)])
    def test_it_swings_on_with_its_speed_across_the_tether(self, play, variant, dt):
        depth = math.sqrt(0.4**2 - 0.3**2)  # at which the tether goes taut
        rise = (depth - 0.1) * (0.3 / 0.4) ** 2
        # The weight falls 7 mm in the step in which that happens.
        highest = play("tether", variant, 1.0, dt=dt).path("weight")[15:, 2].max()
        assert highest == approx(1.0 - depth + rise, abs=0.007)

    def test_at_a_long_step_a_distance_joint_damps_the_swing_as_in_newton(self, play):
        theirs = Run(SCENES["tether"], 1, engine="newton")
        theirs.advance(240)
        path = play("tether", 1).path("weight")[:31, :3]
        assert path == approx(theirs.frame().samples.poses[:, 0, :3], abs=1e-4)
        assert path[15:, 2].max() < play("tether", 2).path("weight")[15:, 2].max() - 0.02


class TestEliminatedMimics:
    @pytest.mark.parametrize(("variant", "published"), [(0, 165.0), (1, 1.9), (2, 1.9)])
    def test_the_widest_gap(self, play, variant, published):
        assert play("eliminated-mimics", variant)["gap_mm"].max() == approx(published, rel=0.01)

    @pytest.mark.parametrize("variant", [1, 2])
    def test_the_pointers_keep_up(self, play, variant):
        assert play("eliminated-mimics", variant)["lag_deg"].max() < 0.05

    @pytest.mark.parametrize(("variant", "pointers", "fits"), [(1, 4, 0), (1, 3, 1), (2, 4, 1)])
    def test_newton_has_room_for_eight_rows(self, start, variant, pointers, fits):
        differences = start("eliminated-mimics", variant, pointers=pointers).newton_differences()
        assert any("more than eight" in each for each in differences) != fits
