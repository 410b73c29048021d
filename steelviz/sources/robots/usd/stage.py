"""Opens a USD stage from local files alone."""

import re
from pathlib import Path

from pxr import Sdf, Tf, Usd, UsdUtils

from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.text import fault

_REMOTE = re.compile(r"\s*(?!file:)[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_CAUSE = re.compile(r"at line \d+ in file \S+ : '(.*?)'\s*(?:\n\s*Error in|\Z)", re.DOTALL)
_LINE = re.compile(r"(?::| line )(\d+)\b")


def open_stage(path: Path, notes: Notes) -> Usd.Stage:
    diagnostics = UsdUtils.CoalescingDiagnosticDelegate()  # keeps USD's warnings off the terminal
    try:
        # A layer of its own: USD would hand back the one that it read before the last save.
        layer = Sdf.Layer.FindOrOpen(str(path.absolute()))
        if layer is None:
            raise fault(path, "USD cannot read it")
        stage = Usd.Stage.Open(layer)
        stage.Reload()
    except Tf.ErrorException as error:
        found = _CAUSE.search(str(error))
        cause = " ".join((found[1] if found else str(error)).split())
        cause = cause.replace(str(path.absolute()), "")
        line = _LINE.search(cause)
        raise fault(path, re.sub(r"^[:\d\s]+", "", cause), line[1] if line else None) from error
    finally:
        diagnostics.TakeUncoalescedDiagnostics()
    for error in stage.GetCompositionErrors():
        raise fault(path, f"{' '.join(str(error).split())} Nothing is downloaded.")

    def local(asset: str) -> str:
        if not _REMOTE.match(asset):
            return asset
        notes.add(Kind.LOST, "Assets that are not on this computer.", asset)
        return ""

    for used in stage.GetUsedLayers():  # in memory only; the importer would fetch a texture
        UsdUtils.ModifyAssetPaths(used, local)
    return stage


def files_of(stage: Usd.Stage) -> list[Path]:
    paths = (Path(layer.realPath) for layer in stage.GetUsedLayers() if layer.realPath)
    return sorted(path for path in paths if path.is_file())
