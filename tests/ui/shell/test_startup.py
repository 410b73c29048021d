"""The program's start: on a machine that lacks something, and after a crash."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from steelviz.formats.saved import abandoned
from steelviz.sources.opening import open_source
from workbench.served import PATIENCE

pytestmark = pytest.mark.usefixtures("themed_app")

# Warp's import would take most of the time, so only the last case runs the whole program.
CONNECT = """
import sys
from PySide6.QtGui import QSurfaceFormat
from steelviz.sim.errors import InputError
from steelviz.ui.startup import connect_to_display

wanted = QSurfaceFormat()
wanted.setVersion(3, 3)
QSurfaceFormat.setDefaultFormat(wanted)
try:
    connect_to_display()
except InputError as error:
    print(f"steelviz: {error}", file=sys.stderr)
    sys.exit(2)
"""


def refusal(arguments, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert ended.returncode == 2, ended.stderr
    (line,) = ended.stderr.splitlines()
    assert line.startswith("steelviz: ")
    return line


@pytest.mark.parametrize(
    ("environment", "cause", "cure"),
    [
        ({"DISPLAY": "dead"}, "nothing answers at DISPLAY='dead'", "xvfb"),
        ({"QT_QPA_PLATFORM": "offscreen"}, "offscreen shows nothing", "xvfb"),
        ({"QT_QPA_PLATFORM": "xbc"}, "no platform 'xbc'", "xvfb"),
        ({"MESA_GL_VERSION_OVERRIDE": "2.1"}, "OpenGL 3.3", "libgl1-mesa-dri"),
        ({"QT_XCB_GL_INTEGRATION": "none"}, "OpenGL 3.3", "libgl1-mesa-dri"),
    ],
)
def test_a_lack_gets_one_line_with_its_cure(environment, cause, cure):
    line = refusal(["-c", CONNECT], **{"QT_QPA_PLATFORM": "xcb", **environment})
    assert cause in line and cure in line


@pytest.mark.parametrize(
    ("arguments", "library", "package"),
    [
        (["-c", CONNECT], "libxcb-cursor.so.0", "libxcb-cursor0"),
        (["-m", "steelviz"], "libEGL.so.1", "libegl1"),
    ],
    ids=["of the platform", "of Qt itself"],
)
def test_a_library_that_does_not_load_names_its_package(tmp_path, arguments, library, package):
    (tmp_path / library).touch()
    line = refusal(arguments, LD_LIBRARY_PATH=str(tmp_path), QT_QPA_PLATFORM="xcb")
    assert "lacks a system library" in line and package in line


TELLS_ITS_TIME = """
import sys
from steelviz.ui import app

def receive(bench, receive=app.Workbench.receive):
    receive(bench)
    if bench.variant:
        print("at", bench.variant.frame.time, flush=True)

app.Workbench.receive = receive
sys.exit(app.run_window(app.Workbench("cpu"), app.Request("loop-closure", [0], {}, "cpu")))
"""


def test_after_kill_9_the_next_start_offers_the_run_back(returning_user, home):
    autosaves = home / "state" / "steelviz" / "autosave"
    command = [sys.executable, "-c", TELLS_ITS_TIME]
    written = {}  # the time that the run had reached as each new index appeared
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as doomed:
        try:
            for line in doomed.stdout:
                if line.startswith("at ") and any(autosaves.glob("*/index")):
                    reached = float(line.split()[1])
                    (index,) = autosaves.glob("*/index")
                    written.setdefault(index.stat().st_mtime_ns, reached)
                    if len(written) == 3:
                        break
        finally:
            doomed.kill()
    assert doomed.returncode == -signal.SIGKILL

    while not abandoned(autosaves):  # its child goes a moment later
        time.sleep(0.01)

    user = returning_user()
    offer = user.window.offer
    user.until(offer.isVisible)
    assert "Four-bar" in offer.text.text()
    user.click(offer.restore)
    user.settle()
    assert user.frame.time >= min(written.values()) and user.frame.step > 0
    (again,) = open_source("loop-closure", [0], device="cpu")
    again.advance(user.frame.step)
    np.testing.assert_array_equal(user.frame.poses, again.frame().poses)
    assert not offer.isVisible()
    user.until(lambda: not user.window.recovery.offers)
    assert user.bench.editor.unsaved
    user.window.close_without_asking()
    assert user.bench.close()
    assert not list(autosaves.iterdir())


LEAVES_A_WIDGET = """
import threading, weakref
from PySide6.QtWidgets import QWidget
from steelviz.ui.app import start_application

app = start_application()
widget = QWidget()
widget.cycle = widget
weakref.finalize(widget, lambda: (print(threading.current_thread().name), app.exit()))
del widget
kept = []
busy = threading.Thread(target=lambda: kept.extend([] for _ in range(300_000)), name="busy")
busy.start()
busy.join()
app.exec()
"""


def test_a_widget_in_a_cycle_is_deleted_on_the_window_s_thread_whichever_allocates():
    command = [sys.executable, "-c", LEAVES_A_WIDGET]
    assert subprocess.check_output(command, text=True, timeout=PATIENCE).split() == ["MainThread"]
