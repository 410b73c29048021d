"""Converts MuJoCo's keyframes to Newton's coordinates.

MuJoCo gives a free body the velocity of its origin, and a free or ball joint an ω in the body's
own axes. Newton takes the velocity of the centre of mass, and ω in the parent's axes.
"""

from collections.abc import Mapping

import mujoco
import newton
import numpy as np
from numpy.typing import ArrayLike

from steelviz.sources.robots.controls import NO_KEYFRAME, settable
from steelviz.sources.robots.imported import Keyframe
from steelviz.sources.robots.mjcf.compiled import Compiled, name_of, pose
from steelviz.sources.robots.mjcf.tree import BALL, FREE, Places

_SLOTS = 5  # in the state of an entry of `steel:actuator`


def keyframes(
    model: Compiled, builder: newton.ModelBuilder, places: Places, actuators: Mapping[int, int]
) -> list[Keyframe]:
    names = settable((name_of(model, "key", key) for key in range(model.nkey)), {NO_KEYFRAME})
    data, frames = mujoco.MjData(model), []
    for key, name in enumerate(names):
        mujoco.mj_resetDataKeyframe(model, data, key)
        mujoco.mj_normalizeQuat(model, data.qpos)
        controls = {index: float(data.ctrl[own]) for index, own in places.controls.items()}
        table_states = {
            entry: [float(data.act[own[slot]]) if slot in own else 0.0 for slot in range(_SLOTS)]
            for entry, own in places.activations.items()
        }
        states = {
            index: float(data.act[model.actuator_actadr[own]])
            for index, own in actuators.items()
            if model.actuator_actadr[own] >= 0
        }
        q, qd = _coordinates(model, data, builder, places)
        frames.append(Keyframe(name, q, qd, controls, states, table_states))
    return frames


def _coordinates(
    model: Compiled, data: mujoco.MjData, builder: newton.ModelBuilder, places: Places
) -> tuple[list[float], list[float]]:
    q, qd = np.array(builder.joint_q), np.array(builder.joint_qd)

    def put(joint: int, position: ArrayLike, velocity: ArrayLike = ()) -> None:
        q[builder.joint_q_start[joint] :][: np.size(position)] = position
        qd[builder.joint_qd_start[joint] :][: np.size(velocity)] = velocity

    for own, joint in places.joint.items():
        qpos, qvel = data.qpos[model.jnt_qposadr[own] :], data.qvel[model.jnt_dofadr[own] :]
        if model.jnt_type[own] == FREE:
            body = pose(qpos[:3], qpos[3:7])
            spin = body.direction(qvel[3:6])
            arm = body.direction(np.array(builder.body_com[builder.joint_child[joint]]))
            put(joint, body.numbers(), [*qvel[:3] + np.cross(spin, arm), *spin])
        elif model.jnt_type[own] == BALL:
            turn = pose(np.zeros(3), qpos[:4])
            put(joint, turn.rotation.as_quat(), turn.direction(qvel[:3]))
        else:
            put(joint, qpos[:1], qvel[:1])
    for mocap, joint in places.mocap.items():
        put(joint, pose(data.mocap_pos[mocap], data.mocap_quat[mocap]).numbers())
    return q.tolist(), qd.tolist()
