"""Turns messages into MessagePack and back, and leaves out what the other end has already.

Either end may be someone else's, so a decoder builds nothing but numbers, texts, containers,
arrays of numbers, and the types in its table. A node is a scalar, or a list that starts with a tag.
"""

import dataclasses
import itertools
import weakref
import zlib
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path, PurePath
from typing import Any, cast, get_args, get_origin, get_type_hints

import msgpack
import numpy as np

from steelviz.protocol.arrays import pack_array, unpack_array

_SAME = ()  # the node for a value that is as it was in the message before
_NOTHING: Any = object()  # in place of the value before, where there is none
_SCALARS = (bool, int, float, str, type(None))
_SCALAR_TYPES = {kind.__name__: kind for kind in _SCALARS}  # an option holds its type as a value
_SEQUENCES = {"tuple": tuple, "list": list, "frozenset": frozenset}
_TEXT_ERRORS = "surrogatepass"  # a file's name need not be valid UTF-8


class ProtocolError(Exception):
    """The other end has sent something that is not a message."""


class TypeTable:
    """The dataclasses, named tuples and enums that `roots` are made of, by their annotations.

    An object of a `shared` type never changes and may be large, so it is sent only once.
    """

    def __init__(self, roots: Iterable[object], shared: Iterable[type] = ()) -> None:
        self.by_name: dict[str, type] = {}
        self.fields: dict[type, tuple[str, ...]] = {}
        self.shared = frozenset(shared)
        for root in roots:
            self._add(root)

    @property
    def digest(self) -> str:
        """Two checkouts of one version differ in this if their messages do."""
        types = sorted((kind.__name__, names) for kind, names in self.fields.items())
        return f"{zlib.crc32(repr(types).encode()):08x}"

    def _add(self, hint: Any) -> None:
        for part in get_args(hint):
            self._add(part)
        kind = get_origin(hint) or hint
        if not isinstance(kind, type) or kind in self.fields:
            return
        if dataclasses.is_dataclass(kind):
            names = tuple(field.name for field in dataclasses.fields(kind) if field.init)
        elif issubclass(kind, Enum) or hasattr(kind, "_fields"):
            names = getattr(kind, "_fields", ())
        else:
            return
        if self.by_name.setdefault(kind.__name__, kind) is not kind:
            raise TypeError(f"two types in the messages are named {kind.__name__}")
        self.fields[kind] = names
        hints = get_type_hints(kind) if names else {}
        for part in (*(hints[name] for name in names), *getattr(kind, "__orig_bases__", ())):
            self._add(part)


class Encoder:
    """Its messages must all reach one `Decoder`, in their order."""

    def __init__(self, table: TypeTable) -> None:
        self._table = table
        self._numbers = itertools.count()
        self._sent: weakref.WeakKeyDictionary[object, int] = weakref.WeakKeyDictionary()
        self._new: dict[object, int] = {}  # shared objects in the message that is being encoded
        self._freed: deque[int] = deque()

    def encode(self, message: object, before: object = _NOTHING) -> bytes:
        """Only what differs from `before` is written. An unlisted type raises `TypeError`."""
        try:
            node = self._pack(message, before)
            for shared, number in self._new.items():
                self._sent[shared] = number
                weakref.finalize(shared, self._freed.append, number)
        finally:
            self._new = {}
        freed = [self._freed.popleft() for _ in range(len(self._freed))]
        return bytes(msgpack.packb((node, freed), unicode_errors=_TEXT_ERRORS))

    def _pack(self, value: Any, before: Any) -> Any:
        if value is before:
            return _SAME
        kind = type(value)
        if kind in _SCALARS:
            if value and kind is type(before) and value == before:  # 0.0 is not -0.0
                return _SAME
            return ("int", hex(value)) if kind is int and value.bit_length() > 63 else value
        if kind in self._table.fields:
            return self._pack_listed(kind, value, before)
        if isinstance(value, np.ndarray):
            node = pack_array(value, before)
            return ("array", *node) if node else _SAME
        if kind in _SEQUENCES.values():
            return self._pack_sequence(value, before)
        if isinstance(value, Mapping):
            return self._pack_mapping(value, before)
        return self._pack_other(value)

    def _pack_listed(self, kind: type, value: Any, before: Any) -> Any:
        if isinstance(value, Enum):
            return kind.__name__, value.name
        if kind not in self._table.shared:
            return self._pack_fields(kind, value, before)
        if (number := self._sent.get(value, self._new.get(value))) is not None:
            return "shared", number
        number = self._new[value] = next(self._numbers)
        return "shared", number, self._pack_fields(kind, value, _NOTHING)

    def _pack_fields(self, kind: type, value: Any, before: Any) -> Any:
        names = self._table.fields[kind]
        if type(before) is not kind:
            return kind.__name__, *(self._pack(getattr(value, n), _NOTHING) for n in names)
        nodes = [self._pack(getattr(value, name), getattr(before, name)) for name in names]
        return (kind.__name__, *nodes) if _has_news(nodes) else _SAME

    def _pack_sequence(self, value: Any, before: Any) -> Any:
        kind = type(value)
        is_comparable = type(before) is kind and kind is not frozenset
        nodes = list(map(self._pack, value, _padded(before if is_comparable else ())))
        is_same = is_comparable and len(value) == len(before) and not _has_news(nodes)
        return _SAME if is_same else (kind.__name__, *nodes)

    def _pack_mapping(self, value: Mapping[Any, Any], before: Any) -> Any:
        old = before if isinstance(before, Mapping) else {}
        keys = self._pack_sequence(tuple(value), tuple(old))
        nodes = [self._pack(item, old.get(key, _NOTHING)) for key, item in value.items()]
        is_same = old is before and not _has_news([keys, *nodes])
        return _SAME if is_same else ("dict", keys, *nodes)

    def _pack_other(self, value: Any) -> Any:
        """A user's own subclass, as of `Option` or `str`, goes as the type that it extends."""
        if isinstance(value, np.generic):
            return self._pack(value.item(), _NOTHING)
        if isinstance(value, PurePath):
            return "path", str(value)
        if isinstance(value, range):
            return "range", value.start, value.stop, value.step
        if isinstance(value, type) and issubclass(value, np.generic):
            value = type(value().item())
        if isinstance(value, type) and value in _SCALARS:
            return "type", value.__name__
        for kind in type(value).__mro__:
            if kind in self._table.fields:
                return self._pack_fields(kind, value, _NOTHING)
            if kind in _SCALARS:
                return (
                    str.__str__(value)
                    if kind is str
                    else self._pack(cast(Any, kind)(value), _NOTHING)
                )
        raise TypeError(f"a message cannot hold a {type(value).__name__}")


