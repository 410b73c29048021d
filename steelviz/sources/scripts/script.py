"""A user's Newton script, with a run for each solver that it steps."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import newton

import steelviz_solver
from steelviz.sim import limits
from steelviz.sim.device import find_device
from steelviz.sim.errors import InputError
from steelviz.sim.history import BUDGET
from steelviz.sim.run import Run
from steelviz.sim.score import ScoredScene
from steelviz.sim.settings import RUN_OPTIONS, parse_settings
from steelviz.sim.solvers import ENGINES, solver_kind
from steelviz.sources.scripts.models import builder_slots, copy_of
from steelviz.sources.scripts.part import Part
from steelviz.sources.scripts.program import Ending, Patience, Program
from steelviz.sources.scripts.stand_in import SolverSteel
from steelviz_scenes import Variant

_SUMMARY = (
    "This script keeps its own loop, and waits whenever you pause. Each solver that it steps is a "
    "variant, which appears when the script gets there."
)
_LOOK_AT = (
    "Any past step has its rows: go back on the timeline.",
    "An option that you change holds from the next step on, and the script sees what comes of it.",
)
_TRY = (
    "Go back, change an option and play. The run replays the controls that the script gave, and "
    "the script takes over where it had come to.",
    "Press F5 to run the script again from its top, with your settings.",
)


class Script:
    """It runs only within `proceed`, and waits in a `step` until a run has taken that step.

    `settings` are texts as typed. Solvers that are not among `variants` are stepped out of sight.
    """

    def __init__(
        self,
        path: Path,
        arguments: Sequence[str] = (),
        variants: Sequence[int] | None = None,
        settings: Mapping[str, str] | None = None,
        device: str | None = None,
        engine: str | None = None,
    ) -> None:
        self._variants, self._device = variants, find_device(device)
        self.kind = solver_kind(engine or ENGINES[0], self._device)
        options = {option.name: option for option in RUN_OPTIONS} | dict(self.kind.options)
        self.pinned = parse_settings(options, settings or {})
        self.patience: Patience = lambda _: None
        self._parts: list[Part] = []
        self._shown: list[Part] = []
        self._waiting: Part | None = None
        self._last: Part | None = None  # of those shown, the last to wait
        slots = {
            (newton.solvers, "SolverSteel"): SolverSteel,
            (steelviz_solver, "SolverSteel"): SolverSteel,
            (SolverSteel, "present_host"): self,
            **builder_slots(),
        }
        self.program = Program(path, arguments, "__main__", slots, self._device)

    @property
    def runs(self) -> list[Run]:
        """Those of the variants that it has reached."""
        return [part.run for part in self._shown if part.run is not None]

    @property
    def due(self) -> Run | None:
        """The run that it waits for."""
        return None if self._waiting is None else self._waiting.run

    @property
    def ending(self) -> Ending | None:
        return self.program.ending

    @property
    def lacks_variants(self) -> bool:
        """Whether it has yet to reach a variant that was asked for."""
        return max(self._variants or [0]) >= len(self._parts)

    def start(self) -> None:
        """Run it up to the first step of the first variant, or say why there is none."""
        self.proceed()
        if not self._shown:
            self._refuse()

    def proceed(self) -> None:
        """Answer the step that it waits in, and let it run up to the next that a variant takes."""
        try:
            while (part := self._resume()) is not None and part not in self._shown:
                assert part.run is not None
                part.run.advance(steps_left(part.run))
        except BaseException:
            self.close()
            raise
        self._last = part or self._last
        if self.ending and self.ending.failed and self._last and self._last.run:
            self._last.run.course.fail(self.ending.reason)

    def play(self, step: Callable[[Run], bool] = lambda run: not run.advance()) -> list[Run]:
        """Run it to its end, or until a run stops or `step`, which takes one step, returns False.

        A run that is done with in that way is stepped on if a later variant is still wanted.
        """
        try:
            self.start()
            while (run := self.due) is not None:
                goes_on = run.stopped is None and (not steps_left(run) or step(run))
                if not goes_on and not self.lacks_variants:
                    break
                if not goes_on:
                    run.advance(steps_left(run))
                if run.stopped or not steps_left(run):
                    self.proceed()
            if self.lacks_variants:
                self._refuse()
        finally:
            self.close()
        return self.runs

    def hand_over(self, old: Run, new: Run) -> None:
        """Let a fork on another engine take the place of a variant. Later ones get that engine."""
        for part in self._shown:
            if part.run is old:
                part.run, new.origin = new, None
                self.kind = new.course.rig.kind

    def close(self) -> None:
        self._waiting = None
        self.program.close()

    def wait_for(self, part: Part) -> None:
        self._waiting = part
        self.program.pause()

    def _resume(self) -> Part | None:
        self._waiting = None
        self.program.resume(self.patience)
        part: Part | None = self._waiting
        if part is not None and part.run is None:
            self._cast(part)
        return part

    def _cast(self, part: Part) -> None:
        """Give a solver that takes its first step a run."""
        index, path = len(self._parts), self.program.path
        is_shown = self._variants is None or index in self._variants
        limits.check_count(f"solvers of {path.name}", len(self._shown) + is_shown, limits.RUNS)
        stated = ", ".join(f"{name}={value}" for name, value in part.stated.items())
        scene = ScoredScene(
            id=path.name,
            title=path.name,
            group="Scripts",
            summary=_SUMMARY,
            look_at=_LOOK_AT,
            try_this=_TRY,
            build=_no_builder,
            variants=[Variant(f"solver {index}: {stated}".removesuffix(": "), part.score.settings)],
            metrics=(),
            seconds=0.0,
            observables=part.observed,
            files=self.program.surroundings.files,
            score=part.score,
            model=partial(copy_of, part.model),
        )
        settings, budget = (self.pinned, BUDGET) if is_shown else ({}, 0)
        part.run = Run(scene, 0, settings, part.model.device.alias, self.kind.name, budget=budget)
        self._parts.append(part)
        self._shown += [part] * is_shown

    def _refuse(self) -> NoReturn:
        assert self.ending is not None
        name, count = self.program.path.name, len(self._parts)
        if self.ending.failed:
            raise self.ending.as_error()
        if count:
            wanted = max(self._variants or ())
            raise InputError(f"{name} has no variant {wanted}; its variants are 0 to {count - 1}")
        raise InputError(f"{self.ending.reason}, and never stepped a SolverSteel")


def steps_left(run: Run) -> int:
    """How many steps the run can take on the cues that its script has given."""
    score = run.course.episode.score
    assert score is not None
    return score.steps_left(run.time, run.dt)


def _no_builder(_: object) -> NoReturn:
    raise InputError("a script builds its own model: change the script instead")
