"""Servos of our own, for the joints that a file leaves without one."""

import math

import newton
import numpy as np

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, clamp
from steelviz.sources.robots.extent import Extent
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import FLOATING, scalar_dofs, subtrees, tree_joints
from steelviz.sources.robots.tendons import spanned_dofs

_GRAVITY = 9.81  # m/s²; gains don't follow the file's, which may be zero
_SAG = 0.005  # rad, or that share of the model's size, under the worst load of gravity
_LAGS = (0.05, 0.3)  # s, the range of kd/kp


class _Loads:
    """What each joint of a model has to move and to bear at the start."""

    def __init__(self, builder: newton.ModelBuilder, extent: Extent) -> None:
        self._builder, self._extent = builder, extent
        self._carried, self._mass = subtrees(builder), np.array(builder.body_mass)
        traces = [np.trace(inertia_of(builder, body)) for body in range(builder.body_count)]
        self._moment = np.array(traces) / 2.0
        # A leg bears the whole of a robot that is not bolted down.
        self._afloat = np.zeros(builder.body_count)
        for joint in tree_joints(builder):
            if builder.joint_type[joint] in FLOATING:
                tree = self._carried[builder.joint_child[joint]]
                self._afloat[tree] = self._mass[tree].sum()

    def inertia_and_gain(self, joint: int, slides: bool) -> tuple[float, float]:
        extent, child = self._extent, self._builder.joint_child[joint]
        beyond = self._carried[child]
        mass = self._mass[beyond]
        weight = _GRAVITY * max(mass.sum(), self._afloat[child])
        if slides:
            return mass.sum(), weight / (_SAG * (extent.size or 1.0))
        pivot = extent.poses[child].point(self._builder.joint_X_c[joint][:3])
        arms = np.square(extent.centres[beyond] - pivot).sum(axis=1)
        inertia = mass @ arms + self._moment[beyond].sum()
        return inertia, weight * math.sqrt(inertia / (mass.sum() or 1.0)) / _SAG


def hold_ball_joints(
    builder: newton.ModelBuilder, imported: Imported, extent: Extent, notes: Notes
) -> None:
    """Give each ball joint a spring about its start, as it can have no drive.

    Where the file has actuators, its ball joints are driven by them or meant to be passive.
    """
    if not all(actuator.is_ours for actuator in imported.actuators):
        return
    loads, passive = _Loads(builder, extent), builder.custom_attributes["steel:passive_forces"]
    for joint in tree_joints(builder):
        if builder.joint_type[joint] != newton.JointType.BALL:
            continue
        inertia, kp = loads.inertia_and_gain(joint, slides=False)
        dof, coord = builder.joint_qd_start[joint], builder.joint_q_start[joint]
        for index in range(dof, dof + 3):
            builder.joint_stiffness[index] = float(kp)
            builder.joint_damping[index] += float(max(2.0 * math.sqrt(kp * inertia), _LAGS[0] * kp))
        builder.joint_rest_q[coord : coord + 4] = builder.joint_q[coord : coord + 4]
        passive.values = {**(passive.values or {}), joint: True}
        text = "A spring holds each ball joint at its start, with no limit on its torque."
        notes.add(Kind.GUESSED, text, builder.joint_label[joint])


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
    loads = _Loads(builder, extent)
    taken = {actuator.name for actuator in named}  # a motor often has its joint's name
    servos = []
    for dof in scalar_dofs(builder):
        is_passive = bool(driven) and dof.index not in driven
        if is_passive or dof.index in served or builder.joint_mimic_joint[dof.joint] >= 0:
            continue
        inertia, kp = loads.inertia_and_gain(dof.joint, dof.slides)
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
