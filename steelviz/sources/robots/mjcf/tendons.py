"""Imports tendons and their equalities. Each tendon keeps MuJoCo's id as its index."""

import math
from typing import Any

import numpy as np
import warp as wp
from mujoco import mjtEq, mjtTrn, mjtWrap
from numpy.typing import NDArray

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz_solver.tendons.building import (
    Element,
    JointTerm,
    Pulley,
    Site,
    Spool,
    Wrap,
    add_coupling,
    add_tendon,
)

_SHOWN_GROUPS = 3  # as in MuJoCo's viewer
_UNPAINTED = (0.5, 0.5, 0.5, 1.0)


def add_tendons(model: Compiled, imported: Imported, places: Places) -> None:
    builder = imported.builder
    for tendon in range(model.ntendon):
        name, first = name_of(model, "tendon", tendon), model.tendon_adr[tendon]
        wraps = range(first, first + model.tendon_num[tendon])
        path = [_element(model, imported, places, wrap) for wrap in wraps]
        add_tendon(builder, path, name, **_forces(model, tendon), **_look(model, tendon))
        if model.tendon_actfrclimited[tendon]:
            if (gear := common_gear(model, tendon)) is None:
                text = "The `actuatorfrcrange` of a tendon whose actuators differ in gear."
                imported.notes.add(Kind.LOST, text, name)
            else:
                low, high = sorted((gear * model.tendon_actfrcrange[tendon]).tolist())
                imported.tendon_force_ranges[tendon] = low, high
        if model.tendon_springyield[tendon]:
            imported.notes.add(Kind.LOST, "The yielding of springs.", name)
    for equality in np.flatnonzero(model.eq_type == int(mjtEq.mjEQ_TENDON)).tolist():
        follower, leader = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        add_coupling(
            builder,
            follower,
            leader,
            model.eq_data[equality, :5].tolist(),
            model.tendon_length0[[follower, leader]].tolist(),
            enabled=bool(model.eq_active0[equality]) and is_on(model, "equality", "constraint"),
        )


def common_gear(model: Compiled, tendon: int) -> float | None:
    """Return the gear of a tendon's actuators, or None if they differ.

    MuJoCo bounds and senses the sum of their forces ahead of the gear.
    """
    gears = set(_actuators(model, tendon)[1].tolist()) - {0.0} or {1.0}
    return None if len(gears) > 1 else float(gears.pop())


def _actuators(model: Compiled, tendon: int) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return a mask of the actuators on a tendon, and their gears."""
    own = model.actuator_trntype == int(mjtTrn.mjTRN_TENDON)
    own &= model.actuator_trnid[:, 0] == tendon
    return own, model.actuator_gear[model.actuator_outadr[own], 0]


def _element(model: Compiled, imported: Imported, places: Places, wrap: int) -> Element:
    kind, part = mjtWrap(model.wrap_type[wrap]), int(model.wrap_objid[wrap])
    parameter, dofs = float(model.wrap_prm[wrap]), imported.builder.joint_qd_start

    def site(index: int) -> Site:
        return Site(places.body[model.site_bodyid[index]], model.site_pos[index].tolist())

    if kind == mjtWrap.mjWRAP_JOINT:
        return JointTerm(dofs[places.joint[part]], parameter)
    if kind == mjtWrap.mjWRAP_PULLEY:
        return Pulley(parameter)
    if kind == mjtWrap.mjWRAP_SITE:
        return site(part)
    body, place = model.geom_bodyid[part], pose(model.geom_pos[part], model.geom_quat[part])
    side, spool = None, None
    if kind == mjtWrap.mjWRAP_SPOOL:
        # MuJoCo's angle is that at qpos0, about the hinge's axis and towards the anchor.
        hinge = model.body_jntadr[body] + model.body_jntnum[body] - 1
        ratio = -math.copysign(1.0, place.direction([0.0, 0.0, 1.0]) @ model.jnt_axis[hinge])
        angle = parameter - float(model.qpos0[model.jnt_qposadr[hinge]])
        spool = Spool(dofs[places.joint[hinge]], ratio * angle, ratio)
    elif parameter >= 0.0:
        side = site(round(parameter))
    radius, is_cylinder = float(model.geom_size[part, 0]), kind != mjtWrap.mjWRAP_SPHERE
    return Wrap(places.body[body], place.numbers().tolist(), radius, is_cylinder, side, spool)


def _forces(model: Compiled, tendon: int) -> dict[str, Any]:
    """A tendon's own values, with the armature and damping that its actuators reflect onto it."""
    own, gears = _actuators(model, tendon)
    squares = gears**2
    springs, damps = is_on(model, "spring"), is_on(model, "damper")
    higher = model.tendon_dampingpoly[tendon] + squares @ model.actuator_dampingpoly[own]
    limited = model.tendon_limited[tendon] and is_on(model, "limit", "constraint")
    lower, upper = model.tendon_range[tendon] if limited else (-math.inf, math.inf)
    numbers = {
        "limit_lower": lower,
        "limit_upper": upper,
        "limit_margin": model.tendon_margin[tendon],
        "stiffness": model.tendon_stiffness[tendon] * springs,
        "rest_lower": model.tendon_lengthspring[tendon, 0],
        "rest_upper": model.tendon_lengthspring[tendon, 1],
        "damping": (model.tendon_damping[tendon] + squares @ model.actuator_damping[own]) * damps,
        "friction": model.tendon_frictionloss[tendon] * is_on(model, "frictionloss", "constraint"),
        "armature": model.tendon_armature[tendon] + squares @ model.actuator_armature[own],
    }
    return {name: float(value) for name, value in numbers.items()} | {
        "stiffness_higher": wp.vec2(*model.tendon_stiffnesspoly[tendon] * springs),
        "damping_higher": wp.vec2(*higher * damps),
    }


def _look(model: Compiled, tendon: int) -> dict[str, Any]:
    material, rgba = model.tendon_matid[tendon], model.tendon_rgba[tendon]
    if material >= 0 and np.allclose(rgba, _UNPAINTED):
        rgba = model.mat_rgba[material]
    opacity = rgba[3] * (model.tendon_group[tendon] < _SHOWN_GROUPS)
    return {"color": wp.vec4(*rgba[:3], opacity), "width": float(model.tendon_width[tendon])}
