"""Long work that shares the worker with play and with commands.

A check or a sweep is one long call, which reports its progress every few steps. It gets a thread
of its own, and that thread runs only while the worker's waits for it. So Warp still has one caller
at a time, and the call can be put on hold at any report.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError

from steelviz.session.state import Activity
from steelviz.sim.data.progress import Progress
from steelviz.sim.errors import InputError

_TURN = 0.05  # s of the clock; a command waits for a turn to end

_log = logging.getLogger(__name__)


class Job:
    """Between its turns, others move the session's runs: it must work on forks of its own."""

    def __init__(self, what: str, work: Callable[[Progress], object]) -> None:
        self.activity = Activity(what, time.monotonic())
        self.finished = False
        self.cancelled = False
        self.failure = ""  # one line for the user
        self._what, self._work = what, work
        self._go, self._halted = threading.Semaphore(0), threading.Semaphore(0)
        self._deadline = 0.0
        threading.Thread(target=self._run, name="steelviz job", daemon=True).start()

    def cancel(self) -> None:
        """From any thread. The work ends on its next turn."""
        self.cancelled = True

    def take_turn(self) -> None:
        """On the worker's thread, and only until the job is finished."""
        self._deadline = time.monotonic() + _TURN
        self._go.release()
        self._halted.acquire()

    def _run(self) -> None:
        self._go.acquire()
        try:
            if not self.cancelled:
                self._work(self._report)
        except CancelledError:
            pass
        except InputError as error:
            self.failure = str(error)
        except Exception as error:
            _log.exception("%s failed", self._what)
            self.failure = f"{self._what} failed: {type(error).__name__}: {error}"
        finally:
            self.finished = True
            self._halted.release()

    def _report(self, what: str, done: int, total: int) -> None:
        self.activity = Activity(what, self.activity.since, done, total)
        if time.monotonic() >= self._deadline:
            self._halted.release()
            self._go.acquire()
        if self.cancelled:
            raise CancelledError
