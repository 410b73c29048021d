"""Starts a child run: another model, which goes on from where its parent stands."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.frame import Samples
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.timeline import Event
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.history.branch import Branch
from steelviz.sim.model.collision_filters import is_filter
from steelviz.sim.model.index_map import locate, owner_of
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import field_of, is_edit
from steelviz.sim.state.host_mirror import STATE, Arrays
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec
from steelviz.sources.sandbox import spread
from steelviz.sources.sandbox.arrangement import Arrangement
from steelviz.sources.sandbox.per_world import memory_key
from steelviz_solver import Effect

_SAMPLES = 64 * 2**20  # bytes of its parent's that a child takes along
_MOVES_BODIES = ("joint_q", "body_q", "body_flags")  # edits of these are not to be made twice


@dataclass(frozen=True, eq=False)
class SandboxState:
    """A sandbox at one moment: all that it takes to bring back what is deleted afterwards."""

    arrangement: Arrangement
    settings: Settings
    geometry: Geometry
    arrays: Arrays  # those that are not as they were built
    memory: Mapping[str, Any]  # as a builder keeps it

    @classmethod
    def of(cls, run: Run) -> "SandboxState":
        arrangement, simulation = Arrangement.of(run), run.simulation
        memory: dict[str, Any] = dict(simulation.stage.memory)
        if arrangement.is_as_opened:
            table = {spread.TABLE: memory.pop(spread.TABLE)} if spread.TABLE in memory else {}
            memory = {memory_key(arrangement.pieces[0]): (memory,), **table}
        return cls(arrangement, run.settings, run.geometry, simulation.store.changed(), memory)


def child_of(
    run: Run,
    arrangement: Arrangement,
    settings: Settings,
    what: str,
    earlier: Sequence[SandboxState] = (),
) -> Run:
    """What `run` lacks is taken from the `earlier` marks, and else is as it was built."""
    spec = RunSpec.of(*arrangement.scene(), run.spec.device, run.engine)
    spec, options = spec.fitted({n: v for n, v in settings.items() if n in spec.options}, {})
    # A control that the controller follows may have gone into the model as it was at the start.
    at_first = run.simulation.built_from.settings
    live = (c.name for c in spec.scene.controls if c.effect is not Effect.RESTART)
    built_with = {name: at_first[name] for name in live if name in at_first}
    simulation = spec.simulation({**options, **built_with})
    edits = {n: v for n, v in settings.items() if n not in options and is_edit(n)}
    edits = {name: value for name, value in edits.items() if simulation.editor.fits(name)}
    simulation.configure(spec.changed(options, edits))
    simulation.built_from = simulation.built_from._replace(
        settings={**options, **built_with, **edits}
    )
    simulation.store.initial = simulation.store.read_state()
    _take_state(simulation, run, [*earlier, SandboxState.of(run)], arrangement)
    _edit_again(simulation, edits)

    step, past = run.step_count, run.branch
    simulation.recorder.fill(_samples(run, simulation))
    marks = [*(mark for mark in past.marks if mark.step < step), Event(step, "setting", what)]
    branch = Branch(
        simulation.built_from, simulation.recorder, marks=marks, table=past.table[:step], last=step
    )
    # What the new model has brought about is no edit of the user's.
    brought = {name: v for name, v in options.items() if v != run.settings.get(name, ...)}
    initial = {
        n: v for n, v in run.initial_settings.items() if n in options or n in edits
    } | brought
    return Run.from_history(spec, simulation, branch, run.budget, initial)


def _take_state(
    simulation: Simulation, run: Run, marks: list[SandboxState], arrangement: Arrangement
) -> None:
    store, start = simulation.store, simulation.checkpoint()
    arrays: dict[str, NDArray[Any]] = dict(start.arrays)
    memory: dict[str, Any] = dict(start.moment.memory)
    for mark in marks:
        entries = locate(simulation.geometry, mark.geometry)
        for name in {*arrays, *mark.arrays}:
            if owner := owner_of(store.model, name):
                source, now = _sources(entries[owner], arrangement.copies), store.read(name)
                taken = mark.arrays[name][source[source >= 0]] if name in mark.arrays else None
                arrays[name] = arrays.get(name, now).copy()
                arrays[name][source >= 0] = (
                    store.built(name)[source >= 0] if taken is None else taken
                )
        memory |= mark.memory
    table = memory.pop(spread.TABLE, None)
    kept = {key: memory[key] for key in map(memory_key, arrangement.pieces) if key in memory}
    if arrangement.is_as_opened:
        kept = dict(kept.get(memory_key(arrangement.pieces[0]), ({},))[0])
    if table is not None and copies_of(run.geometry) == arrangement.copies:
        kept[spread.TABLE] = table
    moment = start.moment._replace(
        clock=run.simulation.clock.reading(),
        state={name: arrays[name] for name in STATE},
        memory=cast(dict[str, float], kept),
        overflowed=run.overflow,
    )
    dt = simulation.clock.dt
    simulation.restore(start._replace(moment=moment, arrays=arrays, mutations=(), carried=None))
    simulation.clock.dt = dt


def _edit_again(simulation: Simulation, edits: Settings) -> None:
    """New copies have taken the first one's numbers, where each may have to have its own."""
    names = (n for n in edits if not is_filter(n) and field_of(n).array not in _MOVES_BODIES)
    editor = simulation.editor
    simulation.engine.notify(editor.make(editor.plan({}, {name: edits[name] for name in names})))
    simulation.store.journal.clear()


def _sources(entries: NDArray[np.intp], copies: int) -> NDArray[np.intp]:
    """For each entry of the child, its parent's. New copies take after the first."""
    wanted = np.arange(copies)
    return entries[np.where(wanted < len(entries), wanted, 0)].ravel()


def _samples(run: Run, simulation: Simulation) -> Samples:
    """The parent's so far, so that plots go on. What is new stands still in them."""
    old, entries = run.frame().samples, locate(simulation.geometry, run.geometry)
    read, copies = simulation.store.read, copies_of(simulation.geometry)
    count = int(old.time.searchsorted(run.time, "right"))
    room = _SAMPLES // max(3 * read("body_q").nbytes, 1)
    span = slice(max(count - max(room, 1), 0), count)

    def column(values: NDArray[Any], owner: str, new: NDArray[Any]) -> NDArray[Any]:
        source, table = _sources(entries[owner], copies), np.repeat([new], len(values), axis=0)
        table[:, source >= 0] = values[:, source[source >= 0]]
        return table

    series = ("time", "residual", "penetration", "energy", "step_time")
    return replace(
        old,
        poses=column(old.poses[span], "body", read("body_q")),
        awake=column(old.awake[span], "body", np.ones(len(read("body_q")), np.bool_)),
        joint_q=column(old.joint_q[span], "coordinate", read("joint_q")),
        joint_qd=column(old.joint_qd[span], "dof", read("joint_qd")),
        metrics={name: values[span] for name, values in old.metrics.items()},
        **{name: getattr(old, name)[span] for name in series},
    )
