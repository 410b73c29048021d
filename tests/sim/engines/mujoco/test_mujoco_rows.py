"""Converted models on the MuJoCo engine, its rows, and its findings."""

import io
import json

import mujoco
import newton
import numpy as np
import pytest
import warp as wp

from robot_files import opened, write
from script_files import write_script
from steelviz.analysis.findings import check_run
from steelviz.analysis.parting import first_parting
from steelviz.analysis.rows import row_records, write_csv
from steelviz.sim.errors import InputError
from steelviz.sim.model.mjspec.convert import to_mjspec
from steelviz.sim.run import Run
from steelviz.sources.opening import open_source
from steelviz.sources.sandbox.sandbox import Sandbox
from steelviz_scenes import new_builder
from steelviz_solver import RowKind
from toys import G, add_cube, at, resting, toy

SLOPE = """<mujoco><option gravity="2 0 -9.81" cone="{cone}"/><worldbody>
  <geom type="plane" size="1 1 1" friction="0.6"/>
  <body name="box" pos="0 0 0.05"><freejoint/>
    <geom type="box" size="0.05 0.05 0.05" mass="2" friction="0.6"/></body>
</worldbody></mujoco>"""


def on_mujoco(build, **settings):
    return Run(toy(build), settings=settings, engine="mujoco", device="cpu")


def forces(run, kind):
    rows = run.frame().report.rows
    return (rows.direction * (rows.impulse / run.dt)[:, None])[rows.kind == kind]


def now(run, signal):
    return run.probe().measure(run.probe().signal(signal))[0]


def turned(*numbers):
    return wp.transform(wp.vec3(*numbers[:3]), wp.quat_rpy(*map(float, numbers[3:])))


def tumbling(_values):
    """A chain with every kind of joint, each between anchors that are moved and turned."""
    builder = new_builder(gravity=0.0)
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    links = [builder.add_link(label=label) for label in ("cube", "world", "c", "d")]
    for link in links:
        builder.add_shape_box(link, xform=turned(0.1, 0, 0.05, 0.3, 0, 0), hx=0.1, hy=0.05, hz=0.02)
    anchors = {"parent_xform": turned(0.4, 0.1, 0, 0.2, 0.5, 0.1)}
    anchors["child_xform"] = turned(-0.1, 0, 0.1, 0.7, 0.1, 0.4)
    axis = newton.ModelBuilder.JointDofConfig
    joints = [
        builder.add_joint_free(links[0], **anchors),
        builder.add_joint_ball(links[0], links[1], **anchors),
        builder.add_joint_d6(
            links[1],
            links[2],
            linear_axes=[axis(axis=(1, 0, 0))],
            angular_axes=[axis(axis=(0, 1, 0)), axis(axis=(0, 0, 1))],
            **anchors,
        ),
        builder.add_joint_revolute(links[2], links[3], axis=(0, 0.6, 0.8), **anchors),
    ]
    builder.add_articulation(joints)
    builder.joint_q[7:] = [0.0, 0.6, 0.0, 0.8, 0.1, 0.4, -0.3, 0.5]
    builder.joint_qd[:] = np.random.default_rng(0).uniform(-1, 1, 13).tolist()
    builder.joint_f[:] = np.random.default_rng(1).uniform(-0.02, 0.02, 13).tolist()
    return builder


def test_a_converted_chain_moves_as_on_steel():
    runs = [
        Run(toy(tumbling), settings={"dt": 0.0005}, engine=engine, device="cpu")
        for engine in ("steelviz", "mujoco")
    ]
    start = runs[0].frame().poses
    for run in runs:
        run.advance(400)
    steel, other = (run.frame() for run in runs)
    assert np.abs(steel.poses - start).max() > 0.1
    assert other.poses == pytest.approx(steel.poses, abs=2e-3)
    assert other.velocities == pytest.approx(steel.velocities, abs=2e-2)


