"""Adds a URDF's joints, with their limits, springs and mimics, and chooses where they start."""

import math
from typing import Any
from xml.etree.ElementTree import Element

import newton
import numpy as np
import warp as wp

from steelviz.sources.robots.actuator import clamp
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import WORLD, scalar_dofs, transform
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.gazebo import Gazebo
from steelviz.sources.robots.urdf.tree import Tree
from steelviz_solver.option import suggest

_SCALAR = ("revolute", "continuous", "prismatic")
_BALLS = ("spherical", "ball")  # in Bullet, and in Drake
_TYPES = (*_SCALAR, "fixed", "floating", "planar", *_BALLS, "universal")
_Dof = newton.ModelBuilder.JointDofConfig


def add_joints(
    document: Document, tree: Tree, gazebo: Gazebo, imported: Imported, free_base: bool
) -> None:
    """Add the base's joint, and then the file's. Each has the index of its child."""
    builder = imported.builder
    if free_base:
        builder.add_joint_free(0, label="floating_base")
    else:
        builder.add_joint_fixed(-1, 0, label="fixed_base")
        text = "The base is fixed to the world. `free_base` lets it go."
        imported.notes.add(Kind.GUESSED, text, builder.body_label[0])
    bodies = {name: body for body, name in enumerate(tree.links)}
    for child, joint in enumerate(tree.joints.values(), start=1):
        parent = bodies[tree.parents[builder.body_label[child]]]
        _add_joint(document, joint, gazebo, imported, parent, child)
    builder.add_articulation(list(range(builder.joint_count)))
    _add_mimics(document, tree, imported)
    _add_rotors(document, imported)


def _add_joint(
    document: Document, joint: Element, gazebo: Gazebo, imported: Imported, parent: int, child: int
) -> None:
    builder, name, kind = imported.builder, joint.attrib["name"], document.text(joint, "type")
    if kind not in _TYPES:
        cause = f"the joint type {kind!r} is none of {', '.join(_TYPES)}{suggest(kind, _TYPES)}"
        raise document.fault(joint, cause)
    frame = transform(document.origin(joint))
    common = {"parent": parent, "child": child, "parent_xform": frame, "label": name}
    if kind not in (*_SCALAR, "planar"):
        document.skip(*document.peek(joint, "axis"))
    if kind == "fixed":
        document.skip(*document.peek(joint, "limit", "dynamics", "mimic"))  # nothing moves
        document.get(joint, "dont_collapse")  # no link is merged here
        gazebo.find(name, "preserveFixedJoint", "disableFixedJointLumping")
        builder.add_joint_fixed(**common)
        return
    if kind == "floating":
        builder.add_joint_free(**common, collision_filter_parent=False)
        builder.joint_q[-7:] = WORLD.numbers().tolist()  # Newton would cancel the <origin>
        return
    dynamics = document.find(joint, "dynamics")
    friction = document.number(dynamics, "friction")
    if kind == "planar":
        slides, hinge = _planar_dofs(document, joint, dynamics, friction)
        builder.add_joint_d6(**common, linear_axes=slides, angular_axes=[hinge])
        return
    passive = {"damping": document.number(dynamics, "damping"), "friction": friction}
    if kind in _BALLS:
        cone = _cone(document, joint, imported.notes)
        attributes = {"steel:passive_forces": any(passive.values()), **cone}
        builder.add_joint_ball(**common, **passive, custom_attributes=attributes)
    elif kind == "universal":
        hinges = [_Dof(axis=axis, **passive) for axis in (newton.Axis.X, newton.Axis.Y)]
        builder.add_joint_d6(**common, angular_axes=hinges)
    else:
        add = builder.add_joint_prismatic if kind == "prismatic" else builder.add_joint_revolute
        add(
            **common,
            **passive,
            **_limits(document, joint, kind, imported.notes),
            axis=wp.vec3(*_axis(document, joint)),
            stiffness=document.number(gazebo.find(name, "springStiffness"), "value"),
            rest_q=document.number(gazebo.find(name, "springReference"), "value"),
        )


