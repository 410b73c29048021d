"""The results of a check: findings, their figures and their fixes."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from steelviz.sim.settings.options import Settings


class Severity(StrEnum):
    INFO = "info"  # worth knowing, and harmless so far
    WARNING = "warning"  # the run is not what its model describes
    ERROR = "error"  # the run is lost


@dataclass(frozen=True)
class Figure:
    """How bad a fault is. More is worse."""

    name: str
    value: float
    unit: str = ""

    def __str__(self) -> str:
        return amount(self.value, self.unit)


@dataclass(frozen=True)
class Fix:
    """Settings under which a trial of the whole run lost a finding, and got no worse otherwise."""

    settings: Settings  # by the names that --set takes
    before: Figure
    after: Figure

    @property
    def flags(self) -> str:
        return flags_of(self.settings)

    @property
    def effect(self) -> str:
        return f"takes the {self.before.name} from {self.before} to {self.after}"

    def __str__(self) -> str:
        return f"{', '.join(assignments(self.settings))} {self.effect}"


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One kind of fault in a run, described at its worst. Steps count from 0."""

    code: str
    severity: Severity
    title: str
    message: str  # plain text, with users' labels in it
    step: int  # where it first shows
    time: float  # s, at the start of that step
    worst_step: int
    figure: Figure
    body: int | None = None  # in the model of `worst_step`, as bodies may be added and deleted
    joint: int | None = None
    body_label: str | None = None
    joint_label: str | None = None
    world: int | None = None  # the worst one; None if it is in no one world of several
    worlds: tuple[int, ...] = field(default=(), repr=False)  # all that have it, if that is known
    row: int | None = None  # a key among the rows, or the dropped rows, of `worst_step`
    cause: str | None = None  # the code of an earlier finding that explains this one
    fix: Fix | None = None
    suggestion: Settings | None = None  # in place of a fix, where trials only replay the controls
    tried_on: str = ""  # in a run of many worlds, which of them those were tried on
    remedies: tuple[Settings, ...] = field(default=(), repr=False)  # untried; never shown
    # The faults that may explain it, the likeliest first, each with the sentence that would say so.
    suspects: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    is_harmless_alone: bool = field(default=False, repr=False)  # a note, unless it causes a fault


def has_faults(findings: Iterable[Finding]) -> bool:
    return any(finding.severity is not Severity.INFO for finding in findings)


def assignments(settings: Settings) -> list[str]:
    return [f"{name}={value}" for name, value in settings.items()]


def flags_of(settings: Settings) -> str:
    return " ".join(f"--set {shlex.quote(text)}" for text in assignments(settings))


def amount(value: float, unit: str = "") -> str:
    """Format a value with three significant figures, and no exponent below a million."""
    number = f"{value:.0f}" if 100.0 <= abs(value) < 1e6 else f"{value + 0.0:.3g}"
    return f"{number}{'' if unit in ('', '°', '%') else ' '}{unit}"
