"""Runs a piece's controller and metrics in every copy, each on a stage like its own scene's.

A controller is a function of its memory and of what it reads. So where those are the same in all
copies, it is called once, and its writes are repeated.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any, cast

import newton
import numpy as np
from numpy.typing import ArrayLike, NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.model.index_map import locate, owner_of
from steelviz.sim.stepping.scene_api import RunStage
from steelviz.sources.sandbox.pieces import Built, Piece
from steelviz_scenes import Metric, Stage, View
from steelviz_solver import Rows, StepReport

Memory = dict[str, Any]

_ANOTHER_PIECE = -2  # in a row's bodies and joint


def memory_key(piece: Piece) -> str:
    """Under it, a run's memory holds the piece's: one for all copies, or one for each."""
    return f"piece {piece.prefix}"


class PerWorldController:
    """`built` may lack some of the piece's bodies. Then `numbers` has each one's label."""

    def __init__(
        self, piece: Piece, built: Built, whole: Geometry, numbers: Sequence[str] = ()
    ) -> None:
        self.built, self._numbers = built, numbers
        self._piece = piece
        self.entries = dict(locate(built.geometry, whole, piece.prefix))
        self.copies = len(self.entries["body"])
        gravities = len(built.store.read("gravity"))
        self.entries["world"] = np.arange(self.copies)[:, None].repeat(gravities, axis=1)
        self._owners: dict[str, str | None] = {"gravity": "world"}

    def owner(self, array: str) -> str | None:
        """None for an array that is the same in all copies, such as one of indices."""
        if array not in self._owners:
            is_structure = self.built.store.read(array).dtype.kind == "i"
            is_structure &= not array.endswith(("_flags", "_mode"))
            self._owners[array] = None if is_structure else owner_of(self.built.store.model, array)
        return self._owners[array]

    def control(self, controller: Callable[[Stage], None], whole: Stage) -> None:
        share, key = _Share(self, whole), memory_key(self._piece)
        stage, memory = self._stage(share, whole), cast(Memory, whole.memory)
        before, after = memory.get(key, ({},)), []
        for share.copy in range(self.copies):
            stage.memory = dict(_of_copy(before, share.copy))
            controller(stage)
            after.append(stage.memory)
            if len(before) == 1 and share.is_alike:
                share.repeat_the_first()
                break
        if tuple(after) != before:
            memory[key] = tuple(after[:1] if after.count(after[0]) == len(after) else after)
        share.send()

    def measure(self, metric: Metric, whole: View, copies: int) -> NDArray[np.float64]:
        """In the first so many copies."""
        share, values = _Share(self, cast(Stage, whole)), np.full(copies, np.nan)
        stage = self._stage(share, whole)
        memories = cast(Memory, cast(Stage, whole).memory).get(memory_key(self._piece), ({},))
        for share.copy in range(copies):
            stage.memory = _of_copy(memories, share.copy)
            # A metric of what has been deleted has no value.
            with suppress(*(LookupError, ValueError) if self._numbers else ()):
                values[share.copy] = metric.measure(stage)
        return values

    def _stage(self, share: Any, clock: Any) -> RunStage:
        values = self._piece.values(clock.values)
        stage = _PieceStage(share, share, self.built.geometry, clock, values)
        stage.numbers = self._numbers
        return stage


def _of_copy(memories: Sequence[Memory], copy: int) -> Memory:
    """One that has none of its own takes after the first."""
    return memories[copy if copy < len(memories) else 0]


class _PieceStage(RunStage):
    numbers: Sequence[str]

    def body(self, body: int | str) -> int:
        is_renumbered = self.numbers and not isinstance(body, str)
        return super().body(self.numbers[int(body)] if is_renumbered else body)


class _Share:
    """One copy's share of a run's store and engine, for one call. Writes go out together.

    What has been deleted reads as it was built, and writes to it are dropped.
    """

    def __init__(self, per_world: PerWorldController, whole: Stage) -> None:
        self.copy = 0
        self.is_alike = True  # all that was read so far is the same in every copy
        self.model, self.initial = per_world.built.store.model, per_world.built.store.initial
        self._per_world, self._whole = per_world, whole
        self._arrays: dict[str, NDArray[Any]] = {}  # (copies, entries, ...)
        self._written: dict[str, NDArray[np.bool_]] = {}
        self._edited: set[str] = set()
        self._flags = 0

    def read(self, name: str) -> NDArray[Any]:
        if self._per_world.owner(name) is None:
            return self._per_world.built.store.read(name)
        copies = self._gathered(name)
        self.is_alike = self.is_alike and bool((copies == copies[0]).all())
        own: NDArray[Any] = copies[self.copy]
        return own

    def write(self, name: str, index: Any, values: ArrayLike) -> None:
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
        """The scene's worlds share one here, which keeps its anchors and loses its warm start."""
        self.notify(newton.ModelFlags.BODY_PROPERTIES)

    def observable(self, kind: str) -> NDArray[Any]:
        self.is_alike, name = False, f"observable {kind}"
        if name not in self._arrays:
            self._arrays[name] = self._whole.observable(kind)
        if not kind.startswith("body_"):
            return self._arrays[name]
        own: NDArray[Any] = self._arrays[name][self._per_world.entries["body"][self.copy]]
        return own

    def report(self) -> StepReport:
        self.is_alike, report = False, self._whole.report()
        return replace(report, rows=self._own(report.rows), dropped=self._own(report.dropped))

    def repeat_the_first(self) -> None:
        for name, written in self._written.items():
            np.copyto(self._arrays[name][1:], self._arrays[name][0], where=written[0])
            written[1:] = written[0]

    def send(self) -> None:
        for name, written in self._written.items():
            entries = self._per_world.entries[str(self._per_world.owner(name))]
            sent = written.any(axis=tuple(range(2, written.ndim))) & (entries >= 0)
            change = self._whole.edit if name in self._edited else self._whole.write
            change(name, entries[sent], self._arrays[name][sent])
        if self._flags:
            # A stage notifies only along with an edit, and this one sets nothing.
            self._whole.edit("gravity", slice(0), 0.0, newton.ModelFlags(self._flags))

    def _gathered(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            if (owner := self._per_world.owner(name)) is None:
                raise ValueError(f"{name} cannot be changed once bodies are added or copied")
            entries, own = self._per_world.entries[owner], self._per_world.built.store.read(name)
            self._arrays[name] = np.repeat(own[None], len(entries), axis=0)
            self._arrays[name][entries >= 0] = self._whole.read(name)[entries[entries >= 0]]
        return self._arrays[name]

    def _own(self, rows: Rows) -> Rows:
        span = slice(*rows.world.searchsorted([self.copy, self.copy + 1]))
        own = {field.name: getattr(rows, field.name)[span] for field in fields(rows)}
        for name, owner in (("bodies", "body"), ("joint", "joint")):
            places = {
                at: i for i, at in enumerate(self._per_world.entries[owner][self.copy].tolist())
            }
            local = [-1 if at < 0 else places.get(at, _ANOTHER_PIECE) for at in own[name].flat]
            own[name] = np.array(local, dtype=np.int32).reshape(own[name].shape)
        return Rows(**own)
