"""How a script is to be run again, and what came of it, as data that JSON can hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from steelviz.analysis.findings.finding import Figure, Severity
from steelviz.analysis.trials import Trial
from steelviz.sim.settings.options import Settings


@dataclass(frozen=True)
class ScriptCall:
    path: str
    arguments: Sequence[str] = ()  # the script's own
    settings: Mapping[str, str] = field(default_factory=dict)  # as --set takes them
    engine: str | None = None
    device: str | None = None
    variant: int = 0  # the solver that gets the settings, and is judged
    seconds: float | None = None  # as --seconds; with None, the script runs to its end
    longest: float = 1e6  # s, after which a script that should have ended is ended

    def with_settings(self, changes: Settings) -> "ScriptCall":
        texts = {name: str(value) for name, value in changes.items()}
        return replace(self, settings={**self.settings, **texts})


@dataclass(frozen=True)
class Measured:
    """The size of one kind of fault. With no severity, it was measured and is no fault."""

    severity: Severity | None
    figure: Figure

    @property
    def is_fault(self) -> bool:
        return self.severity not in (None, Severity.INFO)


@dataclass(frozen=True)
class RerunOutcome:
    measured: Mapping[str, Measured] = field(default_factory=dict)  # by a finding's code
    trial: Trial | None = None  # where a sweep's error was asked for
    refused: str | None = None  # why the script's solver took no step
    checksum: int = 0  # of the last state

    @property
    def faults(self) -> dict[str, Measured]:
        return {code: each for code, each in self.measured.items() if each.is_fault}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "RerunOutcome":
        measured = {
            code: Measured(
                each["severity"] and Severity(each["severity"]), Figure(**each["figure"])
            )
            for code, each in data["measured"].items()
        }
        trial = data["trial"]
        trial = trial and Trial(**trial | {"warnings": tuple(trial["warnings"])})
        return cls(measured, trial, data["refused"], data["checksum"])