@pytest.mark.parametrize("cone", ["pyramidal", "elliptic"])
def test_contact_rows_bear_the_weight_and_the_load_under_either_cone(tmp_path, cone):
    run = opened(write(tmp_path, "slope.xml", SLOPE.format(cone=cone)), 0.6, "mujoco")
    assert forces(run, RowKind.CONTACT).sum(axis=0) == pytest.approx([0, 0, 2 * G], abs=0.02)
    assert forces(run, RowKind.FRICTION).sum(axis=0) == pytest.approx([-4, 0, 0], abs=0.02)
    rows = run.frame().report.rows
    assert (rows.bodies == [0, -1]).all()
    assert -rows.error.min() == pytest.approx(run.probe().penetration, rel=1e-5)
    assert now(run, "contact:box:world:mu") == pytest.approx(0.6)
    normal, friction = run.explain(0), run.explain(1)
    assert friction.upper == pytest.approx(0.6 * rows.impulse[0], rel=1e-5)
    assert normal.jacobian[normal.dofs == 2] == pytest.approx(1.0)
    assert friction.jacobian[friction.dofs < 2].sum() == pytest.approx(rows.direction[1].sum())
    lever = np.cross(rows.point[0] - run.frame().poses[0, :3], rows.direction[0])
    assert normal.jacobian[np.isin(normal.dofs, (3, 4))] == pytest.approx(lever[:2], abs=1e-4)


def held(_values):
    """Three cubes of 1 kg on arms of 0.5 m: on a limit, on dry friction, and welded."""
    builder = new_builder()
    arm = {"axis": (0, 1, 0), "child_xform": at(-0.5, 0, 0)}
    holds = ({"limit_lower": -1.0, "limit_upper": 0.0}, {"friction": 9.0})
    for y, (label, hold) in enumerate(zip(("cube", "rubbing"), holds, strict=True)):
        link = builder.add_link(label=label)
        builder.add_shape_box(link, hx=0.05, hy=0.05, hz=0.05)
        joint = builder.add_joint_revolute(-1, link, parent_xform=at(0, y, 0), **arm, **hold)
        builder.add_articulation([joint])
    welded = add_cube(builder, "welded", at(0.5, 2, 0))
    builder.add_joint_fixed(-1, welded, parent_xform=at(0, 2, 0), child_xform=at(-0.5, 0, 0))
    return builder


@pytest.mark.filterwarnings("ignore:Adding a FIXED joint")
def test_rows_of_joints_have_steels_signs_and_units():
    run = on_mujoco(held, **{"joint:*:solimp": "0.999 0.999"})
    run.advance(240)
    for kind in (RowKind.LIMIT, RowKind.JOINT_FRICTION):
        assert forces(run, kind)[0] == pytest.approx([0, -0.5 * G, 0], abs=0.02)
    closure, rows = forces(run, RowKind.CLOSURE), run.frame().report.rows
    assert closure[:3].sum(axis=0) == pytest.approx([0, 0, G], abs=0.02)
    assert closure[3:].sum(axis=0) == pytest.approx([0, -0.5 * G, 0], abs=0.02)
    assert rows.error[rows.kind == RowKind.LIMIT] == pytest.approx(
        -run.frame().joint_q[0], rel=1e-3
    )
    droop = 2.0 * run.frame().poses[2, 4]
    assert rows.error[rows.kind == RowKind.CLOSURE][4] == pytest.approx(droop, rel=1e-2)


def test_residuals_are_absent_and_never_zero():
    run = on_mujoco(resting)
    run.advance(20, trace=True)
    frame, table = run.frame(), io.StringIO()
    records = json.loads(json.dumps(list(row_records(frame.geometry, frame.report.rows))))
    assert {(each["residual"], len(each["residuals"])) for each in records} == {(None, 0)}
    write_csv(table, frame.geometry, frame.report.rows, frame.report.dropped)
    assert table.getvalue().splitlines()[1].split(",")[5] == ""
    assert not frame.timeline.events
    assert not frame.timeline.worst()
    with pytest.raises(InputError, match="no residuals"):
        run.signal("residual")
    assert [(f.code, f.severity) for f in check_run(run, 240)] == [
        ("convergence-not-judged", "info")
    ]


def test_a_reset_is_a_finding_with_a_fix_and_leaves_no_log(tmp_path, monkeypatch, capfd):
    text = """<mujoco><worldbody><body name="arm"><joint name="hinge" axis="0 1 0"/>
      <geom size="0.02" pos="0.1 0 0"/></body></worldbody>
      <actuator><position joint="hinge" kp="1" kv="5"/></actuator></mujoco>"""
    monkeypatch.chdir(tmp_path)
    run = opened(write(tmp_path, "servo.xml", text), engine="mujoco")
    reset = next(each for each in check_run(run, 100) if each.code == "engine-reset")
    assert (reset.severity, reset.joint_label) == ("error", "hinge")
    assert reset.fix.settings == {"integrator": "implicitfast"}
    assert any("rest pose" in note for note in run.notes)
    assert [path.name for path in tmp_path.iterdir()] == ["servo.xml"]
    assert "WARNING" not in "".join(capfd.readouterr())


