"""Sensors of tendons, and of the actuators on them."""

from functools import partial

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import dot, rotate, to_world
from steelviz.sim.signals.last_step import LastStep, about, last_step
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.reactions import Subtrees
from steelviz.sim.signals.sensors.kind import Kind, MissingPartError, Mounting, Reader
from steelviz.sim.signals.signal import Needs
from steelviz.sim.signals.tendons import DRIVES, measure_of, unit_of
from steelviz_solver import RowKind
from steelviz_solver.data.tendons import GuideType
from steelviz_solver.tendons.meter import meter_of


def drives_through_tendons(step: LastStep, joint: int) -> float:
    """Return what the drives of tendons put on a slide or a hinge."""
    geometry, joints = step.geometry, step.geometry.joints
    if not geometry.tendons.label:
        return 0.0
    forces, routes = step.tendon_forces(DRIVES), step.meter.routes
    is_term = routes.guides["kind"] == GuideType.JOINT
    terms = np.flatnonzero(is_term & (routes.guides["dof"] == joints.qd_start[joint]))
    of_fixed = step.given("steel.guide_value")[terms] @ forces[routes.guide_tendon[terms]]

    child, anchor = int(joints.child[joint]), joints.child_anchor[joint].astype(np.float64)
    beyond = step.meter.wrenches(step.given, forces)[Subtrees(geometry, [child]).members]
    pose = step.given("body_q")[child].astype(np.float64)
    force, torque = about(beyond.sum(axis=0), to_world(pose, anchor[:3])).reshape(2, 3)
    axis = rotate(pose[3:], rotate(anchor[3:], joints.axis[joint]))
    return float(of_fixed + dot(axis, force if joints.linear_dofs[joint] else torque))


def _tendon_of(mounting: Mounting) -> int:
    if mounting.sensor.tendon is None:
        raise MissingPartError(mounting.sensor.name)
    return mounting.one("tendon", mounting.sensor.tendon)


def _field(field: str, mounting: Mounting) -> Reader:
    tendon, gear = _tendon_of(mounting), mounting.sensor.gear
    needs, measure = measure_of(meter_of(mounting.model), np.array([tendon]), field)
    scale = 1.0 / gear if field == "force" else gear
    return Reader(
        [unit_of(mounting.geometry, tendon, field)], needs, lambda now: scale * measure(now)
    )


def _limit(field: str, mounting: Mounting) -> Reader:
    """Make a reader of a tendon's limit, which is zero unless it pushes or has been passed.

    Away from the limit is positive.
    """
    tendon = _tendon_of(mounting)

    def measure(simulation: Observed) -> Numbers:
        step = last_step(simulation)
        rows = step.rows
        own = (rows.kind == RowKind.TENDON_LIMIT) & (rows.tendon == tendon)
        own &= (rows.impulse > 0.0) | (rows.error < 0.0)
        if field == "velocity":
            values = (1.0 - 2.0 * (rows.part[own] % 2)) * step.meter.velocities(step.solved)[tendon]
        else:
            values = (
                rows.impulse[own] / step.dt if field == "force" else rows.error[own].clip(max=0)
            )
        return np.array([values.sum()])

    return Reader([unit_of(mounting.geometry, tendon, field)], Needs.SOLVE, measure)


KINDS: dict[str, Kind] = {
    "tendonpos": partial(_field, "length"),
    "tendonvel": partial(_field, "velocity"),
    "tendonactuatorfrc": partial(_field, "force"),
    "tendonlimitpos": partial(_limit, "length"),
    "tendonlimitvel": partial(_limit, "velocity"),
    "tendonlimitfrc": partial(_limit, "force"),
}
