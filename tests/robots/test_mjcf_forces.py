"""Ball and free joints, fluids and every kind of actuator move a model as they do in MuJoCo."""

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_files import G, mjcf, named, opened, played, pose, write
from steelviz.formats.saved import save_run
from steelviz.render.cones import cone_marks
from steelviz.sources.robots.report import Kind
from steelviz.sources.sandbox import Sandbox
from steelviz_solver import RowKind

OPTION = '<option timestep="0.00025" integrator="implicit" {}><flag contact="disable"/></option>'
BRICK = '<geom type="box" size=".1 .06 .03" pos=".05 .02 0" euler="10 20 30" {}/>'
# A free base with an arm on a ball joint and a finger on a hinge, and a slider on the ground.
ARM = f"""
<site name="ground" pos=".1 .2 .3" euler="0 60 10"/>
<body name="base" pos="0 0 .5" euler="5 10 15"><joint name="base" type="free"/>{BRICK.format("")}
  <site name="base" pos="0 .1 0" euler="20 0 0"/>
  <body name="arm" pos=".2 0 0"><joint name="ball" type="ball" pos="-.05 0 0"/>{BRICK.format("")}
    <body name="finger" pos=".2 0 0"><joint name="hinge" axis="0 1 1"/>{BRICK.format("")}
      <site name="tip" pos=".1 0 .05" euler="0 30 40"/>
</body></body></body>
<body name="cart" pos="0 1 0"><joint name="slide" type="slide" axis="1 0 1"/>{BRICK.format("")}
  <site name="cart"/></body>
"""
TENDON = '<tendon><spatial name="cord"><site site="base"/><site site="tip"/></spatial></tendon>'


def apart(run, model, data):
    mujoco.mj_kinematics(model, data)
    ours = np.array([pose(run, model.body(body).name) for body in range(1, model.nbody)])
    theirs = Rotation.from_quat(np.roll(data.xquat[1:], -1, 1))
    turn = (Rotation.from_quat(ours[:, 3:]).inv() * theirs).magnitude()
    return max(np.linalg.norm(ours[:, :3] - data.xpos[1:], axis=1).max(), 0.1 * turn.max())


def stepped(model, steps):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, steps)
    return data


def share_missed(tmp_path, text, switch_off, seconds=0.2):
    """How far we end from MuJoCo, as a share of how far MuJoCo ends from there without the feature.

    A turn counts by the way of a point at 0.1 m.
    """
    run, model = (
        opened(write(tmp_path, "a.xml", text), seconds),
        mujoco.MjModel.from_xml_string(text),
    )
    missed = apart(run, model, stepped(model, run.step_count))
    for flag in switch_off.split():
        model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"))
    return missed / apart(run, model, stepped(model, run.step_count))


def with_actuator(actuator, key):
    rest = f"{TENDON * ('cord' in actuator)}<actuator>{actuator}</actuator>"
    speeds = 'qvel=".1 0 .2 .3 -.2 .1 .5 1 -.5 2 .3"'
    option = OPTION.format('gravity="0 0 0"')
    return mjcf(ARM, f"{option}{rest}<keyframe><key {key} {speeds}/></keyframe>")


