"""Rows in a user's terms: their names and units, and tables of them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

import numpy as np

from steelviz.formats.numbers import finite_or_none
from steelviz.formats.tables import write_table
from steelviz.sim.data.checks import checked
from steelviz.sim.data.geometry import Geometry
from steelviz_solver import RowKind, Rows
from steelviz_solver.kinds import OF_TENDONS, units

KIND_NAMES = tuple(kind.label for kind in sorted(RowKind))  # by the kind's number

_COLUMNS = ("kind", "world", "label", "impulse", "error", "residual")


def row_label(geometry: Geometry, rows: Rows, i: int) -> str:
    """The two bodies of a row, after its joint if it has one: "knee: shin / thigh".

    A tendon's row, which may act on many bodies, has the tendon's label.
    """
    if rows.kind[i] in OF_TENDONS:
        return geometry.tendons.label[int(rows.part[i]) // 2]
    labels = geometry.bodies.label
    pair = " / ".join("world" if body < 0 else labels[body] for body in rows.bodies[i])
    return pair if rows.joint[i] < 0 else f"{geometry.joints.label[rows.joint[i]]}: {pair}"


def label_with_axis(geometry: Geometry, rows: Rows, i: int) -> str:
    """Return a row's label, with the world axis that it lies along if it is a closure's."""
    label, direction = row_label(geometry, rows, i), np.abs(rows.direction[i])
    if rows.kind[i] != RowKind.CLOSURE or not direction.max() > 0.99:
        return label
    return f"{label} ({'xyz'[direction.argmax()]})"


def row_units(rows: Rows, i: int) -> tuple[str, str, str]:
    """The units of a row's error, impulse and residual."""
    return units(bool(rows.angular[i]))


def row_records(geometry: Geometry, rows: Rows) -> Iterator[dict[str, Any]]:
    """Yield each row as plain values. A number that isn't finite is None."""
    for i in range(len(rows)):
        yield {
            "kind": KIND_NAMES[rows.kind[i]],
            "world": int(rows.world[i]),
            "label": row_label(geometry, rows, i),
            "impulse": _number(rows.impulse[i]),
            "error": _number(rows.error[i]),
            "residual": _number(rows.residual[i]),
            "residuals": [_number(residual) for residual in rows.residuals[i]],
            "angular": bool(rows.angular[i]),
        }


@checked
def write_csv(stream: TextIO, geometry: Geometry, rows: Rows, dropped: Rows) -> None:
    """Write a line for each row, the dropped ones last, with a column for each sweep's residual."""
    sweeps = rows.residuals.shape[1]
    traced = (f"residual_{sweep + 1}" for sweep in range(sweeps))
    write_table(stream, [[*_COLUMNS, "angular", "dropped", *traced]])
    write_table(stream, _lines(row_records(geometry, rows), sweeps, dropped=False))
    write_table(stream, _lines(row_records(geometry, dropped), sweeps, dropped=True))


def _lines(records: Iterable[Mapping[str, Any]], sweeps: int, dropped: bool) -> Iterator[list[Any]]:
    for record in records:
        trace = [None] * sweeps if dropped else record["residuals"]
        yield [*(record[name] for name in _COLUMNS), int(record["angular"]), int(dropped), *trace]


def _number(value: np.float32) -> float | None:
    return finite_or_none(float(str(value)))  # the shortest decimal that is this float32
