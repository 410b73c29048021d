"""The simulation's process on another machine, behind the user's own `ssh`."""

import codecs
import re
import subprocess
import sys
import threading
from contextlib import suppress
from io import BufferedReader
from typing import BinaryIO, cast

from steelviz.protocol.channel import Channel
from steelviz.protocol.messages import TYPES
from steelviz.sim.errors import InputError, printable
from steelviz.workbench.child import describe_signal, spawn
from steelviz.workbench.host import Host

_SSH_FAILED, _NOT_FOUND, _NOT_EXECUTABLE, _SIGNALLED = 255, 127, 126, 128  # exit statuses
_LAST_WORDS = 1.0  # s; ssh ends this soon after it has said why it must
_KEPT = 4096  # characters of standard error
_CONTROLS = re.compile(r"(?!\x1b\[[0-9;]*[mAK])[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_CAUSES = re.compile(r"Permission denied|Too many authentication|Host key verification")


class RemoteChild:
    """ssh asks for a password or about a new host key on the terminal, as it always does."""

    def __init__(self, host: Host) -> None:
        self.host: Host | None = host
        self._host, self._said = host, ""
        try:
            self.process = spawn(host.command, stderr=subprocess.PIPE)
        except OSError as error:
            raise InputError(f"--host needs the program ssh: {error.strerror}") from error
        streams = cast(BinaryIO, self.process.stdout), cast(BinaryIO, self.process.stdin)
        self.channel = Channel(*streams, TYPES)
        self._relay = threading.Thread(target=self._pass_on, name="steelviz ssh", daemon=True)
        self._relay.start()

    def wait(self, timeout: float | None) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(timeout)
        return self.process.returncode is not None

    def kill(self) -> None:
        self.process.terminate()  # at a prompt for a password, it then turns the echo back on
        if not self.wait(_LAST_WORDS):
            self.process.kill()
            self.process.wait()

    def ending(self) -> str:
        self._relay.join(_LAST_WORDS)  # a shared connection may keep the stream open
        name, program, status = self._host.name, self._host.program, self.process.returncode
        lines = [printable(line.strip()) for line in self._said.splitlines() if line.strip()]
        last = "".join(lines[-1:]).rstrip(".")
        if _SIGNALLED < status < _SSH_FAILED:
            return f"The simulation's process on {name} {describe_signal(status - _SIGNALLED)}"
        if self.channel.is_greeted:
            if 0 < status < _SSH_FAILED:  # it gives 0 where it has heard nothing for too long
                return f"The simulation's process on {name} exited with status {status}."
            return f"The link to {name} was lost."
        if status in (_NOT_FOUND, _NOT_EXECUTABLE):
            return (
                f"There is no program {program!r} on {name}. Install steelviz there, or name it "
                "with --host-steelviz, such as '~/venv/bin/steelviz'."
            )
        if 0 <= status < _SSH_FAILED:
            return (
                f"{program!r} on {name} did not start, and may be another version: "
                f"{last or f'it exited with status {status}'}."
            )
        cause = next(filter(_CAUSES.search, lines), last).rstrip(".")
        if "Permission denied (" in cause or "authentication" in cause:
            return f"{name} refused the login: {cause.rpartition(': ')[2]}."
        return f"ssh cannot connect to {name}: {cause.removeprefix('ssh: ') or 'it was ended'}."

    def _pass_on(self) -> None:
        """Print what the far end does, but for why it could not start, which `ending` says."""
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        with cast(BufferedReader, self.process.stderr) as stream:
            while data := stream.read1():
                text = decoder.decode(data)
                self._said = (self._said + text)[-_KEPT:]
                if self.channel.is_greeted or not self.wait(_LAST_WORDS):
                    with suppress(OSError, ValueError):  # or the far end would block on its prints
                        print(_harmless(text), end="", file=sys.stderr, flush=True)


def _harmless(text: str) -> str:
    """Escape all that could control the terminal, but for colours and progress bars."""
    return _CONTROLS.sub(lambda found: printable(found[0]), text)
