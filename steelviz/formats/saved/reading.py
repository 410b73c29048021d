"""Opens a saved run."""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from itertools import count, takewhile
from operator import index
from pathlib import Path
from typing import Any

import numpy as np

from steelviz.formats.files import AnyPath, check_readable
from steelviz.formats.lookup import is_file
from steelviz.formats.saved.carried import add_carried
from steelviz.formats.saved.lesson import INEXACT, scene_of
from steelviz.formats.saved.model_checks import check_serialized
from steelviz.formats.saved.parts import (
    FORMAT,
    FORMAT_VERSION,
    DamageError,
    folder_of,
    open_parts,
    require,
    versions,
)
from steelviz.formats.saved.step_checks import check_blocks, check_samples, checked_event
from steelviz.formats.saved.steps import block_from_data
from steelviz.sim.data import limits
from steelviz.sim.data.checks import checked
from steelviz.sim.data.frame import Samples
from steelviz.sim.data.timeline import Event
from steelviz.sim.engines.device import device_for, meanings_on
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.history.branch import SERIES, Branch
from steelviz.sim.history.budget import BUDGET
from steelviz.sim.history.rebuild import RecordedRebuild, model_size
from steelviz.sim.inputs.recorded import RecordedInputs
from steelviz.sim.inputs.records import Block, RecordedCommand
from steelviz.sim.inputs.source import DrivenScene
from steelviz.sim.run import Run
from steelviz.sim.settings.options import Settings, differences
from steelviz.sim.settings.overrides import is_edit
from steelviz.sim.state import contact_table
from steelviz.sim.stepping.simulation import Simulation
from steelviz.sim.stepping.spec import RunSpec

# Older files tell only by the device's name whether it was a GPU.
_GPU_NAME = re.compile("NVIDIA|GeForce|Quadro|Tesla|TITAN|GRID|Orin")
_MOST_MODELS = 10_000  # in a branch, and branches in a run

Adapt = Callable[[DrivenScene], DrivenScene]


class _TooNewError(Exception):
    """The file is sound, but of a later format."""


@checked
def load_run(path: AnyPath, device: str | None = None) -> Run:
    """Load the file's first run."""
    return load_runs(path, device)[0]


@checked
def load_runs(path: AnyPath, device: str | None = None, *, adapt: Adapt | None = None) -> list[Run]:
    """Load a file's runs, each at the step where it was saved. They need no other file.

    With no `device` they are on the CPU, unless they have many worlds and there is a GPU.
    `adapt` changes each run's scene as it is read, as attaching a controller does.
    """
    chosen = device_for(device)
    if not is_file(Path(path)) or Path(path).stat().st_size:  # an empty one counts as damaged
        check_readable(path, limits.UNPACKED_BYTES)
    with refusing(path), open_parts(path) as parts:
        runs = []
        for number in range(count_runs(parts, FORMAT)):
            run = read_run(parts, number, chosen, adapt)
            better = device_for(device, run.geometry.world_count)
            runs.append(run if better is chosen else read_run(parts, number, better, adapt))
        return runs


def runs_in(path: AnyPath) -> int:
    """Count a file's runs without reading them."""
    with refusing(path), open_parts(path) as parts:
        return count_runs(parts, FORMAT)


@contextmanager
def refusing(path: AnyPath) -> Iterator[None]:
    """Turn any error in reading into a one-line `InputError` that names the file."""
    try:
        yield
    except _TooNewError as error:
        raise InputError(f"{str(path)!r} needs a newer steelviz: {error}") from error
    except InputError as error:
        raise InputError(f"cannot open {str(path)!r}: {_cause(error)}") from error
    except Exception as error:  # any part can be cut off or garbled, and so fail in any way
        cause = _cause(error)
        raise InputError(f"{str(path)!r} is damaged, or not a saved run ({cause})") from error


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        words = f"it lacks {error}"
    else:
        words = str(error) if isinstance(error, DamageError | InputError) else one_line(error)
    return textwrap.shorten(words, 300, placeholder="…")


def count_runs(parts: Mapping[str, Any], expected_format: str) -> int:
    cover = parts["file"]
    require(cover["format"] == expected_format, f"its format is {cover['format']!r}")
    if cover["format_version"] > FORMAT_VERSION:
        raise _TooNewError(f"its format has version {cover['format_version']}")
    require(cover["runs"] >= 1, "it holds no run")
    limits.check_count("runs", cover["runs"], limits.RUNS)
    return int(cover["runs"])


def read_run(parts: Mapping[str, Any], number: int, device: Any, adapt: Adapt | None = None) -> Run:
    """Read a run with all its branches, and put it at the step where it was saved."""
    blocks: dict[str, Block] = {}  # by their parts' names, for branches to share
    branch, simulation = _read_branch(parts, number, None, device, blocks, adapt)
    others = [
        _read_branch(parts, number, other, device, blocks, adapt)[0]
        for other in range(_count(parts, lambda other: folder_of(number, 0, other)))
    ]
    head = parts[f"{number}/run"]
    budget = max(index(head["budget"]), BUDGET)
    run = Run.from_history(branch.spec, simulation, branch, budget, branch.initial_settings, others)
    run.seek(index(head["step"]))
    return run


def _count(parts: Mapping[str, Any], folder: Callable[[int], str]) -> int:
    found = len(list(takewhile(lambda number: f"{folder(number)}/run" in parts, count())))
    limits.check_count("models", found, _MOST_MODELS)
    return found


