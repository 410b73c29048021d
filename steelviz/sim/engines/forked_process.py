"""A forked process that does some work, and sends what it yields. It needs Linux."""

import ctypes
import gc
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from steelviz.sim.data.progress import reporting_to
from steelviz_solver import set_threads

_SET_PARENT_DEATH_SIGNAL = 1
_STUCK = 5.0  # s without any use of the CPU


class ForkedProcess:
    """`pipe` gives each item, and then None. If the work fails, it just ends."""

    def __init__(self, work: Callable[[], Iterator[object]], threads: int) -> None:
        self.pipe, sending = Pipe(duplex=False)
        self._is_running, parent = True, os.getpid()
        self._ticks, self._looked = "", time.monotonic()
        # The child keeps Ctrl+C blocked. This process takes it, and ends the child.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            with sending, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pid = os.fork()  # Python warns of other threads' locks: see `is_stuck`
                if self._pid == 0:
                    self.pipe.close()
                    _serve(work, threads, sending, parent)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def set_running(self, is_running: bool) -> None:
        """Pause the work, or let it go on."""
        if is_running != self._is_running:
            self._is_running, self._ticks = is_running, ""
            self._signal(signal.SIGCONT if is_running else signal.SIGSTOP)

    def is_stuck(self) -> bool:
        """Whether it has stopped using the CPU, as on a lock that was held at the fork."""
        if time.monotonic() < self._looked + _STUCK:
            return False
        before, self._looked = self._ticks, time.monotonic()
        with suppress(OSError):
            state, *fields = Path(f"/proc/{self._pid}/stat").read_text().rpartition(")")[2].split()
            self._ticks = " ".join(fields[10:12]) if state == "S" else ""  # its CPU time
        return bool(before) and before == self._ticks

    def kill(self) -> None:
        """Begin to end it, with no wait for the system to free its memory. `end` must follow."""
        self._signal(signal.SIGKILL)

    def end(self) -> None:
        self.kill()
        with suppress(ChildProcessError):  # a program that ignores SIGCHLD has none to wait for
            os.waitpid(self._pid, 0)
        self.pipe.close()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._pid, number)


def _serve(
    work: Callable[[], Iterator[object]], threads: int, pipe: Connection, parent: int
) -> NoReturn:
    """Do the work, and exit with none of the parent's cleanup."""
    try:
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if os.getppid() == parent:
            gc.freeze()  # the parent's garbage is its own to finalize
            set_threads(threads)
            with reporting_to(lambda *_: None):
                for item in work():
                    pipe.send(item)
            pipe.send(None)
    finally:
        os._exit(0)
