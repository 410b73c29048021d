"""Reads and writes a job's folder, off the worker's thread, since a shared disk can be slow."""

from pathlib import Path

from steelviz.formats.jobs.reading import read_job
from steelviz.formats.jobs.requests import ask_to_save
from steelviz.protocol.commands.jobs import AskJobToSave, ReadJob
from steelviz.session.context import Context, handle


@handle.register
def read_job_folder(command: ReadJob, context: Context) -> None:
    context.start_writing(lambda _: read_job(Path(command.folder), command.solver, command.recent))


@handle.register
def ask_job_to_save(command: AskJobToSave, context: Context) -> None:
    context.start_writing(lambda _: ask_to_save(Path(command.folder), command.world))
