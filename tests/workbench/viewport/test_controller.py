"""The mouse in the viewport, with no window."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from steelviz.protocol.commands.sandbox import CopyWorlds
from steelviz.render.layout import TileLayout
from steelviz.workbench.selection import Selection
from steelviz.workbench.viewport.controller import MouseButton, ViewportController
from steelviz_solver import RowKind


def look(bench, source):
    bench.open_paused(source)
    viewer = ViewportController(bench)
    viewer.size = (900, 600)
    viewer.camera = viewer.camera.look_at(bench.variant.frame.poses[0, :3], 1.5)
    return viewer


def centre(tile):
    return tile.x + tile.width / 2, tile.y + tile.height / 2


def test_a_click_focuses_a_tile_and_a_drag_only_orbits(bench):
    viewer = look(bench, "falling")
    x, y = centre(viewer.tiles[2])
    azimuth = viewer.camera.azimuth
    viewer.press(x, y, MouseButton.LEFT)
    viewer.move(x + 50, y)
    viewer.release(MouseButton.LEFT)
    assert bench.focus == 1
    assert viewer.camera.azimuth < azimuth
    viewer.press(x, y, MouseButton.LEFT)
    viewer.release(MouseButton.LEFT)
    assert bench.focus == 2


def test_a_selected_body_stays_selected_in_the_next_variant(bench):
    viewer = look(bench, "falling")
    viewer.select_at(*centre(viewer.tiles[0]))
    bench.cycle_focus(-1)
    viewer.toggle_ghosts()
    view = viewer.view()
    assert (view.focus, view.selected_body, view.layout) == (2, 0, TileLayout.GHOSTS)
    viewer.select_at(5, 5)
    assert viewer.view().selected_body is None


def test_a_pulled_point_arrives_under_the_mouse(bench):
    viewer = look(bench, "floating")
    x, y = centre(viewer.focused_tile)
    viewer.press(x, y, MouseButton.LEFT, ctrl=True)
    viewer.move(x + 120, y - 60)
    bench.step(720)
    bench.settle()
    pose, pull = bench.variant.frame.poses[0], viewer.view().pull
    point = pose[:3] + Rotation.from_quat(pose[3:]).apply(pull.local_point)
    assert viewer.camera.project(viewer.focused_tile, point) == pytest.approx(
        (x + 120, y - 60), abs=2.0
    )
    viewer.release(MouseButton.LEFT)
    assert viewer.view().pull is None


def test_picking_and_pulling_follow_the_grid_of_worlds(bench):
    viewer = look(bench, "floating")
    bench.send(CopyWorlds(bench.key, 4))
    bench.settle()
    viewer.camera = viewer.camera.look_at(viewer.frame.poses[6, :3], 1.5)
    x, y = centre(viewer.focused_tile)
    viewer.select_at(x, y)
    assert bench.selection.body == "cube@3"
    viewer.press(x, y, MouseButton.LEFT, ctrl=True)
    viewer.move(x + 120, y - 60)
    bench.step(720)
    bench.settle()
    pose, pull = viewer.frame.poses[6], viewer.view().pull
    point = pose[:3] + Rotation.from_quat(pose[3:]).apply(pull.local_point)
    pixel = viewer.camera.project(viewer.focused_tile, point)
    assert pixel == pytest.approx((x + 120, y - 60), abs=2.0)
    assert np.abs(bench.variant.frame.poses[6, :3]).max() < 0.5


def test_a_right_drag_with_ctrl_turns_a_body_about_the_screens_up(bench):
    viewer = look(bench, "floating")
    x, y = centre(viewer.focused_tile)
    viewer.press(x, y, MouseButton.RIGHT, ctrl=True)
    viewer.move(x + 100, y)
    bench.step(720)
    bench.settle()
    turn = Rotation.from_quat(bench.variant.frame.poses[0, 3:]).as_rotvec()
    assert turn == pytest.approx(viewer.camera.axes[1], abs=0.02)  # 1 rad
    assert np.abs(bench.variant.frame.poses[0, :3]).max() < 1e-3


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_a_selected_body_that_has_blown_up_cannot_be_turned(bench, value):
    viewer = look(bench, "floating")
    bench.select_body(0)
    bench.settle()
    frame = viewer.frames[0]
    object.__setattr__(frame, "poses", np.full_like(frame.poses, value))
    sent = bench.link.sent
    viewer.press(5, 5, MouseButton.RIGHT, ctrl=True)
    viewer.move(100, 5)
    assert bench.link.sent == sent


def test_a_second_double_click_goes_through_a_rows_mark_to_the_body(bench):
    viewer = look(bench, "resting")
    bench.step(10)
    bench.settle()
    rows = bench.variant.frame.report.rows
    corners = rows.point[rows.kind == RowKind.CONTACT]
    nearest = corners[np.argmax(corners @ viewer.camera.axes[2])]
    x, y = viewer.camera.project(viewer.focused_tile, nearest)
    viewer.select_at(x, y - 4)
    assert rows.point[viewer.view().selected_row] == pytest.approx(nearest, abs=1e-3)
    viewer.select_at(x, y - 4)
    assert bench.selection == Selection("cube")


def test_a_picked_dropped_row_is_marked_in_the_view(bench):
    bench.open_paused("cramped")
    bench.step()
    bench.settle()
    bench.set_focus(1)
    bench.select_row(int(bench.variant.row_keys[-1]))
    view, dropped = ViewportController(bench).view(), bench.variant.frame.report.dropped
    assert (view.selected_row, view.selected_dropped) == (None, len(dropped) - 1)
