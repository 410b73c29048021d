"""Each stage alone: its outputs are spoilt, it runs, and they are held against MuJoCo or Newton."""

import mujoco
import newton
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rigs import H, Rig, add_box, at, new_builder, random_tree
from staging import Stages
from steelviz_solver import RowKind
from steelviz_solver.data.records import bytes_of, read_records

pytestmark = pytest.mark.filterwarnings("ignore::newton.NewtonWarning")

# Hinges and slides, whose coordinates mean the same in both engines. Two joints start past a limit,
# one follows another, and two balls start in the floor.
LINK = """<body pos="{}" euler="10 -20 {}"><joint name="{}" {} pos=".02 0 -.03" armature=".01"/>
    <inertial pos=".05 -.02 .01" euler="20 30 0" mass="{}" diaginertia=".02 .015 .01"/>"""
TREE = f"""<mujoco><option timestep="{H}" jacobian="dense"/>
<default><geom condim="1" contype="1" conaffinity="0"/></default><worldbody>
  <geom type="plane" size="5 5 1" contype="0" conaffinity="1"/>
  {LINK.format("0 0 .3", 0, "a", 'axis="0 1 .2" range="10 40"', 2)}
    {LINK.format(".2 0 0", 40, "b", 'type="slide" axis="1 0 1" range="-.5 -.01"', 1)}
      {LINK.format("0 .2 -.1", 80, "c", 'axis="1 0 0"', 0.5)}<geom size=".45"/></body>
    </body>
    {LINK.format("-.2 .1 0", 120, "d", 'axis="0 .3 1"', 1.5)}
      {LINK.format("0 -.2 -.1", 160, "e", 'axis="1 1 0"', 0.7)}<geom size=".4"/></body>
    </body>
  </body></worldbody>
<equality><joint joint1="e" joint2="c" polycoef=".1 -.5 0 0 0"/></equality></mujoco>"""


@pytest.fixture
def tree():
    """Our stages and MuJoCo's model and data, all in one state."""
    model = mujoco.MjModel.from_xml_string(TREE)
    data = mujoco.MjData(model)
    rng = np.random.default_rng(0)
    data.qpos, data.qvel = rng.uniform(0.0, 0.1, model.nv), rng.uniform(-1, 1, model.nv)
    data.qfrc_applied = rng.uniform(-1, 1, model.nv)
    mujoco.mj_forward(model, data)
    builder = new_builder()
    builder.add_mjcf(TREE)
    builder.shape_gap[:] = [0.0] * builder.shape_count
    rig = Rig(builder, enable_joint_limits=True, joint_limit_activation_gap=0.0, cfm=0.0)
    rig.solver.contact_friction_gap_max = -np.inf  # no friction rows
    rig.write(joint_q=data.qpos, joint_qd=data.qvel, joint_f=data.qfrc_applied)
    return Stages(rig), model, data


def close_to(values, tolerance=1e-5):
    return pytest.approx(np.asarray(values), abs=tolerance)


def body_jacobian(model, data, body):
    jacobian = np.zeros((6, model.nv))
    mujoco.mj_jacBodyCom(model, data, jacobian[:3], jacobian[3:], body)
    return jacobian


def solved_by_mass_matrix(model, data, vectors):
    result = np.zeros_like(vectors)
    mujoco.mj_solveM(model, data, result, vectors)
    return result


def test_kinematics_gives_mujocos_poses_twists_and_axes(tree):
    stages, model, data = tree
    work = stages.work
    stages.run("kinematics", work.poses, work.motions, work.axes)
    poses, motions = work.poses.numpy(), read_records(work.motions)
    assert poses[:, :3] == close_to(data.xpos[1:])
    assert Rotation.from_quat(poses[:, 3:]).as_matrix().reshape(-1, 9) == close_to(data.xmat[1:])
    assert motions["centre"] == close_to(data.xipos[1:])
    for body in range(model.nv):  # each has one DOF
        jacobian, axes = body_jacobian(model, data, body + 1), data.ximat[body + 1].reshape(3, 3)
        assert motions["twist"][body] == close_to(jacobian @ data.qvel)
        assert motions["inertia"][body] == close_to(axes * model.body_inertia[body + 1] @ axes.T)
        assert read_records(work.axes)["motion"][body] == close_to(jacobian[:, body])


