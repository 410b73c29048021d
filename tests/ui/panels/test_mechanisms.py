"""Building mechanisms in the Sandbox panel, with the mouse and the keys."""

import math
import os

import numpy as np
import pytest
import trimesh
from PySide6.QtWidgets import QFileDialog

from steelviz.formats.saved import load_run
from steelviz.protocol.sources import Request
from steelviz.render.gizmo import Handle
from steelviz.render.vectors import euler_degrees, to_world
from ui.inspecting import field
from ui.panels.test_sandbox import bodies, drag_handle, enter, give_file, new_world, press, settle


def fill(user, triple, **numbers):
    user.window.sandbox.scroller.ensureWidgetVisible(triple, 0, 0)
    for axis, number in numbers.items():
        enter(user, triple.fields["xyz".index(axis)], str(number))


def click(user, button):
    user.window.sandbox.scroller.ensureWidgetVisible(button, 0, 0)
    user.click(button)
    settle(user)


def kinds(user):
    return user.frame.geometry.joints.kind


def is_asking(user):
    return any(dialog.isVisible() for dialog in user.window.findChildren(QFileDialog))


def test_a_door_is_sized_hinged_at_a_click_limited_undone_saved_and_opened(user, tmp_path):
    panel = new_world(user, "box")
    start = user.frame.poses[0]
    fill(user, panel.body.sides, x=0.8, y=0.04, z=2)
    assert user.frame.mass == pytest.approx([64.0])
    assert user.frame.poses[0, 2] - 1.0 == pytest.approx(start[2] - 0.1, abs=1e-6)
    ends = to_world(user.frame.poses[0], np.array([(0.0, 0.0, 1.0), (0.0, 0.0, -1.0)]))
    top, bottom = user.pixel_of(ends)[:, 1] / user.window.viewport.height()
    assert 0.1 < top < 0.4 and 0.6 < bottom < 0.9  # the door stands in the middle of the view
    click(user, panel.joints.join["hinge"])
    click(user, panel.joints.pick)
    edge = to_world(user.frame.poses[0], (-0.4, 0.0, 0.0))
    user.click(user.window.viewport, np.add(user.pixel_of(edge), (2, 3)))
    settle(user)
    joints = user.frame.geometry.joints
    assert joints.parent_anchor[0, :3] == pytest.approx(edge, abs=1e-6)
    assert joints.axis.tolist() == [[0, 0, 1]]
    for key, text in (("limit_upper", "1"), ("target_kd", "500"), ("target_velocity", "4")):
        enter(user, field(user, f"joint:hinge 1:{key}").input, text)
    user.bench.step(120)
    settle(user)
    assert user.frame.joint_q == pytest.approx([1.0], abs=1e-3)

    swung = user.frame.poses
    drag_handle(user, Handle.MOVE_Z, (0, -30))
    assert user.frame.poses[0, 2] > swung[0, 2] + 0.05
    press(user, "Ctrl+Z")
    assert user.frame.poses == pytest.approx(swung, abs=1e-5)
    click(user, panel.joints.remove)
    assert kinds(user) == ("free",)
    press(user, "Ctrl+Z")
    assert user.frame.joint_q == pytest.approx([1.0], abs=1e-3)

    user.press("Ctrl+S")
    give_file(user, path := tmp_path / "door.steelviz")
    user.until(lambda: not user.bench.editor.unsaved)
    user.bench.open(Request(str(path), device="cpu"))
    settle(user)
    press(user, "Backspace")
    assert user.frame.poses[0, :3] == pytest.approx(np.add(edge, (0.4, 0, 0)), abs=1e-6)
    user.show_tab("Sandbox")
    user.bench.select_body(0)
    settle(user)
    user.window.sandbox.scroller.ensureWidgetVisible(panel.joints.kind, 0, 0)
    user.choose(panel.joints.kind, panel.joints.kind.findText("weld"))
    user.activate()
    press(user, "Ctrl+S")
    user.until(lambda: not user.bench.editor.unsaved)
    assert (is_asking(user), load_run(path).geometry.joints.kind) == (False, ("fixed",))

    os.utime(path, ns=(0, 0))  # as if another program had written it
    press(user, "Ctrl+S")
    assert is_asking(user)


def test_a_world_that_was_saved_at_its_start_opens_paused(user, tmp_path):
    new_world(user, "box")
    press(user, "Backspace")
    user.press("Ctrl+S")
    give_file(user, path := tmp_path / "box.steelviz")
    user.until(lambda: not user.bench.editor.unsaved)
    user.bench.open(Request(str(path), device="cpu"))
    settle(user)
    assert (user.bench.snapshot.playing, user.frame.step) == (False, 0)


def test_a_body_is_turned_grounded_snapped_and_duplicated_and_each_is_one_undo(user, tmp_path):
    panel = new_world(user, "box")
    start = user.frame.poses
    fill(user, panel.body.sides, x=2)
    fill(user, panel.body.rotation, y=30)
    assert user.frame.poses[0, 2] == pytest.approx(0.5 + 0.1 * math.cos(math.pi / 6), abs=1e-6)
    fill(user, panel.body.rotation, y=0)
    click(user, panel.body.ground)
    assert user.frame.poses[0, 2] == pytest.approx(0.1, abs=1e-6)
    fill(user, panel.body.sides, z=0.5)
    assert user.frame.poses[0, 2] == pytest.approx(0.25, abs=1e-6)
    press(user, "Ctrl+Z", 5)
    assert (user.frame.poses, user.frame.mass) == (pytest.approx(start), pytest.approx([8.0]))

    user.click(panel.body.snaps, (8, panel.body.snaps.height() / 2))
    drag_handle(user, Handle.MOVE_Z, (0, -37))
    drag_handle(user, Handle.TURN_Z, (30, 5))
    steps = user.frame.poses[0, 2] / 0.05, abs(euler_degrees(user.frame.poses[0])[2]) / 15
    assert steps == pytest.approx(np.round(steps), abs=1e-3)
    assert steps[0] > 3 and steps[1] > 0.5
    press(user, "Ctrl+D")
    first, second = user.frame.poses
    assert user.bench.selection.body == "box 2"
    assert second[2:] == pytest.approx(first[2:], abs=1e-6) and math.dist(first, second) > 0.2

    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "brick.obj")
    user.click(panel.add["mesh"])
    give_file(user, tmp_path / "brick.obj")
    assert (bodies(user)[-1], user.frame.mass[-1]) == ("brick 1", pytest.approx(6.0))
