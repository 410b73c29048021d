"""Reads how a URDF's colliders rub and bounce, and decides which of them touch."""

import itertools
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np
from newton import JointType, ShapeFrictionMode

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import (
    colliders,
    shape_bounds,
    start_poses,
    tree_joints,
    welded_to,
)
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.gazebo import Gazebo

_RIGID = 1e6  # N/m; in Gazebo it is the usual way to ask for a hard contact
_OF_BULLET = {
    "lateral_friction": "mu",
    "spinning_friction": "mu_torsional",
    "rolling_friction": "mu_rolling",
    "restitution": "restitution",
}
_CONDIMS = {
    1: ShapeFrictionMode.NONE,
    3: ShapeFrictionMode.SLIDING,
    4: ShapeFrictionMode.SLIDING_TORSIONAL,
    6: ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING,
}


def material_of_link(document: Document, gazebo: Gazebo, link: Element) -> dict[str, Any]:
    """Return the fields of a `ShapeConfig`, and the `steel:` attributes, of a link's colliders."""
    name, contact = link.attrib["name"], document.find(link, "contact")
    material = _gazebos_friction(document, gazebo, name)
    if bounces := gazebo.in_surface(name, "bounce/restitution_coefficient"):
        document.take(*bounces)
        material["restitution"] = max(document.number(bounces[-1], "value"), 0.0)
    document.take(*document.peek(contact, "friction_anchor"))  # Steel's friction has anchors
    for tag, field in _OF_BULLET.items():
        if document.get(element := document.find(contact, tag), "value"):
            material[field] = max(document.number(element, "value"), 0.0)
    if material.get("mu_rolling") or material.get("mu_torsional"):
        mode = _CONDIMS[6 if material.get("mu_rolling") else 4]
        return {"mu_torsional": 0.0, "mu_rolling": 0.0, **material, "friction_mode": mode}
    return material


def _gazebos_friction(document: Document, gazebo: Gazebo, name: str) -> dict[str, Any]:
    """`mu1` acts along `fdir1` and `mu2` across it. A lone `mu1` is meant for both."""
    first, second = (gazebo.peek(name, tag) for tag in ("mu1", "mu2"))
    along = max(document.number(first[-1] if first else None, "value", 1.0), 0.0)
    across = max(document.number(second[-1] if second else None, "value", along), 0.0)
    document.take(*first)
    axes = gazebo.peek(name, "fdir1")
    if along == across:
        document.skip(*second, *axes)
        return {"mu": along} if first or second else {}
    if axes and any(key.endswith(":expressed_in") for key in axes[-1].attrib):
        return {"mu": along}  # the axis turns with another link, so it and `mu2` stay unread
    document.take(*second)
    most, axis = max(along, across), gazebo.find(name, "fdir1")
    return {
        "mu": most,
        "steel:directed_friction": (along / most, across / most),
        "steel:directed_friction_axis": tuple(document.vector(axis, "value", [0.0] * 3)),
    }


def spring_of_link(
    document: Document, gazebo: Gazebo, link: Element, notes: Notes
) -> dict[str, float]:
    """Return the attributes that make a link's contacts soft, from Bullet's tags or Gazebo's."""
    name, contact = link.attrib["name"], document.find(link, "contact")
    stiffness, damping = gazebo.find(name, "kp"), gazebo.find(name, "kd")
    if document.peek(contact, "stiffness"):
        if stiffness is not None:
            text = "A link has a contact stiffness for Bullet and one for Gazebo. Bullet's counts."
            notes.add(Kind.GUESSED, text, name)
        stiffness, damping = (document.find(contact, tag) for tag in ("stiffness", "damping"))
    spring, damper = document.number(stiffness, "value"), document.number(damping, "value")
    if stiffness is not None and spring <= 0.0:
        notes.add(Kind.GUESSED, "A contact stiffness of 0 or less is read as rigid.", name)
    if spring >= _RIGID:
        notes.add(Kind.CHANGED, f"A contact of {_RIGID:,.0f} N/m or more is rigid.", name)
    if not 0.0 < spring < _RIGID:
        return {}
    return {"steel:contact_stiffness": spring, "steel:contact_damping": damper}


