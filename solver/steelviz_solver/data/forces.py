"""The structs that only the kernels of `forces` take. Their arrays of `model.steel` are read on
every step, and `forces.attributes` says what each holds."""

from enum import IntEnum
from typing import Any

import warp as wp

Vector5: Any = wp.types.vector(5, float)


class Transmission(IntEnum):
    """What an actuator acts on. Files store the numbers."""

    JOINT = 0  # a ball or free joint is turned about the child's axes
    JOINT_IN_PARENT = 1  # or about the parent's
    TENDON = 2
    SITE = 3
    BETWEEN_SITES = 4
    SLIDER_CRANK = 5
    CONTACTS = 6


class ActuatorLaw(IntEnum):
    """How an actuator's controls give its force. Files store the numbers."""

    GENERAL = 0
    PID = 1
    DC_MOTOR = 2
    ORIENTATION = 3


class Dynamics(IntEnum):
    """How an actuator's activation follows its control. Files store the numbers."""

    NONE = 0
    INTEGRATOR = 1
    FILTER = 2
    EXACT_FILTER = 3
    MUSCLE = 4


@wp.struct
class Listing:
    """Lists links or entries of a table, world after world."""

    ranges: wp.array[wp.vec2i]  # (worlds,) in the two arrays below
    entries: wp.array[int]
    links: wp.array[int]  # of each entry's joint or body, or -1


@wp.struct
class JointArrays:
    """The attributes of cone limits and passive forces."""

    cone_angle: wp.array[float]
    cone_axis: wp.array[int]
    cone_swing: wp.array[wp.vec2]
    cone_twist: wp.array[wp.vec2]
    joint_stiffness_higher: wp.array[wp.vec2]
    joint_damping_higher: wp.array[wp.vec2]


@wp.struct
class DragArrays:
    """The table `steel:drag`."""

    drag_pose: wp.array[wp.transform]
    drag_radii: wp.array[wp.vec3]
    drag_density: wp.array[float]
    drag_viscosity: wp.array[float]
    drag_wind: wp.array[wp.vec3]
    drag_is_ellipsoid: wp.array[bool]
    drag_coefficients: wp.array[Vector5]
    drag_displaced: wp.array[wp.spatial_vector]


@wp.struct
class Fluid:
    """Says which entries of `steel:drag` each body has, and holds the sum of their wrenches."""

    ranges: wp.array[wp.vec2i]  # (bodies,) in `entries`
    entries: wp.array[int]
    wrenches: wp.array[wp.spatial_vector]  # (bodies,) about the centre of mass; scratch


@wp.struct
class ActuatorArrays:
    """The table `steel:actuator`."""

    actuator_transmission: wp.array[int]
    actuator_tendon: wp.array[int]
    actuator_body: wp.array[int]
    actuator_other_body: wp.array[int]
    actuator_site: wp.array[wp.transform]
    actuator_other_site: wp.array[wp.transform]
    actuator_gear: wp.array[wp.spatial_vector]
    actuator_rod_length: wp.array[float]
    actuator_law: wp.array[int]
    actuator_control: wp.array[wp.vec4]
    actuator_force_range: wp.array[wp.vec2]
    actuator_period: wp.array[float]
    actuator_gain: wp.array[wp.vec3]
    actuator_bias: wp.array[wp.vec3]
    actuator_dynamics: wp.array[int]
    actuator_time_constants: wp.array[wp.vec3]
    actuator_state_range: wp.array[wp.vec2]
    actuator_start_state: wp.array[Vector5]
    actuator_acts_early: wp.array[bool]
    actuator_muscle_active: wp.array[wp.vec3]
    actuator_muscle_curve: wp.array[wp.vec4]
    actuator_muscle_passive: wp.array[wp.vec4]
    actuator_pid: wp.array[Vector5]
    actuator_first_input: wp.array[int]
    actuator_motor: wp.array[Vector5]
    actuator_thermal: wp.array[wp.vec4]
    actuator_cogging: wp.array[wp.vec3]
    actuator_bristles: wp.array[Vector5]


@wp.struct
class Force:
    """A force along one coordinate at the start of the step, with its slopes and its bounds."""

    value: float  # f, before it is bounded
    stiffness: float  # -∂f/∂x
    damping: float  # -∂f/∂v
    lower: float
    upper: float
    error: float  # only for display: the stretch of a spring, or the error of a servo
