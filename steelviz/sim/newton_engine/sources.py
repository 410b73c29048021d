"""Says what each of Newton's rows stands for, and finds those that did not fit.

Rows are told as our solver tells them, so that one row has one identity on both engines.
"""

from collections.abc import Iterator
from typing import Any

import newton
import numpy as np
from newton import JointType

from steelviz.sim.newton_engine.log import Log
from steelviz.sim.newton_engine.private import OpenSteel
from steelviz.sim.newton_engine.terms import ARTICULATION, FREE_BODY, Array, Terms
from steelviz_solver import RowKind

SOURCE = np.dtype(
    [
        ("row", np.int64),  # in `Terms`, or -1 if it was dropped
        ("scale", np.float32),  # Newton's J over the one that is shown
        *((name, np.int32) for name in ("kind", "world", "joint", "contact", "part")),
        ("bodies", np.int32, 2),
        ("angular", np.bool_),
        ("point", np.float32, 3),
        ("direction", np.float32, 3),
        ("error", np.float32),
    ],
    align=True,
)

_SCALAR_JOINTS = (JointType.PRISMATIC, JointType.REVOLUTE, JointType.D6)
_SENSES = np.array([1.0, -1.0])  # of J, at a lower bound and at an upper one
_CONTACT_KINDS = np.array([RowKind.CONTACT, *[RowKind.FRICTION] * 2, *[RowKind.ROLLING] * 2])
_CONTACT_AXES = np.array([0, 1, 2, 1, 2, 0])  # the normal, or one of its two tangents
_AXES = np.identity(3, np.float32)


