import os

import pytest

from steelviz.sources import opening
from steelviz.ui import window as window_module
from steelviz.ui.theme import apply_theme
from steelviz.workbench.workbench import Workbench
from steelviz_scenes import SCENES
from ui.user import User
from workbench.bench_toys import TOYS


@pytest.fixture(scope="session")
def themed_app(request):
    if not os.environ.get("DISPLAY"):
        pytest.skip("needs an X display; scripts/test provides one")
    app = request.getfixturevalue("qapp")
    apply_theme(app)
    return app


@pytest.fixture
def user(themed_app, qtbot, monkeypatch):
    """Someone at a new window of the smallest supported size."""
    for module in (opening, window_module):
        monkeypatch.setattr(module, "SCENES", {**SCENES, **TOYS})
    bench = Workbench("cpu")
    window = window_module.Window(bench)
    qtbot.addWidget(window)
    window.start(1280, 720)
    user = User(qtbot, window)
    user.activate()
    yield user
    window.close()
    assert bench.close()
