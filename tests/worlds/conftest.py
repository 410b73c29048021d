import pytest

from script_files import TRAINING, write_script
from steelviz.sources.opening import open_source


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    """The run of a script with 12 worlds, at its end."""
    [run] = open_source(write_script(tmp_path_factory.mktemp("training"), TRAINING), device="cpu")
    return run
