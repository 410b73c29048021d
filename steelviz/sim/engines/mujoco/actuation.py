"""Turns the run's controls and forces into MuJoCo's.

An MJCF's own actuators get their controls. Where they are not in charge of a joint, an added
actuator follows the joint's drive:

    force = clamp(ke·(q* - q) + kd·(v* - v), ±effort)    with ctrl = ke·q* + kd·v*
"""

import mujoco
import numpy as np
from mujoco import mjtTrn
from numpy.typing import NDArray

from steelviz.sim.engines.mujoco.coordinates import Coordinates
from steelviz.sim.engines.mujoco.templates import Template
from steelviz.sim.model.mjspec.conversion import UNBOUNDED, decimal
from steelviz.sim.state import file_inputs
from steelviz.sim.state.host_mirror import HostMirror

GAINS = ("joint_target_ke", "joint_target_kd", "joint_effort_limit")
INPUTS = ("joint_target_q", "joint_target_qd", "joint_f", "body_f")
TENDON_INPUTS = tuple(
    f"steel.tendon_{column}"
    for column in (
        "force",
        "target_ke",
        "target_kd",
        "target_length",
        "target_velocity",
        "effort_limit",
    )
)
FILE_INPUTS = (file_inputs.CONTROL, file_inputs.JOINT_F, file_inputs.BODY_F)

_OFF = 30  # the group of the actuators that are switched off, unless the file uses it
_ON_JOINTS = (int(mjtTrn.mjTRN_JOINT), int(mjtTrn.mjTRN_JOINTINPARENT))


