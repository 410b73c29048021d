"""Saves a run."""

import io
import os
from collections.abc import Sequence
from dataclasses import fields
from zipfile import ZIP_DEFLATED, ZipFile

from steelviz.formats.files import check_writable, write_whole
from steelviz.formats.saved.lesson import lesson_of
from steelviz.formats.saved.parts import FORMAT, FORMAT_VERSION, Folder, versions
from steelviz.formats.saved.steps import block_as_data
from steelviz.sim.blueprint import blueprint_of
from steelviz.sim.branch import SERIES
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run


def save_run(path: str | os.PathLike[str], run: Run) -> None:
    """Write the run's present branch, whole or not at all. Raises `InputError` if it cannot."""
    save_runs(path, [run])


def save_runs(path: str | os.PathLike[str], runs: Sequence[Run]) -> None:
    """As `save_run`, for several runs in one file."""
    check_writable(path)
    if not runs or not all(run.timeline.budget for run in runs):
        raise InputError("only a run that keeps its history can be saved")
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        cover = {"format": FORMAT, "format_version": FORMAT_VERSION, "runs": len(runs)}
        Folder(archive).write("file", cover)
        for index, run in enumerate(runs):
            _write(Folder(archive, f"{index}/"), run)
    write_whole(path, content.getvalue())


def _write(folder: Folder, run: Run) -> None:
    course = run.course
    branch, samples = course.history.branch, course.episode.recorder.samples()
    head = {
        "versions": versions(),
        "device": course.rig.device.name,
        "engine": run.engine,
        "step": run.step_count,
        "budget": course.history.budget,
        "blocks": len(branch.blocks),
        "lesson": lesson_of(run),
        "initial_settings": run.initial_settings,
        "built_with": branch.recipe.settings,
        "updates": [(c.time, c.arguments[0]) for c in branch.commands if c.method == "update"],
        "events": branch.marks,
    }
    folder.write("run", head)
    folder.write("model", blueprint_of(course.episode.store))
    folder.write("series", {name: branch.series[name] for name in SERIES.names or ()})
    folder.write("samples", {f.name: getattr(samples, f.name) for f in fields(samples)})
    for index, block in enumerate(branch.blocks):
        folder.write(f"steps/{index}", block_as_data(block))
        if block.checkpoint.carried is not None:
            folder.write(f"carried/{index}", block.checkpoint.carried._asdict())