class Sources:
    """Reads the rows' places for one solver, kind by kind."""

    def __init__(self, solver: OpenSteel, log: Log) -> None:
        self._solver, self._log, self._read = solver, log, solver.read
        self._model = model = solver.model
        self._sides = np.column_stack([model.joint_child.numpy(), model.joint_parent.numpy()])
        self._first_dof = model.joint_qd_start.numpy().copy()
        self._joint = np.repeat(np.arange(model.joint_count), np.diff(self._first_dof))  # by DOF
        self._rank = np.arange(len(self._joint)) - self._first_dof[self._joint]
        self._turns = self._rank >= model.joint_dof_dim.numpy()[self._joint, 0]
        self._coordinate = model.joint_q_start.numpy()[self._joint] + self._rank
        # By body, with a last entry for the world, which is body -1.
        tree = self._read("body_tree")
        self._world = np.append(np.where(tree < 0, -1, self._read("tree_world")[tree]), -1)
        self._has_dofs = np.append((tree >= 0) & (self._read("tree_dofs")[tree] > 0), False)
        in_tree = model.joint_articulation.numpy() >= 0
        scalar = np.isin(model.joint_type.numpy(), _SCALAR_JOINTS) & in_tree
        self._scalar_dofs = np.flatnonzero(
            (scalar & self._has_dofs[self._sides[:, 0]])[self._joint]
        )

    def find(self, terms: Terms, contacts: int, overflowed: bool) -> Array:
        """Every row that the step wanted. `overflowed` is of the articulation rows."""
        solver, parts = self._solver, [self._contacts(terms, contacts)]
        if solver.on_device("closure_slot") is not None:
            parts.append(self._closures(terms))
        if solver.on_device("mimic_slot") is not None:
            parts.append(self._mimics(terms))
        if solver.on_device("body_limit_slot") is not None:
            parts.extend(self._body_limits(terms))
        for kind in (RowKind.DRIVE, RowKind.LIMIT, RowKind.JOINT_FRICTION, RowKind.VELOCITY_LIMIT):
            parts.extend(self._on_one_dof(terms, kind, overflowed))
        return np.concatenate(parts, dtype=SOURCE)

    def _contacts(self, terms: Terms, count: int) -> Array:
        read = self._read
        touches = self._log.touches.numpy()[:count]
        bodies, wanted = touches["bodies"], read("contact_rows")[:count]
        kinematic = self._model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC)
        responds = (
            self._has_dofs & np.append((read("body_moves") != 0) & ~kinematic.astype(bool), 0)
        )[bodies] > 0
        if read("crossing").any():
            worlds = self._world[bodies]
            apart = self._has_dofs[bodies].all(axis=1) & (worlds[:, 0] != worlds[:, 1])
            wanted = np.where(apart & responds.any(axis=1), 1, wanted)
        as_given = responds[:, 0] & ((bodies[:, 0] < bodies[:, 1]) | ~responds[:, 1])
        bodies = np.where(as_given[:, None], bodies, bodies[:, ::-1])

        contact = np.repeat(np.arange(count), wanted)
        rank = np.arange(len(contact)) - (np.cumsum(wanted) - wanted)[contact]
        spins = (rank == wanted[contact] - 1) & (rank % 2 == 1)  # an odd row out, after the pairs
        kind = np.where(spins, RowKind.SPIN, _CONTACT_KINDS[np.minimum(rank, 4)])
        axis = np.where(spins, 0, _CONTACT_AXES[rank])
        part = np.maximum(axis - 1, 0)
        world, slot = self._world[bodies[contact, 0]], read("contact_slot")[contact]
        row = np.where(
            slot < 0, -1, terms.first[read("contact_buffer")[contact], world] + slot + rank
        )

        point, error = touches["point"][contact], np.where(rank == 0, touches["gap"][contact], 0.0)
        rubs = kind == RowKind.FRICTION
        if len(read("anchor")):
            point[rubs] = read("anchor")[contact[rubs]]
            error[rubs] = read("slip")[contact[rubs], part[rubs]]
        solved = (rank == 0) & (row >= 0)
        error[solved] = terms.phi[row[solved]]  # Newton may measure a deep overlap another way
        sense = np.where(as_given, 1.0, -1.0)[contact, None]
        return _records(
            row,
            kind=kind,
            world=world,
            contact=contact,
            part=part,
            bodies=bodies[contact],
            angular=kind > RowKind.FRICTION,
            point=point,
            direction=sense * _contact_axes(touches["normal"])[axis, contact],
            error=error,
        )

    def _closures(self, terms: Terms) -> Array:
        """Newton's run from the child to the parent, and have ‖J‖ = 1."""
        read, model = self._read, self._model
        joints, slots = read("closure_joint"), read("closure_slot")
        present = (slots >= 0) | model.joint_enabled.numpy()[joints]
        wanted = np.arange(6) < np.where(present, read("closure_rows"), 0)[:, None]
        closure, part = np.nonzero(wanted)
        child, parent = self._anchors(joints, 0), self._anchors(joints, 1)
        axes = np.tile(_AXES, (len(joints), 2, 1))
        hinged = read("closure_rows") == 5
        if hinged.any():
            hinge = model.joint_axis.numpy()[self._first_dof[joints[hinged]]]
            helper = np.where(np.abs(hinge[:, 2:]) > 0.9, _AXES[0], _AXES[2])
            across = _unit(_cross(hinge, helper))
            across = np.stack([across, _cross(hinge, across)], axis=1)
            turned = _rotate(model.joint_X_p.numpy()[joints[hinged], None, 3:], across)
            axes[hinged, 3:5] = _rotate(self._poses(joints[hinged], 1)[:, None, 3:], turned)

        joint, slot, direction = joints[closure], slots[closure], axes[closure, part]
        world = self._world[self._sides[joint, 0]]
        row = np.where(slot < 0, -1, terms.first[ARTICULATION, world] + slot + part)
        scale = np.where(slot < 0, 0.0, -read("closure_scale")[closure, part])
        error = np.where(part < 3, ((child - parent)[closure] * direction).sum(axis=1), 0.0)
        solved = scale != 0.0
        error[solved] = terms.phi[row[solved]] / scale[solved]
        return _records(
            row,
            scale=scale,
            kind=RowKind.CLOSURE,
            world=world,
            joint=joint,
            part=part,
            bodies=self._sides[joint],
            angular=part >= 3,
            point=0.5 * (child + parent)[closure],
            direction=direction,
            error=error,
        )

    def _mimics(self, terms: Terms) -> Array:
        dof, slot, equality = (self._read(f"mimic_{name}") for name in ("dof", "slot", "equality"))
        present = (slot >= 0) | (equality < 0)
        if not present.all():
            present |= self._model.mujoco.equality_constraint_enabled.numpy()[equality]
        dof, slot = dof[present], slot[present]
        world = self._world[self._sides[self._joint[dof], 0]]
        row = np.where(slot < 0, -1, terms.first[ARTICULATION, world] + slot)
        return self._dof_rows(terms, RowKind.MIMIC, row, dof, np.zeros_like(dof))

    def _on_one_dof(self, terms: Terms, kind: RowKind, overflowed: bool) -> Iterator[Array]:
        """Such a row names its DOF by its Jacobian. Of a dropped one, Newton keeps nothing."""
        row = np.flatnonzero(terms.kind[: terms.first[FREE_BODY, 0]] == kind)
        dof = side = row
        if len(row):
            dof, sense = terms.main_dofs(row)
            side = (sense < 0.0).astype(np.int64)
            yield self._dof_rows(terms, kind, row, dof, side)
        if overflowed:
            wanted = np.zeros((len(self._joint), 2), np.bool_)
            wanted[self._scalar_dofs] = self._wanted(kind, self._scalar_dofs)
            wanted[dof, side] = False
            dof, side = np.nonzero(wanted)
            lost = self._dof_rows(terms, kind, np.full(len(dof), -1), dof, side)
            if kind == RowKind.LIMIT:
                lost["error"] = self._clearances(dof)[np.arange(len(dof)), side]
            yield lost[
                self._read("needed", ARTICULATION)[lost["world"]]
                > self._solver.articulation_constraint_max
            ]

    def _wanted(self, kind: RowKind, dofs: Array) -> Array:
        """For each of these DOFs, whether its lower and its upper side ask for such a row."""
        solver, model = self._solver, self._model
        gains = np.maximum(model.joint_target_ke.numpy(), model.joint_target_kd.numpy())[dofs, None]
        driven = (gains > 0.0) & (solver.drive_mode == "rows")
        if kind == RowKind.DRIVE:
            return np.asarray(driven & (_SENSES > 0.0))
        if kind == RowKind.JOINT_FRICTION:
            rubs = (model.joint_friction.numpy()[dofs, None] > 0.0) & solver.enable_joint_friction
            return np.asarray(rubs & (_SENSES > 0.0))
        if kind == RowKind.LIMIT:
            room = self._clearances(dofs)
            near = np.isfinite(room) & (room <= solver.joint_limit_activation_gap)
            return np.asarray(near & solver.enable_joint_limits)
        limit = model.joint_velocity_limit.numpy()[dofs, None]
        gate = solver.velocity_limit_activation_fraction * limit
        near = (limit > 0.0) & ~(np.abs(self._read("free_velocity")[dofs, None]) < gate)
        own_rows = ~(driven & solver.velocity_limits_fused)
        return np.asarray(near & own_rows & solver.enable_joint_velocity_limits)

    def _clearances(self, dofs: Array) -> Array:
        """φ at the lower limit and at the upper one."""
        model, q = self._model, self._log.before.joint_q.numpy()[self._coordinate[dofs]]
        lower, upper = model.joint_limit_lower.numpy()[dofs], model.joint_limit_upper.numpy()[dofs]
        return np.column_stack([q - lower, upper - q])

    def _dof_rows(self, terms: Terms, kind: RowKind, row: Array, dof: Array, side: Array) -> Array:
        joint, turns = self._joint[dof], self._turns[dof]
        motion = self._read("dof_motion")[dof] * _SENSES[side, None]
        has_error = (row >= 0) & (kind != RowKind.VELOCITY_LIMIT)
        return _records(
            row,
            kind=kind,
            world=self._world[self._sides[joint, 0]],
            joint=joint,
            part=2 * self._rank[dof] + side,
            bodies=self._sides[joint],
            angular=turns,
            point=self._anchors(joint, 0),
            direction=np.where(turns[:, None], motion[:, 3:], motion[:, :3]),
            error=np.where(has_error, np.append(terms.phi, 0.0)[row], 0.0),
        )

    def _body_limits(self, terms: Terms) -> Iterator[Array]:
        """The caps on a free body's speed, with a row for each world axis and sense."""
        read, model = self._read, self._model
        bodies, slots = read("free_bodies"), read("body_limit_slot").reshape(-1, 12)
        wanted = slots >= 0
        full = read("needed", FREE_BODY) > self._solver.free_body_constraint_max
        if full.any():
            caps = (
                model.steel.rigid_body_max_linear_velocity,
                model.steel.rigid_body_max_angular_velocity,
            )
            cap = np.repeat(np.column_stack([array.numpy()[bodies] for array in caps]), 6, axis=1)
            speed = np.repeat(np.abs(self._log.before.body_qd.numpy()[bodies]), 2, axis=1)
            near = ~(speed < self._solver.velocity_limit_activation_fraction * cap)
            crowded = (full[self._world[bodies]] & self._has_dofs[bodies])[:, None]
            wanted |= crowded & near & (cap > 0.0) & np.isfinite(cap)
        if not wanted.any():
            return
        index, part = np.nonzero(wanted)
        body, slot = bodies[index], slots[index, part]
        carrier = np.zeros(model.body_count, np.int32)
        carrier[self._sides[::-1, 0]] = np.arange(model.joint_count)[::-1]  # a body's first joint
        pose = self._log.before.body_q.numpy()[body]
        yield _records(
            np.where(slot < 0, -1, terms.first[FREE_BODY, self._world[body]] + slot),
            kind=RowKind.VELOCITY_LIMIT,
            world=self._world[body],
            joint=carrier[body],
            part=part,
            bodies=np.column_stack([body, np.full(len(body), -1)]),
            angular=part >= 6,
            point=pose[:, :3] + _rotate(pose[:, 3:], model.body_com.numpy()[body]),
            direction=_AXES[part // 2 % 3] * _SENSES[part % 2, None],
        )

    def _poses(self, joints: Array, side: int) -> Array:
        """Of the joints' children (side 0) or parents (side 1), before the step."""
        bodies = self._sides[joints, side]
        poses = self._log.before.body_q.numpy()[bodies]
        poses[bodies < 0] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
        return np.asarray(poses)

    def _anchors(self, joints: Array, side: int) -> Array:
        frames = (self._model.joint_X_c, self._model.joint_X_p)[side].numpy()[joints]
        poses = self._poses(joints, side)
        return np.asarray(poses[:, :3] + _rotate(poses[:, 3:], frames[:, :3]))


def _records(row: Array, **fields: Any) -> Array:
    records = np.zeros(len(row), SOURCE)
    for name, values in ({"row": row, "scale": 1.0, "joint": -1, "contact": -1} | fields).items():
        records[name] = values
    return records


def _contact_axes(normals: Array) -> Array:
    """(3, contacts, 3): the normals, and the two tangents that Newton's friction takes."""
    first = _cross(normals, _AXES[0])
    along_x = (first * first).sum(axis=1) < 1e-12
    first = _unit(np.where(along_x[:, None], _cross(normals, _AXES[1]), first))
    return np.array([normals, first, _cross(normals, first)])


def _cross(a: Array, b: Array) -> Array:
    """`np.cross` takes several times as long on a few vectors."""
    ahead, behind = (1, 2, 0), (2, 0, 1)
    return np.asarray(
        a.take(ahead, -1) * b.take(behind, -1) - a.take(behind, -1) * b.take(ahead, -1)
    )


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)))


def _rotate(quaternions: Array, vectors: Array) -> Array:
    twice = 2.0 * _cross(quaternions[..., :3], vectors)
    return np.asarray(vectors + quaternions[..., 3:] * twice + _cross(quaternions[..., :3], twice))
