"""The scenes on randomization. The drawn values and published figures are from Steel's pages."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

G, H = 9.81, 1 / 240
SLOPE = math.radians(25.0)


def worlds(played, count=5):
    """The metrics, by world and then by frame."""
    return np.array([played[f"world{world}"] for world in range(count)], dtype=float)


def drawn(seed, low, high):
    return np.sort(np.random.default_rng(seed).uniform(low, high, 5))


def ball(radius, density):
    return density * 4 / 3 * math.pi * radius**3


def arm(length, bar_density, radius, ball_density):
    """The moment of the weight, and the inertia about the hinge, of a 4 cm bar with a ball."""
    bar, tip = bar_density * length * 0.04**2, ball(radius, ball_density)
    inertia = bar * (length**2 / 3 + 0.04**2 / 12) + tip * (length**2 + 0.4 * radius**2)
    return G * length * (bar / 2 + tip), inertia


def test_each_arm_sags_until_its_servo_bears_its_weight(play):
    moment, _ = arm(0.4, 1000, 0.05, 1000)
    factors = drawn(0, 0.5, 2.0)
    assert factors == approx([0.52, 0.56, 0.90, 1.46, 1.72], abs=0.005)

    def sag(factor):
        return math.degrees(brentq(lambda q: 15.0 * q - factor * moment * math.cos(q), 0, 1))

    angles = worlds(play("random-mass"))
    assert np.ptp(angles[:, :31], axis=0) == approx(0.0, abs=1e-4)
    assert angles[:, -1] == approx([sag(factor) for factor in factors], abs=0.02)


def test_a_new_seed_scales_the_first_masses_and_not_the_last(start):
    run = start("random-mass")
    first = run.frame().mass.copy()
    run.until(1.1)
    run.set("seed", 1)
    assert run.until(1.2).frame.mass == approx(first * drawn(1, 0.5, 2.0), rel=1e-5)


class TestInertia:
    def periods(self, played):
        return [2 * np.diff(played.crossings(angles)[3:]).mean() for angles in worlds(played)]

    def test_periods_grow_as_the_root_of_the_inertia(self, play):
        periods = self.periods(play("random-inertia"))
        inertia = 0.384 * (0.12**2 + 0.02**2) / 3 + 2 * ball(0.04, 1000) * (0.12**2 + 0.4 * 0.04**2)
        expected = math.tau * np.sqrt(drawn(2, 0.5, 3.0) * inertia / 0.5)
        assert periods == approx(expected, rel=2e-3)
        assert [periods[0], periods[-1]] == approx([0.76, 1.41], abs=0.005)

    def test_an_old_mass_matrix_keeps_the_old_period(self, play):
        assert self.periods(play("random-inertia", 1)) == approx([0.89] * 5, abs=0.005)


def test_cubes_slide_where_mu_is_below_the_slope(play):
    slid = worlds(play("random-friction"))
    mu = drawn(3, 0.2, 0.8)
    assert mu == approx([0.25, 0.26, 0.34, 0.55, 0.68], abs=0.005)
    acceleration = G * np.maximum(math.sin(SLOPE) - mu * math.cos(SLOPE), 0.0)
    assert slid[:, 60] == approx(acceleration * (1 + H) / 2, abs=2e-3)  # Euler's sum over 1 s
    assert worlds(play("random-friction", 1)).max() < 2e-3  # they start 1 mm above the ramps


@pytest.mark.parametrize(("variant", "combine"), [(0, lambda mu: mu), (1, lambda mu: (mu + 1) / 2)])
def test_each_floor_stops_its_cube_as_coulomb_says(play, variant, combine):
    mu = combine(drawn(12, 0.15, 0.8))
    expected = 2.0**2 / (2 * mu * G) - 2.0 * H / 2  # Euler brakes before it moves
    assert worlds(play("random-terrain", variant))[:, -1] == approx(expected, abs=2e-3)


def test_each_ball_leaves_the_ground_with_its_share_of_the_speed(play):
    played = play("random-restitution")
    e = drawn(4, 0.1, 0.9)
    assert e == approx([0.16, 0.51, 0.59, 0.85, 0.88], abs=0.005)
    landed = 14  # the first frame after a fall of 0.94 m
    speeds = played.samples.joint_qd[landed, 2::6].astype(float)
    peaks = worlds(played)[:, landed] + speeds**2 / (2 * G)
    assert peaks == approx(0.94 * e**2, abs=math.sqrt(2 * G * 0.94) * H)  # one step's travel
    assert worlds(play("random-restitution", 1))[:, landed:] == approx(0.0, abs=1e-3)


class TestPendulums:
    INERTIA, MOMENT = 0.178818, 4.490537  # about the hinge, from the shapes

    def swing(self, time, gravity=G, damping=0.0):
        def rates(_, y):
            torque = -self.MOMENT * gravity / G * math.sin(y[0]) - damping * y[1]
            # Implicit damping takes the speed of half a step later, which acts as more inertia.
            return y[1], torque / (self.INERTIA + damping * H / 2)

        start = [math.radians(60.0), 0.0]
        exact = solve_ivp(rates, (0, time[-1] + H), start, t_eval=time + H / 2, rtol=1e-7)
        return np.degrees(exact.y[0])  # symplectic Euler is half a step ahead

    @pytest.mark.parametrize(
        ("variant", "name", "values"),
        [(0, "gravity", drawn(10, 2.0, 15.0)), (1, "damping", drawn(5, 0.0, 0.3))],
    )
    def test_each_follows_its_own_equation(self, play, variant, name, values):
        played = play("random-pendulums", variant)
        for angles, value in zip(worlds(played), values, strict=True):
            assert angles == approx(self.swing(played.samples.time, **{name: value}), abs=0.2)

    def test_dry_friction_takes_its_work_from_the_first_swing_and_then_holds(self, play):
        played = play("random-pendulums", 2)
        start = math.radians(60.0)
        for angles, friction in zip(worlds(played), drawn(6, 0.2, 1.2), strict=True):
            far = -math.radians(angles.min())
            lost = self.MOMENT * (math.cos(far) - math.cos(start))
            assert lost == approx(friction * (start + far), rel=0.02)
            assert angles[-1] == approx(angles[-10], abs=1e-3)
            assert self.MOMENT * abs(math.sin(math.radians(angles[-1]))) <= friction

    @pytest.mark.parametrize(
        ("variant", "settings", "is_lost"),
        [
            (0, {"notify": False}, False),
            (1, {"notify": False}, True),
            (2, {"notify": False}, False),
            (2, {"enable_joint_friction": False}, True),
        ],
    )
    def test_what_is_lost_without_a_notification_or_rows(self, play, variant, settings, is_lost):
        angles = worlds(play("random-pendulums", variant, 0.3, **settings))[:, -1]
        assert (np.ptp(angles) < 1e-3) == is_lost


class TestServos:
    _, INERTIA = arm(0.3, 400, 0.03, 1000)

    def response(self, inertia, ke, kd):
        """Of a spring and damper to a step of 90°, by backward Euler, in each of 61 frames."""
        step = np.linalg.inv([[1.0, -H], [H * ke / inertia, 1.0 + H * kd / inertia]])
        return [90.0 - 90.0 * np.linalg.matrix_power(step, 8 * frame)[0, 0] for frame in range(61)]

    def test_armature_adds_to_the_inertia_once_the_solver_is_told(self, play):
        armatures = drawn(7, 0.0, 0.05)
        assert armatures == approx([0.011, 0.015, 0.031, 0.039, 0.045], abs=5e-4)
        for variant, seen in enumerate((armatures, np.zeros(5))):
            expected = [self.response(self.INERTIA + armature, 5.0, 0.2) for armature in seen]
            angles = worlds(play("random-servos", variant))[:, 30:]
            assert angles == approx(np.array(expected), abs=0.02)

    def test_each_arm_rings_with_its_own_gains(self, play):
        gains = (7.7, 0.22), (7.9, 0.23), (16.2, 0.10), (17.7, 0.27), (19.8, 0.25)
        angles = worlds(play("random-servos", 2))[:, 30:]
        expected = np.array([self.response(self.INERTIA, ke, kd) for ke, kd in gains])
        assert angles == approx(expected, abs=2.5)  # the page rounds kd by up to 5%
        assert angles.max(axis=1).argmax() == 2


class TestLimits:
    def test_only_a_limit_above_the_weights_moment_holds_an_arm_level(self, play):
        moment, _ = arm(0.3, 1000, 0.05, 4000)
        assert moment == approx(6.9, abs=0.05)
        angles = worlds(play("random-limits"))
        assert angles[2:, -1] == approx(-math.degrees(moment / 500.0), abs=0.01)
        assert (angles[:2, 60:].min(axis=1) < -10.0).all()

    def test_each_wheel_speeds_up_to_its_limit(self, play):
        played = play("random-limits", 1)
        disk = 500 * math.pi * 0.12**2 * 0.04
        inertia = disk * 0.12**2 / 2 + 0.036 * (0.1**2 + (0.03**2 + 0.015**2) / 3)
        limits = drawn(14, 2.0, 12.0)
        assert limits == approx([5.6, 8.4, 9.0, 10.3, 10.6], abs=0.05)
        expected = np.minimum(0.05 / inertia * played.samples.time, limits[:, None])
        assert worlds(played) == approx(expected, abs=1e-3)


class TestPushes:
    @pytest.mark.parametrize(("variant", "pulse"), [(0, 0.0), (1, 0.1)])
    def test_a_push_slides_a_box_as_far_as_coulomb_says(self, play, variant, pulse):
        kick = play("random-pushes").samples.joint_qd[30].reshape(5, 6)
        speed = np.linalg.norm(kick.astype(float), axis=1)
        assert ((speed > 0.5) & (speed < 1.5)).all()
        expected = speed**2 / (2 * 0.5 * G) - speed * (pulse or H) / 2
        assert worlds(play("random-pushes", variant))[:, 74] == approx(expected, abs=2e-3)

    def test_a_kick_in_body_qd_does_nothing(self, play):
        assert worlds(play("random-pushes", 2)).max() < 1e-4


class TestRobots:
    def test_they_stand_at_the_published_heights(self, play):
        heights = worlds(play("random-robots"), 4)
        assert heights[:, 29] == approx(0.45362, abs=2e-4)
        assert heights[:, 40] == approx([0.45195, 0.4583, 0.45043, 0.45529], abs=2e-4)

    def test_the_same_three_fall_as_in_the_published_run(self, play):
        heights = worlds(play("random-robots"), 4)
        assert heights[[0, 2, 3], -1] == approx([0.26671, 0.25908, 0.45566], abs=3e-3)
        assert heights[1, 89] == approx(0.4583, abs=2e-4)
        # A fall grows exponentially from a tiny lean, so its time differs from solver to solver.
        assert heights[1, -1] < 0.3
