"""The joints and actuators that a controller can name."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelviz.sim.data.geometry import Geometry
from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.skeleton import Dof
from steelviz_solver.option import suggest

_SCALAR = ("prismatic", "revolute", "d6")


class Input(NamedTuple):
    """The destination of a value: an actuator's control, as scale·value + offset, or a target."""

    name: str
    actuator: int | None
    dof: Dof | None = None  # set where the value is that DOF's position
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, eq=False)
class JointTable:
    geometry: Geometry
    actuators: Sequence[Actuator]
    force_ranges: Mapping[int, Range] = field(default_factory=dict)  # by DOF, in a saved run

    @cached_property
    def dofs(self) -> dict[str, Dof]:
        """Each slide and hinge by its name, in the file's order."""
        joints, found = self.geometry.joints, {}
        for joint in np.flatnonzero(np.isin(joints.kind, _SCALAR) & ~joints.closes_loop).tolist():
            first, coord = int(joints.qd_start[joint]), int(joints.q_start[joint])
            count = int(joints.qd_start[joint + 1]) - first
            for k in range(count):
                name = joints.label[joint] if count == 1 else f"{joints.label[joint]}[{k}]"
                found[name] = Dof(name, joint, first + k, coord + k, k < joints.linear_dofs[joint])
        return found

    @cached_property
    def named_actuators(self) -> dict[str, int]:
        return {each.name: index for index, each in enumerate(self.actuators) if each.name}

    def inputs(self, pattern: str) -> list[Input]:
        """What `robot.set` sets under this name: actuators if it names any, and else joints."""
        actuators = self.named_actuators
        if pattern in actuators or pattern not in self.dofs:
            names = _matching(list(actuators), pattern)
            if names:
                return [Input(name, actuators[name], self._held(actuators[name])) for name in names]
        return [self.target_of(dof) for dof in self.joints(pattern, "actuator or joint")]

    def joints(self, pattern: str, noun: str = "joint") -> list[Dof]:
        if names := _matching(list(self.dofs), pattern):
            return [self.dofs[name] for name in names]
        known = [*self.dofs, *(self.named_actuators if noun != "joint" else ())]
        raise LookupError(f"there is no {noun} {pattern!r}{suggest(pattern, known)}")

    def target_of(self, dof: Dof) -> Input:
        """Return the input that sets a joint's target: its position servo, if it has one."""
        for index, servo in enumerate(self.actuators):
            if servo.dofs == (dof.index,) and servo.kp and servo.gain and not servo.integrates:
                # At rest, gain·u + bias = kp·gear·q.
                scale = servo.kp * servo.gears[0] / servo.gain
                return Input(dof.name, index, dof, scale, -servo.bias / servo.gain)
        return Input(dof.name, None, dof)

    def _held(self, index: int) -> Dof | None:
        """The DOF whose position is this actuator's control."""
        for dof in self.dofs.values():
            if self.actuators[index].dofs == (dof.index,):
                target = self.target_of(dof)
                is_plain = math.isclose(target.scale, 1.0) and not target.offset
                return dof if target.actuator == index and is_plain else None
        return None


def _matching(names: Sequence[str], pattern: str) -> list[str]:
    """Return the names that match a pattern. Only `*` is special, and an exact name wins."""
    if pattern in names:
        return [pattern]
    expression = re.compile(".*".join(map(re.escape, re.split(r"\*+", pattern))), re.DOTALL)
    return [name for name in names if expression.fullmatch(name)]
