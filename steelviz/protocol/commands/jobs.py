"""Watching a recorded job. Its folder is on the disk of the simulation's process."""

from dataclasses import dataclass

from steelviz.formats.jobs.news import JobNews
from steelviz.protocol.commands.base import Command, Question


@dataclass(frozen=True)
class ReadJob(Question[JobNews]):
    what = "Reading the job's folder"
    needs_source = False
    folder: str
    solver: str | None  # the one whose table is wanted, by its name; None for the first
    recent: bool  # the table covers the last seconds, and not the whole job


@dataclass(frozen=True)
class AskJobToSave(Command[str]):
    """The answer is the request's name, under which the job's own answer will come."""

    what = "Asking the job"
    needs_source = False
    folder: str  # the solver's
    world: int
