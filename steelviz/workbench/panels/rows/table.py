"""One step's rows, filtered and sorted in NumPy. Text is made only for the cells that are shown."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.analysis.rows import KIND_NAMES, label_with_axis, row_units
from steelviz.protocol.state import VariantState
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Geometry
from steelviz.workbench.observable import Observable
from steelviz.workbench.selection import RowPlace, Selection, place_of
from steelviz.workbench.text.quantities import ABSENT, quantity
from steelviz.workbench.text.search import matches
from steelviz.workbench.workbench import Workbench
from steelviz_solver import RowKind, Rows


class RowColumn(IntEnum):
    ORDER = 0
    KIND = 1
    LABEL = 2
    WORLD = 3
    ERROR = 4
    FORCE = 5
    IMPULSE = 6
    RESIDUAL = 7


MEASURES = (RowColumn.ERROR, RowColumn.FORCE, RowColumn.IMPULSE, RowColumn.RESIDUAL)
_PATH = re.compile(r"(?<!\S)/?([\w.-]+/)+(?=\w)")  # of a label, up to its last part


@dataclass(frozen=True)
class RowQuery:
    kind: RowKind | None = None
    names: str = ""  # words to find in the names of a row's bodies and joint
    body: int | None = None
    measure: RowColumn = RowColumn.RESIDUAL
    at_least: float = 0.0  # the measure's magnitude
    sort: RowColumn = RowColumn.ORDER
    descending: bool = False


class RowTable:
    """Dropped rows are listed too; in the order of the sweep they come first, to be seen."""

    def __init__(self, variant: VariantState, query: RowQuery) -> None:
        self._variant = variant
        self._report = variant.frame.report
        self._geometry = variant.frame.geometry
        self.has_residuals = variant.frame.timeline.has_residuals
        self._dt = _length_of_step(variant.frame)
        self.dropped = len(self._report.dropped)
        self.total = len(self._report.rows) + self.dropped
        kept = np.flatnonzero(self._passes(query))
        key = self._sort_key(query.sort)[kept]
        self._entries = kept[np.argsort(-key if query.descending else key, kind="stable")]

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def summary(self) -> str:
        shown = f"{len(self):,} of " if len(self) < self.total else ""
        dropped = f", {self.dropped:,} dropped" if self.dropped else ""
        frame, where = self._variant.frame, ""
        if frame.worlds is not None and len(frame.worlds) == 1:
            where = f" in world {frame.worlds[0]:,}"
        elif frame.rows_left_out:
            where = f", and {frame.rows_left_out:,} in farther worlds"
        return f"{shown}{self.total:,} {'row' if self.total == 1 else 'rows'}{dropped}{where}"

    def place(self, line: int) -> RowPlace:
        return place_of(self._variant, int(self._entries[line]))

    def key(self, line: int) -> int:
        return int(self._variant.row_keys[self._entries[line]])

    def line_of(self, key: int | None) -> int | None:
        if key is None:
            return None
        found = np.flatnonzero(self._variant.row_keys[self._entries] == key)
        return int(found[0]) if len(found) else None

    def text(self, line: int, column: RowColumn) -> str:
        place = self.place(line)
        rows, i = place.rows, place.index
        match column:
            case RowColumn.ORDER:
                return "" if place.dropped else str(i)
            case RowColumn.KIND:
                return kind_name(self._geometry, rows, i)
            case RowColumn.LABEL:
                label = label_with_axis(self._geometry, rows, i)
                return _PATH.sub("", label) if _ends_differ(self._geometry) else label
            case RowColumn.WORLD:
                return str(rows.world[i])
            case RowColumn.FORCE | RowColumn.IMPULSE | RowColumn.RESIDUAL if place.dropped:
                return "dropped"
            case RowColumn.RESIDUAL if not self.has_residuals:
                return ABSENT
            case RowColumn.FORCE:
                return quantity(rows.impulse[i] / self._dt, "N·m" if rows.angular[i] else "N")
        error, impulse, residual = row_units(rows, i)
        unit = {RowColumn.ERROR: error, RowColumn.IMPULSE: impulse}.get(column, residual)
        return quantity(float(getattr(rows, column.name.lower())[i]), unit)

    def _field(self, name: str) -> NDArray[Any]:
        report = self._report
        both: list[NDArray[Any]] = [getattr(report.rows, name), getattr(report.dropped, name)]
        return np.concatenate(both)

    def _magnitude(self, measure: RowColumn) -> NDArray[Any]:
        """A value that is not a number counts as the largest."""
        is_force = measure is RowColumn.FORCE
        values = (
            self._field("impulse") / self._dt if is_force else self._field(measure.name.lower())
        )
        return np.where(np.isnan(values), np.inf, np.abs(values))

    def _passes(self, query: RowQuery) -> NDArray[np.bool_]:
        passes: NDArray[np.bool_] = self._magnitude(query.measure) >= query.at_least
        bodies, joints = self._field("bodies"), self._field("joint")
        if query.kind is not None:
            passes &= self._field("kind") == query.kind
        if query.body is not None:
            passes &= (bodies == query.body).any(axis=1)
        for word in query.names.split():
            # The last entry of each answers for index -1.
            body_named = _having(word, (*self._geometry.bodies.label, "world"))
            joint_named = _having(word, (*self._geometry.joints.label, ""))
            of_tendon = _having(word, (*self._geometry.tendons.label, ""))[self._field("tendon")]
            passes &= body_named[bodies].any(axis=1) | joint_named[joints] | of_tendon
        return passes

    def _sort_key(self, column: RowColumn) -> NDArray[Any]:
        match column:
            case RowColumn.ORDER:
                return (np.arange(self.total) + self.dropped) % max(self.total, 1)
            case RowColumn.KIND | RowColumn.WORLD:
                return self._field(column.name.lower())
            case RowColumn.LABEL:
                return self._name_ranks()
        return self._magnitude(column)

    def _name_ranks(self) -> NDArray[Any]:
        """A row is named by its joint or its tendon, and a contact's by its two bodies."""
        geometry, joint, tendon = self._geometry, self._field("joint"), self._field("tendon")
        owners = (*geometry.joints.label, *geometry.tendons.label)
        ranks = np.unique([*owners, *geometry.bodies.label, "world"], return_inverse=True)[1]
        pair = ranks[len(owners) :][self._field("bodies")]
        owner = np.where(tendon >= 0, len(geometry.joints.label) + tendon, joint)
        first = np.where(owner >= 0, ranks[owner], pair[:, 0])
        combined: NDArray[Any] = first * len(ranks) + pair[:, 1]
        return combined


