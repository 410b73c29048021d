"""Consecutive steps under one model and one set of settings, as arrays with the step first.

Detectors look at a segment at a time, so that their cost in Python is not paid on every step.
Those that judge a span of time add up the segments of a window. A window is one segment, unless the
model is edited within it, or has too many rows to hold at once.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, wraps
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.packed_model import PackedModel
from steelviz.analysis.findings.segment_rows import SegmentRows
from steelviz.analysis.findings.steps import INPUTS, STATE, InspectedSteps
from steelviz.sim.data.transforms import Array, length
from steelviz.sim.measures.bodies import Motion, measure_motion, place_centres
from steelviz.sim.measures.contacts import Touch, find_touches, measure_velocities
from steelviz.sim.measures.data import States, Steps
from steelviz.sim.measures.launching import Packed, pack
from steelviz.sim.measures.rows import measure_rows
from steelviz_solver import RowKind, Usage
from steelviz_solver.data.records import new_records

_T = TypeVar("_T")
_NO_SHAPES = np.zeros((0, 3))
_KINDS = max(RowKind) + 1
_TOUCH = new_records(Touch, 0).dtype


class LoadedContacts:
    """The contacts that carry a load. The columns are views of `records`, each a `Touch`."""

    def __init__(self, records: Array) -> None:
        self.records, self.row, self.at = records, records["row"], records["at"]
        self.bodies, self.normal = records["bodies"], records["normal"]
        self.impulse, self.slip = records["impulse"], records["slip"]


class WorstRows(NamedTuple):
    """The tables of `measure_rows`, which describes them."""

    residuals: Array
    residual_rows: Array
    depths: Array
    depth_rows: Array
    friction_residuals: Array
    last_friction_rows: Array
    kinds: Array


class Segment:
    def __init__(
        self,
        facts: ModelFacts,
        batches: Sequence[InspectedSteps],
        before: InspectedSteps | None,
        midway: bool = False,
        *,
        earlier_steps: int = 0,
        ends_window: bool = True,
        of_model: dict[object, Any] | None = None,
        surface_velocities: Array = _NO_SHAPES,
    ) -> None:
        """`before` is the one step before them.

        `midway` says that the run is cut from a longer one, so its step 0 is not a start.
        `earlier_steps` are those of its window that came in the segments before it. `of_model` is
        that of the segment before. `surface_velocities` are the shapes', as the segment ends.
        """
        self.facts, self.batches, self.before = facts, batches, before
        first = batches[0]
        self.times = [time for batch in batches for time in batch.times]  # s, at each step's start
        self.first, self.count, self.dt = first.index, len(self.times), first.dt
        self.is_start = self.first == 0 and not midway
        self.opens_window, self.ends_window = not earlier_steps, ends_window
        self.window_first = self.first - earlier_steps
        self.window_steps = earlier_steps + self.count  # so far
        self.window_seconds = self.window_steps * self.dt
        self.settings, self.model, self.by_hand = first.settings, first.model, first.by_hand
        self.surface_velocities = surface_velocities
        self.is_steel = first.is_steel
        self.mutations = first.mutations  # an edit that changes anything starts a segment
        # Whether the model or the settings differ from those of the segment before.
        self.is_new_model = before is None or not first.follows(before)
        self.of_model = {} if of_model is None or self.is_new_model else of_model
        self.of_segment: dict[object, Any] = {}
        self._counts = [batch.count for batch in batches]
        self._starts = np.array([0, *accumulate(self._counts[:-1])])
        self.solved: dict[str, Array] = {}
        self.given = {name: self._input(name) for name in INPUTS}
        self._last_solved: dict[str, Array] = {}
        self._is_written = np.zeros(len(batches), np.bool_)  # the state, ahead of each batch
        for name in STATE:
            self._join_state(name)
        # Whether each step began where the one before ended, with no write to the state.
        self.is_undisturbed = before is not None and not np.count_nonzero(self._is_written)
        self.rows = SegmentRows([b.rows for b in batches], [b.row_ends for b in batches])
        self.drops_rows = any(len(batch.dropped) for batch in batches)

    def _input(self, name: str) -> Array:
        arrays = [batch.given[name] for batch in self.batches]
        if all(array is arrays[0] for array in arrays):
            return np.broadcast_to(arrays[0], (self.count, *arrays[0].shape))
        return np.array(arrays).repeat(self._counts, axis=0)

    def _join_state(self, name: str) -> None:
        """Within a batch, a step is given the state that the last one left."""
        given = np.array([batch.given[name] for batch in self.batches])
        first = self.before.solved[name] if self.before else given[:1]
        states = np.concatenate([first, *[batch.solved[name] for batch in self.batches]])
        self.solved[name] = states[1:]
        self.given[name] = self._last_solved[name] = states[:-1]
        if np.count_nonzero(differs := given != states[self._starts]):
            self._is_written |= differs.reshape(len(given), -1).any(axis=1)
            self.given[name] = states[:-1].copy()
            self.given[name][self._starts] = given

    @cached_property
    def dropped(self) -> SegmentRows:
        ends = [[len(batch.dropped)] * batch.count for batch in self.batches]
        return SegmentRows([batch.dropped for batch in self.batches], ends)

    @cached_property
    def packed(self) -> Packed:
        """The steps, as the kernels take them."""
        given, solved = pack(States, **self.given), self.packed_solved
        return pack(Steps, dt=self.dt, given=given, solved=solved, **self.given)

    @cached_property
    def packed_solved(self) -> Packed:
        return pack(States, **self.solved)

    @cached_property
    def packed_model(self) -> PackedModel:
        if PackedModel not in self.of_model:
            self.of_model[PackedModel] = PackedModel(self.facts, self.model)
        packed: PackedModel = self.of_model[PackedModel]
        return packed

    @property
    def usages(self) -> Mapping[int, Sequence[Usage]]:
        """How full the buffers were, by step. The steps that it leaves out had room."""
        return {batch.index - self.first: batch.usage for batch in self.batches if batch.usage}

    @property
    def fresh_steps(self) -> Array:
        """The first step, and those whose state is not the one that the step before left."""
        return np.asarray(self._starts[self._is_written | (self._starts == 0)])

    def may_change(self, name: str) -> bool:
        """Tell quickly whether an input could differ from that of the step before, in any step."""
        first = (self.before or self.batches[0]).given[name]
        return any(batch.given[name] is not first for batch in self.batches)

    def number(self, setting: str) -> float:
        value = self.settings[setting]
        assert isinstance(value, int | float)
        return value

    def last_given(self, name: str) -> Array:
        """Return an array as it went into the step before each step."""
        first = (self.before or self.batches[0]).given[name]
        return np.concatenate([first[None], self.given[name][:-1]])

    def last_solved(self, name: str) -> Array:
        """Return an array as the step before each step left it, ahead of any write."""
        return self._last_solved[name]

    @cached_property
    def placed(self) -> Array:
        """A (steps, bodies + 1) mask of dynamic bodies that start the run, or that a write
        moved.
        """
        placed = np.zeros((self.count, self.facts.body_count + 1), dtype=np.bool_)
        if self.is_undisturbed:
            return placed
        shift = length(self.given["body_q"][..., :3] - self.last_solved("body_q")[..., :3])
        placed[:, :-1] = shift > 0.01 * self.facts.size[:-1]
        placed[0] |= self.is_start
        placed[:, :-1] &= self.facts.responds[:-1]
        return placed

    @cached_property
    def centres(self) -> Array:
        """The (steps, bodies, 3) centres of mass before each step."""
        centres = np.empty((self.count, self.facts.body_count, 3), np.float32)
        place_centres(self.packed, self.packed_model.bodies, centres)
        return centres

    @cached_property
    def motion(self) -> Array:
        """A `Motion` for each body."""
        motions = new_records(Motion, self.facts.body_count)
        before = (self.before.solved if self.before else self.solved)["body_qd"][0]
        measure_motion(self.packed, self.packed_model.bodies, before, motions)
        return motions

    def relative_velocity(self, rows: Array) -> Array:
        """Return the velocity of each row's first body relative to its second, after the step.

        It is taken at the row's point.
        """
        velocities, bodies = np.empty((len(rows), 3)), self.packed_model.bodies
        at = self.rows.steps_of(rows)
        measure_velocities(self.packed, self.rows.packed, bodies, rows, at, velocities)
        return velocities

    @cached_property
    def touches(self) -> LoadedContacts:
        rows, counts = self.rows, np.zeros(2, np.int32)
        found = np.empty(len(rows.records), _TOUCH)
        find_touches(self.packed, rows.packed, self.packed_model.bodies, found, counts)
        touches = LoadedContacts(found[: counts[0]])
        if counts[1]:
            touches.slip -= rows.surface_velocities()[touches.row]
        return touches

    @cached_property
    def worst(self) -> WorstRows:
        return self.worst_of(self.rows)

    def worst_of(self, rows: SegmentRows) -> WorstRows:
        shape = self.count, self.facts.body_count + 1
        values, places = np.zeros((2, *shape)), np.full((2, *shape), -1, np.int32)
        tables = WorstRows(
            *(values[0], places[0], values[1], places[1]),
            friction_residuals=np.zeros(shape, np.float32),
            last_friction_rows=np.full(shape[1], -1, np.int32),
            kinds=np.zeros(_KINDS, np.bool_),
        )
        measure_rows(rows.packed, self.packed_model.bodies, *tables)
        return tables

    def greatest(self, at: Array, subject: Array, values: Array, subjects: int) -> Array:
        """Return a (steps, subjects) table of the greatest value in each cell, and at least 0."""
        table = np.zeros(self.count * subjects)
        # With one index and one type, `at` is twenty times as fast.
        cells = at * subjects + np.where(subject < 0, subject + subjects, subject)
        np.fmax.at(table, cells, np.asarray(values, np.float64))
        return table.reshape(self.count, subjects)


def once_for_a_segment(work: Callable[[Segment], _T]) -> Callable[[Segment], _T]:
    """Let detectors share what a function finds. None of them may change it."""
    return _once(work, lambda segment: segment.of_segment)


def once_for_a_model(work: Callable[[Segment], _T]) -> Callable[[Segment], _T]:
    """Do the same for a function that reads only the facts, the model and the settings."""
    return _once(work, lambda segment: segment.of_model)


def _once(
    work: Callable[[Segment], _T], store: Callable[[Segment], dict[object, Any]]
) -> Callable[[Segment], _T]:
    @wraps(work)
    def shared(segment: Segment) -> _T:
        known: dict[object, _T] = store(segment)
        if work not in known:
            known[work] = work(segment)
        return known[work]

    return shared
