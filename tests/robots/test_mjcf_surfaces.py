"""Friction with a direction, moving surfaces, adhesion and MuJoCo's other rules of mixing."""

import mujoco
import numpy as np
import pytest

from robot_files import G, mjcf, opened, place, played, write
from steelviz.analysis.findings import check_run
from steelviz.render.marks import Style
from steelviz.render.row_traits import BELT_ARROW, FRICTION_AXIS, surface_marks
from steelviz_solver import RowKind, newton_differences


def in_mujoco(text, seconds):
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0 if model.nkey else -1)
    mujoco.mj_step(model, data, round(seconds / model.opt.timestep))
    return data


def signal(run, name):
    return run.simulation.signal(name).read(run.simulation)


def drawn(run, style):
    rows = run.frame().report.rows
    table = np.vstack([*surface_marks(rows, np.ones(len(rows)))])
    return table[table[:, 7] == style, 4:7]


def skate(yaw, velocity, blade='type="capsule" fromto="-.1 0 0 .1 0 0" size=".01"'):
    slides = "".join(f'<joint type="slide" axis="{axis}"/>' for axis in ("1 0 0", "0 1 0", "0 0 1"))
    world = f"""<geom name="ice" type="plane" size="5 5 .1"/>
        <body name="a" pos="0 0 .01" euler="0 0 {yaw}">{slides}<geom name="a" {blade}/></body>"""
    rest = f"""<option cone="elliptic"/><keyframe><key qvel="{velocity} 0"/></keyframe>
        <contact><pair geom1="ice" geom2="a" friction=".05 .4"/></contact>"""
    return mjcf(world, rest)


@pytest.mark.parametrize("anchors", [None, 0.0])
@pytest.mark.parametrize(
    ("yaw", "velocity", "mu"), [(0, "1 0", 0.05), (35, "1 0", 0.05), (35, "0 1", 0.4)]
)
def test_a_blade_has_one_friction_along_it_and_another_across(tmp_path, anchors, yaw, velocity, mu):
    run = opened(write(tmp_path, "a.xml", skate(yaw, velocity)), 0.2, friction_anchor_beta=anchors)
    assert np.linalg.norm(run.frame().velocities[-1, :3]) == pytest.approx(
        1 - mu * G * 0.2, abs=2e-3
    )
    weight = run.frame().mass.sum() * G
    force = np.linalg.norm(signal(run, "contact:a:world:friction_force"))
    assert force == pytest.approx(mu * weight, rel=1e-2)
    assert signal(run, "contact:a:world:mu") == pytest.approx(mu, rel=1e-2)


def test_at_an_angle_friction_takes_the_most_energy_that_its_ellipse_allows(tmp_path):
    run = opened(write(tmp_path, "a.xml", skate(0, "1 .5")), 0.1)
    velocity, squares = np.array([1.0, 0.5]), np.array([0.05, 0.4]) ** 2
    for _ in range(1000):
        velocity -= 1e-4 * G * squares * velocity / np.sqrt(squares @ velocity**2)
    assert run.frame().velocities[-1, :2] == pytest.approx(velocity, abs=2e-3)
    arms = np.abs(drawn(run, Style.PIN)).max(axis=0)
    assert arms == pytest.approx([FRICTION_AXIS / 8, FRICTION_AXIS, 0.0], abs=1e-3)
    assert "frictions with a direction" in " ".join(
        newton_differences(run.simulation.mirror.model, {})
    )


def test_other_shapes_have_mujocos_first_axis(tmp_path):
    text = skate(0, "1 0", 'size=".01"')
    first = in_mujoco(text.replace("0 0 .01", "0 0 .009"), 0.002).contact.frame[0, 3:6]
    assert abs(first) == pytest.approx([0, 1, 0])
    speed = opened(write(tmp_path, "a.xml", text), 0.1).frame().velocities[-1, 0]
    assert speed == pytest.approx(1 - 0.4 * G * 0.1, abs=2e-3)


def belt(surface, parcel='type="box" size=".05 .05 .05"', at="0 0"):
    world = f"""<geom name="belt" type="box" size="1 1 .05" pos="0 0 -.05" {surface}/>
        <body name="a" pos="{at} .05"><freejoint/><geom {parcel}/></body>"""
    return mjcf(world)


