"""Shapes, shadows and variants, by their pixels."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from render.made_up import CUBE, GROUND, Shape, at, ball, green, make_frame, near
from steelviz.render import meshes
from steelviz.render.camera import Camera
from steelviz.render.layout import Tile, TileLayout
from steelviz.render.palette import DARK, LIGHT, variant_color
from steelviz.render.sun import sun_axes
from steelviz.render.surfaces import prepared
from steelviz.render.view import ViewSettings
from steelviz.sim.data.geometry import Mesh
from steelviz.sim.data.geometry import ShapeKind as Kind

TILE = Tile(0, 0, 0, 200, 200)
FRONT = Camera(azimuth=0.0, elevation=0.0, distance=3.0)
SHEET = Mesh(np.float32([[-1, 0, -1], [1, 0, -1], [0, 0, 1]]), np.int32([[0, 1, 2]]))
FACING = Rotation.from_rotvec((math.pi / 2, 0, 0)).as_quat()


@pytest.mark.parametrize(
    ("shape", "width", "height", "area"),
    [
        (ball(0.3), 0.6, 0.6, math.pi * 0.09),
        (Shape(Kind.ELLIPSOID, (0.4, 0.1, 0.2)), 0.8, 0.4, math.pi * 0.08),
        (Shape(Kind.BOX, (0.4, 0.01, 0.2)), 0.8, 0.4, 0.32),
        (Shape(Kind.CAPSULE, (0.15, 0.25, 0)), 0.3, 0.8, 0.15 + math.pi * 0.15**2),
        (Shape(Kind.CYLINDER, (0.15, 0.3, 0)), 0.3, 0.6, 0.18),
        (Shape(Kind.CYLINDER, (0.1, 0.3, 0.5)), 0.4, 0.6, 0.12 + 0.5 * math.asin(0.6) - 0.24),
        (Shape(Kind.CONE, (0.3, 0.3, 0)), 0.6, 0.6, 0.18),
        (Shape(Kind.PLANE, (0.8, 0.4, 0), turn=FACING), 0.8, 0.4, 0.32),
        (Shape(Kind.CONVEX_MESH, (0.4, 0.01, 0.2), mesh=CUBE), 0.8, 0.4, 0.32),
        (Shape(Kind.MESH, (0.3, 1, 0.3), mesh=SHEET), 0.6, 0.6, 0.18),
        (Shape(Kind.MESH, (-0.3, 1, 0.3), mesh=SHEET), 0.6, 0.6, 0.18),
    ],
)
def test_a_silhouette_has_the_shapes_size(draw, monkeypatch, shape, width, height, area):
    # Through a long lens there is no perspective, and the picture is 1 m across.
    monkeypatch.setattr("steelviz.render.camera.HALF_VIEW", 0.005)
    view = ViewSettings(camera=replace(FRONT, distance=100.0))
    seen = green(draw([make_frame(shape)], view, (400, 400), draft=True))
    assert seen.any(axis=0).sum() == pytest.approx(400 * width, abs=2)
    assert seen.any(axis=1).sum() == pytest.approx(400 * height, abs=2)
    assert seen.mean() == pytest.approx(area, rel=0.015)  # a polygon is a little smaller


def test_a_cone_points_up_its_z_axis(draw):
    seen = green(draw([make_frame(Shape(Kind.CONE, (0.4, 0.4, 0)))], ViewSettings(camera=FRONT)))
    assert seen[100:].sum() > 2 * seen[:100].sum()


@pytest.mark.parametrize("scale", [(0.3, 0.2, 0.1), (-0.3, 0.2, 0.1), (-0.3, -0.2, -0.1)])
def test_a_cube_mesh_is_lit_as_a_box_even_when_mirrored(draw, scale):
    box = draw([make_frame(Shape(Kind.BOX, (0.3, 0.2, 0.1)))], ViewSettings())
    mesh = draw([make_frame(Shape(Kind.MESH, scale, mesh=CUBE))], ViewSettings())
    assert near(mesh, box).mean() > 0.999


def test_a_round_mesh_is_smooth_even_with_split_vertices():
    sphere = meshes.sphere(24)
    soup = sphere.vertices[sphere.triangles].reshape(-1, 3).round(4).astype(np.float32)
    surface = prepared(Mesh(soup, np.arange(len(soup), dtype=np.int32).reshape(-1, 3))).surface
    used = surface.normals.any(axis=1)  # a triangle with no area has no normal
    errors = np.arccos((surface.normals * surface.vertices).sum(axis=1)[used].clip(max=1))
    assert errors.mean() < math.radians(3)  # flat faces would be about 10° off


def test_a_shape_is_placed_by_its_body_and_its_own_pose(draw):
    frame = make_frame(ball(0.05, (0.1, 0, 0), turn=Rotation.from_euler("y", -90, True).as_quat()))
    frame.geometry.shapes.pose[0, :3] = 0.5, 0, 0
    rows, columns = np.nonzero(green(draw([frame], ViewSettings(camera=FRONT))))
    centre = np.array([columns.mean(), rows.mean()]) + 0.5
    assert centre == pytest.approx(FRONT.project(TILE, (0.1, 0, 0.5)), abs=0.5)


@pytest.mark.parametrize("up_axis", range(3))
@pytest.mark.parametrize("floor", ["plane", "box", "grid"])
def test_a_shadow_falls_where_the_sun_casts_it(draw, up_axis, floor):
    up, sun = np.eye(3)[up_axis], sun_axes(up_axis)[2]
    level = Rotation.align_vectors([up], [(0, 0, 1)])[0].as_quat()
    floors = {
        "plane": [replace(GROUND, turn=level)],
        "box": [Shape(Kind.BOX, (2, 2, 0.01), -0.01 * up, level, (0.9, 0.9, 0.9), fixed=True)],
        "grid": [],
    }[floor]
    view = ViewSettings(camera=Camera(elevation=0.7, up_axis=up_axis), theme=LIGHT)
    caster = ball(0.12, 0.6 * up)
    bare, shaded = (
        draw([make_frame(*floors, replace(caster, visible=visible), up_axis=up_axis)], view)
        for visible in (False, True)
    )
    darker = ((bare - shaded)[..., 2] > 0.1) & (np.abs(shaded[..., 1] - shaded[..., 2]) < 0.1)
    darker[: int(view.camera.project(TILE, 0.35 * up)[1])] = False  # the ball's own rim
    rows, columns = np.nonzero(darker)
    expected = view.camera.project(TILE, 0.6 * (up - sun / (sun @ up)))
    assert np.array([columns.mean(), rows.mean()]) + 0.5 == pytest.approx(expected, abs=1.5)


def test_a_ground_hides_what_is_under_it_but_the_grid_does_not(draw):
    start = make_frame(ball(at=(0, 0, 0.1))), make_frame(GROUND, ball(at=(0, 0, 0.1)))
    fallen = [
        replace(frame, poses=frame.poses - np.float32([0, 0, 0.4, 0, 0, 0, 0])) for frame in start
    ]
    assert [green(draw([frame], ViewSettings())).any() for frame in fallen] == [True, False]


def test_draw_calls_do_not_grow_with_the_number_of_shapes(draw, headless):
    def calls(worlds):
        world = [GROUND, ball(), Shape(Kind.BOX, (1, 1, 1)), Shape(Kind.MESH, (1, 1, 1), mesh=CUBE)]
        shapes = [replace(s, at=(3 * i, 0, 0)) for i in range(worlds) for s in world]
        draw([make_frame(*shapes, rows=[{"impulse": 1.0}] * worlds)], ViewSettings(), (32, 32))
        return headless.draw_calls

    assert calls(1) == calls(1024) <= 10


def test_each_variant_is_drawn_in_its_own_tile(draw):
    places = [(-0.5, 0, 0), (0, 0, 0.5), (0.5, 0, 0)]
    view = ViewSettings(camera=FRONT)
    seen = green(draw([make_frame(ball(at=place)) for place in places], view, (600, 200)))
    for tile in view.tiles(3, 600, 200):
        found = [at(seen, FRONT.project(tile, place)) for place in places]
        assert found == [i == tile.variant for i in range(3)]


def test_a_ghost_is_translucent_in_its_variants_colour(draw):
    view = ViewSettings(camera=FRONT, layout=TileLayout.GHOSTS)
    solid, ghost = make_frame(ball(0.2, (-0.4, 0, 0.3))), make_frame(ball(0.2, (0.4, 0, 0.3)))
    pixel = FRONT.project(TILE, (0.4, 0, 0.3))
    behind, seen = at(draw([solid], view), pixel), at(draw([solid, ghost], view), pixel)
    towards = np.array(variant_color(1)) - behind
    share = (seen - behind) @ towards / (towards @ towards)
    assert 0.2 < share < 0.6 and near(seen, behind + share * towards)


def test_a_ghost_that_agrees_with_the_solid_does_not_speckle_it(draw):
    view, frame = (
        ViewSettings(layout=TileLayout.GHOSTS),
        make_frame(ball(0.3), Shape(Kind.BOX, (0.5, 0.1, 0.1))),
    )
    assert near(draw([frame, frame], view), draw([frame, make_frame()], view)).all()


def test_bodies_whose_faces_coincide_do_not_speckle(draw):
    wide = Shape(Kind.BOX, (0.5, 0.1, 0.4), color=(0.2, 0.2, 0.9))
    seen = green(draw([make_frame(wide, Shape(Kind.BOX, (0.3, 0.1, 0.2)))], ViewSettings()))
    x, y = Camera().project(TILE, (0, -0.1, 0)).astype(int)
    assert seen[y - 10 : y + 10, x - 10 : x + 10].all()


def test_a_sleeping_body_is_dimmed(draw):
    awake, asleep = (
        draw([make_frame(ball(0.3, awake=up))], ViewSettings())[100, 100] for up in (True, False)
    )
    assert asleep[1] < 0.7 * awake[1]


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e30])
def test_a_lost_body_changes_nothing_else(draw, value):
    sound = draw([make_frame(GROUND, ball(0.2, (0, 0, 0.3)))], ViewSettings())
    lost = ball(at=(value, 0, 0)), ball(turn=(value, 0, 0, 1))
    assert (
        draw([make_frame(GROUND, ball(0.2, (0, 0, 0.3)), *lost)], ViewSettings()) == sound
    ).all()


def test_an_empty_window_shows_the_ground_in_its_theme(draw):
    for theme in DARK, LIGHT:
        assert near(draw([], ViewSettings(theme=theme))[100:], theme.ground, 0.05).mean() > 0.7


def test_edges_are_smooth(draw):
    card = Shape(Kind.MESH, (0.5, 1, 0.5), mesh=SHEET)
    image = draw([make_frame(card)], ViewSettings(camera=FRONT))[60:95]
    partly = green(image) & ~near(image, image[-1, 100], 0.1)
    assert partly.sum() > 20
