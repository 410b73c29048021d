"""Shows a scene's code one copy of its own model, in a run with more bodies or more worlds."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, cast

import newton
import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import original
from steelviz.sim.model.index_map import locate, owner_of
from steelviz.sim.model.reference import ReferenceModel
from steelviz.sim.signals.signal import Signal
from steelviz.sim.state import file_inputs
from steelviz.sim.stepping.scene_api import RunStage
from steelviz.sim.stepping.stage_signals import WholeSignals
from steelviz_scenes import Metric, Stage, Values, View
from steelviz_solver import Rows, StepReport

_ANOTHER_PART = -2  # in a row's bodies and joint


class Copies:
    """Maps the entries of a scene's own model to those of each world of a larger model.

    `built` may lack some of the scene's bodies. Then `numbers` has the label of each body.
    """

    def __init__(
        self, built: ReferenceModel, whole: Geometry, prefix: str = "", numbers: Sequence[str] = ()
    ) -> None:
        self.built, self._numbers = built, numbers
        self.entries = dict(locate(built.geometry, whole, prefix))
        self.copies = len(self.entries["body"])
        gravities = len(built.mirror.read("gravity"))
        self.entries["world"] = np.arange(self.copies)[:, None].repeat(gravities, axis=1)
        self._owners: dict[str, str | None] = {"gravity": "world"}
        self.prefix = prefix
        self._own_parts: dict[str, NDArray[np.bool_]] = {}

    def owner(self, array: str) -> str | None:
        """Return what an array is indexed by, or None if it is the same in all copies."""
        if array not in self._owners:
            is_structure = self.built.mirror.read(array).dtype.kind == "i"
            is_structure &= not array.endswith(("_flags", "_mode"))
            self._owners[array] = None if is_structure else owner_of(self.built.mirror.model, array)
        return self._owners[array]

    def own_parts(self, signal: Signal) -> NDArray[np.bool_]:
        """Which components of a signal of parts are the scene's, and not of added ones."""
        if signal.name not in self._own_parts:
            geometry = self.built.geometry
            tables = geometry.joints, geometry.tendons, geometry.bodies
            own = {self.prefix + name for table in tables for name in table.label}
            labels = (name.partition(":")[2].rpartition(":")[0] for name in signal.components)
            mask = [original(label, self.copies) in own for label in labels]
            self._own_parts[signal.name] = np.array(mask, np.bool_)
        return self._own_parts[signal.name]

    def measure(self, metric: Metric, whole: View) -> NDArray[np.float64]:
        """The metric in each copy. It is measured once if all that it reads is alike in all."""
        share, values = CopyShare(self, cast(Stage, whole)), np.full(self.copies, np.nan)
        stage = self.stage(share, whole, whole.values)
        for share.copy in range(self.copies):
            # A metric of what has been deleted has no value.
            with suppress(*(LookupError, ValueError) if self._numbers else ()):
                values[share.copy] = metric.measure(stage)
            if share.is_alike:
                return np.full(self.copies, values[0])
        return values

    def stage(self, share: Any, clock: Any, values: Values) -> RunStage:
        """Return a stage that shows the scene's code the copy which `share` is set to."""
        stage = _CopyStage(share, share, self.built.geometry, clock, values, share)
        stage.numbers = self._numbers
        return stage


class _CopyStage(RunStage):
    numbers: Sequence[str]

    def body(self, body: int | str) -> int:
        is_renumbered = self.numbers and not isinstance(body, str)
        return super().body(self.numbers[int(body)] if is_renumbered else body)


