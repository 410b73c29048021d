"""Every option of the solver: Newton's 55, with their names and defaults, and three of ours."""

import math
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType

from steelviz_solver.option import Effect, Option

COMBINE_MODES = ("average", "min", "multiply", "max", "geometric")
ROW_SCHEDULES = ("interleaved", "contact_then_internal", "phased")

_MOST_ITERATIONS = 10_000
_MOST_ROWS = 2**26
_LARGE = 1e6

_solve = partial(Option, group="Solve")
_joints = partial(Option, group="Joints")
_contacts = partial(Option, group="Contacts")
_friction = partial(Option, group="Friction")
_capacity = partial(Option, group="Capacity")
_sleeping = partial(Option, group="Sleeping")
_ignored = partial(Option, group="Newton's code paths", effect=Effect.IGNORED)

_SOLVE = (
    _solve(
        "iterations",
        12,
        "Sweeps over all rows in each step. Too few leave loops open and stacks sagging.",
        high=_MOST_ITERATIONS,
    ),
    _solve(
        "enable_bilateral_preelimination",
        False,
        "Solve closures and mimics together before the sweep, so they hold with few iterations.",
        effect=Effect.RECAPTURE,
    ),
    _solve(
        "bilateral_preelimination_include_mimics",
        True,
        "Pre-eliminate mimic rows as well as closures.",
    ),
    _solve("baumgarte", 0.2, "The share of a row's position error that one step removes.", high=1),
    _solve("relaxation", 1.0, "Scales each update of an impulse; above 1 it overshoots.", high=2),
    _solve(
        "cfm",
        1e-6,
        "Added to each row's denominator. It damps the sweep, and leaves a rigid solution as is.",
        unit="1/kg",
        high=_LARGE,
    ),
    _solve(
        "velocity_iterations",
        0,
        "Extra sweeps with no position bias, which take out the speed that correction added.",
        high=_MOST_ITERATIONS,
    ),
    _solve(
        "nesterov_momentum",
        False,
        "Start each sweep further along the last change of the impulses.",
        effect=Effect.RECAPTURE,
    ),
    _solve(
        "contact_warmstart",
        False,
        "Start from the last step's contact impulses. The pipeline must match contacts.",
        effect=Effect.RECAPTURE,
    ),
    _solve("contact_warmstart_decay", 1.0, "Scales the impulses of a warm start.", high=_LARGE),
    _solve(
        "row_schedule",
        "interleaved",
        "The order of the sweep. 'contact_then_internal' finishes the contacts before it starts "
        "on the joint rows; the other two visit joint rows, then contacts, in every iteration.",
        choices=ROW_SCHEDULES,
    ),
    _solve(
        "update_mass_matrix_interval",
        1,
        "Factor the mass matrix this often, and reuse the factors in between.",
        unit="steps",
        low=1,
        high=2**31 - 1,
    ),
)

_JOINTS = (
    _joints(
        "enable_joint_limits",
        False,
        "Give each finite position limit a row. Without it, limits do nothing.",
        effect=Effect.RECAPTURE,
    ),
    _joints(
        "joint_limit_activation_gap",
        math.inf,
        "A limit gets its row only when the joint is this near to it.",
        unit="m or rad",
    ),
    _joints(
        "enable_joint_velocity_limits",
        False,
        "Hold each joint's speed within its velocity limit.",
        effect=Effect.RECAPTURE,
    ),
    _joints(
        "velocity_limit_activation_fraction",
        0.0,
        "A velocity limit gets its rows only above this share of the limit; inf means never.",
    ),
    _joints(
        "fuse_joint_velocity_limits",
        True,
        "Where a drive is a row, its joint's velocity limit takes no capacity and no pre-scaling.",
        effect=Effect.RECAPTURE,
    ),
    _joints(
        "enable_joint_friction",
        False,
        "Give each joint that has dry friction a row.",
        effect=Effect.RECAPTURE,
    ),
    _joints(
        "drive_mode",
        "augmented",
        "'augmented' folds drives into the mass matrix. 'rows' solves them with the contacts, "
        "and holds the whole force within the effort limit.",
        choices=("augmented", "rows"),
        effect=Effect.RECAPTURE,
    ),
    _joints(
        "velocity_drive_mode",
        "freeze",
        "Whether drive rows keep their impulse during the velocity iterations, or are solved on.",
        choices=("freeze", "active"),
    ),
)

_CONTACTS = (
    _contacts(
        "contact_regularization",
        0.0,
        "Softens overlapping contacts, so that redundant ones share a load as equal springs do.",
        high=_LARGE,
    ),
    _contacts(
        "contact_speculative_scale",
        1.0,
        "The share of an open gap that a contact may close in one step.",
        high=_LARGE,
    ),
    _contacts(
        "contact_gap_gate",
        None,
        "A contact with a wider gap than this gets no rows.",
        unit="m",
        high=_LARGE,
        none_means="no gate",
        value_type=float,
    ),
    _contacts("enable_restitution", True, "Let shapes that have restitution bounce."),
    _contacts(
        "restitution_velocity_threshold",
        0.5,
        "A contact that closes slower than this does not bounce.",
        unit="m/s",
        high=_LARGE,
    ),
    _contacts(
        "restitution_combine",
        "average",
        "How two shapes' restitution becomes one. Newton has only the average.",
        choices=COMBINE_MODES,
    ),
    _contacts(
        "contact_shared_anchor",
        False,
        "Apply a contact's rows midway between its two points, not at each body's own.",
    ),
    _contacts(
        "contact_compliance",
        False,
        "Solve each contact that brings a stiffness, as hydroelastic ones do, as a spring and "
        "damper. The others stay as they are.",
    ),
)

