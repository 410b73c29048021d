"""What all tests share: a quiet Warp, seeded property tests, their own home, the shared folder."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

import steelviz.sources.controllers  # noqa: F401  (it turns ONNX Runtime's telemetry off)
from steelviz.sim.engines.device import start_warp

if "PYTEST_XDIST_WORKER" in os.environ:  # each core has a worker already
    os.environ["STEELVIZ_THREADS"] = "1"
start_warp()

# No deadline: the first example of a test may have to wait for a kernel to compile.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


def _move_home(patch, folder):
    """All but the cache, which holds the compiled kernels."""
    for kind in ("config", "data", "state"):
        patch.setenv(f"XDG_{kind.upper()}_HOME", str(folder / kind))
    return folder


@pytest.fixture(scope="session", autouse=True)
def session_home(tmp_path_factory):
    """For the fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        yield _move_home(patch, tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory):
    """No test reads or writes the settings, presets or autosaves of the user, or another test's."""
    with pytest.MonkeyPatch.context() as patch:
        yield _move_home(patch, tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared, which is absent")
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share a process for their fixtures, and the window's for the one keyboard."""
    for item in items:
        file = item.path.relative_to(Path(__file__).parent)
        group = "window" if file.parts[0] == "ui" else str(file)
        item.add_marker(pytest.mark.xdist_group(group))
