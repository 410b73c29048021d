"""MJCF's tendons act as in MuJoCo, and last through saving, copying and editing."""

import math

import mujoco
import numpy as np
import pytest

from rigs import H, Rig, add_ball, at, new_builder
from robot_files import G, mjcf, named, opened, place, played, write
from steelviz.analysis.findings import Severity, check_run
from steelviz.analysis.rows import row_records
from steelviz.analysis.snippet import as_python
from steelviz.flight import FlightRecorder
from steelviz.formats.saved import load_run, save_runs
from steelviz.render.tendons import strokes
from steelviz.render.worlds import spaced
from steelviz.sim.errors import InputError
from steelviz.sources.sandbox.sandbox import Sandbox
from steelviz.sources.worlds.opening import open_world
from steelviz_solver.tendons.building import Site, add_tendon

FINE = '<option timestep="0.0002" integrator="implicitfast"><flag contact="disable"/></option>'
HARD = 'solreflimit="0.0004 1" solimplimit="0.9999 0.9999 0.001"'
ARM = """
<site name="wall" pos="-.3 .02 1.25"/> <site name="roof" pos=".3 0 1.5"/>
<geom name="post" type="cylinder" size=".06 .1" pos="-.1 0 1.2" euler="85 5 0"/>
<site name="under_post" pos="-.1 0 1"/>
<body name="upper" pos="0 0 1"><joint name="shoulder" axis="0 1 0" damping=".05"/>
  <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="root" pos=".05 0 .04"/>
  <geom name="knob" size=".05" pos=".3 0 0" mass=".01"/><site name="in_knob" pos=".3 0 .01"/>
  <site name="over_knob" pos=".3 0 .1"/>
  <geom name="drum" type="cylinder" size=".05 .02" pos=".3 0 0" zaxis="0 1 0" mass=".01"/>
  <geom name="idler" type="cylinder" size=".02 .02" pos=".15 0 .05" zaxis="0 -1 0" mass=".01"/>
  <site name="under_idler" pos=".15 0 0"/>
  <body name="lower" pos=".3 0 0"><joint name="elbow" axis="0 1 0" damping=".02"/>
    <geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/><site name="tip" pos=".25 .03 .02"/>
  </body>
</body>
<body name="winch" pos=".5 0 1.6"><joint name="reel" axis="0 1 0" ref="40" damping=".01"/>
  <geom name="spool" type="cylinder" size=".04 .03" zaxis="0 -1 0"/>
  <site name="anchor" pos="0 0 .04"/></body>
<body name="ball" pos=".6 .1 .7"><freejoint/><geom size=".04"/><site name="eye" pos="0 .01 .04"/>
</body>"""
PATHS = {
    "sites": "wall root tip eye",
    "sphere": "root <knob> tip",
    "sphere with a side": "root <knob:over_knob> tip",
    "ring": "roof <knob:in_knob> eye",
    "cylinder": "wall <post> tip",
    "cylinder with a side": "wall <post:under_post> root <drum:over_knob> tip",
    "chain": "root <idler:under_idler> <drum:over_knob> tip",
    "pulleys": "wall root /2 root tip /3 roof eye",
    "spool": "anchor <spool*2.3> roof tip",
}


def spatial(path, more="", name="t"):
    """A path has sites by name, <geom:side site>, <geom*turns> and /divisor."""
    parts = []
    for word in path.split():
        if word[0] == "/":
            parts.append(f'<pulley divisor="{word[1:]}"/>')
        elif word[0] == "<":
            text = word[1:-1].replace(":", '" sidesite="').replace("*", '" turns="')
            parts.append(f'<geom geom="{text}"/>')
        else:
            parts.append(f'<site site="{word}"/>')
    return f'<spatial name="{name}" {more}>{"".join(parts)}</spatial>'


def fixed(more="", name="t", second="elbow"):
    joints = f'<joint joint="shoulder" coef=".3"/><joint joint="{second}" coef="-.1"/>'
    return f'<fixed name="{name}" {more}>{joints}</fixed>'


def arm(folder, tendons, rest="", options=FINE):
    return write(folder, "arm.xml", mjcf(ARM, f"{options}<tendon>{tendons}</tendon>{rest}"))


def in_mujoco(path):
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    if model.nkey:
        mujoco.mj_resetDataKeyframe(model, data, 0)
    return model, data


def value(run, name):
    return run.simulation.signal(name).values(run.simulation)