STIFF = 'solreffriction=".0005 1" solimpfriction=".9999 .9999 .001"'  # or MuJoCo's would creep
MUSCLE = 'lengthrange=".35 .55" force="30"'
DC = '<dcmotor joint="hinge" resistance="2" motorconst=".2" {}/>'
ACTUATORS = {
    "ball": ('<motor joint="ball" gear=".3 .5 -.4"/>', 'ctrl=".7"'),
    "ball in parent": (
        '<position jointinparent="ball" gear="0 .6 .8" kp="3" kv=".1"/>',
        'ctrl="7"',
    ),
    "free": ('<motor joint="base" gear="5 3 1 .3 -.2 .4"/>', 'ctrl="2"'),
    "free in parent": ('<motor jointinparent="base" gear="0 0 1 .3 -.2 .4"/>', 'ctrl="3"'),
    "site": ('<velocity site="tip" gear="1 0 1 0 .1 0" kv="4"/>', 'ctrl="1"'),
    "two sites": ('<position site="tip" refsite="base" gear="0 1 1 0 0 0" kp="30"/>', 'ctrl=".2"'),
    "turn of a site": (
        '<intvelocity site="tip" refsite="ground" gear="0 0 0 0 1 0" kp="1" actrange="-3 3"/>',
        'ctrl="2" act=".3"',
    ),
    "slider-crank": (
        '<position cranksite="tip" slidersite="ground" cranklength=".8" kp="20" gear="-2"/>',
        'ctrl=".3"',
    ),
    "crank on two trees": (
        '<motor cranksite="cart" slidersite="tip" cranklength="2"/>',
        'ctrl="3"',
    ),
    "damper": ('<damper joint="hinge" kv=".1" ctrlrange="0 2"/>', 'ctrl="1.5"'),
    "affine gain": (
        '<general joint="slide" gaintype="affine" gainprm="2 30 -4" biastype="affine" '
        'biasprm="1 5 .5" dyntype="filter" dynprm=".05" actearly="true" forcerange="-9 4"/>',
        'ctrl="3" act="1"',
    ),
    "muscle": (f'<muscle tendon="cord" {MUSCLE}/>', 'ctrl=".8"'),
    "stretched muscle": (
        '<muscle tendon="cord" lengthrange=".2 .35" scale="300" tausmooth=".4"/>',
        'ctrl=".2" act=".5"',
    ),
    "muscle on a hinge": (
        '<muscle joint="hinge" gear="-.02" lengthrange="-.05 .05" force="20"/>',
        'ctrl="1"',
    ),
    "pid": (
        '<pid joint="slide" kp="50" kv="5" ki="400" imax=".01" slewmax="2" input="pos vel ff"/>',
        'ctrl=".2 .1 1"',
    ),
    "dc motor": (DC.format('inductance="0 .03" saturation=".3 0 30"'), 'ctrl="6"'),
    "hot dc motor": (DC.format('thermal="5 .02 0 .01 20 30" cogging=".05 8 1"'), 'ctrl="5"'),
    "dc servo": (
        DC.format('input="pos vel voltage" controller="2 10 .1 8 .05 4"'),
        'ctrl="1 .5 -1"',
    ),
    "bristles": (DC.format('input="none" lugre="20 .1 .02 .04 .5"'), ""),
    "orientation": (
        '<orientation joint="ball" kp="4" kv=".2" forcerange="0 2"/>',
        'ctrl=".4 -.5 .3"',
    ),
    "quaternion": (
        '<orientation site="tip" refsite="base" kp=".5" kv=".05" input="quat"/>',
        'ctrl="2 .3 .5 -.4"',
    ),
    "early filter": (
        '<general joint="slide" dyntype="filterexact" dynprm=".03" actearly="true" '
        'damping="1 20 50" armature=".2" gear="2" gainprm="9"/>',
        'ctrl="3"',
    ),
    "turning target": (
        '<general joint="ball" gaintype="so3" biastype="so3" dyntype="integrator" gainprm="3" '
        'biasprm="0 -3 -.2"/>',
        'ctrl="3 -2 1" act=".1 .2 0"',
    ),
    "delay": ('<motor joint="slide" delay=".0505" nsample="60" interp="linear"/>', 'ctrl="5"'),
}


@pytest.mark.parametrize("name", ACTUATORS)
def test_an_actuator_acts_as_in_mujoco(tmp_path, name):
    # The two integrators differ in the first order of the step. A wrong term would not shrink.
    assert share_missed(tmp_path, with_actuator(*ACTUATORS[name]), "ACTUATION") < 0.01


