"""The process that simulates for the window."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, Protocol, cast

from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import TYPES
from steelviz.workbench.host import Host

# -P keeps the user's folder out of the import path, and -u lets what is printed appear at once.
_SERVE = (sys.executable, "-P", "-u", "-m", "steelviz", "serve")
_HINTS = {
    "SIGKILL": " The system does that when memory runs out.",
    **dict.fromkeys(
        ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL"), " Standard error shows where."
    ),
}


class Child(Protocol):
    """Whatever serves the window."""

    channel: Channel
    host: Host | None  # None on this machine

    def wait(self, timeout: float | None) -> bool:
        """Returns whether it has ended within so many seconds."""

    def kill(self) -> None: ...

    def ending(self) -> str:
        """Say how it has ended, in a sentence or two."""


class ChildProcess:
    """`steelviz serve` on this machine. It ends with the thread that starts it."""

    def __init__(self) -> None:
        self.host: Host | None = None
        with _user_input() as descriptors:
            inputs = (f"--input={descriptor}" for descriptor in descriptors)
            self.process = spawn([*_SERVE, *inputs], pass_fds=descriptors)
        streams = cast(BinaryIO, self.process.stdout), cast(BinaryIO, self.process.stdin)
        self.channel = Channel(*streams, TYPES)

    def wait(self, timeout: float | None) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout)
        return self.process.returncode is not None

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def ending(self) -> str:
        if (status := self.process.returncode) >= 0:
            return f"The simulation's process exited with status {status}."
        return f"The simulation's process {describe_signal(-status)}"


def spawn(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a program with a pipe each way. Ctrl-C is left to the window."""
    if sys.platform != "win32":
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)  # the window must outlive its reader
    with _ctrl_c_held_back():
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)


def describe_signal(number: int) -> str:
    """Say that a process was ended by this signal, in words that follow its name."""
    if (known := next((each for each in signal.Signals if each == number), None)) is None:
        return f"was ended by signal {number}."
    hint = _HINTS.get(known.name, "")
    return f"was ended by signal {known.name} ({signal.strsignal(number)}).{hint}"


@contextmanager
def _user_input() -> Iterator[list[int]]:
    """Lend a copy of this process's standard input, for a script's `input`, if there is one."""
    descriptors = []
    if sys.platform != "win32" and sys.__stdin__ is not None:
        with suppress(OSError):
            descriptors.append(os.dup(0))
    try:
        yield descriptors
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """The terminal sends it to the child too, which starts so, until it has its own handler."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
