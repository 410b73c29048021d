"""Reads a robot's file once, and makes a scene of it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steelviz.sim.errors import InputError, one_line
from steelviz.sim.inputs.scene import PacedController
from steelviz.sim.settings.options import RUN_OPTIONS
from steelviz.sim.state.file_inputs import WIDTH
from steelviz.sources.robots import controls
from steelviz.sources.robots.controls import Switches
from steelviz.sources.robots.driver import ActuatorDriver
from steelviz.sources.robots.extent import measure
from steelviz.sources.robots.file_inputs import control_width
from steelviz.sources.robots.force_ranges import force_ranges
from steelviz.sources.robots.formats import format_of, reader_of
from steelviz.sources.robots.holding import holding_servos
from steelviz.sources.robots.hulls import Hull
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.loops import merge_tied_trees
from steelviz.sources.robots.masses import mend_masses
from steelviz.sources.robots.metrics import metrics_of
from steelviz.sources.robots.parts import RobotParts, describe
from steelviz.sources.robots.report import Kind, Note
from steelviz.sources.robots.sanity import check_model
from steelviz.sources.robots.saved_actuators import actuators_as_data
from steelviz.sources.robots.setup import Setup, set_up
from steelviz.sources.robots.skeleton import scalar_dofs
from steelviz.sources.robots.text import fault
from steelviz.sources.robots.tuning import settings_for
from steelviz.sources.robots.urdf.expansion import expand
from steelviz_scenes import Scene, Values, Variant
from steelviz_scenes.parts import robot_metrics
from steelviz_solver import OPTIONS, Option

Refit = Callable[[Imported], None]

_SECONDS = 5.0


class Robot:
    """A robot's file and the models built from it, one for each choice of import switches.

    The `values` that its methods take are a run's settings.
    """

    def __init__(
        self, path: Path, refit: Refit | None = None, arguments: Sequence[str] = ()
    ) -> None:
        """`refit` changes the imported robot, as a policy does. `arguments` are a xacro's."""
        self.path, self._refit = path, refit
        self.format = format_of(path)
        self._imported: dict[bool, Imported] = {}
        self._setups: dict[Switches, Setup] = {}
        self._hulls: dict[int, Hull] = {}
        if arguments and self.format != "xacro":
            raise fault(path, "it is not a script or a xacro, so it takes no arguments")
        with self._as_file_errors():
            expansion = expand(path, arguments) if self.format == "xacro" else None
            self.arguments = expansion.arguments if expansion else {}
            self._read = reader_of(path, self.format, expansion)
            self.as_written = self._import(free_base=False)
        self.files = tuple(dict.fromkeys([path.absolute(), *self.as_written.files]))
        self.controls, self.driver = self._controls()

    def report(self, values: Values) -> tuple[Note, ...]:
        return self.setup(values).report

    def parts(self, values: Values) -> RobotParts:
        return describe(self.driver, values)

    @property
    def hulls(self) -> list[Hull]:
        """The convex hulls that have replaced a mesh in any model so far."""
        return list(self._hulls.values())

    def setup(self, values: Values) -> Setup:
        switches = Switches.of(values)
        if switches not in self._setups:
            with self._as_file_errors():
                imported = self._import(switches.free_base)
                self._setups[switches] = set_up(imported, switches, self._hulls)
        return self._setups[switches]

    def _import(self, free_base: bool) -> Imported:
        if free_base not in self._imported:
            imported = self._read(free_base)
            check_model(self.path, imported)
            if free_base and imported.builder.joint_type == self.as_written.builder.joint_type:
                imported.notes.add(
                    Kind.QUESTIONED, "No base is fixed, so `free_base` does nothing."
                )
            merge_tied_trees(imported.builder)
            mend_masses(imported.builder, imported.notes)
            if self._refit is not None:
                self._refit(imported)
            extent = measure(imported.builder)
            imported.actuators += holding_servos(imported, extent, self.format != "MJCF")
            self._imported[free_base] = imported
        return self._imported[free_base]

    def _controls(self) -> tuple[list[Option], ActuatorDriver]:
        imported = self.as_written
        dofs = {dof.index: dof for dof in scalar_dofs(imported.builder)}
        places = controls.settable((f"{dof.name}.position" for dof in dofs.values()), ())
        of_joints = list(map(controls.position_control, places, dofs.values()))
        taken = {*OPTIONS, *Switches.__dataclass_fields__, *places}
        taken.update(option.name for option in RUN_OPTIONS)
        named = {index: a for index, a in enumerate(imported.actuators) if a.name}
        names = controls.settable((actuator.name for actuator in named.values()), taken)
        of_actuators = []
        for name, actuator in zip(names, named.values(), strict=True):
            of_actuators.append(controls.actuator_control(name, actuator, dofs))
            if name != actuator.name:
                text = f"An actuator's control had to take another name, `{name}`."
                imported.notes.add(Kind.CHANGED, text, actuator.name)
        driver = ActuatorDriver(self.setup, dict(zip(named, names, strict=True)), places)
        return [*controls.switches(imported), *of_actuators, *of_joints], driver

    @contextmanager
    def _as_file_errors(self) -> Iterator[None]:
        """Turn any error of an importer into an `InputError` that names the file."""
        try:
            with np.errstate(all="ignore"):  # `check_model` tells of what is not finite
                yield
        except (InputError, CancelledError):
            raise
        except Exception as error:
            raise fault(self.path, f"it cannot be imported: {one_line(error)}") from error


@dataclass(frozen=True, kw_only=True)
class RobotScene(Scene):
    robot: Robot


def robot_scene(
    path: Path, refit: Refit | None = None, arguments: Sequence[str] = ()
) -> RobotScene:
    """Read a URDF, xacro, MJCF or USD file. A fault in it raises `InputError`."""
    robot = Robot(path, refit, arguments)
    imported = robot.as_written
    builder, title = imported.builder, imported.title or path.stem
    return RobotScene(
        id=str(path),
        title=title,
        group=robot_metrics.GROUP,
        summary=(
            f"{path.name}, read as {robot.format}: {builder.body_count - len(imported.helpers)} "
            f"bodies and {sum(builder.body_mass):.5g} kg."
        ),
        look_at=["The import report names all that was changed, guessed or left out."],
        try_this=[
            "Switch on `hold_pose` to give the joints servos, and `free_base` to let go of a base.",
            "Move an actuator's slider, or change a joint's gains and limits while it runs.",
        ],
        build=lambda values: robot.setup(values).builder,
        variants=[Variant(title)],
        metrics=metrics_of(builder),
        seconds=_SECONDS,
        controls=robot.controls,
        settings=settings_for(imported),
        sensors=imported.sensors,
        force_ranges=force_ranges(imported),
        on_frame=robot.driver.on_frame,
        on_step=PacedController(robot.driver.on_step, robot.driver.idle_steps),
        files=robot.files,
        file_model=imported.mjcf,
        saved_data={"actuators": actuators_as_data(imported), WIDTH: control_width(imported)},
        robot=robot,
    )
