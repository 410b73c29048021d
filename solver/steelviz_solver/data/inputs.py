"""What goes into a step: the state, the control, the contacts, the options and the model.

Each field is Newton's array of the same name, so its shape and unit are Newton's.
"""

import warp as wp
from newton._src.utils.heightfield import HeightfieldData  # it has no public name

from steelviz_solver.data.tuning import Tuning
from steelviz_solver.softness import SoftnessVector


@wp.struct
class Cache:
    """The solver's copies of the model's arrays. Only `notify_model_changed` renews them."""

    body_com: wp.array[wp.vec3]
    body_flags: wp.array[int]
    joint_armature: wp.array[float]
    joint_damping: wp.array[float]
    joint_stiffness: wp.array[float]
    joint_rest_q: wp.array[float]
    shape_material_mu: wp.array[float]
    shape_material_mu_torsional: wp.array[float]
    shape_material_mu_rolling: wp.array[float]
    shape_material_friction_mode: wp.array[int]
    shape_material_restitution: wp.array[float]
    body_responds: wp.array[bool]  # an impulse on it moves some DOF
    body_reach: wp.array[float]  # m, from its origin to the end of its farthest shape


@wp.struct
class ModelArrays:
    """The model's own arrays, read on every step."""

    gravity: wp.array[wp.vec3]
    body_mass: wp.array[float]
    body_inertia: wp.array[wp.mat33]
    joint_X_p: wp.array[wp.transform]
    joint_X_c: wp.array[wp.transform]
    joint_axis: wp.array[wp.vec3]
    joint_enabled: wp.array[bool]
    joint_target_ke: wp.array[float]
    joint_target_kd: wp.array[float]
    joint_effort_limit: wp.array[float]
    joint_velocity_limit: wp.array[float]
    joint_limit_lower: wp.array[float]
    joint_limit_upper: wp.array[float]
    joint_friction: wp.array[float]
    joint_mimic_coeffs: wp.array[wp.vec2]
    shape_body: wp.array[int]
    shape_transform: wp.array[wp.transform]
    shape_collision_radius: wp.array[float]
    shape_type: wp.array[int]
    shape_scale: wp.array[wp.vec3]
    shape_margin: wp.array[float]
    shape_source_ptr: wp.array[wp.uint64]
    shape_heightfield_index: wp.array[int]
    heightfield_data: wp.array[HeightfieldData]
    heightfield_elevations: wp.array[float]


@wp.struct
class Attributes:
    """`model.steel`, read on every step. `surface_velocity` and each softness may be absent."""

    rigid_body_angular_damping: wp.array[float]
    rigid_body_linear_damping: wp.array[float]
    rigid_body_max_linear_velocity: wp.array[float]
    rigid_body_max_angular_velocity: wp.array[float]
    rigid_body_max_depenetration_velocity: wp.array[float]
    disable_gravity: wp.array[bool]
    min_torsional_patch_radius: wp.array[float]
    adhesion: wp.array[float]
    adhesion_gap: wp.array[float]
    friction_priority: wp.array[int]
    friction_combine_mode: wp.array[int]
    restitution_combine_mode: wp.array[int]
    static_friction_ratio: wp.array[float]
    directed_friction: wp.array[wp.vec2]
    directed_friction_axis: wp.array[wp.vec3]
    surface_velocity: wp.array[wp.spatial_vector]
    contact_stiffness: wp.array[float]
    contact_damping: wp.array[float]
    contact_acceleration_spring: wp.array[bool]
    contact_softness: wp.array[SoftnessVector]
    limit_softness: wp.array[SoftnessVector]
    limit_margin: wp.array[float]
    equality_softness: wp.array[SoftnessVector]
    joint_friction_load_coefficient: wp.array[float]
    passive_forces: wp.array[bool]
    pair_shape1: wp.array[int]  # this and the next are read only when the solver is made
    pair_shape2: wp.array[int]
    pair_friction_mode: wp.array[int]
    pair_friction: wp.array[wp.vec3]
    pair_restitution: wp.array[float]
    pair_margin: wp.array[float]
    pair_friction_across: wp.array[wp.vec2]
    pair_adhesion: wp.array[wp.vec2]
    pair_softness: wp.array[SoftnessVector]


@wp.struct
class Equalities:
    """`model.mujoco`, read on every step."""

    equality_constraint_polycoef: wp.array2d[float]
    equality_constraint_enabled: wp.array[bool]


@wp.struct
class State:
    """Points at the arrays of a `newton.State`."""

    joint_q: wp.array[float]
    joint_qd: wp.array[float]
    body_q: wp.array[wp.transform]
    body_qd: wp.array[wp.spatial_vector]
    body_f: wp.array[wp.spatial_vector]


@wp.struct
class Control:
    """Points at the arrays of a `newton.Control`."""

    joint_f: wp.array[float]
    joint_target_q: wp.array[float]
    joint_target_qd: wp.array[float]


@wp.struct
class ContactArrays:
    """Points at the arrays of a `newton.Contacts`."""

    contact_counters: wp.array[int]  # rigid contacts, soft ones, a flag for overflow in reduction
    contact_generation: wp.array[int]
    rigid_contact_shape0: wp.array[int]
    rigid_contact_shape1: wp.array[int]
    rigid_contact_point0: wp.array[wp.vec3]
    rigid_contact_point1: wp.array[wp.vec3]
    rigid_contact_normal: wp.array[wp.vec3]
    rigid_contact_margin0: wp.array[float]
    rigid_contact_margin1: wp.array[float]
    rigid_contact_surface_velocity: wp.array[wp.vec3]  # may be absent, as may all that follow
    rigid_contact_stiffness: wp.array[float]
    rigid_contact_damping: wp.array[float]
    rigid_contact_friction: wp.array[float]
    rigid_contact_match_index: wp.array[int]
    rigid_contact_match_generation: wp.array[int]


@wp.struct
class Inputs:
    """Holds all that a step reads, beside the plan and the carry."""

    h: float  # s
    tuning: wp.array[Tuning]  # (1,)
    state: State
    control: Control
    contacts: ContactArrays
    model: ModelArrays
    cache: Cache
    steel: Attributes
    mujoco: Equalities
