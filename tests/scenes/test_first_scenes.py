"""The five first scenes, against the tutorials' published figures and against mechanics."""

import json
import math

import numpy as np
import pytest
from pytest import approx

from steelviz_scenes import SCENES
from steelviz_solver import RowKind


class TestLoopClosure:
    @pytest.mark.parametrize(("variant", "gap"), list(enumerate([165.4, 5.487, 1.896])))
    def test_largest_gap(self, play, variant, gap):
        assert play("loop-closure", variant)["gap_mm"].max() == approx(gap, rel=0.03)

    def test_preelimination_closes_the_loop_in_mid_run(self, start):
        run = start("loop-closure")
        assert run.until(1.0)["gap_mm"].max() > 50
        run.set("enable_bilateral_preelimination", True)
        assert run.until(2.0)["gap_mm"][45:].max() < 2.0

    def test_a_faster_crank_widens_the_gap_with_its_square(self, start):
        run = start("loop-closure", 2)
        slow = run.until(1.0)["gap_mm"].max()
        run.set("crank_speed", 30.0)
        fast = run.until(2.0)
        assert fast.samples.joint_qd[45:, 0].mean() == approx(30.0, rel=0.02)
        assert fast["gap_mm"][45:].max() / slow == approx(4.0, rel=0.2)

    def test_a_ball_closes_a_flat_loop_as_well_with_fewer_rows(self, play):
        hinge, ball = play("loop-closure", 1), play("loop-closure", 1, closure="ball")
        assert [played.rows_of(RowKind.CLOSURE).sum() for played in (hinge, ball)] == [5, 3]
        assert ball["gap_mm"] == approx(hinge["gap_mm"], abs=0.01)


class TestKinematicBodies:
    def test_boxes_are_swept_out_and_the_floater_stays(self, play):
        played = play("kinematic-bodies")
        assert 0.33 < played["mean_box_radius"][-1] < 0.46
        assert played["floater_z"] == approx(0.4, abs=1e-6)
        assert played.frame.velocities[played.body("floater"), 4] > 0.3

    def test_a_new_speed_goes_on_from_the_present_angle(self, start):
        run = start("kinematic-bodies")
        run.until(0.5)
        run.set("paddle_speed", -3.0)
        *_, qz, qw = run.until(1.0).path("paddle")[-1]
        assert 2 * math.atan2(qz, qw) == approx(0.5 * (1.2 - 3.0), abs=1e-5)

    def test_it_slides_along_x(self, play):
        paddle = play("kinematic-bodies", seconds=1.0, paddle_motion="slide").path("paddle")[-1]
        assert paddle == approx([0.3 * math.sin(1.2), 0, 0.05, 0, 0, 0, 1], abs=1e-6)

    def test_without_its_velocity_the_paddle_sinks_into_the_boxes(self, play):
        told = play("kinematic-bodies").samples.penetration[:46]
        untold = play("kinematic-bodies", seconds=1.5, write_velocity=False).samples.penetration
        # To move a box at ωr, a row needs an overlap of ωr·h/β: 8 mm.
        assert untold.max() > 0.006
        assert told.max() < untold.max() / 2


class TestAdhesion:
    def test_half_the_weight_lets_it_fall(self, play):
        expected = [3.066, 11.837, 30.230, 59.524, 99.718]
        assert play("adhesion", 0)["drop_mm"][1:6] == approx(expected, abs=0.005)

    def test_more_than_the_weight_holds_it(self, play):
        assert play("adhesion", 1)["drop_mm"] == approx(0.0, abs=0.05)

    def test_a_growing_pull_tears_it_off(self, play):
        z, v, h, exact = 0.0, 0.0, 1 / 240, []
        for frame in range(32):
            exact.append(1000 * z)
            for _ in range(8):
                held = 1.5 if z < 0.008 else 0.0
                v = max(v + h * 9.81 * (1.0 + 2.5 * max(frame / 30 - 0.6, 0.0) - held), 0.0)
                z += h * v
        converged = play("adhesion", 2, seconds=31 / 30, iterations=100)["drop_mm"]
        assert converged == approx(exact, abs=0.005)
        # 12 iterations leave a residual: the published figures are 0.008 to 0.016 mm off exact.
        drop = play("adhesion", 2)["drop_mm"]
        assert drop[28:32] == approx([6.707, 19.569, 52.669, 107.171], abs=0.025)

    def test_it_falls_freely_from_the_release_time(self, play):
        drop = play("adhesion", 1, seconds=1.2, release_time=1.0)["drop_mm"]
        assert drop[30] == approx(0.0, abs=0.05)
        assert drop[36] == approx(1000 * 9.81 / 240**2 * 48 * 49 / 2, abs=0.05)

    def test_adhesion_changes_in_mid_run(self, start):
        run = start("adhesion", 1)
        run.until(0.2)
        run.set("adhesion", 0.9)
        assert run.until(0.8)["drop_mm"][-1] > 100

    @pytest.mark.parametrize(("pull", "holds"), [(0.4, True), (0.6, False)])
    def test_it_has_half_its_weight_to_spare(self, play, pull, holds):
        assert (play("adhesion", 1, pull=pull)["drop_mm"][-1] < 0.05) == holds

    @pytest.mark.parametrize(("adhesion", "holds"), [(1.5, False), (2.0, True)])
    def test_on_a_tilted_ceiling_friction_needs_spare_adhesion(self, play, adhesion, holds):
        # μ·(A - cos 30°) ≥ sin 30° needs A ≥ 1.87 weights.
        drop = play("adhesion", 1, seconds=1.0, tilt=30.0, adhesion=adhesion)["drop_mm"]
        assert (np.abs(drop).max() < 0.05) == holds


