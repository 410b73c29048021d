"""A user's script as a source of inputs: all that the script did ahead of each step.

The script's own run takes each step's input as it comes, and the script sees the outcome. A fork
or a branch in the past takes the same inputs, and the script sees nothing of it.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import newton

from steelviz.sim.data.capabilities import Capabilities
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.inputs.records import arrays_size, mutations_size
from steelviz.sim.inputs.source import Driven, DrivenScene, InputSource, SceneError
from steelviz.sim.settings.options import Settings, apply_what_fits
from steelviz.sim.state.contact_table import NO_CONTACTS, Packed
from steelviz.sim.state.host_mirror import Arrays, HostMirror
from steelviz.sim.state.mutations import Mutation, Write
from steelviz_solver import Value

_FOR_A_STEP_INPUT = 400  # bytes


class StepInput(NamedTuple):
    """The inputs of one call of the solver's `step` by a script."""

    time: float  # s, at which the step begins
    earlier: Settings  # the script's options, dt and kind of pipeline in the step before
    settings: Settings  # and in this one
    mutations: tuple[Mutation, ...]  # on the model, the control, the forces and the solver
    handed: Arrays  # the state that the script got from the step before; empty once thinned
    state: Arrays  # and the one that it gave back, which is the same object if it is unchanged
    moves: tuple[Write, ...]  # from the one to the other, but for rounding
    contacts: Packed | None
    collided: bool  # the contacts are not those of the step before
    state_at_reset: Arrays | None = None  # where the solver reads the state that a reset is given

    def thinned(self) -> "StepInput":
        """Return a smaller copy, without the script's states and contacts.

        It is enough for a run that computes its own.
        """
        contacts = None if self.contacts is None else NO_CONTACTS
        return self._replace(handed={}, state={}, contacts=contacts, state_at_reset=None)

    @property
    def size(self) -> int:
        """The memory that it takes, in bytes. Most of that is shared with history."""
        own = () if self.state is self.handed else self.state.values()
        contacts = () if self.contacts is None else (self.contacts,)
        at_reset = (self.state_at_reset or {}).values()
        arrays = arrays_size((*self.handed.values(), *own, *at_reset, *contacts))
        return _FOR_A_STEP_INPUT + arrays + mutations_size(self.mutations + self.moves)


