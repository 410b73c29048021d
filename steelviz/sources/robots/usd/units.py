"""Converts a model from a stage's units of length and mass, which Newton's importer does not."""

import math

import newton
import numpy as np
import warp as wp

from steelviz.sources.robots.masses import inertia_of, set_mass
from steelviz.sources.robots.skeleton import FLOATING

_UNSET = 1e6  # Newton's effort and velocity limit, where the file gives none
# The powers of a DOF's own unit and of its force's unit.
_DOF_ARRAYS = {
    "joint_qd": (1, 0),
    "joint_target_qd": (1, 0),
    "joint_limit_lower": (1, 0),
    "joint_limit_upper": (1, 0),
    "joint_velocity_limit": (1, 0),
    "joint_effort_limit": (0, 1),
    "joint_friction": (0, 1),
    "joint_target_ke": (-1, 1),
    "joint_target_kd": (-1, 1),
    "joint_stiffness": (-1, 1),
    "joint_damping": (-1, 1),
    "joint_armature": (-1, 1),
}


def convert(builder: newton.ModelBuilder, metres: float, kilograms: float) -> None:
    """Scale a builder to SI units, given the stage's units in metres and kilograms."""
    for name in ("body_q", "joint_X_p", "joint_X_c", "shape_transform"):
        poses = getattr(builder, name)
        poses[:] = [wp.transform(wp.vec3(*pose[:3]) * metres, wp.quat(*pose[3:])) for pose in poses]
    builder.body_com[:] = [wp.vec3(*com) * metres for com in builder.body_com]
    builder.shape_scale[:] = [tuple(np.multiply(scale, metres)) for scale in builder.shape_scale]
    builder.shape_margin[:] = [margin * metres for margin in builder.shape_margin]
    builder.shape_collision_radius[:] = [r * metres for r in builder.shape_collision_radius]
    for body, mass in enumerate(builder.body_mass):
        set_mass(builder, body, mass * kilograms, inertia_of(builder, body) * kilograms * metres**2)
    for joint in range(builder.joint_count):
        _convert_joint(builder, joint, metres, kilograms)


def _convert_joint(builder: newton.ModelBuilder, joint: int, metres: float, kg: float) -> None:
    slides, hinges = builder.joint_dof_dim[joint]
    first = builder.joint_q_start[joint]
    for coord in range(first, first + (3 if builder.joint_type[joint] in FLOATING else slides)):
        for array in (builder.joint_q, builder.joint_target_q, builder.joint_rest_q):
            array[coord] *= metres
    for k in range(slides + hinges):
        dof = builder.joint_qd_start[joint] + k
        unit, force = (metres, kg * metres) if k < slides else (1.0, kg * metres**2)
        for name, (of_unit, of_force) in _DOF_ARRAYS.items():
            array = getattr(builder, name)
            if name.endswith("_limit") and array[dof] == _UNSET:
                array[dof] = math.inf
            array[dof] *= unit**of_unit * force**of_force
    if (leader := builder.joint_mimic_joint[joint]) >= 0:
        own, other = (metres if builder.joint_dof_dim[j][0] else 1.0 for j in (joint, leader))
        offset, ratio = builder.joint_mimic_coeffs[joint]
        builder.joint_mimic_coeffs[joint] = (offset * own, ratio * own / other)
