"""The scenes on friction, against Coulomb's law."""

import math

import numpy as np
import pytest
from pytest import approx

from steelviz_solver import RowKind


class TestFrictionCombine:
    RULES = (np.mean, np.min, np.prod, np.max)

    def assert_coulomb(self, played, rule, degrees):
        slope = math.radians(degrees)
        for mu in (0.1, 0.4, 0.9):
            acceleration = 9.81 * max(math.sin(slope) - rule([mu, 0.4]) * math.cos(slope), 0.0)
            expected = acceleration * 0.7**2 / 2
            assert played[f"mu_{mu}"][21] == approx(expected, abs=0.02 * expected + 0.002)

    @pytest.mark.parametrize(("variant", "rule"), list(enumerate(RULES)))
    def test_distances(self, play, variant, rule):
        self.assert_coulomb(play("friction-combine", variant), rule, 25.0)

    def test_a_gentler_slope(self, play):
        self.assert_coulomb(play("friction-combine", seconds=0.7, slope=20.0), np.mean, 20.0)


class TestPatchFriction:
    def test_points_creep_steadily(self, play):
        slip = play("patch-friction", 0)["slip_mm"]
        assert 0.5 < slip[-1] < 5.0
        assert np.diff(slip[::30]) == approx(slip[-1] / 10, rel=0.1)

    def test_patches_hold_with_half_the_rows(self, play):
        points, patches = play("patch-friction", 0), play("patch-friction", 1)
        assert patches["slip_mm"].max() < 0.01
        assert [played.rows_of(RowKind.FRICTION).sum() for played in (points, patches)] == [8, 4]

    def test_patches_add_no_grip(self, play):
        acceleration = 9.81 * math.cos(math.atan(0.51)) * (0.51 - 0.5)
        slip = play("patch-friction", 1, seconds=1.0, friction_use=1.02)["slip_mm"]
        assert slip[-1] == approx(1000 * acceleration / 2, rel=0.05)


class TestConveyor:
    @pytest.mark.parametrize(("speed", "x"), [(0.0, -0.3), (0.1, -0.0005), (0.25, 0.4464)])
    def test_cubes_ride_their_belts(self, play, speed, x):
        played = play("conveyor")
        assert played[f"belt_{speed}"][2:] == approx(speed, abs=1e-3)
        assert played.path(f"middle cube on {speed}")[-1, 0] == approx(x, abs=2e-3)

    def test_belts_speed_up_in_mid_run_and_fallen_cubes_come_back(self, start):
        run = start("conveyor")
        run.until(0.2)
        run.set("belt_scale", 4.0)
        played = run.until(2.5)
        assert played["belt_0.25"][18] == approx(1.0, abs=1e-3)
        x, _, z = played.path("middle cube on 0.25")[:, :3].T
        back = np.flatnonzero(np.diff(x) < -0.5)[0] + 1
        assert z[back - 1] < 0.2 < z[back + 5]