class Actuation:
    def __init__(self, model: mujoco.MjModel, template: Template, mirror: HostMirror) -> None:
        self._model, self._template, self._mirror = model, template, mirror
        places = template.own
        self._joints = np.flatnonzero(places.servo >= 0)
        self._servos, self._dofs = places.servo[self._joints], places.dof[self._joints]
        added = len(self._servos) + len(places.tendon_servo)
        self._of_the_file = int(model.nactuator) - added  # they come first
        self._tendons = np.zeros(0, np.intp)  # MuJoCo's, that their drives act on
        self._off = max(set(range(_OFF + 1)) - set(model.actuator_group.tolist()), default=_OFF)
        model.opt.disableactuator |= 1 << self._off
        self._start = model.key_ctrl[0].copy() if model.nkey else np.zeros(model.nu)
        self._by_drive = np.ones(len(mirror.read("joint_qd")), np.bool_)
        self._ctrl, self._forces = self._start.copy(), np.zeros(model.nv)
        self._wrenches = np.zeros((model.nbody, 6))
        self._ball_torques: NDArray[np.float64] | None = None

    def tune(self, by_drive: NDArray[np.bool_], tendons: NDArray[np.bool_]) -> None:
        """Set the gains. The masks are of the run's DOFs and tendons that their drives act on."""
        model, servos, own = self._model, self._servos, slice(self._of_the_file)
        self._by_drive = by_drive
        ke, kd, effort = (decimal(self._mirror.read(name)[self._dofs]) for name in GAINS)
        is_on = by_drive[self._dofs] & ((ke != 0.0) | (kd != 0.0))
        model.actuator_group[servos] = np.where(is_on, -1, self._off)  # -1 cannot be disabled
        model.actuator_biasprm[servos, 1:3] = -np.column_stack([ke, kd]) * is_on[:, None]
        model.actuator_forcelimited[servos] = is_on & (effort > 0.0) & (effort < UNBOUNDED)
        model.actuator_forcerange[servos] = np.outer(effort.clip(0.0, UNBOUNDED), (-1.0, 1.0))
        is_replaced = np.isin(model.actuator_trntype[own], _ON_JOINTS)
        is_replaced &= np.isin(model.actuator_trnid[own, 0], self._joints[by_drive[self._dofs]])
        places = self._template.own
        self._tendons = np.flatnonzero(np.append(tendons, False)[places.tendon])
        model.actuator_group[places.tendon_servo] = self._off
        model.actuator_group[places.tendon_servo[self._tendons]] = -1
        on_tendon = model.actuator_trntype[own] == int(mjtTrn.mjTRN_TENDON)
        is_replaced |= on_tendon & np.isin(model.actuator_trnid[own, 0], self._tendons)
        groups = self._template.model.actuator_group[own]
        model.actuator_group[own] = np.where(is_replaced, self._off, groups)

    def read_inputs(self, coordinates: Coordinates) -> None:
        model, places, read = self._model, self._template.own, self._mirror.read
        ke, kd = -model.actuator_biasprm[self._servos, 1:3].T
        target = read("joint_target_q")[places.coordinate[self._joints]]
        pull = ke * target + kd * read("joint_target_qd")[self._dofs]
        self._ctrl[model.actuator_ctrladr[self._servos]] = pull
        forces, wrenches = read("joint_f"), read("body_f")[places.body[1:]]
        if self._template.is_the_file:
            forces = forces - read(file_inputs.JOINT_F) * ~self._by_drive
            wrenches = wrenches - read(file_inputs.BODY_F)[places.body[1:]]
            self._read_file_controls()
        if len(tendons := self._tendons):
            self._read_tendon_drives(places.tendon[tendons], places.tendon_servo[tendons])
        scalar, ball, free = coordinates.scalar, coordinates.ball, coordinates.free
        self._forces[scalar.qvel] = forces[scalar.qd]
        self._ball_torques = forces[ball.qd] if forces[ball.qd].any() else None
        self._wrenches[1:] = wrenches
        self._wrenches[model.jnt_bodyid[free.ids]] += coordinates.in_world_axes(forces[free.qd])

    def write(self, data: mujoco.MjData, coordinates: Coordinates) -> None:
        """Set the inputs. This is done on every step, since MuJoCo's reset clears them."""
        data.ctrl, data.qfrc_applied, data.xfrc_applied = self._ctrl, self._forces, self._wrenches
        if self._ball_torques is not None:
            torques = coordinates.in_ball_axes(data.qpos, self._ball_torques)
            data.qfrc_applied[coordinates.ball.qvel] = torques

    def take_activations(self, data: mujoco.MjData) -> None:
        """Give the file's actuators the states that they had reached on another engine."""
        model = self._model
        states = self._of_this_world(file_inputs.ACTIVATION)[: self._of_the_file]
        known = np.flatnonzero(~np.isnan(states) & (model.actuator_actnum[: len(states)] == 1))
        data.act[model.actuator_actadr[known]] = states[known]

    def _of_this_world(self, name: str) -> NDArray[np.float64]:
        """Return the numbers of the file's actuators or controls, and then some padding."""
        table = self._mirror.read(name)
        each = len(table) // max(self._mirror.model.world_count, 1)
        first = self._template.own.body[1] // each * each
        return table[first : first + each].ravel()

    def _read_tendon_drives(self, tendons: NDArray[np.intp], servos: NDArray[np.intp]) -> None:
        """A tendon's force lies outside the bound of its drive, so it shifts the range."""
        model = self._model
        force, ke, kd, length, velocity, effort = (
            self._mirror.read(name)[tendons].astype(np.float64) for name in TENDON_INPUTS
        )
        model.actuator_biasprm[servos, 1:3] = -np.column_stack([ke, kd])
        model.actuator_forcelimited[servos] = effort < UNBOUNDED
        bounds = np.outer(effort.clip(max=UNBOUNDED), (-1.0, 1.0))
        model.actuator_forcerange[servos] = force[:, None] + bounds
        self._ctrl[model.actuator_ctrladr[servos]] = force + ke * length + kd * velocity

    def _read_file_controls(self) -> None:
        own = slice(int(self._model.actuator_ctrlnum[: self._of_the_file].sum()))
        controls = self._of_this_world(file_inputs.CONTROL)[own]
        self._ctrl[own] = np.where(np.isnan(controls), self._start[own], controls)
