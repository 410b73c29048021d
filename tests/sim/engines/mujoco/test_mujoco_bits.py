"""An MJCF on the MuJoCo engine is a plain loop of `mj_step`, bit for bit."""

import mujoco
import numpy as np
import pytest

from robot_files import opened, write
from steelviz.formats.saved import load_run, save_run
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz_solver import RowKind

ARM = """<mujoco>
  <option timestep="0.004" integrator="implicitfast" cone="elliptic" impratio="3" iterations="40"/>
  <worldbody>
    <geom name="ground" type="plane" size="1 1 1"/>
    <body name="target" mocap="true" pos="0.3 0.3 0.05"><geom name="post" size="0.05"/></body>
    <body name="upper" pos="0 0 0.5" gravcomp="0.5">
      <joint name="shoulder" axis="0 1 0" range="-20 20" damping="0.1" frictionloss="0.02"/>
      <geom name="upper" type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"/>
      <body name="fore" pos="0.3 0 0">
        <joint name="elbow" axis="0 1 0" damping="0.05"/>
        <joint name="twist" axis="1 0 0" armature="0.01"/>
        <geom type="capsule" fromto="0 0 0 0.2 0 0" size="0.02"/>
        <body name="hand" pos="0.2 0 0">
          <joint name="wrist" type="ball" damping="0.01"/>
          <geom type="box" pos="0.03 0 0" size="0.03 0.02 0.01"/>
        </body>
      </body>
    </body>
    <body name="box" pos="0.1 0.3 0.1" euler="10 20 30">
      <freejoint/>
      <inertial pos="0.01 0 0" mass="0.3" diaginertia="0.001 0.002 0.0025"/>
      <geom name="box" type="box" size="0.05 0.04 0.03" friction="0.7"/>
      <site name="rotor"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="lift" joint="shoulder" gear="2"/>
    <position name="bend" joint="elbow" kp="7" kv="0.2" timeconst="0.05"/>
    <intvelocity name="turn" joint="twist" kp="3" actrange="-1 1"/>
    <motor name="thrust" site="rotor" gear="1 0 0 0 0 0"/>
  </actuator>
  <keyframe>
    <key name="bent" qpos="0.1 0.7 0.3 1 0 0 0 0.1 0.3 0.13 0.8 0.6 0 0" act="0.3 0.1"
         qvel="0.1 0.2 0.3 0.1 0 0 0.3 0 0 0.1 0.2 0.3" ctrl="0.1 0.7 0.3 0.2"/>
  </keyframe>
</mujoco>"""


@pytest.fixture
def arm(tmp_path):
    return write(tmp_path, "arm.xml", ARM)


class Plain:
    def __init__(self, text=ARM, key=0):
        self.model = mujoco.MjModel.from_xml_string(text)
        self.data = mujoco.MjData(self.model)
        mujoco.mj_resetDataKeyframe(self.model, self.data, key)

    def step(self, steps):
        mujoco.mj_step(self.model, self.data, nstep=steps)
        return self


def holds(run, plain):
    """Whether the engine's state has the plain loop's qpos, qvel and act, in float64."""
    data = plain.data
    wanted = np.concatenate([[data.time], data.qpos, data.qvel, data.act])
    state = run.simulation.engine.checkpoint().solver["state"]
    return state[: len(wanted)].tobytes() == wanted.tobytes()


def test_a_file_has_the_bits_of_a_plain_loop_with_its_keyframe_and_controls(arm):
    run, plain = opened(arm, engine="mujoco"), Plain()
    assert [run.settings[name] for name in ("cone", "impratio", "iterations")] == [
        "elliptic",
        3,
        40,
    ]
    run.advance(100)
    assert holds(run, plain.step(100))
    run.update({"lift": -0.3, "bend": 0.123456789012, "solver": "CG"})
    plain.data.ctrl[:2], plain.model.opt.solver = (-0.3, 0.123456789012), mujoco.mjtSolver.mjSOL_CG
    run.advance(100)
    assert holds(run, plain.step(100))
    assert [note.split(".")[0] for note in run.notes] == ["MuJoCo runs the file itself"]
    mujoco.mj_kinematics(plain.model, plain.data)
    for name in ("hand", "box"):
        shown = run.frame().poses[run.geometry.bodies.label.index(name), :3]
        assert shown == pytest.approx(plain.data.body(name).xpos, abs=1e-6)