def tipped(played):
    tilts = [values[-1] for values in played.samples.metrics.values()]
    assert all(tilt < 0.1 or tilt > 80 for tilt in tilts)
    return [bool(tilt > 80) for tilt in tilts]


class TestCentreOfMass:
    OUTSIDE = (True, False, False, True, True)  # of the footprint

    def test_blocks_tip_where_the_centre_leaves_the_footprint(self, play):
        assert tuple(tipped(play("center-of-mass", 0))) == self.OUTSIDE
        assert not any(tipped(play("center-of-mass", 1)))

    def test_the_same_worlds_tip_as_in_the_published_replay(self, play, shared):
        replay = json.loads((shared / "replays" / "center-of-mass.json").read_text())
        for index, published in enumerate(replay["variants"]):
            played, last = play("center-of-mass", index), published["metric"][-1]
            assert (played.frame.label, list(played.samples.metrics)) == (
                published["label"],
                [*last],
            )
            assert tipped(played) == [tilt > 80 for tilt in last.values()]

    def test_a_late_notification_tips_them(self, start):
        run = start("center-of-mass", 1)
        run.until(1.5)
        run.set("notify", True)
        assert tuple(tipped(run.until(3.5))) == self.OUTSIDE

    def test_doubled_offsets_tip_one_more(self, play):
        assert tipped(play("center-of-mass", com_scale=2.0)) == [True, True, False, True, True]

    @pytest.mark.parametrize(("lift", "tips"), [(0.0, False), (0.1, True)])
    def test_a_higher_centre_tips_under_a_smaller_push(self, play, lift, tips):
        # The threshold is m·g·(half width)/(height of the centre): 5.0 N and 3.0 N.
        played = play("center-of-mass", seconds=3.0, com_scale=0.0, com_lift=lift, push=4.0)
        assert tipped(played) == [tips] * 5


class TestReducedCoordinates:
    def test_the_tree_has_no_rows_and_cannot_stretch(self, play):
        tree = play("reduced-coordinates", 0)
        assert len(tree.rows) == 0
        assert tree["stretch_mm"].max() < 0.01
        assert np.ptp(tree.path("link 5")[:, 2]) > 0.2  # and not for want of moving

    def test_free_bodies_tied_by_rows_stretch(self, play):
        free = play("reduced-coordinates", 1)
        assert free.rows_of(RowKind.CLOSURE).sum() == len(free.rows) == 30
        assert free["stretch_mm"].max() > 5.0

    @pytest.mark.parametrize(
        "cure", [{"iterations": 100}, {"end_mass": 0.5}, {"enable_bilateral_preelimination": True}]
    )
    @pytest.mark.filterwarnings("ignore:pre-elimination is on here")
    def test_what_helps_the_sweep_lessens_the_stretch(self, play, cure):
        before = play("reduced-coordinates", 1)["stretch_mm"][:31]
        after = play("reduced-coordinates", 1, seconds=1.0, **cure)["stretch_mm"]
        assert after.max() < before.max() / 2

    def test_well_solved_rows_move_as_the_tree_does(self, play):
        tree = play("reduced-coordinates", 0).path("link 5")[:16, :3]
        free = play("reduced-coordinates", 1, seconds=0.5, iterations=1000).path("link 5")[:, :3]
        assert free == approx(tree, abs=0.01)

    def test_variants(self):
        labels = [variant.label for variant in SCENES["reduced-coordinates"].variants]
        assert labels == ["reduced", "maximal"]