class Decoder:
    def __init__(self, table: TypeTable) -> None:
        self._table = table
        self._shared: dict[int, object] = {}

    def decode(self, data: bytes, before: object = _NOTHING) -> object:
        """`before` is what was decoded of the message that the encoder compared this one with.

        What has not changed is the very object that it was in `before`.
        """
        try:
            node, freed = msgpack.unpackb(data, use_list=False, unicode_errors=_TEXT_ERRORS)
            message = self._unpack(node, before)
            for number in freed:
                del self._shared[number]
        except Exception as error:  # a constructor may raise anything at fields that do not fit
            raise ProtocolError(f"{type(error).__name__}: {error}") from error
        return message

    def _unpack(self, node: Any, before: Any) -> Any:
        if type(node) in _SCALARS:
            return node
        if type(node) is not tuple or (node == _SAME and before is _NOTHING):
            raise ValueError("this is no value")
        if node == _SAME:
            return before
        tag, *parts = node
        if kind := self._table.by_name.get(tag):
            if issubclass(kind, Enum):
                return kind[parts[0]]
            pairs = zip(self._table.fields[kind], parts, strict=True)
            old = before if type(before) is kind else None
            return kind(
                **{
                    name: self._unpack(part, _NOTHING if old is None else getattr(old, name))
                    for name, part in pairs
                }
            )
        if sequence := _SEQUENCES.get(tag):
            olds = _padded(before if type(before) in (tuple, list) else ())
            return sequence(map(self._unpack, parts, olds))
        return self._unpack_other(tag, parts, before)

    def _unpack_other(self, tag: str, parts: list[Any], before: Any) -> Any:
        match tag, parts:
            case "array", _:
                return unpack_array(*parts, before=before)
            case "dict", [keys, *nodes]:
                old = before if type(before) is dict else {}
                pairs = zip(self._unpack(keys, tuple(old)), nodes, strict=True)
                return {key: self._unpack(node, old.get(key, _NOTHING)) for key, node in pairs}
            case "shared", [number, *definition]:
                if definition:
                    self._shared[number] = self._unpack(definition[0], _NOTHING)
                return self._shared[number]
            case "path", [text]:
                return Path(text)
            case "range", _:
                return range(*parts)
            case "type", [name]:
                return _SCALAR_TYPES[name]
            case "int", [digits]:
                return int(digits, 16)
        raise ValueError(f"there is no type {tag!r}")


def _has_news(nodes: Sequence[object]) -> bool:
    return nodes.count(_SAME) < len(nodes)


def _padded(values: Iterable[object]) -> Iterable[object]:
    return itertools.chain(values, itertools.repeat(_NOTHING))