def _axis(document: Document, joint: Element) -> list[float]:
    element = document.find(joint, "axis")
    axis = document.vector(element, "xyz", [1.0, 0.0, 0.0])
    if element is not None and not any(axis):
        raise document.fault(element, "an axis can't be zero")
    return [part / math.hypot(*axis) for part in axis]


def _cone(document: Document, joint: Element, notes: Notes) -> dict[str, Any]:
    """Return Bullet's limit of a ball joint: `lower` is its swing about x, `upper` about y."""
    limit = next((e for e in document.peek(joint, "limit") if "twist" in e.attrib), None)
    about_x, about_y, twist = (document.number(limit, key) for key in ("lower", "upper", "twist"))
    if limit is None or min(about_x, about_y) <= 0.0 or twist < 0.0:
        return {}
    document.read.add(limit)
    if document.get(limit, "effort"):
        text = "A ball joint's limit is rigid. In Bullet, it gives way at its `effort`."
        notes.add(Kind.CHANGED, text, joint.attrib["name"])
    swing = about_y, about_x  # z leans towards x by a turn about y
    return {"steel:cone_axis": 2, "steel:cone_swing": swing, "steel:cone_twist": (-twist, twist)}


def _planar_dofs(
    document: Document, joint: Element, dynamics: Element | None, friction: float
) -> tuple[list[Any], Any]:
    """Return two slides across the joint's axis, which <limit> bounds, and a hinge about it."""
    normal = np.array(_axis(document, joint))
    first = np.cross([1.0, 0.0, 0.0] if abs(normal[1]) > 0.99 else [0.0, 1.0, 0.0], normal)
    damping = [0.0]
    if dynamics is not None and document.get(dynamics, "damping"):
        damping = document.numbers(dynamics, "damping", 1, 3)  # Drake has one for each DOF
    limit = document.find(joint, "limit")
    lower, upper = (document.number(limit, end) for end in ("lower", "upper"))
    bounds = {"limit_lower": lower, "limit_upper": upper} if lower < upper else {}
    for what in ("effort", "velocity"):
        if 0.0 < (most := document.number(limit, what)) < math.inf:
            bounds[f"{what}_limit"] = most
    *slides, hinge = (
        _Dof(axis=wp.vec3(*axis), damping=float(each), friction=friction, **limits)
        for axis, each, limits in zip(
            (first, np.cross(normal, first), normal),
            np.broadcast_to(damping, 3),
            (bounds, bounds, {}),
            strict=True,
        )
    )
    return slides, hinge


def _limits(document: Document, joint: Element, kind: str, notes: Notes) -> dict[str, float]:
    name, limit, limits = joint.attrib["name"], document.find(joint, "limit"), {}
    for what in ("effort", "velocity"):
        if (most := document.number(limit, what, math.inf)) <= 0.0:
            text = f"A joint's {what} limit is 0 or less, which is read as no limit."
            notes.add(Kind.GUESSED, text, name)
        elif most < math.inf:
            limits[f"{what}_limit"] = most
    if "velocity_limit" in limits:
        text = "Velocity limits are kept, and act once `enable_joint_velocity_limits` is on."
        notes.add(Kind.CHANGED, text, name)
    lower, upper = (document.number(limit, end) for end in ("lower", "upper"))
    if kind == "continuous":
        return limits
    if not (document.get(limit, "lower") or document.get(limit, "upper")):
        notes.add(Kind.GUESSED, "A joint that states no range is unlimited.", name)
        return limits
    if lower > upper:
        notes.add(Kind.GUESSED, "A range that ends before it begins is switched off.", name)
        return limits
    if lower == upper:
        text = "A joint's two limits are equal, which locks it. Is it meant to be continuous?"
        notes.add(Kind.QUESTIONED, text, name)
    elif kind == "revolute" and 4.0 * math.pi < min(-lower, upper) and upper in range(20, 361):
        notes.add(Kind.QUESTIONED, "A joint's range looks like degrees, not radians.", name)
    return limits | {"limit_lower": lower, "limit_upper": upper}


