import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from render.made_up import at, ball, make_frame, near
from steelviz.render.camera import Camera
from steelviz.render.gizmo import Gizmo, GizmoDrag, Handle
from steelviz.render.layout import Tile
from steelviz.render.palette import DARK
from steelviz.render.view import ViewSettings

TILE = Tile(0, 0, 0, 400, 400)
ORIGIN, TURN = np.array([0.1, -0.05, 0.08]), Rotation.from_rotvec((0.2, 0.4, -0.3))
GIZMO = Gizmo(np.concatenate([ORIGIN, TURN.as_quat()]))
MOVES = [Handle.MOVE_X, Handle.MOVE_Y, Handle.MOVE_Z]
TURNS = [Handle.TURN_X, Handle.TURN_Y, Handle.TURN_Z]


def dragged(camera, handle, start, end):
    """The pose after a drag from over one point of the world to over another."""
    drag = GizmoDrag(GIZMO, handle, camera, TILE, *camera.project(TILE, start))
    return drag.pose_at(*camera.project(TILE, end))


@pytest.mark.parametrize("up_axis", range(3))
@pytest.mark.parametrize("handle", Handle)
def test_each_handle_is_found_at_its_grip(handle, up_axis):
    camera = Camera(up_axis=up_axis)
    assert GIZMO.handle_at(camera, TILE, *GIZMO.handle_pixel(camera, TILE, handle)) is handle
    assert GIZMO.handle_at(camera, TILE, 5, 5) is None


def test_its_size_on_the_screen_is_constant():
    close, far = (Camera(tuple(ORIGIN), distance) for distance in (0.2, 80.0))
    for handle in MOVES:
        assert GIZMO.handle_pixel(close, TILE, handle) == pytest.approx(
            GIZMO.handle_pixel(far, TILE, handle)
        )


@pytest.mark.parametrize("handle", Handle)
def test_the_active_handle_is_lit_where_it_is_gripped(draw, handle):
    grip, frames = GIZMO.handle_pixel(Camera(), TILE, handle), [make_frame(ball())]
    plain, lit = (
        at(draw(frames, ViewSettings(gizmo=Gizmo(GIZMO.pose, active)), (400, 400)), grip)
        for active in (None, handle)
    )
    assert math.dist(lit, DARK.selection) < math.dist(plain, DARK.selection) - 0.2
    assert handle is Handle.SLIDE or near(lit, DARK.selection)


@pytest.mark.parametrize("axis", range(3))
def test_an_arrow_moves_the_body_along_its_axis(axis):
    along = np.eye(3)[axis]
    pose = dragged(Camera(), MOVES[axis], ORIGIN + 0.2 * along, ORIGIN + 0.55 * along)
    assert pose == pytest.approx([*(ORIGIN + 0.35 * along), *TURN.as_quat()])


@pytest.mark.parametrize("up_axis", range(3))
def test_the_square_slides_the_body_at_its_height(up_axis):
    shift = np.array([0.3, -0.2, 0.25]) * (np.arange(3) != up_axis)
    pose = dragged(
        Camera(up_axis=up_axis), Handle.SLIDE, ORIGIN + 0.1 * shift, ORIGIN + 1.1 * shift
    )
    assert pose[:3] == pytest.approx(ORIGIN + shift)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("angle", [0.7, -2.5])
def test_a_ring_turns_the_body_about_the_worlds_axis(axis, angle):
    spoke, turn = 0.3 * np.eye(3)[axis - 1], Rotation.from_rotvec(angle * np.eye(3)[axis])
    pose = dragged(Camera(), TURNS[axis], ORIGIN + spoke, ORIGIN + turn.apply(spoke))
    assert pose[:3] == pytest.approx(ORIGIN)
    assert Rotation.from_quat(pose[3:]).approx_equal(turn * TURN)


def test_a_ring_seen_edge_on_rolls_with_the_mouse():
    camera = Camera(tuple(ORIGIN), azimuth=0.0, elevation=0.0)
    pose = GizmoDrag(GIZMO, Handle.TURN_Z, camera, TILE, 200, 200).pose_at(233, 200)
    # 33 pixels along a ring of radius 66
    assert (Rotation.from_quat(pose[3:]) * TURN.inv()).as_rotvec() == pytest.approx([0, 0, 0.5])


def test_a_slide_past_the_horizon_stays_where_it_was():
    camera = Camera(tuple(ORIGIN), elevation=0.15)
    drag = GizmoDrag(GIZMO, Handle.SLIDE, camera, TILE, 200, 200)
    last = drag.pose_at(200, 180)
    assert drag.pose_at(200, 0) == pytest.approx(last)
    assert drag.pose_at(200, 103) == pytest.approx(last)  # just below the horizon, far away