def parting(folder, tendons, rest=""):
    """How far the coordinates end from MuJoCo's, as a share of how far the tendons move them.

    Both are of the first order in the step, so the difference is taken to a step of zero.
    """
    differences = []
    for step in ("0.0005", "0.00025"):
        path = arm(folder, tendons, rest, FINE.replace("0.0002", step))
        run, (model, data) = opened(path, 0.25), in_mujoco(path)
        mujoco.mj_step(model, data, run.step_count)
        differences.append(run.frame().joint_q[:6] - data.qpos[:6])
    bare, without = in_mujoco(arm(folder, "", "", FINE.replace("0.0002", step)))
    mujoco.mj_step(bare, without, run.step_count)
    effect = np.abs(without.qpos - data.qpos)[:6].max()
    return np.abs(2.0 * differences[1] - differences[0]).max() / effect


def test_lengths_and_speeds_are_mujocos_in_random_states(tmp_path):
    path = arm(tmp_path, fixed() + "".join(spatial(p, name=name) for name, p in PATHS.items()))
    random, (model, data), run = np.random.default_rng(0), in_mujoco(path), opened(path)
    mirror = run.simulation.mirror
    for _ in range(200):
        data.qpos[:6] = model.qpos0[:6] + random.uniform(-1, 1, 6) * [1.5, 2, 25, 0.5, 0.5, 0.5]
        data.qvel[:6] = random.uniform(-1, 1, 6)
        mujoco.mj_forward(model, data)
        mirror.write("joint_q", slice(6), data.qpos[:6])
        mirror.write("joint_qd", slice(6), data.qvel[:6])
        assert value(run, "tendon:*:length") == pytest.approx(data.ten_length, abs=1e-5)
        assert value(run, "tendon:*:velocity") == pytest.approx(data.ten_velocity, abs=1e-3)


@pytest.mark.parametrize("name", PATHS)
def test_a_spring_pulls_along_each_kind_of_path_as_in_mujoco(tmp_path, name):
    assert parting(tmp_path, spatial(PATHS[name], 'stiffness="150" damping="1"')) < 0.005


@pytest.mark.parametrize(
    ("tendons", "rest"),
    [
        (fixed(f'range="-.02 .05" margin=".01" {HARD}'), ""),
        (fixed('frictionloss="3" solreffriction=".0004 1" solimpfriction=".9999 .9999 .001"'), ""),
        (fixed('stiffness="20 100 900" damping="1 2 3" springlength="-.02 .03"'), ""),
        (spatial("roof eye", 'stiffness="300" damping="5" springlength="0 .95"'), ""),
        (spatial("wall tip root", 'armature="2"'), ""),  # MuJoCo's ties no two trees together
        (
            fixed() + fixed(name="u", second="reel"),
            '<equality><tendon tendon1="t" tendon2="u" polycoef="0 .5 2" '
            'solref=".0004 1" solimp=".9999 .9999 .001"/></equality>',
        ),
        (spatial("roof tip"), '<motor tendon="t" gear="-3" ctrlrange="0 .5" armature=".1"/>'),
        (spatial("roof tip"), '<position tendon="t" kp="90" kv="3" forcerange="-9 0"/>'),
        (spatial("roof tip"), '<position tendon="t" kp="90" gear="2" timeconst=".1" damping="1"/>'),
        (
            spatial("roof tip", 'actuatorfrcrange="-4 1"'),
            '<velocity tendon="t" kv="90" gear="-2"/>',
        ),
        (
            spatial("roof tip"),
            '<position tendon="t" kp="400" forcerange="-9 9"/>'
            '<velocity tendon="t" kv="30" forcerange="-2 2"/>',
        ),
    ],
    ids=lambda text: text[18:40],
)
def test_a_tendons_forces_are_mujocos(tmp_path, tendons, rest):
    if rest and "equality" not in rest:
        controls = " 0" * (rest.count("<") - 1)
        rest = f'<actuator>{rest}</actuator><keyframe><key ctrl=".5{controls}"/></keyframe>'
    assert parting(tmp_path, tendons, rest) < 0.005