class CopyShare:
    """Replaces the mirror and the engine during one call, and shows a single copy.

    Writes are collected until `send`. What has been deleted reads as it was built, and writes to it
    are dropped.
    """

    def __init__(self, copies: Copies, whole: Stage) -> None:
        self.copy = 0
        self.is_alike = True  # all that was read so far is the same in every copy
        self.model, self.initial = copies.built.mirror.model, copies.built.mirror.initial
        self._copies, self._whole = copies, whole
        self._arrays: dict[str, NDArray[Any]] = {}  # (copies, entries, ...)
        self._written: dict[str, NDArray[np.bool_]] = {}
        self._edited: set[str] = set()
        self._flags = 0

    def read(self, name: str) -> NDArray[Any]:
        if self._copies.owner(name) is None or self._is_of_added_file(name):
            return self._copies.built.mirror.read(name)
        copies = self._gathered(name)
        self.is_alike = self.is_alike and bool((copies == copies[0]).all())
        own: NDArray[Any] = copies[self.copy]
        return own

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
        if self._is_of_added_file(name):
            return
        copies = self._gathered(name)
        if name not in self._written:
            self._written[name] = np.zeros(copies.shape, dtype=np.bool_)
        copies[self.copy][index] = values
        self._written[name][self.copy][index] = True

    def edit(self, name: str, index: Any, values: ArrayLike) -> None:
        self.write(name, index, values)
        self._edited.add(name)

    def edit_surface_velocity(self, shape: int, velocity: ArrayLike) -> None:
        self.edit("shape_surface_velocity", shape, velocity)

    def notify(self, flags: int) -> None:
        self._flags |= flags

    def reset_worlds(self, _worlds: NDArray[np.bool_]) -> None:
        """Drop the warm start. The scene's worlds share one world here, which keeps its anchors."""
        self.notify(newton.ModelFlags.BODY_PROPERTIES)

    def observable(self, kind: str) -> NDArray[Any]:
        self.is_alike, name = False, f"observable {kind}"
        if name not in self._arrays:
            self._arrays[name] = self._whole.observable(kind)
        if not kind.startswith("body_"):
            return self._arrays[name]
        own: NDArray[Any] = self._arrays[name][self._copies.entries["body"][self.copy]]
        return own

    def report(self) -> StepReport:
        self.is_alike, report = False, self._whole.report()
        return replace(report, rows=self._own(report.rows), dropped=self._own(report.dropped))

    def read_signal(self, name: str) -> Any:
        self.is_alike, simulation = False, self._signals.simulation
        kind, colon, rest = name.partition(":")
        prefix = self._copies.prefix if kind in ("joint", "tendon", "body", "sensor") else ""
        signal = simulation.signal(f"{kind}{colon}{prefix}{rest}", self.copy)
        value: Any = signal.read(simulation, before_first_step=0.0)
        is_pattern = kind in ("joint", "tendon", "body") and "*" in rest and not signal.is_scalar
        return value[self._copies.own_parts(signal)] if is_pattern else value

    def log(self, name: str, value: ArrayLike) -> None:
        self.is_alike = False
        self._signals.simulation.log(name, value, self.copy)

    def count_kept(self, size: int) -> None:
        self._signals.count_kept(size)

    @property
    def _signals(self) -> WholeSignals:
        return cast(WholeSignals, cast(RunStage, self._whole).signals)

    def repeat_the_first(self) -> None:
        for name, written in self._written.items():
            np.copyto(self._arrays[name][1:], self._arrays[name][0], where=written[0])
            written[1:] = written[0]

    def send(self) -> None:
        for name, written in self._written.items():
            entries = self._copies.entries[str(self._copies.owner(name))]
            sent = written.any(axis=tuple(range(2, written.ndim))) & (entries >= 0)
            change = self._whole.edit if name in self._edited else self._whole.write
            change(name, entries[sent], self._arrays[name][sent])
        if self._flags:
            # A stage notifies only along with an edit, and this one sets nothing.
            self._whole.edit("gravity", slice(0), 0.0, newton.ModelFlags(self._flags))

    def _is_of_added_file(self, name: str) -> bool:
        """The run records the actuators' controls only for the file that it was opened from."""
        return bool(self._copies.prefix) and name.startswith(file_inputs.PREFIX)

    def _gathered(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            if (owner := self._copies.owner(name)) is None:
                raise ValueError(f"{name} cannot be changed once bodies are added or copied")
            entries, own = self._copies.entries[owner], self._copies.built.mirror.read(name)
            self._arrays[name] = np.repeat(own[None], len(entries), axis=0)
            self._arrays[name][entries >= 0] = self._whole.read(name)[entries[entries >= 0]]
        return self._arrays[name]

    def _own(self, rows: Rows) -> Rows:
        span = slice(*rows.world.searchsorted([self.copy, self.copy + 1]))
        own = {field.name: getattr(rows, field.name)[span] for field in fields(rows)}
        for name, owner in (("bodies", "body"), ("joint", "joint")):
            places = {at: i for i, at in enumerate(self._copies.entries[owner][self.copy].tolist())}
            local = [-1 if at < 0 else places.get(at, _ANOTHER_PART) for at in own[name].flat]
            own[name] = np.array(local, dtype=np.int32).reshape(own[name].shape)
        rows = Rows(**own)
        places = {at: i for i, at in enumerate(self._copies.entries["tendon"][self.copy].tolist())}
        shifts = [
            places.get(at, _ANOTHER_PART) - at if at >= 0 else 0 for at in rows.tendon.tolist()
        ]
        return replace(rows, part=rows.part + 2 * np.array(shifts, np.int32))
