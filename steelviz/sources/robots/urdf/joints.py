"""Corrects a URDF's joints where Newton's importer would not read them as the author meant."""

import math
from xml.etree.ElementTree import Element

from newton import JointType

from steelviz.sources.robots.actuator import clamp
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import WORLD, scalar_dofs
from steelviz.sources.robots.urdf.checks import MOVABLE


def mend_joints(root: Element, notes: Notes) -> None:
    """Correct the joints' limits and unused elements in the XML, ahead of the import."""
    for joint in root.findall("joint"):
        name, kind, limit = joint.attrib["name"], joint.get("type"), joint.find("limit")
        if kind not in MOVABLE:
            for unused in (*joint.findall("mimic"), *joint.findall("axis") * (kind != "planar")):
                joint.remove(unused)
        if kind not in ("revolute", "prismatic"):
            continue
        if limit is None or not {"lower", "upper"} & set(limit.attrib):
            notes.add(Kind.GUESSED, "A joint that states no range is unlimited.", name)
            continue
        lower, upper = (float(limit.attrib.setdefault(end, "0")) for end in ("lower", "upper"))
        if lower > upper:
            del limit.attrib["lower"], limit.attrib["upper"]
            notes.add(Kind.GUESSED, "A range that ends before it begins is switched off.", name)
        elif lower == upper:
            text = "A joint's two limits are equal, which locks it. Is it meant to be continuous?"
            notes.add(Kind.QUESTIONED, text, name)
        elif kind == "revolute" and 4.0 * math.pi < min(-lower, upper) and upper in range(20, 361):
            notes.add(Kind.QUESTIONED, "A joint's range looks like degrees, not radians.", name)
    notes.add_if_any(
        Kind.CHANGED,
        "Velocity limits are kept, and act once `enable_joint_velocity_limits` is on.",
        (joint.attrib["name"] for joint in root.findall("joint") if _has_speed_limit(joint)),
    )


def _has_speed_limit(joint: Element) -> bool:
    limit = joint.find("limit[@velocity]")
    return (
        joint.get("type") in MOVABLE and limit is not None and float(limit.attrib["velocity"]) > 0
    )


def start_within_limits(imported: Imported) -> None:
    """Start each joint at zero, or as near as its limits and its mimic allow.

    A URDF has no pose.
    """
    builder = imported.builder
    for kind, first in zip(builder.joint_type, builder.joint_q_start, strict=True):
        if kind == JointType.FREE:  # the importer starts it where it cancels its <origin>
            builder.joint_q[first : first + 7] = WORLD.numbers().tolist()
    dofs = scalar_dofs(builder)
    for dof in sorted(dofs, key=lambda dof: builder.joint_mimic_joint[dof.joint] >= 0):
        limits = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        start = clamp(0.0, limits)
        if (leader := builder.joint_mimic_joint[dof.joint]) >= 0:
            offset, ratio = builder.joint_mimic_coeffs[dof.joint]
            start = float(offset + ratio * builder.joint_q[builder.joint_q_start[leader]])
        builder.joint_q[dof.coord] = start
        if start:
            text = "A joint starts away from zero, which its range or its mimic rules out."
            imported.notes.add(Kind.CHANGED, text, dof.name)