def _add_mimics(document: Document, tree: Tree, imported: Imported) -> None:
    """Tie each follower to the joint at the head of its chain: q = offset + ratio·q_head."""
    builder, notes = imported.builder, imported.notes
    index = {name: joint for joint, name in enumerate(tree.joints, start=1)}
    mimics = {
        name: (
            document.text(mimic, "joint"),
            document.number(mimic, "offset"),
            document.number(mimic, "multiplier", 1.0),
        )
        for name, joint in tree.joints.items()
        if joint.get("type") in _SCALAR and (mimic := document.find(joint, "mimic")) is not None
    }
    for name, stated in mimics.items():
        (leader, offset, ratio), chain = stated, {name}
        while leader in mimics and leader not in chain:
            chain.add(leader)
            leader, further, factor = mimics[leader]
            offset, ratio = offset + ratio * further, ratio * factor
        kind = tree.joints[leader].get("type") if leader in tree.joints else None
        if leader in chain:
            notes.add(Kind.QUESTIONED, "A joint's mimic leads in a circle, so it is free.", name)
        elif kind in _SCALAR:
            builder.set_joint_mimic(index[name], index[leader], coeffs=(offset, ratio))
        elif kind == "fixed":
            dof = builder.joint_qd_start[index[name]]
            builder.joint_limit_lower[dof] = builder.joint_limit_upper[dof] = offset
            notes.add(Kind.CHANGED, "A joint that mimics a fixed one is held at its offset.", name)
        else:
            ending = suggest(leader, tree.joints.keys() - {name, leader}) or "."
            text = f"There is no hinge or slide {leader!r} to mimic, so a joint is free{ending}"
            notes.add(Kind.QUESTIONED, text, name)


def _add_rotors(document: Document, imported: Imported) -> None:
    """Add the inertia that Drake reflects onto a joint: the rotor's, times the ratio squared."""
    dofs = {dof.name: dof.index for dof in scalar_dofs(imported.builder)}
    for transmission in document.peek(document.root, "transmission"):
        actuator, joint = (document.find(transmission, tag) for tag in ("actuator", "joint"))
        rotor = document.find(actuator, "drake:rotor_inertia")
        if rotor is not None and (name := document.get(joint, "name")) in dofs:
            document.read.add(transmission)
            ratio = document.number(document.find(actuator, "drake:gear_ratio"), "value", 1.0)
            imported.builder.joint_armature[dofs[name]] = document.number(rotor, "value") * ratio**2


def start_within_limits(imported: Imported) -> None:
    """Start each joint at zero, or as near as its limits and those of its followers allow.

    A URDF has no pose.
    """
    builder = imported.builder
    dofs = scalar_dofs(builder)
    ranges = {
        dof.coord: (builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index])
        for dof in dofs
    }
    followers = {
        dof.coord: (builder.joint_q_start[leader], *builder.joint_mimic_coeffs[dof.joint])
        for dof in dofs
        if (leader := builder.joint_mimic_joint[dof.joint]) >= 0
    }
    names = {dof.coord: dof.name for dof in dofs}
    for coord, (head, offset, ratio) in followers.items():
        if ratio:
            low, high = sorted((bound - offset) / ratio for bound in ranges[coord])
            before = ranges[head]
            ranges[head] = clamp(low, before), clamp(high, before)
            if before[0] < before[1] and ranges[head][0] == ranges[head][1]:
                text = "A joint's range locks the one that it mimics. Is its multiplier right?"
                imported.notes.add(Kind.QUESTIONED, text, names[coord])
    for dof in dofs:
        head, offset, ratio = followers.get(dof.coord, (dof.coord, 0.0, 1.0))
        start = builder.joint_q[dof.coord] = float(offset + ratio * clamp(0.0, ranges[head]))
        if start:
            text = "A joint starts away from zero, which its range or its mimic rules out."
            imported.notes.add(Kind.CHANGED, text, dof.name)
