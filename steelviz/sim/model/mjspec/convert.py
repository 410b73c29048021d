"""Converts one world of a Newton model to an `MjSpec`, and tells what that leaves out.

Parts keep their labels as their names. A joint with several slides or hinges becomes as many
joints, `LABEL[0]` and so on.
"""

from collections.abc import Mapping
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import mjtBias, mjtTrn

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.model.mjspec.bodies import SCALAR, add_bodies
from steelviz.sim.model.mjspec.conversion import (
    UNBOUNDED,
    Conversion,
    Indices,
    Read,
    decimal,
    dof_name,
)
from steelviz.sim.model.mjspec.equalities import add_equalities
from steelviz.sim.model.mjspec.shapes import add_shapes
from steelviz.sim.model.mjspec.tendons import add_tendons, fit_couplings
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_solver.attributes import ATTRIBUTES, parts_with
from steelviz_solver.differences import left_out

# The `steel:` attributes that are converted, by how their names begin.
_CONVERTED = (
    *("disable_gravity", "adhesion", "friction_priority", "pair_", "surface_velocity"),
    *("contact_", "limit_", "equality_softness", "tendon_", "guide_", "coupling_"),
)
# As `left_out` names them.
_CONVERTED_EXTRAS = ("tendons", "adhesive pairs", "soft contacts", "frictions with a direction")
_LEAST_MASS, _LEAST_INERTIA = 1e-9, 1e-14  # MuJoCo refuses a moving body with none


class Converted(NamedTuple):
    spec: mujoco.MjSpec
    left_out: Mapping[str, str]  # what MuJoCo lacks, with the parts that have it, quoted


def to_mjspec(
    mirror: HostMirror,
    geometry: Geometry,
    world: int = 0,
    *,
    pairs: Indices | None = None,
    read: Read | None = None,
    for_a_file: bool = True,
) -> Converted:
    """Convert the parts of a world, and those that belong to none.

    `pairs` are the shapes that may touch, by default the model's own. `read` gives the arrays, by
    default as they are now, with all edits. Free bodies stand where they are, and slides and hinges
    at zero. A spec `for_a_file` also has the shapes that are only drawn, an actuator for each
    drive, and a mocap body for each free body that is kinematic.
    """
    read = read or mirror.read
    bodies = np.flatnonzero(np.isin(geometry.bodies.world, (world, -1)))
    in_world = np.isin(read("shape_world"), (world, -1))
    in_world &= np.isin(geometry.shapes.body, [*bodies, -1])
    ends = np.stack([geometry.joints.parent, geometry.joints.child])
    joints = np.flatnonzero(np.isin(ends, [*bodies, -1]).all(axis=0))
    pairs = np.sort((read("shape_contact_pairs") if pairs is None else pairs).reshape(-1, 2))

    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.compiler.balanceinertia = True
    spec.compiler.boundmass, spec.compiler.boundinertia = _LEAST_MASS, _LEAST_INERTIA
    spec.option.gravity = decimal(read("gravity")[world])
    spec.option.disableflags = int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)  # the pairs say that
    c = Conversion(spec, geometry, read, bodies, np.flatnonzero(in_world), joints)
    add_bodies(c, kinematic_as_mocap=for_a_file)
    add_shapes(c, mirror.model.shape_source, pairs[in_world[pairs].all(axis=1)], for_a_file)
    add_equalities(c)
    tendons = add_tendons(c)
    fit_couplings(c)
    if for_a_file:
        _add_drives(c)
        _add_tendon_drives(c, tendons)
    _note_losses(c, mirror)
    return Converted(spec, c.losses)


def _add_drives(c: Conversion) -> None:
    """Add a position servo for each drive, or a velocity servo if it has no stiffness."""
    joints = c.geometry.joints
    for joint in c.joints.tolist():
        dofs = range(joints.qd_start[joint], joints.qd_start[joint + 1])
        is_driven = joints.kind[joint] in SCALAR and not joints.closes_loop[joint]
        for k, dof in enumerate(dofs if is_driven else ()):
            arrays = ("joint_target_ke", "joint_target_kd", "joint_effort_limit")
            name = dof_name(c.names.joint[joint], k, len(dofs))
            _add_servo(c, name, mjtTrn.mjTRN_JOINT, *decimal([c.read(a)[dof] for a in arrays]))


def _add_tendon_drives(c: Conversion, tendons: list[int]) -> None:
    for tendon in tendons:
        columns = ("target_ke", "target_kd", "effort_limit")
        gains = decimal([c.read(f"steel.tendon_{column}")[tendon] for column in columns])
        _add_servo(c, c.names.tendon[tendon], mjtTrn.mjTRN_TENDON, *gains)


def _add_servo(c: Conversion, target: str, on: mjtTrn, ke: float, kd: float, effort: float) -> None:
    if ke or kd:
        servo = c.spec.add_actuator(
            name=f"{target}:tendon" if c.spec.actuator(target) else target,
            target=target,
            trntype=on,
            biastype=mjtBias.mjBIAS_AFFINE,
            forcerange=[-effort, effort] if 0.0 < effort < UNBOUNDED else [0.0, 0.0],
        )
        servo.gainprm[0], servo.biasprm[:3] = ke or kd, (0.0, -ke, -kd)


def _note_losses(c: Conversion, mirror: HostMirror) -> None:
    joints, bodies = c.geometry.joints, c.geometry.bodies
    joint_of = np.repeat(np.arange(len(joints.kind)), np.diff(joints.qd_start))
    limited = joint_of[c.read("joint_velocity_limit") < UNBOUNDED]
    c.lose("velocity limits", joints.label, np.intersect1d(limited, c.joints))
    free = [int(joints.child[j]) for j in c.joints if joints.kind[j] == "free"]
    dampers = ("rigid_body_linear_damping", "rigid_body_angular_damping")
    damped = (b for b in free if any(c.optional(f"steel.{d}")[b : b + 1].any() for d in dampers))
    c.lose(
        "the damping of free bodies", bodies.label, (b for b in damped if not bodies.kinematic[b])
    )
    for attribute in ATTRIBUTES:
        is_steels = attribute.in_newton and attribute.name not in dampers
        if is_steels and (parts := parts_with(mirror.model, attribute)):
            c.losses[f"steel:{attribute.name}"] = parts
    sprung = np.intersect1d(np.flatnonzero(c.optional("steel.contact_stiffness")), c.shapes)
    c.lose("contact stiffnesses in N/m", c.geometry.shapes.label, sprung)
    extras = left_out(mirror.model, but=_CONVERTED)
    c.losses |= {name: parts for name, parts in extras.items() if name not in _CONVERTED_EXTRAS}
