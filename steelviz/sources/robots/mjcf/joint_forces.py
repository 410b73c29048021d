"""Reads what acts in a joint by itself: its armature, spring, damper, friction and cone."""

from typing import Any

import newton
import numpy as np
import warp as wp
from mujoco import mjtJoint, mjtTrn

from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, names_of, pose
from steelviz.sources.robots.report import Kind, Notes

_FREE, _BALL = int(mjtJoint.mjJNT_FREE), int(mjtJoint.mjJNT_BALL)
_ON_JOINTS = (int(mjtTrn.mjTRN_JOINT), int(mjtTrn.mjTRN_JOINTINPARENT))
_OFF_CENTRE = 1e-3  # m


def set_passive_forces(model: Compiled, builder: newton.ModelBuilder, joint: int) -> None:
    """Give the builder's last joint the forces of MuJoCo's, with what its actuators reflect."""
    kind, dof, added = model.jnt_type[joint], model.jnt_dofadr[joint], builder.joint_count - 1
    own = np.isin(model.actuator_trntype, _ON_JOINTS) & (model.actuator_trnid[:, 0] == joint)
    squares = model.actuator_gear[model.actuator_outadr[own], 0] ** 2
    springs = np.append(model.jnt_stiffness[joint], model.jnt_stiffnesspoly[joint])
    dampers = np.append(model.dof_damping[dof], model.dof_dampingpoly[dof])
    dampers += squares @ np.column_stack([model.actuator_damping, model.actuator_dampingpoly])[own]
    springs, dampers = springs * is_on(model, "spring"), dampers * is_on(model, "damper")
    friction = model.dof_frictionloss[dof] * is_on(model, "frictionloss", "constraint")
    armature = model.dof_armature[dof] + squares @ model.actuator_armature[own]

    for index in range(builder.joint_qd_start[added], builder.joint_dof_count):
        builder.joint_armature[index], builder.joint_friction[index] = (
            float(armature),
            float(friction),
        )
        builder.joint_stiffness[index] = float(springs[0])
        builder.joint_damping[index] = float(dampers[0])
        for name, terms in (("stiffness", springs[1:]), ("damping", dampers[1:])):
            if terms.any():
                _set(builder, f"joint_{name}_higher", index, wp.vec2(*terms))
    rest = model.qpos_spring[model.jnt_qposadr[joint] :]
    if kind == _FREE:
        rest = pose(rest[:3], rest[3:7]).numbers()
    else:
        rest = np.roll(rest[:4], -1) if kind == _BALL else rest[:1]
    builder.joint_rest_q[builder.joint_q_start[added] :] = rest.tolist()
    if kind in (_FREE, _BALL) and (springs[0] or friction or (kind == _FREE and dampers[0])):
        _set(builder, "passive_forces", added, True)
    if kind == _BALL and model.jnt_limited[joint] and is_on(model, "limit", "constraint"):
        _set(builder, "cone_angle", added, float(model.jnt_range[joint].max()))


def note_shifted_armatures(model: Compiled, notes: Notes) -> None:
    is_off = np.linalg.norm(model.body_ipos[model.jnt_bodyid], axis=1) > _OFF_CENTRE
    chosen = (model.jnt_type == _FREE) * is_off * model.dof_armature[model.jnt_dofadr]
    text = "A free joint's armature acts at its body's centre of mass, and not at its origin."
    notes.add_if_any(Kind.CHANGED, text, names_of(model, "joint", chosen))


def _set(builder: newton.ModelBuilder, name: str, index: int, value: Any) -> None:
    attribute = builder.custom_attributes[f"steel:{name}"]
    attribute.values = attribute.values or {}
    attribute.values[index] = value