def test_sensors_of_tendons_read_as_mujocos(tmp_path):
    tendons = spatial("roof tip") + spatial("roof root", f'range="0 .53" {HARD}', "stay")
    sensors = [
        *(f'<tendon{kind} tendon="t"/>' for kind in ("pos", "vel", "actuatorfrc")),
        *(f'<tendonlimit{kind} tendon="stay"/>' for kind in ("pos", "vel", "frc")),
        *(f'<actuator{kind} actuator="a"/>' for kind in ("pos", "vel", "frc")),
        *(f'<jointactuatorfrc joint="{joint}"/>' for joint in ("shoulder", "elbow")),
        '<force site="root"/><torque site="root"/>',
    ]
    actuator = '<actuator><position name="a" tendon="t" kp="1" gear="1.5"/></actuator>'
    path = arm(tmp_path, tendons, f"{actuator}<sensor>{''.join(sensors)}</sensor>")
    run, (model, data) = opened(path, 0.2), in_mujoco(path)
    mujoco.mj_step(model, data, run.step_count)
    assert data.sensordata[5] > 1.0
    assert value(run, "sensor:*") == pytest.approx(data.sensordata, rel=0.01, abs=0.002)


@pytest.fixture
def hoist(tmp_path):
    """A servo holds 1 kg, from which 2 kg swing on a rope."""
    world = """<site name="roof" pos="0 0 2"/>
        <body name="hook" pos="0 0 1.5"><joint type="slide" damping="30"/>
        <geom size=".03" mass="1"/><site name="hook"/></body>
        <body name="load" pos="0 0 1.2"><freejoint/><geom size=".05" mass="2"/><site name="eye"/>
        </body>"""
    tendons = spatial("roof hook", name="cable") + spatial("hook eye", 'range="0 .4"', "rope")
    rest = f"""<tendon>{tendons}</tendon><actuator><position name="reel" tendon="cable" kp="300"/>
        </actuator><sensor><tendonpos name="paid out" tendon="cable"/></sensor>
        <keyframe><key ctrl=".5"/></keyframe>"""
    return write(tmp_path, "hoist.xml", mjcf(world, rest))


SAG = 3.0 * G / 300.0


def test_signals_and_rows_name_the_tendon(hoist):
    run = opened(hoist, 2.5)
    assert not named(run, "not carried over", "")
    # The last bit of a height of 1 m, corrected within a step, is 0.03 N.
    assert value(run, "tendon:*:tension") == pytest.approx([3 * G, 2 * G], abs=0.06)
    assert value(run, "tendon:*:force") == pytest.approx([-3 * G, 0.0], rel=1e-3)
    assert value(run, "tendon:cable:target") == pytest.approx([0.5])
    assert run.signal("tendon:cable:length").values[-1] == pytest.approx(0.5 + SAG, abs=1e-3)
    rows = row_records(run.geometry, run.frame().report.rows)
    assert {(row["kind"], row["label"]) for row in rows} == {
        ("tendon_drive", "cable"),
        ("tendon_limit", "rope"),
    }


def test_the_tension_of_a_couplings_leader_has_the_followers_load(tmp_path):
    world = "".join(
        f'<body pos="{x} 0 1"><joint name="{x}" type="slide"/><geom size=".1" mass="1"/></body>'
        for x in "01"
    )
    tendons = "".join(f'<fixed name="{x}"><joint joint="{x}" coef="1"/></fixed>' for x in "01")
    tie = '<equality><tendon tendon1="0" tendon2="1" polycoef="0 -2"/></equality>'
    run = opened(write(tmp_path, "a.xml", mjcf(world, f"<tendon>{tendons}</tendon>{tie}")), 0.1)
    assert value(run, "tendon:*:tension") == pytest.approx([-0.6 * G, -1.2 * G], rel=1e-3)


def test_the_past_a_fork_and_a_saved_run_repeat_it_exactly(hoist, tmp_path):
    run = opened(hoist, 0.2)
    middle = run.frame().poses
    run.set("reel", 0.3)
    run.set("tendon:rope:limit_upper", 0.35)
    end = played(run, 0.2).frame().poses
    save_runs(tmp_path / "hoist.steelviz", [run])
    saved = opened(tmp_path / "hoist.steelviz")
    assert saved.geometry.tendons.label == ("cable", "rope")
    for each in (run, saved):
        assert (played(each.fork(0), 0.4).frame().poses == end).all()
        each.seek(100)
        assert (each.frame().poses == middle).all()
    assert value(saved, "sensor:paid out") == value(run, "tendon:cable:length")


def test_edits_change_a_tendon_and_its_servo(hoist):
    run = opened(hoist, 2.0, **{"tendon:rope:limit_upper": 0.5, "tendon:c*:target_ke": 600})
    assert place(run, "load")[2] == pytest.approx(1.0 - SAG / 2.0, abs=1e-3)
    with pytest.raises(InputError, match="lower limit would lie above"):
        run.set("tendon:rope:limit_lower", 0.6)


