"""Policies see what they would in MuJoCo, and the three public ones walk as they do there."""

import math
import runpy
import subprocess
import sys
from types import SimpleNamespace

import mujoco
import numpy as np
import onnx
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper

from exported import export, left_out
from robot_files import mjcf, place, played, write
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.policy.network import Network
from steelviz.sources.opening import open_source

JOINTS = ["left_hip", "right_hip", "tail"]
CRAB = mjcf(
    '<body name="base" pos="0 0 2" euler="20 -30 50"><freejoint/><geom size=".1" pos=".1 0 .05"/>'
    '<site name="imu" pos="0 .2 0" euler="0 0 90"/>'
    + "".join(
        f'<body pos=".3 {y} 0"><joint name="{name}" axis="{y} 1 1"/>'
        '<geom size=".05" pos="0 0 -.2"/></body>'
        for y, name in zip((1, -1, 0), JOINTS, strict=True)
    )
    + "</body>",
    '<option timestep=".005"/><actuator>'
    + "".join(f'<motor joint="{name}" gear="2" ctrlrange="-3 3"/>' for name in JOINTS)
    + '</actuator><sensor><velocimeter name="imu_lin_vel" site="imu"/></sensor>',
)
ACTION = np.array([1.0, -2.0, 0.5])
DEFAULT = np.array([0.3, 0.1, -0.2])
METADATA = {
    "joint_names": "tail,left_hip,right_hip",
    "joint_stiffness": "30.000,20.000,20.000",
    "joint_damping": "0.300,0.200,0.200",
    "default_joint_pos": "0.300,0.100,-0.200",
    "action_scale": "0.5",
    "command_names": "twist",
    "observation_names": "base_lin_vel,projected_gravity,joint_pos,joint_vel,actions,command",
    "observation_terms_scale": "1.000,1.000,1.000,0.100;0.200;0.300,1.000,1.000",
    "observation_terms_clip": ",".join(["-inf;inf"] * 4 + ["-1.000;1.000", "-inf;inf"]),
    "observation_terms_history_length": ",".join(["0.000"] * 6),
}


def network(path, inputs, metadata=None):
    """It answers `ACTION` to everything."""
    weights = numpy_helper.from_array(np.zeros((inputs, 3), np.float32), "w")
    bias = numpy_helper.from_array(ACTION.astype(np.float32), "b")
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["obs", "w", "b"], ["actions"])],
        "policy",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, ["batch", inputs])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, ["batch", 3])],
        [weights, bias],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return path


def deploy(folder, inputs=29, **changes):
    plain = {"params": {}, "clip": None, "scale": None, "history_length": 1}
    document = {
        "joint_ids_map": [2, 0, 1],
        "step_dt": 0.02,
        "stiffness": [30, 20, 20],
        "damping": [0.3, 0.2, 0.2],
        "default_joint_pos": DEFAULT.tolist(),
        "commands": {"base_velocity": {"ranges": {"lin_vel_x": [-0.5, 1.0], "heading": None}}},
        "actions": {"JointPositionAction": {"scale": [0.5] * 3, "offset": DEFAULT.tolist()}},
        "observations": {
            "base_lin_vel": plain,
            "base_ang_vel": plain | {"scale": [0.2] * 3, "clip": [-0.5, 0.5]},
            "projected_gravity": plain,
            "velocity_commands": plain,
            "gait_phase": plain | {"params": {"period": 0.6}},
            "joint_pos": plain,
            "joint_pos_rel": plain | {"history_length": 2},
            "joint_vel_rel": plain,
            "last_action": plain,
        },
    }
    network(folder / "policy.onnx", inputs)
    return write(folder, "deploy.yaml", yaml.safe_dump(document | changes, sort_keys=False))


def mirrored(run, model):
    """MuJoCo's data at the run's present state."""
    frame, data = run.frame(), mujoco.MjData(model)
    pose, twist = frame.poses[0].astype(float), frame.velocities[0].astype(float)
    data.qpos[:] = [*pose[:3], pose[6], *pose[3:6], *frame.joint_q[7:]]
    mujoco.mj_kinematics(model, data)
    origin_velocity = twist[:3] - np.cross(twist[3:], data.xipos[1] - data.xpos[1])
    spin = data.xmat[1].reshape(3, 3).T @ twist[3:]
    data.qvel[:] = [*origin_velocity, *spin, *frame.joint_qd[6:]]
    mujoco.mj_forward(model, data)
    return data


def base_terms(model, data):
    """The base's linear and angular velocity and the way down, in its own frame."""
    twist = np.zeros(6)
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, 1, twist, 1)
    return twist[3:], twist[:3], -data.xmat[1][6:]


