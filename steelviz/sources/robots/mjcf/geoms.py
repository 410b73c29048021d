"""Geoms as shapes: one for each layer in which a geom collides, or one that is only drawn."""

from functools import cache, partial
from typing import Any

import newton
import numpy as np
from mujoco import mjtGeom
from newton import GeoType, ShapeFrictionMode

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, name_of, pose
from steelviz.sources.robots.mjcf.pairs import Surface, layers_of
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform

_SHOWN_GROUPS = 3  # as in MuJoCo's viewer
_UNPAINTED = (0.5, 0.5, 0.5, 1.0)
_PRIMITIVES = {
    mjtGeom.mjGEOM_SPHERE: GeoType.SPHERE,
    mjtGeom.mjGEOM_CAPSULE: GeoType.CAPSULE,
    mjtGeom.mjGEOM_ELLIPSOID: GeoType.ELLIPSOID,
    mjtGeom.mjGEOM_CYLINDER: GeoType.CYLINDER,
    mjtGeom.mjGEOM_BOX: GeoType.BOX,
}
_MODES = {
    1: ShapeFrictionMode.NONE,
    3: ShapeFrictionMode.SLIDING,
    4: ShapeFrictionMode.SLIDING_TORSIONAL,
    6: ShapeFrictionMode.SLIDING_TORSIONAL_ROLLING,
}


def add_geoms(model: Compiled, imported: Imported, places: Places) -> None:
    builder, mesh = imported.builder, cache(partial(_mesh, model))
    shown = [
        model.geom_group[geom] < _SHOWN_GROUPS and _rgba(model, geom)[3] > 0.0
        for geom in range(model.ngeom)
    ]
    added: set[int] = set()

    def add(geom: int, **properties: Any) -> int:
        is_twin = geom in added
        added.add(geom)
        material = newton.ModelBuilder.ShapeConfig(
            density=0.0,
            is_visible=bool(shown[geom] and not is_twin),
            collision_filter_parent=False,
            has_particle_collision=False,
            **properties,
        )
        shape: int = builder.add_shape(
            body=places.body[model.geom_bodyid[geom]],
            xform=transform(pose(model.geom_pos[geom], model.geom_quat[geom])),
            cfg=material,
            color=tuple(_rgba(model, geom)[:3].tolist()),
            label=name_of(model, "geom", geom),
            **_form(model, geom, mesh),
        )
        if is_twin:
            imported.twins.add(shape)
            text = "A hidden twin of the geom gives it the friction that a priority or <pair> sets."
            imported.notes.add(Kind.CHANGED, text, name_of(model, "geom", geom))
        if model.geom_type[geom] == mjtGeom.mjGEOM_SDF:
            imported.exact_meshes.add(shape)
        return shape

    for group, layer in enumerate(layers_of(model), start=1):
        shapes = [
            add(geom, collision_group=group, **_material(surface))
            for geom, surface in layer.surfaces.items()
        ]
        for first, second in np.argwhere(np.triu(~layer.touching, 1)):
            builder.add_shape_collision_filter_pair(shapes[first], shapes[second])
    for geom in range(model.ngeom):
        if geom not in added and shown[geom]:
            add(geom, has_shape_collision=False)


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
        return {"type": _PRIMITIVES[kind], "scale": tuple(model.geom_size[geom].tolist())}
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
