"""Attaching, reloading and detaching a controller, with no window."""

import io
import shutil

import numpy as np
import pytest

from robot_files import mjcf, write
from steelviz.cli.main import execute
from steelviz.formats.controller_files import is_controller
from steelviz.protocol.commands.edits import Pull
from steelviz.protocol.sources import Request
from steelviz.sim.errors import InputError
from steelviz.sources.opening import open_source
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.files.reloader import Reloader, is_stale
from steelviz.workbench.steering import Axis, Steering
from steelviz.workbench.viewport.controller import ViewportController
from workbench.arm_files import save_by_rename

CART = mjcf(
    '<body name="cart" pos="0 0 1"><joint name="rail" type="slide" axis="1 0 0"/>'
    '<geom size=".1" mass="2"/></body>',
    '<option timestep=".01"/>',
)
PUSH = """CONTROLS = {{"vx": 1.0, "yaw_rate": (0.0, -0.3, 0.3)}}
def control(robot, memory):
    robot.apply("rail", {})
"""


def push(force='2 * robot.controls["vx"]'):
    return PUSH.format(force)


def speed_after(bench, steps):
    bench.step(steps)
    bench.settle()
    return bench.variant.frame.joint_qd[0]


@pytest.fixture
def reloader(bench, tmp_path):
    reloader = Reloader(bench)
    bench.open_paused(str(write(tmp_path, "cart.xml", CART)))
    return reloader


def attach(bench, reloader, path):
    reloader.attach(path and str(path))
    bench.settle()


def save(bench, path, text):
    opening = bench.snapshot.opening
    save_by_rename(path, text)
    bench.until(lambda: bench.snapshot.opening != opening)
    bench.settle()


def test_attaching_and_detaching_keep_the_edits_and_the_earlier_run(bench, reloader, tmp_path):
    bench.editor.set_option("body:cart:mass", 4.0)
    assert speed_after(bench, 10) == 0.0
    attach(bench, reloader, write(tmp_path, "push.py", push()))
    assert bench.notices[0].text.startswith("Attached push.py.")
    assert bench.snapshot.variants[1].frame.timeline.last == 10
    assert speed_after(bench, 10) == pytest.approx(2.0 / 4.0 * 0.1)
    attach(bench, reloader, None)
    assert speed_after(bench, 10) == 0.0
    assert [variant.before_reload for variant in bench.snapshot.variants] == [0, 2, 1]
    events = [variant.label.partition(":")[0] for variant in bench.snapshot.variants[1:]]
    assert events == ["before detaching push.py", "before attaching push.py"]


def test_a_refused_controller_leaves_the_run_and_attaches_once_mended(bench, reloader, tmp_path):
    speed_after(bench, 10)
    key, path = bench.key, write(tmp_path, "push.py", push("(("))
    attach(bench, reloader, path)
    assert "SyntaxError" in bench.notices[0].text
    assert (bench.key, bench.variant.frame.step, is_stale(bench)) == (key, 10, False)
    save(bench, path, push())
    assert speed_after(bench, 10) == pytest.approx(0.1)


def test_a_refused_controller_does_not_keep_the_robot_from_reloading(bench, reloader, tmp_path):
    attach(bench, reloader, write(tmp_path, "targets.csv", "time,rial\n0,1\n"))
    assert "rail" in bench.notices[0].text
    save(bench, tmp_path / "cart.xml", CART.replace('"2"', '"3"'))
    assert (bench.variant.frame.mass[0], bench.request.controller) == (3.0, None)


def test_an_exception_stops_the_run_and_a_save_reloads_it(bench, reloader, tmp_path):
    path = write(tmp_path, "push.py", push("2 if robot.time < 0.045 else 1 / 0"))
    attach(bench, reloader, path)
    assert speed_after(bench, 10) == pytest.approx(0.05)
    assert bench.variant.frame.stopped.step == 5
    assert 'push.py", line 3, in control' in bench.notices[-1].text
    save(bench, path, push(4))
    assert speed_after(bench, 10) == pytest.approx(0.2)
    assert bench.snapshot.variants[1].frame.timeline.last >= 5


def test_an_exception_in_two_variants_shows_its_traceback_once(bench, reloader, tmp_path):
    attach(bench, reloader, write(tmp_path, "push.py", push("2 if robot.time < 0.045 else 1 / 0")))
    speed_after(bench, 2)
    bench.fork()
    bench.settle()
    bench.select_body(0)
    speed_after(bench, 10)
    told = "\n".join(notice.text for notice in bench.notices)
    assert (told.count("Traceback"), told.count("stopped at step 5")) == (1, 2)
    assert bench.selection.body == "cart"


