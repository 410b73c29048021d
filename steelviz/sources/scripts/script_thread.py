"""A Python file that runs on a thread of its own, and only while its host waits for it."""

import ctypes
import importlib
import signal
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any, NamedTuple

import warp as wp

from steelviz.formats.files import read_whole
from steelviz.sim.errors import InputError, one_line
from steelviz.sources.scripts.environment import Patches, ScriptEnvironment, plots_in_files
from steelviz.sources.scripts.leftovers import finish_at_exit

Patience = Callable[[float], None]  # is told the seconds that the host has waited, and may raise

_POLL = 0.1  # s
_GRACE = 2.0  # s for a program's `finally` blocks
_HERE = Path(__file__).parent
_set_handler = signal.signal


class RefusalError(RuntimeError):
    """The script asks for what steelviz cannot do. If uncaught, it is reported in one line."""


class Ending(NamedTuple):
    reason: str  # one line, which names the file
    failed: bool = False
    traceback: str = ""  # as Python would print it
    is_early: bool = True  # it did not come to its last line

    def as_error(self) -> InputError:
        error = InputError(self.reason)
        if self.traceback:
            error.add_note(self.traceback)
        return error


class _Closed(BaseException):
    """Unwinds a program that is no longer wanted."""


class ScriptThread:
    """Runs a Python file on its own thread, in turns with the host.

    So only one of the two calls Warp at a time.
    """

    def __init__(
        self, path: Path, arguments: Sequence[str], name: str, patches: Patches, device: wp.Device
    ) -> None:
        self.path, self._source = path, read_whole(path)
        if b"\0" in self._source:  # Python's own words are "source code cannot contain null bytes"
            raise InputError(f"{path}: Python cannot read it; if it is UTF-16, save it as UTF-8")
        self.ending: Ending | None = None
        self.module = ModuleType(name)
        self.module.__file__ = str(path.absolute())
        patches = {(signal, "signal"): _set_handler_if_possible, **patches}
        self.environment = ScriptEnvironment(self.module, [str(path), *arguments], patches, device)
        self._to_program: SimpleQueue[None] = SimpleQueue()
        self._to_host: SimpleQueue[None] = SimpleQueue()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=path.name, daemon=True)
        importlib.invalidate_caches()

    def resume(self, patience: Patience) -> None:
        """Let it run until it pauses or ends. If the wait is interrupted, the program is ended."""
        self.environment.enter()
        try:
            self._hand_over()
            began = time.monotonic()
            while not self._has_yielded(_POLL):
                patience(time.monotonic() - began)
        except BaseException:
            self._closed = True
            self._interrupt()
            raise
        finally:
            self.environment.leave()

    def pause(self) -> None:
        """Give the host its turn, and wait for the next one. Call it on the program's thread."""
        self._to_host.put(None)  # once closed, it waits for ever: it has caught `_Closed`
        self._to_program.get()
        if self._closed:
            raise _Closed

    def close(self) -> None:
        if self.ending is not None:
            return
        self._closed = True
        if self._thread.is_alive():
            self.environment.enter()
            try:
                self._hand_over()
                if not self._has_yielded(_GRACE):
                    self._interrupt()
            finally:
                self.environment.leave()
        self.ending = self._stopped

    @property
    def _stopped(self) -> Ending:
        return Ending(f"{self.path.name} was stopped before its end")

    def _hand_over(self) -> None:
        if self._thread.ident is None:
            self._thread.start()
        else:
            self._to_program.put(None)

    def _has_yielded(self, seconds: float) -> bool:
        try:
            self._to_host.get(timeout=seconds)
        except Empty:
            return False
        if self.ending is not None:
            self._thread.join()
        return True

    def _interrupt(self) -> None:
        """Raise `_Closed` at the program's next line of Python, so not in a compile or a sleep."""
        thread = ctypes.c_ulong(self._thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Closed))
        self._has_yielded(_GRACE)
        self.ending = self._stopped

    def _run(self) -> None:
        ending = self._stopped
        try:
            with suppress(_Closed), plots_in_files(self):
                ending = self._execute()
                _end_captures()
        finally:
            self.ending = self._stopped if self._closed else ending
            self._to_host.put(None)

    def _execute(self) -> Ending:
        name, file = self.path.name, str(self.module.__file__)
        finish_at_exit()
        try:
            exec(compile(self._source, file, "exec", dont_inherit=True), vars(self.module))
        except _Closed:
            return self._stopped
        except SystemExit as leaving:
            status = leaving.code or 0
            how = f" with status {status}" if isinstance(status, int) else f": {status}"
            return Ending(" ".join(f"{name} exited{how}".split()), failed=status != 0)
        except BaseException as error:
            told = traceback.TracebackException.from_exception(error)
            told.stack[:] = [f for f in told.stack if Path(f.filename).parent != _HERE]
            if isinstance(error, RefusalError):
                line = next(frame.lineno for frame in told.stack[::-1] if frame.filename == file)
                return Ending(f"{name}, line {line}: {error}", failed=True)
            what = one_line(error) if isinstance(error, Exception) else type(error).__name__
            return Ending(f"{name} raised {what}", True, "".join(told.format()).rstrip())
        return Ending(f"{name} has ended", is_early=False)


def _end_captures() -> None:
    """End the captures that a program has left open, which would swallow the host's launches."""
    for device in wp.get_devices():
        for stream in list(device.captures) or [None]:
            if device.is_capturing:
                with suppress(RuntimeError):  # CUDA ends a spoilt capture, and then reports it
                    wp.capture_end(device, stream)


def _set_handler_if_possible(number: int, handler: Any) -> Any:
    """Replace `signal.signal`, and ignore a call off the main thread, where Python would raise."""
    if threading.current_thread() is threading.main_thread():
        return _set_handler(number, handler)
    return signal.getsignal(number)