def test_creep_on_a_slope_is_found_and_cured(tmp_path):
    run = opened(write(tmp_path, "slope.xml", SLOPE.format(cone="pyramidal")), engine="mujoco")
    assert "creep" in {finding.code for finding in check_run(run, 1000, fixes=False)}
    firm = run.fork(0, {"noslip_iterations": 10})
    assert "creep" not in {finding.code for finding in check_run(firm, 1000, fixes=False)}


def test_a_pull_lifts_a_body_and_a_kinematic_one_stays_where_it_is_put():
    def build(values):
        builder = resting(values)
        add_cube(builder, "paddle", at(1, 0, 0.02), is_kinematic=True)
        return builder

    run = on_mujoco(build)
    run.pull(0, (0, 0, 0), (0, 0, 0.5))
    run.advance(240)
    sag = G / 20.0**2 * (1 + 20.0 * run.dt) ** 2  # of an implicit spring of 20 rad/s
    assert run.frame().poses[0, 2] == pytest.approx(0.5 - sag, abs=1e-4)
    assert run.frame().poses[1, :3].tolist() == np.float32([1, 0, 0.02]).tolist()
    assert not len(run.frame().report.rows)


def test_copies_of_a_file_run_from_the_file_and_an_added_body_converts_it(tmp_path):
    path = write(tmp_path, "slope.xml", SLOPE.format(cone="elliptic"))
    alone, run = (opened(path, 0.1, "mujoco") for _ in range(2))
    sandbox = Sandbox(run)
    sandbox.copy(3)
    run.set("shape:*@2:friction", 0.05)
    for each in (alone, run):
        each.advance(200)
    x = run.frame().poses[:, 0]
    assert x[:2] == pytest.approx([alone.frame().poses[0, 0]] * 2, abs=1e-6)
    assert x[2] == pytest.approx(0.5 * (2 - 0.05 * G) * 0.4**2, rel=0.1)
    assert set(run.frame().report.rows.world) >= {0, 1}
    assert not any("converted" in note for note in run.notes)
    probe = run.probe()
    assert np.isnan(probe.measure(probe.signal("world:*:residual"))).all()
    depths = probe.measure(probe.signal("world:*:penetration"))
    assert depths[0] == pytest.approx(alone.probe().penetration, rel=1e-2)
    assert depths[0] > 1e-5
    sandbox.add("box", (1, 1, 0.5))
    run.advance(5)
    assert any("bodies were added" in note for note in run.notes)


def test_a_note_lists_what_the_conversion_leaves_out():
    (run,) = open_source("restitution", [0], engine="mujoco")
    assert any("converted for MuJoCo, which leaves out: restitution" in n for n in run.notes)


def test_a_note_names_what_a_controller_writes_and_mujoco_ignores():
    rigid, soft = open_source("soft-contacts", [0, 1], engine="mujoco")
    for run in (rigid, soft):
        run.advance(2)
    assert not any("ignores" in note for note in rigid.notes)
    assert "MuJoCo ignores what this run writes to steel:contact_stiffness." in soft.notes


def test_a_conversion_for_a_file_is_an_mjcf_that_mujoco_opens():
    (run,) = open_source("mimic-gripper", [0], engine="mujoco")
    spec, _ = to_mjspec(run.simulation.mirror, run.geometry)
    spec.compile()
    model = mujoco.MjModel.from_xml_string(spec.to_xml())
    assert model.body_mass[1:].sum() == pytest.approx(run.frame().mass.sum(), rel=1e-5)
    assert (model.neq, model.nactuator > 0) == (1, True)