def material_of_collision(document: Document, collision: Element) -> dict[str, Any]:
    """Return the fields and attributes that one <collision> has of its own."""
    material: dict[str, Any] = {}
    if document.get(coefficients := document.find(collision, "contact_coefficients"), "mu"):
        material["mu"] = max(document.number(coefficients, "mu"), 0.0)
    drake = document.find(collision, "drake:proximity_properties")
    dynamic, static = (document.peek(drake, f"drake:mu_{kind}") for kind in ("dynamic", "static"))
    if stated := [*dynamic[:1], *static[:1]]:
        slipping, stuck = (max(document.number(stated[k], "value"), 0.0) for k in (0, -1))
        material["mu"] = slipping
        document.take(*stated if 0.0 < slipping <= stuck or slipping == stuck else stated[:1])
        if 0.0 < slipping < stuck:
            material["steel:static_friction_ratio"] = stuck / slipping
    if condim := round(document.number(document.find(collision, "geometry"), "condim")):
        if condim not in _CONDIMS:
            raise document.fault(collision, f"condim must be 1, 3, 4 or 6, not {condim}")
        material["friction_mode"] = _CONDIMS[condim]
    if collision.get("group") == collision.get("mask") == "0":  # Bullet's way to touch nothing
        document.asked_attributes[collision] |= {"group", "mask"}
        material["has_shape_collision"] = False
    return material


def settle_contacts(document: Document, gazebo: Gazebo, imported: Imported) -> None:
    """List the pairs within one robot, which do not collide unless they ask to, as in Gazebo.

    A link on a floating joint counts as a separate object.
    """
    builder = imported.builder
    imported.settings["friction_combine"] = "min"
    if any(builder.shape_material_restitution):
        imported.settings["restitution_combine"] = "multiply"  # as in Bullet
    robot = list(range(builder.body_count))
    for joint in tree_joints(builder):
        parent, child = builder.joint_parent[joint], builder.joint_child[joint]
        if parent >= 0 and builder.joint_type[joint] != JointType.FREE:
            robot[child] = robot[parent]
    bodies = builder.shape_body
    imported.apart = [
        (a, b)
        for a, b in itertools.combinations(colliders(builder), 2)
        if robot[bodies[a]] == robot[bodies[b]] and bodies[a] != bodies[b]
    ]
    of_all, *of_links = (
        document.truth(gazebo.find(name, "selfCollide", "self_collide"))
        for name in ("", *builder.body_label)
    )
    if of_all or any(of_links):
        _let_collide(imported, [bool(of_all or of_links[body]) for body in bodies])


def _let_collide(imported: Imported, asks: list[bool]) -> None:
    """Let a pair collide if either shape asks to, unless a joint connects their rigid groups.

    Those whose bounds overlap at the start stay apart, since their hulls may push them apart.
    """
    builder = imported.builder
    heads, bodies = welded_to(builder), builder.shape_body
    joined = {
        frozenset(heads[[parent, child]].tolist())
        for parent, child in zip(builder.joint_parent, builder.joint_child, strict=True)
    }
    low, high = np.moveaxis(shape_bounds(builder, start_poses(builder)), 1, 0)
    apart = []
    for a, b in imported.apart:
        groups = frozenset(heads[[bodies[a], bodies[b]]].tolist())
        if not (asks[a] or asks[b]) or len(groups) == 1 or groups in joined:
            apart.append((a, b))
        elif (low[a] < high[b]).all() and (low[b] < high[a]).all():
            apart.append((a, b))
            text = "Links that ask to collide may overlap at the start, so they wait for "
            names = (builder.body_label[bodies[shape]] for shape in (a, b) if asks[shape])
            imported.notes.add(Kind.CHANGED, f"{text}`self_collision`.", *names)
    imported.apart = apart
