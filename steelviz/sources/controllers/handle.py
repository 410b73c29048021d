"""The `robot` argument of a controller's function."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sources.controllers.joints import Input, JointTable
from steelviz.sources.robots.actuator import clamp
from steelviz.sources.robots.commands import Commands
from steelviz_scenes import Stage
from steelviz_solver import Value


class RobotHandle:
    """Gives a controller one world for one call.

    What it sets takes effect when the call returns.
    """

    def __init__(
        self,
        stage: Stage,
        table: JointTable,
        controls: Mapping[str, Value],
        before: Commands,
        inputs: dict[str, list[Input]],
    ) -> None:
        self.time, self.dt, self.controls = stage.time, stage.dt, controls
        self.stage, self.table = stage, table
        self._inputs = inputs  # by pattern; it is kept between calls, since matching is slow
        self._controls, self._targets = dict(before.controls), dict(before.targets)
        self._forces: dict[int, float] = {}

    @property
    def joints(self) -> list[str]:
        """The names of the slides and hinges, in the order of `joint:*:position`."""
        return list(self.table.dofs)

    @property
    def actuators(self) -> list[str]:
        """The names that `set("*", ...)` takes, in its order."""
        return [each.name for each in self.table.inputs("*")]

    def signal(self, name: str) -> Any:
        """The present value of a signal: a float, or a NumPy array."""
        return self.stage.signal(name)

    def set(self, name: str, values: ArrayLike) -> None:
        """Set an actuator's control or a joint's target, until it is set again."""
        if name not in self._inputs:
            self._inputs[name] = self.table.inputs(name)
        inputs = self._inputs[name]
        for each, value in zip(inputs, _numbers("set", name, values, len(inputs)), strict=True):
            self.set_input(each, value)

    def set_input(self, where: Input, value: float) -> None:
        if where.actuator is not None:
            control = where.scale * value + where.offset
            bounds = self.table.actuators[where.actuator].control_range
            self._controls[where.actuator] = clamp(control, bounds)
        elif where.dof is not None:
            self._targets[where.dof.coord] = value

    def apply(self, name: str, forces: ArrayLike) -> None:
        """Apply a force or a torque at a joint, until the next call."""
        dofs = self.table.joints(name)
        for dof, force in zip(dofs, _numbers("apply", name, forces, len(dofs)), strict=True):
            self._forces[dof.index] = force

    def log(self, name: str, value: ArrayLike) -> None:
        """Record a value as the signal `log:NAME`."""
        self.stage.log(name, value)

    def commands(self) -> Commands:
        return Commands(self._controls, self._targets, self._forces)


def _numbers(verb: str, name: str, values: ArrayLike, count: int) -> list[float]:
    """Return `count` finite numbers from `values`. A single number is used for all."""
    array = np.asarray(values, dtype=np.float64)
    if array.ndim and array.size != count:
        raise ValueError(f"robot.{verb}({name!r}) takes {count} values, and got {array.size}")
    if not np.isfinite(array).all():
        raise ValueError(f"robot.{verb}({name!r}) got a value that is not finite")
    numbers: list[float] = np.broadcast_to(array.ravel(), count).tolist()
    return numbers
