"""Applies a robot's controls, and its controller's commands, to its actuators."""

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import cast

import numpy as np
from newton import ModelFlags

from steelviz.sources.robots.actuator import UNBOUNDED, Actuator, clamp
from steelviz.sources.robots.commands import commands_of
from steelviz.sources.robots.delay import Samples
from steelviz.sources.robots.drives import Drives, Floats, combine
from steelviz.sources.robots.file_inputs import record_controls, record_forces
from steelviz.sources.robots.saturation import saturate, shared_dofs
from steelviz.sources.robots.setup import Setup
from steelviz.sources.robots.skeleton import Dof
from steelviz.sources.robots.tendon_drives import drive_tendons, works_each_step
from steelviz_scenes import Stage, Values
from steelviz_solver import Value


@dataclass(frozen=True)
class ActuatorDriver:
    """Turns a robot's controls into forces, targets and gains, as its scene's controller.

    It works only on the steps where a control has changed, or an actuator needs it. It edits only
    the entries of the model for which its own result has changed, so that a user's edits of gains
    and gaps stay.
    """

    setup_for: Callable[[Values], Setup]
    actuator_names: Mapping[int, str]  # of the controls, by the actuator's index
    position_names: Sequence[str]  # of the controls, for each of the setup's DOFs

    def on_frame(self, stage: Stage) -> None:
        digest = _digest(stage.dt, *stage.values.values())
        if stage.memory.get("compensates"):  # that force follows edits of masses and of gravity
            for name in ("body_mass", "gravity"):
                digest = zlib.crc32(stage.read(name).tobytes(), digest)
        if stage.memory.get("digest") == digest:
            return
        stage.memory["digest"] = digest  # a checksum, since the memory holds only numbers
        setup = self.setup_for(stage.values)
        shares = bool(shared_dofs(setup.actuators) or setup.unsteady_dofs)
        stage.memory["shares"] = float(shares)
        stage.memory["compensates"] = float(bool(setup.imported.gravity_compensation))
        is_restless = any(_changes_each_step(each, setup) for each in setup.actuators)
        is_restless |= bool(shared_dofs(setup.actuators) or setup.lifted_bodies)
        stage.memory["each step"] = float(is_restless or works_each_step(setup))
        self._place_joints(stage, setup)
        _follow_dt(stage, setup)
        _retune(stage, setup, setup.dofs, self._actuate(stage, setup, steps=False))

    def on_step(self, stage: Stage) -> None:
        self.on_frame(stage)
        if stage.memory["each step"]:
            setup = self.setup_for(stage.values)
            drives = self._actuate(stage, setup, steps=True)
            if stage.memory.get("shares"):
                moved = shared_dofs(setup.actuators) | setup.unsteady_dofs
                _retune(stage, setup, [dof for dof in setup.dofs if dof.index in moved], drives)
            for index, actuator, control in self._engaged(stage, setup):
                if actuator.has_state:
                    state = _state(stage, setup, index)
                    acting = _delayed(stage, index, actuator, control)
                    stage.memory[f"state {index}"] = actuator.next_state(state, acting, stage.dt)

    def idle_steps(self, stage: Stage) -> float:
        return 0 if stage.memory["each step"] else math.inf

    def apply_commands(self, stage: Stage) -> None:
        """Take in new commands of the user's controller."""
        setup = self.setup_for(stage.values)
        _retune(stage, setup, setup.dofs, self._actuate(stage, setup, steps=False))

    def _engaged(self, stage: Stage, setup: Setup) -> list[tuple[int, Actuator, float]]:
        """Return each active actuator with its control.

        A controller's command overrides a slider.
        """
        engaged, values, commanded = [], stage.values, commands_of(stage).controls
        for index, actuator in enumerate(setup.actuators):
            control = commanded.get(index, values.get(self.actuator_names.get(index, "")))
            if control is not None or values["hold_pose"] or not actuator.is_ours:
                engaged.append((index, actuator, actuator.start if control is None else control))
        return engaged

    def _actuate(self, stage: Stage, setup: Setup, steps: bool) -> Drives:
        """Write the forces and targets. `steps` says that a step follows at once."""
        engaged = self._engaged(stage, setup)
        record_controls(stage, setup.imported, engaged, partial(_state, stage, setup))
        by_index = {
            index: (actuator, _input(stage, setup, index, control))
            for index, actuator, control in engaged
        }
        inputs = list(by_index.values())
        _pass_on_controls(stage, inputs)
        if setup.imported.gravity_compensation or any(actuator.thrust for actuator, _ in inputs):
            stage.write("body_f", slice(None), wrenches := _wrenches(stage, setup, inputs))
            record_forces(stage, setup.imported, "body_f", wrenches)
        ranges, count = drive_tendons(stage, setup, by_index, steps), setup.builder.joint_dof_count
        drives = combine(inputs, ranges, count)
        if not setup.dofs:
            return drives
        indices, coords = np.array([(dof.index, dof.coord) for dof in setup.dofs]).T
        stiff, target_q = drives.ke[indices] > 0.0, drives.target_q
        if stage.memory.get("shares"):
            q = np.zeros(count)
            q[indices] = stage.read("joint_q")[coords]
            sides = {index: stage.memory.get(f"side {index}", 0.0) for index in by_index}
            drives = combine(saturate(by_index, q, stage.read("joint_qd"), sides), ranges, count)
            target_q = np.where(drives.ke > 0.0, drives.target_q, target_q)  # for a user's gain
            if steps:
                stage.memory.update({f"side {index}": side for index, side in sides.items()})
        else:
            target_q = target_q + _shift_for_edits(stage, setup, drives)
        stage.write("joint_target_q", coords[stiff], target_q[indices[stiff]])
        is_driven = drives.kd > 0.0  # elsewhere, a target speed is the user's own edit
        is_driven[[dof for actuator, _ in inputs for dof in actuator.dofs]] = True
        stage.write("joint_target_qd", np.flatnonzero(is_driven), drives.target_qd[is_driven])
        record_forces(stage, setup.imported, "joint_f", drives.force)
        forces = drives.force.copy()
        for dof, force in commands_of(stage).forces.items():
            forces[dof] += force
        stage.write("joint_f", slice(None), forces)
        return drives

    def _place_joints(self, stage: Stage, setup: Setup) -> None:
        for dof, name in zip(setup.dofs, self.position_names, strict=True):
            position = stage.values[name]
            if position is None:
                stage.memory.pop(name, None)
            elif stage.memory.get(name) != position:
                stage.memory[name] = position
                stage.write("joint_q", dof.coord, position)
                stage.write("joint_qd", dof.index, 0.0)


