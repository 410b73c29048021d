"""The forces along tendons that are rows in Steel, and no constraints in MuJoCo."""

from collections.abc import Iterator

import mujoco
import numpy as np
from mujoco import mjtDisableBit

from steelviz_solver import RowKind


def tendon_forces(
    model: mujoco.MjModel, data: mujoco.MjData
) -> Iterator[tuple[RowKind, int, float, float]]:
    """Yield the kind, the tendon, the force and the error of each drive and spring that acts."""
    own = np.flatnonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_TENDON))
    outputs = model.actuator_outadr[own]
    forces = data.actuator_force[outputs] * model.actuator_gear[outputs, 0]
    drives = np.bincount(model.actuator_trnid[own, 0], forces, model.ntendon)
    for tendon in np.flatnonzero(drives).tolist():
        yield RowKind.TENDON_DRIVE, tendon, float(drives[tendon]), 0.0

    def is_on(bit: mjtDisableBit) -> bool:
        return not model.opt.disableflags & int(bit)

    x, v = data.ten_length - data.ten_length.clip(*model.tendon_lengthspring.T), data.ten_velocity
    k, c = model.tendon_stiffnesspoly.T, model.tendon_dampingpoly.T
    spring = x * (model.tendon_stiffness + x * (k[0] + x * k[1]))
    damper = v * (model.tendon_damping + abs(v) * (c[0] + abs(v) * c[1]))
    passive = spring * is_on(mjtDisableBit.mjDSBL_SPRING)
    passive += damper * is_on(mjtDisableBit.mjDSBL_DAMPER)
    for tendon in np.flatnonzero(passive).tolist():
        yield RowKind.TENDON_SPRING, tendon, -float(passive[tendon]), float(x[tendon])
