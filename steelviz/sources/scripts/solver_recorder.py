"""Records what a script does to one solver, as the input of each step."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.sim.data.clock import StepClock
from steelviz.sim.engines.stepper import SteelEngine, SteelKind
from steelviz.sim.inputs.scripted import ScriptInputs, StepInput
from steelviz.sim.run import Run
from steelviz.sim.settings.options import RUN_OPTIONS, Settings
from steelviz.sim.state.contact_table import ContactPacker, Packed, with_other_generations
from steelviz.sim.state.host_mirror import STATE, Arrays, is_in_place, is_same
from steelviz.sim.state.mutations import (
    ModelEdit,
    Mutation,
    ResetWorlds,
    Rounding,
    Write,
    masked_resets,
)
from steelviz.sim.state.state_diff import StateDiff
from steelviz.sim.state.transfer import fetch, host_view, send
from steelviz.sources.scripts.models import InputWatch, copy_of
from steelviz_solver import Effect, Value

_ROOM = next(option for option in RUN_OPTIONS if option.name == "rigid_contact_max")


class SolverRecorder:
    inputs: ScriptInputs  # from its first step on, as are the next three
    _latest: StepInput
    _handed: Arrays  # the run's state after the last step
    _left: Arrays  # and the script's, which is the same object if it has the same bits

    def __init__(self, model: newton.Model, options: Mapping[str, Value], kind: SteelKind) -> None:
        self.first_kind = kind
        self.model = copy_of(model)  # as a solver would cache it now
        self.stated = options
        self.observed: list[str] = []  # the kinds of observable that the script has asked for
        self.run: Run | None = None
        self.settings: Settings = MappingProxyType(
            {option.name: option.default for option in (*RUN_OPTIONS, *kind.options.values())}
            | dict(options)
        )
        self.kind = kind  # that of its run; until it has one, that of the solver which was imported
        self.scripts_model = model
        self._watch, self._moves = InputWatch(model), StateDiff(model)
        self._mutations: list[Mutation] = []
        self._earlier: Settings = self.settings
        self._clock = StepClock(0.0, fps=1)
        self._buffer: tuple[newton.Contacts, ContactPacker] | None = None
        self._generation: int | None = None
        self._buffer_changes = 0
        self._state_at_reset: Arrays | None = None

    @property
    def solver(self) -> Any:
        """The real solver, which answers the script's queries. It is idle on another engine."""
        engine = self.run and self.run.simulation.engine
        return engine.solver if isinstance(engine, SteelEngine) else self._unstepped

    def value(self, name: str) -> Value:
        """An option as the script has just set it, or else as the run has it."""
        is_taken = self.settings[name] == self._earlier[name]
        run = self.run if self.run and self.run.spec.kind.takes_steel_options else None
        return (run.settings if run and is_taken else self.settings)[name]

    def set(self, **changes: Value) -> None:
        if any(self.settings[name] != value for name, value in changes.items()):
            self.settings = MappingProxyType({**self.settings, **changes})

    @contextmanager
    def options_of_graph(self, at_capture: Settings | None) -> Iterator[None]:
        """Use for one step the options that a graph was captured with, despite later changes."""
        kept = {
            name: at_capture[name]
            for name, option in self.kind.options.items()
            if at_capture is not None and option.effect is Effect.RECAPTURE
        }
        present = {name: self.settings[name] for name in kept}
        self.set(**kept)
        try:
            yield
        finally:
            self.set(**present)

    def note(self, mutation: Mutation) -> None:
        """Record a mutation after the edits so far, since a notification covers only those."""
        self._mutations += [*self._watch.edits(), mutation]

    def note_reset(self, state: newton.State, worlds: NDArray[np.bool_] | None) -> None:
        """Record a reset.

        With sleeping on, the state is kept too, since Newton's solver reads it.
        """
        if self.settings["enable_sleeping"] and state is not None:
            self._state_at_reset = {name: fetch(getattr(state, name)) for name in STATE}
        whole = [ResetWorlds(np.ones(self.model.world_count + 1, dtype=np.bool_))]
        for reset in whole if worlds is None else masked_resets(worlds):
            self.note(reset)

    def step_input(
        self,
        state: newton.State,
        state_out: newton.State,
        control: newton.Control | None,
        contacts: newton.Contacts | None,
        dt: float,
        pinned: Collection[str],
        is_captured: bool,
    ) -> None:
        self.set(dt=dt, step_in_place=is_in_place(state, state_out))
        is_other = contacts is not None and self._buffer and self._buffer[0] is not contacts
        if is_other and (self.kind.tells_captured_buffers_apart or not is_captured):
            self._buffer_changes += 1
        packed, collided = (None, False) if contacts is None else self._pack(contacts, state)
        given: Arrays = {name: fetch(getattr(state, name)) for name in STATE}
        if not self._clock.step:
            self.inputs = ScriptInputs(partial(copy_of, self.model), given, self.settings, pinned)
            self.inputs.observed = self.observed
            self._handed, self._left, self._earlier = given, given, self.settings
        handed, left = self._handed, self._left
        is_untouched = _are_same(left, given)
        moves = () if is_untouched else self._moves.between(left, given)
        mutations, self._mutations = [*self._mutations, *self._watch.inputs(state, control)], []

        self._clock.dt, start = dt, self._clock.time
        self._clock.step += 1
        self._latest = StepInput(
            time=start,
            earlier=self._earlier,
            settings=self.settings,
            mutations=tuple(mutations),
            handed=handed,
            state=left if is_untouched else given,
            moves=moves,
            contacts=packed,
            collided=collided,
            state_at_reset=self._state_at_reset,
        )
        self._state_at_reset = None
        self.inputs.add(self._latest, self._clock.time)
        self._earlier = self.settings

    def is_steered(self) -> bool:
        """Whether the user had a hand in the step that the run has just taken, or in its end."""
        assert self.run is not None
        simulation, latest = self.run.simulation, self._latest
        solve, scripts = simulation.solve, set(map(id, latest.mutations + latest.moves))
        chosen = self.inputs.overrides(simulation.settings, simulation.clock.time)
        return (
            self.run.engine != self.first_kind.name
            or bool(chosen.keys() - self.kind.unavailable.keys())  # those differ by themselves
            or solve.by_hand
            or any(_is_write(each) and id(each) not in scripts for each in solve.mutations)
            or not _are_same(solve.given, latest.state)
            or not simulation.mirror.holds(solve.solved)
        )

    def note_outcome(self, state: newton.State) -> None:
        """Record the state that the script's own solver has come to.

        Where the run's differs, the next step puts it on the script's, as it does after rounding.
        """
        assert self.run is not None
        self._handed = self.run.simulation.mirror.read_state()
        left = {name: fetch(getattr(state, name)) for name in STATE}
        self._left = self._handed if _are_same(self._handed, left) else left

    def answer(
        self, state_in: newton.State, state: newton.State, observables: Any, overflow: wp.array
    ) -> None:
        """Copy the run's present state to the script, with whatever the user has done to it."""
        assert self.run is not None
        simulation = self.run.simulation
        self._handed = self._left = simulation.mirror.read_state()
        if self.kind.input_state is not None and not self.settings["step_in_place"]:
            left = self.kind.input_state(self.solver)
            if is_same(host_view(left.joint_q), host_view(state_in.joint_q)):
                wp.copy(state_in.body_q, left.body_q)
        for name in STATE:
            send(getattr(state, name), self._handed[name])
        send(overflow, host_view(self.solver.constraint_overflow))
        for kind in () if observables is None else observables.kinds:
            if not (isinstance(simulation.engine, SteelEngine) or simulation.engine.observes(kind)):
                continue
            # The run's buffer of contacts is another size if the user has set one.
            array, values = getattr(observables, kind), simulation.engine.observable(kind)
            if count := min(len(array), len(values)):
                array[:count].assign(values[:count])

    def retire(self) -> None:
        """Drop the run and the inputs, so that a solver that lives on keeps no history alive."""
        self.run = None
        del self.inputs

    @cached_property
    def _unstepped(self) -> Any:
        usable = self.kind.options.keys() - self.kind.unavailable.keys()
        options = {name: self.settings[name] for name in usable}
        return self.kind.new_solver(copy_of(self.model), **options)

    def _pack(self, contacts: newton.Contacts, state: newton.State) -> tuple[Packed, bool]:
        """The live contacts, and whether they are new."""
        if self._buffer is None or self._buffer[0] is not contacts:
            self._buffer, self._generation = (contacts, ContactPacker(contacts)), None
        self.set(
            rigid_contact_max=int(np.clip(contacts.rigid_contact_max, _ROOM.low, _ROOM.high)),
            contact_matching=contacts.contact_matching_mode,
        )
        packer = self._buffer[1]
        packer.pack(self.model.shape_body, state.body_q)
        before, self._generation = self._generation, int(host_view(contacts.contact_generation)[0])
        packed = packer.read()
        if self._buffer_changes % 2:  # the run has one buffer, and must start cold all the same
            packed = with_other_generations(packed)
        return packed, before != self._generation


def _are_same(first: Arrays, second: Arrays) -> bool:
    return all(is_same(first[name], second[name]) for name in STATE)


def _is_write(mutation: Mutation) -> bool:
    is_rounding = isinstance(mutation, Rounding)
    return isinstance(mutation, Write | ModelEdit) and not is_rounding and len(mutation.where) > 0
