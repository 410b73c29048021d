"""Turns the actuators on each tendon into its one drive, as `drives` does for a DOF."""

import math

import numpy as np

from steelviz.sources.robots.actuator import Range
from steelviz.sources.robots.compensation import ranges_left
from steelviz.sources.robots.drives import Drives, Floats, combine
from steelviz.sources.robots.saturation import Inputs, saturate, shared_dofs
from steelviz.sources.robots.setup import Setup
from steelviz.sources.robots.tendons import on_its_tendon, tendon_values
from steelviz_scenes import Stage


def works_each_step(setup: Setup) -> bool:
    """Whether what the tendons' actuators ask for depends on more than their controls."""
    own = [on_its_tendon(each) for each in setup.actuators if each.tendon is not None]
    ranges = setup.imported.tendon_force_ranges
    is_uneven = any(a.kp and sum(ranges.get(a.dofs[0], ())) for a in own)
    has_servos = any(each.is_servo for each in own)  # a motor takes a steady share of a DOF's range
    return is_uneven or bool(shared_dofs(own) or (setup.ranged_terms and has_servos))


def drive_tendons(stage: Stage, setup: Setup, inputs: Inputs, steps: bool) -> dict[int, Range]:
    """Write the tendons' drives, and return the force range that they leave to each DOF's own.

    `steps` says that a step follows at once.
    """
    ranges = ranges_left(stage, setup)
    own = {i: (on_its_tendon(a), u) for i, (a, u) in inputs.items() if a.tendon is not None}
    if not own:
        return ranges
    listed = list(own.values())
    if shared_dofs(actuator for actuator, _ in listed):
        sides = {index: stage.memory.get(f"side {index}", 0.0) for index in own}
        listed = saturate(own, stage.tendon_lengths(), stage.tendon_velocities(), sides)
        if steps:
            stage.memory.update({f"side {index}": side for index, side in sides.items()})
    count = len(tendon_values(setup.builder, "tendon_body"))
    drives = combine(listed, setup.imported.tendon_force_ranges, count)
    _write(stage, setup, sorted({actuator.dofs[0] for actuator, _ in listed}), drives)

    if setup.ranged_terms:
        forces = _forces(drives, stage.tendon_lengths(), stage.tendon_velocities())
        for tendon, dof, coefficient in setup.ranged_terms:
            taken = float(coefficient * forces[tendon])
            ranges[dof] = (ranges[dof][0] - taken, ranges[dof][1] - taken)
    return ranges


def _forces(drives: Drives, lengths: Floats, speeds: Floats) -> Floats:
    wanted = drives.ke * (drives.target_q - lengths) + drives.kd * (drives.target_qd - speeds)
    return np.asarray(drives.force + wanted.clip(-drives.effort, drives.effort))


def _write(stage: Stage, setup: Setup, tendons: list[int], drives: Drives) -> None:
    """Write the targets, and those gains that have changed and that the user has not edited."""
    for column, wanted in drives.of_tendons().items():
        built = tendon_values(setup.builder, column)
        for tendon in tendons:
            key, value = f"{column} {tendon}", float(wanted[tendon])
            before = stage.memory.get(key, built[tendon])
            if not math.isclose(value, before, rel_tol=1e-5):
                stage.memory[key] = value
                if stage.read(f"steel.{column}")[tendon] == np.float32(before):
                    stage.edit(f"steel.{column}", tendon, value)
    # The middle of an uneven range is a force, for which the target lies back by force/ke.
    ke, targets = stage.read("steel.tendon_target_ke").astype(np.float64), drives.target_q.copy()
    stiff = (ke > 0.0) & (drives.ke > 0.0)
    targets[stiff] += drives.force[stiff] * (1.0 / drives.ke[stiff] - 1.0 / ke[stiff])
    stage.edit("steel.tendon_target_length", tendons, targets[tendons])
    stage.edit("steel.tendon_target_velocity", tendons, drives.target_qd[tendons])
    stage.edit("steel.tendon_force", tendons, drives.force[tendons])
