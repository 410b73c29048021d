"""What the inspector shows of a body, of a shape, and of the world."""

from collections.abc import Iterator

import numpy as np

from steelviz.protocol.inspection import (
    Inspection,
    Line,
    Partner,
    Partners,
    Reading,
    Remark,
    Section,
    Subject,
)
from steelviz.session.inspector import contacts
from steelviz.session.inspector.reader import Reader
from steelviz.sim.data.geometry import Floats, ShapeKind, Shapes
from steelviz.sim.data.world_labels import original
from steelviz.sim.settings.overrides import WORLD

_MORE = ("condim", "adhesion", "gap", "solref", "solimp")
_MOST_SHAPES = 24


def numbers(values: Floats) -> tuple[float, ...]:
    return tuple(values.tolist())


def inspect_world(reader: Reader) -> Inspection:
    gravity = reader.fields("world", str(reader.world), *(f"gravity_{axis}" for axis in "xyz"))
    shapes = reader.geometry.shapes
    is_ground = (shapes.body < 0) & shapes.collides & np.isin(shapes.world, (-1, reader.world))
    ground = _surface(reader, "body", WORLD, np.flatnonzero(is_ground).tolist())
    sections = [Section("Gravity", list(gravity)), Section("Ground and fixtures", ground[0].lines)]
    return Inspection("World", "", [*sections, ground[1]])


def inspect_body(reader: Reader, body: int) -> Inspection:
    geometry, read = reader.geometry, reader.read
    label, shapes = geometry.bodies.label[body], geometry.shapes
    own = np.flatnonzero(shapes.body == body)
    colliders = own[shapes.collides[own]].tolist()
    pull = float(np.linalg.norm(read("gravity")[geometry.bodies.world[body]]))
    weight = float(read("body_mass")[body]) * pull * (not read("steel.disable_gravity")[body])
    mass = list(reader.fields("body", label, "mass")) or [Reading("Mass", 0.0, "kg")]
    mass += [Reading("Weight", weight, "N"), *reader.fields("body", label, "gravity", "kinematic")]
    if body in reader.run.held:
        mass.append(Remark("You hold it. Press H to hand it back to the scene."))
    moments = np.linalg.eigvalsh(np.nan_to_num(read("body_inertia")[body])).tolist()
    inertia: list[Line] = [
        *reader.fields("body", label, *(f"com_{axis}" for axis in "xyz")),
        *(
            Reading(f"Moment {rank}", moment, "kg·m²", "A principal moment of inertia")
            for rank, moment in enumerate(moments, 1)
        ),
    ]
    motion: list[Line] = [
        Reading("Position", numbers(read("body_q")[body, :3]), "m", "Of its origin"),
        Reading("Velocity", numbers(read("body_qd")[body, :3]), "m/s", "Of its centre of mass"),
        Reading("Spin", numbers(read("body_qd")[body, 3:]), "rad/s"),
    ]
    if geometry.world_count > 1:
        motion.append(Reading("World", str(geometry.bodies.world[body])))
    surface, more = _surface(reader, "body", label, colliders)
    if colliders:
        more.lines.append(Partners("Collides with", list(_partners(reader, body))))
    start = reader.fields("body", label, *(f"start_{axis}" for axis in "xyz"))
    sections = [
        Section("Mass", mass),
        surface,
        *([contacts.list_of_contacts(reader, colliders)] if colliders else []),
        Section("Shapes and joints", [*_shape_list(reader, own.tolist()), *_joints(reader, body)]),
        Section("Motion", motion),
        more,
        Section("Inertia", inertia, starts_folded=True),
        Section("Start", list(start), starts_folded=True),
    ]
    return Inspection("Body", label, sections)


