"""Another machine that simulates for the window, and the `ssh` command that reaches it."""

import re
from dataclasses import dataclass

from steelviz.protocol.messages import LONGEST_SILENCE
from steelviz.sim.errors import InputError

# A ProxyCommand hands the user's and the machine's name to a shell, so only plain ones will do.
_NAME = re.compile(r"(\w[\w.+@-]*@)?[\w:][\w.:+-]*", re.ASCII)
_UNQUOTABLE = re.compile(r"['\\!\x00-\x1f]")  # sh, fish or csh reads these within single quotes
_OPTIONS = (
    "RequestTTY=no",  # a terminal would change the bytes
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    # The far end gets no way back into this machine.
    "ForwardAgent=no",
    "ForwardX11=no",
    "ClearAllForwardings=yes",
    f"ServerAliveInterval={LONGEST_SILENCE / 3:.0f}",  # ssh gives up after three
)


@dataclass(frozen=True)
class Host:
    name: str  # [USER@]MACHINE, as ssh takes it
    program: str = "steelviz"  # there
    folder: str | None = None  # to work in; None for the one that a login starts in
    threads: int | None = None  # None for that machine's own default

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(
                f"--host must be [USER@]MACHINE, not {self.name!r}; "
                "give a port or any other option of ssh in ~/.ssh/config"
            )
        if not self.program or _UNQUOTABLE.search(self.program):
            raise InputError(
                f"--host-steelviz must be a path with no ', \\ or ! in it, not {self.program!r}"
            )

    @property
    def command(self) -> list[str]:
        """The program is the only text of the user's that the far shell sees."""
        home = "~/" if self.program.startswith("~/") else ""
        flags = "" if self.threads is None else f" --threads {self.threads:d}"
        # With `exit` after it the shell stays, and gives a signal as a status. ssh would give 255.
        line = f"{home}'{self.program.removeprefix(home)}' serve{flags}; exit"
        return ["ssh", *(f"-o{option}" for option in _OPTIONS), "--", self.name, line]
