"""Whole stories, told with the mouse and the keys, and checked in the pixels and the physics."""

import json

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from steelviz.render.gizmo import Handle
from steelviz.render.vectors import to_world
from steelviz_solver import RowKind
from ui.user import CTRL, RIGHT, count_red, pixels

TURN = 13  # frames in one turn of the crank


def widest_gap(user):
    return user.frame.samples.metrics["gap_mm"][-TURN:].max()


def red_over_a_turn(user):
    """Pause, and count the red pixels of the tile and of the table at ten places in a turn."""
    user.press("Space")
    counts = []
    for _ in range(10):
        user.press("Shift+Right")
        user.settle()
        table = pixels(user.window.rows.view.viewport().grab().toImage())
        counts.append((count_red(user.picture()), count_red(table)))
    user.press("Space")
    return np.array(counts).T


def test_the_four_bar_opens_and_closes_again(user, tmp_path):
    user.open("loop-closure")
    assert (len(user.window.viewer.tiles), user.bench.focus) == (3, 1)
    user.play_for(1.0)
    assert widest_gap(user) < 5.487 * 1.03  # the published figure for 12 iterations

    user.set_option("iterations", "2")
    user.play_for(2.0)
    assert widest_gap(user) > 100.0
    assert user.window.viewport.captions.cards[1].edits.text() == "now iterations=2"
    in_tile, in_table = red_over_a_turn(user)
    assert in_tile.max() > 100
    assert in_table.max() > 5_000

    user.click(user.editor("enable_bilateral_preelimination").input)
    user.play_for(2.0)
    assert widest_gap(user) < 1.896 * 1.03  # and with pre-elimination
    assert not red_over_a_turn(user).any()

    user.press("Ctrl+E")
    user.activate(user.window.findChild(QFileDialog))
    user.type(str(tmp_path / "story"))
    user.press("Return")
    user.until(lambda: "Exported" in user.window.viewport.notices.text.text())
    edited = json.loads((tmp_path / "story.json").read_text())["variants"][1]
    gaps = [frame["gap_mm"] for frame in edited["metric"]]
    assert "enable_bilateral_preelimination=true" in edited["label"]
    assert max(gaps) > 100.0 > 2.0 > gaps[-1]


def test_the_dragged_paddle_pushes_the_boxes_ahead_of_it(user):
    user.open("kinematic-bodies")
    user.set_option("paddle_speed", "0")
    user.press("Backspace")
    user.play_for(0.1)
    labels, viewer = user.frame.geometry.bodies.label, user.window.viewer
    paddle = labels.index("paddle")
    boxes = [i for i, label in enumerate(labels) if label.startswith("box")]
    start = user.frame.poses.copy()
    ahead = [box for box in boxes if start[box, 1] > 0.0]
    behind = [box for box in boxes if start[box, 1] < 0.0]

    unselected = user.picture()
    user.click(user.window.viewport, user.pixel_of(to_world(start[paddle], (0.1, 0, 0.04))), True)
    assert user.bench.selection.body == "paddle"
    assert (np.abs(user.picture() - unselected).max(axis=2) > 60).sum() > 500  # the gizmo

    grip = np.array(viewer.gizmo.handle_pixel(viewer.camera, viewer.focused_tile, Handle.MOVE_Y))
    point = viewer.camera.ray(viewer.focused_tile, *grip).meet_plane(
        start[paddle, :3], np.eye(3)[2]
    )
    user.drag([grip, user.pixel_of(point + np.array([0.0, 0.4, 0.0]))])  # in one jump
    user.until(lambda: user.frame.poses[paddle, 1] > 0.38)
    user.play_for(0.5)

    poses, rows = user.frame.poses, user.frame.report.rows
    assert poses[paddle, :3] == pytest.approx((0.0, 0.4, 0.05), abs=0.02)  # a few pixels
    assert (poses[ahead, 1] > poses[paddle, 1] + 0.04).all()
    assert poses[behind, :3] == pytest.approx(start[behind, :3], abs=1e-3)
    assert rows.error[rows.kind == RowKind.CONTACT].min() > -2e-3

    user.click(user.window.viewport.hand_back)
    user.until(lambda: abs(user.frame.poses[paddle, 1]) < 1e-3)
    user.until(lambda: not user.window.viewport.hand_back.isVisible())


def test_ctrl_with_a_drag_lifts_a_cube_and_it_falls_when_let_go(user):
    user.open("resting")
    user.window.viewer.camera = user.window.viewer.camera.look_at((0.0, 0.0, 0.1), 1.5)
    user.drag([user.pixel_of((0, 0, z)) for z in (0.07, 0.2, 0.4)], modifier=CTRL, release=False)
    user.until(lambda: user.frame.poses[0, 2] > 0.2)
    user.let_go()
    user.until(lambda: user.frame.poses[0, 2] < 0.09)
    assert user.bench.selection.body == "cube"


def test_the_mouse_orbits_pans_and_zooms_and_keys_bring_the_camera_back(user):
    user.open("resting", paused=True)
    viewer = user.window.viewer
    user.press("Home")
    first, picture = viewer.camera, user.picture()
    user.drag([(300, 200), (380, 200)])
    assert viewer.camera.azimuth < first.azimuth
    assert viewer.camera.target == first.target
    user.drag([(300, 200), (380, 240)], RIGHT)
    assert viewer.camera.target != first.target
    user.scroll(user.window.viewport, 3)
    assert viewer.camera.distance < first.distance
    assert (user.picture() != picture).any()
    user.press("Z")
    tile = viewer.focused_tile
    assert user.pixel_of((0, 0, 0.05)) == pytest.approx((tile.width / 2, tile.height / 2), abs=30)
    user.press("Home")
    assert (user.picture() == picture).all()