def inspect_shape(reader: Reader, shape: int) -> Inspection:
    shapes = reader.geometry.shapes
    label, body = shapes.label[shape], int(shapes.body[shape])
    form: list[Line] = [
        Reading("Body", reader.body_name(body), link=reader.body_link(body)),
        Reading("Kind", kind_of(shapes, shape)),
        *_size(shapes, shape),
        Reading("Offset", numbers(shapes.pose[shape, :3]), "m", "In its body's frame"),
    ]
    if not shapes.collides[shape]:
        form.append(Remark("It is only drawn, and collides with nothing."))
        return Inspection("Shape", label, [Section("Form", form)])
    surface, more = _surface(reader, "shape", label, [shape])
    priority = str(reader.read("steel.friction_priority")[shape])
    words = "Of two shapes, the one with the higher priority gives their contact its material"
    surface.lines.append(Reading("Priority", priority, help=words))
    listed = contacts.list_of_contacts(reader, [shape])
    return Inspection("Shape", label, [Section("Form", form), surface, listed, more])


def kind_of(shapes: Shapes, shape: int) -> str:
    return ShapeKind(shapes.kind[shape]).name.lower().replace("_", " ")


def _surface(reader: Reader, kind: str, label: str, shapes: list[int]) -> tuple[Section, Section]:
    lines = [
        *reader.fields(kind, label, "friction"),
        *contacts.ignored_edits(reader, shapes),
        *reader.fields(kind, label, "restitution"),
    ]
    more = list(reader.fields(kind, label, *_MORE))
    return Section("Material", lines), Section("Collision", more, starts_folded=True)


def _size(shapes: Shapes, shape: int) -> Iterator[Reading]:
    kind, scale = ShapeKind(shapes.kind[shape]), shapes.scale[shape]
    if kind in (ShapeKind.BOX, ShapeKind.ELLIPSOID):
        yield Reading("Size", numbers(2.0 * scale), "m", "Its whole length along x, y and z")
    elif kind is ShapeKind.PLANE:
        is_bounded = scale[:2].all()
        yield Reading("Size", numbers(scale[:2]), "m") if is_bounded else Reading("Size", "endless")
    elif shapes.mesh[shape] >= 0:
        mesh = shapes.meshes[shapes.mesh[shape]]
        if len(mesh.vertices):
            yield Reading("Size", numbers(np.ptp(mesh.vertices * scale, axis=0)), "m", "Its bounds")
        yield Reading("Triangles", f"{len(mesh.triangles):,}")
    else:
        yield Reading("Radius", float(scale[0]), "m")
        if kind is not ShapeKind.SPHERE:
            yield Reading("Length", 2.0 * float(scale[1]), "m", "A capsule's is without its caps")


def _shape_list(reader: Reader, own: list[int]) -> Iterator[Line]:
    shapes = reader.geometry.shapes
    for shape in sorted(own, key=lambda shape: not shapes.collides[shape])[:_MOST_SHAPES]:
        title = kind_of(shapes, shape).capitalize() if shapes.collides[shape] else "Visual"
        yield Reading(title, shapes.label[shape], link=reader.shape_link(shape))
    if len(own) > _MOST_SHAPES:
        yield Remark(f"And {len(own) - _MOST_SHAPES} more shapes, which the tree lists.")


def _joints(reader: Reader, body: int) -> Iterator[Reading]:
    joints = reader.geometry.joints
    for joint in np.flatnonzero(joints.child == body).tolist():
        link = Subject(reader.body_name(body), joint=joints.label[joint])
        yield Reading(f"{joints.kind[joint].capitalize()} joint", joints.label[joint], link=link)


def _partners(reader: Reader, body: int) -> Iterator[Partner]:
    geometry, run = reader.geometry, reader.run
    solid = np.unique(geometry.shapes.body[geometry.shapes.collides])
    worlds = np.append(geometry.bodies.world, -1)
    near = solid[(worlds[solid] == worlds[body]) | (np.minimum(worlds[solid], worlds[body]) < 0)]
    touched = run.simulation.editor.partners(body, run.settings)
    own = original(geometry.bodies.label[body], reader.copies)
    for other in near[near != body].tolist():
        label = WORLD if other < 0 else original(geometry.bodies.label[other], reader.copies)
        yield Partner(label, ":".join(["collide", *sorted([own, label])]), bool(touched[other]))
