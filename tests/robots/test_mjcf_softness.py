"""Soft contacts, limits and equalities move as MuJoCo's do, and an import starts calmly."""

import mujoco
import numpy as np
import pytest

from robot_files import mjcf, named, opened, place, played, pose, write
from steelviz.analysis.findings import check_run
from steelviz.workbench.panels.rows.table import kind_name
from steelviz_solver import RowKind, newton_differences

SOFT = 'solref=".08 .6" solimp=".6 .85 .02"'


def in_mujoco(text, steps):
    """Each body's place and speed after each step."""
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0 if model.nkey else -1)
    path = []
    for _ in range(steps):
        mujoco.mj_step(model, data)
        mujoco.mj_kinematics(model, data)
        path.append(data.body("a").xpos.copy())
    return np.array(path)


def path_of(run, steps, every=10):
    return np.array([place(played(run, every * run.dt), "a") for _ in range(steps // every)])


def assert_follows_mujoco(tmp_path, text, tolerance, steps=300, **settings):
    run = opened(write(tmp_path, "a.xml", text), **settings)
    assert path_of(run, steps) == pytest.approx(in_mujoco(text, steps)[9::10], abs=tolerance)
    return run


def ball(own="", floor="", rest="", shape='size=".05"', z=0.07):
    world = f"""<geom name="floor" type="plane" size="1 1 .1" {floor}/>
        <body name="a" pos="0 0 {z}"><freejoint/><geom name="a" {shape} mass="2" {own}/></body>"""
    return mjcf(world, rest)


def arm(joint="", rest=""):
    """A pendulum that starts level, with the body `a` at its tip."""
    world = f"""<body name="arm" pos="0 0 1"><joint name="pin" axis="0 1 0" {joint}/>
        <geom type="capsule" fromto="0 0 0 .4 0 0" size=".02"/>
        <body name="a" pos=".4 0 0"/></body>"""
    return mjcf(world, rest)


def tied(equality, at="0 0 1", more=""):
    world = f"""<body name="target" mocap="true" pos="0 0 1"/>
        <body name="a" pos="{at}" {more}><freejoint/>
        <geom type="box" size=".1 .06 .02"/></body>"""
    return mjcf(world, f"<equality>{equality}</equality>")


CONTACTS = {
    "both": ball(SOFT, SOFT),
    "mixed with the default": ball(SOFT),
    "mixed with a stiff one": ball(SOFT, 'solref=".005 1" solimp=".99 .999 .001"'),
    "priority": ball('solref=".005 1"', f'{SOFT} priority="1"'),
    "direct": ball('solref="-400 -15"'),
    "in series": ball(SOFT, 'solref="-3000 -80"', '<option solmix="series"/>'),
    "pair": ball(rest=f'<contact><pair geom1="a" geom2="floor" {SOFT}/></contact>'),
    "elliptic": ball(SOFT, rest='<option cone="elliptic"/>'),
    "impratio": ball(f'{SOFT} condim="4" friction="1.5"', rest='<option impratio="4"/>'),
    "no friction": ball(f'{SOFT} condim="1"', 'condim="1"'),
    "margin": ball('margin=".01" solimp="0 .8 .02"', 'solimp="0 .8 .02"'),
    "override": ball(
        rest='<option o_solref=".1 1" o_margin=".004"><flag override="enable"/></option>'
    ),
    "four corners": ball(SOFT, shape='type="box" size=".08 .06 .05"'),
}


@pytest.mark.parametrize("text", CONTACTS.values(), ids=CONTACTS)
def test_a_soft_contact_sinks_and_rebounds_as_in_mujoco(tmp_path, text):
    run = assert_follows_mujoco(tmp_path, text, 1e-4)
    assert run.frame().report.rows.soft.any()
    assert in_mujoco(text, 300)[:, 2].min() < 0.0595 - 0.012 * ("margin" not in text)


@pytest.mark.parametrize("own", ["", 'solref=".005 1"', 'solimp=".95 .99 .001"'])
def test_what_is_no_softer_than_the_default_stays_rigid(tmp_path, own):
    run = opened(write(tmp_path, "a.xml", ball(own)), 0.3)
    assert place(run, "a")[2] == pytest.approx(0.05, abs=1e-5)
    assert not run.frame().report.rows.soft.any()
    assert not any("soft" in line for line in newton_differences(run.simulation.mirror.model, {}))


@pytest.mark.parametrize("margin", [0.0, 0.1])
def test_a_soft_limit_yields_as_in_mujoco(tmp_path, margin):
    limit = f'range="-20 20" margin="{margin}" solreflimit=".1 .5" solimplimit=".5 .8 .1"'
    run = assert_follows_mujoco(tmp_path, arm(limit), 1e-4, 400)
    rows = run.frame().report.rows
    assert kind_name(run.geometry, rows, int(rows.impulse.argmax())) == "soft upper limit"


def test_a_rigid_limit_acts_at_its_margin(tmp_path):
    run = opened(write(tmp_path, "a.xml", arm('range="-20 20" margin=".1"')), 0.5)
    assert run.frame().joint_q[0] == pytest.approx(np.radians(20.0) - 0.1, abs=1e-4)


TENDON = '<tendon><fixed name="t" {}><joint joint="pin" coef=".01"/></fixed></tendon>'


def test_a_soft_limit_of_a_tendon_yields_as_in_mujoco(tmp_path):
    limit = 'range="-1 .003" solreflimit=".1 .5" solimplimit=".5 .8 .002"'
    assert_follows_mujoco(tmp_path, arm(rest=TENDON.format(limit)), 1e-4, 400)


WELD = f'<weld body1="target" body2="a" relpose="0 0 0 1 0 0 0" {SOFT} {{}}/>'
EQUALITIES = {
    "weld": tied(WELD.format(""), ".1 0 .8", 'euler="10 0 0"'),
    "torque scale": tied(WELD.format('torquescale=".2"'), "0 0 .95", 'euler="10 0 0"'),
    "connect": tied(f'<connect body1="a" body2="target" anchor=".02 0 .1" {SOFT}/>'),
    "tendon": arm(rest=TENDON.format("") + f'<equality><tendon tendon1="t" {SOFT}/></equality>'),
    "joint": arm(rest=f'<equality><joint joint1="pin" polycoef="-.3 0 0 0 0" {SOFT}/></equality>'),
}


@pytest.mark.parametrize("text", EQUALITIES.values(), ids=EQUALITIES)
@pytest.mark.parametrize(
    "settings", [{}, {"enable_bilateral_preelimination": False}, {"velocity_iterations": 4}]
)
def test_a_soft_equality_draws_as_in_mujoco(tmp_path, text, settings):
    run = assert_follows_mujoco(tmp_path, text, 2e-4, 50, floor=False, **settings)
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 50)
    mujoco.mj_kinematics(model, data)
    assert pose(run, "a")[3:6] == pytest.approx(data.body("a").xquat[1:], abs=3e-4)


HARDLY_PARTED = mjcf(
    """<geom size=".05" pos=".0003 0 .901"/>
    <body name="arm" pos="0 0 1.2"><joint axis="0 1 0"/><geom size=".05" pos="0 0 -.2"/>
    <body name="a" pos="0 0 -.2"/></body>"""
).replace('size=".05"', 'size=".05" condim="1"')
ROUGH_STARTS = {
    "overlap": ball(z=0.02),
    "overlap in a keyframe": ball(rest='<keyframe><key qpos="0 0 .02 1 0 0 0"/></keyframe>'),
    "overlap of a pair": ball(z=0.02, rest='<contact><pair geom1="a" geom2="floor"/></contact>'),
    "overlap that a joint can hardly part": HARDLY_PARTED,
    "past a limit": arm('range="-60 -30"'),
    "past a limit on a short arm": arm(rest=TENDON.format('range="-1 -.002"')),
    "open weld": tied('<weld body1="target" body2="a" relpose="0 0 0 1 0 0 0"/>', "0 0 .7"),
    "open coupling": arm(rest='<equality><joint joint1="pin" polycoef="-.5 0 0 0 0"/></equality>'),
}


@pytest.mark.parametrize("text", ROUGH_STARTS.values(), ids=ROUGH_STARTS)
def test_a_rough_start_is_no_faster_than_mujocos(tmp_path, text):
    run = opened(write(tmp_path, "a.xml", text))
    start = place(run, "a")
    ours, theirs = (
        np.linalg.norm(np.diff([start, *path], axis=0), axis=1).max() / run.dt
        for path in (path_of(run, 50, 1), in_mujoco(text, 50))
    )
    assert ours < 1.1 * theirs + 0.3  # the speed at which a rigid row closes what is left
    assert named(run, "changed", "jolt")


def test_a_rough_start_ends_rigid(tmp_path):
    run = opened(write(tmp_path, "a.xml", ROUGH_STARTS["overlap"]), 0.6)
    assert place(run, "a")[2] == pytest.approx(0.05, abs=1e-5)
    assert not run.frame().report.rows.soft.any()


FOAM = 'solref=".3 1" solimp=".5 .5 .01"'
MEANT = {
    "sinks into foam": ball(FOAM, FOAM, shape='size=".3"', z=0.3),
    "rests in foam": ball(FOAM, FOAM, shape='size=".6"', z=0.3),
    "drawn by a weld": tied(WELD.format(""), "0 0 .7"),
    "soft coupling": EQUALITIES["joint"],
}


@pytest.mark.parametrize("text", MEANT.values(), ids=MEANT)
def test_softness_that_is_meant_is_no_fault(tmp_path, text):
    findings = check_run(opened(write(tmp_path, "a.xml", text)), 400, fixes=False)
    assert [finding.code for finding in findings if finding.severity != "info"] == []


def test_newtons_engine_names_what_it_makes_rigid(tmp_path):
    notes = opened(write(tmp_path, "a.xml", ball(SOFT)), 0.01, "newton").notes
    assert "Newton's solver has no soft contacts: those of 'a' do nothing" in notes


def test_a_soft_row_bears_the_weight_and_has_no_residual(tmp_path):
    run = opened(write(tmp_path, "a.xml", tied(WELD.format(""))), 1.5, floor=False)
    rows = run.frame().report.rows
    lift = rows.impulse[(rows.kind == RowKind.CLOSURE) & (rows.part == 2)] / run.dt
    assert abs(lift) == pytest.approx(0.96 * 9.81, rel=1e-3)
    assert rows.residual.max() < 1e-4 < 0.005 < abs(rows.error).max()
