"""The findings of one variant: checking it, going to a fault, and using a fix."""

from steelviz.analysis.findings import Finding
from steelviz.protocol.answers import CheckResult
from steelviz.protocol.commands.analysis import CheckRun, RerunScript
from steelviz.protocol.commands.playback import PlayUpTo
from steelviz.sim.data.time_range import TimeRange
from steelviz.workbench.edit_commands import SandboxStep, VariantChange
from steelviz.workbench.files.reloader import Reloader
from steelviz.workbench.panels.background_task import BackgroundTask
from steelviz.workbench.selection import Selection
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench


class CheckTask(BackgroundTask[CheckResult]):
    """A run that is shorter than its scene is checked to the scene's end, as the command does."""

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self._edited = False
        bench.editor.settings_sent.connect(self._note)
        bench.editor.step_sent.connect(self._note_sandbox_step)

    @property
    def stale(self) -> bool:
        """Whether the variant has been edited, or has left the branch that was checked."""
        variant = self.variant
        if self.result is None or variant is None:
            return False
        return self._edited or variant.frame.timeline.branch != self.result.branch

    @property
    def findings(self) -> list[Finding]:
        """Those of the chosen world, with those that are in no one world. Else it has all."""
        found, world = self.result.findings if self.result else (), self.bench.world
        return [f for f in found if world is None or not f.worlds or world in f.worlds]

    @property
    def summary(self) -> str:
        if (outcome := self.result) is None:
            return ""
        count = len(outcome.findings)
        found = f"{count} finding{'s' * (count > 1)}" if count else "Nothing found"
        if count and (world := self.bench.world) is not None:
            found = f"World {world} has {len(self.findings) or 'none'} of {found}"
        span = f"from {outcome.times}" if outcome.times else f"in {quantity(outcome.seconds, 's')}"
        return f"{found} {span} of “{self.title}”"

    def start(self, times: TimeRange | None = None) -> None:
        """Check the whole run, or only these times."""
        self._edited = False
        self._begin(CheckRun(self.bench.key, times))

    def rerun(self) -> None:
        """Run the script again in new processes, with no change and then with each remedy."""
        if self.result and self.result.can_rerun and self.activity is None:
            self._send(RerunScript())

    def go_to(self, finding: Finding) -> None:
        """Stand on its worst step, with its row or body selected."""
        if (index := self.index) is not None:
            # The check looked ahead, so the run itself may not have come so far.
            key = self.bench.snapshot.variants[index].key
            self.bench.send(PlayUpTo(key, finding.worst_step + 1))
            self.bench.go_to(finding.worst_step, index)
            variant, chosen = self.bench.snapshot.variants[index], self.bench.world
            if chosen is not None and finding.world not in (None, chosen):
                self.bench.selection = Selection(finding.body_label).in_world(variant, chosen)
                return
            # By its label, as the step that is shown now may have other bodies.
            if finding.row is not None or finding.body_label is not None:
                body = finding.body_label if finding.row is None else None
                self.bench.selection = Selection(body, finding.row)
            if variant.frame.worlds is not None and finding.world is not None:
                self.bench.world_wanted.emit(finding.world)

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
            self.bench.editor.use_trial(index, finding.fix.settings).when_ended(self._take_title)
            self.start(self.result.times if self.result else None)

    def try_as_ghost(self, finding: Finding) -> None:
        """Fork from the start with the fix, and show both runs where the fault is at its worst."""
        settings = finding.fix.settings if finding.fix else finding.suggestion
        if (index := self.index) is None or settings is None:
            return
        self.bench.set_focus(index)
        self._fork_as_trial(index, settings)
        self.go_to(finding)

    def _take_title(self) -> None:
        """A check that follows a fix is sent before the window's state shows that fix."""
        if variant := self.variant:
            self.title = variant.title

    def _note_sandbox_step(self, step: SandboxStep) -> None:
        self._edited |= step.key == self._key

    def _note(self, changes: list[VariantChange]) -> None:
        self._edited |= any(index == self.index for index, _, _ in changes)
