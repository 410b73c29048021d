"""Consecutive steps under one model and one set of settings, as arrays with the step first.

Detectors look at a segment at a time, so that their cost in Python is not paid on every step.
Those that judge a span of time add up the segments of a window. A window is one segment, unless the
model is edited within it, or has too many rows to hold at once.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from itertools import accumulate
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike

from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.steps import INPUTS, STATE, InspectedSteps, rows_between
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.transforms import Array, cross, dot, length, to_world, with_world
from steelviz_solver import RowKind, Rows, Usage
from steelviz_solver.kinds import OF_TENDONS, KindSet

_T = TypeVar("_T")


class SegmentRows:
    """The rows of all the steps, end to end. `at` is each one's step, counted in the segment."""

    def __init__(self, batches: Sequence[Rows], ends: Sequence[Sequence[int]]) -> None:
        """`ends` say, for each batch, where the rows of each of its steps end."""
        self._batches, self._starts = batches, [0, *accumulate(map(len, batches))]
        edges = [start + end for start, own in zip(self._starts, ends, strict=False) for end in own]
        self._edges = np.array([0, *edges])
        self.at = np.repeat(np.arange(len(edges)), np.diff(self._edges))
        # NumPy would convert these for each use as an index, and each comparison with a kind.
        self.kind, self.bodies, self.joint = (
            self._joined(field, np.intp) for field in ("kind", "bodies", "joint")
        )
        self.angular, self.point, self.direction = map(
            self._joined, ("angular", "point", "direction")
        )
        self.error, self.impulse, self.residual = map(
            self._joined, ("error", "impulse", "residual")
        )
        self.soft, self.surface_speed = map(self._joined, ("soft", "surface_speed"))

    @cached_property
    def tendon(self) -> Array:
        if not OF_TENDONS.mask(self.kind).any():
            return np.full(len(self.kind), -1)
        return self._joined("tendon")

    def of_kind(self, *kinds: RowKind) -> Array:
        return np.flatnonzero(KindSet(kinds).mask(self.kind))

    def surface_velocities(self) -> Array:
        """Return, for each row, the mean velocity at which its two bodies would not slip."""
        keys = np.column_stack([self.at, self.bodies])
        pair = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        sums = np.zeros((pair.max() + 1, 3))
        np.add.at(sums, pair, self.surface_speed[:, None] * self.direction)
        anchors = np.bincount(pair, self.kind == RowKind.FRICTION) / 2.0
        return np.asarray(sums / anchors.clip(min=1.0)[:, None])[pair]

    def key(self, row: int) -> int:
        step, batch = self.at[row], bisect_right(self._starts, row) - 1
        first, end = self._edges[step : step + 2] - self._starts[batch]
        keys = row_keys(rows_between(self._batches[batch], first, end))
        return int(keys[row - self._edges[step]])

    def _joined(self, field: str, dtype: DTypeLike | None = None) -> Array:
        return np.concatenate([getattr(rows, field) for rows in self._batches], dtype=dtype)