def test_a_belt_carries_along_its_own_axis(tmp_path):
    path = write(tmp_path, "a.xml", belt('surfacevel=".5 0 .2 0 0 0" euler="0 0 90" friction=".4"'))
    run = opened(path, 0.5, **{"body:a:friction": 0.4})
    assert place(run, "a") == pytest.approx([0, 0.25 - 0.25 / (0.8 * G), 0.05], abs=1e-3)
    assert signal(run, "contact:a:world:slip_speed") == pytest.approx(0.0, abs=1e-3)
    assert drawn(run, Style.ARROW)[0] == pytest.approx([0, BELT_ARROW, 0], abs=1e-3)
    assert not [f.code for f in check_run(opened(path), 400, fixes=False) if f.severity != "info"]


def test_a_turntable_carries_a_parcel_round(tmp_path):
    run = opened(write(tmp_path, "a.xml", belt('surfacevel="0 0 0 0 0 1.5"', at=".3 0")), 0.3)
    before = complex(*place(run, "a")[:2])
    after = complex(*place(played(run, 0.7), "a")[:2])
    # Each straight step leaves the circle by r·(ω·h)²/2, which adds up to 0.5 mm.
    assert after == pytest.approx(before * np.exp(1.5j * 0.7), abs=6e-4)
    assert run.frame().velocities[0, 5] == pytest.approx(1.5, abs=0.01)


def test_a_turning_surface_spins_a_ball_through_its_spin_friction(tmp_path):
    text = belt('surfacevel="0 0 0 0 0 3"', 'size=".05" condim="4"')
    assert opened(write(tmp_path, "a.xml", text), 0.2).frame().velocities[0, 5] == pytest.approx(
        3.0
    )


def magnet(roof, own="", gap=0.0, rest=""):
    """A ball of 9.81 N under a roof, with one contact."""
    world = f"""<geom name="roof" type="box" size=".3 .3 .05" pos="0 0 1.1" {roof}/>
        <body name="a" pos="0 0 {1.0001 - gap}"><freejoint/>
        <geom name="a" size=".05" mass="1" {own}/></body>"""
    return mjcf(world, rest)


PAIR = '<contact><pair geom1="roof" geom2="a" {}/></contact>'
MAGNETS = {
    "strong": (magnet('adhesion="11" gap=".002"'), True),
    "weak": (magnet('adhesion="9" gap=".002"'), False),
    "both add": (magnet('adhesion="6" gap=".002"', 'adhesion="6"'), True),
    "priority": (magnet('adhesion="6" gap=".002" priority="1"', 'adhesion="6"'), False),
    "in reach": (magnet('adhesion="20" gap=".02"', 'gap=".01"', 0.025), True),
    "out of reach": (magnet('adhesion="20" gap=".002"', "", 0.004), False),
    "pair": (magnet("", gap=0.02, rest=PAIR.format('adhesion="20" gap=".03"')), True),
    "pair without": (magnet('adhesion="20" gap=".002"', rest=PAIR.format('adhesion="0"')), False),
}


@pytest.mark.parametrize(("text", "holds"), MAGNETS.values(), ids=MAGNETS)
def test_adhesion_holds_what_it_holds_in_mujoco(tmp_path, text, holds):
    run = opened(write(tmp_path, "a.xml", text), 0.3)
    assert (in_mujoco(text, 0.3).qpos[2] > 0.995) == holds
    assert (place(run, "a")[2] > 0.995) == holds


@pytest.mark.parametrize("rule", ["min", "geometric"])
def test_friction_mixes_by_the_files_rule(tmp_path, rule):
    world = """<geom type="plane" size="1 1 .1" friction=".9 .01 .04" condim="6"/>
        <body name="a" pos="0 0 .0499"><freejoint/>
        <geom size=".05" friction=".1 .04 .01"/></body>"""
    text = mjcf(world, f'<option fricmix="{rule}"/>')
    run = opened(write(tmp_path, "a.xml", text), 0.01)
    rows, wanted = run.frame().report.rows, in_mujoco(text, 0.002).contact.friction[0, [0, 2, 3]]
    kinds = (RowKind.FRICTION, RowKind.SPIN, RowKind.ROLLING)
    bounds = np.array([run.explain(int(np.argmax(rows.kind == kind))).upper for kind in kinds])
    assert bounds / rows.impulse[0] == pytest.approx(wanted, abs=1e-5)
    assert signal(run, "contact:a:world:mu") == pytest.approx(wanted[0])
