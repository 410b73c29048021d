"""A user's script and scene file in the window, with real mouse and key events."""

import numpy as np
import pytest

from script_files import fallen, write_scene, write_script
from steelviz.protocol.sources import Request
from steelviz.render.gizmo import Handle
from ui.inspecting import field

LOGGING = """
sim = Sim(box(100.0))
with open(sys.argv[1], "w", buffering=1) as log:
    while True:
        sim.step()
        print(sim.state.body_q.numpy()[0, 2], file=log)
"""


def open_file(user, path, *arguments):
    user.bench.open(Request(str(path), device="cpu", arguments=arguments))
    user.settle()


def shown_notice(user):
    banner = user.window.viewport.notices
    return banner.text.text().replace("\u200b", "") if banner.isVisible() else ""


def test_a_script_is_paused_rewound_and_tuned(user, tmp_path):
    log = tmp_path / "log.txt"
    open_file(user, write_script(tmp_path, LOGGING), str(log))
    user.play_for(0.05)
    user.press("Space")
    user.settle()
    step = user.frame.step
    assert len(log.read_text().split()) == step

    user.press("Left")
    user.press("Left")
    user.settle()
    assert user.frame.poses[0, 2] == pytest.approx(100.0 - fallen(step - 2), abs=1e-3)
    for _ in range(3):
        user.press("Right")
    user.settle()
    assert len(log.read_text().split()) == user.frame.step == step + 1

    user.set_option("iterations", "3")
    user.press("Right")
    user.settle()
    assert user.frame.report.rows.residuals.shape[1] == 3
    assert float(log.read_text().split()[-1]) == pytest.approx(user.frame.poses[0, 2])


def test_a_script_sees_a_move_by_the_gizmo_and_an_edit_and_their_undoing(user, tmp_path):
    def settle():
        for _ in range(4):  # the panels ask the worker, and undo waits for its turn
            user.settle()

    def height_after_a_step():
        user.press("Right")
        settle()
        return float(log.read_text().split()[-1])

    log = tmp_path / "log.txt"
    # Only our solver can take gravity off one body.
    body = "from steelviz_solver import SolverSteel" + LOGGING.replace("box(100.0)", "box(0.05)")
    open_file(user, write_script(tmp_path, body), str(log))
    user.press("Space")
    user.show_tab("Sandbox")
    settle()
    user.click(user.window.viewport, user.pixel_of((0.0, 0.0, 0.05)), double=True)
    settle()
    viewer = user.window.viewer
    start = np.array(viewer.gizmo.handle_pixel(viewer.camera, viewer.focused_tile, Handle.MOVE_Z))
    user.drag([start, start - (0, 30), start - (0, 60)])
    settle()
    raised = user.frame.poses[0, 2]
    assert raised > 0.07
    assert height_after_a_step() == pytest.approx(raised - fallen(1), abs=1e-5)

    user.click(field(user, "body:box:gravity").input, (8, 11))
    settle()
    assert height_after_a_step() == pytest.approx(raised - 2.0 * fallen(1), abs=1e-5)
    for _ in range(2):
        user.press("Ctrl+Z")
        settle()
    assert height_after_a_step() == pytest.approx(0.05, abs=1e-3)


def test_a_traceback_shows_and_f5_runs_the_mended_script(user, tmp_path):
    path = write_script(tmp_path, "Sim(box()).step(20)\nprint(1 / 0)\n")
    open_file(user, path)
    user.until(lambda: "ZeroDivisionError" in shown_notice(user))
    user.until(lambda: not user.bench.snapshot.playing)
    assert "print(1 / 0)" in shown_notice(user)
    user.press("Left")
    user.settle()
    assert user.frame.poses[0, 2] == pytest.approx(1.0 - fallen(19), abs=1e-5)

    write_script(tmp_path, "Sim(box()).step(30)\n")
    user.until(lambda: "F5 runs it again" in shown_notice(user))
    assert user.frame.timeline.last == 20
    user.press("F5")
    user.until(lambda: user.frame.step == 30)


def test_a_scene_file_reloads_when_it_is_saved(user, tmp_path):
    path = write_scene(tmp_path, 1.0)
    open_file(user, path)
    user.press("Space")
    user.bench.set_focus(1)
    user.settle()
    user.set_option("iterations", "3")

    (tmp_path / "sizes.py").write_text("HEIGHT = undefined\n")
    user.until(lambda: "NameError" in shown_notice(user))
    assert user.frame.samples.poses[0, 0, 2] == 1.0

    (tmp_path / "sizes.py").write_text("HEIGHT = 2.0\n")
    user.until(lambda: user.frame.samples.poses[0, 0, 2] == 2.0)
    assert [v.edits for v in user.bench.snapshot.variants[:2]] == [{}, {"iterations": 3}]
    assert [v.before_reload for v in user.bench.snapshot.variants] == [0, 0, 1, 1]


def test_a_switch_of_engines_asks_first_since_a_scripts_run_loses_its_past(user, tmp_path):
    switch, bench = user.window.status.engine, user.bench
    open_file(user, write_script(tmp_path, "Sim(box(100.0)).step(10**6)"))
    user.play_for(0.02)
    user.press("Space")
    user.settle()
    user.pick(switch, "Run on steelviz", answer="Cancel")
    assert (bench.engine, user.frame.timeline.first) == ("newton", 0)
    user.pick(switch, "Run on steelviz", answer="Add a ghost")
    assert [variant.engine for variant in bench.snapshot.variants] == ["newton", "steelviz"]
    user.press("Ctrl+W")
    user.settle()
    user.pick(switch, "Run on steelviz", answer="Switch")
    assert [variant.engine for variant in bench.snapshot.variants] == ["steelviz"]
