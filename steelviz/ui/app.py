"""Opens the window, and runs it until it is closed."""

import os
import signal
import sys
from collections.abc import Mapping, Sequence

from platformdirs import user_config_path, user_state_path
from PySide6.QtGui import QSurfaceFormat
from PySide6.QtWidgets import QApplication

from steelviz.session.garbage import keep_collections_short
from steelviz.session.loading import Request
from steelviz.ui.startup import connect_to_display
from steelviz.ui.viewport.render_thread import surface_format
from steelviz.ui.widgets.theme import apply_theme
from steelviz.ui.window import Window
from steelviz.workbench.excepthook import report_faults
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.files.recovery import Recovery
from steelviz.workbench.workbench import Workbench
from steelviz_scenes import SCENES

_LARGEST = (1920, 1080)
_WORKER_GRACE = 1.0  # s
# Each Warp launch and each OpenGL call gives up the GIL. By default, its thread then waits 5 ms
# to get it back from the other.
_SWITCH_INTERVAL = 2e-4  # s


def start_application() -> QApplication:
    sys.setswitchinterval(_SWITCH_INTERVAL)
    keep_collections_short()
    QSurfaceFormat.setDefaultFormat(surface_format())
    app = connect_to_display()
    apply_theme(app)
    return app


def personal_window(bench: Workbench) -> Window:
    """One that keeps its preferences and its autosave in the user's folders."""
    preferences = Preferences(user_config_path("steelviz") / "window.json")
    return Window(bench, preferences, Recovery(bench, user_state_path("steelviz") / "autosave"))


def run_window(
    source: str | None = None,
    variants: Sequence[int] | None = None,
    settings: Mapping[str, str] | None = None,
    device: str | None = None,
    engine: str | None = None,
    arguments: Sequence[str] = (),
) -> int:
    """Show a source, or else the first scene. `arguments` are a script's. Returns the status."""
    app = start_application()
    bench = Workbench(device)
    report_faults(bench.tell)
    window = personal_window(bench)
    screen = app.primaryScreen().availableSize()
    window.start(min(screen.width(), _LARGEST[0]), min(screen.height(), _LARGEST[1]))
    source = source or next(iter(SCENES))
    bench.open(Request(source, variants, settings or {}, device, engine, arguments=arguments))
    signal.signal(signal.SIGINT, lambda *_: app.quit())
    status = app.exec()
    if not bench.close(_WORKER_GRACE):
        # A compile cannot be interrupted, and Python's teardown would pull the compiler from
        # under it. The exports are written, and Warp's cache takes only finished kernels.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
    return status