def _changes_each_step(actuator: Actuator, setup: Setup) -> bool:
    """Whether what it asks of the solver may change from step to step."""
    ranges = [setup.imported.force_ranges.get(dof, UNBOUNDED) for dof in actuator.dofs]
    is_uneven = bool(actuator.kp) and any(a != -b for a, b in (actuator.force_range, *ranges))
    return is_uneven or actuator.has_state or bool(actuator.thrust or actuator.delay)


def _shift_for_edits(stage: Stage, setup: Setup, drives: Drives) -> Floats:
    """What keeps a servo on its target under a user's stiffness, where its force range is uneven.

    The middle of that range is applied as a force, and the target lies back by force/ke for it.
    """
    shift = np.zeros(len(drives.ke))
    for dof in np.flatnonzero((drives.force != 0.0) & (drives.ke > 0.0)).tolist():
        ours = stage.memory.get(f"joint_target_ke {dof}", setup.builder.joint_target_ke[dof])
        if (ke := stage.read("joint_target_ke")[dof]) not in (0.0, np.float32(ours)):
            shift[dof] = drives.force[dof] * (1.0 / drives.ke[dof] - 1.0 / ke)
    return shift


def _state(stage: Stage, setup: Setup, index: int) -> float:
    return stage.memory.get(f"state {index}", setup.states.get(index, 0.0))


def _input(stage: Stage, setup: Setup, index: int, control: float) -> float:
    """Return an actuator's u."""
    actuator = setup.actuators[index]
    control = _delayed(stage, index, actuator, control)
    if not actuator.has_state:
        return control
    state = _state(stage, setup, index)
    return actuator.next_state(state, control, stage.dt) if actuator.acts_early else state


def _delayed(stage: Stage, index: int, actuator: Actuator, control: float) -> float:
    """Note an actuator's control at this time, and return the one that acts now."""
    if (delay := actuator.delay) is None:
        return control
    memory, key = cast(dict[str, Samples], stage.memory), f"samples {index}"
    memory[key] = delay.with_sample(memory.get(key, ()), stage.time, control, stage.dt)
    return delay.control(memory[key])


def _pass_on_controls(stage: Stage, inputs: Sequence[tuple[Actuator, float]]) -> None:
    """Write the controls of the actuators that the solver works out itself."""
    if given := {(to.entry, to.slot): u for each, u in inputs if (to := each.table_input)}:
        stage.edit("steel.actuator_control", tuple(np.array(list(given)).T), list(given.values()))


def _follow_dt(stage: Stage, setup: Setup) -> None:
    before = stage.memory.get("gap", setup.gap(setup.imported.dt))
    stage.memory["gap"] = gap = setup.gap(stage.dt)
    if gap != before and setup.builder.shape_count:
        ours = stage.read("shape_gap") == np.float32(before)
        stage.edit("shape_gap", ours, gap, ModelFlags.SHAPE_PROPERTIES)


def _retune(stage: Stage, setup: Setup, dofs: Sequence[Dof], drives: Drives) -> None:
    for name, wanted in drives.of_the_model().items():
        for dof in dofs:
            key, value = f"{name} {dof.index}", float(wanted[dof.index])
            before = stage.memory.get(key, getattr(setup.builder, name)[dof.index])
            if not math.isclose(value, before, rel_tol=1e-5):
                stage.memory[key] = value
                if stage.read(name)[dof.index] == np.float32(before):
                    stage.edit(name, dof.index, value, ModelFlags.JOINT_DOF_PROPERTIES)


def _wrenches(stage: Stage, setup: Setup, inputs: Sequence[tuple[Actuator, float]]) -> Floats:
    builder = setup.builder
    wrenches = np.zeros((builder.body_count, 2, 3))
    for body, share in setup.imported.gravity_compensation.items():
        wrenches[body, 0] = -share * stage.read("body_mass")[body] * stage.read("gravity")[0]
    for actuator, u in inputs:
        if thrust := actuator.thrust:
            force = clamp(actuator.gain * u + actuator.bias, actuator.force_range)
            turned = stage.direction(thrust.body, [thrust.force, thrust.torque])
            wrenches[thrust.body] += force * turned
    return wrenches.reshape(-1, 6)


@lru_cache(maxsize=16, typed=True)
def _digest(*values: Value) -> int:
    """Return a checksum of the controls. It is cached, since writing floats out is slow."""
    return zlib.crc32(repr(values).encode())
