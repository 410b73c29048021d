"""What the inspector shows of the selected thing: sections of figures, fields and remarks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from steelviz_solver import Option, Value

Span = tuple[float, float]


class Subject(NamedTuple):
    """A thing that can be selected, by its labels and its row's key."""

    body: str | None = None
    row: int | None = None
    joint: str | None = None
    shape: str | None = None


@dataclass(frozen=True)
class Reading:
    """A figure or a name that cannot be edited. NaN stands for a figure that is not known."""

    title: str
    value: str | float | tuple[float, ...]
    unit: str = ""
    help: str = ""
    link: Subject | None = None  # what a click selects
    is_alarming: bool = False


@dataclass(frozen=True)
class Touch:
    """All the contact points between two shapes, in one line."""

    title: str
    force: float  # N, along the normals
    mu: float
    state: str  # one word or two, such as "holds" or "slips"
    link: Subject


@dataclass(frozen=True)
class Property:
    """A setting that can be edited, with the value that the model holds now."""

    title: str
    option: Option
    value: Value
    blank: str = "mixed"  # what a value of None means
    slider: Span | None = None  # a typed value may lie beyond it
    scatter: Span | None = None  # where each world can draw its own: the range to begin with
    is_unused: bool = False
    place: tuple[int, int] | None = None  # a joint and its DOF: it is a position, and no setting


class Partner(NamedTuple):
    label: str
    setting: str
    collides: bool


@dataclass(frozen=True)
class Partners:
    """The bodies of its world that the selected one could touch."""

    title: str
    bodies: list[Partner]


@dataclass(frozen=True)
class Remark:
    text: str
    is_warning: bool = False
    action: str = ""  # the words on a button that makes the `changes`
    changes: Mapping[str, Value] = field(default_factory=dict)


Line = Reading | Touch | Property | Partners | Remark


@dataclass(frozen=True)
class Section:
    title: str
    lines: list[Line]
    starts_folded: bool = False


@dataclass(frozen=True)
class Inspection:
    kind: str  # "World", "Body", "Shape", "Joint", "Tendon", "Contact" or "Row"
    title: str
    sections: list[Section]
