"""Saves a run."""

import io
import os
from dataclasses import fields
from zipfile import ZIP_DEFLATED, ZipFile

from steelviz.formats.files import check_writable, write_whole
from steelviz.formats.saved.lesson import lesson_of
from steelviz.formats.saved.parts import FORMAT, FORMAT_VERSION, versions, write_part
from steelviz.formats.saved.steps import block_as_data
from steelviz.sim.blueprint import blueprint_of
from steelviz.sim.branch import SERIES
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run


def save_run(path: str | os.PathLike[str], run: Run) -> None:
    """Write the run's present branch, whole or not at all. Raises `InputError` if it cannot."""
    check_writable(path)
    course = run.course
    branch, samples = course.history.branch, course.episode.recorder.samples()
    if not branch.blocks:
        raise InputError("this run keeps no history, so it cannot be saved")
    head = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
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
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        write_part(archive, "run", head)
        write_part(archive, "model", blueprint_of(course.episode.store))
        write_part(archive, "series", {name: branch.series[name] for name in SERIES.names or ()})
        write_part(archive, "samples", {f.name: getattr(samples, f.name) for f in fields(samples)})
        for index, block in enumerate(branch.blocks):
            write_part(archive, f"steps/{index}", block_as_data(block))
            if block.checkpoint.carried is not None:
                write_part(archive, f"carried/{index}", block.checkpoint.carried._asdict())
    write_whole(path, content.getvalue())
