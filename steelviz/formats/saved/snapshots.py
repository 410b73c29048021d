"""Takes a snapshot of all that is saved of a run, so that another thread can write it."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import takewhile
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from steelviz.formats.saved.lesson import lesson_of
from steelviz.formats.saved.parts import versions
from steelviz.formats.saved.steps import parts_of_block
from steelviz.sim.data.geometry import Geometry
from steelviz.sim.errors import InputError
from steelviz.sim.history.branch import SERIES, Branch
from steelviz.sim.inputs.records import Block
from steelviz.sim.model.serialized import SerializedModel, serialized_of
from steelviz.sim.run import Run

_serialized_models: WeakKeyDictionary[Geometry, SerializedModel] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class SavedRun:
    """A run's snapshot.

    It shares the run's arrays, which never change, and holds nothing of Warp.
    """

    head: dict[str, Any]
    model: SerializedModel
    series: dict[str, Any]
    samples: dict[str, Any]
    blocks: tuple[Block, ...]  # the last is a copy, since the run's own may grow
    earlier: tuple["SavedRun", ...] = ()  # the steps with other bodies, the newest first
    branches: tuple["SavedRun", ...] = ()  # the others in which the user did something

    def parts(self, elsewhere: Container[Block] = ()) -> Iterator[tuple[str, Any]]:
        """Yield the parts of its folder in a file, by name.

        `earlier` and `branches` get own folders.
        """
        yield "run", self.head
        yield "model", self.model
        yield "series", self.series
        yield "samples", self.samples
        for index, block in enumerate(self.blocks):
            if block not in elsewhere:
                for kind, document in parts_of_block(block).items():
                    yield f"{kind}/{index}", document


def snapshot(run: Run) -> SavedRun:
    """Take a snapshot of the present branch, and of each other with a user's command of its own.

    Call it on the thread that steps the run.
    """
    if not run.budget:
        raise InputError("only a run that keeps its history can be saved")
    known, others = set(map(id, run.branch.commands)), []
    for branch in reversed(run.branches):
        if not known.issuperset(own := set(map(id, branch.commands))):
            known |= own
            others.append(_whole(run, branch, branch.last))
    # A run that stands before an add or a delete opens with its newest bodies.
    step = run.step_count if run.model_since == run.branch.first else run.branch.last
    return replace(_whole(run, run.branch, step), branches=tuple(reversed(others)))


def _whole(run: Run, branch: Branch, step: int) -> SavedRun:
    earlier = (_part(run, part, part.last) for part in reversed(branch.earlier))
    return replace(_part(run, branch, step), earlier=tuple(earlier))


def _part(run: Run, branch: Branch, step: int) -> SavedRun:
    samples = branch.recorder.samples()
    own = list(takewhile(lambda command: command.method != "rebuild", reversed(branch.commands)))
    memory: Mapping[str, Any] = branch.moment(branch.last).memory
    head = {
        "versions": versions(),
        "device": branch.spec.device.name,
        "is_cuda": branch.spec.device.is_cuda,
        "engine": branch.spec.kind.name,
        "step": step,
        "budget": run.budget,
        "blocks": len(branch.blocks),
        "lesson": lesson_of(branch),
        "initial_settings": branch.initial_settings,
        "built_with": branch.built_from.settings,
        "updates": [(c.time, c.arguments[0]) for c in reversed(own) if c.method == "update"],
        "events": list(branch.marks),
        "memory": {name: kept for name, kept in memory.items() if isinstance(kept, np.ndarray)},
    }
    *settled, last = branch.blocks
    return SavedRun(
        head,
        _model(run, branch),
        {name: branch.series[name] for name in SERIES.names or ()},
        {field.name: getattr(samples, field.name) for field in fields(samples)},
        (*settled, Block(last.age, last.checkpoint, list(last.steps))),
    )


def _model(run: Run, branch: Branch) -> SerializedModel:
    built_from, simulation = branch.built_from, run.simulation
    if built_from.geometry not in _serialized_models:
        if simulation.geometry is not built_from.geometry:
            simulation = branch.spec.simulation(built_from.settings, built_from)
        _serialized_models[built_from.geometry] = serialized_of(simulation.mirror)
    return _serialized_models[built_from.geometry]