@pytest.mark.parametrize(
    ("kind", "forces", "switch_off"),
    [
        ("ball", 'stiffness="2 3 4" damping="0 .003 .001"', "SPRING DAMPER"),
        ("ball", f'frictionloss=".03" {STIFF}', "FRICTIONLOSS"),
        ("ball", 'range="0 20" solreflimit=".0005 10" solimplimit=".9999 .9999 .001"', "LIMIT"),
        ("free", 'stiffness="40" damping=".05"', "SPRING DAMPER"),
        ("free", 'damping="3 1 0"', "DAMPER"),
        ("free", f'frictionloss=".02" {STIFF}', "FRICTIONLOSS"),
        ("hinge", 'stiffness="1 2 8" damping=".01 .003 .001"', "SPRING DAMPER"),
    ],
)
def test_a_joints_passive_forces_are_mujocos(tmp_path, kind, forces, switch_off):
    body = (
        f'<body name="a" euler="0 20 50"><joint type="{kind}" {forces}/>{BRICK.format("")}</body>'
    )
    speeds = {"ball": "3 -4 5", "free": "1 .5 2 3 -4 5", "hinge": "9"}[kind]
    key = f'<keyframe><key qvel="{speeds}"/></keyframe>'
    text = mjcf(body, OPTION.format('gravity="0 0 -2"') + key)
    assert share_missed(tmp_path, text, switch_off) < 0.01


def test_a_free_joints_armature_adds_to_its_mass_and_not_to_its_weight(tmp_path):
    body = '<body name="a" pos="0 0 9"><joint type="free" armature="3"/><geom size=".1" mass="1"/>'
    run = opened(write(tmp_path, "a.xml", mjcf(f"{body}</body>")), 0.2)
    assert run.frame().velocities[0, 2] == pytest.approx(-G / 4.0 * 0.2, rel=1e-4)


@pytest.mark.parametrize("shape", ["", 'fluidshape="ellipsoid" fluidcoef=".4 .3 1.2 1.5 .8"'])
@pytest.mark.parametrize("joined", [False, True])
def test_a_fluid_drags_and_lifts_as_in_mujoco(tmp_path, shape, joined):
    fin = (
        f'<body name="fin" pos=".2 0 0"><joint/><geom type="capsule" size=".02 .1" {shape}/></body>'
    )
    body = f'<body name="a"><freejoint/>{BRICK.format(shape)}{fin * joined}</body>'
    key = f'<keyframe><key qvel="1 .5 2 3 -4 5 {"4" * joined}"/></keyframe>'
    text = mjcf(body, OPTION.format('density="300" viscosity=".3" wind="1 -1 .5"') + key)
    assert share_missed(tmp_path, text, "SPRING DAMPER") < 0.01


def test_a_speck_sinks_at_stokes_speed_though_it_settles_in_a_thousandth_of_a_step(tmp_path):
    speck = (
        '<body name="a" pos="0 0 1"><freejoint/><geom size=".001" fluidshape="ellipsoid"/></body>'
    )
    run = opened(write(tmp_path, "a.xml", mjcf(speck, '<option viscosity="100"/>')), 0.1)
    assert run.frame().velocities[0, 2] == pytest.approx(-2 * 1000 * G * 1e-6 / (9 * 100), rel=1e-3)
    rows = run.frame().report.rows
    assert rows.impulse[rows.kind == RowKind.DRAG] == pytest.approx(
        [run.frame().mass[0] * G * run.dt], rel=1e-3
    )


CUP = mjcf(
    '<body name="cup" pos="0 0 .5"><geom type="box" size=".03 .03 .01" gap=".004"/></body>'
    '<body name="parcel" pos="0 0 .437"><freejoint/><geom type="box" size=".05 .05 .05" mass="1"/>'
    "</body>",
    '<actuator><adhesion name="vacuum" body="cup" ctrlrange="0 1" gain="20"/></actuator>',
)


def test_adhesion_lifts_across_its_gap_and_holds_just_what_it_can(tmp_path):
    run = opened(write(tmp_path, "a.xml", CUP), 0.2, vacuum=0.55)
    rows = run.frame().report.rows
    assert pose(run, "parcel")[2] == pytest.approx(0.44, abs=1e-4)
    assert rows.impulse[rows.kind == RowKind.ADHESION].sum() == pytest.approx(11 * run.dt, rel=1e-4)
    assert rows.impulse[rows.kind == RowKind.CONTACT].sum() == pytest.approx(
        (11 - G) * run.dt, rel=1e-2
    )
    run.update({"vacuum": 0.45})
    assert pose(played(run, 0.3), "parcel")[2] < 0.3


