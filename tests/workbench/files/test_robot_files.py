"""A robot's file in the workbench: its tree, its sliders, and reloading it."""

import itertools
import math
import time

import numpy as np
import pytest

from steelviz.protocol.sources import Request
from steelviz.protocol.state import NoticeLevel
from steelviz.workbench.files.reloader import Reloader, is_stale
from steelviz.workbench.panels.model.sliders import (
    actuator_sliders,
    joint_sliders,
    load_keyframe,
    type_value,
)
from steelviz.workbench.panels.model.tree import found, outline
from steelviz.workbench.panels.rows.table import RowColumn, RowQuery, RowTable
from steelviz.workbench.viewport.controller import ViewportController
from steelviz_solver import RowKind
from workbench.arm_files import HAND, INCLUDE, MJCF, URDF, save_by_rename, write_arm
from workbench.served import server_of


@pytest.fixture
def path(bench, tmp_path):
    path = write_arm(tmp_path)
    bench.open_paused(str(path))
    return path


@pytest.fixture
def look(bench):
    """Lets the reloader look at the disk until it would have acted, on a clock of its own."""
    reloader, clock = Reloader(bench), itertools.count(time.monotonic() + 1e6)
    watcher = server_of(bench).services.watcher
    watcher.look(next(clock))  # from now on, only on request

    def look():
        for _ in range(4):
            watcher.look(next(clock))
            bench.hear_all()

    yield look
    del reloader  # it had to live until now


def parts(bench):
    return bench.variant.robot


def position_of(bench, body):
    frame = bench.variant.frame
    return frame.poses[frame.geometry.bodies.label.index(body), :3]


def test_the_tree_nests_as_the_file_does_and_hides_the_importers_links(bench, path):
    entries = list(outline(bench.variant.frame.geometry, parts(bench).helpers))
    assert [(entry.label, entry.kind, entry.above) for entry in entries] == [
        ("upper", "body", None),
        ("shoulder", "revolute", 0),
        (HAND, "body", 0),
        ("reach", "prismatic", 2),
        ("wrist", "revolute", 2),
    ]
    assert found(entries, "wrist") == [True, False, True, False, True]


def test_a_joints_slider_poses_the_robot_without_a_step(bench, path):
    shoulder, reach, wrist = joint_sliders(bench.variant.frame, parts(bench).helpers)
    assert shoulder.span(bench.variant) == (-1.0, 2.0)
    assert wrist.span(bench.variant) == (-math.pi, math.pi)
    shoulder.move(bench, 0.5)
    type_value(bench, reach, "0.1")
    bench.settle()
    assert bench.variant.frame.step == 0
    expected = 0.6 * math.cos(0.5), 0.0, 1.0 - 0.6 * math.sin(0.5)
    assert position_of(bench, HAND) == pytest.approx(expected, abs=1e-6)
    assert (bench.selection.body, bench.selection.joint) == (HAND, "reach")

    type_value(bench, reach, "nan")
    bench.settle()
    assert "reach must be a number" in bench.notices[0].text
    assert reach.value(bench.variant) == pytest.approx(0.1)


def test_a_urdf_joints_servo_is_off_until_it_is_moved(bench, tmp_path):
    post = URDF.format('<sphere radius="0.1"/>')
    link = post[post.index("<link") : post.index("</robot>")].replace("base", "top")
    joint = '<joint name="turn" type="continuous"><parent link="base"/><child link="top"/></joint>'
    (tmp_path / "post.urdf").write_text(post.replace("</robot>", f"{link}{joint}</robot>"))
    bench.open_paused(str(tmp_path / "post.urdf"))
    (turn,) = actuator_sliders(bench.variant)
    for text, is_off in (("0.5", False), ("None", True)):
        type_value(bench, turn, text)
        bench.settle()
        assert turn.is_off(bench.variant) == is_off


def test_an_actuator_drives_its_joint_until_a_keyframe_takes_over(bench, path):
    (lift,) = actuator_sliders(bench.variant)
    assert not lift.is_off(bench.variant)
    lift.move(bench, 0.7)
    bench.step(250)
    bench.settle()
    assert bench.variant.frame.joint_q[0] == pytest.approx(0.7, abs=2e-3)  # there is no gravity
    for _ in range(2):  # the keyframe that is loaded can be loaded again
        load_keyframe(bench, "raised")
        bench.settle()
        assert bench.variant.frame.joint_q == pytest.approx([-0.5, 0.1, 0.0])
        assert (bench.variant.frame.step, bench.variant.frame.settings["lift"]) == (0, None)
        bench.step(3)


