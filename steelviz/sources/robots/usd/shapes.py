"""Adds a stage's shapes to the model, with their materials."""

from typing import Any

import newton
import numpy as np
from newton import GeoType, ShapeFlags
from pxr import Usd, UsdPhysics

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz.sources.robots.usd.solids import APPROXIMATION, Solids
from steelviz.sources.robots.usd.surfaces import read_belt, read_material, read_surface

_PHYSX_PARTS = 32
_KEPT = ("none", "meshSimplification", "convexHull", "boundingSphere", "boundingCube")


def add_shapes(reading: Reading, solids: Solids, imported: Imported, places: Places) -> None:
    read, builder, metres = solids.builder, imported.builder, reading.metres
    bodies = {-1: -1} | {body.index: places.body[path] for path, body in solids.bodies.items()}
    prims = {shape: reading.stage.GetPrimAtPath(path) for path, shape in solids.shapes.items()}
    for prim in reading.prims:
        if sites := {"MjcSiteAPI", "NewtonSiteAPI"}.intersection(schemas_of(prim)):
            reading.accept(prim, *sites)
        if prim.HasAPI(UsdPhysics.MaterialAPI):
            read_material(reading, prim)  # one that no collider has loses nothing
    for shape, body in enumerate(read.shape_body):
        prim, flags = prims.get(shape), read.shape_flags[shape]
        collides = bool(flags & ShapeFlags.COLLIDE_SHAPES)
        config = newton.ModelBuilder.ShapeConfig(
            density=0.0,
            is_visible=bool(flags & ShapeFlags.VISIBLE),
            has_shape_collision=collides,
            has_particle_collision=False,
            collision_filter_parent=False,
            collision_group=read.shape_collision_group[shape],
            margin=read.shape_margin[shape] * metres,
            friction_mode=read.shape_material_friction_mode[shape],
            mu_torsional=read.shape_material_mu_torsional[shape] * metres,
            mu_rolling=read.shape_material_mu_rolling[shape] * metres,
        )
        local = Pose.of(read.shape_transform[shape])
        local = Pose(local.position * metres, local.rotation)
        attributes: dict[str, Any] = {}
        if prim and prim.HasAPI(UsdPhysics.CollisionAPI):
            attributes = read_surface(reading, prim, config)
            attributes |= read_belt(reading, solids, prim, local)
        builder.add_shape(
            body=bodies[body],
            type=read.shape_type[shape],
            xform=transform(local),
            cfg=config,
            scale=np.multiply(read.shape_scale[shape], metres).tolist(),
            src=read.shape_source[shape],
            color=read.shape_color[shape],
            opacity=read.shape_opacity[shape],
            label=reading.labels[read.shape_label[shape]],
            custom_attributes=attributes,
        )
        if prim and prim.HasAPI(UsdPhysics.CollisionAPI):
            places.shape[prim.GetPath()] = shape
            _approximate(reading, prim, imported, shape)
    for first, second in read.shape_collision_filter_pairs:
        builder.add_shape_collision_filter_pair(first, second)


def _approximate(reading: Reading, prim: Usd.Prim, imported: Imported, shape: int) -> None:
    asked = reading.get(prim, APPROXIMATION, default="none")
    is_exact = asked == "sdf" or "NewtonSDFCollisionAPI" in schemas_of(prim)
    reading.accept(prim, "NewtonSDFCollisionAPI", "PhysxSDFMeshCollisionAPI")
    reading.accept(prim, "PhysxTriangleMeshCollisionAPI", "PhysxConvexDecompositionCollisionAPI")
    reading.accept(prim, "PhysxTriangleMeshSimplificationCollisionAPI")
    builder = imported.builder
    if builder.shape_type[shape] != GeoType.MESH:
        return
    if asked in ("convexDecomposition", "sphereFill"):
        most = "physxConvexDecompositionCollision:maxConvexHulls"
        default = _PHYSX_PARTS if reading.is_for_physx else 0
        imported.convex_parts[shape] = max(int(reading.number(prim, most, default=default)), 0)
    elif is_exact or builder.shape_body[shape] < 0:
        imported.exact_meshes.add(shape)
    if asked not in (*_KEPT, "convexDecomposition", "sdf"):
        reading.note(Kind.LOST, f'The approximation "{asked}" of a mesh.', prim)
