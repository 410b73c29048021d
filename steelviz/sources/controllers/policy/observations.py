"""The terms that a policy can observe. A new one is a function and an entry in `KINDS`."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from steelviz.sim.data.transforms import cross, rotate, unrotate
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.handle import RobotHandle
from steelviz.sources.controllers.policy.spec import COMMANDS, Floats, Term
from steelviz.sources.robots.skeleton import Dof

_STANDING = 0.1  # m/s; under a smaller command, Unitree's policies get no phase


@dataclass(frozen=True)
class TermInputs:
    """The data from which one call's observation terms are computed."""

    robot: RobotHandle
    dofs: Sequence[Dof]  # the policy's joints, in its order
    base: int
    default: Floats
    last_action: Floats

    @property
    def turn(self) -> Floats:
        return self.robot.stage.read("body_q")[self.base, 3:].astype(np.float64)

    @property
    def command(self) -> Floats:
        return np.array([self.robot.controls[name] for name in COMMANDS], dtype=np.float64)


def observe(given: TermInputs, term: Term) -> Floats:
    """A term's value now, clipped and scaled."""
    sensor = f"sensor:{term.sensor}"
    has_sensor = term.sensor and _has_signal(given.robot, sensor)
    value: Floats = given.robot.signal(sensor) if has_sensor else KINDS[term.kind](given, term)
    if term.scales_first:
        return np.clip(value * term.scale, *term.clip)
    return np.clip(value, *term.clip) * term.scale


def _has_signal(robot: RobotHandle, name: str) -> bool:
    with suppress(InputError):
        return robot.signal(name) is not None
    return False


def size_of(term: Term, joints: int, actions: int) -> int:
    """Return how many numbers a term has in one call."""
    if term.kind.startswith("joint_"):
        return joints if term.joints is None else len(term.joints)
    return {"last_action": actions, "gait_phase": 2}.get(term.kind, 3)


def _base_lin_vel(given: TermInputs, _: Term) -> Floats:
    """Return the velocity of the base's origin. The state holds that of its centre of mass."""
    stage, turn = given.robot.stage, given.turn
    arm = rotate(turn, stage.read("body_com")[given.base])
    return unrotate(
        turn, stage.velocity(given.base) - cross(stage.angular_velocity(given.base), arm)
    )


def _base_ang_vel(given: TermInputs, _: Term) -> Floats:
    return unrotate(given.turn, given.robot.stage.angular_velocity(given.base))


def _projected_gravity(given: TermInputs, _: Term) -> Floats:
    """Return the downward unit vector in the base's frame."""
    return unrotate(given.turn, -np.eye(3)[given.robot.table.geometry.up_axis])


def _joint_pos(given: TermInputs, term: Term) -> Floats:
    return _chosen(given.robot.stage.read("joint_q")[[dof.coord for dof in given.dofs]], term)


def _joint_pos_rel(given: TermInputs, term: Term) -> Floats:
    return _joint_pos(given, term) - _chosen(given.default, term)


def _joint_vel_rel(given: TermInputs, term: Term) -> Floats:
    return _chosen(given.robot.stage.read("joint_qd")[[dof.index for dof in given.dofs]], term)


def _gait_phase(given: TermInputs, term: Term) -> Floats:
    if np.linalg.norm(given.command) < _STANDING:
        return np.zeros(2)
    angle = math.tau * given.robot.time / term.period
    return np.array([math.sin(angle), math.cos(angle)])


def _chosen(values: Floats, term: Term) -> Floats:
    return (values if term.joints is None else values[list(term.joints)]).astype(np.float64)


KINDS: dict[str, Callable[[TermInputs, Term], Floats]] = {
    "base_lin_vel": _base_lin_vel,
    "base_ang_vel": _base_ang_vel,
    "projected_gravity": _projected_gravity,
    "velocity_commands": lambda given, _: given.command,
    "joint_pos": _joint_pos,
    "joint_pos_rel": _joint_pos_rel,
    "joint_vel_rel": _joint_vel_rel,
    "last_action": lambda given, _: given.last_action,
    "gait_phase": _gait_phase,
}