HUNG = """<mujoco><option gravity="0 0 -10"/><worldbody><site name="hook" pos="0 0 1"/>
  <body name="weight" pos="0 0 0.5"><joint name="drop" type="slide" axis="0 0 1" damping="20"/>
    <geom size="0.05" mass="2"/><site name="eye"/></body>
  <body name="flag" pos="1 0 0.5"><joint name="rise" type="slide" axis="1 0 0" damping="5"/>
    <geom size="0.05" mass="1"/></body></worldbody>
  <tendon>
    <spatial name="rope" range="0 0.52" stiffness="50" springlength="0.42"
      solimplimit="0.999 0.999">
      <site site="hook"/><site site="eye"/></spatial>
    <fixed name="slider"><joint joint="rise" coef="2"/></fixed>
  </tendon>
  <equality><tendon tendon1="slider" tendon2="rope" polycoef="0 3 0 0 0"/></equality>
  <actuator><motor name="winch" tendon="rope" gear="-2"/></actuator></mujoco>"""


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_ropes_rows_share_the_weight(tmp_path, is_converted):
    run = opened(write(tmp_path, "hung.xml", HUNG), engine="mujoco", winch=3, floor=False)
    if is_converted:
        Sandbox(run).add("box", (5, 5, 0))
    run.advance(600)
    assert any("converted" in note for note in run.notes) == is_converted
    kinds = (RowKind.TENDON_DRIVE, RowKind.TENDON_SPRING, RowKind.TENDON_LIMIT)
    assert [forces(run, kind)[0, 2] for kind in kinds] == pytest.approx([6, 5, 9], abs=0.05)
    assert run.frame().joint_q[:2] == pytest.approx([-0.02, 0.03], abs=1e-3)
    assert now(run, "tendon:rope:tension") == pytest.approx(20, abs=0.05)
    drive = np.flatnonzero(run.frame().report.rows.kind == RowKind.TENDON_DRIVE)[0]
    assert run.explain(int(drive)).jacobian == pytest.approx([-1.0])
    run.set("tendon:rope:limit_upper", 0.55)
    run.advance(600)
    assert run.frame().joint_q[0] == pytest.approx(-0.05, abs=1e-3)
    run.set("tendon:rope:target_kd", 40.0)
    run.set("tendon:rope:limit_upper", 9.0)
    run.advance(50)
    speed = now(run, "tendon:rope:velocity")
    assert now(run, "tendon:rope:force") == pytest.approx(-6 - 40 * speed, rel=0.02)


def test_a_moving_surface_carries_a_box():
    (run,) = open_source("conveyor", [0], engine="mujoco")
    run.advance(240)
    assert run.extremes()["belt_0.25"].last == pytest.approx(0.25, rel=0.02)


def test_a_script_gets_mujocos_states_from_its_solver(tmp_path):
    body = "sim = Sim(box(0.05, worlds=2), iterations=3)\nsim.step(120)\n"
    body += "assert sim.solver.iterations == 3\nnp.save(sys.argv[1], sim.state.body_q.numpy())\n"
    saved, settings = tmp_path / "poses.npy", {"cone": "elliptic"}
    script = write_script(tmp_path, body)
    (run,) = open_source(script, settings=settings, engine="mujoco", arguments=[saved])
    assert (run.engine, run.step_count, run.stopped) == ("mujoco", 120, None)
    plain = mujoco.MjModel.from_xml_string(SLOPE.format(cone="elliptic"))
    plain.opt.gravity[0], plain.opt.timestep = 0.0, run.dt
    plain.opt.integrator, plain.geom_friction[:, 0] = mujoco.mjtIntegrator.mjINT_DISCRETE, 1.0
    mujoco.mj_step(plain, data := mujoco.MjData(plain), nstep=120)
    assert np.load(saved)[:, 2] == pytest.approx([data.qpos[2]] * 2, abs=1e-6)


def test_running_out_of_memory_is_a_warning_and_an_overflow(tmp_path):
    balls = "".join(
        f'<body pos="{0.3 * i} 0 0.09"><freejoint/><geom type="box" size=".1 .1 .1"/></body>'
        for i in range(12)
    )
    text = f"""<mujoco><size memory="60K"/><worldbody><geom type="plane" size="1 1 1"/>
      {balls}</worldbody></mujoco>"""
    run = opened(write(tmp_path, "full.xml", text), engine="mujoco")
    found = {finding.code: finding for finding in check_run(run, 5, fixes=False)}
    assert "memory" in found["engine-warning"].message
    assert run.overflow


def test_a_servo_that_has_no_row_here_is_no_parting_from_steel(tmp_path):
    text = """<mujoco><option integrator="discrete"/><worldbody><body pos="0 0 1">
    <joint name="j" type="slide"/><geom size=".1" mass="1"/></body></worldbody>
    <actuator><position joint="j" kp="100" kv="20" forcerange="-50 50"/></actuator></mujoco>"""
    steel = opened(write(tmp_path, "servo.xml", text), 0.1)
    ghost, weaker = (steel.fork(0, own, "mujoco") for own in ({}, {"joint:j:target_ke": 50.0}))
    for fork in (ghost, weaker):
        fork.advance(steel.step_count)
    assert steel.frame().report.rows.kind.tolist() == [RowKind.DRIVE]
    assert first_parting(steel, ghost) is None
    assert "The pose of" in first_parting(steel, weaker).message
