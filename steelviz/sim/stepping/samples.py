"""Keeps a run's samples, and hands them out without copying them."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.frame import Samples, Series
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.growing_table import new_table
from steelviz_scenes.scene import Metric

BUDGET = 256 * 2**20  # bytes; over an hour of a scene with 20 bodies

_FIRST_SIZE = 2**14  # bytes; history counts only the rows in use, and may hold many tables
_SERIES = ("time", "residual", "penetration", "energy", "step_time")
_COLUMNS = (*_SERIES, "poses", "joint_q", "joint_qd", "awake")
_FIELDS = (*_SERIES, "metrics", *_COLUMNS[len(_SERIES) :])  # of a row, in their order


@dataclass(frozen=True)
class Extremes:
    """A metric's first, last, least and greatest value. `min` and `max` ignore NaN.

    In a scene that is copied into several worlds, `first` and `last` are those of world 0, while
    `min` and `max` cover all worlds.
    """

    first: float
    last: float
    min: float
    max: float
    min_world: int | None = None  # None where there is one world
    max_world: int | None = None

    @classmethod
    def of(cls, values: Series) -> "Extremes":
        known = values if len(values) else np.array([math.nan])
        low, high = np.fmin.reduce(known), np.fmax.reduce(known)
        return cls(float(known[0]), float(known[-1]), float(low), float(high))

    def including(self, value: float) -> "Extremes":
        low = value if value < self.min or math.isnan(self.min) else self.min
        high = value if value > self.max or math.isnan(self.max) else self.max
        return Extremes(self.first, value, low, high)

    def across(self, values: NDArray[np.floating]) -> "Extremes":
        """These extremes of world 0, widened by the (samples, worlds) values of all worlds."""
        bounds = []
        for sign, own in ((-1.0, self.min), (1.0, self.max)):
            peaks = np.fmax.reduce(sign * values.astype(np.float64), axis=0, initial=-np.inf)
            world = int(peaks.argmax())
            is_beyond = peaks[world] > (-np.inf if math.isnan(own) else peaks[0])
            is_beyond = is_beyond and not peaks[world] <= sign * own
            bounds.append((sign * float(peaks[world]), world) if is_beyond else (own, 0))
        (low, low_world), (high, high_world) = bounds
        return Extremes(self.first, self.last, low, high, low_world, high_world)


class SampleRecorder:
    """Stores samples in a table that only grows at its end, so that a view of it never changes.

    When the table is full its rows move to a new one: twice as long, or, at the budget, as long
    and without the older half.
    """

    def __init__(self, geometry: Geometry, fps: int, metrics: Sequence[Metric]) -> None:
        self.units = {metric.name: metric.unit for metric in metrics}
        self.extremes = dict.fromkeys(self.units, Extremes.of(np.zeros(0)))
        self.by_world: NDArray[Any] | None = None  # the newest table of each world's metrics
        self._fps = fps
        self._count = 0
        bodies, joints = len(geometry.bodies.label), geometry.joints
        row = np.dtype(
            [
                *((name, np.float64) for name in _SERIES),
                ("metrics", np.float64, (len(self.units),)),
                ("poses", np.float32, (bodies, 7)),
                ("joint_q", np.float32, (joints.q_start[-1],)),
                ("joint_qd", np.float32, (joints.qd_start[-1],)),
                ("awake", np.bool_, (bodies,)),
            ],
            align=True,
        )
        self._most = max(BUDGET // row.itemsize, 2)
        self._table: NDArray[Any] = new_table(0, row)

    @property
    def size(self) -> int:
        """The memory that the samples take, in bytes."""
        return self._count * self._table.itemsize

    @property
    def most(self) -> int:
        """How many samples it has room for."""
        return self._most

    def keep_within(self, size: int) -> None:
        """Grow to so many bytes at most, and never past `BUDGET`."""
        self._most = max(min(size, BUDGET) // self._table.itemsize, self._count, 2)

    def add(self, metrics: Mapping[str, float], **columns: ArrayLike) -> None:
        """Append a sample. `columns` are the fields of `Samples`."""
        if self._count in (len(self._table), self._most):
            self._make_room()
        columns["metrics"] = list(metrics.values())
        self._table[self._count] = tuple(map(columns.__getitem__, _FIELDS))
        for name, number in metrics.items():
            known = self.extremes[name] if self._count else Extremes.of(np.array([number]))
            self.extremes[name] = known.including(number)
        self._count += 1

    def samples(self) -> Samples:
        rows = self._table[: self._count]
        rows.flags.writeable = False
        return Samples(
            fps=self._fps,
            metrics={name: rows["metrics"][:, i] for i, name in enumerate(self.units)},
            units=self.units,
            **{name: rows[name] for name in _COLUMNS},
        )

    def until(self, time: float) -> "SampleRecorder":
        """Return a separate recorder with the samples up to this time."""
        twin = copy(self)
        twin.extremes = dict(self.extremes)
        twin._count = int(np.searchsorted(self._table["time"][: self._count], time, side="right"))
        twin._table = self._table[: twin._count]  # full, so that it is copied before it grows
        if twin._count < self._count:
            twin._find_extremes()
        return twin

    def fill(self, samples: Samples) -> None:
        """Replace the recorded samples with these."""
        self._count, self.by_world = len(samples.time), None
        self._most = max(self._most, self._count)
        self._table = new_table(self._count, self._table.dtype)
        for name in _COLUMNS:
            self._table[name] = getattr(samples, name)
        for i, name in enumerate(self.units):
            self._table["metrics"][:, i] = samples.metrics[name]
        self._find_extremes()

    def _find_extremes(self) -> None:
        for name, values in self.samples().metrics.items():
            self.extremes[name] = Extremes.of(values)

    def _make_room(self) -> None:
        kept = self._table[self._count // 2 if self._count == self._most else 0 : self._count]
        rows = max(2 * self._count, _FIRST_SIZE // kept.itemsize, 1)
        self._table = new_table(min(rows, self._most), kept.dtype)
        self._count = len(kept)
        self._table[: self._count] = kept
