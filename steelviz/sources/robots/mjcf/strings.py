"""Imports strings, which are limited tendons that run straight from the world to a body.

Steel has no limit between two points. So a bead, pinned to the body, slides along a massless rod
that swivels about the string's other end, and the slide has the limits.
"""

from dataclasses import dataclass

import mujoco
import newton
import numpy as np
import warp as wp
from mujoco import mjtWrap
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import inertia_of, set_mass
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform

_BEAD_SHARE = 0.04  # of the body's mass; pre-elimination leaves a much lighter bead's pin soft
_MOST_OF_MOMENT = 0.2
_GYRATION = 0.05  # of the string's length: the bead's, which resists the rod's spin
_ALONG = (0.0, 0.0, -1.0)


@dataclass(frozen=True)
class String:
    tendon: int
    post: int  # its site in the world
    hook: int  # its site on the body


def strings_of(model: Compiled) -> list[String]:
    strings = []
    for tendon in np.flatnonzero(model.tendon_limited & (model.tendon_num == 2)).tolist():
        wraps = model.tendon_adr[tendon] + np.arange(2)
        if (model.wrap_type[wraps] == int(mjtWrap.mjWRAP_SITE)).all():
            post, hook = sorted(model.wrap_objid[wraps].tolist(), key=model.site_bodyid.item)
            if model.site_bodyid[post] == 0 and model.body_mass[model.site_bodyid[hook]] > 0.0:
                strings.append(String(tendon, post, hook))
    return strings if is_on(model, "limit", "constraint") else []


def add_bead(
    model: Compiled, imported: Imported, places: Places, string: String, rest: mujoco.MjData
) -> None:
    builder, name = imported.builder, name_of(model, "tendon", string.tendon)
    body = places.body[model.site_bodyid[string.hook]]
    mass = _take_point_mass(builder, body, model.site_pos[string.hook])
    least, most = model.tendon_range[string.tendon].tolist()
    post, hook = rest.site_xpos[[string.post, string.hook]]
    radius = _GYRATION * min(most, float(model.stat.extent))
    rod = builder.add_link(label=f"{name}:rod")
    bead = builder.add_link(
        mass=mass, inertia=wp.mat33(np.eye(3) * mass * radius**2), label=f"{name}:bead"
    )
    swivel = builder.add_joint_ball(
        -1, rod, parent_xform=transform(pose(post)), label=f"{name}:swivel"
    )
    joint = builder.add_joint_prismatic(
        rod, bead, axis=wp.vec3(*_ALONG), limit_lower=least or -most, limit_upper=most, label=name
    )
    builder.add_articulation([swivel, joint], label=name)
    builder.joint_q[-5:] = polar(hook - post, np.zeros(3))[0]
    imported.helpers.update((rod, bead))
    imported.beads.add(bead)
    if body in imported.gravity_compensation:
        imported.gravity_compensation[bead] = imported.gravity_compensation[body]
    places.beads[joint] = string.hook
    text = "A string from the world became a limited slide, on a bead cut from its body."
    imported.notes.add(Kind.CHANGED, text, name)
    if model.tendon_stiffness[string.tendon] or model.tendon_damping[string.tendon]:
        imported.notes.add(Kind.LOST, "The springs and dampers of spatial tendons.", name)


def polar(
    span: NDArray[np.float64], velocity: NDArray[np.float64]
) -> tuple[list[float], list[float]]:
    """Return q and q̇ of the swivel and the slide, for a bead at `span` from the post."""
    length = float(np.linalg.norm(span))
    direction = span / length if length else np.array(_ALONG)
    turn = Rotation.align_vectors(direction, _ALONG)[0].as_quat().tolist()
    spin = np.cross(direction, velocity) / (length or 1.0)
    return [*turn, length], [*spin.tolist(), float(direction @ velocity)]


def pin_beads(model: Compiled, builder: newton.ModelBuilder, places: Places) -> None:
    for joint, hook in places.beads.items():
        builder.add_joint_ball(
            places.body[model.site_bodyid[hook]],
            builder.joint_child[joint],
            parent_xform=transform(pose(model.site_pos[hook])),
            label=f"{builder.joint_label[joint]}:pin",
        )


def _take_point_mass(builder: newton.ModelBuilder, body: int, point: NDArray[np.float64]) -> float:
    """Split a bead's mass off a body, so that the two together keep its mass and inertia."""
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
