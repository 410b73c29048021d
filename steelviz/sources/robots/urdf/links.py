"""Gives a URDF's links their masses, and decides what the file leaves open about them."""

from xml.etree.ElementTree import Element

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import NO_RADIUS, inertia_of, set_mass
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import welded_to
from steelviz.sources.robots.urdf.document import Document
from steelviz.sources.robots.urdf.gazebo import Gazebo
from steelviz.sources.robots.urdf.tree import Tree

_ENTRIES = ("ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz")
_MIRRORED = {"ixy": "iyx", "ixz": "izx", "iyz": "izy"}


def body_attributes(document: Document, gazebo: Gazebo, name: str) -> dict[str, float]:
    attributes: dict[str, float] = {}
    is_off = document.truth(gazebo.find(name, "turnGravityOff"))
    if document.truth(gazebo.find(name, "gravity")) is False or is_off:
        attributes["steel:disable_gravity"] = True
    if (fastest := document.number(gazebo.find(name, "maxVel"), "value")) > 0.0:
        attributes["steel:rigid_body_max_depenetration_velocity"] = fastest
    return attributes


def states_inertia(document: Document, link: Element) -> bool:
    """Whether a link's colliders have no say in its mass and inertia."""
    inertial = document.find(link, "inertial")
    mass = document.find(inertial, "mass")
    least = document.number(mass, "value") * NO_RADIUS**2
    return mass is not None and bool(np.abs(_tensor(document, inertial)).max() > least)


def _tensor(document: Document, inertial: Element | None) -> NDArray[np.float64]:
    inertia = document.find(inertial, "inertia")
    for entry, mirrored in _MIRRORED.items():  # a different value stays unread
        if inertia is not None and inertia.get(mirrored) == inertia.get(entry):
            document.get(inertia, mirrored)
    return np.reshape([document.number(inertia, entry) for entry in _ENTRIES], (3, 3))


def settle_masses(document: Document, tree: Tree, imported: Imported) -> None:
    """Replace the mass of the links' colliders with that of the file.

    Most links that state none are mere frames. A moving one keeps its colliders' mass where
    nothing welded to it has a stated mass.
    """
    builder = imported.builder
    is_stated = np.array(
        [_take_inertial(document, link, imported, b) for b, link in enumerate(tree.links.values())]
    )
    heads, mass = welded_to(builder)[:-1], np.array(builder.body_mass)
    for body in np.flatnonzero(~is_stated).tolist():
        name = builder.body_label[body]
        if mass[body] and heads[body] >= 0 and not mass[is_stated & (heads == heads[body])].any():
            text = "A moving link with no <inertial> has the mass of its colliders, as water."
            imported.notes.add(Kind.GUESSED, text, name)
        else:
            set_mass(builder, body, 0.0, np.zeros((3, 3)))
            imported.notes.add(Kind.GUESSED, "A link with no <inertial> has no mass.", name)


def _take_inertial(document: Document, link: Element, imported: Imported, body: int) -> bool:
    builder, inertial = imported.builder, document.find(link, "inertial")
    if (element := document.find(inertial, "mass")) is None:
        document.read.difference_update(document.peek(link, "inertial"))
        return False
    if (mass := document.numbers(element, "value", 1)[0]) < 0.0:
        raise document.fault(element, "a mass can't be negative")
    frame = document.origin(inertial)
    axes = frame.rotation.as_matrix()
    inertia = axes @ _tensor(document, inertial) @ axes.T
    if mass and not states_inertia(document, link) and builder.body_mass[body] > 0.0:
        inertia = inertia_of(builder, body) * mass / builder.body_mass[body]
        text = "A link with a mass and no inertia has that of its colliders, as in Bullet."
        imported.notes.add(Kind.GUESSED, text, builder.body_label[body])
    scaling = document.find(document.find(link, "contact"), "inertia_scaling")  # Bullet's
    set_mass(builder, body, mass, inertia * document.number(scaling, "value", 1.0))
    builder.body_com[body] = wp.vec3(*frame.position)
    return True
