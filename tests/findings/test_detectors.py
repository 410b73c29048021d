"""The figures that findings give, and the look-alikes that they must leave alone."""

import math
from itertools import product

import newton
import numpy as np
import pytest
import warp as wp

import planted
from planted import Material, case, lesson, slider
from steelviz.analysis.findings import Severity, check_run, has_faults
from steelviz.analysis.findings.mass_matrix import mass_matrix
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sources.opening import open_source
from steelviz_scenes import SCENES, new_builder
from toys import G, add_cube, at, resting


def check(case):
    run = case.open(budget=0)
    return {f.code: f for f in check_run(run, case.steps(run), fixes=False)}


@pytest.mark.parametrize("scene", ["joint-types", "floating-base", "loop-closure"])
def test_the_mass_matrix_gives_the_kinetic_energy(scene):
    run = lesson(scene, 0.0).open(budget=0)
    run.advance(30)
    probe = run.probe()
    step, facts = InspectedSteps.of(probe), ModelFacts(run.geometry, probe.read("shape_flags"))
    stretch, speeds = Segment(facts, [step], None), step.given["joint_qd"]
    matrices = [mass_matrix(stretch, tree) for tree in np.unique(facts.tree[:-1])]
    twice = step.model["joint_armature"] @ speeds**2
    for body, (pose, twist) in enumerate(
        zip(step.given["body_q"], step.given["body_qd"], strict=True)
    ):
        spin = np.array(wp.quat_rotate_inv(wp.quat(*pose[3:]), wp.vec3(twist[3:])))
        twice += step.model["body_mass"][body] * twist[:3] @ twist[:3]
        twice += spin @ step.model["body_inertia"][body] @ spin
    assert twice > 1e-3
    assert sum(speeds[dofs] @ h @ speeds[dofs] for dofs, h in matrices) == pytest.approx(
        twice, 1e-4
    )


@pytest.mark.parametrize("damping", [0.0, 300.0])
@pytest.mark.parametrize("share", [0.97, 1.03])
def test_a_spring_is_named_exactly_where_it_grows(damping, share):
    limit = 4.0 * 240**2 + 2.0 * damping * 240  # h²k = 4m + 2hc, with m = 1 kg
    sprung = case(slider(0.001, stiffness=share * limit, rest_q=0.0, damping=damping), 0.2)
    run = sprung.open(budget=0)
    codes = [finding.code for finding in check_run(run, 48, fixes=False)]
    grew = abs(run.frame().joint_q[0]) > 0.02
    assert ("stiff-spring" in codes) == grew == (share > 1.0)


def test_a_drive_of_any_gain_is_no_stiff_spring():
    assert check(case(slider(0.01, target_ke=1e8, effort_limit=math.inf), 0.2)) == {}


@pytest.mark.parametrize(
    ("force", "words"), [(math.nan, "joint_f was not finite"), (1e12, "1e+12 N")]
)
def test_a_blow_up_says_what_acted_on_the_joint(force, words):
    finding = check(planted.pushed(force))["blow-up"]
    assert (finding.step, finding.joint, finding.severity) == (5, 0, Severity.ERROR)
    assert words in finding.message


def test_work_that_was_paid_for_is_no_gain():
    def shove(stage):
        stage.write("body_f", 0, (30.0, 0.0, 20.0, 0.0, 0.1, 0.0))

    assert check(case(resting, 0.5, on_step=shove)) == {}
    assert check(case(slider(0.5, target_ke=100.0), 0.5)) == {}
    assert check(case(slider(0.5, stiffness=3e4, rest_q=0.0), 0.5)) == {}


def test_the_energy_gained_is_that_of_the_push_out_of_an_overlap():
    speed = 0.2 * 0.02 * 240  # βφ/h
    gain = check(case(planted.sunk(0.02), 0.1))["energy-gain"].figure.value
    assert gain == pytest.approx(speed**2 / 2.0 + G * speed / 240, rel=0.02)