def next_observation(run):
    run.advance(1)
    return run.signal("log:observation").values[-1]


def crab(tmp_path, controller, **settings):
    source = str(write(tmp_path, "crab.xml", CRAB))
    return open_source(source, settings=settings, controller=controller)[0]


def test_each_term_of_a_deploy_yaml_is_mujocos_at_the_same_state(tmp_path):
    model, order = mujoco.MjModel.from_xml_string(CRAB), [2, 0, 1]
    run = crab(tmp_path, deploy(tmp_path), lin_vel_x=0.4)
    assert run.frame().joint_q[7:][order] == pytest.approx(DEFAULT)
    before = mirrored(played(run, 0.08), model).qpos[7:][order]
    data = mirrored(played(run, 0.02), model)
    linear, angular, down = base_terms(model, data)
    assert np.abs(angular).max() > 0.5  # so that the clip acts
    phase, q = math.tau * 0.1 / 0.6, data.qpos[7:][order]
    expected = [linear, 0.2 * angular.clip(-0.5, 0.5), down, [0.4, 0, 0]]
    expected += [[math.sin(phase), math.cos(phase)], q, before - DEFAULT, q - DEFAULT]
    expected += [data.qvel[6:][order], ACTION]
    assert next_observation(run) == pytest.approx(np.concatenate(expected), abs=2e-5)

    read = run.probe().read
    assert read("joint_target_q")[7:][order] == pytest.approx(DEFAULT + 0.5 * ACTION)
    assert read("joint_target_ke")[6:].tolist() == [20, 20, 30]
    assert read("joint_effort_limit")[6:].tolist() == [6, 6, 6]  # the motors' gear and range
    assert any(note.endswith("tail, left_hip, right_hip") for note in run.notes)
    assert (run.option("lin_vel_x").low, run.option("lin_vel_x").high) == (-0.5, 1.0)


def test_gains_that_are_listed_by_motor_are_told_by_their_symmetry(tmp_path):
    run = crab(tmp_path, deploy(tmp_path, stiffness=[20, 20, 30], damping=[0.2, 0.2, 0.3]))
    assert run.probe().read("joint_target_ke")[6:].tolist() == [20, 20, 30]


def test_mjlabs_metadata_names_the_joints_and_reads_the_imu(tmp_path):
    model, order = mujoco.MjModel.from_xml_string(CRAB), [2, 0, 1]
    run = crab(tmp_path, network(tmp_path / "walk.onnx", 18, METADATA), ang_vel_z=1.0)
    data = mirrored(played(run, 0.1), model)
    expected = [data.sensordata, base_terms(model, data)[2], data.qpos[7:][order] - DEFAULT]
    expected += [data.qvel[6:][order] * [0.1, 0.2, 0.3], ACTION.clip(-1, 1), [0, 0, 1]]
    assert next_observation(run) == pytest.approx(np.concatenate(expected), abs=2e-5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"inputs": 40}, "takes 40 numbers, and the observations are 29"),
        ({"joint_names": ["tail", "left_hip", "rite_hip"]}, "no joint 'rite_hip'; did you mean"),
        ({"observations": {"height_scan": {"params": {}}}}, "'height_scan' is not known"),
        ({"stiffness": [1, 2]}, "2 values of stiffness, and 3 of damping"),
        ({"step_dt": None}, "it has no step_dt"),
        ({"joint_ids_map": [0, 0, 1]}, "each once"),
        ({"actions": {"JointVelocityAction": {}}}, "only JointPositionAction"),
    ],
)
def test_a_policy_that_does_not_fit_gets_one_line(tmp_path, changes, words):
    with pytest.raises(InputError, match=f"^deploy.yaml: .*{words}"):
        crab(tmp_path, deploy(tmp_path, **changes))


@pytest.mark.parametrize(("suffix", "engine"), [("yaml", "steelviz"), ("onnx", "mujoco")])
def test_an_export_under_a_policy_bounds_the_joint_and_adds_no_actuator(tmp_path, suffix, engine):
    policy = deploy(tmp_path) if suffix == "yaml" else network(tmp_path / "a.onnx", 18, METADATA)
    source, target = write(tmp_path, "crab.xml", CRAB), tmp_path / "new.xml"
    held = {"joint:tail:effort_limit": 2, "joint:tail:friction": 0.1}
    listed = {"joint:left_hip:effort_limit": 9, "joint:right_hip:target_ke": 5}
    report = export(source, target, held | listed, "--controller", policy, "--engine", engine)
    assert (set(report["written"]), left_out(report)) == (set(held), set(listed))
    model = mujoco.MjModel.from_xml_path(str(target))
    assert (model.nu, model.jnt_actfrcrange[3].tolist()) == (3, [-2, 2])


