"""The tuning of one variant's servos: what is asked for, the table, the charts, and Apply."""

from typing import NamedTuple

import numpy as np

from steelviz.analysis.tuning.results import Goal, Response, TunedServo, TuningResult
from steelviz.protocol.commands.analysis import TuneServos
from steelviz.render.palette import to_hex, variant_color
from steelviz.sim.errors import InputError
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.panels.plots.chart import Chart, Curve, Stroke
from steelviz.workbench.workbench import Workbench

_BEFORE, _AFTER, _TARGET = "as it is", "with the fix", "target"
_COLORS = {_BEFORE: to_hex(variant_color(0)), _AFTER: to_hex(variant_color(1)), _TARGET: "#748094"}
_SHOWN = 1.5  # times the longest settling time


class ServoLine(NamedTuple):
    """A line of the table."""

    servo: TunedServo
    response: Response

    @property
    def is_fixed(self) -> bool:
        return self.response is self.servo.after

    @property
    def cells(self) -> tuple[str, ...]:
        label = f"  {_AFTER}" if self.is_fixed else self.servo.name
        return label, *self.response.cells(self.servo.unit)


class TuneTask(BackgroundTask[TuningResult]):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.refusal = ""  # why what was typed cannot be asked for

    def start(self, joint: str, bandwidth: str, damping_ratio: str) -> None:
        """The arguments are texts as typed, and an empty one has its default."""
        try:
            goal = Goal(_number("bandwidth", bandwidth), _number("damping ratio", damping_ratio))
        except InputError as error:
            self.refusal = str(error)
            return
        self.refusal = ""
        self._begin(TuneServos(self.bench.key, joint.strip() or "*", goal))

    def apply(self) -> None:
        """Give the variant the fix from its present step on, as one edit that can be undone."""
        if (index := self.index) is not None and self.result and self.result.fix:
            self.bench.set_focus(index)
            self.bench.editor.change([(index, *setting) for setting in self.result.fix.items()])


def lines_of(tuning: TuningResult) -> list[ServoLine]:
    return [ServoLine(s, each) for s in tuning.servos for each in (s.before, s.changed) if each]


def notes_on(tuning: TuningResult, servo: TunedServo) -> list[str]:
    unit = "kg·m²" if servo.unit == "rad" else "kg"
    moves = [] if servo.inertia is None else [f"{servo.name} moves {servo.inertia:.3g} {unit}."]
    if after := servo.changed:  # in a narrow panel, the table's gains are out of sight
        before = servo.before
        moves.append(
            f"The fix has ke={after.ke:.5g} for {before.ke:.5g}, "
            f"and kd={after.kd:.5g} for {before.kd:.5g}."
        )
    return [tuning.verdict, *moves, *servo.notes, *tuning.notes]


def step_chart(servo: TunedServo) -> Chart:
    """It ends soon after the servo has settled."""
    steps = {name: response.step for name, response in _responses(servo).items()}
    end = max(min(_SHOWN * (s.settling_time or np.inf), s.time[-1]) for s in steps.values())
    curves = [
        Curve(name, _COLORS[name], step.time[step.time <= end], step.position[step.time <= end])
        for name, step in steps.items()
    ]
    curves.append(Curve(_TARGET, _COLORS[_TARGET], np.array([0.0, end]), np.ones(2), Stroke.DASHED))
    return Chart(f"Travel, in steps of {servo.before.step.step:.3g} {servo.unit}", "", curves)


def gain_chart(servo: TunedServo) -> Chart:
    curves = [
        Curve(name, _COLORS[name], r.sweep.frequency, 20.0 * np.log10(r.sweep.gain.clip(1e-6)))
        for name, r in _responses(servo).items()
    ]
    return Chart("Gain in dB, against Hz", "", curves)


def phase_chart(servo: TunedServo) -> Chart:
    curves = [
        Curve(name, _COLORS[name], response.sweep.frequency, response.sweep.phase)
        for name, response in _responses(servo).items()
    ]
    return Chart("Phase in degrees, against Hz", "", curves)


def _responses(servo: TunedServo) -> dict[str, Response]:
    return {_BEFORE: servo.before} | ({} if servo.after is None else {_AFTER: servo.after})


def _number(what: str, text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text.strip() else None
    except ValueError:
        raise InputError(f"the {what} must be a number, not {text!r}") from None
