"""Whole steps against dense linear algebra: the mass matrix, the sweep and pre-elimination."""

import mujoco
import numpy as np
import pytest
import warp as wp
from scipy.optimize import minimize_scalar

from rigs import H, Rig, add_parallelogram, new_builder, random_tree
from steelviz_solver import RowKind
from steelviz_solver.solve.disk import onto_disk, solve_disk


def random_mjcf(seed):
    """A branched tree of hinges and slides, whose coordinates mean the same in both engines."""
    rng = np.random.default_rng(seed)

    def numbers(count, low=-0.3, high=0.3):
        return " ".join(map(str, rng.uniform(low, high, count)))

    def body(depth):
        children = "".join(body(depth - 1) for _ in range(rng.integers(1, 3))) if depth else ""
        kind = rng.choice(["hinge", "hinge", "slide"])
        return (
            f'<body pos="{numbers(3)}" quat="{numbers(4)}">'
            f'<joint type="{kind}" axis="{numbers(3)}" pos="{numbers(3)}" armature="0.01"/>'
            f'<inertial pos="{numbers(3)}" quat="{numbers(4)}" mass="{numbers(1, 0.2, 3)}" '
            f'diaginertia="{numbers(3, 0.011, 0.02)}"/>{children}</body>'
        )

    return f"<mujoco><worldbody>{body(3)}</worldbody></mujoco>"


def accelerations(rig, q, v, force):
    """A long step, so that the change of velocity is far above its rounding."""
    rig.write(joint_q=q, joint_qd=v, joint_f=force)
    return rig.run(1, dt=1.0).qd - v


def inverse_mass_matrix(rig, q):
    """Column by column, from the answer to unit forces at rest."""
    rest = np.zeros(rig.model.joint_dof_count)
    fall = accelerations(rig, q, rest, rest)
    return np.array([accelerations(rig, q, rest, force) - fall for force in np.eye(len(rest))])


@pytest.mark.parametrize("seed", range(4))
def test_mass_matrix_and_bias_are_mujocos(seed):
    reference = mujoco.MjModel.from_xml_string(random_mjcf(seed))
    data = mujoco.MjData(reference)
    rng = np.random.default_rng(seed)
    data.qpos, data.qvel = rng.uniform(-1, 1, (2, reference.nv))
    mujoco.mj_forward(reference, data)
    mass = np.zeros((reference.nv, reference.nv))
    for column, unit in zip(mass, np.eye(reference.nv), strict=True):
        mujoco.mj_mulM(reference, data, column, unit)

    builder = new_builder()
    builder.add_mjcf(random_mjcf(seed))
    rig = Rig(builder)
    assert np.linalg.inv(inverse_mass_matrix(rig, data.qpos)) == pytest.approx(mass, abs=2e-3)
    bias = -mass @ accelerations(rig, data.qpos, data.qvel, np.zeros(reference.nv))
    assert bias == pytest.approx(data.qfrc_bias, abs=2e-3)


def dense_rows(rig):
    details = [rig.solver.explain(row) for row in range(len(rig.solver.report().rows))]
    jacobian = np.zeros((len(details), rig.model.joint_dof_count))
    for row, detail in zip(jacobian, details, strict=True):
        row[detail.dofs] = detail.jacobian
    return jacobian, details


def one_step(builder, **options):
    """A traced step, with the dense H̃⁻¹ and v̂ of the same model found without its rows."""
    rig = Rig(builder, **options)
    free = Rig(rig.model, iterations=0)
    q, v = rig.q, np.random.default_rng(0).uniform(-1, 1, len(rig.qd))
    rig.write(joint_qd=v)
    rig.solver.tracing = True
    rig.run(1)
    free.write(joint_qd=v)
    predicted = free.run(1).qd
    return rig, inverse_mass_matrix(free, q), predicted