def test_a_policy_for_another_robot_gives_both_sizes(tmp_path):
    source = write(tmp_path, "one.xml", mjcf('<body><joint name="a"/><geom size="1"/></body>'))
    with pytest.raises(InputError, match="for 3 joints, and the robot has 1"):
        open_source(str(source), controller=deploy(tmp_path))
    with pytest.raises(InputError, match="no metadata"):
        open_source(str(source), controller=tmp_path / "policy.onnx")
    with pytest.raises(InputError, match="no ONNX network"):
        open_source(str(source), controller=write(tmp_path, "bad.onnx", "not a network"))


def test_onnx_runtimes_telemetry_is_off_before_any_controller_is_read():
    code = "import os, steelviz.sources.controllers; print(os.environ['ORT_DISABLE_TELEMETRY'])"
    command = ["env", "-u", "ORT_DISABLE_TELEMETRY", sys.executable, "-c", code]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "1\n"


def walk_in_mujoco(model, data, control, seconds):
    for step in range(round(seconds / model.opt.timestep)):
        if step % round(0.02 / model.opt.timestep) == 0:
            mujoco.mj_forward(model, data)
            control()
        mujoco.mj_step(model, data)
    return data.qpos[:3]


def playground_walk(folder, keyframe, speed):
    """Run the robot's own walk.py on MuJoCo."""
    model = mujoco.MjModel.from_xml_path(str(folder / "scene_mjx_feetonly_flat_terrain.xml"))
    data, memory, names = mujoco.MjData(model), {}, runpy.run_path(str(folder / "walk.py"))
    mujoco.mj_resetDataKeyframe(model, data, model.key(keyframe).id)

    def signal(name):
        kind, label, *field = name.split(":")
        if kind == "joint":
            return data.qpos[7:].copy() if field == ["position"] else data.qvel[6:].copy()
        return data.sensor(label).data.copy() if kind == "sensor" else np.roll(data.xquat[1], -1)

    def control():
        robot = SimpleNamespace(time=data.time, controls=names["CONTROLS"] | {"vx": speed})
        robot.signal, robot.log = signal, lambda *_: None
        robot.set = lambda _, values: np.copyto(data.ctrl, values)
        names["control"](robot, memory)

    return walk_in_mujoco(model, data, control, 5.0)


def unitree_walk(folder, speed):
    """Run the policy on MuJoCo, as Unitree's deployment code would."""
    config = yaml.safe_load((folder / "params" / "deploy.yaml").read_text())
    spec = mujoco.MjSpec.from_file(str(folder / "g1.xml"))
    for joint, kp, kv in zip(spec.joints[1:], config["stiffness"], config["damping"], strict=True):
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=kp, kv=kv)
    model, policy = spec.compile(), Network(folder / "exported" / "policy.onnx")
    data, action = mujoco.MjData(model), np.zeros(29)
    data.qpos[7:] = home = np.array(config["default_joint_pos"])
    scale = config["actions"]["JointPositionAction"]["scale"]

    def control():
        seen = [*base_terms(model, data)[1:], [speed, 0, 0], data.qpos[7:] - home, data.qvel[6:]]
        action[:], _ = policy.run({"obs": np.concatenate([*seen, action], dtype=np.float32)}, {})
        data.ctrl[:] = home + scale * action

    return walk_in_mujoco(model, data, control, 5.0)


@pytest.mark.parametrize("speed", [-0.4, 0.5, 1.0])
@pytest.mark.parametrize("robot", ["go1", "g1", "g1_unitree"])
def test_a_public_policy_walks_as_far_as_in_mujoco(shared, robot, speed):
    folder = shared / "policies" / robot
    if robot == "g1_unitree":
        source, controller, settings = "g1.xml", "params/deploy.yaml", {"lin_vel_x": speed}
        expected = unitree_walk(folder, speed)
    else:
        source, controller = "scene_mjx_feetonly_flat_terrain.xml", "walk.py"
        settings = {"vx": speed, "keyframe": "home" if robot == "go1" else "knees_bent"}
        expected = playground_walk(folder, settings["keyframe"], speed)
    (run,) = open_source(str(folder / source), settings=settings, controller=folder / controller)
    reached = place(played(run, 5.0), "trunk" if robot == "go1" else "pelvis")
    print(robot, speed, reached, expected)
    assert np.hypot(*reached[:2]) == pytest.approx(np.hypot(*expected[:2]), rel=0.15)
    assert reached[0] * speed > 0
    assert reached[2] == pytest.approx(expected[2], abs=0.05)
