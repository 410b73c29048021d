"""Reads a ring backwards, and gives its steps in the order in which they were taken."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.flight import kernels
from steelviz.flight.rings import Ring
from steelviz.sim.model.world_layout import INPUTS, WorldLayout, places
from steelviz.sim.recording.kernels import AFTER
from steelviz.sim.recording.undo_log import Record, Words, backwards, typed
from steelviz.sim.state import contact_table
from steelviz.sim.state.host_mirror import STATE, Arrays, differing
from steelviz.sim.state.mutations import ModelEdit, Mutation, Notify, ResetWorlds, Write

_LENGTHS = {
    kernels.CONTACT: kernels.CONTACT_WORDS,
    kernels.RESET: 0,
    kernels.NOTIFY: 1,
    kernels.STEP: kernels.STEP_WORDS,
}


@dataclass
class WorldStep:
    """One step of one world. Arrays and indices are of that world's part alone."""

    number: int
    dt: float
    solved: Arrays  # the state that came out
    given: Arrays = field(default_factory=dict)  # all that is watched, as it went in
    mutations: list[Mutation] = field(default_factory=list)  # since the step before
    contacts: contact_table.Packed = field(default_factory=lambda: np.zeros((0, 0), np.int32))
    indices: Words = field(default_factory=lambda: np.zeros(0, np.int32))  # in the whole buffer


def unwind(ring: Ring, layout: WorldLayout, most: int | None = None) -> list[WorldStep]:
    """Return the complete steps that the ring holds, or the last `most` of them, oldest first."""
    reader = _Reader(ring, layout)
    steps = []
    number = int(ring.status["recorded"])
    for end, records in _by_step(ring):
        if end is None:  # what came after the last step
            for record in records:
                reader.undo(record)
        else:
            number -= 1
            steps.append(reader.step(number, end, records))
            if len(steps) == most:
                break
    steps.reverse()
    _renumber_contacts(steps, layout.members("shape", ring.world))
    return steps


def _by_step(ring: Ring) -> Iterator[tuple[Words | None, list[Record]]]:
    """Yield each step's closing words and its records, newest first."""
    end, records = None, list[Record]()
    for record in backwards(ring.words, ring.counts, _LENGTHS):
        if record.kind == kernels.STEP:
            yield end, records
            end, records = record.words, []
        else:
            records.append(record)
    if not ring.has_wrapped:
        yield end, records


class _Reader:
    """Undoes a ring's records one by one, and holds the arrays as they were at that point."""

    def __init__(self, ring: Ring, layout: WorldLayout) -> None:
        self._spans, self._columns = ring.spans, layout.columns
        self._words = dict(ring.copies)
        self._arrays = {name: self._typed(name) for name in ring.copies}

    def step(self, number: int, end: Words, records: list[Record]) -> WorldStep:
        solved = {name: self._arrays[name] for name in STATE}
        taken = WorldStep(number, float(end[:2].copy().view(np.float64)[0]), solved)
        for record in records:
            if record.kind == AFTER:
                self.undo(record)
        taken.given = dict(self._arrays)
        mutations = (self.undo(record) for record in records if record.kind != AFTER)
        taken.mutations = [mutation for mutation in mutations if mutation is not None][::-1]

        found = [record.words for record in records if record.kind == kernels.CONTACT]
        rows = np.array(found, np.int32).reshape(-1, kernels.CONTACT_WORDS)
        rows = rows[rows[:, -1].argsort()]  # a GPU logs them in any order
        overlap = float(end[4:].view(np.float32)[0])
        taken.contacts = contact_table.table_of(rows[:, :-1], (end[2], end[3]), overlap)
        taken.indices = rows[:, -1]
        return taken

    def undo(self, record: Record) -> Mutation | None:
        """Undo a record, and return the mutation that would do it again."""
        if record.kind == kernels.CONTACT:
            return None
        if record.kind == kernels.RESET:
            return ResetWorlds(np.ones(2, np.bool_))
        if record.kind == kernels.NOTIFY:
            return Notify(int(record.words[0]))
        name, place = self._spans[record.span]
        later = self._arrays[name]
        self._words[name] = self._words[name].copy()
        self._words[name][place] = record.words
        self._arrays[name] = self._typed(name)
        return change(name, self._arrays[name], later)

    def _typed(self, name: str) -> NDArray[Any]:
        column = self._columns[name]
        return typed(self._words[name], column.dtype).reshape(-1, *column.entry)


def change(name: str, old: NDArray[Any], new: NDArray[Any]) -> Write | ModelEdit:
    where = differing(old, new)
    return (Write if name in INPUTS else ModelEdit)(name, where, new.reshape(-1)[where])


def _renumber_contacts(steps: list[WorldStep], shapes: NDArray[np.intp]) -> None:
    """Renumber the contacts' shapes and matches, from the whole model's indices to the world's."""
    matched = latest = np.zeros(0, np.int32)
    generation = None
    for step in steps:
        table = step.contacts
        contact_table.shapes(table)[:] = places(contact_table.shapes(table), shapes)
        is_kept = contact_table.shapes(table).min(axis=1) >= 0  # or it joins two worlds
        table = step.contacts = contact_table.with_rows(table, is_kept)
        if contact_table.generation(table) != generation:
            matched, generation = latest, contact_table.generation(table)
        latest = step.indices[is_kept]
        matches = contact_table.matches(table)
        matches[:] = np.where(matches < 0, matches, places(matches, matched))
