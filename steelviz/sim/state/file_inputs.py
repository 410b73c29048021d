"""The inputs of an MJCF's own actuators, which a run records beside the drives made from them.

Steel knows only drives and forces. An engine that runs the file itself takes these arrays of the
control instead, and applies only that part of `joint_f` and `body_f` which they do not explain.
"""

from types import SimpleNamespace

import newton
import numpy as np
import warp as wp

PREFIX = "file."
# The actuators' controls, in the file's order. NaN stands for the keyframe's. They are laid out in
# a row for each body, so that copies of a world, and a sandbox, treat them as any array of bodies.
CONTROL = "file.control"
ACTIVATION = "file.activation"  # likewise, the state of each actuator that has one
IN_CHARGE = "file.in_charge"  # by DOF: whether the file's actuators act on it, and not its drive
JOINT_F = "file.joint_f"  # the part of `joint_f` that stands for the file's actuators
BODY_F = "file.body_f"  # likewise, and for its gravity compensation
OWNERS = {CONTROL: "body", ACTIVATION: "body", IN_CHARGE: "dof", JOINT_F: "dof", BODY_F: "body"}

# The length of a row of controls, in a scene's saved data and on its model. Only an MJCF has one.
WIDTH = "file_control_width"
MOST_WIDTH = 100_000


def new_file_inputs(model: newton.Model) -> SimpleNamespace | None:
    if not (width := getattr(model, WIDTH, 0)):
        return None
    bodies, dofs, device = model.body_count, model.joint_dof_count, model.device
    return SimpleNamespace(
        control=wp.array(np.full((bodies, width), np.nan), dtype=wp.float64, device=device),
        activation=wp.array(np.full((bodies, width), np.nan), dtype=wp.float64, device=device),
        in_charge=wp.zeros(dofs, dtype=wp.bool, device=device),
        joint_f=wp.zeros(dofs, dtype=wp.float32, device=device),
        body_f=wp.zeros(bodies, dtype=wp.spatial_vector, device=device),
    )
