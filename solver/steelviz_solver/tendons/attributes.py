"""The three tables of `steel:` attributes that describe tendons."""

import math

from steelviz_solver.attribute import Attribute
from steelviz_solver.softness import RIGID

PER_TENDON = "steel:tendon"
PER_GUIDE = "steel:guide"
PER_COUPLING = "steel:coupling"


def _column(
    name: str, default: float | tuple[float, ...], text: str, references: str | None = None
) -> Attribute:
    return Attribute(name, f"steel:{name.partition('_')[0]}", default, None, text, references)


TENDON_ATTRIBUTES = (
    _column("tendon_body", -1, "One of its bodies, which tells its world. Not in Newton.", "body"),
    _column("tendon_origin", -1, "A static site, the frame of its guides on the world.", "shape"),
    _column("tendon_limit_lower", -math.inf, "Its least length."),
    _column("tendon_limit_upper", math.inf, "Its greatest length."),
    _column("tendon_limit_margin", 0.0, "Its limits begin this far within those two."),
    _column("tendon_limit_softness", RIGID, "The `Softness` of its limits."),
    _column("tendon_stiffness", 0.0, "Of its spring, in N/m."),
    _column("tendon_stiffness_higher", (0.0, 0.0), "The spring's terms in x² and x³."),
    _column("tendon_rest_lower", 0.0, "The spring is slack from this length."),
    _column("tendon_rest_upper", 0.0, "The spring is slack up to this length."),
    _column("tendon_damping", 0.0, "Of its damper, in N·s/m."),
    _column("tendon_damping_higher", (0.0, 0.0), "The damper's terms of the orders 2 and 3."),
    _column("tendon_friction", 0.0, "Its dry friction, in N."),
    _column("tendon_armature", 0.0, "The mass that moves as its length changes, in kg."),
    _column("tendon_force", 0.0, "A force along it, in N. A positive one lengthens it."),
    _column("tendon_target_ke", 0.0, "The stiffness of its drive."),
    _column("tendon_target_kd", 0.0, "The damping of its drive."),
    _column("tendon_target_length", 0.0, "The length that its drive aims at."),
    _column("tendon_target_velocity", 0.0, "The velocity that its drive aims at."),
    _column("tendon_effort_limit", math.inf, "The most force of its drive."),
    _column("tendon_color", (0.5, 0.5, 0.5, 1.0), "Its colour and opacity in pictures."),
    _column("tendon_width", 0.003, "Its radius in pictures, in m."),
    _column("guide_tendon", -1, "The tendon whose path this is part of.", PER_TENDON),
    _column(
        "guide_type", 1, "0 is a DOF, 1 a site, 2 a pulley, 3 a sphere, 4 a cylinder, 5 a spool."
    ),
    _column("guide_body", -1, "The body that carries it.", "body"),
    _column("guide_dof", -1, "The DOF, or the hinge of a spool.", "joint_dof"),
    _column("guide_pose", (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0), "Its pose on that body."),
    _column("guide_value", 1.0, "A DOF's coefficient, a pulley's divisor, or a radius."),
    _column("guide_has_side", False, "Whether a side site says which way the tendon goes round."),
    _column("guide_side_body", -1, "The body that carries the side site.", "body"),
    _column("guide_side", (0.0, 0.0, 0.0), "The side site on that body."),
    _column(
        "guide_winding", (0.0, 0.0), "The angle wound on a spool at q = 0, and its slope in q."
    ),
    _column("coupling_follower", -1, "A tendon whose length follows another's.", PER_TENDON),
    _column("coupling_leader", -1, "That other, or -1 for a constant length.", PER_TENDON),
    _column("coupling_polynomial", (0.0, 1.0, 0.0, 0.0, 0.0), "Relates the two, constant first."),
    _column("coupling_lengths", (0.0, 0.0), "The lengths from which the two are counted."),
    _column("coupling_softness", RIGID, "Its `Softness`."),
    _column("coupling_enabled", True, "Whether it acts."),
)
