"""The `steel:` attributes of cone limits, passive forces, actuators and a fluid's drag."""

import math
from functools import partial

import newton

from steelviz_solver.attribute import Attribute

_PER = newton.Model.AttributeFrequency
_UNBOUNDED = (-math.inf, math.inf)
_IDENTITY = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)


def _attribute(
    frequency: newton.Model.AttributeFrequency | str,
    name: str,
    default: float | tuple[float, ...],
    text: str,
    references: str | None = None,
) -> Attribute:
    return Attribute(name, frequency, default, None, text, references)


_joint, _dof = partial(_attribute, _PER.JOINT), partial(_attribute, _PER.JOINT_DOF)
_drag, _actuator = partial(_attribute, "steel:drag"), partial(_attribute, "steel:actuator")

_OF_JOINTS = (
    _joint("cone_angle", math.inf, "The most that a ball joint turns, in rad. Not in Newton."),
    _joint("cone_axis", 0, "The axis of the next two, in the joint's frame: 0, 1 or 2."),
    _joint(
        "cone_swing",
        (math.inf, math.inf),
        "The most that this axis swings towards the next one and the one after, in rad.",
    ),
    _joint("cone_twist", _UNBOUNDED, "The least and the most twist about this axis, in rad."),
    _joint(
        "passive_forces",
        False,
        "Gives a ball or free joint its `joint_stiffness`, `joint_damping` and `joint_friction`, "
        "at the child's anchor and about the child's axes. Not in Newton.",
    ),
    _dof("joint_stiffness_higher", (0.0, 0.0), "The spring's terms in x² and x³. Not in Newton."),
    _dof("joint_damping_higher", (0.0, 0.0), "The damper's terms of the orders 2 and 3."),
)

_OF_DRAG = (
    _drag(
        "drag_body", -1, "A body that has a box or an ellipsoid in a fluid. Not in Newton.", "body"
    ),
    _drag("drag_pose", _IDENTITY, "The pose of that box or ellipsoid on the body."),
    _drag("drag_radii", (0.0, 0.0, 0.0), "Its half sizes, in m."),
    _drag("drag_density", 0.0, "Of the fluid, in kg/m³."),
    _drag("drag_viscosity", 0.0, "Of the fluid, in Pa·s."),
    _drag("drag_wind", (0.0, 0.0, 0.0), "The fluid's velocity in the world, in m/s."),
    _drag("drag_is_ellipsoid", False, "Whether it is an ellipsoid, which has the next two."),
    _drag(
        "drag_coefficients",
        (0.5, 0.25, 1.5, 1.0, 1.0),
        "Of blunt, slender and angular drag, and of Kutta's and Magnus's lift.",
    ),
    _drag("drag_displaced", (0.0,) * 6, "Its added masses and moments, over the density."),
)

_OF_ACTUATORS = (
    _actuator("actuator_body", -1, "The body that an actuator acts on. Not in Newton.", "body"),
    _actuator(
        "actuator_transmission",
        0,
        "0 is a joint, 1 a joint in its parent's axes, 2 a tendon, 3 a site, 4 a site against "
        "another, 5 a slider-crank, and 6 the body's contacts.",
    ),
    _actuator(
        "actuator_joint",
        -1,
        "Its joint. A site on the world stands in the frame of this joint's parent anchor.",
        "joint",
    ),
    _actuator("actuator_tendon", -1, "Its tendon.", "steel:tendon"),
    _actuator("actuator_site", _IDENTITY, "Its site, or the pin of its crank, on the body."),
    _actuator("actuator_other_body", -1, "The body of the other site, or of the slider.", "body"),
    _actuator("actuator_other_site", _IDENTITY, "That site. A slider moves along its z."),
    _actuator(
        "actuator_gear",
        (1.0, 0.0, 0.0, 0.0, 0.0, 0.0),
        "The force and torque for each unit of its force. A ball joint takes the first three as "
        "its torque, and a single coordinate the first alone.",
    ),
    _actuator("actuator_rod_length", 0.0, "Of a slider-crank, in m."),
    _actuator("actuator_law", 0, "0 is gain·u + bias, 1 a PID, 2 a DC motor, 3 an orientation."),
    _actuator(
        "actuator_control",
        (0.0,) * 4,
        "Its control comes first. A PID or a DC motor takes a position, a velocity, a force and "
        "a voltage, and an orientation takes a rotation vector or a quaternion (w, x, y, z).",
    ),
    _actuator("actuator_force_range", _UNBOUNDED, "The least and the most of its force."),
    _actuator("actuator_period", 0.0, "Where set, a target is taken on a circle of this length."),
    _actuator("actuator_gain", (0.0,) * 3, "The gain's constant, and its slopes in L and in v."),
    _actuator("actuator_bias", (0.0,) * 3, "Likewise for the bias."),
    _actuator(
        "actuator_dynamics",
        0,
        "0 is none, 1 an integrator, 2 a filter, 3 an exact filter, and 4 that of a muscle.",
    ),
    _actuator(
        "actuator_time_constants",
        (0.0,) * 3,
        "A filter's, in s; or a muscle's to rise and to fall, and the width of its switch.",
    ),
    _actuator("actuator_state_range", _UNBOUNDED, "The least and the most of its state."),
    _actuator("actuator_start_state", (0.0,) * 5, "Its state at the start, and after a `reset`."),
    _actuator("actuator_acts_early", False, "Its force takes the state at the step's end."),
    _actuator(
        "actuator_muscle_active",
        (0.0, 0.0, 1.0),
        "A muscle's peak force, the L at which it has no length, and its best length.",
    ),
    _actuator(
        "actuator_muscle_curve",
        (0.5, 1.6, 1.5, 1.2),
        "Its least and greatest length and its top speed, in best lengths, and its share of the "
        "peak force as it is stretched.",
    ),
    _actuator(
        "actuator_muscle_passive",
        (0.0, 0.0, 1.0, 1.6),
        "The same three for its passive force, and its greatest length.",
    ),
    _actuator(
        "actuator_pid",
        (0.0,) * 5,
        "kp, ki, kd, the most rate of the first input, and the most of the integral.",
    ),
    _actuator(
        "actuator_first_input",
        0,
        "The first entry of the control that is in use. An orientation with 1 takes a quaternion.",
    ),
    _actuator(
        "actuator_motor",
        (1.0, 0.0, 0.0, 0.0, 0.0),
        "A DC motor's resistance, constant and electrical time constant, the most rate of its "
        "current, and the most voltage of its controller.",
    ),
    _actuator(
        "actuator_thermal",
        (0.0,) * 4,
        "Its thermal resistance and capacity, the temperature coefficient of its resistance, and "
        "the ambient temperature less that of the resistance.",
    ),
    _actuator("actuator_cogging", (0.0,) * 3, "The amplitude, poles and phase of its cogging."),
    _actuator(
        "actuator_bristles",
        (0.0,) * 5,
        "Its LuGre friction: stiffness, damping, Coulomb and static force, and Stribeck speed.",
    ),
)

FORCE_ATTRIBUTES = (*_OF_JOINTS, *_OF_DRAG, *_OF_ACTUATORS)