def test_dropped_rows_come_before_the_sinking_that_they_cause():
    found = check(planted.RESTING.but(free_body_constraint_max=1))
    assert next(iter(found)) == "rows-dropped"
    assert found["penetration"].cause == found["fall-through"].cause == "rows-dropped"


def shot_at(add_wall, miss=0.0):
    def build(_values):
        builder = new_builder(gravity=0.0)
        builder.default_shape_cfg.gap = 0.001
        add_wall(builder)
        ball = builder.add_body(xform=at(miss, 0.0, 0.5), label="ball")
        builder.add_shape_sphere(ball, radius=0.005)
        builder.joint_qd[-4] = -48.0
        return builder

    return case(build, 0.05)


WALLS = {
    "sphere": lambda builder: builder.add_shape_sphere(-1, radius=0.05),
    "cylinder": lambda builder: builder.add_shape_cylinder(-1, radius=0.05, half_height=0.01),
    "free cube": lambda builder: add_cube(builder, "cube", at(0.0, 0.0, 0.0)),
}


@pytest.mark.parametrize("wall", WALLS)
def test_tunnelling_is_told_from_a_near_miss(wall):
    hit = check(shot_at(WALLS[wall]))["tunnelling"]
    assert (hit.step, hit.figure.value) == (2, pytest.approx(48.0))
    assert hit.message.startswith("'ball' tunnels")
    assert check(shot_at(WALLS[wall], miss=0.06)) == {}


def test_a_shape_that_collides_with_nothing_cannot_be_tunnelled():
    drawn = Material(has_shape_collision=False)
    assert (
        check(shot_at(lambda builder: builder.add_shape_sphere(-1, radius=0.05, cfg=drawn))) == {}
    )


@pytest.mark.parametrize("scale", [0.03, 30.0])
def test_depth_is_judged_by_the_size_of_the_body(scale):
    def sunk(share):
        def build(_values):
            builder = new_builder()
            builder.add_ground_plane()
            cube = builder.add_body(xform=at(0.0, 0.0, scale * (0.05 - 0.1 * share)))
            builder.add_shape_box(cube, **dict.fromkeys(("hx", "hy", "hz"), 0.05 * scale))
            return builder

        return check(case(build, 0.02))

    assert sunk(0.1)["start-overlap"].figure.value == pytest.approx(10.0 * scale, rel=1e-3)
    assert "start-overlap" not in sunk(0.02)


def test_a_light_body_on_top_is_no_mass_ratio():
    assert "mass-ratio" not in check(case(planted.stacked(0.01), 0.3))


def test_a_grasp_tells_how_far_the_object_slid():
    run = lesson("mimic-gripper", 1.3, 2).open(budget=0)
    (slip,) = check_run(run, 312, fixes=False)
    lift, box = (run.geometry.bodies.label.index(label) for label in ("palm", "box"))
    heights = run.frame().samples.poses[:, :, 2]
    apart = heights[:, lift] - heights[:, box]
    assert slip.figure.value == pytest.approx(1000.0 * (apart[-1] - apart[30]), rel=0.05)
    assert slip.body == box


def test_a_notification_ahead_of_its_edit_is_none():
    early = planted.regrip(newton.ModelFlags.SHAPE_PROPERTIES, notify_first=True)
    wrong = planted.regrip(newton.ModelFlags.JOINT_DOF_PROPERTIES)
    assert check(early)["edit-not-notified"].step == check(wrong)["edit-not-notified"].step == 10


def test_a_pose_in_body_q_is_seen_before_the_first_step_too():
    def control(stage):
        if stage.step == 0:
            stage.position("cube")
            stage.write("body_q", 0, (1, 0, 0.05, 0, 0, 0, 1))

    assert check(case(resting, 0.05, on_step=control))["pose-in-body-q"].step == 0


def test_a_body_that_lies_still_is_not_stuck():
    assert check(case(resting, 1.0, {"enable_sleeping": True})) == {}


