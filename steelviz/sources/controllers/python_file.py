"""A controller that is a Python file, with `control(robot, memory)`, `PERIOD` and `CONTROLS`."""

import math
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

from steelviz.sim.engines.device import find_device
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.controller import Controller, Memory
from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.robots.groups import CONTROLLER
from steelviz.sources.scripts.script_thread import ScriptThread
from steelviz_solver import Option

_LARGE = 1e12
_FORM = "a number, True or False, or (default, low, high)"


def read_python(path: Path) -> Controller:
    """Load a Python controller. The file and the modules beside it are read anew on every call."""
    program = ScriptThread(path, (), "__controller__", {}, find_device("cpu"))
    program.resume(lambda _: None)
    assert program.ending is not None
    if program.ending.failed:
        raise program.ending.as_error()
    names, environment = vars(program.module), program.environment
    function, period = names.get("control"), names.get("PERIOD") or 0.0
    if not callable(function):
        raise InputError(f"{path.name} has no function control(robot, memory)")
    if not (isinstance(period, Real) and 0.0 <= float(period) < math.inf):
        raise InputError(f"{path.name}: PERIOD is the seconds between calls, not {period!r}")
    if not isinstance(controls := names.get("CONTROLS", {}), Mapping):
        raise InputError(f"{path.name}: CONTROLS must be a dict, from a name to {_FORM}")

    def control(robot: RobotHandle, memory: Memory) -> None:
        environment.enter()  # it finds its own modules, and prints to standard error
        try:
            function(robot, memory)
        finally:
            environment.leave()

    options = [_option(path, name, value) for name, value in controls.items()]
    return Controller(path, control, float(period), options, environment.files)


def _option(path: Path, name: Any, value: Any) -> Option:
    text = f"A control of {path.name}."
    if not isinstance(name, str) or not name:
        raise InputError(f"{path.name}: the names in CONTROLS must be text, not {name!r}")
    if isinstance(value, bool):
        return Option(name, value, text, group=CONTROLLER)
    numbers = value if isinstance(value, tuple | list) else (value, -_LARGE, _LARGE)
    if len(numbers) == 3 and all(isinstance(number, Real) for number in numbers):
        default, low, high = map(float, numbers)
        if -_LARGE <= low <= default <= high <= _LARGE:
            return Option(name, default, text, low=low, high=high, group=CONTROLLER)
    raise InputError(f"{path.name}: CONTROLS[{name!r}] must be {_FORM}, not {value!r}")
