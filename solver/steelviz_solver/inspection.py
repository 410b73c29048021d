"""Checks of a model's values on the host, so that a fault has a name before it is a NaN."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import newton
import numpy as np
from newton import ShapeFrictionMode
from numpy.typing import NDArray

from steelviz_solver.data.joints import SCALAR_JOINTS, equalities, host
from steelviz_solver.data.plan import NO_JOINT
from steelviz_solver.data.planning import HostPlan
from steelviz_solver.option import Value
from steelviz_solver.report import Usage

_NOT_NEGATIVE = ("body_mass", "joint_friction")
_FINITE = {
    "body": ("body_mass", "body_inertia", "body_com"),
    "shape": ("shape_material_mu", "shape_material_restitution"),
    "dof": ("joint_armature", "joint_damping", "joint_stiffness", "joint_friction"),
}


def check_values(model: newton.Model) -> None:
    """Raise ValueError, with the part's name, for a mass or a material that cannot be."""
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
        warnings.warn(
            f"no mass lies beyond the joint of {names(model.body_label, bodies)}, "
            "so unless that joint is driven or damped, it keeps the speed that it has",
            newton.NewtonWarning,
            stacklevel=3,
        )


def warn_of_unused_friction(model: newton.Model, options: Mapping[str, Value]) -> None:
    """Warn of shapes that ask for spin or rolling friction, and will get none."""
    asking = np.flatnonzero(host(model.shape_material_friction_mode) > ShapeFrictionMode.SLIDING)
    if len(asking) and options["enable_angular_friction"] is None and not model.device.is_cuda:
        warnings.warn(
            f"shape {names(model.shape_label, asking)} asks for spin or rolling friction, which "
            "Newton's solver leaves out on the CPU; set enable_angular_friction=True to have it",
            newton.NewtonWarning,
            stacklevel=3,
        )


def warn_of_ignored_inputs(model: newton.Model, host_plan: HostPlan) -> None:
    """Warn of the parts of a model that Steel does not simulate."""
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
    if ignored:
        warnings.warn(f"Steel ignores {'; '.join(ignored)}", newton.NewtonWarning, stacklevel=3)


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
    worlds = np.flatnonzero(overflow[:-1]).tolist() + [-1] * int(overflow[-1])
    causes = [
        f"{buffer.option} is {buffer.limit}, and {buffer.peak.max()} were needed"
        for buffer in usage
        if buffer.peak.max() > buffer.limit
    ] or [
        "a capacity was smaller then, the pipeline's contact reduction overflowed, "
        "or a dynamic body of world -1 touched a body of another world"
    ]
    more = ", ..." if len(worlds) > 8 else ""
    listed = ", ".join(map(str, worlds[:8])) + more
    raise RuntimeError(f"constraint capacity exceeded in world {listed}: {'; '.join(causes)}")
