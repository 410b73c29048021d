"""Solves a world's recorded steps again in a model of its own, which makes a run of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeGuard

import numpy as np

from steelviz.flight.unwinding import WorldStep, change
from steelviz.formats.jobs.status import RECORDED_WORLD
from steelviz.sim.data.frame import Stop
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.timeline import Event
from steelviz.sim.history import budget
from steelviz.sim.history.branch import Branch
from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.records import Block, RecordedCommand, StepRecord
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.model.serialized import SerializedBuilder
from steelviz.sim.model.some_worlds import some_worlds
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sim.state.host_mirror import STATE, Arrays, is_same
from steelviz.sim.state.mutations import (
    Configure,
    ModelEdit,
    Mutation,
    Notify,
    ResetWorlds,
    Rounding,
    Write,
    masked_resets,
)
from steelviz.sim.state.state_diff import StateDiff
from steelviz.sim.stepping.spec import RunSpec
from steelviz_scenes.scene import Variant

_JOINT_STATE = ("joint_q", "joint_qd")
_BODY_STATE = ("body_q", "body_qd")
_NOT_NEGATIVE = ("body_mass", "joint_friction")
_MOST_FPS = 240
_CONTACT_ROOM = 1000  # at least, so that a fork that goes another way has some to spare


@dataclass
class Fidelity:
    """How the replay compares with the recording."""

    exact: int = 0  # steps with the same bits
    worst: float = 0.0  # m/s or rad/s, the most that a joint's velocity differs
    nan_steps: list[int] = field(default_factory=list)  # in the replay
    overflow_steps: list[int] = field(default_factory=list)
    refusal: str = ""  # the first notification that the solver would not take

    def compare(self, step: int, replayed: Arrays, recorded: Arrays) -> None:
        if not all(np.isfinite(array).all() for array in replayed.values()):
            self.nan_steps.append(step)
        if all(np.array_equal(replayed[n], recorded[n], equal_nan=True) for n in STATE):
            self.exact += 1
            return
        with np.errstate(all="ignore"):
            apart = np.abs(replayed["joint_qd"] - recorded["joint_qd"])
        self.worst = max(self.worst, float(apart[np.isfinite(apart)].max(initial=0.0)))


class Replay:
    """Builds a run from recorded steps. Each starts from the recorded state, so none drifts."""

    def __init__(
        self,
        layout: WorldLayout,
        world: int,
        engine: str,
        steps: Sequence[WorldStep],
        options: Sequence[Settings],
    ) -> None:
        self.fidelity = Fidelity()
        start = {name: _buildable(name, values) for name, values in steps[0].given.items()}
        serialized = some_worlds(layout, [world], start)
        scene = DrivenScene(
            id=RECORDED_WORLD,
            title=f"World {world}",
            group="Flight recorder",
            summary="",
            look_at=[],
            try_this=[],
            build=lambda _: SerializedBuilder(serialized),
            variants=[Variant(f"world {world}")],
            metrics=[],
            seconds=sum(step.dt for step in steps),
            fps=min(max(round(1.0 / steps[0].dt), 1), _MOST_FPS),
            inputs=RecordedInputs(0.0, (), begins_midway=steps[0].number > 0),
        )
        most = max(len(step.contacts) for step in steps)
        of_the_run = {"rigid_contact_max": max(2 * most, _CONTACT_ROOM)}
        wanted = [{**o, **of_the_run, "dt": s.dt} for o, s in zip(options, steps, strict=True)]
        spec = RunSpec.of(scene, scene.variants[0], layout.model.device, engine)
        self._spec, self._initial = spec.fitted(wanted[0], {})
        self._simulation = simulation = self._spec.simulation(self._initial)
        simulation.mirror.load({name: start[name] for name in (*STATE, "body_f")})
        self._branch = Branch(simulation.built_from, simulation.recorder)
        self._loose = np.flatnonzero(simulation.geometry.bodies.joint < 0)
        self._moves = StateDiff(simulation.mirror.model)

        opening = [change(name, start[name], values) for name, values in steps[0].given.items()]
        for i, taken in enumerate(steps):
            mutations = self._deliberate(self._sorted(steps[i - 1].solved, taken) if i else opening)
            if i and wanted[i] != wanted[i - 1]:
                mutations = (self._configuring(spec.fitted(wanted[i], {})[1]), *mutations)
            self._take(taken, mutations, steps[i + 1] if i + 1 < len(steps) else None)

    @property
    def geometry(self) -> Geometry:
        return self._simulation.geometry

    @property
    def stop(self) -> Stop | None:
        return self._simulation.stopped

    def run(self, events: Sequence[Event], notes: Sequence[str], **lesson: Any) -> Run:
        """Return the run, positioned after its last step. `lesson` sets fields of its scene."""
        self._branch.marks.extend(events)
        notes = (*notes, *self._spec.notes)
        scene = replace(self._spec.scene, notes=notes, **lesson)
        spec = replace(self._spec, scene=scene, notes=notes)
        room = max(budget.BUDGET, 2 * sum(block.size for block in self._branch.blocks))
        return Run.from_history(spec, self._simulation, self._branch, room, self._initial)

    def _take(
        self, taken: WorldStep, mutations: tuple[Mutation, ...], following: WorldStep | None
    ) -> None:
        simulation, branch, number = self._simulation, self._branch, self._simulation.clock.step
        if number % budget.BLOCK_STEPS == 0:
            checkpoint = simulation.checkpoint()
            if number and checkpoint.carried is not None:  # its pipeline has not collided
                checkpoint = checkpoint._replace(carried=checkpoint.carried._replace(collider={}))
            branch.blocks.append(Block(len(branch.blocks), checkpoint, []))

        step = self._solve(StepRecord(mutations, taken.contacts, False, (), branch.moment(number)))
        outcome = simulation.engine.outcome
        self.fidelity.compare(number, simulation.solve.solved, taken.solved)
        self.fidelity.overflow_steps += [number] * outcome.overflow

        step = step._replace(reached=simulation.arrive_at(_handed_on(taken, following)))
        branch.note(simulation.clock.time, outcome)
        branch.blocks[-1].steps.append(step)
        branch.blocks[-1].size += step.size

    def _solve(self, step: StepRecord) -> StepRecord:
        """Solve a step, and drop its notifications if the solver refuses them.

        Inside the training's graph, the solver could not check the values that it was told of.
        """
        try:
            self._simulation.solve_again(step, trace=False, collide=False)
        except ValueError as refusal:
            if not any(isinstance(mutation, Notify) for mutation in step.before):
                raise
            self.fidelity.refusal = self.fidelity.refusal or str(refusal)
            untold = tuple(mutation for mutation in step.before if not isinstance(mutation, Notify))
            return self._solve(step._replace(before=untold))
        return step

    def _sorted(self, handed: Arrays, taken: WorldStep) -> Sequence[Mutation]:
        """Return a step's mutations, with writes to joints split into real moves and rounding."""
        mutations = [
            Rounding(*mutation) if _is_to_joints(mutation) else mutation
            for mutation in taken.mutations
        ]
        if not any(map(_is_to_joints, mutations)):
            return mutations
        return [*filter(_is_to_joints, self._moves.between(handed, taken.given)), *mutations]

    def _deliberate(self, mutations: Sequence[Mutation]) -> tuple[Mutation, ...]:
        """Drop writes to bodies that follow their joints, or a fork would get recorded poses."""
        kept: list[Mutation] = []
        for mutation in mutations:
            if isinstance(mutation, Write) and mutation.array in _BODY_STATE:
                width = self._simulation.mirror.built(mutation.array).shape[1]
                counts = np.isin(mutation.where // width, self._loose) | ~np.isfinite(
                    mutation.values
                )
                kept.append(Write(mutation.array, mutation.where[counts], mutation.values[counts]))
            elif isinstance(mutation, ResetWorlds):
                kept += masked_resets(mutation.worlds)
            else:
                kept.append(mutation)
        return tuple(
            mutation
            for mutation in kept
            if not isinstance(mutation, Write | ModelEdit) or len(mutation.where)
        )

    def _configuring(self, settings: Settings) -> Configure:
        changes = differences(self._simulation.settings, settings)
        self._branch.commands.append(
            RecordedCommand(self._simulation.clock.time, "update", (changes,))
        )
        self._branch.marks += [
            Event(self._simulation.clock.step, "setting", f"{name} = {value}")
            for name, value in changes.items()
        ]
        return Configure(settings, 0)


def _is_to_joints(mutation: Mutation) -> TypeGuard[Write]:
    return isinstance(mutation, Write) and mutation.array in _JOINT_STATE


def _buildable(name: str, values: Any) -> Any:
    """Replace values with which a solver cannot be built.

    The first step's edits bring them back.
    """
    if values.dtype.kind != "f":
        return values
    is_bound = "limit" in name or "max" in name
    is_bad = np.isnan(values) if is_bound else ~np.isfinite(values)
    return np.where(is_bad | (values < 0.0) & (name in _NOT_NEGATIVE), values.dtype.type(1), values)


def _handed_on(taken: WorldStep, following: WorldStep | None) -> Arrays:
    """Return the state after a step.

    If no joint was moved, the bodies are as the next step got them.
    """
    if following is None:
        return taken.solved
    given = {name: following.given[name] for name in STATE}
    is_still = all(is_same(given[name], taken.solved[name]) for name in _JOINT_STATE)
    return given if is_still and np.isfinite(given["body_q"]).all() else taken.solved
