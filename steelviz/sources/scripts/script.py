"""A user's Newton script, with a run for each solver that it steps."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from weakref import WeakSet

from steelviz.sim.data import limits
from steelviz.sim.engines.device import find_device
from steelviz.sim.engines.engine import EngineKind, engine_kind
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.engines.stepper import SteelKind
from steelviz.sim.errors import InputError
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.inputs.scripted import ScriptScene
from steelviz.sim.run import Run
from steelviz.sim.settings.options import RUN_OPTIONS, Settings, parse_settings
from steelviz.sources.scripts.engine_choice import missing_from
from steelviz.sources.scripts.graphs import Graphs
from steelviz.sources.scripts.models import builder_patches
from steelviz.sources.scripts.script_thread import Ending, Patience, ScriptThread
from steelviz.sources.scripts.solver_recorder import SolverRecorder
from steelviz.sources.scripts.stand_in import SolverSteel, stand_in_patches
from steelviz.sources.scripts.viewers import Viewers
from steelviz_scenes import Variant

# Once a variant is over, its script has this long to come to another solver. It may have none.
_GRACE_SIMULATED = 20.0  # s
_GRACE_CLOCK = 10.0  # s
_GRACES = 16  # or it may build solvers for ever
_UNATTENDED_FRAMES = 1000  # of a viewer that nobody can close; as Newton's null viewer has

GROUP = "Scripts"  # of a script's scenes, which a saved run keeps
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


class _Grace(NamedTuple):
    hidden_run: Run  # which takes the steps of the variant that is over
    since: float  # s


class _StopScriptError(Exception):
    """The script is to be ended, and its runs kept. The message says when, and why."""


class Script:
    """Runs a user's script, and gives each solver that it steps a run.

    The script runs only within `proceed`, and waits in a `step` until a run has taken that step.
    With no `engine`, each solver is the one that the script imports. `settings` are texts as typed.
    Solvers that are not among `variants` are stepped, but not shown.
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
        self._engine, self._arguments = engine, arguments
        self.skipped_solver: int | None = None  # the first for which there was no room
        options = {
            o.name: o
            for o in (
                *RUN_OPTIONS,
                *engine_kind(engine or DEFAULT_ENGINE, self._device).options.values(),
            )
        }
        self.pinned = parse_settings(options, settings or {})
        self.patience: Patience = lambda _: None
        self._recorders = WeakSet[SolverRecorder]()  # each lasts while the script keeps its solver
        self._most_runs = limits.RUNS
        self._count = 0  # of the solvers that have taken a step
        self.runs: list[Run] = []  # of the variants that it has reached
        self._waiting: SolverRecorder | None = None
        self._latest: Run | None = None  # the last of `runs` that it waited for
        self._grace: _Grace | None = None
        self._viewers, self.graphs = Viewers(), Graphs()
        patches = {
            **stand_in_patches(),
            (SolverSteel, "present_host"): self,
            **builder_patches(),
            **self._viewers.patches(),
            **self.graphs.patches(),
        }
        self.program = ScriptThread(path, arguments, "__main__", patches, self._device)

    @property
    def due(self) -> Run | None:
        """The run whose next step the script is waiting for."""
        return None if self._waiting is None else self._waiting.run

    @property
    def ending(self) -> Ending | None:
        return self.program.ending

    def kind_for(self, imported: str) -> SteelKind:
        return _steel(engine_kind(self._engine or imported, self._device), self._device)

    def start(self) -> None:
        """Run it up to the first step of the first variant, or say why there is none."""
        self.proceed()
        if not self.runs:
            self._refuse()

    def proceed(self) -> None:
        """Let the script return from `step`, and run until a shown variant has a step to take."""
        patience = partial(self._check_patience, time.monotonic())
        try:
            while (run := self._resume(patience)) is not None and run not in self.runs:
                _step_unseen(run)
                patience(0.0)
        except _StopScriptError as enough:
            self._end()
            self.program.ending = Ending(f"{self.program.path.name} was stopped {enough}")
            return
        except BaseException:
            self._end()
            raise
        self._latest = run or self._latest
        if self.ending and self.ending.failed and self._latest and not self._latest.stopped:
            self._latest.fail(self.ending.reason)

    def play(
        self, step: Callable[[Run], bool] | None = None, to_its_end: bool = False
    ) -> list[Run]:
        """Run the script to its end, or until `step`, which takes one step of a run, returns False.

        A variant that ends in that way, or is not finite, goes on hidden so that the script can
        reach the others. `to_its_end` says that `step` sets no end, so the script's viewer must.
        """
        over: set[Run] = set()
        if step is None or to_its_end:
            self._viewers.frames = _UNATTENDED_FRAMES
        try:
            self.start()
            while (run := self.due) is not None:
                if run.stopped is None and not run.steps_left:
                    self.proceed()
                elif run.stopped is None and step is None:
                    run.advance()
                elif run.stopped is not None or (step and not step(run)):
                    over.add(run)
                    has_all = len(over) == len(set(self._variants or ()))
                    if not self._variants and len(over) == _GRACES:
                        self._most_runs = len(self.runs)
                    is_refused = run.stopped is not None and run.stopped.body is None
                    if has_all or (is_refused and not self._lacks_variants):
                        break
                    self._go_on_without(run)
            if self._lacks_variants:
                self._refuse()
            return self.runs
        finally:
            self.close()

    def hand_over(self, old: Run, new: Run) -> None:
        """Let a fork on another engine take the place of a variant. Later ones get that engine."""
        self._engine, new.origin = new.engine, None
        self._replace(old, new)
        self.runs = [new if run is old else run for run in self.runs]
        self._latest = new if self._latest is old else self._latest

    def close(self) -> None:
        """End the script, and release its runs."""
        self._end()
        for recorder in self._recorders:
            recorder.retire()
        self._recorders.clear()
        self.runs, self._latest, self._grace = [], None, None

    def wait_for(self, recorder: SolverRecorder) -> None:
        self._waiting = recorder
        self.program.pause()

    @property
    def _lacks_variants(self) -> bool:
        return max(self._variants or [0]) >= self._count

    def _end(self) -> None:
        self.program.close()
        self._waiting = None

    def _check_patience(self, began: float, _: float) -> None:
        waited = time.monotonic() - began
        self.patience(waited)
        if self._grace is None:
            return
        run, since = self._grace
        if run.time - since > _GRACE_SIMULATED or waited > _GRACE_CLOCK:
            raise _StopScriptError(
                f"at {run.time:.4g} s of {run.label!r}, with no further solver in sight. "
                f"If it has one, --variant {self._count} waits for it"
            )

    def _resume(self, patience: Patience) -> Run | None:
        stepped, self._waiting = self.due, None
        self.program.resume(patience)
        worlds = 1 if stepped is None else stepped.geometry.world_count
        for name, value in self._viewers.take_logged(worlds).items():
            if stepped is not None:
                with suppress(InputError):  # an array that has changed its length
                    stepped.log(name, value)
        recorder: SolverRecorder | None = self._waiting
        if recorder is not None and recorder.run is None:
            self._start_run(recorder)
        return self.due

    def _replace(self, old: Run, new: Run) -> None:
        for recorder in self._recorders:
            if recorder.run is old:
                recorder.run, recorder.kind = new, _steel(new.spec.kind, self._device)

    def _go_on_without(self, run: Run) -> None:
        hidden_run = run.fork(budget=0)
        self._replace(run, hidden_run)
        self._latest = None  # what becomes of the script from here on is no part of this run
        self._grace = None if self._lacks_variants else _Grace(hidden_run, run.time)
        _step_unseen(hidden_run)
        self.proceed()

    def _start_run(self, recorder: SolverRecorder) -> None:
        """Create the run of a solver that takes its first step."""
        index, path = self._count, self.program.path
        is_shown = self._variants is None or index in self._variants
        if len(self.runs) + is_shown > self._most_runs:
            self.skipped_solver = index
            raise _StopScriptError(f"at solver {index}: the limit is {self._most_runs} variants")
        stated = ", ".join(f"{name}={value}" for name, value in recorder.stated.items())
        scene = ScriptScene(
            id=path.name,
            title=path.name,
            group=GROUP,
            summary=_SUMMARY,
            look_at=_LOOK_AT,
            try_this=_TRY,
            build=_no_builder,
            variants=[
                Variant(f"solver {index}: {stated}".removesuffix(": "), recorder.inputs.settings)
            ],
            metrics=(),
            seconds=0.0,
            observables=recorder.observed,
            path=path,
            arguments=self._arguments,
            solver=index,
            files=self.program.environment.files,
            inputs=recorder.inputs,
        )
        settings, budget = (self.pinned, BUDGET) if is_shown else ({}, 0)
        recorder.run = self._new_run(recorder, scene, settings, budget)
        recorder.kind = _steel(recorder.run.spec.kind, self._device)
        recorder.inputs.budget = budget
        self._recorders.add(recorder)
        self._count, self._grace = index + 1, None
        self.runs += [recorder.run] * is_shown

    def _new_run(
        self, recorder: SolverRecorder, scene: ScriptScene, settings: Settings, budget: int
    ) -> Run:
        """Create a run on the user's engine, or else on the imported one if that suffices."""
        new = partial(
            Run, variant=0, settings=settings, device=recorder.model.device.alias, budget=budget
        )
        imported = recorder.first_kind
        if self._engine is not None or imported.name == DEFAULT_ENGINE:
            return new(scene, engine=self._engine or DEFAULT_ENGINE)
        asked = {**recorder.settings, **settings}
        if missing := missing_from(
            imported, recorder.scripts_model, asked, recorder.observed, scene.files
        ):
            reason = f"it needs {' and '.join(missing)}, which Newton's lacks"
        else:
            try:
                return new(scene, engine=imported.name)
            except InputError as refusal:
                reason = str(refusal)
        note = f"{scene.title} imports Newton's solver, and gets steelviz's: {reason}"
        return new(replace(scene, notes=(note,)), engine=DEFAULT_ENGINE)

    def _refuse(self) -> NoReturn:
        assert self.ending is not None
        name, count = self.program.path.name, self._count
        if self.ending.failed:
            raise self.ending.as_error()
        if count:
            wanted = max(self._variants or ())
            raise InputError(f"{name} has no variant {wanted}; its variants are 0 to {count - 1}")
        raise InputError(f"{self.ending.reason}, and never stepped a SolverSteel")


def _steel(kind: EngineKind, device: Any) -> SteelKind:
    """The solver that a script sees. It is ours where the steps are taken by no Steel at all."""
    return (
        kind if isinstance(kind, SteelKind) else _steel(engine_kind(DEFAULT_ENGINE, device), device)
    )


def _step_unseen(run: Run) -> None:
    """Take a hidden run's pending steps, even past a NaN, as the script alone would."""
    while run.steps_left:
        if run.stopped is not None and run.stopped.body is None:
            raise InputError(
                f"{run.label!r} stopped at step {run.stopped.step}: {run.stopped.reason}"
            )
        run.simulation.stopped = None
        run.advance()


def _no_builder(_: object) -> NoReturn:
    raise InputError("a script builds its own model: change the script instead")
