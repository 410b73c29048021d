"""The findings of one variant: checking it, going to a fault, and using a fix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from steelviz.analysis.findings import Finding, Severity, check_run, has_faults, try_fixes
from steelviz.analysis.rerun import ScriptCall, call_of, confirm_by_rerun
from steelviz.session.playback import Player
from steelviz.session.session import Change
from steelviz.sim.data.progress import Progress
from steelviz.sim.run import Run
from steelviz.workbench.files.file_watcher import Reloader
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_RERUNNING = "Running the script again"
_STRIDE = 16  # steps between two reports of progress


@dataclass(frozen=True, eq=False)
class CheckResult:
    findings: Sequence[Finding]  # causes before their effects
    seconds: float  # where the check ended
    tried: bool  # whether the search for fixes is over
    call: ScriptCall | None = None  # where the script has yet to be run again, to confirm a fix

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

    def rerun(self) -> None:
        """Run the script again in new processes, with no change and then with each remedy."""
        outcome = self.outcome
        if outcome is None or (call := outcome.call) is None or self.activity is not None:
            return

        def confirm(progress: Progress) -> None:
            findings = confirm_by_rerun(call, outcome.findings, progress)
            progress(_RERUNNING, 1, 1)  # one that was cancelled shows nothing more
            self.outcome = replace(outcome, findings=findings, tried=True, call=None)

        self._start_job(_RERUNNING, confirm)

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
        """Make the variant the run that the fix was tried on, and check it again.

        A script's fix was tried by running it from its top, so that is done here too.
        """
        if (index := self.index) is None or finding.fix is None:
            return
        self.bench.set_focus(index)
        if self.bench.snapshot.capabilities.follows_script:
            self.bench.editor.change([(index, *each) for each in finding.fix.settings.items()])
            Reloader(self.bench).reload()
        else:
            self.bench.editor.use_trial(index, finding.fix.settings)
            self.start()

    def try_as_ghost(self, finding: Finding) -> None:
        """Fork from the start with the fix, and show both runs where the fault is at its worst."""
        settings = finding.fix.settings if finding.fix else finding.suggestion
        if (index := self.index) is None or settings is None:
            return
        self.bench.set_focus(index)
        self._fork_as_trial(index, settings)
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
        call = _call_for(run, findings)
        self.outcome = CheckResult(findings, run.time, not has_faults(findings), call)
        if not self.outcome.tried:
            findings = try_fixes(run, findings, progress=progress)
            progress("Checking", steps, steps)
            self.outcome = CheckResult(findings, run.time, True, call)

    def _copy(self, run: Run) -> Run:
        self._branch = run.timeline.branch
        return run.fork(run.timeline.last)

    def _clear(self) -> None:
        self.outcome, self._edited = None, False

    def _note(self, changes: list[Change]) -> None:
        self._edited |= any(index == self.index for index, _, _ in changes)


def _call_for(run: Run, findings: Sequence[Finding]) -> ScriptCall | None:
    """The script is to go as far as it has come, and further if the run was lost."""
    if not (run.capabilities.follows_script and has_faults(findings)):
        return None
    is_lost = any(finding.severity is Severity.ERROR for finding in findings)
    return call_of(run, max(2.0 * run.time, run.time + 1.0) if is_lost else run.time)
