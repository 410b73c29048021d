"""The container: a zip file in which each part is JSON, beside the bytes of its arrays.

In NAME.json an array is {"$array": [dtype, shape, offset in NAME.bin]}, with the dtype written as
in a .npy file. It is read as a view of those bytes, so no code runs.
"""

import json
from functools import cache
from importlib.metadata import version
from typing import Any
from zipfile import ZipFile

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

FORMAT = "steelviz run"
FORMAT_VERSION = 1

_ARRAY = "$array"
_ALIGNMENT = 8


@cache
def versions() -> dict[str, str]:
    """Of the packages on which the bits of a step depend."""
    return {name: version(name) for name in ("steelviz", "newton", "warp-lang")}


class Folder:
    """The parts whose names begin alike."""

    def __init__(self, archive: ZipFile, prefix: str = "") -> None:
        self._archive, self._prefix = archive, prefix
        self._names = set(archive.namelist())

    def __contains__(self, name: str) -> bool:
        return f"{self._prefix}{name}.json" in self._names

    def write(self, name: str, document: Any) -> None:
        numbers = bytearray()

        def plain(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                return dict(value)
            numbers.extend(bytes(-len(numbers) % _ALIGNMENT))
            place = {_ARRAY: [dtype_to_descr(value.dtype), value.shape, len(numbers)]}
            numbers.extend(value.tobytes())
            return place

        self._archive.writestr(
            f"{self._prefix}{name}.json", json.dumps(document, default=plain, separators=(",", ":"))
        )
        self._archive.writestr(f"{self._prefix}{name}.bin", numbers)

    def read(self, name: str) -> Any:
        """Its arrays are read-only."""
        numbers = self._archive.read(f"{self._prefix}{name}.bin")

        def revived(entry: dict[str, Any]) -> Any:
            if not isinstance(entry.get(_ARRAY), list):
                return entry
            descr, shape, offset = entry[_ARRAY]
            return np.ndarray(shape, _checked(descr_to_dtype(_tuples(descr))), numbers, offset)

        return json.loads(self._archive.read(f"{self._prefix}{name}.json"), object_hook=revived)


def _tuples(descr: Any) -> Any:
    """JSON has made lists of the fields of a record, and of their shapes."""
    if isinstance(descr, str):
        return descr
    return [(name, _tuples(kind), *map(tuple, shape)) for name, kind, *shape in descr]


def _checked(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.hasobject:
        raise ValueError("an array holds objects")
    return dtype
