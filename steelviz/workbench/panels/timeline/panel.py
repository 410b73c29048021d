"""Going to steps, events and other branches; the loop; and what is done with a fork."""

from dataclasses import dataclass

import numpy as np

from steelviz.analysis.findings import Severity
from steelviz.protocol.commands.playback import CompareForks, PlayUpTo, SetLoop, SwitchBranch
from steelviz.protocol.commands.questions import Wait
from steelviz.protocol.state import NoticeLevel
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.time_range import Moment, is_range, parse_moment, parse_range
from steelviz.sim.errors import InputError
from steelviz.workbench.panels.findings import CheckTask
from steelviz.workbench.panels.timeline.strip import Track, TrackEvent
from steelviz.workbench.panels.timeline.zoom import TimelineZoom
from steelviz.workbench.reply import Reply
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench
from steelviz_solver import RowKind, StepReport

MEASURES = ("residual", "penetration")
_MOST_WORST = 8
_LOOP_REACH = 0.5  # s before and after the present step, of a loop that was given no range
_MARGIN = 0.1  # of the view: beside a range that it zooms to, and before the step that it follows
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
        self._check: CheckTask | None = None
        self._followed: tuple[int, int] | None = None  # a run's key, and its count of steps
        self.zoom = TimelineZoom()
        bench.updated.connect(self._compare_forks)
        bench.updated.connect(self._follow_step)
        bench.opened.connect(self._show_new_source)
        self._compare_forks()

    def track(self, width: int = 1) -> Track | None:
        bench = self._bench
        if bench.variant is None:
            return None
        return Track(bench.snapshot.variants, bench.focus, width, self.zoom, self._findings())

    def mark_findings(self, check: CheckTask) -> None:
        """Show where each finding of this check begins, and where it is worst."""
        self._check = check
        check.changed.connect(self.zoom.notify)

    def to_end(self) -> None:
        if variant := self._bench.variant:
            self._bench.seek(variant.reach)

    def switch_branch(self, branch: int) -> None:
        self._bench.send(SwitchBranch(self._bench.key, branch))

    def reach(self, step_count: int) -> None:
        """Pause after so many steps, and take those that the run lacks."""
        variant = self._bench.variant
        if variant and step_count > variant.reach and not self._bench.snapshot.is_replay:
            self._bench.send(PlayUpTo(variant.key, step_count))
        self._followed = None
        self._bench.seek(step_count)

    def go_to_typed(self, text: str) -> None:
        """Go to a step or a time, and play up to it if need be. A range becomes the loop."""
        if (variant := self._bench.variant) is None or not text.strip():
            return
        self._bench.dismiss_notices()
        try:
            if is_range(text):
                self.loop(*parse_range(text))
                return
            moment = 0.0 if text.strip() == "start" else parse_moment(text)
        except InputError as error:
            self._bench.tell(f"Cannot go there: {error}.")
            return
        count = moment + 1 if isinstance(moment, int) else variant.clock.steps_until(moment)
        if count < (first := variant.frame.timeline.first):
            self._bench.tell(f"History has dropped the steps before {first:,}.", NoticeLevel.INFO)
        self.reach(count)

    def go_to_event(self, by: int) -> None:
        """Go to the next event on the timeline, or for -1 to the one before."""
        if track := self.track():
            shown, first = track.variant.frame.step - 1, track.timeline.first
            ahead = [e.step for e in track.events if (e.step - shown) * by > 0 and e.step >= first]
            if ahead:
                self.reach(min(ahead, key=lambda step: abs(step - shown)) + 1)

    # The zoom and the loop

    def zoom_by(self, notches: float) -> None:
        """Zoom about the step that is shown."""
        if track := self.track():
            step = track.variant.frame.step - 1
            self.zoom.reveal(step, track.span)
            self.zoom.zoom(notches, step + 0.5, track.span)

    def toggle_zoom(self) -> None:
        """Show the whole run or, if that is shown, the loop."""
        if (track := self.track()) is None:
            return
        if track.is_zoomed or (loop := self._bench.snapshot.loop) is None:
            self.zoom.show_all()
        else:
            steps = track.clock.steps_of(loop)
            margin = _MARGIN * len(steps)
            self.zoom.show(steps.start - margin, len(steps) + 2 * margin, track.span)

    def loop(self, first: Moment, last: Moment) -> None:
        if (variant := self._bench.variant) is None:
            return
        times = variant.clock.range_of(first, last)
        steps = variant.clock.steps_of(times)
        if steps.stop <= variant.frame.timeline.first:
            raise InputError("history has dropped those steps")
        if steps.start >= variant.reach and self._bench.snapshot.is_replay:
            raise InputError("the replay ends before that")
        self._bench.send(SetLoop(times))

    def toggle_loop(self) -> None:
        """End the loop, or loop the steps in view. With all in view, loop the nearest second."""
        if self._bench.snapshot.loop:
            self._bench.send(SetLoop(None))
        elif track := self.track():
            steps, now = track.view, track.variant.frame.time
            if not track.is_zoomed:
                near = (track.clock.steps_until(now + s) for s in (-_LOOP_REACH, _LOOP_REACH))
                steps = range(*near)
            first = max(steps.start, track.timeline.first)
            if first < (stop := min(steps.stop, track.variant.reach)):
                self.loop(first, stop - 1)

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

    def _findings(self) -> list[TrackEvent]:
        check = self._check
        if check is None or check.stale or check.index != self._bench.focus:
            return []
        return [
            TrackEvent(step, "finding", f"{finding.title} ({what})")
            for finding in check.findings
            if finding.severity is not Severity.INFO
            for step, what in {finding.step: "begins", finding.worst_step: "at its worst"}.items()
        ]

    def _follow_step(self) -> None:
        """Keep the present step in view when it changes. Until then the user may pan away."""
        variant = self._bench.variant
        if variant and self._followed != (variant.key, variant.frame.step):
            self._followed = variant.key, variant.frame.step
            if self.zoom.part and (track := self.track()):
                place = _MARGIN if self._bench.snapshot.playing else 0.5
                self.zoom.reveal(max(variant.frame.step - 1, 0), track.span, place)

    def _show_new_source(self) -> None:
        if not self._bench.snapshot.reopened:
            self.zoom.show_all()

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