def test_without_a_keyframe_it_starts_at_qpos0(arm):
    run = opened(arm, 0.2, engine="mujoco", keyframe="none")
    assert holds(run, Plain(key=-1).step(50))


def test_a_controller_sets_the_files_own_controls(arm, tmp_path):
    code = "def control(robot, memory):\n    robot.set('bend', 0.1 + robot.time / 3)\n"
    (run,) = open_source(arm, engine="mujoco", controller=write(tmp_path, "c.py", code))
    plain = Plain()
    for _ in range(60):
        plain.data.ctrl[1] = 0.1 + run.time / 3
        run.advance()
        plain.step(1)
    assert holds(run, plain)


@pytest.mark.parametrize(
    ("edit", "old", "new"),
    [
        ({"shape:box:friction": 1.3}, 'friction="0.7"', 'friction="1.3"'),
        ({"joint:twist:armature": 0.03}, 'armature="0.01"', 'armature="0.03"'),
        ({"world:*:gravity_z": -3.7}, "<option ", '<option gravity="0 0 -3.7" '),
        ({"shape:box:solref": "0.05 0.4"}, 'friction="0.7"', 'friction="0.7" solref="0.05 0.4"'),
        (
            {"joint:shoulder:solimp": "0.5 0.6"},
            'range="-20 20"',
            'range="-20 20" solimplimit="0.5 0.6"',
        ),
        ({"body:box:com_x": 0.02}, 'pos="0.01 0 0"', 'pos="0.02 0 0"'),
        ({"collide:box:world": False}, 'friction="0.7"', 'contype="0" conaffinity="0"'),
    ],
)
def test_an_edit_acts_as_the_same_change_of_the_file(arm, edit, old, new):
    run = opened(arm, 0.6, engine="mujoco", **edit)
    assert not holds(run, Plain().step(150))
    changed = Plain(ARM.replace(old, new)).step(150).data.qpos
    state = run.simulation.engine.checkpoint().solver["state"]
    assert state[1:][: len(changed)] == pytest.approx(changed, abs=1e-9)


def test_an_edited_gain_replaces_the_servos(tmp_path):
    text = ARM.replace(' timeconst="0.05"', "").replace('act="0.3 0.1"', 'act="0.1"')
    run = opened(write(tmp_path, "a.xml", text), 0.4, "mujoco", **{"joint:elbow:target_ke": 20})
    plain = Plain(text.replace('kp="7"', 'kp="20"')).step(100)
    assert run.frame().joint_q[7:10] == pytest.approx(plain.data.qpos[:3], abs=1e-5)


def test_an_edit_that_is_undone_gives_the_files_bits_back(arm):
    run = opened(arm, engine="mujoco")
    edits = {"body:box:mass": 2.0, "body:box:kinematic": True, "shape:*:solimp": "0.5"}
    run.update(edits)
    run.advance(3)
    run.seek(0)
    run.update(dict.fromkeys(edits))
    run.place(run.geometry.joints.label.index("elbow"), 0, 0.5)
    run.advance(100)
    plain = Plain()
    plain.data.qpos[1], plain.data.qvel[1], plain.data.qvel[6:] = 0.5, 0.0, 0.0
    state = run.simulation.engine.checkpoint().solver["state"]
    assert state[1:15].tolist() == plain.step(100).data.qpos.tolist()


def test_rewinding_forking_and_a_saved_run_keep_the_bits(arm, tmp_path):
    run = opened(arm, 0.3, engine="mujoco")
    run.set("lift", 0.5)
    run.advance(75)
    save_run(tmp_path / "arm.steelviz", run)
    arm.unlink()
    saved = load_run(tmp_path / "arm.steelviz")
    assert not any("convert" in note or "Another version" in note for note in saved.notes)
    for each in (run, run.fork(70), saved, saved.fork(0)):
        if each.origin is None:
            each.seek(100)
        each.advance(200 - each.step_count)
        plain = Plain().step(75)
        plain.data.ctrl[0] = 0.5
        assert holds(each, plain.step(125))


