"""What all tests share: a quiet Warp, repeatable property tests, and the shared folder."""

from pathlib import Path

import pytest
from hypothesis import settings

from steelviz.sim.device import start_warp

start_warp()

# No deadline: the first example of a test may have to wait for a kernel to compile.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared, which is absent")
    return folder
