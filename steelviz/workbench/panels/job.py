"""A recorded job that the window is attached to."""

from pathlib import Path
from typing import NamedTuple

from steelviz.formats.jobs.news import IncidentFile, JobNews, JobState, RecordedSolver
from steelviz.protocol.commands.jobs import AskJobToSave, ReadJob
from steelviz.protocol.sources import Request
from steelviz.workbench.observable import Observable
from steelviz.workbench.reply import Reply
from steelviz.workbench.workbench import Workbench


class _Saving(NamedTuple):
    world: int
    reply: Reply[str]


class JobModel(Observable):
    """Nothing tells it of a change in the folder, so its owner calls `read` now and then."""

    def __init__(self, bench: Workbench, folder: str) -> None:
        self.folder = folder
        self.news: JobNews | None = None
        self.failure = ""  # why the folder could not be read the last time
        self.refusal = ""  # why the last world was not saved
        self.recent = False
        self.world: int | None = None
        self.is_shown = True  # in place of the run that is open
        self._bench = bench
        self._solver: str | None = None
        self._is_picked = False  # by the user
        self._reading: Reply[JobNews] | None = None
        self._saving: _Saving | None = None

    @property
    def solver(self) -> RecordedSolver | None:
        return self.news.chosen if self.news else None

    @property
    def saving(self) -> int | None:
        """The world that the job has been asked for, until it has answered."""
        return self._saving.world if self._saving else None

    @property
    def can_save(self) -> bool:
        is_running = self.solver is not None and self.solver.state is JobState.RUNNING
        return is_running and self.world is not None and self._saving is None

    @property
    def incident(self) -> IncidentFile | None:
        """The chosen world's file of the gravest fault, the newest if it has several.

        Once the job saves no more, any file of that world will do.
        """
        if self.news is None or self.solver is None:
            return None
        own = self.solver.name, self.world
        groups = self.news.faults if self.solver.state is JobState.RUNNING else self.news.groups
        files = (file for group in groups for file in reversed(group.files))
        return next((file for file in files if (file.solver, file.world) == own), None)

    @property
    def headline(self) -> str:
        if self.news is None:
            return "reading the folder…" if not self.failure else "the folder cannot be read"
        if self.solver is not None:
            return self.solver.progress
        return "" if self.news.groups else "waiting for a job's first step"

    def read(self) -> None:
        """Ask for the news, unless they are on their way."""
        if self._reading is None:
            reply = self._reading = self._bench.send(
                ReadJob(self.folder, self._solver, self.recent)
            )
            reply.when_ended(lambda: self._take(reply))

    def choose_folder(self, folder: str) -> None:
        with self.batch():
            self.folder, self.news, self.world, self.is_shown = folder, None, None, True
            self.failure = self.refusal = ""
            self._solver, self._saving, self._reading, self._is_picked = None, None, None, False
        self.read()

    def choose_solver(self, name: str) -> None:
        self._is_picked = True
        self._turn_to(name)

    def _turn_to(self, name: str) -> None:
        if name != self._solver:
            self._solver, self._saving, self._reading = name, None, None
            self.world = None
            self.read()

    def choose_span(self, recent: bool) -> None:
        self.recent, self._reading = recent, None
        self.read()

    def choose_world(self, world: int) -> None:
        self.world = world

    def save_world(self) -> None:
        """Have the job save the chosen world, and open that file when it is there."""
        if self.can_save and self.solver is not None and self.world is not None:
            reply = self._bench.send(AskJobToSave(str(self.solver.folder), self.world))
            self._saving, self.refusal = _Saving(self.world, reply), ""
            reply.when_ended(self._follow_saving)
            self.notify()

    def open(self, path: Path) -> None:
        self.is_shown, self.refusal, self._saving = False, "", None
        self._bench.open(Request(str(path), device=self._bench.device))

    def _take(self, reply: Reply[JobNews]) -> None:
        if reply is not self._reading:
            return
        self._reading = None
        with self.batch():
            if not reply.succeeded or reply.answer is None:
                self.failure = reply.failure or "the simulation's process does not answer"
                return
            self.news, self.failure = reply.answer, ""
            name = self.solver.name if self.solver else None
            if name != self._solver:  # its folder has gone
                self._solver, self._saving, self.world = name, None, None
            self._follow_saving()
            self._follow_new_job(self.news)

    def _follow_new_job(self, news: JobNews) -> None:
        """A job takes a while to its first step, and until then the folder has an earlier one."""
        is_over = news.chosen is not None and news.chosen.state is not JobState.RUNNING
        is_looked_at = self._is_picked or self.world is not None
        if is_over and not is_looked_at and news.solvers[0].state is JobState.RUNNING:
            self._turn_to(news.solvers[0].name)

    def _follow_saving(self) -> None:
        if self._saving is None or self.news is None or self.solver is None:
            return
        world, reply = self._saving
        answer = self.news.answers.get(reply.answer or "")
        if answer and answer.file:
            self.open(self.solver.folder / answer.file)
            return
        if answer:
            why = answer.refusal
        elif reply.ended and not reply.succeeded:
            why = reply.failure or "the request did not arrive"
        elif self.solver.state is not JobState.RUNNING:
            why = f"the job has {self.solver.state}"
        else:
            return
        self._saving, self.refusal = None, f"World {world} was not saved: {why}."
