"""What a comparison finds, as plain data, and the sentences that tell it."""

import math
import shlex
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.settings.options import Settings
from steelviz_solver import Value

Curve = NDArray[np.float64]  # m, at each of a comparison's times
Changes = tuple[Settings, Settings]  # for the first side, and for the second

NO_CHANGES: Changes = ({}, {})
LEAST_SHARE = 0.005  # of the distance; less would be shown as 0%
UNNAMED = ("the first", "the second")  # the labels of two sides that only settings tell apart


class ModelDifference(NamedTuple):
    name: str  # the part's label, in the second model if it has the part
    field: str  # as in edits of the model, where there is such an edit
    values: tuple[Value, Value]
    unit: str = ""

    @property
    def texts(self) -> tuple[str, str]:
        first, second = (f"{value_text(value)} {self.unit}".strip() for value in self.values)
        return first, second


class FirstParting(NamedTuple):
    step: int  # of the first side
    time: float  # s
    body: str  # its label on the first side
    steps: tuple[int, int]  # the step of each side


class StepError(NamedTuple):
    """How far the bodies' velocities differ after one step from the same state."""

    rms: float  # m/s, over the steps, of the worst body
    max: float
    step: int  # the worst
    body: str
    steps: int  # it was measured on so many from the start


@dataclass(frozen=True, eq=False)
class Cause:
    """One difference that was taken out, and what that did."""

    code: str
    message: str
    settings: Changes
    distance_without: float  # m, the greatest in the judged span; inf if a side then stops
    curve: Curve  # the distance without it, over that span
    step_error_without: float | None = None  # m/s, the rms
    is_needed: bool = False  # it is one of those that together bring the two nearest


@dataclass(frozen=True, eq=False)
class Comparison:
    labels: tuple[str, str]
    time: NDArray[np.float64]  # s
    distance: Curve
    noise: Curve  # the farthest that either side has come from itself, by then
    parting: FirstParting | None
    judged: int  # how many of the times the causes are judged on; chaos hides the later ones
    step_error: StepError | None
    model_differences: tuple[ModelDifference, ...]
    is_ranked: bool = False  # the differences have been tried
    causes: tuple[Cause, ...] = ()
    ruled_out: tuple[Cause, ...] = ()
    unexplained: float = 0.0  # m, what is left with `together`
    together: Changes = NO_CHANGES  # the settings that brought the two nearest
    together_curve: Curve | None = None  # the distance with them, over the judged span
    untried: tuple[str, ...] = ()  # the differences that no setting takes out
    notes: tuple[str, ...] = ()
    stopped: bool = False  # a side did not reach the end

    @property
    def noise_floor(self) -> float:
        return float(self.noise[-1])

    @property
    def judged_distance(self) -> float:
        return float(self.distance[: self.judged].max())

    def share_gone(self, distance: float) -> float:
        return 1.0 - distance / self.judged_distance

    def effect(self, cause: Cause) -> str:
        """Return a sentence or three on what taking a cause out did."""
        if math.isinf(cause.distance_without):
            return "Without it, a side stops."
        share = self.share_gone(cause.distance_without)
        change = f"{abs(share):.0%} {'less' if share >= 0.0 else 'more'}"
        change = change if abs(share) > LEAST_SHARE else "as before"
        text = f"Without it they are {length_text(cause.distance_without)} apart, {change}."
        if cause.is_needed and cause.settings != self.together:
            text += " It gains more together with others."
        if self.step_error and cause.step_error_without is not None:
            text += f" The error of one step is then {cause.step_error_without:.3g} m/s."
        return text

    @property
    def introduction(self) -> str:
        if self.labels == UNNAMED:
            return "Both sides are one source on one engine."
        return f"The first is {self.labels[0]}, and the second {self.labels[1]}."

    @property
    def motion(self) -> list[str]:
        """Return sentences on how the two moved."""
        lines = [
            f"They are at most {length_text(self.distance.max())} apart, and "
            f"{length_text(self.distance[-1])} at {self.time[-1]:.4g} s. "
            f"The noise floor is {length_text(self.noise_floor)}."
        ]
        if self.parting is None:
            lines.insert(0, "They do not part by more than rounding explains.")
        else:
            step, time, body, _ = self.parting
            lines.insert(0, f"They part at step {step:,} ({time:.4g} s), at {body!r}.")
        if self.parting and self.judged < len(self.time):
            lines.append(
                f"Noise takes over, so the causes are judged up to {self.time[self.judged - 1]:.4g}"
                f" s, by when the distance has reached {length_text(self.judged_distance)}."
            )
        if (error := self.step_error) and error.max > 0.0:
            lines.append(
                f"After one step from the same state, velocities differ by {error.rms:.3g} m/s "
                f"(rms of {error.steps:,} steps), and most for {error.body!r} at step "
                f"{error.step:,}, by {error.max:.3g} m/s."
            )
        return lines

    @property
    def needed(self) -> str:
        """Name the causes that `together` takes out."""
        codes = dict.fromkeys(cause.code for cause in self.causes if cause.is_needed)
        return " and ".join(", ".join(codes).rsplit(", ", 1))

    @property
    def remainder(self) -> list[str]:
        """Return sentences on what the causes leave."""
        if not self.is_ranked:
            return []
        left = f"{length_text(self.unexplained)} of {length_text(self.judged_distance)}"
        lines = [
            f"With {self.needed} taken out, {left} remains unexplained."
            if any(self.together)
            else "Nothing that was tried brings them nearer, so the distance is unexplained."
        ]
        if self.untried:
            more = f", and {len(self.untried) - 5} more" if self.untried[5:] else ""
            lines.append(f"No setting takes out: {', '.join(self.untried[:5])}{more}.")
        return lines


def length_text(metres: float) -> str:
    if not math.isfinite(metres):
        return "stops"
    return f"{metres:.3g} m" if metres >= 0.9995 else f"{1e3 * metres:.3g} mm"


def value_text(value: Value) -> str:
    """Return a value as `--set` takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.9g}" if isinstance(value, float) else str(value)


def as_flags(settings: Settings) -> str:
    words = (shlex.quote(f"{name}={value_text(value)}") for name, value in settings.items())
    return " ".join(f"--set {word}" for word in words)


def joined(*changes: Changes) -> Changes:
    first, second = ({n: v for each in changes for n, v in each[side].items()} for side in (0, 1))
    return first, second
