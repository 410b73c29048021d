"""Reads <gazebo> elements: what they say of a link or a joint, and the joints that close loops."""

import warnings
from collections import defaultdict
from collections.abc import Collection
from xml.etree.ElementTree import Element

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import start_poses, transform
from steelviz.sources.robots.urdf.document import Document
from steelviz_solver.option import suggest

# Where each short tag stands when it is written as in SDF, within <collision><surface>.
_IN_SURFACE = {
    "mu1": "friction/ode/mu",
    "mu2": "friction/ode/mu2",
    "fdir1": "friction/ode/fdir1",
    "kp": "contact/ode/kp",
    "kd": "contact/ode/kd",
    "maxVel": "contact/ode/max_vel",
    "minDepth": "contact/ode/min_depth",
}
_TUNING = ("minDepth", "maxContacts", "fudgeFactor", "stopErp")
_OFF_BY_DEFAULT = ("static", "kinematic", "dampingFactor", "stopCfm")


class Gazebo:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._by_reference: dict[str, list[Element]] = defaultdict(list)
        for element in document.all(document.root, "gazebo"):
            self._by_reference[document.get(element, "reference")].append(element)

    def peek(self, reference: str, *tags: str) -> list[Element]:
        """Return the elements with one of the tags. The short form overrides that of SDF."""
        paths = (_IN_SURFACE[tag] for tag in tags if tag in _IN_SURFACE)
        found = [child for path in paths for child in self.in_surface(reference, path)]
        elements = self._by_reference[reference]
        return found + [child for each in elements for child in self._document.peek(each, *tags)]

    def in_surface(self, reference: str, path: str) -> list[Element]:
        """Peek at the elements that a link's <collision><surface> has at this path."""
        elements = self._by_reference[reference]
        *folders, tag = f"collision/surface/{path}".split("/")
        for folder in folders:
            elements = [child for each in elements for child in self._document.all(each, folder)]
        return [child for each in elements for child in self._document.peek(each, tag)]

    def find(self, reference: str, *tags: str) -> Element | None:
        """Return the last element with one of the tags, which overrides those before it."""
        found = self.peek(reference, *tags)
        self._document.take(*found)
        return found[-1] if found else None

    def settle_rest(self, parts: Collection[str], notes: Notes) -> None:
        """Read what asks for nothing or tunes Gazebo's solver. `parts` are the links and joints."""
        document = self._document
        for reference, elements in list(self._by_reference.items()):
            if reference and reference not in parts and elements:
                document.skip(*elements)
                text = "A <gazebo> refers to no link or joint, so it does nothing, as in Gazebo"
                notes.add(Kind.QUESTIONED, text + (suggest(reference, parts) or "."), reference)
                continue
            self.find(reference, "implicitSpringDamper", "cfmDamping")  # they always are implicit
            self.find(reference, "enable_wind")  # a URDF has no wind
            for element in self.peek(reference, *_OFF_BY_DEFAULT):
                if document.get(element, "value").lower().strip("0.") in ("", "false", "no"):
                    document.take(element)
            for tag in _TUNING:
                if self.find(reference, tag) is not None:
                    text = f"<{tag}> tunes Gazebo's own solver, and does not apply."
                    notes.add(Kind.CHANGED, text, reference or "gazebo")


def close_loops(document: Document, gazebo: Gazebo, imported: Imported) -> None:
    """Add the joints that are written as in SDF, or as in the Gazebo before it."""
    builder = imported.builder
    adders = {
        "revolute": builder.add_joint_revolute,
        "continuous": builder.add_joint_revolute,
        "ball": builder.add_joint_ball,
        "fixed": builder.add_joint_fixed,
    }
    bodies = {"world": -1} | {label: body for body, label in enumerate(builder.body_label)}
    joints = gazebo.peek("", "joint", "joint:hinge")
    poses = start_poses(builder) if joints else []
    for joint in joints:
        is_old = joint.tag != "joint"
        tags = ("body1", "body2", "anchor") if is_old else ("parent", "child", "child")
        ends = [document.get(document.find(joint, tag), "value") for tag in tags]
        kind = "revolute" if is_old else document.get(joint, "type")
        if kind not in adders or not bodies.keys() >= set(ends):
            continue
        parent, child, anchor = (bodies[name] for name in ends)
        if child in (-1, parent):
            continue
        document.read.add(joint)
        frame = poses[anchor] * _pose_of(document, joint)
        along = {}
        if kind in ("revolute", "continuous"):
            axis = document.find(joint, "axis")
            axis = axis if is_old else document.find(axis, "xyz")
            along["axis"] = wp.vec3(*document.vector(axis, "value", [0.0, 0.0, 1.0]))
        with warnings.catch_warnings(action="ignore"):  # at a second joint between two bodies
            adders[kind](
                parent,
                child,
                parent_xform=transform(poses[parent].inverse() * frame),
                child_xform=transform(poses[child].inverse() * frame),
                label=(name := document.text(joint, "name")),
                **along,
            )
        imported.notes.add(Kind.CHANGED, "A joint in <gazebo> closes a loop, with no drive.", name)


def _pose_of(document: Document, joint: Element) -> Pose:
    """Return a joint's pose on its child or, in the old form, on its anchor."""
    if joint.tag == "joint":
        numbers = document.vector(document.find(joint, "pose"), "value", [0.0] * 6)
    else:
        offset = document.vector(document.find(joint, "anchorOffset"), "value", [0.0] * 3)
        numbers = [*offset, 0.0, 0.0, 0.0]
    return Pose(np.array(numbers[:3]), Rotation.from_euler("xyz", numbers[3:]))
