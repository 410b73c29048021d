"""Puts a controller into a scene's loop, where forks, trials and copies of the world all get it."""

import math
import pickle
import traceback
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast
from weakref import WeakKeyDictionary

import steelviz
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.inputs.source import SceneError
from steelviz.sim.settings.options import RUN_OPTIONS
from steelviz.sim.stepping.scene_api import RunStage
from steelviz.sources.controllers.actuation import Actuation, RobotActuation
from steelviz.sources.controllers.controller import Controller, Memory
from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.controllers.joints import Input, JointTable
from steelviz.sources.robots.commands import commands_of, keep_commands
from steelviz_scenes import Scene, Stage
from steelviz_solver import OPTIONS

AnyScene = TypeVar("AnyScene", bound=Scene)

_KEY = "controller"
_OURS = Path(steelviz.__file__).parent
_FOR_A_CALL = 4000  # bytes that Python takes for the commands and for the memory's objects


@dataclass(frozen=True, eq=False)
class _Called:
    """The result of one call of a controller. History keeps it, so the next call gets a copy."""

    tick: int  # how many periods had passed
    memory: Memory


class _Binding(NamedTuple):
    table: JointTable
    inputs: dict[str, list[Input]]


class ControlLoop:
    """Replaces a scene's `on_step`. It runs that, and calls the controller whenever it is due."""

    def __init__(self, controller: Controller, actuation: Actuation, scene: Scene) -> None:
        self.controller = controller
        self._actuation, self._own = actuation, scene.on_step
        self._bindings: WeakKeyDictionary[Geometry, _Binding] = WeakKeyDictionary()

    def __call__(self, stage: Stage) -> None:
        seconds = self._period(stage)
        tick = math.floor((stage.time + INSTANT) / seconds) if seconds else stage.step
        last = cast(_Called | None, stage.memory.get(_KEY))
        is_due = last is None or last.tick != tick
        if is_due:
            self._call(stage, tick, {} if last is None else last.memory)
        self._actuation.step(stage, self._binding(stage).table, self._own, is_due)

    def idle_steps(self, stage: Stage) -> float:
        if not (seconds := self._period(stage)) or not isinstance(self._actuation, RobotActuation):
            return 0
        wait = (cast(_Called, stage.memory[_KEY]).tick + 1) * seconds - stage.time - 2 * INSTANT
        return min(max(math.ceil(wait / stage.dt) - 1, 0), self._actuation.driver.idle_steps(stage))

    def check(self, stage: Stage) -> Sequence[str]:
        """Raise `InputError` if the controller does not fit. Return what a user should know."""
        return self.controller.check(self._binding(stage).table)

    def _period(self, stage: Stage) -> float | None:
        period = self.controller.period
        return cast(float | None, stage.values[period] if isinstance(period, str) else period)

    def _call(self, stage: Stage, tick: int, kept: Memory) -> None:
        table, inputs = self._binding(stage)
        controls = {option.name: stage.values[option.name] for option in self.controller.controls}
        robot = RobotHandle(stage, table, controls, commands_of(stage), inputs)
        name = self.controller.path.name
        try:
            memory = deepcopy(kept)
        except Exception as error:
            raise SceneError(f"the memory of {name} cannot be copied: {one_line(error)}") from error
        try:
            self.controller.control(robot, memory)
        except (Exception, SystemExit) as error:
            raise _failure(self.controller.path, error) from error
        cast(Memory, stage.memory)[_KEY] = _Called(tick, memory)
        keep_commands(stage, robot.commands())
        cast(RunStage, stage).signals.count_kept(_FOR_A_CALL + _size(memory))

    def _binding(self, stage: Stage) -> _Binding:
        geometry = cast(RunStage, stage).geometry
        if geometry not in self._bindings:  # a copy, or the entry would keep its own key alive
            table = self._actuation.table(stage, replace(geometry))
            self._bindings[geometry] = _Binding(table, {})
        return self._bindings[geometry]


def with_controller(scene: AnyScene, controller: Controller, actuation: Actuation) -> AnyScene:
    taken = {*OPTIONS, *(option.name for option in (*RUN_OPTIONS, *scene.controls))}
    for option in controller.controls:
        if option.name in taken:
            name = controller.path.name
            raise InputError(f"{name}: its control {option.name!r} has a name that is taken")
    return replace(
        scene,
        controls=[*controller.controls, *scene.controls],
        on_step=ControlLoop(controller, actuation, scene),
        files=(*scene.files, *controller.files),
        seconds=max(scene.seconds, controller.seconds),
    )


def _size(memory: Memory) -> int:
    """Estimate the memory's size in bytes. The pickle is only measured, and never loaded."""
    with suppress(Exception):
        return len(pickle.dumps(memory)) if memory else 0
    return 0


def _failure(path: Path, error: BaseException) -> SceneError:
    name = path.name
    if path.suffix.lower() != ".py":  # a policy or a table, whose messages are whole
        return SceneError(f"{name}: {' '.join(str(error).split())}")
    told = traceback.TracebackException.from_exception(error)
    told.stack[:] = [each for each in told.stack if not Path(each.filename).is_relative_to(_OURS)]
    lines = [each.lineno for each in told.stack if Path(each.filename).name == name]
    where = f"{name}, line {lines[-1]}," if lines else name  # it may import its function
    what = one_line(cast(Any, error))
    return SceneError(f"{where} raised {what}", "".join(told.format()).rstrip())
