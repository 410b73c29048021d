"""Finds the bodies, joints or shapes that a signal's label names, in one world or in all."""

import re
from collections.abc import Sequence
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry, Ints
from steelviz.sim.data.world_labels import copies_of, original
from steelviz.sim.errors import InputError
from steelviz.sim.settings.overrides import matching
from steelviz_solver.option import suggest

Indices = NDArray[np.intp]

_IN_WORLD = re.compile(r"(.*)@([0-9]{1,9})", re.DOTALL)
_TABLES: WeakKeyDictionary[Geometry, dict[str, "LabelTable"]] = WeakKeyDictionary()


def split_world(label: str) -> tuple[str, int | None]:
    """Split `knee@7` into `knee` and 7."""
    found = _IN_WORLD.fullmatch(label)
    return (found[1], int(found[2])) if found else (label, None)


def check_world(world: int, count: int) -> None:
    if not 0 <= world < count:
        raise InputError(f"there is no world {world}; the last is {count - 1}")


class LabelTable:
    """Looks up bodies, joints or shapes by label.

    A part's stem is its label without the suffix that tells it from its copies.
    """

    def __init__(self, kind: str, labels: Sequence[str], worlds: Ints, geometry: Geometry) -> None:
        self.kind, self.labels, self.worlds = kind, labels, worlds
        self._world_count = geometry.world_count
        self._index = {label: i for i, label in enumerate(labels)}
        copies = copies_of(geometry)
        each = len(labels) // copies or 1
        self.stems = [
            original(label, copies).removesuffix(f"#{i % each}") for i, label in enumerate(labels)
        ]
        numbers = {stem: i for i, stem in enumerate(dict.fromkeys(self.stems))}
        self._distinct = list(numbers)
        self._numbers = np.array([numbers[stem] for stem in self.stems], np.intp)

    def __contains__(self, label: str) -> bool:
        return label in self._index

    def named(self, stem: str, world: int) -> list[int]:
        """The parts of one world that have just this stem."""
        return self._by_stem.get((stem, world)) or self._by_stem.get((stem, -1), [])

    @cached_property
    def names(self) -> list[str]:
        """The labels as signals show them: `knee@7` where a script's model has `knee#93`."""

        def name(index: int, stem: str, world: int) -> str:
            is_alone = self._by_stem[stem, world] == [index] and f"{stem}@{world}" not in self
            is_numbered = world >= 0 and self.labels[index] == f"{stem}#{index}"
            return f"{stem}@{world}" if is_numbered and is_alone else self.labels[index]

        return list(map(name, range(len(self.labels)), self.stems, self.worlds.tolist()))

    @cached_property
    def _by_stem(self) -> dict[tuple[str, int], list[int]]:
        parts: dict[tuple[str, int], list[int]] = {}
        for index, key in enumerate(zip(self.stems, self.worlds.tolist(), strict=True)):
            parts.setdefault(key, []).append(index)
        return parts

    def is_pattern(self, label: str) -> bool:
        return "*" in label and label not in self and split_world(label)[0] not in self._distinct

    def search(self, label: str, world: int | None = None) -> Indices:
        """Return the indices that a label or pattern names, in the model's order.

        `world` applies where the label has no `@world` of its own.
        """
        if label in self:
            return np.array([self._index[label]], np.intp)
        stem, own = split_world(label)
        if own is None or label in self._distinct:
            stem = label
        else:
            check_world(world := own, self._world_count)
        chosen = matching(self._distinct, stem.removesuffix("@*"))[self._numbers]
        if stem.endswith("@*") and stem[:-2] in self and np.count_nonzero(chosen) <= 1:
            chosen = self._twins(self._index[stem[:-2]])  # each world names its parts differently
        if world is not None:
            chosen &= (self.worlds == world) | (self.worlds < 0)
        return np.flatnonzero(chosen)

    def _twins(self, index: int) -> NDArray[np.bool_]:
        """Return a mask of the parts that have the same place in their worlds as this one."""
        order = np.argsort(self.worlds, kind="stable")
        places = np.empty(len(order), np.intp)
        places[order] = np.arange(len(order)) - self.worlds[order].searchsorted(self.worlds[order])
        return np.asarray(
            (places == places[index]) & ((self.worlds < 0) == (self.worlds[index] < 0))
        )

    def find(self, label: str, world: int | None = None) -> Indices:
        """Return what `search` does, but raise `InputError` if the label names nothing."""
        if not len(found := self.search(label, world)):
            hint = suggest(split_world(label)[0], self._distinct)
            raise InputError(f"there is no {self.kind} {label!r}{hint}")
        return found


def labels_in(geometry: Geometry, kind: str) -> LabelTable:
    """Return the cached label table of each "body", "joint", "shape" or "tendon"."""
    tables = _TABLES.setdefault(geometry, {})
    if kind not in tables:
        worlds = np.append(geometry.bodies.world, -1).astype(np.int32)
        parts: dict[str, tuple[Sequence[str], Ints]] = {
            "body": (geometry.bodies.label, np.arange(len(worlds) - 1, dtype=np.int32)),
            "joint": (geometry.joints.label, geometry.joints.child),
            "shape": (geometry.shapes.label, geometry.shapes.body),
            "tendon": (geometry.tendons.label, geometry.tendons.body),
        }
        labels, bodies = parts[kind]
        tables[kind] = LabelTable(kind, labels, worlds[bodies], geometry)
    return tables[kind]
