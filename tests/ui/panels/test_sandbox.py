"""The sandbox, with the mouse and the keys."""

import numpy as np
import pytest
from PySide6.QtGui import QFontMetricsF
from PySide6.QtWidgets import QFileDialog, QLineEdit

from steelviz.protocol.sources import Request
from steelviz.render.gizmo import Handle
from steelviz.ui.panels.inspector.lines import PartnersLine
from steelviz.ui.widgets.chart_view import UnitAxis
from ui.inspecting import field, inspector
from workbench.arm_files import write_arm


def settle(user):
    """The panels ask the worker for what they show, and undo waits for its turn."""
    for _ in range(4):
        user.settle()


def new_world(user, *solids):
    user.press("Ctrl+N")
    user.settle()
    user.press("Space")
    settle(user)
    for kind in solids:
        add(user, kind)
    return user.window.sandbox


def add(user, kind):
    user.click(user.window.sandbox.add[kind])
    settle(user)


def press(user, keys, times=1):
    for _ in range(times):
        user.press(keys)
        settle(user)


def bodies(user):
    return user.frame.geometry.bodies.label


def enter(user, box, text):
    user.click(box)
    user.press("Ctrl+A")
    user.type(text)
    press(user, "Return")


def drag_handle(user, handle, by, release=True):
    viewer = user.window.viewer
    start = np.array(viewer.gizmo.handle_pixel(viewer.camera, viewer.focused_tile, handle))
    user.drag([start, start + np.multiply(by, 0.5), start + by], release=release)
    settle(user)


def choose(user, box, data):
    user.choose(box, box.findData(data))
    user.activate()
    settle(user)


def give_file(user, path):
    dialog = next(d for d in user.window.findChildren(QFileDialog) if d.isVisible())
    user.activate(dialog)
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    user.press("Return")
    user.activate()
    settle(user)


def test_solids_are_stacked_deleted_and_brought_back_in_one_history_with_options(user):
    panel = new_world(user, "box", "sphere", "capsule")
    assert bodies(user) == ("box 1", "sphere 1", "capsule 1")
    box, sphere, capsule = user.frame.poses[:, :3]
    assert sphere[2] > box[2] + 0.2 and sphere[:2] == pytest.approx(box[:2])
    assert capsule[2] == pytest.approx(box[2]) and capsule[0] > sphere[0] + 0.2  # it would roll off
    assert user.bench.editor.unsaved
    enter(user, field(user, "body:capsule 1:mass").input, "2.5")
    user.click(panel.delete)
    settle(user)
    user.show_tab("Options")
    user.set_option("iterations", "5")
    assert (bodies(user), user.frame.settings["iterations"]) == (("box 1", "sphere 1"), 5)

    press(user, "Ctrl+Z", 2)
    assert user.frame.settings["iterations"] != 5
    assert user.frame.mass[2] == 2.5
    press(user, "Ctrl+Z", 4)
    assert bodies(user) == ()
    press(user, "Ctrl+Shift+Z", 6)
    assert (bodies(user), user.frame.settings["iterations"]) == (("box 1", "sphere 1"), 5)


def test_the_gizmo_moves_and_turns_a_body_while_paused_and_carries_it_in_play(user):
    new_world(user, "box")
    start, step = user.frame.poses[0], user.frame.step
    drag_handle(user, Handle.MOVE_Z, (0, -40))
    raised = user.frame.poses[0]
    assert raised[2] > start[2] + 0.1
    assert (raised[:2] == pytest.approx(start[:2])) and user.frame.step == step
    drag_handle(user, Handle.TURN_Z, (30, 5))
    assert abs(user.frame.poses[0, 5]) > 0.05
    press(user, "Ctrl+Z")
    assert user.frame.poses[0] == pytest.approx(raised, abs=1e-5)
    press(user, "Ctrl+Z")
    assert user.frame.poses[0] == pytest.approx(start, abs=1e-5)
    press(user, "Ctrl+Y")
    press(user, "Backspace")
    assert user.frame.poses[0] == pytest.approx(raised, abs=1e-5)

    user.press("Space")
    user.until(lambda: user.frame.time > 1.0)
    drag_handle(user, Handle.MOVE_Z, (0, -40), release=False)
    user.play_for(0.3)
    assert user.frame.poses[0, 2] == pytest.approx(user.window.viewer.gizmo.pose[2], abs=1e-5)
    assert user.frame.poses[0, 2] > 0.2
    user.let_go()
    user.until(lambda: user.frame.poses[0, 2] < 0.101)


