"""The runs of a script, which goes on as the session's time does."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from steelviz.protocol.state import NoticeLevel, VariantState
from steelviz.session.reloading import take_up_waiting
from steelviz.session.session import Session
from steelviz.session.variant import VariantRun
from steelviz.sim.data.frame import Frame
from steelviz.sim.inputs.scripted import ScriptInputs
from steelviz.sim.run import Run
from steelviz.sources.scripts import Script
from steelviz_solver import Value


class _Solver(VariantRun):
    def __init__(self, script: Script, run: Run, authored: Mapping[str, Value]) -> None:
        super().__init__(run, authored)
        self._script = script

    def hand_over(self, run: Run) -> None:
        self._script.hand_over(self.run, run)
        self.run = run

    def state(self, members: list[VariantRun], frame: Frame | None = None) -> VariantState:
        """What the script has changed since the start is no edit of the user's."""
        inputs = self.run.simulation.inputs
        assert isinstance(inputs, ScriptInputs)
        changes = inputs.changes(self.authored, inputs.settings, inputs.settings_at(self.run.time))
        return replace(super().state(members, frame), authored={**self.authored, **changes})


class ScriptSession(Session):
    """Each variant counts its time from 0, so the earlier ones play back beside a new one.

    `welcome` readies the run of a variant to be shown, and returns its authored settings.
    """

    def __init__(
        self,
        script: Script,
        welcome: Callable[[Run], Mapping[str, Value]],
        tell: Callable[[str, NoticeLevel], None],
    ) -> None:
        super().__init__((), ())
        self._script, self._welcome, self._tell = script, welcome, tell
        script.start()
        self._admit()

    @property
    def stopped(self) -> frozenset[int]:
        due = self._script.due
        goes_on = (due is not None and due.stopped is None) or any(map(_has_future, self.live_runs))
        return super().stopped if goes_on else frozenset(range(len(self.members)))

    @property
    def may_gain_variants(self) -> bool:
        return True

    def advance(
        self, seconds: float, traced: Collection[int] = (), branching: Collection[int] = ()
    ) -> None:
        hit = self.hit
        super().advance(seconds, traced, branching)
        while self.hit is hit and (due := self._script.due) is not None:
            if due.stopped is not None or _has_future(due):
                return
            self._time = max(self._time, due.time)  # the script may have made its step longer
            if self._proceed():
                return
            super().advance(0.0, traced, branching)

    def step(self, variant: int, count: int) -> None:
        """A variant that the script has left takes no more steps, so those of its present one."""
        if not _has_future(self.runs[variant]) and self._script.due is not None:
            variant = self.runs.index(self._script.due)
        super().step(variant, count)

    def close(self) -> None:
        self._script.close()

    def _proceed(self) -> bool:
        """Whether the script has come to a new variant."""
        try:
            self._script.proceed()
        finally:
            if (ending := self._script.ending) is not None:
                if ending.traceback:  # where it outlasts the notice
                    print(ending.traceback, file=sys.stderr)
                text = ending.traceback or f"{ending.reason}. F5 runs it again."
                self._tell(text, NoticeLevel.ERROR if ending.failed else NoticeLevel.INFO)
        return self._admit()

    def _admit(self) -> bool:
        run = self._script.due
        if run is None or run in self.runs:
            return False
        self.members.append(member := _Solver(self._script, run, self._welcome(run)))
        if lost := take_up_waiting(self, self._script.runs.index(run), member):
            self._tell(lost, NoticeLevel.INFO)
        self.stand_at(self.members.index(member))
        return True


def _has_future(run: Run) -> bool:
    """Whether it can move on without another word from the script."""
    is_in_its_past = run.step_count < run.branch.last
    return is_in_its_past or (run.stopped is None and bool(run.steps_left))
