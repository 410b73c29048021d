"""Chooses solver settings that suit a model, under every choice of import switches."""

import numpy as np
from newton import BodyFlags, JointType, ShapeFrictionMode

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.skeleton import (
    closures,
    colliders,
    pair_values,
    subtrees,
    tree_joints,
    welded_to,
)
from steelviz.sources.robots.tendons import tendon_values
from steelviz_solver import Value
from steelviz_solver.rows.tendons import ROWS_PER_TENDON

_ROWS_PER_DOF = 6  # two limits, two velocity limits, a drive and friction
_ROWS_PER_CONTACT = 3
_ROWS_PER_ENTRY = {"drag": 2, "actuator": 3}  # adhesion finds room among the contacts' rows
_ITERATIONS_TO_GRASP = 60  # a light thing between strong fingers takes many sweeps, or sinks in
_CONTACTS = (256, 32)  # for any model, and for each collider


def settings_for(imported: Imported) -> dict[str, Value]:
    builder = imported.builder
    couplings = sum(leader >= 0 for leader in builder.joint_mimic_joint)
    couplings += len(builder.custom_attributes["mujoco:equality_constraint_type"].values or ())
    couplings += len(tendon_values(builder, "coupling_follower"))
    contacts = _CONTACTS[0] + _CONTACTS[1] * len(colliders(builder))
    joint_rows = _ROWS_PER_DOF * (builder.joint_dof_count + len(closures(builder))) + couplings
    joint_rows += ROWS_PER_TENDON * len(tendon_values(builder, "tendon_body"))
    joint_rows += sum(
        rows * len(builder.custom_attributes[f"steel:{table}_body"].values or ())
        for table, rows in _ROWS_PER_ENTRY.items()
    )
    bounds = [*imported.force_ranges.values(), *(a.force_range for a in imported.actuators)]
    modes = [*builder.shape_material_friction_mode, *pair_values(builder, "friction_mode")]
    turning = max(modes, default=0) > ShapeFrictionMode.SLIDING
    return {
        "dt": imported.dt,
        "enable_joint_limits": True,
        "enable_joint_friction": any(builder.joint_friction),
        "enable_angular_friction": True if turning else None,
        "enable_bilateral_preelimination": bool(couplings or closures(builder)),
        # Only a row holds the whole of a drive's force within its limit.
        "drive_mode": "rows" if np.isfinite(bounds).any() else "augmented",
        "rigid_contact_max": contacts,
        "articulation_constraint_max": joint_rows + _ROWS_PER_CONTACT * contacts,
        "free_body_constraint_max": _ROWS_PER_CONTACT * contacts,
        **({"iterations": _ITERATIONS_TO_GRASP} if _may_grasp(imported) else {}),
        **imported.settings,
    }


def _may_grasp(imported: Imported) -> bool:
    """Whether the model has actuators, and a free rigid object that it could grasp."""
    builder = imported.builder
    heads, carried = welded_to(builder), subtrees(builder)
    return any(each.dofs or each.tendon is not None for each in imported.actuators) and any(
        builder.joint_type[joint] == JointType.FREE
        and not builder.body_flags[builder.joint_child[joint]] & BodyFlags.KINEMATIC
        and len(set(heads[carried[builder.joint_child[joint]]])) == 1
        for joint in tree_joints(builder)
    )
