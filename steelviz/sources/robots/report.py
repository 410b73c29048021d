"""The import report: every way in which the model differs from its file, as plain data."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum

_MOST_NAMES = 8


class Kind(StrEnum):
    """The kinds of note in the order of a report, the most urgent first."""

    QUESTIONED = "questioned"
    LOST = "not carried over"
    CHANGED = "changed"
    GUESSED = "guessed"


@dataclass(frozen=True)
class Note:
    kind: Kind
    text: str  # whole sentences
    names: tuple[str, ...] = ()  # of the parts concerned; none where it is the whole model


@dataclass
class Notes:
    """Gathers notes, and merges those that say the same of different parts."""

    _names: dict[tuple[Kind, str], list[str]] = field(default_factory=dict)

    def add(self, kind: Kind, text: str, *names: str) -> None:
        self._names.setdefault((kind, text), []).extend(names)

    def add_if_any(self, kind: Kind, text: str, names: Iterable[str]) -> None:
        for name in names:
            self.add(kind, text, name)

    def copy(self) -> "Notes":
        return Notes({key: list(names) for key, names in self._names.items()})

    def report(self) -> tuple[Note, ...]:
        return tuple(
            Note(kind, text, tuple(dict.fromkeys(names)))
            for wanted in Kind
            for (kind, text), names in self._names.items()
            if kind is wanted
        )

    @contextmanager
    def taking_warnings(self, source: str) -> Iterator[None]:
        """Turn a library's warnings into notes, since they would scroll past in a terminal."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            yield
        for warning in caught:
            self.add(Kind.QUESTIONED, f"{source} warns: {' '.join(str(warning.message).split())}")


def as_lines(notes: Iterable[Note]) -> list[str]:
    """Format notes for a terminal. A long list of names is cut; `as_records` keeps it whole."""
    lines = []
    for note in notes:
        more = len(note.names) - _MOST_NAMES
        names = ", ".join(note.names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")
        lines.append(f"{note.kind}: {note.text}" + (f" [{names}]" if names else ""))
    return lines


def as_records(notes: Iterable[Note]) -> list[dict[str, object]]:
    return [
        {"kind": str(note.kind), "text": note.text, "names": list(note.names)} for note in notes
    ]
