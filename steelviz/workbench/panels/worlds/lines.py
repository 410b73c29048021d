"""A table of worlds, sorted and in words. It knows nothing of where the figures come from."""

from typing import NamedTuple

import numpy as np

from steelviz.sim.data.world_table import (
    COUNTS,
    FIGURES,
    OVERFLOWED,
    SCALES,
    TROUBLE,
    WorldTable,
    trouble_of,
)
from steelviz.workbench.panels.plots.overlay import short_name
from steelviz.workbench.text.quantities import number, quantity

WORLD = "world"

_SCALES = ", ".join(f"the {name} over {quantity(SCALES[name], FIGURES[name])}" for name in SCALES)
_HELP = {
    WORLD: "The world's number",
    TROUBLE: f"Not finite is worst, and overflow comes next. Else it is the greatest of {_SCALES}",
    "overflow": "The steps in which it dropped rows or contacts",
    "resets": "How often it was reset",
    "residual": "That of its worst row, in m/s or rad/s",
    "penetration": "That of its deepest contact",
    "speed": "That of its fastest body",
}
_ORDER = ("residual", "penetration", "speed", "overflow", "resets")


class ColumnInfo(NamedTuple):
    name: str
    title: str
    help: str


class WorldLines:
    """Lines whose value is unknown come last, in either order."""

    def __init__(self, table: WorldTable, by: str = TROUBLE, descending: bool = True) -> None:
        self._worlds = table.worlds
        self._values = {column.name: column.values for column in table.columns}
        self._units = {column.name: column.unit for column in table.columns}
        self._values[TROUBLE], self._reasons = trouble_of(self._values, table.worlds.shape)
        signals = [name for name in self._units if name not in FIGURES]
        figures = [name for name in _ORDER if name in self._units]
        self.columns = tuple(map(self._describe, (WORLD, TROUBLE, *signals, *figures)))
        self.by = by if by in (WORLD, *self._values) else TROUBLE
        keys = (table.worlds if by == WORLD else self._values[self.by]).astype(np.float64)
        self._order = np.argsort(-keys if descending else keys, kind="stable")

    def __len__(self) -> int:
        return len(self._order)

    @property
    def summary(self) -> str:
        """Count the worlds, and those that are in the gravest trouble."""
        counts = {name: np.count_nonzero(self._reasons == name) for name in COUNTS[:2]}
        words = {"not finite": "not finite", "overflow": "overflowed"}
        parts = (f"{count:,} {words[name]}" for name, count in counts.items() if count)
        return ", ".join([f"{len(self):,} worlds", *parts])

    def world(self, line: int) -> int:
        return int(self._worlds[self._order[line]])

    def line_of(self, world: int | None) -> int | None:
        lines = np.flatnonzero(self._worlds[self._order] == world)
        return int(lines[0]) if len(lines) else None

    def is_grave(self, line: int) -> bool:
        """Whether the line's world was not finite, or overflowed."""
        return bool(self._values[TROUBLE][self._order[line]] >= np.float32(OVERFLOWED))

    def text(self, line: int, column: int) -> str:
        name, entry = self.columns[column].name, self._order[line]
        if name == WORLD:
            return str(self._worlds[entry])
        value = float(self._values[name][entry])
        if name == TROUBLE:
            reason = str(self._reasons[entry])
            if self.is_grave(line) or not reason:
                return reason or "–"
            return f"{reason} ×{value:.0f}" if 10.0 <= value < 1e4 else f"{reason} ×{value:.2g}"
        return value_text(name, self._units[name], value)

    def _describe(self, name: str) -> ColumnInfo:
        if name in _HELP:
            return ColumnInfo(name, name.capitalize(), _HELP[name])
        return ColumnInfo(name, title_of(name), f"{name}. Over a run, this is its mean")


def title_of(name: str) -> str:
    return short_name(name).removeprefix("log:")


def value_text(name: str, unit: str, value: float) -> str:
    if np.isnan(value):
        return "–"
    if name in COUNTS:
        return f"{value:,.0f}"
    if name == "penetration":
        return quantity(round(1000.0 * value, 3), "mm")
    if name == "speed":
        return quantity(round(value, 2), unit)
    return number(value) if " or " in unit or "," in unit else quantity(value, unit)
