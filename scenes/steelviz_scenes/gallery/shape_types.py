"""Seven kinds of shape fall into a trough of four triangles."""

from functools import partial

import newton
import numpy as np
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import LOWEST_Z, MAX_SPEED
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Values


def trough() -> newton.Mesh:
    section = [(-0.35, 0.23), (0.0, 0.05), (0.35, 0.23)]  # (y, z)
    vertices = [(x, y, z) for y, z in section for x in (-0.9, 0.9)]
    return newton.Mesh(vertices, [0, 1, 3, 0, 3, 2, 2, 3, 5, 2, 5, 4], compute_inertia=False)


def octahedron(radius: float) -> newton.Mesh:
    vertices = radius * np.vstack([np.eye(3), -np.eye(3)])
    equator = [(0, 1), (1, 3), (3, 4), (4, 0)]
    faces = [(a, b, 2) for a, b in equator] + [(b, a, 5) for a, b in equator]
    return newton.Mesh(vertices, np.ravel(faces))


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    builder.add_shape_mesh(-1, mesh=trough(), color=palette.FIXTURE, label="trough")
    shapes = {
        "box": partial(builder.add_shape_box, hx=0.06, hy=0.05, hz=0.04),
        "sphere": partial(builder.add_shape_sphere, radius=0.06),
        "capsule": partial(builder.add_shape_capsule, radius=0.04, half_height=0.07),
        "cylinder": partial(builder.add_shape_cylinder, radius=0.06, half_height=0.05),
        "cone": partial(builder.add_shape_cone, radius=0.07, half_height=0.07),
        "ellipsoid": partial(builder.add_shape_ellipsoid, rx=0.08, ry=0.05, rz=0.04),
        "hull": partial(builder.add_shape_convex_hull, mesh=octahedron(0.08)),
    }
    for i, (label, add_shape) in enumerate(shapes.items()):
        pose = at(0.25 * i - 0.75, 0.12 * (-1) ** i, 0.45, wp.quat_rpy(0.4 * i, 0.7, 0.2 * i))
        body = builder.add_body(xform=pose, label=label)
        add_shape(body, cfg=Material(mu=0.6), color=palette.series(i))
    return builder


SCENE = Scene(
    id="shape-types",
    title="Every shape",
    group=groups.CONTACTS,
    rank=2,
    summary=(
        "The solver never sees a shape. Newton's collision pipeline turns each pair into points, "
        "normals and gaps, and those become the same rows whether they came from a sphere, a "
        "cone or a triangle. What differs is how many there are, and how steady."
    ),
    look_at=[
        "Select the sphere. Of its contact rows only one on each slope carries a load, and these "
        "hold its centre at 0.1175 m.",
        "Select the box or the cone. Each has about ten contact rows, and about half of them are "
        "open and idle.",
        "`lowest_z`: the trough has no thickness, and still nothing passes through it.",
    ],
    try_this=[
        "Set `contact_gap_gate` to 0.02 m. The idle rows of far contacts go, and the free-body "
        "buffer is much less full.",
        "Set `contact_friction_scale` to 0 and reset: the shapes keep sliding from slope to slope.",
    ],
    build=build,
    variants=[tuned()],
    metrics=[MAX_SPEED, LOWEST_Z],
    seconds=4.0,
)
