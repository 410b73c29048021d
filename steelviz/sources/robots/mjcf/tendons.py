"""Tendons. A fixed one is a sum of joints, and a straight string from the world is a tether."""

import mujoco
import newton
import numpy as np
import warp as wp
from mujoco import mjtWrap
from numpy.typing import NDArray

from steelviz.sources.robots.actuator import Actuator
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of, set_mass
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform

_BEAD_SHARE = 0.04  # of the body's mass; pre-elimination leaves a much lighter bead's pin soft
_MOST_OF_MOMENT = 0.2
_BEAD_RADIUS = 0.01  # m, of gyration
_AMISS = 0.001  # m


def joints_of(model: Compiled, tendon: int) -> dict[int, float]:
    """A fixed tendon's coefficient for each joint. A spatial tendon has none."""
    wraps = range(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    return {
        int(model.wrap_objid[wrap]): float(model.wrap_prm[wrap])
        for wrap in wraps
        if model.wrap_type[wrap] == mjtWrap.mjWRAP_JOINT and model.wrap_prm[wrap]
    }


def add_tendons(model: Compiled, imported: Imported, places: Places, rest: mujoco.MjData) -> None:
    for tendon in range(model.ntendon):
        if joints := joints_of(model, tendon):
            _add_fixed(model, imported, places, tendon, joints)
        elif not _add_tether(model, imported, places, tendon, rest):
            imported.notes.add(Kind.LOST, "Spatial tendons.", name_of(model, "tendon", tendon))


def _add_fixed(
    model: Compiled, imported: Imported, places: Places, tendon: int, joints: dict[int, float]
) -> None:
    name, notes = name_of(model, "tendon", tendon), imported.notes
    kp = float(model.tendon_stiffness[tendon] * is_on(model, "spring"))
    kv = float(model.tendon_damping[tendon] * is_on(model, "damper"))
    slack = model.tendon_lengthspring[tendon]
    if kp or kv:
        dofs = tuple(imported.builder.joint_qd_start[places.joint[joint]] for joint in joints)
        gears, bias = tuple(joints.values()), kp * float(slack.mean())
        imported.actuators.append(
            Actuator(name="", dofs=dofs, gears=gears, bias=bias, kp=kp, kv=kv)
        )
        notes.add(Kind.CHANGED, "A fixed tendon's spring and damper became drives.", name)
    if kp and slack[0] != slack[1]:
        notes.add(Kind.LOST, "The dead band of a tendon's spring.", name)
    if model.tendon_limited[tendon]:
        notes.add(Kind.LOST, "The limits of fixed tendons.", name)


def _add_tether(
    model: Compiled, imported: Imported, places: Places, tendon: int, rest: mujoco.MjData
) -> bool:
    """Steel bounds a distance only in a tree joint, so that carries a bead, pinned to the body."""
    builder, name = imported.builder, name_of(model, "tendon", tendon)
    sites = model.wrap_objid[model.tendon_adr[tendon] :][: model.tendon_num[tendon]]
    if len(sites) != 2 or not (
        model.tendon_limited[tendon] and is_on(model, "limit", "constraint")
    ):
        return False
    post, hook = sites[np.argsort(model.site_bodyid[sites])]
    body = model.site_bodyid[hook]
    if model.site_bodyid[post] != 0 or body == 0 or not model.body_mass[body]:
        return False
    mass = _take_point_mass(builder, places.body[body], model.site_pos[hook])
    bead = builder.add_link(
        xform=transform(pose(rest.site_xpos[hook])),
        mass=mass,
        inertia=wp.mat33(np.eye(3) * mass * _BEAD_RADIUS**2),
        label=f"{name}:bead",
    )
    least, most = model.tendon_range[tendon].tolist()
    string = builder.add_joint_distance(
        -1,
        bead,
        parent_xform=transform(pose(rest.site_xpos[post])),
        min_distance=least,
        max_distance=most,
        label=name,
    )
    builder.add_articulation([string], label=name)
    span = rest.site_xpos[hook] - rest.site_xpos[post]
    builder.joint_q[-7:-4] = span.tolist()
    pin = transform(pose(model.site_pos[hook]))
    builder.add_joint_ball(places.body[body], bead, parent_xform=pin, label=f"{name}:pin")
    imported.helpers.add(bead)
    if places.body[body] in imported.buoyancy:
        imported.buoyancy[bead] = imported.buoyancy[places.body[body]]
    places.beads[string] = int(hook)
    text = "A string from the world became a limit on the distance of a bead, cut from its body."
    imported.notes.add(Kind.CHANGED, text, name)
    if not least - _AMISS <= np.linalg.norm(span) <= most + _AMISS:
        imported.notes.add(Kind.QUESTIONED, "A string starts outside its range.", name)
    if model.tendon_stiffness[tendon] or model.tendon_damping[tendon]:
        imported.notes.add(Kind.LOST, "The springs and dampers of spatial tendons.", name)
    return True


def _take_point_mass(builder: newton.ModelBuilder, body: int, point: NDArray[np.float64]) -> float:
    """Take a bead out of a body, so that the two together have the body's mass and inertia."""
    mass, inertia = builder.body_mass[body], inertia_of(builder, body)
    com = np.array(builder.body_com[body])
    arm = point - com
    spread = np.trace(inertia) / 2.0 * np.eye(3) - inertia  # Σ m·r·rᵀ, which must stay positive
    room = _MOST_OF_MOMENT / max(arm @ np.linalg.pinv(spread) @ arm, 1e-12)
    bead = float(min(_BEAD_SHARE * mass, room))
    reduced = bead * mass / (mass - bead)
    builder.body_com[body] = wp.vec3(*(com - arm * bead / (mass - bead)))
    set_mass(
        builder, body, mass - bead, inertia - reduced * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    )
    return bead
