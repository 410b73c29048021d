"""Edits of the model, as settings. Each is held to what mechanics says that it does."""

import numpy as np
import pytest
import warp as wp
from newton import ModelFlags

from playground import HINGE, PLAYGROUND, assert_same_state
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import options_of, parse_settings
from steelviz_scenes import new_builder
from steelviz_solver import RowKind
from toys import G, add_cube, at, euler_drop, falling, resting, toy

DT = 1 / 240
on_both = pytest.mark.parametrize("engine", ["steelviz", "newton"])


def slider(_values):
    """A cube of 1 kg on an upright rail."""
    builder = new_builder()
    cube = builder.add_link(label="cube")
    builder.add_shape_box(cube, hx=0.05, hy=0.05, hz=0.05)
    rail = builder.add_joint_prismatic(-1, cube, axis=(0.0, 0.0, 1.0), label="a:rail")
    builder.add_articulation([rail])
    return builder


def slide(engine, edits, steps):
    run = Run(toy(slider), settings={"enable_joint_limits": True}, engine=engine)
    run.update({f"joint:a:rail:{field}": value for field, value in edits.items()})
    run.advance(steps)
    return run.frame()


@on_both
def test_armature_adds_to_the_mass_but_not_to_the_weight(engine):
    frame = slide(engine, {"armature": 3.0}, 24)
    assert frame.joint_qd[0] == pytest.approx(-G / 4.0 * 24 * DT, rel=1e-4)


@on_both
@pytest.mark.parametrize("pair", [("target_ke", "target_kd"), ("stiffness", "damping")])
def test_a_spring_sags_by_the_weight_over_its_stiffness(engine, pair):
    frame = slide(engine, dict(zip(pair, (400.0, 40.0), strict=True)), 240)
    assert frame.joint_q[0] == pytest.approx(-G / 400.0, rel=1e-3)


def test_an_effort_limit_below_the_weight_lets_it_fall():
    run = Run(toy(slider), settings={"drive_mode": "rows"})
    run.update({"joint:*:target_kd": 1e4, "joint:*:effort_limit": 4.0})
    run.advance(24)
    assert run.frame().joint_qd[0] == pytest.approx((4.0 - G) * 24 * DT, rel=1e-3)


@on_both
def test_a_new_limit_stops_the_joint(engine):
    frame = slide(engine, {"limit_lower": -0.02}, 120)
    assert frame.joint_q[0] == pytest.approx(-0.02, abs=1e-4)


@on_both
def test_the_ground_carries_the_new_mass(engine):
    run = Run(toy(resting), engine=engine)
    run.advance(10)
    inertia = run.frame().inertia
    run.set("body:cube:mass", 5.0)
    run.advance(30)
    rows = run.frame().report.rows
    assert rows.impulse[rows.kind == RowKind.CONTACT].sum() == pytest.approx(5 * G * DT, rel=1e-3)
    assert run.frame().inertia == pytest.approx(5.0 * inertia, rel=1e-5)


@on_both
def test_friction_brakes_by_mu_g(engine):
    def kick(stage):
        if stage.step == 20:
            stage.write("joint_qd", 0, 1.0)

    run = Run(toy(resting, on_step=kick), engine=engine)
    run.advance(5)
    run.set("shape:*:friction", 0.1)
    run.advance(15 + 48)
    assert run.frame().velocities[0, 0] == pytest.approx(1.0 - 0.1 * G * 48 * DT, abs=2e-3)


@on_both
def test_edits_of_several_kinds_are_all_notified_at_once(engine):
    run = Run(PLAYGROUND, engine=engine)
    run.update({"shape:*:friction": 0.3, "body:top:mass": 0.1, "joint:hinge:armature": 0.2})
    run.advance()
    wanted = ModelFlags.SHAPE_PROPERTIES | ModelFlags.BODY_INERTIAL_PROPERTIES
    assert run.probe().notified == wanted | ModelFlags.JOINT_DOF_PROPERTIES


def test_the_gap_decides_how_early_contacts_begin():
    run = Run(toy(resting), settings={"body:cube:start_z": 0.08, "shape:*:gap": 0.001})
    run.advance()
    assert len(run.frame().report.rows) == 0
    run.set("shape:*:gap", 0.05)
    run.advance()
    assert RowKind.CONTACT in run.frame().report.rows.kind


@on_both
def test_a_filter_lets_the_cube_through_the_ground(engine):
    run = Run(toy(resting), engine=engine)
    assert run.value("collide:cube:world") is True
    run.set("collide:world:cube", False)
    run.advance(48)
    assert run.value("collide:cube:world") is False
    assert run.frame().poses[0, 2] == pytest.approx(0.05 - euler_drop(48, DT), abs=1e-5)


