"""The container: a zip file in which each part is JSON, beside the bytes of its arrays.

In NAME.json an array is {"$array": [dtype, shape, offset in NAME.bin]}, with the dtype written as
in a .npy file. It is read as a view of those bytes, so no code runs.
"""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from steelviz.formats.files import AnyPath
from steelviz.sim.data import limits
from steelviz.sim.data.limits import check_count

FORMAT = "steelviz run"
FORMAT_VERSION = 1

_ARRAY = "$array"
_ALIGNMENT = 8
_MOST_INFLATION = 1032  # deflate can do no better
_CHUNK = 2**24  # bytes; so that no one call takes long
_COPY = 2**20  # bytes; `tobytes` holds the GIL, where `join` gives it up

_descr = cache(dtype_to_descr)


class DamageError(ValueError):
    """A file is not what it claims to be. The message says how, in a few words."""


class Encoded(NamedTuple):
    text: str
    numbers: bytes


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise DamageError(otherwise)


@cache
def versions() -> dict[str, str]:
    """Return the versions of the packages on which the bits of a step depend."""
    return {name: version(name) for name in ("steelviz", "newton", "warp-lang")}


def folder_of(run: int, generation: int, branch: int | None = None) -> str:
    """Return the folder in the archive of a run's branch. Each generation is one model earlier."""
    folder = str(run) if branch is None else f"{run}/branches/{branch}"
    return f"{folder}/parents/{generation - 1}" if generation else folder


def encode(document: Any) -> Encoded:
    pieces: list[Any] = []
    end = 0

    def plain(value: Any) -> Any:
        nonlocal end
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else dict(value)
        gap = -end % _ALIGNMENT
        pieces.append(bytes(gap))
        flat, count = value.reshape(-1), _COPY // max(value.itemsize, 1)
        pieces.extend(flat[i : i + count].tobytes() for i in range(0, len(flat), count))
        end += gap + value.nbytes
        return {_ARRAY: (_descr(value.dtype), value.shape, end - value.nbytes)}

    text = json.dumps(document, default=plain, separators=(",", ":"), check_circular=False)
    return Encoded(text, b"".join(pieces))


def add_part(archive: ZipFile, name: str, part: Encoded) -> None:
    archive.writestr(f"{name}.json", part.text)
    archive.writestr(f"{name}.bin", part.numbers)


@contextmanager
def open_parts(path: AnyPath) -> Iterator["ArchiveParts"]:
    """Open an archive, after checking all its sizes against the limits and against the file."""
    size = Path(path).stat().st_size
    require(size, "it is empty")
    try:
        archive = ZipFile(path)
    except BadZipFile:
        raise DamageError("it is cut short, or is no zip archive") from None
    with archive:
        entries = archive.infolist()
        check_count("entries", len(entries), limits.ENTRIES)
        check_count("unpacked bytes", sum(e.file_size for e in entries), limits.UNPACKED_BYTES)
        packed = sum(entry.compress_size for entry in entries)
        require(packed <= size, "its entries claim more bytes than it has")
        for entry in entries:
            _check_entry(entry)
        yield ArchiveParts(archive)


class ArchiveParts(Mapping[str, Any]):
    """An archive's documents by name, read as they are asked for. Their arrays are read-only."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._entries = {entry.filename: entry for entry in archive.infolist()}

    def __contains__(self, name: object) -> bool:
        return f"{name}.json" in self._entries

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".json") for name in self._entries if name.endswith(".json"))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Any:
        for suffix in (".json", ".bin"):
            require(name + suffix in self._entries, f"{name}{suffix} is missing")
        text, numbers = self._entries[f"{name}.json"], self._entries[f"{name}.bin"]
        check_count(f"bytes of {text.filename}", text.file_size, limits.JSON_BYTES)
        room = np.empty(numbers.file_size, np.uint8)  # it takes no memory until it is filled
        frozen = room.data.toreadonly()
        end = 0

        def revived(entry: dict[str, Any]) -> Any:
            nonlocal end
            if not isinstance(entry.get(_ARRAY), list):
                return entry
            descr, shape, offset = entry[_ARRAY]
            dtype = _simple_dtype(descr) if isinstance(descr, str) else _dtype(descr)
            # In order and apart, so that a few bytes cannot stand for many arrays.
            fits = offset == end + -end % _ALIGNMENT and all(0 <= n < 2**31 for n in shape)
            end = offset + math.prod(shape) * dtype.itemsize
            if not fits or end > len(room):
                raise DamageError(f"an array of shape {shape} does not fit {numbers.filename}")
            return np.ndarray(shape, dtype, frozen, offset)

        content = bytearray(text.file_size)
        self._unpack(text, memoryview(content))
        try:
            document = json.loads(content, object_hook=revived)
        except RecursionError:
            raise DamageError(f"{text.filename} is nested too deep") from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise DamageError(f"{text.filename} is not JSON: {error}") from None
        limits.check_nesting(document)
        require(end == len(room), f"{numbers.filename} holds more than its arrays")
        self._unpack(numbers, room.data)
        return document

    def _unpack(self, entry: ZipInfo, room: memoryview) -> None:
        with self._archive.open(entry) as stream:
            for start in range(0, len(room), _CHUNK):
                chunk = room[start : start + _CHUNK]
                is_whole = stream.readinto(chunk) == len(chunk)  # type: ignore[attr-defined]
                require(is_whole, f"{entry.filename} is shorter than its header says")


def _check_entry(entry: ZipInfo) -> None:
    is_plain = entry.compress_type in (ZIP_STORED, ZIP_DEFLATED)
    require(is_plain, f"{entry.filename!r} is neither stored nor deflated")
    most = entry.compress_size * (_MOST_INFLATION if entry.compress_type else 1)
    require(entry.file_size <= most, f"{entry.filename!r} is shorter than its header says")


def _dtype(descr: Any) -> np.dtype[Any]:
    dtype = descr_to_dtype(_tuples(descr))
    require(not dtype.hasobject, "an array holds objects")
    require(dtype.itemsize and dtype.kind in "biufV", f"an array holds {dtype}, and no numbers")
    return dtype


_simple_dtype = cache(_dtype)


def _tuples(descr: Any) -> Any:
    """Turn a record dtype's fields and shapes, which JSON made into lists, back into tuples."""
    if isinstance(descr, str):
        return descr
    return [(name, _tuples(kind), *map(tuple, shape)) for name, kind, *shape in descr]
