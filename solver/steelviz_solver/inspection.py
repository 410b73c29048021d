"""Checks of a model's values on the host, so that a fault has a name before it is a NaN."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import newton
import numpy as np
import warp as wp
from newton import JointType, ShapeFrictionMode
from numpy.typing import NDArray

from steelviz_solver.data.joints import SCALAR_JOINTS, Indices, equalities, host
from steelviz_solver.data.plan import NO_JOINT
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.data.sizes import lengths
from steelviz_solver.option import Value
from steelviz_solver.report import Usage
from steelviz_solver.rows.distance_limits import MOST_DISTANCE_ROWS

_DEPRECATED = (
    ("solve_mode", "split", {"solve_mode": "serial"}),
    ("solve_mode", "matrix_free", {"solve_mode": "serial"}),
    (
        "articulated_contact_response",
        "propagation_colored",
        {"solve_mode": "colored", "articulated_contact_response": "propagation"},
    ),
)
_NOT_NEGATIVE = ("body_mass", "joint_friction")
_FINITE = {
    "body": ("body_mass", "body_inertia", "body_com"),
    "shape": ("shape_material_restitution",),
    "dof": ("joint_armature", "joint_damping", "joint_stiffness", "joint_friction"),
}


def _warn(message: str, category: type[Warning] = newton.NewtonWarning) -> None:
    """Warn at the line that makes the solver, past the check, the constructor and its wrapper."""
    warnings.warn(message, category, stacklevel=5)


def new_spellings(options: Mapping[str, Value]) -> dict[str, Value]:
    """Return what replaces the values that Newton has deprecated, and warn of each."""
    new: dict[str, Value] = {}
    for name, old, replacement in _DEPRECATED:
        if options[name] == old:
            use = " with ".join(f"{key}={value!r}" for key, value in replacement.items())
            _warn(f"{name}={old!r} is deprecated; use {use}", newton.NewtonDeprecationWarning)
            new |= replacement
    return new


def warn_of_determinism(options: Mapping[str, Value]) -> None:
    """Warn if Warp's setting asks for the same bits on every GPU."""
    wants_more = wp.config.deterministic == wp.DeterministicMode.GPU_TO_GPU
    if wants_more and options["deterministic"] is None:
        _warn("Warp's deterministic mode is GPU_TO_GPU; this solver supports at most RUN_TO_RUN")


def check_values(model: newton.Model, friction_scale: float) -> None:
    """Raise ValueError, with the part's name, for a mass or a material that cannot be."""
    if model.shape_count:
        mu = model.shape_material_mu.numpy().astype(np.float64)
        with np.errstate(invalid="ignore"):
            fits = np.abs(mu * friction_scale) <= np.finfo(np.float32).max
        if not fits.all():
            shape = int(fits.argmin())
            raise ValueError(
                f"shape_material_mu * contact_friction_scale is not finite for shape {shape}, "
                f"{model.shape_label[shape]!r}: it is {mu[shape]:g} * {friction_scale:g}"
            )
    dof_joint = np.repeat(np.arange(model.joint_count), np.diff(host(model.joint_qd_start)))
    for owner, names in _FINITE.items():
        for name in names:
            array = getattr(model, name)
            if array is None or not array.size:
                continue
            values = array.numpy().reshape(len(array), -1)
            least = 0.0 if name in _NOT_NEGATIVE else -np.inf
            faulty = ~(np.isfinite(values) & (values >= least)).all(axis=1)
            if faulty.any():
                index = int(faulty.argmax())
                label = (
                    f"joint {model.joint_label[dof_joint[index]]!r}"
                    if owner == "dof"
                    else f"{owner} {getattr(model, f'{owner}_label')[index]!r}"
                )
                raise ValueError(f"{name} of {label} cannot be {values[index].squeeze().tolist()}")
    equalities(model)


