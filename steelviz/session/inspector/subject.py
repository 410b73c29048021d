"""Finds the thing that is selected, and inspects it. A row comes first, and a body last."""

import numpy as np

from steelviz.analysis.rows import KIND_NAMES, label_with_axis, row_units
from steelviz.protocol.inspection import Inspection, Line, Reading, Remark, Section, Subject
from steelviz.session.inspector import contacts
from steelviz.session.inspector.bodies import inspect_body, inspect_shape, inspect_world, numbers
from steelviz.session.inspector.joints import inspect_joint, inspect_tendon
from steelviz.session.inspector.reader import Reader
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.run import Run
from steelviz_solver import Rows


def inspect(run: Run, subject: Subject, every_world: bool = True) -> Inspection:
    """Inspect the world if the model has nothing of that name."""
    if not run.capabilities.has_model:
        return _of_replay(run, subject)
    if subject.row is None:
        return _of_part(run, subject, every_world)
    report = run.simulation.engine.report()
    for rows, key in ((report.rows, subject.row), (report.dropped, ~subject.row)):
        if len(found := np.flatnonzero(row_keys(rows) == key)):
            reader = Reader(run, int(rows.world[found[0]]), every_world)
            return _of_row(reader, rows, int(found[0]), is_dropped=rows is not report.rows)
    gone = Section("", [Remark("The selected row is not in this step.")])
    if subject == Subject(row=subject.row):
        return Inspection("Row", "", [gone])
    part = _of_part(run, subject, every_world)
    return Inspection(part.kind, part.title, [gone, *part.sections])


def _of_part(run: Run, subject: Subject, every_world: bool) -> Inspection:
    shapes, joints, bodies = run.geometry.shapes, run.geometry.joints, run.geometry.bodies
    if subject.shape in shapes.label:
        shape = shapes.label.index(subject.shape)
        return inspect_shape(Reader(run, int(shapes.world[shape]), every_world), shape)
    if subject.joint in joints.label:
        joint = joints.label.index(subject.joint)
        world = int(bodies.world[joints.child[joint]])
        return inspect_joint(Reader(run, world, every_world), joint)
    if subject.body in bodies.label:
        body = bodies.label.index(subject.body)
        return inspect_body(Reader(run, int(bodies.world[body]), every_world), body)
    return inspect_world(Reader(run, 0, every_world=True))


def _of_row(reader: Reader, rows: Rows, i: int, is_dropped: bool) -> Inspection:
    row = Section("Selected row", _row_lines(reader, rows, i, is_dropped))
    if rows.tendon[i] >= 0:
        owner = inspect_tendon(reader, int(rows.tendon[i]))
    elif rows.joint[i] >= 0:
        owner = inspect_joint(reader, int(rows.joint[i]))
    elif (
        rows.contact[i] >= 0
        and not is_dropped
        and (pair := contacts.shapes_of(reader, int(rows.contact[i]), int(rows.bodies[i, 0])))
    ):
        title = " on ".join(map(reader.shape_name, pair))
        return Inspection("Contact", title, [*contacts.contact_sections(reader, pair), row])
    else:
        owner = Inspection("Row", label_with_axis(reader.geometry, rows, i), [])
    return Inspection(owner.kind, owner.title, [row, *owner.sections])


def _row_lines(reader: Reader, rows: Rows, i: int, is_dropped: bool) -> list[Line]:
    error_unit, impulse_unit, residual_unit = row_units(rows, i)
    lines: list[Line] = [Reading("Kind", KIND_NAMES[rows.kind[i]])]
    if is_dropped:
        lines.append(Remark("It was dropped, since its buffer was full.", is_warning=True))
    elif reader.step is not None:
        title, unit = ("Torque", "N·m") if rows.angular[i] else ("Force", "N")
        lines += [
            Reading(title, float(rows.impulse[i]) / reader.step.dt, unit),
            Reading("Impulse", float(rows.impulse[i]), impulse_unit),
            Reading("Residual", float(rows.residual[i]), residual_unit),
        ]
    return [
        *lines,
        Reading("Error", float(rows.error[i]), error_unit, "Before the step; a contact's gap"),
        Reading("Point", numbers(rows.point[i]), "m"),
        Reading("Direction", numbers(rows.direction[i])),
    ]


def _of_replay(run: Run, subject: Subject) -> Inspection:
    labels = run.geometry.bodies.label
    if subject.body not in labels:
        return Inspection("World", "", [])
    pose = run.frame().poses[labels.index(subject.body)]
    lines: list[Line] = [
        Reading("Position", numbers(pose[:3]), "m"),
        Reading("Quaternion", numbers(pose[3:])),
    ]
    return Inspection("Body", str(subject.body), [Section("Motion", lines)])
