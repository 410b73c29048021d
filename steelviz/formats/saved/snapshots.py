"""All that is saved of a run, taken at once, so that another thread can write it at leisure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from steelviz.formats.saved.lesson import lesson_of
from steelviz.formats.saved.parts import versions
from steelviz.formats.saved.steps import parts_of_block
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import SERIES
from steelviz.sim.inputs.records import Block
from steelviz.sim.model.serialized import SerializedModel, serialized_of
from steelviz.sim.run import Run
from steelviz.sim.state.host_mirror import HostMirror

_serialized_models: WeakKeyDictionary[HostMirror, SerializedModel] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SavedRun:
    """It shares the run's arrays, which never change, and holds nothing of Warp."""

    head: dict[str, Any]
    model: SerializedModel
    series: dict[str, Any]
    samples: dict[str, Any]
    blocks: tuple[Block, ...]  # the last is a copy, since the run's own may grow
    ancestors: tuple["SavedRun", ...] = ()  # its parent, that one's parent, and so on

    def parts(self) -> Iterator[tuple[str, Any]]:
        """By their names in its folder of a file. Its ancestors have folders of their own."""
        yield "run", self.head
        yield "model", self.model
        yield "series", self.series
        yield "samples", self.samples
        for index, block in enumerate(self.blocks):
            for kind, document in parts_of_block(block).items():
                yield f"{kind}/{index}", document


def snapshot(run: Run) -> SavedRun:
    """Of the run's present branch. Call it on the thread that steps the run."""
    line = [run]
    while (parent := line[-1].parent) and parent.timeline.first < line[-1].timeline.first:
        line.append(parent)
    return replace(_alone(run), ancestors=tuple(map(_alone, line[1:])))


def _alone(run: Run) -> SavedRun:
    if not run.budget:
        raise InputError("only a run that keeps its history can be saved")
    branch, samples = run.branch, run.simulation.recorder.samples()
    memory: Mapping[str, Any] = branch.moment(branch.last).memory
    head = {
        "versions": versions(),
        "device": run.spec.device.name,
        "engine": run.engine,
        "step": run.step_count,
        "budget": run.budget,
        "blocks": len(branch.blocks),
        "lesson": lesson_of(run),
        "initial_settings": run.initial_settings,
        "built_with": branch.built_from.settings,
        "updates": [(c.time, c.arguments[0]) for c in branch.commands if c.method == "update"],
        "events": list(branch.marks),
        "memory": {name: kept for name, kept in memory.items() if isinstance(kept, np.ndarray)},
    }
    store, (*settled, last) = run.simulation.store, branch.blocks
    if store not in _serialized_models:
        _serialized_models[store] = serialized_of(store)
    return SavedRun(
        head,
        _serialized_models[store],
        {name: branch.series[name] for name in SERIES.names or ()},
        {field.name: getattr(samples, field.name) for field in fields(samples)},
        (*settled, Block(last.age, last.checkpoint, list(last.steps))),
    )