def test_contacts_have_mujocos_points_normals_and_gaps(tree):
    stages, model, data = tree
    ours = read_records(stages.run("contacts", stages.work.contacts).work.contacts, data.ncon)
    ours = ours[np.argsort(ours["a"])]
    assert data.ncon == stages.rig.contacts.rigid_contact_count.numpy()[0] == 2
    assert (ours["a"] + 1 == model.geom_bodyid[data.contact.geom2]).all()
    assert (ours["point_a"] + ours["point_b"]) / 2 == close_to(data.contact.pos)
    assert ours["normal"] == close_to(data.contact.frame[:, :3])
    assert ours["gap"] == close_to(data.contact.dist)


def test_free_motion_gives_mujocos_pivots_and_smooth_acceleration(tree):
    stages, model, data = tree
    stages.run("free motion", stages.work.predicted, stages.carry.factors)
    roots = read_records(stages.carry.factors, model.nv)["root"]
    assert roots**2 == pytest.approx(data.qLDiagInv, rel=1e-4)
    assert stages.work.predicted.numpy()[: model.nv] == close_to(data.qvel + H * data.qacc_smooth)


def test_the_row_list_has_mujocos_kinds_errors_and_joints(tree):
    stages, model, data = tree
    stages.work.outcomes.zero_()  # the report reads them, and no sweep will have written them
    stages.run("row list", stages.work.sources, stages.work.joint_rows)
    rows = stages.rig.solver.report().rows
    ours = {
        int(mujoco.mjtConstraint.mjCNSTR_EQUALITY): RowKind.MIMIC,
        int(mujoco.mjtConstraint.mjCNSTR_LIMIT_JOINT): RowKind.LIMIT,
        int(mujoco.mjtConstraint.mjCNSTR_CONTACT_FRICTIONLESS): RowKind.CONTACT,
    }
    assert rows.kind.tolist() == [ours[kind] for kind in data.efc_type]
    assert set(rows.kind) == set(ours.values())
    assert rows.error == close_to(data.efc_pos)
    is_limit = rows.kind == RowKind.LIMIT
    joints, signs = data.efc_id[is_limit], 1 - 2 * (rows.part[is_limit] % 2)
    bodies = model.jnt_bodyid[joints]
    arms = np.einsum("jab,jb->ja", data.xmat[bodies].reshape(-1, 3, 3), model.jnt_pos[joints])
    assert rows.point[is_limit] == close_to(data.xpos[bodies] + arms)
    assert rows.direction[is_limit] == close_to(signs[:, None] * data.xaxis[joints])


def test_responses_give_mujocos_delassus_matrix_and_row_velocities(tree):
    stages, model, data = tree
    batch = stages.up_to("sweep").work.batches
    bytes_of(batch.jacobian, batch.jacobian.shape).fill_(0xFF)
    stages.step.launcher.responses(stages.step.inputs, stages.carry).launch()
    jacobian = data.efc_J.reshape(data.nefc, model.nv)
    delassus = jacobian @ solved_by_mass_matrix(model, data, jacobian).T
    whitened = batch.jacobian.numpy()[0, : data.nefc]
    rows = read_records(batch.rows)[0, : data.nefc]
    assert whitened @ whitened.T == close_to(delassus, 1e-3)  # five DOFs are one block
    assert rows["diagonal"] == pytest.approx(np.diag(delassus), rel=1e-4)
    free = jacobian @ (data.qvel + H * data.qacc_smooth)
    assert rows["bias"] == close_to(free + 0.2 * data.efc_pos / H, 1e-3)


def newtons_step(model, **options):
    theirs = Rig(model, solver=newton.solvers.SolverSteel, observe={"contact_f"}, **options)
    theirs.step()
    return theirs


@pytest.mark.parametrize("eliminates", [False, True])
@pytest.mark.parametrize("iterations", [1, 12])
def test_the_sweep_gives_newtons_velocity(iterations, eliminates):
    model = random_tree(0, root="revolute", closure="ball").finalize()
    options = {
        "iterations": iterations,
        "enable_bilateral_preelimination": eliminates,
        "enable_joint_limits": True,
    }
    stages = Stages(Rig(model, **options))
    stages.run("sweep", stages.work.u, stages.work.outcomes)
    free = Rig(model, iterations=0).run(1).qd
    stages.run("integration")  # only to read u as a velocity
    theirs = newtons_step(model, **options).qd
    assert np.abs(theirs - free).max() > 0.01
    assert stages.rig.next.joint_qd.numpy() == close_to(theirs, 1e-4)