def test_each_world_has_its_own_tendons_and_draws_them_at_its_place(hoist):
    sandbox = Sandbox(opened(hoist))
    sandbox.copy(3)
    run = sandbox.run
    run.update({"reel": 0.3, "tendon:rope@1:limit_upper": 0.6})
    played(run, 2.5)
    heights = [place(run, f"load@{world}")[2] for world in range(3)]
    assert heights == pytest.approx(np.array([1.3, 1.1, 1.3]) - SAG, abs=2e-3)
    frame = spaced(run.frame())
    assert frame.tendon_pieces.points[1::2, 1] == pytest.approx(frame.poses[1::2, :3], abs=1e-6)
    alone = open_world(run, 1)
    assert alone.geometry.tendons.label == ("cable", "rope")
    assert (alone.frame().poses == run.frame().poses[2:4]).all()


def test_a_tendon_goes_with_a_body_that_is_deleted(hoist):
    sandbox = Sandbox(opened(hoist))
    sandbox.delete("load")
    assert sandbox.run.geometry.tendons.label == ("cable",)
    assert place(played(sandbox.run, 2.0), "hook")[2] == pytest.approx(1.5 - SAG / 3.0, abs=1e-3)


def test_a_check_counts_a_tendons_work_as_put_in(hoist):
    run = opened(hoist, reel=0.1)
    assert [f.code for f in check_run(run, 500, fixes=False) if f.severity != Severity.INFO] == []


def test_newtons_engine_and_copied_code_say_that_they_lack_tendons(hoist):
    run = opened(hoist, 0.01, engine="newton")
    assert (
        "Newton has no tendons, which this model has on 'cable', 'rope'." in as_python(run).warnings
    )
    assert any("tendons" in note and "'rope'" in note for note in run.notes)


def test_a_drawn_path_is_as_long_as_the_tendon_or_its_slack_cable(tmp_path):
    names = ("sphere with a side", "cylinder with a side", "chain", "spool")
    tendons = "".join(spatial(PATHS[name], name=name) for name in names)
    hidden = spatial("roof tip", 'group="3"', "hidden") + fixed(name="sum")
    run = opened(arm(tmp_path, tendons + spatial("wall eye", 'range="0 2"') + hidden))
    pieces = run.frame().tendon_pieces
    piece, starts, ends = strokes(pieces, np.array([0.0, 0.0, 1.0]))
    drawn = np.bincount(pieces.tendon[piece], np.linalg.norm(ends - starts, axis=1))
    assert drawn == pytest.approx([*value(run, "tendon:*:length")[:4], 2.0], rel=2e-3)
    last = np.flatnonzero(np.diff(piece, append=math.inf))
    assert ends[last] == pytest.approx(pieces.points[:, 1], abs=1e-5)
    assert ends[:, 2].min() < 0.5


def test_an_added_robot_brings_its_tendons_to_its_place(hoist):
    sandbox = Sandbox(opened(hoist, reel=0.3))
    sandbox.add_robot(hoist, (2.0, 0.0, 0.5))
    run = played(sandbox.run, 2.5)
    assert place(run, "load") == pytest.approx([0.0, 0.0, 1.3 - SAG], abs=2e-3)
    assert place(run, "hoist/load") == pytest.approx([2.0, 0.0, 1.6 - SAG], abs=2e-3)
    assert value(run, "sensor:hoist/paid out") == pytest.approx([0.5 + SAG], abs=2e-3)


def test_the_flight_recorder_keeps_one_worlds_tendon_and_its_controls(tmp_path):
    single, builder = new_builder(), new_builder()
    ball = add_ball(single, at(z=1.0))
    add_tendon(single, [Site(-1, (0.3, 0, 2)), Site(ball)], "winch", target_ke=50.0)
    for world in range(3):
        builder.add_world(single, xform=at(2.0 * world), label_prefix=f"w{world}")
    rig = Rig(builder)
    recorder = FlightRecorder(rig.solver, tmp_path, dt=H, seconds=0.25)
    for step in range(30):
        rig.model.steel.tendon_target_length.assign(np.array([0.0, 0.01, 0.02], np.float32) * step)
        rig.step()
    run = load_run(recorder.save(2).path)
    assert run.geometry.tendons.label == ("w2/winch",)
    fork = run.fork(0)
    fork.advance(30)
    assert (fork.frame().poses == rig.state.body_q.numpy()[2:]).all()
