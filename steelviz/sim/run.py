"""A run: one variant of a scene, with its own model, solver, settings and history."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.checks import checked
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import NO_REPORT, Frame, Stop
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.row_keys import RowSeries
from steelviz.sim.data.timeline import Timeline
from steelviz.sim.engines.device import find_device
from steelviz.sim.engines.registry import DEFAULT_ENGINE
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import Branch
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.history.cursor import HistoryCursor
from steelviz.sim.history.rebuild import Rebuild
from steelviz.sim.history.run_drags import RunDrags
from steelviz.sim.history.run_signals import RunSignals
from steelviz.sim.model.apply_overrides import ArrayEdit
from steelviz.sim.model.to_geometry import joint_cones
from steelviz.sim.settings.options import Settings, changed, differences, find_option
from steelviz.sim.signals.labels import check_world
from steelviz.sim.state.tendon_paths import tendon_pieces
from steelviz.sim.stepping.batch import TakenSteps
from steelviz.sim.stepping.probe import Probe
from steelviz.sim.stepping.samples import Extremes
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec
from steelviz_scenes.scene import Scene, Variant
from steelviz_solver import Effect, Option, RowDetail, StepReport, Value

Until = Callable[[Probe], str | None]

_ROW_SPAN = 240  # steps
_STEPS_PER_REPORT = 16
_OPEN_LOOP = "This fork replays the controls that the script gave. The script does not see it."


class Origin(NamedTuple):
    """Where a fork left its parent, and how it differs."""

    step: int
    changes: Settings


@checked
class Run(RunSignals, RunDrags):
    """One simulation with its history. Only one thread at a time may call it.

    `settings` override the variant's. Whatever is refused raises `InputError`, and changes nothing.
    `budget` is history's, in bytes. With 0 the run records no steps, and so cannot go back.
    Where bodies were added, deleted or copied, its scene, geometry and options are those of the
    step that it stands at.
    """

    controller_notes: tuple[str, ...] = ()  # how its controller fits, such as the joints' order

    def __init__(
        self,
        scene: Scene,
        variant: int = 0,
        settings: Settings | None = None,
        device: str | None = None,
        engine: str = DEFAULT_ENGINE,
        *,
        budget: int = BUDGET,
    ) -> None:
        chosen = variant_of(scene, variant)
        spec = RunSpec.of(scene, chosen, find_device(device), engine)
        spec, inherited = spec.fitted({**scene.settings, **chosen.settings}, settings or {})
        initial = changed(spec.options, inherited, spec.completed(inherited, settings or {}))
        self.origin: Origin | None = None
        self._cursor = HistoryCursor.begun(spec, initial, budget)

    @classmethod
    def from_history(
        cls,
        spec: RunSpec,
        simulation: Simulation,
        branch: Branch,
        budget: int,
        initial_settings: Settings,
        others: Sequence[Branch] = (),
    ) -> "Run":
        """Make a run from a saved or flight-recorded branch, and any other branches beside it."""
        cursor = HistoryCursor.on_branch(spec, simulation, branch, budget, initial_settings)
        for other in others:
            cursor.history.add(other)
        cursor.history.switch(branch)
        return cls._on(cursor)

    @classmethod
    def _on(cls, cursor: HistoryCursor, origin: Origin | None = None) -> "Run":
        run = cls.__new__(cls)
        run._cursor, run.origin = cursor, origin
        return run

    @property
    def initial_settings(self) -> Settings:
        """The settings that it was opened with, and those that added bodies have brought."""
        return self._cursor.part.initial_settings

    @property
    def capabilities(self) -> Capabilities:
        return self.simulation.inputs.capabilities

    @property
    def spec(self) -> RunSpec:
        return self._cursor.spec

    @property
    def simulation(self) -> Simulation:
        """The live model and engine. It is for reading: history would not know of a change."""
        return self._cursor.simulation

    @property
    def branch(self) -> Branch:
        return self._cursor.history.branch

    @property
    def branches(self) -> tuple[Branch, ...]:
        return self._cursor.history.branches

    @property
    def model_since(self) -> int:
        """The first step in history at which the run had its present set of bodies."""
        return self._cursor.part.first

    @property
    def budget(self) -> int:
        return self._cursor.history.budget

    @property
    def start(self) -> int:
        """The step from which a fork repeats the whole run. It is 0, unless a file begins later."""
        return self._cursor.start

    @property
    def steps_left(self) -> int | None:
        """The number of steps that a script's inputs still cover, or None if there is no limit."""
        return self.simulation.inputs.steps_left(self.time, self.dt)

    @property
    def scene(self) -> Scene:
        return self.spec.scene

    @property
    def label(self) -> str:
        return self.spec.variant.label

    @property
    def seconds(self) -> float:
        """How long the scene means this variant to run, or a script has run it so far."""
        if self.capabilities.follows_script:
            return self.simulation.inputs.end or 0.0
        own = self.spec.variant.seconds
        return self.scene.seconds if own is None else own

    @property
    def engine(self) -> str:
        return self.spec.kind.name

    @property
    def options(self) -> Mapping[str, Option]:
        """The solver's options, the run's own and the scene's controls. `option` has edits too."""
        return self.spec.options

    @property
    def unavailable(self) -> Mapping[str, str]:
        """The options that cannot be changed in this run, each with the reason."""
        return self.spec.unavailable

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know of this run, such as what its engine leaves out."""
        is_open_loop = self.origin is not None and self.capabilities.follows_script
        own = (_OPEN_LOOP,) if is_open_loop else ()
        return own + self.controller_notes + self.spec.notes + self.simulation.engine.notes()

    @property
    def settings(self) -> Settings:
        return self.simulation.settings

    @property
    def geometry(self) -> Geometry:
        return self.simulation.geometry

    @property
    def step_count(self) -> int:
        return self.simulation.clock.step

    @property
    def time(self) -> float:
        return self.simulation.clock.time

    @property
    def dt(self) -> float:
        return self.simulation.clock.dt

    @property
    def stopped(self) -> Stop | None:
        return self.simulation.stopped

    @property
    def overflow(self) -> bool:
        """Whether any step so far has dropped rows or contacts."""
        return self.simulation.overflowed

    @property
    def timeline(self) -> Timeline:
        return self._cursor.history.timeline()

    def set(self, name: str, value: Value) -> None:
        """Change a setting and keep the state.

        A setting that rebuilds the model restarts the run.
        """
        self.update({name: value})

    def update(self, changes: Settings) -> None:
        """Change several settings, all of them or none."""
        settings = self.spec.changed(self.settings, changes)
        if self._restarts(differences(self.settings, settings), self.spec):
            self._cursor.restart(settings)
        else:
            self._cursor.apply_command("update", differences(self.settings, settings))

    def option(self, name: str) -> Option:
        """The description of any setting, an edit of the model included."""
        option = find_option(self.options, name)
        return option if name in self.options else self.simulation.editor.option(name)

    def value(self, name: str) -> Value:
        """Return a setting's value.

        For an edit of the model it is what the model holds, or None where its targets differ.
        """
        self.option(name)
        editor = self.simulation.editor
        return self.settings[name] if name in self.options else editor.value(name, self.settings)

    def editable(self, kind: str, index: int) -> Mapping[str, Value]:
        """The names and values of all edits of one "joint", "shape" or "body"."""
        return self.simulation.editor.editable(kind, index, self.settings)

    def array_edits(self, name: str) -> list[ArrayEdit]:
        """Return the changes to Newton's arrays that an edit makes. A collision filter has none."""
        self.option(name)
        return [] if name in self.options else self.simulation.editor.meaning(name, self.settings)

    def authored(self, name: str) -> NDArray[Any]:
        """Return `body_mass` or `body_inertia` as given, before Newton corrected it."""
        return self.simulation.mirror.read(f"authored_{name}")

    def newton_differences(self, settings: Settings | None = None) -> list[str]:
        """Describe what would not carry over to Newton's solver, with these options changed."""
        return self.probe().newton_differences(changed(self.options, self.settings, settings or {}))

    def steps_until(self, time: float) -> int:
        """The step count that it will have at that time, if it goes on from where it stands."""
        return self._cursor.steps_until(time)

    def advance(
        self, steps: int = 1, trace: bool = False, until: Until | None = None
    ) -> Stop | None:
        """Take so many steps, or fewer if the run stops. With `trace`, the last one is traced.

        `until` is asked after each step. If it gives a reason, that step is the last, and is
        returned. The run can go on from there.
        """
        cursor, signals = self._cursor, self._signals
        is_watched = steps < 2 or until is not None or signals.needs_the_solver
        at_once, left = not signals.follows_any, steps - 1  # after the next
        try:
            while left >= 0:
                following = 0 if is_watched else left
                if not (taken := self._step(trace and left == following, following, at_once)):
                    break
                if until is not None and (reason := until(self.probe())):
                    return cursor.halt(reason, retrace=trace and left > 0)
                left -= len(taken.records)
        finally:
            cursor.settle()
        return None

    def advance_batch(self, most: int = 1) -> Probe | None:
        """Take a step, and any that can be taken with it, up to `most` in all.

        Return a probe of the last, whose `batch` has the rows of the others. None says that the
        run has stopped, and has taken none.
        """
        following = 0 if self._signals.follows_any else max(most - 1, 0)
        try:
            taken = self._step(False, following, at_once=True, with_rows=True)
        finally:
            self._cursor.settle()
        return None if taken is None else Probe(self.simulation, taken.batch)

    def _step(
        self, trace: bool, following: int, at_once: bool, with_rows: bool = False
    ) -> TakenSteps | None:
        self._signals.note()
        simulation = self._cursor.simulation
        simulation.holds_logs = self._has_its_code
        if simulation.stopped:
            return None
        return self._cursor.step(trace, following, at_once=at_once, with_rows=with_rows)

    def rebuild(self, rebuild: Rebuild) -> None:
        """Go on from here with another model. History keeps the steps of the old one."""
        self._cursor.rebuild(rebuild)

    def reset(self) -> None:
        """Start over with the newest bodies and present settings. The past stays as a branch."""
        if self._cursor.part is not self.branch:
            self.seek(self.branch.last)
        self._cursor.restart(self.settings)

    def repeat(self, settings: Settings, progress: Progress | None = None) -> None:
        """Run again from the start with these settings, up to the time that the run had reached.

        The user's commands are repeated at their times. What was run stays as a branch.
        """
        end = float(self.timeline.time[-1:].sum())
        trial = self.fork(self.start, settings)
        while trial.time + trial.dt <= end + INSTANT and trial.stopped is None:
            if progress and trial.step_count % _STEPS_PER_REPORT == 0:
                progress("Running again", trial.step_count, round(end / trial.dt))
            trial.advance()
        trial._cursor.finish_following()
        self.adopt(trial)

    def adopt(self, fork: "Run") -> None:
        """Continue from the end of a fork, which must not be used afterwards.

        What was run stays as a branch.
        """
        self._cursor.adopt(fork._cursor)

    def seek(self, step: int, *, before_rebuild: bool = False) -> None:
        """Go to the state after so many steps, with the last of them traced.

        If bodies were added or deleted at that step, the run has the new model, unless
        `before_rebuild` is set. A run with many worlds solves the step when its rows are read.
        """
        self._signals.note()
        self._cursor.seek(step, before_rebuild)

    def only_worlds(self, worlds: Sequence[int]) -> AbstractContextManager[None]:
        """Within this context, a past step of a run with many worlds is solved only in these.

        Its rows and forces then may lack the other worlds. Their indices are those of the model.
        """
        for world in worlds:
            check_world(world, self.geometry.world_count)
        return self._cursor.only_worlds(list(worlds))

    def switch(self, branch: int) -> None:
        """Go to the end of another branch."""
        self._cursor.switch(branch)

    def replay(self, start: int, stop: int, trace: bool = False) -> Generator[Probe, None, None]:
        """Solve these past steps again, and yield a probe of each.

        Then return to the present step.
        """
        return self._cursor.replay(start, stop, trace)

    def explain(self, index: int) -> RowDetail:
        """Return the details of row `index` of the last step's report, sweep by sweep."""
        count = len(self.simulation.engine.report().rows)
        if not 0 <= index < count:
            raise InputError(f"there is no row {index}; the step has {count}")
        return self._cursor.explain(index)

    def row_series(self, key: int, start: int | None = None, stop: int | None = None) -> RowSeries:
        """Return one row's values over past steps, by default those around the present one."""
        first, last = self._cursor.part.first, self._cursor.part.last
        if stop is None:
            begin = max(self.step_count - _ROW_SPAN // 2, first) if start is None else start
            stop = min(begin + _ROW_SPAN, last)
        start = max(stop - _ROW_SPAN, first) if start is None else start
        return self._cursor.row_series(key, start, stop)

    def fork(
        self,
        step: int | None = None,
        settings: Settings | None = None,
        engine: str | None = None,
        *,
        budget: int | None = None,
    ) -> "Run":
        """A new run that goes on from this one's past, with other settings or another engine.

        It repeats the drags, adds, deletes, copies and other changes of settings that this run got
        after that step. A setting that shapes the model makes it begin at the start.
        """
        changes = dict(settings or {})
        spec = self.spec.on(engine or self.engine)
        if self._restarts(differences(self.settings, spec.changed(self.settings, changes)), spec):
            step = self.start
        step = self.step_count if step is None else step
        cursor = self._cursor.fork(step, changes, spec.kind.name, budget)
        fork = Run._on(cursor, Origin(step, changes))
        fork.controller_notes = self.controller_notes
        return fork

    def skip_parents_pulls(self) -> None:
        """Make a fork let go, and repeat none of the pulls and turns that its parent got later."""
        self._cursor.skip_inherited_pulls()
        self.let_go()

    def probe(self) -> Probe:
        return Probe(self.simulation)

    def frame(self) -> Frame:
        return self._frame_with(self.simulation.engine.report())

    def frame_of(self, choose: Callable[[Frame], Sequence[int]]) -> Frame:
        """Return a frame that has the rows of at least some worlds, as under `only_worlds`.

        If the step has yet to be solved, `choose` picks them from its frame without rows.
        """
        if not self.capabilities.has_model or self.simulation.engine.unsolved is None:
            return self.frame()
        frame = self._frame_with(NO_REPORT)
        with self.only_worlds(choose(frame)):
            return replace(frame, report=self.simulation.engine.report())

    def _frame_with(self, report: StepReport) -> Frame:
        simulation = self.simulation
        read = simulation.mirror.read
        is_sound = self.stopped is None and np.isfinite(read("body_q")).all()
        return Frame(
            label=self.label,
            geometry=simulation.geometry,
            step=self.step_count,
            time=self.time,
            settings=self.settings,
            poses=read("body_q"),
            velocities=read("body_qd"),
            mass=read("body_mass"),
            centre_of_mass=read("body_com"),
            joint_q=read("joint_q"),
            joint_qd=read("joint_qd"),
            joint_enabled=read("joint_enabled"),
            report=report,
            overflow=self.overflow,
            samples=simulation.recorder.samples(),
            stopped=self.stopped,
            device=self.spec.device.name,
            timeline=self.timeline,
            inertia=read("body_inertia"),
            joint_limits=np.stack([read("joint_limit_lower"), read("joint_limit_upper")], axis=1),
            joint_cones=joint_cones(simulation.mirror, simulation.geometry.joints.child),
            tendon_pieces=tendon_pieces(simulation.mirror, simulation.geometry),
            poses_before=None if is_sound else simulation.solve.given["body_q"],
        )

    def extremes(self) -> Mapping[str, Extremes]:
        """Return each metric's first, last, least and greatest value, over the whole branch."""
        return self.simulation.extremes()

    def fail(self, reason: str) -> None:
        """Stop the run at the end of its branch, because of a failure outside the run."""
        self._cursor.fail(reason)

    @property
    def _has_its_code(self) -> bool:
        """Whether the code that drove the last step also drives the next, and sees its outcome."""
        if self.capabilities.follows_script:
            return self.origin is None and self.step_count == self.branch.last
        return self.capabilities.has_code

    def _restarts(self, changes: Settings, spec: RunSpec) -> bool:
        return any(find_option(spec.options, name).effect is Effect.RESTART for name in changes)


def variant_of(scene: Scene, index: int) -> Variant:
    if not 0 <= index < len(scene.variants):
        last = len(scene.variants) - 1
        raise InputError(f"{scene.id!r} has no variant {index}; its variants are 0 to {last}")
    return scene.variants[index]
