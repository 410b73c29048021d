"""The scenes on friction's options, against Coulomb's law and the figures of Steel's tutorials."""

import math

import numpy as np
import pytest
from pytest import approx

from steelviz_solver import RowKind

G = 9.81
FRAME = 1 / 30


def stop_time(played, metric):
    """The time of the first frame in which a speed has all but gone."""
    return played.samples.time[np.flatnonzero(np.abs(played[metric]) < 1e-3)[0]]


class TestFrictionScale:
    @pytest.mark.parametrize("scale", [1.0, 0.7, 0.62, 0.6, 0.4])
    def test_the_cube_obeys_coulomb_with_the_scaled_coefficient(self, play, scale):
        slope = math.radians(20.0)
        acceleration = G * max(math.sin(slope) - 0.6 * scale * math.cos(slope), 0.0)
        played = play("friction-scale", seconds=1.0, contact_friction_scale=scale)
        # Symplectic Euler covers a·t·(t + h)/2.
        assert played["slide_m"][-1] == approx(acceleration * (1 + played.dt) / 2, abs=2e-4)

    def test_the_model_is_left_as_it_is(self, start):
        run = start("friction-scale", 2)
        run.until(0.1)
        assert run.probe().read("shape_material_mu")[1:] == approx(0.6)


class TestSpinRolling:
    """A ball of 8 cm has 2/5·m·r² about its centre, and rolls with 7/5 of its mass."""

    def test_sliding_friction_stops_neither_ball(self, play):
        played = play("spin-rolling", 0)
        assert played["spin"][-1] == approx(25 * math.exp(-0.05 * 4), rel=1e-3)
        assert played["roll"][-1] == approx(5 / 7 * math.exp(-0.05 * 4 * 2 / 7), rel=2e-3)

    def test_the_rolling_ball_stays_in_its_lane(self, play):
        x = play("spin-rolling", 0).path("roller")[:, 0]
        assert np.abs(x).max() < 0.73 and (np.diff(x) < -1).any()

    def test_spin_friction_stops_only_the_spin(self, play):
        played = play("spin-rolling", 1)
        assert stop_time(played, "spin") == approx(25 * 0.4 * 0.08**2 / (0.01 * G), abs=FRAME)
        assert played["roll"] == approx(play("spin-rolling", 0)["roll"], abs=1e-4)

    @pytest.mark.parametrize(("variant", "times"), [(2, 1), (3, 3)])
    def test_both_stop_in_inverse_proportion_to_their_friction(self, play, variant, times):
        played = play("spin-rolling", variant)
        spin, roll = 25 * 0.4 * 0.08**2 / (0.01 * G), 0.08 / (0.004 * G)
        assert stop_time(played, "spin") == approx(spin / times, abs=FRAME)
        assert stop_time(played, "roll") == approx(roll / times, abs=FRAME)


class TestTorsionalPatch:
    @pytest.mark.parametrize(("variant", "radius"), [(0, 0.0), (1, 0.01), (2, 0.05)])
    @pytest.mark.parametrize("mu", [0.6, 0.2])
    def test_the_torque_is_the_radius_times_the_friction(self, play, variant, radius, mu):
        played = play("torsional-patch", variant, mu=mu)
        braking = radius * mu * G / (0.4 * 0.06**2)
        expected = np.maximum(20 - braking * played.samples.time, 0)
        assert played["spin"] == approx(expected, abs=0.03)  # the axle adds 0.1% to the weight


@pytest.mark.parametrize("variant", range(4))
class TestFrictionModes:
    def test_the_cube_stops_where_coulomb_says(self, play, variant):
        played = play("friction-modes", variant)
        expected = 2.0**2 / (2 * 0.5 * G) - 2.0 * played.dt / 2
        assert played["slide_mm"][-1] == approx(1000 * expected, abs=0.1)

    def test_the_ball_rolls_off_at_two_sevenths(self, play, variant):
        damping = math.exp(-0.05 * 0.175)  # at most, while it skids
        assert damping < play("friction-modes", variant)["ball_speed"].max() / (2 / 7 * 3.0) < 1

    def test_the_box_slips_no_more_than_published(self, play, variant):
        assert play("friction-modes", variant)["slip_mm"].max() < 0.11

    def test_only_de_saxce_lifts_the_cube(self, play, variant):
        assert (play("friction-modes", variant).path("cube")[:, 2].max() > 0.051) == (variant == 3)


class TestFrictionIterations:
    @pytest.mark.parametrize(("variant", "published"), [(0, 0.95), (1, 4.7), (2, 30.0)])
    def test_creep(self, play, variant, published):
        assert play("friction-iterations", variant)["slip_mm"][-1] == approx(published, rel=0.02)

    def test_with_no_sweep_the_cubes_slide_freely(self, play):
        played = play("friction-iterations", 3)
        expected = G * math.sin(math.atan(0.45)) * 0.4 * (0.4 + played.dt) / 2
        assert played["slip_mm"][12] == approx(1000 * expected, rel=1e-3)


class TestFrictionGap:
    @pytest.mark.parametrize(("variant", "published"), [(0, 941), (1, 488)])
    def test_the_cubes_settle_three_high_with_the_published_rows(self, play, variant, published):
        # The pile is chaotic. Moving one cube by 0.1 mm changes the peak by about 6%, and decides
        # whether another stays propped on its neighbour, 2 mm higher.
        played = play("friction-gap", variant)
        assert played["rows"].max() == approx(published, rel=0.06)
        assert played["top_z"][-1] == approx(0.25, abs=0.003)

    def test_open_contacts_lose_their_friction(self, play):
        for variant, has_friction in enumerate((True, False)):
            played = play("friction-gap", variant, 0.1, friction_anchor_beta=0.0)
            rows = played.rows
            is_open = played.rows_of(RowKind.CONTACT) & (rows.error > 0)
            with_friction = rows.contact[played.rows_of(RowKind.FRICTION)]
            assert set(np.isin(rows.contact[is_open], with_friction)) == {has_friction}


class TestSharedAnchor:
    @pytest.mark.parametrize(
        ("variant", "published"), [(0, 4e-4), (1, 0.055), (2, 0.01), (3, 0.01)]
    )
    def test_peak_pitch_rate(self, play, variant, published):
        assert play("shared-anchor", variant)["pitch_rate"].max() == approx(published, abs=1e-3)

    def test_patches_keep_their_own_anchors(self, play):
        plain, shared = (play("shared-anchor", v, friction_anchor_beta=0.2) for v in (1, 2))
        np.testing.assert_array_equal(plain["pitch_rate"], shared["pitch_rate"])