@pytest.mark.parametrize("relaxation", [1.0, 1.3])
def test_each_sweep_is_dense_gauss_seidel(relaxation):
    builder = random_tree(0, root="revolute", passive=True, closure="ball")
    builder.joint_limit_lower[0] = 0.01
    options = {"enable_joint_limits": True, "joint_limit_activation_gap": 1.0}
    rig, inverse, predicted = one_step(builder, relaxation=relaxation, cfm=0.0, **options)
    jacobian, details = dense_rows(rig)
    delassus = jacobian @ inverse @ jacobian.T
    offset = jacobian @ predicted + [detail.bias for detail in details]
    rows = rig.solver.report().rows
    assert set(rows.kind) == {RowKind.CLOSURE, RowKind.LIMIT}
    assert [1 / d.effective_mass for d in details] == pytest.approx(np.diag(delassus), rel=1e-3)

    lower, upper = np.array([(detail.lower, detail.upper) for detail in details]).T
    impulse = np.zeros(len(details))
    for sweep in range(12):
        for i in range(len(impulse)):
            step = relaxation * (delassus[i] @ impulse + offset[i]) / delassus[i, i]
            impulse[i] = np.clip(impulse[i] - step, lower[i], upper[i])
        assert rows.impulses[:, sweep] == pytest.approx(impulse, abs=2e-3 * abs(impulse).max())
        d, w = np.diag(delassus), delassus @ impulse + offset
        residual = d * np.abs(impulse - np.clip(impulse - w / d, lower, upper))
        assert rows.residuals[:, sweep] == pytest.approx(residual, abs=2e-3)
    assert rig.qd == pytest.approx(predicted + inverse @ jacobian.T @ impulse, abs=5e-3)


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
@pytest.mark.parametrize(
    "options",
    [
        {"iterations": 2000},
        {"iterations": 200, "nesterov_momentum": True},
        {"iterations": 40, "enable_bilateral_preelimination": True},
    ],
    ids=str,
)
def test_a_converged_sweep_is_the_dense_solution(options):
    builder = new_builder()
    add_parallelogram(builder)
    rig, inverse, predicted = one_step(builder, **options)
    jacobian, details = dense_rows(rig)
    offset = jacobian @ predicted + [detail.bias for detail in details]
    impulse = -np.linalg.pinv(jacobian @ inverse @ jacobian.T, 1e-6) @ offset
    assert rig.solver.report().rows.impulse == pytest.approx(impulse, abs=1e-3)
    assert rig.qd == pytest.approx(predicted + inverse @ jacobian.T @ impulse, abs=1e-3)


@pytest.mark.filterwarnings("ignore:pre-elimination is on here")
def test_pre_elimination_alone_is_the_regularized_schur_projection():
    builder = new_builder()
    add_parallelogram(builder)
    rig, inverse, predicted = one_step(builder, iterations=0, enable_bilateral_preelimination=True)
    jacobian, details = dense_rows(rig)
    schur = jacobian @ inverse @ jacobian.T
    soft = schur + np.diag(1e-3 * np.diag(schur) + 1e-6)
    impulse = -np.linalg.solve(soft, jacobian @ predicted + [d.bias for d in details])
    assert rig.qd == pytest.approx(predicted + inverse @ jacobian.T @ impulse, abs=1e-4)
    assert rig.solver.report().rows.impulse == pytest.approx(impulse, abs=1e-4)


@wp.kernel(enable_backward=False)
def _solve_disks(blocks: wp.array[wp.vec3], w: wp.array[wp.vec2], out: wp.array[wp.vec2]):
    i = wp.tid()
    out[i] = onto_disk(solve_disk(blocks[i], wp.vec2(), w[i], 1.0), 1.0)


def test_a_friction_pair_minimizes_its_quadratic_on_the_disk():
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(60, 2, 2)) * 10.0 ** rng.uniform(-1.5, 0, (60, 1, 2))
    blocks = roots @ roots.transpose(0, 2, 1) + 1e-4 * np.eye(2)
    velocities = rng.normal(size=(60, 2)) * 10.0 ** rng.uniform(-3, 1, (60, 1))
    packed = wp.array(blocks[:, [0, 1, 0], [0, 1, 1]], dtype=wp.vec3)
    out = wp.zeros(60, dtype=wp.vec2)
    wp.launch(_solve_disks, 60, [packed, wp.array(velocities, dtype=wp.vec2), out])

    for block, w, found in zip(blocks, velocities, out.numpy(), strict=True):
        best = -np.linalg.solve(block, w)
        if np.linalg.norm(best) > 1:

            def cost(angle, block=block, w=w):
                x = np.array([np.cos(angle), np.sin(angle)])
                return x @ block @ x / 2 + w @ x

            start = min(np.linspace(0, 2 * np.pi, 360), key=cost)
            angle = minimize_scalar(cost, bounds=(start - 0.02, start + 0.02)).x
            best = np.array([np.cos(angle), np.sin(angle)])
        assert found == pytest.approx(best, abs=1e-3)


def test_a_row_in_a_branched_tree_has_terms_only_on_its_way_to_the_root():
    builder = new_builder()
    root = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3)))
    joints = [builder.add_joint_revolute(-1, root)]
    for _ in range(30):
        leaf = builder.add_link(mass=1.0, inertia=wp.mat33(np.eye(3)))
        joints.append(builder.add_joint_revolute(root, leaf, limit_lower=0.0, limit_upper=np.inf))
    builder.add_articulation(joints)
    rig = Rig(builder, enable_joint_limits=True, joint_limit_activation_gap=1.0).run(1, H)
    used = rig.solver._buffers.work.batches.rows.numpy()["span"]["count"][0, :30].sum()
    terms = rig.solver._buffers.work.batches.jacobian.numpy()[0, :used]
    assert len(rig.solver.report().rows) == 30
    assert np.count_nonzero(terms) == 2 * 30  # a dense factor would give a row up to 31