_FRICTION = (
    _friction(
        "friction_anchor_beta",
        None,
        "The share of an anchor's slip that one step takes back. 0 gives point friction.",
        high=1,
        none_means="0.2, or 0 with contact_compliance or another friction_mode",
        value_type=float,
    ),
    _friction("contact_friction_scale", 1.0, "Scales every friction coefficient.", high=_LARGE),
    _friction(
        "friction_combine",
        "average",
        "How two shapes' friction becomes one. Newton has only the average.",
        choices=COMBINE_MODES,
    ),
    _friction(
        "enable_angular_friction",
        None,
        "Give spin and rolling rows to the shapes whose friction mode asks for them. "
        "Newton has no such option: it builds them on CUDA, and not on the CPU.",
        none_means="as in Newton",
        value_type=bool,
    ),
    _friction(
        "contact_friction_gap_max",
        None,
        "A contact with a wider gap than this gets no friction rows.",
        unit="m",
        low=-math.inf,
        none_means="no limit",
        value_type=float,
    ),
    _friction(
        "contact_friction_position_iterations",
        -1,
        "Solve friction only in this many of the last iterations; -1 means in all.",
        low=-1,
        high=_MOST_ITERATIONS,
    ),
    _friction(
        "contact_friction_shared_anchor",
        False,
        "Apply point friction midway between a contact's two points.",
    ),
    _friction(
        "friction_mode",
        "fixed_normal",
        "'fixed_normal' solves friction on the disk of the current normal impulse. 'bisection' "
        "solves both at once, and 'coulomb_newton' does so only between free bodies. "
        "'bisection_desaxce' also parts free bodies at μ times the speed at which they slide.",
        choices=("fixed_normal", "bisection", "bisection_desaxce", "coulomb_newton"),
    ),
)

_CAPACITY = (
    _capacity(
        "articulation_constraint_max",
        None,
        "Room in each world for rows that touch an articulation. What doesn't fit is dropped.",
        unit="rows",
        high=_MOST_ROWS,
        effect=Effect.RECAPTURE,
        none_means="sized from the model",
        value_type=int,
    ),
    _capacity(
        "free_body_constraint_max",
        512,
        "Room in each world for the rows of free bodies. What doesn't fit is dropped.",
        unit="rows",
        high=_MOST_ROWS,
        effect=Effect.RECAPTURE,
    ),
    _capacity(
        "articulated_contact_response",
        "immediate",
        "Picks how Newton passes an impulse through a tree, and with that its buffers. Here, "
        "'propagation' only adds propagation_constraint_max to both capacities.",
        choices=("immediate", "propagation", "propagation_colored"),
        effect=Effect.RECAPTURE,
    ),
    _capacity(
        "propagation_constraint_max",
        None,
        "More room for contacts, where articulated_contact_response is 'propagation'.",
        unit="rows",
        low=1,
        high=_MOST_ROWS,
        effect=Effect.RECAPTURE,
        none_means="the sum of the other two",
        value_type=int,
    ),
    _capacity("warn_constraint_overflow", True, "Print a line when rows are first dropped."),
)

_SLEEPING = (
    _sleeping(
        "enable_sleeping",
        False,
        "Freeze a supported island of bodies once it is quiet, until something disturbs it.",
        effect=Effect.RECAPTURE,
    ),
    _sleeping(
        "sleep_linear_threshold", 0.05, "A quiet body moves slower.", unit="m/s", high=_LARGE
    ),
    _sleeping(
        "sleep_angular_threshold", 0.15, "A quiet body turns slower.", unit="rad/s", high=_LARGE
    ),
    _sleeping(
        "sleep_quiet_time", 0.5, "An island sleeps after so long quiet.", unit="s", high=_LARGE
    ),
    _sleeping("sleep_skip_constraints", True, "Build no rows for a sleeping island."),
)

_PROPAGATION = "Tunes Newton's propagation path, which steelviz does not have."

_IGNORED = (
    _ignored(
        "solve_mode",
        "serial",
        "Picks Newton's parallel sweep of the same rows. steelviz always sweeps in order.",
        choices=("serial", "colored", "matrix_free", "split"),
    ),
    _ignored("propagation_same_articulation_rows", False, _PROPAGATION),
    _ignored("propagation_cached_response", True, _PROPAGATION),
    _ignored("propagation_cached_response_body_max", 8, _PROPAGATION, low=1),
    _ignored(
        "propagation_color_order", "contact", _PROPAGATION, choices=("contact", "longest_first")
    ),
    _ignored("parallel_tree", False, "Spreads a tree over GPU threads, for the same result."),
    _ignored("use_parallel_streams", False, "Spreads work over CUDA streams, for the same result."),
    _ignored("double_buffer", False, "Clears buffers on a second stream, for the same result."),
    _ignored("reuse_kinematics", False, "Keeps poses between steps. steelviz computes them anew."),
    _ignored("contact_torsion_device", False, "Spin rows are always built on the device here."),
    _ignored("row_watermark", False, "Watermarks are always kept here."),
    _ignored(
        "deterministic",
        None,
        "The order of the rows always repeats here.",
        choices=("NOT_GUARANTEED", "RUN_TO_RUN"),
        none_means="Warp's setting",
    ),
)

OPTIONS: Mapping[str, Option] = MappingProxyType(
    {
        option.name: option
        for group in (_SOLVE, _JOINTS, _CONTACTS, _FRICTION, _CAPACITY, _SLEEPING, _IGNORED)
        for option in group
    }
)
