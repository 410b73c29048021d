"""Opens a USD file's layers one by one, and refuses what would compose without end."""

import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pxr import Sdf, Tf

from steelviz.formats.files import check_readable
from steelviz.formats.lookup import is_file
from steelviz.sim.data import limits
from steelviz.sim.errors import InputError
from steelviz.sources.robots.text import as_plain_utf8, check_count, fault, read_text
from steelviz.sources.robots.usd.layer_check import LayerChecker

_BINARY = b"PXR-USDC"
_LINE = re.compile(r"(?::| line )(\d+)\b")
_GRAMMAR_NAMES = re.compile(r"matching \S+ |pxrInternal.*> (?=at )| in </>$")
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"([{")], _DEPTH_CHANGE[list(b")]}")] = 1, -1


class Layers:
    """Holds a stage's checked layers open until `close`, so that USD composes from them."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._open: dict[str, Sdf.Layer] = {}
        self._prims: dict[tuple[str, Sdf.Path], int] = {}
        self._checker = LayerChecker()

    def open(self) -> Sdf.Layer:
        name = os.path.normpath(self._path.absolute())
        self._count(name, Sdf.Path.absoluteRootPath)
        return self._open[name]

    def close(self) -> None:
        self._open.clear()
        self._checker.close()

    def _count(self, name: str, top: Sdf.Path) -> int:
        """Count the prims at and under `top`, with those of their references. USD reports cycles.

        No local holds a layer: a traceback would keep it open, and hide the mended file.
        """
        if name not in self._open:
            self._open[name] = _opened(Path(name), self._checker)
        if (name, top) not in self._prims:
            self._prims[name, top] = 0
            total = sum(self._count_in(name, sub, top) for sub in self._open[name].subLayerPaths)
            waiting = list(filter(None, [self._open[name].GetPrimAtPath(top)]))
            while waiting:
                prim = waiting.pop()
                waiting += prim.nameChildren
                total += 1 + sum(self._count_in(name, *target) for target in _targets(prim))
                check_count(self._path, "prims", total, limits.ROBOT_PRIMS)
            self._prims[name, top] = total
        return self._prims[name, top]

    def _count_in(self, name: str, asset: str, top: Sdf.Path) -> int:
        if asset:
            name = os.path.normpath(Path(name).parent / asset)
            if not (is_file(Path(name)) and Sdf.FileFormat.FindByExtension(name)):
                return 0  # USD says what it cannot open, if the stage needs it
        return self._count(name, Sdf.Path.absoluteRootPath if top.isEmpty else top)


def _targets(prim: Sdf.PrimSpec) -> Iterator[tuple[str, Sdf.Path]]:
    for arcs in (prim.referenceList, prim.payloadList):
        yield from ((arc.assetPath, arc.primPath) for arc in arcs.GetAddedOrExplicitItems())


def _opened(path: Path, checker: LayerChecker) -> Sdf.Layer:
    check_readable(path, limits.UNPACKED_BYTES)
    suffix, plain, binaries = path.suffix.lower(), None, []
    if suffix == ".usdz":
        binaries = [f"{path}[{name}]" for name in _binaries_in_archive(path)]
    elif _is_binary(path):
        binaries = [str(path)]
    elif suffix in (".usd", ".usda"):
        _check_nesting(path)
        plain = as_plain_utf8(path)
    for binary in binaries:
        if complaint := checker.complaint(binary, path.stat().st_size):
            raise fault(path, complaint)
    try:
        if plain is None:
            layer = Sdf.Layer.FindOrOpen(str(path))
        else:
            layer = Sdf.Layer.New(Sdf.FileFormat.FindById("usda"), str(path))
            layer.ImportFromString(plain.decode())
    except Tf.ErrorException as error:
        layer = None
        raise explained(path, error) from error
    if not layer:
        raise fault(path, "it holds no layer that USD can read")
    return layer


def explained(path: Path, error: Tf.ErrorException) -> InputError:
    """Turn the first of USD's errors into an `InputError`, without the names of USD's own code."""
    cause = " ".join(error.args[0].commentary.split())
    cause = cause.replace(f"<{path.absolute()}>", "it").replace(str(path.absolute()), "")
    cause = _GRAMMAR_NAMES.sub("", cause).replace("Failed verification", "it is damaged")
    line = _LINE.search(cause)
    return fault(path, re.sub(r"^[:\d\s]+", "", cause), line[1] if line else None)


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_BINARY)) == _BINARY


def _check_nesting(path: Path) -> None:
    """Refuse a text layer that is nested so deeply that USD's parser would run out of stack."""
    changes = _DEPTH_CHANGE[np.frombuffer(read_text(path).encode(), np.uint8)]
    depth = int(changes[changes != 0].cumsum().max(initial=0))
    check_count(path, "levels of nesting", depth, limits.ROBOT_NESTING)


def _binaries_in_archive(path: Path) -> list[str]:
    """Check a USDZ, and return the names of its layers that may be binary.

    It is read in place, so no entry can be larger than the file.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise fault(path, "it is not a whole ZIP archive, as a USDZ must be") from error
    if not entries:
        raise fault(path, "the archive is empty")
    if entries[0].compress_type != zipfile.ZIP_STORED:
        raise fault(path, "it is compressed, which USDZ forbids; pack it with `usdzip`")
    if max(entry.compress_size for entry in entries) > path.stat().st_size:
        raise fault(path, "its header claims more bytes than the file has")
    return [e.filename for e in entries if e.filename.lower().endswith((".usd", ".usdc"))]
