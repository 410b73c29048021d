"""Opens one world of a run as a run of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steelviz.sim.data.checks import checked
from steelviz.sim.data.progress import Progress
from steelviz.sim.data.timeline import Event
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import SERIES, Branch
from steelviz.sim.history.budget import BLOCK_STEPS, BUDGET
from steelviz.sim.history.world_cut import WorldCut
from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.records import Block, Checkpoint, RecordedCommand, StepRecord
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sim.signals.labels import check_world
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import STATE
from steelviz.sim.state.mutations import Configure, Mutation, ResetWorlds
from steelviz.sim.stepping.spec import RunSpec
from steelviz_scenes.scene import Variant

_LEAST_ROOM = 1000  # contacts, for which Newton makes room in any model
_REPLAYS = "It replays the controls that this world was given, and then holds the last of them."
_LOOK_AT = ["Scrub back to the trouble. Rows has each step's rows, and Findings names causes."]
_TRY_THIS = ["Fork it or sweep it. Each trial costs one world."]


@checked
def open_world(run: Run, world: int, progress: Progress | None = None) -> Run:
    """Return one world as a run of its own, with the past that history holds, at the same step.

    It has no code, like a saved run: its forks replay the recorded controls.
    """
    check_world(world, run.geometry.world_count)
    part = next(each for each in run.branch.parts if each.built_from is run.simulation.built_from)
    if not part.blocks:
        raise InputError("only a run that keeps its history can open one of its worlds")
    layout = WorldLayout(run.simulation.mirror.model)
    cut = WorldCut(run.simulation, layout, [world], part.blocks[0].checkpoint)
    for step in (step for block in part.blocks for step in block.steps):
        cut.add(step)
    maker = RunMaker(run, cut)
    maker.take_steps(progress)
    opened = maker.run()
    opened.seek(min(max(run.step_count, opened.branch.first), opened.branch.last))
    return opened


class RunMaker:
    """Builds the model of a cut, and its history."""

    def __init__(self, whole: Run, cut: WorldCut) -> None:
        self._cut, self._start = cut, cut.start.moment.clock.step
        self._notes: list[str] = []
        most = max((len(step.contacts) for step in cut.steps), default=0)
        self._room = 2 * most if 2 * most > _LEAST_ROOM else None
        scene = _scene(whole, cut)
        self._spec = RunSpec.of(scene, scene.variants[0], whole.spec.device, whole.engine)
        options = self._options(cut.start.settings)
        self._simulation = simulation = self._spec.simulation(options)
        self._newest = settings = self._settings(cut.start.settings)

        moment = simulation.checkpoint().moment._replace(
            clock=cut.start.moment.clock,
            state=cut.start.moment.state,
            logged=cut.start.moment.logged,
        )
        simulation.restore(cut.start._replace(moment=moment, settings=settings))
        if self._start:
            simulation.recorder = simulation.recorder.until(-1.0)
        self._branch = branch = Branch(simulation.built_from, simulation.recorder)
        branch.table, branch.last = np.zeros(self._start, SERIES), self._start
        branch.blocks.append(Block(0, simulation.checkpoint(), []))

        self._steps, clock = list[StepRecord](), moment.clock
        for step in cut.steps:
            before = self._configured(step.before, clock.step, clock.time)
            clock = step.reached.clock
            after = self._configured(step.after, clock.step, clock.time)
            self._steps.append(step._replace(before=before, after=after))

    def run(self) -> Run:
        scene = replace(self._spec.scene, notes=(*self._notes, *self._spec.scene.notes))
        spec = replace(self._spec, scene=scene, notes=(*self._notes, *self._spec.notes))
        budget = max(BUDGET, 2 * sum(block.size for block in self._branch.blocks))
        first = self._branch.blocks[0].checkpoint.settings
        return Run.from_history(spec, self._simulation, self._branch, budget, first)

    def take_steps(self, progress: Progress | None) -> None:
        """Solve each step again from its recorded state, so that no pose drifts from that."""
        simulation, branch, exact = self._simulation, self._branch, 0
        finite = [
            i for i, s in enumerate(self._steps) if np.isfinite(s.reached.state["body_qd"]).all()
        ]
        was_lost = False
        for index, step in enumerate(self._steps):
            if progress:
                progress("Opening the world", index, len(self._steps))
            if index and index % BLOCK_STEPS == 0:
                branch.blocks.append(Block(len(branch.blocks), self._checkpoint(index), []))
            number = simulation.clock.step
            simulation.solve_again(step, trace=False, collide=False)
            bodies = simulation.geometry.shapes.body[contact_table.shapes(step.contacts)]
            contact_table.measure_deepest(step.contacts, bodies, simulation.solve.given["body_q"])
            outcome = simulation.engine.outcome._replace(
                penetration=contact_table.deepest(step.contacts)
            )
            simulation.perform(step.after)
            state, recorded = simulation.mirror.read_state(), step.reached.state
            exact += all(np.array_equal(state[n], recorded[n], equal_nan=True) for n in STATE)

            reached = simulation.arrive_at(recorded)._replace(logged=step.reached.logged)
            stop, recovers = reached.stopped, bool(finite) and index < finite[-1]
            if stop and recovers:  # its program reset it, and went on
                reached, simulation.stopped = reached._replace(stopped=None), None
            if stop and not was_lost:
                branch.marks.append(Event(number, "lost" if recovers else "stop", stop.reason))
            was_lost = stop is not None
            if any(isinstance(each, ResetWorlds) for each in step.before + step.after):
                branch.marks.append(Event(number, "reset", "this world was reset"))
            taken = self._steps[index] = step._replace(reached=reached)
            branch.note(simulation.clock.time, outcome)
            branch.blocks[-1].steps.append(taken)
            branch.blocks[-1].size += taken.size
            if simulation.stopped:
                break
        branch.marks[:] = [mark for mark in branch.marks if mark.step <= branch.last]
        if exact < (count := branch.last - self._start):
            self._notes.append(
                f"Solved alone, {exact:,} of its {count:,} steps gave the same bits. Its poses are "
                "the recorded ones, but its rows are solved anew."
            )

    def _checkpoint(self, index: int) -> Checkpoint:
        checkpoint = self._simulation.checkpoint()
        assert checkpoint.carried is not None
        carried = checkpoint.carried._replace(collider={})  # its pipeline has not collided
        return checkpoint._replace(moment=self._steps[index - 1].reached, carried=carried)

    def _options(self, settings: Settings) -> Settings:
        own = {name: settings.get(name, each.default) for name, each in self._spec.options.items()}
        return {**own, "rigid_contact_max": self._room}

    def _settings(self, settings: Settings) -> Settings:
        filters, fits = self._cut.filters(settings), self._simulation.editor.fits
        return {**self._options(settings), **{n: v for n, v in filters.items() if fits(n)}}

    def _configured(
        self, mutations: Sequence[Mutation], step: int, time: float
    ) -> tuple[Mutation, ...]:
        """Narrow each change of settings to this model's, and note it for forks to repeat."""
        kept: list[Mutation] = []
        for mutation in mutations:
            if not isinstance(mutation, Configure):
                kept.append(mutation)
            elif changes := differences(self._newest, new := self._settings(mutation.settings)):
                self._newest = new
                kept.append(Configure(new, 0))
                self._branch.commands.append(RecordedCommand(time, "update", (changes,)))
                self._branch.marks += [
                    Event(step, "setting", f"{n} = {v}") for n, v in changes.items()
                ]
        return tuple(kept)


def _scene(whole: Run, cut: WorldCut) -> DrivenScene:
    start, source, model = cut.start.moment, whole.scene, cut.model()
    label = f"world {', '.join(map(str, cut.worlds))}"
    inputs = RecordedInputs(
        start.clock.time,
        cut.steps,
        start.state,
        collides=not cut.steps or any(contact_table.generation(s.contacts) for s in cut.steps),
        begins_midway=start.clock.step > 0 or whole.capabilities.begins_midway,
    )
    return DrivenScene(
        id=source.id,
        title=f"{source.title}, {label}",
        group=source.group,
        summary=f"This is {label} of the {whole.geometry.world_count:,} in {source.title}, alone.",
        look_at=_LOOK_AT,
        try_this=_TRY_THIS,
        build=lambda _: SerializedBuilder(model),
        variants=[Variant(label)],
        metrics=[],
        seconds=inputs.end - start.clock.time or source.seconds,
        fps=source.fps,
        sensors=source.sensors if len(cut.worlds) == 1 else (),
        force_ranges=source.force_ranges,
        inputs=inputs,
        notes=(_REPLAYS,) if inputs.capabilities.replays_inputs else (),
    )
