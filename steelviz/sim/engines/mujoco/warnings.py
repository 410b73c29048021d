"""Reads the warnings of a step, and names the joint that each is about."""

from collections.abc import Sequence

import mujoco
import numpy as np
from mujoco import mjtWarning

from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.engines.mujoco.places import Places

_AUTORESET = int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
_BAD = {
    int(mjtWarning.mjWARN_BADQPOS): "position",
    int(mjtWarning.mjWARN_BADQVEL): "velocity",
    int(mjtWarning.mjWARN_BADQACC): "acceleration",
}
_FULL = (int(mjtWarning.mjWARN_CONTACTFULL), int(mjtWarning.mjWARN_CNSTRFULL))


def read_warnings(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    places: Places,
    world: int,
    texts: Sequence[str],
    failure: str,
) -> list[EngineWarning]:
    """Return the step's warnings, and clear MuJoCo's counts, as it tells of each kind only once."""
    found = [EngineWarning(f"MuJoCo failed: {failure}", world)] if failure else []
    counts, details = data.warning.number, data.warning.lastinfo
    for kind in np.flatnonzero(counts).tolist():
        at = int(details[kind])
        if kind in _BAD:
            is_position = kind == mjtWarning.mjWARN_BADQPOS
            starts = model.jnt_qposadr if is_position else model.jnt_dofadr
            joint = int(places.joint[np.searchsorted(starts, at, "right") - 1])
            resets = not model.opt.disableflags & _AUTORESET
            text = f"MuJoCo met a huge or non-finite {_BAD[kind]}"
            text += ", and reset the state to the model's rest pose" if resets else ""
            found.append(EngineWarning(text, world, joint, resets=resets))
        else:
            text = f"MuJoCo warns: {mujoco.mju_warningText(kind, at).rstrip('. ')}"
            is_of_dof = kind == mjtWarning.mjWARN_INERTIA and 0 <= at < model.nv
            joint = int(places.joint[model.dof_jntid[at]]) if is_of_dof else -1
            found.append(EngineWarning(text, world, joint, drops=kind in _FULL))
    counts[:] = 0
    return found or [EngineWarning(f"MuJoCo warns: {text.rstrip('.')}", world) for text in texts]
