"""Floors made of flush parts, and things that slide over them along x."""

import newton
import numpy as np
import warp as wp

from rigs import Cfg, at, new_builder, turned

MU, SPEED, TILE, TILES = 0.1, 1.5, 0.2, 9
HALF = (TILE / 2, 0.3, 0.05)
LYING = turned((1, 0, 0), np.pi / 2)  # an axis along y


def box_mesh(*half):
    return newton.Mesh.create_box(*half, duplicate_vertices=False)


def grid_mesh(heights, cell=0.1):
    """Triangles over a grid that begins behind the slider; `heights` has a row for each x."""
    long, wide = heights.shape
    x, y = np.meshgrid(np.arange(long) - 2.0, np.arange(wide) - (wide - 1) / 2, indexing="ij")
    first = (np.arange(long - 1)[:, None] * wide + np.arange(wide - 1)).ravel()
    faces = first[:, None] + [0, wide, wide + 1, 0, wide + 1, 1]
    points = np.column_stack([cell * x.ravel(), cell * y.ravel(), heights.ravel()])
    return newton.Mesh(points, faces.ravel(), compute_inertia=False)


def add_tile(builder, kind, body, pose, cfg):
    """Its top is at the origin of `pose`."""
    centre = pose * at(z=-HALF[2])
    if kind == "boxes":
        builder.add_shape_box(body, xform=centre, hx=HALF[0], hy=HALF[1], hz=HALF[2], cfg=cfg)
    elif kind == "hulls":
        mesh = box_mesh(1.0, 1.0, 1.0)
        builder.add_shape_convex_hull(body, xform=centre, mesh=mesh, scale=HALF, cfg=cfg)
    elif kind == "meshes":
        builder.add_shape_mesh(body, xform=centre, mesh=box_mesh(*HALF), cfg=cfg)
    else:
        field = newton.Heightfield(np.zeros((3, 3)), 3, 3, HALF[0], HALF[1])
        builder.add_shape_heightfield(xform=pose, heightfield=field, cfg=cfg)


def add_floor(builder, kind, frame, cfg, body=-1, step=0.0):
    """Its top is z = 0 of `frame`, and `step` higher from x = 0.3 on."""
    if kind == "plane":
        builder.add_shape_plane(body=body, xform=frame, width=0.0, length=0.0, cfg=cfg)
    elif kind == "triangles":
        builder.add_shape_mesh(body, xform=frame, mesh=grid_mesh(np.zeros((27, 7))), cfg=cfg)
    elif kind == "heightfield":
        field = newton.Heightfield(np.zeros((7, 27)), 7, 27, 1.3, 0.3)
        builder.add_shape_heightfield(xform=frame * at(1.1), heightfield=field, cfg=cfg)
    else:
        kinds = ("boxes", "hulls", "meshes", "heightfields") if kind == "mixed" else (kind,)
        for tile in range(TILES):
            pose = frame * at(tile * TILE, z=step * (tile >= 2))
            add_tile(builder, kinds[tile % len(kinds)], body, pose, cfg)


def add_sled(builder, kind, frame, cfg, heading=0.0):
    """It rests at the origin of `frame`, and moves along its x."""
    rotation = turned((0, 0, 1), heading) * (
        LYING if kind in ("roller", "capsule") else wp.quat_identity()
    )
    body = builder.add_body(xform=frame * at(z=0.02, rotation=rotation), label="sled")
    if kind == "box":
        builder.add_shape_box(body, hx=0.05, hy=0.05, hz=0.02, cfg=cfg)
    elif kind == "puck":
        builder.add_shape_cylinder(body, radius=0.05, half_height=0.02, cfg=cfg)
    elif kind == "roller":
        builder.add_shape_cylinder(body, radius=0.02, half_height=0.05, cfg=cfg)
    elif kind == "capsule":
        builder.add_shape_capsule(body, radius=0.02, half_height=0.04, cfg=cfg)
    elif kind == "sphere":
        builder.add_shape_sphere(body, radius=0.02, cfg=cfg)
    elif kind == "hull":
        builder.add_shape_convex_hull(body, mesh=box_mesh(0.05, 0.05, 0.02), cfg=cfg)
    else:
        builder.add_shape_mesh(body, mesh=box_mesh(0.05, 0.05, 0.02), cfg=cfg)
    builder.joint_qd[-6:-3] = wp.transform_vector(frame, wp.vec3(SPEED, 0.0, 0.0))
    return body


def sliding(sled, floor, frame=None, gap=0.005, heading=0.0, step=0.0, margin=0.0):
    """Gravity is along -z of `frame`."""
    frame = frame or at()
    builder, cfg = new_builder(), Cfg(mu=MU, gap=gap, margin=margin)
    builder.gravity = tuple(wp.transform_vector(frame, wp.vec3(0.0, 0.0, -9.81)))
    add_floor(builder, floor, frame * at(z=-2 * margin), cfg, step=step)
    add_sled(builder, sled, frame, cfg, heading)
    return builder