def test_reactions_are_mujocos_inner_forces(tree):
    stages, model, data = tree
    work = stages.up_to("reactions").work
    work.u.zero_(), work.outcomes.zero_()  # free motion, in which the two engines agree
    stages.run("reactions", stages.carry.reactions, work.body_sum)
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    mujoco.mj_forward(model, data)
    mujoco.mj_rnePostConstraint(model, data)
    torque, force = np.split(data.cfrc_int[1:], 2, axis=1)  # about the tree's centre of mass
    torque = torque + np.cross(data.subtree_com[1] - data.xipos[1:], force)
    assert stages.carry.reactions.numpy() == close_to(np.hstack([force, torque]), 1e-3)


def test_the_spin_correction_solves_the_midpoint_rule_with_mujocos_bias(tree):
    stages, model, data = tree
    data.qvel *= 40.0
    stages.rig.write(joint_qd=data.qvel)
    work = stages.up_to("spin").work
    work.u.zero_()
    explicit = work.predicted.numpy()[: model.nv].copy()
    after = stages.run("spin", work.midpoints, work.correction).work.predicted.numpy()[: model.nv]
    start = data.qvel.copy()
    data.qvel = (start + after) / 2
    mujoco.mj_forward(model, data)
    assert np.abs(after - explicit).max() > 0.01
    assert after == close_to(start + H * data.qacc_smooth, 1e-4)


def test_integration_moves_as_mujoco_does(tree):
    stages, model, data = tree
    out, work = stages.rig.next, stages.up_to("integration").work
    work.u.zero_()
    work.predicted.assign(np.resize(data.qvel, len(work.predicted)).astype(np.float32))
    stages.run("integration", out.joint_q, out.joint_qd, out.body_q, out.body_qd)
    mujoco.mj_integratePos(model, data.qpos, data.qvel, H)
    mujoco.mj_forward(model, data)
    twists = [body_jacobian(model, data, body) @ data.qvel for body in range(1, model.nbody)]
    assert out.joint_q.numpy() == close_to(data.qpos)
    assert out.body_q.numpy()[:, :3] == close_to(data.xpos[1:])
    assert out.body_qd.numpy() == close_to(twists)


def sliding_plank():
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.0499), half=(0.3, 0.1, 0.05))
    builder.joint_qd[:] = [0.4, 0.2, -0.1, 0.0, 0.0, 1.0]
    return builder.finalize()


def test_a_patch_has_its_anchors_where_newton_applies_friction():
    stages = Stages(Rig(sliding_plank()))
    members = read_records(stages.run("patches", stages.work.memberships).work.memberships, 4)
    bearing = members["bears_anchor"]
    forces = newtons_step(sliding_plank()).read("contact_f")[:4]
    assert bearing.tolist() == (np.abs(forces[:, :2]).max(axis=1) > 0.0).tolist()
    assert members["partner"][bearing].tolist() == np.flatnonzero(bearing)[::-1].tolist()
    assert sorted(members["point"][bearing, 0]) == close_to([-0.3, 0.3])


def test_the_stored_impulses_are_newtons_contact_forces():
    stages = Stages(Rig(sliding_plank()))
    stored = read_records(stages.run("anchors", stages.carry.impulses).carry.impulses, 4)
    ours = (stored["friction"] + np.outer(stored["normal"], (0, 0, 1))) / H
    assert -ours == close_to(newtons_step(sliding_plank()).read("contact_f")[:4, :3], 0.05)


def test_sleep_finds_mujocos_islands():
    places = [(0, 0.049), (1, 0.049), (0, 0.148), (2, 0.049), (1, 0.148), (0, 0.247)]
    box = '<body pos="{} 0 {}"><freejoint/><geom type="box" size=".05 .05 .05"/></body>'
    boxes = "".join(box.format(*place) for place in places)
    text = f'<mujoco><worldbody><geom type="plane" size="5 5 1"/>{boxes}</worldbody></mujoco>'
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    builder = new_builder()
    builder.add_mjcf(text)
    stages = Stages(Rig(builder, enable_sleeping=True))
    parents = read_records(stages.run("sleep", stages.work.islands).work.islands)["parent"]
    ours, theirs = parents[parents[parents]], data.dof_island[::6]
    assert data.nisland == 3
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()
