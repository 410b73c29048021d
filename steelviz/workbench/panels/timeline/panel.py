"""Going back, to the worst steps and to other branches; and what is done with a fork."""

from dataclasses import dataclass

import numpy as np

from steelviz.protocol.commands.playback import CompareForks, SwitchBranch
from steelviz.protocol.commands.questions import Wait
from steelviz.protocol.state import NoticeLevel
from steelviz.sim.data.row_keys import row_keys
from steelviz.workbench.reply import Reply
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench
from steelviz_solver import RowKind, StepReport

MEASURES = ("residual", "penetration")
_MOST_WORST = 8
_COMPARED_IN_PLAY = 64  # steps; a comparison solves both runs again, so the rest awaits a pause


@dataclass(frozen=True)
class WorstStep:
    step: int
    by: str  # one of `MEASURES`
    text: str


class TimelineModel:
    """It acts on the focused variant."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._comparison: Reply[None] | None = None
        bench.updated.connect(self._compare_forks)
        self._compare_forks()

    def to_end(self) -> None:
        if variant := self._bench.variant:
            self._bench.seek(variant.reach)

    def switch_branch(self, branch: int) -> None:
        self._bench.send(SwitchBranch(self._bench.key, branch))

    # The worst steps

    def worst_steps(self, by: str = "residual") -> list[WorstStep]:
        if (variant := self._bench.variant) is None:
            return []
        timeline = variant.frame.timeline
        values, unit = (
            (timeline.residual, "m/s or rad/s")
            if by == "residual"
            else (1000 * timeline.penetration, "mm")
        )

        def figure(step: int) -> str:
            is_dropped = timeline.overflow[step]
            return "rows or contacts dropped" if is_dropped else quantity(values[step], unit)

        return [
            WorstStep(step, by, f"Step {step:,} ({timeline.time[step]:.2f} s): {figure(step)}")
            for step in timeline.worst(_MOST_WORST, by)
            if values[step] != 0.0 or timeline.overflow[step]
        ]

    def go_to_worst(self, worst: WorstStep) -> None:
        """Show the step, and select the row that made it so."""
        self._bench.go_to(worst.step)
        self._bench.send(Wait()).then(lambda _: self._select_culprit(worst))

    def cycle_worst(self, by: int) -> None:
        """Go to the worst step or, from one of the worst, so many places down their list."""
        if (variant := self._bench.variant) is None:
            return
        by_what = MEASURES[0 if variant.frame.timeline.has_residuals else 1]
        if not (worst := self.worst_steps(by_what)):
            self._bench.tell(f"No step so far has left a {by_what}.", NoticeLevel.INFO)
            return
        steps, shown = [entry.step for entry in worst], variant.frame.step - 1
        self.go_to_worst(worst[(steps.index(shown) + by) % len(steps) if shown in steps else 0])

    # Forks

    def go_to_parting(self, variant: int) -> None:
        fork = self._bench.snapshot.variants[variant].fork
        if fork and (parting := fork.parting):
            body = parting.body if parting.row is None else None
            self._bench.go_to(parting.step, variant, body, parting.row)

    def _select_culprit(self, worst: WorstStep) -> None:
        variant = self._bench.variant
        if variant and variant.frame.step == worst.step + 1:  # else the user has moved on
            self._bench.selection = Selection(row=_culprit(variant.frame.report, worst.by))

    def _compare_forks(self) -> None:
        if self._forks_to_compare() and (self._comparison is None or self._comparison.ended):
            self._comparison = self._bench.send(CompareForks())

    def _forks_to_compare(self) -> bool:
        snapshot = self._bench.snapshot
        return any(
            fork.comparing
            and not (snapshot.playing and fork.compared > fork.step + _COMPARED_IN_PLAY)
            for variant in snapshot.variants
            if (fork := variant.fork)
        )


def _culprit(report: StepReport, by: str) -> int | None:
    if len(report.dropped):
        return int(~row_keys(report.dropped)[0])
    rows = report.rows
    if not len(rows):
        return None
    depth = np.where(rows.kind == RowKind.CONTACT, -rows.error, -np.inf)
    return int(row_keys(rows)[np.argmax(rows.residual if by == "residual" else depth)])
