"""Opens the window, and runs it until it is closed."""

import gc
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from platformdirs import user_config_path
from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QSocketNotifier, Qt, QTimer
from PySide6.QtGui import QSurfaceFormat
from PySide6.QtWidgets import QApplication

from steelviz.protocol.commands.sources import CheckSource
from steelviz.protocol.messages import Told
from steelviz.protocol.sources import Request
from steelviz.sim.errors import InputError
from steelviz.ui.startup import connect_to_display
from steelviz.ui.viewport.render_thread import surface_format
from steelviz.ui.widgets.theme import apply_theme
from steelviz.ui.window import Window
from steelviz.workbench.excepthook import report_faults
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.workbench import Workbench

_LARGEST = (1920, 1080)
_FRAME = 32  # pixels that a window manager may add to the height
# Each OpenGL call gives up the GIL. By default, the drawing thread then waits 5 ms to get it back.
_SWITCH_INTERVAL = 2e-4  # s


def start_application() -> QApplication:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    QSurfaceFormat.setDefaultFormat(surface_format())
    app = connect_to_display()
    apply_theme(app)
    gc.freeze()  # so that no collection stalls the window to walk through all that was imported
    # Python would collect on any thread, and a widget that another thread deletes can crash Qt.
    app.setProperty("collector", GarbageCollector())
    return app


def personal_window(bench: Workbench) -> Window:
    """Make a window that keeps its preferences and its autosave in the user's folders."""
    folder, host = user_config_path("steelviz"), bench.link.host
    of_host = Preferences(folder / f"hosts/{quote(host.name, safe='@')}.json") if host else None
    window = Window(bench, Preferences(folder / "window.json"), of_host)
    window.recovery.start()
    return window


def run_window(bench: Workbench, request: Request) -> int:
    """Show a source until the window is closed, and return the exit status.

    If the request is wrong on sight, the window closes again, and `InputError` is raised.
    """
    app, window = _start_window(bench)
    checked = bench.send(CheckSource(request))
    checked.then(lambda fault: fault and bench.wanted is request and window.close())
    window.layouts.expect(request)
    bench.open(request)
    with _quitting_on_ctrl_c(app):
        status = app.exec()
    if checked.answer and bench.wanted is request:
        host = bench.link.host
        raise InputError(f"on {host.name}: {checked.answer}" if host else checked.answer)
    return status


def run_job_window(bench: Workbench, folder: str) -> int:
    """Show a recorded job until the window is closed, and return the exit status."""
    app, window = _start_window(bench)
    window.jobs.attach_to(folder)
    with _quitting_on_ctrl_c(app):
        return app.exec()


def _start_window(bench: Workbench) -> tuple[QApplication, Window]:
    app = start_application()
    report_faults(lambda text: bench.link.post(Told(text)))
    window = personal_window(bench)
    screen = app.primaryScreen().availableSize()
    if screen.height() < _LARGEST[1] + _FRAME:  # only the window manager knows its frame's size
        window.setWindowState(Qt.WindowState.WindowMaximized)
    window.start(min(screen.width(), _LARGEST[0]), min(screen.height() - _FRAME, _LARGEST[1]))
    return app, window


@contextmanager
def _quitting_on_ctrl_c(app: QApplication) -> Iterator[None]:
    """Python handles a signal only when it next runs, so a socket has to wake an idle window."""
    reading, writing = socket.socketpair()
    with reading, writing:
        writing.setblocking(False)
        notifier = QSocketNotifier(reading.fileno(), QSocketNotifier.Type.Read)
        notifier.activated.connect(lambda: reading.recv(64))
        wakeup = signal.set_wakeup_fd(writing.fileno())
        handler = signal.signal(signal.SIGINT, lambda *_: QTimer.singleShot(0, app.quit))
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, handler)
            signal.set_wakeup_fd(wakeup)
            notifier.setEnabled(False)
