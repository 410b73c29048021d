"""A scene's own controllers, as a source of inputs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from steelviz.sim.errors import one_line
from steelviz.sim.inputs.source import Driven, DrivenScene, InputSource, SceneError
from steelviz.sim.state.mutations import ModelEdit, Mutation
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage


@dataclass(frozen=True)
class PacedController:
    """An `on_step` that can tell for how many of the next steps a call would do nothing."""

    act: Callable[[Stage], None]
    idle_steps: Callable[[Stage], float]  # asked just after a call

    def __call__(self, stage: Stage) -> None:
        self.act(stage)


def idle_steps(on_step: Callable[[Stage], None] | None, stage: Stage) -> float:
    """Ask an `on_step`. One that has no `idle_steps` is called on every step."""
    if on_step is None:
        return math.inf
    return float(on_step.idle_steps(stage)) if hasattr(on_step, "idle_steps") else 0


class SceneInputs(InputSource):
    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def on_frame(self, simulation: Driven) -> None:
        _call("on_frame", self._scene.on_frame, simulation)

    def before_step(self, simulation: Driven) -> None:
        _call("on_step", self._scene.on_step, simulation)

    def idle_steps(self, simulation: Driven) -> float:
        return idle_steps(self._scene.on_step, simulation.stage)


def sources_of(scene: Scene) -> tuple[InputSource, ...]:
    """Return a scene's input sources, in the order in which they act.

    The last one's capabilities are those of the run.
    """
    own = SceneInputs(scene)
    return (own, scene.inputs) if isinstance(scene, DrivenScene) else (own,)


def _call(name: str, controller: Callable[[Stage], None] | None, simulation: Driven) -> None:
    if controller is None:
        return
    known = len(simulation.mirror.journal)
    try:
        controller(simulation.stage)
    except SceneError:
        raise
    except Exception as error:
        raise SceneError(f"the scene's {name} failed: {one_line(error)}") from error
    if simulation.clock.step == 0:
        _put_edits_on_top(simulation, simulation.mirror.journal[known:])
    simulation.dragger.reclaim()


def _put_edits_on_top(simulation: Driven, mutations: Sequence[Mutation]) -> None:
    """What a scene sets before its first step is part of its model, so the user's edits win."""
    if arrays := {mutation.array for mutation in mutations if isinstance(mutation, ModelEdit)}:
        editor = simulation.editor
        edits = [edit for edit in editor.plan({}, simulation.settings) if edit.array in arrays]
        if flags := editor.make(edits):
            simulation.engine.notify(flags)
