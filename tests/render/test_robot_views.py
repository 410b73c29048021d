"""Collision shapes, inertia boxes, strings and heavy meshes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from render.made_up import CUBE, Shape, at, ball, green, make_frame, near
from steelviz.render import meshes
from steelviz.render.camera import Camera
from steelviz.render.inertia import inertia_boxes
from steelviz.render.layout import Tile
from steelviz.render.overlays import focus_marks
from steelviz.render.palette import DARK, DROPPED
from steelviz.render.picking import pick_body
from steelviz.render.surfaces import prepared
from steelviz.render.view import Overlay, ViewSettings
from steelviz.sim.data.geometry import Mesh, ShapeKind

TILE = Tile(0, 0, 0, 200, 200)
FRONT = Camera(azimuth=0.0, elevation=0.0, distance=3.0)
PLAIN = ViewSettings(camera=FRONT, overlays=frozenset())


def heavy_ball():
    sphere = meshes.sphere(240)
    return Mesh(sphere.vertices.round(6).astype(np.float32), sphere.triangles.astype(np.int32))


def test_collision_shapes_are_drawn_and_picked_in_place_of_the_visual_ones(draw):
    left, right = (-0.4, 0, 0), (0.4, 0, 0)
    frame = make_frame(ball(0.2, left, collides=False), ball(0.2, right, visible=False))
    empty = draw([make_frame(ball(visible=False))], PLAIN)
    for overlays, expected in ((set(), [True, False]), ({Overlay.COLLIDERS}, [False, True])):
        view = replace(PLAIN, overlays=frozenset(overlays))
        drawn, (dressed,) = ~near(draw([frame], view), empty, 0.1), view.with_shown_shapes([frame])
        pixels = FRONT.project(TILE, [left, right]) - (0, 5)
        assert [at(drawn, pixel) for pixel in pixels] == expected
        assert [bool(pick_body(dressed, FRONT.ray(TILE, *pixel))) for pixel in pixels] == expected


def test_the_inertia_box_of_a_turned_box_is_that_box():
    half, turn, mass = np.array([0.1, 0.2, 0.4]), Rotation.from_rotvec((0.3, -0.5, 0.8)), 3.0
    moments = mass * ((half**2).sum() - half**2) / 3.0
    frame = replace(
        make_frame(ball(), ball()),
        mass=np.float32([0.0, mass]),
        centre_of_mass=np.float32([[0, 0, 0], [1, 2, 3]]),
        inertia=np.float32([np.eye(3), turn.as_matrix() * moments @ turn.as_matrix().T]),
    )
    bodies, (corners,) = inertia_boxes(frame)
    assert bodies.tolist() == [1]
    assert np.abs(turn.inv().apply(corners - (1, 2, 3))) == pytest.approx(
        np.tile(half, (8, 1)), 1e-4
    )
    view = replace(PLAIN, overlays=frozenset({Overlay.INERTIAS}))
    (edges,) = focus_marks(frame, view)
    lengths = np.linalg.norm(edges[:, 0:3] - edges[:, 4:7], axis=1)
    assert np.sort(lengths) == pytest.approx(np.repeat(2 * half, 4), 1e-4)


def test_a_picked_dropped_row_is_ringed_even_with_its_overlay_off(draw):
    point = 0.4, 0, 0.3
    frame = make_frame(ball(), dropped=[{"point": (-0.4, 0, 0)}, {"point": point}])
    image, pixel = draw([frame], replace(PLAIN, selected_dropped=1)), FRONT.project(TILE, point)
    assert near(at(image, pixel), DROPPED, 0.1)
    rows, columns = np.nonzero(near(image, DARK.selection, 0.1))
    assert columns.mean() == pytest.approx(pixel[0], abs=1.5)
    assert rows.max() == pytest.approx(pixel[1] + 14, abs=2.5)
    assert (draw([frame], replace(PLAIN, selected_dropped=2)) == draw([frame], PLAIN)).all()


def test_a_distance_joint_is_drawn_as_a_string(draw):
    frame = make_frame(ball(0.05, (0, 0, 0.5)), ball(0.05, (0, 0, -0.3)), closures=[(0, 1)])
    joints = replace(frame.geometry.joints, kind=("distance",))
    hung = replace(frame, geometry=replace(frame.geometry, joints=joints))
    rows, columns = np.nonzero(~near(draw([hung], PLAIN), draw([frame], PLAIN), 0.1))
    top, bottom = FRONT.project(TILE, [(0, 0, 0.5), (0, 0, -0.3)])
    assert (rows.min(), rows.max(), columns.mean()) == pytest.approx(
        (top[1], bottom[1], 100), abs=2
    )


def test_coarser_copies_of_a_mesh_are_light_and_stay_on_it():
    mesh = heavy_ball()
    coarser = prepared(mesh).coarser
    assert min(len(rough.triangles) for rough in coarser.values()) < len(mesh.triangles) / 10
    for cell, rough in coarser.items():
        # The mean of points of a unit sphere lies within d²/2 of it, if no two are d apart.
        assert np.linalg.norm(rough.vertices, axis=1) == pytest.approx(1.0, abs=1.5 * cell**2)


def test_a_draft_of_a_heavy_mesh_keeps_its_outline(draw):
    frame = make_frame(Shape(ShapeKind.MESH, (0.2, 0.2, 0.2), mesh=heavy_ball()))
    fine, rough = (green(draw([frame], PLAIN, draft=draft)) for draft in (False, True))
    radius = np.sqrt(fine.sum() / np.pi)
    assert (fine != rough).sum() < 2 * np.pi * radius  # a rim of one pixel


def test_only_a_closed_mesh_that_faces_outwards_loses_its_back_faces(draw):
    inside_out = Mesh(CUBE.vertices, CUBE.triangles[:, ::-1])
    open_topped = Mesh(CUBE.vertices, CUBE.triangles[:-2])
    assert [prepared(m).closed for m in (CUBE, inside_out, open_topped)] == [True, False, False]
    images = [
        draw([make_frame(Shape(ShapeKind.MESH, (0.3, 0.2, 0.1), mesh=mesh))], ViewSettings())
        for mesh in (CUBE, inside_out)
    ]
    assert near(*images).mean() > 0.999
