"""Opens a USD stage from local files alone."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pxr import Tf, Usd, UsdUtils

from steelviz.sim.errors import InputError
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import fault

_REMOTE = re.compile(r"\s*(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_LINE = re.compile(r"(?::| line )(\d+)\b")


def open_stage(path: Path, notes: Notes) -> tuple[Usd.Stage, list[Path]]:
    """A copy in memory, and the files that it came from.

    USD shares a file's layer while anything holds it, and would not read the file again.
    """
    with quietly():
        try:
            stage = Usd.Stage.Open(str(path.absolute()))
        except Tf.ErrorException as error:
            raise _explained(path, error) from error
        errors = [" ".join(str(error).split()) for error in stage.GetCompositionErrors()]
        files = sorted(Path(layer.realPath) for layer in stage.GetUsedLayers() if layer.realPath)
        flat = stage.Flatten()
        del stage  # or an error's traceback would hold it
    if errors:
        hint = " Nothing is downloaded." if "://" in errors[0] else ""
        raise fault(path, errors[0] + hint)

    def local(asset: str) -> str:
        if not _REMOTE.match(asset):
            return asset
        notes.add(Kind.LOST, "Assets that are not on this computer.", asset)
        return ""

    UsdUtils.ModifyAssetPaths(flat, local)  # the importer would fetch a texture
    return Usd.Stage.Open(flat), [file for file in files if file.is_file()]


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Keep USD's warnings off the terminal. The list has them afterwards."""
    delegate, warnings = UsdUtils.CoalescingDiagnosticDelegate(), list[str]()
    try:
        yield warnings
    finally:
        warnings += (warning.commentary for warning in delegate.TakeUncoalescedDiagnostics())
        del delegate


def _explained(path: Path, error: Tf.ErrorException) -> InputError:
    cause = " ".join(error.args[0].commentary.split())
    cause = cause.replace(f"<{path.absolute()}>", "it").replace(str(path.absolute()), "")
    cause = re.sub(r"matching \S+ | in </>$", "", cause)  # the grammar's own names
    line = _LINE.search(cause)
    return fault(path, re.sub(r"^[:\d\s]+", "", cause), line[1] if line else None)