def warn_of_massless_links(model: newton.Model, host_plan: HostPlan) -> None:
    """Warn of a joint with no armature and no mass beyond it, which has no dynamics."""
    links = host_plan.links[host_plan.links["kind"] != NO_JOINT]
    if not model.joint_dof_count:
        return
    carries = model.body_mass.numpy() > 0.0
    inner = links[links["parent"] >= 0]
    while (newly := carries[inner["body"]] & ~carries[inner["parent"]]).any():
        carries[inner["parent"][newly]] = True
    moving = links[links["slots"][:, 1] > links["slots"][:, 0]]
    dynamic = (host(model.body_flags) & int(newton.BodyFlags.KINEMATIC)) == 0
    bare = model.joint_armature.numpy()[moving["dof"]] <= 0.0
    bodies = moving["body"][~carries[moving["body"]] & dynamic[moving["body"]] & bare]
    if len(bodies):
        _warn(
            f"no mass lies beyond the joint of {names(model.body_label, bodies)}, "
            "so unless that joint is driven or damped, it keeps the speed that it has"
        )


def warn_of_unused_friction(model: newton.Model, options: Mapping[str, Value]) -> None:
    """Warn of shapes that ask for spin or rolling friction, and will get none."""
    asking = np.flatnonzero(host(model.shape_material_friction_mode) > ShapeFrictionMode.SLIDING)
    if len(asking) and options["enable_angular_friction"] is None and not model.device.is_cuda:
        _warn(
            f"shape {names(model.shape_label, asking)} asks for spin or rolling friction, which "
            "Newton's solver leaves out on the CPU; set enable_angular_friction=True to have it"
        )


def warn_of_global_bodies(model: newton.Model, host_plan: HostPlan) -> None:
    """Warn of bodies of world -1 that move, and may touch one that another world solves."""
    trees, body = host_plan.trees, host(model.shape_body)
    is_global = trees["entry"] == len(host_plan.worlds)
    if len(host_plan.worlds) < 2 or not is_global.any():
        return
    is_kinematic = (host(model.body_flags) & int(newton.BodyFlags.KINEMATIC)) != 0
    collides = (host(model.shape_flags) & int(newton.ShapeFlags.COLLIDE_SHAPES)) != 0
    shapes = np.flatnonzero(collides & (body >= 0))
    tree, group = host_plan.body_tree[body[shapes]], host(model.shape_collision_group)[shapes]
    is_scenery = is_kinematic[body[shapes]] & (trees["is_free_body"][tree] != 0)
    moves = (lengths(trees["slots"])[tree] > 0) & ~is_scenery & (group != 0)
    others = np.unique(group[moves & (trees["world"][tree] > 0)])
    # A positive group meets itself and the negative ones; a negative one meets all but itself.
    own = group[:, None]
    meets = np.where(own > 0, (own == others) | (others < 0), own != others).any(axis=1)
    if len(bodies := np.unique(body[shapes][moves & is_global[tree] & meets])):
        of_joints = host(model.joint_articulation)[np.isin(host(model.joint_child), bodies)]
        _warn(
            f"global (world -1) articulations {np.unique(of_joints[of_joints >= 0])[:8].tolist()} "
            f"move in world 0, so a contact of {names(model.body_label, bodies)} with a body of "
            "another world cannot be solved, and is dropped. Put a copy into each world, or use "
            "a static shape or a kinematic free body"
        )


def warn_of_certain_overflow(
    model: newton.Model,
    host_plan: HostPlan,
    responds: NDArray[np.bool_],
    options: Mapping[str, Value],
    capacity: int,
) -> None:
    """Warn if the limits and the joint friction that have a row in every step do not fit."""
    if options["articulation_constraint_max"] is None or not model.joint_dof_count:
        return
    links, slots = host_plan.links, host_plan.slots[host_plan.slots["coord"] >= 0]
    slots = slots[slots["dof"] >= 0]
    rows: Indices = np.zeros(len(links), np.int64)
    if options["enable_joint_friction"]:
        np.add.at(rows, slots["link"], model.joint_friction.numpy()[slots["dof"]] > 0.0)
    if options["enable_joint_limits"]:
        lower, upper = model.joint_limit_lower.numpy(), model.joint_limit_upper.numpy()
        is_always = options["joint_limit_activation_gap"] == np.inf
        for bound in (lower, upper) if is_always else ():
            np.add.at(rows, slots["link"], np.isfinite(bound[slots["dof"]]))
        is_distance = links["kind"] == JointType.DISTANCE
        ends = np.array([lower, upper])[:, links["dof"][is_distance]]
        bounds = (np.isfinite(ends) & (ends > 0.0)).sum(axis=0) * is_always
        rows[is_distance] = np.where(ends[1] == 0.0, MOST_DISTANCE_ROWS, bounds)
    world = host_plan.trees["world"][host_plan.body_tree[links["body"]]]
    needed = np.bincount(world, rows * responds[links["body"]])
    if needed.max() > capacity:
        _warn(
            f"every step will drop rows: in world {needed.argmax()}, limits and joint friction "
            f"need at least {needed.max():.0f} dense rows, and articulation_constraint_max is "
            f"{capacity}. Raise it, or set a joint_limit_activation_gap"
        )