# Variants that show a fault on purpose, with the first finding of each.
ON_PURPOSE = {
    ("loop-closure", 0): "not-converged",
    ("center-of-mass", 1): "edit-not-notified",
    ("reduced-coordinates", 1): "mass-ratio",
    **{("speculative-contacts", variant): "tunnelling" for variant in (0, 3)},
    **{("depenetration", variant): "start-overlap" for variant in (0, 1)},
    **{("velocity-iterations", variant): "start-overlap" for variant in (0, 1, 2)},
    **{("row-capacity", variant): "rows-dropped" for variant in (1, 2)},
    ("mass-ratio", 0): "mass-ratio",
    **{("substeps", variant): "not-converged" for variant in (0, 1, 2)},
    ("contact-warmstart", 0): "not-converged",
    **{("drive-saturation", variant): "drive-saturated" for variant in (0, 1)},
    **{("joint-limits", variant): "start-outside-limits" for variant in (0, 1)},
    ("joint-friction", 0): "friction-ignored",
    ("mimic-gripper", 2): "grasp-slip",
    **dict.fromkeys(
        product(("runtime-changes", "random-friction", "random-restitution", "random-servos"), [1]),
        "edit-not-notified",
    ),
    ("determinism", 1): "penetration",  # a box lands 13 mm deep, as in Newton's solver
    ("random-limits", 0): "drive-saturated",
    **dict.fromkeys([("mjcf-import", 0), *product(["spin-rolling"], (0, 1))], "friction-unused"),
    **dict.fromkeys(product(("friction-gap", "drive-rows"), (0, 1)), "start-overlap"),
    **{("shared-anchor", variant): "start-overlap" for variant in (1, 2, 3)},
    **{("row-schedule", variant): "not-converged" for variant in (0, 2)},
    ("row-schedule", 1): "penetration",
    ("schedule-grasp", 1): "not-converged",
    ("joint-speed-limits", 0): "speed-limits-ignored",
    **{("limit-activation-gap", variant): "start-outside-limits" for variant in (0, 1, 2)},
    ("eliminated-mimics", 0): "not-converged",
}
SLOW_TO_SHOW = {("patch-friction", 0), *product(("contact-warmstart", "armature"), (1, 2))}


@pytest.mark.parametrize("scene", SCENES)
def test_the_opening_of_each_lesson(scene):
    for variant in range(len(SCENES[scene].variants)):
        if (scene, variant) in SLOW_TO_SHOW:
            continue
        found = check(
            lesson(
                scene,
                min(SCENES[scene].seconds, 1.1 if (scene, variant) in ON_PURPOSE else 0.6),
                variant,
            )
        )
        first = next(iter(found)) if has_faults(found.values()) else None
        assert first == ON_PURPOSE.get((scene, variant)), (variant, found)


@pytest.mark.parametrize("engine", ["steelviz", "mujoco"])
def test_a_ball_that_rolls_over_a_plank_is_no_creep(tmp_path, engine):
    (tmp_path / "ball.xml").write_text("""<mujoco><option timestep="0.004"/><worldbody>
    <geom type="plane" size="0 0 1"/><body pos="0 0 .07"><freejoint/><geom size=".05"/></body>
    <body pos="0 0 .01"><freejoint/><geom type="box" size=".3 .04 .01"/></body>
    </worldbody></mujoco>""")
    (run,) = open_source(tmp_path / "ball.xml", [0], engine=engine, budget=0)
    run.simulation.mirror.write("joint_qd", slice(6), [0.04, 0.0, 0.0, 0.0, 0.8, 0.0])
    assert "creep" not in [finding.code for finding in check_run(run, 625, fixes=False)]
    assert run.frame().joint_q[0] == pytest.approx(0.04 * 2.5, rel=0.2)


def test_the_fix_of_a_grasp_names_its_bodies():
    remedies = check(planted.PLANTED["grasp-slip"].faulty)["grasp-slip"].remedies
    names = {f"body:{label}:friction" for label in ("box", "left finger", "right finger")}
    assert names in [set(remedy) for remedy in remedies]
