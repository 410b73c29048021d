"""How a quantity differs among the copies of a scene, over time."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.frame import Frame
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.errors import InputError
from steelviz.sim.model.index_map import labels_of
from steelviz.sim.run import Run
from steelviz.sim.settings.notations import Draw
from steelviz.sim.settings.overrides import RANDOM, edit_option
from steelviz_scenes import Stage
from steelviz_solver.option import suggest

Floats = NDArray[np.floating]

RESIDUAL = "residual"
OF_A_BODY = {"x": "m", "y": "m", "z": "m", "speed": "m/s", "tilt": "°"}
TABLE = "spread"  # its key in a run's memory

_BUDGET = 64 * 2**20  # bytes; then the older half goes
_MOST_SAMPLES = 600  # of a body's quantity; a longer run is thinned


@dataclass(frozen=True, eq=False)
class Spread:
    quantity: str
    unit: str
    time: Floats  # (n,) s, up to where the run stands
    values: Floats  # (n, worlds)
    drawn: Mapping[str, tuple[str, Floats]]  # by randomized edit: its unit, and each world's value

    @property
    def now(self) -> Floats:
        """For each world."""
        return self.values[-1] if len(self.time) else np.full(self.values.shape[1], np.nan)

    def worst(self, by: str = "highest") -> int:
        """The world that is "highest", "lowest" or "farthest" from the median. NaN beats all."""
        known = self.now[np.isfinite(self.now)]
        middle = np.median(known) if len(known) else 0.0
        scores = {"highest": self.now, "lowest": -self.now, "farthest": np.abs(self.now - middle)}
        if by not in scores:
            raise InputError(f"the worst world is the {' or '.join(scores)}, not {by!r}")
        return int(np.argmax(scores[by]))


def quantities(frame: Frame, bodies: Collection[str] | None = None) -> dict[str, str]:
    """The names that `spread_of` takes, with their units. A body's are `LABEL:QUANTITY`."""
    labels = (n for n in labels_of(frame.geometry)["body"] if bodies is None or n in bodies)
    of_bodies = {f"{label}:{name}": unit for label in labels for name, unit in OF_A_BODY.items()}
    return {**frame.samples.units, RESIDUAL: "m/s or rad/s", **of_bodies}


def spread_of(run: Run, quantity: str) -> Spread:
    frame, copies = run.frame(), copies_of(run.geometry)
    if copies == 1:
        raise InputError("there is one world: copy the scene first")
    if quantity not in (units := quantities(frame)):
        raise InputError(f"there is no quantity {quantity!r}{suggest(quantity, units)}")
    channels = [RESIDUAL, *frame.samples.units]
    table = _table(run.simulation.stage.memory, len(channels), copies)
    table = table[: table["time"].searchsorted(run.time, "right")]
    if quantity in channels:
        time, values = table["time"], table["values"][:, channels.index(quantity)]
    else:
        time, values = _of_a_body(frame, copies, *quantity.rsplit(":", 1))
        first = max(time.searchsorted(table["time"][0] if len(table) else run.time) - 1, 0)
        time, values = time[first:], values[first:]  # from when the scene was copied
    drawn = {
        name.removeprefix(RANDOM): (edit_option(name).unit, Draw.of(text).values(name, copies))
        for name, text in run.settings.items()
        if name.startswith(RANDOM)
    }
    return Spread(quantity, units[quantity], time, values, drawn)


def note(stage: Stage, metrics: Sequence[Floats]) -> None:
    """Add a frame to the table in the controller's memory, which so is rewound and saved."""
    memory, residuals = cast(Any, stage.memory), _residuals(stage)
    table = _table(memory, 1 + len(metrics), len(residuals))
    # Every past moment holds a view of the table's front, so only an unused row is written.
    room, used = cast(Any, table.base), len(table)
    is_ours = isinstance(room, np.ndarray) and room.dtype == table.dtype and room.flags.writeable
    if not (is_ours and len(room) > used and np.isnan(room["time"][used])):
        table = table[used // 2 :] if 2 * table.nbytes > _BUDGET else table
        room, used = np.zeros(2 * len(table) + 16, table.dtype), len(table)
        room[:used], room["time"][used:] = table, np.nan
    room[used] = stage.time, [residuals, *metrics]
    memory[TABLE] = room[: used + 1]


def _table(memory: Mapping[str, Any], channels: int, copies: int) -> NDArray[Any]:
    """An empty one where the memory has none that fits, as that of a file may not."""
    empty = np.zeros(0, [("time", "<f8"), ("values", "<f4", (channels, copies))])
    table: NDArray[Any] = memory.get(TABLE, empty)
    return table if (table.dtype, table.ndim) == (empty.dtype, 1) else empty


def _residuals(stage: Stage) -> Floats:
    """Each world's worst."""
    worlds = len(stage.read("gravity")) - 1
    try:
        return stage.observable("solver_residual")[:worlds]
    except LookupError:  # Newton's solver has no such observable
        rows, worst = stage.report().rows, np.zeros(worlds)
        np.maximum.at(worst, rows.world, rows.residual)
        return worst


def _of_a_body(frame: Frame, copies: int, label: str, name: str) -> tuple[Floats, Floats]:
    samples, labels = frame.samples, labels_of(frame.geometry)["body"]
    count = int(samples.time.searchsorted(frame.time, "right"))
    shown = np.arange(count - 1, -1, -(1 + count // _MOST_SAMPLES))[::-1]
    every = samples.poses[:, labels.index(label) :: len(labels)]
    time, poses = samples.time[shown], every[shown].astype(np.float64).reshape(-1, copies, 7)
    if name == "speed":  # the mean over the frame before
        earlier = np.maximum(shown - 1, 0)
        travel = np.linalg.norm(poses[..., :3] - every[earlier][..., :3], axis=-1)
        return time, travel / np.maximum(time - samples.time[earlier], 1e-9)[:, None]
    if name == "tilt":  # of the body's own z from the vertical
        x, y, z, w = np.moveaxis(poses[..., 3:], -1, 0)
        axis = 2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)
        return time, np.degrees(np.arccos(axis[frame.geometry.up_axis].clip(-1.0, 1.0)))
    return time, poses[..., "xyz".index(name)]