def test_properties_are_dragged_typed_and_ticked_and_a_bad_one_is_refused(user):
    new_world(user, "box", "sphere")
    for name in ("mass", "friction", "restitution", "adhesion", "gap", "com_x"):
        slider = field(user, f"body:sphere 1:{name}").slider
        user.click(slider, (slider.width() - 2, slider.height() / 2))
        settle(user)
        assert user.frame.settings[f"body:sphere 1:{name}"] > 0.0
    for name, value in (("gravity", False), ("kinematic", True)):
        user.click(field(user, f"body:sphere 1:{name}").input, (8, 11))
        settle(user)
        assert user.frame.settings[f"body:sphere 1:{name}"] is value
    partners = inspector(user).findChild(PartnersLine).button
    inspector(user).scroller.ensureWidgetVisible(partners)
    user.pick_from_menu(partners, "box 1")
    assert user.frame.settings["collide:box 1:sphere 1"] is False

    before = user.frame.settings
    enter(user, field(user, "body:sphere 1:mass").input, "-3")
    assert "mass must be a number from" in user.bench.notices[-1].text
    assert user.frame.settings == before
    press(user, "Esc", 2)
    enter(user, field(user, "world:*:gravity_z").input, "-1.62")
    press(user, "Right")
    assert user.frame.velocities[:, 2] == pytest.approx([-1.62 / 240, 0.0], abs=1e-6)


def test_a_long_number_is_rounded_to_fit_its_field(user):
    new_world(user, "box")
    box = field(user, "body:box 1:mass").input
    enter(user, box, "0.00032764")
    assert float(box.text()) == pytest.approx(0.00032764, rel=0.1)
    assert box.fontMetrics().horizontalAdvance(box.text()) <= box.width() - 16


def test_the_timeline_leads_back_across_an_add_and_a_delete(user):
    user.open("hello-steel", paused=True)
    user.show_tab("Sandbox")
    own = bodies(user)
    press(user, "Shift+Right")
    add(user, "box")
    press(user, "Shift+Right", 2)
    press(user, "Del")
    press(user, "Shift+Right")
    end = user.frame.step
    for back, expected in ((2, (*own, "box 1")), (2, own)):
        press(user, "Shift+Left", back)
        assert bodies(user) == expected
    assert (user.frame.step, user.frame.timeline.last) == (end - 40, end)
    press(user, "Shift+Right", 2)
    assert "box 1" in bodies(user)
    press(user, "End")
    assert (user.frame.step, bodies(user)) == (end, own)


def test_a_robot_is_added_from_its_file_and_moved_by_its_base(user, tmp_path):
    new_world(user)
    user.click(user.window.sandbox.add["robot"])
    give_file(user, write_arm(tmp_path))
    assert user.bench.selection.body == "arm/upper"
    start = user.frame.poses
    drag_handle(user, Handle.MOVE_Z, (0, -30))
    rise = user.frame.poses[:, 2] - start[:, 2]
    assert user.pixel_of(user.frame.poses[0, :3])[1] < user.pixel_of(start[0, :3])[1] - 20
    assert rise == pytest.approx(rise[0], abs=1e-5)
    press(user, "Ctrl+Z")
    assert user.frame.poses == pytest.approx(start, abs=1e-6)
    user.show_tab("Options")
    user.set_option("arm/lift", "-0.5")
    user.press("Space")
    user.until(lambda: user.frame.joint_q[0] < -0.3)


