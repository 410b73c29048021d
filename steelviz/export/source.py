"""What is exported: a run's scene and settings, from which fresh runs can be started."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sim.settings.overrides import COLLIDE, RANDOM, field_of, is_edit
from steelviz.sim.stepping.spec import RunSpec
from steelviz.sources.controllers.attaching import controlled_robot
from steelviz.sources.controllers.controller import Controller
from steelviz.sources.controllers.loop import ControlLoop
from steelviz.sources.robots.robot import Robot, RobotScene, robot_scene
from steelviz.sources.sandbox.arrangement import Arranged
from steelviz_scenes import Scene


@dataclass(frozen=True, eq=False)
class ExportSource:
    """It holds nothing of a live run, which may go on while the export is made."""

    spec: RunSpec
    scene: Scene  # with one variant
    settings: Settings
    robot: Robot | None  # whose own file is written; None for a whole scene
    recording: Run | None = None  # a fork, where the scene cannot be built again

    @classmethod
    def of(cls, run: Run, whole_scene: bool | None = None) -> "ExportSource":
        """By default the whole scene is taken, unless it is just a robot's file."""
        if not run.capabilities.has_model:
            raise InputError("a replay has poses only, and no model to export")
        spec, settings = run.spec, dict(run.settings)
        if run.capabilities.replays_inputs or run.capabilities.follows_script:
            return cls(spec, run.scene, settings, None, run.fork(run.start))
        scene, variant = run.scene, spec.variant
        is_robot = isinstance(scene, RobotScene)
        if isinstance(variant, Arranged):
            arranged = replace(variant.arrangement, copies=variant.arrangement.opened_copies)
            whole_scene = not arranged.is_as_opened if whole_scene is None else whole_scene
            if is_robot and not whole_scene:
                arranged = arranged.opened
            scene, variant = arranged.scene()
        scene = replace(scene, variants=[variant])
        robot = scene.robot if isinstance(scene, RobotScene) and not whole_scene else None
        return cls(spec, scene, settings, robot)

    @property
    def controller(self) -> Controller | None:
        loop = self.scene.on_step
        return loop.controller if isinstance(loop, ControlLoop) else None

    @cached_property
    def defaults(self) -> Settings:
        """The options that the source has by itself, on this engine."""
        variant = self.spec.variant if self.recording else self.scene.variants[0]
        spec = RunSpec.of(self.scene, variant, self.spec.device, self.spec.kind.name)
        return spec.fitted({**self.scene.settings, **variant.settings}, {})[1]

    @cached_property
    def options(self) -> Settings:
        """The options and controls that the user has changed."""
        own = self.defaults
        return {n: value for n, value in self.settings.items() if n in own and value != own[n]}

    @cached_property
    def edits(self) -> Settings:
        names = (name for name in self.settings if name not in self.spec.options and is_edit(name))
        return {name: self.settings[name] for name in names}

    def why_unused(self, name: str) -> str:
        """Say why a fresh run of one world cannot take an edit, if it cannot."""
        if name.startswith(RANDOM):
            return "a file has one value, and not one for each world"
        array = "" if name.startswith(f"{COLLIDE}:") else field_of(name).array
        why = self.spec.kind.ignores.get(array)
        return f"it does nothing in this run: {why}" if why else ""

    def start(self, settings: Settings) -> Run:
        if (first := self.recording) is not None:
            wanted = {**self.defaults, **settings}
            return first.fork(first.start, differences(first.settings, wanted), budget=0)
        return self.run_of(self.scene, settings)

    def run_of(self, scene: Scene, settings: Settings) -> Run:
        return Run(scene, 0, settings, self.spec.device.alias, self.spec.kind.name, budget=0)

    def reopened(self, path: Path) -> Scene:
        """Read an export as its user would, with the controller that the robot has."""
        controller = self.controller if self.robot else None
        return robot_scene(path) if controller is None else controlled_robot(path, controller)
