"""Reads MuJoCo's constraints as rows, in Steel's terms.

A row's impulse is MuJoCo's force times the step. A contact gets a normal row and rows along its
tangents under either cone, though a pyramid's own rows are its edges. MuJoCo has no residual for a
row, so that is NaN.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
from mujoco import mjtConstraint, mjtEq
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import Array
from steelviz.sim.engines.mujoco.places import BALL, FREE, SLIDE
from steelviz.sim.engines.mujoco.tendon_forces import tendon_forces
from steelviz.sim.engines.mujoco.world import World
from steelviz_solver import RowDetail, RowKind, Rows
from steelviz_solver.kinds import PAIRED

# The rows of a contact, by the axes of MuJoCo's contact force.
_KINDS = np.array([RowKind.CONTACT, *[RowKind.FRICTION] * 2, RowKind.SPIN, *[RowKind.ROLLING] * 2])
_PARTS = np.array([0, 0, 1, 0, 0, 1])
_OF_TENDONS = {
    int(mjtConstraint.mjCNSTR_LIMIT_TENDON): RowKind.TENDON_LIMIT,
    int(mjtConstraint.mjCNSTR_FRICTION_TENDON): RowKind.TENDON_FRICTION,
}
_NO_SWEEPS = np.zeros(0, np.float32)

ROW = np.dtype(
    [
        *[(name, np.int32) for name in ("kind", "world", "joint", "contact", "part")],
        ("bodies", np.int32, 2),
        ("angular", np.bool_),
        ("point", np.float32, 3),
        ("direction", np.float32, 3),
        ("error", np.float32),
        ("impulse", np.float32),
        ("efc", np.int32),  # MuJoCo's row; in a pyramid, the first of its two edges
        # A force along a tendon that is no constraint has -1 - tendon there.
        ("scale", np.float64),  # our Jacobian is this times MuJoCo's
        ("lower", np.float32),
        ("upper", np.float32),
    ]
)


class _JointRow(NamedTuple):
    kind: RowKind
    joint: int
    part: int
    bodies: Sequence[int]
    angular: bool
    point: Array
    direction: Array
    scale: float = 1.0


def touching(world: World) -> NDArray[np.intp]:
    """Return MuJoCo's contacts that have constraints, between shapes that the run has."""
    contact = world.data.contact
    if not world.data.ncon:
        return np.zeros(0, np.intp)
    shapes = np.append(world.places.shape, -1)[contact.geom]
    acts = (contact.efc_address >= 0) & (shapes >= 0).all(axis=1)
    if len(world.edits.kinematic):
        model = world.model
        moves = np.zeros(model.nbody, np.bool_)
        moves[np.delete(model.jnt_bodyid, world.edits.kinematic)] = True
        acts &= moves[model.body_weldid[model.geom_bodyid[contact.geom]]].any(axis=1)
    return np.flatnonzero(acts)


def read_rows(world: World, geometry: Geometry, dt: float, first_contact: int) -> NDArray[Any]:
    """Return the world's rows as `ROW` records. Its contacts count from `first_contact`."""
    contacts = _contact_rows(world, dt)
    contacts["contact"] += first_contact
    table = np.concatenate([_joint_rows(world, geometry, dt), contacts])
    table["world"] = world.index
    return table


def as_rows(table: NDArray[Any]) -> Rows:
    names = set(table.dtype.names or ()) - {"efc", "scale", "lower", "upper"}
    none = np.zeros((len(table), 0), np.float32)
    return Rows(
        **{name: np.ascontiguousarray(table[name]) for name in names},
        residual=np.full(len(table), np.nan, np.float32),
        impulses=none,
        residuals=none,
    )


