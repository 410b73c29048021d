"""Decides what a URDF leaves open about its links: mass, friction and self-collision."""

import itertools
from xml.etree.ElementTree import Element

import numpy as np
from newton import JointType

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.masses import set_mass
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import colliders, tree_joints, welded_to


def settle_masses(root: Element, imported: Imported) -> None:
    """Remove the mass that the importer gives to links with no <inertial>, as most are mere frames.

    A moving link keeps it where nothing welded to it has a stated mass.
    """
    builder = imported.builder
    stated = {
        link.get("name") for link in root.findall("link") if link.find("inertial") is not None
    }
    is_stated = np.array([label in stated for label in builder.body_label])
    heads, mass = welded_to(builder)[:-1], np.array(builder.body_mass)
    for body in np.flatnonzero(~is_stated).tolist():
        name = builder.body_label[body]
        if mass[body] and heads[body] >= 0 and not mass[is_stated & (heads == heads[body])].any():
            text = "A moving link with no <inertial> has the mass of its colliders, as water."
            imported.notes.add(Kind.GUESSED, text, name)
        else:
            set_mass(builder, body, 0.0, np.zeros((3, 3)))
            imported.notes.add(Kind.GUESSED, "A link with no <inertial> has no mass.", name)


def settle_friction(root: Element, imported: Imported) -> None:
    """Read friction from Gazebo's and Bullet's extensions.

    Of two shapes' values the lower counts.
    """
    builder, stated = imported.builder, {}
    for gazebo in root.findall("gazebo"):
        for mu in gazebo.findall("mu1"):
            stated[gazebo.get("reference")] = mu.get("value", mu.text)
    for link in root.findall("link"):
        for mu in link.findall("contact/lateral_friction"):
            stated[link.get("name")] = mu.get("value")
    for shape in colliders(builder):
        name = builder.body_label[builder.shape_body[shape]]
        try:
            builder.shape_material_mu[shape] = max(float(stated.get(name) or ""), 0.0)
        except ValueError:
            imported.notes.add(Kind.GUESSED, "A link that states no friction has μ = 1.", name)
    imported.settings["friction_combine"] = "min"


def settle_contacts(imported: Imported) -> None:
    """List the pairs within one robot, which do not collide by default, as in Gazebo.

    A link on a floating joint counts as a separate object.
    """
    builder = imported.builder
    robot = list(range(builder.body_count))
    for joint in tree_joints(builder):
        parent, child = builder.joint_parent[joint], builder.joint_child[joint]
        if builder.joint_type[joint] == JointType.FREE:
            builder.joint_collision_filter_parent[joint] = False
        elif parent >= 0:
            robot[child] = robot[parent]
    of_shape = [robot[body] for body in builder.shape_body]
    builder.shape_collision_filter_pairs = [
        (a, b) for a, b in builder.shape_collision_filter_pairs if of_shape[a] == of_shape[b]
    ]
    imported.apart = [
        (a, b)
        for a, b in itertools.combinations(colliders(builder), 2)
        if of_shape[a] == of_shape[b] and builder.shape_body[a] != builder.shape_body[b]
    ]
