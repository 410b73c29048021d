import gc
import os

import pytest
from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QEvent

from steelviz.ui import window as window_module
from steelviz.ui.app import personal_window
from steelviz.ui.widgets.theme import apply_theme
from steelviz.workbench.workbench import Workbench
from ui.user import User
from workbench.served import ThreadChild, add_toys, close


@pytest.fixture(scope="session")
def _app(request):
    if not os.environ.get("DISPLAY"):
        pytest.skip("needs an X display; scripts/test provides one")
    app = request.getfixturevalue("qapp")
    apply_theme(app)
    return app


@pytest.fixture(scope="module")
def themed_app(_app):
    """As in the program, only the window's thread collects garbage. No widget outlives that."""
    collector = GarbageCollector()
    yield _app
    collector.timer.stop()
    _app.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    gc.enable()


@pytest.fixture
def seat_user(themed_app, qtbot, monkeypatch):
    """Seats someone at a new window of the smallest supported size.

    With `all_panels`, every panel is open and stays where it is, whatever the source.
    """
    add_toys(monkeypatch)
    windows = []

    def seat(make_window, start_child=ThreadChild, all_panels=True):
        window = make_window(Workbench("cpu", start_child))
        windows.append(window)
        qtbot.addWidget(window, before_close_func=window_module.Window.close_without_asking)
        window.start(1280, 720)
        user = User(qtbot, window)
        if all_panels:
            user.open_all_panels()
        user.activate()
        user.until(lambda: window.bench.gallery[0].labels)  # the child has listed the gallery
        user.settle()
        return user

    yield seat
    for window in windows:
        close(window.bench)
    themed_app.sendPostedEvents(None, QEvent.Type.DeferredDelete)  # or the next test would


@pytest.fixture
def user(seat_user):
    return seat_user(window_module.Window)


@pytest.fixture
def returning_user(seat_user):
    """Each call starts the program anew, with what it keeps in the test's home."""
    return lambda: seat_user(personal_window, all_panels=False)