class ScriptInputs(InputSource):
    """Keeps the inputs that a script gave to each step, and applies them to a run.

    At its budget it thins its oldest step inputs, and later drops them. A setting follows the
    script for as long as it has the script's value, unless it is `pinned`.
    """

    capabilities = Capabilities(
        replays_inputs=True,
        follows_script=True,
        why_bodies_are_fixed=(
            "a script builds its own model: save the run and open that file, to build on it"
        ),
    )

    def __init__(
        self,
        model: Callable[[], newton.Model],
        state: Arrays,
        settings: Settings,
        pinned: Collection[str],
    ) -> None:
        """`model` returns a new copy of the script's model, as its solver first saw it."""
        self.state, self.settings = state, settings  # at the start
        self.observed: Sequence[str] = ()  # the observables that the script has asked for so far
        self._model = model
        self._end = 0.0  # s
        self.budget = 0  # bytes
        self._pinned = pinned
        self._step_inputs: list[StepInput] = []
        self._size = 0
        self._thinned = self._thinned_size = 0  # how many of the first ones are, and their bytes

    @property
    def end(self) -> float:
        return self._end

    def own_model(self) -> HostMirror:
        mirror = HostMirror(self._model())
        mirror.load(self.state)
        return mirror

    def check_start(self) -> None:
        self._check(0.0)

    def starting_settings(self, settings: Settings, time: float) -> Settings:
        return {**settings, **self.changes(settings, self.settings_at(time), self.settings)}

    def before_step(self, simulation: Driven) -> None:
        """Apply the script's inputs for the step that begins now.

        A run that has diverged from the script's gets only the deliberate changes of the state.
        """
        clock, mirror = simulation.clock, simulation.mirror
        try:
            self._check(clock.time)
        except InputError as error:
            raise SceneError(str(error)) from error
        simulation.engine.observe(self.observed)
        for step_input in self._due(clock.time, lambda: clock.dt):
            if changes := self.changes(
                simulation.settings, step_input.earlier, step_input.settings
            ):
                apply_what_fits(partial(_update, simulation), changes)
            is_on_track = bool(step_input.handed) and mirror.holds(step_input.handed)
            if is_on_track and step_input.state_at_reset is not None:
                mirror.copy_state(step_input.state_at_reset)
            try:
                simulation.perform(step_input.mutations + step_input.moves)
            except (ValueError, NotImplementedError) as error:
                raise SceneError(f"the solver refuses an edit: {one_line(error)}") from error
            if is_on_track and not mirror.holds(step_input.state):
                mirror.copy_state(step_input.state)
            simulation.dragger.reclaim()

    def contacts(self, simulation: Driven) -> Packed | None:
        """Return the script's own contacts if they are valid for this run.

        None means to collide.
        """
        clock, engine = simulation.clock, simulation.engine
        step_inputs = list(self._due(clock.time, lambda: clock.dt))
        step_input = step_inputs[-1] if step_inputs else self._last(clock.time)
        if step_input is not None and step_input.contacts is None:
            return NO_CONTACTS
        if step_input is None or not step_inputs or not engine.detects_as(step_input.settings):
            return None
        is_reshaped = any(name.endswith(":gap") for name in simulation.settings)
        state = step_input.state
        if state and not is_reshaped and simulation.mirror.holds(state, ["body_q"]):
            return step_input.contacts
        return (
            None if any(step_input.collided for step_input in step_inputs) else engine.last_contacts
        )

    def add(self, step_input: StepInput, end: float) -> None:
        self._step_inputs.append(step_input)
        self._size += step_input.size
        self._end = end
        # A run with a longer dt than the script's takes several step inputs in a step.
        kept, recent = self._step_inputs, step_input.time - 1.0
        while self._size > self.budget and kept[self._thinned].time < recent:
            whole = kept[self._thinned]
            thin = kept[self._thinned] = whole.thinned()
            self._size += thin.size - whole.size
            self._thinned, self._thinned_size = self._thinned + 1, self._thinned_size + thin.size
        while self._thinned_size > self.budget // 2:
            size = kept.pop(0).size
            self._size -= size
            self._thinned, self._thinned_size = self._thinned - 1, self._thinned_size - size

    def _check(self, time: float) -> None:
        """Raise `InputError` if the inputs from this time on are no longer kept."""
        if self._step_inputs and (first := self._step_inputs[0].time) > time + INSTANT:
            raise InputError(
                f"what the script did before {first:.4g} s is no longer kept: run it again instead"
            )

    def _due(self, time: float, dt: Callable[[], float]) -> Iterator[StepInput]:
        """Yield the step inputs within the step that begins now. One of them may change `dt`."""
        index = self._index(time)
        while (
            index < len(self._step_inputs) and self._step_inputs[index].time < time + dt() - INSTANT
        ):
            yield self._step_inputs[index]
            index += 1

    def steps_left(self, time: float, dt: float) -> int:
        """How many more steps it covers, for a run that stands at this time."""
        index = self._index(time)
        follows = index < len(self._step_inputs) and self._step_inputs[index].earlier["dt"] == dt
        if follows and "dt" not in self._pinned:
            return len(self._step_inputs) - index
        return max(math.floor((self.end - time + INSTANT) / dt), 0)

    def _last(self, time: float) -> StepInput | None:
        """The latest step input ahead of this time."""
        index = self._index(time)
        return self._step_inputs[index - 1] if index else None

    def settings_at(self, time: float) -> Settings:
        step_input = self._last(time)
        return self.settings if step_input is None else step_input.settings

    def changes(self, settings: Settings, old: Settings, new: Settings) -> Mapping[str, Value]:
        """Return the changes to `settings` that follow when the script's go from `old` to `new`."""
        if new is old:
            return {}
        return {
            name: value
            for name, value in new.items()
            if value != old[name] == settings.get(name) and name not in self._pinned
        }

    def overrides(self, settings: Settings, time: float) -> Settings:
        """Return the settings that the user, and not the script, has chosen by this time."""
        own = self.settings_at(time)
        return {
            name: value
            for name, value in settings.items()
            if name in self._pinned or name not in own or own[name] != value
        }

    def _index(self, time: float) -> int:
        return bisect_left(
            self._step_inputs, time - INSTANT, key=lambda step_input: step_input.time
        )


def _update(simulation: Driven, changes: Settings) -> None:
    simulation.configure(MappingProxyType({**simulation.settings, **changes}))


@dataclass(frozen=True, kw_only=True)
class ScriptScene(DrivenScene):
    inputs: ScriptInputs
    path: Path
    arguments: Sequence[str]  # the script's own
    solver: int  # which of the script's it is, in the order of their first steps
    files: Sequence[Path]  # the script's, and those of the modules beside it that it imports
