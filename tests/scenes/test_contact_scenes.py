"""The scenes on contacts. Figures that no formula gives are from Newton 1.9's solver."""

import math

import newton
import numpy as np
import pytest
from pytest import approx

from steelviz_scenes import SCENES
from steelviz_solver import RowKind, SolverSteel


def test_hello_steel(play):
    played = play("hello-steel")
    assert played["max_speed"][5] == approx(9.81 * 5 / 30, rel=1e-3)
    box, sphere = (0.08, 0.06, 0.05), (0.07,)
    resting = [box, sphere, (0.04, 0.14), (0.06,), box, sphere]
    for z, heights in zip(played.frame.poses[:, 2], resting, strict=True):
        assert min(abs(z - height) for height in heights) < 1e-3
    assert not played.frame.overflow


def test_shape_types(play):
    played = play("shape-types")
    in_the_groove = 0.05 + 0.06 / math.cos(math.atan(0.18 / 0.35))
    assert played.path("sphere")[-1, 2] == approx(in_the_groove, abs=1e-3)
    assert played["lowest_z"].min() >= 0.07
    assert played["max_speed"][-1] < 0.3


def bounces(height):
    """The tops of the bounces that are over a millimetre high."""
    inner = height[1:-1]
    return inner[(inner > height[:-2]) & (inner >= height[2:]) & (inner > 1e-3)]


class TestRestitution:
    @pytest.mark.parametrize(("variant", "share"), [(0, 0.5), (1, 1.0)])
    def test_bounces_reach_e_squared_and_get_lower(self, play, variant, share):
        played = play("restitution", variant)
        assert len(bounces(played["e_0.0"])) == 0
        for e in (0.3, 0.6, 0.9):
            tops = bounces(played[f"e_{e}"])
            assert -0.005 <= tops[0] - (share * e) ** 2 <= 0.020
            assert (np.diff(tops) < 0).all()

    def test_a_lively_ground_bounces_the_dead_ball(self, play):
        played = play("restitution", seconds=1.0, ground_restitution=0.9)
        assert -0.005 <= bounces(played["e_0.0"])[0] - 0.45**2 <= 0.020


class TestSpeculativeContacts:
    @pytest.mark.parametrize(("variant", "x"), list(enumerate([9.2, 0.575, 0.2, 9.2])))
    def test_where_the_ball_ends(self, play, variant, x):
        path = play("speculative-contacts", variant)["x"]
        assert len(path) == 61
        assert path[-1] == approx(x, abs=1e-3)

    @pytest.mark.parametrize("cure", [{"gap": 0.085}, {"ball_speed": 2.0}])
    def test_it_stops_where_the_gaps_cover_one_step(self, play, cure):
        played = play("speculative-contacts", seconds=1.0, **cure)
        assert played["x"][-1] == approx(0.575, abs=1e-3)


class TestDepenetration:
    def test_without_a_cap_the_top_box_is_thrown(self, play):
        assert play("depenetration", 0)["top_z"].max() == approx(0.809, rel=0.1)

    def test_with_a_cap_the_boxes_ease_apart(self, play):
        played = play("depenetration", 1)
        assert played["top_speed"].max() <= 0.61
        assert played["top_z"].max() <= 0.255
        assert played["top_z"][-1] == approx(0.25, abs=1e-3)


class TestVelocityIterations:
    @pytest.mark.parametrize(
        ("variant", "peak"),
        list(enumerate([approx(29.0, rel=0.03), approx(739.4, rel=0.03), approx(0.0, abs=0.1)])),
    )
    def test_the_hop(self, play, variant, peak):
        height = play("velocity-iterations", variant)["z_mm"]
        assert height.max() == peak
        assert height[-1] == approx(0.0, abs=0.1)

    def test_twice_the_overlap_rises_four_times_as_far(self, play):
        rises = [np.ptp(play("velocity-iterations", overlap=d)["z_mm"]) for d in (0.02, 0.04)]
        assert rises[1] / rises[0] == approx(4.0, rel=0.05)


def leg_forces(played):
    return np.array([played[f"leg{leg}"][-1] for leg in range(4)])


class TestContactForces:
    SPRINGS = np.array([15.65, 23.12, 29.77, 37.25])

    @pytest.mark.parametrize("variant", range(4))
    def test_the_legs_carry_the_weight(self, play, variant):
        assert leg_forces(play("contact-forces", variant)).sum() == approx(105.79, rel=0.005)

    def test_regularized_legs_share_it_as_springs_do(self, play):
        assert leg_forces(play("contact-forces", 3)) == approx(self.SPRINGS, abs=0.5)

    def test_a_mirrored_load_swaps_the_ends(self, play):
        forces = leg_forces(play("contact-forces", 3, load_x=-0.15))
        assert forces == approx(np.roll(self.SPRINGS, 2), abs=0.5)


class TestRowCapacity:
    def test_the_default_has_room(self, play):
        played = play("row-capacity", 0)
        assert 280 <= played["rows_high_water"][-1] <= 340
        assert not played.frame.overflow

    @pytest.mark.parametrize("variant", [1, 2])
    def test_smaller_buffers_overflow_and_list_what_they_drop(self, play, variant):
        frame = play("row-capacity", variant).frame
        assert frame.overflow
        assert len(frame.report.rows) <= frame.settings["free_body_constraint_max"]
        assert RowKind.CONTACT in frame.report.dropped.kind

    @pytest.mark.parametrize("variant", [1, 2])
    def test_the_solvers_own_check_raises(self, variant):
        scene = SCENES["row-capacity"]
        model = scene.build({}).finalize()
        solver = SolverSteel(
            model, warn_constraint_overflow=False, **scene.variants[variant].settings
        )
        pipeline = newton.CollisionPipeline(model)
        state, control, contacts = model.state(), model.control(), pipeline.contacts()
        for _ in range(80):
            pipeline.collide(state, contacts)
            solver.step(state, state, control, contacts, 1 / 240)
        with pytest.raises(RuntimeError):
            solver.check_constraint_capacity()

    def test_with_64_rows_a_cube_falls_through_until_the_buffer_is_repaired(self, play, start):
        run = start("row-capacity", 2)
        assert run.until(2.5)["lowest_z"].min() < 0.0
        run.set("free_body_constraint_max", 512)
        run.reset()
        repaired = run.until(2.5)
        assert not repaired.frame.overflow
        np.testing.assert_array_equal(repaired.samples.poses, play("row-capacity").samples.poses)

    def test_a_gate_makes_the_rows_fit(self, play):
        played = play("row-capacity", 1, contact_gap_gate=0.015)
        assert not played.frame.overflow
        assert played["lowest_z"][-1] == approx(0.05, abs=1e-3)