def _contact_rows(world: World, dt: float) -> NDArray[Any]:
    model, data, contact, chosen = world.model, world.data, world.data.contact, touching(world)
    if not len(chosen):
        return np.zeros(0, ROW)
    forces = np.zeros((len(chosen), 6))
    for index, force in zip(chosen.tolist(), forces, strict=True):
        mujoco.mj_contactForce(model, data, index, force)
    own, axis = np.nonzero(np.arange(6) < contact.dim[chosen, None])
    index = chosen[own]
    # MuJoCo's frame pushes its second geom. A row pushes its first body, which is never the world.
    bodies = world.places.body[model.geom_bodyid[contact.geom[index]]]
    is_turned = bodies[:, 1] < 0
    sense = np.where(is_turned, -1.0, 1.0)
    bound = np.column_stack([np.full(len(chosen), np.inf), contact.friction[chosen]])[own, axis]
    bound[axis > 0] *= dt * (forces[:, 0] + contact.adhesion[chosen])[own[axis > 0]]
    is_pyramid = model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL

    table = np.zeros(len(own), ROW)
    table["kind"], table["part"], table["angular"] = _KINDS[axis], _PARTS[axis], axis >= 3
    table["joint"], table["contact"] = -1, own
    table["bodies"] = np.where(is_turned[:, None], bodies, bodies[:, ::-1])
    table["point"] = contact.pos[index]
    table["direction"] = contact.frame.reshape(-1, 3, 3)[index, axis % 3] * sense[:, None]
    table["error"] = (contact.dist - contact.includemargin)[index] * (axis == 0)
    table["impulse"] = forces[own, axis] * dt
    table["efc"] = contact.efc_address[index] + (2 * (axis - 1).clip(0) if is_pyramid else axis)
    table["scale"], table["upper"] = 1.0, bound
    table["lower"] = np.where(axis > 0, -bound, -dt * contact.adhesion[index])
    return table


def _joint_rows(world: World, geometry: Geometry, dt: float) -> NDArray[Any]:
    model, data, records = world.model, world.data, []
    for efc, row in _described(world, geometry):
        force = data.efc_force[efc] * dt / row.scale
        error = (data.efc_pos[efc] - data.efc_margin[efc]) * row.scale
        bounds = -np.inf, np.inf
        if data.efc_frictionloss[efc]:
            bounds = -data.efc_frictionloss[efc] * dt, data.efc_frictionloss[efc] * dt
        elif efc >= data.ne:
            bounds = 0.0, np.inf
        place = row.bodies, row.angular, row.point, row.direction
        records.append(
            (row.kind, 0, row.joint, -1, row.part, *place, error, force, efc, row.scale, *bounds)
        )
    for kind, tendon, force, error in tendon_forces(model, data) if model.ntendon else ():
        if world.places.tendon[tendon] >= 0:
            row = _on_tendon(world, geometry, kind, tendon, 1.0)
            place = row.bodies, row.angular, row.point, row.direction
            own = error, force * dt, -1 - tendon, 1.0, -np.inf, np.inf
            records.append((kind, 0, -1, -1, row.part, *place, *own))
    return np.array(records, ROW)


def _described(world: World, geometry: Geometry) -> Iterator[tuple[int, _JointRow]]:
    model, data = world.model, world.data
    count = data.ne + data.nf + data.nl
    kinds, ids = data.efc_type[:count].tolist(), data.efc_id[:count].tolist()
    seen: dict[int, int] = {}  # the rows so far of each loop joint
    for efc, (kind, index) in enumerate(zip(kinds, ids, strict=True)):
        if kind == mjtConstraint.mjCNSTR_FRICTION_DOF:
            yield efc, _on_dof(world, geometry, RowKind.JOINT_FRICTION, index, 1.0)
        elif kind == mjtConstraint.mjCNSTR_LIMIT_JOINT:
            yield efc, _limit(world, geometry, efc, index)
        elif kind == mjtConstraint.mjCNSTR_LIMIT_TENDON and world.places.distance[index] >= 0:
            yield efc, _distance_limit(world, geometry, index)
        elif kind in _OF_TENDONS and world.places.tendon[index] >= 0:
            is_upper = kind == mjtConstraint.mjCNSTR_LIMIT_TENDON and (
                _jacobian(world, efc) @ _tendon_jacobian(world, index) < 0.0
            )
            yield (
                efc,
                _on_tendon(world, geometry, _OF_TENDONS[kind], index, -1.0 if is_upper else 1.0),
            )
        elif kind == mjtConstraint.mjCNSTR_EQUALITY:
            if model.eq_type[index] == mjtEq.mjEQ_JOINT:
                dof = model.jnt_dofadr[model.eq_obj1id[index]]
                yield efc, _on_dof(world, geometry, RowKind.MIMIC, dof, 1.0)
            elif model.eq_type[index] == mjtEq.mjEQ_TENDON:
                follower = model.eq_obj1id[index]
                yield efc, _on_tendon(world, geometry, RowKind.TENDON_EQUALITY, follower, 1.0)
            elif (joint := int(world.places.closure[index])) >= 0:
                seen[joint] = part = seen.get(joint, -1) + 1
                yield efc, _closure(world, geometry, index, joint, part)


