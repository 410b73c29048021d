"""The rows of a segment's steps, end to end."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steelviz.analysis.findings.row_store import joined, joined_edges
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.data import StepRows
from steelviz.sim.measures.launching import Packed, pack
from steelviz_solver import RowKind
from steelviz_solver.kinds import OF_TENDONS, KindSet
from steelviz_solver.row_log import as_rows


class StepRow(NamedTuple):
    """A row among those of its world and step. Its key is only worked out for a finding."""

    rows: Array
    place: int

    @property
    def key(self) -> int:
        return int(row_keys(as_rows(self.rows))[self.place])


class SegmentRows:
    """The columns are views of `records`, in which each row is a `LoggedRow`."""

    def __init__(self, pieces: Sequence[Array], ends: Sequence[Sequence[int]]) -> None:
        """`ends` say, for each batch, where the rows of each of its steps end."""
        self._edges = joined_edges(ends)
        self.records = rows = joined(pieces)
        self.bodies, self.joint, self.angular = rows["bodies"], rows["joint"], rows["angular"]
        self.point, self.direction, self.soft = rows["point"], rows["direction"], rows["soft"]
        self.error, self.impulse, self.residual = rows["error"], rows["impulse"], rows["residual"]
        self.kind = rows["kind"]

    @cached_property
    def packed(self) -> Packed:
        return pack(StepRows, rows=self.records, edges=np.array(self._edges, np.int32))

    @cached_property
    def at(self) -> Array:
        """Each row's step, counted in the segment."""
        return np.repeat(np.arange(len(self._edges) - 1), np.diff(self._edges))

    def step_of(self, row: int) -> int:
        return bisect_right(self._edges, row) - 1

    def steps_of(self, rows: Array) -> Array:
        return np.asarray(np.searchsorted(self._edges, rows, "right") - 1)

    def from_step(self, step: int) -> int:
        """Return the first row of this step and the later ones."""
        return self._edges[min(max(step, 0), len(self._edges) - 1)]

    def until(self, step: int) -> "SegmentRows":
        """Return the rows of the steps before this one."""
        return SegmentRows([self.records[: self._edges[step]]], [self._edges[1 : step + 1]])

    def tendon(self, rows: Array | int) -> Array:
        """Return the tendon of each of these rows, or -1."""
        return np.where(OF_TENDONS.mask(self.kind[rows]), self.records["part"][rows] // 2, -1)

    def of_kind(self, *kinds: RowKind) -> Array:
        return np.flatnonzero(KindSet(kinds).mask(self.kind))

    def surface_velocities(self) -> Array:
        """Return, for each row, the mean velocity at which its two bodies would not slip."""
        keys = np.column_stack([self.at, self.bodies])
        pair = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        sums = np.zeros((pair.max() + 1, 3))
        np.add.at(sums, pair, self.records["surface_speed"][:, None] * self.direction)
        anchors = np.bincount(pair, self.kind == RowKind.FRICTION) / 2.0
        return np.asarray(sums / anchors.clip(min=1.0)[:, None])[pair]

    def keep(self, row: int) -> StepRow:
        """Return a row in a form that does not keep the whole segment in memory."""
        step, worlds = self.step_of(row), self.records["world"]
        first, end = self._edges[step : step + 2]
        own = first + np.flatnonzero(worlds[first:end] == worlds[row])
        return StepRow(self.records.take(own), int(own.searchsorted(row)))
