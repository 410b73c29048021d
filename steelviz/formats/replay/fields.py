"""The objects of a JSON document, read with their types checked."""

import base64
import json
import math
from collections.abc import Iterator
from typing import Any, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Floats, Ints
from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest

T = TypeVar("T")

_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "an object",
}
_LARGEST = float(np.finfo(np.float32).max)
_LETTERS_AT_ONCE = 2**18  # of base64; between two pieces, other threads get their turn


class Fields:
    """Reads the typed fields of a JSON object. A null counts as a missing key.

    An error names the place, as in "variants[2].shapes[0].b".
    """

    def __init__(self, values: object, place: str) -> None:
        if not isinstance(values, dict):
            raise InputError(f"{place} must be an object, not {shown(values)}")
        self.values: dict[str, Any] = values
        self.place = place

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def refuse(self, key: str, complaint: str) -> NoReturn:
        raise InputError(f"{self._place_of(key)} {complaint}")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        if key not in self:
            if default is None:
                for name in self.values:
                    if name != key and (hint := suggest(name, [key])):
                        self.refuse(name, f"is not a key{hint}")
                self.refuse(key, "is missing")
            return default
        value: Any = self.values[key]
        if kind is int and type(value) is float and value.is_integer():
            value = int(value)  # JSON has one kind of number
        if type(value) not in ((int, float) if kind is float else (kind,)):
            self.refuse(key, f"must be {_KINDS[kind]}, not {shown(value)}")
        return cast(T, value)

    def text(self, key: str, default: str | None = None) -> str:
        return encodable(self.get(key, str, default))

    def whole(self, key: str, low: int, high: int, default: int | None = None) -> int:
        if not low <= (value := self.get(key, int, default)) <= high:
            self.refuse(key, f"must be from {low:,} to {high:,}, not {shown(value)}")
        return value

    def number(self, key: str, low: float, high: float, default: float | None = None) -> float:
        if not low <= (value := self.get(key, float, default)) <= high:
            self.refuse(key, f"must be from {low:g} to {high:g}, not {shown(value)}")
        return value

    def child(self, key: str) -> "Fields":
        """Return the object under a key, or an empty one if there is none."""
        return Fields(self.get(key, dict, {}), self._place_of(key))

    def children(self, key: str) -> Iterator["Fields"]:
        for index, item in enumerate(self.get(key, list)):
            yield Fields(item, f"{self._place_of(key)}[{index}]")

    def sized(self, key: str, count: int, each: str) -> list[Any]:
        items = self.get(key, list)
        if len(items) != count:
            self.refuse(key, f"has {len(items):,} entries, and {count:,} {each} need one each")
        return items

    def floats(self, key: str, columns: int, rows: int | None = None) -> Floats:
        """Read a flat list of finite numbers as a table with so many columns."""
        numbers = self._table(key, -_LARGEST, _LARGEST, "finite numbers", columns)
        if rows is not None and len(numbers) != rows:
            self.refuse(key, f"must hold {rows * columns:,} numbers, not {numbers.size:,}")
        return numbers.astype(np.float32)

    def triangles(self, key: str, corners: int) -> Ints:
        wanted = f"indices below {corners:,}"
        indices = self._table(key, 0, corners - 1, wanted, 3)
        if (indices % 1.0).any():
            self.refuse(key, "must hold whole numbers")
        return indices.astype(np.int32)

    def frames(self, key: str, shape: tuple[int, int, int], of: str) -> Floats:
        """Read an array of float32 from base64.

        Its length is checked before anything is allocated.
        """
        text, size = self.get(key, str), 4 * math.prod(shape)
        if (held := len(text) * 3 // 4 - text[-2:].count("=")) != size:
            needs = f"{shape[0]:,} frames of {shape[1]:,} {of} need {size:,}"
            self.refuse(key, f"holds {max(held, 0):,} bytes, and {needs}")
        starts = range(0, len(text), _LETTERS_AT_ONCE)
        try:
            data = [base64.b64decode(text[i : i + _LETTERS_AT_ONCE], validate=True) for i in starts]
            return np.frombuffer(b"".join(data), dtype="<f4").reshape(shape)
        except ValueError:
            self.refuse(key, "is not base64")

    def _table(
        self, key: str, low: float, high: float, wanted: str, columns: int
    ) -> NDArray[np.float64]:
        items = self.get(key, list)
        for item in items:
            if type(item) not in (int, float) or not low <= item <= high:
                self.refuse(key, f"must hold {wanted}, not {shown(item)}")
        if len(items) % columns:
            self.refuse(key, f"must hold its numbers in sets of {columns}, and has {len(items):,}")
        return np.array(items, dtype=np.float64).reshape(-1, columns)

    def _place_of(self, key: str) -> str:
        name = key if key.isidentifier() else shown(key)
        return f"{self.place}.{name}" if self.place else name


def shown(value: object) -> str:
    """A value as the file has it, on one short line."""
    if isinstance(value, list | dict):
        return _KINDS[type(value)]
    text = json.dumps(value[:40] if isinstance(value, str) else value)
    return text if len(text) <= 40 else f"{text[:39]}…"


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can spell and no encoding can write."""
    return text.encode(errors="replace").decode()
