"""The recorder's memory on the device, and the launches that fill it. All can be captured."""

import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import newton
import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz.flight import kernels
from steelviz.flight.triggers import Trigger
from steelviz.sim.errors import InputError
from steelviz.sim.model.world_layout import CONTROL, INPUTS, WorldLayout
from steelviz.sim.recording.kernels import AFTER, BEFORE, SpanGroup
from steelviz.sim.recording.undo_log import (
    Part,
    UndoLog,
    addresses_of,
    records,
    span_table,
    struct_of,
)
from steelviz.sim.state.contact_table import buffer_of
from steelviz.sim.state.host_mirror import STATE

_CONTACTS_OF_A_SHAPE, _CONTACTS_OF_A_MESH = 6, 30  # guesses; with more, a ring holds fewer steps
_AFTERMATH = 1.25  # the kernels spend a fifth of a ring on what follows a breakpoint
_FEWEST_STEPS = 4
_REACH = 1e-4  # m; a contact that has pushed ends its step closer than this
_THREADS_OF_A_SLOT = 32  # for its contacts, on a GPU
_MIB = 2**20
_SPARE, _SPARE_BYTES = 4, 256 * _MIB  # so many times the room, while all rings stay that small


class RingCounts(NamedTuple):
    fired: list[int]  # for each trigger
    tickets: int  # given out, for all triggers together
    steps: int


class Ring(NamedTuple):
    """A host copy of one world's ring."""

    world: int
    status: Any  # a `kernels.RingStatus`
    words: NDArray[np.int32]  # the oldest first
    has_wrapped: bool
    counts: NDArray[np.int32]  # the words of every span
    spans: dict[int, tuple[str, slice]]  # each one's place in the world's part of its array
    copies: dict[str, NDArray[np.int32]]  # the world's part of each array, flat


