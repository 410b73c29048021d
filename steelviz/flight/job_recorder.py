"""The flight recorder of one solver of a job. It examines many incidents, and saves a few."""

import logging
import threading
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import newton
import numpy as np
import warp as wp

from steelviz.flight import kernels
from steelviz.flight.case import Case
from steelviz.flight.hooks import HookedRecorder
from steelviz.flight.incident import Incident
from steelviz.flight.rings import Ring
from steelviz.formats.jobs.settings import MIB, JobSettings
from steelviz.formats.jobs.status import END, REQUEST, Fault, FaultCount
from steelviz.formats.jobs.writing import bytes_in
from steelviz.sim.data.world_table import TROUBLE, WorldTable
from steelviz.sim.errors import InputError
from steelviz.sim.recording import kernels as log_kernels
from steelviz.sim.state.graphs import WITHOUT_GRAPHS

THREAD = "steelviz record"  # the name of those that write statuses

_OBSERVING = "steelviz_solver.observe"  # its kernel gives the residuals
_DT = 1 / 240  # s; it only sizes the rings, which must be there before the first step
_EXAMINED = 1000  # incidents of each cause; later ones are only counted
_MOST_FILES = 30  # that are written unasked, since each holds up the job
_MOST_AT_THE_END = 3
_MOST_NOTES = 5


class JobRecorder(HookedRecorder):
    def __init__(self, solver: newton.solvers.SolverBase, kind: type, settings: JobSettings):
        self.settings, self.device = settings, solver.model.device
        self.notes: tuple[str, ...] = ()
        self.begin_anew()
        self.world_count = count = max(solver.model.world_count, 1)
        super().__init__(
            solver,
            kind,
            settings.folder,
            dt=_DT,
            seconds=settings.seconds,
            worlds=range(min(settings.worlds or count, count)),
            breakpoints=settings.breakpoints,
            files=_EXAMINED,
            memory=settings.memory,
        )
        observing = [] if self._observables is None else [import_module(_OBSERVING)]
        for module in (kernels, log_kernels, *observing):  # or the job's output would tell of them
            wp.load_module(module, self.device)
        if self.seconds < settings.seconds:
            self.note(
                f"The rings hold about {self.seconds:.2g} s of each world. For "
                f"{settings.seconds:g} s, give `steelviz record` more --memory or fewer --worlds."
            )

    def begin_anew(self) -> None:
        """Forget the incidents so far, which in a forked process are its parent's."""
        self.faults: dict[Fault, FaultCount] = {}
        self._unwritten, self._files, self._room_needed = [], 0, 0

    def note(self, text: str) -> None:
        self.notes = (*(note for note in self.notes if note != text), text)[-_MOST_NOTES:]

    def retry_now(self) -> None:
        """Have the next drain try again to write what it could not."""
        self._retry_at = 0.0

    def has_stepped(self) -> bool:
        """Whether there are steps that no drain has seen. It waits for the device."""
        return self._rings.tally().steps > self.steps

    def keep_worst(self, table: WorldTable) -> None:
        """Save the worlds that head the table, so that a job with no incident leaves some too."""
        if not self.faults:
            worst = np.argsort(-table.values(TROUBLE), kind="stable")
            for slot in worst[: min(self.settings.files, _MOST_AT_THE_END)].tolist():
                self._unwritten.append(self._case(self._rings.read(slot), END))
            self._write()

    def check_room(self) -> None:
        if bytes_in(Path(self.settings.folder)) + self._room_needed > self.settings.disk:
            raise InputError(
                f"the folder has reached its limit of {self.settings.disk / MIB:,.0f} MiB (--disk)"
                ", so delete some of its files"
            )

    def _tell(self, level: int, text: str) -> None:
        """The job's output is its own, so faults go to its viewers."""
        if level >= logging.ERROR:
            self.note(f"{text[0].upper()}{text[1:]}.")

    def _is_wanted(self, ring: Ring) -> bool:
        fault, step = self._case_writer.fault(ring)
        known = self.faults.get(fault, FaultCount(fault, 0, (), step, step))
        self.faults[fault] = replace(
            known,
            count=known.count + 1,
            worlds=tuple(sorted({*known.worlds, ring.world})),
            first_step=min(known.first_step, step),
            last_step=max(known.last_step, step),
        )
        is_wanted = known.count < self.settings.files and self._files < _MOST_FILES
        self._files += is_wanted
        return is_wanted

    def _case(self, ring: Ring, occasion: str = REQUEST) -> Case:
        token = WITHOUT_GRAPHS.set(sum(each.name != THREAD for each in threading.enumerate()) > 1)
        try:
            return super()._case(ring, occasion)
        finally:
            WITHOUT_GRAPHS.reset(token)

    def _save(self, case: Case) -> Incident:
        self.check_room()
        incident = super()._save(case)
        incident.path.chmod(0o600)
        self._room_needed = 0
        try:
            self.check_room()
        except InputError:
            self._room_needed = incident.path.stat().st_size
            self.incidents.pop().path.unlink()
            raise
        return incident
