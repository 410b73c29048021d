"""The scenes on free bodies' damping, speed limits and sleep, against analysis."""

import math

import numpy as np
import pytest
from pytest import approx


class TestBodyDamping:
    @pytest.mark.parametrize(
        ("label", "rate"), [("none", 0.0), ("default", 0.05), ("mild", 0.5), ("strong", 2.0)]
    )
    def test_each_step_takes_its_share_of_the_spin(self, play, label, rate):
        played = play("body-damping")
        expected = 6.0 * (1 - rate * played.dt) ** (played.samples.time / played.dt)
        assert played[f"spin_{label}"] == approx(expected, rel=1e-3)

    def test_a_damped_bar_travels_its_speed_over_its_damping(self, play):
        x = play("body-damping").path("strong")[:, 0]
        assert x[-1] - x[0] == approx(0.6 / 2.0 * (1 - math.exp(-6.0)), rel=0.01)

    def test_the_damping_changes_in_mid_run(self, start):
        run = start("body-damping")
        run.until(0.5)
        run.set("damping_scale", 0.0)
        assert np.ptp(run.until(1.0)["spin_strong"][17:]) < 1e-4


class TestBodySpeedLimits:
    @pytest.mark.parametrize(("label", "cap"), [("no_cap", math.inf), ("cap_2", 2), ("cap_1", 1)])
    def test_a_ball_falls_freely_up_to_its_cap(self, play, label, cap):
        played = play("body-speed-limits")
        expected = np.minimum(9.81 * played.samples.time[:16], cap)
        assert played[label][:16] == approx(expected, abs=1e-4)
        assert played.path(label)[-1, 2] == approx(0.06, abs=1e-4)

    def test_the_cap_holds_for_each_axis(self, play):
        speed = play("body-speed-limits", seconds=0.5, throw=3.0)["cap_1"][-1]
        assert speed == approx(math.sqrt(2), abs=1e-4)


class TestSleeping:
    def test_all_sleep_from_one_second_until_the_push(self, play):
        played = play("sleeping")
        assert set(played["awake"][:15]) == {21}
        assert not played["awake"][30:90].any() and not played["rows"][30:90].any()

    def test_the_ball_wakes_only_the_tower_that_it_hits(self, play):
        played = play("sleeping")
        assert played["awake"][91] == 1 and played["awake"][90:].max() == 6
        for tower in range(4):
            top = played.path(f"tower {tower} cube 4")[30:]
            assert (top == top[0]).all() == (tower != 1)

    def test_sleepers_can_keep_their_rows(self, play):
        played = play("sleeping", seconds=1.0, sleep_skip_constraints=False)
        assert played["awake"][-1] == 0 and played["rows"][-1] > 300