def test_worlds_are_copied_randomized_plotted_visited_and_saved(user, tmp_path):
    new_world(user, "box")
    worlds = user.window.worlds.copies
    user.show_tab("Worlds")
    choose(user, worlds.count, 16)
    press(user, "Esc")
    user.click(field(user, "world:*:gravity_z").die)
    settle(user)
    enter(user, field(user, "world:*:gravity_z").ends[1], "-1")
    first = user.frame.settings["random:world:*:gravity_z"]
    user.click(worlds.reseed)
    settle(user)
    assert (first, user.frame.settings["random:world:*:gravity_z"]) == (
        "-11.8..-1:0",
        "-11.8..-1:1",
    )
    press(user, "Shift+Right")
    choose(user, worlds.quantity, "box 1:z")
    choose(user, worlds.by, "highest")
    gravity, height = worlds.draws.points.getData()
    assert np.corrcoef(gravity, height)[0, 1] > 0.99
    assert worlds.band.high.getData()[1][-1] == height.max()

    user.click(worlds.worst)
    settle(user)
    worst, viewer = int(gravity.argmax()), user.window.viewer
    assert user.bench.selection.body == f"box 1@{worst}"
    assert viewer.camera.target == pytest.approx(viewer.frame.poses[worst, :3], abs=0.02)
    assert len(np.unique(viewer.frame.poses[:, :2].round(2), axis=0)) == 16

    poses = user.frame.poses
    user.press("Ctrl+S")
    give_file(user, tmp_path / "worlds.steelviz")
    user.until(lambda: not user.bench.editor.unsaved)
    press(user, "Ctrl+Z", 4)
    assert (bodies(user), bool(user.bench.editor.unsaved)) == (("box 1",), True)
    user.bench.editor.mark_saved([user.bench.variant.revision])
    user.bench.open(Request(str(tmp_path / "worlds.steelviz"), device="cpu"))
    settle(user)
    assert np.array_equal(user.frame.poses, poses)
    user.click(user.window.worlds.table.copies)
    settle(user)
    assert np.array_equal(worlds.draws.points.getData()[1], height)


def test_while_building_a_double_click_takes_the_body_under_a_mark(user):
    new_world(user, "sphere")
    press(user, "Shift+Right")
    press(user, "Esc")
    mark = user.pixel_of(user.frame.report.rows.point[0])
    user.click(user.window.viewport, np.add(mark, (0, -2)), double=True)
    settle(user)
    assert user.bench.selection.body == "sphere 1"


def test_with_no_selection_the_worlds_plot_the_first_body(user):
    new_world(user, "box")
    press(user, "Esc")
    user.show_tab("Worlds")
    choose(user, user.window.worlds.copies.count, 2)
    assert user.window.worlds.copies.quantity.currentData() == "box 1:z"
    worst = user.window.worlds.copies.worst
    assert "nan" not in worst.text()
    press(user, "Shift+Right")
    assert worst.isEnabled() and worst.text().startswith("World 0: ")


@pytest.mark.parametrize("start", [0.0, 67.9, 3599.9])
def test_the_labels_of_a_narrow_time_axis_stay_apart(user, start):
    axis, width = UnitAxis("s"), 130
    [(spacing, ticks)] = axis.tickValues(start, start + 1.1, width)
    labels = axis.tickStrings(ticks, 1.0, spacing)
    widest = max(map(QFontMetricsF(axis.font()).horizontalAdvance, labels))
    assert np.diff(ticks).min() * width / 1.1 > widest


def test_a_repair_is_undone(user):
    user.open("cramped", paused=True)
    user.bench.set_focus(1)
    press(user, "Shift+Right")
    user.show_tab("Capacity")
    before = user.frame.settings
    user.click(user.window.capacity.repair)
    settle(user)
    assert user.frame.settings != before
    press(user, "Ctrl+Z")
    assert user.frame.settings == before
