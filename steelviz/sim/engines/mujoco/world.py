"""One world of a run, as a MuJoCo model and its data."""

import copy

import mujoco
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import Array
from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.engines.mujoco.actuation import Actuation
from steelviz.sim.engines.mujoco.coordinates import Coordinates, wxyz
from steelviz.sim.engines.mujoco.edits import ModelEdits
from steelviz.sim.engines.mujoco.templates import Template
from steelviz.sim.engines.mujoco.warnings import read_warnings
from steelviz.sim.model.mjcf_file import taking_warnings
from steelviz.sim.state.host_mirror import Arrays, HostMirror

_STATE = mujoco.mjtState.mjSTATE_INTEGRATION
_NO_CONTACTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
_ROUNDING = 1e-6  # relative and absolute: how near to the file's start an imported one lies


class World:
    def __init__(
        self, template: Template, mirror: HostMirror, geometry: Geometry, index: int
    ) -> None:
        self.template, self.places, self.index = template, template.own, index
        self._mirror = mirror
        self.model = model = copy.copy(template.model)
        self.data = mujoco.MjData(model)
        self.edits = ModelEdits(model, template, mirror, geometry, index)
        self.actuation = Actuation(model, template, mirror)
        self.coordinates = Coordinates(model, self.places, mirror.read)
        self._mocap = np.flatnonzero(model.body_mocapid >= 0)
        self._held_positions = self._held_speeds = np.zeros(0, np.intp)

    def follow_model(self, with_adhesion: bool) -> None:
        """Take in the edits of the run's model."""
        model = self.model
        self.edits.apply(with_adhesion)
        self.coordinates = Coordinates(model, self.places, self._mirror.read)
        joint_of = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), "right") - 1
        self._held_positions = np.flatnonzero(np.isin(joint_of, self.edits.kinematic))
        self._held_speeds = np.flatnonzero(np.isin(model.dof_jntid, self.edits.kinematic))

    def start_cold(self, shown: Arrays) -> None:
        """Go to the file's start. In `shown`, note the entries as built that stand for it.

        So a run that starts there keeps the precision that its float32 state has lost.
        """
        model, data, built = self.model, self.data, self._mirror.built
        mujoco.mj_resetDataKeyframe(model, data, 0 if model.nkey else -1)
        q, qd = np.full(len(shown["joint_q"]), np.nan), np.full(len(shown["joint_qd"]), np.nan)
        if self.template.is_the_file:
            self.coordinates.to_newton(data.qpos, data.qvel, q, qd)
        for group in self.coordinates.groups:
            for name, own, at in (("joint_q", q, group.q), ("joint_qd", qd, group.qd)):
                shown[name][at] = _if_near(built(name)[at], own[at])
        bodies, ids = self.places.body[self._mocap], model.body_mocapid[self._mocap]
        poses = np.hstack([data.mocap_pos[ids], np.roll(data.mocap_quat[ids], -1, axis=1)])
        shown["body_q"][bodies] = _if_near(built("body_q")[bodies], poses)

    def take_state(self, state: Arrays, shown: Arrays) -> None:
        """Take from `state` what differs from `shown`, which is what the last step left there."""
        data, q, qd = self.data, state["joint_q"], state["joint_qd"]
        qpos, qvel = data.qpos.copy(), data.qvel.copy()
        self.coordinates.to_mujoco(q, qd, qpos, qvel)
        for group in self.coordinates.groups:
            moved = (q[group.q] != shown["joint_q"][group.q]).any(axis=1)
            pushed = (qd[group.qd] != shown["joint_qd"][group.qd]).any(axis=1)
            if group is not self.coordinates.scalar:  # its ω is in axes that have turned
                pushed |= moved
            data.qpos[group.qpos[moved]] = qpos[group.qpos[moved]]
            data.qvel[group.qvel[pushed]] = qvel[group.qvel[pushed]]
        bodies = self.places.body[self._mocap]
        moved = (state["body_q"][bodies] != shown["body_q"][bodies]).any(axis=1)
        ids, poses = self.model.body_mocapid[self._mocap[moved]], state["body_q"][bodies[moved]]
        data.mocap_pos[ids], data.mocap_quat[ids] = poses[:, :3], wxyz(poses[:, 3:])

    def step(self, dt: float, collides: bool) -> list[EngineWarning]:
        """Take a step. What is kinematic stays where it was put, as in Steel."""
        model, data, texts = self.model, self.data, list[str]()
        model.opt.timestep, flags = dt, model.opt.disableflags
        model.opt.disableflags = flags if collides else flags | _NO_CONTACTS
        self.actuation.write(data, self.coordinates)
        data.eq_active = model.eq_active0
        held = data.qpos[self._held_positions], data.qvel[self._held_speeds]
        failure = ""
        try:
            with taking_warnings(texts.append):
                mujoco.mj_step(model, data)
        except mujoco.FatalError as error:
            failure = " ".join(str(error).split())
            mujoco.mj_resetData(model, data)
            data.qpos, data.qvel = np.full(model.nq, np.nan), np.full(model.nv, np.nan)
        model.opt.disableflags = flags
        data.qpos[self._held_positions], data.qvel[self._held_speeds] = held
        if not (texts or failure):
            return []
        return read_warnings(model, data, self.places, self.index, texts, failure)

    def show_state(self, q: Array, qd: Array) -> None:
        self.coordinates.to_newton(self.data.qpos, self.data.qvel, q, qd)

    def state(self) -> NDArray[np.float64]:
        state = np.empty(mujoco.mj_stateSize(self.model, _STATE))
        mujoco.mj_getState(self.model, self.data, state, _STATE)
        return state

    def set_state(self, state: NDArray[np.float64]) -> None:
        mujoco.mj_setState(self.model, self.data, np.array(state), _STATE)


def _if_near(built: Array, exact: Array) -> Array:
    """Return each row of `built` that is near that of `exact`, and NaN for the others."""
    is_near = np.isclose(built, exact, _ROUNDING, _ROUNDING).all(axis=1, keepdims=True)
    return np.where(is_near, built, np.nan)
