"""Tells viewers of one solver, and answers their requests."""

import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from steelviz.flight import sigterm
from steelviz.flight.interrupts import pass_on_interrupt
from steelviz.flight.job_recorder import THREAD, JobRecorder
from steelviz.flight.viewer_logs import with_logs
from steelviz.formats.jobs.requests import take_requests
from steelviz.formats.jobs.status import RECENT, SaveAnswer, SolverStatus
from steelviz.formats.jobs.writing import SolverFolder
from steelviz.sim.data.world_table import COUNTS, WorldTable
from steelviz.sim.errors import InputError, one_line

_PERIOD = 1.0  # s between two statuses
_POLL = 0.25  # s between two looks for requests
_HEARTBEAT = 5.0  # s
_PATIENCE = 10.0  # s for which the job waits for a write of the other thread's
_MOST_ANSWERS = 16


class Reporter:
    """A thread of its own does the routine writing, so that the job waits for no disk."""

    def __init__(self, recorder: JobRecorder) -> None:
        recorder.check_room()
        self._recorder, self._folder = recorder, SolverFolder(Path(recorder.settings.folder))
        recorder.folder = self._folder.path
        sigterm.note_in(self._folder.path)
        self._requests: deque[tuple[str, int]] = deque()
        self._answers: dict[str, SaveAnswer] = {}
        self._tables: deque[tuple[float, int, WorldTable]] = deque()  # with the clock and the steps
        self._due = 0.0
        table, now = recorder.table(), time.time()
        self._tables.append((time.monotonic(), recorder.steps, table))
        self._status = SolverStatus(
            script=recorder.settings.script,
            host=socket.gethostname(),
            pid=os.getpid(),
            engine=recorder.engine,
            device=recorder.device.alias,
            began=now,
            stepped=now,
            steps=recorder.steps,
            rate=0.0,
            seconds=recorder.seconds,
            table=table,
            recent=table,
        )
        self._whole = table
        self._counts_before: dict[str, Any] = {}  # as the recent table begins
        self._written: SolverStatus | None = None
        self._ended, self._writing = threading.Event(), threading.Lock()
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:  # a thread starts with its maker's mask, and this one must take no signal of the job's
            threading.Thread(target=self._serve, name=THREAD, daemon=True).start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def report(self, at_once: bool = False) -> None:
        """Answer a request, and renew the status if that is due. It calls Warp."""
        is_first = not self._due
        if self._requests:
            name, world = self._requests.popleft()
            kept = list(self._answers.items())[1 - _MOST_ANSWERS :]
            self._answers, at_once = dict([*kept, (name, self._save(world))]), True
        if at_once or time.monotonic() >= self._due:
            self._renew()
        if at_once or is_first:  # the program may be about to end with no warning
            self._write_in_turn()

    def keep_worst(self) -> None:
        """It calls Warp."""
        self._recorder.keep_worst(self._whole)

    def end(self, ending: str) -> None:
        """Write the last status. It calls no Warp."""
        self._status = replace(self._with_counts(self._status), ending=ending)
        self._ended.set()
        self._write_in_turn()

    def _write_in_turn(self) -> None:
        if self._writing.acquire(timeout=_PATIENCE):
            try:
                self._write()
            finally:
                self._writing.release()

    def _save(self, world: int) -> SaveAnswer:
        try:
            return SaveAnswer(self._recorder.save(world).path.name)
        except Exception as error:
            pass_on_interrupt(error)
            return SaveAnswer("", str(error) if isinstance(error, InputError) else one_line(error))

    def _renew(self) -> None:
        recorder, before, now = self._recorder, self._status, time.monotonic()
        newest, self._due = recorder.table(), now + _PERIOD
        self._tables.append((now, recorder.steps, newest))
        while len(self._tables) > 2 and self._tables[0][0] < now - RECENT:
            oldest = self._tables.popleft()[2]
            self._counts_before = {name: oldest.values(name) for name in COUNTS}
        since, steps, _ = self._tables[0]
        self._whole = _peaks([self._whole, newest], {})
        recent = _peaks([table for _, _, table in self._tables], self._counts_before)
        self._status = replace(
            self._with_counts(before),
            stepped=time.time() if recorder.steps > before.steps else before.stepped,
            rate=(recorder.steps - steps) / max(now - since, _PERIOD),
            table=with_logs(self._whole, recorder.world_count),
            recent=with_logs(recent, recorder.world_count),
        )

    def _with_counts(self, status: SolverStatus) -> SolverStatus:
        recorder = self._recorder
        return replace(
            status,
            steps=recorder.steps,
            counts=recorder.counts,
            faults=tuple(recorder.faults.values()),
            answers=self._answers,
            notes=recorder.notes,
        )

    def _serve(self) -> None:
        alive_at = time.monotonic()
        while not self._ended.wait(_POLL):
            self._write_in_turn()
            with suppress(OSError):
                if not self._requests:
                    self._requests.extend(take_requests(self._folder.path).items())
                if time.monotonic() > alive_at + _HEARTBEAT:
                    alive_at = time.monotonic()
                    self._folder.show_life()

    def _write(self) -> None:
        """A status that cannot be written is tried again, or overtaken by the next."""
        if (status := self._status) is not self._written:
            try:
                self._folder.write(status)
            except OSError as error:
                pass_on_interrupt(error)
                return
            self._written = status
            if status.ending:
                self._folder.close()


def _peaks(tables: Sequence[WorldTable], start: Mapping[str, Any]) -> WorldTable:
    """Return each figure's greatest value, less its `start`. A count only grows."""
    columns = (
        replace(a, values=np.fmax.reduce([c.values for c in (a, *more)]) - start.get(a.name, 0.0))
        for a, *more in zip(*(table.columns for table in tables), strict=True)
    )
    return WorldTable(tables[-1].worlds, tuple(columns))
