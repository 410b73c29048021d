"""Describes the rows along one DOF: mimics, drives, limits, joint friction and speed limits."""

from collections.abc import Iterator

import numpy as np

from steelviz.sim.data.transforms import rotate
from steelviz.sim.engines.newton.places.layout import RowLayout, records
from steelviz.sim.engines.newton.places.vectors import AXES, SENSES
from steelviz.sim.engines.newton.terms import ARTICULATION, FREE_BODY, Array, Terms
from steelviz_solver import RowKind


def mimic_rows(layout: RowLayout, terms: Terms) -> Array:
    dof, slot, equality = (layout.read(f"mimic_{name}") for name in ("dof", "slot", "equality"))
    present = (slot >= 0) | (equality < 0)
    if not present.all():
        present |= layout.model.mujoco.equality_constraint_enabled.numpy()[equality]
    dof, slot = dof[present], slot[present]
    world = layout.world[layout.sides[layout.joint[dof], 0]]
    row = np.where(slot < 0, -1, terms.first[ARTICULATION, world] + slot)
    return _describe(layout, terms, RowKind.MIMIC, row, dof, np.zeros_like(dof))


def dof_rows(layout: RowLayout, terms: Terms, kind: RowKind, overflowed: bool) -> Iterator[Array]:
    """Yield the rows of one kind that act on a single DOF, the dropped ones included.

    A solved row's DOF is read from its Jacobian. Newton keeps nothing of a dropped row, so those
    are worked out from the model.
    """
    row = np.flatnonzero(terms.kind[: terms.first[FREE_BODY, 0]] == kind)
    dof = side = row
    if len(row):
        dof, sense = terms.main_dofs(row)
        side = (sense < 0.0).astype(np.int64)
        yield _describe(layout, terms, kind, row, dof, side)
    if overflowed:
        wanted = np.zeros((len(layout.joint), 2), np.bool_)
        wanted[layout.scalar_dofs] = _wanted(layout, kind, layout.scalar_dofs)
        wanted[dof, side] = False
        dof, side = np.nonzero(wanted)
        lost = _describe(layout, terms, kind, np.full(len(dof), -1), dof, side)
        if kind == RowKind.LIMIT:
            lost["error"] = _clearances(layout, dof)[np.arange(len(dof)), side]
        full = layout.read("needed", ARTICULATION) > layout.solver.articulation_constraint_max
        yield lost[full[lost["world"]]]


def cap_rows(layout: RowLayout, terms: Terms) -> Iterator[Array]:
    """Yield the rows that limit a free body's speed, one for each world axis and sign."""
    read, model = layout.read, layout.model
    bodies, slots = read("free_bodies"), read("body_limit_slot").reshape(-1, 12)
    wanted = slots >= 0
    full = read("needed", FREE_BODY) > layout.solver.free_body_constraint_max
    if full.any():
        caps = (
            model.steel.rigid_body_max_linear_velocity,
            model.steel.rigid_body_max_angular_velocity,
        )
        cap = np.repeat(np.column_stack([array.numpy()[bodies] for array in caps]), 6, axis=1)
        speed = np.repeat(np.abs(layout.log.before.body_qd.numpy()[bodies]), 2, axis=1)
        near = ~(speed < layout.solver.velocity_limit_activation_fraction * cap)
        crowded = (full[layout.world[bodies]] & layout.has_dofs[bodies])[:, None]
        wanted |= crowded & near & (cap > 0.0) & np.isfinite(cap)
    if not wanted.any():
        return
    index, part = np.nonzero(wanted)
    body, slot = bodies[index], slots[index, part]
    carrier = np.zeros(model.body_count, np.int32)
    carrier[layout.sides[::-1, 0]] = np.arange(model.joint_count)[::-1]  # a body's first joint
    pose = layout.log.before.body_q.numpy()[body]
    yield records(
        np.where(slot < 0, -1, terms.first[FREE_BODY, layout.world[body]] + slot),
        kind=RowKind.VELOCITY_LIMIT,
        world=layout.world[body],
        joint=carrier[body],
        part=part,
        bodies=np.column_stack([body, np.full(len(body), -1)]),
        angular=part >= 6,
        point=pose[:, :3] + rotate(pose[:, 3:], model.body_com.numpy()[body]),
        direction=AXES[part // 2 % 3] * SENSES[part % 2, None],
    )


def _wanted(layout: RowLayout, kind: RowKind, dofs: Array) -> Array:
    """For each of these DOFs, whether its lower and its upper side ask for such a row."""
    solver, model = layout.solver, layout.model
    gains = np.maximum(model.joint_target_ke.numpy(), model.joint_target_kd.numpy())[dofs, None]
    driven = (gains > 0.0) & (solver.drive_mode == "rows")
    if kind == RowKind.DRIVE:
        return np.asarray(driven & (SENSES > 0.0))
    if kind == RowKind.JOINT_FRICTION:
        rubs = (model.joint_friction.numpy()[dofs, None] > 0.0) & solver.enable_joint_friction
        return np.asarray(rubs & (SENSES > 0.0))
    if kind == RowKind.LIMIT:
        room = _clearances(layout, dofs)
        near = np.isfinite(room) & (room <= solver.joint_limit_activation_gap)
        return np.asarray(near & solver.enable_joint_limits)
    limit = model.joint_velocity_limit.numpy()[dofs, None]
    gate = solver.velocity_limit_activation_fraction * limit
    near = (limit > 0.0) & ~(np.abs(layout.read("free_velocity")[dofs, None]) < gate)
    own_rows = ~(driven & solver.velocity_limits_fused)
    return np.asarray(near & own_rows & solver.enable_joint_velocity_limits)


def _clearances(layout: RowLayout, dofs: Array) -> Array:
    """Return each DOF's distance φ from its lower limit and from its upper one."""
    model, q = layout.model, layout.log.before.joint_q.numpy()[layout.coordinate[dofs]]
    lower, upper = model.joint_limit_lower.numpy()[dofs], model.joint_limit_upper.numpy()[dofs]
    return np.column_stack([q - lower, upper - q])


def _describe(
    layout: RowLayout, terms: Terms, kind: RowKind, row: Array, dof: Array, side: Array
) -> Array:
    joint, turns = layout.joint[dof], layout.turns[dof]
    motion = layout.read("dof_motion")[dof] * SENSES[side, None]
    has_error = (row >= 0) & (kind != RowKind.VELOCITY_LIMIT)
    return records(
        row,
        kind=kind,
        world=layout.world[layout.sides[joint, 0]],
        joint=joint,
        part=2 * layout.rank[dof] + side,
        bodies=layout.sides[joint],
        angular=turns,
        point=layout.anchors(joint, 0),
        direction=np.where(turns[:, None], motion[:, 3:], motion[:, :3]),
        error=np.where(has_error, np.append(terms.phi, 0.0)[row], 0.0),
    )