def test_a_filter_of_the_model_can_be_lifted():
    def ghostly(values):
        builder = resting(values)
        builder.add_shape_collision_filter_pair(0, 1)
        return builder

    run = Run(toy(ghostly), settings={"collide:cube:world": True})
    run.advance(48)
    assert run.frame().poses[0, 2] == pytest.approx(0.05, abs=1e-4)


def test_a_start_position_starts_the_run_over():
    run = Run(toy(slider))
    run.advance(10)
    run.set("joint:a:rail:start", 2.0)
    assert (run.step_count, run.frame().poses[0, 2]) == (0, 2.0)
    assert run.value("joint:a:rail:start") == 2.0


def test_a_reset_world_goes_to_its_edited_start():
    run = Run(PLAYGROUND, settings={"body:faller:start_z": 1.0})
    run.advance(16)  # the scene resets that world at its frame 2
    assert run.frame().poses[4, 2] == 1.0


def test_the_more_exact_name_wins_and_none_gives_the_model_back():
    run, untouched = Run(PLAYGROUND), Run(PLAYGROUND)
    run.set("body:top:mass", 3.0)
    run.set("body:*:mass", 2.0)
    assert (run.value("body:top:mass"), run.value("body:cube:mass")) == (3.0, 2.0)
    assert run.value("body:*:mass") is None
    run.set("body:top:mass", None)
    assert run.value("body:*:mass") == 2.0
    run.set("body:*:mass", None)
    assert run.settings == untouched.settings
    run.advance(10)
    untouched.advance(10)
    assert_same_state(run.frame(), untouched.frame())


def test_a_pattern_passes_over_free_joints():
    run = Run(PLAYGROUND, settings={"joint:*:armature": 0.5})
    assert np.flatnonzero(run.probe().read("joint_armature")).tolist() == [18]
    run.set("joint:cube_free_joint[2]:armature", 0.25)
    assert np.flatnonzero(run.probe().read("joint_armature")).tolist() == [8, 18]


def test_an_editor_is_given_names_values_and_units():
    run = Run(PLAYGROUND)
    fields = run.editable("joint", HINGE)
    assert (fields["joint:hinge:target_ke"], fields["joint:hinge:limit_upper"]) == (2.0, 0.3)
    assert run.option("joint:hinge:armature").unit == "kg·m²"
    assert Run(toy(slider)).option("joint:a:rail:armature").unit == "kg"
    assert "body:arm:start_x" not in run.editable("body", 3)
    assert "shape:bar:gap" in run.editable("shape", run.geometry.shapes.label.index("bar"))


def test_edits_are_read_as_typed():
    texts = {"shape:*:gap": "1e-3", "collide:a:b": "FALSE", "body:a:mass": "none"}
    values = parse_settings(options_of(PLAYGROUND), texts)
    assert values == {"shape:*:gap": 0.001, "collide:a:b": False, "body:a:mass": None}


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("joint:hing:armature", 1.0, "did you mean 'hinge'"),
        ("joint:hinge:armatur", 1.0, "did you mean 'armature'"),
        ("joints:hinge:armature", 1.0, "joint:LABEL:FIELD"),
        ("joint:hinge", 1.0, "joint:LABEL:FIELD"),
        ("joint:hinge[1]:armature", 1.0, "no such DOF"),
        ("joint:hinge:armature", -1.0, "must be a number from 0"),
        ("joint:hinge:armature", float("nan"), "must be a number"),
        ("joint:hinge:limit_lower", 1.0, "above the upper"),
        ("joint:cube_free_joint:start", 1.0, "no position that is one number"),
        ("body:cube:mass", 0.0, "must be a number"),
        ("body:arm:start_z", 1.0, "not on a free joint"),
        ("collide:cube:tpo", False, "did you mean 'top'"),
        ("collide:cube", False, "collide:BODY:BODY"),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(name, value, words):
    run = Run(PLAYGROUND)
    run.advance(3)
    with pytest.raises(InputError, match=words):
        run.update({"iterations": 7, "body:top:mass": 9.0, name: value})
    assert (run.settings, run.step_count) == (run.initial_settings, 3)
    assert run.value("body:top:mass") == pytest.approx(1.0)


@pytest.mark.filterwarnings("ignore:(?i).*inertia")
def test_what_the_source_gave_is_kept_where_newton_mends_it():
    def impossible(values):
        builder = falling(values)
        add_cube(builder, "odd", at(1.0, 0.0, 0.0))
        builder.body_inertia[1] = wp.mat33(np.diag([1.0, 1.0, 5.0]))
        return builder

    run = Run(toy(impossible))
    assert np.diag(run.authored("body_inertia")[1]).tolist() == [1.0, 1.0, 5.0]
    assert np.diag(run.frame().inertia[1]).tolist() != [1.0, 1.0, 5.0]
