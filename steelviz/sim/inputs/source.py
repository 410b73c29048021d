"""The interface of whatever drives a run: a scene's code, a script or a recording."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.clock import StepClock
from steelviz.sim.drag.dragger import Dragger
from steelviz.sim.engines.engine import Engine
from steelviz.sim.model.apply_overrides import ModelEditor
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.mutations import Mutation
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage


class SceneError(Exception):
    """A controller, a metric or a source of inputs has failed. The run stops with this message."""

    def __init__(self, message: str, traceback: str = "") -> None:
        super().__init__(message)
        self.traceback = traceback  # of a user's own code


class Driven(Protocol):
    """The simulation, as a source of inputs sees it. History records every change made to it."""

    settings: Settings
    mirror: HostMirror
    engine: Engine
    clock: StepClock
    dragger: Dragger
    editor: ModelEditor

    @property
    def stage(self) -> Stage: ...

    def configure(self, settings: Settings) -> None: ...

    def perform(self, mutations: Iterable[Mutation]) -> None: ...


class InputSource(Protocol):
    """Acts on a simulation around each new step. A subclass overrides only what it needs.

    A run and its forks share one source, so it keeps no state of theirs: that belongs in
    `stage.memory`. It is not called when a past step is solved again.
    """

    capabilities: Capabilities = Capabilities()

    @property
    def end(self) -> float | None:
        """The time in seconds up to which it holds inputs, or None if it computes them."""
        return None

    def own_model(self) -> HostMirror | None:
        """A new model in its starting state, or None where the scene builds the model."""
        return None

    def check_start(self) -> None:
        """Raise `InputError` if a run can no longer start from the beginning."""
        return

    def starting_settings(self, settings: Settings, time: float) -> Settings:
        """The settings that a run has at this time, less the changes that this source made."""
        return settings

    def steps_left(self, time: float, dt: float) -> int | None:
        """How many steps a run can take from this time, or None if there is no limit."""
        return None

    def on_frame(self, simulation: Driven) -> None:
        """Act at the scene's frame rate, just before a sample is taken."""
        return

    def before_step(self, simulation: Driven) -> None:
        """Apply the inputs of the step that begins now."""
        return

    def idle_steps(self, simulation: Driven) -> float:
        """For how many steps after the one that begins now it has nothing to do, frames aside.

        Of those steps and this one, only the last is sure to be followed by `after_step`.
        """
        return 0

    def contacts(self, simulation: Driven) -> Packed | None:
        """The contacts for that step, or None to let the engine find them."""
        return None

    def after_step(self, simulation: Driven) -> None:
        """Apply what follows the step that has just ended."""
        return


@dataclass(frozen=True, kw_only=True)
class DrivenScene(Scene):
    """A scene with a source of inputs, which acts after the scene's own controllers."""

    inputs: InputSource
