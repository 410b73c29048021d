"""Many worlds take no more draw calls than one."""

from dataclasses import replace

import numpy as np

from render.made_up import CUBE, GROUND, Shape, ball, green, make_frame
from steelviz.render.view import ViewSettings
from steelviz.sim.data.geometry import Mesh, ShapeKind

PRIMITIVES = (ShapeKind.BOX, ShapeKind.CAPSULE, ShapeKind.CYLINDER, ShapeKind.CONE)


def copy_of(mesh):
    return Mesh(mesh.vertices.copy(), mesh.triangles.copy())


def world(index):
    """Its sizes and colours are its own, as are its copies of two meshes."""
    size = 0.1 + 1e-4 * index
    shapes = [GROUND, ball(size), *(Shape(kind, (size, size, 0.0)) for kind in PRIMITIVES)]
    for mesh in (CUBE, replace(CUBE, vertices=CUBE.vertices * np.float32([1, 1, 2]))):
        shapes.append(Shape(ShapeKind.MESH, (size,) * 3, mesh=copy_of(mesh)))
    return [replace(shape, at=(3 * index, 0, 0), color=(size, 0.9, 0.2)) for shape in shapes]


def test_draw_calls_grow_with_the_kinds_of_shape_alone(draw, headless):
    def calls(shapes):
        draw([make_frame(*shapes)], ViewSettings(), (32, 32))
        return headless.draw_calls

    one = calls(world(0))
    assert calls([shape for index in range(1024) for shape in world(index)]) == one
    assert calls(world(0)[:-1]) == one - 2  # a mesh, and its shadow


def test_each_copy_of_a_mesh_is_drawn_in_its_own_place_and_size(draw):
    def picture(meshes):
        cubes = [
            Shape(ShapeKind.MESH, (0.05 * (i + 1),) * 3, (0.4 * (i - 1), 0, 0), mesh=mesh)
            for i, mesh in enumerate(meshes)
        ]
        return draw([make_frame(*cubes)], ViewSettings())

    shared = picture([CUBE] * 3)
    assert green(shared).any()
    np.testing.assert_array_equal(picture([copy_of(CUBE) for _ in range(3)]), shared)
