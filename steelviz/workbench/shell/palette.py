"""What the command palette offers of the open source, and how it ranks what was typed."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from steelviz.protocol.state import VariantState
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.search import matches

MOST_FOUND = 100
_BETWEEN_WORDS = re.compile(r"[\W_]+")


class Kind(IntEnum):
    """Of two equally good matches, the earlier kind comes first."""

    PANEL = 0
    ACTION = 1
    BODY = 2
    JOINT = 3
    SHAPE = 4
    OPTION = 5
    SIGNAL = 6
    SCENE = 7
    MANUAL = 8


class Entry(NamedTuple):
    kind: Kind
    title: str
    go: Callable[[], object]
    detail: str = ""  # shown beside it: a key, a value or a unit
    keywords: str = ""  # searched, and not shown
    is_enabled: bool = True


def search(query: str, entries: Iterable[Entry]) -> list[Entry]:
    """Return the best entries that have every word, in their title, their kind or their keywords.

    With no words, these are the panels and the actions.
    """

    def rank(entry: Entry) -> tuple[bool, int, Kind, int]:
        own = _words(entry.title)
        tests = (
            own == words,
            all(any(word.startswith(typed) for word in own) for typed in words),
            matches(query, entry.title),
            matches(query, entry.title, entry.kind.name),
            True,
        )
        # The manual has a heading for most things, and the thing itself is what is wanted.
        closeness = tests.index(True) + (3 if entry.kind is Kind.MANUAL else 0)
        return not entry.is_enabled, closeness, entry.kind, len(entry.title)

    if not query.strip():
        return [entry for entry in entries if entry.kind <= Kind.ACTION and entry.is_enabled]
    words = _words(query)
    found = (each for each in entries if matches(query, each.title, each.kind.name, each.keywords))
    return sorted(found, key=rank)[:MOST_FOUND]


def parts(variant: VariantState, world: int) -> Iterator[tuple[Kind, str, Selection]]:
    """Yield the bodies, joints and colliding shapes of one world, and those that all share."""
    bodies, joints = variant.frame.geometry.bodies, variant.frame.geometry.joints
    is_listed = (bodies.world == world) | (bodies.world < 0)
    for body in np.flatnonzero(is_listed):
        yield Kind.BODY, bodies.label[body], Selection(bodies.label[body])
    for joint in np.flatnonzero(is_listed[joints.child]):
        label = joints.label[joint]
        yield Kind.JOINT, label, Selection(bodies.label[joints.child[joint]], joint=label)
    shapes = variant.frame.geometry.shapes
    solid = np.flatnonzero(shapes.collides[: len(shapes.label)])
    for shape in solid[np.append(is_listed, True)[shapes.body[solid]]]:
        label, owner = shapes.label[shape], shapes.body[shape]
        yield Kind.SHAPE, label, Selection(bodies.label[owner] if owner >= 0 else None, shape=label)


def _words(text: str) -> list[str]:
    return _BETWEEN_WORDS.sub(" ", text.casefold()).split()
