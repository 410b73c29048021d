"""Opens a USD stage from local files alone."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pxr import Tf, Usd, UsdUtils

from steelviz.formats.lookup import is_file
from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import fault
from steelviz.sources.robots.usd.layers import Layers, explained

_REMOTE = re.compile(r"\s*(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def open_stage(path: Path, notes: Notes) -> tuple[Usd.Stage, list[Path]]:
    """Return a flattened copy of the stage in memory, and the files that it came from.

    USD shares a file's layer while anything holds it, and would not read the file again.
    """
    with quietly(), closing(Layers(path)) as layers:
        try:
            stage = Usd.Stage.Open(layers.open())
            errors = [" ".join(str(error).split()) for error in stage.GetCompositionErrors()]
            files = sorted(Path(layer.identifier) for layer in stage.GetUsedLayers())
            flat = stage.Flatten()
        except Tf.ErrorException as error:
            raise explained(path, error) from error
        finally:
            stage = None  # or an error's traceback would hold it
    if errors:
        hint = " Nothing is downloaded." if re.search(r"@\w{2,}:/", errors[0]) else ""
        raise fault(path, re.sub(r",@anon:\S*?@", "", errors[0]) + hint)

    def local(asset: str) -> str:
        if not _REMOTE.match(asset):
            return asset
        notes.add(Kind.LOST, "Assets that are not on this computer.", asset)
        return ""

    UsdUtils.ModifyAssetPaths(flat, local)  # the importer would fetch a texture
    return Usd.Stage.Open(flat), [file for file in files if is_file(file)]


@contextmanager
def quietly() -> Iterator[list[str]]:
    """Keep USD's warnings off the terminal, and put them into the yielded list on exit."""
    delegate, warnings = UsdUtils.CoalescingDiagnosticDelegate(), list[str]()
    try:
        yield warnings
    finally:
        warnings += (warning.commentary for warning in delegate.TakeUncoalescedDiagnostics())
        del delegate
