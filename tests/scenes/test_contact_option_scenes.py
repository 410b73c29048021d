"""The scenes on thresholds, springs, imports and the order of rows, against analysis and Steel."""

import math

import numpy as np
import pytest
from pytest import approx

G = 9.81


class TestRestitutionThreshold:
    @pytest.mark.parametrize(("variant", "threshold"), [(1, 0.5), (2, 1.5), (3, math.inf)])
    def test_only_landings_above_the_threshold_bounce(self, start, variant, threshold):
        run = start("restitution-threshold", variant)
        rising = []
        for _ in range(720):
            run.advance(1)
            rising.append(run.probe().read("body_qd")[0, 2] > 0.1)
        landings = math.sqrt(2 * G * 0.5) * 0.8 ** np.arange(30)
        assert np.diff(np.int8(rising)).clip(0).sum() == (landings > threshold).sum()

    def test_a_lower_threshold_ends_later_but_before_the_series_does(self, play):
        runs = [play("restitution-threshold", variant) for variant in range(3)]
        low, default, high = (run.samples.time[run["height"] > 1e-3][-1] for run in runs)
        assert high < default < low < math.sqrt(2 * 0.5 / G) * (1 + 0.8) / (1 - 0.8)
        assert default == approx(2.5, abs=0.05)


class TestSoftContacts:
    @pytest.mark.parametrize(("variant", "stiffness"), [(0, math.inf), (1, 12500), (2, 1250)])
    def test_the_resting_cube_sinks_by_hookes_law(self, play, variant, stiffness):
        depth = play("soft-contacts", variant, 1.0, damping=70.0)["depth_mm"][-1]
        assert depth == approx(1000 * 4 * G / (4 * stiffness), abs=0.01)

    def test_the_rigid_impact_is_as_published(self, play):
        assert play("soft-contacts", 0)["braking_g"].max() == approx(26, abs=0.5)

    @pytest.mark.parametrize(("variant", "stiffness"), [(1, 12500), (2, 1250)])
    def test_a_soft_impact_is_that_of_an_implicit_spring(self, play, variant, stiffness):
        played = play("soft-contacts", variant)
        h, rate = played.dt, 4 * stiffness / 4.0  # four springs under 4 kg
        gap, speed, braking = 0.1, 0.0, []
        for _ in range(60):
            free = speed - G * h
            sprung = (free - h * rate * gap) / (1 + h * h * rate)
            braking.append((max(free, sprung) - speed) / h / G)
            speed = max(free, sprung)
            gap += h * speed
        assert played["braking_g"][1:61] == approx(braking, abs=0.05)


class TestMjcfImport:
    def test_without_adhesion_or_condim_the_box_falls_and_the_ball_rolls_on(self, play):
        played = play("mjcf-import", 0)
        assert played["drop_mm"][-1] == approx(900, abs=0.1)
        assert played["ball_speed"][-1] == approx(0.68, abs=0.005)

    def test_with_them_the_box_hangs_and_the_ball_stops_after_two_seconds(self, play):
        played = play("mjcf-import", 1)
        assert np.abs(played["drop_mm"]).max() < 0.01
        assert played["ball_speed"][59] > 0.01 and played["ball_speed"][61:].max() < 1e-4

    @pytest.mark.parametrize("adhesion", [2.3, 2.6])
    def test_each_corner_must_bear_a_quarter_of_the_weight(self, play, adhesion):
        drop = play("mjcf-import", seconds=0.5, adhesion=adhesion)["drop_mm"][-1]
        assert (drop > 1) == (adhesion < G / 4)


class TestRowSchedule:
    @pytest.mark.parametrize("variant", [0, 2])
    def test_the_shelf_sags_as_published_and_carries_the_cube(self, play, variant):
        played = play("row-schedule", variant)
        assert played["past_limit_deg"].max() == approx(3.2, abs=0.1)
        assert played["past_limit_deg"][-1] == approx(1.6, abs=0.05)
        assert played["cube_z"].min() > 0.3

    @pytest.mark.parametrize("iterations", [4, 64])
    def test_contacts_first_holds_the_limit_and_drops_the_cube(self, play, iterations):
        played = play("row-schedule", 1, iterations=iterations)
        assert played["past_limit_deg"].max() < 1e-3
        assert played["cube_z"][-1] == approx(0.05, abs=1e-3)

    def test_more_sweeps_cure_the_interleaved_order(self, play):
        assert play("row-schedule", 0, iterations=64)["past_limit_deg"].max() < 0.1


class TestScheduleGrasp:
    @pytest.mark.parametrize("variant", [0, 2])
    def test_the_grasp_holds(self, play, variant):
        assert np.abs(play("schedule-grasp", variant)["slip_mm"]).max() < 3

    def test_contacts_first_leaves_the_box_behind(self, play):
        """It drops and tumbles. The published 258 mm has it on its side; upright it is 10 mm less.

        Which face it lands on changes with the seventh digit of `baumgarte`.
        """
        slip = play("schedule-grasp", 1)["slip_mm"][-1]
        assert slip in (approx(258, abs=0.5), approx(248, abs=0.5))

    def test_the_order_does_not_matter_to_augmented_drives(self, play):
        assert np.abs(play("schedule-grasp", 1, drive_mode="augmented")["slip_mm"]).max() < 3
