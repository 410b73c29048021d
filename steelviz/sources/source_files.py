"""Lists the files that a source is read from, and refuses to write over them."""

import os
from collections.abc import Iterable
from pathlib import Path

from steelviz.formats.files import AnyPath
from steelviz.formats.outputs import check_not_read
from steelviz.formats.saved import SUFFIX
from steelviz.sim.errors import InputError
from steelviz.sources.robots.formats import SUFFIXES
from steelviz_scenes import Scene

_KINDS = {
    **dict.fromkeys(SUFFIXES, "a robot"),
    ".py": "a script",
    SUFFIX: "a saved run",
}


def files_of(scene: Scene | None) -> list[Path]:
    """Return the file of a robot, scene or script, with its includes, meshes and modules."""
    return [] if scene is None else list(scene.files)


def check_output(
    what: str, path: AnyPath, inputs: Iterable[AnyPath], saves_runs: bool = False
) -> None:
    """Refuse an output over one of `inputs`, or under a name that stands for a source.

    Runs may be saved back to the file that they came from.
    """
    if saves_runs:
        inputs = [read for read in inputs if Path(read).suffix.lower() != SUFFIX]
    check_not_read(what, path, inputs)
    for name in (Path(path), Path(os.path.realpath(path))):
        suffix = name.suffix.lower()
        if suffix in _KINDS and not (saves_runs and suffix == SUFFIX):
            raise InputError(
                f"{what} cannot write {str(name)!r}: that is the name of {_KINDS[suffix]}"
            )
