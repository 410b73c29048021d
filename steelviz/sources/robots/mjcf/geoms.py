"""Makes a shape of each geom that collides or can be drawn, and carries over the explicit pairs."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import newton
import numpy as np
import warp as wp
from mujoco import mjtGeom, mjtTrn
from newton import GeoType, ShapeFrictionMode

from steelviz.sim.data.materials import GROUPS, SHOWN_GROUPS, Material
from steelviz.sim.model.materials import paint
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, name_of, pose
from steelviz.sources.robots.mjcf.materials import Materials
from steelviz.sources.robots.mjcf.pairs import (
    Surface,
    colliding_geoms,
    explicit_pairs,
    friction_combine,
    pair_surface,
    touching,
)
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.skeleton import transform
from steelviz_solver.attributes import add_entry
from steelviz_solver.options import COMBINE_MODES

_UNPAINTED = (0.5, 0.5, 0.5, 1.0)
_PRIMITIVES = {  # with the number of sizes that MuJoCo reads; a default may leave more behind
    mjtGeom.mjGEOM_SPHERE: (GeoType.SPHERE, 1),
    mjtGeom.mjGEOM_CAPSULE: (GeoType.CAPSULE, 2),
    mjtGeom.mjGEOM_ELLIPSOID: (GeoType.ELLIPSOID, 3),
    mjtGeom.mjGEOM_CYLINDER: (GeoType.CYLINDER, 2),
    mjtGeom.mjGEOM_BOX: (GeoType.BOX, 3),
}
_MODES = {
    1: ShapeFrictionMode.NONE,
    3: ShapeFrictionMode.SLIDING,
    4: ShapeFrictionMode.SLIDING_TORSIONAL,
    6: ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING,
}


def add_geoms(model: Compiled, imported: Imported, places: Places) -> None:
    builder, mesh = imported.builder, cache(partial(_mesh, model))
    surfaces = colliding_geoms(model)
    materials = Materials(model)
    groups = model.geom_group.clip(GROUPS[0], GROUPS[-1]).tolist()
    drawable = [_rgba(model, geom)[3] > 0.0 for geom in range(model.ngeom)]
    shown = [drawable[geom] and group in SHOWN_GROUPS for geom, group in enumerate(groups)]
    in_group = cache(_in_group)

    def add(geom: int, **properties: Any) -> int:
        material = newton.ModelBuilder.ShapeConfig(
            density=0.0,
            is_visible=bool(shown[geom]),
            collision_filter_parent=False,
            has_particle_collision=False,
            **properties,
        )
        shape: int = builder.add_shape(
            body=places.body[model.geom_bodyid[geom]],
            xform=transform(pose(model.geom_pos[geom], model.geom_quat[geom])),
            cfg=material,
            color=tuple(_rgba(model, geom)[:3].tolist()),
            opacity=float(np.clip(_rgba(model, geom)[3], 0.0, 1.0)) if drawable[geom] else 1.0,
            label=name_of(model, "geom", geom),
            custom_attributes=_attributes(model, geom) if geom in surfaces else {},
            **_form(model, geom, mesh),
        )
        if drawable[geom]:
            paint(builder, shape, in_group(materials.of(geom), groups[geom]))
        if model.geom_type[geom] == mjtGeom.mjGEOM_SDF:
            imported.exact_meshes.add(shape)
        return shape

    places.shape = {geom: add(geom, **_material(surface)) for geom, surface in surfaces.items()}
    shapes = list(places.shape.values())
    for first, second in np.argwhere(np.triu(~touching(model, np.array(list(surfaces), int)), 1)):
        builder.add_shape_collision_filter_pair(shapes[first], shapes[second])
    for (first, second), pair in explicit_pairs(model).items():
        surface = pair_surface(model, pair)
        is_sticky = model.pair_adhesion[pair] or model.geom_adhesion[[first, second]].any()
        pull = model.pair_adhesion[pair] if is_sticky else -1.0
        places.pair[pair] = add_entry(
            builder,
            "pair",
            shape1=places.shape[first],
            shape2=places.shape[second],
            friction_mode=int(_MODES[surface.condim]),
            friction=wp.vec3(*surface.friction),
            friction_across=wp.vec2(*surface.across),
            restitution=surface.restitution,
            margin=float(surface.margin),
            adhesion=wp.vec2(pull, model.pair_gap[pair] * is_sticky),
        )
    for geom in sorted(range(model.ngeom), key=lambda geom: not shown[geom]):
        if geom not in surfaces and drawable[geom]:
            add(geom, has_shape_collision=False)


def _in_group(material: Material | None, group: int) -> Material | None:
    return replace(material or Material(), group=group) if group else material


def _attributes(model: Compiled, geom: int) -> dict[str, Any]:
    values: dict[str, Any] = {"friction_priority": int(model.geom_priority[geom])}
    if model.geom_surfacevel[geom].any():
        values["surface_velocity"] = wp.spatial_vector(*model.geom_surfacevel[geom])
    if model.geom_adhesion.any():
        values["adhesion"] = float(model.geom_adhesion[geom])
        values["adhesion_gap"] = float(model.geom_gap[geom])
    elif model.geom_gap[geom] and int(mjtTrn.mjTRN_BODY) in model.actuator_trntype:
        values["adhesion_gap"] = float(model.geom_gap[geom])
    # The option mixes only sliding friction, and a shape's own mode spin and rolling too.
    if friction_combine(model) != "max" and model.geom_condim[geom] > 3:
        values["friction_combine_mode"] = COMBINE_MODES.index(friction_combine(model))
    return {f"steel:{name}": value for name, value in values.items()}


def _material(surface: Surface) -> dict[str, Any]:
    sliding, torsional, rolling = map(float, surface.friction)
    return {
        "friction_mode": _MODES[surface.condim],
        "mu": sliding,
        "mu_torsional": torsional,
        "mu_rolling": rolling,
        "restitution": surface.restitution,
        "margin": float(surface.margin),
    }


def _rgba(model: Compiled, geom: int) -> Any:
    material = model.geom_matid[geom]
    is_painted = material < 0 or not np.allclose(model.geom_rgba[geom], _UNPAINTED)
    return model.geom_rgba[geom] if is_painted else model.mat_rgba[material]


def _form(model: Compiled, geom: int, mesh: Any) -> dict[str, Any]:
    kind, data = mjtGeom(model.geom_type[geom]), int(model.geom_dataid[geom])
    if kind in _PRIMITIVES:
        shape, count = _PRIMITIVES[kind]
        return {"type": shape, "scale": (*model.geom_size[geom, :count].tolist(), 0.0, 0.0)[:3]}
    if kind == mjtGeom.mjGEOM_PLANE:  # its size is only how much of it is drawn
        return {"type": GeoType.PLANE, "scale": (0.0, 0.0, 0.0)}
    if kind == mjtGeom.mjGEOM_HFIELD:
        return {"type": GeoType.HFIELD, "src": _heightfield(model, data)}
    return {"type": GeoType.MESH, "src": mesh(data)}


def _mesh(model: Compiled, mesh: int) -> newton.Mesh:
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    return newton.Mesh(vertices.copy(), faces.flatten(), compute_inertia=False)


def _heightfield(model: Compiled, field: int) -> newton.Heightfield:
    rows, columns = int(model.hfield_nrow[field]), int(model.hfield_ncol[field])
    hx, hy, top, _ = model.hfield_size[field].tolist()
    heights = top * model.hfield_data[model.hfield_adr[field] :][: rows * columns]
    return newton.Heightfield(heights.reshape(rows, columns), rows, columns, hx, hy)