def _read_branch(
    parts: Mapping[str, Any],
    number: int,
    which: int | None,
    device: Any,
    blocks: dict[str, Block],
    adapt: Adapt | None,
) -> tuple[Branch, Simulation]:
    """Join the steps of each model that the branch had. The simulation is the newest one's."""
    folder = partial(folder_of, number, branch=which)
    oldest = max(_count(parts, folder) - 1, 0)
    branch, simulation = _read_part(parts, folder(oldest), device, blocks, adapt)
    inputs = [simulation.inputs]
    for generation in reversed(range(oldest)):
        before, size = branch, model_size(simulation)
        branch, simulation = _read_part(parts, folder(generation), device, blocks, adapt)
        inputs.append(simulation.inputs)
        if before.parts[0].first < branch.first <= before.last:  # else history dropped the join
            _join(before.until(branch.first, before.part_at(branch.first - 1)), size, branch)
    RecordedInputs.join([each for each in inputs if isinstance(each, RecordedInputs)])
    branch.is_rebuilt = bool(branch.rebuilds)
    return branch, simulation


def _join(before: Branch, size: int, branch: Branch) -> None:
    """Make the add, delete or copy between two models a command again, for forks to repeat."""
    checkpoint, before.model_size = branch.blocks[0].checkpoint, size
    texts = [mark.text for mark in branch.marks if mark[:2] == (branch.first, "setting")]
    changes = differences(before.last_settings, checkpoint.settings)
    rebuild = RecordedRebuild(", ".join(texts), branch.spec, branch.built_from, checkpoint, changes)
    branch.follow(before, rebuild)
    command = RecordedCommand(checkpoint.moment.clock.time, "rebuild", (rebuild, {}))
    branch.commands[:0] = [*before.commands, command]
    branch.take_spec(branch.spec, branch.initial_settings, has_code=False)


def _read_part(
    parts: Mapping[str, Any], folder: str, device: Any, read: dict[str, Block], adapt: Adapt | None
) -> tuple[Branch, Simulation]:
    head, serialized = parts[f"{folder}/run"], parts[f"{folder}/model"]
    series, samples = parts[f"{folder}/series"], parts[f"{folder}/samples"]
    limits.check_count("steps", len(series["time"]), limits.STEPS)
    check_serialized(serialized)
    scene = scene_of(head["lesson"], serialized)
    spec = RunSpec.of(adapt(scene) if adapt else scene, scene.variants[0], device, head["engine"])

    # A None that meant something else on the device that saved it becomes that value.
    was_on_gpu = bool(head.get("is_cuda", _GPU_NAME.match(head["device"])))
    meant = {} if was_on_gpu == device.is_cuda else meanings_on(was_on_gpu)

    def known(settings: Settings) -> Settings:
        kept = {k: v for k, v in settings.items() if k in spec.options or is_edit(k)}
        return {k: meant.get(k) if v is None else v for k, v in kept.items()}

    def completed(settings: Settings) -> Settings:
        return spec.fitted(known(settings), {})[1]

    require(head["blocks"] >= 1, "it holds no block of steps")
    shared = {i: (there, j) for i, there, j in head.get("shared", ())}
    blocks, names = [], {}
    for i in range(head["blocks"]):
        there, j = shared.get(i, (folder, i))
        if (name := f"{there}/steps/{j}") not in read:
            read[name] = block_from_data(parts[name], 0, completed, head.get("memory", {}))
            read[name].age = index(read[name].first)
        blocks.append(read[name])
        names[read[name]] = f"{there}/carried/{j}"
    steps = [step for block in blocks for step in block.steps]
    last = blocks[0].first + len(steps)
    require(last == len(series["time"]), "some of its steps are missing")
    start = blocks[0].checkpoint.moment
    collides = not steps or any(contact_table.generation(step.contacts) for step in steps)
    midway = scene.inputs.capabilities.begins_midway
    inputs = RecordedInputs(
        start.clock.time, steps, start.state, collides=collides, begins_midway=midway
    )
    scene = replace(scene, inputs=inputs)
    scene = adapt(scene) if adapt else scene
    spec = replace(spec, scene=scene)
    simulation = spec.simulation(completed(head["built_with"]))
    check_blocks(blocks, simulation, scene.fps)
    check_samples(samples, simulation.recorder.samples())

    is_alike = head["versions"] == versions() and head["device"] == spec.device.name
    carried = {block: parts[name] for block, name in names.items() if is_alike and name in parts}
    if not add_carried(blocks, carried, simulation):
        notes = (*scene.notes, INEXACT)
        spec = replace(spec, scene=replace(scene, notes=notes), notes=notes)

    simulation.recorder.fill(
        Samples(**{field.name: samples[field.name] for field in fields(Samples)})
    )
    branch = Branch(
        simulation.built_from,
        simulation.recorder,
        blocks,
        [
            RecordedCommand(float(time), "update", (known(changes),))
            for time, changes in head["updates"]
        ],
        [checked_event(Event(*event), last) for event in head["events"]],
        _table(series),
        last=last,
    )
    branch.take_spec(spec, completed(head["initial_settings"]), has_code=False)
    return branch, simulation


def _table(series: Mapping[str, Any]) -> Any:
    steps = len(series["time"])
    require(all(each.shape == (steps,) for each in series.values()), "its series differ in length")
    table = np.empty(steps, SERIES)
    for name in SERIES.names or ():
        table[name] = series[name]
    return table