def _ends(geometry: Geometry, joint: int) -> tuple[int, int]:
    return int(geometry.joints.child[joint]), int(geometry.joints.parent[joint])


def _on_dof(world: World, geometry: Geometry, kind: RowKind, dof: int, sign: float) -> _JointRow:
    model, data = world.model, world.data
    own = model.dof_jntid[dof]
    joint, form, k = int(world.places.joint[own]), model.jnt_type[own], dof - model.jnt_dofadr[own]
    slides = form == SLIDE or (form == FREE and k < 3)
    axis = data.cdof[dof, 3:] if slides else data.cdof[dof, :3]
    part = 2 * (world.places.dof[own] + k - geometry.joints.qd_start[joint]) + (sign < 0.0)
    ends = _ends(geometry, joint)
    return _JointRow(kind, joint, int(part), ends, not slides, data.xanchor[own], sign * axis)


def _limit(world: World, geometry: Geometry, efc: int, joint: int) -> _JointRow:
    dof = world.model.jnt_dofadr[joint]
    entries = _jacobian(world, efc)[dof:]
    if world.model.jnt_type[joint] != BALL:
        return _on_dof(world, geometry, RowKind.LIMIT, dof, float(np.sign(entries[0])))
    row = _on_dof(world, geometry, RowKind.LIMIT, dof, -1.0)
    return row._replace(direction=entries[:3] @ world.data.cdof[dof : dof + 3, :3])


def _on_tendon(
    world: World, geometry: Geometry, kind: RowKind, tendon: int, sign: float
) -> _JointRow:
    """Place a tendon's row at its first joint, or on its first piece between two bodies."""
    model, data, first = world.model, world.data, world.model.tendon_adr[tendon]
    part = 2 * int(world.places.tendon[tendon]) + (sign < 0.0)
    if model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT:
        dof, sense = model.jnt_dofadr[model.wrap_objid[first]], np.sign(model.wrap_prm[first])
        return _on_dof(world, geometry, kind, dof, sign * sense)._replace(joint=-1, part=part)
    path = slice(first, first + model.tendon_num[tendon])
    sites = model.wrap_objid[path][model.wrap_type[path] == int(mujoco.mjtWrap.mjWRAP_SITE)]
    bodies = world.places.body[model.site_bodyid[sites]]
    at = int(np.argmax(bodies[1:] != bodies[:-1]))
    ends = [at + 1, at] if bodies[at + 1] >= 0 else [at, at + 1]
    near, far = data.site_xpos[sites[ends]]
    outward = (near - far) / (np.linalg.norm(near - far) or 1.0)
    return _JointRow(kind, -1, part, bodies[ends].tolist(), False, (near + far) / 2, sign * outward)


def _tendon_jacobian(world: World, tendon: int) -> NDArray[np.float64]:
    model, entries = world.model, np.zeros(world.model.nv)
    span = model.ten_J_rowadr[tendon] + np.arange(model.ten_J_rownnz[tendon])
    entries[model.ten_J_colind[span]] = world.data.ten_J[span]
    return entries


def _distance_limit(world: World, geometry: Geometry, tendon: int) -> _JointRow:
    model, data, joint = world.model, world.data, int(world.places.distance[tendon])
    child, parent = data.site_xpos[model.wrap_objid[model.tendon_adr[tendon] :][:2]]
    is_far = data.ten_length[tendon] > model.tendon_range[tendon].mean()
    outward = (child - parent) / (data.ten_length[tendon] or 1.0)
    ends, direction = _ends(geometry, joint), -outward if is_far else outward
    return _JointRow(RowKind.LIMIT, joint, int(is_far), ends, False, child, direction)


