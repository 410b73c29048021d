"""The real program, as two processes: what each loads, and how they end."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest

from script_files import write_script
from workbench.served import PATIENCE

pytestmark = pytest.mark.usefixtures("themed_app")

# The `steelviz` command, which also says how far it has come.
WATCHED = """
import sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
from steelviz.cli.main import main

def watch(app, run=QApplication.exec):
    window = next(widget for widget in app.topLevelWidgets() if hasattr(widget, "bench"))
    print("shown with", len(window.scenes.items), "scenes", window.isVisible(), flush=True)

    def tour():
        if window.bench.variant and window.bench.variant.frame.step and not toured:
            toured.append(True)
            for number, dock in enumerate(window.docks.all):
                QTimer.singleShot(20 * number, dock.panel.reveal_wanted.emit)
            QTimer.singleShot(20 * number + 100, lambda: print("playing", flush=True))

    toured = []
    window.bench.updated.connect(tour)
    return run()

QApplication.exec = watch
status = main()
print("loaded", sorted({"warp", "newton", "mujoco"} & sys.modules.keys()))
sys.exit(status)
"""


@contextlib.contextmanager
def program(*arguments):
    """Its output ends only when both processes have."""
    with subprocess.Popen(
        [sys.executable, "-c", WATCHED, *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,  # the command prints to standard error
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as started:
        try:
            yield started
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(started.pid, signal.SIGKILL)


def read_until(started, *words):
    said = ""
    while not all(word in said for word in words):
        line = started.stderr.readline()
        assert line, said
        said += line
    return said


def test_a_script_reads_the_terminal_and_ctrl_c_ends_all_with_no_warp_in_the_window(tmp_path, home):
    body = """
    from steelviz_solver import SolverSteel
    print("hello", input())
    try:
        Sim(box()).step(10**9)
    finally:
        print("tidied up")
    """
    with program(write_script(tmp_path, body), "--device", "cpu") as started:
        started.stdin.write("Ada\n")
        started.stdin.flush()
        said = read_until(started, "hello Ada", "playing")
        os.killpg(started.pid, signal.SIGINT)  # as the terminal does
        said += started.communicate(timeout=PATIENCE)[1]
    assert started.returncode == 0 and "Traceback" not in said, said
    assert "tidied up" in said and "loaded []" in said
    assert not list(home.glob("state/steelviz/autosave/*"))


def test_ctrl_c_while_the_child_still_starts_ends_both_quietly():
    with program() as started:
        said = read_until(started, "shown with")
        os.killpg(started.pid, signal.SIGINT)
        said += started.communicate(timeout=PATIENCE)[1]
    assert started.returncode == 0 and "Traceback" not in said, said
    assert int(said.split("shown with ")[1].split()[0]) > 20 and "scenes True" in said


@pytest.mark.parametrize(
    ("end", "stuck", "status"),
    [(signal.SIGINT, "ctypes.CDLL", 0), (signal.SIGKILL, "ctypes.PyDLL", -signal.SIGKILL)],
    ids=["closed, as in a compile", "killed, while native code holds the GIL"],
)
def test_a_child_that_is_stuck_ends_with_the_window(tmp_path, end, stuck, status):
    body = f"import ctypes\nprint('stuck')\n{stuck}(None).sleep(10**6)"
    with program(write_script(tmp_path, body)) as started:
        read_until(started, "stuck")
        started.send_signal(end)
        said = started.communicate(timeout=PATIENCE)[1]
    assert started.returncode == status and "Traceback" not in said, said


def test_a_wrong_flag_closes_the_window_again_with_one_line():
    with program("loop-closure", "--set", "iteration=3") as started:
        said = started.communicate(timeout=PATIENCE)[1]
    assert started.returncode == 2 and "loaded []" in said
    assert "steelviz: there is no setting 'iteration'; did you mean 'iterations'?" in said