def test_a_joints_force_range_is_reported_where_a_muscle_gets_past_it(tmp_path):
    body = '<body><joint name="j" actuatorfrcrange="-1 1"/><geom size=".1"/></body>'
    rest = '<tendon><fixed name="t"><joint joint="j" coef="1"/></fixed></tendon><actuator>'
    rest += '<muscle tendon="t" lengthrange="-1 1"/></actuator>'
    assert named(opened(write(tmp_path, "a.xml", mjcf(body, rest))), Kind.LOST, "range") == {"j"}


def test_an_actuator_that_needs_a_callback_is_reported(tmp_path):
    text = with_actuator('<general name="own" joint="hinge" gaintype="user"/>', "")
    assert named(opened(write(tmp_path, "a.xml", text)), Kind.LOST, "callback") == {"own"}


SERVO = mjcf(
    '<body name="cart"><joint name="rail" type="slide" axis="1 0 0"/><geom size=".05"/></body>',
    '<actuator><pid name="servo" joint="rail" kp="40" kv="3" ki="90" slewmax=".5" delay=".02" '
    'nsample="10"/></actuator><sensor><actuatorfrc name="push" actuator="servo"/></sensor>',
)


def test_an_actuators_state_outlasts_a_seek_a_fork_and_a_saved_run(tmp_path):
    whole, run = (opened(write(tmp_path, "a.xml", SERVO), t, servo=1.0) for t in (0.4, 0.3))
    fork = run.fork(100)
    save_run(tmp_path / "a.steelviz", run)
    run.seek(70)
    saved = opened(tmp_path / "a.steelviz")
    saved.seek(130)
    for each in (run, fork, saved):
        each.advance(whole.step_count - each.step_count)
        assert (each.frame().joint_q == whole.frame().joint_q).all()


def test_an_actuator_goes_on_when_a_body_is_added_and_the_model_is_copied(tmp_path):
    whole, run = (opened(write(tmp_path, "a.xml", SERVO), t, servo=1.0) for t in (0.3, 0.2))
    sandbox = Sandbox(run)
    sandbox.add("box", (0.0, 3.0, 0.0))
    sandbox.copy(2)
    played(run, 0.1)
    for world in range(2):
        assert pose(run, f"cart@{world}") == pytest.approx(pose(whole, "cart"), abs=1e-6)


def test_an_actuators_sensor_reads_the_force_that_moves_its_joint(tmp_path):
    run = opened(write(tmp_path, "a.xml", SERVO), 0.1, servo=1.0)
    speeds, forces = (run.signal(n).values.ravel() for n in ("joint:rail:velocity", "sensor:push"))
    gained = run.frame().mass[0] * np.diff(speeds)[-20:] / run.dt
    assert forces[-20:] == pytest.approx(gained, rel=1e-3)


def test_mujocos_engine_gets_every_input_and_delays_it_only_once(tmp_path):
    run = opened(write(tmp_path, "a.xml", SERVO), 0.1, "mujoco", servo=1.0, **{"servo.vel": -2.0})
    model = mujoco.MjModel.from_xml_string(SERVO)
    data = mujoco.MjData(model)
    data.ctrl = 1.0, -2.0
    mujoco.mj_step(model, data, run.step_count)
    assert run.frame().joint_q == pytest.approx(data.qpos, abs=1e-7)


def test_newtons_engine_names_what_it_leaves_out(tmp_path):
    text = SERVO.replace("<actuator>", '<option viscosity="1"/><actuator>')
    notes = " ".join(opened(write(tmp_path, "a.xml", text), engine="newton").notes)
    assert "fluid forces" in notes
    assert "DC motors" in notes


def test_a_ball_joints_cone_is_drawn_about_its_child(tmp_path):
    body = (
        '<body pos="0 0 1"><joint type="ball" range="0 30"/><geom size=".1" pos="0 0 -.4"/></body>'
    )
    frame = opened(write(tmp_path, "a.xml", mjcf(body))).frame()
    rim, _ = cone_marks(frame, np.array([0]), (1.0, 1.0, 1.0))
    assert np.hypot(rim[:, 0], rim[:, 1]) == pytest.approx(0.4 * np.sin(np.pi / 6))
    assert rim[:, 2] == pytest.approx(1.0 - 0.4 * np.cos(np.pi / 6))


