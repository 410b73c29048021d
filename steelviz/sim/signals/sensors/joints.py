"""Sensors of joints, and of the actuators on them."""

from functools import partial

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import unrotate
from steelviz.sim.signals.drives import actuation
from steelviz.sim.signals.joints import units_of
from steelviz.sim.signals.last_step import last_step
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.sensors.kind import Kind, MissingPartError, Mounting, Reader
from steelviz.sim.signals.sensors.tendons import drives_through_tendons
from steelviz.sim.signals.signal import Needs
from steelviz_solver import RowKind


class _Sum:
    """The first coordinate and DOF of each of a sensor's joints, with its weight."""

    def __init__(self, mounting: Mounting, coordinates: int = 1) -> None:
        self._geometry, terms = mounting.geometry, mounting.sensor.joints
        joints = self._geometry.joints
        self.joints = np.array([mounting.one("joint", label) for label, _ in terms], np.intp)
        if not terms or (np.diff(joints.q_start)[self.joints] != coordinates).any():
            raise MissingPartError(mounting.sensor.name)
        self.weights = np.array([weight for _, weight in terms])
        self.coords = joints.q_start[self.joints].astype(np.intp)
        self.dofs = joints.qd_start[self.joints].astype(np.intp)

    def unit(self, field: str) -> list[str]:
        return units_of(self._geometry, int(self.joints[0]), field)

    def of(self, values: Numbers) -> Numbers:
        return np.array([self.weights @ values])


def _position(mounting: Mounting) -> Reader:
    terms = _Sum(mounting)
    return Reader(
        terms.unit("position"),
        Needs.RECORD,
        lambda now: terms.of(now.read("joint_q")[terms.coords]),
    )


def _velocity(mounting: Mounting) -> Reader:
    terms = _Sum(mounting)
    return Reader(
        terms.unit("velocity"), Needs.RECORD, lambda now: terms.of(now.read("joint_qd")[terms.dofs])
    )


def _force(mounting: Mounting) -> Reader:
    terms = _Sum(mounting)

    def measure(simulation: Observed) -> Numbers:
        return terms.of(actuation(last_step(simulation), terms.dofs, terms.coords))

    return Reader(terms.unit("force"), Needs.SOLVE, measure)


def _force_with_tendons(mounting: Mounting) -> Reader:
    own, joint = _force(mounting), int(_Sum(mounting).joints[0])
    return own._replace(
        measure=lambda sim: own.measure(sim) + drives_through_tendons(last_step(sim), joint)
    )


def _limit(field: str, mounting: Mounting) -> Reader:
    """Make a reader of a joint limit, which gives zero unless it pushes or the joint is past it.

    Away from the limit is positive.
    """
    terms = _Sum(mounting)

    def measure(simulation: Observed) -> Numbers:
        step = last_step(simulation)
        rows = step.rows
        own = (rows.joint == terms.joints[0]) & (rows.kind == RowKind.LIMIT)
        own &= (rows.impulse > 0.0) | (rows.error < 0.0)
        away = 1.0 - 2.0 * (rows.part[own] % 2)
        values = {
            "position": rows.error[own].clip(max=0.0),
            "velocity": away * step.solved("joint_qd")[terms.dofs[0]],
            "force": rows.impulse[own] / step.dt,
        }
        is_asleep = step.asleep[step.geometry.joints.child[terms.joints[0]]]
        return np.array([np.nan if is_asleep else values[field].sum()])

    return Reader(terms.unit(field), Needs.SOLVE, measure)


def _ball_quaternion(mounting: Mounting) -> Reader:
    w_first = _Sum(mounting, 4).coords[0] + np.array([3, 0, 1, 2])
    return Reader([""] * 4, Needs.RECORD, lambda now: now.read("joint_q")[w_first], is_cut=False)


def _ball_velocity(mounting: Mounting) -> Reader:
    """Make a reader of a ball joint's velocity in the child's frame.

    Newton's is in the parent's.
    """
    terms = _Sum(mounting, 4)

    def measure(now: Instant) -> Numbers:
        turn = now.read("joint_q")[terms.coords[0] :][:4].astype(np.float64)
        return unrotate(turn, now.read("joint_qd")[terms.dofs[0] :][:3])

    return Reader(["rad/s"] * 3, Needs.RECORD, measure)


KINDS: dict[str, Kind] = {
    **dict.fromkeys(("jointpos", "actuatorpos"), _position),
    **dict.fromkeys(("jointvel", "actuatorvel"), _velocity),
    "actuatorfrc": _force,
    "jointactuatorfrc": _force_with_tendons,
    "jointlimitpos": partial(_limit, "position"),
    "jointlimitvel": partial(_limit, "velocity"),
    "jointlimitfrc": partial(_limit, "force"),
    "ballquat": _ball_quaternion,
    "ballangvel": _ball_velocity,
}
