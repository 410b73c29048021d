"""The facts about the selected row, body and joint, as text with units."""

import numpy as np

from steelviz.analysis.rows import label_with_axis, row_units
from steelviz.formats.replay.recording import ReplayFrame
from steelviz.protocol.state import VariantState
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Joints
from steelviz.sim.settings.overrides import kinematic_under
from steelviz.workbench.panels.rows.table import kind_name
from steelviz.workbench.selection import RowPlace, Selection
from steelviz.workbench.text.quantities import ABSENT, quantity, vector

Facts = list[tuple[str, str]]
Section = tuple[str, Facts]  # a heading, and the facts under it

_HAS_QUATERNION = ("free", "ball", "distance")


def describe(variant: VariantState, selection: Selection) -> list[Section]:
    frame = variant.frame
    sections: list[Section] = []
    if place := selection.find_row(variant):
        sections.append(_row(frame, place))
    elif selection.row is not None:
        sections.append(("Row", [("state", "not in this step")]))
    if (tendon := selection.find_tendon(variant)) is not None:
        sections.append((f"Tendon: {frame.geometry.tendons.label[tendon]}", []))
    if (body := selection.find_body(variant)) is not None:
        sections.append(_body(variant, body))
    if (joint := selection.find_joint(variant)) is not None:
        sections.insert(len(sections) - (selection.joint is not None), _joint(frame, joint))
    return sections


def position_units(joints: Joints, joint: int) -> list[str]:
    """The unit of each of a joint's coordinates; a quaternion's parts have none."""
    turning = "" if joints.kind[joint] in _HAS_QUATERNION else "rad"
    count = joints.q_start[joint + 1] - joints.q_start[joint]
    return ["m" if i < joints.linear_dofs[joint] else turning for i in range(count)]


def speed_units(joints: Joints, joint: int) -> list[str]:
    count = joints.qd_start[joint + 1] - joints.qd_start[joint]
    return ["m/s" if i < joints.linear_dofs[joint] else "rad/s" for i in range(count)]


def _row(frame: Frame, place: RowPlace) -> Section:
    rows, i = place.rows, place.index
    error_unit, impulse_unit, residual_unit = row_units(rows, i)
    facts = [("kind", kind_name(frame.geometry, rows, i))]
    if place.dropped:
        facts += [("state", "dropped"), ("error", quantity(rows.error[i], error_unit))]
    else:
        load_name, load_unit = ("torque", "N·m") if rows.angular[i] else ("force", "N")
        load = float(rows.impulse[i]) / float(frame.settings["dt"] or "nan")
        residual = quantity(rows.residual[i], residual_unit)
        facts += [
            ("residual", residual if frame.timeline.has_residuals else ABSENT),
            ("error", quantity(rows.error[i], error_unit)),
            ("impulse", quantity(rows.impulse[i], impulse_unit)),
            (load_name, quantity(load, load_unit)),
        ]
    facts += [
        ("bodies", ", ".join(_body_name(frame, body) for body in rows.bodies[i])),
        ("point", vector(rows.point[i], "m")),
        ("direction", vector(rows.direction[i], "")),
    ]
    return f"Row: {label_with_axis(frame.geometry, rows, i)}", facts


def _body(variant: VariantState, body: int) -> Section:
    frame = variant.frame
    bodies = frame.geometry.bodies
    if isinstance(frame, ReplayFrame):
        position, rotation = vector(frame.poses[body, :3], "m"), vector(frame.poses[body, 3:], "")
        return f"Body: {bodies.label[body]}", [("position", position), ("quaternion", rotation)]
    motion = "kinematic" if kinematic_under(frame.geometry, frame.settings)[body] else "dynamic"
    facts = [
        ("motion", f"{motion}, held by you" if body in variant.held else motion),
        ("mass", quantity(frame.mass[body], "kg")),
        ("position", vector(frame.poses[body, :3], "m")),
        ("velocity", vector(frame.velocities[body, :3], "m/s")),
        ("spin", vector(frame.velocities[body, 3:], "rad/s")),
        ("local COM", vector(frame.centre_of_mass[body], "m")),
        ("world", str(bodies.world[body]) if bodies.world[body] >= 0 else "global (−1)"),
    ]
    return f"Body: {bodies.label[body]}", facts


def _joint(frame: Frame, joint: int) -> Section:
    joints = frame.geometry.joints
    q = frame.joint_q[joints.q_start[joint] : joints.q_start[joint + 1]]
    qd = frame.joint_qd[joints.qd_start[joint] : joints.qd_start[joint + 1]]
    facts = [("kind", joints.kind[joint]), ("parent", _body_name(frame, joints.parent[joint]))]
    if joints.closes_loop[joint]:  # its coordinates are not solved
        facts += [("child", _body_name(frame, joints.child[joint])), ("role", "closes a loop")]
        return f"Joint: {joints.label[joint]}", facts
    for name, values, units in (
        ("position", q, position_units(joints, joint)),
        ("speed", qd, speed_units(joints, joint)),
    ):
        parts = (vector(values[np.equal(units, unit)], unit) for unit in dict.fromkeys(units))
        if units:
            facts.append((name, "\n".join(parts)))
    return f"Joint: {joints.label[joint]}", facts


def _body_name(frame: Frame, body: int) -> str:
    return frame.geometry.bodies.label[body] if body >= 0 else "world"
