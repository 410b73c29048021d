"""Opens a saved run."""

import textwrap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

import numpy as np

from steelviz.formats.files import AnyPath, check_readable
from steelviz.formats.saved.lesson import INEXACT, scene_of
from steelviz.formats.saved.parts import (
    FORMAT,
    FORMAT_VERSION,
    DamageError,
    open_parts,
    require,
    versions,
)
from steelviz.formats.saved.steps import block_from_data, check_fit
from steelviz.sim import limits
from steelviz.sim.branch import SERIES, Branch
from steelviz.sim.course import Course
from steelviz.sim.device import find_device
from steelviz.sim.edits import is_edit
from steelviz.sim.engine import Carried
from steelviz.sim.episode import Episode
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.frame import Samples
from steelviz.sim.history import BUDGET
from steelviz.sim.records import Block, Command
from steelviz.sim.rig import Rig
from steelviz.sim.run import Run
from steelviz.sim.settings import Settings
from steelviz.sim.tape import Tape
from steelviz.sim.timeline import Event


class _TooNewError(Exception):
    """The file is sound, but of a later format."""


def load_run(path: AnyPath, device: str | None = None) -> Run:
    """The file's first run."""
    return load_runs(path, device)[0]


def load_runs(path: AnyPath, device: str | None = None) -> list[Run]:
    """The runs, each standing where it stood. They need no scene, and no other file."""
    chosen = find_device(device)
    check_readable(path, limits.UNPACKED_BYTES)
    with refusing(path), open_parts(path) as parts:
        return [read_run(parts, number, chosen) for number in range(count_runs(parts, FORMAT))]


@contextmanager
def refusing(path: AnyPath) -> Iterator[None]:
    """Whatever goes wrong in reading becomes one line, which names the file."""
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


def read_run(parts: Mapping[str, Any], number: int, device: Any) -> Run:
    head = parts[f"{number}/run"]
    scene = scene_of(head["lesson"], parts[f"{number}/model"])
    rig = Rig.of(scene, scene.variants[0], device, head["engine"])

    def known(settings: Settings) -> Settings:
        return {k: v for k, v in settings.items() if k in rig.options or is_edit(k)}

    def completed(settings: Settings) -> Settings:
        return rig.fitted(known(settings), {})[1]

    blocks = [
        block_from_data(parts[f"{number}/steps/{index}"], index, completed)
        for index in range(head["blocks"])
    ]
    steps = [step for block in blocks for step in block.steps]
    tape = Tape(blocks[0].checkpoint.moment.clock.time, steps)
    rig = replace(rig, scene=replace(scene, tape=tape))
    episode = rig.episode(completed(head["built_with"]))
    for block in blocks:
        check_fit(block, episode.store)

    is_alike = head["versions"] == versions() and head["device"] == rig.device.name
    if not (is_alike and _add_carried(parts, number, blocks, episode)):
        notes = (*scene.notes, INEXACT)
        rig = replace(rig, scene=replace(scene, tape=tape, notes=notes), notes=notes)

    samples = parts[f"{number}/samples"]
    episode.recorder.fill(Samples(**{field.name: samples[field.name] for field in fields(Samples)}))
    branch = Branch(
        episode.recipe,
        episode.recorder,
        blocks,
        [Command(time, "update", (known(changes),)) for time, changes in head["updates"]],
        [Event(*event) for event in head["events"]],
        _table(parts[f"{number}/series"]),
        last=blocks[0].first + len(steps),
    )
    if branch.last != len(branch.table):
        raise ValueError("some of its steps are missing")
    course = Course.reopened(rig, episode, branch, max(head["budget"], BUDGET))
    course.seek(head["step"])
    return Run.on(course, completed(head["initial_settings"]))


def _add_carried(
    parts: Mapping[str, Any], number: int, blocks: list[Block], episode: Episode
) -> bool:
    """Give the blocks what the engine carried, if this engine can take it."""
    carried = {
        block: Carried(**parts[f"{number}/carried/{index}"])
        for index, block in enumerate(blocks)
        if f"{number}/carried/{index}" in parts
    }
    try:
        episode.restore(blocks[0].checkpoint._replace(carried=carried[blocks[0]]))
    except (KeyError, ValueError):
        return False
    for block, arrays in carried.items():
        block.checkpoint = block.checkpoint._replace(carried=arrays)
        block.measure()
    return True


def _table(series: Mapping[str, Any]) -> Any:
    table = np.empty(len(series["time"]), SERIES)
    for name in SERIES.names or ():
        table[name] = series[name]
    return table
