"""What tuning is asked for and what it finds, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from steelviz.sim.data.signals import Numbers
from steelviz.sim.errors import InputError

STEP = 0.05  # rad
METRES_PER_RADIAN = 0.1  # a slide's step and tolerances are a hinge's, times this
DAMPING_RATIO = 1.0
RANGES = {"bandwidth": (0.01, 1e4), "damping_ratio": (0.05, 10.0), "step": (1e-3, 10.0)}
HEADINGS = (
    *("rise, s", "overshoot", "settling, s", "steady error"),
    *("bandwidth, Hz", "ke", "kd", "effort"),
)


@dataclass(frozen=True)
class Goal:
    """What the servos are tuned for.

    With neither a bandwidth nor a damping ratio, only servos that ring or sag get new gains.
    """

    bandwidth: float | None = None  # Hz, at which the response is down by 3 dB
    damping_ratio: float | None = None
    step: float = STEP  # rad

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value = getattr(self, name)
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if not ((is_number and low <= value <= high) or (value is None and name != "step")):
                what = name.replace("_", " ")
                raise InputError(f"the {what} must be from {low:g} to {high:g}, not {value!r}")


@dataclass(frozen=True, eq=False)
class StepResponse:
    """A servo's response to a step. A figure that was not measured is None."""

    step: float  # rad or m, with its sign
    time: Numbers  # s, from the step
    position: Numbers  # the travel since the step, as a fraction of the step
    rise_time: float | None  # s, from 10% to 90% of its whole travel
    overshoot: float | None  # past where it ends, as a fraction of the step
    settling_time: float | None  # s, until it stays within 2% of the step from where it ends
    steady_error: float | None  # rad or m, from where it ends to its target
    saturated: bool  # its drive reached the effort limit


@dataclass(frozen=True, eq=False)
class FrequencyResponse:
    """The frequency response from a servo's target to its position."""

    frequency: Numbers  # Hz
    gain: Numbers  # the ratio of the amplitudes
    phase: Numbers  # degrees; a lag is negative
    bandwidth: float | None  # Hz, from which on the gain is 3 dB below that of a slow motion


@dataclass(frozen=True, eq=False)
class Response:
    """A servo's gains, and how it did with them."""

    ke: float
    kd: float
    step: StepResponse
    sweep: FrequencyResponse

    def cells(self, unit: str) -> tuple[str, ...]:
        """Return its row of a table under `HEADINGS`, with a dash for what was not measured."""
        step = self.step
        return (
            _cell(step.rise_time, "{:.3g}"),
            _cell(step.overshoot, "{:.1%}"),
            _cell(step.settling_time, "{:.3g}"),
            _cell(step.steady_error, f"{{:.4f}} {unit}" if unit == "rad" else f"{{:.5f}} {unit}"),
            _cell(self.sweep.bandwidth, "{:.3g}"),
            f"{self.ke:.5g}",
            f"{self.kd:.5g}",
            "at its limit" if step.saturated else "",
        )


@dataclass(frozen=True, eq=False)
class TunedServo:
    name: str  # the joint's or the tendon's label, with [i] where it has several DOFs
    unit: str  # "rad" or "m"
    inertia: float | None  # kg·m² or kg, with the other servos locked; None if it cannot move
    before: Response
    after: Response | None  # with the whole of the fix; None where there is no fix
    notes: tuple[str, ...] = ()

    @property
    def changed(self) -> Response | None:
        """The response with the fix, if that changes this servo's own gains."""
        before, after = self.before, self.after
        return after if after and (after.ke, after.kd) != (before.ke, before.kd) else None


@dataclass(frozen=True, eq=False)
class TuningResult:
    servos: tuple[TunedServo, ...]
    fix: Mapping[str, float] | None  # by the names that --set takes
    notes: tuple[str, ...]  # how the test was set up, such as which base was held

    @property
    def verdict(self) -> str:
        if self.fix is None:
            return "No other gains are offered."
        count = sum(servo.changed is not None for servo in self.servos)
        return f"New gains for {count} of {len(self.servos)} servos were tried, all together."


def _cell(figure: float | None, form: str) -> str:
    return "-" if figure is None else form.format(figure)
