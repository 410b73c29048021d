"""Attaches a controller to a robot's file, to a scene, or again to a saved run."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from steelviz.formats.saved.lesson import REPLAYS
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.errors import InputError
from steelviz.sim.inputs.recorded import Holds, RecordedInputs
from steelviz.sim.inputs.restarting import as_driven
from steelviz.sim.inputs.source import Driven, DrivenScene
from steelviz.sim.run import Run
from steelviz.sim.state import file_inputs
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.mutations import Mutation, Write
from steelviz.sources.controllers.actuation import DirectActuation, RobotActuation
from steelviz.sources.controllers.controller import Controller
from steelviz.sources.controllers.loop import ControlLoop, with_controller
from steelviz.sources.robots.groups import CONTROLLER
from steelviz.sources.robots.robot import RobotScene, robot_scene
from steelviz_scenes import Scene

_CONTROLS = ("joint_target_q", "joint_target_qd", "joint_f", file_inputs.IN_CHARGE)


def controlled_robot(
    path: Path, controller: Controller, arguments: Sequence[str] = ()
) -> RobotScene:
    scene = robot_scene(path, controller.refit, arguments)
    return with_controller(scene, controller, RobotActuation(scene.robot.driver))


def controlled_scene(scene: Scene, controller: Controller) -> Scene:
    return with_controller(scene, controller, DirectActuation())


def controlled_recording(controller: Controller, scene: DrivenScene) -> DrivenScene:
    """Put a controller in place of a saved run's recorded controls. Drags and the rest stay."""
    assert isinstance(scene.inputs, RecordedInputs)
    names = {option.name for option in controller.controls}
    scene = replace(
        scene,
        controls=[c for c in scene.controls if c.name not in names or c.group != CONTROLLER],
        inputs=_WithoutControls(scene.inputs),
        saved_data=as_driven(scene),
        notes=tuple(note for note in scene.notes if note != REPLAYS),
    )
    is_mjcf = bool(scene.saved_data.get(file_inputs.WIDTH))
    return with_controller(
        scene, controller, DirectActuation(scene.saved_data.get("actuators"), is_mjcf)
    )


def fitted(run: Run) -> Run:
    """Check that a run's controller fits its model, store the controller's notes, and return it."""
    loop = run.scene.on_step
    assert isinstance(loop, ControlLoop)
    if copies_of(run.geometry) > 1:
        raise InputError("a controller cannot be attached to a saved run of several worlds")
    run.controller_notes = tuple(loop.check(run.simulation.stage))
    return run


class _WithoutControls(RecordedInputs):
    def __init__(self, inputs: RecordedInputs) -> None:
        self._inputs, self._end = inputs, inputs.end
        self.capabilities = replace(inputs.capabilities, replays_inputs=False)

    def contacts(self, simulation: Driven) -> Packed | None:
        return self._inputs.contacts(simulation)

    def before(self, start: float, end: float, holds: Holds | None = None) -> Iterator[Mutation]:
        return _others(self._inputs.before(start, end, holds))

    def after(self, end: float) -> Iterator[Mutation]:
        return _others(self._inputs.after(end))


def _others(mutations: Iterable[Mutation]) -> Iterator[Mutation]:
    return (each for each in mutations if not (isinstance(each, Write) and each.array in _CONTROLS))