@pytest.mark.parametrize(
    "actuator",
    ['<motor joint="hip"/>', '<position joint="hip" kp="20" kv="1"/>'],
    ids=["motor", "servo"],
)
def test_gravity_compensation_counts_against_a_joints_force_range(tmp_path, actuator):
    shared = 'actuatorgravcomp="true" actuatorfrcrange="-{0} {0}"'
    world = f"""<body name="arm" gravcomp="1" euler="10 0 20">
      <joint name="hip" axis="0 1 0" pos="-.1 0 0" {shared.format(3)}/>{BRICK.format("")}
      <body name="hand" pos=".2 0 0" gravcomp=".8">
        <joint type="slide" axis="1 0 1" {shared.format(6)}/>{BRICK.format("")}</body></body>"""
    rest = f'<actuator>{actuator}</actuator><keyframe><key ctrl="-.5"/></keyframe>'
    text = mjcf(world, OPTION.format("") + rest)
    run = opened(write(tmp_path, "a.xml", text), 0.15)
    model, unshared = (
        mujoco.MjModel.from_xml_string(text.replace('"true"', word))
        for word in ('"true"', '"false"')
    )
    missed = apart(run, model, stepped(model, run.step_count))
    assert missed < 0.01 * apart(run, unshared, stepped(unshared, run.step_count))
    assert named(run, Kind.LOST, "") is None


@pytest.mark.parametrize(
    ("kind", "field", "attribute", "value"),
    [
        ("ball", "stiffness", "stiffness", 2.0),
        ("ball", "friction", "frictionloss", 0.03),
        ("free", "damping", "damping", 0.5),
        ("hinge", "friction", "frictionloss", 0.03),
    ],
)
def test_an_edit_of_a_plain_joint_acts_as_in_the_file(tmp_path, kind, field, attribute, value):
    def path(name, more):
        body = f'<body name="a"><joint name="j" type="{kind}" {more}/>{BRICK.format("")}</body>'
        return write(tmp_path, name, mjcf(body, OPTION.format('gravity="1 3 -2"')))

    def end(run):
        run.advance(200 - run.step_count)
        return run.frame().velocities

    plain, name = path("a.xml", ""), f"joint:j:{field}"
    wanted, unedited = end(opened(path("b.xml", f'{attribute}="{value}"'))), end(opened(plain))
    assert np.abs(wanted - unedited).max() > 1e-3
    assert end(opened(plain, **{name: value})) == pytest.approx(wanted, abs=1e-6)
    run = opened(plain)
    run.set(name, value)
    assert end(run) == pytest.approx(wanted, abs=1e-6)

    run = opened(plain, 0.02)
    run.set(name, value)
    later = end(run)
    assert np.abs(later - unedited).max() > 1e-3
    save_run(tmp_path / "a.steelviz", run)
    for fork in (run.fork(10), run.fork(150), opened(tmp_path / "a.steelviz").fork(150)):
        assert (end(fork) == later).all()
    run.seek(10)
    assert (end(run) == unedited).all()


@pytest.mark.parametrize("engines", [("steelviz", "mujoco"), ("mujoco", "steelviz")])
@pytest.mark.parametrize(
    "actuator",
    [
        '<muscle name="m" joint="hinge" lengthrange="-1 1" force=".3" timeconst=".05 .05"/>',
        '<dcmotor name="m" joint="hinge" resistance="2" motorconst=".2" inductance=".1"/>',
    ],
)
def test_an_actuators_state_crosses_a_fork_between_engines(tmp_path, actuator, engines):
    body = f'<body name="a"><joint name="hinge"/>{BRICK.format("")}</body>'
    path = write(
        tmp_path, "a.xml", mjcf(body, OPTION.format("") + f"<actuator>{actuator}</actuator>")
    )
    run = opened(path, 0.05, engines[0], m=0.8)
    fork, before = run.fork(engine=engines[1]), run.frame().joint_qd[0]
    gains = [played(each, 0.005).frame().joint_qd[0] - before for each in (run, fork)]
    assert abs(gains[0]) > 1e-3 and gains[1] == pytest.approx(gains[0], rel=0.01)
