"""What an export reports, as plain data."""

from dataclasses import dataclass

from steelviz_solver import Value

_UNSEEN = 1e-9  # m


@dataclass(frozen=True)
class LeftOut:
    """A setting that the file cannot hold, for some of its parts or for all."""

    name: str
    value: Value
    reason: str
    python: str  # a line that sets it
    parts: tuple[str, ...] = ()  # where the file holds it for the others

    @property
    def text(self) -> str:
        more = f" and {len(self.parts) - 4} more" if self.parts[4:] else ""
        which = f", for {', '.join(self.parts[:4])}{more}" if self.parts else ""
        return f"{self.name}={self.value}{which}: {self.reason}."


@dataclass(frozen=True)
class ExportCheck:
    """How the export acted, opened again, beside the edited run. Distances are in m."""

    passed: bool
    seconds: float
    distance: float  # the most that a body strayed from its place in the edited run
    distance_without: float | None  # the same for the source, with none of the written settings
    noise_floor: float | None  # the same for a nudged run; measured only if `distance` is large
    differences: tuple[str, ...]  # of the two models
    has_additions: bool  # whether it was given the settings that were left out

    @property
    def text(self) -> str:
        span = f"{self.seconds:.3g} s"
        if self.differences:
            more = len(self.differences) - 3
            named = "; ".join(self.differences[:3]) + (f"; and {more} more" if more > 0 else "")
            return f"Opened again, the export is not the edited model: {named}."
        if not self.passed:
            return (
                f"Opened again, the export does not move as the edited run: within {span} they "
                f"part by {_length(self.distance)}."
            )
        near = f"within {_length(self.distance)} of" if self.distance > _UNSEEN else "just like"
        given = ", and given what is not in the file" if self.has_additions else ""
        text = f"Opened again{given}, the export moves {near} the edited run for {span}."
        if self.noise_floor is not None:
            text += f" A nudge as small as rounding moves that run by {_length(self.noise_floor)}."
        if self.distance_without is not None and self.distance_without > _UNSEEN:
            text += f" Without the edits it is {_length(self.distance_without)} away."
        elif self.distance_without is not None:
            text += " The edits do not show in that motion, but its model holds them."
        return text


@dataclass(frozen=True)
class ExportReport:
    format: str  # "MJCF", "URDF" or "USD"
    file_name: str  # that suits a copy
    written: tuple[str, ...]  # the settings that the file holds, for some parts at least
    left_out: tuple[LeftOut, ...]
    python: str  # the lines of all those, with what they need
    notes: tuple[str, ...]
    difference: str  # a unified diff
    replaces: tuple[str, ...]  # the files that replacing the original would change
    why_not_replace: str  # empty where the original may be replaced
    check: ExportCheck


def _length(metres: float) -> str:
    return f"{metres:.3g} m" if metres >= 1.0 else f"{1000.0 * metres:.3g} mm"
