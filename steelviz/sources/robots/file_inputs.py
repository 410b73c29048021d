"""Records the controls of an MJCF's own actuators, and which forces stand for them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.state import file_inputs
from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.imported import Imported
from steelviz_scenes import Stage


def control_width(imported: Imported) -> int:
    """Return the length of a row of `file_inputs.CONTROL`, or 0 if the robot is not an MJCF."""
    if imported.mjcf is None or not imported.builder.body_count:
        return 0
    count = int(max(imported.mjcf.model.nactuator, imported.mjcf.model.nu))
    return max(math.ceil(count / imported.builder.body_count), 1)


def record_controls(
    stage: Stage,
    imported: Imported,
    engaged: Sequence[tuple[int, Actuator, float]],
    state_of: Callable[[int], float],
) -> None:
    """Record the controls, as the user gave them, and the actuators' states.

    A DOF with a servo of ours or of a policy's is left to its drive.
    """
    if not (width := control_width(imported)):
        return
    controls, states = np.full((2, imported.builder.body_count, width), np.nan)
    in_charge = np.ones(imported.builder.joint_dof_count, np.bool_)
    for index, actuator, control in engaged:
        if actuator.file_control >= 0:
            controls.flat[actuator.file_control] = control
        if actuator.file_index >= 0:
            states.flat[actuator.file_index] = state_of(index) if actuator.has_state else np.nan
        else:
            in_charge[list(actuator.dofs)] = False
    _write(stage, file_inputs.CONTROL, controls)
    _write(stage, file_inputs.ACTIVATION, states)
    _write(stage, file_inputs.IN_CHARGE, in_charge)


def record_forces(stage: Stage, imported: Imported, name: str, forces: ArrayLike) -> None:
    """Record the actuators' part of "joint_f" or "body_f"."""
    if control_width(imported):
        _write(stage, file_inputs.PREFIX + name, forces)


def _write(stage: Stage, name: str, values: ArrayLike) -> None:
    """Write an array unless it holds these values, so that history keeps only changes."""
    held = stage.read(name)
    wanted = np.asarray(values, held.dtype).reshape(held.shape)
    if wanted.tobytes() != held.tobytes():
        stage.write(name, slice(None), wanted)
