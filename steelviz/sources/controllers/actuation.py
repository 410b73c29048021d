"""Carries a controller's commands into the model: through a robot's actuators, or directly."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.state import file_inputs
from steelviz.sources.controllers.joints import JointTable
from steelviz.sources.robots.commands import commands_of
from steelviz.sources.robots.driver import ActuatorDriver
from steelviz.sources.robots.drives import combine
from steelviz.sources.robots.saved_actuators import actuators_from_data
from steelviz_scenes import Stage

OnStep = Callable[[Stage], None] | None


class Actuation(Protocol):
    def table(self, stage: Stage, geometry: Geometry) -> JointTable: ...

    def step(self, stage: Stage, table: JointTable, own: OnStep, is_new: bool) -> None:
        """Run the scene's `own` controller, and apply the user's commands.

        `is_new` if they changed.
        """


@dataclass(frozen=True)
class RobotActuation:
    driver: ActuatorDriver

    def table(self, stage: Stage, geometry: Geometry) -> JointTable:
        return JointTable(geometry, self.driver.setup_for(stage.values).actuators)

    def step(self, stage: Stage, table: JointTable, own: OnStep, is_new: bool) -> None:
        if is_new:
            self.driver.apply_commands(stage)
            _write_targets(stage)
        self.driver.on_step(stage)


@dataclass(frozen=True)
class DirectActuation:
    """Applies a controller's commands straight to the joints of a scene or a saved run.

    A scene has no actuators, and a saved run has only a table of them. It writes on every step and
    after the scene's own controller, so the user's controller wins.
    """

    saved: Any = None  # as `actuators_as_data` gave it
    is_mjcf: bool = False  # a saved one, whose own actuators must yield to the drives

    def table(self, stage: Stage, geometry: Geometry) -> JointTable:
        bare = JointTable(geometry, ())
        if self.saved is None:
            return bare
        return JointTable(geometry, *actuators_from_data(self.saved, bare.dofs))

    def step(self, stage: Stage, table: JointTable, own: OnStep, is_new: bool) -> None:
        if own is not None:
            own(stage)
        if self.is_mjcf and stage.read(file_inputs.IN_CHARGE).any():
            stage.write(file_inputs.IN_CHARGE, slice(None), False)
        commands = commands_of(stage)
        forces = dict.fromkeys(_forced(stage, list(commands.forces)), 0.0)
        if commands.controls:
            forces |= _drive(stage, table, commands.controls)
        if forces:
            totals = [force + commands.forces.get(dof, 0.0) for dof, force in forces.items()]
            stage.write("joint_f", list(forces), totals)
        _write_targets(stage)


def _drive(stage: Stage, table: JointTable, controls: Mapping[int, float]) -> dict[int, float]:
    """Write the servos' targets, and return the motors' forces by DOF.

    The model has the gains already, or gets them from the recording.
    """
    dofs = sorted({table.actuators[index].dofs[0] for index in controls})
    inputs = [
        (actuator, controls.get(index, 0.0))
        for index, actuator in enumerate(table.actuators)
        if index in controls or not actuator.is_ours
    ]
    drives = combine(inputs, table.force_ranges, int(table.geometry.joints.qd_start[-1]))
    coords = {dof.index: dof.coord for dof in table.dofs.values()}
    stiff = [dof for dof in dofs if drives.ke[dof] > 0.0]
    stage.write("joint_target_q", [coords[dof] for dof in stiff], drives.target_q[stiff])
    stage.write("joint_target_qd", dofs, drives.target_qd[dofs])
    return {dof: drives.force[dof] for dof in dofs}


def _forced(stage: Stage, dofs: list[int]) -> set[int]:
    """Return these DOFs and those forced in the step before, whose force must be cleared."""
    before = {int(key.split()[1]) for key in stage.memory if key.startswith("forced ")}
    for dof in before.difference(dofs):
        del stage.memory[f"forced {dof}"]
    stage.memory.update({f"forced {dof}": 1.0 for dof in dofs})
    return before.union(dofs)


def _write_targets(stage: Stage) -> None:
    if targets := commands_of(stage).targets:
        stage.write("joint_target_q", list(targets), list(targets.values()))
