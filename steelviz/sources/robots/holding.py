"""Servos of our own, for the joints that a file leaves without one."""

import math

import numpy as np

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, clamp
from steelviz.sources.robots.extent import Extent
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of
from steelviz.sources.robots.skeleton import FLOATING, scalar_dofs, subtrees, tree_joints
from steelviz.sources.robots.tendons import spanned_dofs

_GRAVITY = 9.81  # m/s²; gains don't follow the file's, which may be zero
_SAG = 0.005  # rad, or that share of the model's size, under the worst load of gravity
_LAGS = (0.05, 0.3)  # s, the range of kd/kp


def holding_servos(imported: Imported, extent: Extent, with_controls: bool) -> list[Actuator]:
    """Make servos that hold the start pose, for the joints that have none.

    Where the file has motors, only their joints are held: the others are meant to be passive.
    """
    builder = imported.builder
    named = [actuator for actuator in imported.actuators if actuator.name]
    spanned = spanned_dofs(builder)
    moved = [(each, each.dofs if each.tendon is None else spanned[each.tendon]) for each in named]
    driven = {dof for _, dofs in moved for dof in dofs}
    served = {dof for actuator, dofs in moved if actuator.is_servo for dof in dofs}
    carried, mass = subtrees(builder), np.array(builder.body_mass)
    moment = np.array([np.trace(inertia_of(builder, body)) / 2.0 for body in range(len(mass))])
    afloat = np.zeros(len(mass))  # a leg bears the whole of a robot that is not bolted down
    for joint in tree_joints(builder):
        if builder.joint_type[joint] in FLOATING:
            tree = carried[builder.joint_child[joint]]
            afloat[tree] = mass[tree].sum()

    taken = {actuator.name for actuator in named}  # a motor often has its joint's name
    servos = []
    for dof in scalar_dofs(builder):
        is_passive = bool(driven) and dof.index not in driven
        if is_passive or dof.index in served or builder.joint_mimic_joint[dof.joint] >= 0:
            continue
        child = builder.joint_child[dof.joint]
        beyond = carried[child]
        weight = _GRAVITY * max(mass[beyond].sum(), afloat[child])
        if dof.slides:
            inertia, kp = mass[beyond].sum(), weight / (_SAG * (extent.size or 1.0))
        else:
            pivot = extent.poses[child].point(builder.joint_X_c[dof.joint][:3])
            arms = np.square(extent.centres[beyond] - pivot).sum(axis=1)
            inertia = mass[beyond] @ arms + moment[beyond].sum()
            kp = weight * math.sqrt(inertia / (mass[beyond].sum() or 1.0)) / _SAG
        limits = (builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index])
        inertia += builder.joint_armature[dof.index]
        # At its force limit a servo must start to brake early, or it overshoots again and again.
        effort = max(map(abs, imported.force_ranges.get(dof.index, UNBOUNDED)))
        braking = math.sqrt(inertia * (0.1 * extent.size if dof.slides else 1.0) / effort)
        has_control = with_controls and dof.name not in taken
        servos.append(
            Actuator(
                name=dof.name if has_control else "",
                dofs=(dof.index,),
                gain=kp,
                kp=kp,
                kv=max(2.0 * math.sqrt(kp * inertia), clamp(braking, _LAGS) * kp),
                control_range=limits if has_control else UNBOUNDED,
                is_ours=True,
            )
        )
    return servos
