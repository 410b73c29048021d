"""Replaces concave mesh colliders with several convex ones. No mass or inertia changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import newton
import numpy as np
from newton import GeoType
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, HalfspaceIntersection, QhullError

from steelviz.sources.robots.decomposition import Points, Splitting, decompose
from steelviz.sources.robots.hulls import convex_mesh, draw_apart, is_convex, surface_of
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.shape_copies import multiply_shapes
from steelviz.sources.robots.skeleton import colliders, owner

if TYPE_CHECKING:
    import trimesh

MOST_PIECES = 256
_INSIDE = 1e-5  # of a part's size: the least that is cut off it, or left of it


def use_convex_parts(
    builder: newton.ModelBuilder, imported: Imported, everywhere: bool, notes: Notes
) -> None:
    """Split the meshes for which the file asks, or all that would otherwise become hulls."""
    wanted = {
        shape: imported.convex_parts.get(shape, 0)
        for shape in colliders(builder)
        if builder.shape_type[shape] == GeoType.MESH
        and (shape in imported.convex_parts or (everywhere and shape not in imported.exact_meshes))
    }
    parts = _parts(builder, wanted, notes)
    for shape in parts:
        draw_apart(builder, shape)
        notes.add(Kind.CHANGED, "Concave meshes became convex parts.", owner(builder, shape))
    copies = multiply_shapes(builder, {shape: len(meshes) for shape, meshes in parts.items()})
    for shape, meshes in parts.items():
        for copy, mesh in zip(copies[shape], meshes, strict=True):
            builder.shape_type[copy], builder.shape_source[copy] = GeoType.CONVEX_MESH, mesh


def _parts(
    builder: newton.ModelBuilder, wanted: Mapping[int, int], notes: Notes
) -> dict[int, list[newton.Mesh]]:
    """Return the parts of each shape that has several."""
    points: dict[int, list[Points]] = {}
    splittings: dict[int, Splitting] = {}
    for shape, most in wanted.items():
        surface = surface_of(builder.shape_source[shape])
        if pieces := convex_pieces(surface, most or MOST_PIECES):
            points[shape] = [np.asarray(piece.vertices) for piece in pieces]
        else:
            arrays = np.asarray(surface.vertices), np.asarray(surface.faces)
            splittings[shape] = Splitting(repr(owner(builder, shape)), *arrays, most)
    for shape, found in zip(splittings, decompose(list(splittings.values())), strict=True):
        points[shape] = _cut_to_hull(found, splittings[shape].vertices)
        if not points[shape]:
            text = "CoACD could not split a mesh into convex parts."
            notes.add(Kind.QUESTIONED, text, owner(builder, shape))
    return {shape: list(map(convex_mesh, each)) for shape, each in points.items() if len(each) > 1}


def split_surface(name: str, surface: trimesh.Trimesh, most: int) -> list[Points]:
    """Return the corners of one mesh's convex parts."""
    if pieces := convex_pieces(surface, MOST_PIECES):
        return [np.asarray(piece.vertices) for piece in pieces]
    vertices = np.asarray(surface.vertices)
    [found] = decompose([Splitting(repr(name), vertices, np.asarray(surface.faces), most)])
    if not (parts := _cut_to_hull(found, vertices)):
        raise ValueError("CoACD could not split it into convex parts")
    return parts


def convex_pieces(surface: trimesh.Trimesh, most: int) -> list[trimesh.Trimesh]:
    """Return a mesh's separate pieces if all are convex already. Those are exact."""
    if not surface.is_watertight or surface.body_count > most:
        return []
    is_whole = surface.body_count == 1
    pieces = [surface] if is_whole else surface.split(only_watertight=False, repair=False)
    return list(pieces) if all(map(is_convex, pieces)) else []


def _cut_to_hull(parts: list[Points], whole: Points) -> list[Points]:
    """Cut off what lies outside the mesh's hull.

    CoACD thickens a mesh that is not closed, which would then start inside what it stands on.
    """
    try:
        outer = ConvexHull(whole, qhull_options="QJ").equations
    except QhullError:
        return []
    return [cut for part in parts if len(cut := _within(part, outer))]


def _within(part: Points, outer: Points) -> Points:
    """Return the corners of what a part has inside some planes, or none if that has no volume."""
    slack = _INSIDE * np.ptp(part, axis=0).max()
    crossed = outer[(outer[:, :3] @ part.T).max(axis=1) + outer[:, 3] > slack]
    try:
        planes = np.vstack([ConvexHull(part).equations, crossed])
        if not len(crossed):
            return part
        # The centre and the radius of the largest ball within all the planes.
        sides = np.column_stack([planes[:, :3], np.ones(len(planes))])
        ball = linprog([0.0, 0.0, 0.0, -1.0], sides, -planes[:, 3], bounds=(None, None)).x
        if ball is not None and ball[3] > slack:
            return np.asarray(HalfspaceIntersection(planes, ball[:3]).intersections)
    except QhullError:  # it is flat, or nearly
        pass
    return part[:0]