def test_a_scene_of_the_gallery_takes_one(bench, tmp_path):
    reloader = Reloader(bench)
    bench.open_paused("floating")
    attach(bench, reloader, write(tmp_path, "idle.py", push().replace("robot.apply", "print")))
    assert bench.variant.frame.settings["vx"] == 1.0
    attach(bench, reloader, None)
    assert "vx" not in bench.variant.options


@pytest.mark.parametrize("restored", [False, True])
def test_a_stored_run_runs_no_code_until_it_is_attached_again(
    bench, new_bench, reloader, tmp_path, restored
):
    mark = tmp_path / "ran"
    path = write(tmp_path, "push.py", f"open({str(mark)!r}, 'w').close()\n{push()}")
    Recovery(bench).start(tmp_path / "autosave")
    attach(bench, reloader, path)
    speed_after(bench, 10)
    bench.editor.set_option("vx", 3.0)
    assert speed_after(bench, 10) == pytest.approx(0.4)
    mark.unlink()
    later = new_bench()
    reloader, recovery = Reloader(later), Recovery(later)
    if restored:
        bench.autosave()
        recovery.start(shutil.copytree(tmp_path / "autosave", tmp_path / "left"))
        later.until(lambda: recovery.offers)
        recovery.restore(recovery.newest)
    else:
        assert bench.saved(tmp_path / "run.steelviz")
        later.open(Request(str(tmp_path / "run.steelviz")))
    later.settle()
    assert (later.variant.frame.step, mark.exists()) == (20, False)
    attach(later, reloader, write(tmp_path, "twice.py", push('4 * robot.controls["vx"]')))
    assert speed_after(later, 20) == pytest.approx(0.8)  # with the change of vx at its own time


def test_keys_add_up_within_the_range_and_the_camera_goes_along(bench, reloader, tmp_path):
    viewer, steering = ViewportController(bench), Steering(bench)
    viewer.size = (700, 400)
    attach(bench, reloader, write(tmp_path, "push.py", push()))
    viewer.toggle_tracking()
    start = viewer.camera.target
    for axis in (Axis.FORWARD, Axis.TURN, Axis.LEFT) * 3:  # faster than the answers come
        steering.nudge(axis, 1)
    speed_after(bench, 100)
    settings = bench.variant.frame.settings
    assert (settings["vx"], settings["yaw_rate"]) == (1.3, 0.3)
    assert viewer.camera.target[0] - start[0] == pytest.approx(1.3 / 2, rel=0.02)
    reloader.reload()
    bench.settle()
    assert viewer.camera.target == pytest.approx(start, abs=1e-6)


@pytest.mark.parametrize("step", [5, 15])
def test_a_fork_without_the_pulls_is_moved_by_the_controller_alone(bench, reloader, tmp_path, step):
    attach(bench, reloader, write(tmp_path, "push.py", push()))
    speed_after(bench, 10)
    bench.send(Pull(bench.key, 0, np.zeros(3), np.array([-1.0, 0.0, 1.0])))
    assert speed_after(bench, 10) < 0.0
    bench.seek(step)
    bench.settle()
    before = bench.variant.frame.joint_qd[0]
    bench.fork(step=step, with_pulls=False)
    bench.settle()
    bench.editor.set_option("vx", 2.0)
    assert speed_after(bench, 19) == pytest.approx(before + 2.0 * 0.2, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def control(robot, memory): ((", True),
        ("\ufeffdef control(robot, memory):\r\n    pass", True),
        ("from walking import PERIOD, control", True),
        ("from robots import model\ncontrol = model.control()", False),
        ("from rig import solver\ndef control(state): pass\nsolver.step()", False),
        ("def control(robot, memory): memory['mpc'].step()", True),
        ("import newton\ndef control(state): pass", False),
        ("def control(stage): pass\nSCENE = Scene(on_step=control)", False),
    ],
)
def test_a_controller_is_told_from_a_script_and_a_scene(tmp_path, text, expected):
    assert is_controller(write(tmp_path, "mine.py", text)) == expected


@pytest.mark.parametrize("name", ["push.py", "deploy.yaml", "policy.onnx", "targets.csv"])
def test_a_controller_as_a_source_gets_one_line(tmp_path, capsys, name):
    with pytest.raises(InputError, match=rf"^{name} is a controller.*--controller"):
        open_source(write(tmp_path, name, push()))
    assert execute(["run", str(tmp_path / name)], io.StringIO()) == 2
    assert "--controller" in capsys.readouterr().err
