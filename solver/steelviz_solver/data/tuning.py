"""The options as kernels read them. They live on the device, so a captured graph obeys them."""

import math
from collections.abc import Mapping

import numpy as np
import warp as wp

from steelviz_solver.data.records import field_types
from steelviz_solver.option import Value
from steelviz_solver.options import OPTIONS


def choice(option: str, name: str) -> int:
    """Return the number by which `Tuning` holds one of an option's choices."""
    return OPTIONS[option].choices.index(name)


@wp.struct
class Tuning:
    """Each field is the option of that name. A choice is held as its index."""

    iterations: int
    velocity_iterations: int
    baumgarte: float
    relaxation: float
    cfm: float
    row_schedule: int
    update_mass_matrix_interval: int
    bilateral_preelimination_include_mimics: bool
    contact_warmstart: bool
    contact_warmstart_decay: float
    enable_joint_limits: bool
    joint_limit_activation_gap: float
    enable_joint_velocity_limits: bool
    velocity_limit_activation_fraction: float
    fuse_joint_velocity_limits: bool
    enable_joint_friction: bool
    drive_mode: int
    velocity_drive_mode: int
    contact_regularization: float
    contact_speculative_scale: float
    contact_gap_gate: float
    enable_restitution: bool
    restitution_velocity_threshold: float
    restitution_combine: int
    contact_shared_anchor: bool
    contact_compliance: bool
    friction_anchor_beta: float
    contact_friction_scale: float
    friction_combine: int
    enable_angular_friction: bool
    contact_friction_gap_max: float
    contact_friction_position_iterations: int
    contact_friction_shared_anchor: bool
    friction_mode: int
    warn_constraint_overflow: bool
    sleep_linear_threshold: float
    sleep_angular_threshold: float
    sleep_quiet_time: float
    sleep_skip_constraints: bool


def resolve(values: Mapping[str, Value], device: wp.Device) -> dict[str, Value]:
    """Return the options, with each None that `Tuning` would meet replaced by its meaning."""
    needs_points = values["contact_compliance"] or values["friction_mode"] != "fixed_normal"
    meanings: dict[str, Value] = {
        "friction_anchor_beta": 0.0 if needs_points else 0.2,
        "contact_gap_gate": math.inf,
        "contact_friction_gap_max": math.inf,
        "enable_angular_friction": device.is_cuda,
    }
    return {name: meanings.get(name) if value is None else value for name, value in values.items()}


def encode(values: Mapping[str, Value]) -> Tuning:
    """Pack resolved options into a `Tuning`."""
    record = Tuning()
    with np.errstate(over="ignore"):  # what single precision can't hold is rightly infinite
        for name in field_types(Tuning):
            value = values[name]
            setattr(record, name, choice(name, value) if isinstance(value, str) else value)
    return record
