"""Swaps mesh colliders for their convex hulls, and finds the hollows that this fills."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import newton
import numpy as np
from newton import GeoType, ShapeFlags
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, KDTree, QhullError

from steelviz.sim.model.materials import paint, painted
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import colliders, owner

if TYPE_CHECKING:
    import trimesh

_SAMPLES = 3000
_DEEP = 0.1  # of the mesh's diagonal: a hull this far from the surface has bridged an opening
_EMPTY = 0.5  # of the hull's volume: a mesh with less has a cavity
_FULL = 0.99  # likewise: one with more is convex


@dataclass(frozen=True, eq=False)
class Hull:
    source: newton.Mesh

    @cached_property
    def mesh(self) -> newton.Mesh:
        return newton.Mesh(self._hull.vertices, self._hull.faces.ravel(), compute_inertia=False)

    @cached_property
    def fills_a_hollow(self) -> bool:
        tree, points = KDTree(_scatter(self._surface)), _scatter(self._hull)
        deep = _DEEP * self._surface.scale
        maybe = points[tree.query(points, eps=10.0)[0] > deep]  # a rough search errs upwards
        if (tree.query(maybe)[0] > deep).any():
            return True
        return bool(
            self._surface.is_watertight and abs(self._surface.volume) < _EMPTY * self._hull.volume
        )

    @cached_property
    def _surface(self) -> trimesh.Trimesh:
        return surface_of(self.source)

    @cached_property
    def _hull(self) -> trimesh.Trimesh:
        return _hull_of(self._surface.vertices)


def surface_of(mesh: newton.Mesh) -> trimesh.Trimesh:
    """Return a mesh with its coincident vertices merged."""
    import trimesh  # slow to import, and few scenes need it

    return trimesh.Trimesh(mesh.vertices, np.reshape(mesh.indices, (-1, 3)))


def is_convex(surface: trimesh.Trimesh) -> bool:
    is_solid = surface.is_watertight and len(surface.vertices) > 3
    return bool(is_solid and abs(surface.volume) > _FULL * surface.convex_hull.volume)


def convex_mesh(points: NDArray[np.float64]) -> newton.Mesh:
    hull = _hull_of(points)
    return newton.Mesh(hull.vertices, hull.faces.ravel(), compute_inertia=False)


def _hull_of(points: NDArray[np.float64]) -> trimesh.Trimesh:
    """Return a closed hull. Newton searches all the vertices of an open one, in every contact."""
    import trimesh

    hull: trimesh.Trimesh = trimesh.convex.convex_hull(points)
    if not hull.is_watertight:  # trimesh has dropped its smallest faces
        with suppress(QhullError):
            whole = ConvexHull(hull.vertices)
            faces, corners = whole.simplices, whole.points[whole.simplices]
            normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
            is_inward = (normals * whole.equations[:, :3]).sum(axis=1, keepdims=True) < 0.0
            hull = trimesh.Trimesh(whole.points, np.where(is_inward, faces[:, ::-1], faces))
    return hull


def _scatter(mesh: trimesh.Trimesh) -> NDArray[np.float64]:
    from trimesh.sample import sample_surface

    return np.asarray(sample_surface(mesh, _SAMPLES, seed=0)[0])


def use_hulls(
    builder: newton.ModelBuilder, imported: Imported, known: dict[int, Hull], notes: Notes
) -> None:
    """Replace mesh colliders with their hulls. `known` caches each hull by its mesh's hash."""
    for shape in colliders(builder):
        if builder.shape_type[shape] != GeoType.MESH or shape in imported.exact_meshes:
            continue
        source = builder.shape_source[shape]
        hull = known.setdefault(hash(source), Hull(source))
        draw_apart(builder, shape)
        name = owner(builder, shape)
        try:
            builder.shape_type[shape], builder.shape_source[shape] = GeoType.CONVEX_MESH, hull.mesh
        except QhullError:
            raise ValueError(f"a mesh of {name!r} has too few sound vertices for a hull") from None
        notes.add(Kind.CHANGED, "Mesh colliders became their convex hulls.", name)
        if hull.fills_a_hollow:
            text = "A convex hull fills a hollow. `convex_parts` or `keep_meshes` keeps it open."
            notes.add(Kind.QUESTIONED, text, name)


def draw_apart(builder: newton.ModelBuilder, shape: int) -> None:
    """Hide a visible mesh collider, and draw its mesh as a shape of its own."""
    if not builder.shape_flags[shape] & ShapeFlags.VISIBLE:
        return
    builder.shape_flags[shape] &= ~int(ShapeFlags.VISIBLE)
    drawn = builder.add_shape_mesh(
        builder.shape_body[shape],
        xform=builder.shape_transform[shape],
        mesh=builder.shape_source[shape],
        scale=builder.shape_scale[shape],
        color=builder.shape_color[shape],
        opacity=builder.shape_opacity[shape],
        label=builder.shape_label[shape],
        cfg=newton.ModelBuilder.ShapeConfig(
            density=0.0, has_shape_collision=False, has_particle_collision=False
        ),
    )
    paint(builder, drawn, painted(builder, shape))