@dataclass(frozen=True, eq=False)
class LoadedContacts:
    """The contacts that carry a load."""

    row: Array
    at: Array
    bodies: Array  # (n, 2)
    normal: Array  # (n, 3), pushing bodies[:, 0]
    impulse: Array
    slip: Array  # (n, 3) m/s of bodies[:, 0] over the other, along the surface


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
    ) -> None:
        """`before` is the one step before them.

        `midway` says that the run is cut from a longer one, so its step 0 is not a start.
        `earlier_steps` are those of its window that came in the segments before it.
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
        self.is_steel = first.is_steel
        self.mutations = first.mutations  # an edit that changes anything starts a segment
        counts = [batch.count for batch in batches]
        self._starts = [0, *accumulate(counts[:-1])]
        self.solved = {name: np.concatenate([b.solved[name] for b in batches]) for name in STATE}
        self.given = {name: self._shifted(name) for name in STATE} | {
            name: np.array([b.given[name] for b in batches]).repeat(counts, axis=0)
            for name in INPUTS
        }
        self.rows = SegmentRows([b.report.rows for b in batches], [b.row_ends for b in batches])
        dropping = batches if any(b.report.dropped for b in batches) else batches[:1]
        self.dropped = SegmentRows(
            [b.report.dropped for b in dropping],
            [[len(b.report.dropped)] * b.count for b in dropping],
        )

    def _shifted(self, name: str) -> Array:
        """Return the state that went into each step. Within a batch, the last step left it."""
        given = np.empty_like(self.solved[name])
        given[1:] = self.solved[name][:-1]
        given[self._starts] = [batch.given[name] for batch in self.batches]
        return given

    @property
    def usages(self) -> Mapping[int, Sequence[Usage]]:
        """How full the buffers were, by step. The steps that it leaves out had room."""
        pairs = zip(self._starts, self.batches, strict=True)
        return {at: batch.report.usage for at, batch in pairs if batch.report.usage}

    @cached_property
    def is_new_model(self) -> bool:
        """Whether the model or the settings differ from those of the segment before."""
        return self.before is None or not self.batches[0].follows(self.before)

    @cached_property
    def fresh_steps(self) -> Array:
        """The first step, and those whose state is not the one that the step before left."""
        starts = np.array(self._starts)
        is_fresh = starts == 0
        for name in STATE:
            differs = self.given[name][starts] != self.solved[name][starts - 1]
            is_fresh |= differs.any(axis=tuple(range(1, differs.ndim)))
        return np.asarray(starts[is_fresh])

    @cached_property
    def is_undisturbed(self) -> bool:
        """Whether each step began where the one before ended, with no write to the state."""
        if self.before is None or len(self.fresh_steps) > 1:
            return False
        return all(np.array_equal(self.before.solved[n], self.given[n][:1]) for n in STATE)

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
        first = self.before.solved[name] if self.before else self.given[name][:1]
        return np.concatenate([first, self.solved[name][:-1]])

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
        return to_world(self.given["body_q"], self.model["body_com"])

    def relative_velocity(self, rows: Array) -> Array:
        """Return the velocity of each row's first body relative to its second, after the step.

        It is taken at the row's point.
        """
        twists, centres = self._motion
        bodies, width = self.rows.bodies.take(rows, axis=0), self.facts.body_count + 1
        cells = (self.rows.at[rows] * width + np.where(bodies < 0, width - 1, bodies).T).T
        twist = twists.take(cells, axis=0)
        arm = self.rows.point.take(rows, axis=0)[:, None] - centres.take(cells, axis=0)
        velocity = twist[..., :3] + cross(twist[..., 3:], arm)
        relative: Array = velocity[:, 0] - velocity[:, 1]
        return relative

    @cached_property
    def _motion(self) -> tuple[Array, Array]:
        """The twists and the centres of the bodies and the world, with the steps end to end."""
        twists, centres = with_world(self.solved["body_qd"], 0.0), with_world(self.centres, 0.0)
        return twists.reshape(-1, 6), centres.reshape(-1, 3)

    @cached_property
    def touches(self) -> LoadedContacts:
        rows = self.rows
        row = np.flatnonzero((rows.kind == RowKind.CONTACT) & (rows.impulse != 0.0))
        normal, velocity = rows.direction[row], self.relative_velocity(row)
        slip = velocity - dot(velocity, normal)[:, None] * normal
        if rows.surface_speed.any():
            slip -= rows.surface_velocities()[row]
        return LoadedContacts(row, rows.at[row], rows.bodies[row], normal, rows.impulse[row], slip)

    def greatest(self, at: Array, subject: Array, values: Array, subjects: int) -> Array:
        """Return a (steps, subjects) table of the greatest value in each cell, and at least 0."""
        table = np.zeros(self.count * subjects)
        # With one index and one type, `at` is twenty times as fast.
        cells = at * subjects + np.where(subject < 0, subject + subjects, subject)
        np.fmax.at(table, cells, np.asarray(values, np.float64))
        return table.reshape(self.count, subjects)


def once_for_a_segment(work: Callable[[Segment], _T]) -> Callable[[Segment], _T]:
    """Let detectors share what a function finds. None of them may change it."""
    known: WeakKeyDictionary[Segment, _T] = WeakKeyDictionary()

    @wraps(work)
    def shared(segment: Segment) -> _T:
        if segment not in known:
            known[segment] = work(segment)
        return known[segment]

    return shared
