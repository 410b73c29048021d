"""Reads <gazebo> elements: what they say of a link or a joint, and the joints that close loops."""

import warnings
from collections import defaultdict
from xml.etree.ElementTree import Element

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import start_poses, transform
from steelviz.sources.robots.urdf.document import Document


class Gazebo:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._by_reference: dict[str, list[Element]] = defaultdict(list)
        for element in document.all(document.root, "gazebo"):
            self._by_reference[document.get(element, "reference")].append(element)

    def peek(self, reference: str, *tags: str) -> list[Element]:
        elements = self._by_reference[reference]
        return [child for element in elements for child in self._document.peek(element, *tags)]

    def find(self, reference: str, *tags: str) -> Element | None:
        """Return the last element with one of the tags, which overrides those before it."""
        found = self.peek(reference, *tags)
        self._document.take(*found)
        return found[-1] if found else None


def close_loops(document: Document, gazebo: Gazebo, imported: Imported) -> None:
    """Add the joints that are written as in SDF, whose pose counts from their child."""
    builder = imported.builder
    adders = {
        "revolute": builder.add_joint_revolute,
        "continuous": builder.add_joint_revolute,
        "ball": builder.add_joint_ball,
        "fixed": builder.add_joint_fixed,
    }
    bodies = {"world": -1} | {label: body for body, label in enumerate(builder.body_label)}
    joints = gazebo.peek("", "joint")
    poses = start_poses(builder) if joints else []
    for joint in joints:
        ends = [document.get(document.find(joint, tag), "value") for tag in ("parent", "child")]
        parent, child = (bodies.get(name) for name in ends)
        kind = document.get(joint, "type")
        if kind not in adders or parent is None or child is None or child in (-1, parent):
            continue
        document.read.add(joint)
        numbers = document.vector(document.find(joint, "pose"), "value", [0.0] * 6)
        inner = Pose(np.array(numbers[:3]), Rotation.from_euler("xyz", numbers[3:]))
        along = {}
        if kind in ("revolute", "continuous"):
            axis = document.find(document.find(joint, "axis"), "xyz")
            along["axis"] = wp.vec3(*document.vector(axis, "value", [0.0, 0.0, 1.0]))
        with warnings.catch_warnings(action="ignore"):  # at a second joint between two bodies
            adders[kind](
                parent,
                child,
                parent_xform=transform(poses[parent].inverse() * poses[child] * inner),
                child_xform=transform(inner),
                label=(name := document.text(joint, "name")),
                **along,
            )
        imported.notes.add(Kind.CHANGED, "A joint in <gazebo> closes a loop, with no drive.", name)
