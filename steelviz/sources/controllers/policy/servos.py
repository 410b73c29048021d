"""Gives a robot the servos and the start pose that its policy was trained with."""

from collections.abc import Sequence
from dataclasses import replace

from steelviz.sources.controllers.policy.joint_order import JointOrder
from steelviz.sources.controllers.policy.spec import Floats
from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, Range, clamp
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import Dof, scalar_dofs


def actuated_joints(actuators: Sequence[Actuator], dofs: Sequence[Dof]) -> list[str]:
    """The joints that have an actuator of their own, in the order of the actuators."""
    names = {dof.index: dof.name for dof in dofs}
    own = (each for each in actuators if each.name and len(each.dofs) == 1 and not each.is_ours)
    return list(dict.fromkeys(names[each.dofs[0]] for each in own if each.dofs[0] in names))


def fit_servos(imported: Imported, order: JointOrder, default: Floats, policy: str) -> None:
    """Give the robot the policy's servos and start pose.

    Each servo replaces the joint's own actuator, and keeps that actuator's force limit.
    """
    dofs = {dof.name: dof for dof in scalar_dofs(imported.builder)}
    pose = {dofs[name].coord: float(q) for name, q in zip(order.joints, default, strict=True)}
    servos = {}
    for joint, kp, kv in zip(order.driven, order.stiffness, order.damping, strict=True):
        dof = dofs[order.joints[joint]]
        servos[dof.index] = Actuator(
            name=dof.name,
            dofs=(dof.index,),
            gain=float(kp),
            kp=float(kp),
            kv=float(kv),
            start=pose[dof.coord],
        )
    left, replaced = dict(sorted(servos.items())), set()
    for index, old in enumerate(imported.actuators):
        if len(old.dofs) == 1 and old.dofs[0] in servos:
            replaced.add(index)
            new = left.pop(old.dofs[0], Actuator(name="", dofs=old.dofs, gain=0.0))
            imported.actuators[index] = replace(
                new, force_range=_joint_range(_taken_out(imported, old))
            )
    imported.actuators += left.values()
    imported.builder.joint_q[:] = _posed(imported.builder.joint_q, pose)
    imported.keyframes[:] = [
        replace(
            key,
            joint_q=_posed(key.joint_q, pose),
            controls={i: u for i, u in key.controls.items() if i not in replaced},
        )
        for key in imported.keyframes
    ]
    text = f"These joints have the servos and the start pose of {policy}, which takes them in this "
    imported.notes.add(Kind.CHANGED, f"{text}order ({order.origin}).", *order.joints)


def _taken_out(imported: Imported, old: Actuator) -> Actuator:
    """Switch off an actuator that the solver works out itself, and return it with its range."""
    if old.table_input is None:
        return old
    ranges = imported.builder.custom_attributes["steel:actuator_force_range"].values
    (least, most), ranges[old.table_input.entry] = ranges[old.table_input.entry], (0.0, 0.0)
    return replace(old, force_range=(least, most))


def _posed(joint_q: Sequence[float], pose: dict[int, float]) -> list[float]:
    return [pose.get(coord, q) for coord, q in enumerate(joint_q)]


def _joint_range(old: Actuator) -> Range:
    """The forces at the joint that an actuator can give. A motor's control bounds them too."""
    bounds = old.force_range
    if not old.is_servo and old.gain and old.control_range != UNBOUNDED:
        low, high = (clamp(old.gain * u + old.bias, bounds) for u in old.control_range)
        bounds = low, high
    low, high = sorted(old.gears[0] * force for force in bounds)
    return low, high
