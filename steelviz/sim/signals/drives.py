"""The force that drives and controls put on DOFs in a step.

w = h·ke + kd    pull = ke·(q* - q) + kd·v*
augmented:  clamp(pull - w·v, ±limit) - w·(v⁺ - v)    the rest comes through the mass
rows:       the row's impulse / h
"""

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.signals.labels import Indices
from steelviz.sim.signals.last_step import LastStep, require_option
from steelviz.sim.signals.observed import Observed
from steelviz_solver import RowKind


def require_drives(simulation: Observed) -> None:
    if not simulation.engine.observes("joint_actuation"):
        require_option(simulation, "drive_mode", "the force of its drives")


def actuation(step: LastStep, dofs: Indices, coords: Indices) -> Numbers:
    """Return the force of the drive, `joint_f` and other actuators on each DOF, in N or N·m.

    `coords` is -1 for a DOF that takes no drive.
    """
    if step.engine.observes("joint_actuation"):
        return step.engine.observable("joint_actuation")[dofs]
    applied = step.given("joint_f")[dofs].astype(np.float64)
    if len(step.geometry.actuator_bodies):
        applied += _of_actuator_rows(step)[dofs]
    if step.solve.settings["drive_mode"] != "rows":
        return applied + _implicit(step, dofs, coords)
    rows, starts = step.rows, step.geometry.joints.qd_start
    own = rows.kind == RowKind.DRIVE
    forces = np.zeros(starts[-1])
    forces[starts[rows.joint[own]] + rows.part[own] // 2] = rows.impulse[own] / step.dt
    children = np.repeat(step.geometry.joints.child, np.diff(starts))[dofs]
    return np.where(step.asleep[children], np.nan, applied + forces[dofs])


def _of_actuator_rows(step: LastStep) -> Numbers:
    """Return the force on each DOF. A row does not tell that of a ball or free joint: it is NaN."""
    rows, starts = step.rows, step.geometry.joints.qd_start
    own, dofs = (rows.kind == RowKind.ACTUATOR) & (rows.joint >= 0), np.diff(starts)
    forces = np.bincount(rows.joint[own], rows.impulse[own] / step.dt, len(dofs)).astype(np.float64)
    return np.repeat(np.where((dofs > 1) & (forces != 0.0), np.nan, forces), dofs)


def _implicit(step: LastStep, dofs: Indices, coords: Indices) -> Numbers:
    def given(name: str, where: Indices = dofs) -> Numbers:
        return step.given(name)[where].astype(np.float64)

    ke, kd, limit = given("joint_target_ke"), given("joint_target_kd"), given("joint_effort_limit")
    weight, limit = step.dt * ke + kd, np.where(limit > 0.0, limit, np.inf)
    error = given("joint_target_q", coords) - given("joint_q", coords)
    before, after = given("joint_qd"), step.solve.solved["joint_qd"][dofs]
    wanted = ke * error + kd * given("joint_target_qd") - weight * before
    force = wanted.clip(-limit, limit) - weight * (after - before)
    return np.where((weight > 0.0) & (coords >= 0), force, 0.0)
