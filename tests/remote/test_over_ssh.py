"""The window's models over a real sshd, whose machine has no Qt, OpenGL, ffmpeg or display."""

import io
import json
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from PIL import Image

from remote.far_machine import NAME, NO_SCREEN, PROGRAM, write_program
from script_files import DT, G, write_script
from steelviz.cli.main import COMMANDS, execute
from steelviz.formats.saved import load_runs
from steelviz.protocol.sources import Request
from steelviz.protocol.video_settings import VideoSettings
from steelviz.render.view import ViewSettings
from steelviz.sim.errors import InputError
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.files.reloader import Reloader
from steelviz.workbench.host import Host
from steelviz.workbench.panels.model_export import ModelExport
from steelviz.workbench.remote_child import RemoteChild

ARM = (
    '<mujoco><worldbody><body name="arm"><joint name="hinge"/><geom size="0.1"/></body>'
    '</worldbody><actuator><position joint="hinge" kp="50" kv="2"/></actuator></mujoco>'
)
TRAINS = """
from steelviz_solver import SolverSteel
print("given", sys.argv[1:], open("beside.txt").read(), "\\x1b]52;c;eA==\\a")
Sim(box(1e4)).step(10**9)
"""


def test_a_script_runs_there_its_files_land_here_and_a_lost_link_loses_nothing(
    far, new_bench, tmp_path, capfd
):
    (folder := far.home / "my project; touch x").mkdir()
    (folder / "beside.txt").write_text("from its folder")
    script = write_script(folder, TRAINS)
    bench = new_bench(partial(RemoteChild, Host(NAME, PROGRAM, f"~/{folder.name}")))
    recovery = Recovery(bench)
    recovery.start()
    bench.open(Request(script.name, device="cpu", arguments=["--rate", "$(touch x)"]))
    bench.until(lambda: bench.notices or (bench.variant and bench.variant.frame.step > 20))
    bench.pause()
    bench.settle()
    step = bench.variant.frame.step
    assert not bench.notices and bench.absolute(script.name) == script

    assert bench.saved(tmp_path / "run.steelviz")
    assert bench.notices[-1].text.endswith(f"to {tmp_path / 'run.steelviz'}")
    assert load_runs(tmp_path / "run.steelviz", "cpu")[0].step_count == step
    bench.writer.export_picture(tmp_path / "run.png", VideoSettings(ViewSettings(), 64, 48))
    bench.until(lambda: not bench.writer.under_way)
    assert Image.open(tmp_path / "run.png").size == (64, 48), bench.notices
    printed = capfd.readouterr().err
    assert "given ['--rate', '$(touch x)'] from its folder" in printed and "\x1b]" not in printed
    assert not [path for path in far.home.rglob("*") if path.name == "x" or path.stem == "run"]

    bench.step(3)
    bench.settle()
    far.cut()
    bench.until(lambda: recovery.newest)
    assert bench.is_lost and bench.notices[-1].text.startswith(f"The link to {NAME} was lost.")
    assert far.home in recovery.newest.folder.parents
    recovery.restore(recovery.newest)
    bench.settle()
    frame = bench.variant.frame
    assert frame.step == step + 3 and not bench.is_lost
    np.testing.assert_allclose(frame.velocities[0, 2], -G * DT * frame.step, rtol=1e-3)


def test_a_robot_there_is_reloaded_takes_a_controller_and_is_exported_here(
    far, new_bench, tmp_path
):
    (robot := far.home / "arm.xml").write_text(ARM)
    (far.home / "hold.py").write_text("def control(robot, memory):\n    robot.set('hinge', 0.5)\n")
    bench = new_bench(partial(RemoteChild, Host(NAME, PROGRAM)))
    reloader, export = Reloader(bench), ModelExport(bench)
    bench.open(Request("arm.xml", device="cpu"))
    bench.until(lambda: bench.request or bench.notices)
    robot.write_text(ARM.replace('"arm"', '"limb"'))
    bench.until(lambda: bench.variant.frame.geometry.bodies.label[0].endswith("limb"))
    bench.settle()

    reloader.attach("hold.py")
    bench.settle()
    assert bench.notices[-1].text.startswith("Attached hold.py")
    bench.step(200)
    bench.editor.set_option("body:limb:mass", 2.5)
    bench.settle()
    assert 2 * np.arcsin(bench.variant.frame.poses[0, 5]) == pytest.approx(0.5, abs=0.01)

    export.start()
    bench.until(lambda: export.activity is None and bench.settled)
    assert export.report, bench.notices
    export.save_copy(tmp_path / "heavy.xml")
    bench.until(lambda: not bench.writer.under_way)
    assert 'mass="2.5"' in (tmp_path / "heavy.xml").read_text()
    assert "2.5" not in robot.read_text() and not list(far.home.rglob("heavy.xml"))