class RowFilter(Observable):
    """What the user has asked of the table of rows."""

    def __init__(self, bench: Workbench) -> None:
        self.query = RowQuery()
        self.threshold_is_valid = True
        self._bench = bench

    def table(self, variant: VariantState) -> RowTable:
        """With a body selected, it has only that body's rows."""
        return RowTable(variant, replace(self.query, body=self._bench.selection.find_body(variant)))

    def filter(self, kind: RowKind | None, names: str, measure: RowColumn, threshold: str) -> None:
        """`threshold` is as typed. One that is no number hides nothing."""
        try:
            at_least, self.threshold_is_valid = float(threshold or 0.0), True
        except ValueError:
            at_least, self.threshold_is_valid = 0.0, False
        self.query = replace(self.query, kind=kind, names=names, measure=measure, at_least=at_least)

    def sort(self, column: RowColumn, descending: bool) -> None:
        """A measure is first sorted with the largest on top."""
        is_first = column != self.query.sort and column in MEASURES
        self.query = replace(self.query, sort=column, descending=descending or is_first)

    def show_all_bodies(self) -> None:
        self._bench.selection = Selection(row=self._bench.selection.row)


def row_name(geometry: Geometry, rows: Rows, i: int) -> str:
    return f"#{i} {kind_name(geometry, rows, i)} · {label_with_axis(geometry, rows, i)}"


def kind_name(geometry: Geometry, rows: Rows, i: int) -> str:
    """Tells apart the two limits of a hinge or a slide, and says what is unusual about a row."""
    traits = {
        "soft": rows.soft[i],
        "pulling": rows.kind[i] == RowKind.CONTACT and rows.impulse[i] < 0.0,
        "belt": rows.surface_speed[i] != 0.0,
        "lesser": rows.axis_share[i] < 1.0,
    }
    return " ".join([*filter(traits.get, traits), _plain_kind_name(geometry, rows, i)])


def _plain_kind_name(geometry: Geometry, rows: Rows, i: int) -> str:
    kind = int(rows.kind[i])
    if kind == RowKind.LIMIT and geometry.joints.kind[rows.joint[i]] in ("revolute", "prismatic"):
        return "upper limit" if rows.part[i] % 2 else "lower limit"
    if kind == RowKind.TENDON_LIMIT:
        return "upper tendon limit" if rows.part[i] % 2 else "lower tendon limit"
    return KIND_NAMES[kind]


def _length_of_step(frame: Frame) -> float:
    """That of the step whose rows are shown, in s. `dt` may have been edited since."""
    ends, step = frame.timeline.time, frame.step - 1
    if 0 <= step < len(ends) and (step == 0 or ends[step - 1] > 0.0):
        return float(ends[step] - (ends[step - 1] if step else 0.0))
    return float(frame.settings.get("dt") or "nan")


@lru_cache(maxsize=1)
def _ends_differ(geometry: Geometry) -> bool:
    """Whether the last part of its label tells each body from the others of its world."""
    bodies = geometry.bodies
    ends = (label.rpartition("/")[2].partition("#")[0] for label in bodies.label)
    return len(set(zip(bodies.world.tolist(), ends, strict=True))) == len(bodies.label)


def _having(word: str, names: tuple[str, ...]) -> NDArray[np.bool_]:
    return np.array([matches(word, name) for name in names])
