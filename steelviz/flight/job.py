"""Records the solvers of this process, for `steelviz record`.

Whatever goes wrong here stops the recording of one solver, and never the program.
"""

import atexit
import multiprocessing.util
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import newton
import numpy as np
import warp as wp

from steelviz.flight import sigterm
from steelviz.flight.interrupts import pass_on_interrupt
from steelviz.flight.job_recorder import JobRecorder
from steelviz.flight.recorder import IS_REPLAYING
from steelviz.flight.reporter import Reporter
from steelviz.flight.viewer_logs import follow_viewers
from steelviz.formats.jobs.settings import JobSettings
from steelviz.formats.jobs.writing import remove_status
from steelviz.sim.errors import InputError, one_line, printable

_GPU_PERIOD = 0.25  # s between two drains, each of which waits for the GPU
_MOST_UNEVENTFUL = 8
_SILENT = wp.LOG_ERROR + 1


class _Recording:
    """One solver's recorder, and from its first step on its folder."""

    def __init__(self, job: "Job", recorder: JobRecorder) -> None:
        self._job, self.recorder = job, recorder
        self.reporter: Reporter | None = None
        self.thread: threading.Thread | None = None  # the last to call its `step`
        self._due = 0.0
        recorder.after_step, recorder.on_fault = self._after_step, self.fail

    def take_turn(self, is_last: bool = False) -> None:
        recorder, now = self.recorder, time.monotonic()
        is_early = now < self._due and not is_last
        if is_early or recorder.is_stopped or recorder.device.is_capturing:
            return
        self._due = now + _GPU_PERIOD if recorder.device.is_cuda else 0.0
        try:
            if self.reporter is None:
                if not recorder.has_stepped():
                    return
                self._job.finish_with_the_process()
                self.reporter = Reporter(recorder)
            with _quiet():
                if is_last:
                    recorder.retry_now()
                self.reporter.report(at_once=bool(recorder.drain()) or is_last)
        except Exception as error:
            self.fail(error)

    def keep_worst(self) -> None:
        if self.reporter is None or self.recorder.is_stopped or self.recorder.device.is_capturing:
            return
        try:
            with _quiet():
                self.reporter.keep_worst()
        except Exception as error:
            pass_on_interrupt(error)
            self.recorder.note(f"Its worst worlds were not saved: {_cause(error)}.")

    def fail(self, error: Exception) -> None:
        pass_on_interrupt(error)
        self._job.say(f"a solver is no longer recorded: {_cause(error)}")
        self.end(f"The recording stopped, and the job went on: {_cause(error)}.")

    def end(self, ending: str) -> None:
        if not self.recorder.is_stopped and self.reporter is not None:
            self.reporter.end(ending)
        self.recorder.is_stopped = True

    def _after_step(self) -> None:
        self.thread = threading.current_thread()
        self._job.give_turns(self)


class Job:
    def __init__(self, settings: JobSettings) -> None:
        self._settings = settings
        self._recordings: list[_Recording] = []
        self._uneventful: list[Path] = []  # the folders of solvers that have gone
        self._said: set[str] = set()
        self._busy = threading.Lock()
        self._has_finalizer = False

    def add(self, solver: newton.solvers.SolverBase, kind: type) -> None:
        """Record a solver that has just been made."""
        if IS_REPLAYING.get():
            return
        self.give_turns()  # which frees the rings of solvers that have gone
        try:
            with _quiet():
                self._recordings.append(_Recording(self, self._recorder(solver, kind)))
        except Exception as error:
            pass_on_interrupt(error)
            self.say(f"a solver is not recorded: {_cause(error)}")

    def after_launch(self, device: wp.Device) -> None:
        """Any solver may have been in the graph, but for those that another thread steps."""
        here = threading.current_thread()
        on_it = [each for each in self._recordings if each.recorder.device == device]
        self.give_turns(*([each for each in on_it if each.thread is here] or on_it))

    def give_turns(self, *recordings: _Recording) -> None:
        if IS_REPLAYING.get() or not self._busy.acquire(blocking=False):
            return
        try:
            for recording in recordings:
                recording.take_turn()
            for gone in [each for each in self._recordings if each.recorder.solver() is None]:
                if not gone.recorder.device.is_capturing:
                    gone.take_turn(is_last=True)
                    gone.end("The script was done with this solver.")
                    self._recordings.remove(gone)
                    self._keep_few(gone)
        finally:
            self._busy.release()

    def finish(self) -> None:
        """Save what is left, unless the user has pressed Ctrl+C and so wants the job gone."""
        error = getattr(sys, "last_value", None) or sys.exception()
        has_failed = error is not None and not isinstance(error, SystemExit)
        name = type(error).__name__
        is_idle = not isinstance(error, KeyboardInterrupt) and self._busy.acquire(blocking=False)
        ending = f"The script ended with {name}." if has_failed else "The script ended."
        try:
            if is_idle and self._recordings:
                for recording in self._recordings:
                    recording.take_turn(is_last=True)
                max(self._recordings, key=lambda each: each.recorder.steps).keep_worst()
        finally:
            for recording in self._recordings:
                recording.end(ending)

    def finish_with_the_process(self) -> None:
        """A forked child of `multiprocessing` runs only these finalizers, and no `atexit`."""
        if not self._has_finalizer and multiprocessing.parent_process() is not None:
            self._has_finalizer = True
            multiprocessing.util.Finalize(None, self.finish, exitpriority=0)

    def after_fork(self) -> None:
        """If the child steps a solver of its parent's, that gets a folder of the child's."""
        self._busy, self._has_finalizer, self._uneventful = threading.Lock(), False, []
        for recording in self._recordings:
            recording.reporter = None
            recording.recorder.begin_anew()
            recording.recorder.is_stopped |= recording.recorder.device.is_cuda  # no use in a fork

    def say(self, text: str) -> None:
        """Say once that something is not recorded, or the user would wait for it in vain."""
        if text not in self._said:
            self._said.add(text)
            with suppress(OSError):
                os.write(2, f"steelviz: {printable(text)}\n".encode())

    def _keep_few(self, gone: _Recording) -> None:
        """A script may make thousands of solvers. Of those with no incident, the last few stay."""
        recorder = gone.recorder
        if gone.reporter and not (recorder.incidents or any(recorder.counts.values())):
            self._uneventful.append(recorder.folder)
        if len(self._uneventful) > _MOST_UNEVENTFUL:
            remove_status(self._uneventful.pop(0))

    def _recorder(self, solver: newton.solvers.SolverBase, kind: type) -> JobRecorder:
        try:
            return JobRecorder(solver, kind, self._settings)
        except InputError as error:
            if not self._settings.breakpoints:
                raise
            recorder = JobRecorder(solver, kind, replace(self._settings, breakpoints=()))
            self.say(f"a solver is recorded with no breakpoints: {error}")
            recorder.note(f"It has no breakpoints: {error}.")
            return recorder


@contextmanager
def _quiet() -> Iterator[None]:
    """Warp would print a line for each module that the recorder loads, and NumPy for a NaN."""
    with wp.ScopedLogLevel(_SILENT), np.errstate(all="ignore"):
        yield


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else one_line(error)


def start() -> Job:
    """Begin the job that the environment describes. It lasts as long as the process."""
    job = Job(JobSettings.from_environment())
    follow_viewers()
    atexit.register(job.finish)
    sigterm.watch()
    os.register_at_fork(after_in_child=job.after_fork)
    return job