@pytest.mark.parametrize("save", [save_by_rename, lambda path, text: path.write_text(text)])
def test_a_save_reloads_and_keeps_the_camera_the_selection_and_the_settings(
    bench, path, look, save
):
    viewer = ViewportController(bench)
    viewer.size = 400, 300
    viewer.camera = camera = viewer.camera.orbit(50, 20)
    openings = []
    bench.opened.connect(lambda: openings.append(None))
    bench.select_body(0)
    bench.editor.edit({"iterations": 3, "joint:shoulder:damping": 0.25, "lift": 0.5})
    look()
    assert not openings

    for mass in (2, 30):  # the watch must outlive the first file
        save(path, MJCF.replace('mass="1"', f'mass="{mass}"'))
        look()
        assert bench.variant.frame.mass[0] == mass
    save(path.parent / "parts" / "hand.xml", INCLUDE.replace('"0.5"', '"0.75"'))
    look()
    assert bench.variant.frame.mass.sum() == pytest.approx(30.75)
    assert len(openings) == 3
    assert (viewer.camera, bench.selection.body, bench.snapshot.playing) == (camera, "upper", False)
    assert bench.variant.edits == {"iterations": 3, "joint:shoulder:damping": 0.25, "lift": 0.5}


def test_a_setting_that_no_longer_fits_is_named_and_the_rest_stay(bench, path, look):
    bench.editor.edit({"joint:wrist:damping": 0.25, "lift": 0.5, "iterations": 3})
    look()
    path.write_text(MJCF.replace("wrist", "roll").replace('"lift"', '"hoist"'))
    look()
    assert bench.variant.edits == {"iterations": 3}
    (notice,) = bench.notices
    assert "joint:wrist:damping" in notice.text
    assert "lift" in notice.text


def test_a_broken_save_keeps_the_old_model_and_gives_its_line(bench, path, look):
    look()
    path.write_text(MJCF.replace('range="-1 2" armature', 'range="-1 2" amateur'))
    look()
    (notice,) = bench.notices
    assert notice.severity is NoticeLevel.ERROR
    assert f"{path}, line 6" in notice.text
    assert is_stale(bench)
    bench.step()
    bench.settle()
    assert (bench.snapshot.opening, bench.variant.frame.step) == (1, 1)

    # The cure is in a file that the old model never had.
    path.write_text(MJCF.replace("hand.xml", "claw.xml"))
    look()
    assert "claw.xml" in bench.notices[0].text
    (path.parent / "parts" / "claw.xml").write_text(INCLUDE.replace('"0.5"', '"4"'))
    look()
    assert bench.variant.frame.mass.sum() == pytest.approx(5.0)
    assert not is_stale(bench)


def test_a_file_that_never_opened_opens_once_it_is_mended(bench, tmp_path, look):
    path = tmp_path / "post.urdf"
    path.write_text(URDF.format('<mesh filename="lost.stl"/>'))
    bench.open(Request(str(path), device="cpu"))
    look()
    assert bench.variant is None
    path.write_text(URDF.format('<sphere radius="0.1"/>'))
    look()
    assert bench.snapshot.scene.title == "post"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("post.urdf", URDF.format('<mesh filename="lost.stl"/>'), "lost.stl"),
        ("post.urdf", URDF.format("<box"), "line 6"),
        ("post.sdf", "<sdf/>", "unknown format"),
        ("run.steelviz", "not a run", "run.steelviz"),
    ],
)
def test_a_bad_file_gets_one_line_and_what_was_open_stays(bench, tmp_path, name, text, cause):
    bench.open_paused("floating")
    (tmp_path / name).write_text(text)
    bench.open(Request(str(tmp_path / name), device="cpu"))
    bench.settle()
    (notice,) = bench.notices
    assert name in notice.text
    assert cause in notice.text
    assert "\n" not in notice.text
    assert bench.snapshot.scene.id == "floating"


def test_the_camera_fetches_what_it_is_to_follow_and_else_stays(bench, path):
    viewer = ViewportController(bench)
    viewer.size = (700, 400)
    viewer.reset_camera()
    camera = viewer.camera
    viewer.toggle_tracking()
    viewer.toggle_tracking()
    assert viewer.camera is camera
    assert "Out of sight" not in viewer.hint()
    viewer.camera = camera.look_at((50.0, 0.0, 0.0))
    assert "Out of sight" in viewer.hint()
    viewer.toggle_tracking()
    for pixel in viewer.camera.project(viewer.focused_tile, bench.variant.frame.poses[:, :3]):
        assert viewer.focused_tile.contains(*pixel)


@pytest.mark.parametrize("engine", ["steelviz", "newton"])
def test_a_limit_row_says_which_end_it_guards(bench, path, engine):
    bench.switch_engine(engine)
    bench.settle()
    bench.step()
    bench.settle()
    table = RowTable(bench.variant, RowQuery(kind=RowKind.LIMIT, names="shoulder"))
    room = {
        table.text(i, RowColumn.KIND): table.text(i, RowColumn.ERROR) for i in range(len(table))
    }
    assert room == {"lower limit": "1 rad", "upper limit": "2 rad"}  # at 0, in a range of -1 to 2


def test_the_camera_can_travel_with_the_selected_body(bench, path):
    viewer = ViewportController(bench)
    viewer.toggle_tracking()
    _, reach, _ = joint_sliders(bench.variant.frame, parts(bench).helpers)
    for position in (0.05, 0.2):
        start = viewer.camera.target
        reach.move(bench, position)
        bench.settle()
    assert np.subtract(viewer.camera.target, start) == pytest.approx((0.15, 0.0, 0.0), abs=1e-6)