def test_a_fork_from_steel_takes_the_files_options_and_the_present_controls(arm):
    steel = opened(arm, 0.1, lift=0.4, iterations=5)
    fork = steel.fork(engine="mujoco")
    assert fork.settings["iterations"] == 40
    assert "iterations=5 is left out: it is a setting of Steel" in fork.notes
    fork.advance()
    assert fork.signal("joint:shoulder:force").values[-1] == pytest.approx(0.8)
    steel.advance()
    assert fork.frame().velocities[1] == pytest.approx(steel.frame().velocities[1], abs=0.02)
    plain = Plain()
    plain.data.ctrl[0] = 0.4
    from_start = steel.fork(0, engine="mujoco")
    from_start.advance(50)
    assert holds(from_start, plain.step(50))
    back = fork.fork(engine="steelviz")
    assert back.settings["enable_joint_limits"]
    assert back.settings["iterations"] == steel.scene.settings["iterations"]


def test_edits_that_an_engine_does_not_read_are_refused_but_a_fork_may_inherit_them(arm):
    with pytest.raises(InputError, match="not for the mujoco engine"):
        opened(arm, engine="mujoco", **{"shape:box:restitution": 0.5})
    run = opened(arm, engine="mujoco", **{"shape:box:solref": "0.01 1"})
    with pytest.raises(InputError, match="TIME_CONSTANT"):
        run.set("shape:box:solref", "0.01 -1")
    steel = run.fork(engine="steelviz")
    assert any(note.startswith("shape:box:solref does nothing here") for note in steel.notes)
    with pytest.raises(InputError, match="not for the steelviz engine"):
        steel.set("shape:box:solimp", "0.9")


@pytest.mark.parametrize(
    "name", ["humanoid/humanoid.xml", "car/car.xml", "newton_cradle/newton_cradle.xml"]
)
def test_real_files_have_mujocos_bits(shared, name):
    path = shared / "robots" / name
    run, plain = opened(path, engine="mujoco", floor=False), Plain(path.read_text())
    run.advance(150)
    assert holds(run, plain.step(150))


ODD = """<mujoco><option density="30" viscosity="0.1" wind="1 0 0"/><worldbody>
  <geom type="plane" size="1 1 1"/>
  <body name="pad" pos="1 0 0.049"><freejoint/><geom size="0.05" gap="0.01"/></body>
  <body pos="0 0 1"><joint name="a" axis="0 1 0" range="-60 60" damping="0.2"/>
    <geom size="0.05" pos="0.2 0 0"/><body pos="0.3 0 0">
      <joint name="b" type="ball" range="0 10" stiffness="0.3"/><geom size="0.04" pos="0.1 0 0"/>
  </body></body></worldbody>
  <actuator>
    <muscle name="muscle" joint="a" lengthrange="-1 1" force="3"/>
    <position name="late" joint="a" kp="2" delay="0.02" nsample="20"/>
    <damper name="brake" joint="a" kv="0.1" ctrlrange="0 1"/>
    <motor name="roll" joint="b" gear="0.01 0 0.02"/>
    <adhesion name="suck" body="pad" ctrlrange="0 1" gain="4"/>
    <pid name="both" joint="a" kp="0.5" kv="0.1"/>
  </actuator></mujoco>"""


def test_every_kind_of_actuator_is_mujocos_own_and_acts_once(tmp_path):
    controls = {"muscle": 0.6, "late": 0.4, "brake": 0.5, "roll": 0.3, "suck": 0.7}
    run, plain = opened(write(tmp_path, "odd.xml", ODD), 0.1, "mujoco"), Plain(ODD, -1).step(50)
    controls |= {
        name: 0.2 + 0.1 * k for k, name in enumerate(n for n in run.options if "both" in n)
    }
    run.update(controls)
    assert len(controls) == plain.model.nu > plain.model.nactuator
    plain.data.ctrl = list(controls.values())
    run.advance(100)
    assert holds(run, plain.step(100))
    run.seek(90)
    run.advance(60)
    assert holds(run, plain)
    assert run.frame().report.rows.kind.tolist().count(RowKind.CONTACT) == 1
