"""Adds a stage's shapes to the model, with their materials."""

from typing import Any

import newton
import numpy as np
from newton import GeoType, ShapeFlags
from pxr import Usd, UsdPhysics, UsdShade

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.reading import Reading, schemas_of
from steelviz.sources.robots.usd.solids import APPROXIMATION, Solids

_PHYSX_FRICTION, _OTHER_FRICTION = 0.5, 1.0  # of a collider with no material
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
            _material(reading, prim)  # one that no collider has loses nothing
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
            attributes = _surface(reading, prim, config)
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


def _bound_material(prim: Usd.Prim | None) -> Usd.Prim | None:
    if prim is None:
        return None
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
    return material if material and material.HasAPI(UsdPhysics.MaterialAPI) else None


def _surface(
    reading: Reading, prim: Usd.Prim, config: newton.ModelBuilder.ShapeConfig
) -> dict[str, Any]:
    """Put a collider's friction and restitution into `config`, and return its attributes."""
    attributes = reading.steel_attributes(prim, "shape")
    if (priority := reading.optional(prim, "mjc:priority")) is not None:
        attributes["steel:friction_priority"] = int(priority)
    material = _bound_material(prim) or _bound_material(reading.scene)
    if material is None:
        is_physx = reading.is_for_physx and not reading.is_for_mujoco
        config.mu = _PHYSX_FRICTION if is_physx else _OTHER_FRICTION
        text = f"A collider with no physics material has a friction of {config.mu:g}."
        reading.note(Kind.GUESSED, text, prim)
        return attributes
    static, config.mu, config.restitution, own = _material(reading, material)
    if static > config.mu:
        text = f"A static friction of {static:.3g}. Steel has one coefficient, and takes the "
        reading.note(Kind.LOST, f"{text}dynamic one, {config.mu:.3g}.", material)
    return own | attributes


def _material(reading: Reading, prim: Usd.Prim) -> tuple[float, float, float, dict[str, Any]]:
    """Return its static and dynamic friction, its restitution and the solver's attributes."""
    reading.accept(prim, "PhysxMaterialAPI")
    static = reading.number(prim, "physics:staticFriction")
    dynamic = reading.number(prim, "physics:dynamicFriction", default=static)
    restitution = reading.number(prim, "physics:restitution")
    if min(dynamic, restitution) < 0.0 or not np.isfinite([dynamic, restitution]).all():
        raise ValueError(f"the friction or restitution of {prim.GetPath()} is out of range")
    attributes: dict[str, Any] = {}
    return static, dynamic, restitution, attributes