@pytest.mark.parametrize(
    ("host", "program", "line"),
    [
        (NAME, None, "There is no program '~/steelviz' on gpu-box. Install steelviz there"),
        ("stranger", None, "stranger refused the login: Permission denied (publickey)."),
        ("impostor", None, "ssh cannot connect to impostor: Host key verification failed."),
        (
            NAME,
            r"printf '\nsteelviz speaks here, in version 0.0.1\n'; read line; read line; read line",
            "gpu-box cannot serve this window: it is steelviz 0.0.1, and this is",
        ),
        (
            NAME,
            "echo \"steelviz: there is no scene 'serve'\" >&2; exit 2",
            "may be another version: steelviz: there is no scene 'serve'.",
        ),
        (NAME, "kill -9 $$", "on gpu-box was ended by signal SIGKILL"),
    ],
    ids=["missing", "refused", "host key", "version", "released", "killed"],
)
def test_what_keeps_it_from_connecting_is_one_line(far, monkeypatch, capfd, host, program, line):
    monkeypatch.setenv("DISPLAY", "none")  # no window opens before the link stands
    monkeypatch.setattr("steelviz.workbench.remote_child._LAST_WORDS", 60.0)
    if program:
        write_program(far.home / "steelviz", program)
    assert execute(["--host", host, "--host-steelviz", "~/steelviz", "a.py"], io.StringIO()) == 2
    [said] = capfd.readouterr().err.splitlines()
    assert line in said


@pytest.mark.parametrize(
    "name",
    ["", "-oProxyCommand=x", "me@-x", "-l@box", "a b", "a;b", "$(x)@box", "`x`", "box\n", "a/b"],
)
def test_a_name_that_is_not_plain_is_refused(name):
    with pytest.raises(InputError, match="must be"):
        Host(name)


@pytest.mark.parametrize("name", ["box", "ada@gpu-1.lab.example", "ada@lab.example@box", "::1"])
def test_a_plain_name_comes_after_the_last_option(name):
    assert Host(name).command[-3:-1] == ["--", name]


@pytest.mark.parametrize("name", ["a b", "$(touch x)", "`touch x`", "a;b", "-x", "A=b", '"*"'])
def test_the_far_shell_takes_the_program_as_one_word(tmp_path, name):
    write_program(tmp_path / name, 'echo "$@"')
    for program in (name, f"~/{name}"):
        line = Host("box", program).command[-1]
        place = {"cwd": tmp_path, "env": {"PATH": str(tmp_path), "HOME": str(tmp_path)}}
        assert subprocess.check_output(["/bin/sh", "-c", line], **place) == b"serve\n"
    with pytest.raises(InputError):
        Host("box", f"{name}'")


def test_no_command_but_render_needs_qt_opengl_or_a_display(tmp_path):
    (tmp_path / "arm.xml").write_text(ARM)
    short = ["hello-steel", "--seconds", "0.1"]
    lines = [
        ["list"],
        ["run", *short, "--save", "a.steelviz", "--record", "a.json"],
        ["rows", "hello-steel", "--step", "1"],
        ["signals", "hello-steel"],
        ["check", *short],
        ["sweep", *short, "--vary", "iterations=2,4"],
        ["tune", "arm.xml"],
        ["render", *short, "-o", "a.png"],
    ]
    body = f"""{NO_SCREEN}
import importlib, io, json, pkgutil, steelviz.cli
from steelviz.cli.main import execute
for module in pkgutil.iter_modules(steelviz.cli.__path__):
    importlib.import_module(f"steelviz.cli.{{module.name}}")
print(json.dumps({{line[0]: execute(line, io.StringIO()) for line in {lines}}}))
"""
    done = subprocess.run(
        [sys.executable, "-c", body], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    statuses = json.loads(done.stdout.splitlines()[-1])
    assert statuses.keys() <= COMMANDS.keys()
    assert statuses.pop("render") == 2 and "drawing needs OpenGL" in done.stderr
    assert set(statuses.values()) <= {0, 1}, done.stderr
