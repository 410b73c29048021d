"""Builds the model of a new arrangement, and carries the run's state over to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.history.rebuild import fitting, go_on_from, model_size, sources
from steelviz.sim.inputs.records import arrays_size
from steelviz.sim.model.collision_filters import is_filter
from steelviz.sim.model.index_map import locate, owner_of
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import field_of
from steelviz.sim.state.host_mirror import STATE, Arrays
from steelviz.sim.stepping.metrics import TABLE
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec
from steelviz.sources.sandbox import room
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.per_world import memory_key
from steelviz_solver import Effect

_MOVES_BODIES = ("joint_q", "body_q", "body_flags")  # edits of these are not to be made twice


@dataclass(frozen=True, eq=False)
class SandboxState:
    """A snapshot of a sandbox, from which bodies that are deleted later can be brought back."""

    arrangement: Arrangement
    settings: Settings
    geometry: Geometry
    arrays: Arrays  # those that are not as they were built
    built: Arrays  # the same arrays, as they were built
    memory: Mapping[str, Any]  # as a builder keeps it
    size: int  # bytes

    @classmethod
    def of(cls, arrangement: Arrangement, simulation: Simulation) -> "SandboxState":
        memory: dict[str, Any] = dict(simulation.stage.memory)
        if arrangement.is_as_opened:
            table = {TABLE: memory.pop(TABLE)} if TABLE in memory else {}
            memory = {memory_key(arrangement.pieces[0]): (memory,), **table}
        arrays = simulation.mirror.changed()
        size = arrays_size(arrays.values()) + model_size(simulation) // 2
        built = {name: simulation.mirror.built(name) for name in arrays if name not in STATE}
        settings, geometry = simulation.settings, simulation.geometry
        return cls(arrangement, settings, geometry, arrays, built, memory, size)


@dataclass(frozen=True, eq=False)
class Rearrangement:
    """A change of the bodies, joints or copies, as the command that a run and its forks make."""

    text: str
    before: Arrangement
    after: Arrangement
    changes: Settings
    grows: bool = False  # buffers are sized for the new model
    earlier: SandboxState | None = None  # has what the run lacks; the rest is as it was built

    @property
    def size(self) -> int:
        return 0 if self.earlier is None else self.earlier.size

    def build(self, spec: RunSpec, old: Simulation, kept: Settings) -> tuple[RunSpec, Simulation]:
        settings = {**old.settings, **self.changes, **kept}
        if self.grows:
            part_arrays = self.after.part_arrays(settings)
            settings |= room.capacities(old, spec.options, part_arrays, self.after.copies)
        spec = RunSpec.of(*self.after.scene(), spec.device, spec.kind.name)
        spec, options = spec.fitted({n: v for n, v in settings.items() if n in spec.options}, {})
        # A control that the controller follows may have gone into the model as it was at the start.
        at_first = old.built_from.settings
        live = (c.name for c in spec.scene.controls if c.effect is not Effect.RESTART)
        built_with = {name: at_first[name] for name in live if name in at_first}
        simulation = spec.simulation({**options, **built_with})
        others = {n: v for n, v in settings.items() if n not in options and v is not None}
        edits = fitting(simulation, spec, others)
        simulation.configure(spec.changed(options, edits))
        simulation.built_from = simulation.built_from._replace(
            settings={**options, **built_with, **edits}
        )
        simulation.mirror.initial = simulation.mirror.read_state()
        marks = [*filter(None, [self.earlier]), SandboxState.of(self.before, old)]
        _take_state(simulation, old, marks, self.after)
        _edit_again(simulation, edits)
        for piece in set(self.before.pieces) - set(self.after.pieces):
            piece.free_model()  # history keeps this command, and so the piece, for good
        return spec, simulation


def _take_state(
    simulation: Simulation, old: Simulation, marks: Sequence[SandboxState], arrangement: Arrangement
) -> None:
    mirror, start = simulation.mirror, simulation.checkpoint()
    arrays: dict[str, NDArray[Any]] = dict(start.arrays)
    memory: dict[str, Any] = dict(start.moment.memory)
    for mark in marks:
        entries = locate(simulation.geometry, mark.geometry)
        for name in {*arrays, *mark.arrays}:
            if owner := owner_of(mirror.model, name):
                source, now = sources(entries[owner], arrangement.copies), mirror.read(name)
                if name in mark.built:  # of a part that was resized or moved, the new values hold
                    source[_differ(mark.built[name], source, mirror.built(name))] = -1
                taken = mark.arrays[name][source[source >= 0]] if name in mark.arrays else None
                arrays[name] = arrays.get(name, now).copy()
                arrays[name][source >= 0] = (
                    mirror.built(name)[source >= 0] if taken is None else taken
                )
        memory |= mark.memory
    table = memory.pop(TABLE, None)
    kept = {key: memory[key] for key in map(memory_key, arrangement.pieces) if key in memory}
    if arrangement.is_as_opened:
        kept = dict(kept.get(memory_key(arrangement.pieces[0]), ({},))[0])
    if table is not None and copies_of(old.geometry) == arrangement.copies:
        kept[TABLE] = table
    moment = start.moment._replace(memory=cast(dict[str, float], kept))
    go_on_from(old, simulation, start._replace(moment=moment, arrays=arrays))


def _differ(old: NDArray[Any], source: NDArray[np.intp], new: NDArray[Any]) -> NDArray[np.intp]:
    """Return the entries of `new` that are not the same as their source in `old`."""
    here = np.flatnonzero(source >= 0)
    was, now = old[source[here]], new[here]
    differs = (was != now) & ~(np.isnan(was) & np.isnan(now))
    return np.asarray(here[differs.any(axis=tuple(range(1, differs.ndim)))])


def _edit_again(simulation: Simulation, edits: Settings) -> None:
    """Apply the edits again, since new copies took the first one's values and may differ."""
    names = (n for n in edits if not is_filter(n) and field_of(n).array not in _MOVES_BODIES)
    editor = simulation.editor
    simulation.engine.notify(editor.make(editor.plan({}, {name: edits[name] for name in names})))
    simulation.mirror.journal.clear()
