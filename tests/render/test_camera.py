import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from render.made_up import GROUND, Shape, ball, make_frame
from steelviz.render.camera import Camera
from steelviz.render.extents import extents_of
from steelviz.render.framing import first_view, frame_all, frame_body, outermost, view_of
from steelviz.render.layout import Tile, TileLayout, arrange
from steelviz.render.vectors import rotation_matrices
from steelviz.sim.data.geometry import ShapeKind

TILE = Tile(0, 40, 30, 400, 300)
cameras = st.builds(
    Camera,
    target=st.tuples(*[st.floats(-5, 5)] * 3),
    distance=st.floats(0.1, 50),
    azimuth=st.floats(-4, 4),
    elevation=st.floats(-1.5, 1.5),
    up_axis=st.integers(0, 2),
)


def test_rotations_agree_with_scipy():
    turns = Rotation.random(20, random_state=0)
    poses = np.hstack([np.zeros((20, 3)), turns.as_quat()])
    assert rotation_matrices(poses) == pytest.approx(turns.as_matrix())


@given(cameras, st.floats(40, 440), st.floats(30, 330))
def test_rays_projection_and_clip_space_agree(camera, x, y):
    point = camera.ray(TILE, x, y).at(2.0)
    assert camera.project(TILE, point) == pytest.approx([x, y])
    clip = camera.clip_matrix(TILE) @ [*point, 1.0]
    assert (240, 180) + clip[:2] / clip[3] * (200, -150) == pytest.approx([x, y])


@given(cameras)
def test_up_is_up_and_the_picture_is_not_mirrored(camera):
    above = camera.target + 0.01 * np.eye(3)[camera.up_axis]
    x, y = camera.project(TILE, above)
    assert x == pytest.approx(240) and y < 180
    assert np.linalg.det(camera.axes) == pytest.approx(1.0)


@given(cameras)
def test_the_scene_follows_a_pan(camera):
    assert camera.pan(TILE, 25, -10).project(TILE, camera.target) == pytest.approx([265, 170])


def test_the_near_side_follows_an_orbit():
    camera = Camera()
    x, y = camera.orbit(20, 20).project(TILE, camera.axes[2])
    assert x > 240 and y > 180


def test_orbit_and_zoom_have_limits():
    assert Camera().orbit(0, 1e4).elevation < math.pi / 2
    assert 0 < Camera().zoom(500).distance < Camera().distance < Camera().zoom(-500).distance < 1e6


def test_a_point_behind_the_camera_has_no_pixel():
    camera = Camera()
    assert np.isnan(camera.project(TILE, camera.eye + camera.axes[2])).all()


def test_a_pull_keeps_its_distance_from_the_screen():
    camera, anchor = Camera(), np.array([0.2, 0.3, 0.1])
    point = camera.point_under(TILE, 100, 50, anchor)
    assert camera.project(TILE, point) == pytest.approx([100, 50])
    assert (point - anchor) @ camera.axes[2] == pytest.approx(0.0)


@pytest.mark.parametrize(
    ("count", "size", "columns"),
    [(3, (1200, 500), 3), (3, (400, 900), 1), (4, (900, 700), 2), (2, (900, 600), 2)],
)
def test_tiles_suit_the_viewport_and_do_not_overlap(count, size, columns):
    tiles = arrange(TileLayout.SIDE_BY_SIDE, count, 0, *size)
    assert len({tile.x for tile in tiles}) == columns
    covered = np.zeros(size, dtype=int)
    for tile in tiles:
        covered[tile.x : tile.x + tile.width, tile.y : tile.y + tile.height] += 1
    assert covered.max() == 1 and covered.mean() > 0.98


def test_ghosts_share_the_tile_of_the_focus():
    assert arrange(TileLayout.GHOSTS, 3, 2, 640, 480) == [Tile(2, 0, 0, 640, 480)]


@pytest.mark.parametrize("size", [0.02, 1.0, 200.0])
@pytest.mark.parametrize("tile", [Tile(0, 0, 0, 600, 200), Tile(0, 0, 0, 200, 600)])
def test_framing_fills_the_tile_at_any_scale(size, tile):
    frame = make_frame(GROUND, ball(size, (9 * size, 0, size)), ball(size, (3 * size, 0, 4 * size)))
    corners = extents_of(frame.geometry).world_corners(frame.poses).reshape(-1, 3)
    for camera in first_view([frame], tile.aspect), frame_all(Camera(), [frame], tile.aspect):
        reach = np.abs(2 * camera.project(tile, corners) / (tile.width, tile.height) - 1).max()
        assert 0.6 < reach < 0.9


def test_a_flat_mechanism_is_seen_from_the_front():
    for offset, axis in (((1, 0, 1), 1), ((0, 1, 1), 0)):
        camera = first_view([make_frame(ball(0.02), ball(0.02, offset))], 1.0)
        assert abs(camera.axes[2, axis]) > 0.9


def in_view(frame, points):
    pixels = first_view([frame], TILE.aspect).project(TILE, points)
    return all(TILE.contains(*pixel) for pixel in pixels)


def test_the_first_view_has_room_for_a_fall():
    assert in_view(make_frame(GROUND, ball(at=(0, 0, 3))), [(0, 0, 3.1), (0, 0, 0)])


def test_the_first_view_has_room_for_a_swing():
    chain = make_frame(ball(at=(0.5, 0, 0)), ball(at=(1, 0, 0)), closures=[(-1, 0), (0, 1)])
    assert in_view(chain, [(1.1, 0, 0), (0, 0, -1.1), (-1.1, 0, 0)])


def test_framing_passes_over_a_wide_floor_and_lost_bodies():
    floor = Shape(ShapeKind.BOX, (50, 50, 0.1), fixed=True)
    lost = [ball(at=(value, 0, 0)) for value in (math.nan, math.inf, 1e30)]
    frame = make_frame(ball(at=(1, 2, 3)), *lost, floor)
    camera = first_view([frame], 1.0)
    assert camera.target == pytest.approx((1, 2, 3)) and camera.distance < 2
    assert frame_body(camera, frame, 1, 1.0) == camera


def test_framing_a_body_centres_it():
    frame = make_frame(ball(), ball(at=(4, 5, 6)))
    assert frame_body(Camera(), frame, 1, 1.0).target == pytest.approx((4, 5, 6))


def test_an_empty_scene_has_a_view():
    assert first_view([make_frame(up_axis=1)], 1.0) == Camera(up_axis=1)
    assert first_view([], 1.0) == Camera()


@pytest.mark.parametrize("aspect", [0.4, 1.0, 1.37, 3.0])
@pytest.mark.parametrize("spread", [(9.0, 7.0, 1.0), (1.0, 1.0, 5.0), (4.0, 0.1, 2.0)])
def test_the_outermost_points_of_a_crowd_give_its_first_view(aspect, spread):
    points = np.random.default_rng(0).normal(2.0, spread, (20_000, 3))
    few = outermost(points, 2)
    whole, quick = view_of(points, 2, aspect), view_of(few, 2, aspect)
    assert len(few) < 100
    assert quick.eye == pytest.approx(whole.eye, abs=0.01 * whole.distance)
