"""The findings of one variant: checking it, going to a fault, and using a fix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from steelviz.analysis.findings import Finding, check_run, has_faults, try_fixes
from steelviz.session.playback import Player
from steelviz.session.session import Change
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_STRIDE = 16  # steps between two reports of progress


@dataclass(frozen=True, eq=False)
class CheckResult:
    findings: Sequence[Finding]  # causes before their effects
    seconds: float  # where the check ended
    tried: bool  # whether the search for fixes is over

    def cause_of(self, finding: Finding) -> Finding | None:
        return next((other for other in self.findings if other.code == finding.cause), None)


class CheckTask(BackgroundTask):
    """A run that is shorter than its scene is checked to the scene's end, as the command does."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.outcome: CheckResult | None = None
        self._branch: int | None = None
        self._edited = False
        bench.editor.on_change.append(self._note)

    @property
    def stale(self) -> bool:
        """Whether the variant has been edited, or has left the branch that was checked."""
        variant = self.variant
        if self.outcome is None or variant is None:
            return False
        return self._edited or variant.frame.timeline.branch != self._branch

    @property
    def summary(self) -> str:
        if (outcome := self.outcome) is None:
            return ""
        count = len(outcome.findings)
        found = f"{count} finding{'s' * (count > 1)}" if count else "Nothing found"
        return f"{found} in {quantity(outcome.seconds, 's')} of “{self.title}”"

    def start(self) -> None:
        if self.bench.variant:
            self._begin(self.bench.focus, "Checking", self._check)

    def go_to(self, finding: Finding) -> None:
        """Stand on its worst step, with its row or body selected."""
        if (index := self.index) is not None:
            self.bench.send(partial(self._reach, index, finding), "Seeking")
            self.bench.go_to(finding.worst_step, index)
            # By its label, as the step that is shown now may have other bodies.
            if finding.row is not None or finding.body_label is not None:
                body = finding.body_label if finding.row is None else None
                self.bench.selection = Selection(body, finding.row)

    def apply(self, finding: Finding) -> None:
        """Make the variant the run that the fix was tried on, and check it again."""
        if (index := self.index) is None or finding.fix is None:
            return
        self.bench.set_focus(index)
        self.bench.editor.use_trial(index, finding.fix.settings)
        self.start()

    def try_as_ghost(self, finding: Finding) -> None:
        """Fork from the start with the fix, and show both runs where the fault is at its worst."""
        if (index := self.index) is None or finding.fix is None:
            return
        self.bench.set_focus(index)
        self._fork_as_trial(index, finding.fix.settings)
        self.go_to(finding)

    def _reach(self, index: int, finding: Finding, player: Player) -> None:
        """The check looked ahead, so the run itself may not have come so far."""
        run, wanted = player.session.runs[index], finding.worst_step + 1
        if run.timeline.last < wanted:
            player.pause()
            run.seek(run.timeline.last)
            try:
                while (left := wanted - run.step_count) > 0 and not run.stopped:
                    self.bench.progress("Playing up to that step", run.step_count, wanted)
                    run.advance(min(left, _STRIDE))
            finally:
                player.stand_at(index)

    def _check(self, run: Run, progress: Progress) -> None:
        steps = run.step_count + max(round((run.seconds - run.time) / run.dt), 0)
        findings = check_run(run, steps, fixes=False, progress=progress)
        progress("Checking", steps, steps)  # a check that was cancelled shows nothing more
        self.outcome = CheckResult(findings, run.time, tried=not has_faults(findings))
        if not self.outcome.tried:
            findings = try_fixes(run, findings, progress=progress)
            progress("Checking", steps, steps)
            self.outcome = CheckResult(findings, run.time, tried=True)

    def _copy(self, run: Run) -> Run:
        self._branch = run.timeline.branch
        return run.fork(run.timeline.last)

    def _clear(self) -> None:
        self.outcome, self._edited = None, False

    def _note(self, changes: list[Change]) -> None:
        self._edited |= any(index == self.index for index, _, _ in changes)
