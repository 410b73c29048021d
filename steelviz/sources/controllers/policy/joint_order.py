"""Matches a policy's joints with a robot's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steelviz.sim.errors import InputError
from steelviz.sources.controllers.policy.spec import Floats, PolicySpec
from steelviz_solver.option import suggest

# How Unitree numbers the motors of its quadrupeds, whose files often begin with the left leg.
_LEGS = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]
_SIDE = re.compile(r"(?i)left|right")


@dataclass(frozen=True)
class JointOrder:
    joints: Sequence[str]  # the robot's, in the policy's order
    driven: Sequence[int]  # those of them that get a servo
    acted: Sequence[int]  # and those that get an action
    stiffness: Floats  # for each driven joint
    damping: Floats
    origin: str  # where the order comes from, for the user to check


def match_joints(spec: PolicySpec, joints: Sequence[str], actuated: Sequence[str]) -> JointOrder:
    """Find the robot's joint and the gains for each of the policy's joints.

    `joints` and `actuated` are the robot's, each in its file's order.
    """
    count, gains = len(spec.default), len(spec.stiffness)
    if len(spec.damping) != gains:
        raise InputError(f"it has {gains} values of stiffness, and {len(spec.damping)} of damping")
    if spec.joint_names is not None:
        names, origin = [_named(name, joints) for name in spec.joint_names], "by their names"
    else:
        names, origin = _numbered(spec, joints, actuated)
    driven, picked = list(range(count)), list(range(count))
    if spec.motors is not None and _has_gains_by_motor(spec, names):
        picked, origin = list(spec.motors), f"{origin}; the gains are listed by motor"
    elif gains != count:
        driven = [index for index, name in enumerate(names) if name in actuated]
        if len(driven) != gains:
            raise InputError(f"it has {count} joints, and gains for {gains}")
        picked = list(range(gains))
    acted = driven if spec.action_joints is None else spec.action_joints
    return JointOrder(names, driven, acted, spec.stiffness[picked], spec.damping[picked], origin)


def _named(name: str, joints: Sequence[str]) -> str:
    """Return the robot's joint of this name. Either name may have a path before it."""
    last = name.rpartition("/")[2]
    found = [name] if name in joints else [j for j in joints if j.rpartition("/")[2] == last]
    if len(found) != 1:
        raise InputError(f"the robot has no joint {name!r}{suggest(name, joints)}")
    return found[0]


def _numbered(
    spec: PolicySpec, joints: Sequence[str], actuated: Sequence[str]
) -> tuple[list[str], str]:
    count = len(spec.default)
    numbers = range(count) if spec.motors is None else spec.motors
    if spec.motors is not None and sorted(joints) == sorted(_LEGS):
        motors, how = _LEGS, "as Unitree numbers a quadruped's"
    elif actuated and list(actuated) != list(joints):
        motors, how = list(actuated), "in the order of the robot's actuators"
    else:
        motors, how = list(joints), "in the order of the robot's joints"
    # A robot with fewer motors than its family's numbers leaves gaps in them.
    ranks = {number: rank for rank, number in enumerate(sorted(numbers))}
    if len(motors) == count:
        names = [motors[ranks[number]] for number in numbers]
    elif max(numbers) < len(motors) and max(numbers) >= count:
        names = [motors[number] for number in numbers]
    else:
        raise InputError(
            f"it is for {count} joints, and the robot has {len(motors)}. "
            "If it drives only some, list them as joint_names in the YAML"
        )
    return names, f"by number, with the motors {how}; joint_names in the YAML can say otherwise"


def _has_gains_by_motor(spec: PolicySpec, names: Sequence[str]) -> bool:
    """Guess whether the gains are listed by motor, and not by joint.

    Unitree's exporter for Isaac Lab lists them by motor, and that for mjlab by joint. The file does
    not say which wrote it, but a robot's left and right joints have the same gains.
    """
    assert spec.motors is not None
    if max(spec.motors) >= len(spec.stiffness):
        return False
    if len(spec.stiffness) != len(names):
        return True

    def is_symmetric(gains: Floats) -> bool:
        first: dict[str, float] = {}
        pairs = zip(names, gains.tolist(), strict=True)
        return all(first.setdefault(_SIDE.sub("", name), gain) == gain for name, gain in pairs)

    return not is_symmetric(spec.stiffness) and is_symmetric(spec.stiffness[np.array(spec.motors)])
