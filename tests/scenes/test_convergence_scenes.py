"""The stacks. Sag depends on the order of the contacts, so the tolerances are wide.

Each figure is given as Newton 1.9's on a CPU, as published from a GPU, or as both.
"""

import numpy as np
import pytest
from pytest import approx


def late_sag(played):
    return played["sag_mm"][-30:].mean()


def stands(played):
    """No cube has slid half off the one below, or dropped by a quarter of its height."""
    sideways = np.abs(played.samples.poses[:, :, :2]).max()
    return sideways < 0.04 and played["sag_mm"].max() < 20.0


def assert_sag(played, figures):
    tolerance = 0.5 if played.frame.settings["nesterov_momentum"] else 0.3
    assert late_sag(played) in [approx(figure, rel=tolerance) for figure in figures]
    assert stands(played)


class TestStackIterations:
    @pytest.mark.parametrize(
        ("variant", "figures"), list(enumerate([(4.05, 4.6), (3.0,), (1.79, 2.1), (0.63,)]))
    )
    def test_sag(self, play, variant, figures):
        assert_sag(play("stack-iterations", variant), figures)

    @pytest.mark.parametrize("plain", [0, 2])
    def test_momentum_lowers_it(self, play, plain):
        sags = [late_sag(play("stack-iterations", variant)) for variant in (plain, plain + 1)]
        assert sags[1] < sags[0]

    def test_half_the_height_has_far_less_than_half_the_sag(self, play):
        short = play("stack-iterations", seconds=1.5, cubes=4)
        assert len(short.frame.poses) == 4
        assert 0 < late_sag(short) < late_sag(play("stack-iterations")) / 4


class TestMassRatio:
    @pytest.mark.parametrize(
        ("variant", "figures"), list(enumerate([(6.53, 6.3), (2.5,), (1.29, 1.3)]))
    )
    def test_sag(self, play, variant, figures):
        assert_sag(play("mass-ratio", variant), figures)

    def test_it_falls_from_variant_to_variant(self, play):
        assert (np.diff([late_sag(play("mass-ratio", variant)) for variant in range(3)]) < 0).all()

    def test_equal_masses_hardly_sag(self, play):
        equal = play("mass-ratio", seconds=1.5, top_mass=1.0)
        assert equal.frame.mass == approx(1.0)
        assert late_sag(equal) < late_sag(play("mass-ratio")) / 10


def test_substeps(play):
    runs = [play("substeps", variant) for variant in range(4)]
    assert [round(played.frame.settings["iterations"] / played.dt) for played in runs] == [1440] * 4
    assert (np.diff([played["sag_mm"][15] for played in runs]) < 0).all()
    assert stands(runs[-1])
    assert 2.0 < runs[-1]["sag_mm"][-1] < 6.0


class TestContactWarmstart:
    def test_four_warm_iterations_beat_twelve_cold_ones(self, play):
        cold, warm, decayed, twelve = (
            play("contact-warmstart", variant)["sag_mm"][30:].mean() for variant in range(4)
        )
        assert 5.0 < cold < 10.0
        assert max(warm, decayed) < twelve

    def test_it_can_be_switched_on_in_mid_run(self, play, start):
        run = start("contact-warmstart", 0)
        run.until(0.5)
        run.set("contact_warmstart", True)
        assert late_sag(run.until(2.5)) < late_sag(play("contact-warmstart", 3))


class TestRelaxationCfm:
    def test_over_relaxing_lessens_the_sag(self, play):
        plain, relaxed = (play("relaxation-cfm", variant)["sag_mm"][15] for variant in (0, 1))
        assert relaxed < plain

    def test_cfm_alone_leaves_the_ball_on_the_surface(self, play):
        assert abs(play("relaxation-cfm", 4)["penetration_mm"][-1]) < 0.001

    @pytest.mark.parametrize(("variant", "cfm"), [(5, 0.0), (6, 1.0)])
    def test_a_regularized_ball_sinks_as_on_a_spring(self, play, variant, cfm):
        expected = 1000 * 0.5 * (1.0 + cfm) * 9.81 / 240**2 / 0.2
        assert play("relaxation-cfm", variant)["penetration_mm"][-1] == approx(expected, rel=0.01)
