"""The table of the files that can be a controller."""

from collections.abc import Callable
from pathlib import Path

from steelviz.formats.controller_files import is_controller
from steelviz.formats.files import AnyPath, check_readable
from steelviz.formats.suffixes import POLICIES, TABLES
from steelviz.sim.errors import InputError
from steelviz.sources.controllers.controller import Controller
from steelviz.sources.controllers.policy.policy import read_policy
from steelviz.sources.controllers.python_file import read_python
from steelviz.sources.controllers.target_table import read_targets
from steelviz.sources.replays import refuse_replay
from steelviz.sources.scripts import is_script

_READERS: dict[str, Callable[[Path], Controller]] = {
    ".py": read_python,
    **dict.fromkeys(POLICIES, read_policy),
    **dict.fromkeys(TABLES, read_targets),
}


def check_controller(path: AnyPath, source: str) -> None:
    """Raise `InputError` for a controller that can be refused without loading it."""
    refuse_replay(source, "a controller")
    if is_script(source):
        raise InputError(f"{Path(source).name} is a script, which is its own controller")
    if Path(path).suffix.lower() not in _READERS:
        raise InputError(
            f"{Path(path).name} cannot be a controller, which is a .py file, a policy's .yaml or "
            ".onnx, or a .csv of targets"
        )
    check_readable(path)


def refuse_controller(source: str) -> None:
    """Raise `InputError` if what is named as a source is a controller."""
    if is_controller(source):
        raise InputError(
            f"{Path(source).name} is a controller, which needs a robot or a scene: "
            "give it with --controller, or with File ▸ Attach controller"
        )


def read_controller(path: AnyPath) -> Controller:
    return _READERS[Path(path).suffix.lower()](Path(path))
