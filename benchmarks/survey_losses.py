"""Tells which of the things that an import leaves out are no rigid-body physics.

Whatever is not named here counts as physics. Before a tag is added to the last kind, look for it in
sdformat's `parser_urdf.cc` and in Bullet's `UrdfParser.cpp`.
"""

import re

_KINDS = {
    "looks": (
        r"A (texture|visual) .*",
        r"<(material|specular|laserRetro|visual)> in <\w+>\.",
    ),
    "sensors and controllers": (
        r"<(plugin|sensor(:\w+)?|controller:\w+|provideFeedback)> in <gazebo>\.",
        r"<(transmission|ros2_control|sensor)> in <robot>\.",
        r"<(safety_controller|calibration)> in <joint>\.",
    ),
    "read by neither Gazebo nor Bullet": (
        r"A second <\w+> .*",
        r"<contact_(cfm|erp)> in <contact>\.",
        r"<joint_properties> in <joint>\.",
        r"<(self_filter|collision_checking|origin|kinematic|gravity|surface)> in <link>\.",
        r"<verbose> in <collision>\.",
        r"<(canonicalBody|stopK[pd]|initial_joint_position|joint:slider)> in <gazebo>\.",
        r"The attribute `(command_effort|current|gear_velocity)` of <limit>\.",
        r"The attribute `(D|K|mu_coulomb|mu_viscous)` of <dynamics>\.",
        r"The attribute `(rpy` of <axis|type` of <link)>\.",
    ),
}


def kind_of_loss(text: str) -> str | None:
    """Return what a note of the import report is about, or None if that may be physics."""
    matching = (kind for kind, known in _KINDS.items() if re.fullmatch("|".join(known), text))
    return next(matching, None)