class Rings:
    def __init__(
        self,
        layout: WorldLayout,
        worlds: Sequence[int],
        triggers: Sequence[Trigger],
        steps: int,
        memory: int,
        tickets: int,
    ) -> None:
        self._layout, self._device = layout, layout.model.device
        self._worlds, self._tickets = worlds, tickets
        self._spans = _spans(layout, worlds)
        self._state_spans, self._input_spans = np.searchsorted(
            self._spans["array"], [len(STATE), len(INPUTS)]
        ).tolist()
        copies = int(self._spans["count"].sum())
        tables = self._spans.nbytes + records(SpanGroup, len(self._spans)).nbytes  # at most
        fixed = 4 * copies + tables + len(worlds) * (128 + 8 * len(triggers))
        a_step = self._words_of_a_step()
        # A step can log everything twice, as the first one does.
        least = _FEWEST_STEPS * a_step + 2 * math.ceil((copies + len(self._spans)) / len(worlds))
        room = (memory - fixed) // 4 // len(worlds)
        if room < least:
            raise InputError(
                f"{len(worlds):,} worlds need {(fixed + 4 * least * len(worlds)) / _MIB:,.1f} MiB "
                f"or more, and memory is {memory / _MIB:,.1f} MiB; raise it, or record fewer"
            )
        needed = least + math.ceil(steps * a_step * _AFTERMATH)
        ample = min(_SPARE * needed, _SPARE_BYTES // 4 // len(worlds))
        words = min(max(needed, ample), room, 2**29 - 1)
        self.memory_needed = fixed + 4 * needed * len(worlds)  # for all the steps
        self.memory = fixed + 4 * words * len(worlds)
        self.steps = min(steps, words // a_step)  # about as many as a ring holds

        self._log = UndoLog(self._spans, (len(worlds), words), self._device)
        self._launch, self._rings = self._log.launch, self._log.rings
        with wp.ScopedDevice(self._device):
            self._extremes = _extremes(triggers, worlds)
            self._shapes = struct_of(
                kernels.ShapeArrays,
                body=layout.model.shape_body,
                world=layout.model.shape_world,
                slot_of_world=wp.array(layout.slots(worlds), dtype=int),
            )
            statuses = records(kernels.RingStatus, len(worlds))
            statuses["nan_step"] = -1
            self._statuses = wp.array(statuses, dtype=kernels.RingStatus)
            figures = records(kernels.WorldFigures, len(worlds))
            figures["residual"] = -1.0
            self._figures = wp.array(figures, dtype=kernels.WorldFigures)
            self._world_table = wp.array(np.array(worlds), dtype=int)
            self._tally = wp.zeros((3, len(triggers)), dtype=wp.int64)
        self._tests_touch = any(trigger.kind == kernels.TOUCH for trigger in triggers)
        self._of_the_model = attrgetter(*layout.watched[len(INPUTS) :])
        self._follow_the_model()

    def before_step(
        self, state: newton.State, control: newton.Control | None, contacts: newton.Contacts | None
    ) -> None:
        self._follow_the_model()
        owners = [(control or self._layout.model) if name in CONTROL else state for name in INPUTS]
        inputs = self._checked(list(map(getattr, owners, INPUTS)))
        self._log.watch(BEFORE, range(len(self._layout.watched)), inputs)
        self._take_contacts(contacts, state, is_before=True)

    def after_step(
        self,
        state: newton.State,
        contacts: newton.Contacts | None,
        dt: float,
        overflow: wp.array,
        residuals: wp.array | None,
    ) -> None:
        solved = self._checked([getattr(state, name) for name in STATE])
        self._log.watch(AFTER, range(len(STATE)), solved)
        spans = self._log.span_table
        self._launch(
            kernels.inspect_state, self._state_spans, spans, addresses_of(solved), self._extremes
        )
        if self._tests_touch:
            self._take_contacts(contacts, state, is_before=False)
        self._launch(
            kernels.close_step,
            len(self._worlds),
            *(self._rings, self._statuses, self._figures, self._extremes, self._world_table),
            *(buffer_of(contacts), state.body_qd, overflow, residuals),
            *(wp.vec2i(*np.array([dt], np.float64).view(np.int32)), self._tickets, self._tally),
        )

    def note_reset(self, mask: wp.array | None) -> None:
        self._mark(mask, kernels.RESET, 0)

    def note_notification(self, flags: int, mask: wp.array | None) -> None:
        """Log a notification after the edits so far, since the solver reads only those."""
        self._follow_the_model()
        self._log.watch(BEFORE, range(len(INPUTS), len(self._layout.watched)))
        self._mark(mask, kernels.NOTIFY, flags)

    def tally(self) -> RingCounts:
        """Read the counts of triggers, tickets and steps. It waits for the device."""
        fired, asked, (steps, *_) = self._tally.numpy().tolist()
        return RingCounts(fired, sum(min(count, self._tickets) for count in asked), steps)

    def take_figures(self) -> NDArray[Any]:
        """Read each slot's `kernels.WorldFigures`, and begin its peaks anew."""
        figures: NDArray[Any] = self._figures.numpy().copy()
        anew = figures.copy()
        anew["residual"], anew["penetration"], anew["speed"] = -1.0, 0.0, 0.0
        self._figures.assign(anew)
        return figures

    def triggered_slots(self) -> list[int]:
        """Return the slots in which a trigger has fired and is to get a file."""
        statuses = self._statuses.numpy()
        return np.flatnonzero(statuses["has_nan_ticket"] | statuses["cause"]).tolist()

    def read(self, slot: int) -> Ring:
        words, has_wrapped = self._log.read(slot)
        spans, copies = {}, {name: np.zeros(0, np.int32) for name in self._layout.watched}
        everything = self._rings.copies.numpy()
        for index in np.flatnonzero(self._spans["slot"] == slot).tolist():
            _, array, _, count, copy, _ = self._spans[index].tolist()
            name = self._layout.watched[array]
            spans[index] = name, slice(len(copies[name]), len(copies[name]) + count)
            copies[name] = np.append(copies[name], everything[copy : copy + count])
        status, counts = self._statuses.numpy()[slot].copy(), self._spans["count"]
        return Ring(self._worlds[slot], status, words, has_wrapped, counts, spans, copies)

    def thaw(self, slot: int) -> None:
        self._launch(kernels.thaw, 1, self._rings, self._statuses, slot)

    def _words_of_a_step(self) -> int:
        """Estimate the words in a step of the largest world, if all its inputs change."""
        spans, model = self._spans[: self._input_spans], self._layout.model
        inputs = np.bincount(spans["slot"], spans["count"] + 1).max()
        can_collide = model.shape_flags.numpy() & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0
        is_mesh = model.shape_type.numpy() == int(newton.GeoType.MESH)
        guesses = np.where(is_mesh, _CONTACTS_OF_A_MESH, _CONTACTS_OF_A_SHAPE)
        guesses *= can_collide & (model.shape_body.numpy() >= 0)
        worlds = np.maximum(self._layout.worlds["shape"], 0)
        contacts = np.bincount(worlds, guesses, self._layout.world_count)[list(self._worlds)].max()
        return int(inputs + contacts * (kernels.CONTACT_WORDS + 1) + kernels.STEP_WORDS + 1)

    def _follow_the_model(self) -> None:
        """Update the addresses of the model's arrays, since a user may replace an array."""
        self._log.bind(len(INPUTS), self._of_the_model(self._layout.model))

    def _checked(self, inputs: Sequence[wp.array | None]) -> Sequence[wp.array | None]:
        for name, array in zip(INPUTS, inputs, strict=False):
            count = len(self._layout.worlds[self._layout.columns[name].owner])
            if count and (array is None or len(array) != count or not array.is_contiguous):
                raise InputError(f"{name} is not a contiguous array of this solver's model")
        return inputs

    def _take_contacts(
        self, contacts: newton.Contacts | None, state: newton.State, is_before: bool
    ) -> None:
        if contacts is None:
            return
        threads = _THREADS_OF_A_SLOT * self._layout.world_count if self._device.is_cuda else 1
        self._launch(
            kernels.take_contacts,
            threads,
            *(self._rings, self._extremes, self._shapes, buffer_of(contacts), state.body_q),
            *(threads, is_before, 0.0 if is_before else _REACH),
        )

    def _mark(self, mask: wp.array | None, kind: int, flags: int) -> None:
        tables = (self._rings, self._statuses, self._figures, self._world_table)
        self._launch(kernels.mark, len(self._worlds), *tables, mask, kind, flags)


def _spans(layout: WorldLayout, worlds: Sequence[int]) -> NDArray[Any]:
    runs = {owner: layout.runs(owner, worlds) for owner in layout.worlds}
    columns = (layout.columns[name] for name in layout.watched)
    spans = span_table(Part(each.dtype, each.width, *runs[each.owner]) for each in columns)
    if spans["count"].sum(dtype=np.int64) >= 2**29:
        raise InputError(f"{len(worlds):,} worlds of this model are too many; record fewer")
    return spans


def _extremes(triggers: Sequence[Trigger], worlds: Sequence[int]) -> Any:
    tests = records(kernels.TriggerTest, len(triggers))
    bodies = np.full((len(worlds), len(triggers), 2), kernels.NO_BODY, np.int32)
    for i, (_, kind, form, size, named, gauge) in enumerate(triggers):
        sign, is_strict = 1.0 if ">" in form.sign else -1.0, "=" not in form.sign
        tests[i] = kind, sign, form.number * size, is_strict, 0 if gauge is None else gauge.ptr
        if named is not None:
            bodies[:, i] = named[list(worlds)]
    return struct_of(
        kernels.StepExtremes,
        not_finite=wp.zeros(len(worlds), dtype=int),
        speed=wp.zeros(len(worlds), dtype=float),
        overlap=wp.zeros(len(worlds), dtype=float),
        touching=wp.zeros(len(worlds), dtype=int),
        tests=wp.array(tests, dtype=kernels.TriggerTest),
        bodies=wp.array(bodies, dtype=wp.vec2i),
    )
