"""Converts bodies and the joints of their trees. A slide's or a hinge's qpos is Newton's q."""

from collections import defaultdict
from typing import Any

import mujoco
import numpy as np
from mujoco import mjtJoint
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.errors import InputError
from steelviz.sim.model.mjspec.conversion import UNBOUNDED, Conversion, decimal, dof_name, placed
from steelviz.sim.state.placement import Pose

FLOATING = ("free", "distance")
SCALAR = ("prismatic", "revolute", "d6")


def add_bodies(c: Conversion, kinematic_as_mocap: bool) -> None:
    carrier, parents = c.geometry.bodies.joint, np.append(c.geometry.joints.parent, -1)
    children = defaultdict(list)
    for body in c.bodies.tolist():
        children[int(parents[carrier[body]])].append(body)
    c.made[-1], waiting = c.spec.worldbody, children[-1][::-1]
    while waiting:
        body = waiting.pop()
        _add_body(c, body, int(parents[carrier[body]]), kinematic_as_mocap)
        waiting += children[body][::-1]
    for body in c.bodies.tolist():
        if body not in c.made:
            raise InputError(f"the body {c.names.body[body]!r} hangs on a body of another world")


def principal_axes(inertia: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return an inertia's three moments, and the turn of their axes as (w, x, y, z)."""
    if not np.count_nonzero(inertia - np.diag(np.diag(inertia))):
        return np.diag(inertia).astype(np.float64), np.array([1.0, 0.0, 0.0, 0.0])
    moments, axes = np.linalg.eigh(inertia)
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    return moments.clip(0.0), np.roll(Rotation.from_matrix(axes).as_quat(), 1)


def _add_body(c: Conversion, body: int, parent: int, kinematic_as_mocap: bool) -> None:
    joint = int(c.geometry.bodies.joint[body])
    kind = c.geometry.joints.kind[joint] if joint >= 0 else ""
    moments, axes = principal_axes(decimal(c.read("body_inertia")[body]))
    made = c.made[body] = c.made[parent].add_body(
        name=c.names.body[body],
        mass=float(decimal(c.read("body_mass")[body])),
        ipos=decimal(c.read("body_com")[body]),
        inertia=moments,
        iquat=axes,
        explicitinertial=True,
        gravcomp=float(c.optional("steel.disable_gravity")[body : body + 1].any()),
        **placed(_offset(c, body, joint, kind)),
    )
    if not kind or (kind == "free" and kinematic_as_mocap and c.geometry.bodies.kinematic[body]):
        made.mocap = True
    elif kind in FLOATING and parent < 0:
        _add_joint(c, made, joint, 0, type=mjtJoint.mjJNT_FREE, name=c.names.joint[joint])
    elif kind == "ball":
        anchor = decimal(c.read("joint_X_c")[joint, :3])
        _add_joint(
            c, made, joint, 0, type=mjtJoint.mjJNT_BALL, name=c.names.joint[joint], pos=anchor
        )
    elif kind in SCALAR:
        _add_slides_and_hinges(c, made, joint)
    elif kind != "fixed":
        where = " below another body" if kind in FLOATING else ""
        raise InputError(f"MuJoCo has no {kind} joint{where}, as {c.names.joint[joint]!r} is")


def _offset(c: Conversion, body: int, joint: int, kind: str) -> Pose:
    """A body's pose in its parent's frame: at q = 0, or where it is if nothing holds it."""
    if not kind or kind in FLOATING:
        return Pose.of(decimal(c.read("body_q")[body]))
    outer, inner = (Pose.of(decimal(c.read(name)[joint])) for name in ("joint_X_p", "joint_X_c"))
    return outer * inner.inverse()


def _add_slides_and_hinges(c: Conversion, body: Any, joint: int) -> None:
    joints, anchor = c.geometry.joints, Pose.of(decimal(c.read("joint_X_c")[joint]))
    first, count = int(joints.qd_start[joint]), int(np.diff(joints.qd_start[joint : joint + 2])[0])
    for k in range(count):
        dof, coord = first + k, joints.q_start[joint] + k
        lower, upper = (float(decimal(c.read(f"joint_limit_{e}")[dof])) for e in ("lower", "upper"))
        made = _add_joint(
            c,
            body,
            joint,
            k,
            name=dof_name(c.names.joint[joint], k, count),
            type=mjtJoint.mjJNT_SLIDE if k < joints.linear_dofs[joint] else mjtJoint.mjJNT_HINGE,
            pos=anchor.position,
            axis=anchor.direction(decimal(c.read("joint_axis")[dof])),
            margin=float(decimal(c.optional("steel.limit_margin")[dof : dof + 1]).sum()),
            **c.softness("limit_softness", dof, "_limit"),
            springref=float(decimal(c.read("joint_rest_q")[coord])),
        )
        made.stiffness[0] = decimal(c.read("joint_stiffness")[dof])
        if bounds := limit_range(lower, upper):
            made.limited, made.range = mujoco.mjtLimited.mjLIMITED_TRUE, bounds


def limit_range(lower: float, upper: float) -> tuple[float, float] | None:
    """Return the range for MuJoCo, which has to be finite and not empty, or None for no limit."""
    if lower <= -UNBOUNDED and upper >= UNBOUNDED:
        return None
    lower = max(lower, -UNBOUNDED)
    return lower, max(min(upper, UNBOUNDED), float(np.nextafter(lower, np.inf)))


def _add_joint(c: Conversion, body: Any, joint: int, k: int, **fields: Any) -> Any:
    dof = c.geometry.joints.qd_start[joint] + k
    made = body.add_joint(
        armature=float(decimal(c.read("joint_armature")[dof])),
        frictionloss=float(decimal(c.read("joint_friction")[dof])),
        **fields,
    )
    made.damping[0] = decimal(c.read("joint_damping")[dof])
    return made