def ignored_inputs(model: newton.Model, host_plan: HostPlan) -> str:
    """Name the parts of a model that Steel does not simulate."""
    dofs = np.diff(host(model.joint_qd_start))
    scalar = np.isin(host(model.joint_type), SCALAR_JOINTS) & (host(model.joint_articulation) >= 0)
    joint = np.repeat(np.arange(model.joint_count), dofs)
    ignored = []
    asks = host(getattr(getattr(model, "steel", None), "passive_forces", None)) != 0
    sprung = scalar | asks if len(asks) else scalar
    for name in ("joint_target_ke", "joint_target_kd", "joint_stiffness"):
        takes = (sprung if name == "joint_stiffness" else scalar)[joint]
        if len(joint) and (lost := ~takes & (getattr(model, name).numpy() != 0.0)).any():
            ignored.append(f"{name} of {names(model.joint_label, np.unique(joint[lost]))}")
    if ignored:
        ignored[-1] += ", since only revolute, prismatic and D6 joints of a tree take them"
    stray = np.setdiff1d(
        np.flatnonzero(host(model.joint_articulation) < 0), host_plan.closures["joint"]
    )
    if len(stray):
        ignored.append(f"joint {names(model.joint_label, stray)}, which touches no articulation")
    if model.particle_count:
        ignored.append("the model's particles")
    if model.tendon_count:
        ignored.append("the model's tendons, as it takes only those of `steel:tendon_*`")
    return "; ".join(ignored)


def names(labels: Sequence[str], indices: NDArray[Any]) -> str:
    """Quote the first three labels, and count the rest."""
    more = f" and {len(indices) - 3} more" if len(indices) > 3 else ""
    return ", ".join(repr(labels[index]) for index in indices[:3]) + more


def check_tree_is_enabled(model: newton.Model) -> None:
    """Raise RuntimeError if a joint of a tree has been disabled."""
    disabled = (host(model.joint_enabled) == 0) & (host(model.joint_articulation) >= 0)
    if disabled.any():
        raise RuntimeError(
            f"joint {names(model.joint_label, np.flatnonzero(disabled))} is disabled and was "
            "solved all the same: only a joint that closes a loop can be disabled"
        )


def check_capacity(overflow: NDArray[np.bool_], usage: Sequence[Usage]) -> None:
    """Raise RuntimeError, with the worlds and the cause, if rows have been lost."""
    if not overflow.any():
        return
    worlds = np.flatnonzero(overflow[:-1]).tolist()
    places = [f"in worlds {worlds[:8]}"] if worlds else []
    places += [f"in {len(worlds) - 8} more"] if len(worlds) > 8 else []
    places += ["of global bodies (world -1)"] if overflow[-1] else []
    causes = [
        f"{buffer.option} is {buffer.limit}, and {buffer.peak.max()} were needed"
        for buffer in usage
        if buffer.peak.max() > buffer.limit
    ] or [
        "a capacity was smaller then, the pipeline's contact reduction overflowed, or a global "
        "body that moves touched a body of another world, which cannot be solved per world"
    ]
    raise RuntimeError(
        "constraint capacity exceeded: Steel dropped contacts or constraint rows "
        f"{' and '.join(places)}: {'; '.join(causes)}"
    )
