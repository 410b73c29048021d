"""The controls of the attached controller, and the keys that steer a velocity command."""

import math
from enum import IntEnum
from typing import cast

from steelviz.protocol.state import VariantState
from steelviz.sources.robots.groups import CONTROLLER
from steelviz.workbench.workbench import Workbench
from steelviz_solver import Option

_NO_RANGE = 1e12  # the bounds of a control whose file gives none
_DIGITS = 6  # so that steps up and down come back to zero


class Axis(IntEnum):
    FORWARD, LEFT, TURN = range(3)


_NAMES = (("lin_vel_x", "vx"), ("lin_vel_y", "vy"), ("ang_vel_z", "yaw_rate"))
_STEPS = (0.1, 0.1, 0.2)  # m/s, m/s and rad/s, for one press of a key


def controls_of(bench: Workbench) -> list[Option]:
    """Return the controller's controls. A saved run lists those it had, but they do nothing."""
    if bench.variant is None or bench.request is None or bench.request.controller is None:
        return []
    return [option for option in bench.variant.options.values() if option.group == CONTROLLER]


def velocity_command(bench: Workbench) -> dict[Axis, Option]:
    """Return those of the controller's controls that keys can steer."""
    numbers = [option for option in controls_of(bench) if option.type is float]
    return {axis: option for axis in Axis for option in numbers if option.name in _NAMES[axis]}


def slider_span(option: Option, value: float) -> tuple[float, float]:
    """Return a slider's ends. With no range given, they lie at twice the default, or farther out
    once a larger value has been typed.
    """
    if option.high < _NO_RANGE or option.low > -_NO_RANGE:
        return option.low, option.high
    reach = 2.0 * abs(cast(float, option.default)) or 1.0
    if any(option.name in names for names in _NAMES):
        reach = max(reach, 1.0)
    if abs(value) > reach:
        reach *= 2.0 ** math.ceil(math.log2(abs(value) / reach))
    return -reach, reach


class Steering:
    """Changes the velocity command of the focused run, as edits that can be undone."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._sent: dict[tuple[int, str], float] = {}  # what the snapshot may not show yet

    def nudge(self, axis: Axis, sign: int) -> None:
        """Change one part of the command by a step. It stays until it is changed again."""
        variant, option = self._bench.variant, velocity_command(self._bench).get(axis)
        if variant and option:
            value = round(self._value(variant, option) + sign * _STEPS[axis], _DIGITS)
            self._send({option: value})

    def stop(self) -> None:
        self._send(dict.fromkeys(velocity_command(self._bench).values(), 0.0))

    def _value(self, variant: VariantState, option: Option) -> float:
        if not self._bench.editor.editing:
            self._sent.clear()
        shown = cast(float, variant.frame.settings[option.name])
        return self._sent.get((variant.key, option.name), shown)

    def _send(self, wanted: dict[Option, float]) -> None:
        values = {o.name: min(max(value, o.low), o.high) + 0.0 for o, value in wanted.items()}
        self._sent |= {(self._bench.key, name): value for name, value in values.items()}
        self._bench.editor.edit(values)