def _closure(world: World, geometry: Geometry, equality: int, joint: int, part: int) -> _JointRow:
    """A connect pushes its first object along the world's axes.

    A weld also turns it about the axes of the second, with an error of torquescale·angle/2.
    """
    model, data, numbers = world.model, world.data, world.model.eq_data[equality]
    ends = [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    is_weld = model.eq_type[equality] == mjtEq.mjEQ_WELD
    if model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE:
        points, axes = data.site_xpos[ends], data.site_xmat[ends[1]].reshape(3, 3)
        ends = list(model.site_bodyid[ends])
    else:
        turns, local = data.xmat[ends].reshape(2, 3, 3), numbers[:6].reshape(2, 3)
        points = data.xpos[ends] + np.einsum("nij,nj->ni", turns, local[::-1] if is_weld else local)
        axes = turns[1]
    sign = 1.0 if world.places.body[ends[0]] == geometry.joints.child[joint] else -1.0
    turning = bool(is_weld and part >= 3)
    direction = axes[:, part % 3] if turning else np.eye(3)[part % 3]
    scale = sign * (2.0 / (numbers[10] or 1.0) if turning else 1.0)
    bodies, point = _ends(geometry, joint), points.mean(axis=0)
    return _JointRow(RowKind.CLOSURE, joint, part, bodies, turning, point, direction, scale)


def _jacobian(world: World, efc: int) -> NDArray[np.float64]:
    model, data = world.model, world.data
    if not mujoco.mj_isSparse(model):
        return np.array(data.efc_J[efc * model.nv :][: model.nv])
    entries, span = np.zeros(model.nv), data.efc_J_rowadr[efc] + np.arange(data.efc_J_rownnz[efc])
    entries[data.efc_J_colind[span]] = data.efc_J[span]
    return entries


def explain(world: World, table: NDArray[Any], index: int, dt: float) -> RowDetail:
    """Describe a row. MuJoCo solves J·a + R·f = aref, so its bias is -(J·v + h·aref)."""
    model, data, row = world.model, world.data, table[index]
    is_constraint = row["efc"] >= 0
    weights = {int(row["efc"]): float(row["scale"])} if is_constraint else {}
    is_edge = is_constraint and data.efc_type[row["efc"]] == mjtConstraint.mjCNSTR_CONTACT_PYRAMIDAL
    if is_edge:  # the two edges are J_normal ± μ·J_tangent
        own = data.contact[data.efc_id[row["efc"]]]
        half = 0.5 / max(own.friction[(row["efc"] - own.efc_address) // 2], 1e-12)
        pair = (0.5, 0.5) if row["kind"] == RowKind.CONTACT else (half, -half)
        weights = {int(row["efc"]): pair[0], int(row["efc"]) + 1: pair[1]}
    efc, shares = list(weights), np.array(list(weights.values()))
    jacobian = (
        shares @ [_jacobian(world, each) for each in efc]
        if is_constraint
        else _tendon_jacobian(world, -1 - row["efc"])
    )
    known = 1.0 if is_constraint else np.nan
    response = np.zeros((1, model.nv))
    mujoco.mj_solveM(model, data, response, jacobian[None])
    inverse_mass = float(jacobian @ response[0])
    jacobian = world.coordinates.newton_jacobian(jacobian, data.qpos, data.xquat[model.jnt_bodyid])
    touched = np.flatnonzero(jacobian)
    joints = model.dof_jntid[touched]
    stiffness, _, impedance, _ = data.efc_KBIP[efc].T
    pull = stiffness * impedance * (data.efc_pos[efc] - data.efc_margin[efc])
    return RowDetail(
        dofs=(world.places.dof[joints] + touched - model.jnt_dofadr[joints]).astype(np.int32),
        jacobian=jacobian[touched].astype(np.float32),
        bias=-known * float(shares @ (data.efc_vel[efc] + dt * data.efc_aref[efc])),
        position_bias=known * float(dt * shares @ pull),
        compliance=np.nan if is_edge else known * float(shares**2 @ data.efc_R[efc]),
        effective_mass=1.0 / inverse_mass if inverse_mass > 0.0 else 0.0,
        lower=float(row["lower"]),
        upper=float(row["upper"]),
        partner=index + 1 - 2 * int(row["part"]) if row["kind"] in PAIRED else -1,
        impulses=_NO_SWEEPS,
        residuals=_NO_SWEEPS,
        unbiased_residuals=_NO_SWEEPS,
        uppers=_NO_SWEEPS,
    )
