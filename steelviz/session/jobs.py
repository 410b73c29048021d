"""Long work that goes on beside play and commands, and reports its progress every few steps."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError

from steelviz.protocol.state import Activity
from steelviz.sim.data.progress import Progress, reporting_to
from steelviz.sim.errors import InputError

_TURN = 0.05  # s of the clock; a command waits for a turn to end
_log = logging.getLogger(__name__)

Ending = Callable[[bool, object, str], None]  # is told success, the answer, and why it failed


class Task:
    """Work that never calls Warp, and so can `run` on any thread."""

    def __init__(
        self, what: str, work: Callable[[Progress], object], cancelled: threading.Event, end: Ending
    ) -> None:
        self.activity = Activity(what, time.monotonic())
        self.finished = False
        self.cancelled = cancelled  # the work ends when it next reports its progress
        self._what, self._work, self._end = what, work, end

    def run(self) -> None:
        try:
            self._report(self._what, 0, 0)
            with reporting_to(self._report_in_turn):
                answer = self._work(self._report)
            self._end(True, answer, "")
        except CancelledError:
            self._end(False, None, "")
        except InputError as error:
            self._end(False, None, str(error))
        except Exception as error:
            _log.exception("%s failed", self._what)
            self._end(False, None, f"{self._what} failed: {type(error).__name__}: {error}")
        finally:
            self.finished = True

    def _report(self, what: str, done: int, total: int) -> None:
        self._report_in_turn(what, done, total)
        self._give_way()
        if self.cancelled.is_set():
            raise CancelledError

    def _report_in_turn(self, what: str, done: int, total: int) -> None:
        """Report without giving way, as a fork must while its model is being built."""
        self.activity = Activity(what, self.activity.since, done, total)
        if self.cancelled.is_set():
            raise CancelledError

    def _give_way(self) -> None:
        """Wait for the next turn, if this work has to take turns."""


class Job(Task):
    """Work that calls Warp, which takes one caller at a time.

    It has a thread of its own, which runs only while the worker's waits for it. Between its turns
    others move the session's runs, so it must work on forks.
    """

    def __init__(
        self, what: str, work: Callable[[Progress], object], cancelled: threading.Event, end: Ending
    ) -> None:
        super().__init__(what, work, cancelled, end)
        self._go, self._halted = threading.Semaphore(0), threading.Semaphore(0)
        self._deadline = 0.0
        threading.Thread(target=self._run_in_turns, name="steelviz job", daemon=True).start()

    def take_turn(self) -> None:
        """Let it work for a moment. Call this on the worker's thread, until it is finished."""
        self._deadline = time.monotonic() + _TURN
        self._go.release()
        self._halted.acquire()

    def _run_in_turns(self) -> None:
        self._go.acquire()
        try:
            self.run()
        finally:
            self._halted.release()

    def _give_way(self) -> None:
        if time.monotonic() >= self._deadline and not self.cancelled.is_set():
            self._halted.release()
            self._go.acquire()
